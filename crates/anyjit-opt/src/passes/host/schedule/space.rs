//! A grid's index space as one count of iterations that can be cut anywhere, and the loops over a range of it.
//!
//! Trailing axes are *flat* if every array that they index has them side by side in memory, at full length.
//! That is known only at run time, and needs no second version: the last index then runs on past its extent,
//! and the other flat ones stay at 0.

use anyjit_ir::{
    Binary, Compare, Exit, GridInfo, Layout, LoopInfo, Op, Place, Stmt, Structured, Value, Values,
};

use crate::analysis::definitions::Definitions;
use crate::rewrite::{Pass, Rewriter};
use crate::schedule::is_float_sum;

pub struct Space<'f> {
    pub grid: &'f Stmt,
    pub count: Value,
    extents: Vec<Value>,
    cut: Cut,
}

/// What `count` counts.
#[derive(Clone, Copy)]
enum Cut {
    FirstAxis,
    /// The first two axes, in case the first is shorter than the threads are many.
    TwoAxes,
    /// All the elements if this holds, and otherwise the first axis.
    Flat(Value),
}

impl Space<'_> {
    pub fn may_be_flat(&self) -> bool {
        self.extents.len() == 1 || matches!(self.cut, Cut::Flat(_))
    }
}

/// The extents that must equal the grid's for its axes from `first` on to be flat: for each, the array and its
/// axis or else the extent itself, and the grid's axis.
fn conditions(
    definitions: &Definitions,
    grid: &Stmt,
    first: usize,
) -> Option<Vec<(Value, Option<usize>, usize)>> {
    let (body, rank) = (&grid.blocks[0], grid.index_ranges().len());
    let mut inside = rustc_hash::FxHashSet::default();
    grid.each_inner_value(&mut |value| _ = inside.insert(value));
    let axis_of = |mut index: Value| {
        while let Some((Op::Stretch, &[inner, _])) = definitions.operation(index) {
            index = inner;
        }
        body.params[..rank].iter().position(|&param| param == index).filter(|&axis| axis >= first)
    };
    let (mut found, mut is_flat) =
        (Vec::new(), !body.exit.values().iter().any(|&value| axis_of(value).is_some()));
    body.walk(&mut |stmt| {
        let used: Vec<(usize, usize)> =
            stmt.args.iter().enumerate().filter_map(|(at, &arg)| Some((at, axis_of(arg)?))).collect();
        is_flat &=
            !stmt.blocks.iter().flat_map(|block| block.exit.values()).any(|&value| axis_of(value).is_some());
        match (&stmt.op, &used[..]) {
            (_, []) => {}
            (Op::Stretch, &[(0, axis)]) if !inside.contains(&stmt.args[1]) => {
                found.push((stmt.args[1], None, axis))
            }
            (Op::Read | Op::Write, &[(start, _), ..]) if !inside.contains(&stmt.args[0]) => {
                let ty = definitions.function.ty(stmt.args[0]).array();
                let axes: Vec<usize> = if ty.layout == Layout::F {
                    (first..rank).rev().collect()
                } else {
                    (first..rank).collect()
                };
                is_flat &= ty.layout != Layout::Strided
                    && used.iter().copied().eq((start..).zip(axes))
                    && start + used.len() <= 1 + ty.rank();
                found.extend(used.iter().map(|&(at, axis)| (stmt.args[0], Some(at - 1), axis)));
            }
            _ => is_flat = false,
        }
    });
    is_flat.then_some(found)
}

