//! Forms: how a Python value is split into numbers and arrays, and put together again.

use std::fmt::{self, Display, Formatter};
use std::sync::Arc;

use anyjit_ir::{ArrayType, DType, Kind, Type};
use serde::{Deserialize, Serialize};

use crate::{Object, Text};

/// All that is known of a value at compile time. Its numbers and arrays are holes, filled in order.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Form {
    None,
    Ellipsis,
    Str(Text),
    DType(DType),
    Object(Object),
    Number {
        dtype: DType,
        python: bool,
    },
    Array {
        ty: ArrayType,
        writable: bool,
    },
    Group(Group, Vec<Form>),
    /// An `int64` that picks one of these, then the holes of them all.
    Choice(Vec<Form>),
}

/// The kinds of value that are a fixed number of other values.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Group {
    Tuple,
    List,
    /// A list whose length is not a constant: the length, the arrays with its numbers, and a sample item.
    Vector,
    /// Keyword arguments, with these names.
    Dict(Arc<[Text]>),
    Slice,
    Range {
        parallel: bool,
    },
    /// An exception, named tuple or dataclass: this class, called with the items.
    Instance(Object),
    /// The pieces of an f-string.
    Text,
    /// A value and its format, with a conversion such as `r`.
    Field(Option<char>),
    /// A function and its first argument.
    Method,
    /// A length, and a function from an index to an item.
    Sequence,
}

impl Form {
    /// The types of the IR values that fill it.
    pub fn holes(&self) -> Vec<Type> {
        match self {
            Self::Number { dtype, .. } => vec![Type::Scalar(dtype.part()); dtype.parts()],
            Self::Array { ty, .. } => vec![Type::Array(*ty)],
            Self::Group(_, items) => items.iter().flat_map(Self::holes).collect(),
            Self::Choice(forms) => {
                [Type::INDEX].into_iter().chain(forms.iter().flat_map(Self::holes)).collect()
            }
            _ => Vec::new(),
        }
    }

    pub fn each_object(&mut self, visit: &mut impl FnMut(&mut Object)) {
        match self {
            Self::Object(object) | Self::Group(Group::Instance(object), _) => visit(object),
            _ => {}
        }
        if let Self::Group(_, items) | Self::Choice(items) = self {
            items.iter_mut().for_each(|item| item.each_object(visit));
        }
    }
}

pub(crate) fn python_type_name(dtype: DType) -> &'static str {
    match dtype.kind() {
        Kind::Bool => "bool",
        Kind::Signed | Kind::Unsigned => "int",
        Kind::Float => "float",
        Kind::Complex => "complex",
    }
}

impl Display for Form {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let list = |items: &[Form], gap| items.iter().map(Form::to_string).collect::<Vec<_>>().join(gap);
        match self {
            Self::None => write!(f, "None"),
            Self::Ellipsis => write!(f, "..."),
            Self::Str(_) | Self::Group(Group::Text | Group::Field(_), _) => write!(f, "str"),
            Self::DType(dtype) => write!(f, "dtype({})", dtype.name()),
            Self::Object(object) | Self::Group(Group::Instance(object), _) => {
                f.write_str(&object.display_name())
            }
            Self::Number { dtype, python: true } => f.write_str(python_type_name(*dtype)),
            Self::Number { dtype, .. } => write!(f, "np.{}", dtype.name()),
            Self::Array { ty, .. } => write!(f, "{}-d {} array", ty.rank, ty.dtype.name()),
            Self::Group(Group::Tuple, items) => write!(f, "tuple ({})", list(items, ", ")),
            Self::Group(Group::List | Group::Vector, _) => write!(f, "list"),
            Self::Group(Group::Dict(_), _) => write!(f, "dict"),
            Self::Group(Group::Slice, _) => write!(f, "slice"),
            Self::Group(Group::Range { .. }, _) => write!(f, "range"),
            Self::Group(Group::Method, _) => write!(f, "method"),
            Self::Group(Group::Sequence, _) => write!(f, "iterator"),
            Self::Choice(forms) => f.write_str(&list(forms, " or ")),
        }
    }
}
