//! Gives a device more work-items, with neighbours on neighbouring memory.
//!
//! A grid whose body is just a loop of independent iterations takes that loop as its last axes. In one whose
//! body reduces, each accumulator is split into *parts* that a first kernel finds and a second joins. Along a row
//! the parts take the elements in turn, and otherwise each takes a band.
//!
//! ```text
//! for i in grid(n):                  for i, p in grid(n, parts): t[i, p] = sum(m[i, p::parts])
//!     out[i] = sum(m[i])      =>     for i in grid(n): out[i] = sum(t[i])
//! ```

use anyjit_ir::{
    Binary, Compare, Exit, Function, GridInfo, Heat, LoopInfo, Op, Place, Service, Stmt, Structured, Value,
    Values,
};

use super::coalescing::walks_rows;
use super::offload::GROUP_SIZE;
use crate::analysis::alias::Aliases;
use crate::analysis::definitions::Definitions;
use crate::analysis::nest::Nest;
use crate::analysis::require;
use crate::context::Context;
use crate::rewrite::{Flow, Pass, Rewriter, rewrite};

/// The fewest steps that are worth a part of their own.
const MIN_STEPS: i64 = 8;
/// With fewer parts than this, a second kernel does not pay.
const MIN_PARTS: i64 = 4;
const MAX_PARTS: i64 = 1024;
/// Where a team joins them.
const MAX_PARTS_FOR_TEAMS: i64 = 1 << 16;
/// As many work-items as read memory together.
const NEIGHBOURS: i64 = 32;

pub fn expose_parallelism(function: &mut Function, context: &mut Context) {
    if function.body.any(&|stmt| stmt.op.place() == Place::Device && stmt.body().has_loop()) {
        let definitions = Definitions::of(function);
        *function = rewrite(
            function,
            ExposeParallelism {
                aliases: Aliases::of(&definitions),
                definitions: &definitions,
                is_gpu: context.device.is_gpu,
            },
        );
    }
}

struct ExposeParallelism<'d, 'f> {
    definitions: &'d Definitions<'f>,
    aliases: Aliases<'d>,
    is_gpu: bool,
}

/// A grid whose body has one reduction, which is to be done in parts.
#[derive(Clone, Copy)]
struct Split<'f> {
    outer: &'f Stmt,
    inner: &'f Stmt,
    info: GridInfo,
    /// The parts take the elements of the last axis in turn, and not bands of the first.
    in_turn: bool,
    /// `offload` will give each row a team, so parts are only for rows that need more than a group.
    has_teams: bool,
}

impl<'f> Split<'f> {
    /// The axis of the reduction that is split.
    fn axis(self) -> usize {
        if self.in_turn { self.inner.rank() - 1 } else { 0 }
    }

    /// Adds a part to the outer grid's indices, where neighbouring work-items will read neighbouring memory.
    fn with_part(self, own: &[Value], part: Value) -> Vec<Value> {
        if self.in_turn { [own, &[part]].concat() } else { [&[part], own].concat() }
    }

    /// The statements before the reduction, and after it.
    fn around(self) -> (&'f [Stmt], &'f [Stmt]) {
        let stmts = &self.outer.body().stmts;
        let at = stmts.iter().position(|stmt| stmt.is(self.inner)).expect("the body has the reduction");
        (&stmts[..at], &stmts[at + 1..])
    }
}

impl<'f> Pass<'f> for ExposeParallelism<'_, 'f> {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        let Op::Grid(info @ GridInfo { place: Place::Device, heat: Heat::Hot, coarse: false, .. }) = stmt.op
        else {
            return r.copy(stmt);
        };
        let nest = Nest::of(r.pass.definitions, stmt);
        let next_level =
            |&outer: &&'f Stmt| r.pass.only_loop(&nest, outer).filter(|inner| is_independent(inner, outer));
        let levels: Vec<&Stmt> = std::iter::successors(Some(stmt), next_level).collect();
        if levels.len() > 1 {
            r.as_one_grid(&levels, info);
        } else if let Some(inner) = r.pass.only_loop(&nest, stmt).filter(|inner| is_simple_reduction(inner)) {
            let is_ordered = matches!(inner.op, Op::Grid(GridInfo { ordered: true, .. }));
            let has_teams = !is_ordered && r.pass.is_gpu && walks_rows(&nest, stmt, inner);
            let in_turn = has_teams || !is_ordered && r.pass.goes_along_rows(&nest, stmt, inner);
            r.in_parts(Split { outer: stmt, inner, info, in_turn, has_teams });
        } else {
            return r.copy(stmt);
        }
        Ok(())
    }
}