impl<'f, P: Pass<'f>> Rewriter<'f, P> {
    pub fn space_of(&mut self, definitions: &Definitions, grid: &'f Stmt) -> Space<'f> {
        let Op::Grid(info) = grid.op else { unreachable!("it is a grid") };
        let (rank, one) = (usize::from(info.rank), self.b.int(1));
        let mut space =
            Space { grid, extents: self.get_all(&grid.args[..rank]), count: one, cut: Cut::FirstAxis };

        let mut loops = rank;
        if let Some((first, is_flat)) = self.flatten_axes(definitions, grid, &mut space.extents) {
            let size = space.extents[rank - 1];
            loops = first + 1;
            if first == 0 {
                return Space {
                    count: self.b.select(is_flat, size, space.extents[0]),
                    cut: Cut::Flat(is_flat),
                    ..space
                };
            }
        }
        if info.place == Place::Threads && (loops > 2 || loops == 2 && info.coarse) {
            return Space {
                count: self.b.mul(space.extents[0], space.extents[1]),
                cut: Cut::TwoAxes,
                ..space
            };
        }
        Space { count: space.extents.first().copied().unwrap_or(one), ..space }
    }

    /// Changes the extents where axes are flat. Gives the first of those that may be, and whether they are.
    pub fn flatten_axes(
        &mut self,
        definitions: &Definitions,
        grid: &Stmt,
        extents: &mut [Value],
    ) -> Option<(usize, Value)> {
        let (last, one) = (extents.len().checked_sub(1)?, self.b.int(1));
        let (first, conditions) =
            (0..last).find_map(|first| Some((first, conditions(definitions, grid, first)?)))?;
        let mut is_flat = self.b.compare_with(Compare::Ne, extents[last], 1);
        for (value, array_axis, axis) in conditions {
            let value = self.get(value);
            let extent = array_axis.map_or(value, |axis| self.b.dim(value, axis));
            let is_full = self.b.compare(Compare::Eq, extent, extents[axis]);
            is_flat = self.b.and(is_flat, is_full);
        }
        let size = self.b.product(&extents[first..]);
        for (axis, extent) in extents.iter_mut().enumerate().skip(first) {
            *extent = self.b.select(is_flat, if axis == last { size } else { one }, *extent);
        }
        Some((first, is_flat))
    }

    pub fn walk_space(
        &mut self,
        space: &Space<'f>,
        (start, stop): (Value, Value),
        totals: &[Value],
    ) -> Values {
        let (zero, last) = (self.b.int(0), space.extents.len().saturating_sub(1));
        let range_after = |r: &mut Self, indices: &[Value]| {
            let (b, whole) = (&mut r.b, space.extents.get(indices.len()).map(|&extent| (zero, extent)));
            match (space.cut, indices, whole) {
                (Cut::FirstAxis, [], _) => (start, stop),
                (Cut::TwoAxes, [], _) => {
                    (b.binary(Binary::Div, start, space.extents[1]), b.div_ceil(stop, space.extents[1]))
                }
                (Cut::TwoAxes, &[row], Some((_, extent))) => {
                    let before = b.mul(row, extent);
                    let (from, to) = (b.sub(start, before), b.sub(stop, before));
                    (b.binary(Binary::Max, from, zero), b.binary(Binary::Min, to, extent))
                }
                (Cut::Flat(is_flat), [], Some(whole)) => {
                    (b.select(is_flat, whole.0, start), b.select(is_flat, whole.1, stop))
                }
                (Cut::Flat(is_flat), _, Some(whole)) if indices.len() == last => {
                    (b.select(is_flat, start, whole.0), b.select(is_flat, stop, whole.1))
                }
                _ => whole.expect("there is an axis left"),
            }
        };
        let range = range_after(self, &[]);
        self.for_loop(loop_info(space.grid), range, totals, |r, index, totals| {
            r.grid_rest(space.grid, vec![index], totals, &range_after)
        })
    }

    /// Loops over the axes of a grid that come after these indices.
    fn grid_rest(
        &mut self,
        grid: &'f Stmt,
        mut indices: Vec<Value>,
        totals: &[Value],
        range_after: &impl Fn(&mut Self, &[Value]) -> (Value, Value),
    ) -> Exit {
        let rank = grid.index_ranges().len();
        if indices.len() >= rank {
            indices.truncate(rank);
            return self.apply(&grid.blocks[0], &[&indices, totals].concat());
        }
        // Each row of a sum starts afresh, which keeps its rounding error down.
        let is_afresh = is_float_sum(self.old, grid);
        let start = if is_afresh { self.get_all(&grid.args[rank..]) } else { totals.to_vec() };
        let range = range_after(self, &indices);
        let own = self.for_loop(loop_info(grid), range, &start, |r, index, totals| {
            r.grid_rest(grid, [&indices[..], &[index]].concat(), totals, range_after)
        });
        if is_afresh {
            self.apply(&grid.blocks[1], &[totals, &own].concat())
        } else {
            Exit::Yield(own.to_vec())
        }
    }
}

fn loop_info(grid: &Stmt) -> LoopInfo {
    let Op::Grid(GridInfo { promised, heat, .. }) = grid.op else { unreachable!("it is a grid") };
    LoopInfo { place: Place::Serial, independent: !promised, reorders: true, heat, is_inner_prange: false }
}
