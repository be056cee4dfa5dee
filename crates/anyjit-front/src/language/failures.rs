//! Where an exception goes once it is raised.
//!
//! A failure that no `try` catches is a `Check` with a site. One that is caught is plain control flow,
//! since the handlers around each failure are known here.

use anyjit_ir::{Exit, Op, Value};
use ruff_python_ast::StmtRaise;

use crate::evaluator::{Evaluate, Evaluator};
use crate::flow::branches;
use crate::form::Group;
use crate::language::interrupts::{self, is_interruption, may_come_from_a_signal};
use crate::language::{chaining, raising, reports};
use crate::library;
use crate::outcome::{Outcome, Stop};
use crate::value::Val;
use crate::world::ObjectKind;

pub(crate) fn fail_unless<'a>(ev: &mut Evaluator<'a>, holds: Value, exception: Val<'a>) -> Outcome<()> {
    let catcher = raising::catcher(ev, &exception)?;
    if stops_a_generator(ev, &exception, catcher.map(|(attempt, _)| ev.tries[attempt].frame)) {
        let error = raising::exception(ev, "RuntimeError", "generator raised StopIteration", &[])?;
        let error = chaining::caused_by(ev, error, exception)?;
        return fail_unless(ev, holds, error);
    }
    if is_interruption(&exception) && !ev.tries.is_empty() {
        let mut arm = |ev: &mut Evaluator<'a>, truth: bool| {
            if !truth {
                offer_to_handlers(ev, &exception, catcher)?;
                let never = ev.b.bool(false);
                leave_unless(ev, never, &exception, catcher)?;
            }
            Ok(Vec::new())
        };
        return branches::fork(ev, holds, &mut arm).map(drop);
    }
    let exception = chaining::chained(ev, exception, None)?;
    leave_unless(ev, holds, &exception, catcher)
}

/// Gives an interruption to the first handler that takes its class, before the one that takes any.
fn offer_to_handlers<'a>(
    ev: &mut Evaluator<'a>,
    exception: &Val<'a>,
    last: Option<(usize, usize)>,
) -> Outcome<()> {
    for attempt in (0..ev.tries.len()).rev() {
        for (handler, classes) in ev.tries[attempt].handlers.clone().into_iter().enumerate() {
            if last.is_some_and(|last| last == (attempt, handler) || last.0 > attempt) {
                return Ok(());
            }
            if ev.found.calls_python || classes.iter().any(may_come_from_a_signal) {
                let is_taken =
                    interrupts::interruption_is(ev, &Val::tuple(classes.into_iter().map(Val::Object)))?;
                let passes = ev.b.not(is_taken);
                leave_unless(ev, passes, exception, Some((attempt, handler)))?;
            }
        }
    }
    Ok(())
}

/// Goes to a `try` and its handler, or with none out of the call.
fn leave_unless<'a>(
    ev: &mut Evaluator<'a>,
    holds: Value,
    exception: &Val<'a>,
    catcher: Option<(usize, usize)>,
) -> Outcome<()> {
    if let Some((attempt, handler)) = catcher {
        let mut arm = |ev: &mut Evaluator<'a>, truth: bool| {
            if truth {
                return Ok(Vec::new());
            }
            let vars = &ev.scopes[ev.tries[attempt].frame].vars;
            let path = ev.path([&vars[..], std::slice::from_ref(exception)].concat());
            let exit = path.exit();
            ev.tries[attempt].caught.push((handler, path));
            Err(Stop::Left(exit))
        };
        return branches::fork(ev, holds, &mut arm).map(drop);
    }
    let always_fails = ev.b.decide(holds) == Some(false);
    let (site, payload) = reports::site(ev, exception)?;
    if payload.iter().any(|&value| ev.b.ty(value).is_array()) {
        return leave_with_text(ev, holds, exception);
    }
    let holds = if always_fails { ev.b.bool(false) } else { holds };
    ev.b.effect(Op::Check(site), &[&[holds], &payload[..]].concat());
    if always_fails { Err(Stop::Left(Exit::Unreachable)) } else { Ok(()) }
}

/// The arrays of a failing call are gone by the time that it ends, so Python makes the exception first.
fn leave_with_text<'a>(ev: &mut Evaluator<'a>, holds: Value, exception: &Val<'a>) -> Outcome<()> {
    if keeps_arrays(exception) {
        return ev.refuse("an exception cannot hold an array or a container", "put it in an f-string");
    }
    let mut arm = |ev: &mut Evaluator<'a>, truth: bool| {
        if truth {
            return Ok(Vec::new());
        }
        let (site, payload) = reports::site(ev, &Val::group(Group::Raised, [exception.clone()]))?;
        ev.b.effect(Op::Print(site), &payload);
        let (site, _) = reports::site(ev, &Val::group(Group::Raised, []))?;
        let never = ev.b.bool(false);
        ev.b.effect(Op::Check(site), &[never]);
        Err(Stop::Left(Exit::Unreachable))
    };
    branches::fork(ev, holds, &mut arm).map(drop)
}

/// Whether Python's object for a value would use the call's memory, where text has a copy.
fn keeps_arrays(val: &Val) -> bool {
    match val {
        Val::Array(_) => true,
        Val::Group(Group::String | Group::Bytes | Group::Text, _) => false,
        Val::Group(_, parts) => parts.iter().any(keeps_arrays),
        Val::Maybe(maybe) => keeps_arrays(&maybe.value),
        Val::Union(union) => !union.holds_numbers(),
        _ => false,
    }
}

/// Whether this is a `StopIteration` that would leave a generator, on its way to the frame that catches it.
fn stops_a_generator<'a>(ev: &Evaluator<'a>, exception: &Val<'a>, catching: Option<usize>) -> bool {
    let mut passed = ev.scopes.active_indices().rev().take_while(|&frame| Some(frame) != catching);
    exception.is_instance("builtins.StopIteration")
        && passed
            .any(|frame| ev.scopes[frame].generator.is_some() || ev.scopes[frame].is_generator_expression)
}

pub(crate) fn raise<'a>(ev: &mut Evaluator<'a>, stmt: &'a StmtRaise) -> Outcome<()> {
    let at = ev.frame().at;
    let exception = match &stmt.exc {
        Some(expr) => ev.eval(expr)?,
        None => match ev.handling.last() {
            Some(handling) => handling.exception.clone(),
            None => callers_exception(ev)?,
        },
    };
    let cause = stmt.cause.as_ref().map(|cause| ev.eval_maybe(cause)).transpose()?;
    ev.at(&at);
    let exception = match exception {
        Val::Object(class) if class.kind == ObjectKind::ExceptionClass => {
            Val::group(Group::Instance(class), [])
        }
        Val::Group(Group::Instance(ref class), _) if class.kind == ObjectKind::ExceptionClass => exception,
        other => {
            let cause = format!("cannot raise {}", ev.describe(&other));
            return ev.refuse(cause, "raise an exception class or instance");
        }
    };
    let exception = if cause.is_some() { chaining::chained(ev, exception, cause)? } else { exception };
    raising::fail(ev, exception)
}

/// What a bare `raise` raises outside any handler of compiled code. Only Python knows its class.
fn callers_exception<'a>(ev: &mut Evaluator<'a>) -> Outcome<Val<'a>> {
    if !ev.tries.is_empty() {
        let cause = "`try` cannot catch a bare `raise` that is outside any `except`";
        return ev.refuse(cause, "name the exception to raise");
    }
    ev.import(library::CURRENT_EXCEPTION).map(Val::Object)
}
