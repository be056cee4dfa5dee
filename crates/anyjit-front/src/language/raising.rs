//! Making the built-in exceptions that other rules raise, and finding the handler that would catch one.

use anyjit_ir::Value;

use crate::evaluator::{Evaluate, Evaluator};
use crate::form::Group;
use crate::language::chaining::split_chain;
use crate::outcome::Outcome;
use crate::value::Val;
use crate::world::{Object, Question};

/// The value inside one that may be `None`, for a use that needs it.
pub(crate) fn unwrap<'a>(ev: &mut Evaluator<'a>, val: Val<'a>) -> Outcome<Val<'a>> {
    let Val::Maybe(maybe) = val else { return Ok(val) };
    if ev.b.decide(maybe.present) == Some(false) {
        return Ok(Val::None);
    }
    let message = format!("expected {}, but the value is None", ev.describe(&maybe.value));
    check(ev, maybe.present, "TypeError", &message, &[])?;
    Ok(maybe.value.clone())
}

/// A built-in exception, with each `{}` in the message standing for a value.
pub(crate) fn exception<'a>(
    ev: &mut Evaluator<'a>,
    class: &str,
    message: &str,
    payload: &[Val<'a>],
) -> Outcome<Val<'a>> {
    let class = ev.import(&format!("builtins.{class}"))?;
    let mut payload = payload.iter().cloned();
    let pieces = message.split("{}").flat_map(|text| [Val::str(text)].into_iter().chain(payload.next()));
    Ok(Val::group(Group::Instance(class), [Val::group(Group::Text, pieces)]))
}

pub(crate) fn check<'a>(
    ev: &mut Evaluator<'a>,
    holds: Value,
    class: &str,
    message: &str,
    payload: &[Val<'a>],
) -> Outcome<()> {
    if ev.b.decide(holds) == Some(true) {
        return Ok(());
    }
    let exception = exception(ev, class, message, payload)?;
    ev.fail_unless(holds, exception)
}

pub(crate) fn fail<'a, T>(ev: &mut Evaluator<'a>, exception: Val<'a>) -> Outcome<T> {
    let never = ev.b.bool(false);
    ev.fail_unless(never, exception)?;
    unreachable!("a check of false leaves")
}

/// The innermost `try` that this exception stops at, and its handler. One past the last is `finally`.
pub(crate) fn catcher<'a>(ev: &mut Evaluator<'a>, exception: &Val<'a>) -> Outcome<Option<(usize, usize)>> {
    let (Val::Group(Group::Instance(class), args), false) = (exception, ev.tries.is_empty()) else {
        return Ok(None);
    };
    if &*class.name == "builtins.OSError" && split_chain(args).0.len() > 1 {
        return ev
            .refuse("inside `try`, the class of this OSError depends on its number", "raise the subclass");
    }
    let ancestors = ev.look_up(Question::Attribute(class.clone(), "__mro__".into()))?;
    let ancestors = ancestors.as_ref().and_then(Val::items).map_or(&[][..], |items| items);
    let is_ancestor =
        |class: &Object| ancestors.iter().any(|val| matches!(val, Val::Object(own) if own.id == class.id));
    Ok(ev.tries.iter().enumerate().rev().find_map(|(at, attempt)| {
        let handler = attempt.handlers.iter().position(|classes| classes.iter().any(is_ancestor));
        Some((at, handler.or((!attempt.finally.is_empty()).then_some(attempt.handlers.len()))?))
    }))
}
