//! Turns grids on the host into loops, and those on threads into regions.
//!
//! A reduction on threads is cut into *runs* by its size alone. Each run leaves its totals in a slot,
//! and the slots are combined in order, so the result does not depend on how many threads there are.

use anyjit_ir::{
    ArrayType, Binary, Block, Compare, Exit, Function, GridInfo, Heat, LoopInfo, Math, Op, Place, Stmt,
    Structured, Type, Value, Values,
};

use crate::analysis::definitions::Definitions;
use crate::analysis::nest::Nest;
use crate::rewrite::{Flow, Pass, Rewriter, rewrite};
use crate::space::Space;

const MAX_RUNS: i64 = 512;
const WORK_PER_RUN: i64 = 16384;
/// A long serial sum is done in blocks of this many elements, which keeps its rounding error down.
const SUM_BLOCK: i64 = 8192;
/// The most statements in a loop's grids for them to get a second copy, in line.
const MAX_IN_LINE: usize = 64;

pub fn schedule(function: &mut Function) {
    let definitions = Definitions::of(function);
    *function = rewrite(function, Schedule { definitions: &definitions, depth: 0, is_in_brief_loop: None });
}

struct Schedule<'d, 'f> {
    definitions: &'d Definitions<'f>,
    /// How many grids are around here.
    depth: u32,
    /// None outside any loop.
    is_in_brief_loop: Option<bool>,
}

impl<'f> Pass<'f> for Schedule<'_, 'f> {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        if matches!(stmt.op, Op::For(_) | Op::Loop) {
            let outer = r
                .pass
                .is_in_brief_loop
                .replace(may_be_brief(&stmt.blocks[0], r.pass.is_in_brief_loop.is_some()));
            let flow = r.copy(stmt);
            r.pass.is_in_brief_loop = outer;
            return flow;
        }
        let Op::Grid(info) = stmt.op else { return r.copy(stmt) };
        let identities = r.get_all(&stmt.args[info.rank.into()..]);
        let space = r.space_of(r.pass.definitions, stmt);
        r.pass.depth += 1;
        let totals = match info.place {
            Place::Threads if r.b.as_int(space.count) != Some(1) => r.on_threads(&space, info, &identities),
            _ => r.serially(&space, &identities),
        };
        r.pass.depth -= 1;
        r.set_all(&stmt.results, &totals);
        Ok(())
    }
}

/// Whether an iteration's regions are all small, and are on vectors or deep in loops, so that they may take only
/// nanoseconds.
fn may_be_brief(body: &Block, is_nested: bool) -> bool {
    let mut size = 0;
    body.walk(&mut |stmt| {
        if let Op::Grid(GridInfo { place: Place::Threads, heat: Heat::Hot, rank, .. }) = stmt.op {
            size += if rank + u8::from(stmt.blocks[0].has_loop()) > 1 + u8::from(is_nested) {
                MAX_IN_LINE + 1
            } else {
                stmt.blocks[0].size()
            };
        }
    });
    size <= MAX_IN_LINE
}

pub fn is_float_sum(function: &Function, grid: &Stmt) -> bool {
    let adds_floats = |stmt: &Stmt| {
        matches!(stmt.op, Op::Binary(Binary::Add, Math::Reassociate | Math::Fast))
            && function.ty(stmt.results[0]).dtype().is_float()
    };
    grid.blocks.get(1).is_some_and(|combine| combine.any(&adds_floats))
}

impl<'f> Rewriter<'f, Schedule<'_, 'f>> {
    fn serially(&mut self, space: &Space<'f>, identities: &[Value]) -> Values {
        let (zero, count) = (self.b.int(0), space.count);
        if !(self.pass.depth == 1
            && space.may_be_flat()
            && self.b.range(count).high > SUM_BLOCK.into()
            && is_float_sum(self.old, space.grid))
        {
            return self.walk_space(space, (zero, count), identities);
        }
        let length = self.b.int(SUM_BLOCK);
        let blocks = self.b.div_ceil(count, length);
        self.for_loop(
            LoopInfo { heat: space.grid.op.heat(), ..LoopInfo::default() },
            (zero, blocks),
            identities,
            |r, block, totals| {
                let range = r.run_bounds(block, length, count);
                let own = r.walk_space(space, range, identities);
                r.apply(&space.grid.blocks[1], &[totals, &own].concat())
            },
        )
    }

