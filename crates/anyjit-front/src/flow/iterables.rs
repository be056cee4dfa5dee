//! What loops and unpacking go over: tuples, which are unrolled, and ranges and sequences, which are counted.

use anyjit_ir::{Binary, Compare, DType, Value};

use crate::arguments::Arguments;
use crate::evaluator::{Evaluate, Evaluator};
use crate::form::Group;
use crate::language::{raising, special};
use crate::numbers::{conversion, integers};
use crate::outcome::Outcome;
use crate::value::{Number, Val};
use crate::{library, limits};

/// A comprehension over a longer range becomes a loop.
const SHORT: i64 = 64;

/// The iterations of a `for` loop: a counter's range, and how to get an item from the counter.
pub(crate) struct Counted<'a> {
    pub start: Value,
    pub stop: Value,
    pub item: Item<'a>,
    pub parallel: bool,
}

pub(crate) enum Item<'a> {
    Counter,
    Stepped { start: Value, step: Value },
    Call(Val<'a>),
}

/// Turns a value into a tuple or list, a range, or a sequence.
pub(crate) fn iterable<'a>(ev: &mut Evaluator<'a>, val: Val<'a>) -> Outcome<Val<'a>> {
    match &val {
        Val::Group(Group::Range { .. } | Group::Sequence, _) => Ok(val),
        Val::Group(Group::FlatList, _) => ev.call_library(library::LISTS, "items_of", [val]),
        _ if let Some(own) = special::call_special(ev, "__iter__", [&val])? => {
            if own.is_object() {
                return ev.call_library(library::OBJECTS, "items_from", [own]);
            }
            ev.nested(|ev| iterable(ev, own))
        }
        _ if val.items().is_some() => Ok(val),
        _ if val.is_record() => ev.call_library(library::RECORDS, "items_of", [val]),
        Val::Group(Group::Instance(class), parts) if &*class.name == library::DEFERRED => {
            let arguments = Arguments::of(unroll(ev, parts[1].clone(), None)?);
            ev.call(&parts[0], arguments)
        }
        Val::Group(Group::Container(..), _) => ev.call_library(library::CONTAINERS, "items_of", [val]),
        Val::Str(_) => ev.call_library(library::TEXT, "items_of", [val]),
        _ if val.is_run_time_text() => ev.call_library(library::TEXT, "items_of", [val]),
        _ if val.is_object() => ev.call_library(library::OBJECTS, "items_of", [val]),
        Val::Maybe(_) => raising::unwrap(ev, val).and_then(|val| iterable(ev, val)),
        _ => ev.call_library(library::ITERATORS, "iterate", [val]),
    }
}

pub(crate) fn counted<'a>(ev: &mut Evaluator<'a>, iterable: &Val<'a>) -> Outcome<Counted<'a>> {
    let zero = ev.b.int(0);
    match iterable {
        Val::Group(Group::Sequence, parts) if parts[0].same(&Val::None) => {
            ev.refuse("the number of items in a generator is not known", "make a list of them first")
        }
        Val::Group(Group::Sequence, parts) => Ok(Counted {
            start: zero,
            stop: conversion::index_value(ev, &parts[0])?,
            item: Item::Call(parts[1].clone()),
            parallel: false,
        }),
        &Val::Group(Group::Range { parallel }, ref parts) => {
            let [start, stop, step] = range_parts(ev, parts)?;
            Ok(match ev.b.as_int(step) {
                Some(1) => Counted { start, stop, item: Item::Counter, parallel },
                _ => Counted {
                    start: zero,
                    stop: range_length(ev, start, stop, step),
                    item: Item::Stepped { start, step },
                    parallel,
                },
            })
        }
        other => ev.refuse(format!("cannot iterate over {}", ev.describe(other)), "loop over a range"),
    }
}

pub(crate) fn item_at<'a>(ev: &mut Evaluator<'a>, item: &Item<'a>, counter: Value) -> Outcome<Val<'a>> {
    match item {
        Item::Counter => Ok(Val::int(counter)),
        &Item::Stepped { start, step } => {
            let distance = ev.b.mul(counter, step);
            Ok(Val::Number(Number::real(DType::I64, true, ev.b.add(start, distance))))
        }
        Item::Call(getter) => ev.call(getter, [Val::int(counter)]),
    }
}

/// Whether a comprehension over this keeps each item apart, so that they need not be numbers.
pub(crate) fn is_unrolled<'a>(ev: &mut Evaluator<'a>, iterable: &Val<'a>) -> Outcome<bool> {
    if iterable.items().is_some() {
        return Ok(true);
    }
    if step_of(iterable).is_some() {
        return Ok(false);
    }
    let Counted { start, stop, .. } = counted(ev, iterable)?;
    let length = ev.b.sub(stop, start);
    Ok(ev.b.as_int(length).is_some_and(|length| length <= SHORT || ev.is_in_library()))
}

/// Whether `unroll` can take all of what `iterable` gives.
pub(crate) fn has_known_length<'a>(ev: &mut Evaluator<'a>, iterable: &Val<'a>) -> Outcome<bool> {
    if iterable.items().is_some() || step_of(iterable).is_some() {
        return Ok(iterable.items().is_some());
    }
    let Counted { start, stop, .. } = counted(ev, iterable)?;
    let length = ev.b.sub(stop, start);
    Ok(ev.b.as_int(length).is_some())
}

