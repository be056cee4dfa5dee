//! Containers: lists, dicts, sets and generators that live in the runtime's memory, behind a handle.

use anyjit_ir::{Binary, Const, ContainerOp, DType, HANDLE, Op, Type, Value};

use crate::evaluator::Evaluator;
use crate::value::{Array, Number, Val};
use crate::{ContainerKind, Group, Items, Text, library, symbol};

#[derive(Clone, Copy)]
pub(crate) struct Container {
    pub kind: ContainerKind,
    /// The variable for the type of its items.
    pub items: u32,
    pub handle: Value,
}

impl Val<'_> {
    pub fn as_container(&self) -> Option<Container> {
        let Self::Group(Group::Container(kind, Items::Inferred(items)), parts) = self else { return None };
        let Self::Array(handle) = parts[0] else { return None };
        Some(Container { kind: *kind, items: *items, handle: handle.value })
    }

    /// Whether it is a list, dict or set that is a container, or a view of such a dict.
    pub fn is_collection(&self) -> bool {
        self.as_container().is_some_and(|container| container.kind != ContainerKind::Generator)
            || matches!(self, Self::Group(Group::Instance(class), _) if &*class.name == library::DEFERRED)
    }

    /// Whether it is a structured array or one of its records.
    pub fn is_record(&self) -> bool {
        matches!(self, Self::Group(Group::Instance(class), _) if class.name.starts_with(library::RECORD_CLASSES))
    }

    pub fn is_string(&self) -> bool {
        matches!(self, Self::Str(_) | Self::Group(Group::Symbol, _))
    }
}

impl<'a> Evaluator<'a> {
    pub fn new_container(&mut self, kind: ContainerKind, items: u32) -> Val<'a> {
        let value = self.b.emit_one(Op::Container(ContainerOp::New), &[], Type::Array(HANDLE));
        let handle = Val::Array(Array::new(value, self.b.bool(true)));
        Val::group(Group::Container(kind, Items::Inferred(items)), [handle])
    }

    pub fn empty_container(&mut self, kind: ContainerKind, range: ruff_text_size::TextRange) -> Val<'a> {
        let items = self.inference.variable_at(self.origin_at(range));
        self.new_container(kind, items)
    }

    pub fn method(&mut self, handle: Value, op: ContainerOp, operands: &[Value]) -> Value {
        self.b.emit_one(Op::Container(op), &[&[handle], operands].concat(), Type::INDEX)
    }

    pub fn length_of(&mut self, container: Container) -> Value {
        let length = self.method(container.handle, ContainerOp::Length, &[]);
        // The builder learns its range from these.
        let length = self.b.binary_with(Binary::Max, length, 0);
        self.b.binary_with(Binary::Min, length, anyjit_ir::Interval::EXTENT.high as i64)
    }

    pub fn symbol_of(&mut self, text: &Text) -> Val<'a> {
        if !self.inference.strings.contains(text) {
            self.inference.strings.push(text.clone());
        }
        let value = self.b.constant(Const::int(DType::U64, symbol(text).into()));
        Val::group(Group::Symbol, [Val::Number(Number::real(DType::U64, false, value))])
    }
}
