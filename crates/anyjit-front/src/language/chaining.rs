//! An exception's `__cause__` and `__context__`. They follow its arguments as one more item, its *chain*.

use anyjit_ir::MAX_PAYLOAD;

use crate::collections::inference::Origin;
use crate::evaluator::{Evaluator, Outcome};
use crate::value::Val;
use crate::{Form, Group, library};

/// A handler that is running.
pub(crate) struct Handling<'a> {
    /// `None` if the paths into the handler have met without it.
    pub exception: Val<'a>,
    pub handler: Origin,
}

/// An exception's arguments, and its cause and context if it has a chain. An ellipsis is for no cause.
pub(crate) fn split_chain<'i, 'a>(items: &'i [Val<'a>]) -> (&'i [Val<'a>], Option<&'i [Val<'a>]>) {
    match items {
        [args @ .., Val::Group(Group::Instance(class), links)] if &*class.name == library::CHAIN => {
            (args, Some(links))
        }
        _ => (items, None),
    }
}

impl<'a> Evaluator<'a> {
    /// An exception as it is when it is raised here, from `cause` if that is given.
    pub fn chained(&mut self, exception: Val<'a>, cause: Option<Val<'a>>) -> Outcome<Val<'a>> {
        let Val::Group(group @ Group::Instance(_), items) = &exception else { return Ok(exception) };
        let (args, links) = split_chain(items);
        let context = match links {
            Some(links) => links[1].clone(),
            None => self.context_for(&exception),
        };
        let cause = cause.or(links.map(|links| links[0].clone())).unwrap_or(Val::Ellipsis);
        if cause.same(&Val::Ellipsis) && context.same(&Val::None) {
            return Ok(exception);
        }
        let chain = Val::group(Group::Instance(self.import(library::CHAIN)?), [cause, context]);
        let chained = Val::group(group.clone(), args.iter().cloned().chain([chain]));
        // A report has room for only so many numbers, and for no array.
        let holes = chained.form(&self.b).as_ref().map(Form::holes);
        let fits =
            holes.is_some_and(|holes| holes.len() <= MAX_PAYLOAD && !holes.iter().any(|ty| ty.is_array()));
        Ok(if fits { chained } else { exception })
    }

    /// An exception that Python raises in place of another, which is both its cause and its context.
    pub fn caused_by(&mut self, exception: Val<'a>, other: Val<'a>) -> Outcome<Val<'a>> {
        self.handling.push(Handling { exception: other.clone(), handler: Origin::of(()) });
        let chained = self.chained(exception, Some(other));
        self.handling.pop();
        chained
    }

    fn context_for(&mut self, exception: &Val<'a>) -> Val<'a> {
        let Some(Handling { exception: handled, handler }) = self.handling.last() else { return Val::None };
        if handled.same(&Val::None) {
            self.inference.is_stale |= self.inference.handlers_that_raise.insert(*handler);
        }
        if handled.same(exception) { Val::None } else { handled.clone() }
    }
}
