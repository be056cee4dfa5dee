//! Whether a kernel stores every element of an array, so that all of it may be copied back.
//!
//! That is so if every iteration reaches a store whose indices are those of distinct loops, and each of those
//! loops runs over the whole of its axis. The extents are compared on the host, in front of the launch.
//!
//! A masked assignment is a *blend*: it writes the old element back where the mask is false. That is no store.

use anyjit_ir::{Block, Compare, Layout, Op, Stmt, Value};

use super::Offload;
use crate::analysis::nest::Nest;
use crate::rewrite::Rewriter;

impl Offload<'_, '_> {
    /// Whether a `Write` may put back what its array held, directly or by way of a temporary.
    pub(super) fn is_blend(&self, write: &Stmt) -> bool {
        let target = write.array();
        let element = write.args[write.args.len() - 1];
        let Some((Op::Read, &[temporary, ..])) = self.definitions.operation(element) else {
            return self.may_choose_element(element, target);
        };
        self.definitions.function.body.any(&|stmt| {
            stmt.op == Op::Write
                && stmt.array() == temporary
                && self.may_choose_element(stmt.args[stmt.args.len() - 1], target)
        })
    }

    /// Whether a value is a choice, of which one side is an element of this array.
    fn may_choose_element(&self, value: Value, array: Value) -> bool {
        let sides = match self.definitions.maker(value) {
            Some(choice) if choice.op == Op::Select => choice.choices().to_vec(),
            Some(choice) if choice.op == Op::If => {
                choice.blocks.iter().flat_map(|arm| arm.exit.values()).copied().collect()
            }
            _ => return false,
        };
        sides.into_iter().any(|side| match self.definitions.operation(side) {
            Some((Op::Read, &[source, ..])) => self.aliases.may_overlap(source, array),
            _ => false,
        })
    }
}

impl<'f> Rewriter<'f, Offload<'_, 'f>> {
    /// The condition under which a grid stores every byte of an old array's span.
    pub(super) fn stores_all(&mut self, grid: &'f Stmt, array: Value) -> Value {
        let has_gaps = self.old.ty(array).array().layout == Layout::Strided;
        if has_gaps || grid.has_check() {
            return self.b.bool(false);
        }
        self.stmt_covers(&Nest::of(self.pass.definitions, grid), grid, array, &[])
    }

    /// `loops` has the indices of the loops around the statement.
    fn stmt_covers(&mut self, nest: &Nest, stmt: &Stmt, array: Value, loops: &[Value]) -> Value {
        match stmt.op {
            Op::Write if stmt.array() == array && !self.pass.is_blend(stmt) => {
                self.write_covers(nest, stmt, loops)
            }
            Op::Scope(_) => self.block_covers(nest, stmt.body(), array, loops),
            Op::If => {
                let arms = [true, false].map(|truth| self.block_covers(nest, stmt.arm(truth), array, loops));
                self.b.all_of(arms)
            }
            Op::For(_) | Op::Grid(_) if nest.are_fixed(stmt.controls()) && !stmt.breaks_out() => {
                self.block_covers(nest, stmt.body(), array, &[loops, stmt.indices()].concat())
            }
            _ => self.b.bool(false),
        }
    }

    fn block_covers(&mut self, nest: &Nest, block: &Block, array: Value, loops: &[Value]) -> Value {
        let mut covers = self.b.bool(false);
        for stmt in &block.stmts {
            let own = self.stmt_covers(nest, stmt, array, loops);
            covers = self.b.or(covers, own);
            if stmt.breaks_out() {
                break;
            }
        }
        covers
    }

    fn write_covers(&mut self, nest: &Nest, write: &Stmt, loops: &[Value]) -> Value {
        let array = self.get(write.array());
        let shape = self.b.shape(array);
        let mut unused = loops.to_vec();
        let mut conditions = Vec::new();
        for (&index, extent) in write.subscripts(self.old).iter().zip(shape) {
            if !nest.varies(index) {
                conditions.push(self.b.compare_with(Compare::Eq, extent, 1));
                continue;
            }
            let Some(at) = unused.iter().position(|&own| own == index) else { return self.b.bool(false) };
            let (start, stop) = self.range_of(nest, unused.swap_remove(at));
            conditions.push(self.b.compare_with(Compare::Eq, start, 0));
            conditions.push(self.b.compare(Compare::Eq, stop, extent));
        }
        for index in unused {
            let (start, stop) = self.range_of(nest, index);
            conditions.push(self.b.compare(Compare::Lt, start, stop));
        }
        self.b.all_of(conditions)
    }

    fn range_of(&mut self, nest: &Nest, index: Value) -> (Value, Value) {
        let (start, stop) = nest.range_of(index).expect("it is the index of a loop in the nest");
        let start = match start {
            Some(start) => self.get(start),
            None => self.b.int(0),
        };
        (start, self.get(stop))
    }
}
