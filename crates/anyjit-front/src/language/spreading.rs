//! A starred argument whose length is not a constant, as in `model(x, *theta)`. The callee's parameters say which
//! lengths are possible, and the call is compiled for each.

use std::ops::RangeInclusive;

use anyjit_ir::{Compare, Value};

use crate::arguments::Arguments;
use crate::collections::iterators;
use crate::evaluator::Evaluator;
use crate::flow::{branches, iterables};
use crate::form::Group;
use crate::language::raising;
use crate::outcome::Outcome;
use crate::value::Val;
use crate::world::{Object, ObjectKind};

/// A call's arguments. The one at `starred` stands for its items.
pub(crate) struct Spread<'a> {
    pub arguments: Arguments<'a>,
    pub starred: Option<usize>,
}

pub(crate) fn refuse_unknown<T>(ev: &Evaluator) -> Outcome<T> {
    ev.refuse("the number of items here is not known at compile time", "index the items one by one")
}

pub(crate) fn all_known<'a>(ev: &Evaluator<'a>, spread: Spread<'a>) -> Outcome<Arguments<'a>> {
    spread.starred.map_or(Ok(spread.arguments), |_| refuse_unknown(ev))
}

pub(crate) fn call<'a>(ev: &mut Evaluator<'a>, callee: &Val<'a>, spread: Spread<'a>) -> Outcome<Val<'a>> {
    let Spread { arguments, starred } = spread;
    let Some(at) = starred else { return iterators::call_and_note(ev, callee, arguments) };
    let Some(counts) = positional_counts(ev, callee, &arguments)? else { return refuse_unknown(ev) };
    let others = arguments.positional.len() - 1;
    let lengths = counts.start().saturating_sub(others)..=counts.end().saturating_sub(others);
    let counted = iterables::counted(ev, &arguments.positional[at])?;
    let length = ev.b.sub(counted.stop, counted.start);
    call_with_length(ev, callee, &arguments, at, length, lengths)
}

fn call_with_length<'a>(
    ev: &mut Evaluator<'a>,
    callee: &Val<'a>,
    arguments: &Arguments<'a>,
    at: usize,
    length: Value,
    mut lengths: RangeInclusive<usize>,
) -> Outcome<Val<'a>> {
    let Some(wanted) = lengths.next_back() else {
        let message = "the function cannot take {} items from its starred argument";
        return raising::exception(ev, "TypeError", message, &[Val::int(length)])
            .and_then(|error| raising::fail(ev, error));
    };
    let fits = ev.b.compare_with(Compare::Eq, length, wanted as i64);
    branches::choose(ev, fits, |ev, fits| {
        if !fits {
            return call_with_length(ev, callee, arguments, at, length, lengths.clone());
        }
        let mut arguments = arguments.clone();
        let items = iterables::unroll(ev, arguments.positional[at].clone(), Some(wanted))?;
        arguments.positional.splice(at..=at, items);
        iterators::call_and_note(ev, callee, arguments)
    })
}

/// How many arguments a callee takes by position beside these keywords, if there is a limit.
fn positional_counts<'a>(
    ev: &mut Evaluator<'a>,
    callee: &Val<'a>,
    arguments: &Arguments<'a>,
) -> Outcome<Option<RangeInclusive<usize>>> {
    let code = match callee {
        Val::Closure(closure) => closure.code.clone(),
        Val::Object(function @ Object { kind: ObjectKind::Function, .. }) => {
            ev.function(function)?.code.clone()
        }
        Val::Object(Object { kind: ObjectKind::RecordClass { fields, .. }, .. }) => {
            let count = fields.len().saturating_sub(arguments.keywords.len());
            return Ok(Some(count..=count));
        }
        Val::Group(Group::Method, parts) => {
            let counts = positional_counts(ev, &parts[0], arguments)?;
            return Ok(counts.map(|all| all.start().saturating_sub(1)..=all.end().saturating_sub(1)));
        }
        _ => return Ok(None),
    };
    let Some(parameters) = code.parameters().filter(|all| all.vararg.is_none()) else { return Ok(None) };
    let is_free = |name: &str| arguments.keywords.iter().all(|(keyword, _)| **keyword != *name);
    let free: Vec<_> =
        parameters.posonlyargs.iter().chain(&parameters.args).take_while(|own| is_free(own.name())).collect();
    Ok(Some(free.iter().filter(|own| own.default.is_none()).count()..=free.len()))
}
