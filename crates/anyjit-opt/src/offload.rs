//! Turns grids on a device into regions of work-items, or objects that they cannot run there.
//!
//! A plain grid gets a work-item for each element. One with totals or with arrays of its own gets a
//! bounded number of *workers*, each of which loops over its share, has a row of each scratch array,
//! and leaves its totals for the host to combine.

use anyjit_ir::{
    Access, Binary, Compare, Exit, Function, GridInfo, LoopInfo, Op, Place, Service, Stmt, Structured, Type,
    Value, Values,
};
use rustc_hash::FxHashMap;

use crate::analysis::alias::Aliases;
use crate::analysis::definitions::{Definitions, edges};
use crate::analysis::nest::{Nest, Side};
use crate::analysis::polynomial::Polynomial;
use crate::rewrite::{Flow, Pass, Rewriter, rewrite};
use crate::{Context, Objection, Remedy};

pub fn offload(function: &mut Function, context: &mut Context) {
    if function.body.any(&|stmt| stmt.op.place() == Place::Device) {
        let definitions = Definitions::of(function);
        let pass = Offload {
            aliases: Aliases::of(&definitions),
            definitions: &definitions,
            objections: &mut context.objections,
            scratch: FxHashMap::default(),
        };
        *function = rewrite(function, pass);
    }
}

struct Offload<'d, 'f> {
    definitions: &'d Definitions<'f>,
    aliases: Aliases,
    objections: &'d mut Vec<Objection>,
    /// For each old allocation in the current kernel, the worker's row of its scratch array.
    scratch: FxHashMap<Value, Value>,
}

/// An allocation in a kernel, and bounds on its extents.
type Scratch = (Value, Vec<Polynomial>);

