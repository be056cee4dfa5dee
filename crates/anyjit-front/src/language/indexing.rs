//! Subscripts: items of tuples, and NumPy's basic indexing. The library does the advanced kind.

use std::slice::from_ref;

use anyjit_ir::{Binary, Compare, DType, Op, Type, Value, ViewAxis};

use crate::calls::overrides;
use crate::evaluator::{Evaluate, Evaluator};
use crate::flow::paths::{self, Mixing, Opening};
use crate::flow::{alternatives, branches, iterables};
use crate::form::Group;
use crate::language::{raising, reports, special};
use crate::numbers::conversion;
use crate::outcome::Outcome;
use crate::primitives::arrays;
use crate::unions::{self, splitting};
use crate::value::{Array, Val};
use crate::{empty_vectors, library};

/// The place that a basic index picks.
enum Selection {
    Element(Vec<Value>),
    View(Value),
}

/// `base[index]`, as it is written in the source.
pub(crate) fn subscript<'a>(ev: &mut Evaluator<'a>, base: &Val<'a>, index: &Val<'a>) -> Outcome<Val<'a>> {
    match overrides::override_syntax(ev, "operator.getitem", [base, index])? {
        Some(item) => Ok(item),
        None if takes_part(ev, base, index) => {
            empty_vectors::with_operands(ev, from_ref(base), &mut |ev, base| get_item(ev, &base[0], index))
        }
        None => get_item(ev, base, index),
    }
}

/// Whether the user's code takes a view of an array by more than integers, which no empty array has.
fn takes_part(ev: &Evaluator, base: &Val, index: &Val) -> bool {
    let parts = index.items().map_or(from_ref(index), |parts| parts);
    let has_integers_only = parts.iter().all(|part| matches!(part, Val::Number(_) | Val::Union(_)));
    !ev.is_in_library() && selects_a_view(base, index) && !has_integers_only
}

pub(crate) fn get_item<'a>(ev: &mut Evaluator<'a>, base: &Val<'a>, index: &Val<'a>) -> Outcome<Val<'a>> {
    if let Some(item) =
        unions::conversion::index_each(ev, base, index, &mut |ev, base, index| get_item(ev, &base, &index))?
    {
        return Ok(item);
    }
    match (base, index) {
        (Val::Array(array), _) if selects_a_view(base, index) => Ok(match select(ev, array.value, index)? {
            Selection::Element(indices) => Val::Number(conversion::read(ev, array.value, &indices)),
            Selection::View(value) => arrays::view_of(ev, array, value),
        }),
        _ if let Some(item) = special::call_special(ev, "__getitem__", [base, index])? => Ok(item),
        _ if base.is_record() => ev.call_library(library::RECORDS, "item_of", [base.clone(), index.clone()]),
        _ if base.as_handle().is_some() => {
            ev.call_library(library::CONTAINERS, "item_of", [base.clone(), index.clone()])
        }
        (Val::Group(Group::Dict(_), _), _) if index.is_run_time_text() => {
            ev.call_library(library::CONTAINERS, "item_of", [base.clone(), index.clone()])
        }
        _ if base.is_run_time_text() || needs_code_points(ev, base, index) => {
            ev.call_library(library::TEXT, "item_of", [base.clone(), index.clone()])
        }
        (Val::Object(class), Val::Group(Group::Slice | Group::Tuple, _))
            if conversion::as_dtype(base).is_some() =>
        {
            ev.call_library(library::TYPED, "array_type", [Val::Object(class.clone()), index.clone()])
        }
        (Val::Group(Group::Dict(names), vals), Val::Str(name)) => {
            match names.iter().position(|key| key == name) {
                Some(at) => Ok(vals[at].clone()),
                None => raising::exception(ev, "KeyError", "{}", from_ref(index))
                    .and_then(|error| raising::fail(ev, error)),
            }
        }
        (Val::Group(Group::Sequence, parts), Val::Number(_)) if ev.is_in_library() => {
            ev.call(&parts[1], [index.clone()])
        }
        (Val::Group(Group::FlatList, _), _) => {
            ev.call_library(library::LISTS, "item_of", [base.clone(), index.clone()])
        }
        (Val::Str(text), _) => {
            let letters: Vec<Val> = text.chars().map(|letter| Val::str(&letter.to_string())).collect();
            let picked = item_of(ev, &letters, index, "string")?;
            Ok(picked
                .items()
                .map_or(picked.clone(), |letters| crate::language::strings::concatenate(letters.to_vec())))
        }
        (Val::Group(Group::List, _), Val::Group(Group::Slice, bounds))
            if bounds.iter().any(|bound| !bound.same(&Val::None) && bound.as_const(&ev.b).is_none()) =>
        {
            ev.call_library(library::CONTAINERS, "sliced", [base.clone(), index.clone()])
        }
        (Val::Group(Group::List, items), Val::Group(Group::Slice, _)) => {
            let picked = item_of(ev, items, index, "list")?;
            Ok(Val::Group(Group::List, picked.items().expect("a slice gives a tuple").clone()))
        }
        (Val::Group(Group::Tuple, _), Val::Group(Group::Slice, bounds))
            if bounds.iter().all(|bound| bound.same(&Val::None)) =>
        {
            Ok(base.clone())
        }
        (Val::Group(group, items), _) if base.items().is_some() => {
            item_of(ev, items, index, if *group == Group::List { "list" } else { "tuple" })
        }
        _ => ev.call_named("operator.getitem", [base.clone(), index.clone()]),
    }
}

