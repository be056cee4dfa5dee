//! The ways to run a loop's iterations: each by itself, in a few runs with copies of the updated arrays, or
//! all in order on one worker.

use anyjit_ir::{
    ArrayType, Binary, Compare, DType, Exit, GridInfo, LoopInfo, Op, Place, Service, Stmt, Structured, Type,
    Value, Values,
};

use super::totals::Total;
use super::{Draws, Parallelise};
use crate::analysis::bounds::Span;
use crate::analysis::dependence::{Condition, Ends, Independence};
use crate::analysis::nest::Nest;
use crate::analysis::reductions::Rule;
use crate::rewrite::Rewriter;

/// The most copies of an updated array, on threads and on a device.
const MAX_COPIES: i64 = 64;
const MAX_DEVICE_COPIES: i64 = 4096;
/// The work that each element of a copy must be worth.
const WORK_PER_COPIED_ELEMENT: i64 = 32;
/// What one more run costs in itself, in elements.
const RUN_OVERHEAD: i64 = 256;

/// A loop that is being made into a grid.
struct Plan<'f> {
    stmt: &'f Stmt,
    /// The loop's first index, and how many iterations it has.
    start: Value,
    count: Value,
    identities: Vec<Value>,
    /// The region's random key, if it draws.
    key: Option<Value>,
    info: GridInfo,
}

impl<'f> Rewriter<'f, Parallelise<'_, 'f>> {
    /// Gives the parts of the totals, which do not yet count the loop's initial values.
    pub(super) fn all_iterations(
        &mut self,
        nest: &Nest<'_, 'f>,
        stmt: &'f Stmt,
        info: GridInfo,
        independence: &Independence,
    ) -> Values {
        let plan = self.plan(stmt, info);
        let mut is_parallel = self.b.bool(true);
        for condition in &independence.conditions {
            let holds = self.meets(condition);
            is_parallel = self.b.and(is_parallel, holds);
        }
        let updated = &independence.updated;
        let copies = (!updated.is_empty()).then(|| self.count_copies(nest, &plan, updated));
        if let Some(copies) = copies {
            let is_worth_it = self.b.compare_with(Compare::Ne, copies, 1);
            is_parallel = self.b.and(is_parallel, is_worth_it);
        }
        self.branch(is_parallel, &self.b.types_of(&plan.identities), |r, truth| {
            let totals = match copies {
                _ if !truth => r.one_run(&plan),
                Some(copies) => r.runs_with_copies(&plan, copies, updated),
                None => r.grid_of(&plan, plan.count, plan.info, |r, iteration, totals| {
                    r.iteration(&plan, iteration, totals)
                }),
            };
            Exit::Yield(totals.to_vec())
        })
    }

