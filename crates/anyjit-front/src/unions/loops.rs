//! Unions in loops: finding their members, and keeping their flags out of the loop where every iteration sets them.

use anyjit_ir::{Binary, Block, Compare, Op, Stmt, Type, Unary, Value};

use crate::evaluator::Evaluator;
use crate::state::scopes::Path;
use crate::unions::{Depth, Member, Union};
use crate::value::Val;

/// How many operations deep a flag is followed.
const MAX_DEPTH: u32 = 6;

/// A flag that each iteration leaves at one constant: its position among the carried values, and that constant.
pub(crate) type FixedFlag = (usize, Value);

/// Drops what earlier attempts at a loop found of a union's other members, when it has gained a later one. They
/// took the start for unknown, and so have lost which members are constants.
pub(crate) fn forget_guesses<'a>(
    ev: &mut Evaluator<'a>,
    attempts: &mut [Path<'a>],
    old: &[Val<'a>],
    new: &[Val<'a>],
) {
    for path in attempts {
        for (at, val) in path.vals.iter_mut().enumerate() {
            *val = without_guesses(ev, val, &old[at], &new[at]);
        }
    }
}

fn without_guesses<'a>(ev: &mut Evaluator<'a>, yielded: &Val<'a>, old: &Val<'a>, new: &Val<'a>) -> Val<'a> {
    match (yielded, old, new) {
        (Val::Number(_) | Val::Union(_), _, Val::Union(new)) if new.holds_numbers() => {
            let old = Union::of(old, &mut ev.b);
            let has_widened = old.is_some_and(|old| old.last().ty.rank() < new.last().ty.rank());
            if has_widened { new.value_of(new.last()) } else { yielded.clone() }
        }
        (Val::Group(group, items), Val::Group(_, old), Val::Group(_, new_items))
            if yielded.as_unboxed().is_none()
                && new.has_union(Depth::Deep)
                && [old.len(), new_items.len()] == [items.len(); 2] =>
        {
            let item = |at: usize| without_guesses(ev, &items[at], &old[at], &new_items[at]);
            Val::group(group.clone(), (0..items.len()).map(item))
        }
        _ => yielded.clone(),
    }
}

/// Has a `For` loop's body work out from its counter each flag that it always leaves the same.
pub(crate) fn derive_flags<'a>(
    ev: &mut Evaluator<'a>,
    body: &mut Block,
    carried: &[Val<'a>],
    start: Value,
    initial: &[Value],
) -> Vec<FixedFlag> {
    let mut unions = Vec::new();
    for val in carried.iter() {
        val.list_unions(Depth::Deep, &mut unions);
    }
    let mut fixed = Vec::new();
    for flag in unions.iter().flat_map(|union| &union.members).map(|member| member.flag) {
        let Some(at) = body.params[1..].iter().position(|&param| param == flag) else { continue };
        let Some(&next) = body.exit.values().get(at).filter(|&&next| ev.b.as_const(next).is_some()) else {
            continue;
        };
        body.params[1 + at] = ev.b.fresh(Type::BOOL);
        let has_run = ev.b.fresh(Type::BOOL);
        let test = Stmt::new(Op::Compare(Compare::Lt), &[start, body.params[0]], &[has_run], ev.b.loc);
        let choice = Stmt::new(Op::Select, &[has_run, next, initial[at]], &[flag], ev.b.loc);
        body.stmts.splice(0..0, [test, choice]);
        fixed.push((at, next));
    }
    fixed
}

/// Adds a `For` loop, and works out its fixed flags from whether it runs at all.
pub(crate) fn push_loop(ev: &mut Evaluator, mut the_loop: Stmt, fixed: &[FixedFlag]) {
    for &(at, next) in fixed {
        let runs = ev.b.compare(Compare::Lt, the_loop.args[0], the_loop.args[1]);
        let flag = std::mem::replace(&mut the_loop.results[at], ev.b.fresh(Type::BOOL));
        ev.b.push(Stmt::new(Op::Select, &[runs, next, the_loop.initial()[at]], &[flag], ev.b.loc));
    }
    ev.b.push(the_loop);
}

/// A union without the members that it cannot be on this path.
pub(crate) fn narrowed_here<'a>(ev: &mut Evaluator<'a>, union: &Union<'a>) -> Union<'a> {
    let decided: Vec<Option<bool>> =
        union.members.iter().map(|member| decide_flag(ev, member.flag, MAX_DEPTH)).collect();
    let first = decided.iter().rposition(|&flag| flag == Some(true)).unwrap_or(0);
    let count = decided[first..].iter().take_while(|&&flag| flag != Some(false)).count();
    with_only(ev, union, union.members[first..first + count].to_vec())
}

/// A value whose truth is known, without the constant members that have the other one. So the `False` that
/// starts `found = found or a[i] > 0` is gone after one iteration, and the loop carries no flag.
pub(crate) fn narrowed_by_truth<'a>(ev: &mut Evaluator<'a>, val: Val<'a>, truth: bool) -> Val<'a> {
    let Val::Union(union) = &val else { return val };
    let is_ruled_out = |member: &Member| {
        let number = member.own_number().filter(|number| number.imag.is_none());
        number.and_then(|number| ev.b.as_int(number.real)).is_some_and(|own| (own != 0) != truth)
    };
    let members: Vec<Member> = union.members.iter().filter(|each| !is_ruled_out(each)).cloned().collect();
    if members.is_empty() || members.len() == union.members.len() {
        return val;
    }
    with_only(ev, union, members).into_val()
}

fn with_only<'a>(ev: &mut Evaluator<'a>, union: &Union<'a>, mut members: Vec<Member<'a>>) -> Union<'a> {
    members[0].flag = ev.b.bool(true);
    let mut views = union.views.clone();
    if union.has_separate_views(&ev.b) {
        views.retain(|view| members.iter().any(|member| member.ty.dtype == view.dtype));
    }
    Union { members, views, carrier: union.carrier }
}

/// Inside a loop its range is not empty, so an earlier loop over the same range has run too.
fn decide_flag(ev: &Evaluator, flag: Value, depth: u32) -> Option<bool> {
    if let Some(truth) = ev.b.decide(flag) {
        return Some(truth);
    }
    let depth = depth.checked_sub(1)?;
    match ev.b.definition(flag)? {
        (Op::Compare(Compare::Lt), &[start, stop]) => ev.ranges.contains(&(start, stop)).then_some(true),
        (Op::Unary(Unary::Not), &[inner]) => decide_flag(ev, inner, depth).map(|truth| !truth),
        (Op::Select, &[condition, a, b]) => match decide_flag(ev, condition, depth) {
            Some(truth) => decide_flag(ev, if truth { a } else { b }, depth),
            None => decide_flag(ev, a, depth).filter(|&a| decide_flag(ev, b, depth) == Some(a)),
        },
        (&Op::Binary(op @ (Binary::And | Binary::Or), _), &[a, b]) => {
            let decisive = Some(op == Binary::Or);
            let a = decide_flag(ev, a, depth);
            let b = decide_flag(ev, b, depth);
            if a == decisive || b == decisive { decisive } else { a.and(b) }
        }
        _ => None,
    }
}
