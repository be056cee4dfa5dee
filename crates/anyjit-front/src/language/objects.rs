//! The attributes of ordinary objects, and the globals that a function assigns.
//!
//! An attribute that the function never assigns is a plain part of the value, as a tuple's item is. The others are in a
//! record, whose handle all the names for one object share. The world decides which is which from the uses that it is
//! asked about, and has the call made again when it learns of a new one.

use anyjit_ir::{Compare, Value};
use ruff_python_ast::CmpOp;

use crate::collections::{containers, records};
use crate::evaluator::{Evaluate, Evaluator};
use crate::flow::{alternatives, branches};
use crate::form::{Form, Group};
use crate::language::{attributes, indexing, raising, special};
use crate::library;
use crate::outcome::Outcome;
use crate::value::Val;
use crate::world::{Object, ObjectKind, Question, Use};

const NEXT_OWNER: &str = "anyjit._compiler._classes.next_owner";

/// What gives the value where an object has no attribute of its own.
type Otherwise<'f, 'a> = dyn FnMut(&mut Evaluator<'a>) -> Outcome<Val<'a>> + 'f;

pub(crate) fn attribute<'a>(ev: &mut Evaluator<'a>, object: &Val<'a>, name: &str) -> Outcome<Val<'a>> {
    let catches = special::special_method(ev, &class_of(object), "__getattr__")?.is_some();
    look_up(ev, object, name, catches, &mut |ev| fall_back(ev, object, name))
}

pub(crate) fn fall_back<'a>(ev: &mut Evaluator<'a>, object: &Val<'a>, name: &str) -> Outcome<Val<'a>> {
    match special::call_special(ev, "__getattr__", [object, &Val::str(name)])? {
        Some(val) => Ok(val),
        None => fail_without(ev, object, name),
    }
}

/// The function behind a property of one of the user's classes.
pub(crate) fn getter_of<'a>(ev: &mut Evaluator<'a>, val: &Val<'a>, name: &str) -> Outcome<Option<Val<'a>>> {
    let Some(class) = val.class().filter(|class| !class.name.starts_with("anyjit.")) else { return Ok(None) };
    Ok(match crate::globals::look_up_name(ev, Question::Member(class.clone(), name.into()))? {
        Some(Val::Group(Group::Method, parts)) if parts[1].same(&Val::Ellipsis) => Some(parts[0].clone()),
        _ => None,
    })
}

/// Calls a getter, and goes on with its value, or with none if it has raised `AttributeError`.
pub(crate) fn attempt<'a>(
    ev: &mut Evaluator<'a>,
    getter: Val<'a>,
    object: &Val<'a>,
    then: &mut dyn FnMut(&mut Evaluator<'a>, Option<Val<'a>>) -> Outcome<Val<'a>>,
) -> Outcome<Val<'a>> {
    let first = |found: &Val<'a>| found.items().map(|items| items[0].clone());
    match ev.call_library(library::OBJECTS, "attempted", [getter, object.clone()])? {
        Val::Maybe(maybe) => branches::choose(ev, maybe.present, |ev, present| {
            then(ev, first(&maybe.value).filter(|_| present))
        }),
        found => then(ev, first(&found)),
    }
}

/// `getattr` with a default, or with none `hasattr`.
pub(crate) fn probe<'a>(
    ev: &mut Evaluator<'a>,
    object: &Val<'a>,
    name: &str,
    default: Option<&Val<'a>>,
) -> Outcome<Val<'a>> {
    special::check_plain(ev, &class_of(object), &["__getattr__"])?;
    if let Some(default) = default {
        return look_up(ev, object, name, true, &mut |_| Ok(default.clone()));
    }
    if getter_of(ev, object, name)?.is_some() {
        return ev.call_library(library::OBJECTS, "has_property", [object.clone(), Val::str(name)]);
    }
    let class = class_of(object);
    ev.require_use(&class, Use::Read(name.into()))?;
    if plain_attribute(object, name).is_some() || ev.look_up(Question::Member(class, name.into()))?.is_some()
    {
        return Ok(ev.bool(true));
    }
    match object.as_record().and_then(|record| records::field(ev, record, name)) {
        Some(field) => Ok(Val::bool(field.is_present(ev))),
        None => Ok(ev.bool(false)),
    }
}

