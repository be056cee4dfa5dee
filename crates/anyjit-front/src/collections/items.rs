//! Moving items in and out of containers, as words in the runtime's layout.

use anyjit_ir::{Binary, ContainerOp, DType, ItemLayout, Layout, Method, Op, Type, Value};

use crate::collections::{closures, containers, keys, origins};
use crate::evaluator::{Evaluate, Evaluator};
use crate::flow::{alternatives, variants};
use crate::form::ContainerKind;
use crate::form::{Form, Group};
use crate::language::{indexing, raising};
use crate::outcome::Outcome;
use crate::refusal::causes::Cause;
use crate::state::inference::Mismatch;
use crate::unions::Union;
use crate::value::Val;
use crate::value::queries::Container;
use crate::{identity, memory_order, repeats};

/// The form of something that is to be kept in a container.
pub(crate) fn stored_form<'a>(ev: &mut Evaluator<'a>, val: &Val<'a>) -> Outcome<Form> {
    let form = stored_form_without_id(ev, val)?;
    Ok(if ev.identities.id_of(val).is_some() { form.identified() } else { form })
}

fn stored_form_without_id<'a>(ev: &mut Evaluator<'a>, val: &Val<'a>) -> Outcome<Form> {
    match val {
        _ if val.as_unboxed().is_some() => origins::refuse_unboxed(ev, val),
        Val::Group(Group::Text | Group::Symbol, _) => Ok(Form::string()),
        Val::Closure(closure) => {
            ev.nested(|ev| closures::pack(ev, closure).and_then(|own| stored_form(ev, &own)))
        }
        Val::Group(group, items) if val.as_handle().is_none() && val.has_outer_form() => {
            let forms = items.iter().map(|item| stored_form(ev, item));
            Ok(Form::Group(group.clone(), forms.collect::<Outcome<_>>()?))
        }
        Val::Maybe(maybe) => {
            Ok(Form::Choice(vec![stored_form(ev, &maybe.otherwise)?, stored_form(ev, &maybe.value)?]))
        }
        _ => val.form(&ev.b).map_or_else(
            || {
                ev.refuse(
                    format!("this {} cannot be stored", ev.describe(val)),
                    "store numbers, arrays, strings or containers",
                )
            },
            Ok,
        ),
    }
}

/// `stored_form`, with room for any string where it has one.
pub(crate) fn item_form<'a>(ev: &mut Evaluator<'a>, item: &Val<'a>) -> Outcome<Form> {
    fn generalise(form: &mut Form) {
        match form {
            Form::Str(_) => *form = Form::string(),
            Form::Group(_, parts) | Form::Choice(parts) => parts.iter_mut().for_each(generalise),
            _ => {}
        }
    }
    let mut form = stored_form(ev, item)?;
    generalise(&mut form);
    Ok(form)
}

/// The form in which a container keeps its items.
pub(crate) fn layout_of(ev: &mut Evaluator, container: Container) -> Form {
    ev.inference.rely_on(container.items).laid_out_in(container.kind)
}

/// Widens a container's type for an item. Gives that type, and the item's parts in it.
pub(crate) fn admit<'a>(
    ev: &mut Evaluator<'a>,
    container: Container,
    item: &Val<'a>,
) -> Outcome<(Form, Vec<Value>)> {
    let form = item_form(ev, item)?;
    repeats::lose_track_of(ev, item);
    if let Err(Mismatch(old, new)) = ev.inference.widen_to_fit(container.items, &form) {
        if container.kind == ContainerKind::Dict
            && matches!(item.items().map(|pair| &pair[0]), Some(Val::Str(_)))
        {
            ev.inference.ask_for_records(container.items);
        }
        let holder = format!("this {}", container.kind.name());
        return ev.refuse_for(Cause::ItemConflict { holder, types: [old, new] });
    }
    let form = layout_of(ev, container);
    let mut parts = Vec::new();
    conform(ev, item, &form, &mut parts, &mut None)?;
    Ok((form, parts))
}

