//! Runs neighbouring iterations of a loop in the lanes of vectors.
//!
//! Any loop of a nest may be chosen, by its price. Branches and `while` loops inside it get masks. The
//! vector loop never fails and never does anything rare: before its first store it may *bail out*, and
//! the scalar loop, which also takes what is left at the end, then does those iterations. So checks, wrapped
//! indices and running maxima keep their exact meaning.

mod accesses;
mod hazards;
mod plan;
mod price;
mod shapes;
mod totals;
mod widen;

use anyjit_ir::{
    Binary, Block, Compare, DType, Exit, Function, Heat, Kind, Op, Place, Stmt, Structured, Value,
};
use rustc_hash::FxHashMap;

use self::plan::{Plan, Tail};
use self::totals::Total;
use self::widen::Widener;
use crate::Context;
use crate::analysis::definitions::Definitions;
use crate::rewrite::{Flow, Pass, Rewriter, rewrite};

/// A total is never reordered over fewer iterations than this. Such short loops may then be run across
/// lanes or one by one with the same result, so the result does not depend on how threads split the work.
const MIN_REORDERED: i64 = 16;
/// A running best is rarely beaten only in a long loop.
const MIN_WITH_RARE_ARMS: i64 = 256;

type Key = *const Stmt;

pub fn vectorise(function: &mut Function, context: &mut Context) {
    let definitions = Definitions::of(function);
    let mut chooser = Chooser { definitions: &definitions, context, plans: FxHashMap::default(), depth: 0 };
    chooser.block(&function.body);
    let plans = chooser.plans;
    *function = rewrite(function, Vectorise { plans: &plans, stays_scalar: false });
}

struct Chooser<'c, 'd, 'f> {
    definitions: &'d Definitions<'f>,
    context: &'c mut Context,
    plans: FxHashMap<Key, Plan<'d, 'f>>,
    /// How many hot loops are around here.
    depth: u32,
}

impl<'f> Chooser<'_, '_, 'f> {
    /// Plans the loops in a block, and gives its price with those plans.
    fn block(&mut self, block: &'f Block) -> f32 {
        let function = self.definitions.function;
        price::of_block(function, block, &mut |stmt| match stmt.op {
            Op::Region(Place::Device) => 0.0,
            Op::For(info) if info.heat == Heat::Hot => self.each(stmt),

            _ => price::of_loop(function, stmt, self.block(&stmt.blocks[0])),
        })
    }

    fn each(&mut self, each: &'f Stmt) -> f32 {
        let (function, body) = (self.definitions.function, &each.blocks[0]);
        let first_remark = self.context.remarks.len();
        self.depth += 1;
        let within = price::of_loop(function, each, self.block(body));
        self.depth -= 1;
        let mut plan = match Plan::of(self.definitions, each, self.context.vector_bytes, self.depth) {
            Ok(plan) => plan,
            Err(why) => {
                if !body.has_loop() {
                    self.context.remark(each.loc, format!("not vectorised: {why}"));
                }
                return within;
            }
        };
        let across = price::of_plan(&plan, self.context.vector_bytes);
        if across < price::WORTH_IT * within {
            self.context.remarks.truncate(first_remark);
            body.walk(&mut |inner| drop(self.plans.remove(&std::ptr::from_ref(inner))));
            self.context.remark(each.loc, plan.describe());
            self.plans.insert(each, plan);
            return across;
        }
        if plan.limit_to_short_loops(|inner| self.plans.contains_key(&std::ptr::from_ref(inner))) {
            self.context.remark(each.loc, format!("{}, where the inner loop is short", plan.describe()));
            self.plans.insert(each, plan);
        } else if !body.has_loop() {
            self.context.remark(each.loc, "not vectorised: it would be no faster".into());
        }
        within
    }
}

struct Vectorise<'p, 'd, 'f> {
    plans: &'p FxHashMap<Key, Plan<'d, 'f>>,
    stays_scalar: bool,
}

