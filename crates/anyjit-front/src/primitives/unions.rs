//! The primitives for numbers whose types may differ by path.

use crate::calls::binding::Arguments;
use crate::evaluator::{Evaluator, Outcome};
use crate::unions::Union;
use crate::unions::splitting::Depth;
use crate::value::Val;

impl<'a> Evaluator<'a> {
    pub fn union_primitive(&mut self, name: &str, args: &[Val<'a>]) -> Outcome<Option<Val<'a>>> {
        Ok(Some(match (name, args) {
            ("split", [function, args @ ..]) => self.split(args, Depth::Shallow, &mut |this, args| {
                this.call(function, Arguments::of(args.to_vec()))
            })?,
            ("either", [condition, x, y]) => {
                let condition = self.truth(condition)?;
                self.either(condition, [x.clone(), y.clone()], self.mixing())?
            }
            ("widened", [val]) => self.widened_throughout(val)?,
            ("dtype_by_value", [val @ Val::Number(number)]) => {
                self.note_dtype_from(val);
                Val::DType(number.dtype)
            }
            ("has_several_types", [val]) => self.bool(val.has_union(Depth::Deep)),
            ("have_same_types", [x, y]) => self.bool(x.form(&self.b) == y.form(&self.b)),
            ("with_value", [x, Val::Number(value)]) => x.clone().with_value(*value),
            ("always_fits", [x, Val::DType(dtype)]) => {
                let union = Union::of(x, &mut self.b).filter(|union| union.holds_numbers());
                self.bool(union.is_some_and(|union| union.fits(*dtype, &self.b)))
            }
            ("is_one_integer", [Val::Union(union)]) => self.bool(union.has_integer_view(&self.b)),
            ("is_one_integer", [_]) => self.bool(true),
            ("cast", [Val::Union(union), Val::DType(dtype)])
                if union.holds_numbers() && union.fits(*dtype, &self.b) =>
            {
                Val::Number(union.view(*dtype, &mut self.b))
            }
            _ => return Ok(None),
        }))
    }

    fn widened_throughout(&mut self, val: &Val<'a>) -> Outcome<Val<'a>> {
        match val {
            Val::Union(union) => self.widened(union).map(Val::Number),
            Val::Group(group, items) if val.has_union(Depth::Deep) => {
                let items = items.iter().map(|item| self.widened_throughout(item));
                Ok(Val::group(group.clone(), items.collect::<Outcome<Vec<_>>>()?))
            }
            _ => Ok(val.clone()),
        }
    }
}
