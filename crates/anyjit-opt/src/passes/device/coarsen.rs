//! Thread coarsening: in a GPU's streaming kernel, each work-item takes several neighbouring elements with vector loads
//! and stores, which keeps more bytes in flight.
//!
//! Work-items have no order, so the statements of several may be interleaved. Only the kernel knows whether its rows are
//! dense and aligned. Where one is not, its work-items take elements that lie far apart, so that they still coalesce.
//! It runs at the loop level, on regions that leave their groups to the driver.
//!
//! ```text
//!                               region n / 4 {
//! region n {                      if aligned and 4 * id + 3 < n { b[4 * id..][..4] = f(a[4 * id..][..4]) }
//!   if id < n {            =>     else for k in 0..4 {
//!     b[id] = f(a[id])              at = if aligned { 4 * id + k } else { id + k * n / 4 }
//!   }                               if at < n { b[at] = f(a[at]) }
//! }                               }
//!                               }
//! ```

use anyjit_ir::{
    Binary, Compare, Exit, Function, Id, LoopInfo, Op, Place, SUBGROUP_SIZE, Stmt, Structured, Type, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::addresses::Address;
use crate::analysis::definitions::Definitions;
use crate::analysis::nest::Nest;
use crate::analysis::polynomial::Polynomial;
use crate::analysis::require;
use crate::context::Context;
use crate::rewrite::{Flow, Pass, Rewriter, rewrite};

/// The widest access that a GPU has, and the most elements in one.
const VECTOR_BYTES: u8 = 16;
const MAX_LANES: u8 = 4;
/// A kernel with more statements waits for arithmetic, and not for memory.
const MAX_SIZE: usize = 48;

pub fn coarsen(function: &mut Function, context: &mut Context) {
    if context.device.vector_accesses && function.body.any(&|stmt| stmt.op == Op::Region(Place::Device)) {
        let definitions = Definitions::of(function);
        *function = rewrite(function, Coarsen { definitions: &definitions, context });
    }
}

struct Coarsen<'d, 'f> {
    definitions: &'d Definitions<'f>,
    context: &'d mut Context,
}

struct Plan<'f> {
    lanes: u8,
    /// The work-item's number along the first dimension.
    id: Value,
    /// The statements in front of the guard that depend on that, and then the guard.
    tests: Vec<&'f Stmt>,
    guard: &'f Stmt,
    /// The statements that a row's work-items all have alike, and those under the guard that are left.
    shared: Vec<&'f Stmt>,
    body: Vec<&'f Stmt>,
    /// For each access that moves with the id, its base and its offset from that.
    streams: Vec<(Value, Polynomial)>,
    varying: FxHashSet<Value>,
}

impl<'f> Pass<'f> for Coarsen<'_, 'f> {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        let Some(plan) = Plan::of(r.pass.definitions, stmt) else { return r.copy(stmt) };
        r.pass.context.remark(stmt.loc, format!("vector accesses of {} elements", plan.lanes));
        r.coarsen(stmt, &plan);
        Ok(())
    }
}

fn is_access(stmt: &Stmt) -> bool {
    matches!(stmt.op, Op::Load | Op::Store)
}

/// Whether it only computes, perhaps under a branch.
fn is_arithmetic(stmt: &Stmt) -> bool {
    let is_left = |inner: &Stmt| inner.blocks.iter().any(|block| !matches!(block.exit, Exit::Yield(_)));
    !stmt.any(&|inner| !(inner.op.is_pure() || inner.op == Op::If) || is_left(inner))
}

