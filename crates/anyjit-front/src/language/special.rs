//! The special methods that the user's named tuples, dataclasses and exceptions define for themselves.
//!
//! Each piece of syntax asks here before it gives a record the meaning of a plain tuple.

use crate::arguments::Arguments;
use crate::evaluator::{Evaluate, Evaluator};
use crate::form::{Form, Group};
use crate::library;
use crate::outcome::Outcome;
use crate::value::{Number, Val};
use crate::world::{Object, Question};

/// The functions of one argument that give whatever the special method with their name does.
const UNARY: [&str; 8] = ["abs", "complex", "invert", "neg", "next", "pos", "reversed", "round"];

/// Calls the first argument's own method of this name, if it has one.
pub(crate) fn call_special<'a, const N: usize>(
    ev: &mut Evaluator<'a>,
    name: &str,
    args: [&Val<'a>; N],
) -> Outcome<Option<Val<'a>>> {
    if args[0].is_variant() {
        return call_on_variant(ev, name, args);
    }
    let Some(class) = args[0].class() else { return Ok(None) };
    let result = match special_method(ev, class, name)? {
        None => return Ok(None),
        Some(method @ Val::Object(_)) => ev.call(&method, Arguments::of(args.map(Val::clone)))?,
        Some(_) => return refuse_special(ev, class, name),
    };
    let declines = matches!(&result, Val::Object(own) if own.name.ends_with(".NotImplementedType"));
    Ok((!declines).then_some(result))
}

pub(crate) fn own_length<'a>(ev: &mut Evaluator<'a>, val: &Val<'a>) -> Outcome<Option<Val<'a>>> {
    call_and_check(ev, "__len__", val, "checked_length")
}

pub(crate) fn own_truth<'a>(ev: &mut Evaluator<'a>, val: &Val<'a>) -> Outcome<Option<Val<'a>>> {
    call_and_check(ev, "__bool__", val, "checked_truth")
}

/// `check` is the library's function that raises as Python does for a wrong result. Stand-ins need none.
fn call_and_check<'a>(
    ev: &mut Evaluator<'a>,
    name: &str,
    val: &Val<'a>,
    check: &str,
) -> Outcome<Option<Val<'a>>> {
    match call_special(ev, name, [val])? {
        Some(result) if !val.class().is_some_and(|class| class.name.starts_with("anyjit.")) => {
            ev.call_library(library::OBJECTS, check, [result]).map(Some)
        }
        other => Ok(other),
    }
}

/// Either all the classes of a variant must answer, or none.
fn call_on_variant<'a, const N: usize>(
    ev: &mut Evaluator<'a>,
    name: &str,
    args: [&Val<'a>; N],
) -> Outcome<Option<Val<'a>>> {
    let mut is_defined = false;
    for class in args[0].member_classes().into_iter().flatten() {
        is_defined |= special_method(ev, class, name)?.is_some();
    }
    if !is_defined {
        return Ok(None);
    }
    let result = ev.with_each(args[0], &mut |ev, member| {
        let mut args = args;
        args[0] = &member;
        let Some(result) = call_special(ev, name, args)? else {
            let cause = format!("this may be {}, which has no `{name}` for it", ev.describe(&member));
            return ev.refuse(cause, "define it for all the classes, or test which one this is");
        };
        Ok(result)
    });
    result.map(Some)
}

/// A binary operator, by the left operand's method or else by the right one's `reflected` method.
pub(crate) fn operate_specially<'a>(
    ev: &mut Evaluator<'a>,
    name: &str,
    reflected: &str,
    a: &Val<'a>,
    b: &Val<'a>,
) -> Outcome<Option<Val<'a>>> {
    if let Some(at) = [a, b].iter().position(|val| val.is_variant())
        && has_either(ev, [(a, name), (b, reflected)])?
    {
        let result = ev.with_each([a, b][at], &mut |ev, member| {
            let (a, b) = if at == 0 { (&member, b) } else { (a, &member) };
            let Some(result) = operate_specially(ev, name, reflected, a, b)? else {
                let cause = format!("{} has no `{name}` for {}", ev.describe(a), ev.describe(b));
                return ev.refuse(cause, "define it for all the classes, or test which one this is");
            };
            Ok(result)
        });
        return result.map(Some);
    }
    if goes_first(ev, reflected, b, a)?
        && let Some(result) = call_special(ev, reflected, [b, a])?
    {
        return Ok(Some(result));
    }
    if let Some(result) = call_special(ev, name, [a, b])? {
        return Ok(Some(result));
    }
    // NumPy answers first, and takes any tuple as an array.
    match a {
        Val::Array(_) => Ok(None),
        _ if reflected.starts_with("__r") && a.class().is_some() && a.class() == b.class() => Ok(None),
        Val::Number(Number { python: false, .. }) if b.items().is_some() => Ok(None),
        Val::Number(Number { python: false, .. })
            if let Some(class) = b.class()
                && !class.name.starts_with("anyjit.")
                && special_method(ev, class, reflected)?.is_some() =>
        {
            let arguments = [a.clone(), Val::Object(class.clone())];
            let a = ev.call_library(crate::library::OBJECTS, "reflected_operand", arguments)?;
            call_special(ev, reflected, [b, &a])
        }
        _ => call_special(ev, reflected, [b, a]),
    }
}

