//! Which of the objects that a function is given it may hand back to Python, and so need object ids.

use crate::form::{ContainerKind, Form, Group, Items};
use crate::library::{ARRAY_STAND_INS, LIBRARY};
use crate::world::{Object, ObjectKind};

/// The forms of the objects that a function hands to Python, at all levels.
#[derive(Default)]
pub(crate) struct Returnable(Vec<Form>);

impl Returnable {
    /// Adds the objects in a result, or in a container that is written back.
    pub fn add(&mut self, form: &Form) {
        if is_plain_object(form) && !self.0.contains(form) {
            self.0.push(form.clone());
        }
        for part in parts_of(form).iter() {
            self.add(part);
        }
    }

    /// Adds the records in something that is printed or raised. Any other copy reads the same.
    pub fn add_reported(&mut self, form: &Form) {
        if let Form::Group(Group::Instance(Object { kind: ObjectKind::RecordClass { .. }, .. }), _) = form {
            return self.add(form);
        }
        for part in parts_of(form).iter() {
            self.add_reported(part);
        }
    }

    /// Whether an object of this form that is passed in needs an id.
    pub fn has_id(&self, form: &Form) -> bool {
        matches!(form, Form::Group(Group::Subclass, _)) || self.may_have(form)
    }

    fn may_have(&self, form: &Form) -> bool {
        is_plain_object(form) && self.0.iter().any(|returned| may_become(form, returned))
    }

    pub fn has_ids_in(&self, form: &Form) -> bool {
        self.has_id(form) || parts_of(form).iter().any(|part| self.has_ids_in(part))
    }

    /// Whether a part of something that is passed in may be handed back.
    pub fn may_have_part_of(&self, form: &Form) -> bool {
        self.may_have(form) || parts_of(form).iter().any(|part| self.may_have_part_of(part))
    }

    /// The form of something that is passed in, with room for ids in the items of its containers.
    pub fn with_room(&self, form: &Form) -> Form {
        self.make_room(form, false)
    }

    fn make_room(&self, form: &Form, is_in_container: bool) -> Form {
        let each = |parts: &[Form], inside| parts.iter().map(|part| self.make_room(part, inside)).collect();
        let roomy = match form {
            // A declared type stays as it is.
            Form::Group(Group::Container(kind, Items::Known { form: item, declared: false }), _) => {
                let item = match &**item {
                    Form::Group(entry, parts) if *kind != ContainerKind::List => {
                        Form::Group(entry.clone(), each(parts, true))
                    }
                    _ => self.make_room(item, true),
                };
                Form::container(*kind, Items::Known { form: item.into(), declared: false })
            }
            Form::Group(Group::Permuted, parts) => parts[0].clone(),
            Form::Group(Group::Subclass, parts) if is_in_container => parts[0].clone(),
            Form::Group(group, parts) => Form::Group(group.clone(), each(parts, is_in_container)),
            Form::Choice(parts) => Form::Choice(each(parts, is_in_container)),
            _ => form.clone(),
        };
        if is_in_container && self.has_id(form) { roomy.identified() } else { roomy }
    }
}

/// Whether it is an object in Python, and a plain value here.
fn is_plain_object(form: &Form) -> bool {
    match form {
        Form::Group(Group::Instance(class), _) => {
            let is_array = class.name.starts_with(ARRAY_STAND_INS) && form.has_array();
            matches!(class.kind, ObjectKind::RecordClass { .. }) && !class.name.starts_with(LIBRARY)
                || is_array
        }
        Form::Group(Group::Tuple | Group::List | Group::FlatList | Group::Dict(_), _) => true,
        Form::Group(Group::Range { .. } | Group::Slice, _) => true,
        _ => false,
    }
}

/// The forms of the objects directly inside one. The tuple for an entry of a dict or a set is no object.
fn parts_of(form: &Form) -> &[Form] {
    match (form, form.item()) {
        (Form::Group(Group::Container(ContainerKind::List, _), _), Some(item)) => std::slice::from_ref(item),
        (_, Some(entry)) => parts_of(entry),
        (Form::Group(Group::FlatList, parts), _) => &parts[2..],
        (Form::Group(_, parts) | Form::Choice(parts), _) => parts,
        _ => &[],
    }
}

/// False only if a value of the first form cannot have the second after joins and containers have widened it.
fn may_become(own: &Form, other: &Form) -> bool {
    match (own.without_id(), other.without_id()) {
        (_, Form::Choice(forms) | Form::Group(Group::Variant, forms)) => {
            forms.iter().any(|other| may_become(own, other))
        }
        (Form::Choice(forms) | Form::Group(Group::Variant, forms), _) => {
            forms.iter().any(|own| may_become(own, other))
        }
        (Form::Group(Group::Tuple, x), Form::Group(Group::Tuple, y)) => {
            x.len() == y.len() && x.iter().zip(y).all(|(x, y)| may_become(x, y))
        }
        (Form::Group(Group::List, _), Form::Group(Group::List | Group::FlatList, _)) => true,
        (Form::Group(x, _), Form::Group(y, _)) if is_plain_object(own) => x == y,
        (own, other) if is_plain_object(own) || is_plain_object(other) => false,
        (own, other) => matches!(own, Form::Array { .. }) == matches!(other, Form::Array { .. }),
    }
}