impl<'f> Plan<'f> {
    fn of(definitions: &Definitions<'f>, region: &'f Stmt) -> Option<Self> {
        let function = definitions.function;
        require(region.op == Op::Region(Place::Device) && function.int(region.args[3]) == Some(0))?;
        let (guard, prelude) = region.body().stmts.split_last()?;
        require(guard.op == Op::If && guard.arm(false).stmts.is_empty() && !guard.may_leave())?;
        require(guard.arm(true).size() <= MAX_SIZE)?;
        let is_id = |stmt: &Stmt| stmt.op == Op::WorkItem(Id::Global, 0);
        let [maker] = region.find_all(is_id)[..] else { return None };
        let mut plan = Self {
            lanes: MAX_LANES,
            id: maker.results[0],
            tests: Vec::new(),
            guard,
            shared: Vec::new(),
            body: Vec::new(),
            streams: Vec::new(),
            varying: maker.results.iter().copied().collect(),
        };
        for stmt in prelude.iter().filter(|stmt| !is_id(stmt)) {
            let varies = plan.note(stmt);
            require(is_arithmetic(stmt) || stmt.op == Op::Load && !varies)?;
            if varies { &mut plan.tests } else { &mut plan.shared }.push(stmt);
        }
        // What the arm computes from a load cannot go in front of the guard.
        let (nest, mut guarded) = (Nest::of(definitions, region), FxHashSet::default());
        for stmt in &guard.arm(true).stmts {
            require(is_access(stmt) || is_arithmetic(stmt))?;
            let varies = plan.note(stmt);
            if is_access(stmt) && (varies || stmt.op == Op::Store) {
                plan.add_stream(&nest, stmt, &guarded)?;
            }
            if varies || is_access(stmt) || uses_any(stmt, &guarded) {
                guarded.extend(stmt.results.iter().copied());
                plan.body.push(stmt);
            } else {
                plan.shared.push(stmt);
            }
        }
        require(!plan.streams.is_empty() && plan.may_be_aligned())?;
        Some(plan)
    }

    /// Whether a statement depends on the id.
    fn note(&mut self, stmt: &Stmt) -> bool {
        let varies = uses_any(stmt, &self.varying);
        self.varying.extend(stmt.results.iter().filter(|_| varies));
        varies
    }

    /// Its offset must be linear in the id, with a step and a start that are known in front of the guard.
    fn add_stream(&mut self, nest: &Nest, access: &Stmt, guarded: &FxHashSet<Value>) -> Option<()> {
        let Address { base, terms } = Address::of(nest.definitions, access);
        let offset = terms.iter().fold(Polynomial::default(), |sum, &term| sum + nest.exact(term));
        let is_known = |value: Value| !guarded.contains(&value) && !self.varying.contains(&value);
        let (step, start) = offset.split(self.id)?;
        require(is_known(base) && step.atoms().chain(start.atoms()).all(is_known))?;
        require(step.as_constant().is_none_or(|step| step == 1))?;
        let bytes = nest.definitions.function.ty(base).dtype().bytes();
        self.lanes = self.lanes.min(VECTOR_BYTES / bytes as u8);
        self.streams.push((base, offset));
        Some(())
    }

    /// A stencil's accesses never are, all at once.
    fn may_be_aligned(&self) -> bool {
        let are_in_step = |(base, offset): &(Value, Polynomial),
                           (other_base, other): &(Value, Polynomial)| {
            let distance = (offset.clone() - other.clone()).as_constant().filter(|_| base == other_base);
            distance.is_none_or(|distance| distance % i128::from(self.lanes) == 0)
        };
        self.streams.iter().all(|one| self.streams.iter().all(|other| are_in_step(one, other)))
    }
}

fn uses_any(stmt: &Stmt, values: &FxHashSet<Value>) -> bool {
    let mut is_used = false;
    stmt.each_use(&mut |value| is_used |= values.contains(&value));
    is_used
}

/// The new value of each old one that differs between the elements of a work-item.
type Lane = FxHashMap<Value, Value>;

impl<'f> Rewriter<'f, Coarsen<'_, 'f>> {
    fn coarsen(&mut self, region: &'f Stmt, plan: &Plan<'f>) {
        let mut args = self.get_all(&region.args);
        let (one, lanes) = (self.b.int(1), self.b.int(plan.lanes.into()));
        // A row must still fill a subgroup, or its neighbours would be in other rows.
        let is_short = self.b.compare_with(Compare::Lt, args[0], SUBGROUP_SIZE * i64::from(plan.lanes));
        let share = self.b.select(is_short, one, lanes);
        let items = self.b.div_ceil(args[0], share);
        args[0] = items;

        let (loc, mark) = (self.b.loc, self.b.mark_loop());
        let item = self.b.emit_one(Op::WorkItem(Id::Global, 0), &[], Type::INDEX);
        self.copy_each(&plan.shared);
        let is_within = self.b.compare(Compare::Lt, item, items);
        self.when(is_within, |r| {
            let (is_long, is_aligned) = (r.b.compare(Compare::Eq, share, lanes), r.is_aligned(plan));
            let is_dense = r.b.and(is_long, is_aligned);
            let first = r.b.mul(item, lanes);
            let (mut each, is_inside) = r.test_lanes(plan, first);
            let is_whole = r.b.and(is_dense, is_inside);
            let one_by_one = |r: &mut Self| {
                let (start, step) = (r.b.select(is_dense, first, item), r.b.select(is_dense, one, items));
                r.take_in_turn(plan, start, step, share);
            };
            r.either(
                is_whole,
                |r| plan.body.iter().for_each(|stmt| r.jam(plan, stmt, &mut each)),
                one_by_one,
            );
        });
        let block = self.b.block(mark, Vec::new(), Exit::Yield(Vec::new()));
        self.b.loc = loc;
        self.b.compound(region.op.clone(), &args, vec![block], &[]);
    }

