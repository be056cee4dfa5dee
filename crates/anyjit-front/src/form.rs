//! Forms: how a Python value is split into numbers and arrays, and put together again.

use std::fmt::{self, Display, Formatter};
use std::sync::Arc;

use anyjit_ir::{ArrayType, DType, HANDLE, Kind, Layout, Type};
use serde::{Deserialize, Serialize};

use crate::unions::MemberType;
use crate::world::{Object, ObjectKind, Text};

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
    /// An instance of this subclass of a Python number, such as a member of an `IntEnum`, as the plain number.
    DerivedNumber(Object, DType),
    /// An `int64` that picks one of these numbers, then the holes of their [`Form::slots`].
    Union(Vec<Form>),
}

/// The kinds of value that are a fixed number of other values.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Group {
    Tuple,
    List,
    /// A list whose length is not a constant: the length, the arrays with its numbers, and a sample item.
    FlatList,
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
    /// A length, and a function from an index to an item. One whose end is found only by going through it
    /// has a third part: a function from a count of the items so far to the next, in a tuple, or to `None`.
    Sequence,
    /// A handle on something in the runtime's memory, which all that hold it see change.
    Container(ContainerKind, Items),
    /// A string that is known only at run time, as its [`symbol`].
    Symbol,
    /// The tag of one of these objects.
    OneOf(Arc<[(u32, Object)]>),
    /// An object id and a value, which stands for the object that was passed in if the id is positive.
    Identified,
    /// Among what is passed in, an instance of a subclass: the plain value that it computes as.
    Subclass,
    /// Among what is passed in, an array that is not contiguous and whose axes are not in C order.
    Permuted,
    /// Among results, an array that is a new object even if it shows all of an argument.
    View,
    /// Whether an array is writable, which is known only at run time, and the array.
    Flagged,
    /// Among results, an iterator over this tuple or list.
    Iterator,
    /// A union in a key, after words that depend on its value alone, so that `1` finds `1.0`. They are an `int64`, or
    /// else its nearest `complex128` and the low bits of its value if that is a whole number of up to 64 bits.
    Hashed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ContainerKind {
    List,
    /// Each item is a key and a value.
    Dict,
    /// Each item is a tuple of a key alone.
    Set,
    /// Its "item" has the function, and then for each place where it can stop the variables that it keeps.
    Generator,
}

/// The type of a container's items.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Items {
    /// Inside the front end: the number of a type that is still being inferred.
    Inferred(u32),
    /// A declared type never widens.
    Known { form: Box<Form>, declared: bool },
}

impl ContainerKind {
    pub const ALL: [Self; 4] = [Self::List, Self::Dict, Self::Set, Self::Generator];

    pub fn name(self) -> &'static str {
        ["list", "dict", "set", "generator"][self as usize]
    }
}

impl Form {
    /// The form of the items of a container that has never held one.
    pub const UNKNOWN: Self = Self::Choice(Vec::new());

    /// What a union with these members holds. For numbers that is its value in each of their dtypes, where a
    /// float counts as the integer 0.
    pub fn slots(members: &[Self]) -> Vec<Self> {
        let mut slots = Vec::new();
        for member in members {
            let slot = member
                .number_type()
                .map_or_else(|| member.clone(), |dtype| Self::Number { dtype, python: false });
            if !slots.contains(&slot) {
                slots.push(slot);
            }
        }
        slots
    }

    pub fn number_type(&self) -> Option<DType> {
        match *self {
            Self::Number { dtype, .. } | Self::DerivedNumber(_, dtype) => Some(dtype),
            _ => None,
        }
    }

    /// The members of a union, or any other form as the only one.
    pub fn members(&self) -> &[Self] {
        if let Self::Union(members) = self { members } else { std::slice::from_ref(self) }
    }

    /// A form for the numbers of both of these, each of which keeps its type.
    pub fn union_with(&self, other: &Self) -> Option<Self> {
        let mut members = [self.members(), other.members()].concat();
        if !members.iter().all(Self::is_scalar) {
            return None;
        }
        members.sort_by_key(|member| MemberType::of_form(member).map(MemberType::rank));
        members.dedup();
        Some(if members.len() == 1 { members.remove(0) } else { Self::Union(members) })
    }

    /// The form in which a container of this kind keeps such items: each union in a key is [`Group::Hashed`].
    pub fn laid_out_in(mut self, kind: ContainerKind) -> Self {
        if let (Self::Group(_, fields), ContainerKind::Dict | ContainerKind::Set) = (&mut self, kind) {
            fields[0].hash_unions();
        }
        self
    }

