//! Copies a loop's body for a vector of iterations.
//!
//! An old value maps to a scalar if it is the same in every lane, to its first lane if it is linear, and
//! otherwise to a vector. The *mask* has the lanes that are running. A statement that is the same in every
//! lane is only reached while some lane is, since nothing else makes it safe.

use anyjit_ir::{
    Binary, Block, Builder, Compare, Const, DType, Exit, Label, LoopInfo, Op, PointerType, Space, Stmt,
    Structured, Type, Value,
};
use rustc_hash::FxHashMap;

use super::plan::Plan;
use super::shapes::Shape;
use super::totals::Total;
use crate::rewrite::{Pass, Rewriter};

/// An arm of up to this many pure statements is run without asking whether any lane wants it.
const MAX_UNGUARDED: usize = 16;

pub struct Widener<'w, 'd, 'f, P> {
    pub r: &'w mut Rewriter<'f, P>,
    pub plan: &'w Plan<'d, 'f>,
    pub lanes: u8,
    /// None stands for all the lanes.
    pub mask: Option<Value>,
    /// The mask of a last vector that may be short, and whether it is full after all.
    pub tail: Option<(Value, Value)>,
    /// For each varying pointer, the lanes' distances from the pointer that it maps to.
    pub offsets: FxHashMap<Value, Value>,
    /// For the result of each packed load, where its vectors are.
    pub packed: FxHashMap<Value, Value>,
    /// A store of every second element, which waits for the one that fills its gaps.
    pub half: Option<[Value; 3]>,
    scopes: Vec<Arrivals>,
    out: Label,
    progress: Vec<Value>,
}

/// The lanes that have reached a scope's end, and then the scope's results in those lanes.
#[derive(Clone)]
struct Arrivals(Label, Vec<Value>);

impl<P> AsMut<Builder> for Widener<'_, '_, '_, P> {
    fn as_mut(&mut self) -> &mut Builder {
        &mut self.r.b
    }
}

pub fn lane_numbers(b: &mut Builder, dtype: DType, lanes: u8) -> Value {
    let numbers: Vec<Value> = (0..lanes).map(|lane| b.constant(Const::int(dtype, lane.into()))).collect();
    b.pack(&numbers)
}

