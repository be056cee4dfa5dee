//! Object identity: what was passed in comes back as itself.
//!
//! Tuples, records, strings and unrolled lists are plain values to the evaluator. One that came from Python may
//! also have an *object id*, which is its place in a table that the call keeps, counted from 1. The id follows the
//! value through joins, containers and recursion, where 0 stands for a value that compiled code has made.
//! `repeats.rs` gives negative ids to some of those, and `empty_vectors.rs` has the lowest for marks.
//!
//! A number carries no id. An instance of a subclass is in the table, and is found there by its class and its value.
//!
//! Ids take a word in each of a container's items, so a function is first specialised with none. It is specialised
//! again if something that it hands to Python has the shape of something that it was given.

use anyjit_ir::Value;

use crate::evaluator::Evaluator;
use crate::form::{Form, Group};
use crate::state::identities::Root;
use crate::value::Val;
use crate::value::queries::map_parts;

/// Its id, or the 0 of a value that compiled code has made.
pub(crate) fn id_or_zero<'a>(ev: &mut Evaluator<'a>, val: Option<&Val<'a>>) -> Value {
    val.and_then(|val| ev.identities.id_of(val)).unwrap_or_else(|| ev.b.int(0))
}

/// The value with each id beside the part that has it, as forms and flat lists of values need.
pub(crate) fn attach_ids<'a>(ev: &Evaluator<'a>, val: &Val<'a>) -> Val<'a> {
    if !ev.identities.has_ids() && !ev.inference.arrays_have_ids() {
        return val.clone();
    }
    let inner = map_parts(val, &mut |part| attach_ids(ev, part));
    match ev.identities.id_of(val) {
        Some(id) => Val::group(Group::Identified, [Val::int(id), inner]),
        None => inner,
    }
}

/// Gives ids to those parts of an argument or a global that need them. `form` is what it was made from.
pub(crate) fn identify<'a>(
    ev: &mut Evaluator<'a>,
    val: &Val<'a>,
    form: &Form,
    root: &Root,
    path: &[usize],
) -> Val<'a> {
    let (Val::Group(group, parts), Form::Group(_, forms)) = (val, form) else { return val.clone() };
    if !ev.inference.returnable.has_ids_in(form) || form.is_container() {
        return val.clone();
    }
    let mut own = parts.to_vec();
    for (at, (part, form)) in own.iter_mut().zip(forms).enumerate() {
        *part = identify(ev, part, form, root, &[path, &[at]].concat());
    }
    let val = if *group == Group::Subclass { own.remove(0) } else { Val::group(group.clone(), own) };
    if !ev.inference.returnable.has_id(form) {
        return val;
    }
    let paths = &mut ev.identities.ids.paths;
    let place = (root.clone(), path.to_vec());
    // A global is read many times, and an argument once.
    let known = if let Root::Hidden(_) = root { paths.iter().position(|own| *own == place) } else { None };
    let at = known.unwrap_or_else(|| {
        paths.push(place);
        paths.len() - 1
    });
    let id = ev.b.int(at as i64 + 1);
    ev.identities.with_id(val, Some(id))
}
