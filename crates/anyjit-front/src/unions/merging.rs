//! Using the code for a union's last member for earlier ones too, where the answer is the same.
//!
//! In `s + a[i]`, with `s` either `0` or a float32, both members come to a float32 addition. To see that, the use is
//! evaluated once more, as a *trial*: on the earlier member's value in the last member's type. If the trial and the
//! member's own code are equivalent, the last member's code serves both, since it reads the view of that type.
//! Checks that only the earlier member makes, as for a `ZeroDivisionError`, stay under its flag.

use std::rc::Rc;

use anyjit_ir::{Kind, Op, Stmt, Value};
use rustc_hash::FxHashSet;

use crate::evaluator::{Action, Evaluator};
use crate::flow::paths::{self, Mixing};
use crate::outcome::Outcome;
use crate::unions::equivalence::Equivalence;
use crate::unions::splitting::{self, Arm};
use crate::unions::views::{convert, converts};
use crate::unions::{self, Member, Union};
use crate::value::{Number, Val};

/// What a use gives for the last member, in the trial, and for the earlier member.
#[derive(Clone, Copy)]
struct Results<'v, 'a> {
    last: &'v Val<'a>,
    trial: &'v Val<'a>,
    own: &'v Val<'a>,
}

/// How a member's own code compares with the trial's.
struct Shared {
    equivalence: Equivalence,
    /// The values that it makes, and those of them that are not kept.
    made: FxHashSet<Value>,
    dropped: FxHashSet<Value>,
}

/// Code for the member at a position and for all later ones, if theirs can serve it. `last` is the
/// result for the last member alone.
pub(crate) fn merge_arm<'a>(
    ev: &mut Evaluator<'a>,
    union: &Union<'a>,
    at: usize,
    own: &Arm<'a>,
    later: &Arm<'a>,
    last: &Val<'a>,
    action: &mut Action<'_, 'a>,
) -> Outcome<Option<Arm<'a>>> {
    let (Ok(own_result), Ok(later_result)) = (&own.result, &later.result) else { return Ok(None) };
    let Some(Arm { stmts: trial_stmts, result: Ok(trial_result) }) = trial(ev, union, at, action) else {
        return Ok(None);
    };
    let mut equivalence = Equivalence::default();
    let Some(checks) = equivalence.extra_checks(&own.stmts, &trial_stmts, &ev.b) else {
        return Ok(None);
    };
    let (prefix, rest) = own.stmts.split_at(own.stmts.iter().take_while(|stmt| can_speculate(stmt)).count());
    if checks > prefix.len() {
        return Ok(None);
    }

    let results_of = |stmts: &[Stmt]| stmts.iter().flat_map(|stmt| &stmt.results).copied().collect();
    let mut shared = Shared { equivalence, made: results_of(&own.stmts), dropped: results_of(rest) };
    let mut is_merged = true;
    let merged = splitting::arm(ev, |ev| {
        let is_member = union.is_member(at, &mut ev.b);
        let is_other = ev.b.not(is_member);
        speculate(ev, prefix, checks, is_other);
        ev.b.splice(later.stmts.clone());
        let results = Results { last, trial: &trial_result, own: own_result };
        match result_in_shared_code(ev, results, &mut shared) {
            Some(result) if result.same(later_result) => Ok(later_result.clone()),
            Some(result) => unions::joins::either(
                ev,
                union.members[at + 1].flag,
                [later_result.clone(), result],
                Mixing::All,
            ),
            None => {
                is_merged = false;
                Ok(Val::None)
            }
        }
    })?;
    Ok(is_merged.then_some(merged))
}

fn trial<'a>(
    ev: &mut Evaluator<'a>,
    union: &Union<'a>,
    at: usize,
    action: &mut Action<'_, 'a>,
) -> Option<Arm<'a>> {
    let member = &union.members[at];
    let last = union.last();
    let has_view = member.constant(&ev.b).is_some() || converts(member.ty.dtype, last.ty.dtype);
    if !union.holds_numbers() || !has_view || union.has_separate_views(&ev.b) {
        return None;
    }
    let holes = ev.holes;
    let trial = splitting::arm(ev, |ev| {
        // A last member with a value of its own does not read the view.
        let converted = match last.own_number() {
            Some(number) => number,
            None => convert(union.number_of(member), last.ty.dtype, &mut ev.b),
        };
        action(ev, Val::Number(last.ty.with_parts_of(converted)))
    });
    paths::forget_paths_since(ev, holes);
    trial.ok()
}

