//! The intervals that numbers lie in.

use crate::{Binary, Builder, DType, Exact, Interval, Op, Unary, Value};

/// How many operations deep the sign of a float is followed.
const MAX_SIGN_DEPTH: u32 = 6;

impl Builder {
    /// An interval that holds an integer result, when one narrower than its type is known.
    pub(super) fn result_range(&self, op: &Op, args: &[Value], dtype: DType) -> Option<Interval> {
        match (op, args) {
            // A mask makes a value exact. Of any other that may not be, nothing must be assumed.
            (Op::Exact(Exact::Binary(Binary::And), _), &[_, mask]) if self.is_mask(mask) => {
                Some(Interval { low: 0, high: self.range(mask).high })
            }
            _ => Interval::of_result(op, dtype, |at| self.range(args[at])),
        }
    }

    /// Whether an integer is sure to be all of Python's number, and not just its low bits.
    pub fn is_exact(&self, value: Value) -> bool {
        self.range(value) != self.dtype(value).limits()
    }

    /// Whether an integer is exact and not negative.
    pub fn is_mask(&self, value: Value) -> bool {
        self.is_exact(value) && self.range(value).low >= 0
    }

    /// Whether an operation on integers is sure not to wrap.
    pub fn always_fits(&self, op: Binary, a: Value, b: Value) -> bool {
        let dtype = self.dtype(a);
        let result = Interval::of_binary(op, dtype, self.range(a), self.range(b));
        !op.may_overflow() || result.is_some_and(|result| result.within(dtype.limits()))
    }

    /// Whether `value < 0` is false of a float, as it is of a sum of squares.
    pub(super) fn is_never_negative(&self, value: Value) -> bool {
        self.has_no_negative_term(value, MAX_SIGN_DEPTH)
    }

    fn has_no_negative_term(&self, value: Value, depth: u32) -> bool {
        if !self.dtype(value).is_float() {
            return self.range(value).low >= 0;
        }
        if let Some(constant) = self.as_const(value) {
            return constant.as_f64() >= 0.0;
        }
        let all = |values: &[Value]| values.iter().all(|&value| self.has_no_negative_term(value, depth - 1));
        match self.definition(value).filter(|_| depth > 0) {
            Some((Op::Unary(Unary::Abs | Unary::Sqrt), _)) => true,
            Some((Op::Binary(Binary::Mul, _), &[a, b])) if a == b => true,
            Some((Op::Binary(Binary::Add | Binary::Mul, _) | Op::Cast, operands)) => all(operands),
            Some((Op::Select, [_, arms @ ..])) => all(arms),
            _ => false,
        }
    }
}

impl Interval {
    /// One that holds an operation's integer result, given those of its arguments by position.
    pub fn of_result(op: &Op, dtype: DType, mut range: impl FnMut(usize) -> Self) -> Option<Self> {
        if !dtype.is_integer() {
            return None;
        }
        let result = match op {
            Op::Dim(_) | Op::WorkItem(..) => Self::EXTENT,
            Op::Index(_) => Self { low: 0, high: Self::EXTENT.high - 1 },
            Op::Stretch => Self { low: 0, high: range(0).high.max(0) },
            Op::Select => range(1).hull(range(2)),
            Op::Broadcast => range(0).hull(range(1)),
            Op::Cast => range(0),
            &Op::Binary(op, _) => Self::of_binary(op, dtype, range(0), range(1))?,
            _ => return None,
        };
        result.within(dtype.limits()).then_some(result)
    }

    /// One that holds the result as it would be if nothing wrapped.
    pub fn of_binary(op: Binary, dtype: DType, x: Self, y: Self) -> Option<Self> {
        let is_count = y.within(Self { low: 0, high: i128::from(dtype.bits()) - 1 });
        let (low, high) = match op {
            Binary::Add => (x.low + y.low, x.high + y.high),
            Binary::Sub => (x.low - y.high, x.high - y.low),
            Binary::Mul => return Some(x.of_corners(y, i128::saturating_mul)),
            Binary::Shl if is_count => return Some(x.of_corners(y, |a, b| a << b)),
            Binary::Shr if is_count => return Some(x.of_corners(y, |a, b| a >> b)),
            Binary::Min => (x.low.min(y.low), x.high.min(y.high)),
            Binary::Max => (x.low.max(y.low), x.high.max(y.high)),
            Binary::Div if x.low >= 0 && y.low >= 0 => (0, x.high / y.low.max(1)),
            Binary::Rem if x.low >= 0 && y.low >= 0 => (0, x.high.min(y.high.max(1) - 1)),
            Binary::Shr if x.low >= 0 => (0, x.high),
            Binary::And if y.low >= 0 => (0, y.high),
            Binary::And if x.low >= 0 => (0, x.high),
            _ => return None,
        };
        Some(Self { low, high })
    }

    pub fn hull(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// For a function that is monotonic in each argument.
    fn of_corners(self, other: Self, function: fn(i128, i128) -> i128) -> Self {
        let with = |a| {
            let (first, second) = (function(a, other.low), function(a, other.high));
            Self { low: first.min(second), high: first.max(second) }
        };
        with(self.low).hull(with(self.high))
    }
}
