//! Whether an override covers a call, as its annotations and its receiver say.

use crate::arguments::Arguments;
use crate::evaluator::Evaluator;
use crate::form::Group;
use crate::value::Val;
use crate::world::{Accepts, ObjectKind, Override, Pattern};

/// The arguments that an override gets, unless it does not cover them.
pub(crate) fn covered<'a>(
    ev: &Evaluator<'a>,
    entry: &Override,
    arguments: &Arguments<'a>,
) -> Option<Arguments<'a>> {
    let mut arguments = arguments.clone();
    if let Some(receiver) = &entry.receiver {
        if !matches!(arguments.positional.first(), Some(Val::Object(own)) if own.id == receiver.id) {
            return None;
        }
        arguments.positional.remove(0);
    }
    if entry.accepts.as_ref().is_some_and(|accepts| !accepts_value(ev, accepts, &arguments)) {
        return None;
    }
    Some(arguments)
}

fn accepts_value<'a>(ev: &Evaluator<'a>, accepts: &Accepts, arguments: &Arguments<'a>) -> bool {
    for (at, val) in arguments.positional.iter().enumerate() {
        let patterns = accepts.positional.get(at).unwrap_or(&accepts.more_positional);
        if !matches_any(ev, val, patterns.as_deref()) {
            return false;
        }
    }
    for (name, val) in &arguments.keywords {
        let own = accepts.keywords.iter().find(|(keyword, _)| keyword == name);
        let patterns = own.map_or(&accepts.more_keywords, |(_, patterns)| patterns);
        if !matches_any(ev, val, patterns.as_deref()) {
            return false;
        }
    }
    true
}

fn matches_any<'a>(ev: &Evaluator<'a>, val: &Val<'a>, patterns: Option<&[Pattern]>) -> bool {
    patterns.is_none_or(|patterns| patterns.iter().any(|pattern| matches(ev, val, pattern)))
}

fn matches<'a>(ev: &Evaluator<'a>, val: &Val<'a>, pattern: &Pattern) -> bool {
    match (pattern, val) {
        (Pattern::Class(class), Val::Object(object)) if object.kind == ObjectKind::Instance => {
            object.name == *class
        }
        (Pattern::Class(class), _) => val.is_instance(class),
        (Pattern::Array { dtype, rank }, Val::Array(array)) => {
            let ty = ev.b.ty(array.value).array();
            dtype.is_none_or(|dtype| dtype == ty.dtype) && rank.is_none_or(|rank| rank == ty.rank)
        }
        (Pattern::Callable, Val::Object(object)) => object.kind != ObjectKind::Instance,
        (Pattern::Callable, Val::Closure(_) | Val::Group(Group::Method, _)) => true,
        _ => false,
    }
}
