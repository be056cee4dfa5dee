//! Function instances: a function is specialised once for the forms of its arguments, and then called from many places.
//!
//! A call must mean what its expansion would. [`passing`] says which values keep their meaning across one, and
//! [`constants`] which constants can be parameters. If an instance is refused, or turns out to need more of its caller,
//! the next attempt keeps the function's constants, and after that expands it in place.

mod constants;
mod passing;

use std::rc::Rc;
use std::sync::Arc;

use anyjit_ir::{Block, Builder, Exit, Op, Value};
use rustc_hash::FxHashMap;

use crate::calls::callees::{self, Built};
use crate::calls::instances::passing::Direction;
use crate::calls::{expansions, frames};
use crate::evaluator::Evaluator;
use crate::form::{Form, Group};
use crate::numbers::remainders;
use crate::outcome::{Outcome, Stop};
use crate::state::instances::{Instance, Key, Level, Operand};
use crate::state::scopes::Function;
use crate::value::Val;
use crate::world::Options;
use crate::{globals, identity, repeats};

/// An instance's code, before it has a place in the module.
struct Body<'a> {
    block: Block,
    result: Option<Val<'a>>,
    products: Vec<Value>,
    /// The level that it turned out to need.
    level: Level,
}

/// Gives nothing if the call must be expanded in place.
pub(crate) fn call_instance<'a>(
    ev: &mut Evaluator<'a>,
    function: &Rc<Function<'a>>,
    options: &Arc<Options>,
    vals: &[Val<'a>],
) -> Outcome<Option<Val<'a>>> {
    let id = function.object.id;
    let is_library = function.definition.library;
    let direction = if is_library { Direction::ToLibrary } else { Direction::ToUser };
    if ev.inference.instances.of(id) == Level::InPlace {
        return Ok(None);
    }
    // The dict of `**keywords` is the callee's own, so no change to it is lost.
    let has_keywords = function.code.parameters().is_some_and(|all| all.kwarg.is_some());
    let forms = vals.iter().enumerate().map(|(at, val)| match val.as_unboxed() {
        Some(items) if has_keywords && at + 1 == vals.len() && items.is_empty() => val.form(&ev.b),
        _ => passing::passed_form(ev, val, direction),
    });
    let Some(forms) = forms.collect::<Option<Vec<Form>>>() else { return Ok(None) };
    let mut values = Vec::new();
    for val in vals {
        identity::attach_ids(ev, val).flatten(&mut ev.b, &mut values);
    }
    // A region's dependence analysis must see all its accesses.
    let is_in_region = ev.regions.is_inside();
    if is_in_region && values.iter().any(|&value| ev.b.ty(value).is_array()) {
        return Ok(None);
    }
    // The library chooses its code by integers, and a member of an enum has attributes.
    let keeps_integers =
        is_library || forms.iter().any(|form| form.any(&|part| matches!(part, Form::DerivedNumber(..))));
    // Each instance that cannot be used raises the level.
    loop {
        let level = ev.inference.instances.of(id);
        if level == Level::InPlace {
            return Ok(None);
        }
        let operands = values.iter().map(|&value| operand(ev, value, level, keeps_integers)).collect();
        let key =
            Key { function: id, forms: forms.clone(), operands, options: options.clone(), is_in_region };
        if let Some(instance) = instance_for(ev, function, &key, level)? {
            if forms.iter().any(|form| form.any(&Form::is_container)) || instance.returns_objects {
                for val in vals.iter() {
                    repeats::lose_track_of(ev, val);
                }
            }
            let passed = values.iter().zip(&key.operands);
            let args = passed.filter(|(_, operand)| !matches!(operand, Operand::Constant(_)));
            return call_with(ev, id, &instance, args.map(|(&value, _)| value).collect(), vals).map(Some);
        }
    }
}

fn operand(ev: &Evaluator, value: Value, level: Level, keeps_integers: bool) -> Operand {
    let Some(constant) = ev.b.as_const(value) else {
        return if is_product(ev, value) { Operand::Product } else { Operand::Unknown };
    };
    if level == Level::Forms && constant.as_int().is_none() {
        Operand::Unknown
    } else if level == Level::Forms && !keeps_integers && constants::is_plain_count(constant) {
        Operand::KnownInteger
    } else {
        Operand::Constant(constant)
    }
}

