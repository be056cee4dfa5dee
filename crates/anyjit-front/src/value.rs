//! The values that the evaluator computes with: Python values whose numbers may be unknown.

pub(crate) mod queries;

use std::rc::Rc;

use anyjit_ir::{Builder, Const, DType, Kind, Type, Value};

use crate::form::{ContainerKind, Form, Group, python_type_name};
use crate::syntax::code::Code;
use crate::unions::Union;
use crate::world::{Object, ObjectKind, Text};

#[derive(Clone)]
pub(crate) enum Val<'a> {
    None,
    Ellipsis,
    Str(Text),
    DType(DType),
    Object(Object),
    Number(Number),
    Array(Array),
    Group(Group, Rc<[Val<'a>]>),
    Closure(Rc<Closure<'a>>),
    /// A value on some paths, and on the others `None` or unbound.
    Maybe(Rc<Maybe<'a>>),
    /// A number whose type differs by path.
    Union(Rc<Union<'a>>),
    Unbound,
    /// Paths met with values of these two types, which have no common one. Reading it is refused.
    Conflict(Rc<(String, String)>),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Number {
    /// A Python `int` is `I64`, or `U64` if it may need that.
    pub dtype: DType,
    pub python: bool,
    pub real: Value,
    pub imag: Option<Value>,
    /// The id of an `IntEnum` or of another subclass, if this is an instance of it on every path.
    pub enum_class: Option<u32>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Array {
    pub value: Value,
    /// A boolean, which is a constant unless paths met.
    pub writable: Value,
    /// It may be a global that compiled code must not store to.
    pub frozen: bool,
    pub object: ArrayObject,
    /// Its object id, if it has one.
    pub id: Option<Value>,
}

/// Which Python object an array is. The IR makes no difference between an array and a view of all of it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum ArrayObject {
    /// The one that was passed in, made, or read from a container.
    Original,
    /// The view with this number.
    View(u32),
    /// Paths have met.
    Unknown,
}

impl Array {
    pub fn new(value: Value, writable: Value) -> Self {
        Self { value, writable, frozen: false, object: ArrayObject::Original, id: None }
    }
}

pub(crate) struct Closure<'a> {
    pub code: Rc<Code<'a>>,
    pub frame: usize,
    pub defaults: Vec<(&'a str, Val<'a>)>,
}

pub(crate) struct Maybe<'a> {
    pub present: Value,
    pub value: Val<'a>,
    pub otherwise: Val<'a>,
}

impl Number {
    pub fn real(dtype: DType, python: bool, value: Value) -> Self {
        Self { dtype, python, real: value, imag: None, enum_class: None }
    }

    pub fn from_parts(dtype: DType, python: bool, parts: &[Value]) -> Self {
        Self { dtype, python, real: parts[0], imag: parts.get(1).copied(), enum_class: None }
    }

    pub fn map_values(self, change: &mut dyn FnMut(Value) -> Value) -> Self {
        Self { real: change(self.real), imag: self.imag.map(change), ..self }
    }

    pub fn parts(self) -> Vec<Value> {
        [self.real].into_iter().chain(self.imag).collect()
    }
}

impl<'a> Val<'a> {
    pub fn int(value: Value) -> Self {
        Self::Number(Number::real(DType::I64, true, value))
    }

    pub fn bool(value: Value) -> Self {
        Self::Number(Number::real(DType::Bool, true, value))
    }

    pub fn str(text: &str) -> Self {
        Self::Str(text.into())
    }

    pub fn group(group: Group, items: impl IntoIterator<Item = Self>) -> Self {
        Self::Group(group, items.into_iter().collect())
    }

    pub fn tuple(items: impl IntoIterator<Item = Self>) -> Self {
        Self::group(Group::Tuple, items)
    }

    pub fn ints(values: &[Value]) -> Self {
        Self::tuple(values.iter().map(|&value| Self::int(value)))
    }

    /// The items of a tuple, named or not, or of a list.
    pub fn items(&self) -> Option<&Rc<[Self]>> {
        match self {
            Self::Group(Group::Tuple | Group::List, items) => Some(items),
            Self::Group(Group::Instance(class), items) => {
                matches!(class.kind, ObjectKind::RecordClass { is_tuple: true, .. }).then_some(items)
            }
            _ => None,
        }
    }

    /// Whether it is the library's stand-in for something of NumPy's, such as `a.flat`.
    pub fn is_library_record(&self) -> bool {
        matches!(self, Self::Group(Group::Instance(class), _) if class.name.starts_with(crate::LIBRARY) && !class.name.starts_with(crate::STAND_INS))
            && self.items().is_none()
    }

    /// Whether its class may have special methods.
    pub fn is_user_record(&self) -> bool {
        self.class().is_some() && !self.is_library_record()
    }

    /// That of a record, an exception or an object.
    pub fn class(&self) -> Option<&Object> {
        if let Self::Group(Group::Instance(class) | Group::Attributes(class, _), _) = self {
            Some(class)
        } else {
            None
        }
    }

    pub fn as_const(&self, b: &Builder) -> Option<Const> {
        match self {
            Self::Number(Number { real, imag: None, .. }) => b.as_const(*real),
            _ => None,
        }
    }

    /// Whether both are the same value, as far as can be seen without running anything.
    pub fn same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::None, Self::None) | (Self::Ellipsis, Self::Ellipsis) | (Self::Unbound, Self::Unbound) => {
                true
            }
            (Self::Str(a), Self::Str(b)) => a == b,
            (Self::DType(a), Self::DType(b)) => a == b,
            (Self::Object(a), Self::Object(b)) => a.id == b.id,
            (Self::Number(a), Self::Number(b)) => a == b,
            (Self::Array(a), Self::Array(b)) => a == b,
            (Self::Group(a, x), Self::Group(b, y)) => {
                a == b && x.len() == y.len() && x.iter().zip(y.iter()).all(|(x, y)| x.same(y))
            }
            (Self::Closure(a), Self::Closure(b)) => Rc::ptr_eq(a, b),
            (Self::Maybe(a), Self::Maybe(b)) => Rc::ptr_eq(a, b),
            (Self::Union(a), Self::Union(b)) => Rc::ptr_eq(a, b),
            _ => false,
        }
    }

    /// Builds a value of this form, taking each number's parts and each array from `fill`.
    pub fn from_form(
        form: &Form,
        b: &mut Builder,
        fill: &mut impl FnMut(&mut Builder, Type) -> Value,
    ) -> Self {
        match form {
            Form::None => Self::None,
            Form::Ellipsis => Self::Ellipsis,
            Form::Str(text) => Self::Str(text.clone()),
            Form::DType(dtype) => Self::DType(*dtype),
            Form::Object(object) => Self::Object(object.clone()),
            &Form::Number { dtype, python } => {
                let parts: Vec<Value> =
                    (0..dtype.parts()).map(|_| fill(b, Type::Scalar(dtype.part()))).collect();
                Self::Number(Number::from_parts(dtype, python, &parts))
            }
            &Form::DerivedNumber(ref class, dtype) => {
                let parts: Vec<Value> =
                    (0..dtype.parts()).map(|_| fill(b, Type::Scalar(dtype.part()))).collect();
                let plain = Number::from_parts(dtype, true, &parts);
                Self::Number(Number { enum_class: Some(class.id), ..plain })
            }
            &Form::Array { ty, writable } => {
                Self::Array(Array::new(fill(b, Type::Array(ty)), b.bool(writable)))
            }
            Form::Group(Group::Hashed, parts) => {
                Self::from_form(&parts[0], b, fill);
                Self::from_form(&parts[1], b, fill)
            }
            Form::Group(group, items) => {
                Self::group(group.clone(), items.iter().map(|item| Self::from_form(item, b, fill)))
            }
            Form::Choice(forms) => {
                let tag = fill(b, Type::INDEX);
                let present = b.cast(tag, DType::Bool);
                let otherwise = Self::from_form(&forms[0], b, fill);
                let value = Self::from_form(&forms[1], b, fill);
                Self::Maybe(Rc::new(Maybe { present, value, otherwise }))
            }
            Form::Union(forms) => Union::from_forms(forms, b, fill).into_val(),
        }
    }

    /// Whether a group's outermost layer has a form.
    pub fn has_outer_form(&self) -> bool {
        match self {
            Self::Group(Group::Method | Group::Sequence, _) => false,
            Self::Group(Group::OneOf(all), _) => all.iter().all(|own| own.1.kind != ObjectKind::Closure),
            _ => !self.is_library_record(),
        }
    }

    /// Its form, unless it holds something that exists only inside compiled code.
    pub fn form(&self, b: &Builder) -> Option<Form> {
        Some(match self {
            Self::None => Form::None,
            Self::Ellipsis => Form::Ellipsis,
            Self::Str(text) => Form::Str(text.clone()),
            Self::DType(dtype) => Form::DType(*dtype),
            Self::Object(object) => Form::Object(object.clone()),
            &Self::Number(Number { enum_class: Some(class), dtype, .. }) => Form::member_of(class, dtype),
            Self::Union(union) => Form::Union(union.member_forms(b)),
            &Self::Number(Number { dtype, python, .. }) => Form::Number { dtype, python },
            Self::Array(array) => {
                Form::Array { ty: b.ty(array.value).array(), writable: b.as_int(array.writable) != Some(0) }
            }
            Self::Group(..) if !self.has_outer_form() => return None,
            Self::Group(group, items) => {
                Form::Group(group.clone(), items.iter().map(|item| item.form(b)).collect::<Option<_>>()?)
            }
            Self::Maybe(maybe) => Form::Choice(vec![maybe.otherwise.form(b)?, maybe.value.form(b)?]),
            Self::Closure(_) | Self::Unbound | Self::Conflict(_) => return None,
        })
    }

    /// Appends the values that fill the holes of its form.
    pub fn flatten(&self, b: &mut Builder, values: &mut Vec<Value>) {
        match self {
            Self::Number(number) => values.extend(number.parts()),
            Self::Array(array) => values.push(array.value),
            Self::Group(_, items) => items.iter().for_each(|item| item.flatten(b, values)),
            Self::Maybe(maybe) => {
                values.push(b.cast(maybe.present, DType::I64));
                maybe.value.flatten(b, values);
            }
            Self::Union(union) => union.flatten_as(&union.member_forms(b), b, values),
            _ => {}
        }
    }

    /// The same, with other IR values in it. It must have a form.
    pub fn map_values(&self, change: &mut dyn FnMut(Value) -> Value) -> Self {
        match self {
            Self::Number(number) => Self::Number(number.map_values(change)),
            Self::Array(array) => {
                let value = change(array.value);
                let writable = change(array.writable);
                Self::Array(Array { value, writable, id: array.id.map(change), ..*array })
            }
            Self::Group(group, items) => {
                Self::group(group.clone(), items.iter().map(|item| item.map_values(change)))
            }
            Self::Maybe(maybe) => Self::Maybe(Rc::new(Maybe {
                present: change(maybe.present),
                value: maybe.value.map_values(change),
                otherwise: maybe.otherwise.clone(),
            })),
            Self::Union(union) => Self::Union(Rc::new(union.map_values(change))),
            _ => self.clone(),
        }
    }

    /// Its type, in words for a message.
    pub fn describe(&self, b: &Builder) -> String {
        match (self.form(b), self) {
            (Some(form), _) => form.to_string(),
            (None, Self::Group(group, _)) => Form::Group(group.clone(), Vec::new()).to_string(),
            (None, _) => "function".into(),
        }
    }

    /// The dotted name of its class.
    pub fn class_name(&self) -> String {
        let builtin = match self {
            Self::Number(number) if number.python => python_type_name(number.dtype),
            Self::Number(number) => return format!("numpy.{}", number.dtype.name()),
            Self::Array(_) => return "numpy.ndarray".into(),
            Self::DType(_) => return "numpy.dtype".into(),
            Self::Group(Group::Instance(class) | Group::Attributes(class, _), _) => {
                return class.name.to_string();
            }
            Self::None => return "types.NoneType".into(),
            Self::Ellipsis => return "types.EllipsisType".into(),
            Self::Str(_) | Self::Group(Group::Text | Group::Symbol | Group::String, _) => "str",
            Self::Group(Group::Bytes, _) => "bytes",
            Self::Group(Group::Container(ContainerKind::Record, _), _) => "dict",
            Self::Group(Group::Container(ContainerKind::Generator, _), _) => {
                return "types.GeneratorType".into();
            }
            Self::Group(Group::Container(kind, _), _) => kind.name(),
            Self::Group(Group::Tuple, _) => "tuple",
            Self::Group(Group::List | Group::FlatList, _) => "list",
            Self::Group(Group::Dict(_), _) => "dict",
            Self::Group(Group::Closure(_), _) => return "types.FunctionType".into(),
            Self::Group(Group::Slice, _) => "slice",
            Self::Group(Group::Range { .. }, _) => "range",
            _ => "object",
        };
        format!("builtins.{builtin}")
    }

    /// Python's `isinstance`, for the class with this dotted name.
    pub fn is_instance(&self, class: &str) -> bool {
        let class = match class {
            "builtins.NoneType" => "types.NoneType",
            "builtins.generator" => "types.GeneratorType",
            "anyjit.typed.List" => "builtins.list",
            "anyjit.typed.Dict" => "builtins.dict",
            "builtins.ellipsis" => "types.EllipsisType",
            other => other,
        };
        if class == "builtins.object" || class == self.class_name() {
            return true;
        }
        if let Self::Union(union) = self {
            return union.members.iter().all(|member| union.value_of(member).is_instance(class));
        }
        let Self::Number(Number { dtype, python, .. }) = *self else {
            return class == "builtins.tuple"
                && self.items().is_some()
                && !matches!(self, Self::Group(Group::List, _));
        };
        let kind = dtype.kind();
        let is_abstract = python || kind != Kind::Bool;
        match class {
            "builtins.int" => python && kind == Kind::Bool,
            "builtins.float" => dtype == DType::F64,
            "builtins.complex" => dtype == DType::C128,
            "numbers.Number" | "numbers.Complex" => is_abstract,
            "numbers.Real" => is_abstract && kind <= Kind::Float,
            "numbers.Integral" | "numbers.Rational" => is_abstract && kind <= Kind::Signed,
            _ => !python && dtype_is_under(dtype, class),
        }
    }
}

/// Whether a dtype's scalar class is under one of NumPy's abstract classes.
pub(crate) fn dtype_is_under(dtype: DType, class: &str) -> bool {
    let kind = dtype.kind();
    match class.strip_prefix("numpy.").unwrap_or("") {
        "generic" => true,
        "number" => kind != Kind::Bool,
        "integer" => dtype.is_integer(),
        "signedinteger" => kind == Kind::Signed,
        "unsignedinteger" => kind == Kind::Unsigned,
        "inexact" => kind >= Kind::Float,
        "floating" => kind == Kind::Float,
        "complexfloating" => kind == Kind::Complex,
        name => name == dtype.name(),
    }
}
