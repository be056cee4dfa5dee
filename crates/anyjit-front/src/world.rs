//! The questions that the front end puts to Python, and their answers.
//!
//! Nothing else about the running program reaches the compiler, so a log of these is a complete
//! account of what compiled code depends on.

use std::sync::Arc;

use anyjit_ir::DType;
use serde::{Deserialize, Serialize};

use crate::form::Form;
use crate::syntax::source::SourcePosition;

pub type Text = Arc<str>;

pub trait World {
    fn ask(&mut self, question: &Question) -> Answer;
}

/// A Python object that the compiler knows by identity.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Object {
    /// Equal numbers mean the same object, within one `World`.
    pub id: u32,
    /// With its module in front, as in `numpy.sum`.
    pub name: Text,
    pub kind: ObjectKind,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ObjectKind {
    /// Written in Python, whether decorated or not.
    Function,
    /// One of the operations that the front end itself implements.
    Primitive,
    Ufunc {
        inputs: u8,
    },
    Extern(Arc<Extern>),
    ExceptionClass,
    /// A named tuple's class or a dataclass.
    RecordClass {
        fields: Arc<[Text]>,
        is_tuple: bool,
    },
    /// An attribute that is computed when read, such as `ndarray.T`.
    Property,
    /// An ordinary class, whose instances are their attributes.
    Class,
    /// Inside the front end, an inner function that is one of several.
    Closure,
    /// A module, a built-in function or any other class.
    Named,
    /// Any other value. Its name is its class's.
    Instance,
}

