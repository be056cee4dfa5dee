//! Conditions, and code that runs under them.

use anyjit_ir::{Block, Compare, DType, Exit, Op, Value};
use ruff_python_ast::{BoolOp, ElifElseClause, Expr, Stmt, StmtIf, UnaryOp};

use crate::calls::entries;
use crate::collections::{lists, origins};
use crate::evaluator::{Evaluate, Evaluator};
use crate::flow::paths::{self, Opening};
use crate::flow::{joins, unification};
use crate::form::Group;
use crate::language::{raising, special};
use crate::outcome::{Outcome, Stop};
use crate::value::Val;
use crate::world::ObjectKind;
use crate::{library, unions};

pub(crate) fn if_statement<'a>(ev: &mut Evaluator<'a>, stmt: &'a StmtIf) -> Outcome<()> {
    if_chain(ev, &stmt.test, &stmt.body, &stmt.elif_else_clauses, &lists::changed_by(ev, stmt).after)
}

fn if_chain<'a>(
    ev: &mut Evaluator<'a>,
    test: &'a Expr,
    body: &'a [Stmt],
    rest: &'a [ElifElseClause],
    changed: &[usize],
) -> Outcome<()> {
    let condition = condition(ev, test)?;
    let vals = fork(ev, condition, &mut |ev, truth| {
        match (truth, rest) {
            (true, _) => ev.run(body)?,
            (false, []) => {}
            (false, [clause, rest @ ..]) => match &clause.test {
                Some(test) => ev.nested(|ev| if_chain(ev, test, &clause.body, rest, changed))?,
                None => ev.run(&clause.body)?,
            },
        }
        Ok(changed.iter().map(|&slot| ev.frame().vars[slot].clone()).collect())
    })?;
    paths::set_vars(ev, changed, vals);
    Ok(())
}

/// A value that comes from one of two arms.
pub(crate) fn choose<'a>(
    ev: &mut Evaluator<'a>,
    condition: Value,
    arm: impl FnMut(&mut Evaluator<'a>, bool) -> Outcome<Val<'a>>,
) -> Outcome<Val<'a>> {
    choose_from(ev, paths::open(ev), condition, arm)
}

/// `choose`, with the opening for its join.
pub(crate) fn choose_from<'a>(
    ev: &mut Evaluator<'a>,
    opening: Opening,
    condition: Value,
    mut arm: impl FnMut(&mut Evaluator<'a>, bool) -> Outcome<Val<'a>>,
) -> Outcome<Val<'a>> {
    let before = decided_or_vars(ev, condition);
    let mut vals = fork_from(ev, opening, condition, &mut |ev, truth| {
        let val = arm(ev, truth)?;
        if before.is_some() {
            lists::note_holder(ev, &val, None);
        }
        let mut pairs = before.iter().flatten().zip(&ev.frame().vars);
        if let Some((old, _)) = pairs.find(|(old, new)| !old.same(new) && !matches!(new, Val::Conflict(_))) {
            if old.as_list().is_some() && !ev.is_in_library() {
                return origins::refuse_unboxed(ev, old);
            }
            return ev.refuse(
                "this changes a variable, in an operand that may be skipped",
                "do that in a statement of its own",
            );
        }
        Ok(vec![val])
    })?;
    unification::require_one_type(ev, vals.remove(0), "this")
}

fn decided_or_vars<'a>(ev: &Evaluator<'a>, condition: Value) -> Option<Vec<Val<'a>>> {
    ev.b.decide(condition).is_none().then(|| ev.frame().vars.clone())
}

/// Evaluates `arm(true)` and `arm(false)` under a condition, and joins what they give.
pub(crate) fn fork<'a>(
    ev: &mut Evaluator<'a>,
    condition: Value,
    arm: &mut dyn FnMut(&mut Evaluator<'a>, bool) -> Outcome<Vec<Val<'a>>>,
) -> Outcome<Vec<Val<'a>>> {
    match ev.b.decide(condition) {
        Some(truth) => arm(ev, truth),
        None => fork_from(ev, paths::open(ev), condition, arm),
    }
}

