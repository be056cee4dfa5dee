//! Time tiling of stencils, by split tiling: a tile of rows takes several steps of a serial loop while it is in the cache.
//!
//! Each sweep needs a few rows around its own from the sweeps before it. So in a first *phase* each tile shrinks by that
//! much from one sweep to the next, and in a second the wedges that this has left between the tiles are filled in.
//! Nothing is computed twice, and in each phase the tiles are independent. Signals wait for the end of a *block* of
//! steps, where all rows are level again. With one tile, the loop runs as it was.
//!
//! It runs after `bufferise` and `offload`, and before `tile`.
//!
//! ```text
//! step 3    1 1 2 2 2 2 2 2 1 1      1: the first phase, in two tiles
//! step 2    1 1 1 2 2 2 2 1 1 1      2: the second
//! step 1    1 1 1 1 2 2 1 1 1 1
//! ```

use anyjit_ir::{
    Binary, Block, Compare, Exit, Function, Heat, LoopInfo, Op, Place, Role, Service, Stmt, StmtId,
    Structured, Value,
};
use rustc_hash::FxHashMap;

use super::skew::{Rows, Skew};
use crate::analysis::alias::Aliases;
use crate::analysis::definitions::Definitions;
use crate::analysis::nest::Nest;
use crate::context::Context;
use crate::passes::clean::tidy;
use crate::rewrite::{Flow, Pass, Rewriter, rewrite};

/// What a tile should have of all the arrays, and the most that it may have if its rows are long.
const TILE_BYTES: i64 = 3 << 18;
const MAX_TILE_BYTES: i64 = 6 << 20;
/// The steps that a block must have to be worth making, those that it is worth a larger tile to have, and the most.
const MIN_STEPS: i64 = 2;
const WANTED_STEPS: i64 = 12;
const MAX_STEPS: i64 = 64;
/// Smaller arrays are in the last cache already, where sweeps are about as quick.
const MIN_BYTES: i64 = 12 << 20;
const TILES_PER_THREAD: i64 = 3;

pub fn tile_time(function: &mut Function, context: &mut Context) {
    let is_sweep = |stmt: &Stmt| matches!(stmt.op, Op::Grid(_));
    if !function.body.any(&|stmt| matches!(stmt.op, Op::For(_)) && stmt.body().stmts.iter().any(is_sweep)) {
        return;
    }
    let definitions = Definitions::of(function);
    let mut plans = FxHashMap::default();
    let depth = usize::from(!matches!(function.role, Role::Entry { .. }));
    find_plans(&definitions, &Aliases::of(&definitions), &function.body, depth, &mut plans);
    for plan in plans.values() {
        context.remark(
            plan.member.stmt.loc,
            "tiled in time: rows of a large array take several steps in the cache",
        );
    }
    if !plans.is_empty() {
        *function = rewrite(function, TileTime { definitions: &definitions, plans: &plans });
        tidy(function);
    }
}

/// `depth` is how many loops are around the block. A loop that lies deeper than one is likely to have small arrays.
fn find_plans<'f>(
    definitions: &Definitions<'f>,
    aliases: &Aliases,
    block: &'f Block,
    depth: usize,
    plans: &mut FxHashMap<StmtId, Skew<'f>>,
) {
    for stmt in
        block.stmts.iter().filter(|stmt| matches!(stmt.op, Op::For(_) | Op::Loop | Op::If | Op::Scope(_)))
    {
        if let Some(plan) = Skew::of(definitions, aliases, stmt) {
            plans.insert(stmt.id(), plan);
        } else if depth == 0 || !stmt.op.repeats() {
            for inner in &stmt.blocks {
                find_plans(definitions, aliases, inner, depth + usize::from(stmt.op.repeats()), plans);
            }
        }
    }
}

struct TileTime<'p, 'f> {
    definitions: &'p Definitions<'f>,
    plans: &'p FxHashMap<StmtId, Skew<'f>>,
}

impl<'f> Pass<'f> for TileTime<'_, 'f> {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        let Some(plan) = r.pass.plans.get(&stmt.id()) else { return r.copy(stmt) };
        r.in_blocks(plan);
        Ok(())
    }
}

#[derive(Clone, Copy)]
struct Sizes {
    is_cut: Value,
    tiles: Value,
    /// In a tile.
    rows: Value,
    /// In a block.
    steps: Value,
}

/// One tile or wedge, in one phase.
#[derive(Clone, Copy)]
struct Piece {
    number: Value,
    is_wedge: Value,
}

