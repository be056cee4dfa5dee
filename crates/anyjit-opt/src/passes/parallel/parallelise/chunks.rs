//! The ways to run a loop's iterations: each by itself, in a few chunks with copies of the updated arrays, or
//! all in order on one worker.

use anyjit_ir::{
    ArrayType, Compare, DType, Exit, GridInfo, Heat, LoopInfo, Op, Service, Stmt, Structured, Type, Value,
    Values,
};

use super::accumulators::Accumulator;
use super::{Draws, Parallelise};
use crate::analysis::dependence::Independence;
use crate::analysis::nest::Nest;
use crate::rewrite::Rewriter;

/// A loop that is being made into a grid.
pub struct Plan<'f> {
    pub stmt: &'f Stmt,
    /// The loop's first index, and how many iterations it has.
    start: Value,
    pub count: Value,
    pub identities: Vec<Value>,
    /// The region's random key, if it draws.
    key: Option<Value>,
    pub info: GridInfo,
}

impl<'f> Rewriter<'f, Parallelise<'_, 'f>> {
    /// Gives the parts of the accumulators, which do not yet count the loop's initial values.
    pub(super) fn all_iterations(
        &mut self,
        nest: &Nest<'_, 'f>,
        stmt: &'f Stmt,
        info: GridInfo,
        independence: &Independence,
        checks_pass: Value,
    ) -> Values {
        let plan = self.plan(stmt, info);
        let are_apart = self.are_iterations_apart(independence);
        let mut is_parallel = self.b.and(are_apart, checks_pass);
        let updated = &independence.updated;
        let copies = (!updated.is_empty()).then(|| self.count_copies(nest, &plan, updated));
        if let Some(copies) = copies {
            let is_worth_it = self.b.compare_with(Compare::Ne, copies.chunks, 1);
            is_parallel = self.b.and(is_parallel, is_worth_it);
        }
        let in_order_heat =
            if copies.is_some() || independence.may_well_fail() { Heat::Hot } else { Heat::Cool };
        self.branch(is_parallel, &self.b.types_of(&plan.identities), |r, truth| {
            let accumulators = match copies {
                _ if !truth => r.one_chunk(&plan, in_order_heat),
                Some(copies) => r.chunks_with_copies(&plan, copies, updated),
                None => r.grid_of(&plan, plan.count, plan.info, |r, iteration, accumulators| {
                    r.iteration(&plan, iteration, accumulators)
                }),
            };
            Exit::Yield(accumulators.to_vec())
        })
    }

    fn plan(&mut self, stmt: &'f Stmt, info: GridInfo) -> Plan<'f> {
        let (start, stop) = (self.get(stmt.start()), self.get(stmt.stop()));
        let last = self.b.max(stop, start);
        let count = if self.b.as_int(start) == Some(0) { stop } else { self.b.sub(last, start) };
        let identities = self.identities(stmt);
        let key = stmt.any(&|inner| inner.op == Op::Draw).then(|| self.b.service(Service::RandomRegion, &[]));
        Plan { stmt, start, count, identities, key, info }
    }

    /// The loop's body. Iterations count from 0.
    fn iteration(&mut self, plan: &Plan<'f>, iteration: Value, accumulators: &[Value]) -> Exit {
        let index = self.b.add(plan.start, iteration);
        self.set_all(plan.stmt.indices(), &[index]);
        self.bind_phis(plan.stmt.carried(), accumulators);
        self.pass.current.draws = plan.key.map(|key| {
            let counter = self.b.emit_one(Op::Slot(1), &[], Type::Array(ArrayType::dense(DType::I64, 0)));
            let zero = self.b.int(0);
            self.b.write(counter, &[], &[zero]);
            Draws { key, iteration, counter }
        });
        self.inline(plan.stmt.body(), Some(plan.stmt.carried()))
    }

    /// A grid of one axis, with the loop's accumulators.
    fn grid_of(
        &mut self,
        plan: &Plan,
        extent: Value,
        info: GridInfo,
        body: impl FnOnce(&mut Self, Value, &[Value]) -> Exit,
    ) -> Values {
        let combine = |r: &mut Self, earlier: &[Value], later: &[Value]| {
            Exit::Yield(r.combine(earlier, later).into_iter().flat_map(Accumulator::parts).collect())
        };
        self.grid(
            info,
            &[extent],
            &plan.identities,
            |r, indices, accumulators| body(r, indices[0], accumulators),
            combine,
        )
    }

    pub(super) fn run_chunk(
        &mut self,
        plan: &Plan<'f>,
        range: (Value, Value),
        heat: Heat,
        accumulators: &[Value],
    ) -> Exit {
        let accumulators = self.for_loop(
            LoopInfo { heat, ..LoopInfo::default() },
            range,
            accumulators,
            |r, iteration, accumulators| r.iteration(plan, iteration, accumulators),
        );
        Exit::Yield(accumulators.to_vec())
    }

    /// All the iterations in order, on one worker of the loop's place.
    fn one_chunk(&mut self, plan: &Plan<'f>, heat: Heat) -> Values {
        let (zero, one) = (self.b.int(0), self.b.int(1));
        self.grid_of(plan, one, GridInfo { coarse: true, heat, ..plan.info }, |r, _, accumulators| {
            let start = r.start_of_only_chunk(plan.stmt, accumulators);
            r.run_chunk(plan, (zero, plan.count), heat, &start)
        })
    }
}