    fn copy_each(&mut self, stmts: &[&'f Stmt]) {
        for stmt in stmts {
            self.statement(stmt).expect("a plan has no statement that leaves");
        }
    }

    /// Whether every stream is dense, and begins its row at a multiple of its vector's size.
    fn is_aligned(&mut self, plan: &Plan) -> Value {
        let mut conditions = Vec::new();
        for (base, offset) in &plan.streams {
            let (step, start) = offset.split(plan.id).expect("the plan has split it before");
            let (base, step, start) = (self.get(*base), self.evaluate(&step), self.evaluate(&start));
            let row = self.b.emit_one(Op::Offset, &[base, start], self.b.ty(base));
            let address = self.b.emit_one(Op::Address, &[row], Type::INDEX);
            let bytes = i64::from(self.b.dtype(base).bytes()) * i64::from(plan.lanes);
            let excess = self.b.binary_with(Binary::And, address, bytes - 1);
            conditions.push(self.b.compare_with(Compare::Eq, step, 1));
            conditions.push(self.b.compare_with(Compare::Eq, excess, 0));
        }
        self.b.all_of(conditions)
    }

    /// The lanes from `first` on, and whether they all pass the guard.
    fn test_lanes(&mut self, plan: &Plan<'f>, first: Value) -> (Vec<Lane>, Value) {
        let lane = |at: u8| Lane::from_iter([(plan.id, self.b.binary_with(Binary::Add, first, at.into()))]);
        let mut lanes: Vec<Lane> = (0..plan.lanes).map(lane).collect();
        plan.tests.iter().for_each(|stmt| self.jam(plan, stmt, &mut lanes));
        let passes: Vec<Value> =
            lanes.iter().map(|lane| self.in_lane(lane, plan.guard.condition())).collect();
        (lanes, self.b.all_of(passes))
    }

    fn in_lane(&mut self, lane: &Lane, old: Value) -> Value {
        lane.get(&old).copied().unwrap_or_else(|| self.get(old))
    }

    /// One statement, for every lane.
    fn jam(&mut self, plan: &Plan, stmt: &'f Stmt, lanes: &mut [Lane]) {
        if !uses_any(stmt, &plan.varying) {
            return self.copy_each(&[stmt]);
        }
        if !is_access(stmt) {
            for lane in lanes {
                lane.iter().for_each(|(&old, &new)| self.set(old, new));
                self.copy_each(&[stmt]);
                lane.extend(stmt.results.iter().map(|&result| (result, self.get(result))));
            }
            return;
        }
        self.b.loc = stmt.loc;
        let [pointer, index] = [stmt.pointer(), stmt.offset()].map(|old| self.in_lane(&lanes[0], old));
        if stmt.op == Op::Store {
            let values: Vec<Value> = lanes.iter().map(|lane| self.in_lane(lane, stmt.args[2])).collect();
            let vector = self.b.pack(&values);
            return self.b.effect(Op::Store, &[pointer, index, vector]);
        }
        let vector =
            self.b.emit_one(Op::Load, &[pointer, index], Type::Vector(self.b.dtype(pointer), plan.lanes));
        for (at, lane) in (0..).zip(lanes) {
            lane.insert(stmt.results[0], self.b.lane(vector, at));
        }
    }

    fn take_in_turn(&mut self, plan: &Plan<'f>, start: Value, step: Value, count: Value) {
        let zero = self.b.int(0);
        self.plain_loop(LoopInfo::default(), (zero, count), |r, turn| {
            let skipped = r.b.mul(turn, step);
            let id = r.b.add(start, skipped);
            r.set(plan.id, id);
            r.copy_each(&plan.tests);
            let is_inside = r.get(plan.guard.condition());
            r.when(is_inside, |r| r.copy_each(&plan.body));
        });
    }
}
