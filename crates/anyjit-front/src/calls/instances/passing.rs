//! Which values can cross a call and keep their meaning. The evaluator knows more of some values than their forms say.

use anyjit_ir::Layout;
use rustc_hash::FxHashMap;

use crate::evaluator::Evaluator;
use crate::form::{ContainerKind, Form, Group};
use crate::value::queries::{large_constant, map_parts};
use crate::value::{Array, ArrayObject, Val};
use crate::{identity, memory_order};

/// An axis that is known to be this short can decide a result's rank, or its order in memory.
const SHORT_AXIS: i64 = 2;

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    ToUser,
    ToLibrary,
    Back,
}

/// The form in which a value crosses a call, if it can.
pub(crate) fn passed_form<'a>(ev: &mut Evaluator<'a>, val: &Val<'a>, direction: Direction) -> Option<Form> {
    if !can_cross(ev, val, direction) {
        return None;
    }
    identity::attach_ids(ev, val).form(&ev.b)
}

fn can_cross<'a>(ev: &mut Evaluator<'a>, val: &Val<'a>, direction: Direction) -> bool {
    // A plain list may be changed in place, and an iterator is used up.
    if val.as_unboxed().is_some() || ev.iterators.has(val) {
        return false;
    }
    match val {
        Val::Number(number) => large_constant(number.real, &ev.b).is_none(),
        Val::Union(union) => {
            let mut members = union.members.iter();
            union.holds_numbers() && members.all(|member| can_cross(ev, &union.value_of(member), direction))
        }
        Val::Array(array) => can_array_cross(ev, array),
        // A generator's code is expanded where it is resumed. Each place that makes a container has its own type
        // of item, and the library tells by their places which NaNs are new objects.
        Val::Group(Group::Container(kind, _), _) => {
            *kind != ContainerKind::Generator && direction == Direction::ToUser
        }
        Val::Group(_, parts) => parts.iter().all(|part| can_cross(ev, part, direction)),
        Val::Maybe(maybe) => can_cross(ev, &maybe.value, direction),
        _ => true,
    }
}

fn can_array_cross(ev: &mut Evaluator, array: &Array) -> bool {
    let value = array.value;
    let is_short = |extent: Option<i64>| extent.is_some_and(|extent| extent <= SHORT_AXIS);
    let has_short_axis = ev.b.shape(value).into_iter().any(|extent| is_short(ev.b.as_int(extent)));
    let type_gives_order = ev.b.ty(value).array().layout != Layout::Strided
        || ev.inference.rely_on_permuted_arrays()
        || memory_order::is_in_c_order(ev, value) && !memory_order::is_window(ev, value);
    let has_plain_access = !array.frozen && ev.b.as_const(array.writable).is_some();
    has_plain_access && !has_short_axis && type_gives_order && !memory_order::is_guessed(ev, value)
}

/// Says which Python object each array in a call's result is: an argument, or a view that this call has made.
pub(crate) fn as_callers_objects<'a>(
    ev: &mut Evaluator<'a>,
    result: &Val<'a>,
    arguments: &[Val<'a>],
) -> Val<'a> {
    with_objects(ev, result, arguments, &mut FxHashMap::default())
}

fn with_objects<'a>(
    ev: &mut Evaluator<'a>,
    val: &Val<'a>,
    arguments: &[Val<'a>],
    views: &mut FxHashMap<u32, u32>,
) -> Val<'a> {
    let Val::Array(array) = val else {
        return map_parts(val, &mut |part| with_objects(ev, part, arguments, views));
    };
    let mut object = array.object;
    if let ArrayObject::View(number) = object {
        object = ArrayObject::View(*views.entry(number).or_insert_with(|| {
            ev.identities.views += 1;
            ev.identities.views
        }));
    } else if let Some(argument) = arguments.iter().find_map(|val| array_with_value(val, array)) {
        object = argument.object;
    }
    Val::Array(Array { object, ..*array })
}

fn array_with_value(val: &Val, wanted: &Array) -> Option<Array> {
    match val {
        Val::Array(array) => Some(*array).filter(|array| array.value == wanted.value),
        Val::Group(_, parts) => parts.iter().find_map(|part| array_with_value(part, wanted)),
        Val::Maybe(maybe) => array_with_value(&maybe.value, wanted),
        _ => None,
    }
}
