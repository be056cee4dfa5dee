//! Turns grids on the host into loops, and those on threads into regions.
//!
//! A reduction on threads is cut into *runs* by its size alone. Each run leaves its totals in a slot,
//! and the slots are combined in order, so the result does not depend on how many threads there are.

use anyjit_ir::{
    ArrayType, Binary, Exit, Function, GridInfo, LoopInfo, Math, Op, Place, Stmt, Structured, Type, Value,
    Values,
};

use crate::analysis::definitions::Definitions;
use crate::analysis::nest::Nest;
use crate::rewrite::{Flow, Pass, Rewriter, rewrite};

const MAX_RUNS: i64 = 512;
const WORK_PER_RUN: i64 = 16384;
/// A long serial sum is done in blocks of this many elements, which keeps its rounding error down.
const SUM_BLOCK: i64 = 8192;

pub fn schedule(function: &mut Function) {
    let definitions = Definitions::of(function);
    *function = rewrite(function, Schedule { definitions: &definitions, depth: 0 });
}

struct Schedule<'d, 'f> {
    definitions: &'d Definitions<'f>,
    /// How many grids are around here.
    depth: u32,
}

impl<'f> Pass<'f> for Schedule<'_, 'f> {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        let Op::Grid(info) = stmt.op else { return r.copy(stmt) };
        let args = r.get_all(&stmt.args);
        let (extents, identities) = args.split_at(info.rank.into());
        let (zero, one) = (r.b.int(0), r.b.int(1));
        let count = extents.first().copied().unwrap_or(one);
        r.pass.depth += 1;
        let totals = match info.place {
            Place::Threads if count != one => r.on_threads(stmt, count, identities),
            _ if r.pass.depth == 1
                && info.rank == 1
                && r.b.range(count).high > SUM_BLOCK.into()
                && is_float_sum(r.old, stmt) =>
            {
                let length = r.b.int(SUM_BLOCK);
                let blocks = r.b.div_ceil(count, length);
                r.for_loop(LoopInfo::default(), (zero, blocks), identities, |r, block, totals| {
                    let range = r.run_bounds(block, length, count);
                    let own = r.grid_loops(stmt, range, identities);
                    r.apply(&stmt.blocks[1], &[totals, &own].concat())
                })
            }
            _ => r.grid_loops(stmt, (zero, count), identities),
        };
        r.pass.depth -= 1;
        r.set_all(&stmt.results, &totals);
        Ok(())
    }
}

fn is_float_sum(function: &Function, grid: &Stmt) -> bool {
    let adds_floats = |stmt: &Stmt| {
        matches!(stmt.op, Op::Binary(Binary::Add, Math::Reassociate | Math::Fast))
            && function.ty(stmt.results[0]).dtype().is_float()
    };
    grid.blocks.get(1).is_some_and(|combine| combine.any(&adds_floats))
}

impl<'f> Rewriter<'f, Schedule<'_, 'f>> {
    fn on_threads(&mut self, grid: &'f Stmt, count: Value, identities: &[Value]) -> Values {
        let work = self.work_of_loop(&Nest::of(self.pass.definitions, grid), grid);
        if identities.is_empty() {
            self.region(count, work, |r, range| drop(r.grid_loops(grid, range, &[])));
            return Values::new();
        }
        let b = &mut self.b;
        let runs = b.binary_with(Binary::Div, work, WORK_PER_RUN);
        let runs = b.binary_with(Binary::Min, runs, MAX_RUNS);
        let runs = b.binary_with(Binary::Max, runs, 1);
        let count = b.binary_with(Binary::Max, count, 0);
        let mut length = b.div_ceil(count, runs);
        if !grid.blocks[0].any(&|stmt| stmt.op.repeats()) && grid.index_ranges().len() == 1 {
            // Whole vectors, so that only the last run has a remainder.
            length = b.binary_with(Binary::Add, length, 63);
            length = b.binary_with(Binary::And, length, -64);
        }
        let runs = b.div_ceil(count, length);
        let slot = |&identity: &Value| {
            b.emit_one(Op::Slot(MAX_RUNS as u32), &[], Type::Array(ArrayType::dense(b.dtype(identity), 1)))
        };
        let slots: Vec<Value> = identities.iter().map(slot).collect();
        self.region(runs, work, |r, range| {
            r.for_loop(LoopInfo::default(), range, &[], |r, run, _| {
                let range = r.run_bounds(run, length, count);
                let totals = r.grid_loops(grid, range, identities);
                slots.iter().zip(totals).for_each(|(&slot, total)| r.b.write(slot, &[run], &[total]));
                Exit::Yield(Vec::new())
            });
        });
        self.combine_runs(grid, runs, &slots, identities)
    }

