//! Raising and catching.
//!
//! A failure that no `try` catches is a `Check` with a site. One that is caught is plain control flow,
//! since the handlers around each failure are known here.

use anyjit_ir::{Exit, Op, Value};
use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{ExceptHandler, ExceptHandlerExceptHandler as Clause, Stmt, StmtRaise, StmtTry};

use super::chaining::{Handling, split_chain};
use super::interrupts::{is_interruption, may_come_from_a_signal};
use crate::collections::inference::Origin;
use crate::evaluator::{Evaluator, Outcome, Stop};
use crate::flow::joins::Path;
use crate::syntax::code::Names;
use crate::value::Val;
use crate::{Group, Object, ObjectKind, Question, library};

pub(crate) struct Try<'a> {
    pub frame: usize,
    /// How many loops of its frame are around it.
    loops: usize,
    /// The classes that each handler takes.
    handlers: Vec<Vec<Object>>,
    finally: &'a [Stmt],
    /// Whether the runtime holds interruptions back for it, and whether it has done so for one inside it.
    pub defers_signals: bool,
    encloses_deferral: bool,
    /// A handler, and a path with the frame's variables and then the exception.
    pub caught: Vec<(usize, Path<'a>)>,
}

impl<'a> Evaluator<'a> {
    /// A built-in exception, with each `{}` in the message standing for a value.
    pub fn exception(&mut self, class: &str, message: &str, payload: &[Val<'a>]) -> Outcome<Val<'a>> {
        let class = self.import(&format!("builtins.{class}"))?;
        let mut payload = payload.iter().cloned();
        let pieces = message.split("{}").flat_map(|text| [Val::str(text)].into_iter().chain(payload.next()));
        Ok(Val::group(Group::Instance(class), [Val::group(Group::Text, pieces)]))
    }

    pub fn check(&mut self, holds: Value, class: &str, message: &str, payload: &[Val<'a>]) -> Outcome<()> {
        if self.b.decide(holds) == Some(true) {
            return Ok(());
        }
        let exception = self.exception(class, message, payload)?;
        self.fail_unless(holds, exception)
    }

    pub fn fail<T>(&mut self, exception: Val<'a>) -> Outcome<T> {
        let never = self.b.bool(false);
        self.fail_unless(never, exception)?;
        unreachable!("a check of false leaves")
    }

    pub fn fail_unless(&mut self, holds: Value, exception: Val<'a>) -> Outcome<()> {
        let catcher = self.catcher(&exception)?;
        if self.stops_a_generator(&exception, catcher.map(|(attempt, _)| self.tries[attempt].frame)) {
            let error = self.exception("RuntimeError", "generator raised StopIteration", &[])?;
            let error = self.caused_by(error, exception)?;
            return self.fail_unless(holds, error);
        }
        if is_interruption(&exception) && !self.tries.is_empty() {
            let mut arm = |this: &mut Self, truth: bool| {
                if !truth {
                    this.offer_to_handlers(&exception, catcher)?;
                    let never = this.b.bool(false);
                    this.leave_unless(never, &exception, catcher)?;
                }
                Ok(Vec::new())
            };
            return self.fork(holds, &mut arm).map(drop);
        }
        let exception = self.chained(exception, None)?;
        self.leave_unless(holds, &exception, catcher)
    }

    /// Gives an interruption to the first handler that takes its class, before the one that takes any.
    fn offer_to_handlers(&mut self, exception: &Val<'a>, last: Option<(usize, usize)>) -> Outcome<()> {
        for attempt in (0..self.tries.len()).rev() {
            for (handler, classes) in self.tries[attempt].handlers.clone().into_iter().enumerate() {
                if last.is_some_and(|last| last == (attempt, handler) || last.0 > attempt) {
                    return Ok(());
                }
                if classes.iter().any(may_come_from_a_signal) {
                    let is_taken = self.interruption_is(&Val::tuple(classes.into_iter().map(Val::Object)))?;
                    let passes = self.b.not(is_taken);
                    self.leave_unless(passes, exception, Some((attempt, handler)))?;
                }
            }
        }
        Ok(())
    }

    /// Goes to a `try` and its handler, or with none out of the call.
    fn leave_unless(
        &mut self,
        holds: Value,
        exception: &Val<'a>,
        catcher: Option<(usize, usize)>,
    ) -> Outcome<()> {
        if let Some((attempt, handler)) = catcher {
            let mut arm = |this: &mut Self, truth: bool| {
                if truth {
                    return Ok(Vec::new());
                }
                let vars = &this.frames[this.tries[attempt].frame].vars;
                let path = this.path([&vars[..], std::slice::from_ref(exception)].concat());
                let exit = path.exit();
                this.tries[attempt].caught.push((handler, path));
                Err(Stop::Left(exit))
            };
            return self.fork(holds, &mut arm).map(drop);
        }
        let always_fails = self.b.decide(holds) == Some(false);
        let (site, payload) = self.site(exception)?;
        if payload.iter().any(|&value| self.b.ty(value).is_array()) {
            return self.refuse(
                "an exception cannot hold an array or a container",
                "put its size or an element in the message",
            );
        }
        let holds = if always_fails { self.b.bool(false) } else { holds };
        self.b.effect(Op::Check(site), &[&[holds], &payload[..]].concat());
        if always_fails { Err(Stop::Left(Exit::Unreachable)) } else { Ok(()) }
    }

    /// Whether this is a `StopIteration` that would leave a generator, on its way to the frame that catches it.
    fn stops_a_generator(&self, exception: &Val<'a>, catching: Option<usize>) -> bool {
        let mut passed = self.stack.iter().rev().take_while(|&&frame| Some(frame) != catching);
        exception.is_instance("builtins.StopIteration")
            && passed.any(|&frame| {
                self.frames[frame].generator.is_some() || self.frames[frame].is_generator_expression
            })
    }

    /// The innermost `try` that this exception stops at, and its handler. One past the last is `finally`.
    pub fn catcher(&mut self, exception: &Val<'a>) -> Outcome<Option<(usize, usize)>> {
        let (Val::Group(Group::Instance(class), args), false) = (exception, self.tries.is_empty()) else {
            return Ok(None);
        };
        if &*class.name == "builtins.OSError" && split_chain(args).0.len() > 1 {
            return self.refuse(
                "inside `try`, the class of this OSError depends on its number",
                "raise the subclass",
            );
        }
        let ancestors = self.look_up(Question::Attribute(class.clone(), "__mro__".into()))?;
        let ancestors = ancestors.as_ref().and_then(Val::items).map_or(&[][..], |items| items);
        let is_ancestor = |class: &Object| {
            ancestors.iter().any(|val| matches!(val, Val::Object(own) if own.id == class.id))
        };
        Ok(self.tries.iter().enumerate().rev().find_map(|(at, attempt)| {
            let handler = attempt.handlers.iter().position(|classes| classes.iter().any(is_ancestor));
            Some((at, handler.or((!attempt.finally.is_empty()).then_some(attempt.handlers.len()))?))
        }))
    }

    pub fn raise(&mut self, stmt: &'a StmtRaise) -> Outcome<()> {
        let at = self.frame().at;
        let exception = match &stmt.exc {
            Some(expr) => self.eval(expr)?,
            None => match self.handling.last() {
                Some(handling) => handling.exception.clone(),
                None => self.callers_exception()?,
            },
        };
        let cause = stmt.cause.as_ref().map(|cause| self.eval_maybe(cause)).transpose()?;
        self.at(&at);
        let exception = match exception {
            Val::Object(class) if class.kind == ObjectKind::ExceptionClass => {
                Val::group(Group::Instance(class), [])
            }
            Val::Group(Group::Instance(ref class), _) if class.kind == ObjectKind::ExceptionClass => {
                exception
            }
            other => {
                let cause = format!("cannot raise {}", self.describe(&other));
                return self.refuse(cause, "raise an exception class or instance");
            }
        };
        let exception = if cause.is_some() { self.chained(exception, cause)? } else { exception };
        self.fail(exception)
    }

    /// What a bare `raise` raises outside any handler of compiled code. Only Python knows its class.
    fn callers_exception(&mut self) -> Outcome<Val<'a>> {
        if !self.tries.is_empty() {
            let cause = "`try` cannot catch a bare `raise` that is outside any `except`";
            return self.refuse(cause, "name the exception to raise");
        }
        self.import(library::CURRENT_EXCEPTION).map(Val::Object)
    }

    pub fn has_finally(&self) -> bool {
        self.tries.iter().any(|attempt| attempt.frame == self.frame_index() && !attempt.finally.is_empty())
    }

    /// Runs the `finally` blocks that a jump passes, which is those inside this many of the frame's loops.
    pub fn run_finally_blocks(&mut self, loops: usize) -> Outcome<()> {
        let frame = self.frame_index();
        let Some(attempt) = self.tries.pop_if(|attempt| attempt.frame == frame && attempt.loops >= loops)
        else {
            return Ok(());
        };
        if attempt.defers_signals {
            self.update_deferral();
        }
        let outcome = self.run(attempt.finally).and_then(|()| self.run_finally_blocks(loops));
        self.tries.push(attempt);
        outcome
    }

    pub fn try_statement(&mut self, stmt: &'a StmtTry) -> Outcome<()> {
        if stmt.is_star {
            return self.refuse("`except*` is not supported", "use a plain `except`");
        }
        if stmt.finalbody.is_empty() {
            return self.try_except(stmt);
        }
        let reraise = |this: &mut Self, _, exception: Val<'a>| {
            this.run(&stmt.finalbody).and_then(|()| this.fail(exception))
        };
        self.protect(stmt, Vec::new(), &stmt.finalbody, |this| this.try_except(stmt), &[], reraise)?;
        self.run(&stmt.finalbody)
    }

    fn try_except(&mut self, stmt: &'a StmtTry) -> Outcome<()> {
        let clauses: Vec<&Clause> =
            stmt.handlers.iter().map(|ExceptHandler::ExceptHandler(clause)| clause).collect();
        let (mut named, mut body) = (Names::default(), Names::default());
        clauses.iter().flat_map(|clause| &clause.type_).for_each(|classes| named.visit_expr(classes));
        if named.loaded.iter().any(|name| self.frame().code.slots.contains_key(name)) {
            body.visit_body(&stmt.body);
        }
        if let Some(name) = named.loaded.iter().find(|name| body.stored.contains(name)) {
            return self.refuse(
                format!("`except` reads `{name}`, which its `try` assigns"),
                "assign it before the `try`",
            );
        }
        let handlers = clauses.iter().map(|clause| self.handled_classes(clause)).collect::<Outcome<_>>()?;
        let handle = |this: &mut Self, handler: usize, exception: Val<'a>| {
            let clause = clauses[handler];
            clause.name.iter().try_for_each(|name| this.store(name, exception.clone()))?;
            this.run(&clause.body)?;
            clause.name.iter().try_for_each(|name| this.store(name, Val::Unbound))
        };
        self.protect(stmt, handlers, &[], |this| this.run(&stmt.body), &stmt.orelse, handle)
    }

