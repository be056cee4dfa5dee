//! Union splitting: a use of a union is evaluated for each member, and the flags choose among the results.

use std::rc::Rc;

use anyjit_ir::{Exit, Op, Stmt, Value};

use crate::evaluator::{Action, Evaluator};
use crate::flow::paths::{self, Mixing, Opening};
use crate::flow::{branches, unification};
use crate::language::raising;
use crate::outcome::{Outcome, Stop};
use crate::refusal::Refusal;
use crate::unions::merging::{self, can_speculate};
use crate::unions::views::convert;
use crate::unions::{self, Depth, Member, Union};
use crate::value::Val;

pub(crate) type ActionOnPair<'f, 'a> =
    dyn FnMut(&mut Evaluator<'a>, Val<'a>, Val<'a>) -> Outcome<Val<'a>> + 'f;

pub(crate) type ActionOnAll<'f, 'a> = dyn FnMut(&mut Evaluator<'a>, &[Val<'a>]) -> Outcome<Val<'a>> + 'f;

/// The code for some members, which is not yet in any block, and its result or the exit by which it leaves.
pub(crate) struct Arm<'a> {
    pub stmts: Vec<Stmt>,
    pub result: Result<Val<'a>, Exit>,
}

/// The most statements in an arm that is worth running whether or not it is needed.
const MAX_SHORT: u32 = 8;

/// Does something with values that may be unions, or hold some, for each choice of their members.
pub(crate) fn split<'a>(
    ev: &mut Evaluator<'a>,
    vals: &[Val<'a>],
    depth: Depth,
    action: &mut ActionOnAll<'_, 'a>,
) -> Outcome<Val<'a>> {
    let mut unions = Vec::new();
    for val in vals.iter() {
        val.list_unions(depth, &mut unions);
    }
    let Some(first) = unions.first() else { return action(ev, vals) };
    with_members(ev, first, &mut |ev, member| {
        let mut replace =
            |_: &mut Evaluator<'a>, union: &Rc<Union<'a>>| Rc::ptr_eq(union, first).then(|| member.clone());
        let vals: Vec<Val> = vals.iter().map(|val| replace_unions(ev, val, depth, &mut replace)).collect();
        ev.nested(|ev| split(ev, &vals, depth, action))
    })
}

pub(crate) fn split_pair<'a>(
    ev: &mut Evaluator<'a>,
    a: Val<'a>,
    b: Val<'a>,
    action: &mut ActionOnPair<'_, 'a>,
) -> Outcome<Val<'a>> {
    split(ev, &[a, b], Depth::Shallow, &mut |ev, pair| action(ev, pair[0].clone(), pair[1].clone()))
}

pub(crate) fn replace_unions<'a>(
    ev: &mut Evaluator<'a>,
    val: &Val<'a>,
    depth: Depth,
    replace: &mut impl FnMut(&mut Evaluator<'a>, &Rc<Union<'a>>) -> Option<Val<'a>>,
) -> Val<'a> {
    match val {
        Val::Union(union) => replace(ev, union).unwrap_or_else(|| val.clone()),
        Val::Group(group, items) if val.has_union(depth) => {
            let items = items.iter().map(|item| replace_unions(ev, item, depth, replace));
            let replaced = Val::group(group.clone(), items);
            ev.identities.set_origins(&replaced, ev.identities.origins_of(val));
            ev.identities.with_id(replaced, ev.identities.id_of(val))
        }
        _ => val.clone(),
    }
}

pub(crate) fn with_members<'a>(
    ev: &mut Evaluator<'a>,
    union: &Union<'a>,
    action: &mut Action<'_, 'a>,
) -> Outcome<Val<'a>> {
    let mut union = unions::loops::narrowed_here(ev, union);
    if let Some(wide) = union.wide_view(&ev.b) {
        for view in union.views.iter_mut() {
            *view = convert(wide, view.dtype, &mut ev.b);
        }
    }
    if let [only] = &union.members[..] {
        return action(ev, union.value_of(only));
    }
    let mut arms = arms_of(ev, &union, action)?;
    let mut merged = arms.pop().expect("a union has members");
    // The last member's result, for as long as its code serves all the members so far.
    let mut last = merged.result.clone().ok();
    while let Some(arm) = arms.pop() {
        let at = arms.len();
        if let Some(last) = &last
            && let Some(shared) = merging::merge_arm(ev, &union, at, &arm, &merged, last, action)?
        {
            merged = shared;
            continue;
        }
        last = None;
        let is_invariant = |at: usize| union.members[at].own.is_some();
        let are_invariant = [at + 2 == union.members.len() && is_invariant(at + 1), is_invariant(at)];
        merged = branch_between(ev, union.members[at + 1].flag, [merged, arm], are_invariant)?;
    }
    match run_arm(ev, merged)? {
        Val::Union(result) if union.carrier > result.carrier => {
            Ok(Val::Union(Rc::new(Union { carrier: union.carrier, ..Union::clone(&result) })))
        }
        result => Ok(result),
    }
}

