//! Members of an `IntEnum`. Each computes as a plain `int`, and is a member again if it is returned unchanged.

use crate::evaluator::Evaluator;
use crate::value::{Number, Val};
use crate::{Form, Object};

impl Val<'_> {
    /// The plain `int` of a member, or any other value as it is.
    pub fn without_enum(self) -> Self {
        match self {
            Self::Number(number) => Self::Number(Number { enum_class: None, ..number }),
            other => other,
        }
    }
}

impl<'a> Evaluator<'a> {
    /// Keeps the classes in a form that comes from Python, since a [`Number`] has only their ids.
    pub fn remember_enums(&mut self, form: &Form) {
        match form {
            Form::IntEnum(class) => _ = self.known.enums.insert(class.id, class.clone()),
            Form::Group(_, items) => items.iter().for_each(|item| self.remember_enums(item)),
            _ => {}
        }
    }

    /// Names the class of each member in the form of a value that goes to Python.
    pub fn restore_enums(&self, val: &Val<'a>, form: &mut Form) {
        match (val, form) {
            (Val::Number(number), form) if let Some(class) = self.enum_of(*number) => {
                *form = Form::IntEnum(class.clone())
            }
            (Val::Group(_, items), Form::Group(_, forms)) => {
                items.iter().zip(forms).for_each(|(item, form)| self.restore_enums(item, form))
            }
            (Val::Maybe(maybe), Form::Choice(forms)) => self.restore_enums(&maybe.value, &mut forms[1]),
            _ => {}
        }
    }

    fn enum_of(&self, number: Number) -> Option<&Object> {
        self.known.enums.get(&number.enum_class?)
    }
}