/// With `catches`, a property that raises `AttributeError` counts as missing.
fn look_up<'a>(
    ev: &mut Evaluator<'a>,
    object: &Val<'a>,
    name: &str,
    catches: bool,
    missing: &mut Otherwise<'_, 'a>,
) -> Outcome<Val<'a>> {
    let class = class_of(object);
    if name == "__class__" {
        return Ok(Val::Object(class));
    }
    special::check_plain(ev, &class, &["__getattribute__"])?;
    let place = ev.require_use(&class, Use::Read(name.into()))?;
    let mut from_class = |ev: &mut Evaluator<'a>| {
        let mut take = |ev: &mut Evaluator<'a>, found: Option<Val<'a>>| {
            let Some(val) = found else { return missing(ev) };
            if place.same(&Val::str("cached")) {
                store_own(ev, object, name, &val)?;
            }
            Ok(val)
        };
        if catches && let Some(getter) = getter_of(ev, object, name)? {
            return attempt(ev, getter, object, &mut take);
        }
        attributes::class_attribute(ev, object, name).and_then(|found| take(ev, found))
    };
    if place.same(&Val::str("class")) {
        return from_class(ev);
    }
    own_attribute(ev, object, name, &mut from_class)
}

fn own_attribute<'a>(
    ev: &mut Evaluator<'a>,
    object: &Val<'a>,
    name: &str,
    otherwise: &mut Otherwise<'_, 'a>,
) -> Outcome<Val<'a>> {
    if let Some(val) = plain_attribute(object, name) {
        return Ok(val.clone());
    }
    let Some(field) = object.as_record().and_then(|record| records::field(ev, record, name)) else {
        return otherwise(ev);
    };
    let is_present = field.is_present(ev);
    branches::choose(
        ev,
        is_present,
        |ev, is_present| if is_present { Ok(field.read(ev)) } else { otherwise(ev) },
    )
}

fn plain_attribute<'v, 'a>(object: &'v Val<'a>, name: &str) -> Option<&'v Val<'a>> {
    let Val::Group(Group::Attributes(_, names), parts) = object else { return None };
    Some(&parts[names.iter().position(|own| **own == *name)?])
}

fn class_of(object: &Val) -> Object {
    object.class().expect("an object has a class").clone()
}

pub(crate) fn fail_without<'a, T>(ev: &mut Evaluator<'a>, object: &Val<'a>, name: &str) -> Outcome<T> {
    let class = class_of(object).name;
    let class = if &*class == "types.SimpleNamespace" {
        &class
    } else {
        class.rsplit('.').next().unwrap_or_default()
    };
    let message = format!("'{class}' object has no attribute '{name}'");
    raising::exception(ev, "AttributeError", "{}", &[Val::str(&message)])
        .and_then(|error| raising::fail(ev, error))
}

/// `base.name = val`, for any value.
pub(crate) fn set_attribute<'a>(
    ev: &mut Evaluator<'a>,
    base: &Val<'a>,
    name: &str,
    val: Val<'a>,
) -> Outcome<()> {
    if base.is_one_of() {
        let mut store =
            |ev: &mut Evaluator<'a>, base| set_attribute(ev, &base, name, val.clone()).map(|()| Val::None);
        return alternatives::with_each(ev, base, &mut store).map(drop);
    }
    if base.is_record() {
        return indexing::set_item(ev, base, &Val::str(name), val);
    }
    if special::call_special(ev, "__setattr__", [base, &Val::str(name), &val])?.is_some() {
        return Ok(());
    }
    set_plainly(ev, base, name, val)
}

