//! Union splitting: a use of a union is evaluated for each member, and the flags choose among the results.

use std::rc::Rc;

use anyjit_ir::{Exit, Op, Stmt, Value};

use super::joins::Mixing;
use super::merging::can_speculate;
use super::views::convert;
use super::{Member, Union};
use crate::evaluator::{Evaluator, Outcome, Stop};
use crate::flow::joins::Opening;
use crate::value::Val;
use crate::{Group, Refusal};

pub(crate) type Action<'f, 'a> = dyn FnMut(&mut Evaluator<'a>, Val<'a>) -> Outcome<Val<'a>> + 'f;
pub(crate) type ActionOnPair<'f, 'a> =
    dyn FnMut(&mut Evaluator<'a>, Val<'a>, Val<'a>) -> Outcome<Val<'a>> + 'f;
type ActionOnAll<'f, 'a> = dyn FnMut(&mut Evaluator<'a>, &[Val<'a>]) -> Outcome<Val<'a>> + 'f;

/// The code for some members, which is not yet in any block, and its result or the exit by which it leaves.
pub(crate) struct Arm<'a> {
    pub stmts: Vec<Stmt>,
    pub result: Result<Val<'a>, Exit>,
}

/// The most statements in an arm that is worth running whether or not it is needed.
const MAX_SHORT: usize = 8;

/// Where unions are looked for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Depth {
    Shallow,
    /// In tuples, plain lists and slices too.
    Deep,
}

impl<'a> Val<'a> {
    /// Appends the unions in it that are not listed yet.
    pub fn list_unions(&self, depth: Depth, found: &mut Vec<Rc<Union<'a>>>) {
        match self {
            Self::Union(union) if !found.iter().any(|known| Rc::ptr_eq(known, union)) => {
                found.push(union.clone())
            }
            _ => self.parts_at(depth).iter().for_each(|item| item.list_unions(depth, found)),
        }
    }

    pub fn has_union(&self, depth: Depth) -> bool {
        self.is_union() || self.parts_at(depth).iter().any(|item| item.has_union(depth))
    }

    fn parts_at(&self, depth: Depth) -> &[Self] {
        match self {
            _ if depth == Depth::Shallow => &[],
            Self::Group(Group::Slice, parts) => parts,
            _ => self.items().map_or(&[], |items| items),
        }
    }
}

impl<'a> Evaluator<'a> {
    /// Does something with values that may be unions, or hold some, for each choice of their members.
    pub fn split(
        &mut self,
        vals: &[Val<'a>],
        depth: Depth,
        action: &mut ActionOnAll<'_, 'a>,
    ) -> Outcome<Val<'a>> {
        let mut unions = Vec::new();
        vals.iter().for_each(|val| val.list_unions(depth, &mut unions));
        let Some(first) = unions.first() else { return action(self, vals) };
        self.with_members(first, &mut |this, member| {
            let mut replace =
                |_: &mut Self, union: &Rc<Union<'a>>| Rc::ptr_eq(union, first).then(|| member.clone());
            let vals: Vec<Val> =
                vals.iter().map(|val| this.replace_unions(val, depth, &mut replace)).collect();
            this.nested(|this| this.split(&vals, depth, action))
        })
    }

