//! Object identity: what was passed in comes back as itself.
//!
//! Tuples, records, strings and unrolled lists are plain values to the evaluator. One that came from Python may
//! also have an *object id*, which is its place in a table that the call keeps, counted from 1. The id follows the
//! value through joins, containers and recursion, where 0 stands for a value that compiled code has made.
//! `repeats.rs` gives negative ids to some of those.
//!
//! A number carries no id. An instance of a subclass is in the table, and is found there by its class and its value.
//!
//! Ids take a word in each of a container's items, so a function is first specialised with none. It is specialised
//! again if something that it hands to Python has the shape of something that it was given.

use std::rc::Rc;

use anyjit_ir::Value;
use rustc_hash::FxHashMap;

use crate::evaluator::Evaluator;
use crate::value::{Array, Maybe, Val};
use crate::{ContainerKind, Form, Group, Items, LIBRARY, Object, ObjectKind};

/// The way to an object: a position among the arguments and then the hidden values, and one among each layer's parts.
pub type ObjectPath = Vec<usize>;

/// What an [`ObjectPath`] starts from.
#[derive(Clone, PartialEq)]
pub(crate) enum Root {
    Argument(usize),
    Hidden(Object),
}

#[derive(Default)]
pub(crate) struct ObjectIds<'a> {
    /// By the address of a value's parts or text. The value is kept, so that the address stays its own.
    by_address: FxHashMap<usize, (Val<'a>, Value)>,
    /// Where each object that has a constant id is, in the order of the ids.
    pub paths: Vec<(Root, Vec<usize>)>,
    /// All that the function is given, whether it has ids or not.
    pub given: Vec<Form>,
}

fn address_of(val: &Val) -> Option<usize> {
    match val {
        Val::Group(_, parts) => Some(parts.as_ptr().addr()),
        Val::Str(text) => Some(text.as_ptr().addr()),
        _ => None,
    }
}

impl<'a> Evaluator<'a> {
    pub fn id_of(&self, val: &Val<'a>) -> Option<Value> {
        if let Val::Array(array) = val {
            return array.id;
        }
        let (known, id) = self.identities.ids.by_address.get(&address_of(val)?)?;
        match (known, val) {
            // A value of another kind may share the parts.
            (Val::Group(own, _), Val::Group(other, _)) if own != other => None,
            _ => Some(*id),
        }
    }

