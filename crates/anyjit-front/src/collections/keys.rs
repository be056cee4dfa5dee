//! The keys of dicts and sets, which the runtime finds by the first words of each entry.

use anyjit_ir::{Compare, Const, ContainerOp, DType, Method, Unary, Value};

use crate::collections::{containers, items};
use crate::evaluator::{Evaluate, Evaluator};
use crate::flow::branches;
use crate::form::Form;
use crate::form::Group;
use crate::language::{raising, special};
use crate::numbers::promotion::default_of;
use crate::numbers::{arithmetic, conversion};
use crate::outcome::Outcome;
use crate::value::queries::Container;
use crate::value::{Number, Val};
use crate::world::{ObjectKind, Use};

pub const NAN_KEY: &str = "NaN cannot be a key, or a member of a set, in compiled code";

/// Adds an entry, or replaces the value of the one with its key.
pub(crate) fn put<'a>(ev: &mut Evaluator<'a>, container: Container, entry: &Val<'a>) -> Outcome<()> {
    let (form, parts) = items::admit(ev, container, entry)?;
    let (key, masks) = key_words(ev, key_of_entry(&form), &parts)?;
    check_not_nan(ev, &parts[..key.len()])?;
    let operands = [&masks.map(|mask| ev.b.int(mask as i64))[..], &key].concat();
    let has_arrays = key.iter().any(|&part| ev.b.ty(part).is_array());
    let count = has_arrays.then(|| containers::length_of(ev, container));
    let position = items::make_room(ev, container.handle, Method::Claim, &parts, &operands);
    // A key that was there stays, as 0.0 does when -0.0 is stored to. A new one must take its references.
    if let Some(count) = count {
        let now = containers::length_of(ev, container);
        let is_new = ev.b.compare(Compare::Ne, now, count);
        branches::fork(ev, is_new, &mut |ev, is_new| {
            if is_new {
                let places = items::places(ev, container.handle, position, &ev.b.types_of(&parts));
                items::write_parts(ev, ContainerOp::Set, &places, &parts[..key.len()]);
            }
            Ok(Vec::new())
        })?;
    }
    items::write_changes(ev, container.handle, position, &parts, &parts[..key.len()]);
    Ok(())
}

pub(crate) fn find<'a>(ev: &mut Evaluator<'a>, container: Container, key: &Val<'a>) -> Outcome<Value> {
    let form = items::layout_of(ev, container);
    let missing = ev.b.int(-1);
    if form == Form::UNKNOWN {
        return Ok(missing);
    }
    let form = key_of_entry(&form);
    let key = if ev.inference.is_declared(container.items) { rounded(ev, key, form) } else { key.clone() };
    let mut parts = Vec::new();
    let mut is_exact = Some(ev.b.bool(true));
    items::conform(ev, &key, form, &mut parts, &mut is_exact)?;
    let (words, _) = key_words(ev, form, &parts)?;
    let position = containers::method(ev, container.handle, ContainerOp::Method(Method::Find), &words);
    Ok(is_exact.map_or(position, |is_exact| ev.b.select(is_exact, position, missing)))
}

/// A key with its numbers rounded to the floats that a container declares, as they are when it is stored.
fn rounded<'a>(ev: &mut Evaluator<'a>, key: &Val<'a>, declared: &Form) -> Val<'a> {
    match (key, declared) {
        (&Val::Number(number), &Form::Number { dtype, .. }) if dtype.is_float() && number.imag.is_none() => {
            Val::Number(conversion::cast(ev, number, dtype))
        }
        (Val::Union(union), &Form::Number { dtype, .. }) if dtype.is_float() && union.holds_numbers() => {
            Val::Number(union.view(dtype, &mut ev.b))
        }
        (Val::Group(group, items), Form::Group(_, forms)) if items.len() == forms.len() => {
            Val::group(group.clone(), items.iter().zip(forms).map(|(item, form)| rounded(ev, item, form)))
        }
        _ => key.clone(),
    }
}

/// The words of the key at the start of an entry's parts, and the masks that say how they compare.
fn key_words(ev: &mut Evaluator, key: &Form, parts: &[Value]) -> Outcome<(Vec<Value>, [u64; 5])> {
    let holes = key.holes();
    check_hashable(ev, key)?;
    special::check_plain_key(ev, key)?;
    let Some(masks) = key.key_masks() else {
        return ev.refuse("this key has more than 64 parts", "use a shorter one");
    };
    let word = |&part: &Value| if ev.b.ty(part).is_array() { part } else { items::word_of(ev, part) };
    Ok((parts[..holes.len()].iter().map(word).collect(), masks))
}