impl<'f> Pass<'f> for Vectorise<'_, '_, 'f> {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        let plans = r.pass.plans;
        match (&stmt.op, plans.get(&std::ptr::from_ref(stmt))) {
            (Op::LikelyOne, _) => {
                let stride = r.get(stmt.args[0]);
                r.set(stmt.results[0], stride);
            }
            (Op::Region(Place::Threads), _) => {
                let shared =
                    stmt.blocks[0].stmts.iter().filter(|each| each.args.starts_with(&stmt.blocks[0].params));
                let planned = shared.filter_map(|each| plans.get(&std::ptr::from_ref(each)));
                let lanes = planned.filter(|plan| plan.short.is_empty()).map(|plan| plan.lanes).max();
                let mut args = r.get_all(&stmt.args);
                args[2] = r.b.binary_with(Binary::Max, args[2], lanes.unwrap_or(1).into());
                r.b.mark_loop();
                let block = r.copy_block(&stmt.blocks[0]);
                r.b.compound(stmt.op.clone(), &args, vec![block], &[]);
            }
            (_, Some(plan)) if !r.pass.stays_scalar => {
                // The scope keeps its vectors to itself, so that it can become a function.
                let totals =
                    r.scope(&r.phi_types(&stmt.results), |r, _| Exit::Yield(r.vector_and_scalar_loops(plan)));
                r.set_all(&stmt.results, &totals);
            }
            _ => return r.copy(stmt),
        }
        Ok(())
    }
}

/// The next iteration, and then the carried values.
type Progress = Vec<Value>;

