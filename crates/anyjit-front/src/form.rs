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
    /// One of the program's own strings, as its place in the pool that [`symbols`] describes.
    Symbol,
    /// The tag of one of these objects.
    OneOf(Arc<[(u32, Object)]>),
    /// An instance of one of several classes. It has a [`Form::Choice`] of `None` and each, of which one is there.
    Variant,
    /// An inner function with its variables' values. The number is its place among those that inference knows.
    Closure(u32),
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
    /// Any string, as a dense vector of code points that never changes.
    String,
    /// The same for `bytes`.
    Bytes,
    /// An instance of an ordinary class: the attributes with these names, which the function never assigns, and then a
    /// handle on the others, if it has one.
    Attributes(Object, Arc<[Text]>),
    /// The one item of a record, with these fields. Those that may be absent come last, each as a [`Form::optional`].
    Fields(Arc<[Text]>),
    /// Among reports, an exception that Python must make while its text is still there. With no parts, the one so made.
    Raised,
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
    /// A dict with constant keys, as one item of [`Group::Fields`]. An optional field's tag orders it among the others.
    Record,
    /// The same, for an object's attributes.
    Attributes,
}

/// The type of a container's items.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Items {
    /// Inside the front end: the number of a type that is still being inferred.
    Inferred(u32),
    /// A declared type never widens.
    Known { form: Box<Form>, declared: bool },
    /// Among what is passed in, those of a class whose instances lead to each other. All of them have one type, which is
    /// wide enough for each form that is given.
    Linked(Option<Box<Form>>),
    /// Outside the front end, a container that may hold its own kind. Its form is at this place in a table.
    Recursive(u32),
}

/// What tells a member of a [`Group::Variant`] from the others.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum MemberKey {
    /// A class's id, the names of the plain attributes, and how many parts an instance has.
    Class(u32, Option<Arc<[Text]>>, usize),
    Closure(u32),
    /// All the objects that are known by their identity are one member.
    Objects,
}

impl MemberKey {
    pub fn of(group: &Group, parts: usize) -> Option<Self> {
        let (class, names) = match group {
            Group::OneOf(_) => return Some(Self::Objects),
            Group::Closure(number) => return Some(Self::Closure(*number)),
            Group::Attributes(class, names) => (class, Some(names.clone())),
            Group::Instance(
                class @ Object {
                    kind: ObjectKind::Class | ObjectKind::RecordClass { is_tuple: false, .. },
                    ..
                },
            ) => (class, None),
            _ => return None,
        };
        (!class.name.starts_with("anyjit.")).then_some(Self::Class(class.id, names, parts))
    }
}

impl ContainerKind {
    pub const ALL: [Self; 6] =
        [Self::List, Self::Dict, Self::Set, Self::Generator, Self::Record, Self::Attributes];