/// Whether a part of a constant string is too much to choose among constants.
fn needs_code_points(ev: &Evaluator, base: &Val, index: &Val) -> bool {
    const MAX_LETTERS: usize = 8;
    let is_known = |val: &Val| matches!(val, Val::None) || val.as_const(&ev.b).is_some();
    match (base, index) {
        (Val::Str(_), Val::Group(Group::Slice, bounds)) => !bounds.iter().all(is_known),
        (Val::Str(text), _) => !is_known(index) && text.len() > MAX_LETTERS,
        _ => false,
    }
}

pub(crate) fn set_item<'a>(
    ev: &mut Evaluator<'a>,
    base: &Val<'a>,
    index: &Val<'a>,
    val: Val<'a>,
) -> Outcome<()> {
    let mut store =
        |ev: &mut Evaluator<'a>, base, index| set_item(ev, &base, &index, val.clone()).map(|()| Val::None);
    if unions::conversion::index_each(ev, base, index, &mut store)?.is_some() {
        return Ok(());
    }
    if special::call_special(ev, "__setitem__", [base, index, &val])?.is_some() {
        return Ok(());
    }
    if base.is_record() {
        return ev.call_library(library::RECORDS, "store_item", [base.clone(), index.clone(), val]).map(drop);
    }
    if base.as_handle().is_some() || base.as_unboxed().is_some() {
        return ev
            .call_library(library::CONTAINERS, "store_item", [base.clone(), index.clone(), val])
            .map(drop);
    }
    let (Val::Array(array), true) = (base, selects_a_view(base, index) && !val.is_array_stand_in()) else {
        return ev.call_named("operator.setitem", [base.clone(), index.clone(), val]).map(drop);
    };
    check_writable(ev, *array, "assignment destination is read-only")?;
    match select(ev, array.value, index)? {
        Selection::Element(indices) => {
            let dtype = ev.b.dtype(array.value);
            let element = alternatives::with_each(ev, &val, &mut |ev, val| element_to_store(ev, val, dtype))?;
            let element = ev.number(&element)?;
            ev.b.write(array.value, &indices, &element.parts());
            Ok(())
        }
        Selection::View(value) => {
            let target = Val::Array(Array { value, ..*array });
            let mut store = |ev: &mut Evaluator<'a>, source: &[Val<'a>]| {
                splitting::split_pair(ev, target.clone(), source[0].clone(), &mut |ev, target, val| {
                    ev.call_library(library::ASSIGNMENT, "store", [target, val])
                })
            };
            empty_vectors::with_operands(ev, &[val], &mut store).map(drop)
        }
    }
}

fn element_to_store<'a>(ev: &mut Evaluator<'a>, val: Val<'a>, dtype: DType) -> Outcome<Val<'a>> {
    let number = match val {
        Val::Number(number) => number,
        _ => ev.call_library(library::ASSIGNMENT, "only_element", [val]).and_then(|val| ev.number(&val))?,
    };
    conversion::stored(ev, number, dtype).map(Val::Number)
}

