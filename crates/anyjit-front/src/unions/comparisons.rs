//! Comparing numbers whose types vary, without telling those apart where that is not needed.

use anyjit_ir::{Compare, DType, Value};
use ruff_python_ast::CmpOp;

use crate::calls::entries;
use crate::evaluator::{Evaluate, Evaluator};
use crate::flow::branches;
use crate::numbers::arithmetic;
use crate::outcome::Outcome;
use crate::unions::views::whole_numbers_of;
use crate::unions::{Union, splitting};
use crate::value::{Number, Val};

/// Compares each pair of members. Integers compare alike whatever their types, so a wide view needs no flag.
pub(crate) fn compare_members<'a>(
    ev: &mut Evaluator<'a>,
    op: CmpOp,
    operands: [&Val<'a>; 2],
    compare: fn(&mut Evaluator<'a>, CmpOp, &Val<'a>, &Val<'a>) -> Outcome<Val<'a>>,
) -> Outcome<Val<'a>> {
    let [a, b] = operands;
    let holds = splitting::split_pair(ev, a.clone(), b.clone(), &mut |ev, a, b| compare(ev, op, &a, &b))?;
    let unions = operands.map(|val| Union::of(val, &mut ev.b));
    let [Some(a), Some(b)] = &unions else { return Ok(holds) };
    let are_integers = [a, b].iter().all(|union| union.are_integers() && union.fits(DType::I64, &ev.b));
    let is_wide = a.wide_view(&ev.b).or(b.wide_view(&ev.b)).is_some();
    if !are_integers || !is_wide || !is_plain_comparison(ev, op)? {
        return Ok(holds);
    }
    let [a, b] = [a, b].map(|union| Val::int(union.view(DType::I64, &mut ev.b).real));
    let value = ev.compare(op, &a, &b)?;
    Ok(holds.with_value(ev.number(&value)?))
}

/// `==` or `!=` of numbers of which one may be `None`, whose result is NumPy's boolean only if it is not.
pub(crate) fn compare_optional<'a>(
    ev: &mut Evaluator<'a>,
    op: CmpOp,
    a: &Val<'a>,
    b: &Val<'a>,
) -> Outcome<Option<Val<'a>>> {
    let is_number = |val: &Val| val.widest_member().is_some();
    let (maybe, other) = match (a, b) {
        (Val::Maybe(maybe), other) | (other, Val::Maybe(maybe)) => (maybe, other),
        _ => return Ok(None),
    };
    if !matches!(op, CmpOp::Eq | CmpOp::NotEq) || !is_number(&maybe.value) || !is_number(other) {
        return Ok(None);
    }
    let holds = branches::choose(ev, maybe.present, |ev, is_present| match is_present {
        true => ev.compare(op, &maybe.value, other),
        false => Ok(ev.bool(op == CmpOp::NotEq)),
    });
    holds.map(Some)
}

/// Whether it is an order or an equality that has no override.
fn is_plain_comparison(ev: &mut Evaluator, op: CmpOp) -> Outcome<bool> {
    let (function, ufunc) = match op {
        CmpOp::Eq => ("operator.eq", "numpy.equal"),
        CmpOp::NotEq => ("operator.ne", "numpy.not_equal"),
        CmpOp::Lt => ("operator.lt", "numpy.less"),
        CmpOp::LtE => ("operator.le", "numpy.less_equal"),
        CmpOp::Gt => ("operator.gt", "numpy.greater"),
        CmpOp::GtE => ("operator.ge", "numpy.greater_equal"),
        _ => return Ok(false),
    };
    Ok(!entries::is_overridden(ev, function)? && !entries::is_overridden(ev, ufunc)?)
}

/// Compares an integer with a constant float without converting it, where that gives the same answer. The
/// members of `best`, after `best = 1e9`, then come to the same code.
pub(crate) fn compare_with_float(
    ev: &mut Evaluator,
    op: Compare,
    a: Number,
    b: Number,
) -> Outcome<Option<Value>> {
    let is_int_first = a.dtype.is_integer();
    let (int, float) = if is_int_first { (a, b) } else { (b, a) };
    if !float.dtype.is_float() || !int.dtype.is_integer() || ev.request.find_leaks {
        return Ok(None);
    }
    let Some(constant) = ev.b.as_const(float.real).map(|constant| constant.as_f64()) else {
        return Ok(None);
    };
    // A Python `int` may stand for a larger number than its bits do.
    if constant.is_infinite() || !int.python && constant.abs() > 2f64.powi(64) {
        let is_first_less = (constant > 0.0) == is_int_first;
        return Ok(Some(ev.b.bool(op == Compare::Ne || op != Compare::Eq && is_first_less)));
    }
    let exact = if int.python && float.python { DType::I64.limits() } else { whole_numbers_of(float.dtype) };
    if constant.fract() != 0.0 || (constant as i128).abs() >= exact.high {
        return Ok(None);
    }
    let whole = Number::real(DType::I64, true, ev.b.int(constant as i64));
    let (a, b) = if is_int_first { (int, whole) } else { (whole, int) };
    arithmetic::compare_numbers(ev, op, a, b).map(Some)
}
