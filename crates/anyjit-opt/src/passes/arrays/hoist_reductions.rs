//! Loop-invariant code motion for reductions, such as the test of an array of indices. One moves out of a
//! loop that changes nothing it reads.
//!
//! It must read whole arrays at its own indices, so that no check in the loop is needed to make it safe.

use anyjit_ir::{Compare, Exit, Function, Op, Place, Stmt, Structured, Value};
use rustc_hash::FxHashSet;

use crate::analysis::alias::Aliases;
use crate::analysis::definitions::Definitions;
use crate::analysis::nest::Nest;
use crate::analysis::uniformity::has_barrier;
use crate::rewrite::{Flow, Pass, Rewriter, rewrite};

pub fn hoist_reductions(function: &mut Function) {
    let holds_reduction =
        |stmt: &Stmt| matches!(stmt.op, Op::For(_) | Op::Loop) && stmt.body().any(&Stmt::is_reduction);
    if function.body.any(&holds_reduction) {
        let definitions = Definitions::of(function);
        let pass = HoistReductions {
            aliases: Aliases::of(&definitions),
            definitions: &definitions,
            lifted: FxHashSet::default(),
        };
        *function = rewrite(function, pass);
    }
}

struct HoistReductions<'d, 'f> {
    definitions: &'d Definitions<'f>,
    aliases: Aliases<'d>,
    /// The accumulators that have been computed in front of their loops.
    lifted: FxHashSet<Value>,
}

impl<'f> Pass<'f> for HoistReductions<'_, 'f> {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        if stmt.is_reduction() && r.pass.lifted.contains(&stmt.results[0]) {
            return Ok(());
        }
        if matches!(stmt.op, Op::For(_) | Op::Loop) && stmt.op.place() == Place::Serial {
            let nest = Nest::of(r.pass.definitions, stmt);
            let inner = stmt.body().stmts.iter().filter(|inner| inner.is_reduction());
            r.lift_from(stmt, &inner.filter(|inner| r.pass.can_lift(&nest, stmt, inner)).collect::<Vec<_>>());
        }
        r.copy(stmt)
    }
}

impl<'f> Rewriter<'f, HoistReductions<'_, 'f>> {
    fn lift_from(&mut self, the_loop: &Stmt, reductions: &[&'f Stmt]) {
        let bounds = self.get_all(the_loop.controls());
        let runs = if let [start, stop] = bounds[..] {
            self.b.compare(Compare::Lt, start, stop)
        } else {
            self.b.bool(true)
        };
        let results: Vec<Value> = reductions.iter().flat_map(|stmt| stmt.results.to_vec()).collect();
        let accumulators = self.branch(runs, &self.phi_types(&results), |r, truth| {
            if !truth {
                return Exit::Yield(
                    results.iter().map(|&result| r.b.zero(r.old.ty(result).dtype())).collect(),
                );
            }
            reductions.iter().for_each(|&stmt| _ = r.statement(stmt));
            Exit::Yield(r.get_all(&results))
        });
        self.set_all(&results, &accumulators);
        self.pass.lifted.extend(results);
    }
}

impl HoistReductions<'_, '_> {
    fn can_lift(&self, nest: &Nest, the_loop: &Stmt, reduction: &Stmt) -> bool {
        let own = reduction.inner_values();
        let mut is_fixed = true;
        reduction.each_use(&mut |value| is_fixed &= own.contains(&value) || !nest.varies(value));
        let is_whole = |read: &Stmt| {
            read.read_indices().iter().enumerate().all(|(axis, index)| {
                let at = reduction.indices().iter().position(|param| param == index);
                at.is_some_and(|at| {
                    self.definitions.is_extent_of(reduction.extents()[at], read.array(), axis)
                })
            })
        };
        let is_written = |array: Value| has_barrier(the_loop) || self.aliases.may_write(the_loop, array);
        is_fixed
            && !reduction.any(&|stmt| stmt.op.has_effect())
            && reduction.reads().iter().all(|read| is_whole(read) && !is_written(read.array()))
    }
}
