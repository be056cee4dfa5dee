//! Computes at run time how many tiles a group has, and which rows lie in each.

use anyjit_ir::{Binary, Builder, Compare, Place, Service, Stmt, Value};

use super::groups::Group;
use super::members::{Depth, Member, Product};
use super::windows::Window;
use crate::analysis::cost::WORK_PER_THREAD;
use crate::analysis::definitions::Definitions;
use crate::analysis::nest::Nest;
use crate::analysis::polynomial::Polynomial;
use crate::rewrite::{Pass, Rewriter};

/// The work of one sweep of a tile by all the members. What that touches fits in the second cache.
const WORK_PER_TILE: i64 = 200_000;
/// A serial loop's steps on less than this would share most of their cache lines with another thread.
const MIN_WORK_PER_STEP: i64 = 4000;
/// A tile has this many rows for each one of its halo.
const ROWS_PER_HALO_ROW: i64 = 8;
/// With this many tiles for each thread, it hardly matters that they do not divide evenly.
const TILES_PER_THREAD: i64 = 8;
/// The bits of a sum or a product may depend on its tiles, and must not on the threads. So it is cut
/// as if there were this many.
const THREADS_OF_REDUCTION: i64 = 8;
/// A serial loop that stores to older arrays is cut only up to this many steps, and about a tenth of a second.
const MAX_OBSERVABLE_STEPS: i64 = 4096;
const MAX_OBSERVABLE_WORK: i64 = 2_000_000_000;
/// A tile is whole vectors of this many rows if it is long, or if an outer loop may be vectorised.
const LANES: i64 = 16;
/// A tile of a product has this many rows, and its right operand at most this many elements.
const MIN_PRODUCT_ROWS: i64 = 48;
const MAX_RIGHT_ELEMENTS: i64 = 1 << 14;
/// The runtime cuts a deeper sum by the result's shape, so its bits would depend on the tiles.
const MAX_DEPTH: i64 = 1024;
/// A product adds this many terms in the time of one simple operation.
const TERMS_PER_WORK: i64 = 4;

#[derive(Clone, Copy)]
pub struct Tiles {
    pub count: Value,
    /// The rows in each, but for the first and the last.
    length: Value,
    /// That of the whole group.
    pub work: Value,
}