/// `fork`, with the opening for its join.
pub(crate) fn fork_from<'a>(
    ev: &mut Evaluator<'a>,
    opening: Opening,
    condition: Value,
    arm: &mut dyn FnMut(&mut Evaluator<'a>, bool) -> Outcome<Vec<Val<'a>>>,
) -> Outcome<Vec<Val<'a>>> {
    if let Some(truth) = ev.b.decide(condition) {
        return arm(ev, truth);
    }
    let opening = Opening { condition: Some(condition), ..opening };
    let before = ev.frame().vars.clone();
    let uses = ev.iterators.use_count();
    ev.b.assume(condition, true);
    let first = match arm(ev, true) {
        Ok(vals) => ev.path(vals),
        Err(Stop::Left(exit)) => {
            let block = ev.b.block(opening.mark, Vec::new(), exit);
            ev.frame_mut().vars = before;
            leave_if(ev, condition, true, block);
            if ev.frame().loops.is_empty() && ev.frame().parent.is_none() && ev.tries.is_empty() {
                // The arm has left the function, so nothing sees the iterators that it used.
                ev.iterators.take_uses(uses);
            }
            return arm(ev, false);
        }
        Err(refused) => return Err(refused),
    };
    let mut if_true = ev.b.block(opening.mark, Vec::new(), first.exit());
    let after_first = std::mem::replace(&mut ev.frame_mut().vars, before.clone());
    ev.b.assume(condition, false);
    let used_by_first = ev.iterators.take_uses(uses);
    let second = arm(ev, false);
    ev.iterators.restore_uses(used_by_first);
    let second = match second {
        Ok(vals) => ev.path(vals),
        Err(Stop::Left(exit)) => {
            let block = ev.b.block(opening.mark, Vec::new(), exit);
            leave_if(ev, condition, false, block);
            ev.b.splice(if_true.stmts);
            ev.frame_mut().vars = after_first;
            return Ok(first.vals);
        }
        Err(refused) => return Err(refused),
    };
    let mut if_false = ev.b.block(opening.mark, Vec::new(), second.exit());
    ev.frame_mut().vars = before;
    let paths = [first, second];
    let joined = joins::join(ev, &paths, Some(opening));
    joins::connect(ev, &mut if_true, &paths[..1], &joined, Exit::Yield)?;
    joins::connect(ev, &mut if_false, &paths[1..], &joined, Exit::Yield)?;
    joins::finish_join(ev, Op::If, &[condition], vec![if_true, if_false], &joined);
    Ok(joined.vals)
}

/// Runs a block that does not come back when the condition equals `truth`.
fn leave_if(ev: &mut Evaluator, condition: Value, truth: bool, mut block: Block) {
    // A plain `if ...: raise` becomes one check, which later passes can move or prove.
    if let [before @ .., last] = &block.stmts[..]
        && matches!(last.op, Op::Check(_))
        && ev.b.as_int(last.args[0]) == Some(0)
        && before.iter().all(|stmt| stmt.op.is_pure())
    {
        let mut check = block.stmts.pop().expect("the check was just seen");
        ev.b.splice(block.stmts);
        check.args[0] = if truth { ev.b.not(condition) } else { condition };
        ev.b.push(check);
    } else {
        let stay = Block { exit: Exit::Yield(Vec::new()), ..Block::default() };
        let blocks = if truth { vec![block, stay] } else { vec![stay, block] };
        ev.b.compound(Op::If, &[condition], blocks, &[]);
    }
    ev.b.assume(condition, !truth);
}

/// The truth of an expression. The operands of `and` and `or` need no common type here.
pub(crate) fn condition<'a>(ev: &mut Evaluator<'a>, expr: &'a Expr) -> Outcome<Value> {
    match expr {
        Expr::BoolOp(chain) => chain_condition(ev, chain.op, &chain.values),
        Expr::UnaryOp(unary) if unary.op == UnaryOp::Not && !entries::is_overridden(ev, "operator.not_")? => {
            let inner = ev.nested(|ev| condition(ev, &unary.operand))?;
            Ok(ev.b.not(inner))
        }
        _ => {
            let val = ev.eval_maybe(expr)?;
            ev.at(expr);
            truth_of(ev, &val)
        }
    }
}

fn chain_condition<'a>(ev: &mut Evaluator<'a>, op: BoolOp, operands: &'a [Expr]) -> Outcome<Value> {
    let first = condition(ev, &operands[0])?;
    if operands.len() == 1 {
        return Ok(first);
    }
    short_circuit(ev, first, op == BoolOp::And, |ev| ev.nested(|ev| chain_condition(ev, op, &operands[1..])))
}

