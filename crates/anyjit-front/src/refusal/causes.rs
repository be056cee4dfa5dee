//! The kinds of refusal, and what each says.

use std::fmt::{self, Display, Formatter};

use crate::world::{Object, ObjectKind, Text};

/// A cause has a variant of its own if some code acts on it, or if its advice depends on Python's objects.
#[derive(Clone, Debug)]
pub enum Cause {
    UndefinedName {
        name: Text,
        function: Object,
        locals: Vec<Text>,
    },
    NoAttribute {
        /// The value, as the user would describe it.
        value: String,
        /// The object that was searched: the value itself, or its class.
        owner: Object,
        name: Text,
    },
    /// No table has an entry for it, and it has no source.
    UnsupportedFunction(Object),
    /// It has entries, but none for these types.
    UnsupportedTypes {
        callee: Object,
        types: Vec<String>,
    },
    /// The arguments do not fit the parameters. `why` follows the callee's name.
    BadArguments {
        callee: Object,
        why: String,
    },
    UnsupportedStatement(Construct),
    /// A container or an attribute is given values of types that nothing can stand for both of.
    ItemConflict {
        holder: String,
        types: [String; 2],
    },
    /// A value has types on two paths that nothing can stand for both of.
    TypeConflict {
        value: String,
        types: [String; 2],
    },
    /// A list or dict that is a plain value would have to be a container. It may compile if it is passed as one.
    NeedsContainer {
        class: String,
    },
    /// The function is past a limit on the compiler's time and memory.
    TooLarge,
    /// It depends on code that has been refused, so it is never shown.
    FollowsRefusal,
    /// A rule of the evaluator, of the library or of Python's side, in its own words.
    Stated {
        cause: String,
        help: String,
    },
}

/// A kind of statement that does not compile.
#[derive(Clone, Copy, Debug)]
pub enum Construct {
    AsyncFunction,
    Class,
    Other,
}

impl Display for Cause {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::UndefinedName { name, .. } => write!(f, "`{name}` is not defined"),
            Self::NoAttribute { value, name, .. } => write!(f, "{value} has no attribute `{name}`"),
            Self::UnsupportedFunction(callee) if callee.kind == ObjectKind::Instance => {
                write!(f, "an instance of {} cannot be called here", callee.display_name())
            }
            Self::UnsupportedFunction(callee) => {
                write!(f, "{} is not supported in compiled code", callee.display_name())
            }
            // The user has never heard of the library's primitives.
            Self::UnsupportedTypes { callee, types } if callee.kind == ObjectKind::Primitive => {
                write!(f, "this call is not supported for ({})", types.join(", "))
            }
            Self::UnsupportedTypes { callee, types } => {
                write!(f, "{} is not supported for ({})", callee.display_name(), types.join(", "))
            }
            Self::BadArguments { callee, why } => write!(f, "{} {why}", callee.display_name()),
            Self::UnsupportedStatement(construct) => {
                write!(f, "{} is not supported in compiled code", construct.name_and_help().0)
            }
            Self::ItemConflict { holder, types: [first, second] } => {
                write!(f, "{holder} cannot hold both {first} and {second}")
            }
            Self::TypeConflict { value, types: [first, second] } => {
                write!(f, "{value} is {first} on one path and {second} on another")
            }
            Self::NeedsContainer { class } => write!(
                f,
                "this {class} cannot be changed or stored, because its items differ in type or it is read once"
            ),
            Self::TooLarge => {
                f.write_str("the function is too large once its calls and loops over tuples are expanded")
            }
            Self::FollowsRefusal => f.write_str("this depends on code that is refused"),
            Self::Stated { cause, .. } => f.write_str(cause),
        }
    }
}

impl Cause {
    /// The way out, as far as it can be told without looking at Python's objects.
    pub fn help(&self) -> String {
        match self {
            Self::UndefinedName { .. } => {
                "define or import it before the call, or pass it as an argument".into()
            }
            Self::NoAttribute { .. } => "check the name, and the type of what comes before the dot".into(),
            Self::UnsupportedFunction(_) => {
                "call it outside the compiled function, and pass the result as an argument".into()
            }
            Self::UnsupportedTypes { .. } => {
                "pass numbers or arrays, or make the call outside the compiled function".into()
            }
            Self::BadArguments { .. } => "give each of its parameters one value".into(),
            Self::UnsupportedStatement(construct) => construct.name_and_help().1.into(),
            Self::ItemConflict { .. } => "keep it to one type, or use a tuple".into(),
            Self::TypeConflict { .. } => {
                "give it one type on every path, or use a separate variable for each".into()
            }
            Self::NeedsContainer { class } => {
                format!(
                    "use a copy, made with {class}(...), or pass it as an argument with items of one type"
                )
            }
            Self::TooLarge => "call it in parts from Python, or loop over arrays".into(),
            Self::FollowsRefusal => "mend that code first".into(),
            Self::Stated { help, .. } => help.clone(),
        }
    }
}

impl Construct {
    fn name_and_help(self) -> (&'static str, &'static str) {
        match self {
            Self::AsyncFunction => {
                ("`async def`", "compile a plain function, and call it from the coroutine")
            }
            Self::Class => ("`class`", "define the class outside the function"),
            Self::Other => ("this statement", "move it outside the function"),
        }
    }
}
