//! What loops and unpacking go over: tuples, which are unrolled, and ranges and sequences, which are counted.

use anyjit_ir::{Binary, Compare, DType, Value};

use crate::calls::binding::Arguments;
use crate::evaluator::{Evaluator, Outcome};
use crate::value::{Number, Val};
use crate::{Group, library};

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

impl<'a> Evaluator<'a> {
    /// Turns a value into a tuple or list, a range, or a sequence.
    pub fn iterable(&mut self, val: Val<'a>) -> Outcome<Val<'a>> {
        match &val {
            Val::Group(Group::Range { .. } | Group::Sequence, _) => Ok(val),
            Val::Group(Group::Vector, _) => self.call_library(library::LISTS, "items_of", [val]),
            _ if let Some(own) = self.call_special("__iter__", [&val])? => {
                self.nested(|this| this.iterable(own))
            }
            _ if val.items().is_some() => Ok(val),
            _ if val.is_record() => self.call_library(library::RECORDS, "items_of", [val]),
            Val::Group(Group::Instance(class), parts) if &*class.name == library::DEFERRED => {
                let arguments = Arguments::of(self.unroll(parts[1].clone(), None)?);
                self.call(&parts[0], arguments)
            }
            Val::Group(Group::Container(..), _) => self.call_library(library::CONTAINERS, "items_of", [val]),
            Val::Maybe(_) => self.unwrap(val).and_then(|val| self.iterable(val)),
            _ => self.call_library(library::ITERATORS, "iterate", [val]),
        }
    }

    pub fn counted(&mut self, iterable: &Val<'a>) -> Outcome<Counted<'a>> {
        let zero = self.b.int(0);
        match iterable {
            Val::Group(Group::Sequence, parts) if parts[0].same(&Val::None) => {
                self.refuse("the number of items in a generator is not known", "make a list of them first")
            }
            Val::Group(Group::Sequence, parts) => Ok(Counted {
                start: zero,
                stop: self.index_value(&parts[0])?,
                item: Item::Call(parts[1].clone()),
                parallel: false,
            }),
            &Val::Group(Group::Range { parallel }, ref parts) => {
                let [start, stop, step] = self.range_parts(parts)?;
                Ok(match self.b.as_int(step) {
                    Some(1) => Counted { start, stop, item: Item::Counter, parallel },
                    _ => Counted {
                        start: zero,
                        stop: self.range_length(start, stop, step),
                        item: Item::Stepped { start, step },
                        parallel,
                    },
                })
            }
            other => {
                self.refuse(format!("cannot iterate over {}", self.describe(other)), "loop over a range")
            }
        }
    }

    pub fn item(&mut self, item: &Item<'a>, counter: Value) -> Outcome<Val<'a>> {
        match item {
            Item::Counter => Ok(Val::int(counter)),
            &Item::Stepped { start, step } => {
                let distance = self.b.mul(counter, step);
                Ok(Val::Number(Number::real(DType::I64, true, self.b.add(start, distance))))
            }
            Item::Call(getter) => self.call(getter, [Val::int(counter)]),
        }
    }

    /// Whether a comprehension over this keeps each item apart, so that they need not be numbers.
    pub fn is_unrolled(&mut self, iterable: &Val<'a>) -> Outcome<bool> {
        if iterable.items().is_some() {
            return Ok(true);
        }
        if step_of(iterable).is_some() {
            return Ok(false);
        }
        let Counted { start, stop, .. } = self.counted(iterable)?;
        let length = self.b.sub(stop, start);
        Ok(self.b.as_int(length).is_some_and(|length| length <= SHORT || self.is_in_library()))
    }

    pub fn range_parts(&mut self, parts: &[Val<'a>]) -> Outcome<[Value; 3]> {
        Ok([self.index_value(&parts[0])?, self.index_value(&parts[1])?, self.index_value(&parts[2])?])
    }

    /// How many items a range has, or the largest `int64` if it has more, since no loop gets that far.
    pub fn range_length(&mut self, start: Value, stop: Value, step: Value) -> Value {
        self.measure_range(start, stop, step).0
    }

    /// `len` of a range.
    pub fn exact_range_length(&mut self, start: Value, stop: Value, step: Value) -> Outcome<Value> {
        let (length, is_too_long) = self.measure_range(start, stop, step);
        if self.b.as_int(is_too_long) != Some(0) {
            let fits = self.b.not(is_too_long);
            self.require_to_fit(fits)?;
        }
        Ok(length)
    }

    /// `range_length`, and whether there are more items than that.
    fn measure_range(&mut self, start: Value, stop: Value, step: Value) -> (Value, Value) {
        let b = &mut self.b;
        let backwards = b.compare_with(Compare::Lt, step, 0);
        let (low, high) = (b.select(backwards, stop, start), b.select(backwards, start, stop));
        let (span, stride) = (b.sub(high, low), b.unary(anyjit_ir::Unary::Abs, step));
        let has_wrapped =
            b.as_int(high).zip(b.as_int(low)).is_some_and(|(high, low)| high.checked_sub(low).is_none());
        let (is_exact, never) = (b.range(span) != DType::I64.limits() && !has_wrapped, b.bool(false));
        if is_exact && b.as_int(stride) == Some(1) {
            return (b.binary_with(Binary::Max, span, 0), never);
        }
        let most = (b.range(high).high - b.range(low).low - 1) / b.range(stride).low.max(1) + 1;
        // Unsigned, because the distance between two int64 values may not fit in one.
        let wide = if is_exact { DType::I64 } else { DType::U64 };
        let (last, stride) = (b.binary_with(Binary::Add, span, -1), b.cast(stride, wide));
        let last = b.cast(last, wide);
        let steps = b.binary(Binary::Div, last, stride);
        let steps = b.cast(steps, DType::I64);
        let (count, zero, is_filled) =
            (b.binary_with(Binary::Add, steps, 1), b.int(0), b.compare(Compare::Lt, low, high));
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
    pub fn unroll(&mut self, val: Val<'a>, expected: Option<usize>) -> Outcome<Vec<Val<'a>>> {
        let iterable = self.iterable(val)?;
        if let Some(items) = iterable.items() {
            return Ok(items.to_vec());
        }
        let Counted { start, stop, item, .. } = self.counted(&iterable)?;
        let length = self.b.sub(stop, start);
        let count = match (self.b.as_int(length), expected) {
            (Some(count), _) => count.max(0) as usize,
            (None, Some(expected)) => {
                self.check_unpacked(length, expected)?;
                expected
            }
            (None, None) => {
                return self.refuse(
                    "the number of items here is not known at compile time",
                    "fill an array in a loop",
                );
            }
        };
        self.check_unrolled(count)?;
        let item_at = |at| {
            let counter = self.b.binary_with(Binary::Add, start, at as i64);
            self.item(&item, counter)
        };
        (0..count).map(item_at).collect()
    }

    pub fn check_unpacked(&mut self, length: Value, expected: usize) -> Outcome<()> {
        let wanted = self.b.int(expected as i64);
        let few_enough = self.b.compare(Compare::Le, length, wanted);
        self.check(
            few_enough,
            "ValueError",
            &format!("too many values to unpack (expected {expected})"),
            &[],
        )?;
        let enough = self.b.compare(Compare::Le, wanted, length);
        self.check(
            enough,
            "ValueError",
            &format!("not enough values to unpack (expected {expected}, got {{}})"),
            &[Val::int(length)],
        )
    }
}

/// The function that gives a sequence's items one after another, if it has one.
pub(crate) fn step_of<'v, 'a>(iterable: &'v Val<'a>) -> Option<&'v Val<'a>> {
    if let Val::Group(Group::Sequence, parts) = iterable { parts.get(2) } else { None }
}
