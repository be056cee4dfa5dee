//! Comprehensions. Each is evaluated in a frame of its own, whose first slot has what is being filled.

use std::rc::Rc;

use ruff_python_ast::visitor::Visitor;
use ruff_python_ast::{Comprehension, Expr};
use ruff_text_size::{Ranged, TextRange};

use crate::calls::binding::Arguments;
use crate::evaluator::{Evaluator, Outcome};
use crate::syntax::code::{Code, Names};
use crate::syntax::liveness::Changed;
use crate::value::Val;
use crate::{ContainerKind, Group, library};

impl<'a> Evaluator<'a> {
    pub fn comprehension(
        &mut self,
        expr: &'a Expr,
        item: &[&'a Expr],
        generators: &'a [Comprehension],
    ) -> Outcome<Val<'a>> {
        let is_lazy = !std::mem::take(&mut self.is_consumed_whole) && expr.is_generator_expr();
        let outermost = self.eval(&generators[0].iter)?;
        let opening = self.open();
        let is_endless = match &outermost {
            Val::Group(Group::Sequence, parts) => parts[0].same(&Val::None),
            other => other.as_container().is_some_and(|own| own.kind == ContainerKind::Generator),
        };
        if is_lazy && is_endless {
            let cause = "this generator expression would use up a generator before its items are asked for";
            return self.refuse(cause, "write a list comprehension, or a generator function");
        }
        let origin = self.origin_at(expr.range());
        let start = match expr {
            Expr::SetComp(_) => self.empty_container(ContainerKind::Set, expr.range()),
            Expr::DictComp(_) => self.empty_container(ContainerKind::Dict, expr.range()),
            _ if self.inference.boxed.contains(&origin) => {
                self.empty_container(ContainerKind::List, expr.range())
            }
            _ => Val::group(Group::List, []),
        };
        self.set_origins(&start, Some(vec![origin]));
        self.enter_comprehension(expr.range(), generators, start)?;
        self.frame_mut().is_generator_expression = expr.is_generator_expr();
        let outcome = self.comprehend(item, generators, outermost).map(|()| self.frame().vars[0].clone());
        self.pop_frame();
        let mut list = self.settled(outcome?, "this list")?;
        if expr.is_list_comp_expr() && !self.is_in_library() {
            list = self.made_at(list, origin);
        }
        if is_lazy {
            self.note_iterator(&list, true, Vec::new());
            self.note_effects(&list, opening);
        }
        Ok(list)
    }

    /// Adds the items of a generator expression that reads its own target, one at a time. Says whether this is one.
    pub fn fill_lazily(&mut self, target: &'a Expr, items: &'a Expr) -> Outcome<bool> {
        let (Expr::Name(name), Expr::Generator(expr)) = (target, items) else { return Ok(false) };
        let mut names = Names::default();
        names.visit_expr(items);
        if self.is_in_library() || !names.loaded.iter().chain(&names.captured).any(|own| name.id == *own) {
            return Ok(false);
        }
        let filled = self.eval(target)?;
        if filled.as_unboxed().is_some() {
            return self.refuse_unboxed(&filled);
        }
        if !filled.is_collection() {
            return Ok(false);
        }
        let outermost = self.eval(&expr.generators[0].iter)?;
        self.enter_comprehension(expr.range, &expr.generators, filled)?;
        self.frame_mut().is_generator_expression = true;
        let outcome = self.comprehend(&[&expr.elt], &expr.generators, outermost);
        self.pop_frame();
        outcome.map(|()| true)
    }

    /// Pushes a frame whose first slot has what is being filled, or the name of a search.
    pub fn enter_comprehension(
        &mut self,
        range: TextRange,
        generators: &'a [Comprehension],
        start: Val<'a>,
    ) -> Outcome<()> {
        let (function, options) = (self.frame().function.clone(), self.frame().options.clone());
        let code = self.known.inner_code.entry((function.object.id, range));
        let code = code.or_insert_with(|| Rc::new(Code::of_comprehension(generators))).clone();
        self.push_frame(&function, &code, Some(self.frame_index()), options, vec![start])
    }

    /// Adds to the list in the frame's first slot.
    pub fn comprehend(
        &mut self,
        item: &[&'a Expr],
        generators: &'a [Comprehension],
        iterable: Val<'a>,
    ) -> Outcome<()> {
        self.at(&generators[0].iter);
        self.check_unobserved(&iterable)?;
        let mut step = |this: &mut Self, val| {
            this.assign(&generators[0].target, val)?;
            this.filtered(item, &generators[0].ifs, &generators[1..])
        };
        let iterable = self.iterable(iterable)?;
        let is_boxed = self.frame().vars[0].as_container().is_some() && iterable.items().is_none();
        match !is_boxed && self.is_unrolled(&iterable)? {
            true => self.unroll(iterable, None)?.into_iter().try_for_each(|val| step(self, val)),
            false => self.for_each(&iterable, &Changed { after: vec![0], within: vec![0] }, &mut step),
        }
    }

    /// Adds the item if the tests hold, once for each turn of the inner loops.
    pub fn filtered(
        &mut self,
        item: &[&'a Expr],
        tests: &'a [Expr],
        inner: &'a [Comprehension],
    ) -> Outcome<()> {
        if let Some((test, rest)) = tests.split_first() {
            let condition = self.condition(test)?;
            let mut arm = |this: &mut Self, truth: bool| {
                if truth { this.filtered(item, rest, inner) } else { Ok(()) }
                    .map(|()| vec![this.frame().vars[0].clone()])
            };
            return self.fork(condition, &mut arm).map(|vals| self.set_vars(&[0], vals));
        }
        if let Some(next) = inner.first() {
            return self.eval(&next.iter).and_then(|iterable| self.comprehend(item, inner, iterable));
        }
        let mut vals = item.iter().map(|part| self.eval_maybe(part)).collect::<Outcome<Vec<_>>>()?;
        let list = self.settled(self.frame().vars[0].clone(), "this list")?;
        if list.as_container().is_some() {
            return self
                .call_library(library::CONTAINERS, "collect", Arguments::of([list].into_iter().chain(vals)))
                .map(drop);
        }
        let val = vals.remove(0);
        if let Val::Str(search) = &list {
            return self.consider(search, val);
        }
        let Val::Group(Group::List, items) = &list else {
            return self.change_list(0, "append", [val].into()).map(drop);
        };
        self.check_unrolled(items.len() + 1)?;
        let longer = Val::group(Group::List, items.iter().cloned().chain([val]));
        self.set_origins(&longer, self.origins_of(&list));
        self.frame_mut().vars[0] = longer;
        Ok(())
    }
}
