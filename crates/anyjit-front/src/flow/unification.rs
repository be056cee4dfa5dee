//! Finding one type for the values that several paths bring to one place.

use std::rc::Rc;

use anyjit_ir::{ArrayType, DType, Layout, Type, Value};

use crate::collections::{lists, origins};
use crate::evaluator::Evaluator;
use crate::flow::paths::{self, Opening};
use crate::flow::variants;
use crate::form::Form;
use crate::form::{Group, Items};
use crate::language::symbols;
use crate::numbers::promotion::{default_of, promote};
use crate::outcome::Outcome;
use crate::refusal::causes::Cause;
use crate::unions::{self, Carrier};
use crate::value::{Array, ArrayObject, Maybe, Number, Val};
use crate::world::Object;
use crate::{identity, memory_order, repeats};

pub(crate) fn unify<'a>(
    ev: &mut Evaluator<'a>,
    vals: &[&Val<'a>],
    opening: Option<Opening>,
    fresh: &mut Vec<Value>,
) -> Result<Val<'a>, Rc<(String, String)>> {
    if let Some(Val::Conflict(conflict)) = vals.iter().find(|val| matches!(val, Val::Conflict(_))) {
        return Err(conflict.clone());
    }
    for absent in [Val::Unbound, Val::None] {
        let present: Vec<&Val> = vals.iter().filter_map(|val| present_part(val, &absent)).collect();
        if present.is_empty() {
            return Ok(absent);
        }
        if present.len() < vals.len() || vals.iter().any(|val| as_maybe(val, &absent).is_some()) {
            let flag = merge_values(ev, &[], Type::BOOL, None, fresh);
            let value = unify(ev, &present, opening, fresh)?;
            return Ok(Val::Maybe(Rc::new(Maybe { present: flag, value, otherwise: absent })));
        }
    }
    if let Some(columns) = variants::columns(vals) {
        let member = |column: &Vec<Val<'a>>| unify(ev, &column.iter().collect::<Vec<_>>(), opening, fresh);
        return Ok(Val::group(Group::Variant, columns.iter().map(member).collect::<Result<Vec<_>, _>>()?));
    }
    let id = merge_ids(ev, vals, opening, fresh);
    if needs_string(ev, vals) {
        let codes = merge_values(ev, &[], Form::string().holes()[0], None, fresh);
        let string = symbols::from_codes(ev, codes);
        return Ok(ev.identities.with_id(string, id));
    }
    let regrouped = common_group(ev, vals, opening);
    let regrouped: Option<Vec<&Val>> = regrouped.as_ref().map(|vals| vals.iter().collect());
    let unified = unify_present(ev, regrouped.as_deref().unwrap_or(vals), opening, fresh);
    if unified.is_err() && vals.iter().all(|val| val.as_unboxed().is_some()) {
        for val in vals.iter() {
            origins::ask_for_box(ev, val);
        }
    }
    let unified = ev.identities.with_id(unified?, id);
    ev.identities.merge_origins(&unified, vals);
    ev.iterators.inherit(&unified, vals);
    if vals.iter().any(|val| ev.identities.is_shared(val)) {
        ev.identities.share(&unified);
    }
    Ok(unified)
}

/// Whether these are strings that can meet only as code points.
fn needs_string<'a>(ev: &Evaluator<'a>, vals: &[&Val<'a>]) -> bool {
    let is_symbol = |val: &&Val| matches!(val, Val::Str(_) | Val::Group(Group::Symbol, _));
    vals.iter().all(|val| val.is_string() || matches!(val, Val::Group(Group::Text, _)))
        && !vals.iter().all(is_symbol)
        && vals.iter().any(|val| val.form(&ev.b) != vals[0].form(&ev.b))
}

fn merge_ids<'a>(
    ev: &mut Evaluator<'a>,
    vals: &[&Val<'a>],
    opening: Option<Opening>,
    fresh: &mut Vec<Value>,
) -> Option<Value> {
    let identified = vals.iter().find(|val| ev.identities.id_of(val).is_some())?;
    // Arrays of several dtypes become a union, which has no id.
    if matches!(identified, Val::Array(_)) && !vals.iter().all(|val| can_meet(ev, identified, val)) {
        return None;
    }
    let ids: Vec<Value> = vals.iter().map(|val| identity::id_or_zero(ev, Some(val))).collect();
    Some(merge_values(ev, &ids, Type::INDEX, opening, fresh))
}

