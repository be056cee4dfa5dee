//! An exception's `__cause__` and `__context__`. They follow its arguments as one more item, its *chain*.

use anyjit_ir::MAX_PAYLOAD;

use crate::evaluator::Evaluator;
use crate::form::{Form, Group};
use crate::library;
use crate::outcome::Outcome;
use crate::state::handlers::Handling;
use crate::state::inference::Origin;
use crate::value::Val;

/// An exception's arguments, and its cause and context if it has a chain. An ellipsis is for no cause.
pub(crate) fn split_chain<'i, 'a>(items: &'i [Val<'a>]) -> (&'i [Val<'a>], Option<&'i [Val<'a>]>) {
    match items {
        [args @ .., Val::Group(Group::Instance(class), links)] if &*class.name == library::CHAIN => {
            (args, Some(links))
        }
        _ => (items, None),
    }
}

/// An exception as it is when it is raised here, from `cause` if that is given.
pub(crate) fn chained<'a>(
    ev: &mut Evaluator<'a>,
    exception: Val<'a>,
    cause: Option<Val<'a>>,
) -> Outcome<Val<'a>> {
    let Val::Group(group @ Group::Instance(_), items) = &exception else { return Ok(exception) };
    let (args, links) = split_chain(items);
    let context = match links {
        Some(links) => links[1].clone(),
        None => context_for(ev, &exception),
    };
    let cause = cause.or(links.map(|links| links[0].clone())).unwrap_or(Val::Ellipsis);
    if cause.same(&Val::Ellipsis) && context.same(&Val::None) {
        return Ok(exception);
    }
    let chain = Val::group(Group::Instance(ev.import(library::CHAIN)?), [cause, context]);
    let chained = Val::group(group.clone(), args.iter().cloned().chain([chain]));
    // A report has room for only so many numbers, and for no array.
    let holes = chained.form(&ev.b).as_ref().map(Form::holes);
    let fits = holes.is_some_and(|holes| holes.len() <= MAX_PAYLOAD && !holes.iter().any(|ty| ty.is_array()));
    Ok(if fits { chained } else { exception })
}

/// An exception that Python raises in place of another, which is both its cause and its context.
pub(crate) fn caused_by<'a>(ev: &mut Evaluator<'a>, exception: Val<'a>, other: Val<'a>) -> Outcome<Val<'a>> {
    ev.handling.push(Handling { exception: other.clone(), handler: Origin::of(()) });
    let chained = chained(ev, exception, Some(other));
    ev.handling.pop();
    chained
}

fn context_for<'a>(ev: &mut Evaluator<'a>, exception: &Val<'a>) -> Val<'a> {
    let Some(Handling { exception: handled, handler }) = ev.handling.last() else { return Val::None };
    if handled.same(&Val::None) {
        ev.inference.is_stale |= ev.inference.handlers_that_raise.insert(*handler);
    }
    if handled.same(exception) { Val::None } else { handled.clone() }
}
