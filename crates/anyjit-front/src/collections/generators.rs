//! Generators.
//!
//! A generator is a container that keeps the variables that are needed after the *point* where it stopped:
//! its start, or a `yield`. Asking for an item inlines, for each point, the code that follows it.

use std::rc::Rc;

use anyjit_ir::{Compare, ContainerOp, Method, Op, Value};
use ruff_python_ast::{Expr, Stmt};
use ruff_text_size::{Ranged, TextRange};

use super::iterators::ADAPTERS;
use crate::calls::binding::Arguments;
use crate::collections::containers::Container;
use crate::collections::inference::{Mismatch, Origin};
use crate::evaluator::{Evaluator, Function, Outcome};
use crate::syntax::liveness::Changed;
use crate::syntax::source::Syntax;
use crate::value::{Maybe, Val};
use crate::{ContainerKind, Form, Group, library};

/// A generator whose code is being evaluated: the point that it goes on from, and what it kept there.
pub(crate) struct Running {
    container: Container,
    pub point: usize,
    form: Form,
    parts: Vec<Value>,
}

/// A variable with one mark for being unbound in place of another.
fn remarked<'a>(val: &Val<'a>, old: &Val<'a>, new: &Val<'a>) -> Val<'a> {
    match val {
        Val::Maybe(maybe) if maybe.otherwise.same(old) => Val::Maybe(Rc::new(Maybe {
            otherwise: new.clone(),
            present: maybe.present,
            value: maybe.value.clone(),
        })),
        _ => if val.same(old) { new } else { val }.clone(),
    }
}