/// Appends the values that fill a form's holes. With `is_exact`, a number that does not fit clears that.
pub(crate) fn conform<'a>(
    ev: &mut Evaluator<'a>,
    val: &Val<'a>,
    form: &Form,
    parts: &mut Vec<Value>,
    is_exact: &mut Option<Value>,
) -> Outcome<()> {
    match (val, form) {
        (Val::Closure(closure), _) => {
            return closures::pack(ev, closure).and_then(|own| conform(ev, &own, form, parts, is_exact));
        }
        (Val::Maybe(maybe), Form::Choice(forms)) if maybe.otherwise.form(&ev.b).as_ref() == forms.first() => {
            parts.push(ev.b.cast(maybe.present, DType::I64));
            let first = parts.len();
            conform(ev, &maybe.value, &forms[1], parts, is_exact)?;
            // Equal keys must have equal words.
            for part in &mut parts[first..] {
                if let Type::Scalar(dtype) = ev.b.ty(*part) {
                    let zero = ev.b.zero(dtype);
                    *part = ev.b.select(maybe.present, *part, zero);
                }
            }
        }
        (_, Form::Choice(forms)) if !forms.is_empty() => {
            let is_present = val.form(&ev.b).as_ref() != forms.first();
            parts.push(ev.b.int(is_present.into()));
            match is_present {
                true => conform(ev, val, &forms[1], parts, is_exact)?,
                false => parts.extend(forms[1].holes().into_iter().map(|ty| ev.placeholder(ty))),
            }
        }
        (Val::Maybe(_), _) => {
            return raising::unwrap(ev, val.clone()).and_then(|val| conform(ev, &val, form, parts, is_exact));
        }
        (_, Form::Group(Group::Variant, forms))
            if let keys = forms.iter().map(Form::member_key).collect::<Vec<_>>()
                && variants::is_among(val, &keys) =>
        {
            for (form, key) in forms.iter().zip(keys) {
                conform(ev, &variants::part_for(val, key.as_ref()), form, parts, is_exact)?;
            }
        }
        (_, Form::Group(Group::Identified, forms)) => {
            parts.push(identity::id_or_zero(ev, Some(val)));
            conform(ev, val, &forms[1], parts, is_exact)?;
        }
        (Val::Number(_) | Val::Union(_), Form::Group(Group::Hashed, forms)) => {
            match forms[0] {
                Form::Number { .. } => conform(ev, val, &forms[0], parts, is_exact)?,
                _ => alternatives::with_each(ev, val, &mut keys::hashed_number)?.flatten(&mut ev.b, parts),
            }
            match is_exact {
                Some(_) => parts.extend(forms[1].holes().into_iter().map(|ty| ev.placeholder(ty))),
                None => conform(ev, val, &forms[1], parts, is_exact)?,
            }
        }
        (Val::Number(_) | Val::Union(_), _) if let Some(dtype) = form.number_type() => match is_exact {
            Some(is_exact) => {
                let mut found = Vec::new();
                alternatives::with_each(ev, val, &mut |ev, val| keys::as_key(ev, &val, dtype))?
                    .flatten(&mut ev.b, &mut found);
                *is_exact = ev.b.and(*is_exact, found[0]);
                parts.extend(&found[1..]);
            }
            None => parts.extend(ev.adapt_each(val, dtype)?.parts()),
        },
        (_, Form::Union(members)) if let Some(union) = Union::of(val, &mut ev.b) => {
            union.flatten_as(members, &mut ev.b, parts)
        }
        (Val::Array(array), Form::Array { ty, writable }) => {
            let own = ev.b.ty(array.value).array();
            if (own.dtype, own.rank) != (ty.dtype, ty.rank)
                || ![own.layout, Layout::Strided].contains(&ty.layout)
            {
                let cause = format!("this container holds only a contiguous {form}");
                return ev
                    .refuse(cause, "declare its arrays with any strides, as in float64[:], or store a copy");
            }
            if *writable {
                indexing::check_writable(
                    ev,
                    *array,
                    "a read-only array cannot be stored among writable ones",
                )?;
            }
            memory_order::show_order(ev, array.value);
            if ty.layout == Layout::Strided {
                memory_order::forget_order(ev, array.value);
            }
            parts.push(array.value);
        }
        (_, Form::Group(Group::String, _)) if val.is_instance("builtins.str") => {
            parts.push(ev.codes_of(val)?.value)
        }
        (Val::Object(object), Form::Group(Group::OneOf(_), _)) => {
            let tag = ev.inference.tag_of(object);
            parts.push(ev.b.int(tag.into()));
        }
        (Val::Group(Group::OneOf(_), _), Form::Group(Group::OneOf(_), _)) => val.flatten(&mut ev.b, parts),
        (Val::Group(Group::Container(..), _), Form::Group(Group::Container(..), _)) => {
            val.flatten(&mut ev.b, parts)
        }
        (Val::Group(group, items), Form::Group(other, forms))
            if items.len() == forms.len()
                && *group != Group::Variant
                && (group == other || val.items().is_some() && is_exact.is_some()) =>
        {
            for (item, form) in items.iter().zip(forms) {
                conform(ev, item, form, parts, is_exact)?;
            }
        }
        _ if val.form(&ev.b).as_ref() == Some(form) => {}
        _ => {
            let cause = format!("this container has {form} here, and not {}", ev.describe(val));
            return ev.refuse(cause, "keep its keys to one type, and its values to one");
        }
    }
    Ok(())
}

