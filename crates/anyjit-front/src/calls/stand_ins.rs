//! Which calls go to the library's rules for the arrays that the IR has no type for, such as those of `float16`.

use crate::arguments::Arguments;
use crate::evaluator::Evaluator;
use crate::form::{ContainerKind, Form, Group};
use crate::library;
use crate::numbers::conversion;
use crate::value::Val;
use crate::world::{Object, ObjectKind};

/// The functions that take a dtype, with its position.
const TAKE_DTYPES: [(&str, usize); 17] = [
    ("arange", 3),
    ("array", 1),
    ("asanyarray", 1),
    ("asarray", 1),
    ("astype", 1),
    ("dtype", 0),
    ("empty", 1),
    ("empty_like", 1),
    ("frombuffer", 1),
    ("full", 2),
    ("full_like", 2),
    ("ndarray.astype", 1),
    ("ndarray.view", 1),
    ("ones", 1),
    ("ones_like", 1),
    ("zeros", 1),
    ("zeros_like", 1),
];

/// The functions that make an array of text of the strings at this position.
const TAKE_TEXT: [(&str, usize); 7] =
    [("argsort", 0), ("array", 0), ("asarray", 0), ("full", 1), ("sort", 0), ("unique", 0), ("where", 1)];

const CLASSES: [&str; 7] = [
    "builtins.bytes",
    "builtins.str",
    "numpy.bytes_",
    "numpy.datetime64",
    "numpy.float16",
    "numpy.str_",
    "numpy.timedelta64",
];

pub(crate) fn has_rules<'a>(ev: &mut Evaluator<'a>, callee: &Object, arguments: &Arguments<'a>) -> bool {
    let name = &*callee.name;
    if matches!(name, "builtins.isinstance" | "builtins.type") {
        return arguments.positional.first().is_some_and(Val::is_array_stand_in);
    }
    let is_numeric = match callee.kind {
        ObjectKind::Ufunc { .. } => true,
        ObjectKind::Named | ObjectKind::Instance => {
            ["numpy.", "operator.", "math."].iter().any(|module| name.starts_with(module))
                && !name.starts_with("numpy.ma.")
                && !matches!(name, "operator.is_" | "operator.is_not" | "operator.not_" | "operator.truth")
        }
        _ => false,
    };
    if !is_numeric {
        return false;
    }
    let position_in = |table: &[(&str, usize)]| {
        table.iter().find(|(own, _)| name.strip_prefix("numpy.") == Some(own)).map(|&(_, at)| at)
    };
    let dtype = position_in(&TAKE_DTYPES).and_then(|at| {
        let named = arguments.keywords.iter().find(|(keyword, _)| &**keyword == "dtype");
        named.map(|(_, val)| val).or(arguments.positional.get(at))
    });
    let text = position_in(&TAKE_TEXT).and_then(|at| arguments.positional.get(at));
    dtype.is_some_and(is_special_dtype)
        || text.is_some_and(|val| holds(ev, val, is_text))
        || arguments.all().any(|val| holds(ev, val, is_stand_in))
}

fn is_special_dtype(val: &Val) -> bool {
    match val {
        Val::Str(_) => conversion::as_dtype(val).is_none(),
        Val::Object(class) => CLASSES.contains(&&*class.name),
        _ => false,
    }
}

fn is_text(form: &Form) -> bool {
    matches!(form, Form::Str(_) | Form::Group(Group::String | Group::Symbol | Group::Bytes | Group::Text, _))
}

fn is_stand_in(form: &Form) -> bool {
    matches!(form, Form::Group(Group::Instance(class), _) if class.name.starts_with(library::ARRAY_STAND_INS))
}

/// Whether a value passes a test, or an item of its tuples and lists does. The test looks only at the outer layer.
fn holds<'a>(ev: &mut Evaluator<'a>, val: &Val<'a>, test: fn(&Form) -> bool) -> bool {
    match val {
        Val::Group(Group::Tuple | Group::List, items) => items.iter().any(|item| holds(ev, item, test)),
        _ if let Some(list) = val.as_container().filter(|own| own.kind == ContainerKind::List) => {
            test(ev.inference.rely_on(list.items).without_id())
        }
        Val::Group(group, _) => test(&Form::Group(group.clone(), Vec::new())),
        Val::Str(text) => test(&Form::Str(text.clone())),
        _ => false,
    }
}
