//! Reading attributes. The few that are part of a type are known here; the rest come from the class.

use anyjit_ir::{DType, Kind};

use super::chaining::split_chain;
use super::interrupts::is_interruption;
use crate::evaluator::{Evaluator, Outcome};
use crate::refusal::causes::Cause;
use crate::value::{Number, Val};
use crate::{Form, Group, Object, ObjectKind, Question, library};

impl<'a> Evaluator<'a> {
    pub fn attribute(&mut self, base: &Val<'a>, name: &str) -> Outcome<Val<'a>> {
        self.with_each(base, &mut |this, base| {
            if let Some(found) = this.find_attribute(&base, name)? {
                return Ok(found);
            }
            let owner = match &base {
                Val::Object(object) => object.clone(),
                _ => this.class_of(&base)?,
            };
            this.refuse_for(Cause::NoAttribute { value: this.describe(&base), owner, name: name.into() })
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
            (Val::Number(number), "value") if self.is_enum_member(number)? => base.clone().without_enum(),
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
                    let field = fields.iter().position(|field| &**field == name);
                    return match (field, items.get(fields.len())) {
                        (None, Some(shadowing)) => self.own_attribute(shadowing, name),
                        _ => Ok(field.map(|at| items[at].clone())),
                    };
                }
                // An exception is made only when it leaves compiled code, so what its `__init__` sets is not known.
                _ => {
                    self.check_plain(class, &["__new__", "__init__"])?;
                    if is_interruption(base) {
                        return self.refuse(
                            "what a signal's handler raises has no attributes here",
                            "raise it again",
                        );
                    }
                    return Ok((name == "args").then(|| Val::tuple(split_chain(items).0.iter().cloned())));
                }
            },
            _ => return Ok(None),
        }))
    }

    /// Gives the records in a value the shadowing attributes that an argument of their class has, so that they can meet.
    pub fn with_shadowing(&mut self, val: &Val<'a>) -> Outcome<Val<'a>> {
        let Val::Group(group, items) = val else { return Ok(val.clone()) };
        if !self.request.arguments.iter().any(|form| form.any(&|part| shadowing_in(part).is_some())) {
            return Ok(val.clone());
        }
        let mut items = items.iter().map(|item| self.with_shadowing(item)).collect::<Outcome<Vec<_>>>()?;
        if let Some(class) = self.request.arguments.iter().find_map(|form| shadowing_for(group, form))
            && let ObjectKind::RecordClass { fields: names, .. } = &class.kind
            && fields_of(group, &items).len() == items.len()
        {
            let defaults = names.iter().map(|name| self.attribute(val, name)).collect::<Outcome<Vec<_>>>()?;
            items.push(Val::group(Group::Instance(class.clone()), defaults));
        }
        let extended = Val::group(group.clone(), items);
        if extended.same(val) {
            return Ok(val.clone());
        }
        if self.is_shared(val) {
            self.share(&extended);
        }
        self.set_origins(&extended, self.origins_of(val));
        Ok(self.with_id(extended, self.id_of(val)))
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

/// A group's items, without the record of *shadowing attributes* that may follow a dataclass's fields. Those are the
/// instance's own attributes that hide its class's.
pub(crate) fn fields_of<'i, T>(group: &Group, items: &'i [T]) -> &'i [T] {
    match group {
        Group::Instance(Object { kind: ObjectKind::RecordClass { fields, .. }, .. }) => {
            &items[..fields.len()]
        }
        _ => items,
    }
}

/// The class of a record's shadowing attributes, if it has any.
fn shadowing_in(form: &Form) -> Option<&Object> {
    let Form::Group(group, items) = form else { return None };
    match items.get(fields_of(group, items).len())? {
        Form::Group(Group::Instance(class), _) => Some(class),
        _ => None,
    }
}

fn shadowing_for<'f>(group: &Group, form: &'f Form) -> Option<&'f Object> {
    match (form, form.item()) {
        (_, Some(item)) => shadowing_for(group, item),
        (Form::Group(own, _), _) if own == group && shadowing_in(form).is_some() => shadowing_in(form),
        (Form::Group(_, parts) | Form::Choice(parts), _) => {
            parts.iter().find_map(|part| shadowing_for(group, part))
        }
        _ => None,
    }
}