pub(crate) fn check_writable(ev: &mut Evaluator, array: Array, message: &str) -> Outcome<()> {
    if array.frozen {
        return ev.refuse("compiled code cannot write to a global array", "pass the array as an argument");
    }
    raising::check(ev, array.writable, "ValueError", message, &[])
}

/// Whether this is basic indexing of an array.
pub(crate) fn selects_a_view(base: &Val, index: &Val) -> bool {
    let is_basic = |part: &Val| match part {
        Val::Number(number) => number.dtype != DType::Bool,
        Val::Union(union) => union.are_integers(),
        _ => matches!(part, Val::None | Val::Ellipsis | Val::Maybe(_) | Val::Group(Group::Slice, _)),
    };
    matches!(base, Val::Array(_)) && parts_of(index).iter().all(is_basic)
}

fn item_of<'a>(ev: &mut Evaluator<'a>, items: &[Val<'a>], index: &Val<'a>, kind: &str) -> Outcome<Val<'a>> {
    let count = ev.b.int(items.len() as i64);
    if let Val::Group(Group::Slice, parts) = index {
        let (start, step, length) = slice(ev, parts, count)?;
        let [start, step, length] =
            [start, step, length].map(|part| conversion::known_int(ev, &Val::int(part)));
        let start = start?;
        let step = step?;
        return Ok(Val::tuple((0..length?).map(|at| items[(start + at * step) as usize].clone())));
    }
    conversion::check_has_index(ev, index)?;
    let index = conversion::index_value(ev, index)?;
    let message = format!("{kind} index out of range");
    if items.is_empty() {
        return raising::exception(ev, "IndexError", &message, &[])
            .and_then(|error| raising::fail(ev, error));
    }
    let at = wrap_and_check(ev, index, count, &message, &[])?;
    pick(ev, items, 0, at)
}

/// The item at `at`, where `items` begins at `first`.
fn pick<'a>(ev: &mut Evaluator<'a>, items: &[Val<'a>], first: usize, at: Value) -> Outcome<Val<'a>> {
    if let [only] = items {
        return Ok(only.clone());
    }
    let (low, high) = items.split_at(items.len() / 2);
    let is_low = ev.b.compare_with(Compare::Lt, at, (first + low.len()) as i64);
    // Even in the library, the items may be the user's.
    let mixing = if ev.options().widens { Mixing::Promote } else { Mixing::Numbers };
    branches::choose_from(ev, Opening { mixing, ..paths::open(ev) }, is_low, |ev, truth| {
        if truth { pick(ev, low, first, at) } else { pick(ev, high, first + low.len(), at) }
    })
}

fn wrap_and_check<'a>(
    ev: &mut Evaluator<'a>,
    index: Value,
    count: Value,
    message: &str,
    payload: &[Val<'a>],
) -> Outcome<Value> {
    let zero = ev.b.int(0);
    let lowest = ev.b.sub(zero, count);
    let above = ev.b.compare(Compare::Le, lowest, index);
    let below = ev.b.compare(Compare::Lt, index, count);
    let is_inside = ev.b.and(above, below);
    raising::check(ev, is_inside, "IndexError", message, payload)?;
    Ok(ev.b.emit_one(Op::Index(None), &[index, count], Type::INDEX))
}

/// An index along an axis, wrapped, and checked unless the user has opted out.
pub(crate) fn checked_index(ev: &mut Evaluator, index: Value, extent: Value, axis: usize) -> Outcome<Value> {
    if !ev.options().boundscheck {
        return Ok(ev.b.emit_one(Op::Index(None), &[index, extent], Type::INDEX));
    }
    let message = format!("index {{}} is out of bounds for axis {axis} with size {{}}");
    let payload = [Val::int(index), Val::int(extent)];
    let error = raising::exception(ev, "IndexError", &message, &payload)?;
    if raising::catcher(ev, &error)?.is_some() || !ev.handling.is_empty() {
        return wrap_and_check(ev, index, extent, &message, &payload);
    }
    let (site, _) = reports::site(ev, &error)?;
    Ok(ev.b.emit_one(Op::Index(Some(site)), &[index, extent], Type::INDEX))
}

fn select<'a>(ev: &mut Evaluator<'a>, array: Value, index: &Val<'a>) -> Outcome<Selection> {
    let parts = parts_of(index);
    let extents = ev.b.shape(array);
    let used = parts.iter().filter(|part| !matches!(part, Val::None | Val::Ellipsis)).count();
    let ellipses = parts.iter().filter(|part| matches!(part, Val::Ellipsis)).count();
    if used > extents.len() || ellipses > 1 {
        let message = match ellipses {
            0 | 1 => format!(
                "too many indices for array: array is {}-dimensional, but {used} were indexed",
                extents.len()
            ),
            _ => "an index can only have a single ellipsis ('...')".into(),
        };
        return raising::exception(ev, "IndexError", &message, &[])
            .and_then(|error| raising::fail(ev, error));
    }
    let mut shape = Vec::new();
    let mut axes = Vec::<ViewAxis>::new();
    for part in parts.iter().chain((ellipses == 0).then_some(&Val::Ellipsis)) {
        match part {
            Val::None => shape.push(ev.b.int(1)),
            Val::Ellipsis => {
                for _ in used..extents.len() {
                    shape.push(extents[axes.len()]);
                    axes.push(ev.b.whole_axis(shape.len() - 1));
                }
            }
            Val::Group(_, bounds) => {
                let (start, step, length) = slice(ev, bounds, extents[axes.len()])?;
                axes.push(ViewAxis { start, step, walker: Some(shape.len() as u8) });
                shape.push(length);
            }
            _ => {
                let index = conversion::index_value(ev, part)?;
                let index = checked_index(ev, index, extents[axes.len()], axes.len())?;
                axes.push(ev.b.fixed_axis(index));
            }
        }
    }
    arrays::check_rank(ev, shape.len())?;
    Ok(match shape.is_empty() && ellipses == 0 {
        true => Selection::Element(axes.iter().map(|axis| axis.start).collect()),
        false => Selection::View(ev.b.view(array, &shape, &axes)),
    })
}

