//! Whether a grid reduces down columns, and what its strips must keep for each.

use anyjit_ir::{Function, GridInfo, Heat, Op, Place, Stmt, Value};
use rustc_hash::FxHashSet;

use crate::analysis::definitions::Definitions;
use crate::analysis::nest::Nest;
use crate::analysis::require;

/// The most values that a strip keeps for each column.
const MAX_SLOTS: usize = 8;

pub struct Plan<'f> {
    /// A grid whose last axis gives the columns.
    pub outer: &'f Stmt,
    pub info: GridInfo,
    /// The positions of the reductions in the outer body.
    pub inner: Vec<usize>,
    /// What is computed from memory or in floats, up to the last reduction. The rest is computed again at
    /// need.
    pub costly: FxHashSet<Value>,
    /// Those of them that are needed after a later reduction has begun, and so have slots.
    pub kept: Vec<Value>,
}

impl<'f> Plan<'f> {
    pub fn of(definitions: &Definitions<'f>, outer: &'f Stmt) -> Option<Self> {
        let Op::Grid(info @ GridInfo { rank: 1.., promised: false, coarse: false, heat: Heat::Hot, .. }) =
            outer.op
        else {
            return None;
        };
        require(outer.results.is_empty() && info.place != Place::Device)?;
        let stmts = &outer.body().stmts;
        let inner: Vec<usize> = (0..stmts.len()).filter(|&at| stmts[at].op.repeats()).collect();
        let last = *inner.last()?;
        let nest = Nest::of(definitions, outer);
        let is_allowed = |(at, stmt): (usize, &Stmt)| {
            is_simple(&nest, stmt) || is_simple_reduction(&nest, stmt) || at > last && stmt.op == Op::Write
        };
        require(stmts.iter().enumerate().all(is_allowed) && goes_down_columns(&nest, outer, &inner))?;
        let mut plan = Self { outer, info, inner, costly: FxHashSet::default(), kept: Vec::new() };
        plan.find_kept(definitions.function);
        (plan.kept.len() <= MAX_SLOTS).then_some(plan)
    }

    fn find_kept(&mut self, function: &Function) {
        let stmts = &self.outer.body().stmts;
        for (at, stmt) in stmts.iter().enumerate() {
            let Some(&next) = self.inner.iter().find(|&&next| next >= at) else { break };
            let is_float = |&result: &Value| function.ty(result).dtype().is_float();
            if !stmt.op.is_pure()
                || stmt.results.iter().any(is_float)
                || stmt.args.iter().any(|arg| self.costly.contains(arg))
            {
                self.costly.extend(stmt.results.iter().copied());
                let is_used_later =
                    |result: Value| stmts[next..].iter().any(|user| user.count_uses(result) > 0);
                self.kept.extend(stmt.results.iter().filter(|&&result| next == at || is_used_later(result)));
            }
        }
    }
}

/// Whether a statement only reads and computes scalars.
fn is_simple(nest: &Nest, stmt: &Stmt) -> bool {
    let is_scalar =
        |inner: &Stmt| inner.op.is_pure() && !nest.definitions.function.ty(inner.results[0]).is_array();
    !stmt.any(&|inner| !(matches!(inner.op, Op::Read | Op::If) || is_scalar(inner)))
}

/// Whether a statement is a reduction that takes the same steps for every column.
fn is_simple_reduction(nest: &Nest, stmt: &Stmt) -> bool {
    stmt.is_reduction()
        && stmt.rank() > 0
        && nest.are_fixed(&stmt.args)
        && stmt.body().stmts.iter().all(|inner| is_simple(nest, inner))
}

/// Whether the reads that move with both the column and a reduction have the columns side by side in memory.
fn goes_down_columns(nest: &Nest, outer: &Stmt, inner: &[usize]) -> bool {
    let column = outer.indices()[outer.rank() - 1];
    let mut by_column = FxHashSet::from_iter([column]);
    outer.body().walk(&mut |stmt| {
        if stmt.args.iter().any(|arg| by_column.contains(arg)) {
            by_column.extend(&stmt.results);
        }
    });
    let mut has_read = false;
    for reduction in inner.iter().map(|&at| &outer.body().stmts[at]) {
        let within = reduction.inner_values();
        for read in reduction.reads() {
            if !(by_column.contains(&read.results[0]) && read.args.iter().any(|arg| within.contains(arg))) {
                continue;
            }
            let indices = read.read_indices();
            let Some(fastest) = nest.definitions.function.ty(read.array()).array().fastest_axis() else {
                return false;
            };
            let slope = nest.ideal(indices[fastest]).split(column).and_then(|(slope, _)| slope.as_constant());
            let is_elsewhere =
                indices.iter().enumerate().any(|(axis, index)| axis != fastest && by_column.contains(index));
            if slope != Some(1) || is_elsewhere || within.contains(&indices[fastest]) {
                return false;
            }
            has_read = true;
        }
    }
    has_read
}
