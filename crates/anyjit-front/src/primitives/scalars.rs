//! The primitives on numbers.

use anyjit_ir::{Binary, Const, DType, Math, Op, Type, Unary};

use crate::evaluator::{Evaluate, Evaluator};
use crate::flow::branches;
use crate::numbers::promotion::{default_of, promote};
use crate::numbers::{arithmetic, conversion, integers, large};
use crate::outcome::Outcome;
use crate::value::{Number, Val};

pub(crate) fn scalar_primitive<'a>(
    ev: &mut Evaluator<'a>,
    name: &str,
    args: &[Val<'a>],
) -> Outcome<Option<Val<'a>>> {
    let like = |number: &Number, value| Number { real: value, enum_class: None, ..*number };
    Ok(Some(Val::Number(match (name, args) {
        ("cast", [Val::Number(x), Val::DType(to)]) => conversion::cast(ev, *x, *to),
        ("convert", [Val::Number(x), Val::DType(to)]) => conversion::adapt(ev, *x, *to)?,
        ("stored", [Val::Number(x), Val::DType(to)]) => conversion::stored(ev, *x, *to)?,
        ("to_python", [Val::Number(x)])
            if x.dtype == DType::U64
                && (x.python || !ev.options().wraps || ev.b.as_const(x.real).is_some()) =>
        {
            return Ok(Some(integers::python_int(ev, x.real)));
        }
        ("to_python", [Val::Number(x)]) if x.python => *x,
        ("whole_part", [Val::Number(x)]) => return conversion::whole_part(ev, *x).map(Some),
        ("large_as_floats", [Val::Number(x)]) => {
            let Some(floats) = large::large_as_floats(ev, *x) else { return Ok(Some(Val::None)) };
            let floats = floats.map(|float| ev.b.constant(Const::float(DType::F64, float)));
            return Ok(Some(Val::tuple(
                floats.map(|float| Val::Number(Number::real(DType::F64, false, float))),
            )));
        }
        ("require_to_fit", [fits]) => {
            let fits = branches::truth_of(ev, fits)?;
            return integers::require_to_fit(ev, fits).map(|()| Some(Val::None));
        }
        ("to_python", [Val::Number(x)]) => {
            Number { python: true, ..conversion::cast(ev, *x, default_of(x.dtype)) }
        }
        ("bitcast", [Val::Number(x), Val::DType(to)])
            if x.dtype.bits() == to.bits() && !to.is_complex() && x.imag.is_none() =>
        {
            Number::real(*to, false, ev.b.emit_one(Op::Bitcast, &[x.real], Type::Scalar(*to)))
        }
        ("make_complex", [Val::Number(real), Val::Number(imag)]) if real.dtype.is_float() => {
            let dtype = if real.dtype == DType::F32 { DType::C64 } else { DType::C128 };
            Number::from_parts(dtype, false, &[real.real, ev.b.cast(imag.real, real.dtype)])
        }
        ("unary", [Val::Str(op), Val::Number(x)]) => {
            let Some(op) = unary(op) else { return Ok(None) };
            like(x, ev.b.unary(op, x.real))
        }
        ("binary", [Val::Str(op), Val::Number(x), Val::Number(y)]) => {
            let Some((op, math)) = binary(op) else { return Ok(None) };
            let math = if arithmetic::math(ev) == Math::Fast { Math::Fast } else { math };
            let y = ev.b.cast(y.real, x.dtype);
            like(x, ev.b.emit_one(Op::Binary(op, math), &[x.real, y], Type::Scalar(x.dtype)))
        }
        ("fma", [Val::Number(x), Val::Number(y), Val::Number(z)]) => {
            let (dtype, python) =
                [x, y, z].map(|n| (n.dtype, n.python)).into_iter().reduce(promote).expect("three");
            let values = [x, y, z].map(|number| ev.b.cast(number.real, dtype));
            Number::real(dtype, python, ev.b.emit_one(Op::Fma, &values, Type::Scalar(dtype)))
        }
        ("select", [condition, Val::Number(x), Val::Number(y)]) => {
            let (condition, (dtype, python)) =
                (branches::truth_of(ev, condition)?, promote((x.dtype, x.python), (y.dtype, y.python)));
            let pairs = conversion::cast(ev, *x, dtype)
                .parts()
                .into_iter()
                .zip(conversion::cast(ev, *y, dtype).parts());
            Number::from_parts(
                dtype,
                python,
                &pairs.map(|(x, y)| ev.b.select(condition, x, y)).collect::<Vec<_>>(),
            )
        }
        ("libm", [Val::Str(function), rare, Val::Number(usual), operands @ ..]) => {
            let mut values = vec![branches::truth_of(ev, rare)?, usual.real];
            for operand in operands {
                values.push(ev.number(operand).map(|operand| ev.b.cast(operand.real, usual.dtype))?);
            }
            like(usual, ev.b.emit_one(Op::Libm(function.clone()), &values, Type::Scalar(usual.dtype)))
        }
        _ => return Ok(None),
    })))
}

fn unary(name: &str) -> Option<Unary> {
    Some(match name {
        "abs" => Unary::Abs,
        "sqrt" => Unary::Sqrt,
        "floor" => Unary::Floor,
        "ceil" => Unary::Ceil,
        "trunc" => Unary::Trunc,
        "rint" => Unary::Rint,
        "leading_zeros" => Unary::LeadingZeros,
        "count_ones" => Unary::CountOnes,
        _ => return None,
    })
}

fn binary(name: &str) -> Option<(Binary, Math)> {
    let op = match name {
        "sum" => return Some((Binary::Add, Math::Reassociate)),
        "product" => return Some((Binary::Mul, Math::Reassociate)),
        "least" => return Some((Binary::Min, Math::Reassociate)),
        "greatest" => return Some((Binary::Max, Math::Reassociate)),
        "div" => Binary::Div,
        "rem" => Binary::Rem,
        "shl" => Binary::Shl,
        "shr" => Binary::Shr,
        "min" => Binary::Min,
        "max" => Binary::Max,
        "copysign" => Binary::CopySign,
        _ => return None,
    };
    Some((op, Math::Strict))
}
