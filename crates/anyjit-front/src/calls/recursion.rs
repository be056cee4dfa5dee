//! Recursion. A call of a function that is already running on the same types
//! becomes a function of its own, whose result type grows from *never* to a fixpoint.

use std::rc::Rc;
use std::sync::Arc;

use anyjit_ir::{self as ir, Exit, Type};

use crate::calls::callees::{self, Built};
use crate::calls::{expansions, frames};
use crate::collections::{generators, origins};
use crate::evaluator::Evaluator;
use crate::flow::unification;
use crate::form::Form;
use crate::outcome::{Outcome, Stop};
use crate::state::recursion::{Key, Made};
use crate::state::scopes::Frame;
use crate::state::scopes::Function;
use crate::value::Closure;
use crate::value::Val;
use crate::value::queries::map_parts;
use crate::world::Options;
use crate::{access, entry, globals, identity, library, memory_order, repeats};

const MAX_ATTEMPTS: usize = 16;

const MAX_LIST_DEPTH: usize = 1;

pub(crate) fn call_maybe_recursive<'a>(
    ev: &mut Evaluator<'a>,
    function: &Rc<Function<'a>>,
    options: Arc<Options>,
    vals: Vec<Val<'a>>,
) -> Outcome<Val<'a>> {
    let Some(arguments) = forms_of(ev, &vals) else {
        return frames::inline(ev, function, &function.code, None, options, vals);
    };
    let call = (function.object.id, arguments);
    // Lists that grow or shrink with the depth would be inlined for ever.
    if ev.callees.recursion.running.iter().filter(|outer| outer.0 == call.0).count() >= MAX_LIST_DEPTH {
        for val in vals.iter() {
            origins::ask_for_box(ev, val);
        }
        if ev.inference.is_stale && vals.iter().any(|val| ev.identities.origins_of(val).is_some()) {
            return ev.refuse("this recursion needs lists that are containers", "use anyjit.typed.List");
        }
    }
    if !ev.callees.recursion.running.contains(&call) {
        ev.callees.recursion.running.push(call);
        let result = expansions::expand_or_call(ev, function, options, vals);
        ev.callees.recursion.running.pop();
        return result;
    }
    let key = Key { function: call.0, arguments: call.1, options, region: ev.regions.place() };
    let body = |ev: &mut Evaluator<'a>, vals| {
        frames::inline(ev, function, &function.code, None, key.options.clone(), vals)
    };
    call_again(ev, &key, &vals, &body)
}

/// An inner function is given the variables that it may read as well, which is lambda lifting.
pub(crate) fn call_inner_function<'a>(
    ev: &mut Evaluator<'a>,
    closure: &Rc<Closure<'a>>,
    vals: Vec<Val<'a>>,
) -> Outcome<Val<'a>> {
    let Frame { function, options, .. } = &ev.scopes[closure.frame];
    let (function, options) = (function.clone(), options.clone());
    let inline = |ev: &mut Evaluator<'a>, vals| {
        frames::inline(ev, &function, &closure.code, Some(closure.frame), options.clone(), vals)
    };
    if !ev.scopes.active().any(|frame| Rc::ptr_eq(&frame.code, &closure.code)) {
        return inline(ev, vals);
    }
    for val in &vals {
        origins::ask_for_box(ev, val);
    }
    if ev.inference.is_stale && vals.iter().any(|val| val.as_unboxed().is_some()) {
        return ev.refuse("this recursion needs lists that are containers", "use anyjit.typed.List");
    }

    let captured = variables_seen_by(ev, closure);
    let mut lifted = vals.clone();
    for &(frame, slot) in &captured {
        map_data(&ev.scopes[frame].vars[slot], &mut |val| {
            lifted.push(val.clone());
            val.clone()
        });
    }
    let Some(arguments) =
        forms_of(ev, &lifted).filter(|_| closure.defaults.iter().all(|(_, val)| is_constant(ev, val)))
    else {
        return inline(ev, vals);
    };
    let call = (ev.known.object_for(closure).id, arguments);
    if !ev.callees.recursion.running.contains(&call) {
        ev.callees.recursion.running.push(call);
        let result = inline(ev, vals);
        ev.callees.recursion.running.pop();
        return result;
    }

    let key =
        Key { function: call.0, arguments: call.1, options: options.clone(), region: ev.regions.place() };
    let body = |ev: &mut Evaluator<'a>, mut own: Vec<Val<'a>>| {
        let others = own.split_off(vals.len());
        for (other, outer) in others.iter().zip(&lifted[vals.len()..]) {
            ev.identities.set_origins(other, ev.identities.origins_of(outer));
        }
        let mut others = others.into_iter();
        let mut next = |val: &Val<'a>| others.next().unwrap_or_else(|| val.clone());
        let others = captured.iter().map(|&(frame, slot)| map_data(&ev.scopes[frame].vars[slot], &mut next));
        let mut others: Vec<Val> = others.collect();
        swap_variables(ev, &captured, &mut others);
        let result = inline(ev, own);
        swap_variables(ev, &captured, &mut others);
        result
    };
    call_again(ev, &key, &lifted, &body)
}

