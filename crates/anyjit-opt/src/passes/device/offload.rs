//! Turns grids on a device into regions of work-items, or objects that they cannot run there.
//!
//! A plain grid gets a work-item for each element. One with accumulators or with arrays of its own gets a bounded
//! number of *workers*, which share it as `offload/tiling.rs` says. Each worker has a row of each *scratch*
//! array, and leaves its accumulators to be combined in order.
//!
//! On a GPU the work-items of a group work together where that coalesces their accesses, or saves a trip to the host:
//! see `teams.rs`, `reductions.rs`, `histograms.rs`, `transposes.rs` and `scalars.rs` under `offload/`.

mod captures;
mod coverage;
mod groups;
mod histograms;
mod needs;
mod reductions;
mod scalars;
mod teams;
mod tiling;
mod transposes;

use anyjit_ir::{
    Access, Binary, Compare, Exit, Function, GridInfo, Heat, Id, Op, Place, Stmt, StmtId, Structured, Type,
    Value, Values,
};
use rustc_hash::FxHashMap;

use self::groups::MAX_EXCHANGED;
use self::needs::{Bounded, Obstacle, Scratch};
use self::tiling::unravel;
use crate::analysis::alias::Aliases;
use crate::analysis::definitions::Definitions;
use crate::analysis::nest::Nest;
use crate::context::{Context, Remedy};
use crate::passes::clean::dce;
use crate::rewrite::{Flow, Pass, Rewriter, rewrite};

pub use self::groups::GROUP_SIZE;
pub use self::needs::largest;

pub fn offload(function: &mut Function, context: &mut Context) {
    if function.body.any(&|stmt| stmt.op.place() == Place::Device) {
        let definitions = Definitions::of(function);
        let pass = Offload {
            aliases: Aliases::of(&definitions),
            definitions: &definitions,
            context,
            memory: FxHashMap::default(),
            unstretched: Vec::new(),
            cells: FxHashMap::default(),
            private_bins: None,
            staged: Vec::new(),
        };
        *function = rewrite(function, pass);
        if context.device.is_gpu {
            // The host must not fetch a result that only kernels use.
            dce(function);
        }
    }
}

struct Offload<'d, 'f> {
    definitions: &'d Definitions<'f>,
    aliases: Aliases<'d>,
    context: &'d mut Context,
    /// For each old allocation in the current kernel.
    memory: FxHashMap<Value, Memory>,
    /// The results of `Stretch`es that are known here to be their own indices.
    unstretched: Vec<Value>,
    /// For an old result of a reduction, the array on the device whose first element it is.
    cells: FxHashMap<Value, Value>,
    /// The local array that the current kernel's atomics go to instead.
    private_bins: Option<Value>,
    /// The old reads whose results have been set from local memory.
    staged: Vec<StmtId>,
}

/// With more workers than this, a second kernel brings their accumulators down to this many for the host.
const MAX_FETCHED: i64 = 128;

/// Where a work-item keeps an array that it makes.
#[derive(Clone, Copy)]
enum Memory {
    /// In this many elements of its own.
    Private(u32),
    /// In its row of a scratch array.
    Row(Value),
}

/// The work-items of a region.
#[derive(Clone, Copy)]
enum Items {
    /// At least this many in each dimension, in groups that the driver chooses, and about how much work they do.
    AtLeast([Value; 3], Value),
    /// The arguments of `Groups`.
    Grouped([Value; 6]),
    /// So many groups of this size, in one dimension.
    Line { groups: Value, size: Value, work: Value },
}

impl<'f> Pass<'f> for Offload<'_, 'f> {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        match stmt.op {
            Op::Grid(GridInfo { place: Place::Device, .. }) | Op::Groups => return r.offload(stmt),
            Op::Stretch if r.pass.unstretched.contains(&stmt.results[0]) => r.forward(stmt, 0),
            Op::Read if r.pass.staged.contains(&stmt.id()) => {}
            Op::Atomic(_) if r.pass.private_bins.is_some() => r.add_to_private_bin(stmt),
            Op::Alloc if r.pass.memory.contains_key(&stmt.results[0]) => {
                let ty = r.old.ty(stmt.results[0]).array();
                let shape = r.get_all(&stmt.args);
                let memory = match r.pass.memory[&stmt.results[0]] {
                    Memory::Private(size) => r.b.slot(ty.dtype, size),
                    Memory::Row(row) => row,
                };
                let array = r.b.window(memory, ty, &shape);
                r.set(stmt.results[0], array);
            }
            _ => return r.copy(stmt),
        }
        Ok(())
    }
}

