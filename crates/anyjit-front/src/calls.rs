//! Calls: what each kind of callee does.
//!
//! Most calls get their meaning from the method [`tables`]. [`expansions`] then decides whether the callee is
//! evaluated in place, in one of the [`frames`], or once for many calls, as one of the [`instances`].

mod binding;
pub(crate) mod callees;
pub(crate) mod construction;
mod coverage;
pub(crate) mod entries;
mod expansions;
mod folding;
pub(crate) mod frames;
mod instances;
pub(crate) mod overrides;
pub(crate) mod recursion;
pub(crate) mod signatures;
mod stand_ins;
pub(crate) mod tables;

use std::rc::Rc;

use crate::arguments::Arguments;
use crate::collections::{closures, generators};
use crate::evaluator::Evaluator;
use crate::flow::alternatives;
use crate::form::Group;
use crate::language::{attributes, float_errors, objects, operators};
use crate::outcome::Outcome;
use crate::state::scopes::{Frame, Function};
use crate::syntax::source::Syntax;
use crate::value::{Closure, Val};
use crate::world::{Object, ObjectKind};
use crate::{empty_vectors, primitives};

pub(crate) fn call<'a>(
    ev: &mut Evaluator<'a>,
    callee: &Val<'a>,
    arguments: impl Into<Arguments<'a>>,
) -> Outcome<Val<'a>> {
    let arguments = arguments.into();
    match callee {
        Val::Object(object) if let Some(result) = float_errors::checked_call(ev, object, &arguments)? => {
            Ok(result)
        }
        Val::Object(object) if let Some(result) = operators::call_as_operator(ev, object, &arguments)? => {
            Ok(result)
        }
        Val::Object(object) if let Some(result) = operators::call_on_integers(ev, object, &arguments)? => {
            Ok(result)
        }
        Val::Object(object) => call_object(ev, object, arguments),
        _ if callee.is_one_of() => {
            alternatives::with_each(ev, callee, &mut |ev, callee| call(ev, &callee, arguments.clone()))
        }
        Val::Closure(closure) => call_closure(ev, closure, arguments),
        Val::Group(Group::Closure(number), parts) => {
            closures::unpack(ev, *number, parts).and_then(|closure| call_closure(ev, &closure, arguments))
        }
        Val::Group(Group::Method, parts) if let Val::Str(name) = &parts[0] => {
            alternatives::with_each(ev, &parts[1], &mut |ev, owner| {
                let method = match attributes::find_attribute(ev, &owner, name)? {
                    Some(method) => method,
                    None if owner.class().is_some() => return objects::fail_without(ev, &owner, name),
                    None => attributes::attribute(ev, &owner, name)?,
                };
                call(ev, &method, arguments.clone())
            })
        }
        Val::Group(Group::Method, parts) => call(ev, &parts[0], arguments.with_first(parts[1].clone())),
        Val::Group(Group::Instance(_) | Group::Attributes(..), _)
            if let Some(method) = attributes::class_attribute(ev, callee, "__call__")? =>
        {
            call(ev, &method, arguments)
        }
        other => ev.refuse(format!("{} cannot be called", ev.describe(other)), "call a function"),
    }
}

pub(crate) fn call_object<'a>(
    ev: &mut Evaluator<'a>,
    object: &Object,
    arguments: Arguments<'a>,
) -> Outcome<Val<'a>> {
    match &object.kind {
        ObjectKind::Primitive => primitives::call_primitive(ev, object, arguments),
        _ if let Some(folded) = folding::fold(ev, object, &arguments)? => Ok(folded),
        _ => empty_vectors::call(ev, object, arguments, tables::call_through_tables),
    }
}

pub(crate) fn call_function<'a>(
    ev: &mut Evaluator<'a>,
    function: &Rc<Function<'a>>,
    vals: Vec<Val<'a>>,
) -> Outcome<Val<'a>> {
    let options = float_errors::options_for(ev, function.definition.options.as_ref());
    if !function.code.yields.is_empty() {
        return generators::start_generator(ev, function, vals);
    }
    if function.definition.library {
        return expansions::expand_or_call(ev, function, options, vals);
    }
    recursion::call_maybe_recursive(ev, function, options, vals)
}

fn call_closure<'a>(
    ev: &mut Evaluator<'a>,
    closure: &Rc<Closure<'a>>,
    arguments: Arguments<'a>,
) -> Outcome<Val<'a>> {
    let default =
        |name: &str| Ok(closure.defaults.iter().find(|(key, _)| *key == name).map(|pair| pair.1.clone()));
    let vals = arguments.bind(&closure.code, default)?;
    let vals = vals
        .or_else(|why| ev.refuse(format!("this function {why}"), "give each of its parameters one value"))?;
    if !closure.code.yields.is_empty() {
        return generators::start_inner_generator(ev, closure, vals);
    }
    let Frame { function, options, .. } = &ev.scopes[closure.frame];
    if !function.definition.library
        && closure.code.syntax.is_some_and(|syntax| matches!(syntax, Syntax::Def(_)))
    {
        return recursion::call_inner_function(ev, closure, vals);
    }
    frames::inline(ev, &function.clone(), &closure.code, Some(closure.frame), options.clone(), vals)
}