    pub fn split_pair(
        &mut self,
        a: Val<'a>,
        b: Val<'a>,
        action: &mut ActionOnPair<'_, 'a>,
    ) -> Outcome<Val<'a>> {
        self.split(&[a, b], Depth::Shallow, &mut |this, pair| action(this, pair[0].clone(), pair[1].clone()))
    }

    pub fn replace_unions(
        &mut self,
        val: &Val<'a>,
        depth: Depth,
        replace: &mut impl FnMut(&mut Self, &Rc<Union<'a>>) -> Option<Val<'a>>,
    ) -> Val<'a> {
        match val {
            Val::Union(union) => replace(self, union).unwrap_or_else(|| val.clone()),
            Val::Group(group, items) if val.has_union(depth) => {
                let items = items.iter().map(|item| self.replace_unions(item, depth, replace));
                let replaced = Val::group(group.clone(), items);
                self.set_origins(&replaced, self.origins_of(val));
                self.with_id(replaced, self.id_of(val))
            }
            _ => val.clone(),
        }
    }

    /// Does something with whichever member a union is.
    pub fn with_members(&mut self, union: &Union<'a>, action: &mut Action<'_, 'a>) -> Outcome<Val<'a>> {
        let mut union = self.narrowed_here(union);
        if let Some(wide) = union.wide_view(&self.b) {
            union.views.iter_mut().for_each(|view| *view = convert(wide, view.dtype, &mut self.b));
        }
        if let [only] = &union.members[..] {
            return action(self, union.value_of(only));
        }
        let mut arms = self.arms_of(&union, action)?;
        let mut merged = arms.pop().expect("a union has members");
        // The last member's result, for as long as its code serves all the members so far.
        let mut last = merged.result.clone().ok();
        while let Some(arm) = arms.pop() {
            let at = arms.len();
            if let Some(last) = &last
                && let Some(shared) = self.merge_arm(&union, at, &arm, &merged, last, action)?
            {
                merged = shared;
                continue;
            }
            last = None;
            let is_invariant = |at: usize| union.members[at].own.is_some();
            let are_invariant = [at + 2 == union.members.len() && is_invariant(at + 1), is_invariant(at)];
            merged = self.branch_between(union.members[at + 1].flag, [merged, arm], are_invariant)?;
        }
        match self.run_arm(merged)? {
            Val::Union(result) if union.carrier > result.carrier => {
                Ok(Val::Union(Rc::new(Union { carrier: union.carrier, ..Union::clone(&result) })))
            }
            result => Ok(result),
        }
    }

    /// The code for each member. One that is refused raises instead, since the union may never be that member.
    fn arms_of(&mut self, union: &Union<'a>, action: &mut Action<'_, 'a>) -> Outcome<Vec<Arm<'a>>> {
        let (mut arms, mut refused) = (Vec::new(), 0);
        for member in &union.members {
            let refusal = match self.arm(|this| action(this, union.value_of(member))) {
                Err(Stop::Refused(refusal)) => refusal,
                arm => {
                    arms.push(arm?);
                    continue;
                }
            };
            refused += 1;
            let is_widest = (member.ty.dtype, member.ty.python) == union.promoted();
            if is_widest || refused == union.members.len() || self.inference.is_stale {
                return Err(Stop::Refused(refusal));
            }
            arms.push(self.arm(|this| this.fail_for(union, member, &refusal))?);
        }
        Ok(arms)
    }

    fn fail_for(&mut self, union: &Union<'a>, member: &Member<'a>, refusal: &Refusal) -> Outcome<Val<'a>> {
        let name = self.describe(&union.value_of(member));
        let message = format!("a value here has turned out to be {name}, and then {}", refusal.cause());
        let never = self.b.bool(false);
        self.check_limitation(never, "ValueError", &message).map(|()| Val::None)
    }

    /// Raises where Python would not, or would raise something else. So no handler may take it.
    pub fn check_limitation(&mut self, holds: Value, class: &str, message: &str) -> Outcome<()> {
        let tries = std::mem::take(&mut self.tries);
        let outcome = self.check(holds, class, message, &[]);
        self.tries = tries;
        outcome
    }

    /// Evaluates something, and takes its code back out of the current block.
    pub fn arm(&mut self, evaluate: impl FnOnce(&mut Self) -> Outcome<Val<'a>>) -> Outcome<Arm<'a>> {
        let (mark, holes, loc) = (self.b.mark(), self.holes, self.b.loc);
        let (depth, at) = (self.stack.len(), self.frame().at);
        let outcome = evaluate(self);
        let stmts = self.b.take(mark);
        self.stack.truncate(depth);
        (self.b.loc, self.frame_mut().at) = (loc, at);
        match outcome {
            Ok(val) => Ok(Arm { stmts, result: Ok(val) }),
            Err(Stop::Left(exit)) => Ok(Arm { stmts, result: Err(exit) }),
            Err(refused) => {
                self.forget_paths_since(holes);
                Err(refused)
            }
        }
    }

    fn run_arm(&mut self, arm: Arm<'a>) -> Outcome<Val<'a>> {
        self.b.splice(arm.stmts);
        arm.result.map_err(Stop::Left)
    }

    /// Moves an arm's first checks in front of its branch, which can then become a select.
    fn take_out_checks(&mut self, stmts: &mut Vec<Stmt>, is_skipped: Value) {
        let movable = stmts.iter().take_while(|stmt| can_speculate(stmt)).count();
        let count = stmts[..movable].iter().rposition(|stmt| !stmt.op.is_pure()).map_or(0, |last| last + 1);
        self.speculate(&stmts.drain(..count).collect::<Vec<_>>(), count, is_skipped);
    }

    /// The code that takes the first arm if the condition holds, and else the second. The work for a member with a
    /// value of its own can often leave a loop or a kernel, and so is done in front of the branch.
    fn branch_between(
        &mut self,
        condition: Value,
        mut arms: [Arm<'a>; 2],
        are_invariant: [bool; 2],
    ) -> Outcome<Arm<'a>> {
        let are_short = arms.each_ref().map(|arm| arm.result.is_ok() && is_short(&arm.stmts));
        self.arm(|this| {
            let skips = [this.b.not(condition), condition];
            for (at, arm) in arms.iter_mut().enumerate() {
                if are_short[at] && are_invariant[at] && arm.stmts.iter().all(can_speculate) {
                    this.speculate(&std::mem::take(&mut arm.stmts), usize::MAX, skips[at]);
                } else if are_short == [true; 2] {
                    this.take_out_checks(&mut arm.stmts, skips[at]);
                }
            }
            let mut arms = arms.map(Some);
            let opening = Opening { is_split: true, mixing: Mixing::All, ..this.open() };
            let mut vals = this.fork_from(opening, condition, &mut |this, truth| {
                let arm = arms[usize::from(!truth)].take().expect("each arm is run once");
                Ok(vec![this.run_arm(arm)?])
            })?;
            this.settled(vals.remove(0), "this")
        })
    }
}

fn is_short(stmts: &[Stmt]) -> bool {
    stmts.len() <= MAX_SHORT
        && stmts.iter().all(|stmt| can_speculate(stmt) || matches!(stmt.op, Op::Exact(..)))
}