    /// Gives an id to a value that has just been made. A string is copied, since equal ones share their text.
    pub fn with_id(&mut self, val: Val<'a>, id: Option<Value>) -> Val<'a> {
        let Some(id) = id else { return val };
        let val = match &val {
            Val::Array(array) => return Val::Array(Array { id: Some(id), ..*array }),
            Val::Str(text) => Val::str(text),
            _ => val,
        };
        if let Some(address) = address_of(&val) {
            self.identities.ids.by_address.insert(address, (val.clone(), id));
        }
        val
    }

    /// Its id, or the 0 of a value that compiled code has made.
    pub fn id_or_zero(&mut self, val: Option<&Val<'a>>) -> Value {
        val.and_then(|val| self.id_of(val)).unwrap_or_else(|| self.b.int(0))
    }

    /// The value with each id beside the part that has it, as forms and flat lists of values need.
    pub fn attach_ids(&self, val: &Val<'a>) -> Val<'a> {
        if self.identities.ids.by_address.is_empty() && !self.inference.views_have_ids {
            return val.clone();
        }
        let inner = map_parts(val, &mut |part| self.attach_ids(part));
        match self.id_of(val) {
            Some(id) => Val::group(Group::Identified, [Val::int(id), inner]),
            None => inner,
        }
    }

    /// Undoes `attach_ids`, for a value that has just been made from a form.
    pub fn detach_ids(&mut self, val: &Val<'a>) -> Val<'a> {
        if let Val::Group(Group::Identified, parts) = val
            && let Val::Number(id) = parts[0]
        {
            let inner = self.detach_ids(&parts[1]);
            return self.with_id(inner, Some(id.real));
        }
        map_parts(val, &mut |part| self.detach_ids(part))
    }

    /// Gives ids to those parts of an argument or a global that need them. `form` is what it was made from.
    pub fn identify(&mut self, val: &Val<'a>, form: &Form, root: &Root, path: &[usize]) -> Val<'a> {
        let (Val::Group(group, parts), Form::Group(_, forms)) = (val, form) else { return val.clone() };
        if !self.inference.returnable.has_ids_in(form) || form.is_container() {
            return val.clone();
        }
        let mut own = parts.to_vec();
        for (at, (part, form)) in own.iter_mut().zip(forms).enumerate() {
            *part = self.identify(part, form, root, &[path, &[at]].concat());
        }
        let val = if *group == Group::Subclass { own.remove(0) } else { Val::group(group.clone(), own) };
        if !self.inference.returnable.has_id(form) {
            return val;
        }
        let (paths, place) = (&mut self.identities.ids.paths, (root.clone(), path.to_vec()));
        // A global is read many times, and an argument once.
        let known =
            if let Root::Hidden(_) = root { paths.iter().position(|own| *own == place) } else { None };
        let at = known.unwrap_or_else(|| {
            paths.push(place);
            paths.len() - 1
        });
        let id = self.b.int(at as i64 + 1);
        self.with_id(val, Some(id))
    }
}

/// A value with each of its parts changed.
pub(crate) fn map_parts<'a>(val: &Val<'a>, change: &mut dyn FnMut(&Val<'a>) -> Val<'a>) -> Val<'a> {
    match val {
        Val::Group(group, parts) => Val::group(group.clone(), parts.iter().map(change)),
        Val::Maybe(maybe) => Val::Maybe(Rc::new(Maybe {
            present: maybe.present,
            value: change(&maybe.value),
            otherwise: maybe.otherwise.clone(),
        })),
        _ => val.clone(),
    }
}

/// The forms of the objects that a function hands to Python, at all levels.
#[derive(Default)]
pub(crate) struct Returnable(Vec<Form>);

impl Returnable {
    /// Adds the objects in a result, or in a container that is written back.
    pub fn add(&mut self, form: &Form) {
        if is_plain_object(form) && !self.0.contains(form) {
            self.0.push(form.clone());
        }
        parts_of(form).iter().for_each(|part| self.add(part));
    }

    /// Adds the records in something that is printed or raised. Any other copy reads the same.
    pub fn add_reported(&mut self, form: &Form) {
        if let Form::Group(Group::Instance(Object { kind: ObjectKind::RecordClass { .. }, .. }), _) = form {
            return self.add(form);
        }
        parts_of(form).iter().for_each(|part| self.add_reported(part));
    }

    /// Whether an object of this form that is passed in needs an id.
    fn has_id(&self, form: &Form) -> bool {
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
            matches!(class.kind, ObjectKind::RecordClass { .. }) && !class.name.starts_with(LIBRARY)
        }
        Form::Group(Group::Tuple | Group::List | Group::Vector | Group::Dict(_), _) => true,
        Form::Group(Group::Range { .. } | Group::Slice, _) => true,
        _ => false,
    }
}

/// The forms of the objects directly inside one. The tuple for an entry of a dict or a set is no object.
fn parts_of(form: &Form) -> &[Form] {
    match (form, form.item()) {
        (Form::Group(Group::Container(ContainerKind::List, _), _), Some(item)) => std::slice::from_ref(item),
        (_, Some(entry)) => parts_of(entry),
        (Form::Group(Group::Vector, parts), _) => &parts[2..],
        (Form::Group(_, parts) | Form::Choice(parts), _) => parts,
        _ => &[],
    }
}

/// False only if a value of the first form cannot have the second after joins and containers have widened it.
fn may_become(own: &Form, other: &Form) -> bool {
    match (own.without_id(), other.without_id()) {
        (_, Form::Choice(forms)) => forms.iter().any(|other| may_become(own, other)),
        (Form::Choice(forms), _) => forms.iter().any(|own| may_become(own, other)),
        (Form::Group(Group::Tuple, x), Form::Group(Group::Tuple, y)) => {
            x.len() == y.len() && x.iter().zip(y).all(|(x, y)| may_become(x, y))
        }
        (Form::Group(Group::List, _), Form::Group(Group::List | Group::Vector, _)) => true,
        (Form::Group(x, _), Form::Group(y, _)) if is_plain_object(own) => x == y,
        (own, other) if is_plain_object(own) || is_plain_object(other) => false,
        (own, other) => matches!(own, Form::Array { .. }) == matches!(other, Form::Array { .. }),
    }
}
