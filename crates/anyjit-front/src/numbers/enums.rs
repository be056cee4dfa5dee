//! Members of an `IntEnum`. Each computes as a plain `int`, and stays a member while it is only passed on.
//!
//! Inside the front end a member's class is known by its id alone, in a [`Number`] and in a [`Form`].

use rustc_hash::FxHashMap;

use crate::value::{Number, Val};
use crate::{Form, Object, ObjectKind};

/// The classes of the members that have come from Python.
#[derive(Default)]
pub(crate) struct Enums(FxHashMap<u32, Object>);

impl Enums {
    /// Keeps the classes in a form from Python, and leaves it only their ids.
    pub fn take_in(&mut self, form: &mut Form) {
        match form {
            Form::IntEnum(class) => {
                self.0.entry(class.id).or_insert_with(|| class.clone());
                *form = Form::member_of(class.id);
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
    pub(crate) fn member_of(id: u32) -> Self {
        Self::IntEnum(Object { id, name: "".into(), kind: ObjectKind::Named })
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
    pub fn as_numpy_takes_it(self) -> Self {
        match self {
            Self::Number(number) if number.enum_class.is_some() => {
                Self::Number(Number::real(number.dtype, false, number.real))
            }
            other => other,
        }
    }

    /// An operand, as the operator of another one takes it.
    pub fn beside(&self, other: &Self) -> Self {
        match other {
            Self::Array(_) | Self::Number(Number { python: false, .. }) => self.clone().as_numpy_takes_it(),
            _ => self.clone(),
        }
    }
}
