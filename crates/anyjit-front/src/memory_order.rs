//! The order of an array's axes in memory, which NumPy gives to the arrays that it computes from it.
//!
//! It is known for a contiguous array and for each view of one. An array whose strides are known only at run time
//! is taken to be in C order, as slices of C arrays are, unless the function has *permuted* arrays. It has those once
//! any array in another order has been passed in with such strides, or has been given them.
//!
//! A result in an order that is found at run time cannot be fused. So it is first made in C order, as a *guess*, and
//! the function is specialised again with no guesses if the order of one may show.

use anyjit_ir::{Layout, Op, Value};

use crate::evaluator::Evaluator;
use crate::value::{Array, Val};

/// For each axis, a number that sorts as its stride does, or 0 if its extent is the constant 1.
pub(crate) fn stride_ranks(ev: &Evaluator, array: Value) -> Option<Vec<usize>> {
    let view = ev.b.view_parts(array);
    let base = ev.b.ty(view.as_ref().map_or(array, |view| view.base)).array();
    let rank_of = |axis: usize| if base.layout == Layout::F { axis + 1 } else { base.rank() - axis };
    // Asking for the extents would add statements, and the array may be from a block that has ended.
    let shape = match ev.b.definition(array) {
        Some((Op::Alloc | Op::Generate(_), shape) | (Op::View(_), [_, shape @ ..])) => shape,
        Some((Op::Restride, [_, _, shape @ ..])) => shape,
        _ => &[],
    };
    let mut ranks = vec![0; ev.b.ty(array).array().rank()];
    for axis in 0..base.rank() {
        let walker = view.as_ref().map_or(Some(axis), |view| view.axes[axis].walker.map(usize::from));
        if let Some(walker) = walker {
            let is_single = shape.get(walker).is_some_and(|&extent| ev.b.as_int(extent) == Some(1));
            ranks[walker] = if is_single { 0 } else { rank_of(axis) };
        }
    }
    let has_order = ranks.iter().filter(|&&rank| rank > 0).count() > 1;
    let may_be_permuted =
        has_order && base.layout == Layout::Strided && ev.inference.rely_on_permuted_arrays();
    let is_known = !may_be_permuted && !is_guessed(ev, array) && !is_unordered_window(ev, array);
    (!has_order || is_known).then_some(ranks)
}

pub(crate) fn is_window(ev: &Evaluator, array: Value) -> bool {
    ev.identities.windows.contains_key(&ev.b.view_parts(array).map_or(array, |view| view.base))
}

/// Whether only its strides tell the order of a window, or of a view of one.
///
/// A window's axes do not nest as a contiguous array's do. Two may have one stride, and a step may swap them.
pub(crate) fn is_unordered_window(ev: &Evaluator, array: Value) -> bool {
    let view = ev.b.view_parts(array);
    let base = view.as_ref().map_or(array, |view| view.base);
    let Some(&is_in_c_order) = ev.identities.windows.get(&base) else { return false };
    let axes = view.map(|view| view.axes).unwrap_or_default();
    let walked = || axes.iter().filter(|axis| axis.walker.is_some());
    let has_inner_step = walked().skip(1).any(|axis| !matches!(ev.b.as_int(axis.step), Some(1 | -1)));
    !is_in_c_order || has_inner_step || !walked().map(|axis| axis.walker).is_sorted()
}

pub(crate) fn is_guessed(ev: &Evaluator, array: Value) -> bool {
    ev.identities.guessed_orders.contains(&ev.b.view_parts(array).map_or(array, |view| view.base))
}

/// Whether the order of a result that follows this array's is to be guessed.
pub(crate) fn guesses_order_from(ev: &Evaluator, array: Value) -> bool {
    !ev.inference.shows_orders && stride_ranks(ev, array).is_none()
}

/// Notes that something may depend on an array's strides.
pub(crate) fn show_order(ev: &mut Evaluator, array: Value) {
    if is_guessed(ev, array) {
        ev.inference.is_stale |= !std::mem::replace(&mut ev.inference.shows_orders, true);
    }
}

pub(crate) fn is_in_c_order(ev: &Evaluator, array: Value) -> bool {
    stride_ranks(ev, array).is_some_and(|ranks| ranks.iter().filter(|&&rank| rank > 0).rev().is_sorted())
}

/// Notes that an array is about to become one whose strides are known only at run time.
pub(crate) fn forget_order(ev: &mut Evaluator, array: Value) {
    show_order(ev, array);
    if !is_in_c_order(ev, array) || is_window(ev, array) {
        ev.inference.note_permuted_array();
    }
}

/// Calls `forget_order` or `show_order` for each array in a value.
pub(crate) fn each_array<'a>(ev: &mut Evaluator<'a>, val: &Val<'a>, note: fn(&mut Evaluator<'a>, Value)) {
    match val {
        Val::Array(array) => note(ev, array.value),
        Val::Group(_, parts) => parts.iter().for_each(|part| each_array(ev, part, note)),
        Val::Maybe(maybe) => each_array(ev, &maybe.value, note),
        _ => {}
    }
}

/// A loop that is sure to run leaves an array as its last iteration does, which may be contiguous.
pub(crate) fn with_last_layout<'a>(ev: &mut Evaluator<'a>, after: Val<'a>, last: &Val<'a>) -> Val<'a> {
    let (Val::Array(array), Val::Array(last)) = (&after, last) else { return after };
    let own = ev.b.ty(array.value).array();
    let ty = ev.b.ty(last.value).array();
    if own == ty || ty.rank < 2 || !ev.inference.rely_on_permuted_arrays() {
        return after;
    }
    let shape = ev.b.shape(array.value);
    Val::Array(Array { value: ev.b.window(array.value, ty, &shape), ..*array })
}
