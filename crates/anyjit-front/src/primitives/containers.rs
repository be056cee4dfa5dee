//! The primitives on containers, with which the library gives them Python's methods.

use anyjit_ir::{ContainerOp, DType, Exit, HANDLE, Method, Op, Type};

use crate::collections::records;
use crate::collections::{containers, items, keys, origins};
use crate::evaluator::Evaluator;
use crate::flow::iterables;
use crate::form::{ContainerKind, Form, Items};
use crate::language::interrupts;
use crate::numbers::conversion;
use crate::outcome::{Outcome, Stop};
use crate::value::queries::Container;
use crate::value::{Array, Val};

pub(crate) fn container_primitive<'a>(
    ev: &mut Evaluator<'a>,
    name: &str,
    args: &[Val<'a>],
) -> Outcome<Option<Val<'a>>> {
    let container = args.first().and_then(Val::as_container);
    if let Some(Container { kind, items, .. }) = container.filter(|_| changes_items(name, args)) {
        ev.found.changed.push(Form::container(kind, Items::Inferred(items)));
    }
    Ok(Some(match (name, container, args) {
        ("new_container", _, [Val::Str(kind), sample @ ..]) => {
            let Some(kind) = ContainerKind::ALL.into_iter().find(|known| known.name() == &**kind) else {
                return Ok(None);
            };
            let items = match sample {
                [sample] => items::item_form(ev, sample).map(|form| ev.inference.declared(form))?,
                _ => ev.inference.variable_at(origins::origin_at(ev, ev.frame().at)),
            };
            containers::new_container(ev, kind, items)
        }
        ("new_dict", _, [pairs]) => {
            let origin = origins::origin_at(ev, ev.frame().at);
            let is_record = ev.inference.records.contains(&origin);
            let made = match is_record {
                true => records::dict_of_pairs(ev, origin, pairs)?,
                false => containers::empty_container(ev, ContainerKind::Dict, ev.frame().at),
            };
            Val::tuple([made, ev.bool(is_record)])
        }
        ("is_container", _, [_]) => ev.bool(container.is_some()),
        ("boxed", Some(_), [val]) => val.clone(),
        ("boxed", None, [val]) if val.as_unboxed().is_some() => return origins::refuse_unboxed(ev, val),
        ("length", Some(container), [_]) if container.kind != ContainerKind::Generator => {
            Val::int(containers::length_of(ev, container))
        }
        ("boxed", None, [val]) if val.is_record_dict() => val.clone(),
        ("length", None, [view]) if view.is_collection() => {
            let items = iterables::iterable(ev, view.clone())?;
            ev.call_named("builtins.len", [items])?
        }
        ("state_of", Some(container), [_]) => {
            Val::int(containers::method(ev, container.handle, ContainerOp::State, &[]))
        }
        ("is_typed", Some(container), [_]) => {
            let is_typed = ev.inference.rely_on(container.items) != Form::UNKNOWN;
            ev.bool(is_typed)
        }
        ("sample_of", Some(container), [_]) => {
            let form = ev.inference.rely_on(container.items);
            let mut parts = Vec::new();
            for ty in form.holes() {
                let is_handle = ty == Type::Array(HANDLE);
                parts.push(if is_handle {
                    ev.b.emit_one(Op::Container(ContainerOp::New), &[], ty)
                } else {
                    ev.placeholder(ty)
                });
            }
            let mut parts = parts.into_iter();
            let sample =
                Val::from_form(&form, &mut ev.b, &mut |_, _| parts.next().expect("each hole has a part"));
            ev.identities.detach_ids(&sample)
        }
        ("item_at", Some(container), [_, position]) => {
            let (form, position) = (items::layout_of(ev, container), conversion::index_value(ev, position)?);
            if form == Form::UNKNOWN {
                return Err(Stop::Left(Exit::Unreachable));
            }
            items::read_item(ev, container.handle, position, &form)
        }
        ("store_at" | "insert_at", Some(container), [_, position, item, count @ ..]) => {
            let (position, (_, parts)) =
                (conversion::index_value(ev, position)?, items::admit(ev, container, item)?);
            if name == "insert_at" {
                let count = match count.first() {
                    Some(count) => conversion::index_value(ev, count)?,
                    None => ev.b.int(1),
                };
                let words = ev.b.int(parts.len().max(1) as i64);
                interrupts::check_room(ev, DType::U64, &[count, words])?;
                items::make_room(ev, container.handle, Method::Insert, &parts, &[position, count]);
            }
            items::write_item(ev, container.handle, position, &parts);
            Val::None
        }
        ("put", Some(container), [_, entry]) => keys::put(ev, container, entry).map(|()| Val::None)?,
        ("find", Some(container), [_, key]) => Val::int(keys::find(ev, container, key)?),
        ("method", Some(container), [_, Val::Str(method), operands @ ..]) => {
            let Ok(op) = method.parse().map(ContainerOp::Method) else { return Ok(None) };
            let operands =
                operands.iter().map(|val| conversion::index_value(ev, val)).collect::<Outcome<Vec<_>>>()?;
            Val::int(containers::method(ev, container.handle, op, &operands))
        }
        ("was_passed", _, [val]) => ev.bool(ev.identities.id_of(val).is_some()),
        ("is_array_stand_in", _, [val]) => ev.bool(val.is_array_stand_in()),
        ("is_record", _, [val]) => ev.bool(val.is_record()),
        ("any_layout", _, [Val::Array(array)]) => {
            let zero = ev.b.int(0);
            let args = [vec![array.value, zero], ev.b.shape(array.value), ev.b.strides(array.value)].concat();
            let value = ev.b.emit_one(Op::Restride, &args, ev.b.ty(array.value).with_any_layout());
            Val::Array(Array { value, ..*array })
        }
        _ => return Ok(None),
    }))
}

fn changes_items(primitive: &str, args: &[Val]) -> bool {
    match (primitive, args) {
        ("method", [_, Val::Str(method), ..]) => {
            method.parse().is_ok_and(|own| ContainerOp::Method(own).changes())
        }
        _ => matches!(primitive, "store_at" | "insert_at" | "put"),
    }
}
