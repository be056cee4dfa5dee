//! Frames. A callee's body is evaluated in place, in a frame of its own.

use std::rc::Rc;
use std::sync::Arc;

use anyjit_ir::Exit;

use crate::calls::signatures;
use crate::collections::{cells, generators, lists};
use crate::evaluator::{Evaluate, Evaluator};
use crate::flow::paths::{self, Opening, exit_of};
use crate::flow::{joins, unification};
use crate::form::Form;
use crate::language::{handlers, raising};
use crate::library;
use crate::numbers::dialect;
use crate::outcome::{Outcome, Stop};
use crate::refusal::causes::Cause;
use crate::state::scopes::{Frame, Function, Path};
use crate::syntax::code::Code;
use crate::syntax::source::Syntax;
use crate::unions::uses;
use crate::value::{Closure, Val};
use crate::world::Options;

/// The exit of a frame's code, and its `return` paths.
pub(crate) type Left<'a> = (Exit, Vec<Path<'a>>);

pub(crate) fn inline<'a>(
    ev: &mut Evaluator<'a>,
    function: &Rc<Function<'a>>,
    code: &Rc<Code<'a>>,
    parent: Option<usize>,
    options: Arc<Options>,
    vals: Vec<Val<'a>>,
) -> Outcome<Val<'a>> {
    push_frame(ev, function, code, parent, options, vals)?;
    let result = result_of(ev, run_frame)?;
    unification::require_one_type(ev, result, "the result")
}

/// What the frame that was just pushed returns, on all its paths. `run` must leave it.
pub(crate) fn result_of<'a>(
    ev: &mut Evaluator<'a>,
    run: impl FnOnce(&mut Evaluator<'a>) -> Outcome<Left<'a>>,
) -> Outcome<Val<'a>> {
    let opening = Opening { frames: ev.scopes.next_index() - 1, ..paths::open(ev) };
    let (exit, returns) = run(ev)?;
    Ok(joins::meet(ev, opening, exit, returns)?.remove(0))
}

/// Enters a function, with its arguments converted to what it declares.
pub(crate) fn push_frame<'a>(
    ev: &mut Evaluator<'a>,
    function: &Rc<Function<'a>>,
    code: &Rc<Code<'a>>,
    parent: Option<usize>,
    options: Arc<Options>,
    mut vars: Vec<Val<'a>>,
) -> Outcome<()> {
    let declared =
        if parent.is_none() { signatures::apply_signatures(ev, function, &mut vars)? } else { None };
    if code.syntax.is_some() && !function.definition.library {
        vars = vars.iter().map(|val| lists::lend(ev, val)).collect();
    }
    if function.definition.library && !library::passes_values_on(&function.object.name) {
        // The library hands an `int` back as it is, where `math.floor(x)` would give a plain one.
        vars = vars.into_iter().map(Val::without_enum).collect();
    }
    enter(ev, function, code, parent, options, vars, declared);
    for (slot, parameter) in code.parameters().into_iter().flatten().enumerate() {
        ev.frame_mut().vars[slot] =
            dialect::as_declared_local(ev, parameter.name(), ev.frame().vars[slot].clone())?;
    }
    Ok(())
}

/// Pushes a frame whose first variables are these.
pub(crate) fn enter<'a>(
    ev: &mut Evaluator<'a>,
    function: &Rc<Function<'a>>,
    code: &Rc<Code<'a>>,
    parent: Option<usize>,
    options: Arc<Options>,
    vars: Vec<Val<'a>>,
    declared: Option<&'a Form>,
) {
    ev.inference.promotes = options.widens;
    let caller = match code.syntax {
        Some(_) => (ev.scopes.depth() > 0).then_some(ev.b.loc),
        None => ev.frame().caller,
    };
    ev.scopes.push(Frame {
        parent,
        caller,
        declared,
        ..Frame::new(function.clone(), code.clone(), options, vars)
    });
}

pub(crate) fn pop_frame(ev: &mut Evaluator) {
    ev.scopes.pop();
    ev.inference.promotes = ev.scopes.depth() > 0 && ev.options().widens;
}

/// Runs the current frame's function and leaves the frame.
pub(crate) fn run_frame<'a>(ev: &mut Evaluator<'a>) -> Outcome<Left<'a>> {
    let loc = ev.b.loc;
    let syntax = ev.frame().code.syntax.expect("a function has syntax");
    ev.at(&syntax.header());
    let outcome = match syntax {
        _ if let Some(running) = &ev.frame().generator => {
            let resumed = running.point.checked_sub(1).map(|at| ev.frame().code.yields[at]);
            generators::run_generator(ev, resumed).map(|()| Val::None)
        }
        Syntax::Def(def) => cells::make_cells(ev).and_then(|()| ev.run(&def.body)).map(|()| Val::None),
        Syntax::Lambda(lambda) => ev.eval_maybe(&lambda.body),
    };
    let left = leave_frame(ev, outcome);
    ev.b.loc = loc;
    left
}

/// Pops the current frame, whose code has had this outcome.
pub(crate) fn leave_frame<'a>(ev: &mut Evaluator<'a>, outcome: Outcome<Val<'a>>) -> Outcome<Left<'a>> {
    let exit = exit_of(outcome.and_then(|result| leave_with(ev, result)));
    let returns = std::mem::take(&mut ev.frame_mut().returns);
    let is_poisoned = ev.frame().poison.reaches_caller;
    pop_frame(ev);
    let exit = exit?.expect("a return leaves");
    if is_poisoned { ev.refuse_for(Cause::FollowsRefusal) } else { Ok((exit, returns)) }
}

/// Returns from the current frame.
pub(crate) fn leave_with<'a>(ev: &mut Evaluator<'a>, mut result: Val<'a>) -> Outcome<()> {
    if let Some(declared) = ev.frame().declared {
        result = raising::unwrap(ev, result).and_then(|result| signatures::coerce(ev, result, declared))?;
    }
    if ev.scopes.depth() == 1 {
        result = uses::as_result(ev, &result)?;
    }
    if handlers::has_finally(ev) {
        ev.identities.share(&result);
    }
    handlers::run_finally_blocks(ev, 0)?;
    let path = ev.path(vec![result]);
    let exit = path.exit();
    ev.frame_mut().returns.push(path);
    Err(Stop::Left(exit))
}

pub(crate) fn make_closure<'a>(ev: &mut Evaluator<'a>, syntax: Syntax<'a>) -> Outcome<Val<'a>> {
    let key = (ev.frame().function.object.id, syntax.range());
    let code = ev.known.inner_code.entry(key).or_insert_with(|| Rc::new(Code::of_function(syntax))).clone();
    let mut defaults = Vec::new();
    for parameter in code.parameters().into_iter().flatten() {
        if let Some(default) = parameter.default() {
            let val = ev.eval_maybe(default)?;
            lists::note_holder(ev, &val, None);
            defaults.push((parameter.name().as_str(), val));
        }
    }
    let frame = ev.scopes.capture();
    Ok(Val::Closure(Rc::new(Closure { code, frame, defaults })))
}