    fn plan(&mut self, stmt: &'f Stmt, info: GridInfo) -> Plan<'f> {
        let (start, stop) = (self.get(stmt.args[0]), self.get(stmt.args[1]));
        let last = self.b.max(stop, start);
        let count = if self.b.as_int(start) == Some(0) { stop } else { self.b.sub(last, start) };
        let identities = self.identities(stmt);
        let key = stmt.any(&|inner| inner.op == Op::Draw).then(|| self.b.service(Service::RandomRegion, &[]));
        Plan { stmt, start, count, identities, key, info }
    }

    fn meets(&mut self, condition: &Condition) -> Value {
        match condition {
            &Condition::Disjoint(a, b) => {
                // In one order, so that the builder shares the tests of a pair.
                let (a, b) = (self.get(a.min(b)), self.get(a.max(b)));
                self.b.are_disjoint(a, b)
            }
            Condition::Unfolded(array, axes) => axes.iter().fold(self.b.bool(false), |any, ends| {
                let holds = self.is_unfolded(*array, ends);
                self.b.or(any, holds)
            }),
            Condition::Moves(step) => {
                let step = self.evaluate(step);
                self.b.compare_with(Compare::Ne, step, 0)
            }
            Condition::Apart(array, axes) => axes.iter().fold(self.b.bool(false), |any, (axis, spans)| {
                let array = self.get(*array);
                let mut holds = self.are_apart(&spans[0], &spans[1]);
                for span in spans {
                    let is_in_range = self.is_on_axis(span, array, *axis);
                    holds = self.b.and(holds, is_in_range);
                }
                self.b.or(any, holds)
            }),
        }
    }

    /// Whether each negative index, counted from the end, comes after all the others.
    fn is_unfolded(&mut self, array: Value, ends: &Ends) -> Value {
        let array = self.get(array);
        let (zero, extent) = (self.b.int(0), self.b.dim(array, ends.axis));
        let highs: Vec<Value> = ends.highs.iter().map(|high| self.evaluate(high)).collect();
        let mut conditions = Vec::new();
        for low in &ends.lows {
            let low = self.evaluate(low);
            let is_plain = self.b.compare(Compare::Le, zero, low);
            let wrapped = self.b.add(low, extent);
            for &high in &highs {
                let is_after = self.b.compare(Compare::Lt, high, wrapped);
                conditions.push(self.b.or(is_plain, is_after));
            }
        }
        self.b.all_of(conditions)
    }

    /// Whether no index of a span is negative or too large.
    fn is_on_axis(&mut self, span: &Span, array: Value, axis: usize) -> Value {
        let (zero, extent) = (self.b.int(0), self.b.dim(array, axis));
        let low = self.evaluate(&span.low.value);
        let high = self.evaluate(&span.high.value);
        let above = self.b.compare(Compare::Le, zero, low);
        let below = self.b.compare(Compare::Lt, high, extent);
        self.b.and(above, below)
    }

    /// It depends on sizes alone, so the result does not depend on how many threads there are.
    fn count_copies(&mut self, nest: &Nest<'_, 'f>, plan: &Plan, updated: &[(Value, Rule)]) -> Value {
        let mut size = self.b.int(RUN_OVERHEAD);
        for &(array, _) in updated {
            let array = self.get(array);
            let shape = self.b.shape(array);
            let elements = self.b.product(&shape);
            size = self.b.add(size, elements);
        }
        let work = self.work_of_loop(nest, plan.stmt);
        let price = self.b.binary_with(Binary::Mul, size, WORK_PER_COPIED_ELEMENT);
        let copies = self.b.binary(Binary::Div, work, price);
        let copies = self.b.min(copies, plan.count);
        let most = if plan.info.place == Place::Device { MAX_DEVICE_COPIES } else { MAX_COPIES };
        let copies = self.b.at_most(copies, most);
        self.b.at_least(copies, 1)
    }

    /// The loop's body. Iterations count from 0.
    fn iteration(&mut self, plan: &Plan<'f>, iteration: Value, totals: &[Value]) -> Exit {
        let index = self.b.add(plan.start, iteration);
        self.set_all(plan.stmt.indices(), &[index]);
        self.bind_phis(plan.stmt.carried(), totals);
        self.pass.current.draws = plan.key.map(|key| {
            let counter = self.b.emit_one(Op::Slot(1), &[], Type::Array(ArrayType::dense(DType::I64, 0)));
            let zero = self.b.int(0);
            self.b.write(counter, &[], &[zero]);
            Draws { key, iteration, counter }
        });
        self.inline(plan.stmt.body(), Some(plan.stmt.carried()))
    }

    /// A grid of one axis, with the loop's totals.
    fn grid_of(
        &mut self,
        plan: &Plan,
        extent: Value,
        info: GridInfo,
        body: impl FnOnce(&mut Self, Value, &[Value]) -> Exit,
    ) -> Values {
        let combine = |r: &mut Self, earlier: &[Value], later: &[Value]| {
            Exit::Yield(r.combine(earlier, later).into_iter().flat_map(Total::parts).collect())
        };
        self.grid(
            info,
            &[extent],
            &plan.identities,
            |r, indices, totals| body(r, indices[0], totals),
            combine,
        )
    }

    fn run(&mut self, plan: &Plan<'f>, range: (Value, Value), totals: &[Value]) -> Exit {
        let totals = self.for_loop(LoopInfo::default(), range, totals, |r, iteration, totals| {
            r.iteration(plan, iteration, totals)
        });
        Exit::Yield(totals.to_vec())
    }

    /// All the iterations in order, on one worker of the loop's place.
    fn one_run(&mut self, plan: &Plan<'f>) -> Values {
        let (zero, one) = (self.b.int(0), self.b.int(1));
        self.grid_of(plan, one, GridInfo { coarse: true, ..plan.info }, |r, _, totals| {
            r.run(plan, (zero, plan.count), totals)
        })
    }

    fn runs_with_copies(&mut self, plan: &Plan<'f>, runs: Value, updated: &[(Value, Rule)]) -> Values {
        let allocate = |&(old, rule): &(Value, Rule)| {
            let array = self.get(old);
            let shape = [vec![runs], self.b.shape(array)].concat();
            Copied { old, rule, array, copies: self.b.alloc(self.b.dtype(array), &shape) }
        };
        let arrays: Vec<Copied> = updated.iter().map(allocate).collect();
        let length = self.b.div_ceil(plan.count, runs);
        let totals = self.grid_of(plan, runs, GridInfo { coarse: true, ..plan.info }, |r, run, totals| {
            for &Copied { old, rule, copies, .. } in &arrays {
                let (own, dtype) = (r.b.row(copies, run), r.b.dtype(copies));
                r.fill(own, GridInfo::default(), |r, _| {
                    Exit::Yield(vec![r.b.constant(rule.identity(dtype.part())); dtype.parts()])
                });
                r.set(old, own);
            }
            let range = r.run_bounds(run, length, plan.count);
            r.run(plan, range, totals)
        });
        arrays.iter().for_each(|copied| self.fold_copies(copied, runs, plan.info.place));
        totals
    }

    fn fold_copies(&mut self, &Copied { old, rule, array, copies }: &Copied, runs: Value, place: Place) {
        self.set(old, array);
        self.fill(array, GridInfo { place, ..GridInfo::default() }, |r, indices| {
            let (zero, element) = (r.b.int(0), r.b.read(array, indices));
            let folded = r.for_loop(LoopInfo::default(), (zero, runs), &element, |r, run, element| {
                let other = r.b.read(copies, &[&[run], indices].concat());
                Exit::Yield(element.iter().zip(other).map(|(&a, b)| r.combine_plainly(rule, a, b)).collect())
            });
            Exit::Yield(folded.to_vec())
        });
    }
}

/// An updated array, by its old value and its new one.
struct Copied {
    old: Value,
    array: Value,
    rule: Rule,
    /// A row for each run.
    copies: Value,
}
