//! Uses of a constant beyond 64 bits, which can be masked, compared and made a float.

use anyjit_ir::{Compare, Const, DType, Exact, Op, Value};
use num_bigint::BigInt;
use num_traits::{FromPrimitive, Signed, ToPrimitive, Zero};

use crate::evaluator::Evaluator;
use crate::numbers::{constants, conversion, integers};
use crate::outcome::Outcome;
use crate::value::{Number, Val};

/// The floats next to an integer, below and above. They are equal if it is a float too.
fn floats_around(number: &BigInt) -> (f64, f64) {
    let nearest = number.to_f64().unwrap_or(f64::INFINITY).clamp(f64::MIN, f64::MAX);
    let rounded = BigInt::from_f64(nearest).unwrap_or_default();
    let below = if rounded > *number { nearest.next_down() } else { nearest };
    let above = if rounded < *number { nearest.next_up() } else { nearest };
    (below, above)
}

pub(crate) fn is_large(ev: &Evaluator, value: Value) -> bool {
    matches!(ev.b.definition(value), Some((Op::Exact(Exact::Large, _), _)))
}

/// The float that is nearest to a large constant, and what that lacks. None is, past the greatest.
pub(crate) fn large_as_floats(ev: &Evaluator, number: Number) -> Option<[f64; 2]> {
    let large = is_large(ev, number.real).then(|| constants::integer_constant(ev, number))??;
    let nearest = large.to_f64()?;
    let rest = large - BigInt::from_f64(nearest)?;
    Some([nearest, rest.to_f64()?])
}

/// `int` of a float that is a finite constant.
pub(crate) fn whole_part_of_constant<'a>(ev: &mut Evaluator<'a>, number: Number) -> Outcome<Option<Val<'a>>> {
    let whole = ev.b.as_const(number.real).and_then(|constant| BigInt::from_f64(constant.as_f64().trunc()));
    whole.map(|whole| constants::integer(ev, &whole)).transpose()
}

/// Compares two real numbers, of which one or both are large constants.
pub(crate) fn compare_with_large(ev: &mut Evaluator, op: Compare, a: Number, b: Number) -> Outcome<Value> {
    let is_first = is_large(ev, a.real);
    let (large, other) = if is_first { (a, b) } else { (b, a) };
    let constant = constants::integer_constant(ev, large).expect("a large number is a constant");
    if other.dtype.is_float() && !other.python {
        let rounded = conversion::cast(ev, large, other.dtype).real;
        let (a, b) = if is_first { (rounded, other.real) } else { (other.real, rounded) };
        return Ok(ev.b.compare(op, a, b));
    }
    if other.dtype.is_float() {
        let (below, above) = floats_around(&constant);
        let bound = match op {
            Compare::Eq | Compare::Ne if below != above => return Ok(ev.b.bool(op == Compare::Ne)),
            _ if (op == Compare::Lt) == is_first => below,
            _ => above,
        };
        let bound = ev.b.constant(Const::float(DType::F64, bound));
        let (a, b) = if is_first { (bound, other.real) } else { (other.real, bound) };
        return Ok(ev.b.compare(op, a, b));
    }
    // Every integer that fits lies on the same side of it as 0 does.
    let known = constants::integer_constant(ev, other);
    if known.is_none() {
        integers::require_exact(ev, other.real)?;
    }
    let difference = constant - known.unwrap_or_default();
    let is_less = if is_first { difference.is_negative() } else { difference.is_positive() };
    Ok(ev.b.bool(match op {
        Compare::Eq => difference.is_zero(),
        Compare::Ne => !difference.is_zero(),
        Compare::Lt => is_less,
        Compare::Le => is_less || difference.is_zero(),
    }))
}
