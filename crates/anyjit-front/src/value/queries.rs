//! What kind of thing a value is, as the rules of several subjects need to know.

use std::rc::Rc;

use anyjit_ir::{Builder, Exact, Op, Value};
use num_bigint::BigInt;

use crate::form::{ContainerKind, Group, Items};
use crate::library;
use crate::value::{Maybe, Number, Val};
use crate::world::{Object, ObjectKind};

#[derive(Clone, Copy)]
pub(crate) struct Container {
    pub kind: ContainerKind,
    /// The variable for the type of its items.
    pub items: u32,
    pub handle: Value,
}

impl Val<'_> {
    /// A list, dict, set or generator that the runtime keeps.
    pub fn as_container(&self) -> Option<Container> {
        self.as_handle().filter(|own| !own.kind.has_fields())
    }

    /// A dict with constant keys that the runtime keeps, or an object's handle.
    pub fn as_record(&self) -> Option<Container> {
        match self {
            Self::Group(Group::Attributes(_, names), parts) => parts.get(names.len())?.as_handle(),
            _ => self.as_handle().filter(|own| own.kind.has_fields()),
        }
    }

    pub fn is_record_dict(&self) -> bool {
        matches!(self, Self::Group(Group::Container(ContainerKind::Record, _), _))
    }

    /// Whether it is an instance of an ordinary class.
    pub fn is_object(&self) -> bool {
        matches!(self, Self::Group(Group::Attributes(..), _))
    }

    /// Whether it is a string or `bytes` that is not a constant.
    pub fn is_run_time_text(&self) -> bool {
        matches!(self, Self::Group(Group::Symbol | Group::String | Group::Bytes | Group::Text, _))
    }

    pub fn as_handle(&self) -> Option<Container> {
        let Self::Group(Group::Container(kind, Items::Inferred(items)), parts) = self else { return None };
        let Self::Array(handle) = parts[0] else { return None };
        Some(Container { kind: *kind, items: *items, handle: handle.value })
    }

    /// Whether it is a list, dict or set that is a container, or a view of such a dict.
    pub fn is_collection(&self) -> bool {
        self.as_handle().is_some_and(|container| container.kind != ContainerKind::Generator)
            || matches!(self, Self::Group(Group::Instance(class), _) if &*class.name == library::DEFERRED)
    }

    /// Whether it is a structured array or one of its records.
    pub fn is_record(&self) -> bool {
        matches!(self, Self::Group(Group::Instance(class), _) if class.name.starts_with(library::RECORD_CLASSES))
    }

    /// Whether it stands in for an array, a scalar or a dtype that the IR has no type for.
    pub fn is_array_stand_in(&self) -> bool {
        matches!(self, Self::Group(Group::Instance(class), _) if class.name.starts_with(library::ARRAY_STAND_INS))
    }

    pub fn is_string(&self) -> bool {
        matches!(self, Self::Str(_) | Self::Group(Group::Symbol | Group::String, _))
    }
}

impl<'a> Val<'a> {
    pub fn as_list(&self) -> Option<&Rc<[Self]>> {
        if let Self::Group(Group::List | Group::FlatList, items) = self { Some(items) } else { None }
    }

    /// Visits each list in it, itself included.
    pub fn each_list(&self, visit: &mut impl FnMut(&Rc<[Self]>)) {
        if let Some(list) = self.as_list() {
            visit(list);
        }
        match self {
            Self::Group(_, items) => items.iter().for_each(|item| item.each_list(visit)),
            Self::Maybe(maybe) => maybe.value.each_list(visit),
            _ => {}
        }
    }
}

impl<'a> Val<'a> {
    /// The parts of a list or a dict that is a plain value.
    pub fn as_unboxed(&self) -> Option<&Rc<[Self]>> {
        if let Self::Group(Group::List | Group::FlatList | Group::Dict(_), items) = self {
            Some(items)
        } else {
            None
        }
    }

    pub fn has_origins(&self) -> bool {
        self.parts_with_origins().is_some()
    }

    pub fn parts_with_origins(&self) -> Option<&Rc<[Self]>> {
        match self {
            Self::Group(Group::Instance(class), fields) => {
                matches!(class.kind, ObjectKind::RecordClass { is_tuple: false, .. }).then_some(fields)
            }
            _ => self.as_unboxed(),
        }
    }
}

impl Val<'_> {
    /// Whether a use of it must go through [`Evaluator::with_each`].
    pub fn is_one_of(&self) -> bool {
        matches!(self, Self::Group(Group::OneOf(_) | Group::Variant, _) | Self::Union(_))
    }

    pub fn is_variant(&self) -> bool {
        matches!(self, Self::Group(Group::Variant, _))
    }

    /// The classes of the instances that a variant may be.
    pub fn member_classes(&self) -> Vec<Option<&Object>> {
        let Self::Group(Group::Variant, parts) = self else { return vec![self.class()] };
        parts
            .iter()
            .map(|part| if let Self::Maybe(maybe) = part { maybe.value.class() } else { None })
            .collect()
    }

    pub fn may_be_unbound(&self) -> bool {
        match self {
            Self::Maybe(maybe) => maybe.otherwise.same(&Self::Unbound),
            _ => matches!(self, Self::Unbound | Self::Conflict(_)),
        }
    }
}

impl Val<'_> {
    /// The plain `int` of a member, or any other value as it is.
    pub fn without_enum(self) -> Self {
        match self {
            Self::Number(number) => Self::Number(Number { enum_class: None, ..number }),
            other => other,
        }
    }

    /// A value as NumPy takes it. Only a plain `int` is weak in promotion, so a member is an `int64`.
    pub fn into_numpy_operand(self) -> Self {
        match self {
            Self::Number(number) if number.enum_class.is_some() => {
                Self::Number(Number { python: false, enum_class: None, ..number })
            }
            other => other,
        }
    }

    /// An operand, as the operator of another one takes it.
    pub fn beside(&self, other: &Self) -> Self {
        match other {
            Self::Array(_) | Self::Number(Number { python: false, .. }) => self.clone().into_numpy_operand(),
            _ => self.clone(),
        }
    }
}

/// A value with each of its parts changed.
pub(crate) fn map_parts<'a>(val: &Val<'a>, change: &mut dyn FnMut(&Val<'a>) -> Val<'a>) -> Val<'a> {
    match val {
        Val::Group(group, parts) => Val::group(group.clone(), parts.iter().map(change)),
        Val::Maybe(maybe) => Val::Maybe(Rc::new(Maybe {
            present: maybe.present,
            value: change(&maybe.value),
            otherwise: maybe.otherwise.clone(),
        })),
        _ => val.clone(),
    }
}

/// The value of a constant of over 64 bits.
pub(crate) fn large_constant(value: Value, b: &Builder) -> Option<BigInt> {
    let (Op::Exact(Exact::Large, _), words) = b.definition(value)? else { return None };
    let bytes = words.iter().filter_map(|&word| b.as_const(word)).flat_map(|word| word.raw().to_le_bytes());
    Some(BigInt::from_signed_bytes_le(&bytes.collect::<Vec<_>>()))
}