/// An object is found by its handle, so it must have nothing else.
fn check_hashable(ev: &mut Evaluator, key: &Form) -> Outcome<()> {
    match key {
        Form::Group(Group::String | Group::Bytes, _) => Ok(()),
        Form::Group(Group::Attributes(class, _), _) if class.kind == ObjectKind::Class => {
            special::check_plain(ev, class, &["__eq__", "__hash__"])?;
            ev.require_use(class, Use::Box).map(drop)
        }
        Form::Array { .. } | Form::Group(Group::Container(..) | Group::Attributes(..), _) => {
            ev.refuse(format!("{key} cannot be a key"), "use numbers, strings or tuples of them")
        }
        Form::Group(_, parts) | Form::Choice(parts) | Form::Union(parts) => {
            parts.iter().try_for_each(|part| check_hashable(ev, part))
        }
        _ => Ok(()),
    }
}

/// Python tells NaN keys apart by their identity, which numbers do not have here.
fn check_not_nan(ev: &mut Evaluator, key: &[Value]) -> Outcome<()> {
    for &part in key {
        if matches!(ev.b.ty(part), anyjit_ir::Type::Scalar(dtype) if dtype.is_float()) {
            let is_number = ev.b.compare(Compare::Eq, part, part);
            raising::check(ev, is_number, "ValueError", NAN_KEY, &[])?;
        }
    }
    Ok(())
}

/// Whether a number is exactly one of this dtype, and the number in that dtype.
pub(crate) fn as_key<'a>(ev: &mut Evaluator<'a>, val: &Val<'a>, dtype: DType) -> Outcome<Val<'a>> {
    let number = ev.number(val)?;
    let converted = conversion::cast(ev, number, dtype);
    let mut is_exact = ev.b.bool(true);
    if dtype != number.dtype {
        // Python compares exactly, where NumPy would round one to the other's type.
        for (at, part) in number.parts().into_iter().enumerate() {
            let other = converted.parts().get(at).copied().unwrap_or_else(|| ev.b.zero(DType::F64));
            let [a, b] = [part, other].map(|value| as_python_real(ev, value));
            let is_same = arithmetic::compare_numbers(ev, Compare::Eq, a, b)?;
            is_exact = ev.b.and(is_exact, is_same);
        }
    }
    Ok(Val::tuple([Val::bool(is_exact), Val::Number(converted)]))
}

fn as_python_real(ev: &mut Evaluator, value: Value) -> Number {
    let dtype = match ev.b.dtype(value) {
        DType::U64 => DType::U64,
        other => default_of(other),
    };
    Number::real(dtype, true, ev.b.cast(value, dtype))
}

/// The words by which any number is found, as [`Group::Hashed`](crate::Group::Hashed) has them.
pub(crate) fn hashed_number<'a>(ev: &mut Evaluator<'a>, val: Val<'a>) -> Outcome<Val<'a>> {
    let number = ev.number(&val)?;
    let nearest = conversion::cast(ev, number, DType::C128);
    let low_bits = match number.dtype.part().is_float() {
        true => low_bits_if_whole(ev, nearest.real),
        false => ev.b.cast(number.real, DType::I64),
    };
    Ok(Val::tuple([Val::Number(nearest), Val::int(low_bits)]))
}

fn low_bits_if_whole(ev: &mut Evaluator, value: Value) -> Value {
    let b = &mut ev.b;
    let [zero, half, span] =
        [0.0, 2f64.powi(63), 2f64.powi(64)].map(|own| b.constant(Const::float(DType::F64, own)));
    let whole = b.unary(Unary::Trunc, value);
    let lowest = b.unary(Unary::Neg, half);
    let tests = [(Compare::Eq, whole, value), (Compare::Le, lowest, value), (Compare::Lt, value, span)];
    let tests = tests.map(|(op, x, y)| b.compare(op, x, y));
    let fits = b.all_of(tests);
    let is_signed = b.compare(Compare::Lt, value, half);
    let wrapped = b.sub(value, span);
    let signed = b.select(is_signed, value, wrapped);
    let signed = b.select(fits, signed, zero);
    b.cast(signed, DType::I64)
}

fn key_of_entry(entry: &Form) -> &Form {
    let Form::Group(_, fields) = entry else { unreachable!("the library makes a tuple of each entry") };
    &fields[0]
}
