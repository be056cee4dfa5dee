//! Turns grids on a device into regions of work-items, or objects that they cannot run there.
//!
//! A plain grid gets a work-item for each element. One with totals or with arrays of its own gets a
//! bounded number of *workers*. Its rows and columns are cut into tiles, and the *lanes* of a tile take its columns
//! in turn. Each worker has a row of each scratch array, and leaves its totals to be combined in order.

use anyjit_ir::{
    Access, ArrayType, Binary, Compare, DType, Exit, Function, GridInfo, Id, Op, Place, Stmt, Structured,
    Type, Value, Values,
};
use rustc_hash::FxHashMap;

use crate::analysis::alias::Aliases;
use crate::analysis::definitions::{Definitions, edges};
use crate::analysis::nest::{Nest, Side};
use crate::analysis::polynomial::Polynomial;
use crate::rewrite::{Flow, Pass, Rewriter, rewrite};
use crate::tiling::unravel;
use crate::{Context, Objection, Remedy};

pub fn offload(function: &mut Function, context: &mut Context) {
    if function.body.any(&|stmt| stmt.op.place() == Place::Device) {
        let definitions = Definitions::of(function);
        let pass = Offload {
            aliases: Aliases::of(&definitions),
            definitions: &definitions,
            context,
            scratch: FxHashMap::default(),
            unstretched: Vec::new(),
        };
        *function = rewrite(function, pass);
    }
}

struct Offload<'d, 'f> {
    definitions: &'d Definitions<'f>,
    aliases: Aliases,
    context: &'d mut Context,
    /// For each old allocation in the current kernel, the worker's row of its scratch array, unless it is private.
    scratch: FxHashMap<Value, Option<Value>>,
    /// The results of `Stretch`es that are known here to be their own indices.
    unstretched: Vec<Value>,
}

/// The most elements of an array that a work-item keeps in its own memory.
const MAX_PRIVATE: i64 = 64;
/// With more workers than this, a second kernel brings their totals down to this many for the host.
const MAX_FETCHED: i64 = 128;
const FILLS: Access = Access { reads: false, writes: true, replaces: true };

/// An allocation in a kernel.
enum Scratch {
    Private(Value),
    /// With bounds on its extents.
    Shared(Value, Vec<Polynomial>),
}

impl<'f> Pass<'f> for Offload<'_, 'f> {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        match stmt.op {
            Op::Grid(GridInfo { place: Place::Device, .. }) | Op::Groups => match r.scratch_of(stmt) {
                Ok(scratch) => {
                    let mut shared = Vec::new();
                    for each in &scratch {
                        match each {
                            Scratch::Private(array) => drop(r.pass.scratch.insert(*array, None)),
                            Scratch::Shared(array, bounds) => shared.push((*array, &bounds[..])),
                        }
                    }
                    let totals =
                        if stmt.op == Op::Groups { r.launch_groups(stmt) } else { r.launch(stmt, &shared) };
                    r.pass.scratch.clear();
                    r.set_all(&stmt.results, &totals);
                }
                Err((culprit, reason)) => {
                    let mut locs = vec![stmt.loc];
                    stmt.walk(&mut |inner| locs.push(inner.loc));
                    r.pass.context.objections.push(Objection {
                        remedy: Remedy::RunOnHost,
                        locs,
                        culprit: culprit.loc,
                        reason: reason.into(),
                    });
                    return r.copy(stmt);
                }
            },
            Op::Stretch if r.pass.unstretched.contains(&stmt.results[0]) => {
                let index = r.get(stmt.args[0]);
                r.set(stmt.results[0], index);
            }
            Op::Alloc if r.pass.scratch.contains_key(&stmt.results[0]) => {
                let (ty, shape) = (r.old.ty(stmt.results[0]), r.get_all(&stmt.args));
                let slot = |r: &mut Rewriter<'f, Self>| {
                    let count = r.b.product(&shape);
                    r.b.emit_one(
                        Op::Slot(r.b.as_int(count).unwrap_or(MAX_PRIVATE) as u32),
                        &[],
                        Type::Array(ArrayType::dense(ty.dtype(), 1)),
                    )
                };
                let window = [r.pass.scratch[&stmt.results[0]].unwrap_or_else(|| slot(r)), r.b.int(0)];
                let args = [&window[..], &shape, &r.b.dense_strides(ty.array(), &shape)].concat();
                let array = r.b.emit_one(Op::Restride, &args, ty);
                r.set(stmt.results[0], array);
            }
            _ => return r.copy(stmt),
        }
        Ok(())
    }
}