fn instance_for<'a>(
    ev: &mut Evaluator<'a>,
    function: &Rc<Function<'a>>,
    key: &Key,
    level: Level,
) -> Outcome<Option<Rc<Instance<'a>>>> {
    if let Some(instance) = ev.callees.instances.get(key) {
        return Ok(Some(instance));
    }
    let built = callees::in_callee(ev, false, |ev| instance_body(ev, function, key));
    // A refusal may have left the evaluator in any state, so it ends the attempt.
    if built.is_err() && !ev.inference.is_stale {
        let next = if level == Level::Forms { Level::Constants } else { Level::InPlace };
        ev.inference.instances.raise(key.function, next);
        ev.inference.is_stale = true;
    }
    let Built { outcome: mut body, builder, hidden } = built?;
    // A global array is an access too, and a draw needs its iteration's counter.
    let reads_arrays = hidden.iter().any(|(each, _)| each.types().any(|ty| ty.is_array()));
    if key.is_in_region && (reads_arrays || body.block.any(&|stmt| stmt.op == Op::Draw)) {
        body.level = Level::InPlace;
    }
    if body.level > level {
        ev.inference.instances.raise(key.function, body.level);
        return Ok(None);
    }
    expansions::measure_instance(ev, function, &body.block.stmts);
    body.block.params.extend(hidden.iter().flat_map(|(_, values)| values));
    let id = ev.callees.declare();
    let results = builder.types_of(body.block.exit.values());
    let is_object = |form: &Form| matches!(form, Form::Array { .. } | Form::Group(Group::Instance(_), _));
    let form = body.result.as_ref().and_then(|result| result.form(&builder));
    let returns_objects = form.is_some_and(|form| form.any(&is_object));
    ev.callees.define(id, builder, body.block, results);
    let hidden = hidden.into_iter().map(|(each, _)| each).collect();
    let instance =
        Rc::new(Instance { id, hidden, result: body.result, returns_objects, products: body.products });
    ev.callees.instances.insert(key.clone(), instance.clone());
    Ok(Some(instance))
}

fn instance_body<'a>(ev: &mut Evaluator<'a>, function: &Rc<Function<'a>>, key: &Key) -> Outcome<Body<'a>> {
    let mark = ev.b.mark();
    let mut operands = key.operands.iter();
    let mut params = Vec::new();
    let mut fill = |b: &mut Builder, ty| match *operands.next().expect("each hole has an operand") {
        Operand::Constant(constant) => b.constant(constant),
        operand => {
            let param = b.fresh(ty);
            params.push((param, operand));
            param
        }
    };
    let vals: Vec<Val> = key.forms.iter().map(|form| Val::from_form(form, &mut ev.b, &mut fill)).collect();
    let vals = vals.iter().map(|val| ev.identities.detach_ids(val)).collect();
    let those = |kind| params.iter().filter(move |(_, operand)| *operand == kind).map(|&(param, _)| param);
    ev.callees.current.products.extend(those(Operand::Product).map(|param| (param, key.function)));
    let known: Vec<Value> = those(Operand::KnownInteger).collect();
    let params: Vec<Value> = params.iter().map(|&(param, _)| param).collect();

    let mut level = Level::Forms;
    let mut yields = Vec::new();
    let (exit, result) = match frames::inline(ev, function, &function.code, None, key.options.clone(), vals) {
        Ok(result) => {
            if passing::passed_form(ev, &result, Direction::Back).is_none() {
                level = Level::InPlace;
            }
            repeats::lose_track_of(ev, &result);
            let result = identity::attach_ids(ev, &result);
            result.map_values(&mut |value| {
                if ev.b.as_const(value).is_none() && !params.contains(&value) && !yields.contains(&value) {
                    yields.push(value);
                }
                value
            });
            (Exit::Yield(yields.clone()), Some(result))
        }
        Err(Stop::Left(exit)) => (exit, None),
        Err(refused) => return Err(refused),
    };
    let products = yields.into_iter().filter(|&value| is_product(ev, value)).collect();
    let block = ev.b.block(mark, params, exit);
    if constants::would_have_folded(&block, &known, &ev.b) {
        level = level.max(Level::Constants);
    }
    Ok(Body { block, result, products, level })
}

/// Emits the call, and gives the instance's result in terms of the caller's values.
fn call_with<'a>(
    ev: &mut Evaluator<'a>,
    function: u32,
    instance: &Instance<'a>,
    mut args: Vec<Value>,
    vals: &[Val<'a>],
) -> Outcome<Val<'a>> {
    ev.inference.instances.note_use();
    for hidden in &instance.hidden {
        args.extend(globals::hidden_values(ev, hidden)?);
    }
    let types = ev.callees.function(instance.id).results.clone();
    let results = callees::emit_call(ev, instance.id, &args, &types)?;
    let Some(result) = &instance.result else { return Err(Stop::Left(Exit::Unreachable)) };

    let callee = ev.callees.function(instance.id);
    let mut in_caller: FxHashMap<Value, Value> =
        callee.body.exit.values().iter().copied().zip(results).collect();
    in_caller.extend(callee.body.params.iter().copied().zip(args));
    let result = result.map_values(&mut |value| match callee.constant(value) {
        Some(constant) => ev.b.constant(constant),
        None => in_caller[&value],
    });
    ev.callees.current.products.extend(instance.products.iter().map(|own| (in_caller[own], function)));
    let result = passing::as_callers_objects(ev, &result, vals);
    Ok(ev.identities.detach_ids(&result))
}

fn is_product(ev: &Evaluator, value: Value) -> bool {
    let (leaves, has_product) = remainders::leaves_of_dividend(ev, value);
    has_product || leaves.iter().any(|leaf| ev.callees.current.products.contains_key(leaf))
}
