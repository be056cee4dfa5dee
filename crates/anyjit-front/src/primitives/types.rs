//! The primitives that ask about types and classes.

use anyjit_ir::Value;

use crate::Group;
use crate::evaluator::{Evaluator, Outcome};
use crate::numbers::promotion::promote;
use crate::value::{Number, Val, dtype_is_under};

impl<'a> Evaluator<'a> {
    pub fn type_primitive(&mut self, name: &str, args: &[Val<'a>]) -> Outcome<Option<Val<'a>>> {
        Ok(Some(match (name, args) {
            ("as_dtype", [spec]) => match self.as_dtype(spec) {
                Some(dtype) => Val::DType(dtype),
                None => {
                    let cause = format!("{} is not a supported dtype", self.text(spec));
                    return self.refuse(
                        cause,
                        "use bool, an integer type, float32, float64, complex64 or complex128",
                    );
                }
            },
            ("result_type", [_, ..]) => {
                let typed = |val: &Val<'a>| match val {
                    Val::Number(number) => Some((number.dtype, number.python)),
                    Val::Array(array) => Some((self.b.dtype(array.value), false)),
                    _ => Some((self.as_dtype(val)?, false)),
                };
                let Some(mut types) = args.iter().map(typed).collect::<Option<Vec<_>>>() else {
                    return Ok(None);
                };
                types.sort_by_key(|&(_, python)| python);
                Val::DType(types.into_iter().reduce(promote).expect("there is an argument").0)
            }
            ("is_python", [val]) => self.bool(matches!(val, Val::Number(Number { python: true, .. }))),
            ("is_constant", [val]) => self.bool(val.as_const(&self.b).is_some()),
            ("is_under", [Val::DType(dtype), Val::Object(class)]) => {
                self.bool(dtype_is_under(*dtype, &class.name))
            }
            ("is_instance", [val, classes]) => Val::bool(self.is_instance(val, classes)?),
            ("class_of", [val]) => Val::Object(self.class_of(val)?),
            ("describe", [val]) => Val::str(&self.describe(val)),
            _ => return Ok(None),
        }))
    }

    fn is_instance(&mut self, val: &Val<'a>, classes: &Val<'a>) -> Outcome<Value> {
        match (val, classes) {
            _ if val.is_one_of() => {
                let found =
                    self.with_each(val, &mut |this, val| this.is_instance(&val, classes).map(Val::bool))?;
                self.truth(&found)
            }
            (_, Val::None) => Ok(self.b.bool(val.same(&Val::None))),
            (Val::Maybe(maybe), _) => {
                let (present, absent) =
                    (self.is_instance(&maybe.value, classes)?, self.is_instance(&Val::None, classes)?);
                Ok(self.b.select(maybe.present, present, absent))
            }
            (_, Val::Group(Group::Tuple, classes)) => {
                let none = self.b.bool(false);
                classes
                    .iter()
                    .try_fold(none, |any, class| self.is_instance(val, class).map(|is| self.b.or(any, is)))
            }
            (Val::Object(_) | Val::Group(Group::Instance(_), _), Val::Object(class))
                if !val.is_instance(&class.name) =>
            {
                let own = match val {
                    Val::Object(_) => self.attribute(val, "__class__")?,
                    _ => Val::Object(self.class_of(val)?),
                };
                let ancestors = self.attribute(&own, "__mro__")?;
                Ok(self.b.bool(
                    ancestors.items().is_some_and(|all| all.iter().any(|ancestor| ancestor.same(classes))),
                ))
            }
            (_, Val::Object(class)) => Ok(self.b.bool(val.is_instance(&class.name))),
            _ => self.refuse("isinstance takes a class or a tuple of classes", "name the classes"),
        }
    }
}
