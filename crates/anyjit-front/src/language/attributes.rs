//! Reading attributes. The few that are part of a type are known here; the rest come from the class.

use anyjit_ir::{DType, Kind};

use crate::evaluator::{Evaluator, Outcome};
use crate::refusal::SEE_THE_LIST;
use crate::value::{Number, Val};
use crate::{Group, Object, ObjectKind, Question, library};

impl<'a> Evaluator<'a> {
    pub fn attribute(&mut self, base: &Val<'a>, name: &str) -> Outcome<Val<'a>> {
        self.with_each(base, &mut |this, base| {
            let missing = |this: &Self| {
                this.refuse(format!("{} has no attribute `{name}`", this.describe(&base)), SEE_THE_LIST)
            };
            this.find_attribute(&base, name)?.map_or_else(|| missing(this), Ok)
        })
    }

    pub fn find_attribute(&mut self, base: &Val<'a>, name: &str) -> Outcome<Option<Val<'a>>> {
        Ok(match base {
            Val::Object(object) => {
                match self.look_up_name(Question::Attribute(object.clone(), name.into()))? {
                    // The world gives a property's getter in place of its value if that has an override.
                    Some(Val::Group(Group::Method, parts)) if parts[1].same(&Val::Ellipsis) => {
                        Some(self.call(&parts[0], [base.clone()])?)
                    }
                    other => other,
                }
            }
            _ => match self.own_attribute(base, name)? {
                Some(val) => Some(val),
                None if base.is_record() => Some(self.call_library(
                    library::RECORDS,
                    "attribute_of",
                    [base.clone(), Val::str(name)],
                )?),
                None => self.class_attribute(base, name)?,
            },
        })
    }

    fn own_attribute(&mut self, base: &Val<'a>, name: &str) -> Outcome<Option<Val<'a>>> {
        Ok(Some(match (base, name) {
            (Val::Array(array), "shape") => Val::ints(&self.b.shape(array.value)),
            (Val::Array(array), "ndim") => self.int(self.b.ty(array.value).array().rank.into()),
            (Val::Array(array), "dtype") => Val::DType(self.b.dtype(array.value)),
            (Val::Array(array), "size") => {
                let shape = self.b.shape(array.value);
                Val::int(self.b.product(&shape))
            }
            (Val::Number(number), "real" | "imag") if number.dtype != DType::Bool || !number.python => {
                let part = if name == "real" { Some(number.real) } else { number.imag };
                let dtype = number.dtype.part();
                Val::Number(Number::real(dtype, number.python, part.unwrap_or_else(|| self.b.zero(dtype))))
            }
            (Val::Number(Number { enum_class: Some(_), .. }), "value") => base.clone().without_enum(),
            (Val::Number(Number { python: false, dtype, .. }), "dtype") => Val::DType(*dtype),
            (Val::Number(Number { python: false, .. }), "shape") => Val::tuple([]),
            (Val::Number(Number { python: false, .. }), "ndim") => self.int(0),
            (Val::Number(Number { python: false, .. }), "size") => self.int(1),
            (Val::DType(dtype), "itemsize") => self.int(dtype.bytes().into()),
            (Val::DType(dtype), "name") => Val::str(dtype.name()),
            (Val::DType(dtype), "type") => Val::Object(self.import(&format!("numpy.{}", dtype.name()))?),
            (Val::DType(dtype), "kind") => Val::str(match dtype.kind() {
                Kind::Bool => "b",
                Kind::Unsigned => "u",
                Kind::Signed => "i",
                Kind::Float => "f",
                Kind::Complex => "c",
            }),
            (Val::Group(Group::Slice | Group::Range { .. }, parts), _) => {
                return Ok(["start", "stop", "step"]
                    .iter()
                    .position(|part| *part == name)
                    .map(|at| parts[at].clone()));
            }
            (Val::Group(Group::Instance(class), items), _) => match &class.kind {
                ObjectKind::RecordClass { is_tuple: true, .. } if name == "_replace" => {
                    let method = Val::Object(self.import(&library::OBJECTS.name_of("replaced"))?);
                    Val::group(Group::Method, [method, base.clone()])
                }
                ObjectKind::RecordClass { fields, .. } => {
                    return Ok(fields.iter().position(|field| &**field == name).map(|at| items[at].clone()));
                }
                // An exception is made only when it leaves compiled code, so what its `__init__` sets is not known.
                _ => {
                    self.check_plain(class, &["__new__", "__init__"])?;
                    return Ok((name == "args").then(|| Val::Group(Group::Tuple, items.clone())));
                }
            },
            _ => return Ok(None),
        }))
    }

    pub fn class_of(&mut self, val: &Val<'a>) -> Outcome<Object> {
        match val {
            Val::Group(Group::Instance(class), _) => Ok(class.clone()),
            _ => self.import(&val.class_name()),
        }
    }

    pub fn class_attribute(&mut self, base: &Val<'a>, name: &str) -> Outcome<Option<Val<'a>>> {
        let class = match base {
            // NumPy's scalars have the methods of its arrays.
            Val::Number(Number { python: false, .. }) => self.import("numpy.ndarray")?,
            _ => self.class_of(base)?,
        };
        Ok(match self.look_up_name(Question::Member(class, name.into()))? {
            Some(Val::Object(member)) if member.kind == ObjectKind::Property => {
                Some(self.call_object(&member, [base.clone()].into())?)
            }
            // The world gives a method with a blank for its instance.
            Some(Val::Group(Group::Method, parts)) if parts[1].same(&Val::None) => {
                Some(Val::group(Group::Method, [parts[0].clone(), base.clone()]))
            }
            Some(Val::Group(Group::Method, parts)) if parts[1].same(&Val::Ellipsis) => {
                Some(self.call(&parts[0], [base.clone()])?)
            }
            other => other,
        })
    }
}
