//! The operators on Python's integers, which are exact or raise `OverflowError`.
//!
//! An `int` is an `int64`, or a `uint64` if it may be 2 to the 63 or more. Arithmetic that may overflow is an
//! [`Exact`] operation, and a later pass checks those whose whole result is needed. The library's own integers
//! are indices and lengths, so they wrap, but in a module that sets `EXACT_INTEGERS`.

use anyjit_ir::{Binary, Compare, Const, DType, Exact, Op, Site, Type, Unary, Value};
use ruff_python_ast::{Operator, UnaryOp};

use crate::evaluator::{Evaluator, Outcome};
use crate::numbers::large::fold;
use crate::value::{Number, Val};
use crate::{Group, library};

/// A constant exponent up to this is multiplied out.
const MAX_UNROLLED_POWER: i64 = 64;

/// The number, if it is a Python `int` or `bool`.
pub(crate) fn python_integer(val: &Val) -> Option<Number> {
    match *val {
        Val::Number(number)
            if number.python && (number.dtype.is_integer() || number.dtype == DType::Bool) =>
        {
            Some(number)
        }
        _ => None,
    }
}

impl<'a> Evaluator<'a> {
    /// Whether operators that are written here follow Python on these integers, where else they would wrap.
    pub fn needs_exact(&self, operands: &[Number]) -> bool {
        if operands.iter().any(|number| self.is_large(number.real)) {
            return true;
        }
        let definition = self.frame().function.definition;
        let is_unsigned =
            |number: &Number| number.dtype == DType::U64 && self.b.as_const(number.real).is_none();
        let is_users = !definition.library || definition.exact_integers || operands.iter().any(is_unsigned);
        is_users && !self.options().wraps
    }

