//! Comparing numbers whose types vary, without telling those apart where that is not needed.

use anyjit_ir::{Compare, DType, Value};
use ruff_python_ast::CmpOp;

use super::Union;
use super::views::whole_numbers_of;
use crate::evaluator::{Evaluator, Outcome};
use crate::value::{Number, Val};

impl<'a> Evaluator<'a> {
    /// Compares each pair of members. Integers compare alike whatever their types, so a wide view needs no flag.
    pub fn compare_members(
        &mut self,
        op: CmpOp,
        operands: [&Val<'a>; 2],
        compare: fn(&mut Self, CmpOp, &Val<'a>, &Val<'a>) -> Outcome<Val<'a>>,
    ) -> Outcome<Val<'a>> {
        let [a, b] = operands;
        let holds = self.split_pair(a.clone(), b.clone(), &mut |this, a, b| compare(this, op, &a, &b))?;
        let unions = operands.map(|val| Union::of(val, &mut self.b));
        let [Some(a), Some(b)] = &unions else { return Ok(holds) };
        let are_integers = [a, b].iter().all(|union| union.are_integers() && union.fits(DType::I64, &self.b));
        let is_wide = a.wide_view(&self.b).or(b.wide_view(&self.b)).is_some();
        if !are_integers || !is_wide || !self.is_plain_comparison(op)? {
            return Ok(holds);
        }
        let [a, b] = [a, b].map(|union| Val::int(union.view(DType::I64, &mut self.b).real));
        let value = self.compare(op, &a, &b)?;
        Ok(holds.with_value(self.number(&value)?))
    }

    /// `==` or `!=` of numbers of which one may be `None`, whose result is NumPy's boolean only if it is not.
    pub fn compare_optional(&mut self, op: CmpOp, a: &Val<'a>, b: &Val<'a>) -> Outcome<Option<Val<'a>>> {
        let is_number = |val: &Val| val.widest_member().is_some();
        let (maybe, other) = match (a, b) {
            (Val::Maybe(maybe), other) | (other, Val::Maybe(maybe)) => (maybe, other),
            _ => return Ok(None),
        };
        if !matches!(op, CmpOp::Eq | CmpOp::NotEq) || !is_number(&maybe.value) || !is_number(other) {
            return Ok(None);
        }
        let holds = self.choose(maybe.present, |this, is_present| match is_present {
            true => this.compare(op, &maybe.value, other),
            false => Ok(this.bool(op == CmpOp::NotEq)),
        });
        holds.map(Some)
    }

    /// Whether it is an order or an equality that has no override.
    fn is_plain_comparison(&mut self, op: CmpOp) -> Outcome<bool> {
        let (function, ufunc) = match op {
            CmpOp::Eq => ("operator.eq", "numpy.equal"),
            CmpOp::NotEq => ("operator.ne", "numpy.not_equal"),
            CmpOp::Lt => ("operator.lt", "numpy.less"),
            CmpOp::LtE => ("operator.le", "numpy.less_equal"),
            CmpOp::Gt => ("operator.gt", "numpy.greater"),
            CmpOp::GtE => ("operator.ge", "numpy.greater_equal"),
            _ => return Ok(false),
        };
        Ok(!self.is_overridden(function)? && !self.is_overridden(ufunc)?)
    }

    /// Compares an integer with a constant float without converting it, where that gives the same answer. The
    /// members of `best`, after `best = 1e9`, then come to the same code.
    pub fn compare_with_float(&mut self, op: Compare, a: Number, b: Number) -> Outcome<Option<Value>> {
        let is_int_first = a.dtype.is_integer();
        let (int, float) = if is_int_first { (a, b) } else { (b, a) };
        let constant =
            self.b.as_const(float.real).filter(|_| float.dtype.is_float() && int.dtype.is_integer());
        let Some(constant) = constant.map(|constant| constant.as_f64()).filter(|_| !self.request.find_leaks)
        else {
            return Ok(None);
        };
        // A Python `int` may stand for a larger number than its bits do.
        if constant.is_infinite() || !int.python && constant.abs() > 2f64.powi(64) {
            let is_first_less = (constant > 0.0) == is_int_first;
            return Ok(Some(self.b.bool(op == Compare::Ne || op != Compare::Eq && is_first_less)));
        }
        let exact =
            if int.python && float.python { DType::I64.limits() } else { whole_numbers_of(float.dtype) };
        if constant.fract() != 0.0 || (constant as i128).abs() >= exact.high {
            return Ok(None);
        }
        let whole = Number::real(DType::I64, true, self.b.int(constant as i64));
        let (a, b) = if is_int_first { (int, whole) } else { (whole, int) };
        self.compare_numbers(op, a, b).map(Some)
    }
}