    fn on_threads(&mut self, space: &Space<'f>, info: GridInfo, identities: &[Value]) -> Values {
        let work = self.work_of_loop(&Nest::of(self.pass.definitions, space.grid), space.grid);
        let mut is_little = self.b.compare_with(Compare::Lt, work, 2 * WORK_PER_RUN);
        if !(self.pass.is_in_brief_loop == Some(true) && info.heat == Heat::Hot) {
            let is_surely_little = self.b.decide(is_little) == Some(true);
            is_little = self.b.bool(is_surely_little);
        }
        self.branch(is_little, &self.b.types_of(identities), |r, truth| {
            let zero = r.b.int(0);
            Exit::Yield(match identities {
                _ if truth => r.walk_space(space, (zero, space.count), identities).to_vec(),
                [] => {
                    r.region(space.count, work, |r, range| drop(r.walk_space(space, range, &[])));
                    Vec::new()
                }
                _ => r.in_runs(space, work, identities).to_vec(),
            })
        })
    }

    fn in_runs(&mut self, space: &Space<'f>, work: Value, identities: &[Value]) -> Values {
        let b = &mut self.b;
        let runs = b.binary_with(Binary::Div, work, WORK_PER_RUN);
        let runs = b.binary_with(Binary::Min, runs, MAX_RUNS);
        let runs = b.binary_with(Binary::Max, runs, 1);
        let count = b.binary_with(Binary::Max, space.count, 0);
        // Whole vectors, so that only the last run has a remainder, if that leaves runs enough.
        let (length, is_long, is_very_long) = (
            b.div_ceil(count, runs),
            b.compare_with(Compare::Lt, count, 256),
            b.compare_with(Compare::Lt, count, 4096),
        );
        let [none, some, many] = [0, 7, 63].map(|slack| b.int(slack));
        let slack = b.select(is_very_long, some, many);
        let slack = b.select(is_long, none, slack);
        let (padded, kept) = (b.add(length, slack), b.not(slack));
        let length = b.and(padded, kept);
        let runs = b.div_ceil(count, length);
        let slot = |&identity: &Value| {
            b.emit_one(Op::Slot(MAX_RUNS as u32), &[], Type::Array(ArrayType::dense(b.dtype(identity), 1)))
        };
        let slots: Vec<Value> = identities.iter().map(slot).collect();
        self.region(runs, work, |r, range| {
            r.for_loop(
                LoopInfo { heat: space.grid.op.heat().max(Heat::Cool), ..LoopInfo::default() },
                range,
                &[],
                |r, run, _| {
                    let range = r.run_bounds(run, length, count);
                    let totals = r.walk_space(space, range, identities);
                    slots.iter().zip(totals).for_each(|(&slot, total)| r.b.write(slot, &[run], &[total]));
                    Exit::Yield(Vec::new())
                },
            );
        });
        self.combine_runs(space.grid, runs, &slots, identities)
    }

    fn region(&mut self, iterations: Value, work: Value, body: impl FnOnce(&mut Self, (Value, Value))) {
        let (loc, mark, grain) = (self.b.loc, self.b.mark_loop(), self.b.int(1));
        let range = (self.b.fresh(Type::INDEX), self.b.fresh(Type::INDEX));
        body(self, range);
        let block = self.b.block(mark, vec![range.0, range.1], Exit::Yield(Vec::new()));
        self.b.loc = loc;
        self.b.compound(Op::Region(Place::Threads), &[iterations, work, grain], vec![block], &[]);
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
        self.combine_range(grid, (zero, runs), arrays, identities)
    }

    pub fn combine_range(
        &mut self,
        grid: &'f Stmt,
        runs: (Value, Value),
        arrays: &[Value],
        identities: &[Value],
    ) -> Values {
        self.for_loop(
            LoopInfo { heat: Heat::Cold, ..LoopInfo::default() },
            runs,
            identities,
            |r, run, totals| {
                let own: Vec<Value> = arrays.iter().map(|&array| r.b.read(array, &[run])[0]).collect();
                r.apply(&grid.blocks[1], &[totals, &own].concat())
            },
        )
    }
}