fn is_simple_reduction(stmt: &Stmt) -> bool {
    stmt.is_reduction() && !stmt.body().has_loop() && !stmt.any(&|inner| inner.op.has_effect())
}

fn is_independent(inner: &Stmt, outer: &Stmt) -> bool {
    let is_last = outer.body().stmts.last().is_some_and(|last| last.is(inner));
    is_last
        && inner.results.is_empty()
        && matches!(inner.op, Op::Grid(_) | Op::For(LoopInfo { independent: true, .. }))
}

impl<'f> ExposeParallelism<'_, 'f> {
    /// The one loop in a body, if its range is fixed and what comes before it can be done over and over.
    fn only_loop(&self, nest: &Nest, outer: &'f Stmt) -> Option<&'f Stmt> {
        require(outer.results.is_empty())?;
        let stmts = &outer.body().stmts;
        let at = stmts.iter().position(|stmt| stmt.op.repeats())?;
        let is_repeatable = |stmt: &Stmt| {
            stmt.op.is_pure() || stmt.op == Op::Read && !self.aliases.may_write(outer, stmt.array())
        };
        require(stmts[..at].iter().all(is_repeatable))?;
        require(!stmts[at + 1..].iter().any(|stmt| stmt.any(&|inner| inner.op.repeats())))?;
        (stmts[at].rank() > 0 && nest.are_fixed(&stmts[at].args)).then_some(&stmts[at])
    }

    /// Whether the reduction walks the fastest axis of a matrix whose row the grid picks.
    fn goes_along_rows(&self, nest: &Nest, outer: &Stmt, inner: &Stmt) -> bool {
        let follows = |index: Value, the_loop: &Stmt| {
            nest.ideal(index).atoms().any(|atom| the_loop.indices().last() == Some(&atom))
        };
        inner.reads().iter().any(|read| {
            let indices = read.read_indices();
            let ty = self.definitions.function.ty(read.array()).array();
            ty.rank() > 1
                && ty.fastest_axis().is_some_and(|axis| follows(indices[axis], inner))
                && indices.iter().any(|&index| follows(index, outer))
        })
    }
}

