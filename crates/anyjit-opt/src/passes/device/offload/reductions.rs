//! A GPU's reduction of a whole grid. Each group joins its workers' accumulators, and one more group joins those.
//!
//! The order depends only on the sizes and the device, so every run gives the same bits. The result stays on the device.

use anyjit_ir::{Access, Compare, Exit, Heat, Stmt, Structured, Value};

use super::groups::{Group, turns_for};
use super::needs::Bounded;
use super::tiling::unravel;
use super::{Items, Offload};
use crate::rewrite::Rewriter;

impl<'f> Rewriter<'f, Offload<'_, 'f>> {
    pub(super) fn launch_reduction(&mut self, grid: &'f Stmt, scratch: &[Bounded]) {
        let identities = self.get_all(grid.initial());
        let (shapes, bytes) = self.measure(scratch);
        let work = self.work_of(grid);
        let tiling = self.tile(self.pass.definitions, grid, bytes, work);
        let workers = self.b.product(&tiling.sizes);
        let size = self.group_size();
        let groups = turns_for(&mut self.b, workers, size);
        let partials = self.vectors_for(&identities, groups);
        let mut own: Vec<_> = partials.iter().map(|&array| (array, Access::REPLACES)).collect();
        own.extend(self.scratch_arrays(scratch, shapes, workers));
        self.kernel(Some(grid), Items::Line { groups, size, work }, &own, |r, [worker, ..], own| {
            let (partials, rows) = own.split_at(partials.len());
            let mut group = Group::of(&mut r.b, worker, size);
            let is_worker = r.b.compare(Compare::Lt, worker, workers);
            let accumulators = r.branch(is_worker, &r.b.types_of(&identities), |r, truth| {
                if !truth {
                    return Exit::Yield(identities.clone());
                }
                r.take_scratch_rows(scratch, rows, worker);
                let [lanes, across, down] = tiling.sizes;
                let place = unravel(&mut r.b, worker, &[down, across, lanes]);
                let ids = [place[2], place[1], place[0]];
                Exit::Yield(r.walk_tile(grid, &tiling, ids, &identities).to_vec())
            });
            r.leave_groups_total(grid, &mut group, &accumulators, partials)
        });

        let are_several = self.b.compare_with(Compare::Ne, groups, 1);
        self.when(are_several, |r| r.join_groups(grid, groups, size, &partials));
        let zero = self.b.int(0);
        for (&result, &array) in grid.results.iter().zip(&partials) {
            let on_host = self.b.read(array, &[zero])[0];
            self.set(result, on_host);
            self.pass.cells.insert(result, array);
        }
    }

    /// The second kernel, which leaves the results in the first elements.
    fn join_groups(&mut self, grid: &'f Stmt, count: Value, size: Value, partials: &[Value]) {
        let arrays: Vec<_> = partials.iter().map(|&array| (array, Access::UPDATES)).collect();
        let length = turns_for(&mut self.b, count, size);
        let items = Items::Line { groups: self.b.int(1), size, work: self.b.int(0) };
        self.kernel(None, items, &arrays, |r, [id, ..], arrays| {
            let mut group = Group::of(&mut r.b, id, size);
            let range = r.chunk_bounds(id, length, count);
            let accumulators = r.join_chunks(grid, Heat::Cold, range, arrays, |at| vec![at]);
            r.leave_groups_total(grid, &mut group, &accumulators, arrays)
        });
    }

    fn leave_groups_total(
        &mut self,
        grid: &'f Stmt,
        group: &mut Group,
        own: &[Value],
        arrays: &[Value],
    ) -> Exit {
        let totals =
            self.all_reduce(group, group.size, own, |r, earlier, later| r.join(grid, earlier, later));
        let is_first = self.b.compare_with(Compare::Eq, group.local_id, 0);
        self.when(is_first, |r| r.store_partials(arrays, &[group.number], &totals));
        Exit::Yield(Vec::new())
    }
}