/// The start, step and length of a slice of an axis.
fn slice<'a>(ev: &mut Evaluator<'a>, parts: &[Val<'a>], extent: Value) -> Outcome<(Value, Value, Value)> {
    let mut given = [None; 3];
    for (value, part) in given.iter_mut().zip(parts).filter(|(_, part)| !matches!(part, Val::None)) {
        conversion::check_has_index(ev, part)?;
        *value = Some(conversion::index_value(ev, part)?);
    }
    let [start, stop, step] = given;
    let zero = ev.b.int(0);
    let one = ev.b.int(1);
    let step = step.unwrap_or(one);
    let moves = ev.b.compare_with(Compare::Ne, step, 0);
    raising::check(ev, moves, "ValueError", "slice step cannot be zero", &[])?;
    let b = &mut ev.b;
    let margin = |bound: Option<Value>, sign: i64| match bound {
        None => Some(0),
        Some(bound) => b
            .as_int(bound)
            .and_then(|bound| bound.checked_mul(sign))
            .filter(|margin| (1..1 << 32).contains(margin)),
    };
    // Trimming the ends gives every such slice of one axis a length that can be compared.
    if let (Some(head), Some(tail), true) =
        (margin(start.filter(|&start| start != zero), 1), margin(stop, -1), step == one)
    {
        let length = b.binary_with(Binary::Sub, extent, head + tail);
        let length = if head + tail == 0 { extent } else { b.binary(Binary::Max, length, zero) };
        return Ok((start.unwrap_or(zero), step, length));
    }
    let backwards = b.compare_with(Compare::Lt, step, 0);
    let minus_one = b.int(-1);
    let low = b.select(backwards, minus_one, zero);
    let high = b.add(extent, low);
    let ends = [b.select(backwards, high, low), b.select(backwards, low, high)];
    let [start, stop] = [(start, ends[0]), (stop, ends[1])].map(|(bound, end)| {
        let Some(bound) = bound else { return end };
        let is_negative = b.compare_with(Compare::Lt, bound, 0);
        let wrapped = b.add(bound, extent);
        let bound = b.select(is_negative, wrapped, bound);
        let bound = b.binary(Binary::Max, bound, low);
        b.binary(Binary::Min, bound, high)
    });
    if given[..2] == [None, None] && step == minus_one {
        return Ok((start, step, extent));
    }
    Ok((start, step, iterables::range_length(ev, start, stop, step)))
}

fn parts_of<'v, 'a>(index: &'v Val<'a>) -> &'v [Val<'a>] {
    match index {
        Val::Group(Group::Tuple, parts) => parts,
        _ => from_ref(index),
    }
}
