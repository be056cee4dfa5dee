//! What a kernel does to the arrays from outside it, which decides what must be copied to the device.

use anyjit_ir::{Access, Layout, Op, Stmt, Value};

use super::Offload;
use crate::analysis::nest::Nest;

impl Offload<'_, '_> {
    pub(super) fn captures_of(&self, grid: &Stmt) -> Vec<(Value, Access)> {
        let nest = Nest::of(self.definitions, grid);
        let arrays = nest.outer_arrays(grid);
        let may_fail = grid.has_check();
        let access = |array: Value| {
            let reaches =
                |base: Value| base == array || nest.varies(base) && self.aliases.may_overlap(base, array);
            let [reads, writes] = [Op::Read, Op::Write].map(|op| {
                grid.any(&|stmt| (stmt.op == op || matches!(stmt.op, Op::Atomic(_))) && reaches(stmt.array()))
            });
            let is_shared =
                arrays.iter().any(|&other| other != array && self.aliases.may_overlap(other, array));
            Access { reads, writes, replaces: !reads && !may_fail && !is_shared && self.fills(grid, array) }
        };
        arrays.iter().map(|&array| (array, access(array))).collect()
    }

    /// Whether a grid has the array's shape, and each iteration writes its own element.
    fn fills(&self, grid: &Stmt, array: Value) -> bool {
        let ty = self.definitions.function.ty(array).array();
        let is_whole = |(axis, &extent): (usize, &Value)| self.definitions.is_extent_of(extent, array, axis);
        let is_own_write = |stmt: &Stmt| {
            stmt.op == Op::Write
                && stmt.array() == array
                && stmt.args[1..].starts_with(grid.indices())
                && !self.is_blend(stmt)
        };
        grid.op != Op::Groups
            && ty.rank() == grid.rank()
            && ty.layout == Layout::C
            && grid.extents().iter().enumerate().all(is_whole)
            && grid.body().stmts.iter().any(is_own_write)
    }
}