/// `first and rest()` or `first or rest()`, on booleans.
pub(crate) fn short_circuit<'a>(
    ev: &mut Evaluator<'a>,
    first: Value,
    is_and: bool,
    mut rest: impl FnMut(&mut Evaluator<'a>) -> Outcome<Value>,
) -> Outcome<Value> {
    let val = choose(ev, first, |ev, truth| {
        Ok(if truth == is_and { Val::bool(rest(ev)?) } else { ev.bool(truth) })
    })?;
    truth_of(ev, &val)
}

pub(crate) fn boolean_chain<'a>(
    ev: &mut Evaluator<'a>,
    op: BoolOp,
    operands: &'a [Expr],
) -> Outcome<Val<'a>> {
    let first = ev.eval_maybe(&operands[0])?;
    if operands.len() == 1 {
        return Ok(first);
    }
    let condition = truth_of(ev, &first)?;
    choose(ev, condition, |ev, truth| match (truth, op) {
        (true, BoolOp::Or) => {
            raising::unwrap(ev, first.clone()).map(|val| unions::loops::narrowed_by_truth(ev, val, true))
        }
        (false, BoolOp::And) => Ok(unions::loops::narrowed_by_truth(ev, first.clone(), false)),
        _ => ev.nested(|ev| boolean_chain(ev, op, &operands[1..])),
    })
}

pub(crate) fn truth_of<'a>(ev: &mut Evaluator<'a>, val: &Val<'a>) -> Outcome<Value> {
    let truth = match val {
        _ if ev.iterators.has(val) && !ev.is_in_library() => true,
        Val::Number(number) => {
            let real = ev.b.cast(number.real, DType::Bool);
            let Some(imag) = number.imag else { return Ok(real) };
            let imag = ev.b.compare_with(Compare::Ne, imag, 0);
            return Ok(ev.b.or(real, imag));
        }
        Val::Union(union) => {
            let truth = ev.with_members(union, &mut |ev, val| truth_of(ev, &val).map(Val::bool))?;
            return truth_of(ev, &truth);
        }
        Val::Group(Group::Variant, _) => {
            let truth = ev.with_each(val, &mut |ev, val| truth_of(ev, &val).map(Val::bool))?;
            return truth_of(ev, &truth);
        }
        Val::Maybe(maybe) => {
            return short_circuit(ev, maybe.present, true, |ev| truth_of(ev, &maybe.value));
        }
        Val::Array(_) | Val::Group(Group::Range { .. }, _) => {
            let truth = ev.call_named("operator.truth", [val.clone()])?;
            return truth_of(ev, &truth);
        }
        Val::Group(Group::FlatList, parts) => return truth_of(ev, &parts[0]),
        Val::Group(Group::Text, _) if is_never_empty(val) => true,
        _ if val.is_run_time_text() => {
            let differs = ev.call_library(library::TEXT, "is_filled", [val.clone()])?;
            return truth_of(ev, &differs);
        }
        _ if val.is_collection() => {
            let length = ev.call_named("builtins.len", [val.clone()])?;
            return truth_of(ev, &length);
        }
        Val::Group(Group::Instance(class), parts) if &*class.name == library::POINTER => {
            return truth_of(ev, &parts[0]);
        }
        _ if let Some(truth) = special::own_truth(ev, val)? => return truth_of(ev, &truth),
        _ if let Some(length) = special::own_length(ev, val)? => return truth_of(ev, &length),
        Val::Object(object) if object.kind == ObjectKind::Instance => {
            special::check_plain(ev, object, &["__bool__", "__len__"]).map(|()| true)?
        }
        Val::None => false,
        Val::Str(text) => !text.is_empty(),
        Val::Group(Group::Dict(_), items) => !items.is_empty(),
        _ => val.items().is_none_or(|items| !items.is_empty()),
    };
    Ok(ev.b.bool(truth))
}

/// Whether a piece of text has some letters, whatever its values turn out to be.
pub(crate) fn is_never_empty(piece: &Val) -> bool {
    match piece {
        Val::Str(text) => !text.is_empty(),
        Val::Group(Group::Text, pieces) => pieces.iter().any(is_never_empty),
        Val::Group(Group::Field(_), parts) => matches!(parts[0], Val::Number(_) | Val::Union(_)),
        _ => matches!(piece, Val::Number(_) | Val::Union(_)),
    }
}