pub(crate) fn range_parts<'a>(ev: &mut Evaluator<'a>, parts: &[Val<'a>]) -> Outcome<[Value; 3]> {
    Ok([
        conversion::index_value(ev, &parts[0])?,
        conversion::index_value(ev, &parts[1])?,
        conversion::index_value(ev, &parts[2])?,
    ])
}

/// How many items a range has, or the largest `int64` if it has more, since no loop gets that far.
pub(crate) fn range_length(ev: &mut Evaluator, start: Value, stop: Value, step: Value) -> Value {
    measure_range(ev, start, stop, step).0
}

/// `len` of a range.
pub(crate) fn exact_range_length(
    ev: &mut Evaluator,
    start: Value,
    stop: Value,
    step: Value,
) -> Outcome<Value> {
    let (length, is_too_long) = measure_range(ev, start, stop, step);
    if ev.b.as_int(is_too_long) != Some(0) {
        let fits = ev.b.not(is_too_long);
        integers::require_to_fit(ev, fits)?;
    }
    Ok(length)
}

/// `range_length`, and whether there are more items than that.
fn measure_range(ev: &mut Evaluator, start: Value, stop: Value, step: Value) -> (Value, Value) {
    let b = &mut ev.b;
    let backwards = b.compare_with(Compare::Lt, step, 0);
    let low = b.select(backwards, stop, start);
    let high = b.select(backwards, start, stop);
    let span = b.sub(high, low);
    let stride = b.unary(anyjit_ir::Unary::Abs, step);
    let has_wrapped =
        b.as_int(high).zip(b.as_int(low)).is_some_and(|(high, low)| high.checked_sub(low).is_none());
    let is_exact = b.range(span) != DType::I64.limits() && !has_wrapped;
    let never = b.bool(false);
    if is_exact && b.as_int(stride) == Some(1) {
        return (b.binary_with(Binary::Max, span, 0), never);
    }
    let most = (b.range(high).high - b.range(low).low - 1) / b.range(stride).low.max(1) + 1;
    // Unsigned, because the distance between two int64 values may not fit in one.
    let wide = if is_exact { DType::I64 } else { DType::U64 };
    let last = b.binary_with(Binary::Add, span, -1);
    let stride = b.cast(stride, wide);
    let last = b.cast(last, wide);
    let steps = b.binary(Binary::Div, last, stride);
    let steps = b.cast(steps, DType::I64);
    let count = b.binary_with(Binary::Add, steps, 1);
    let zero = b.int(0);
    let is_filled = b.compare(Compare::Lt, low, high);
    let mut count = b.select(is_filled, count, zero);
    let mut is_too_long = never;
    if !is_exact && most > i64::MAX.into() {
        let largest = b.int(i64::MAX);
        is_too_long = b.compare_with(Compare::Lt, count, 0);
        count = b.select(is_too_long, largest, count);
    }
    (b.binary_with(Binary::Max, count, 0), is_too_long)
}

/// The items of an iterable whose length is a constant, or is checked to equal `expected`.
pub(crate) fn unroll<'a>(
    ev: &mut Evaluator<'a>,
    val: Val<'a>,
    expected: Option<usize>,
) -> Outcome<Vec<Val<'a>>> {
    let iterable = iterable(ev, val)?;
    if let Some(items) = iterable.items() {
        return Ok(items.to_vec());
    }
    let Counted { start, stop, item, .. } = counted(ev, &iterable)?;
    let length = ev.b.sub(stop, start);
    let count = match (ev.b.as_int(length), expected) {
        (Some(count), _) => count.max(0) as usize,
        (None, Some(expected)) => {
            check_unpacked(ev, length, expected)?;
            expected
        }
        (None, None) => {
            return ev
                .refuse("the number of items here is not known at compile time", "fill an array in a loop");
        }
    };
    limits::check_unrolled(ev, count)?;
    let item_at = |at| {
        let counter = ev.b.binary_with(Binary::Add, start, at as i64);
        item_at(ev, &item, counter)
    };
    (0..count).map(item_at).collect()
}

pub(crate) fn check_unpacked(ev: &mut Evaluator, length: Value, expected: usize) -> Outcome<()> {
    let wanted = ev.b.int(expected as i64);
    let few_enough = ev.b.compare(Compare::Le, length, wanted);
    raising::check(
        ev,
        few_enough,
        "ValueError",
        &format!("too many values to unpack (expected {expected})"),
        &[],
    )?;
    let enough = ev.b.compare(Compare::Le, wanted, length);
    raising::check(
        ev,
        enough,
        "ValueError",
        &format!("not enough values to unpack (expected {expected}, got {{}})"),
        &[Val::int(length)],
    )
}

/// The function that gives a sequence's items one after another, if it has one.
pub(crate) fn step_of<'v, 'a>(iterable: &'v Val<'a>) -> Option<&'v Val<'a>> {
    if let Val::Group(Group::Sequence, parts) = iterable { parts.get(2) } else { None }
}
