//! Takes checks out of loops. A nest gets a fast version without them, behind one guard that tests each
//! index's whole range at once, and a general version for when the guard fails.

use anyjit_ir::{
    Block, Compare, Exit, Function, GridInfo, Heat, LoopInfo, Op, Place, Stmt, Structured, Type, Value,
};
use rustc_hash::FxHashMap;

use crate::Context;
use crate::analysis::definitions::Definitions;
use crate::analysis::nest::{Bound, Nest, Side};
use crate::rewrite::{Flow, Pass, Rewriter, rewrite};

pub fn version(function: &mut Function, context: &mut Context) {
    let definitions = Definitions::of(function);
    *function = rewrite(
        function,
        Version { definitions: &definitions, settled: FxHashMap::default(), is_general: false, context },
    );
}

struct Version<'d, 'f> {
    definitions: &'d Definitions<'f>,
    /// The checks that the guards around here cover, and whether each one's index may be negative.
    settled: FxHashMap<*const Stmt, bool>,
    is_general: bool,
    context: &'d mut Context,
}

/// A check that a guard could cover.
struct Candidate<'f> {
    stmt: &'f Stmt,
    is_in_innermost_loop: bool,
}

impl<'f> Pass<'f> for Version<'_, 'f> {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        match (&stmt.op, r.pass.settled.get(&std::ptr::from_ref(stmt))) {
            (Op::Index(_), Some(true)) => r.copy_as(stmt, Op::Index(None)),
            (Op::Index(_), Some(false)) => {
                let index = r.get(stmt.args[0]);
                r.set(stmt.results[0], index);
                Ok(())
            }
            (Op::Check(_), Some(_)) => Ok(()),
            (&Op::For(info), _) if r.pass.is_general => {
                r.copy_as(stmt, Op::For(LoopInfo { heat: info.heat.max(Heat::Cool), ..info }))
            }
            (&Op::Grid(info), _) if r.pass.is_general => {
                r.copy_as(stmt, Op::Grid(GridInfo { heat: info.heat.max(Heat::Cool), ..info }))
            }
            (Op::For(_) | Op::Grid(GridInfo { heat: Heat::Hot, .. }), _) => r.version_nest(stmt),
            _ => r.copy(stmt),
        }
    }
}

impl<'f> Rewriter<'f, Version<'_, 'f>> {
    fn version_nest(&mut self, stmt: &'f Stmt) -> Flow {
        let body = &stmt.blocks[0];
        let has_checks = body.any(&|inner| matches!(inner.op, Op::Index(_) | Op::Check(_)));
        if !has_checks || body.any(&|inner| inner.op.place() != Place::Serial || inner.op == Op::Barrier) {
            return self.copy(stmt);
        }
        let (nest, mut candidates) = (Nest::of(self.pass.definitions, stmt), Vec::new());
        collect(&nest, body, !body.any(&|inner| inner.op.repeats()), &mut candidates);
        candidates.retain(|candidate| !self.pass.settled.contains_key(&std::ptr::from_ref(candidate.stmt)));
        let (mut guard, mut guarded, mut proven, mut is_worth_it) =
            (self.b.bool(true), Vec::new(), Vec::new(), false);
        for Candidate { stmt: check, is_in_innermost_loop } in candidates {
            let Some((holds, wraps)) = self.guard_of(&nest, check) else { continue };
            match self.b.decide(holds) {
                Some(true) => proven.push((std::ptr::from_ref(check), wraps)),
                Some(false) => {}
                None => {
                    guard = self.b.and(guard, holds);
                    guarded.push((std::ptr::from_ref(check), wraps));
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

    fn two_versions(&mut self, stmt: &'f Stmt, guard: Value, guarded: Vec<(*const Stmt, bool)>) -> Flow {
        self.pass.context.remark(stmt.loc, "checks are made once, in front of the loop".into());
        let results = self.branch(guard, &self.phi_types(&stmt.results), |r, is_fast| {
            let flow = if is_fast {
                r.pass.settled.extend(guarded.iter().copied());
                r.copy(stmt)
            } else {
                guarded.iter().for_each(|(check, _)| _ = r.pass.settled.remove(check));
                r.pass.is_general = true;
                Version::stmt(r, stmt)
            };
            r.pass.is_general = false;
            flow.err().unwrap_or_else(|| Exit::Yield(r.get_all(&stmt.results)))
        });
        self.set_all(&stmt.results, &results);
        Ok(())
    }

    /// A condition in front of the nest under which a check never fails, and whether its index may be negative.
    fn guard_of(&mut self, nest: &Nest<'_, 'f>, check: &Stmt) -> Option<(Value, bool)> {
        let Op::Index(site) = check.op else {
            return (!nest.varies(check.args[0])).then(|| (self.get(check.args[0]), false));
        };
        let (index, extent) = (nest.exact(check.args[0]), check.args[1]);
        let lows = nest.bounds(index.clone(), Side::Lower);
        let wraps = lows.iter().all(|low| low.value.looks_negative());
        let zero = self.b.int(0);
        if site.is_none() {
            return (!wraps)
                .then(|| (self.any_holds(&lows, |r, low| r.compare_to(zero, Compare::Le, low)), false));
        }
        let (highs, exact_extent) = (nest.bounds(index, Side::Upper), nest.exact(extent));
        (!nest.varies(extent)).then_some(())?;
        let extent = self.get(extent);
        let lowest = if wraps { self.b.sub(zero, extent) } else { zero };
        let above = self.any_holds(&lows, |r, low| r.compare_to(lowest, Compare::Le, low));
        let below = self.any_holds(&highs, |r, high| {
            match (high.value.clone() - exact_extent.clone()).as_constant() {
                Some(excess) => r.b.bool(excess < 0),
                None => {
                    let high = r.evaluate(&high.value);
                    r.b.emit_one(Op::Compare(Compare::Lt), &[high, extent], Type::BOOL)
                }
            }
        });
        Some((self.b.and(above, below), wraps))
    }

    fn compare_to(&mut self, value: Value, op: Compare, bound: &Bound) -> Value {
        let bound = self.evaluate(&bound.value);
        self.b.compare(op, value, bound)
    }

    fn any_holds(&mut self, bounds: &[Bound], test: impl Fn(&mut Self, &Bound) -> Value) -> Value {
        bounds.iter().fold(self.b.bool(false), |any, bound| {
            let (passes, holds) = (test(self, bound), self.holds(bound));
            let both = self.b.and(passes, holds);
            self.b.or(any, both)
        })
    }
}

/// Lists the checks in a block, but not those that a test of the loops' indices protects: their guard
/// would fail in programs that are right.
fn collect<'f>(nest: &Nest, block: &'f Block, is_innermost: bool, candidates: &mut Vec<Candidate<'f>>) {
    for stmt in &block.stmts {
        match stmt.op {
            Op::Index(_) | Op::Check(_) => {
                candidates.push(Candidate { stmt, is_in_innermost_loop: is_innermost })
            }
            Op::If if tests_an_index(nest, stmt.args[0], 8) => {
                if stmt.breaks_out() {
                    return;
                }
            }
            _ => {
                let is_leaf = |inner: &Block| !inner.any(&|stmt| stmt.op.repeats());
                let is_innermost = |inner| if stmt.op.repeats() { is_leaf(inner) } else { is_innermost };
                stmt.blocks.iter().for_each(|inner| collect(nest, inner, is_innermost(inner), candidates));
            }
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
