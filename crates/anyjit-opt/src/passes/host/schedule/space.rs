//! A grid's index space as one count of iterations that can be cut anywhere, and the loops over a range of
//! it.

use anyjit_ir::{Binary, Exit, GridInfo, LoopInfo, Op, Place, Stmt, Structured, Value, Values};

use crate::analysis::definitions::Definitions;
use crate::analysis::reductions::is_float_sum;
use crate::rewrite::{Pass, Rewriter};

pub struct IndexSpace<'f> {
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

impl IndexSpace<'_> {
    pub fn may_be_flat(&self) -> bool {
        self.extents.len() == 1 || matches!(self.cut, Cut::Flat(_))
    }
}

impl<'f, P: Pass<'f>> Rewriter<'f, P> {
    pub(super) fn space_of(&mut self, definitions: &Definitions, grid: &'f Stmt) -> IndexSpace<'f> {
        let Op::Grid(info) = grid.op else { unreachable!("it is a grid") };
        let one = self.b.int(1);
        let mut extents = self.get_all(grid.extents());
        let flat = self.flatten_axes(definitions, grid, &mut extents);
        let loops = flat.map_or(extents.len(), |(first, _)| first + 1);
        let (count, cut) = match flat {
            Some((0, is_flat)) => {
                (self.b.select(is_flat, extents[extents.len() - 1], extents[0]), Cut::Flat(is_flat))
            }
            _ if info.place == Place::Threads && (loops > 2 || loops == 2 && info.coarse) => {
                (self.b.mul(extents[0], extents[1]), Cut::TwoAxes)
            }
            _ => (extents.first().copied().unwrap_or(one), Cut::FirstAxis),
        };
        IndexSpace { grid, count, extents, cut }
    }

    /// The loops over a range of the space's count. It gives the accumulators.
    pub(super) fn walk_space(
        &mut self,
        space: &IndexSpace<'f>,
        (start, stop): (Value, Value),
        accumulators: &[Value],
    ) -> Values {
        let zero = self.b.int(0);
        let last = space.extents.len().saturating_sub(1);
        let range_after = |r: &mut Self, indices: &[Value]| {
            let b = &mut r.b;
            let whole = space.extents.get(indices.len()).map(|&extent| (zero, extent));
            match (space.cut, indices, whole) {
                (Cut::FirstAxis, [], _) => (start, stop),
                (Cut::TwoAxes, [], _) => {
                    (b.binary(Binary::Div, start, space.extents[1]), b.div_ceil(stop, space.extents[1]))
                }
                (Cut::TwoAxes, &[row], Some((_, extent))) => {
                    let before = b.mul(row, extent);
                    let (from, to) = (b.sub(start, before), b.sub(stop, before));
                    (b.max(from, zero), b.min(to, extent))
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
        self.for_loop(loop_info(space.grid), range, accumulators, |r, index, accumulators| {
            r.grid_rest(space.grid, vec![index], accumulators, &range_after)
        })
    }

    /// Loops over the axes of a grid that come after these indices.
    fn grid_rest(
        &mut self,
        grid: &'f Stmt,
        mut indices: Vec<Value>,
        accumulators: &[Value],
        range_after: &impl Fn(&mut Self, &[Value]) -> (Value, Value),
    ) -> Exit {
        let rank = grid.rank();
        if indices.len() >= rank {
            indices.truncate(rank);
            return self.apply(grid.body(), &[&indices, accumulators].concat());
        }
        // Each row of a sum starts afresh, which keeps its rounding error down.
        let is_afresh = is_float_sum(self.old, grid);
        let start = if is_afresh { self.get_all(grid.initial()) } else { accumulators.to_vec() };
        let range = range_after(self, &indices);
        let own = self.for_loop(loop_info(grid), range, &start, |r, index, accumulators| {
            r.grid_rest(grid, [&indices[..], &[index]].concat(), accumulators, range_after)
        });
        if is_afresh { self.join(grid, accumulators, &own) } else { Exit::Yield(own.to_vec()) }
    }
}

fn loop_info(grid: &Stmt) -> LoopInfo {
    let Op::Grid(GridInfo { promised, heat, .. }) = grid.op else { unreachable!("it is a grid") };
    LoopInfo { independent: !promised, reorders: true, heat, ..LoopInfo::default() }
}