impl<'a> Evaluator<'a> {
    pub fn generator_primitive(&mut self, name: &str, args: &[Val<'a>]) -> Outcome<Option<Val<'a>>> {
        match (name, args, args.first().and_then(Val::as_container)) {
            ("advance", [_], Some(generator)) => self.advance(generator).map(Some),
            ("revive", [val], _) => self.revive(val, Origin::of(library::SUSPENDED)).map(Some),
            _ => Ok(None),
        }
    }

    /// What calling a generator function gives.
    pub fn start_generator(
        &mut self,
        function: &Rc<Function<'a>>,
        mut vals: Vec<Val<'a>>,
    ) -> Outcome<Val<'a>> {
        self.apply_signatures(function, &mut vals)?;
        let origin = Origin::of((self.origin_at(self.frame().at), function.object.id));
        self.generator_at(function, 0, &vals, origin)
    }

    fn generator_at(
        &mut self,
        function: &Function<'a>,
        point: usize,
        kept: &[Val<'a>],
        origin: Origin,
    ) -> Outcome<Val<'a>> {
        let items = self.inference.variable_at(origin);
        let generator = self.new_container(ContainerKind::Generator, items);
        self.suspend(generator.as_container().expect("it was just made"), function, point, kept)?;
        Ok(generator)
    }

    /// Turns the generators in a value from Python back into containers.
    fn revive(&mut self, val: &Val<'a>, origin: Origin) -> Outcome<Val<'a>> {
        let Val::Group(group, items) = val else { return Ok(val.clone()) };
        let items = items.iter().enumerate().map(|(at, item)| self.revive(item, Origin::of((origin, at))));
        let items = items.collect::<Outcome<Vec<_>>>()?;
        match (group, &items[..]) {
            (Group::Instance(class), [Val::Object(function), Val::Str(point), Val::Group(_, kept)])
                if &*class.name == library::SUSPENDED =>
            {
                let function = self.function(function)?;
                let fits = |&point: &usize| {
                    point <= function.code.yields.len() && function.code.kept_at(point).len() == kept.len()
                };
                match point.parse().ok().filter(fits) {
                    _ if point.is_empty() => {
                        let items = self.inference.variable_at(origin);
                        self.admit_point(items, &function, 0, Form::UNKNOWN)?;
                        Ok(self.new_container(ContainerKind::Generator, items))
                    }
                    Some(point) => self.generator_at(&function, point, kept, origin),
                    None => self.refuse("this generator does not fit its function", "make it again"),
                }
            }
            _ => Ok(self.with_id(Val::group(group.clone(), items), self.id_of(val))),
        }
    }

    fn suspend(
        &mut self,
        generator: Container,
        function: &Function<'a>,
        point: usize,
        kept: &[Val<'a>],
    ) -> Outcome<()> {
        let settled =
            |val: &Val<'a>| self.settled(remarked(val, &Val::Unbound, &Val::Ellipsis), "a variable");
        let kept = Val::tuple(kept.iter().map(settled).collect::<Outcome<Vec<_>>>()?);
        self.stored_form(&kept).and_then(|form| self.admit_point(generator.items, function, point, form))?;
        let (form, mut parts) = (self.points_of(generator).swap_remove(point + 1), Vec::new());
        self.conform(&kept, &form, &mut parts, &mut None)?;
        // Stopping again where it went on from, it has an item of the right layout already.
        let running = self.frame().generator.clone();
        let running = running
            .filter(|own| own.container.handle == generator.handle && own.point == point && own.form == form);
        if running.is_none() {
            self.make_room(generator.handle, Method::Suspend, &parts, &[]);
        }
        let (zero, state) = (self.b.int(0), self.b.int(point as i64 + 1));
        self.write_changes(generator.handle, zero, &parts, running.as_ref().map_or(&[], |own| &own.parts));
        self.b.effect(Op::Container(ContainerOp::SetState), &[generator.handle, state]);
        Ok(())
    }

    fn admit_point(&mut self, items: u32, function: &Function<'a>, point: usize, kept: Form) -> Outcome<()> {
        let mut points = vec![Form::UNKNOWN; function.code.yields.len() + 2];
        (points[0], points[point + 1]) = (Form::Object(function.object.clone()), kept);
        self.inference.admit(items, &Form::Group(Group::Tuple, points)).or_else(|Mismatch(old, new)| {
            let cause = format!("a generator keeps {old} here at one time and {new} at another");
            self.refuse(cause, "give each variable one type, or use a separate variable for each")
        })
    }

    /// Its function, and then what it keeps at each point.
    fn points_of(&mut self, generator: Container) -> Vec<Form> {
        let Form::Group(_, points) = self.inference.rely_on(generator.items) else {
            unreachable!("a generator is suspended as soon as it is made")
        };
        points
    }

    /// The next item in a tuple, or `None`.
    fn advance(&mut self, generator: Container) -> Outcome<Val<'a>> {
        let state = self.method(generator.handle, ContainerOp::State, &[]);
        self.resume_from(generator, state, 1)
    }

    fn resume_from(&mut self, generator: Container, state: Value, first: usize) -> Outcome<Val<'a>> {
        let points = self.points_of(generator);
        let (Form::Object(function), Some(at)) =
            (&points[0], (first..points.len()).find(|&at| points[at] != Form::UNKNOWN))
        else {
            return Ok(Val::None);
        };
        let (function, is_here) =
            (self.function(function)?, self.b.compare_with(Compare::Eq, state, at as i64));
        self.choose(is_here, |this, truth| match truth {
            true => this.resume(generator, &function, at - 1, &points[at]),
            false => this.resume_from(generator, state, at + 1),
        })
    }

    fn resume(
        &mut self,
        generator: Container,
        function: &Rc<Function<'a>>,
        point: usize,
        form: &Form,
    ) -> Outcome<Val<'a>> {
        let (code, zero) = (&function.code, self.b.int(0));
        let kept = self.read_item(generator.handle, zero, form);
        // It counts as finished until it stops again.
        self.b.effect(Op::Container(ContainerOp::SetState), &[generator.handle, zero]);
        let mut parts = Vec::new();
        kept.flatten(&mut self.b, &mut parts);
        let mut vars = vec![Val::Unbound; code.variables()];
        for (slot, val) in
            code.kept_at(point).into_iter().zip(kept.items().into_iter().flat_map(|items| items.iter()))
        {
            vars[slot] = remarked(val, &Val::Ellipsis, &Val::Unbound);
        }
        let options = function.definition.options.clone().unwrap_or_else(|| self.frame().options.clone());
        self.enter(function, code, None, options, vars, None);
        self.frame_mut().generator =
            Some(Rc::new(Running { container: generator, point, form: form.clone(), parts }));
        let result = self.result_of(Self::run_frame)?;
        self.settled(result, "the item")
    }

    /// Runs what follows the `yield` at this place in a block.
    pub fn run_after(&mut self, body: &'a [Stmt], point: TextRange) -> Outcome<()> {
        let at = body
            .iter()
            .position(|stmt| stmt.range().contains_range(point))
            .expect("the yield is in the block");
        let holds = |body: &&'a [Stmt]| body.iter().any(|stmt| stmt.range().contains_range(point));
        let stmt = &body[at];
        self.at(stmt);
        match stmt {
            Stmt::If(branch) => {
                let mut bodies = [&branch.body]
                    .into_iter()
                    .chain(branch.elif_else_clauses.iter().map(|clause| &clause.body));
                self.run_after(
                    bodies.find_map(|body| Some(&body[..]).filter(holds)).unwrap_or_default(),
                    point,
                )?;
            }
            Stmt::While(repeat) if holds(&&repeat.body[..]) => self.while_statement(repeat, Some(point))?,
            Stmt::While(repeat) => self.run_after(&repeat.orelse, point)?,
            Stmt::For(each) if holds(&&each.orelse[..]) => self.run_after(&each.orelse, point)?,
            _ if self.frame().code.cursor_of(stmt).is_some() => self.yielding_loop(stmt, Some(point))?,
            _ => {}
        }
        self.run(&body[at + 1..])
    }

