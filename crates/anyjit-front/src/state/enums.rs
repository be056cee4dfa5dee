//! The classes of `IntEnum` members, and of instances of other subclasses of Python's numbers.
//!
//! Each computes as the plain number, and keeps its class while it is only passed on. Inside the front end that
//! class is known by its id alone, in a number and in a form.

use rustc_hash::FxHashMap;

use crate::form::Form;
use crate::world::Object;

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
                for part in parts.iter_mut() {
                    self.take_in(part);
                }
            }
            Form::Union(members) => {
                for member in members.iter_mut() {
                    self.take_in(member);
                }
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