impl<'f> Rewriter<'f, TileTime<'_, 'f>> {
    fn in_blocks(&mut self, plan: &Skew<'f>) {
        let the_loop = plan.member.stmt;
        let nest = Nest::of(self.pass.definitions, the_loop);
        let (start, stop) = (self.get(the_loop.start()), self.get(the_loop.stop()));
        self.allocate_once(plan, start, stop);
        let sizes = self.sizes(plan, &nest);
        let mut sweep = self.b.int(0);
        for grid in &plan.member.grids {
            let more = self.work_of_loop(&nest, grid);
            sweep = self.b.add(sweep, more);
        }
        let b = &mut self.b;
        let [zero, one, two] = [0, 1, 2].map(|number| b.int(number));
        let work = b.mul(sweep, sizes.steps);
        let count = b.sub(stop, start);
        let blocks = b.div_ceil(count, sizes.steps);
        let blocks = b.select(sizes.is_cut, blocks, one);
        let phases = b.select(sizes.is_cut, two, one);
        let holds = b.select(sizes.is_cut, one, zero);
        let cold = LoopInfo { heat: Heat::Cold, ..LoopInfo::default() };
        self.plain_loop(cold, (zero, blocks), |r, block| {
            let (done, end) = r.chunk_bounds(block, sizes.steps, count);
            let (first, last) = (r.b.add(start, done), r.b.add(start, end));
            let last = r.b.select(sizes.is_cut, last, stop);
            r.b.service(Service::HoldSignals, &[holds]);
            r.plain_loop(cold, (zero, phases), |r, phase| {
                let is_wedge = r.b.compare(Compare::Eq, phase, one);
                let pieces = r.b.sub(sizes.tiles, phase);
                let each_piece = |r: &mut Self, range| {
                    r.plain_loop(cold, range, |r, number| {
                        r.steps(plan, sizes, Piece { number, is_wedge }, (first, last))
                    });
                };
                match plan.member.place {
                    Place::Threads => r.region(pieces, work, false, each_piece),
                    _ => each_piece(r, (zero, pieces)),
                }
            });
            r.b.service(Service::HoldSignals, &[zero]);
        });
    }

    /// The steps share one temporary. It is empty if the loop would not get as far as making it.
    fn allocate_once(&mut self, plan: &Skew<'f>, start: Value, stop: Value) {
        let mut is_reached = self.b.compare(Compare::Lt, start, stop);
        for stmt in plan.member.stmt.body().stmts.iter().take_while(|stmt| stmt.blocks.is_empty()) {
            match stmt.op {
                Op::Check(_) => {
                    let holds = self.get(stmt.condition());
                    is_reached = self.b.and(is_reached, holds);
                }
                Op::Alloc => {
                    let zero = self.b.int(0);
                    let mut shape = self.get_all(&stmt.args);
                    shape[0] = self.b.select(is_reached, shape[0], zero);
                    let array = self.b.emit_one(Op::Alloc, &shape, self.old.ty(stmt.results[0]));
                    return self.set(stmt.results[0], array);
                }
                _ => {}
            }
        }
    }

    fn sizes(&mut self, plan: &Skew<'f>, nest: &Nest<'_, 'f>) -> Sizes {
        let the_loop = plan.member.stmt;
        let one = self.b.int(1);
        let (mut extent, mut row_bytes) = (one, one);
        for &array in &plan.swept {
            let array = self.get(array);
            let shape = self.b.shape(array);
            let elements = self.b.product(&shape[1..]);
            let bytes = self.b.binary_with(Binary::Mul, elements, self.b.dtype(array).bytes().into());
            row_bytes = self.b.add(row_bytes, bytes);
        }
        for sweep in &plan.sweeps {
            if let Rows::From(offset) = &sweep.rows {
                let (offset, count) = (self.evaluate(offset), self.get(sweep.grid.extents()[0]));
                let end = self.b.add(offset, count);
                extent = self.b.max(extent, end);
            }
        }
        let mut tests =
            vec![self.is_small(the_loop.start(), 1 << 60), self.is_small(the_loop.stop(), 1 << 60)];
        for check in &plan.member.checks {
            tests.push(self.guard_of_check(nest, check));
        }
        for &stretched in &plan.unstretched {
            let stretched = self.get(stretched);
            tests.push(self.b.compare(Compare::Ne, stretched, one));
        }
        let (start, stop) = (self.get(the_loop.start()), self.get(the_loop.stop()));
        let b = &mut self.b;
        // Both sides of a tile shrink in each step.
        let loss = 2 * plan.slope;
        let budget = b.int(TILE_BYTES);
        let rows = b.binary(Binary::Div, budget, row_bytes);
        let most = b.int(MAX_TILE_BYTES);
        let most = b.binary(Binary::Div, most, row_bytes);
        let for_steps = b.at_most(most, WANTED_STEPS * loss);
        let rows = b.max(rows, for_steps);
        let fewest_rows = b.int(MIN_STEPS * loss);
        tests.push(b.compare(Compare::Le, fewest_rows, rows));
        let steps = b.binary_with(Binary::Div, rows, loss);
        let steps = b.at_most(steps, MAX_STEPS);
        let tiles = b.binary(Binary::Div, extent, rows);
        let (bytes, least) = (b.mul(extent, row_bytes), b.int(MIN_BYTES));
        tests.push(b.compare(Compare::Le, least, bytes));
        let threads =
            if plan.member.place == Place::Threads { b.service(Service::ThreadCount, &[]) } else { one };
        let fewest = b.binary_with(Binary::Mul, threads, TILES_PER_THREAD);
        tests.push(b.compare(Compare::Le, fewest, tiles));
        let least_stop = b.binary_with(Binary::Add, start, MIN_STEPS);
        tests.push(b.compare(Compare::Le, least_stop, stop));
        let is_cut = b.all_of(tests);
        Sizes { is_cut, tiles: b.select(is_cut, tiles, one), rows, steps }
    }

