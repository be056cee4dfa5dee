//! Where paths meet, whether an array is writable may be known only at run time. A form has no room for that, so the
//! flag goes beside the array when it crosses a recursive call or reaches Python.

use crate::evaluator::Evaluator;
use crate::form::Group;
use crate::value::queries::map_parts;
use crate::value::{Array, Val};

/// The value with such a flag beside each array that has one.
pub(crate) fn attach_flags<'a>(ev: &Evaluator<'a>, val: &Val<'a>) -> Val<'a> {
    match val {
        Val::Array(array) if has_flag(ev, val) => {
            Val::group(Group::Flagged, [Val::bool(array.writable), val.clone()])
        }
        _ if has_flag(ev, val) => map_parts(val, &mut |part| attach_flags(ev, part)),
        _ => val.clone(),
    }
}

fn has_flag(ev: &Evaluator, val: &Val) -> bool {
    match val {
        Val::Array(array) => ev.b.as_const(array.writable).is_none(),
        Val::Group(Group::Container(..) | Group::FlatList, _) => false,
        Val::Group(_, parts) => parts.iter().any(|part| has_flag(ev, part)),
        Val::Maybe(maybe) => has_flag(ev, &maybe.value),
        _ => false,
    }
}

/// Undoes `attach_flags`, for a value that has just been made from a form.
pub(crate) fn detach_flags<'a>(val: &Val<'a>) -> Val<'a> {
    if let Val::Group(Group::Flagged, parts) = val
        && let [Val::Number(flag), Val::Array(array)] = parts[..]
    {
        return Val::Array(Array { writable: flag.real, ..array });
    }
    map_parts(val, &mut detach_flags)
}