fn has_either(ev: &mut Evaluator, methods: [(&Val, &str); 2]) -> Outcome<bool> {
    for (val, name) in methods {
        for class in val.member_classes().into_iter().flatten() {
            if special_method(ev, class, name)?.is_some() {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// A subclass's reflected method goes before its base's method. For arithmetic it must be one of its own.
fn goes_first<'a>(ev: &mut Evaluator<'a>, reflected: &str, right: &Val<'a>, left: &Val<'a>) -> Outcome<bool> {
    let (Some(own), Some(base)) = (right.class(), left.class()) else {
        return Ok(false);
    };
    if !is_of_subclass(ev, right, left)? {
        return Ok(false);
    }
    let methods = (special_method(ev, own, reflected)?, special_method(ev, base, reflected)?);
    let is_inherited = matches!(methods, (Some(own), Some(base)) if own.same(&base));
    Ok(!is_inherited || !reflected.starts_with("__r"))
}

/// Whether one record's class is derived from another's.
pub(crate) fn is_of_subclass<'a>(ev: &mut Evaluator<'a>, val: &Val<'a>, other: &Val<'a>) -> Outcome<bool> {
    let (Some(own), Some(base)) = (val.class(), other.class()) else {
        return Ok(false);
    };
    if own.id == base.id {
        return Ok(false);
    }
    let ancestors = ev.look_up(Question::Attribute(own.clone(), "__mro__".into()))?;
    let base = Val::Object(base.clone());
    Ok(ancestors.as_ref().and_then(Val::items).is_some_and(|all| all.iter().any(|class| class.same(&base))))
}

/// A call such as `abs(x)` that goes to a special method. The library would take a named tuple for an array.
pub(crate) fn call_through_method<'a>(
    ev: &mut Evaluator<'a>,
    callee: &Object,
    arguments: &Arguments<'a>,
) -> Outcome<Option<Val<'a>>> {
    let args = &arguments.positional[..];
    if !args.iter().any(Val::is_user_record) || !arguments.keywords.is_empty() {
        return Ok(None);
    }
    let Some(("builtins" | "operator", name)) = callee.name.split_once('.') else { return Ok(None) };
    match args {
        [x] if ["float", "hash", "index", "int"].contains(&name) => {
            let check = if name == "index" { "int" } else { name };
            call_and_check(ev, &format!("__{name}__"), x, &format!("checked_{check}"))
        }
        [x] if UNARY.contains(&name) => call_special(ev, &format!("__{name}__"), [x]),
        [a, b] if name == "divmod" => operate_specially(ev, "__divmod__", "__rdivmod__", a, b),
        _ => Ok(None),
    }
}

/// Refuses a use of a class that assumes that it has none of these methods.
pub(crate) fn check_plain(ev: &mut Evaluator, class: &Object, names: &[&str]) -> Outcome<()> {
    for name in names {
        if special_method(ev, class, name)?.is_some() {
            return refuse_special(ev, class, name);
        }
    }
    Ok(())
}

/// A key is found by its fields' bits.
pub(crate) fn check_plain_key(ev: &mut Evaluator, key: &Form) -> Outcome<()> {
    if let Form::Group(Group::Instance(class), _) = key {
        check_plain(ev, class, &["__eq__"])?;
        if special_method(ev, class, "__hash__")?.is_some_and(|own| own.same(&Val::Ellipsis)) {
            let cause = format!("{} is not hashable, and so cannot be a key", class.display_name());
            return ev.refuse(cause, "declare it with `frozen=True`");
        }
    }
    match key {
        Form::Group(_, parts) | Form::Choice(parts) => {
            parts.iter().try_for_each(|part| check_plain_key(ev, part))
        }
        _ => Ok(()),
    }
}

pub(crate) fn special_method<'a>(
    ev: &mut Evaluator<'a>,
    class: &Object,
    name: &str,
) -> Outcome<Option<Val<'a>>> {
    // Of the package's own classes, only those that stand in for Python's and NumPy's define their syntax so.
    if class.name.starts_with("anyjit.") && !class.name.starts_with(library::STAND_INS) {
        return Ok(None);
    }
    ev.look_up(Question::SpecialMethod(class.clone(), name.into()))
}

fn refuse_special<T>(ev: &Evaluator, class: &Object, name: &str) -> Outcome<T> {
    let cause =
        format!("{} has a `{name}` of its own, which compiled code cannot follow here", class.display_name());
    ev.refuse(cause, "do this outside the function, or work on its fields")
}
