//! Branches and loops whose blocks come from closures.

use crate::{Block, Builder, Exit, Label, LoopInfo, Op, Type, Value, Values};

/// Structured statements whose blocks come from closures, for anything that holds a builder.
pub trait Structured: AsMut<Builder> + Sized {
    /// `for i in start..stop`, carrying values from one iteration to the next.
    fn for_loop(
        &mut self,
        info: LoopInfo,
        (start, stop): (Value, Value),
        carried: &[Value],
        body: impl FnOnce(&mut Self, Value, &[Value]) -> Exit,
    ) -> Values {
        let b = self.as_mut();
        let (loc, mark) = (b.loc, b.mark_loop());
        // An iteration may yield an array of another layout than the first.
        let types: Vec<Type> = carried.iter().map(|&value| b.ty(value).with_any_layout()).collect();
        let mut params = vec![b.loop_index(start, stop)];
        params.extend(types.iter().map(|&ty| b.fresh(ty)));
        let exit = body(self, params[0], &params[1..]);
        let b = self.as_mut();
        let block = b.block(mark, params, exit);
        b.loc = loc;
        b.compound(Op::For(info), &[&[start, stop], carried].concat(), vec![block], &types)
    }

    /// A `for` loop that carries nothing.
    fn plain_loop(&mut self, info: LoopInfo, range: (Value, Value), body: impl FnOnce(&mut Self, Value)) {
        self.for_loop(info, range, &[], |this, index, _| {
            body(this, index);
            Exit::Yield(Vec::new())
        });
    }

    /// A scope, whose body may break to the label that it is given.
    fn scope(&mut self, types: &[Type], body: impl FnOnce(&mut Self, Label) -> Exit) -> Values {
        let b = self.as_mut();
        let (loc, label, mark) = (b.loc, b.label(), b.mark());
        let exit = body(self, label);
        let b = self.as_mut();
        let block = b.block(mark, Vec::new(), exit);
        b.loc = loc;
        b.compound(Op::Scope(label), &[], vec![block], types)
    }

    /// Repeats `body` until it breaks to its label, with values of these types.
    fn repeat(
        &mut self,
        carried: &[Value],
        types: &[Type],
        body: impl FnOnce(&mut Self, Label, &[Value]) -> Vec<Value>,
    ) -> Values {
        self.scope(types, |this, label| {
            let b = this.as_mut();
            let (loc, mark, params) = (b.loc, b.mark_loop(), b.fresh_like(carried));
            let next = body(this, label, &params);
            let b = this.as_mut();
            let block = b.block(mark, params, Exit::Yield(next));
            b.loc = loc;
            b.compound(Op::Loop, carried, vec![block], &[]);
            Exit::Unreachable
        })
    }

    /// A branch with no `else` and no results.
    fn when(&mut self, condition: Value, body: impl FnOnce(&mut Self)) {
        self.either(condition, body, |_| {});
    }

    /// A branch with no results.
    fn either(
        &mut self,
        condition: Value,
        if_true: impl FnOnce(&mut Self),
        if_false: impl FnOnce(&mut Self),
    ) {
        let (mut if_true, mut if_false) = (Some(if_true), Some(if_false));
        self.branch(condition, &[], |this, truth| {
            match truth {
                true => if_true.take().expect("each arm is built once")(this),
                false => if_false.take().expect("each arm is built once")(this),
            }
            Exit::Yield(Vec::new())
        });
    }

    fn break_if(&mut self, condition: Value, label: Label, values: &[Value]) {
        self.branch(condition, &[], |_, truth| {
            if truth { Exit::Break(label, values.to_vec()) } else { Exit::Yield(Vec::new()) }
        });
    }

    /// Builds `arm(true)` and `arm(false)` under a condition, or just one of them when it is decided.
    fn branch(
        &mut self,
        condition: Value,
        types: &[Type],
        mut arm: impl FnMut(&mut Self, bool) -> Exit,
    ) -> Values {
        let b = self.as_mut();
        let (loc, decided) = (b.loc, b.decide(condition));
        let mut blocks = Vec::new();
        for truth in [true, false] {
            if decided == Some(!truth) {
                blocks.push(Block::default());
                continue;
            }
            let mark = self.as_mut().mark();
            self.as_mut().assume(condition, truth);
            match arm(self, truth) {
                Exit::Yield(values) if decided.is_some() => return values.into(),
                exit => blocks.push(self.as_mut().block(mark, Vec::new(), exit)),
            }
        }
        self.as_mut().loc = loc;
        self.as_mut().compound(Op::If, &[condition], blocks, types)
    }
}

impl<T: AsMut<Builder>> Structured for T {}

impl AsMut<Builder> for Builder {
    fn as_mut(&mut self) -> &mut Builder {
        self
    }
}
