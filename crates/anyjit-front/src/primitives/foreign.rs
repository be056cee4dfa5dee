//! The primitives that reach C functions and the memory behind C pointers.

use anyjit_ir::{ArrayType, Op, Type};

use crate::evaluator::{Evaluator, Outcome};
use crate::value::{Array, Number, Val};

impl<'a> Evaluator<'a> {
    pub fn foreign_primitive(&mut self, name: &str, args: &[Val<'a>]) -> Outcome<Option<Val<'a>>> {
        Ok(Some(match (name, args) {
            ("call_address", [address, result, operands @ ..]) => {
                let mut values = vec![self.index_value(address)?];
                for operand in operands {
                    match operand {
                        Val::Array(array) => values.push(array.value),
                        _ => values.push(self.number(operand)?.real),
                    }
                }
                let dtype = if let Val::DType(dtype) = result { Some(*dtype) } else { None };
                let results = self.b.emit(Op::Foreign, &values, dtype.map(Type::Scalar).as_slice());
                dtype.map_or(Val::None, |dtype| Val::Number(Number::real(dtype, false, results[0])))
            }
            ("borrow", [address, Val::Group(_, shape), Val::DType(dtype)]) => {
                self.check_rank(shape.len())?;
                let values = [address].into_iter().chain(shape.iter()).map(|val| self.index_value(val));
                let values = values.collect::<Outcome<Vec<_>>>()?;
                let value =
                    self.b.emit_one(Op::Borrow, &values, Type::Array(ArrayType::dense(*dtype, shape.len())));
                Val::Array(Array::new(value, self.b.bool(true)))
            }
            _ => return Ok(None),
        }))
    }
}