/// `object.__setattr__`.
pub(crate) fn set_plainly<'a>(
    ev: &mut Evaluator<'a>,
    base: &Val<'a>,
    name: &str,
    val: Val<'a>,
) -> Outcome<()> {
    let owner = match base {
        Val::Object(object) if !ev.options().widens => object,
        _ if let Some(class) = base.class().filter(|class| class.kind != ObjectKind::ExceptionClass) => class,
        _ => return refuse_store(ev, base),
    };
    match ev.ask_use(&owner.clone(), Use::Assign(name.into()))? {
        // The next attempt will have a place for it, and this one goes on to find more.
        None => Ok(()),
        Some(namespace) if is_namespace(&namespace) => store_own(ev, &namespace, name, &val),
        Some(setter @ Val::Object(_)) => ev.call(&setter, [base.clone(), val]).map(drop),
        Some(_) => store_own(ev, base, name, &val),
    }
}

pub(crate) fn store_own<'a>(
    ev: &mut Evaluator<'a>,
    object: &Val<'a>,
    name: &str,
    val: &Val<'a>,
) -> Outcome<()> {
    match object.as_record() {
        Some(record) => records::store(ev, record, name, val),
        None => refuse_store(ev, object),
    }
}

fn refuse_store<'a, T>(ev: &Evaluator<'a>, base: &Val<'a>) -> Outcome<T> {
    let cause = format!("compiled code cannot assign to an attribute of this {}", ev.describe(base));
    ev.refuse(cause, "keep the value in an instance of an ordinary class")
}

/// Whether code of the user's runs when this attribute is assigned.
pub(crate) fn watches_stores<'a>(ev: &mut Evaluator<'a>, base: &Val<'a>, name: &str) -> Outcome<bool> {
    if base.is_variant() {
        return Ok(true);
    }
    let Some(class) = base.class().filter(|_| base.is_object()) else { return Ok(false) };
    Ok(special::special_method(ev, class, "__setattr__")?.is_some()
        || ev.require_use(class, Use::Read(name.into()))?.same(&Val::str("class")))
}

pub(crate) fn delete_attribute<'a>(ev: &mut Evaluator<'a>, base: &Val<'a>, name: &str) -> Outcome<()> {
    if base.is_variant() {
        return ev
            .with_each(base, &mut |ev, base| delete_attribute(ev, &base, name).map(|()| Val::None))
            .map(drop);
    }
    let Some(class) = base.class() else { return refuse_store(ev, base) };
    special::check_plain(ev, class, &["__delattr__"])?;
    let is_plain = ev.require_use(class, Use::Assign(name.into()))?.same(&Val::None);
    let Some(record) = base.as_record().filter(|_| is_plain) else { return refuse_store(ev, base) };
    own_attribute(ev, base, name, &mut |ev| fail_without(ev, base, name))?;
    records::delete(ev, record, name)
}

/// Whether this is the object that the world gives in place of a global that is assigned.
pub(crate) fn is_namespace(val: &Val) -> bool {
    val.class().is_some_and(|class| &*class.name == library::NAMESPACE)
}

pub(crate) fn global<'a>(ev: &mut Evaluator<'a>, namespace: &Val<'a>, name: &str) -> Outcome<Val<'a>> {
    own_attribute(ev, namespace, name, &mut |ev| {
        let message = Val::str(&format!("name '{name}' is not defined"));
        raising::exception(ev, "NameError", "{}", &[message]).and_then(|error| raising::fail(ev, error))
    })
}

/// Assigns to one of the globals that a function sees.
pub(crate) fn set_global<'a>(
    ev: &mut Evaluator<'a>,
    function: &Object,
    name: &str,
    val: Val<'a>,
) -> Outcome<()> {
    if val.same(&Val::Unbound) {
        return ev.refuse("compiled code cannot delete a global", "assign None to it");
    }
    match ev.ask_use(function, Use::Global(name.into()))? {
        Some(namespace) => store_own(ev, &namespace, name, &val),
        None => Ok(()),
    }
}

