//! Loop versioning, for bounds checks and checks of overflow. A nest gets a fast version without them, behind
//! one guard, and a general version for when the guard fails.
//!
//! The guard tests each index's whole range at once. Against overflow, it asks that the values from outside
//! the nest be small.
//!
//! ```text
//! for i in range(n):                 if 0 <= k and n - 1 + k < len(a):  for i in range(n): a[i + k] = 0
//!     a[checked(i + k)] = 0    =>    else:                              the loop as it was
//! ```

use anyjit_ir::{
    Block, Compare, Exit, Function, GridInfo, Heat, Interval, LoopInfo, Op, Place, Stmt, StmtId, Structured,
    Value,
};
use rustc_hash::FxHashMap;

use crate::analysis::definitions::Definitions;
use crate::analysis::intervals::{Intervals, Phis};
use crate::analysis::nest::Nest;
use crate::context::Context;
use crate::rewrite::{Flow, IndexGuard, Pass, Rewriter, rewrite};

/// How many operations deep a condition is searched for a loop's index.
const MAX_DEPTH: u32 = 8;
/// The sizes that are tried for the values from outside: enough for sums, and for products of two and of three.
const SMALL_BITS: [u32; 5] = [62, 58, 31, 29, 19];

pub fn version_bounds_checks(function: &mut Function, context: &mut Context) {
    let definitions = Definitions::of(function);
    let has_overflow = function.body.any(&|stmt| matches!(stmt.op, Op::Fits(_)));
    let phis = if has_overflow { Phis::of(&definitions) } else { Phis::default() };
    let pass = VersionBoundsChecks {
        definitions: &definitions,
        phis,
        settled: FxHashMap::default(),
        is_general: false,
        context,
    };
    *function = rewrite(function, pass);
}

struct VersionBoundsChecks<'d, 'f> {
    definitions: &'d Definitions<'f>,
    phis: Phis,
    /// The checks that the guards around here cover.
    settled: FxHashMap<StmtId, Left>,
    /// Whether this is inside a general version, which gets no versions of its own.
    is_general: bool,
    context: &'d mut Context,
}

/// What is left of a check that cannot fail.
#[derive(Clone, Copy)]
enum Left {
    Nothing,
    /// Its index may be negative, and so must still count from the end.
    Wrap,
}

/// A check that a guard could cover.
struct Candidate<'f> {
    stmt: &'f Stmt,
    is_in_innermost_loop: bool,
}

impl<'f> Pass<'f> for VersionBoundsChecks<'_, 'f> {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        match (&stmt.op, r.pass.settled.get(&stmt.id())) {
            (Op::Index(_), Some(Left::Wrap)) => r.copy_as(stmt, Op::Index(None)),
            (Op::Index(_), Some(Left::Nothing)) => {
                r.forward(stmt, 0);
                Ok(())
            }
            (Op::Check(_), Some(_)) => Ok(()),
            (Op::Fits(_), Some(_)) => {
                let holds = r.b.bool(true);
                r.set(stmt.results[0], holds);
                Ok(())
            }
            (&Op::For(info), _) if r.pass.is_general => {
                r.copy_as(stmt, Op::For(LoopInfo { heat: info.heat.max(Heat::Cool), ..info }))
            }
            (&Op::Grid(info), _) if r.pass.is_general => {
                r.copy_as(stmt, Op::Grid(GridInfo { heat: info.heat.max(Heat::Cool), ..info }))
            }
            (Op::Grid(GridInfo { heat: Heat::Cool, .. }), _) => {
                r.pass.is_general = true;
                let flow = r.copy(stmt);
                r.pass.is_general = false;
                flow
            }
            (Op::For(_) | Op::Grid(GridInfo { heat: Heat::Hot, .. }), _) => r.version_nest(stmt),
            _ => r.copy(stmt),
        }
    }
}

impl<'f> Rewriter<'f, VersionBoundsChecks<'_, 'f>> {
    fn version_nest(&mut self, stmt: &'f Stmt) -> Flow {
        let body = stmt.body();
        let has_checks = body.any(&|inner| matches!(inner.op, Op::Index(_) | Op::Check(_) | Op::Fits(_)));
        if !has_checks || body.any(&|inner| inner.op.place() != Place::Serial || inner.op.is_convergent()) {
            return self.copy(stmt);
        }
        let nest = Nest::of(self.pass.definitions, stmt);
        let mut candidates = Vec::new();
        collect(&nest, body, !body.has_loop(), &mut candidates);
        collect_overflow_tests(&nest, body, !body.has_loop(), &mut candidates);
        candidates.retain(|candidate| !self.pass.settled.contains_key(&candidate.stmt.id()));
        let mut guard = self.b.bool(true);
        let mut guarded = Vec::new();
        let mut proven = Vec::new();
        let mut is_worth_it = false;
        for Candidate { stmt: check, is_in_innermost_loop } in candidates {
            let Some((holds, left)) = self.guard_of(&nest, check) else { continue };
            match self.b.decide(holds) {
                Some(true) => proven.push((check.id(), left)),
                Some(false) => {}
                None => {
                    guard = self.b.and(guard, holds);
                    guarded.push((check.id(), left));
                    is_worth_it |= is_in_innermost_loop;
                }
            }
        }
        let outer = self.pass.settled.clone();
        self.pass.settled.extend(proven);
        let flow = if is_worth_it { self.two_versions(stmt, guard, guarded) } else { self.copy(stmt) };
        self.pass.settled = outer;
        flow
    }

