//! Automatic parallelisation: a `range` loop whose iterations are proven independent becomes a region.
//!
//! The answer is the serial one, failures included. The loop carries nothing, and does nothing but compute and store.
//! Either a test on entry shows that none of its checks can fail, or nothing can see what it has stored once one does,
//! and then the region reports the earliest. Where a test fails, the region has one iteration, which is the whole loop.
//!
//! It runs after `version_bounds_checks`, which leaves most loops with no checks, and before `schedule`.
//!
//! ```text
//! for i in range(n):             region(n), for each range of it:
//!     y[i] = f(x[i])       =>        for i in that range: y[i] = f(x[i])
//! ```

use anyjit_ir::{
    Binary, Compare, Exit, Function, Heat, LoopInfo, Op, Place, Service, Stmt, Structured, Value,
};
use rustc_hash::FxHashSet;

use crate::analysis::alias::Aliases;
use crate::analysis::cost::WORK_PER_THREAD;
use crate::analysis::definitions::Definitions;
use crate::analysis::dependence::{Independence, analyse};
use crate::analysis::nest::Nest;
use crate::analysis::reductions::Flows;
use crate::analysis::require;
use crate::context::Context;
use crate::passes::clean::tidy;
use crate::rewrite::{Flow, Pass, Rewriter, rewrite};

/// How many loops may be around one that is threaded. Deeper ones tend to be short.
const MAX_DEPTH: u32 = 2;
/// A loop inside another keeps a serial copy, for when it has little work, if it has at most this many statements.
const MAX_COPIED: usize = 300;
/// A loop of constant length needs this many iterations, or else a loop inside it.
const MIN_CONSTANT_TRIPS: i64 = 1024;
/// With this many iterations for each thread, it hardly matters that they do not divide evenly.
const ITERATIONS_PER_THREAD: i64 = 8;
/// An inner region with more work than this keeps the threads, since each would need its own large temporaries.
const MAX_INNER_WORK: i64 = 4_000_000;

pub fn thread_loops(function: &mut Function, context: &mut Context) {
    if !function.body.any(&|stmt| is_candidate(function, stmt)) {
        return;
    }
    let definitions = Definitions::of(function);
    let aliases = Aliases::of(&definitions);
    let pass = ThreadLoops {
        definitions: &definitions,
        self_overlapping: aliases.self_overlapping_classes(),
        observable: aliases.observable_classes(),
        aliases,
        context,
        depth: function.role.is_callee().into(),
        is_among_regions: false,
    };
    *function = rewrite(function, pass);
    tidy(function);
}

fn is_candidate(function: &Function, stmt: &Stmt) -> bool {
    let Op::For(LoopInfo { may_thread: true, heat: Heat::Hot, .. }) = stmt.op else { return false };
    let is_short = function.int(stmt.stop()).is_some_and(|stop| stop < MIN_CONSTANT_TRIPS);
    stmt.results.is_empty()
        && (!is_short || stmt.body().has_loop())
        && !stmt.breaks_out()
        && !stmt.any(&|inner| !only_computes(&inner.op))
        && writes_follow_index(function, stmt)
}

fn only_computes(op: &Op) -> bool {
    let has_no_effect = !op.has_effect() && !matches!(op, Op::Service(_) | Op::Bind(_) | Op::Region(_));
    has_no_effect || op.is_check() || matches!(op, Op::Write | Op::Routine(..) | Op::Loop)
}

/// A quick test in front of the dependence analysis: whether the loop stores to arrays from outside, and always at
/// places that move with its index.
fn writes_follow_index(function: &Function, the_loop: &Stmt) -> bool {
    let inside = the_loop.inner_values();
    let mut moving = FxHashSet::from_iter(the_loop.indices().iter().copied());
    let (mut has_store, mut all_move) = (false, true);
    the_loop.body().walk(&mut |stmt| {
        if stmt.op == Op::Write && !inside.contains(&stmt.array()) {
            has_store = true;
            all_move &= stmt.subscripts(function).iter().any(|index| moving.contains(index));
        } else if stmt.args.iter().any(|arg| moving.contains(arg)) {
            moving.extend(stmt.results.iter().chain(stmt.indices()));
        }
    });
    has_store && all_move
}