    /// A block's steps, for one piece.
    fn steps(&mut self, plan: &Skew<'f>, sizes: Sizes, piece: Piece, (first, last): (Value, Value)) {
        let the_loop = plan.member.stmt;
        self.for_loop(LoopInfo::default(), (first, last), &[], |r, step, _| {
            r.set_all(the_loop.indices(), &[step]);
            let taken = r.b.sub(step, first);
            let before = r.b.binary_with(Binary::Mul, taken, plan.slope);
            let mut sweeps = plan.sweeps.iter();
            for stmt in &the_loop.body().stmts {
                r.b.loc = stmt.loc;
                match stmt.op {
                    Op::Alloc => {}
                    Op::Grid(_) => {
                        let sweep = sweeps.next().expect("each grid has been planned");
                        let inset = r.b.binary_with(Binary::Add, before, sweep.inset);
                        let span = r.span_of(sizes, piece, inset);
                        r.sweep(stmt, &sweep.rows, span);
                    }
                    _ => {
                        if let Err(exit) = r.copy(stmt) {
                            return exit;
                        }
                    }
                }
            }
            Exit::Yield(Vec::new())
        });
    }

    /// The rows of a piece, when the tiles have shrunk by this much. The first and the last tile have no outer edge.
    fn span_of(&mut self, sizes: Sizes, Piece { number, is_wedge }: Piece, inset: Value) -> (Value, Value) {
        let b = &mut self.b;
        let [far_below, far_above] = [-1 << 60, 1 << 60].map(|row| b.int(row));
        let next = b.binary_with(Binary::Add, number, 1);
        let (lower_edge, upper_edge) = (b.mul(number, sizes.rows), b.mul(next, sizes.rows));
        let is_first = b.compare_with(Compare::Eq, number, 0);
        let is_last = b.compare(Compare::Eq, next, sizes.tiles);
        let (low, high) = (b.add(lower_edge, inset), b.sub(upper_edge, inset));
        let tile = (b.select(is_first, far_below, low), b.select(is_last, far_above, high));
        let wedge = (high, b.add(upper_edge, inset));
        (b.select(is_wedge, wedge.0, tile.0), b.select(is_wedge, wedge.1, tile.1))
    }

    fn sweep(&mut self, grid: &'f Stmt, rows: &Rows, (low, high): (Value, Value)) {
        let Op::Grid(info) = grid.op else { unreachable!("a sweep is a grid") };
        match rows {
            Rows::Only(row) => {
                let row = self.evaluate(row);
                let is_above = self.b.compare(Compare::Le, low, row);
                let is_below = self.b.compare(Compare::Lt, row, high);
                let is_here = self.b.and(is_above, is_below);
                self.when(is_here, |r| _ = r.copy(grid));
            }
            Rows::From(offset) => {
                let (offset, mut extents) = (self.evaluate(offset), self.get_all(grid.extents()));
                let b = &mut self.b;
                let (start, stop) = (b.sub(low, offset), b.sub(high, offset));
                let (start, stop) = (b.at_least(start, 0), b.min(stop, extents[0]));
                let count = b.sub(stop, start);
                let count = b.at_least(count, 0);
                extents[0] = b.min(count, extents[0]);
                self.plain_grid(info, &extents, |r, indices| {
                    let row = r.b.add(start, indices[0]);
                    r.apply(grid.body(), &[&[row], &indices[1..]].concat())
                });
            }
        }
    }
}