impl<'f> Rewriter<'f, Offload<'_, 'f>> {
    /// A kernel's allocations, or a statement in it that cannot run on a device.
    fn scratch_of(&self, grid: &'f Stmt) -> Result<Vec<Scratch>, (&'f Stmt, &'static str)> {
        let (nest, aliases, mut stmts) =
            (Nest::of(self.pass.definitions, grid), &self.pass.aliases, Vec::new());
        grid.walk(&mut |stmt| stmts.push(stmt));
        let carried: Vec<_> =
            edges(&grid.blocks[0].stmts).into_iter().filter(|edge| edge.owner.op.repeats()).collect();
        let mut scratch = Vec::new();
        for stmt in stmts {
            let is_borrowed = |&arg: &Value| {
                let definitions = self.pass.definitions;
                matches!(definitions.operation(definitions.root(arg)), Some((Op::Borrow, _)))
            };
            let device = self.pass.context.device;
            let is_double = |&value: &Value| self.old.ty(value).dtype().part() == DType::F64;
            let reason = match stmt.op {
                _ if !device.float64 && stmt.args.iter().chain(&stmt.results).any(is_double) => {
                    "it computes in float64, which this device does not have"
                }
                Op::Atomic(_) if !device.atomics64 && self.old.ty(stmt.results[0]).dtype().bytes() == 8 => {
                    "this device has no 64-bit atomics"
                }
                Op::Libm(_) if !device.libm => {
                    "it needs a function of the maths library, which this back end does not have"
                }
                _ if stmt.args.iter().any(is_borrowed) => "it uses an array that was made from a pointer",
                Op::Call(_) => "it calls a recursive function",
                Op::Container(_) => "it uses a list, dict, set or generator that lives on the host",
                Op::Foreign | Op::Borrow => "it uses a C function or pointer",
                Op::Service(_) | Op::Routine(..) => "it needs the host's runtime",
                Op::Print(_) if stmt.args.iter().any(|&arg| self.old.ty(arg).is_array()) => {
                    "it prints a whole array"
                }
                Op::Alloc => {
                    let array = stmt.results[0];
                    let mut loops =
                        carried.iter().filter(|edge| aliases.class(edge.phi) == aliases.class(array));
                    let is_kept = loops.any(|edge| edge.owner.any(&|inner| std::ptr::eq(inner, stmt)));
                    match stmt.args.iter().map(|&extent| largest(&nest, extent)).collect() {
                        _ if is_kept => "an inner loop keeps an array from one iteration to the next",
                        _ if self.constant_size(stmt).is_some()
                            && !edges(&grid.blocks[0].stmts)
                                .iter()
                                .any(|edge| aliases.class(edge.phi) == aliases.class(array)) =>
                        {
                            scratch.push(Scratch::Private(array));
                            continue;
                        }
                        _ if grid.op == Op::Groups => "it makes an array whose size is not a small constant",
                        None => "it makes an array whose size has no bound that is known before the launch",
                        Some(shape) => {
                            scratch.push(Scratch::Shared(array, shape));
                            continue;
                        }
                    }
                }
                _ => continue,
            };
            return Err((stmt, reason));
        }
        Ok(scratch)
    }