struct ThreadLoops<'d, 'f> {
    definitions: &'d Definitions<'f>,
    aliases: Aliases<'d>,
    observable: FxHashSet<u32>,
    self_overlapping: FxHashSet<u32>,
    context: &'d mut Context,
    /// How many loops are around here. A callee may be called from one.
    depth: u32,
    /// Whether the loop around here has regions of its own.
    is_among_regions: bool,
}

struct Plan<'f> {
    independence: Independence,
    /// The checks that must be known to pass.
    guarded: Vec<&'f Stmt>,
}

impl<'f> Pass<'f> for ThreadLoops<'_, 'f> {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        match stmt.op {
            Op::For(_) | Op::Loop => {}
            Op::Grid(_) | Op::Region(_) => return r.copy_verbatim(stmt),
            _ => return r.copy(stmt),
        }
        if r.pass.is_well_placed(stmt) && is_candidate(r.old, stmt) {
            let nest = Nest::of(r.pass.definitions, stmt);
            if let Some(plan) = r.pass.plan(&nest, stmt) {
                r.pass
                    .context
                    .remark(stmt.loc, "threaded, when there is work enough: its iterations are independent");
                r.threaded_if_long(&nest, stmt, &plan);
                return Ok(());
            }
        }
        let has_regions = stmt.any(&|inner| inner.op.place() != Place::Serial);
        let outer = std::mem::replace(&mut r.pass.is_among_regions, has_regions);
        r.pass.depth += 1;
        let flow = r.copy(stmt);
        r.pass.depth -= 1;
        r.pass.is_among_regions = outer;
        flow
    }
}

impl<'f> ThreadLoops<'_, 'f> {
    /// A plain loop deep in others, or between their regions, is seldom where the time goes.
    fn is_well_placed(&self, the_loop: &Stmt) -> bool {
        if the_loop.body().has_loop() {
            self.depth <= MAX_DEPTH
        } else {
            self.depth < MAX_DEPTH && !self.is_among_regions
        }
    }

    fn plan(&self, nest: &Nest<'_, 'f>, the_loop: &'f Stmt) -> Option<Plan<'f>> {
        require(!self.writes_through_windows(nest, the_loop))?;
        let mut guarded = Vec::new();
        if self.outlives_failure(the_loop) {
            guarded = the_loop.find_all(|stmt| stmt.op.is_check());
            require(guarded.iter().all(|check| nest.can_guard(check)))?;
        }
        let flows = Flows::of(self.definitions, the_loop);
        let independence = analyse(nest, &self.aliases, &flows, the_loop).ok()?;
        require(!independence.is_promised && !independence.may_read_written)?;
        independence.updated.is_empty().then_some(Plan { independence, guarded })
    }

    /// Whether the loop stores to memory that it also sees through strides which the analysis does not follow.
    fn writes_through_windows(&self, nest: &Nest, the_loop: &Stmt) -> bool {
        let is_shared = |stmt: &Stmt| !nest.varies(self.definitions.root(stmt.array()));
        let windows = the_loop.find_all(|stmt| stmt.op == Op::Restride && is_shared(stmt));
        the_loop.find_all(|stmt| stmt.op == Op::Write && is_shared(stmt)).iter().any(|write| {
            self.self_overlapping.contains(&self.aliases.class(write.array()))
                || windows.iter().any(|window| self.aliases.may_overlap(window.array(), write.array()))
        })
    }

    /// Whether the loop may store to an array that the caller could reach.
    fn outlives_failure(&self, the_loop: &Stmt) -> bool {
        the_loop
            .any(&|stmt| stmt.op == Op::Write && self.observable.contains(&self.aliases.class(stmt.array())))
    }
}