    pub fn name(self) -> &'static str {
        ["list", "dict", "set", "generator", "record", "attributes"][self as usize]
    }

    pub fn has_fields(self) -> bool {
        matches!(self, Self::Record | Self::Attributes)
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

    /// What tells it from a variant's other members, if it can be one.
    pub fn member_key(&self) -> Option<MemberKey> {
        match self.without_id() {
            Self::Object(_) => Some(MemberKey::Objects),
            Self::Group(group, parts) => MemberKey::of(group, parts.len()),
            Self::Choice(forms) => forms.get(1)?.member_key(),
            _ => None,
        }
    }

    /// The forms that a variant may have, or any other as the only one.
    pub fn variant_members(&self) -> Vec<&Self> {
        let Self::Group(Group::Variant, parts) = self else { return vec![self] };
        parts
            .iter()
            .filter_map(|part| if let Self::Choice(forms) = part { forms.get(1) } else { None })
            .collect()
    }

    /// A variant for the values of both forms, if they are of several classes. `merge` joins two of one class.
    pub fn variant_with<E>(
        &self,
        other: &Self,
        mut merge: impl FnMut(&Self, &Self) -> Result<Self, E>,
    ) -> Option<Result<Self, E>> {
        let all = [self.variant_members(), other.variant_members()].concat();
        let keys = all.iter().map(|form| form.member_key()).collect::<Option<Vec<_>>>()?;
        let mut distinct = keys.clone();
        distinct.sort();
        distinct.dedup();
        let member = |key: &MemberKey| {
            let mut alike = all.iter().zip(&keys).filter(|pair| pair.1 == key).map(|pair| *pair.0);
            let first = alike.next().cloned().unwrap_or(Self::UNKNOWN);
            Ok(Self::Choice(vec![Self::None, alike.try_fold(first, |merged, form| merge(&merged, form))?]))
        };
        if distinct.len() < 2 {
            return None;
        }
        Some(
            distinct
                .iter()
                .map(member)
                .collect::<Result<_, E>>()
                .map(|parts| Self::Group(Group::Variant, parts)),
        )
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

    pub fn string() -> Self {
        Self::Group(Group::String, vec![Self::Array { ty: ArrayType::dense(DType::U32, 1), writable: false }])
    }

    pub fn bytes() -> Self {
        Self::Group(Group::Bytes, vec![Self::Array { ty: ArrayType::dense(DType::U8, 1), writable: false }])
    }

    /// A field that may be absent.
    pub fn optional(self) -> Self {
        if self.if_optional().is_some() { self } else { Self::Choice(vec![Self::Ellipsis, self]) }
    }

    /// What an optional field holds when it is there.
    pub fn if_optional(&self) -> Option<&Self> {
        match self {
            Self::Choice(forms) if forms.first() == Some(&Self::Ellipsis) => forms.get(1),
            _ => None,
        }
    }

    /// The fields of either of two records. Only those that both begin with are sure to be there, and in that order.
    pub fn merge_fields<E>(
        (names, forms): (&[Text], &[Self]),
        (other_names, other_forms): (&[Text], &[Self]),
        mut merge: impl FnMut(&Self, &Self) -> Result<Self, E>,
    ) -> Result<Self, E> {
        let mut all_names = names.to_vec();
        all_names.extend(other_names.iter().filter(|name| !names.contains(name)).cloned());
        let mut fields = Vec::new();
        let mut is_required = true;
        for (at, name) in all_names.iter().enumerate() {
            let other = other_names.iter().position(|own| own == name).map(|at| &other_forms[at]);
            let both = [forms.get(at), other];
            is_required &= other_names.get(at) == Some(name)
                && both.iter().all(|form| form.is_some_and(|form| form.if_optional().is_none()));
            let field = match both.map(|form| form.map(|form| form.if_optional().unwrap_or(form))) {
                [Some(first), Some(second)] => merge(first, second)?,
                [first, second] => first.or(second).cloned().unwrap_or(Self::UNKNOWN),
            };
            fields.push(if is_required { field } else { field.optional() });
        }
        Ok(Self::Group(Group::Fields(all_names.into()), fields))
    }

    /// Whether it may hold an array whose elements can change.
    pub fn has_array(&self) -> bool {
        match (self.item(), self) {
            (Some(item), _) => item.has_array(),
            (_, Self::Array { .. }) => true,
            (_, Self::Group(Group::String | Group::Bytes | Group::Container(..), _)) => false,
            (_, Self::Group(_, parts) | Self::Choice(parts) | Self::Union(parts)) => {
                parts.iter().any(Self::has_array)
            }
            _ => false,
        }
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

    /// Which of a key's words are not compared bit for bit, as the runtime's `KeyMasks` has it, or `None` if it has too
    /// many words to say.
    pub fn key_masks(&self) -> Option<[u64; 5]> {
        const IGNORED: Option<usize> = Some(0);
        fn find_masks(form: &Form, masks: &mut Vec<Option<usize>>) {
            match form {
                Form::Group(Group::Identified, parts) => {
                    masks.push(IGNORED);
                    find_masks(&parts[1], masks);
                }
                Form::Union(_) => masks.extend(form.holes().iter().map(|_| IGNORED)),
                // The words are an address, a length and a stride.
                Form::Group(Group::String, _) => masks.extend([Some(3), None, IGNORED]),
                Form::Group(Group::Bytes, _) => masks.extend([Some(4), None, IGNORED]),
                Form::Group(_, parts) | Form::Choice(parts) => {
                    if matches!(form, Form::Choice(_)) {
                        masks.push(None);
                    }
                    parts.iter().for_each(|part| find_masks(part, masks));
                }
                _ => masks.extend(form.holes().into_iter().map(|hole| match hole {
                    Type::Scalar(DType::F64) => Some(1),
                    Type::Scalar(DType::F32) => Some(2),
                    _ => None,
                })),
            }
        }

        let mut of_words = Vec::new();
        let mut masks = [0; 5];
        find_masks(self, &mut of_words);
        for (at, mask) in of_words.into_iter().enumerate() {
            if let Some(mask) = mask {
                masks[mask] |= 1u64.checked_shl(at as u32)?;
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
        if let Self::Group(Group::Container(_, Items::Known { form, .. } | Items::Linked(Some(form))), _) =
            self
        {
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
        let mut holes = Vec::new();
        self.each_hole(&mut |hole| holes.push(hole));
        holes
    }

    pub fn each_hole(&self, visit: &mut impl FnMut(Type)) {
        match self {
            Self::Number { dtype, .. } | Self::DerivedNumber(_, dtype) => {
                (0..dtype.parts()).for_each(|_| visit(Type::Scalar(dtype.part())))
            }
            Self::Array { ty, .. } => visit(Type::Array(*ty)),
            Self::Group(_, items) => items.iter().for_each(|item| item.each_hole(visit)),
            Self::Choice(forms) => {
                visit(Type::INDEX);
                forms.iter().for_each(|form| form.each_hole(visit));
            }
            Self::Union(members) => {
                visit(Type::INDEX);
                Self::slots(members).iter().for_each(|slot| slot.each_hole(visit));
            }
            _ => {}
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
            Self::Group(Group::Container(..) | Group::String | Group::Bytes, _) => {}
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
            | Self::Group(Group::Instance(object) | Group::Attributes(object, _), _) => visit(object),
            Self::Group(Group::Container(_, Items::Known { form, .. } | Items::Linked(Some(form))), _) => {
                form.each_object(visit)
            }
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
            Self::Str(_) | Self::Group(Group::Text | Group::Field(_) | Group::Symbol | Group::String, _) => {
                write!(f, "str")
            }
            Self::Group(Group::Bytes, _) => write!(f, "bytes"),
            Self::Group(Group::Raised, _) => write!(f, "exception"),
            Self::DType(dtype) => write!(f, "dtype({})", dtype.name()),
            Self::DerivedNumber(class, dtype) if class.name.is_empty() => {
                write!(f, "subclass of {}", python_type_name(*dtype))
            }
            Self::Object(object)
            | Self::DerivedNumber(object, _)
            | Self::Group(Group::Instance(object) | Group::Attributes(object, _), _) => {
                f.write_str(&object.display_name())
            }
            Self::Number { dtype, python: true } => f.write_str(python_type_name(*dtype)),
            Self::Number { dtype, .. } => write!(f, "np.{}", dtype.name()),
            Self::Array { ty, .. } => write!(f, "{}-d {} array", ty.rank, ty.dtype.name()),
            Self::Group(Group::Tuple, items) => write!(f, "tuple ({})", list(items, ", ")),
            Self::Group(Group::List | Group::FlatList, _) => write!(f, "list"),
            Self::Group(
                Group::Dict(_) | Group::Fields(_) | Group::Container(ContainerKind::Record, _),
                _,
            ) => write!(f, "dict"),
            Self::Group(Group::Container(kind, _), _) => f.write_str(kind.name()),
            Self::Group(Group::OneOf(objects), _) => f.write_str(
                &objects.iter().map(|(_, object)| object.display_name()).collect::<Vec<_>>().join(" or "),
            ),
            Self::Group(Group::Variant, _) => {
                f.write_str(&list(&self.variant_members().into_iter().cloned().collect::<Vec<_>>(), " or "))
            }
            Self::Group(Group::Closure(_), _) => write!(f, "function"),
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

/// The number that stands for each of a program's strings. Their code points lie in one *pool*, in order, and the number
/// has a string's offset there above its length.
pub fn symbols(strings: &[Text]) -> impl Iterator<Item = (u64, &Text)> {
    strings.iter().scan(0, |offset, text| {
        let length = text.chars().count() as u64;
        let symbol = *offset << 32 | length;
        *offset += length;
        Some((symbol, text))
    })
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

/// The object id of a string or `bytes` that is one of NumPy's scalars.
pub const NUMPY_TEXT: i64 = i64::MIN + 64;

/// The dtype of the empty vector that an array with this object id stands for, if it does.
pub fn empty_vector_with_id(id: i64) -> Option<DType> {
    DType::ALL.into_iter().find(|&dtype| id_of_empty_vector(dtype) == id)
}