    fn constant_size(&self, alloc: &Stmt) -> Option<i64> {
        let size = alloc.args.iter().try_fold(1i64, |size, &extent| {
            size.checked_mul(self.old.int(extent).filter(|&extent| extent > 0)?)
        });
        size.filter(|&size| size <= MAX_PRIVATE)
    }

    fn launch_groups(&mut self, kernel: &'f Stmt) -> Values {
        let args = self.get_all(&kernel.args);
        self.kernel(Some(kernel), &args, &[], |r, _, _| {
            let ids = [Id::Global, Id::Local, Id::Group].map(|id| {
                [0, 1, 2].map(|dimension| r.b.emit_one(Op::WorkItem(id, dimension), &[], Type::INDEX))
            });
            r.apply(&kernel.blocks[0], &[ids.as_flattened(), &args[3..]].concat())
        });
        Values::new()
    }

    fn launch(&mut self, grid: &'f Stmt, scratch: &[(Value, &[Polynomial])]) -> Values {
        let (args, zero) = (self.get_all(&grid.args), self.b.int(0));
        let (extents, identities) = args.split_at(grid.index_ranges().len());
        if identities.is_empty() && scratch.is_empty() {
            self.launch_elements(grid, extents);
            return Values::new();
        }
        let (mut shapes, mut bytes) = (Vec::new(), zero);
        for &(array, bounds) in scratch {
            let shape: Vec<Value> = bounds.iter().map(|bound| self.evaluate(bound)).collect();
            let shape: Vec<Value> =
                shape.into_iter().map(|extent| self.b.binary(Binary::Max, extent, zero)).collect();
            let size = self.b.product(&shape);
            let size = self.b.binary_with(Binary::Mul, size, self.old.ty(array).dtype().bytes().into());
            bytes = self.b.add(bytes, size);
            shapes.push(shape);
        }
        let tiling = self.tile(self.pass.definitions, grid, bytes);
        let workers = self.b.product(&tiling.sizes);
        let mut own: Vec<Value> =
            identities.iter().map(|&identity| self.b.alloc(self.b.dtype(identity), &[workers])).collect();
        for (&(array, _), shape) in scratch.iter().zip(shapes) {
            own.push(self.b.alloc(self.old.ty(array).dtype(), &[vec![workers], shape].concat()));
        }
        let filled: Vec<(Value, Access)> = own.iter().map(|&array| (array, FILLS)).collect();
        self.kernel(Some(grid), &tiling.sizes, &filled, |r, ids, own| {
            let ((partials, rows), worker) = (own.split_at(identities.len()), tiling.worker(&mut r.b, ids));
            for (&(array, _), &rows) in scratch.iter().zip(rows) {
                let row = r.b.row(rows, worker);
                r.pass.scratch.insert(array, Some(row));
            }
            let totals = r.walk_tile(grid, &tiling, ids, identities, |r, args| r.iteration(grid, args));
            partials.iter().zip(totals).for_each(|(&partial, total)| r.b.write(partial, &[worker], &[total]));
            Exit::Yield(Vec::new())
        });
        if identities.is_empty() {
            Values::new()
        } else {
            self.gather_totals(grid, workers, &own[..identities.len()], identities)
        }
    }

