//! The loops that stand for a planned one: the guard, the vector loops, and the scalar loop that backs them
//! up.

use anyjit_ir::{Binary, Compare, DType, Exit, Kind, Op, Stmt, Structured, Value};

use super::Vectorise;
use super::lanes::Tail;
use super::packing::MAX_PACKED_STEPS;
use super::plan::Plan;
use super::recurrences::Recurrence;
use super::widen::{TailMask, Widener, lane_numbers};
use crate::rewrite::Rewriter;

/// A reduction is never reordered over fewer iterations than this. Such short loops may then be run across
/// lanes or one by one with the same result, so the result does not depend on how threads split the work.
const MIN_REORDERED: i64 = 16;

/// A running best is rarely beaten only in a long loop.
const MIN_WITH_RARE_ARMS: i64 = 256;

/// The next iteration, and then the carried values.
type Progress = Vec<Value>;

impl<'f> Rewriter<'f, Vectorise<'_, '_, 'f>> {
    /// Gives the loop's results.
    pub(super) fn vector_and_scalar_loops(&mut self, plan: &Plan<'_, 'f>) -> Vec<Value> {
        let mut progress = self.get_all(&plan.the_loop.args);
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
        self.alternate(plan, guard, &progress, stop)
    }

    /// Takes turns: vectors until one bails out, and then the scalar loop for about a vector's iterations.
    fn alternate(
        &mut self,
        plan: &Plan<'_, 'f>,
        guard: Value,
        progress: &[Value],
        stop: Value,
    ) -> Vec<Value> {
        let (start, types) = (progress[0], self.b.types_of(&progress[1..]));
        let carried = self.repeat(progress, &types, |r, done, progress| {
            // What stops a vector at either end is most often an edge, one element wide.
            let has_edge = plan.tail != Tail::Scalar && plan.has_edges();
            let inner_stop = r.b.binary_with(Binary::Sub, stop, has_edge.into());
            let inner_start = progress[0];
            let is_inside = r.b.compare(Compare::Lt, inner_start, stop);
            let may_start = if has_edge { r.b.and(guard, is_inside) } else { guard };
            let progress = r.vector_loops(plan, may_start, progress, inner_stop);
            let is_start = r.b.compare(Compare::Eq, progress[0], start);
            let one = r.b.int(1);
            let lanes = r.b.int(plan.lanes.into());
            let steps = r.b.select(is_start, one, lanes);
            let resumes = r.has_room(progress[0], stop, 2 * i64::from(plan.lanes));
            let resumption = r.b.add(progress[0], steps);
            let resumes = r.b.and(guard, resumes);
            let end = r.b.select(resumes, resumption, stop);
            let carried = r.scalar_loop(plan, &progress, end);
            let is_done = r.b.not(resumes);
            r.break_if(is_done, done, &carried);
            [vec![end], carried].concat()
        });
        carried.to_vec()
    }

    fn scalar_loop(&mut self, plan: &Plan<'_, 'f>, progress: &[Value], stop: Value) -> Vec<Value> {
        let Op::For(info) = plan.the_loop.op else { unreachable!("only a For is planned") };
        let outer = std::mem::replace(&mut self.pass.stays_scalar, plan.short.is_empty());
        let carried = self.for_loop(info, (progress[0], stop), &progress[1..], |r, index, carried| {
            r.apply(plan.the_loop.body(), &[&[index], carried].concat())
        });
        self.pass.stays_scalar = outer;
        carried.to_vec()
    }

    /// What must hold in front of the loop for its vector form to be right, and worth it.
    fn guard(&mut self, plan: &Plan<'_, 'f>) -> Value {
        let mut conditions = vec![self.are_hazards_absent(plan)];
        for stride in self.get_all(&plan.shapes.unit_strides) {
            conditions.push(self.b.compare_with(Compare::Eq, stride, 1));
        }
        let mut limit_trips = |inner: &Stmt, least: Option<i64>, most: Option<i64>| {
            let [start, stop] = [inner.start(), inner.stop()].map(|end| self.get(end));
            conditions.extend(least.map(|least| self.has_room(start, stop, least)));
            conditions
                .extend(most.map(|most| self.has_room(start, stop, most + 1)).map(|more| self.b.not(more)));
        };
        plan.short.iter().for_each(|inner| limit_trips(inner, None, Some(MIN_REORDERED - 1)));
        for packing in &plan.packings {
            limit_trips(packing.reusing, Some(1), None);
            limit_trips(packing.walking, None, Some(MAX_PACKED_STEPS));
        }
        if !plan.rare.is_empty() {
            limit_trips(plan.the_loop, Some(MIN_WITH_RARE_ARMS), None);
        } else if plan.reorders_floats() {
            limit_trips(plan.the_loop, Some(MIN_REORDERED), None);
        }
        self.b.all_of(conditions)
    }

    /// Whether `start..stop` has at least this many iterations.
    fn has_room(&mut self, start: Value, stop: Value, least: i64) -> Value {
        let runs = self.b.compare(Compare::Lt, start, stop);
        let count = self.b.sub(stop, start);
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
        let runs = self.b.and(guard, has_room);
        let types = self.b.types_of(progress);
        self.branch(runs, &types, |r, truth| Exit::Yield(if truth { advance(r) } else { progress.to_vec() }))
            .to_vec()
    }

    /// Runs at least one vector.
    fn vector_loop(&mut self, plan: &Plan<'_, 'f>, lanes: u8, progress: &[Value], stop: Value) -> Progress {
        let mut initial = vec![progress[0]];
        initial.extend(
            plan.recurrences
                .iter()
                .zip(&progress[1..])
                .map(|(recurrence, &value)| recurrence.before_vector_loop(&mut self.b, value, lanes)),
        );
        let types = self.b.types_of(&initial);
        let last_start = self.b.binary_with(Binary::Sub, stop, lanes.into());
        let reached = self.repeat(&initial, &types, |r, out, params| {
            let at = params[0];
            let is_full = r.b.compare(Compare::Le, params[0], last_start);
            let tail = (plan.tail == Tail::Masked)
                .then(|| TailMask { mask: r.lanes_before(plan, at, stop, lanes), is_full });
            // The guard has found that these strides are 1.
            let (strides, one) = (r.get_all(&plan.shapes.unit_strides), r.b.int(1));
            plan.shapes.unit_strides.iter().for_each(|&stride| r.set(stride, one));
            let carried = Widener::new(r, plan, lanes, out, params).iteration(tail);
            r.set_all(&plan.shapes.unit_strides, &strides);
            let next = r.b.binary_with(Binary::Add, at, lanes.into());
            let (is_done, end) = match plan.tail {
                Tail::Scalar => (r.b.compare(Compare::Lt, last_start, next), next),
                _ => (r.b.compare(Compare::Le, last_start, at), stop),
            };
            r.break_if(is_done, out, &[&[end], &carried[..]].concat());
            let next = if plan.tail == Tail::Overlapping { r.b.min(next, last_start) } else { next };
            [vec![next], carried].concat()
        });
        let parts = plan.recurrences.iter().zip(&progress[1..]).zip(&reached[1..]);
        let finish = |((recurrence, &before), &after): ((&Recurrence, &Value), &Value)| {
            recurrence.after_vector_loop(&mut self.b, before, after)
        };
        [reached[0]].into_iter().chain(parts.map(finish)).collect()
    }

    /// The mask of the lanes from `at` that come before `stop`, compared at the width of the data.
    fn lanes_before(&mut self, plan: &Plan, at: Value, stop: Value, lanes: u8) -> Value {
        let dtype = DType::of(Kind::Signed, plan.widest).expect("each width has an integer");
        let left = self.b.sub(stop, at);
        let left = self.b.at_most(left, lanes.into());
        let left = self.b.cast(left, dtype);
        let numbers = lane_numbers(&mut self.b, dtype, lanes);
        let left = self.b.splat(left, lanes);
        self.b.compare(Compare::Lt, numbers, left)
    }
}