/// The code for each member. One that is refused raises instead, since the union may never be that member.
fn arms_of<'a>(
    ev: &mut Evaluator<'a>,
    union: &Union<'a>,
    action: &mut Action<'_, 'a>,
) -> Outcome<Vec<Arm<'a>>> {
    let mut arms = Vec::new();
    let mut refused = 0;
    for member in &union.members {
        let refusal = match arm(ev, |ev| action(ev, union.value_of(member))) {
            Err(Stop::Refused(refusal)) => refusal,
            arm => {
                arms.push(arm?);
                continue;
            }
        };
        refused += 1;
        let is_widest = (member.ty.dtype, member.ty.python) == union.promoted();
        if is_widest || refused == union.members.len() || ev.inference.is_stale {
            return Err(Stop::Refused(refusal));
        }
        arms.push(arm(ev, |ev| fail_for(ev, union, member, &refusal))?);
    }
    Ok(arms)
}

fn fail_for<'a>(
    ev: &mut Evaluator<'a>,
    union: &Union<'a>,
    member: &Member<'a>,
    refusal: &Refusal,
) -> Outcome<Val<'a>> {
    let name = ev.describe(&union.value_of(member));
    let message = format!("a value here has turned out to be {name}, and then {}", refusal.cause());
    let never = ev.b.bool(false);
    check_limitation(ev, never, "ValueError", &message).map(|()| Val::None)
}

/// Raises where Python would not, or would raise something else. So no handler may take it.
pub(crate) fn check_limitation(ev: &mut Evaluator, holds: Value, class: &str, message: &str) -> Outcome<()> {
    let tries = std::mem::take(&mut ev.tries);
    let outcome = raising::check(ev, holds, class, message, &[]);
    ev.tries = tries;
    outcome
}

/// Evaluates something, and takes its code back out of the current block.
pub(crate) fn arm<'a>(
    ev: &mut Evaluator<'a>,
    evaluate: impl FnOnce(&mut Evaluator<'a>) -> Outcome<Val<'a>>,
) -> Outcome<Arm<'a>> {
    let mark = ev.b.mark();
    let holes = ev.holes;
    let loc = ev.b.loc;
    let depth = ev.scopes.depth();
    let at = ev.frame().at;
    let outcome = evaluate(ev);
    let stmts = ev.b.take(mark);
    ev.scopes.unwind_to(depth);
    ev.b.loc = loc;
    ev.frame_mut().at = at;
    match outcome {
        Ok(val) => Ok(Arm { stmts, result: Ok(val) }),
        Err(Stop::Left(exit)) => Ok(Arm { stmts, result: Err(exit) }),
        Err(refused) => {
            paths::forget_paths_since(ev, holes);
            Err(refused)
        }
    }
}

pub(crate) fn run_arm<'a>(ev: &mut Evaluator<'a>, arm: Arm<'a>) -> Outcome<Val<'a>> {
    ev.b.splice(arm.stmts);
    arm.result.map_err(Stop::Left)
}

/// Runs the first arm if the condition holds, and else the second.
pub(crate) fn choose_arm<'a>(
    ev: &mut Evaluator<'a>,
    condition: Value,
    arms: [Arm<'a>; 2],
) -> Outcome<Val<'a>> {
    let chosen = branch_between(ev, condition, arms, [false; 2])?;
    run_arm(ev, chosen)
}

/// Moves an arm's first checks in front of its branch, which can then become a select.
fn take_out_checks(ev: &mut Evaluator, stmts: &mut Vec<Stmt>, is_skipped: Value) {
    let movable = stmts.iter().take_while(|stmt| can_speculate(stmt)).count();
    let count = stmts[..movable].iter().rposition(|stmt| !stmt.op.is_pure()).map_or(0, |last| last + 1);
    merging::speculate(ev, &stmts.drain(..count).collect::<Vec<_>>(), count, is_skipped);
}

/// The code that takes the first arm if the condition holds, and else the second. The work for a member with a
/// value of its own can often leave a loop or a kernel, and so is done in front of the branch.
fn branch_between<'a>(
    ev: &mut Evaluator<'a>,
    condition: Value,
    mut arms: [Arm<'a>; 2],
    are_invariant: [bool; 2],
) -> Outcome<Arm<'a>> {
    let are_short = arms.each_ref().map(|arm| arm.result.is_ok() && is_short(&arm.stmts));
    arm(ev, |ev| {
        let skips = [ev.b.not(condition), condition];
        for (at, arm) in arms.iter_mut().enumerate() {
            if are_short[at] && are_invariant[at] && arm.stmts.iter().all(can_speculate) {
                merging::speculate(ev, &std::mem::take(&mut arm.stmts), usize::MAX, skips[at]);
            } else if are_short == [true; 2] {
                take_out_checks(ev, &mut arm.stmts, skips[at]);
            }
        }
        let mut arms = arms.map(Some);
        let opening = Opening { is_split: true, mixing: Mixing::All, ..paths::open(ev) };
        let mut vals = branches::fork_from(ev, opening, condition, &mut |ev, truth| {
            let arm = arms[usize::from(!truth)].take().expect("each arm is run once");
            Ok(vec![run_arm(ev, arm)?])
        })?;
        unification::require_one_type(ev, vals.remove(0), "this")
    })
}

fn is_short(stmts: &[Stmt]) -> bool {
    stmts.iter().map(|stmt| stmt.op.size()).sum::<u32>() <= MAX_SHORT
        && stmts.iter().all(|stmt| can_speculate(stmt) || matches!(stmt.op, Op::Exact(..)))
}