    fn gather_totals(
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
                return Exit::Yield(r.combine_runs(grid, workers, partials, identities).to_vec());
            }
            let fewer: Vec<Value> =
                identities.iter().map(|&identity| r.b.alloc(r.b.dtype(identity), &[few])).collect();
            let reads = Access { reads: true, ..Access::default() };
            let arrays: Vec<_> = partials
                .iter()
                .map(|&array| (array, reads))
                .chain(fewer.iter().map(|&array| (array, FILLS)))
                .collect();
            let length = r.b.div_ceil(workers, few);
            r.kernel(None, &[few, one, one], &arrays, |r, [run, ..], arrays| {
                let (range, (from, to)) =
                    (r.run_bounds(run, length, workers), arrays.split_at(partials.len()));
                let totals = r.combine_range(grid, range, from, identities);
                to.iter().zip(totals).for_each(|(&array, total)| r.b.write(array, &[run], &[total]));
                Exit::Yield(Vec::new())
            });
            Exit::Yield(r.combine_runs(grid, few, &fewer, identities).to_vec())
        })
    }

    /// The last axis is the device's first dimension, so neighbours touch neighbouring memory.
    fn launch_elements(&mut self, grid: &'f Stmt, extents: &[Value]) {
        let mut extents = extents.to_vec();
        self.flatten_axes(self.pass.definitions, grid, &mut extents);
        let (outer, inner) = extents.split_at(extents.len().saturating_sub(2));
        let mut sizes = [self.b.int(1), self.b.int(1), self.b.product(outer)];
        sizes.iter_mut().zip(inner.iter().rev()).for_each(|(size, &extent)| *size = extent);
        self.kernel(Some(grid), &sizes, &[], |r, ids, _| {
            let mut indices = unravel(&mut r.b, ids[2], outer);
            indices.extend(ids[..inner.len()].iter().rev());
            r.iteration(grid, &indices)
        });
    }

    /// A CPU's driver makes vectors of neighbouring work-items only if it can see that their elements are
    /// neighbours too, so a short body gets a version in which nothing is broadcast along the last axis.
    fn iteration(&mut self, grid: &'f Stmt, args: &[Value]) -> Exit {
        let (body, nest) = (&grid.blocks[0], Nest::of(self.pass.definitions, grid));
        let mut along: Vec<Value> =
            body.params[..grid.index_ranges().len()].last().into_iter().copied().collect();
        let mut is_plain = self.b.bool(true);
        for stmt in body.stmts.iter().filter(|stmt| stmt.op == Op::Stretch && !body.has_loop()) {
            if along.contains(&stmt.args[0]) && !nest.varies(stmt.args[1]) {
                let extent = self.get(stmt.args[1]);
                let is_long = self.b.compare_with(Compare::Ne, extent, 1);
                is_plain = self.b.and(is_plain, is_long);
                along.push(stmt.results[0]);
            }
        }
        if along.len() < 2 {
            return self.apply(body, args);
        }
        let types = self.phi_types(&grid.results);
        let totals = self.branch(is_plain, &types, |r, truth| {
            r.pass.unstretched = if truth { along[1..].to_vec() } else { Vec::new() };
            r.apply(body, args)
        });
        self.pass.unstretched.clear();
        Exit::Yield(totals.to_vec())
    }

    /// A region with the grid's arrays, and new ones of its `own`, bound to the device. With three sizes
    /// the driver chooses the groups, and with six the last three are a group's.
    fn kernel(
        &mut self,
        grid: Option<&'f Stmt>,
        sizes: &[Value],
        own: &[(Value, Access)],
        body: impl FnOnce(&mut Self, [Value; 3], &[Value]) -> Exit,
    ) {
        let captured = grid.map_or_else(Vec::new, |grid| self.captured(grid));
        let on_host: Vec<Value> = captured.iter().map(|&(array, _)| self.get(array)).collect();
        for (&(old, access), &array) in captured.iter().zip(&on_host) {
            let bound = self.b.emit_one(Op::Bind(access), &[array], self.b.ty(array));
            self.set(old, bound);
        }

        let own: Vec<Value> = own
            .iter()
            .map(|&(array, access)| self.b.emit_one(Op::Bind(access), &[array], self.b.ty(array)))
            .collect();
        let (loc, mark, mut is_inside) = (self.b.loc, self.b.mark_loop(), self.b.bool(true));
        let ids = [0, 1, 2].map(|dimension| {
            if sizes.len() > 3 || self.b.as_int(sizes[dimension]) == Some(1) && dimension > 0 {
                return self.b.int(0);
            }
            // The driver rounds the sizes up to whole groups.
            let id = self.b.emit_one(Op::WorkItem(Id::Global, dimension as u8), &[], Type::INDEX);
            let is_within = self.b.compare(Compare::Lt, id, sizes[dimension]);
            is_inside = self.b.and(is_inside, is_within);
            id
        });
        let mut body = Some(body);
        self.branch(is_inside, &[], |r, truth| {
            body.take_if(|_| truth).map_or(Exit::Yield(Vec::new()), |body| body(r, ids, &own))
        });
        let block = self.b.block(mark, Vec::new(), Exit::Yield(Vec::new()));
        self.b.loc = loc;
        let mut sizes = sizes.to_vec();
        sizes.resize(6, self.b.int(0));
        self.b.compound(Op::Region(Place::Device), &sizes, vec![block], &[]);
        captured.iter().zip(on_host).for_each(|(&(old, _), array)| self.set(old, array));
    }

    /// The arrays from outside that a grid uses, and what it does to each.
    fn captured(&self, grid: &'f Stmt) -> Vec<(Value, Access)> {
        let (definitions, aliases) = (self.pass.definitions, &self.pass.aliases);
        let (nest, mut arrays) = (Nest::of(definitions, grid), Vec::new());
        grid.each_use(&mut |value| {
            arrays.extend((self.old.ty(value).is_array() && !nest.varies(value)).then_some(value))
        });
        arrays.sort_unstable();
        arrays.dedup();
        let can_fail = grid.any(&|stmt| matches!(stmt.op, Op::Check(_) | Op::Index(Some(_))));
        let access = |array: Value| {
            let reaches = |base: Value| {
                base == array || (nest.varies(base) && aliases.may_overlap(definitions, base, array))
            };
            let [reads, writes] = [Op::Read, Op::Write].map(|op| {
                grid.any(&|stmt| (stmt.op == op || matches!(stmt.op, Op::Atomic(_))) && reaches(stmt.args[0]))
            });
            let is_shared =
                arrays.iter().any(|&other| other != array && aliases.may_overlap(definitions, other, array));
            (
                array,
                Access {
                    reads,
                    writes,
                    replaces: !reads && !can_fail && !is_shared && self.fills(grid, array),
                },
            )
        };
        arrays.iter().copied().map(access).collect()
    }

    /// Whether a grid has the array's shape, and each iteration writes its own element.
    fn fills(&self, grid: &Stmt, array: Value) -> bool {
        let (definitions, ty, body) = (self.pass.definitions, self.old.ty(array).array(), &grid.blocks[0]);
        let rank = grid.index_ranges().len();
        let is_whole = |(axis, &extent): (usize, &Value)| match (
            definitions.operation(array),
            definitions.operation(extent),
        ) {
            (Some((Op::Alloc, shape)), _) => shape[axis] == extent,
            (_, dim) => dim == Some((&Op::Dim(axis as u8), &[array][..])),
        };
        let is_own_write = |stmt: &Stmt| {
            stmt.op == Op::Write && stmt.args[0] == array && stmt.args[1..=rank] == body.params[..rank]
        };
        grid.op != Op::Groups
            && ty.rank() == rank
            && ty.layout == anyjit_ir::Layout::C
            && grid.args[..rank].iter().enumerate().all(is_whole)
            && body.stmts.iter().any(is_own_write)
    }
}

/// A bound on an extent in a kernel, from values outside it.
fn largest(nest: &Nest, extent: Value) -> Option<Polynomial> {
    match nest.definitions.operation(extent).filter(|_| nest.varies(extent)) {
        Some((Op::Binary(Binary::Max, _), &[length, zero]))
            if nest.definitions.function.int(zero) == Some(0) =>
        {
            largest(nest, length)
        }
        Some((Op::Broadcast, &[a, b])) => {
            Some(largest(nest, a)? + largest(nest, b)? + Polynomial::constant(1))
        }
        _ => nest
            .bounds(nest.exact(extent), Side::Upper)
            .into_iter()
            .find(|bound| bound.rising.is_empty())
            .map(|bound| bound.value),
    }
}