    fn hash_unions(&mut self) {
        let number = |dtype| Self::Number { dtype, python: false };
        let is_int64 =
            |member: &Self| member.number_type().is_some_and(|own| own.limits().within(DType::I64.limits()));
        match self {
            Self::Union(members) => {
                let hash = match members.iter().all(is_int64) {
                    true => number(DType::I64),
                    false => Self::Group(Group::Tuple, vec![number(DType::C128), number(DType::I64)]),
                };
                *self = Self::Group(Group::Hashed, vec![hash, self.clone()]);
            }
            Self::Group(_, parts) | Self::Choice(parts) => parts.iter_mut().for_each(Self::hash_unions),
            _ => {}
        }
    }

    pub fn container(kind: ContainerKind, items: Items) -> Self {
        Self::Group(Group::Container(kind, items), vec![Self::Array { ty: HANDLE, writable: true }])
    }

    pub fn symbol() -> Self {
        Self::Group(Group::Symbol, vec![Self::Number { dtype: DType::U64, python: false }])
    }

    /// This form after an object id.
    pub fn identified(self) -> Self {
        Self::Group(Group::Identified, vec![Self::Number { dtype: DType::I64, python: true }, self])
    }

    /// The form of the value itself, without what tells which object it is.
    pub fn without_id(&self) -> &Self {
        match self {
            Self::Group(
                Group::Identified
                | Group::Subclass
                | Group::Permuted
                | Group::View
                | Group::Flagged
                | Group::Hashed,
                parts,
            ) => &parts[parts.len() - 1],
            _ => self,
        }
    }

    pub fn is_permuted(&self) -> bool {
        matches!(self, Self::Group(Group::Permuted, _))
    }

    pub fn is_identified(&self) -> bool {
        matches!(self, Self::Group(Group::Identified, _))
    }

    /// Which of a key's words are not compared bit for bit, or `None` if it has too many words to say.
    pub fn key_masks(&self) -> Option<[u64; 3]> {
        fn find_ignored(form: &Form, is_ignored: &mut Vec<bool>) {
            match form {
                Form::Group(Group::Identified, parts) => {
                    is_ignored.push(true);
                    find_ignored(&parts[1], is_ignored);
                }
                Form::Union(_) => is_ignored.extend(form.holes().iter().map(|_| true)),
                Form::Group(_, parts) | Form::Choice(parts) => {
                    if matches!(form, Form::Choice(_)) {
                        is_ignored.push(false);
                    }
                    for part in parts.iter() {
                        find_ignored(part, is_ignored);
                    }
                }
                _ => is_ignored.extend(form.holes().iter().map(|_| false)),
            }
        }
        let mut is_ignored = Vec::new();
        let mut masks = [0; 3];
        find_ignored(self, &mut is_ignored);
        for (at, (hole, is_ignored)) in self.holes().into_iter().zip(is_ignored).enumerate() {
            let kinds = [is_ignored, hole == Type::Scalar(DType::F64), hole == Type::Scalar(DType::F32)];
            if let Some(kind) = kinds.iter().position(|&is_so| is_so) {
                masks[kind] |= 1u64.checked_shl(at as u32)?;
            }
        }
        Some(masks)
    }

    pub fn is_scalar(&self) -> bool {
        matches!(self, Self::Number { .. } | Self::DerivedNumber(..))
    }

    pub fn is_container(&self) -> bool {
        matches!(self, Self::Group(Group::Container(..), _))
    }

    /// The form of a container's items, outside the front end.
    pub fn item(&self) -> Option<&Self> {
        if let Self::Group(Group::Container(_, Items::Known { form, .. }), _) = self {
            Some(form)
        } else {
            None
        }
    }

