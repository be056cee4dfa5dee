//! How a bounded number of a device's workers share a grid.
//!
//! The last axis gives the *columns*, and the others together the *rows*. Both are cut into tiles, and the
//! *lanes* of a tile take its columns in turn, so that neighbouring work-items touch neighbouring memory.

use anyjit_ir::{
    Binary, Builder, Compare, Exit, GridInfo, LoopInfo, Op, Service, Stmt, Structured, Value, Values,
};

use crate::analysis::definitions::Definitions;
use crate::analysis::reductions::is_float_sum;
use crate::rewrite::{Pass, Rewriter};

pub struct Tiling {
    /// The lanes, and the tiles across and down.
    pub sizes: [Value; 3],
    /// The extents of the axes that make up the rows.
    leading: Vec<Value>,
    rows: Value,
    columns: Value,
    /// How many rows a tile has.
    height: Value,
    /// How many columns each lane takes in a row.
    turns: Value,
    /// How many of those are within the row for every lane of every tile.
    whole_turns: Value,
}

impl Tiling {
    /// A worker's number. With one lane, earlier workers have earlier iterations.
    pub fn worker(&self, b: &mut Builder, ids: [Value; 3]) -> Value {
        [1, 0].into_iter().fold(ids[2], |number, dimension| {
            let before = b.mul(number, self.sizes[dimension]);
            b.add(before, ids[dimension])
        })
    }
}

impl<'f, P: Pass<'f>> Rewriter<'f, P> {
    /// Works out on the host how the workers will share a grid, if each needs this much scratch.
    pub(super) fn tile(
        &mut self,
        definitions: &Definitions,
        grid: &Stmt,
        scratch_bytes: Value,
        work: Value,
    ) -> Tiling {
        let mut leading = self.get_all(grid.extents());
        self.flatten_axes(definitions, grid, &mut leading);
        let b = &mut self.b;
        let columns = leading.pop().unwrap_or_else(|| b.int(1));
        let rows = b.product(&leading);
        let columns = b.at_least(columns, 0);
        let count = b.mul(rows, columns);
        let workers = b.service(Service::DeviceWorkers, &[count, scratch_bytes, work]);
        let lanes = match grid.op {
            Op::Grid(GridInfo { ordered: true, .. }) => b.int(1),
            _ => b.service(Service::DeviceLanes, &[]),
        };
        let lanes = [columns, workers].into_iter().fold(lanes, |lanes, limit| from_one_to(b, lanes, limit));
        let tiles = b.binary(Binary::Div, workers, lanes);
        let down = from_one_to(b, rows, tiles);
        let across = b.binary(Binary::Div, tiles, down);
        let width = b.div_ceil(columns, across);
        let turns = b.div_ceil(width, lanes);
        // Only the last tile of a row can be short.
        let others = b.binary_with(Binary::Sub, across, 1);
        let taken = b.product(&[others, turns, lanes]);
        let left = b.sub(columns, taken);
        let whole_turns = b.binary(Binary::Div, left, lanes);
        let whole_turns = b.at_least(whole_turns, 0);
        let height = b.div_ceil(rows, down);
        Tiling { sizes: [lanes, across, down], leading, rows, columns, height, turns, whole_turns }
    }

    /// One worker's iterations.
    pub(super) fn walk_tile(
        &mut self,
        grid: &'f Stmt,
        tiling: &Tiling,
        [lane, across, down]: [Value; 3],
        identities: &[Value],
    ) -> Values {
        let rows = self.chunk_bounds(down, tiling.height, tiling.rows);
        let lanes = tiling.sizes[0];
        let zero = self.b.int(0);
        let start = self.b.product(&[across, tiling.turns, lanes]);
        let first = self.b.add(start, lane);
        let is_afresh = is_float_sum(self.old, grid);
        let types = self.b.types_of(identities);
        // Turns that every lane takes need no test, and run as a vector on a CPU. That is worth a second copy
        // of a short body.
        let is_short = !grid.body().has_loop();
        let whole = if is_short { tiling.whole_turns } else { zero };
        self.for_loop(LoopInfo::default(), rows, identities, |r, row, before| {
            let leading = unravel(&mut r.b, row, &tiling.leading);
            let column_and_args = |r: &mut Self, turn, accumulators: &[Value]| {
                let distance = r.b.mul(turn, lanes);
                let column = r.b.add(first, distance);
                (column, [&leading, &[column][..grid.rank().min(1)], accumulators].concat())
            };
            let mut own = Values::from(if is_afresh { identities } else { before });
            if is_short {
                own = r.for_loop(LoopInfo::default(), (zero, whole), &own, |r, turn, accumulators| {
                    let (_, args) = column_and_args(r, turn, accumulators);
                    r.apply(grid.body(), &args)
                });
            }
            let own =
                r.for_loop(LoopInfo::default(), (whole, tiling.turns), &own, |r, turn, accumulators| {
                    let (column, args) = column_and_args(r, turn, accumulators);
                    let is_inside = r.b.compare(Compare::Lt, column, tiling.columns);
                    let step = |r: &mut Self, truth| {
                        if truth { r.apply(grid.body(), &args) } else { Exit::Yield(accumulators.to_vec()) }
                    };
                    Exit::Yield(r.branch(is_inside, &types, step).to_vec())
                });
            if is_afresh { r.join(grid, before, &own) } else { Exit::Yield(own.to_vec()) }
        })
    }
}

fn from_one_to(b: &mut Builder, value: Value, limit: Value) -> Value {
    let least = b.min(value, limit);
    b.at_least(least, 1)
}

/// The index of the element at a position in C order.
pub fn unravel(b: &mut Builder, mut position: Value, shape: &[Value]) -> Vec<Value> {
    let mut indices = vec![position; shape.len()];
    for (axis, &extent) in shape.iter().enumerate().rev() {
        indices[axis] = if axis == 0 { position } else { b.binary(Binary::Rem, position, extent) };
        position = b.binary(Binary::Div, position, extent);
    }
    indices
}
