//! The primitives on numbers.

use anyjit_ir::{Binary, Const, DType, Math, Op, Type, Unary};

use crate::evaluator::{Evaluator, Outcome};
use crate::numbers::promotion::{default_of, promote};
use crate::value::{Number, Val};

impl<'a> Evaluator<'a> {
    pub fn scalar_primitive(&mut self, name: &str, args: &[Val<'a>]) -> Outcome<Option<Val<'a>>> {
        let like = |number: &Number, value| Number { real: value, enum_class: None, ..*number };
        Ok(Some(Val::Number(match (name, args) {
            ("cast", [Val::Number(x), Val::DType(to)]) => self.cast(*x, *to),
            ("convert", [Val::Number(x), Val::DType(to)]) => self.adapt(*x, *to)?,
            ("stored", [Val::Number(x), Val::DType(to)]) => self.stored(*x, *to)?,
            ("to_python", [Val::Number(x)])
                if x.dtype == DType::U64
                    && (x.python || !self.options().wraps || self.b.as_const(x.real).is_some()) =>
            {
                return Ok(Some(self.python_int(x.real)));
            }
            ("to_python", [Val::Number(x)]) if x.python => *x,
            ("whole_part", [Val::Number(x)]) => return self.whole_part(*x).map(Some),
            ("large_as_floats", [Val::Number(x)]) => {
                let Some(floats) = self.large_as_floats(*x) else { return Ok(Some(Val::None)) };
                let floats = floats.map(|float| self.b.constant(Const::float(DType::F64, float)));
                return Ok(Some(Val::tuple(
                    floats.map(|float| Val::Number(Number::real(DType::F64, false, float))),
                )));
            }
            ("require_to_fit", [fits]) => {
                let fits = self.truth(fits)?;
                return self.require_to_fit(fits).map(|()| Some(Val::None));
            }
            ("to_python", [Val::Number(x)]) => Number { python: true, ..self.cast(*x, default_of(x.dtype)) },
            ("bitcast", [Val::Number(x), Val::DType(to)])
                if x.dtype.bits() == to.bits() && !to.is_complex() && x.imag.is_none() =>
            {
                Number::real(*to, false, self.b.emit_one(Op::Bitcast, &[x.real], Type::Scalar(*to)))
            }
            ("make_complex", [Val::Number(real), Val::Number(imag)]) if real.dtype.is_float() => {
                let dtype = if real.dtype == DType::F32 { DType::C64 } else { DType::C128 };
                Number::from_parts(dtype, false, &[real.real, self.b.cast(imag.real, real.dtype)])
            }
            ("unary", [Val::Str(op), Val::Number(x)]) => {
                let Some(op) = unary(op) else { return Ok(None) };
                like(x, self.b.unary(op, x.real))
            }
            ("binary", [Val::Str(op), Val::Number(x), Val::Number(y)]) => {
                let Some((op, math)) = binary(op) else { return Ok(None) };
                let math = if self.math() == Math::Fast { Math::Fast } else { math };
                let y = self.b.cast(y.real, x.dtype);
                like(x, self.b.emit_one(Op::Binary(op, math), &[x.real, y], Type::Scalar(x.dtype)))
            }
            ("fma", [Val::Number(x), Val::Number(y), Val::Number(z)]) => {
                let (dtype, python) =
                    [x, y, z].map(|n| (n.dtype, n.python)).into_iter().reduce(promote).expect("three");
                let values = [x, y, z].map(|number| self.b.cast(number.real, dtype));
                Number::real(dtype, python, self.b.emit_one(Op::Fma, &values, Type::Scalar(dtype)))
            }
            ("select", [condition, Val::Number(x), Val::Number(y)]) => {
                let (condition, (dtype, python)) =
                    (self.truth(condition)?, promote((x.dtype, x.python), (y.dtype, y.python)));
                let pairs = self.cast(*x, dtype).parts().into_iter().zip(self.cast(*y, dtype).parts());
                Number::from_parts(
                    dtype,
                    python,
                    &pairs.map(|(x, y)| self.b.select(condition, x, y)).collect::<Vec<_>>(),
                )
            }
            ("libm", [Val::Str(function), rare, Val::Number(usual), operands @ ..]) => {
                let mut values = vec![self.truth(rare)?, usual.real];
                for operand in operands {
                    values.push(self.number(operand).map(|operand| self.b.cast(operand.real, usual.dtype))?);
                }
                like(usual, self.b.emit_one(Op::Libm(function.clone()), &values, Type::Scalar(usual.dtype)))
            }
            _ => return Ok(None),
        })))
    }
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
