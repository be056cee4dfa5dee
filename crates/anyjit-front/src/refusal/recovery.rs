//! Error recovery: going on past a refusal, to find the others.
//!
//! The function is specialised again for each one, with the statements that have been refused so far *skipped*.
//! Starting again leaves no state to unwind, and only a refusal that nothing has caught counts.
//!
//! What a skipped statement would have bound or changed is *poisoned*, and a statement that reads a poisoned name
//! is skipped too. The parts of a skipped statement that depend on nothing refused are still evaluated, and so are
//! the statements inside it. The IR that comes of all this is thrown away.

mod syntax;

use anyjit_ir::{DType, Exit, Type};
use ruff_python_ast::{Expr, ExprCall, Stmt, StmtIf};
use ruff_text_size::{Ranged, TextRange};

use crate::calls::entries;
use crate::evaluator::{Evaluate, Evaluator};
use crate::flow::branches;
use crate::form::Group;
use crate::language::statements::{self, is_object_mode};
use crate::outcome::{Outcome, Stop};
use crate::refusal::Skipped;
use crate::refusal::causes::Cause;
use crate::refusal::recovery::syntax::{
    Bindings, header_of, may_test_types, names_read_by, unconditional_operands,
};
use crate::state::known::Among;
use crate::state::scopes::Jumps;
use crate::value::Val;
use crate::world::ObjectKind;

pub(crate) fn is_recovering(ev: &Evaluator) -> bool {
    ev.inference.skipped.is_some() && !ev.is_in_library()
}

pub(crate) fn is_poisoned(ev: &Evaluator, name: &str) -> bool {
    let mut frame = ev.frame();
    while !frame.poison.names.contains(&name) {
        match frame.parent {
            Some(parent) if !frame.code.slots.contains_key(name) => frame = &ev.scopes[parent],
            _ => return false,
        }
    }
    true
}

/// Runs a block of the user's statements, or skips them.
pub(crate) fn run_recovering<'a>(ev: &mut Evaluator<'a>, body: &'a [Stmt]) -> Outcome<()> {
    let frame = ev.scopes.current_index();
    let function = ev.frame().function.object.id;
    let on_entry = ev.frame().poison.names.clone();
    let mut outcome = Ok(());
    for stmt in body {
        outcome = run_or_skip(ev, stmt);
        if let Err(Stop::Refused(refusal)) = &mut outcome {
            let part = ev.scopes[frame].at;
            refusal.0.skipped.get_or_insert(Skipped { function, statement: stmt.range(), part });
            return outcome;
        }
        if outcome.is_err() {
            break;
        }
    }
    // Some path may go round this block, and round its assignments.
    poison(ev, &on_entry);
    outcome
}

fn run_or_skip<'a>(ev: &mut Evaluator<'a>, stmt: &'a Stmt) -> Outcome<()> {
    let function = ev.frame().function.object.id;
    let skipped = ev.inference.skipped.iter().flatten();
    let own = skipped.filter(|each| each.function == function && each.statement == stmt.range());
    let refused: Vec<TextRange> = own.map(|each| each.part).collect();
    if !refused.is_empty() || header_of(stmt).iter().any(|expr| reads_poison(ev, expr)) {
        return skip(ev, stmt, &refused);
    }
    if matches!(stmt, Stmt::Assign(_) | Stmt::For(_)) {
        let assigned = Bindings::of_header(stmt).names;
        ev.frame_mut().poison.names.retain(|name| !assigned.contains(name));
    }
    statements::statement(ev, stmt)
}

fn reads_poison(ev: &Evaluator, expr: &Expr) -> bool {
    names_read_by(expr).iter().any(|name| is_poisoned(ev, name))
}

fn poison<'a>(ev: &mut Evaluator<'a>, names: &[&'a str]) {
    let poisoned = &mut ev.frame_mut().poison.names;
    for name in names {
        if !poisoned.contains(name) {
            poisoned.push(name);
        }
    }
}

fn skip<'a>(ev: &mut Evaluator<'a>, stmt: &'a Stmt, refused: &[TextRange]) -> Outcome<()> {
    ev.at(stmt);
    if let Stmt::If(branch) = stmt {
        skip_if(ev, branch, refused)?;
    } else {
        for expr in header_of(stmt) {
            skip_expression(ev, expr, refused)?;
            poison_lent_containers(ev, expr);
        }
    }
    // A generator's frames do not last, so they cannot keep their poison.
    if ev.frame().generator.is_some() {
        ev.frame_mut().poison.reaches_caller = true;
    }
    poison(ev, &Bindings::of_header(stmt).names);
    match stmt {
        Stmt::With(with) if !is_object_mode(with) => return ev.run(&with.body),
        Stmt::For(each) => skip_loop(ev, &each.body, &each.orelse)?,
        Stmt::While(repeat) => skip_loop(ev, &repeat.body, &repeat.orelse)?,
        Stmt::Try(attempt) => run_on_a_branch(ev, &attempt.body)?,
        Stmt::Match(choice) => {
            for case in &choice.cases {
                run_on_a_branch(ev, &case.body)?;
            }
        }
        _ => {}
    }
    let bindings = Bindings::of(stmt);
    poison(ev, &bindings.names);
    poison_containers(ev, &bindings.changed);
    ev.frame_mut().poison.reaches_caller |= bindings.returns;
    match stmt {
        Stmt::Return(_) | Stmt::Raise(_) => Err(Stop::Left(Exit::Unreachable)),
        _ => Ok(()),
    }
}

