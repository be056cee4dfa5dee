//! An object that the function makes, and hands to Python in several places, is one object there too.
//!
//! Such an object gets a new, negative, object id where it is made. That takes a call of the runtime, so an attempt
//! first finds out which places make lists, dicts or dataclasses that may *repeat*, and only those do it in the next.
//!
//! An array needs no id, since its buffer tells which it is. But a view may show all of another array and still be
//! another object, so views get ids too if one may reach Python by way of a join, a container or recursion.

use anyjit_ir::{Op, Service, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::evaluator::Evaluator;
use crate::form::Group;
use crate::state::inference::Origin;
use crate::value::queries::map_parts;
use crate::value::{Array, ArrayObject, Val};

/// Notes where a list, a dict or a dataclass was made, and gives it an id if it may repeat.
pub(crate) fn made_at<'a>(ev: &mut Evaluator<'a>, val: Val<'a>, origin: Origin) -> Val<'a> {
    ev.identities.set_origins(&val, Some(vec![origin]));
    if !val.has_origins() || !ev.inference.repeated.contains(&origin) {
        return val;
    }
    let id = new_id(ev);
    ev.identities.with_id(val, id)
}

/// The value of one of the user's expressions, with an id if it is a view that needs one.
pub(crate) fn with_view_id<'a>(ev: &mut Evaluator<'a>, val: Val<'a>) -> Val<'a> {
    let is_new_view = matches!(val, Val::Array(Array { object: ArrayObject::View(_), id: None, .. }));
    if !is_new_view || !ev.inference.views_have_ids {
        return val;
    }
    let id = new_id(ev);
    ev.identities.with_id(val, id)
}

/// An object leaves a region in the variables of its last iteration. None leaves an array operation or a kernel.
fn new_id(ev: &mut Evaluator) -> Option<Value> {
    let can_leave = !ev.regions.is_sealed() && !ev.request.is_kernel;
    can_leave.then(|| ev.b.emit_one(Op::Service(Service::NewObjectId), &[], Type::INDEX))
}

/// Notes that a value goes where nothing is known of it but its form.
pub(crate) fn lose_track_of<'a>(ev: &mut Evaluator<'a>, val: &Val<'a>) {
    each_object(val, &mut |part| match part {
        Val::Array(array) => lose_track_of_view(ev, array),
        Val::Group(Group::Instance(class), _) => {
            let origins = ev.identities.origins_of(part).unwrap_or_default();
            ev.found.untracked.records.extend(origins.into_iter().map(|origin| (class.id, origin)));
        }
        _ => {}
    });
}

pub(crate) fn lose_track_of_view(ev: &mut Evaluator, array: &Array) {
    if matches!(array.object, ArrayObject::View(_)) {
        let ty = ev.b.ty(array.value).array();
        let may_be_whole = may_show_an_argument(ev, array);
        ev.found.untracked.views.insert((ty.dtype, ty.rank, may_be_whole));
    }
}

/// Whether a view may have the same elements as an array that was passed in.
fn may_show_an_argument(ev: &Evaluator, array: &Array) -> bool {
    let base = ev.b.view_parts(array.value).map_or(array.value, |view| view.base);
    let is_new = matches!(ev.b.definition(base), Some((Op::Alloc | Op::Generate(_), _)));
    !is_new && ev.b.ty(base).array().rank == ev.b.ty(array.value).array().rank
}

/// Asks for ids for the objects from each place that a result may have two of.
pub(crate) fn find_repeats<'a>(ev: &mut Evaluator<'a>, result: &Val<'a>) {
    let mut seen = FxHashSet::default();
    each_object(result, &mut |part| {
        for origin in ev.identities.origins_of(part).unwrap_or_default() {
            if !seen.insert(origin) {
                ev.inference.is_stale |= ev.inference.repeated.insert(origin);
            }
        }
    });
}

/// Marks the views in a result that would otherwise be taken for another array, or for two.
pub(crate) fn mark_views<'a>(ev: &mut Evaluator<'a>, result: &Val<'a>) -> Val<'a> {
    let mut counts = FxHashMap::<ArrayObject, usize>::default();
    each_object(result, &mut |part| {
        if let Val::Array(array) = part {
            *counts.entry(array.object).or_default() += 1;
        }
    });
    with_marks(ev, result, &counts)
}

fn with_marks<'a>(ev: &mut Evaluator<'a>, val: &Val<'a>, counts: &FxHashMap<ArrayObject, usize>) -> Val<'a> {
    let Val::Array(array @ Array { object: ArrayObject::View(number), id: None, .. }) = val else {
        return map_parts(val, &mut |part| with_marks(ev, part, counts));
    };
    if counts.get(&array.object).is_some_and(|&count| count > 1) {
        return Val::group(Group::Identified, [ev.int(-i64::from(*number)), val.clone()]);
    }
    if counts.len() > 1 || may_show_an_argument(ev, array) {
        return Val::group(Group::View, [val.clone()]);
    }
    val.clone()
}

/// Visits a value and all the plain values in it. A container's handle and a flat list's storage are no objects.
fn each_object<'a>(val: &Val<'a>, visit: &mut dyn FnMut(&Val<'a>)) {
    visit(val);
    match val {
        Val::Group(Group::Container(..) | Group::FlatList, _) => {}
        Val::Group(_, parts) => parts.iter().for_each(|part| each_object(part, visit)),
        Val::Maybe(maybe) => each_object(&maybe.value, visit),
        _ => {}
    }
}
