//! Members of an `IntEnum`, and instances of other subclasses of Python's numbers. Each computes as the plain number,
//! and keeps its class while it is only passed on.
//!
//! Inside the front end a member's class is known by its id alone, in a [`Number`] and in a [`Form`].

use anyjit_ir::DType;
use rustc_hash::FxHashMap;

use crate::evaluator::{Evaluator, Outcome};
use crate::value::{Number, Val};
use crate::{Form, Object, ObjectKind, Question};

/// The classes of the members that have come from Python.
#[derive(Default)]
pub(crate) struct Enums(FxHashMap<u32, Object>);

impl Enums {
    /// Keeps the classes in a form from Python, and leaves it only their ids.
    pub fn take_in(&mut self, form: &mut Form) {
        match form {
            Form::DerivedNumber(class, dtype) => {
                self.0.entry(class.id).or_insert_with(|| class.clone());
                *form = Form::member_of(class.id, *dtype);
            }
            Form::Group(_, parts) | Form::Choice(parts) => {
                parts.iter_mut().for_each(|part| self.take_in(part))
            }
            Form::Union(members) => {
                members.iter_mut().for_each(|member| self.take_in(member));
                // Their order goes by the ids, which Python's side does not have.
                *form = form.union_with(form).unwrap_or_else(|| form.clone());
            }
            _ => {}
        }
    }

    pub fn class(&self, id: u32) -> Object {
        self.0[&id].clone()
    }
}

impl Form {
    pub(crate) fn member_of(id: u32, dtype: DType) -> Self {
        Self::DerivedNumber(Object { id, name: "".into(), kind: ObjectKind::Named }, dtype)
    }
}

impl Evaluator<'_> {
    /// Whether a number is a member of an enum, which has one for each value.
    pub fn is_enum_member(&mut self, number: &Number) -> Outcome<bool> {
        let Some(class) = number.enum_class.map(|id| self.inference.enums.class(id)) else {
            return Ok(false);
        };
        let ancestors = self.look_up(Question::Attribute(class, "__mro__".into()))?;
        let is_enum = |class: &Val| matches!(class, Val::Object(class) if &*class.name == "enum.Enum");
        Ok(ancestors.as_ref().and_then(Val::items).is_some_and(|all| all.iter().any(is_enum)))
    }
}

impl Val<'_> {
    /// The plain `int` of a member, or any other value as it is.
    pub fn without_enum(self) -> Self {
        match self {
            Self::Number(number) => Self::Number(Number { enum_class: None, ..number }),
            other => other,
        }
    }

    /// A value as NumPy takes it. Only a plain `int` is weak in promotion, so a member is an `int64`.
    pub fn into_numpy_operand(self) -> Self {
        match self {
            Self::Number(number) if number.enum_class.is_some() => {
                Self::Number(Number { python: false, enum_class: None, ..number })
            }
            other => other,
        }
    }

    /// An operand, as the operator of another one takes it.
    pub fn beside(&self, other: &Self) -> Self {
        match other {
            Self::Array(_) | Self::Number(Number { python: false, .. }) => self.clone().into_numpy_operand(),
            _ => self.clone(),
        }
    }
}