    /// Gives nothing where the usual rules for numbers are exact already.
    pub fn operate_exactly(&mut self, op: Operator, a: Number, b: Number) -> Outcome<Option<Val<'a>>> {
        if (a.dtype, b.dtype) == (DType::Bool, DType::Bool) {
            return Ok(None);
        }
        if let (Some(x), Some(y)) = (self.integer_constant(a), self.integer_constant(b))
            && let Some(folded) = fold(op, &x, &y)
        {
            return self.integer(&folded).map(Some);
        }
        let (a, b) = (self.whole_number(a), self.whole_number(b));
        let result = match op {
            Operator::Add => self.exact_arithmetic(Binary::Add, a, b)?,
            Operator::Sub => self.exact_arithmetic(Binary::Sub, a, b)?,
            Operator::Mult => self.exact_arithmetic(Binary::Mul, a, b)?,
            Operator::BitAnd => self.exact_bits(Binary::And, a, b)?,
            Operator::BitOr => self.exact_bits(Binary::Or, a, b)?,
            Operator::BitXor => self.exact_bits(Binary::Xor, a, b)?,
            Operator::LShift => self.exact_shift(Binary::Shl, a, b)?,
            Operator::RShift => self.exact_shift(Binary::Shr, a, b)?,
            Operator::Pow => return self.exact_power(a, b),
            Operator::FloorDiv => return self.exact_quotient(a, b),
            Operator::Mod => return self.exact_remainder(a, b),
            Operator::Div | Operator::MatMult => return Ok(None),
        };
        Ok(Some(self.python_int(result)))
    }

    pub fn operate_on_one_exactly(&mut self, op: UnaryOp, a: Number) -> Outcome<Option<Val<'a>>> {
        let start = match op {
            UnaryOp::USub => self.b.int(0),
            UnaryOp::Invert => self.b.int(-1),
            UnaryOp::UAdd | UnaryOp::Not => return Ok(None),
        };
        self.operate_exactly(Operator::Sub, Number::real(DType::I64, true, start), a)
    }

    pub fn exact_magnitude(&mut self, a: Number) -> Outcome<Val<'a>> {
        if let Some(constant) = self.integer_constant(a) {
            return self.integer(&constant.magnitude().clone().into());
        }
        let value = self.whole_number(a);
        if self.b.dtype(value) == DType::U64 {
            return Ok(self.python_int(value));
        }
        self.require_negation_to_fit(value)?;
        Ok(Val::int(self.b.unary(Unary::Abs, value)))
    }

    /// The `int` with this value. It is unsigned only if it may need to be.
    pub fn python_int(&mut self, value: Value) -> Val<'a> {
        if self.b.range(value).within(DType::I64.limits()) {
            return Val::int(self.b.cast(value, DType::I64));
        }
        Val::Number(Number::real(DType::U64, true, value))
    }

    /// Notes a use of an `int` that leaves no trace in the code, and yet would be wrong if it had overflowed.
    pub fn require_exact(&mut self, value: Value) -> Outcome<()> {
        if !self.b.is_exact(value) && !self.options().wraps {
            let site = self.overflow_site()?;
            self.b.effect(Op::Exact(Exact::Use, site), &[value]);
        }
        Ok(())
    }

    /// Raises the error for an `int` that is too large, unless the condition holds or integers wrap.
    pub fn require_to_fit(&mut self, fits: Value) -> Outcome<()> {
        if !self.options().wraps {
            let site = self.overflow_site()?;
            self.b.effect(Op::Check(site), &[fits]);
        }
        Ok(())
    }

    /// No handler sees this failure, since Python would not have raised it.
    pub fn overflow_site(&mut self) -> Outcome<Site> {
        let class = self.import(library::INTEGER_OVERFLOW)?;
        Ok(self.site(&Val::group(Group::Instance(class), []))?.0)
    }

    fn exact(&mut self, op: Exact, args: &[Value], dtype: DType) -> Outcome<Value> {
        let site = self.overflow_site()?;
        Ok(self.b.emit_one(Op::Exact(op, site), args, Type::Scalar(dtype)))
    }

    fn whole_number(&mut self, number: Number) -> Value {
        if number.dtype == DType::U64 { number.real } else { self.b.cast(number.real, DType::I64) }
    }

    /// The same number, as an `int64` or a `uint64`.
    pub fn exact_cast(&mut self, value: Value, to: DType) -> Outcome<Value> {
        if self.b.dtype(value) == to || self.b.range(value).within(to.limits()) {
            return Ok(self.b.cast(value, to));
        }
        self.exact(Exact::Cast, &[value], to)
    }

    /// A plain operation will do if its operands are exact, and it cannot overflow.
    fn exact_binary(&mut self, op: Binary, a: Value, b: Value) -> Outcome<Value> {
        if self.b.is_exact(a) && self.b.is_exact(b) && self.b.always_fits(op, a, b) {
            return Ok(self.b.binary(op, a, b));
        }
        self.exact(Exact::Binary(op), &[a, b], self.b.dtype(a))
    }

    pub fn exact_arithmetic(&mut self, op: Binary, a: Value, b: Value) -> Outcome<Value> {
        let a = self.exact_cast(a, DType::I64)?;
        let b = self.exact_cast(b, DType::I64)?;
        self.exact_binary(op, a, b)
    }

    pub fn exact_bits(&mut self, op: Binary, a: Value, b: Value) -> Outcome<Value> {
        // The passes look for a constant mask on the right.
        let is_constant = self.b.as_const(a).is_some();
        let (a, b) = if is_constant || self.b.is_mask(a) && !self.b.is_mask(b) { (b, a) } else { (a, b) };
        let is_unsigned = [a, b].iter().any(|&value| self.b.dtype(value) == DType::U64);
        let is_negative = op != Binary::And && self.b.range(b).high < 0;
        let dtype = if is_unsigned && !is_negative { DType::U64 } else { DType::I64 };
        let a = self.exact_cast(a, dtype)?;
        let b = self.exact_cast(b, dtype)?;
        self.exact_binary(op, a, b)
    }

    /// A shift by more than 63 is one by 63 and then one by 1, which leaves the same bits.
    fn exact_shift(&mut self, op: Binary, a: Value, count: Value) -> Outcome<Value> {
        let is_negative = self.b.compare_with(Compare::Lt, count, 0);
        let is_valid = self.b.not(is_negative);
        self.check(is_valid, "ValueError", "negative shift count", &[])?;
        let mut shifted = if op == Binary::Shl { self.exact_cast(a, DType::I64)? } else { a };
        let dtype = self.b.dtype(shifted);
        let first = self.b.at_least(count, 0);
        let first = self.b.at_most(first, 63);
        let is_short = self.b.compare_with(Compare::Le, count, 63);
        let second = self.b.not(is_short);
        for step in [first, second] {
            let step = self.b.cast(step, dtype);
            if self.b.as_int(step) != Some(0) {
                shifted = self.exact_binary(op, shifted, step)?;
            }
        }
        if self.b.range(count).low > 0 { self.exact_cast(shifted, DType::I64) } else { Ok(shifted) }
    }

    fn exact_power(&mut self, base: Value, exponent: Value) -> Outcome<Option<Val<'a>>> {
        let result = match self.b.as_int(exponent) {
            // The result is a float.
            Some(..0) => return Ok(None),
            Some(exponent @ ..=MAX_UNROLLED_POWER) => self.multiplied_out(base, exponent)?,
            _ => {
                let operands = [base, exponent].map(|value| self.python_int(value));
                return self.call_library(library::INTEGERS, "whole_power", operands).map(Some);
            }
        };
        Ok(Some(self.python_int(result)))
    }

    fn multiplied_out(&mut self, base: Value, exponent: i64) -> Outcome<Value> {
        if exponent <= 1 {
            return Ok(if exponent == 1 { base } else { self.b.int(1) });
        }
        let half = self.multiplied_out(base, exponent / 2)?;
        let square = self.exact_arithmetic(Binary::Mul, half, half)?;
        if exponent % 2 == 1 { self.exact_arithmetic(Binary::Mul, square, base) } else { Ok(square) }
    }

    fn exact_quotient(&mut self, a: Value, b: Value) -> Outcome<Option<Val<'a>>> {
        if [a, b].iter().any(|&value| self.b.dtype(value) == DType::U64) {
            self.check_divisor(b, "integer division or modulo by zero")?;
            let operands = [a, b].map(|value| self.python_int(value));
            return self.call_library(library::INTEGERS, "wide_quotient", operands).map(Some);
        }
        if self.b.range(b).contains(-1) && !self.b.is_exact(a) {
            let negates = self.b.compare_with(Compare::Eq, b, -1);
            let zero = self.b.int(0);
            let negated = self.b.select(negates, a, zero);
            self.require_negation_to_fit(negated)?;
        }
        Ok(None)
    }

    fn require_negation_to_fit(&mut self, value: Value) -> Outcome<()> {
        let zero = self.b.zero(DType::I64);
        let negation = self.exact_binary(Binary::Sub, zero, value)?;
        self.require_exact(negation)
    }

    pub fn check_divisor(&mut self, divisor: Value, message: &str) -> Outcome<()> {
        if self.options().numpy_errors {
            return Ok(());
        }
        let zero = self.b.constant(Const::int(self.b.dtype(divisor), 0));
        let is_zero = self.b.compare(Compare::Eq, divisor, zero);
        let is_valid = self.b.not(is_zero);
        self.check(is_valid, "ZeroDivisionError", message, &[])
    }
}