fn unify_present<'a>(
    ev: &mut Evaluator<'a>,
    vals: &[&Val<'a>],
    opening: Option<Opening>,
    fresh: &mut Vec<Value>,
) -> Result<Val<'a>, Rc<(String, String)>> {
    if let Some(union) = unions::joins::unify_mixed(ev, vals, opening, fresh) {
        return Ok(union);
    }
    let first = vals[0];
    let is_flat_list =
        |val: &&Val<'a>| matches!(val, Val::Group(Group::FlatList, _)) || !can_meet(ev, first, val);
    if vals.iter().all(|val| val.as_list().is_some()) && vals.iter().any(is_flat_list) {
        let conflict = || {
            Rc::new((
                "a list of one length".into(),
                "one of another, of items that are not all numbers,".into(),
            ))
        };
        return lists::unify_lists(ev, vals, fresh).ok_or_else(conflict);
    }
    if let Some(other) = vals.iter().find(|other| !can_meet(ev, first, other)) {
        return Err(Rc::new((ev.describe(first), ev.describe(other))));
    }
    Ok(match first {
        Val::Number(_) => {
            let numbers =
                vals.iter().filter_map(|val| if let Val::Number(n) = val { Some(*n) } else { None });
            Val::Number(unify_numbers(ev, &numbers.collect::<Vec<_>>(), opening, fresh))
        }
        Val::Array(_) => {
            let arrays = vals.iter().filter_map(|val| if let Val::Array(a) = val { Some(*a) } else { None });
            Val::Array(unify_arrays(ev, &arrays.collect::<Vec<_>>(), opening, fresh))
        }
        Val::Group(group, items) => {
            let item = |val: &&'_ Val<'a>, at: usize| {
                if let Val::Group(_, items) = val { Some(items[at].clone()) } else { None }
            };
            let mut unified = Vec::new();
            for at in 0..items.len() {
                let column: Vec<Val> = vals.iter().filter_map(|val| item(val, at)).collect();
                unified.push(unify(ev, &column.iter().collect::<Vec<_>>(), opening, fresh)?);
            }
            Val::group(group.clone(), unified)
        }
        // Its frame's values would not be visible after the join.
        Val::Closure(closure) if opening.is_some_and(|opening| closure.frame >= opening.frames) => {
            return Err(Rc::new(("function".into(), "another function".into())));
        }
        _ => first.clone(),
    })
}

fn can_meet<'a>(ev: &Evaluator<'a>, a: &Val<'a>, b: &Val<'a>) -> bool {
    match (a, b) {
        (Val::Number(_), Val::Number(_)) => true,
        (Val::Array(a), Val::Array(b)) => {
            let a = ev.b.ty(a.value).array();
            let b = ev.b.ty(b.value).array();
            (a.dtype, a.rank) == (b.dtype, b.rank)
        }
        (Val::Group(a, x), Val::Group(b, y)) => a == b && x.len() == y.len(),
        _ => a.same(b),
    }
}

pub(crate) fn merge_values(
    ev: &mut Evaluator,
    values: &[Value],
    ty: Type,
    opening: Option<Opening>,
    fresh: &mut Vec<Value>,
) -> Value {
    if let (Some(opening), [first, rest @ ..]) = (opening, values)
        && rest.iter().all(|value| value == first)
        && ev.b.ty(*first) == ty
        && opening.carrier == Carrier::None
        && opening.sees(*first, &ev.b)
    {
        return *first;
    }
    fresh.push(ev.b.fresh(ty));
    fresh[fresh.len() - 1]
}

