//! What is known of particular plain values: which are shared, where each was made, and their object ids.

use std::rc::Rc;

use anyjit_ir::Value;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::form::{Form, Group};
use crate::state::inference::Origin;
use crate::value::queries::map_parts;
use crate::value::{Array, Val};
use crate::world::Object;

/// The address of a group's items, which tells one list from an equal one. Whatever files something under an
/// identity also holds the items, so that the address stays their own.
pub(crate) type Identity<'a> = *const Val<'a>;

/// What is known of particular plain values.
#[derive(Default)]
pub(crate) struct Identities<'a> {
    /// Those that must not change.
    pub shared: FxHashMap<Identity<'a>, Rc<[Val<'a>]>>,
    /// Where each was made.
    origins: FxHashMap<Identity<'a>, (Rc<[Val<'a>]>, Vec<Origin>)>,
    pub ids: ObjectIds<'a>,
    /// How many views of arrays have been made.
    pub views: u32,
    /// The arrays that are in C order, where NumPy's may be in another.
    pub guessed_orders: FxHashSet<Value>,
    /// The arrays whose axes may overlap in memory, and whether each is known to be in C order.
    pub windows: FxHashMap<Value, bool>,
    /// The floats that the current statement has computed or read from arrays, each of which is a new object.
    pub new_floats: Vec<Value>,
    /// The unsigned `int`s that are 2 to the 63 or more on the current path.
    pub large_ints: Vec<Value>,
    /// For the code points of each string that is an argument, numbers that tell it from any short constant.
    pub summaries: FxHashMap<Value, Val<'a>>,
}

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

impl<'a> Identities<'a> {
    pub fn is_shared(&self, val: &Val<'a>) -> bool {
        val.as_list().is_some_and(|list| self.shared.contains_key(&list.as_ptr()))
    }

    pub fn share(&mut self, val: &Val<'a>) {
        val.each_list(&mut |list| {
            self.shared.insert(list.as_ptr(), list.clone());
        });
    }

    pub fn origins_of(&self, val: &Val<'a>) -> Option<Vec<Origin>> {
        self.origins.get(&val.parts_with_origins()?.as_ptr()).map(|known| known.1.clone())
    }

    pub fn set_origins(&mut self, val: &Val<'a>, origins: Option<Vec<Origin>>) {
        let Some(parts) = val.parts_with_origins() else { return };
        if let Some(origins) = origins {
            self.origins.insert(parts.as_ptr(), (parts.clone(), origins));
        } else {
            self.origins.remove(&parts.as_ptr());
        }
    }

    /// Notes that a value stands for any of these.
    pub fn merge_origins(&mut self, merged: &Val<'a>, vals: &[&Val<'a>]) {
        if merged.has_origins() {
            // A dataclass with no origin was passed in, which takes nothing from what is known of the others.
            let unknown = merged.as_unboxed().is_none().then(Vec::new);
            let all = vals.iter().map(|val| self.origins_of(val).or_else(|| unknown.clone()));
            let all = all.collect::<Option<Vec<_>>>();
            let mut origins = Vec::new();
            for origin in all.iter().flatten().flatten() {
                if !origins.contains(origin) {
                    origins.push(*origin);
                }
            }
            self.set_origins(merged, all.map(|_| origins));
        }
    }

    pub fn has_ids(&self) -> bool {
        !self.ids.by_address.is_empty()
    }

    pub fn id_of(&self, val: &Val<'a>) -> Option<Value> {
        if let Val::Array(array) = val {
            return array.id;
        }
        let (known, id) = self.ids.by_address.get(&address_of(val)?)?;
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
            self.ids.by_address.insert(address, (val.clone(), id));
        }
        val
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
}

fn address_of(val: &Val) -> Option<usize> {
    match val {
        Val::Group(_, parts) => Some(parts.as_ptr().addr()),
        Val::Str(text) => Some(text.as_ptr().addr()),
        _ => None,
    }
}
