//! How a bounded number of a device's workers share a grid.
//!
//! The last axis gives the *columns*, and the others together the *rows*. Both are cut into tiles, and the
//! *lanes* of a tile take its columns in turn, so that neighbouring work-items touch neighbouring memory.

use anyjit_ir::{
    Binary, Builder, Compare, Exit, GridInfo, LoopInfo, Op, Service, Stmt, Structured, Type, Value, Values,
};

use crate::analysis::definitions::Definitions;
use crate::rewrite::{Pass, Rewriter};
use crate::schedule::is_float_sum;

pub struct Tiling {
    /// The lanes, and the tiles across and down.
    pub sizes: [Value; 3],
    leading: Vec<Value>,
    rows: Value,
    columns: Value,
    height: Value,
    /// How many columns each lane takes in a row.
    turns: Value,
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
    pub fn tile(&mut self, definitions: &Definitions, grid: &Stmt, scratch_bytes: Value) -> Tiling {
        let mut leading = self.get_all(&grid.args[..grid.index_ranges().len()]);
        self.flatten_axes(definitions, grid, &mut leading);
        let (b, one) = (&mut self.b, 1);
        let columns = leading.pop().unwrap_or_else(|| b.int(one));
        let (rows, columns) = (b.product(&leading), b.binary_with(Binary::Max, columns, 0));
        let count = b.mul(rows, columns);
        let workers = b.emit_one(Op::Service(Service::DeviceWorkers), &[count, scratch_bytes], Type::INDEX);
        let lanes = match grid.op {
            Op::Grid(GridInfo { ordered: true, .. }) => b.int(one),
            _ => b.emit_one(Op::Service(Service::DeviceLanes), &[], Type::INDEX),
        };
        let mut within = |value: Value, limit: Value| {
            let least = b.binary(Binary::Min, value, limit);
            b.binary_with(Binary::Max, least, one)
        };
        let lanes = [columns, workers].into_iter().fold(lanes, &mut within);
        let tiles = b.binary(Binary::Div, workers, lanes);
        let down = b.binary(Binary::Min, rows, tiles);
        let down = b.binary_with(Binary::Max, down, one);
        let across = b.binary(Binary::Div, tiles, down);
        let width = b.div_ceil(columns, across);
        Tiling {
            sizes: [lanes, across, down],
            leading,
            rows,
            columns,
            height: b.div_ceil(rows, down),
            turns: b.div_ceil(width, lanes),
        }
    }

    pub fn walk_tile(
        &mut self,
        grid: &'f Stmt,
        tiling: &Tiling,
        [lane, across, down]: [Value; 3],
        identities: &[Value],
    ) -> Values {
        let (rows, lanes, zero) =
            (self.run_bounds(down, tiling.height, tiling.rows), tiling.sizes[0], self.b.int(0));
        let first = self.b.product(&[across, tiling.turns, lanes]);
        let first = self.b.add(first, lane);
        let (is_afresh, types) = (is_float_sum(self.old, grid), self.b.types_of(identities));
        self.for_loop(LoopInfo::default(), rows, identities, |r, row, before| {
            let mut indices = unravel(&mut r.b, row, &tiling.leading);
            // Every lane takes the same turns, which lets a CPU's driver run them as a vector.
            let own = r.for_loop(
                LoopInfo::default(),
                (zero, tiling.turns),
                if is_afresh { identities } else { before },
                |r, turn, totals| {
                    let distance = r.b.mul(turn, lanes);
                    let column = r.b.add(first, distance);
                    let is_inside = r.b.compare(Compare::Lt, column, tiling.columns);
                    indices.extend((!grid.index_ranges().is_empty()).then_some(column));
                    let step = |r: &mut Self, truth| {
                        if truth {
                            r.apply(&grid.blocks[0], &[&indices, totals].concat())
                        } else {
                            Exit::Yield(totals.to_vec())
                        }
                    };
                    Exit::Yield(r.branch(is_inside, &types, step).to_vec())
                },
            );
            if is_afresh {
                r.apply(&grid.blocks[1], &[before, &own].concat())
            } else {
                Exit::Yield(own.to_vec())
            }
        })
    }
}