impl<'f> Pass<'f> for Offload<'_, 'f> {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        match stmt.op {
            Op::Grid(info @ GridInfo { place: Place::Device, .. }) => match r.scratch_of(stmt) {
                Ok(scratch) => {
                    let totals = r.launch(stmt, info, &scratch);
                    r.set_all(&stmt.results, &totals);
                }
                Err((culprit, reason)) => {
                    let mut locs = vec![stmt.loc];
                    stmt.walk(&mut |inner| locs.push(inner.loc));
                    r.pass.objections.push(Objection {
                        remedy: Remedy::RunOnHost,
                        locs,
                        culprit: culprit.loc,
                        reason: reason.into(),
                    });
                    return r.copy(stmt);
                }
            },
            Op::Alloc if r.pass.scratch.contains_key(&stmt.results[0]) => {
                let (ty, shape) = (r.old.ty(stmt.results[0]), r.get_all(&stmt.args));
                let window = [r.pass.scratch[&stmt.results[0]], r.b.int(0)];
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
            let reason = match stmt.op {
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
                        None => "it makes an array whose size has no bound that is known before the launch",
                        Some(shape) => {
                            scratch.push((array, shape));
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

    fn launch(&mut self, grid: &'f Stmt, info: GridInfo, scratch: &[Scratch]) -> Values {
        let args = self.get_all(&grid.args);
        let (extents, identities) = args.split_at(info.rank.into());
        if identities.is_empty() && scratch.is_empty() {
            self.launch_elements(grid, extents);
            return Values::new();
        }
        let (zero, one) = (self.b.int(0), self.b.int(1));
        let count = self.b.binary(Binary::Max, extents.first().copied().unwrap_or(one), zero);
        let workers = self.b.emit_one(Op::Service(Service::DeviceWorkers), &[count], Type::INDEX);
        let interleaves = if info.ordered {
            zero
        } else {
            self.b.emit_one(Op::Service(Service::DeviceInterleaves), &[], Type::INDEX)
        };
        let interleaves = self.b.cast(interleaves, anyjit_ir::DType::Bool);
        let mut own: Vec<Value> =
            identities.iter().map(|&identity| self.b.alloc(self.b.dtype(identity), &[workers])).collect();
        for (array, bounds) in scratch {
            let mut shape = vec![workers];
            for bound in bounds {
                let extent = self.evaluate(bound);
                shape.push(self.b.binary(Binary::Max, extent, zero));
            }
            own.push(self.b.alloc(self.old.ty(*array).dtype(), &shape));
        }
        let length = self.b.div_ceil(count, workers);
        self.kernel(grid, [workers, one, one], &own, |r, [worker, ..], own| {
            let (partials, rows) = own.split_at(identities.len());
            r.pass.scratch =
                scratch.iter().zip(rows).map(|((array, _), &rows)| (*array, r.b.row(rows, worker))).collect();
            let (start, stop) = r.run_bounds(worker, length, count);
            let (left, in_block) = (r.b.sub(count, worker), r.b.sub(stop, start));
            let in_turn = r.b.div_ceil(left, workers);
            let [first, step, trips] = [(worker, start), (workers, one), (in_turn, in_block)]
                .map(|(a, b)| r.b.select(interleaves, a, b));
            let totals = r.for_loop(LoopInfo::default(), (zero, trips), identities, |r, trip, totals| {
                let distance = r.b.mul(trip, step);
                let index = r.b.add(first, distance);
                r.grid_rest(grid, vec![index], totals, &|_, indices| (zero, extents[indices.len()]))
            });
            partials.iter().zip(totals).for_each(|(&partial, total)| r.b.write(partial, &[worker], &[total]));
            Exit::Yield(Vec::new())
        });
        if identities.is_empty() {
            Values::new()
        } else {
            self.combine_runs(grid, workers, &own[..identities.len()], identities)
        }
    }

    /// The last axis is the device's first dimension, so neighbours touch neighbouring memory.
    fn launch_elements(&mut self, grid: &'f Stmt, extents: &[Value]) {
        let (outer, inner) = extents.split_at(extents.len().saturating_sub(2));
        let mut sizes = [self.b.int(1), self.b.int(1), self.b.product(outer)];
        sizes.iter_mut().zip(inner.iter().rev()).for_each(|(size, &extent)| *size = extent);
        self.kernel(grid, sizes, &[], |r, ids, _| {
            let (mut indices, mut rest) = (ids[..inner.len()].to_vec(), ids[2]);
            for (axis, &extent) in outer.iter().enumerate().rev() {
                indices.push(if axis == 0 { rest } else { r.b.binary(Binary::Rem, rest, extent) });
                rest = r.b.binary(Binary::Div, rest, extent);
            }
            indices.reverse();
            r.apply(&grid.blocks[0], &indices)
        });
    }

    /// A region with the grid's arrays, and new ones of its `own`, bound to the device.
    fn kernel(
        &mut self,
        grid: &'f Stmt,
        sizes: [Value; 3],
        own: &[Value],
        body: impl FnOnce(&mut Self, [Value; 3], &[Value]) -> Exit,
    ) {
        let captured = self.captured(grid);
        let on_host: Vec<Value> = captured.iter().map(|&(array, _)| self.get(array)).collect();
        for (&(old, access), &array) in captured.iter().zip(&on_host) {
            let bound = self.b.emit_one(Op::Bind(access), &[array], self.b.ty(array));
            self.set(old, bound);
        }
        let fills = Access { reads: false, writes: true, replaces: true };
        let own: Vec<Value> =
            own.iter().map(|&array| self.b.emit_one(Op::Bind(fills), &[array], self.b.ty(array))).collect();
        let (loc, mark, mut is_inside) = (self.b.loc, self.b.mark_loop(), self.b.bool(true));
        let ids = [0, 1, 2].map(|dimension| {
            if self.b.as_int(sizes[dimension]) == Some(1) && dimension > 0 {
                return self.b.int(0);
            }
            // The driver rounds the sizes up to whole groups.
            let id = self.b.emit_one(Op::WorkItem(dimension as u8), &[], Type::INDEX);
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
        self.b.compound(Op::Region(Place::Device), &sizes, vec![block], &[]);
        captured.iter().zip(on_host).for_each(|(&(old, _), array)| self.set(old, array));
        self.pass.scratch.clear();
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
            let [reads, writes] =
                [Op::Read, Op::Write].map(|op| grid.any(&|stmt| stmt.op == op && reaches(stmt.args[0])));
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
        ty.rank() == rank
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