    /// Whether it or a part of it passes a test. A container's parts are those of its items.
    pub fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self)
            || match (self.item(), self) {
                (Some(item), _) => item.any(test),
                (_, Self::Group(_, items) | Self::Choice(items) | Self::Union(items)) => {
                    items.iter().any(|item| item.any(test))
                }
                _ => false,
            }
    }

    /// The types of the IR values that fill it.
    pub fn holes(&self) -> Vec<Type> {
        match self {
            Self::Number { dtype, .. } | Self::DerivedNumber(_, dtype) => {
                vec![Type::Scalar(dtype.part()); dtype.parts()]
            }
            Self::Array { ty, .. } => vec![Type::Array(*ty)],
            Self::Group(_, items) => items.iter().flat_map(Self::holes).collect(),
            Self::Choice(forms) => {
                [Type::INDEX].into_iter().chain(forms.iter().flat_map(Self::holes)).collect()
            }
            Self::Union(members) => {
                [Type::INDEX].into_iter().chain(Self::slots(members).iter().flat_map(Self::holes)).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Its numbers, arrays and containers, each of which is one argument.
    pub fn leaves(&self) -> Vec<Self> {
        match self {
            Self::Number { .. }
            | Self::DerivedNumber(..)
            | Self::Array { .. }
            | Self::Group(Group::Container(..), _) => {
                vec![self.clone()]
            }
            Self::Group(_, items) => items.iter().flat_map(Self::leaves).collect(),
            _ => Vec::new(),
        }
    }

    /// Lets its arrays have any strides, as they do in results and between functions.
    pub(crate) fn forget_layouts(&mut self) {
        match self {
            Self::Array { ty, .. } => ty.layout = Layout::Strided,
            Self::Group(Group::Container(..), _) => {}
            Self::Group(_, items) | Self::Choice(items) | Self::Union(items) => {
                items.iter_mut().for_each(Self::forget_layouts)
            }
            _ => {}
        }
    }

    pub fn each_object(&mut self, visit: &mut impl FnMut(&mut Object)) {
        match self {
            Self::Object(object)
            | Self::DerivedNumber(object, _)
            | Self::Group(Group::Instance(object), _) => visit(object),
            Self::Group(Group::Container(_, Items::Known { form, .. }), _) => form.each_object(visit),
            Self::Group(Group::OneOf(objects), _) => {
                for (_, object) in Arc::make_mut(objects).iter_mut() {
                    visit(object);
                }
            }
            _ => {}
        }
        if let Self::Group(_, items) | Self::Choice(items) | Self::Union(items) = self {
            for item in items.iter_mut() {
                item.each_object(visit);
            }
        }
    }
}

impl Display for Form {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let list = |items: &[Form], gap| items.iter().map(Form::to_string).collect::<Vec<_>>().join(gap);
        match self {
            Self::None => write!(f, "None"),
            Self::Ellipsis => write!(f, "..."),
            Self::Str(_) | Self::Group(Group::Text | Group::Field(_) | Group::Symbol, _) => write!(f, "str"),
            Self::DType(dtype) => write!(f, "dtype({})", dtype.name()),
            Self::DerivedNumber(class, dtype) if class.name.is_empty() => {
                write!(f, "subclass of {}", python_type_name(*dtype))
            }
            Self::Object(object)
            | Self::DerivedNumber(object, _)
            | Self::Group(Group::Instance(object), _) => f.write_str(&object.display_name()),
            Self::Number { dtype, python: true } => f.write_str(python_type_name(*dtype)),
            Self::Number { dtype, .. } => write!(f, "np.{}", dtype.name()),
            Self::Array { ty, .. } => write!(f, "{}-d {} array", ty.rank, ty.dtype.name()),
            Self::Group(Group::Tuple, items) => write!(f, "tuple ({})", list(items, ", ")),
            Self::Group(Group::List | Group::FlatList, _) => write!(f, "list"),
            Self::Group(Group::Dict(_), _) => write!(f, "dict"),
            Self::Group(Group::Container(kind, _), _) => f.write_str(kind.name()),
            Self::Group(Group::OneOf(objects), _) => f.write_str(
                &objects.iter().map(|(_, object)| object.display_name()).collect::<Vec<_>>().join(" or "),
            ),
            Self::Group(Group::Slice, _) => write!(f, "slice"),
            Self::Group(Group::Range { .. }, _) => write!(f, "range"),
            Self::Group(Group::Method, _) => write!(f, "method"),
            Self::Group(Group::Sequence | Group::Iterator, _) => write!(f, "iterator"),
            Self::Group(
                Group::Identified
                | Group::Subclass
                | Group::Permuted
                | Group::View
                | Group::Flagged
                | Group::Hashed,
                _,
            ) => self.without_id().fmt(f),
            Self::Choice(forms) | Self::Union(forms) => f.write_str(&list(forms, " or ")),
        }
    }
}

impl Form {
    pub(crate) fn member_of(id: u32, dtype: DType) -> Self {
        Self::DerivedNumber(Object { id, name: "".into(), kind: ObjectKind::Named }, dtype)
    }
}

/// The number that stands for a string at run time. Stored code holds these, so the hash must never change.
pub fn symbol(text: &str) -> u64 {
    let hash = blake3::hash(text.as_bytes());
    u64::from_le_bytes(std::array::from_fn(|at| hash.as_bytes()[at]))
}

/// Why two strings with one symbol are refused. Every string that compiled code can hold is checked.
pub fn same_symbol(first: &str, second: &str) -> String {
    format!("compiled code cannot tell {first:?} from {second:?}, which have the same hash")
}

pub(crate) fn python_type_name(dtype: DType) -> &'static str {
    match dtype.kind() {
        Kind::Bool => "bool",
        Kind::Signed | Kind::Unsigned => "int",
        Kind::Float => "float",
        Kind::Complex => "complex",
    }
}

/// The object id of an array that stands for an empty vector of this dtype, as `empty_vectors.rs` describes.
pub(crate) fn id_of_empty_vector(dtype: DType) -> i64 {
    i64::MIN + dtype as i64
}

/// The dtype of the empty vector that an array with this object id stands for, if it does.
pub fn empty_vector_with_id(id: i64) -> Option<DType> {
    DType::ALL.into_iter().find(|&dtype| id_of_empty_vector(dtype) == id)
}