    fn handled_classes(&mut self, clause: &'a Clause) -> Outcome<Vec<Object>> {
        let Some(expr) = &clause.type_ else { return Ok(vec![self.import("builtins.BaseException")?]) };
        let val = self.eval(expr)?;
        let class = |val: &Val| match val {
            Val::Object(class) if class.kind == ObjectKind::ExceptionClass => Ok(class.clone()),
            _ => self.refuse("`except` takes exception classes", "name a class, or a tuple of them"),
        };
        val.items().map_or(std::slice::from_ref(&val), |items| items).iter().map(class).collect()
    }

    /// Runs `body` and then `orelse`, with `handle` for what the body raises, and joins their ends.
    fn protect(
        &mut self,
        stmt: &'a StmtTry,
        handlers: Vec<Vec<Object>>,
        finally: &'a [Stmt],
        body: impl FnOnce(&mut Self) -> Outcome<()>,
        orelse: &'a [Stmt],
        mut handle: impl FnMut(&mut Self, usize, Val<'a>) -> Outcome<()>,
    ) -> Outcome<()> {
        let (opening, before) = (self.open(), self.frame().vars.clone());
        let slots = &self.changed_by(stmt).within;
        let (frame, loops) = (self.frame_index(), self.frame().loops.len());
        let origin = Origin::of((self.origin_at(stmt.range), finally.is_empty()));
        let takes_signals = !finally.is_empty() || handlers.iter().flatten().any(may_come_from_a_signal);
        let may_defer = takes_signals && self.can_catch_here() && !self.is_in_library();
        let defers_signals = may_defer && self.inference.long_tries.contains(&origin);
        let caught = Vec::new();
        self.tries.push(Try {
            frame,
            loops,
            handlers,
            finally,
            defers_signals,
            encloses_deferral: false,
            caught,
        });
        if defers_signals {
            self.tries.iter_mut().for_each(|attempt| attempt.encloses_deferral = true);
            self.inference.has_hidden_catches = true;
            self.update_deferral();
        }
        let outcome =
            body(self).and_then(|()| if defers_signals { self.take_interruption() } else { Ok(()) });
        let Try { mut caught, encloses_deferral, .. } = self.tries.pop().expect("the try was pushed");
        if may_defer && !matches!(outcome, Err(Stop::Refused(_))) && self.has_loops_since(opening.mark) {
            self.inference.is_stale |= self.inference.long_tries.insert(origin);
        }
        if defers_signals && outcome.is_ok() {
            self.update_deferral();
        }
        let outcome = outcome.and_then(|()| self.run(orelse));
        let mut finished = Vec::new();
        let mut exit = self.exit_or_path(outcome, &mut finished)?;
        while let Some((handler, first)) = caught.first().cloned() {
            // A handler that looks at the exception is evaluated once for each form of it.
            let own = Origin::of((origin, handler));
            let looks = !finally.is_empty()
                || looks_at_exception(&stmt.handlers[handler])
                || self.inference.handlers_that_raise.contains(&own);
            let form = |path: &Path<'a>| path.vals.last().filter(|_| looks).and_then(|val| val.form(&self.b));
            let group =
                caught.extract_if(.., |(other, path)| *other == handler && form(path) == form(&first));
            let kept = [&slots[..], &[before.len()][..usize::from(looks)]].concat();
            let paths = group.map(|(_, path)| path.keep(&kept)).collect();
            let mut vals = self.meet(opening, exit, paths)?;
            let exception = vals.split_off(slots.len()).pop().unwrap_or(Val::None);
            self.frame_mut().vars = before.clone();
            self.set_vars(slots, vals);
            if encloses_deferral {
                self.update_deferral();
            }
            self.handling.push(Handling { exception: exception.clone(), handler: own });
            let outcome = handle(self, handler, exception);
            self.handling.pop();
            exit = self.exit_or_path(outcome, &mut finished)?;
        }
        self.meet_vars(opening, exit, &finished, slots)
    }
}

fn looks_at_exception(handler: &ExceptHandler) -> bool {
    struct Finder(bool);
    impl Visitor<'_> for Finder {
        fn visit_stmt(&mut self, stmt: &Stmt) {
            self.0 |= stmt.is_raise_stmt();
            visitor::walk_stmt(self, stmt);
        }
    }
    let ExceptHandler::ExceptHandler(clause) = handler;
    let mut finder = Finder(clause.name.is_some());
    finder.visit_body(&clause.body);
    finder.0
}
