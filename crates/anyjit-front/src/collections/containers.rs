//! Containers: lists, dicts, sets and generators that live in the runtime's memory, behind a handle.

use anyjit_ir::{Binary, ContainerOp, HANDLE, Op, Type, Value};

use crate::collections::origins;
use crate::evaluator::Evaluator;
use crate::form::{ContainerKind, Group, Items};
use crate::value::queries::Container;
use crate::value::{Array, Val};

pub(crate) fn new_container<'a>(ev: &mut Evaluator<'a>, kind: ContainerKind, items: u32) -> Val<'a> {
    let value = ev.b.emit_one(Op::Container(ContainerOp::New), &[], Type::Array(HANDLE));
    let handle = Val::Array(Array::new(value, ev.b.bool(true)));
    Val::group(Group::Container(kind, Items::Inferred(items)), [handle])
}

pub(crate) fn empty_container<'a>(
    ev: &mut Evaluator<'a>,
    kind: ContainerKind,
    range: ruff_text_size::TextRange,
) -> Val<'a> {
    let items = ev.inference.variable_at(origins::origin_at(ev, range));
    new_container(ev, kind, items)
}

pub(crate) fn method(ev: &mut Evaluator, handle: Value, op: ContainerOp, operands: &[Value]) -> Value {
    ev.b.emit_one(Op::Container(op), &[&[handle], operands].concat(), Type::INDEX)
}

pub(crate) fn length_of(ev: &mut Evaluator, container: Container) -> Value {
    let length = method(ev, container.handle, ContainerOp::Length, &[]);
    // The builder learns its range from these.
    let length = ev.b.binary_with(Binary::Max, length, 0);
    ev.b.binary_with(Binary::Min, length, anyjit_ir::Interval::EXTENT.high as i64)
}

/// A number that no other container has.
pub(crate) fn identity_of(ev: &mut Evaluator, handle: Value) -> Value {
    method(ev, handle, ContainerOp::Method(anyjit_ir::Method::Identity), &[])
}
