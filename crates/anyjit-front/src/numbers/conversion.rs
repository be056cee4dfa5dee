//! Converting numbers from one type to another, with the checks that NumPy makes.

use anyjit_ir::{Binary, Compare, Const, DType, Exit, Interval, Unary, Value};

use crate::evaluator::Evaluator;
use crate::flow::branches;
use crate::language::raising;
use crate::numbers::{integers, large};
use crate::outcome::{Outcome, Stop};
use crate::unions;
use crate::value::{Number, Val};
use crate::world::Question;

const TOO_LARGE: &str = "Python int too large to convert to C long";

pub(crate) fn number<'a>(ev: &mut Evaluator<'a>, val: &Val<'a>) -> Outcome<Number> {
    match raising::unwrap(ev, val.clone())? {
        Val::Number(number) => Ok(number),
        Val::Union(union) => unions::conversion::widened(ev, &union),
        Val::Array(array) if ev.b.ty(array.value).array().rank == 0 => Ok(read(ev, array.value, &[])),
        other => ev.refuse(format!("expected a number, found {}", ev.describe(&other)), "pass a number"),
    }
}

pub(crate) fn read(ev: &mut Evaluator, array: Value, indices: &[Value]) -> Number {
    Number::from_parts(ev.b.dtype(array), false, &ev.b.read(array, indices))
}

/// An integer as an `int64`.
pub(crate) fn index_value<'a>(ev: &mut Evaluator<'a>, val: &Val<'a>) -> Outcome<Value> {
    if let Val::Union(union) = raising::unwrap(ev, val.clone())? {
        return unions::conversion::index_of_union(ev, &union);
    }
    let number = number(ev, val)?;
    match number.dtype {
        // Wrapped, it would count from the end.
        DType::U64 => {
            let clamped = ev.b.binary_with(Binary::Min, number.real, i64::MAX);
            Ok(ev.b.cast(clamped, DType::I64))
        }
        dtype if dtype.is_integer() || dtype == DType::Bool => Ok(ev.b.cast(number.real, DType::I64)),
        _ => ev.refuse(
            format!("expected an integer, found {}", ev.describe(val)),
            "convert it with int(), or use //",
        ),
    }
}

/// Python's own booleans are integers, but NumPy's have no `__index__`.
pub(crate) fn check_has_index<'a>(ev: &mut Evaluator<'a>, val: &Val<'a>) -> Outcome<()> {
    let is_numpys = matches!(val, Val::Number(Number { dtype: DType::Bool, python: false, .. }));
    let holds = ev.b.bool(!is_numpys || ev.options().widens);
    raising::check(ev, holds, "TypeError", "'numpy.bool' object cannot be interpreted as an integer", &[])
}

/// An integer as an `int64`. Unlike an index, one that is too large is not clamped.
pub(crate) fn signed_value<'a>(ev: &mut Evaluator<'a>, val: &Val<'a>) -> Outcome<Value> {
    check_has_index(ev, val)?;
    let number = number(ev, val)?;
    if number.dtype == DType::U64 && !ev.options().wraps {
        return integers::exact_cast(ev, number.real, DType::I64);
    }
    index_value(ev, &Val::Number(number))
}

/// Python's `int` of a float.
pub(crate) fn whole_part<'a>(ev: &mut Evaluator<'a>, number: Number) -> Outcome<Val<'a>> {
    if ev.options().wraps {
        return stored(ev, number, DType::I64).map(|number| Val::int(number.real));
    }
    match large::whole_part_of_constant(ev, number)? {
        Some(constant) => Ok(constant),
        None => truncate(ev, number.real, DType::I64, fail_to_fit).map(Val::int),
    }
}

/// Converts as `astype` does: integers wrap, and a real type drops the imaginary part.
pub(crate) fn cast(ev: &mut Evaluator, number: Number, to: DType) -> Number {
    let mut real = match large::large_as_floats(ev, number) {
        Some([nearest, _]) if to.part().is_float() => ev.b.constant(Const::float(to.part(), nearest)),
        _ => ev.b.cast(number.real, to.part()),
    };
    if let (Some(imag), DType::Bool) = (number.imag, to) {
        let imag = ev.b.cast(imag, to);
        real = ev.b.or(real, imag);
    }
    let imag = to.is_complex().then(|| match number.imag {
        Some(imag) => ev.b.cast(imag, to.part()),
        None => ev.b.zero(to.part()),
    });
    Number { dtype: to, python: false, real, imag, enum_class: None }
}

/// Converts an operand to the type of its operation. A Python number must fit.
pub(crate) fn adapt(ev: &mut Evaluator, number: Number, to: DType) -> Outcome<Number> {
    if number.python { convert_checked(ev, number, to) } else { Ok(cast(ev, number, to)) }
}

/// Converts as storing into an array does, which for signed integers checks NumPy's scalars too.
pub(crate) fn stored(ev: &mut Evaluator, number: Number, to: DType) -> Outcome<Number> {
    if number.python || to.is_signed() { convert_checked(ev, number, to) } else { Ok(cast(ev, number, to)) }
}