/// Runs the branches that may be taken. One that a test of types guards may never have to compile.
fn skip_if<'a>(ev: &mut Evaluator<'a>, branch: &'a StmtIf, refused: &[TextRange]) -> Outcome<()> {
    let others = branch.elif_else_clauses.iter().map(|clause| (clause.test.as_ref(), &clause.body));
    for (test, body) in [(Some(&*branch.test), &branch.body)].into_iter().chain(others) {
        let is_taken = match test {
            None => Some(true),
            Some(test) if is_unaffected(ev, test, refused) => {
                let condition = branches::condition(ev, test)?;
                ev.b.decide(condition)
            }
            Some(test) => {
                skip_expression(ev, test, refused)?;
                if may_test_types(test) {
                    break;
                }
                None
            }
        };
        if is_taken != Some(false) {
            run_on_a_branch(ev, body)?;
        }
        if is_taken == Some(true) {
            break;
        }
    }
    Ok(())
}

fn skip_loop<'a>(ev: &mut Evaluator<'a>, body: &'a [Stmt], orelse: &'a [Stmt]) -> Outcome<()> {
    ev.frame_mut().loops.push(Jumps::default());
    run_on_a_branch(ev, body)?;
    ev.frame_mut().loops.pop();
    run_on_a_branch(ev, orelse)
}

/// Runs statements under an unknown condition, and leaves the variables as they were.
fn run_on_a_branch<'a>(ev: &mut Evaluator<'a>, body: &'a [Stmt]) -> Outcome<()> {
    let unknown = ev.b.fresh(Type::Scalar(DType::Bool));
    branches::fork(ev, unknown, &mut |ev, is_taken| {
        if is_taken {
            ev.run(body)?;
        }
        Ok(Vec::new())
    })?;
    Ok(())
}

fn is_unaffected(ev: &Evaluator, expr: &Expr, refused: &[TextRange]) -> bool {
    !refused.iter().any(|&part| expr.range().contains_range(part)) && !reads_poison(ev, expr)
}

/// Evaluates the largest parts of an expression that depend on nothing refused.
fn skip_expression<'a>(ev: &mut Evaluator<'a>, expr: &'a Expr, refused: &[TextRange]) -> Outcome<()> {
    let is_refused = refused.contains(&expr.range());
    match expr {
        Expr::Name(name) if is_refused => {
            // Each later use would be refused for the same reason.
            poison(ev, &[name.id.as_str()]);
            return Ok(());
        }
        Expr::Name(name) if ev.frame().code.slots.contains_key(name.id.as_str()) => return Ok(()),
        _ if syntax::stands_alone(expr) && is_unaffected(ev, expr, refused) => {
            return ev.eval_maybe(expr).map(drop);
        }
        Expr::Call(call) if !is_refused => check_callee(ev, call, refused)?,
        _ => {}
    }
    for operand in unconditional_operands(expr) {
        ev.nested(|ev| skip_expression(ev, operand, refused))?;
    }
    Ok(())
}

/// Refuses a call that no arguments could make compile.
fn check_callee<'a>(ev: &mut Evaluator<'a>, call: &'a ExprCall, refused: &[TextRange]) -> Outcome<()> {
    let slots = &ev.frame().code.slots;
    if names_read_by(&call.func).iter().any(|name| slots.contains_key(name))
        || !is_unaffected(ev, &call.func, refused)
    {
        return Ok(());
    }
    let Val::Object(callee) = ev.eval_maybe(&call.func)? else { return Ok(()) };
    let needs_entry = matches!(callee.kind, ObjectKind::Named | ObjectKind::Ufunc { .. });
    // The evaluator has rules of its own for these.
    let is_built_in = callee.name.starts_with("builtins.") || callee.name.starts_with("operator.");
    if needs_entry
        && !is_built_in
        && entries::entries(ev, &callee, ev.regions.uses_device_tables(), Among::All)?.is_empty()
    {
        ev.at(call);
        return ev.refuse_for(Cause::UnsupportedFunction(callee));
    }
    Ok(())
}

/// A call that is skipped might have changed a container that it is given. One that Python has passed in has
/// its type already.
fn poison_lent_containers<'a>(ev: &mut Evaluator<'a>, expr: &'a Expr) {
    let mut names = names_read_by(expr);
    if ev.scopes.depth() == 1 {
        let parameters = ev.frame().code.parameters();
        names.retain(|name| !parameters.is_some_and(|all| all.includes(name)));
    }
    poison_containers(ev, &names);
}

/// Skipped code might have stored the items that give a container its type.
fn poison_containers<'a>(ev: &mut Evaluator<'a>, names: &[&'a str]) {
    for &name in names {
        let frame = ev.frame();
        let Some(&slot) = frame.code.slots.get(name) else { continue };
        let Val::Group(group, _) = &frame.vars[slot] else { continue };
        if matches!(group, Group::List | Group::FlatList | Group::Dict(_) | Group::Container(..)) {
            let is_parameter = frame.code.parameters().is_some_and(|all| slot < all.len());
            ev.frame_mut().poison.reaches_caller |= is_parameter;
            poison(ev, &[name]);
        }
    }
}