impl<'w, 'd, 'f, P: Pass<'f>> Widener<'w, 'd, 'f, P> {
    /// To bail out is to break to `out` with the progress so far.
    pub fn new(
        r: &'w mut Rewriter<'f, P>,
        plan: &'w Plan<'d, 'f>,
        lanes: u8,
        out: Label,
        progress: &[Value],
    ) -> Self {
        let (offsets, packed, scopes) = Default::default();
        Self {
            r,
            plan,
            lanes,
            mask: None,
            tail: None,
            offsets,
            packed,
            half: None,
            scopes,
            out,
            progress: progress.to_vec(),
        }
    }

    /// Gives what the loop carries to its next vector.
    pub fn iteration(mut self, tail: Option<(Value, Value)>) -> Vec<Value> {
        let (plan, body) = (self.plan, &self.plan.each.blocks[0]);
        self.r.set_all(&body.params, &self.progress);
        (self.tail, self.mask) = (tail, tail.map(|(mask, _)| mask));
        let meets_hazard = self.r.meets_hazard(plan, self.lanes);
        self.bail_if(meets_hazard);
        let (stores, others): (Vec<&Stmt>, Vec<&Stmt>) =
            body.stmts.iter().partition(|stmt| plan.defers_stores && stmt.op == Op::Store);
        others.into_iter().chain(stores).for_each(|stmt| self.stmt(stmt));
        self.finish_stores();
        let before = self.progress[1..].to_vec();
        let carry = |((total, &next), before): ((&Total, &Value), Value)| match total {
            Total::Kept(_) => before,
            Total::Counter(step) => {
                let step = self.r.evaluate(step);
                let growth = self.r.b.binary_with(Binary::Mul, step, self.lanes.into());
                self.r.b.add(before, growth)
            }
            _ => {
                let next = self.wide(next);
                tail.map_or(next, |(mask, _)| self.r.b.select(mask, next, before))
            }
        };

        plan.totals.iter().zip(body.exit.values()).zip(before).map(carry).collect()
    }

    /// An old scalar's value in every lane.
    pub fn wide(&mut self, old: Value) -> Value {
        let (new, shape) = (self.r.get(old), self.plan.shape(old));
        self.spread(new, shape)
    }

    pub fn spread(&mut self, first: Value, shape: &Shape) -> Value {
        let Shape::Linear(stride) = shape else {
            return if *shape == Shape::Same { self.r.b.splat(first, self.lanes) } else { first };
        };
        let (stride, b) = (self.r.evaluate(stride), &mut self.r.b);
        let distances: Vec<Value> =
            (0..self.lanes).map(|lane| b.binary_with(Binary::Mul, stride, lane.into())).collect();
        let (first, distances) = (b.splat(first, self.lanes), b.pack(&distances));
        b.add(first, distances)
    }

    fn all(&mut self, truth: bool) -> Value {
        let truth = self.r.b.bool(truth);
        self.r.b.splat(truth, self.lanes)
    }

    /// The running lanes among these.
    pub fn running(&mut self, lanes: Value) -> Value {
        self.mask.map_or(lanes, |mask| self.r.b.and(mask, lanes))
    }

    fn bail_if(&mut self, condition: Value) {
        let (out, progress) = (self.out, self.progress.clone());
        self.break_if(condition, out, &progress);
    }

    fn bail_unless(&mut self, holds: Value) {
        let mut fails = self.r.b.not(holds);
        if self.r.b.ty(fails).lanes().is_some() {
            fails = self.running(fails);
            fails = self.r.b.any(fails);
        }
        self.bail_if(fails);
    }

    /// Bails out if any running lane would take this arm.
    fn bail_from_arm(&mut self, condition: Value, arm: usize) {
        let condition = self.r.get(condition);
        let avoids = if arm == 0 { self.r.b.not(condition) } else { condition };
        self.bail_unless(avoids);
    }

    fn type_of(&self, old: Value) -> Type {
        let ty = self.r.old.ty(old);
        if self.plan.is_varying(old) { Type::Vector(ty.dtype(), self.lanes) } else { ty }
    }

    fn types_of(&self, old: &[Value]) -> Vec<Type> {
        old.iter().map(|&value| self.type_of(value)).collect()
    }

    /// The inputs, in the shapes of the phis that they go to.
    fn inputs(&mut self, inputs: &[Value], phis: &[Value]) -> Vec<Value> {
        let convert = |(&input, &phi): (&Value, &Value)| match self.plan.is_varying(phi) {
            true => self.wide(input),
            false => self.r.get(input),
        };
        inputs.iter().zip(phis).map(convert).collect()
    }

    /// Values for phis that no lane will look at.
    fn blanks(&mut self, phis: &[Value]) -> Vec<Value> {
        let blank = |&phi: &Value| {
            let zero = self.r.b.zero(self.r.old.ty(phi).dtype());
            if self.plan.is_varying(phi) { self.r.b.splat(zero, self.lanes) } else { zero }
        };
        phis.iter().map(blank).collect()
    }

    fn stmt(&mut self, stmt: &'f Stmt) {
        self.r.b.loc = stmt.loc;
        if !stmt.op.is_pure() && stmt.op != Op::Store {
            self.finish_stores();
        }
        let (plan, result) = (self.plan, stmt.results.first().copied());
        let results = match stmt.op {
            Op::If => self.branches(stmt),
            Op::Scope(label) => self.scope_of(stmt, label),
            Op::For(_) | Op::Loop => self.inner_loop(stmt),
            Op::Load => vec![self.load(stmt)],
            Op::Store => return self.store(stmt),
            Op::Check(_) => return self.bail_from_arm(stmt.args[0], 1),
            Op::Select if plan.kept_as(stmt.results[0]).is_some() => {
                plan.rare_arm(stmt).inspect(|&arm| self.bail_from_arm(stmt.args[0], arm));
                vec![self.r.get(stmt.args[if plan.rare_arm(stmt) == Some(0) { 2 } else { 1 }])]
            }
            _ if result.is_some_and(|result| plan.shapes.guesses.contains(&result)) => {
                vec![self.guessed(stmt)]
            }
            _ if !result.is_some_and(|result| plan.is_varying(result)) => return drop(P::stmt(self.r, stmt)),
            Op::Offset => vec![self.varying_pointer(stmt)],
            _ => vec![self.operation(stmt)],
        };
        self.r.set_all(&stmt.results, &results);
    }

    fn operation(&mut self, stmt: &Stmt) -> Value {
        let args: Vec<Value> = stmt.args.iter().map(|&arg| self.wide(arg)).collect();
        let (ty, always) = (self.type_of(stmt.results[0]), self.r.b.bool(true));
        match stmt.op {
            Op::Index(site) => {
                let zero = self.r.b.int(0);
                let zero = self.r.b.splat(zero, self.lanes);
                let (is_negative, from_end) =
                    (self.r.b.compare(Compare::Lt, args[0], zero), self.r.b.add(args[0], args[1]));
                if site.is_none() {
                    return self.r.b.select(is_negative, from_end, args[0]);
                }
                let (is_below, is_positive) =
                    (self.r.b.compare(Compare::Lt, args[0], args[1]), self.r.b.not(is_negative));
                let is_inside = self.r.b.and(is_below, is_positive);
                self.bail_unless(is_inside);
                args[0]
            }
            Op::LikelyOne => args[0],
            Op::Binary(Binary::Rem, _) if ty.dtype().is_float() => self.lane_by_lane(&stmt.op, &[], &args),
            Op::Libm(_) => {
                let rare = self.running(args[0]);
                let is_needed =
                    if self.r.old.constant(stmt.args[0]).is_some() { always } else { self.r.b.any(rare) };
                let prefix = [always, self.r.b.zero(ty.dtype())];
                self.branch(is_needed, &[ty], |w, truth| {
                    let exact = if truth {
                        w.lane_by_lane(&stmt.op, &prefix, &args[2..])
                    } else {
                        return Exit::Yield(vec![args[1]]);
                    };
                    Exit::Yield(vec![w.r.b.select(args[0], exact, args[1])])
                })[0]
            }
            _ => self.r.b.emit_one(stmt.op.clone(), &args, ty),
        }
    }

    /// Does an operation that has no vector form, in a small loop over copies on the stack.
    fn lane_by_lane(&mut self, op: &Op, prefix: &[Value], operands: &[Value]) -> Value {
        let (ty, zero, lanes) = (self.r.b.ty(operands[0]), self.r.b.int(0), self.r.b.int(self.lanes.into()));
        let slots: Vec<Value> = operands.iter().map(|_| self.slot(ty.dtype(), self.lanes.into())).collect();
        slots
            .iter()
            .zip(operands)
            .for_each(|(&slot, &operand)| self.r.b.effect(Op::Store, &[slot, zero, operand]));
        self.r.b.for_loop(LoopInfo::default(), (zero, lanes), &[], |b, lane, _| {
            let scalar = Type::Scalar(ty.dtype());
            let own: Vec<Value> =
                slots.iter().map(|&slot| b.emit_one(Op::Load, &[slot, lane], scalar)).collect();
            let result = b.emit_one(op.clone(), &[prefix, &own].concat(), scalar);
            b.effect(Op::Store, &[slots[0], lane, result]);
            Exit::Yield(Vec::new())
        });
        self.r.b.emit_one(Op::Load, &[slots[0], zero], ty)
    }

    pub fn slot(&mut self, element: DType, count: u32) -> Value {
        self.r.b.emit_one(
            Op::Slot(count),
            &[],
            Type::Pointer(PointerType { element, space: Space::Private, class: 0 }),
        )
    }

    /// The first lane's result, after a test that the other lanes follow it.
    fn guessed(&mut self, stmt: &Stmt) -> Value {
        let (plan, args) = (self.plan, self.r.get_all(&stmt.args));
        let moving =
            usize::from(*plan.shape(stmt.args[0]) == Shape::Same && !matches!(stmt.op, Op::Index(_)));
        let reach = plan.shape(stmt.args[moving]).step().expect("a guess has a constant stride")
            * (i64::from(self.lanes) - 1);
        let (b, bound) = (&mut self.r.b, args[1 - moving]);
        let first = match stmt.op {
            Op::Index(_) if plan.nest.counts_from_end(stmt.args[0]) => b.add(args[0], bound),
            Op::Binary(Binary::Rem | Binary::Div, _) => b.binary(Binary::Rem, args[0], bound),
            _ => args[moving],
        };
        let last = b.binary_with(Binary::Add, first, reach);
        let (low, high, zero) = if reach < 0 { (last, first, b.int(0)) } else { (first, last, b.int(0)) };
        let mut tests = vec![b.compare(Compare::Le, low, high)];
        let result = match stmt.op {
            Op::Compare(op @ (Compare::Eq | Compare::Ne)) => {
                let (is_above, is_below) =
                    (b.compare(Compare::Lt, bound, low), b.compare(Compare::Lt, high, bound));
                tests.push(b.or(is_above, is_below));
                b.bool(op == Compare::Ne)
            }
            Op::Compare(op) => {
                let [at_first, at_last] = [first, last].map(|end| {
                    if moving == 0 { b.compare(op, end, bound) } else { b.compare(op, bound, end) }
                });
                tests.push(b.compare(Compare::Eq, at_first, at_last));
                at_first
            }
            Op::Binary(op @ (Binary::Min | Binary::Max), _) => {
                tests.push(if op == Binary::Min {
                    b.compare(Compare::Le, high, bound)
                } else {
                    b.compare(Compare::Le, bound, low)
                });
                first
            }
            _ => {
                tests.extend([b.compare(Compare::Le, zero, low), b.compare(Compare::Lt, high, bound)]);
                tests
                    .extend(matches!(stmt.op, Op::Binary(..)).then(|| b.compare(Compare::Le, zero, args[0])));
                if matches!(stmt.op, Op::Binary(Binary::Div, _)) {
                    b.binary(Binary::Div, args[0], bound)
                } else {
                    first
                }
            }
        };
        let holds = tests.into_iter().reduce(|all, test| b.and(all, test)).expect("there is a test");
        self.bail_unless(holds);
        result
    }

    /// Runs the end of a block, and gives what it yields to the phis.
    fn rest(&mut self, block: &'f Block, from: usize, phis: &[Value]) -> Vec<Value> {
        for (at, stmt) in block.stmts.iter().enumerate().skip(from) {
            self.stmt(stmt);
            if stmt.breaks_out() {
                return self.rest_if_wanted(block, at + 1, phis);
            }
        }
        self.finish_stores();
        match &block.exit {
            Exit::Yield(values) => return self.inputs(values, phis),
            Exit::Break(label, values) => {
                let values: Vec<Value> = values.iter().map(|&value| self.wide(value)).collect();
                self.arrive(*label, &values);
            }
            _ => {}
        }
        self.blanks(phis)
    }

    /// `rest`, where no lane may be running.
    fn rest_if_wanted(&mut self, block: &'f Block, from: usize, phis: &[Value]) -> Vec<Value> {
        let stmts = &block.stmts[from..];
        let is_free = |stmt: &Stmt| !stmt.any(&|inner| !(inner.op.is_pure() || inner.op == Op::If));
        let Some(mask) = self.mask.filter(|_| stmts.len() > MAX_UNGUARDED || !stmts.iter().all(is_free))
        else {
            return self.rest(block, from, phis);
        };
        let is_wanted = self.r.b.any(mask);
        self.choose(
            is_wanted,
            phis,
            |w, truth| if truth { w.rest(block, from, phis) } else { w.blanks(phis) },
        )
    }

    /// The running lanes leave for the end of a scope.
    fn arrive(&mut self, label: Label, values: &[Value]) {
        let (mask, none) = (self.mask.expect("a scope has a mask"), self.all(false));
        let Arrivals(_, held) =
            self.scopes.iter_mut().rfind(|scope| scope.0 == label).expect("a break has a scope");
        held[0] = self.r.b.or(held[0], mask);
        held[1..]
            .iter_mut()
            .zip(values)
            .for_each(|(held, &value)| *held = self.r.b.select(mask, value, *held));
        self.mask = Some(none);
    }

    /// All that a break changes. It is threaded through real branches and loops.
    fn state(&self) -> Vec<Value> {
        let mask = self.mask.filter(|_| !self.scopes.is_empty());
        mask.into_iter().chain(self.scopes.iter().flat_map(|scope| scope.1.iter().copied())).collect()
    }

    /// Takes the state from the end of these values, and gives the others.
    fn restore(&mut self, values: &[Value]) -> Vec<Value> {
        let (own, state) = values.split_at(values.len() - self.state().len());
        if let Some((&mask, held)) = state.split_first() {
            self.mask = Some(mask);
            self.scopes
                .iter_mut()
                .flat_map(|scope| &mut scope.1)
                .zip(held)
                .for_each(|(slot, &value)| *slot = value);
        }
        own.to_vec()
    }

    fn with_state(&self, values: Vec<Value>) -> Vec<Value> {
        [values, self.state()].concat()
    }

    /// A real branch.
    fn choose(
        &mut self,
        condition: Value,
        phis: &[Value],
        mut arm: impl FnMut(&mut Self, bool) -> Vec<Value>,
    ) -> Vec<Value> {
        let before = self.state();
        let types = [self.types_of(phis), self.r.b.types_of(&before)].concat();
        let results = self.branch(condition, &types, |w, truth| {
            w.restore(&before);
            let values = arm(w, truth);
            Exit::Yield(w.with_state(values))
        });
        self.restore(&results)
    }

    fn branches(&mut self, stmt: &'f Stmt) -> Vec<Value> {
        let (condition, phis) = (self.r.get(stmt.args[0]), &stmt.results[..]);
        if let Some(arm) = self.plan.rare_arm(stmt) {
            self.bail_from_arm(stmt.args[0], arm);
            return self.rest(&stmt.blocks[1 - arm], 0, phis);
        }
        if !self.plan.is_varying(stmt.args[0]) {
            return self
                .choose(condition, phis, |w, truth| w.rest(&stmt.blocks[usize::from(!truth)], 0, phis));
        }
        let outer = self.mask;
        let [(if_true, true_end), (if_false, false_end)] = [0, 1].map(|arm| {
            let taken = if arm == 0 { condition } else { self.r.b.not(condition) };
            self.mask = outer;
            self.mask = Some(self.running(taken));
            (self.rest_if_wanted(&stmt.blocks[arm], 0, phis), self.mask)
        });
        let ends = true_end.zip(false_end).filter(|_| stmt.breaks_out());
        self.mask = ends.map(|(a, b)| self.r.b.or(a, b)).or(outer);
        let join = |(&phi, (a, b)): (&Value, (Value, Value))| match self.plan.kept_as(phi) {
            Some(param) => self.r.get(param),
            None => self.r.b.select(condition, a, b),
        };
        phis.iter().zip(if_true.into_iter().zip(if_false)).map(join).collect()
    }

    fn scope_of(&mut self, stmt: &'f Stmt, label: Label) -> Vec<Value> {
        let (outer, held) = (self.mask, [vec![self.all(false)], self.blanks(&stmt.results)].concat());
        self.mask = outer.or_else(|| Some(self.all(true)));
        self.scopes.push(Arrivals(label, held));
        let yielded = self.rest(&stmt.blocks[0], 0, &stmt.results);
        if let Exit::Yield(_) = stmt.blocks[0].exit {
            self.arrive(label, &yielded);
        }
        let Arrivals(_, mut held) = self.scopes.pop().expect("it was just pushed");
        let arrived = held.remove(0);
        self.mask = if stmt.breaks_out() { Some(arrived) } else { outer };
        held
    }

    fn inner_loop(&mut self, stmt: &'f Stmt) -> Vec<Value> {
        self.pack_for(stmt);
        let body = &stmt.blocks[0];
        let (indices, carried) = body.params.split_at(stmt.index_ranges().len());
        let (bounds, initial) = stmt.args.split_at(stmt.args.len() - carried.len());
        let (bounds, initial) = (self.r.get_all(bounds), self.inputs(initial, carried));
        let initial = self.with_state(initial);
        let types = self.r.b.types_of(&initial);
        let step = |w: &mut Self, end: Label, params: &[Value]| {
            let own = w.restore(params);
            w.r.set_all(carried, &own);
            let next = w.rest(body, 0, carried);
            let next = w.with_state(next);
            if let Some(mask) = w.mask.filter(|_| stmt.breaks_out()) {
                let goes_on = w.r.b.any(mask);
                let is_over = w.r.b.not(goes_on);
                w.break_if(is_over, end, &next);
            }
            next
        };
        let results = match (indices, &bounds[..]) {
            (&[index], &[start, stop]) => self.scope(&types, |w, end| {
                let results = w.for_loop(LoopInfo::default(), (start, stop), &initial, |w, at, params| {
                    w.r.set(index, at);
                    Exit::Yield(step(w, end, params))
                });
                Exit::Yield(results.to_vec())
            }),
            _ => self.repeat(&initial, &types, step),
        };
        self.restore(&results)
    }
}