impl<'f> Rewriter<'f, Vectorise<'_, '_, 'f>> {
    fn vector_and_scalar_loops(&mut self, plan: &Plan<'_, 'f>) -> Vec<Value> {
        let mut progress = self.get_all(&plan.each.args);
        let (stop, guard) = (progress.remove(1), self.guard(plan));
        if !plan.may_bail {
            let progress = self.vector_loops(plan, guard, &progress, stop);
            let is_complete = plan.tail == Tail::Masked && self.b.decide(guard) == Some(true);
            return if is_complete {
                progress[1..].to_vec()
            } else {
                self.scalar_loop(plan, &progress, stop)
            };
        }
        let (start, types) = (progress[0], self.b.types_of(&progress[1..]));
        let totals = self.repeat(&progress, &types, |r, done, progress| {
            // What stops a vector at either end is most often an edge, one element wide.
            let has_edge = plan.tail != Tail::Scalar && plan.has_edges();
            let (inner_stop, inner_start) =
                (r.b.binary_with(Binary::Sub, stop, has_edge.into()), progress[0]);
            let is_inside = r.b.compare(Compare::Lt, inner_start, stop);
            let may_start = if has_edge { r.b.and(guard, is_inside) } else { guard };
            let progress = r.vector_loops(plan, may_start, progress, inner_stop);
            let (is_start, one, lanes) =
                (r.b.compare(Compare::Eq, progress[0], start), r.b.int(1), r.b.int(plan.lanes.into()));
            let (steps, resumes) =
                (r.b.select(is_start, one, lanes), r.has_room(progress[0], stop, 2 * i64::from(plan.lanes)));
            let (resumption, resumes) = (r.b.add(progress[0], steps), r.b.and(guard, resumes));
            let end = r.b.select(resumes, resumption, stop);
            let (totals, is_done) = (r.scalar_loop(plan, &progress, end), r.b.not(resumes));
            r.break_if(is_done, done, &totals);
            [vec![end], totals].concat()
        });
        totals.to_vec()
    }

    fn scalar_loop(&mut self, plan: &Plan<'_, 'f>, progress: &[Value], stop: Value) -> Vec<Value> {
        let Op::For(info) = plan.each.op else { unreachable!("only a For is planned") };
        let outer = std::mem::replace(&mut self.pass.stays_scalar, plan.short.is_empty());
        let totals = self.for_loop(info, (progress[0], stop), &progress[1..], |r, index, totals| {
            r.apply(&plan.each.blocks[0], &[&[index], totals].concat())
        });
        self.pass.stays_scalar = outer;
        totals.to_vec()
    }

    /// What must hold in front of the loop for its vector form to be right, and worth it.
    fn guard(&mut self, plan: &Plan<'_, 'f>) -> Value {
        let mut conditions = vec![self.are_hazards_absent(plan)];
        for bet in self.get_all(&plan.shapes.bets) {
            conditions.push(self.b.compare_with(Compare::Eq, bet, 1));
        }
        let mut limit_trips = |inner: &Stmt, least: Option<i64>, most: Option<i64>| {
            let [start, stop] = [0, 1].map(|end| self.get(inner.args[end]));
            conditions.extend(least.map(|least| self.has_room(start, stop, least)));
            conditions
                .extend(most.map(|most| self.has_room(start, stop, most + 1)).map(|more| self.b.not(more)));
        };
        plan.short.iter().for_each(|inner| limit_trips(inner, None, Some(MIN_REORDERED - 1)));
        for packing in &plan.packings {
            limit_trips(packing.reusing, Some(1), None);
            limit_trips(packing.walking, None, Some(accesses::MAX_PACKED_STEPS));
        }
        let least = match () {
            _ if !plan.rare.is_empty() => Some(MIN_WITH_RARE_ARMS),
            _ if plan.reorders_floats() => Some(MIN_REORDERED),
            _ => None,
        };
        limit_trips(plan.each, least, None);
        conditions.into_iter().reduce(|all, next| self.b.and(all, next)).expect("there is a condition")
    }

    /// Whether `start..stop` has at least this many iterations.
    fn has_room(&mut self, start: Value, stop: Value, least: i64) -> Value {
        let (runs, count) = (self.b.compare(Compare::Lt, start, stop), self.b.sub(stop, start));
        let least = self.b.int(least);
        let is_long = self.b.compare(Compare::Le, least, count);
        if self.b.range(start).low >= 0 && self.b.range(stop).low >= 0 {
            is_long
        } else {
            self.b.and(runs, is_long)
        }
    }

    /// The wide loop, and a narrow one for what that leaves if the plan has one.
    fn vector_loops(
        &mut self,
        plan: &Plan<'_, 'f>,
        guard: Value,
        progress: &[Value],
        stop: Value,
    ) -> Progress {
        let least = if plan.tail == Tail::Masked { 1 } else { plan.lanes.into() };
        self.if_there_is_room(guard, progress, stop, least, |r| {
            let progress = r.vector_loop(plan, plan.lanes, progress, stop);
            let (Some(lanes), always) = (plan.narrow_lanes, r.b.bool(true)) else { return progress };
            r.if_there_is_room(always, &progress, stop, lanes.into(), |r| {
                r.vector_loop(plan, lanes, &progress, stop)
            })
        })
    }

    fn if_there_is_room(
        &mut self,
        guard: Value,
        progress: &[Value],
        stop: Value,
        least: i64,
        mut advance: impl FnMut(&mut Self) -> Progress,
    ) -> Progress {
        let has_room = self.has_room(progress[0], stop, least);
        let (runs, types) = (self.b.and(guard, has_room), self.b.types_of(progress));
        self.branch(runs, &types, |r, truth| Exit::Yield(if truth { advance(r) } else { progress.to_vec() }))
            .to_vec()
    }

    /// Runs at least one vector.
    fn vector_loop(&mut self, plan: &Plan<'_, 'f>, lanes: u8, progress: &[Value], stop: Value) -> Progress {
        let mut initial = vec![progress[0]];
        initial.extend(
            plan.totals
                .iter()
                .zip(&progress[1..])
                .map(|(total, &value)| total.spread(&mut self.b, value, lanes)),
        );
        let types = self.b.types_of(&initial);
        let last_start = self.b.binary_with(Binary::Sub, stop, lanes.into());
        let reached = self.repeat(&initial, &types, |r, out, params| {
            let (at, is_full) = (params[0], r.b.compare(Compare::Le, params[0], last_start));
            let mask = (plan.tail == Tail::Masked).then(|| (r.lanes_before(plan, at, stop, lanes), is_full));
            let (strides, one) = (r.get_all(&plan.shapes.bets), r.b.int(1));
            plan.shapes.bets.iter().for_each(|&bet| r.set(bet, one));
            let totals = Widener::new(r, plan, lanes, out, params).iteration(mask);
            r.set_all(&plan.shapes.bets, &strides);
            let next = r.b.binary_with(Binary::Add, at, lanes.into());
            let (is_done, end) = match plan.tail {
                Tail::Scalar => (r.b.compare(Compare::Lt, last_start, next), next),
                _ => (r.b.compare(Compare::Le, last_start, at), stop),
            };
            r.break_if(is_done, out, &[&[end], &totals[..]].concat());
            let next =
                if plan.tail == Tail::Overlapping { r.b.binary(Binary::Min, next, last_start) } else { next };
            [vec![next], totals].concat()
        });
        let parts = plan.totals.iter().zip(&progress[1..]).zip(&reached[1..]);
        let gather =
            |((total, &before), &after): ((&Total, &Value), &Value)| total.gather(&mut self.b, before, after);
        [reached[0]].into_iter().chain(parts.map(gather)).collect()
    }

    /// The mask of the lanes from `at` that come before `stop`, compared at the width of the data.
    fn lanes_before(&mut self, plan: &Plan, at: Value, stop: Value, lanes: u8) -> Value {
        let dtype = DType::of(Kind::Signed, plan.widest).expect("each width has an integer");
        let left = self.b.sub(stop, at);
        let left = self.b.binary_with(Binary::Min, left, lanes.into());
        let left = self.b.cast(left, dtype);
        let (numbers, left) = (widen::lane_numbers(&mut self.b, dtype, lanes), self.b.splat(left, lanes));
        self.b.compare(Compare::Lt, numbers, left)
    }
}