#[derive(Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Extern {
    pub symbol: Text,
    pub params: Vec<DType>,
    pub result: Option<DType>,
    pub device_only: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Question {
    /// A closure cell, global or built-in, as this function sees it.
    Global(Object, Text),
    Attribute(Object, Text),
    /// What the instances of a class get from it. A method comes with `None` for its instance, and a
    /// property's getter with `...`.
    Member(Object, Text),
    /// A method such as `__eq__`, if the user wrote it for this class. It is `...` if the class differs from a
    /// plain record there in some other way.
    SpecialMethod(Object, Text),
    /// The default of a named tuple's or a dataclass's field.
    FieldDefault(Object, Text),
    /// The default of a function's parameter.
    Default(Object, Text),
    /// A `Global`, `Attribute`, `Member` or `Default` that is not read in the usual way.
    Read(Reading, Box<Question>),
    /// The object with this dotted name.
    Import(Text),
    Definition(Object),
    /// The entries for a callee in the host's or the device's stack of tables. The library's are
    /// asked for apart from the user's, because they change only with the release.
    Overrides {
        callee: Object,
        device: bool,
        library: bool,
    },
    /// Runs a generator on these types, of which the last are passed by these names.
    Generate(Object, Vec<Form>, Vec<Text>),
    /// The default of a registered option.
    OptionDefault(Text),
    /// Whether the instances of a class, or the globals of a function or a module, are passed as this use needs. If not
    /// the answer is missing, and the call is made again once they are.
    Use(Object, Use),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Use {
    /// The answer is "own" if an instance may have this attribute, "class" if not, or "cached" for a `cached_property`.
    Read(Text),
    /// The answer is `None`, a property's setter, or for a module what `Global` gives.
    Assign(Text),
    /// Assigning to a function's global. The answer is the object whose attributes stand for those.
    Global(Text),
    /// Each instance needs a handle, to tell it from the others.
    Identify,
    /// All its attributes must be behind the handle.
    Box,
    /// The same, for all the attributes that its instances have, whether or not the code names them.
    Copy,
    /// Making an instance. The answer says whether it has a handle, which a dataclass may do without.
    Make,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Reading {
    /// The value that it had when it was first read, as in Numba.
    Once,
    /// With containers for its lists and dicts.
    Boxed,
}

#[derive(Clone, Debug, Serialize)]
pub enum Answer {
    Missing,
    /// Python raised.
    Failed {
        cause: String,
        help: String,
    },
    Constant(Arc<Constant>),
    Definition(Arc<Definition>),
    Overrides(Arc<[Override]>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Constant {
    pub form: Form,
    /// The bits of each number's parts, in the form's order. A number that is a hidden argument has none.
    pub bits: Vec<Option<u64>>,
    /// What stands for the place that it was read from, if it has parts or hidden arguments.
    pub label: Option<Object>,
    /// Whether stores to its arrays are refused.
    pub is_read_only: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Definition {
    pub source: SourcePosition,
    /// The parameters that have defaults.
    pub defaults: Vec<Text>,
    /// With none, the function takes its caller's.
    pub options: Option<Arc<Options>>,
    /// The types that the function's signatures declare for its parameters and its result.
    pub signatures: Vec<(Vec<Form>, Option<Form>)>,
    /// The user did not write it, so it stays out of messages.
    pub library: bool,
    /// Its rounding is part of its method, so `fastmath` must not touch it.
    pub exact: bool,
    /// It is the library's, but computes with the user's integers, which must not wrap.
    pub exact_integers: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Options {
    /// `None` if the decorator does not say. The function then has regions only when compiled for a device.
    pub parallel: Option<Parallel>,
    pub fastmath: bool,
    /// Sums and products may be re-associated, even without the rest of `fastmath`.
    pub reassociates: bool,
    /// Dividing Python's numbers by zero gives what NumPy's give.
    pub numpy_errors: bool,
    /// `math` and `cmath` raise their errors, where else they give NaN or inf.
    pub math_raises: bool,
    /// Python's integers are 64 bits and wrap.
    pub wraps: bool,
    /// The types of the variables that have been given one.
    pub locals: Vec<(Text, Form)>,
    pub boundscheck: bool,
    /// Scalar arithmetic is 64 bits wide, as in Numba.
    pub widens: bool,
    /// A call keeps the GIL, as under Numba's rules without `nogil`.
    pub holds_gil: bool,
    /// What `np.errstate` has NumPy do about each error, as `language/float_errors.rs` describes.
    pub float_errors: u16,
    /// It is a part of a function that `jit` has split, so Python must get exactly the values that its variables have.
    pub is_fragment: bool,
    /// The keys that back ends have registered, where the function sets them.
    pub registered: Vec<(Text, Constant)>,
}

/// Which constructs become regions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Parallel {
    pub loops: bool,
    pub expressions: bool,
    pub reductions: bool,
    pub assignments: bool,
}

impl Parallel {
    pub const ALL: Self = Self { loops: true, expressions: true, reductions: true, assignments: true };
    pub const NONE: Self = Self { loops: false, expressions: false, reductions: false, assignments: false };
}

#[derive(Clone, Debug, Serialize)]
pub struct Override {
    pub implementation: Object,
    /// How far down the stack its table is.
    pub depth: u32,
    pub consistent: bool,
    pub generated: bool,
    pub library: bool,
    /// Whether it also takes the place of the callee when Python calls that.
    pub covers_python: bool,
    /// For an override of a bound method, the first argument. The implementation does not get it.
    pub receiver: Option<Object>,
    /// With no annotations there is none.
    pub accepts: Option<Accepts>,
}

/// What one parameter takes. `None` is anything.
pub type Patterns = Option<Vec<Pattern>>;

/// The arguments that an override's annotations let in.
#[derive(Clone, Debug, Serialize)]
pub struct Accepts {
    pub positional: Vec<Patterns>,
    /// For each item of `*args`.
    pub more_positional: Patterns,
    pub keywords: Vec<(Text, Patterns)>,
    /// For each value of `**kwargs`.
    pub more_keywords: Patterns,
}

#[derive(Clone, Debug, Serialize)]
pub enum Pattern {
    Class(Text),
    Array { dtype: Option<DType>, rank: Option<u8> },
    Callable,
}

impl Object {
    /// The name as users write it.
    pub fn display_name(&self) -> String {
        if let Some(name) = crate::library::public_name(&self.name) {
            return name.into();
        }
        let name = self.name.strip_prefix("builtins.").unwrap_or(&self.name);
        name.strip_prefix("numpy.")
            .map_or(name.replace("_operator.", "operator."), |rest| format!("np.{rest}"))
    }
}

impl Question {
    pub fn each_object(&mut self, visit: &mut impl FnMut(&mut Object)) {
        match self {
            Self::Global(object, _)
            | Self::Attribute(object, _)
            | Self::Member(object, _)
            | Self::SpecialMethod(object, _)
            | Self::FieldDefault(object, _)
            | Self::Default(object, _)
            | Self::Use(object, _)
            | Self::Definition(object) => visit(object),
            Self::Read(_, question) => question.each_object(visit),
            Self::Overrides { callee, .. } => visit(callee),
            Self::Generate(generator, forms, _) => {
                visit(generator);
                for form in forms.iter_mut() {
                    form.each_object(visit);
                }
            }
            Self::Import(_) | Self::OptionDefault(_) => {}
        }
    }
}

impl Answer {
    pub fn each_object(&mut self, visit: &mut impl FnMut(&mut Object)) {
        let mut in_constant = |constant: &mut Constant| {
            constant.form.each_object(visit);
            if let Some(label) = &mut constant.label {
                visit(label);
            }
        };
        match self {
            Self::Missing | Self::Failed { .. } => {}
            Self::Constant(constant) => in_constant(Arc::make_mut(constant)),
            Self::Definition(definition) => {
                let Definition { options, .. } = Arc::make_mut(definition);
                let registered =
                    options.iter_mut().flat_map(|options| &mut Arc::make_mut(options).registered);
                for (_, constant) in registered {
                    in_constant(constant);
                }
            }
            Self::Overrides(entries) => {
                for entry in Arc::make_mut(entries) {
                    visit(&mut entry.implementation);
                    if let Some(receiver) = &mut entry.receiver {
                        visit(receiver);
                    }
                }
            }
        }
    }
}