    pub fn yield_value(&mut self, stmt: &Stmt, item: Val<'a>) -> Outcome<()> {
        self.at(stmt);
        let (frame, index) = (self.frame(), self.frame_index());
        let Some(generator) = frame.generator.as_ref().map(|running| running.container) else {
            return self.refuse("only a top-level function can be a generator", "define it outside");
        };
        if self.tries.iter().any(|attempt| attempt.frame == index) {
            return self.refuse(
                "`yield` is not supported inside `try`",
                "assign the item there, and yield it afterwards",
            );
        }
        let point =
            1 + frame.code.yields.iter().position(|&range| range == stmt.range()).expect("yields are listed");
        let kept: Vec<Val> =
            frame.code.kept_at(point).into_iter().map(|slot| frame.vars[slot].clone()).collect();
        self.suspend(generator, &frame.function.clone(), point, &kept)?;
        self.leave_with(Val::tuple([item]))
    }

    /// A `for` that has a `yield` in it, or a `yield from`. Two variables keep its source and its count.
    pub fn yielding_loop(&mut self, stmt: &'a Stmt, resumed: Option<TextRange>) -> Outcome<()> {
        let source = self.frame().code.cursor_of(stmt).expect("the loop has a cursor");
        let (each, count) = (stmt.as_for_stmt(), source + 1);
        if resumed.is_none() {
            let delegated = || Some(&stmt.as_expr_stmt()?.value.as_yield_from_expr()?.value);
            let expr = each.map(|each| &each.iter).or_else(delegated).expect("it is one of the two");
            let vals = vec![self.keepable(expr)?, self.int(0)];
            self.check_lazy(&vals[0])?;
            self.set_vars(&[source, count], vals);
        }
        let mut changed = each.map_or_else(Changed::default, |each| self.changed_by(each));
        changed.within.push(count);
        let mut test = |this: &mut Self| {
            let vars = &this.frame().vars;
            let arguments = Arguments::of([vars[source].clone(), vars[count].clone()]);
            this.call_library(library::ITERATORS, "step", arguments)
        };
        let mut body = |this: &mut Self, item: Val<'a>| {
            let next = this.index_value(&this.frame().vars[count].clone())?;
            this.frame_mut().vars[count] = Val::int(this.b.binary_with(anyjit_ir::Binary::Add, next, 1));
            let item = item.items().expect("a step gives a tuple")[0].clone();
            match each {
                Some(each) => this.assign(&each.target, item).and_then(|()| this.run(&each.body)),
                None => this.yield_value(stmt, item),
            }
        };
        self.with_breaks(&changed, each.map_or(&[], |each| &each.orelse), |this| {
            if let (Some(each), Some(point)) = (each, resumed) {
                this.iteration(&changed, |this| this.run_after(&each.body, point))?;
            }
            this.repeat_while(&changed, &mut test, &mut body)
        })
    }

    /// Evaluates what a loop goes over, into something that a generator can keep.
    fn keepable(&mut self, expr: &'a Expr) -> Outcome<Val<'a>> {
        let Some(call) = expr.as_call_expr().filter(|call| call.func.is_name_expr()) else {
            return self.watched(expr);
        };
        let callee = self.eval(&call.func)?;
        if !matches!(&callee, Val::Object(callee) if ADAPTERS.contains(&&*callee.name)) {
            return self.watched(expr);
        }
        let start = call.arguments.keywords.iter().filter(|keyword| keyword.arg.as_deref() == Some("start"));
        let exprs: Vec<&Expr> =
            call.arguments.args.iter().chain(start.map(|keyword| &keyword.value)).collect();
        if exprs.len() < call.arguments.len() {
            return self.watched(expr);
        }
        let args = Val::tuple(exprs.into_iter().map(|arg| self.keepable(arg)).collect::<Outcome<Vec<_>>>()?);
        Ok(Val::group(Group::Instance(self.import(library::DEFERRED)?), [callee, args]))
    }

    /// Each step of the loop starts afresh, so the size that a dict or a set had at first is kept beside it.
    fn watched(&mut self, expr: &'a Expr) -> Outcome<Val<'a>> {
        let val = self.eval(expr)?;
        if val.is_collection() { self.call_library(library::CONTAINERS, "watched", [val]) } else { Ok(val) }
    }

    /// Runs the body of the current frame, which is a generator's, from where it stopped.
    pub fn run_generator(&mut self, resumed: Option<TextRange>) -> Outcome<()> {
        let Some(Syntax::Def(def)) = self.frame().code.syntax else {
            unreachable!("a lambda has no statements")
        };
        match resumed {
            Some(point) => self.run_after(&def.body, point),
            None => self.make_cells().and_then(|()| self.run(&def.body)),
        }
    }
}