/// The frame and the slot of each variable that a closure may read, or one of the closures that it sees.
fn variables_seen_by(ev: &Evaluator, closure: &Closure) -> Vec<(usize, usize)> {
    let (mut pending, mut seen, mut variables) = (vec![closure.frame], Vec::new(), Vec::new());
    while let Some(frame) = pending.pop() {
        if seen.contains(&frame) {
            continue;
        }
        seen.push(frame);
        let Frame { code, vars, parent, .. } = &ev.scopes[frame];
        pending.extend(parent);
        for &slot in &code.captured {
            variables.push((frame, slot));
            add_frames(&vars[slot], &mut pending);
        }
    }
    variables
}

/// Changes the parts of a value that are not closures.
fn map_data<'a>(val: &Val<'a>, change: &mut dyn FnMut(&Val<'a>) -> Val<'a>) -> Val<'a> {
    let mut frames = Vec::new();
    add_frames(val, &mut frames);
    match val {
        Val::Closure(_) | Val::Unbound => val.clone(),
        Val::Group(..) if !frames.is_empty() && val.as_unboxed().is_none() => {
            map_parts(val, &mut |part| map_data(part, change))
        }
        _ => change(val),
    }
}

/// Adds the frames that the closures in a value read.
fn add_frames(val: &Val, frames: &mut Vec<usize>) {
    match val {
        Val::Closure(closure) => frames.push(closure.frame),
        Val::Group(_, parts) => parts.iter().for_each(|part| add_frames(part, frames)),
        _ => {}
    }
}

/// A generator's next item, from a function that is made once for all the levels.
pub(crate) fn advance<'a>(ev: &mut Evaluator<'a>, generator: &Val<'a>) -> Outcome<Val<'a>> {
    let vals = [generator.clone()];
    let key = Key {
        function: ev.import(library::SUSPENDED)?.id,
        arguments: forms_of(ev, &vals).expect("a container has a form"),
        options: ev.frame().options.clone(),
        region: ev.regions.place(),
    };
    call_again(ev, &key, &vals, &|ev, vals| {
        let found = generators::advance(ev, vals[0].as_container().expect("it has the same form"))?;
        let item = unification::present_part(&found, &Val::None).and_then(Val::items).map(|item| &item[0]);
        match item {
            Some(list) if list.as_unboxed().is_some() => origins::refuse_unboxed(ev, list),
            _ => Ok(found),
        }
    })
}

fn is_constant(ev: &Evaluator, val: &Val) -> bool {
    val.as_const(&ev.b).is_some() || val.form(&ev.b).is_some_and(|form| form.holes().is_empty())
}

fn swap_variables<'a>(ev: &mut Evaluator<'a>, places: &[(usize, usize)], vals: &mut [Val<'a>]) {
    for (&(frame, slot), val) in places.iter().zip(vals) {
        std::mem::swap(&mut ev.scopes[frame].vars[slot], val);
    }
}

/// The forms in which values cross a recursive call, if all can.
fn forms_of<'a>(ev: &Evaluator<'a>, vals: &[Val<'a>]) -> Option<Vec<Form>> {
    let mut forms = vals.iter().map(|val| packed(ev, val).form(&ev.b)).collect::<Option<Vec<Form>>>()?;
    forms.iter_mut().for_each(Form::forget_layouts);
    Some(forms)
}

/// Evaluates a function's body on its arguments.
type Body<'f, 'a> = dyn Fn(&mut Evaluator<'a>, Vec<Val<'a>>) -> Outcome<Val<'a>> + 'f;