fn convert_checked(ev: &mut Evaluator, mut number: Number, to: DType) -> Outcome<Number> {
    if number.python && number.imag.is_some() && !to.is_complex() && to != DType::Bool {
        return ev
            .refuse(format!("a complex number cannot become {}", to.name()), "take its .real, or abs()");
    }
    // Numba converts as C does.
    if !to.is_integer() || ev.scopes.depth() > 0 && ev.options().widens {
        return Ok(cast(ev, number, to));
    }
    if number.dtype.part().is_float() {
        let whole = if to == DType::U64 { to } else { DType::I64 };
        number = Number::real(whole, true, truncate(ev, number.real, whole, fail_to_convert)?);
    }
    let value = number.real;
    let limits = to.limits();
    if !ev.b.range(value).within(limits) {
        let own = number.dtype.limits();
        let fits = within_bounds(
            ev,
            value,
            Interval { low: limits.low.max(own.low), high: limits.high.min(own.high) },
        );
        if to == DType::I64 {
            raising::check(ev, fits, "OverflowError", TOO_LARGE, &[])?;
        } else {
            let message = format!("Python integer {{}} out of bounds for {}", to.name());
            raising::check(ev, fits, "OverflowError", &message, &[Val::Number(number)])?;
        }
    }
    Ok(cast(ev, number, to))
}

fn within_bounds(ev: &mut Evaluator, value: Value, bounds: Interval) -> Value {
    let dtype = ev.b.dtype(value);
    let [low, high] = [bounds.low, bounds.high].map(|bound| ev.b.constant(Const::int(dtype, bound)));
    let above = ev.b.compare(Compare::Le, low, value);
    let below = ev.b.compare(Compare::Le, value, high);
    ev.b.and(above, below)
}

fn fail_to_convert(ev: &mut Evaluator) -> Outcome<()> {
    raising::exception(ev, "OverflowError", TOO_LARGE, &[]).and_then(|error| raising::fail(ev, error))
}

fn fail_to_fit(ev: &mut Evaluator) -> Outcome<()> {
    let never = ev.b.bool(false);
    integers::require_to_fit(ev, never)?;
    Err(Stop::Left(Exit::Unreachable))
}

/// The whole part of a float, which must fit in `to`, a 64-bit type.
fn truncate<'a>(
    ev: &mut Evaluator<'a>,
    value: Value,
    to: DType,
    fail: fn(&mut Evaluator<'a>) -> Outcome<()>,
) -> Outcome<Value> {
    let dtype = ev.b.dtype(value);
    let [infinity, low, high] = match to {
        DType::U64 => [f64::INFINITY, -0.999_999_9, 2f64.powi(64)],
        _ => [f64::INFINITY, -(2f64.powi(63)), 2f64.powi(63)],
    }
    .map(|bound| ev.b.constant(Const::float(dtype, bound)));
    let above = ev.b.compare(Compare::Le, low, value);
    let below = ev.b.compare(Compare::Lt, value, high);
    let fits = ev.b.and(above, below);
    // One test on the usual path; the reason is worked out only after it fails.
    branches::fork(ev, fits, &mut |ev, truth| {
        if truth {
            return Ok(Vec::new());
        }
        let is_number = ev.b.compare(Compare::Eq, value, value);
        raising::check(ev, is_number, "ValueError", "cannot convert float NaN to integer", &[])?;
        let size = ev.b.unary(Unary::Abs, value);
        let is_finite = ev.b.compare(Compare::Lt, size, infinity);
        raising::check(ev, is_finite, "OverflowError", "cannot convert float infinity to integer", &[])?;
        fail(ev).map(|()| Vec::new())
    })?;
    Ok(ev.b.cast(value, to))
}

/// The dtype that a class, a name or a dtype stands for.
pub(crate) fn as_dtype(val: &Val) -> Option<DType> {
    let name = match val {
        Val::DType(dtype) => return Some(*dtype),
        Val::Str(name) => name.trim_start_matches(['<', '=', '|']),
        Val::Object(class) => class.name.strip_prefix("numpy.").or(class.name.strip_prefix("builtins."))?,
        _ => return None,
    };
    DType::from_name(match name {
        "?" | "b1" => "bool",
        "b" | "i1" | "byte" => "int8",
        "h" | "i2" | "short" => "int16",
        "i" | "i4" | "intc" => "int32",
        "l" | "q" | "i8" | "int" | "intp" | "longlong" => "int64",
        "B" | "u1" | "ubyte" => "uint8",
        "H" | "u2" => "uint16",
        "I" | "u4" => "uint32",
        "L" | "Q" | "u8" | "uint" | "ulonglong" => "uint64",
        "f" | "f4" | "single" => "float32",
        "d" | "f8" | "float" | "double" => "float64",
        "F" | "c8" => "complex64",
        "D" | "c16" | "complex" => "complex128",
        other => other,
    })
}

/// Whether a number is a member of an enum, which has one for each value.
pub(crate) fn is_enum_member(ev: &mut Evaluator, number: &Number) -> Outcome<bool> {
    let Some(class) = number.enum_class.map(|id| ev.inference.enums.class(id)) else {
        return Ok(false);
    };
    let ancestors = ev.look_up(Question::Attribute(class, "__mro__".into()))?;
    let is_enum = |class: &Val| matches!(class, Val::Object(class) if &*class.name == "enum.Enum");
    Ok(ancestors.as_ref().and_then(Val::items).is_some_and(|all| all.iter().any(is_enum)))
}

pub(crate) fn known_int<'a>(ev: &mut Evaluator<'a>, val: &Val<'a>) -> Outcome<i64> {
    let value = index_value(ev, val)?;
    let unknown =
        || ev.refuse("this number must be known at compile time", "write a literal, or a global constant");
    ev.b.as_int(value).map_or_else(unknown, Ok)
}