/// Adds a member's statements for all members. The checks among the first few stay, for when it is not skipped.
pub(crate) fn speculate(ev: &mut Evaluator, stmts: &[Stmt], checks: usize, is_skipped: Value) {
    for (position, stmt) in stmts.iter().enumerate() {
        if stmt.op.is_pure() {
            ev.b.splice(vec![stmt.clone()]);
        } else if position < checks {
            let mut check = stmt.clone();
            check.args[0] = ev.b.or(is_skipped, check.args[0]);
            ev.b.push(check);
        }
    }
}

/// The member's result, made of the last member's values, if it agrees with the trial's.
fn result_in_shared_code<'a>(
    ev: &mut Evaluator<'a>,
    results: Results<'_, 'a>,
    shared: &mut Shared,
) -> Option<Val<'a>> {
    match (results.last, results.trial, results.own) {
        (Val::Group(group, last), Val::Group(trial_group, trial), Val::Group(own_group, own)) => {
            if group != trial_group
                || group != own_group
                || last.len() != trial.len()
                || last.len() != own.len()
            {
                return None;
            }
            let mut items = Vec::new();
            for at in 0..last.len() {
                let results = Results { last: &last[at], trial: &trial[at], own: &own[at] };
                items.push(result_in_shared_code(ev, results, shared)?);
            }
            Some(Val::group(group.clone(), items))
        }
        (Val::Array(_), Val::Array(trial), Val::Array(own)) => {
            let is_same =
                shared.equivalence.values(own.value, trial.value, &ev.b) && own.writable == trial.writable;
            is_same.then(|| results.last.clone())
        }
        (Val::Number(_) | Val::Union(_), _, _) => number_in_shared_code(ev, results, shared),
        (last, trial, own) => (last.same(trial) && last.same(own)).then(|| last.clone()),
    }
}

fn number_in_shared_code<'a>(
    ev: &mut Evaluator<'a>,
    results: Results<'_, 'a>,
    shared: &mut Shared,
) -> Option<Val<'a>> {
    let b = &mut ev.b;
    let [last, trial, own] = [results.last, results.trial, results.own].map(|val| Union::of(val, b));
    let last = last?;
    let trial = trial?;
    let own = own?;
    if ![&last, &trial, &own].iter().all(|union| union.holds_numbers()) {
        return None;
    }
    let dtype = last.last().ty.dtype;
    // Otherwise the view may depend on which members are known to be constants.
    let is_plain = dtype.kind() >= Kind::Float || last.fits(dtype, b) && trial.fits(dtype, b);
    let is_older = |number: Number| number.parts().iter().all(|part| !shared.made.contains(part));
    let older =
        |member: &Member<'a>| member.own_number().filter(|&own| is_older(own) && member.ty != last.last().ty);
    let can_share = |member: &Member<'a>| {
        !shared.dropped.contains(&member.flag) && (member.ty.dtype == dtype || older(member).is_some())
    };
    let members =
        own.members.iter().map(|member| Member { own: older(member).map(Val::Number), ..member.clone() });
    let members: Vec<Member> = members.collect();
    if !is_plain || !own.members.iter().all(can_share) {
        return None;
    }
    let mark = b.mark();
    let pairs = own.view(dtype, b).parts().into_iter().zip(trial.view(dtype, b).parts());
    b.take(mark);
    if !pairs.into_iter().all(|(own, trial)| shared.equivalence.values(own, trial, b)) {
        return None;
    }
    let views = vec![last.view(dtype, b)];
    let result = Union { members, views, carrier: own.carrier };
    // A lone member with a value of its own must bring its view to the join.
    Some(if result.last().own.is_some() { Val::Union(Rc::new(result)) } else { result.into_val() })
}

pub fn can_speculate(stmt: &Stmt) -> bool {
    stmt.op.is_pure() || matches!(stmt.op, Op::Check(_))
}