/// Calls a function that is running on these types already.
fn call_again<'a>(
    ev: &mut Evaluator<'a>,
    key: &Key,
    vals: &[Val<'a>],
    body: &Body<'_, 'a>,
) -> Outcome<Val<'a>> {
    if !ev.tries.is_empty() {
        return ev.refuse(
            "a recursive call is not supported inside `try`",
            "catch the error outside the function",
        );
    }
    let at = match ev.callees.recursion.made.iter().position(|made| made.key == *key) {
        Some(at) => at,
        None => make_callee(ev, body, key)?,
    };
    for val in vals.iter() {
        memory_order::each_array(ev, val, memory_order::forget_order);
    }
    for val in vals.iter() {
        repeats::lose_track_of(ev, val);
    }
    let mut values = Vec::new();
    for val in vals.iter() {
        packed(ev, val).flatten(&mut ev.b, &mut values);
    }
    for hidden in ev.inference.read_in_recursion.clone() {
        values.extend(globals::hidden_values(ev, &hidden)?);
    }
    let Made { id, result: form, .. } = &ev.callees.recursion.made[at];
    let id = *id;
    let form = form.clone();
    let types: Vec<Type> = form.iter().flat_map(Form::holes).collect();
    let mut results = callees::emit_call(ev, id, &values, &types)?.into_iter();
    let form = form.ok_or(Stop::Left(Exit::Unreachable))?;
    let result =
        Val::from_form(&form, &mut ev.b, &mut |_, _| results.next().expect("the call has these results"));
    Ok(unpacked(ev, &result))
}

/// The value with all that must cross a call in its form.
fn packed<'a>(ev: &Evaluator<'a>, val: &Val<'a>) -> Val<'a> {
    access::attach_flags(ev, &identity::attach_ids(ev, val))
}

fn unpacked<'a>(ev: &mut Evaluator<'a>, val: &Val<'a>) -> Val<'a> {
    ev.identities.detach_ids(&access::detach_flags(val))
}

fn make_callee<'a>(ev: &mut Evaluator<'a>, body: &Body<'_, 'a>, key: &Key) -> Outcome<usize> {
    let at = ev.callees.recursion.made.len();
    let id = ev.callees.declare();
    ev.callees.recursion.made.push(Made { key: key.clone(), id, result: None });
    for _ in 0..MAX_ATTEMPTS {
        let built = callees::in_callee(ev, true, |ev| callee_body(ev, body, key))?;
        let Built { outcome: (body, result), builder, .. } = built;
        if result == ev.callees.recursion.made[at].result {
            let types = result.iter().flat_map(Form::holes).collect();
            ev.callees.define(id, builder, body, types);
            return Ok(at);
        }
        ev.callees.forget_after(id);
        ev.callees.recursion.made[at].result = result;
    }
    ev.refuse("the result type of this recursion never settles", "return one type on every path")
}

fn callee_body<'a>(
    ev: &mut Evaluator<'a>,
    body: &Body<'_, 'a>,
    key: &Key,
) -> Outcome<(ir::Block, Option<Form>)> {
    let mark = ev.b.mark();
    let (mut params, vals) = entry::parameters(ev, &key.arguments);
    let vals = vals.iter().map(|val| unpacked(ev, val)).collect();
    for hidden in &ev.inference.read_in_recursion {
        let values: Vec<_> = hidden.types().map(|ty| ev.b.fresh(ty.with_any_layout())).collect();
        params.extend(&values);
        ev.found.hidden.push((hidden.clone(), values));
    }
    let result = match body(ev, vals) {
        Ok(result) => result,
        Err(Stop::Left(exit)) => return Ok((ev.b.block(mark, params, exit), None)),
        Err(refused) => return Err(refused),
    };
    memory_order::each_array(ev, &result, memory_order::forget_order);
    repeats::lose_track_of(ev, &result);
    let returned = packed(ev, &result);
    let Some(mut form) = returned.form(&ev.b) else {
        return ev.refuse("a recursive function cannot return a function", "return numbers or arrays");
    };
    form.forget_layouts();
    if result.as_unboxed().is_some() && origins::ask_for_box(ev, &result) {
        return origins::refuse_unboxed(ev, &result);
    }
    let mut values = Vec::new();
    returned.flatten(&mut ev.b, &mut values);
    Ok((ev.b.block(mark, params, Exit::Yield(values)), Some(form)))
}
