//! The primitives that reach C functions and the memory behind C pointers.

use anyjit_ir::{ArrayType, Op, Type};

use crate::evaluator::{Evaluate, Evaluator};
use crate::language::python_calls;
use crate::numbers::conversion;
use crate::outcome::Outcome;
use crate::primitives::arrays;
use crate::value::{Array, Number, Val};

pub(crate) fn foreign_primitive<'a>(
    ev: &mut Evaluator<'a>,
    name: &str,
    args: &[Val<'a>],
) -> Outcome<Option<Val<'a>>> {
    Ok(Some(match (name, args) {
        ("call_address", [address, result, operands @ ..]) => {
            let mut values = vec![conversion::index_value(ev, address)?];
            for operand in operands {
                match operand {
                    Val::Array(array) => values.push(array.value),
                    _ => values.push(ev.number(operand)?.real),
                }
            }
            let dtype = if let Val::DType(dtype) = result { Some(*dtype) } else { None };
            let results = ev.b.emit(Op::Foreign, &values, dtype.map(Type::Scalar).as_slice());
            dtype.map_or(Val::None, |dtype| Val::Number(Number::real(dtype, false, results[0])))
        }
        ("call_python", [address, request]) => python_calls::call_python(ev, address, request)?,
        ("users_variables", []) => python_calls::users_variables(ev),
        ("borrow", [address, Val::Group(_, shape), Val::DType(dtype)]) => {
            arrays::check_rank(ev, shape.len())?;
            let values =
                [address].into_iter().chain(shape.iter()).map(|val| conversion::index_value(ev, val));
            let values = values.collect::<Outcome<Vec<_>>>()?;
            let value =
                ev.b.emit_one(Op::Borrow, &values, Type::Array(ArrayType::dense(*dtype, shape.len())));
            Val::Array(Array::new(value, ev.b.bool(true)))
        }
        _ => return Ok(None),
    }))
}
