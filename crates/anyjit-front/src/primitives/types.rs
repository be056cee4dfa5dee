//! The primitives that ask about types and classes.

use anyjit_ir::Value;

use crate::evaluator::{Evaluator, Outcome};
use crate::language::interrupts::is_interruption;
use crate::numbers::promotion::promote;
use crate::value::{Number, Val, dtype_is_under};
use crate::{Group, Question};

/// The modules whose classes `Val::is_instance` knows, or that are in the ancestors of all their instances.
const KNOWN_BY_NAME: [&str; 6] =
    ["builtins.", "numpy.", "numbers.", "anyjit.", "types.NoneType", "types.EllipsisType"];
const IS_SUBCLASS: &str = "anyjit._compiler._classes.is_subclass";

impl<'a> Evaluator<'a> {
    pub fn type_primitive(&mut self, name: &str, args: &[Val<'a>]) -> Outcome<Option<Val<'a>>> {
        Ok(Some(match (name, args) {
            ("as_dtype", [spec]) if !spec.is_union() => match self.as_dtype(spec) {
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
                    Val::Union(union) => Some(union.widest(&self.b)),
                    _ => Some((self.as_dtype(val)?, false)),
                };
                let Some(mut types) = args.iter().map(typed).collect::<Option<Vec<_>>>() else {
                    return Ok(None);
                };
                types.sort_by_key(|&(_, python)| python);
                Val::DType(types.into_iter().reduce(promote).expect("there is an argument").0)
            }
            ("is_python", [val]) if !val.is_union() => {
                self.bool(matches!(val, Val::Number(Number { python: true, .. })))
            }
            ("is_constant", [val]) => self.bool(val.as_const(&self.b).is_some()),
            ("is_under", [Val::DType(dtype), Val::Object(class)]) => {
                self.bool(dtype_is_under(*dtype, &class.name))
            }
            ("is_instance", [val, classes]) => Val::bool(self.is_instance(val, classes)?),
            ("class_of", [val]) => self.type_of(val)?,
            ("describe", [val]) => Val::str(&self.describe(val)),
            _ => return Ok(None),
        }))
    }

    fn type_of(&mut self, val: &Val<'a>) -> Outcome<Val<'a>> {
        match val {
            Val::Maybe(maybe) => self.choose(maybe.present, |this, present| {
                this.type_of(if present { &maybe.value } else { &Val::None })
            }),
            Val::Object(_) | Val::Group(Group::OneOf(_), _) => self.attribute(val, "__class__"),
            _ if is_interruption(val) || val.is_string() && self.id_of(val).is_some() => self.refuse(
                "this may be of a subclass, which compiled code cannot tell",
                "ask for its class outside the function",
            ),
            Val::Union(union) => self.with_members(union, &mut |this, val| this.type_of(&val)),
            Val::Number(Number { enum_class: Some(class), .. }) => {
                Ok(Val::Object(self.inference.enums.class(*class)))
            }
            Val::Closure(_) => self.import("types.FunctionType").map(Val::Object),
            _ => self.class_of(val).map(Val::Object),
        }
    }

    fn is_instance(&mut self, val: &Val<'a>, classes: &Val<'a>) -> Outcome<Value> {
        match (val, classes) {
            _ if val.is_one_of() => {
                let found =
                    self.with_each(val, &mut |this, val| this.is_instance(&val, classes).map(Val::bool))?;
                self.truth(&found)
            }
            _ if is_interruption(val) => self.interruption_is(classes),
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
            // An abstract class or a union has its own idea of its instances, so Python is asked.
            (_, Val::Object(class)) if !KNOWN_BY_NAME.iter().any(|module| class.name.starts_with(module)) => {
                let (test, own) = (self.import(IS_SUBCLASS)?, self.type_of(val)?);
                let forms = [&own, classes].iter().filter_map(|class| class.form(&self.b)).collect();
                let answer = self.look_up(Question::Generate(test, forms, Vec::new()))?;
                self.truth(&answer.unwrap_or(Val::None))
            }
            (Val::Object(_) | Val::Closure(_) | Val::Group(Group::Instance(_), _), Val::Object(class))
                if !val.is_instance(&class.name) =>
            {
                let own = self.type_of(val)?;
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
