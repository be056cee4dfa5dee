//! Marks the `range` loops in a device's grid whose iterations are proven independent, so that they can have work-items too.
//!
//! Such a loop carries nothing and cannot fail, so its answer is the serial one. What the proof needs of sizes and of
//! overlap is tested in front of the grid. It runs after `version_bounds_checks`, which leaves most loops with no checks.

use anyjit_ir::{Block, Function, GridInfo, Heat, LoopInfo, Op, Place, Stmt, StmtId, Structured};
use rustc_hash::FxHashSet;

use crate::analysis::alias::Aliases;
use crate::analysis::definitions::Definitions;
use crate::analysis::dependence::{Independence, analyse};
use crate::analysis::nest::Nest;
use crate::analysis::reductions::Flows;
use crate::analysis::require;
use crate::rewrite::{Flow, Pass, Rewriter, rewrite};

/// A loop of constant length needs this many iterations. A shorter one is better unrolled.
const MIN_CONSTANT_TRIPS: i64 = 16;

pub fn find_independent_loops(function: &mut Function) {
    if function.body.any(&|stmt| is_hot_grid(stmt) && stmt.body().has_loop()) {
        let definitions = Definitions::of(function);
        let aliases = Aliases::of(&definitions);
        let self_overlapping = aliases.self_overlapping_classes();
        let pass =
            FindIndependentLoops { definitions: &definitions, aliases, self_overlapping, proven: Vec::new() };
        *function = rewrite(function, pass);
    }
}

fn is_hot_grid(stmt: &Stmt) -> bool {
    matches!(stmt.op, Op::Grid(GridInfo { place: Place::Device, heat: Heat::Hot, coarse: false, .. }))
        && stmt.results.is_empty()
}

struct FindIndependentLoops<'d, 'f> {
    definitions: &'d Definitions<'f>,
    aliases: Aliases<'d>,
    self_overlapping: FxHashSet<u32>,
    /// In the grid that is being copied.
    proven: Vec<StmtId>,
}

impl<'f> Pass<'f> for FindIndependentLoops<'_, 'f> {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        if let Op::For(info) = stmt.op
            && r.pass.proven.contains(&stmt.id())
        {
            return r.copy_as(stmt, Op::For(LoopInfo { independent: true, ..info }));
        }
        if !is_hot_grid(stmt) {
            return r.copy(stmt);
        }
        let mut found = Vec::new();
        r.pass.search(&Nest::of(r.pass.definitions, stmt), stmt.body(), &mut found);
        let tests: Vec<_> =
            found.iter().map(|(_, independence)| r.are_iterations_apart(independence)).collect();
        let all_pass = r.b.all_of(tests);
        r.pass.proven = found.iter().map(|&(id, _)| id).collect();
        r.either(all_pass, |r| _ = r.copy(stmt), |r| _ = r.copy_verbatim(stmt));
        Ok(())
    }
}

impl<'f> FindIndependentLoops<'_, 'f> {
    fn search(&self, grid: &Nest, block: &'f Block, found: &mut Vec<(StmtId, Independence)>) {
        for stmt in &block.stmts {
            if let Some(independence) = self.proof(grid, stmt) {
                found.push((stmt.id(), independence));
                self.search(grid, stmt.body(), found);
            } else if matches!(stmt.op, Op::For(LoopInfo { independent: true, .. })) {
                self.search(grid, stmt.body(), found);
            }
        }
    }

    fn proof(&self, grid: &Nest, the_loop: &'f Stmt) -> Option<Independence> {
        let Op::For(LoopInfo { independent: false, heat: Heat::Hot, .. }) = the_loop.op else { return None };
        let length = self.definitions.function.int(the_loop.stop());
        require(length.is_none_or(|length| length >= MIN_CONSTANT_TRIPS))?;
        require(the_loop.results.is_empty() && !the_loop.breaks_out())?;
        require(!the_loop.any(&|stmt| !self.is_followed(stmt)))?;
        let nest = Nest::of(self.definitions, the_loop);
        let proof = analyse(&nest, &self.aliases, &Flows::of(self.definitions, the_loop), the_loop).ok()?;
        require(!proof.is_promised && !proof.may_read_written && proof.updated.is_empty())?;
        let mut inequalities = proof.conflicts.iter().flat_map(|conflict| &conflict.inequalities);
        require(inequalities.all(|test| grid.is_invariant(test)))?;
        require(proof.disjoint.iter().all(|&(first, second)| grid.are_fixed(&[first, second])))?;
        Some(proof)
    }

    /// Whether the dependence analysis sees all that a statement does.
    fn is_followed(&self, stmt: &Stmt) -> bool {
        match stmt.op {
            Op::Write => !self.self_overlapping.contains(&self.aliases.class(stmt.array())),
            Op::Restride => false,
            Op::Loop => true,
            _ => !stmt.op.has_effect(),
        }
    }
}