pub(crate) fn word_of(ev: &mut Evaluator, scalar: Value) -> Value {
    let bits = match ev.b.dtype(scalar) {
        DType::F64 => ev.b.emit_one(Op::Bitcast, &[scalar], Type::INDEX),
        DType::F32 => ev.b.emit_one(Op::Bitcast, &[scalar], Type::Scalar(DType::U32)),
        _ => scalar,
    };
    ev.b.cast(bits, DType::I64)
}

/// Calls a method that adds an item with these parts, and so must know their layout.
pub(crate) fn make_room(
    ev: &mut Evaluator,
    handle: Value,
    method: Method,
    parts: &[Value],
    operands: &[Value],
) -> Value {
    let layout = ItemLayout::of(&ev.b.types_of(parts));
    let sizes = [layout.words, layout.buffers].map(|size| ev.b.int(size as i64));
    containers::method(ev, handle, ContainerOp::Method(method), &[&sizes, operands].concat())
}

/// For each part of an item, the arguments that say where it is.
pub(crate) fn places(ev: &mut Evaluator, handle: Value, position: Value, types: &[Type]) -> Vec<Vec<Value>> {
    let layout = ItemLayout::of(types);
    let start = ev.b.binary_with(Binary::Mul, position, layout.words as i64);
    let mut buffer = 0;
    let mut word = layout.buffers;
    let place = |&ty: &Type| {
        let offsets = [word, buffer].into_iter().take(1 + usize::from(ty.is_array()));
        word += ItemLayout::words_of(ty);
        buffer += usize::from(ty.is_array());
        [handle]
            .into_iter()
            .chain(offsets.map(|at| ev.b.binary_with(Binary::Add, start, at as i64)))
            .collect()
    };
    types.iter().map(place).collect()
}

pub(crate) fn write_item(ev: &mut Evaluator, handle: Value, position: Value, parts: &[Value]) {
    let places = places(ev, handle, position, &ev.b.types_of(parts));
    write_parts(ev, ContainerOp::Set, &places, parts);
}

pub(crate) fn write_parts(ev: &mut Evaluator, set: ContainerOp, places: &[Vec<Value>], parts: &[Value]) {
    for (place, &part) in places.iter().zip(parts) {
        let stored = if ev.b.ty(part).is_array() { part } else { word_of(ev, part) };
        ev.b.effect(Op::Container(set), &[&place[..], &[stored]].concat());
    }
}

/// Stores the parts of an item that differ from those that it is known to have.
pub(crate) fn write_changes(
    ev: &mut Evaluator,
    handle: Value,
    position: Value,
    parts: &[Value],
    old: &[Value],
) {
    let places = places(ev, handle, position, &ev.b.types_of(parts));
    for at in (0..parts.len()).filter(|&at| old.get(at) != Some(&parts[at])) {
        write_parts(ev, ContainerOp::Set, &places[at..=at], &parts[at..=at]);
    }
}

pub(crate) fn read_item<'a>(ev: &mut Evaluator<'a>, handle: Value, position: Value, form: &Form) -> Val<'a> {
    let places = places(ev, handle, position, &form.holes());
    read_parts(ev, ContainerOp::Get, &places, form)
}

pub(crate) fn read_parts<'a>(
    ev: &mut Evaluator<'a>,
    get: ContainerOp,
    places: &[Vec<Value>],
    form: &Form,
) -> Val<'a> {
    let mut places = places.iter();
    let item = Val::from_form(form, &mut ev.b, &mut |b, ty| {
        let get = Op::Container(get);
        let place = places.next().expect("each hole has a place");
        let Type::Scalar(dtype) = ty else { return b.emit_one(get, place, ty) };
        let word = b.emit_one(get, place, Type::INDEX);
        let bits = if dtype == DType::F32 { b.cast(word, DType::U32) } else { word };
        if dtype.is_float() { b.emit_one(Op::Bitcast, &[bits], ty) } else { b.cast(bits, dtype) }
    });
    ev.identities.detach_ids(&item)
}