impl<'f> Rewriter<'f, ExposeParallelism<'_, 'f>> {
    fn as_one_grid(&mut self, levels: &[&'f Stmt], info: GridInfo) {
        let zero = self.b.int(0);
        let mut starts = Vec::new();
        let mut extents = Vec::new();
        for (start, stop) in levels.iter().flat_map(|level| level.index_ranges()) {
            let start = start.map_or(zero, |start| self.get(start));
            let stop = self.get(stop);
            let stop = self.b.max(stop, start);
            starts.push(start);
            extents.push(self.b.sub(stop, start));
        }
        self.plain_grid(info, &extents, |r, indices| {
            let params = levels.iter().flat_map(|level| level.indices());
            for ((&param, &index), start) in params.zip(indices).zip(starts) {
                let index = r.b.add(start, index);
                r.set(param, index);
            }
            for (at, level) in levels.iter().enumerate() {
                // Each level but the innermost ends with the next.
                let stmts = &level.body().stmts;
                let _ = r.statements(&stmts[..stmts.len() - usize::from(at + 1 < levels.len())]);
            }
            Exit::Yield(Vec::new())
        });
    }

    fn in_parts(&mut self, split: Split<'f>) {
        let parts = self.count_parts(split);
        let fewest = if split.has_teams { MIN_PARTS * GROUP_SIZE } else { MIN_PARTS };
        let is_whole = self.b.compare_with(Compare::Lt, parts, fewest);
        self.either(
            is_whole,
            |r| _ = r.copy_verbatim(split.outer),
            |r| {
                let arrays = r.find_parts(split, parts);
                r.join_parts(split, parts, &arrays);
            },
        );
    }

    /// As many as fill the device.
    fn count_parts(&mut self, split: Split) -> Value {
        let shape = self.get_all(split.outer.extents());
        let depth = self.get(split.inner.extents()[split.axis()]);
        let b = &mut self.b;
        let size = b.product(&shape);
        let (iterations, nothing) = (b.int(i64::MAX), b.int(0));
        let workers = b.service(Service::DeviceWorkers, &[iterations, nothing, nothing]);
        let mut parts = b.binary(Binary::Div, workers, size);
        if split.in_turn {
            let lanes = b.service(Service::DeviceLanes, &[]);
            let lanes = b.at_most(lanes, NEIGHBOURS);
            parts = b.max(parts, lanes);
        }
        let by_depth = b.binary_with(Binary::Div, depth, MIN_STEPS);
        let parts = b.min(parts, by_depth);
        b.at_most(parts, if split.has_teams { MAX_PARTS_FOR_TEAMS } else { MAX_PARTS })
    }

    /// The first kernel. It gives an array for each accumulator.
    fn find_parts(&mut self, split: Split<'f>, parts: Value) -> Vec<Value> {
        let Split { outer, inner, .. } = split;
        let shape = split.with_part(&self.get_all(outer.extents()), parts);
        let identities = self.get_all(inner.initial());
        let arrays: Vec<Value> =
            identities.iter().map(|&identity| self.b.alloc(self.b.dtype(identity), &shape)).collect();
        let depth = self.get(inner.extents()[split.axis()]);
        let whole_turns = self.b.binary(Binary::Div, depth, parts);
        let band = self.b.div_ceil(depth, parts);
        self.plain_grid(split.info, &shape, |r, indices| {
            let ends = if split.in_turn { indices.split_last() } else { indices.split_first() };
            let (&part, own) = ends.expect("there are parts");
            r.set_all(outer.indices(), own);
            let _ = r.statements(split.around().0);
            let accumulators = if !split.in_turn {
                let (start, stop) = r.chunk_bounds(part, band, depth);
                let (one, count) = (r.b.int(1), r.b.sub(stop, start));
                r.reduce_part(split, start, one, count)
            } else if r.pass.is_gpu {
                r.reduce_in_turn(split, part, parts, depth)
            } else {
                // A CPU's driver runs neighbouring parts as a vector only in a loop that is as long for them all.
                let most = r.reduce_part(split, part, parts, whole_turns);
                let taken = r.b.mul(whole_turns, parts);
                let next = r.b.add(taken, part);
                let rest = r.reduce_in_turn(split, next, parts, depth);
                r.join(inner, &most, &rest).values().into()
            };
            r.store_partials(&arrays, indices, &accumulators);
            Exit::Yield(Vec::new())
        });
        arrays
    }

    /// Reduces the elements from `first` on that lie `step` apart along the split axis, up to its end.
    fn reduce_in_turn(&mut self, split: Split<'f>, first: Value, step: Value, depth: Value) -> Values {
        let left = self.b.sub(depth, first);
        let count = self.b.div_ceil(left, step);
        self.reduce_part(split, first, step, count)
    }

    /// Reduces `count` elements along the split axis, and all along the others.
    fn reduce_part(&mut self, split: Split<'f>, first: Value, step: Value, count: Value) -> Values {
        let inner = split.inner;
        let Op::Grid(info) = inner.op else { unreachable!("a reduction is a grid") };
        let (mut extents, identities) = (self.get_all(inner.extents()), self.get_all(inner.initial()));
        extents[split.axis()] = count;
        let body = |r: &mut Self, steps: &[Value], accumulators: &[Value]| {
            let mut args = [steps, accumulators].concat();
            let distance = r.b.mul(steps[split.axis()], step);
            args[split.axis()] = r.b.add(first, distance);
            r.apply(inner.body(), &args)
        };
        self.grid(info, &extents, &identities, body, |r, earlier, later| r.join(inner, earlier, later))
    }

    /// Joins the parts of one row in any order.
    fn reduce_parts(&mut self, split: Split<'f>, parts: Value, arrays: &[Value], row: &[Value]) -> Values {
        let identities = self.get_all(split.inner.initial());
        let step = |r: &mut Self, part: &[Value], accumulators: &[Value]| {
            let indices = split.with_part(row, part[0]);
            let own: Vec<Value> = arrays.iter().map(|&array| r.b.read(array, &indices)[0]).collect();
            r.join(split.inner, accumulators, &own)
        };
        self.grid(GridInfo::default(), &[parts], &identities, step, |r, a, b| r.join(split.inner, a, b))
    }

    /// The second kernel, which is the outer grid with a short loop in place of its reduction.
    fn join_parts(&mut self, split: Split<'f>, parts: Value, arrays: &[Value]) {
        let shape = self.get_all(split.outer.extents());
        let zero = self.b.int(0);
        let (before, after) = split.around();
        self.plain_grid(split.info, &shape, |r, indices| {
            r.set_all(split.outer.indices(), indices);
            let _ = r.statements(before);
            let accumulators = if split.has_teams {
                r.reduce_parts(split, parts, arrays, indices)
            } else {
                r.join_chunks(split.inner, Heat::Hot, (zero, parts), arrays, |part| {
                    split.with_part(indices, part)
                })
            };
            r.set_all(&split.inner.results, &accumulators);
            let _ = r.statements(after);
            Exit::Yield(Vec::new())
        });
    }
}