/// Numbers of one type, or else of the type of their sum.
fn unify_numbers(
    ev: &mut Evaluator,
    numbers: &[Number],
    opening: Option<Opening>,
    fresh: &mut Vec<Value>,
) -> Number {
    let is_strong = ev.follows_numba() && numbers.iter().any(|number| !number.python);
    let types = numbers.iter().map(|number| (number.dtype, number.python && !is_strong));
    let (mut dtype, python) = types.reduce(promote).expect("a join has a path");
    for number in numbers.iter().filter(|number| number.python) {
        if !constant_fits(ev, *number, dtype) {
            let widened = promote((dtype, false), (number.dtype, false)).0;
            dtype = if python { default_of(dtype) } else { widened };
        }
    }
    let ty = Type::Scalar(dtype.part());
    let reals: Vec<Value> = numbers.iter().map(|number| number.real).collect();
    let imags: Option<Vec<Value>> = numbers.iter().map(|number| number.imag).collect();
    let real = merge_values(ev, &reals, ty, opening, fresh);
    let imag = dtype.is_complex().then(|| merge_values(ev, &imags.unwrap_or_default(), ty, opening, fresh));
    let enum_class = numbers[0].enum_class.filter(|&own| numbers.iter().all(|n| n.enum_class == Some(own)));
    Number { dtype, python, real, imag, enum_class }
}

fn constant_fits(ev: &Evaluator, number: Number, dtype: DType) -> bool {
    number.parts().into_iter().filter_map(|part| ev.b.as_const(part)).all(|constant| {
        let exact = constant.as_f64();
        let stored = constant.cast(dtype.part()).as_f64();
        match constant.as_int() {
            Some(whole) => dtype.limits().contains(whole),
            None => exact.is_finite() == stored.is_finite() && (exact == 0.0) == (stored == 0.0),
        }
    })
}

pub(crate) fn unify_arrays(
    ev: &mut Evaluator,
    arrays: &[Array],
    opening: Option<Opening>,
    fresh: &mut Vec<Value>,
) -> Array {
    let values: Vec<Value> = arrays.iter().map(|array| array.value).collect();
    let first = ev.b.ty(values[0]).array();
    let agree = values.iter().all(|&value| ev.b.ty(value).array() == first);
    let ty = ArrayType { layout: if agree { first.layout } else { Layout::Strided }, ..first };
    let value = merge_values(ev, &values, Type::Array(ty), opening, fresh);
    if value != values[0] {
        let note =
            if ty.layout == Layout::Strided { memory_order::forget_order } else { memory_order::show_order };
        for &value in values.iter() {
            note(ev, value);
        }
    }
    let flags: Vec<Value> = arrays.iter().map(|array| array.writable).collect();
    let constants_only = Opening { values: 0, ..paths::open(ev) };
    let opening = opening.filter(|opening| opening.carrier == Carrier::None);
    let writable = merge_values(ev, &flags, Type::BOOL, opening.or(Some(constants_only)), fresh);
    let is_kept = arrays.iter().all(|array| (array.value, array.object) == (value, arrays[0].object));
    if !is_kept {
        for array in arrays.iter() {
            repeats::lose_track_of_view(ev, array);
        }
    }
    let object = if is_kept { arrays[0].object } else { ArrayObject::Unknown };
    Array { value, writable, frozen: arrays.iter().any(|array| array.frozen), object, id: None }
}

/// Whether two joins of the same position came to the same type.
pub(crate) fn same_type<'a>(ev: &Evaluator<'a>, a: &Val<'a>, b: &Val<'a>) -> bool {
    match (a, b) {
        _ if ev.identities.id_of(a).is_some() != ev.identities.id_of(b).is_some() => false,
        (Val::Number(a), Val::Number(b)) => {
            (a.dtype, a.python, a.enum_class) == (b.dtype, b.python, b.enum_class)
        }
        (Val::Array(a), Val::Array(b)) => {
            let key = |array: &Array| (ev.b.ty(array.value), ev.b.as_const(array.writable), array.frozen);
            key(a) == key(b)
        }
        (Val::Group(a, x), Val::Group(b, y)) => {
            a == b && x.len() == y.len() && x.iter().zip(y.iter()).all(|(x, y)| same_type(ev, x, y))
        }
        (Val::Maybe(a), Val::Maybe(b)) => a.otherwise.same(&b.otherwise) && same_type(ev, &a.value, &b.value),
        (Val::Union(a), Val::Union(b)) => unions::joins::same_members(ev, a, b),
        (Val::Conflict(_), Val::Conflict(_)) => true,
        _ => a.same(b),
    }
}