    fn two_versions(&mut self, stmt: &'f Stmt, guard: Value, guarded: Vec<(StmtId, Left)>) -> Flow {
        self.pass.context.remark(stmt.loc, "checks are made once, in front of the loop");
        let results = self.branch(guard, &self.phi_types(&stmt.results), |r, is_fast| {
            let flow = if is_fast {
                r.pass.settled.extend(guarded.iter().copied());
                r.copy(stmt)
            } else {
                guarded.iter().for_each(|(check, _)| _ = r.pass.settled.remove(check));
                r.pass.is_general = true;
                VersionBoundsChecks::stmt(r, stmt)
            };
            r.pass.is_general = false;
            flow.err().unwrap_or_else(|| Exit::Yield(r.get_all(&stmt.results)))
        });
        self.set_all(&stmt.results, &results);
        Ok(())
    }

    /// A condition in front of the nest under which a check never fails, and what is then left of it.
    fn guard_of(&mut self, nest: &Nest<'_, 'f>, check: &Stmt) -> Option<(Value, Left)> {
        if let Op::Fits(_) = check.op {
            return self.guard_of_overflow(nest, check).map(|guard| (guard, Left::Nothing));
        }
        if let Op::Index(_) = check.op {
            let IndexGuard { holds, wraps } = self.guard_of_index(nest, check)?;
            return Some((holds, if wraps { Left::Wrap } else { Left::Nothing }));
        }
        let condition = nest.definitions.overflow_test_of(check).unwrap_or(check.condition());
        (!nest.varies(condition)).then(|| (self.get(condition), Left::Nothing))
    }

    fn guard_of_overflow(&mut self, nest: &Nest<'_, 'f>, test: &Stmt) -> Option<Value> {
        let Op::Fits(op) = test.op else { return None };
        let (limit, assumed) = SMALL_BITS.into_iter().find_map(|bits| {
            let small = Interval { low: -(1 << bits), high: 1 << bits };
            let mut intervals = Intervals::assuming(nest, &self.pass.phis, small);
            intervals.fits(op, test.left(), test.right()).then_some((1 << bits, intervals.assumed))
        })?;
        let conditions: Vec<Value> = assumed.into_iter().map(|value| self.is_small(value, limit)).collect();
        Some(self.b.all_of(conditions))
    }
}

/// Lists the checks in a block, but not those that a test of the loops' indices protects: their guard
/// would fail in programs that are right.
fn collect<'f>(nest: &Nest, block: &'f Block, is_innermost: bool, candidates: &mut Vec<Candidate<'f>>) {
    for stmt in &block.stmts {
        match stmt.op {
            Op::Check(_) if nest.definitions.is_overflow_check(stmt) => {}
            Op::Index(_) | Op::Check(_) => {
                candidates.push(Candidate { stmt, is_in_innermost_loop: is_innermost })
            }
            Op::If if tests_an_index(nest, stmt.condition(), MAX_DEPTH) => {
                if stmt.breaks_out() {
                    return;
                }
            }
            _ => {
                let is_innermost =
                    |inner: &Block| if stmt.op.repeats() { !inner.has_loop() } else { is_innermost };
                stmt.blocks.iter().for_each(|inner| collect(nest, inner, is_innermost(inner), candidates));
            }
        }
    }
}

/// Lists the tests for overflow that vary, and the checks of those that do not.
fn collect_overflow_tests<'f>(
    nest: &Nest,
    block: &'f Block,
    is_innermost: bool,
    candidates: &mut Vec<Candidate<'f>>,
) {
    for stmt in &block.stmts {
        if matches!(stmt.op, Op::Fits(_)) || nest.definitions.is_overflow_check(stmt) {
            candidates.push(Candidate { stmt, is_in_innermost_loop: is_innermost });
        }
        for inner in &stmt.blocks {
            let is_innermost = if stmt.op.repeats() { !inner.has_loop() } else { is_innermost };
            collect_overflow_tests(nest, inner, is_innermost, candidates);
        }
    }
}

fn tests_an_index(nest: &Nest, value: Value, depth: u32) -> bool {
    let Some(maker) = nest.definitions.maker(value).filter(|_| nest.varies(value) && depth > 0) else {
        return nest.is_index(value);
    };
    let operands = maker.args.iter().chain(maker.blocks.iter().flat_map(|block| block.exit.values()));
    match (&maker.op, &maker.args[..]) {
        // `i != j` skips one iteration, which is no edge.
        (Op::Compare(Compare::Eq | Compare::Ne), &[a, b]) if nest.is_index(a) && nest.is_index(b) => false,
        (op, _) => {
            (op.is_pure() || *op == Op::If)
                && operands.into_iter().any(|&operand| tests_an_index(nest, operand, depth - 1))
        }
    }
}