impl<'f> Rewriter<'f, Offload<'_, 'f>> {
    fn offload(&mut self, grid: &'f Stmt) -> Flow {
        let scratch = match self.pass.needs_of(grid) {
            Ok(scratch) => scratch,
            Err(Obstacle { culprit, reason }) => {
                let locs = grid.find_all(|_| true).iter().map(|stmt| stmt.loc).collect();
                self.pass.context.object(Remedy::RunOnHost, locs, culprit, reason);
                return self.copy(grid);
            }
        };
        self.pass.memory =
            scratch.private.iter().map(|&(array, size)| (array, Memory::Private(size))).collect();
        if grid.op == Op::Groups {
            self.launch_groups(grid);
        } else if self.pass.context.device.is_gpu {
            self.launch_on_gpu(grid, &scratch);
        } else {
            self.launch_on_cpu(grid, &scratch);
        }
        self.pass.memory.clear();
        Ok(())
    }

    fn launch_on_gpu(&mut self, grid: &'f Stmt, scratch: &Scratch) {
        let nest = Nest::of(self.pass.definitions, grid);
        let has_scratch = !scratch.bounded.is_empty();
        if (1..=MAX_EXCHANGED).contains(&grid.results.len()) {
            self.launch_reduction(grid, &scratch.bounded);
        } else if let Some(plan) = self.pass.plan_teams(&nest, grid, scratch) {
            self.launch_teams(&nest, grid, &plan, &scratch.bounded);
        } else if let Some(bins) = self.pass.bins_of(&nest, grid).filter(|_| !has_scratch) {
            self.launch_histogram(grid, bins);
        } else if let Some(reads) = self.pass.transposed_reads(&nest, grid).filter(|_| !has_scratch) {
            self.launch_transpose(grid, &reads);
        } else {
            self.launch_apart(grid, scratch);
        }
    }

    /// Each work-item works alone.
    fn launch_apart(&mut self, grid: &'f Stmt, scratch: &Scratch) {
        if grid.results.is_empty() && scratch.bounded.is_empty() {
            self.launch_elements(grid);
        } else {
            self.launch_workers(grid, &scratch.bounded);
        }
    }

    fn launch_groups(&mut self, kernel: &'f Stmt) {
        let args = std::array::from_fn(|at| self.get(kernel.args[at]));
        self.kernel(Some(kernel), Items::Grouped(args), &[], |r, _, _| {
            let ids = [Id::Global, Id::Local, Id::Group].map(|id| {
                [0, 1, 2].map(|dimension| r.b.emit_one(Op::WorkItem(id, dimension), &[], Type::INDEX))
            });
            r.apply(kernel.body(), &[ids.as_flattened(), &args[3..]].concat())
        });
    }

    /// The last axis is the device's first dimension, so neighbours touch neighbouring memory.
    fn launch_elements(&mut self, grid: &'f Stmt) {
        let mut extents = self.get_all(grid.extents());
        self.flatten_axes(self.pass.definitions, grid, &mut extents);
        let (outer, inner) = extents.split_at(extents.len().saturating_sub(2));
        let mut sizes = [self.b.int(1), self.b.int(1), self.b.product(outer)];
        sizes.iter_mut().zip(inner.iter().rev()).for_each(|(size, &extent)| *size = extent);
        // With no loop and no accumulators it is one sweep of memory, which is never long.
        let work = if grid.body().has_loop() { self.work_of(grid) } else { self.b.int(0) };
        self.kernel(Some(grid), Items::AtLeast(sizes, work), &[], |r, ids, _| {
            let mut indices = unravel(&mut r.b, ids[2], outer);
            indices.extend(ids[..inner.len()].iter().rev());
            r.apply(grid.body(), &indices)
        });
    }