impl<'f, P: Pass<'f>> Rewriter<'f, P> {
    pub(super) fn count_tiles(
        &mut self,
        definitions: &Definitions<'f>,
        group: &Group<'f>,
        mut may_cut: Value,
    ) -> Tiles {
        let [mut rows, mut sweep, mut work] = [self.b.int(0); 3];
        let has_inner_loops =
            group.members().flat_map(|member| &member.grids).any(|grid| grid.body().has_loop());
        let granule = if has_inner_loops { LANES } else { 1 };
        let mut least_rows = granule;
        for member in group.members() {
            let nest = Nest::of(definitions, member.stmt);
            let mut own = self.b.int(0);
            for grid in &member.grids {
                let extent = self.get(grid.extents()[0]);
                let more = self.work_of_loop(&nest, grid);
                rows = self.b.max(rows, extent);
                own = self.b.add(own, more);
            }
            let all_steps = if member.is_loop() { self.work_of_loop(&nest, member.stmt) } else { own };
            sweep = self.b.add(sweep, own);
            work = self.b.add(work, all_steps);
            if member.is_loop() && group.is_observable {
                let is_brief = self.is_brief(member.stmt, all_steps);
                may_cut = self.b.and(may_cut, is_brief);
            }
            for product in &member.products {
                let (own, suits_tiles) = self.size_up(product);
                let extent = self.get(product.extents[0]);
                rows = self.b.max(rows, extent);
                work = self.b.add(work, own);
                may_cut = self.b.and(may_cut, suits_tiles);
                least_rows = least_rows.max(if product.is_stack { 1 } else { MIN_PRODUCT_ROWS });
            }
        }
        let halo = group.members.iter().map(|(_, window)| window.halo()).max().unwrap_or(0) as i64;
        let b = &mut self.b;
        let threads = useful_threads(b, group, sweep, work);
        let round = b.binary_with(Binary::Mul, threads, WORK_PER_TILE);
        let rounds = b.div_ceil(sweep, round);
        let rounds = b.at_least(rounds, 1);
        let wanted = b.mul(rounds, threads);
        let most = b.binary_with(Binary::Div, rows, (ROWS_PER_HALO_ROW * halo).max(least_rows));
        let plenty = b.binary_with(Binary::Mul, threads, TILES_PER_THREAD);
        let enough = b.min(wanted, plenty);
        let has_enough = b.compare(Compare::Le, enough, most);
        let is_cut = b.and(may_cut, has_enough);

        let one = b.int(1);
        let count = b.min(wanted, most);
        let count = b.max(count, one);
        let rows = b.max(rows, one);
        let length = b.div_ceil(rows, count);
        let is_short = b.compare_with(Compare::Lt, length, LANES * LANES);
        let [fine, coarse] = [granule, LANES].map(|multiple| b.int(multiple));
        let multiple = b.select(is_short, fine, coarse);
        let length = b.div_ceil(length, multiple);
        let length = b.mul(length, multiple);
        let count = b.div_ceil(rows, length);
        Tiles { count: b.select(is_cut, count, one), length, work }
    }

    /// Whether a loop is too short to be one that a user stops with Ctrl-C, who then expects all rows at one step.
    fn is_brief(&mut self, the_loop: &Stmt, work: Value) -> Value {
        let start_is_small = self.is_small(the_loop.start(), MAX_OBSERVABLE_STEPS);
        let stop_is_small = self.is_small(the_loop.stop(), MAX_OBSERVABLE_STEPS);
        let is_light = self.b.compare_with(Compare::Le, work, MAX_OBSERVABLE_WORK);
        self.b.all_of([start_is_small, stop_is_small, is_light])
    }

    /// A product's work, and whether its right operand is small enough to be packed again for each tile.
    fn size_up(&mut self, product: &Product) -> (Value, Value) {
        let extents = self.get_all(&product.extents);
        let depth = match product.depth {
            Depth::Given(depth) => self.get(depth),
            Depth::LastAxisOf(array) => {
                let array = self.get(array);
                self.b.dim(array, self.b.ty(array).array().rank() - 1)
            }
        };
        let b = &mut self.b;
        let elements = b.product(&extents);
        let terms = b.mul(elements, depth);
        let right = b.mul(depth, extents[extents.len() - 1]);
        let is_small = b.compare_with(Compare::Le, right, MAX_RIGHT_ELEMENTS);
        let is_shallow = b.compare_with(Compare::Le, depth, MAX_DEPTH);
        (b.binary_with(Binary::Div, terms, TERMS_PER_WORK), b.and(is_small, is_shallow))
    }

    /// The rows of `0..extent` that a tile has through a window.
    pub(super) fn rows_in(
        &mut self,
        window: &Window,
        tiles: Tiles,
        number: Value,
        extent: Value,
    ) -> (Value, Value) {
        let next = self.b.binary_with(Binary::Add, number, 1);
        let start = self.boundary(window, window.low, tiles, number, extent);
        let stop = self.boundary(window, window.high, tiles, next, extent);
        let b = &mut self.b;
        let zero = b.int(0);
        let is_first = b.compare(Compare::Eq, number, zero);
        let is_last = b.compare(Compare::Eq, next, tiles.count);
        (b.select(is_first, zero, start), b.select(is_last, extent, stop))
    }

    /// No tile has more rows through a window. It is the same for all, so that one allocation can serve them.
    pub(super) fn most_rows_in(&mut self, window: &Window, tiles: Tiles, extent: Value) -> Value {
        let zero = self.b.int(0);
        let last = self.b.binary_with(Binary::Add, tiles.count, -1);
        let (_, in_first) = self.rows_in(window, tiles, zero, extent);
        let (start_of_last, _) = self.rows_in(window, tiles, last, extent);
        let b = &mut self.b;
        let in_last = b.sub(extent, start_of_last);
        let in_others = b.binary_with(Binary::Add, tiles.length, window.halo() as i64);
        let at_ends = b.max(in_first, in_last);
        let most = b.max(at_ends, in_others);
        b.min(most, extent)
    }

    /// Where a tile begins, seen through one side of a window.
    fn boundary(&mut self, window: &Window, side: i128, tiles: Tiles, number: Value, extent: Value) -> Value {
        let offset = self.evaluate(&(window.shift.clone() + Polynomial::constant(side)));
        let start = self.b.mul(number, tiles.length);
        let row = self.b.add(start, offset);
        let row = self.b.min(row, extent);
        self.b.at_least(row, 0)
    }
}

/// How many threads to cut for, given the work of one sweep and of the whole.
fn useful_threads(b: &mut Builder, group: &Group, sweep: Value, work: Value) -> Value {
    let one = b.int(1);
    if group.place != Place::Threads {
        return one;
    }
    let by_work = b.binary_with(Binary::Div, work, WORK_PER_THREAD);
    let by_step = b.binary_with(Binary::Div, sweep, MIN_WORK_PER_STEP);
    let useful = b.min(by_work, by_step);
    let useful = b.max(useful, one);
    let adds_up = |member: &Member| !member.products.is_empty() || member.stmt.any(&Stmt::is_reduction);
    if !group.members().any(adds_up) {
        let threads = b.service(Service::ThreadCount, &[]);
        return b.min(useful, threads);
    }
    let is_short = b.compare_with(Compare::Lt, useful, 2 * THREADS_OF_REDUCTION);
    let (few, many) = (b.at_most(useful, 2), b.int(THREADS_OF_REDUCTION));
    b.select(is_short, few, many)
}