/// Refuses a value that paths could not agree on.
pub(crate) fn require_one_type<'a>(ev: &Evaluator<'a>, val: Val<'a>, what: &str) -> Outcome<Val<'a>> {
    let Val::Conflict(types) = val else { return Ok(val) };
    let types = [types.0.to_string(), types.1.to_string()];
    ev.refuse_for(Cause::TypeConflict { value: what.into(), types })
}

/// Brings containers or strings that differ to one group, so that they can meet.
fn common_group<'a>(
    ev: &mut Evaluator<'a>,
    vals: &[&Val<'a>],
    opening: Option<Opening>,
) -> Option<Vec<Val<'a>>> {
    if vals.iter().all(|val| val.is_string()) {
        let is_uniform =
            vals.iter().all(|val| val.same(vals[0])) || !vals.iter().any(|val| matches!(val, Val::Str(_)));
        let symbol = |val: &&Val<'a>| {
            if let Val::Str(text) = val { symbols::symbol_of(ev, text) } else { (*val).clone() }
        };
        return (!is_uniform).then(|| vals.iter().map(symbol).collect());
    }
    let Some(first) = vals.iter().find_map(|val| val.as_handle()) else {
        return as_alternatives(ev, vals, opening);
    };
    for val in vals.iter() {
        origins::ask_for_box(ev, val);
    }
    let all = vals.iter().map(|val| val.as_handle().filter(|own| own.kind == first.kind));
    let all = all.collect::<Option<Vec<_>>>().filter(|all| all.iter().any(|own| own.items != first.items))?;
    let items = all.iter().try_fold(first.items, |items, own| ev.inference.unite(items, own.items)).ok()?;
    let regroup = |val: &&Val<'a>| match val {
        Val::Group(_, handle) => {
            Some(Val::Group(Group::Container(first.kind, Items::Inferred(items)), handle.clone()))
        }
        _ => None,
    };
    vals.iter().map(regroup).collect()
}

/// Objects that differ, each as one of them all.
fn as_alternatives<'a>(
    ev: &mut Evaluator<'a>,
    vals: &[&Val<'a>],
    opening: Option<Opening>,
) -> Option<Vec<Val<'a>>> {
    let is_object = |val: &&Val| match val {
        // Its frame's values would not be visible after the join.
        Val::Closure(closure) => {
            opening.is_some_and(|own| closure.frame < own.frames) && closure.defaults.is_empty()
        }
        _ => matches!(val, Val::Object(_) | Val::Group(Group::OneOf(_), _)),
    };
    let are_objects = vals.iter().all(is_object);
    if !are_objects || vals.iter().all(|val| val.same(vals[0])) {
        return None;
    }
    let mut all = Vec::new();
    let mut tags = Vec::new();
    for val in vals {
        match val {
            _ if let Some(object) = as_object(ev, val) => {
                let tag = ev.inference.tag_of(&object);
                all.push((tag, object));
                tags.push(ev.int(tag.into()));
            }
            Val::Group(Group::OneOf(own), tag) => {
                all.extend(own.iter().cloned());
                tags.push(tag[0].clone());
            }
            _ => {}
        }
    }
    all.sort_by_key(|(tag, _)| *tag);
    all.dedup();
    let group = Group::OneOf(all.into());
    Some(tags.into_iter().map(|tag| Val::group(group.clone(), [tag])).collect())
}

/// What stands for a function or another object among several.
pub(crate) fn as_object<'a>(ev: &mut Evaluator<'a>, val: &Val<'a>) -> Option<Object> {
    match val {
        Val::Object(object) => Some(object.clone()),
        Val::Closure(closure) => Some(ev.known.object_for(closure)),
        _ => None,
    }
}

pub(crate) fn as_maybe<'v, 'a>(val: &'v Val<'a>, absent: &Val<'a>) -> Option<&'v Maybe<'a>> {
    match val {
        Val::Maybe(maybe) if maybe.otherwise.same(absent) => Some(maybe),
        _ => None,
    }
}

pub(crate) fn present_part<'v, 'a>(val: &'v Val<'a>, absent: &Val<'a>) -> Option<&'v Val<'a>> {
    as_maybe(val, absent).map(|maybe| &maybe.value).or((!val.same(absent)).then_some(val))
}