    fn launch_workers(&mut self, grid: &'f Stmt, scratch: &[Bounded]) {
        let identities = self.get_all(grid.initial());
        let (shapes, bytes) = self.measure(scratch);
        let work = self.work_of(grid);
        let tiling = self.tile(self.pass.definitions, grid, bytes, work);
        let workers = self.b.product(&tiling.sizes);
        let partials = self.vectors_for(&identities, workers);
        let mut own: Vec<(Value, Access)> = partials.iter().map(|&array| (array, Access::REPLACES)).collect();
        own.extend(self.scratch_arrays(scratch, shapes, workers));
        self.kernel(Some(grid), Items::AtLeast(tiling.sizes, work), &own, |r, ids, own| {
            let (partials, rows) = own.split_at(partials.len());
            let worker = tiling.worker(&mut r.b, ids);
            r.take_scratch_rows(scratch, rows, worker);
            let accumulators = r.walk_tile(grid, &tiling, ids, &identities);
            r.store_partials(partials, &[worker], &accumulators);
            Exit::Yield(Vec::new())
        });
        if !partials.is_empty() {
            let accumulators = self.join_workers(grid, workers, &partials, &identities);
            self.set_all(&grid.results, &accumulators);
        }
    }

    fn work_of(&mut self, grid: &'f Stmt) -> Value {
        self.work_of_loop(&Nest::of(self.pass.definitions, grid), grid)
    }

    /// The largest shape of each scratch array, and the bytes that one worker needs for them all.
    fn measure(&mut self, scratch: &[Bounded]) -> (Vec<Vec<Value>>, Value) {
        let (mut shapes, mut bytes) = (Vec::new(), self.b.int(0));
        for (array, bounds) in scratch {
            let mut shape: Vec<Value> = bounds.iter().map(|bound| self.evaluate(bound)).collect();
            shape.iter_mut().for_each(|extent| *extent = self.b.at_least(*extent, 0));
            let size = self.b.product(&shape);
            let size = self.b.binary_with(Binary::Mul, size, self.old.ty(*array).dtype().bytes().into());
            bytes = self.b.add(bytes, size);
            shapes.push(shape);
        }
        (shapes, bytes)
    }

    fn scratch_arrays(
        &mut self,
        scratch: &[Bounded],
        shapes: Vec<Vec<Value>>,
        rows: Value,
    ) -> Vec<(Value, Access)> {
        let allocate = |(&(array, _), shape): (&Bounded, Vec<Value>)| {
            (self.b.alloc(self.old.ty(array).dtype(), &[vec![rows], shape].concat()), Access::REPLACES)
        };
        scratch.iter().zip(shapes).map(allocate).collect()
    }

    fn take_scratch_rows(&mut self, scratch: &[Bounded], arrays: &[Value], worker: Value) {
        for (&(array, _), &rows) in scratch.iter().zip(arrays) {
            let row = self.b.row(rows, worker);
            self.pass.memory.insert(array, Memory::Row(row));
        }
    }

    fn vectors_for(&mut self, accumulators: &[Value], length: Value) -> Vec<Value> {
        accumulators.iter().map(|&accumulator| self.b.alloc(self.b.dtype(accumulator), &[length])).collect()
    }

    /// Joins the workers' accumulators on the host, after a second kernel if there are many.
    fn join_workers(
        &mut self,
        grid: &'f Stmt,
        workers: Value,
        partials: &[Value],
        identities: &[Value],
    ) -> Values {
        let (few, one) = (self.b.int(MAX_FETCHED), self.b.int(1));
        let are_few = self.b.compare(Compare::Le, workers, few);
        self.branch(are_few, &self.b.types_of(identities), |r, truth| {
            if truth {
                return Exit::Yield(r.join_few_chunks(grid, workers, partials).to_vec());
            }
            let fewer = r.vectors_for(identities, few);
            let mut arrays: Vec<_> = partials.iter().map(|&array| (array, Access::READS)).collect();
            arrays.extend(fewer.iter().map(|&array| (array, Access::REPLACES)));
            let length = r.b.div_ceil(workers, few);
            r.kernel(None, Items::AtLeast([few, one, one], workers), &arrays, |r, [chunk, ..], arrays| {
                let (from, to) = arrays.split_at(partials.len());
                let range = r.chunk_bounds(chunk, length, workers);
                let accumulators = r.join_chunks(grid, Heat::Cold, range, from, |worker| vec![worker]);
                r.store_partials(to, &[chunk], &accumulators);
                Exit::Yield(Vec::new())
            });
            Exit::Yield(r.join_few_chunks(grid, few, &fewer).to_vec())
        })
    }