impl<'f> Rewriter<'f, ThreadLoops<'_, 'f>> {
    fn threaded_if_long(&mut self, nest: &Nest<'_, 'f>, the_loop: &'f Stmt, plan: &Plan) {
        let work = self.work_of_loop(nest, the_loop);
        let mut is_little = self.b.compare_with(Compare::Lt, work, 2 * WORK_PER_THREAD);
        if self.pass.depth == 0 || the_loop.body().size() > MAX_COPIED {
            let is_surely_little = self.b.decide(is_little) == Some(true);
            is_little = self.b.bool(is_surely_little);
        }
        self.either(is_little, |r| _ = r.copy_verbatim(the_loop), |r| r.threaded(nest, the_loop, plan, work));
    }

    fn threaded(&mut self, nest: &Nest<'_, 'f>, the_loop: &'f Stmt, plan: &Plan, work: Value) {
        let Op::For(info) = the_loop.op else { unreachable!("only a For is planned") };
        let (start, stop) = (self.get(the_loop.start()), self.get(the_loop.stop()));
        let end = self.b.max(start, stop);
        let count = self.b.sub(end, start);
        let one = self.b.int(1);
        let mut tests = vec![self.b.compare(Compare::Lt, one, count)];
        tests.push(self.are_iterations_apart(&plan.independence));
        tests.push(self.beats_inner_regions(nest, the_loop, count));
        for check in &plan.guarded {
            tests.push(self.guard_of_check(nest, check));
        }
        let is_parallel = self.b.all_of(tests);
        let iterations = self.b.select(is_parallel, count, one);
        self.region(iterations, work, true, |r, (first, last)| {
            let from = r.b.add(start, first);
            let to = r.b.add(start, last);
            let to = r.b.select(is_parallel, to, stop);
            // These change nothing, but tell later passes the index's range.
            let range = (r.b.max(from, start), r.b.min(to, stop));
            r.for_loop(info, range, &[], |r, index, _| {
                r.set_all(the_loop.indices(), &[index]);
                let copied = the_loop.body().stmts.iter().try_for_each(|stmt| {
                    r.b.loc = stmt.loc;
                    r.copy_verbatim(stmt)
                });
                copied.err().unwrap_or_else(|| Exit::Yield(Vec::new()))
            });
        });
    }

    /// Whether the threads are better spent on this loop than on the regions and routines in it.
    fn beats_inner_regions(&mut self, nest: &Nest<'_, 'f>, the_loop: &'f Stmt, count: Value) -> Value {
        let mut most = self.b.int(0);
        for inner in the_loop.find_all(|stmt| stmt.op.place() == Place::Threads) {
            let work = self.work_of_loop(nest, inner);
            most = self.b.max(most, work);
        }
        if the_loop.any(&|stmt| matches!(stmt.op, Op::Routine(..))) {
            most = self.b.at_least(most, 2 * WORK_PER_THREAD);
        }
        let b = &mut self.b;
        let are_serial = b.compare_with(Compare::Lt, most, 2 * WORK_PER_THREAD);
        if b.decide(are_serial) == Some(true) {
            return are_serial;
        }
        let threads = b.service(Service::ThreadCount, &[]);
        let plenty = b.binary_with(Binary::Mul, threads, ITERATIONS_PER_THREAD);
        let are_plenty = b.compare(Compare::Le, plenty, count);
        let left_over = b.binary(Binary::Rem, count, threads);
        let divide_evenly = b.compare_with(Compare::Eq, left_over, 0);
        let is_balanced = b.or(are_plenty, divide_evenly);
        let are_moderate = b.compare_with(Compare::Le, most, MAX_INNER_WORK);
        let is_better = b.and(is_balanced, are_moderate);
        b.or(are_serial, is_better)
    }
}