    fn region(&mut self, iterations: Value, work: Value, body: impl FnOnce(&mut Self, (Value, Value))) {
        let (loc, mark) = (self.b.loc, self.b.mark_loop());
        let range = (self.b.fresh(Type::INDEX), self.b.fresh(Type::INDEX));
        body(self, range);
        let block = self.b.block(mark, vec![range.0, range.1], Exit::Yield(Vec::new()));
        self.b.loc = loc;
        self.b.compound(Op::Region(Place::Threads), &[iterations, work], vec![block], &[]);
    }
}

impl<'f, P: Pass<'f>> Rewriter<'f, P> {
    /// The iterations of one of the runs of this length that cover `0..count`.
    pub fn run_bounds(&mut self, run: Value, length: Value, count: Value) -> (Value, Value) {
        let start = self.b.mul(run, length);
        let stop = self.b.add(start, length);
        (start, self.b.binary(Binary::Min, stop, count))
    }

    /// Combines, in order, the totals that the runs have left in these arrays.
    pub fn combine_runs(
        &mut self,
        grid: &'f Stmt,
        runs: Value,
        arrays: &[Value],
        identities: &[Value],
    ) -> Values {
        let zero = self.b.int(0);
        self.for_loop(
            LoopInfo { cold: true, ..LoopInfo::default() },
            (zero, runs),
            identities,
            |r, run, totals| {
                let own: Vec<Value> = arrays.iter().map(|&array| r.b.read(array, &[run])[0]).collect();
                r.apply(&grid.blocks[1], &[totals, &own].concat())
            },
        )
    }

    /// Loops over a grid, with this range for its first axis.
    pub fn grid_loops(&mut self, grid: &'f Stmt, range: (Value, Value), totals: &[Value]) -> Values {
        self.for_loop(loop_info(grid), range, totals, |r, index, totals| {
            r.grid_rest(grid, vec![index], totals)
        })
    }

    /// Loops over the axes of a grid that come after these indices.
    pub fn grid_rest(&mut self, grid: &'f Stmt, mut indices: Vec<Value>, totals: &[Value]) -> Exit {
        let rank = grid.index_ranges().len();
        let Some(&extent) = grid.args[..rank].get(indices.len()) else {
            indices.truncate(rank);
            return self.apply(&grid.blocks[0], &[&indices, totals].concat());
        };
        // Each row of a sum starts afresh, which keeps its rounding error down.
        let is_afresh = is_float_sum(self.old, grid);
        let start = if is_afresh { self.get_all(&grid.args[rank..]) } else { totals.to_vec() };
        let range = (self.b.int(0), self.get(extent));
        let own = self.for_loop(loop_info(grid), range, &start, |r, index, totals| {
            r.grid_rest(grid, [&indices[..], &[index]].concat(), totals)
        });
        if is_afresh {
            self.apply(&grid.blocks[1], &[totals, &own].concat())
        } else {
            Exit::Yield(own.to_vec())
        }
    }
}

fn loop_info(grid: &Stmt) -> LoopInfo {
    let Op::Grid(GridInfo { promised, cold, .. }) = grid.op else { unreachable!("it is a grid") };
    LoopInfo { place: Place::Serial, independent: !promised, cold }
}