/// What `super(class, instance).name` is.
pub(crate) fn inherited<'a>(
    ev: &mut Evaluator<'a>,
    class: &Val<'a>,
    instance: &Val<'a>,
    name: &str,
) -> Outcome<Option<Val<'a>>> {
    let (Val::Object(after), Some(own)) = (class, instance.class()) else { return Ok(None) };
    let forms = vec![Form::Object(own.clone()), Form::Object(after.clone()), Form::Str(name.into())];
    let question = Question::Generate(ev.import(NEXT_OWNER)?, forms, Vec::new());
    match ev.look_up(question)? {
        Some(Val::Object(owner)) => attributes::member_of(ev, owner, instance, name),
        _ => Ok(None),
    }
}

/// `a is b`, where one is an object.
pub(crate) fn are_identical<'a>(ev: &mut Evaluator<'a>, a: &Val<'a>, b: &Val<'a>) -> Outcome<Value> {
    for val in [a, b] {
        // A global that is known by its identity may be this very object.
        if let Val::Object(own @ Object { kind: ObjectKind::Instance, .. }) = val
            && [a, b].iter().any(|other| other.class().is_some_and(|class| class.name == own.name))
        {
            ev.require_use(own, Use::Identify)?;
            return ev.refuse("`is` cannot compare these objects", "pass both as arguments");
        }
    }
    if a.class() != b.class() {
        return Ok(ev.b.bool(false));
    }
    ev.require_use(&class_of(a), Use::Identify)?;
    let [Some(x), Some(y)] = [a, b].map(Val::as_record) else {
        return ev.refuse("`is` cannot compare these objects", "pass both as arguments");
    };
    let [x, y] = [x, y].map(|own| containers::identity_of(ev, own.handle));
    Ok(ev.b.compare(Compare::Eq, x, y))
}

/// `a == b`, where one is an object whose class has no `__eq__` that the user wrote.
pub(crate) fn are_equal<'a>(ev: &mut Evaluator<'a>, a: &Val<'a>, b: &Val<'a>) -> Outcome<Value> {
    let Some(Object { kind: ObjectKind::RecordClass { fields, .. }, .. }) =
        a.class().filter(|_| a.class() == b.class())
    else {
        return are_identical(ev, a, b);
    };
    let mut tuple_of =
        |object| fields.iter().map(|name| attribute(ev, object, name)).collect::<Outcome<Vec<_>>>();
    let (a, b) = (Val::tuple(tuple_of(a)?), Val::tuple(tuple_of(b)?));
    ev.compare(CmpOp::Eq, &a, &b).and_then(|equal| branches::truth_of(ev, &equal))
}

/// A value to print or format. An object becomes its own text, and the conversion is then done.
pub(crate) fn shown<'a>(
    ev: &mut Evaluator<'a>,
    val: Val<'a>,
    conversion: &mut Option<char>,
) -> Outcome<Val<'a>> {
    if val.is_variant() && val.member_classes().iter().all(Option::is_some) {
        let mut left = Vec::new();
        let text = ev.with_each(&val, &mut |ev, member| {
            left.push(*conversion);
            shown(ev, member, left.last_mut().expect("it has just been added"))
        })?;
        *conversion = left[0];
        return Ok(text);
    }
    let Some(class) = val.class().filter(|_| val.is_object()) else { return Ok(val) };
    let names = match conversion {
        None => special::check_plain(ev, class, &["__format__"]).map(|()| &["__str__", "__repr__"][..])?,
        Some('s') => &["__str__", "__repr__"],
        Some('r') => &["__repr__"],
        _ => &[],
    };
    for name in names {
        if let Some(text) = special::call_special(ev, name, [&val])? {
            if matches!(text, Val::Number(_) | Val::None) {
                return ev.refuse(format!("`{name}` returns {}", ev.describe(&text)), "return a string");
            }
            *conversion = None;
            return Ok(text);
        }
    }
    Ok(val)
}