    /// A CPU's driver makes vectors of neighbouring work-items only if it can see that their elements are neighbours too,
    /// so a short body gets a kernel in which nothing is broadcast along the last axis. The driver would merge two
    /// versions within one kernel.
    fn launch_on_cpu(&mut self, grid: &'f Stmt, scratch: &Scratch) {
        let body = grid.body();
        let nest = Nest::of(self.pass.definitions, grid);
        let mut along: Vec<Value> = grid.indices().last().into_iter().copied().collect();
        let mut is_plain = self.b.bool(true);
        for stmt in grid.find_all(|stmt| stmt.op == Op::Stretch && !body.has_loop()) {
            if along.contains(&stmt.index()) && !nest.varies(stmt.extent()) {
                let extent = self.get(stmt.extent());
                let is_long = self.b.compare_with(Compare::Ne, extent, 1);
                is_plain = self.b.and(is_plain, is_long);
                along.push(stmt.results[0]);
            }
        }
        let results = self.branch(is_plain, &self.phi_types(&grid.results), |r, truth| {
            r.pass.unstretched = if truth { along.clone() } else { Vec::new() };
            r.launch_apart(grid, scratch);
            Exit::Yield(r.get_all(&grid.results))
        });
        self.pass.unstretched.clear();
        self.set_all(&grid.results, &results);
    }

    /// A region with the grid's arrays, and new ones of its `own`, bound to the device. `body` takes the
    /// work-item's global ids, and those arrays as they are bound.
    fn kernel(
        &mut self,
        grid: Option<&'f Stmt>,
        items: Items,
        own: &[(Value, Access)],
        body: impl FnOnce(&mut Self, [Value; 3], &[Value]) -> Exit,
    ) {
        let captures = grid.map_or_else(Vec::new, |grid| self.pass.captures_of(grid));
        let on_host: Vec<Value> = captures.iter().map(|&(array, _)| self.get(array)).collect();
        let mut bound = Vec::new();
        for (&(old, access), &array) in captures.iter().zip(&on_host) {
            let stores_all = match grid {
                Some(grid) if access.writes && !access.replaces => self.stores_all(grid, old),
                _ => self.b.bool(access.replaces),
            };
            bound.push((old, self.bind(array, access, stores_all)));
        }
        for (old, bound) in bound {
            self.set(old, bound);
        }
        let bind_own = |&(array, access): &(Value, Access)| {
            let stores_all = self.b.bool(access.replaces);
            self.bind(array, access, stores_all)
        };
        let own: Vec<Value> = own.iter().map(bind_own).collect();
        let recipe = grid.map(|grid| self.pass.recipe_for_scalars(grid)).unwrap_or_default();
        let cells = self.bind_cells(&recipe);
        let scalars_on_host = self.get_all(&recipe.values());
        let (zero, one) = (self.b.int(0), self.b.int(1));
        let line_length = match items {
            Items::Line { groups, size, .. } => self.b.mul(groups, size),
            _ => zero,
        };
        let (loc, mark) = (self.b.loc, self.b.mark_loop());
        self.follow_recipe(&recipe, &cells);
        let mut is_inside = self.b.bool(true);
        let mut ids = [zero; 3];
        let args = match items {
            Items::Grouped(args) => [&args[..], &[zero]].concat(),
            Items::Line { size, work, .. } => {
                ids[0] = self.b.emit_one(Op::WorkItem(Id::Global, 0), &[], Type::INDEX);
                vec![line_length, one, one, size, one, one, work]
            }
            Items::AtLeast(sizes, work) => {
                for (dimension, size) in sizes.into_iter().enumerate() {
                    if dimension == 0 || self.b.as_int(size) != Some(1) {
                        // The driver rounds the sizes up to whole groups.
                        ids[dimension] =
                            self.b.emit_one(Op::WorkItem(Id::Global, dimension as u8), &[], Type::INDEX);
                        let is_within = self.b.compare(Compare::Lt, ids[dimension], size);
                        is_inside = self.b.and(is_inside, is_within);
                    }
                }
                [&sizes[..], &[zero, zero, zero, work]].concat()
            }
        };
        let mut body = Some(body);
        self.branch(is_inside, &[], |r, truth| {
            body.take_if(|_| truth).map_or(Exit::Yield(Vec::new()), |body| body(r, ids, &own))
        });
        let block = self.b.block(mark, Vec::new(), Exit::Yield(Vec::new()));
        self.b.loc = loc;
        self.b.compound(Op::Region(Place::Device), &args, vec![block], &[]);
        captures.iter().zip(on_host).for_each(|(&(old, _), array)| self.set(old, array));
        self.set_all(&recipe.values(), &scalars_on_host);
    }

    fn bind(&mut self, array: Value, access: Access, stores_all: Value) -> Value {
        self.b.emit_one(Op::Bind(access), &[array, stores_all], self.b.ty(array))
    }
}
