//! Where a Python `int` alone sets a dtype, as in `np.full(n, h)`, NumPy takes it for an `int64` or, from 2 to the 63,
//! a `uint64`. The library says when it meets one that may be either, and the next attempt makes that call both ways.

use anyjit_ir::{Compare, DType, Value};

use crate::arguments::Arguments;
use crate::evaluator::{Evaluate, Evaluator};
use crate::flow::branches;
use crate::flow::paths::{self, Mixing, Opening};
use crate::form::Group;
use crate::outcome::Outcome;
use crate::value::{Number, Val};
use crate::world::Object;

/// The first such `int` in a value, or in the tuples and plain lists inside it.
pub(crate) fn unsized_int_in<'a>(ev: &Evaluator<'a>, val: &Val<'a>) -> Option<Value> {
    match val {
        Val::Number(number @ Number { dtype: DType::U64, python: true, real, .. }) => {
            (!number.is_constant(&ev.b) && !ev.identities.large_ints.contains(real)).then_some(*real)
        }
        Val::Union(union) => {
            union.members.iter().find_map(|member| unsized_int_in(ev, &union.value_of(member)))
        }
        _ => val.items()?.iter().find_map(|item| unsized_int_in(ev, item)),
    }
}

/// Notes that a dtype comes from this value, in the user's call that is being evaluated.
pub(crate) fn note_dtype_from<'a>(ev: &mut Evaluator<'a>, val: &Val<'a>) {
    if unsized_int_in(ev, val).is_some() && !ev.follows_numba() {
        ev.inference.is_stale |= ev.inference.sized_calls.insert(ev.b.loc);
    }
}

/// Makes one of the user's calls for each size of such an `int` among its arguments, if that has turned out to matter.
pub(crate) fn call_for_each_size<'a>(
    ev: &mut Evaluator<'a>,
    callee: &Object,
    arguments: &Arguments<'a>,
) -> Outcome<Option<Val<'a>>> {
    if ev.is_in_library() || !ev.inference.sized_calls.contains(&ev.b.loc) {
        return Ok(None);
    }
    let Some(unsigned) = arguments.all().find_map(|val| unsized_int_in(ev, val)) else {
        return Ok(None);
    };
    let signed = ev.b.cast(unsigned, DType::I64);
    let is_large = ev.b.compare_with(Compare::Lt, signed, 0);
    let opening = Opening { mixing: Mixing::All, ..paths::open(ev) };
    let loc = ev.b.loc;
    let result = branches::choose_from(ev, opening, is_large, |ev, is_large| {
        let mut arguments = arguments.clone();
        let known = ev.identities.large_ints.len();
        if is_large {
            ev.identities.large_ints.push(unsigned);
        } else {
            for val in arguments.all_mut() {
                *val = with_int(val, unsigned, signed);
            }
        }
        ev.b.loc = loc;
        let result = ev.nested(|ev| ev.call_object(callee, arguments));
        ev.identities.large_ints.truncate(known);
        result
    });
    result.map(Some)
}

fn with_int<'a>(val: &Val<'a>, unsigned: Value, signed: Value) -> Val<'a> {
    match val {
        Val::Number(number) if number.python && number.real == unsigned => Val::int(signed),
        Val::Group(group @ (Group::Tuple | Group::List | Group::Instance(_)), items) => {
            Val::group(group.clone(), items.iter().map(|item| with_int(item, unsigned, signed)))
        }
        _ => val.clone(),
    }
}
