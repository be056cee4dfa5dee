//! Shares one product among threads.
//!
//! The result is cut by the thread count, which does not change any element's arithmetic. The depth is cut
//! by the shape alone, which does.

use super::kernels::TILE_ROWS;
use super::{Matrix, Product, Real, blocks};
use crate::routines::scratch::Scratch;
use crate::routines::{Outcome, Team};

/// A smaller part spends too much of its time on packing, or on waking a thread.
const LEAST_WORK: usize = 50_000;
/// Parts of this size pack so little that there can be several for a thread, in case one falls behind.
const AMPLE_SIDE: usize = 384;
const LEAST_CHUNK_DEPTH: usize = 1024;
const MOST_CHUNKS: usize = 64;
const MOST_PARTIAL_SUMS: usize = 1 << 19;

/// # Safety
/// The product's matrices must be there, and nothing else may use the result meanwhile.
pub unsafe fn multiply<T: Real>(team: Team, whole: &Product<T>) -> Outcome {
    let &Product { rows, columns, depth, .. } = whole;
    if rows == 0 || columns == 0 {
        return Ok(());
    }
    let chunks = match depth < 2 * LEAST_CHUNK_DEPTH || whole.adds {
        true => 1,
        false => (depth / LEAST_CHUNK_DEPTH).min(MOST_PARTIAL_SUMS / (rows * columns)).min(MOST_CHUNKS),
    };
    // SAFETY: the caller vouches for the matrices.
    unsafe { if chunks > 1 { by_depth(team, whole, chunks) } else { by_parts(team, whole, 1, &|_| *whole) } }
}

/// A small result has too few parts to go round, so each chunk of the depth gets a result of its own.
unsafe fn by_depth<T: Real>(team: Team, whole: &Product<T>, chunks: usize) -> Outcome {
    let mut scratch = Scratch::default();
    let width = whole.columns * whole.parts;
    let room = scratch.room(team, (chunks - 1) * whole.rows * width)?;
    let sums = Matrix::new(room, width as isize, whole.parts as isize);
    let chunk = |at: usize| Product {
        result: if at == 0 { whole.result } else { sums.from((at - 1) * whole.rows, 0) },
        adds: false,
        ..whole.terms(whole.depth * at / chunks..whole.depth * (at + 1) / chunks)
    };
    // SAFETY: the chunks read parts of the operands, and write different results.
    unsafe { by_parts(team, &chunk(0), chunks, &chunk)? };
    team.share(whole.rows, chunks * width, &|rows| {
        for row in rows {
            let needed = whole.needed_columns(row + 1) * whole.parts;
            for at in 0..chunks - 1 {
                let total = whole.result.at(row, 0);
                let more = sums.at(at * whole.rows + row, 0);
                for at in 0..needed {
                    // SAFETY: both rows have been computed this far, and only this thread has them.
                    unsafe { *total.add(at) = *total.add(at) + *more.add(at) }
                }
            }
        }
        Ok(())
    })
}

/// Computes `count` products that have the result's shape of `like`.
unsafe fn by_parts<T: Real>(
    team: Team,
    like: &Product<T>,
    count: usize,
    product: &(dyn Fn(usize) -> Product<T> + Sync),
) -> Outcome {
    let (down, across) = grid(like, team.size().div_ceil(count));
    let cut = |extent: usize, unit: usize, pieces: usize, at: usize| {
        let edge = |at: usize| extent.min(extent.div_ceil(unit) * at / pieces * unit);
        edge(at)..edge(at + 1)
    };
    team.share(count * down * across, like.work() / (down * across), &|parts| {
        let mut scratch = Scratch::default();
        for at in parts {
            let rows = cut(like.rows, TILE_ROWS, down, at / across % down);
            let columns = cut(like.columns, like.kernels.width, across, at % across);
            let part = product(at / (down * across)).part(rows, columns);
            if part.needed_columns(part.rows) > 0 {
                // SAFETY: the parts of the results do not overlap.
                unsafe { blocks::multiply(team, &mut scratch, &part)? };
            }
        }
        team.poll()
    })
}

/// Into how many bands of rows and of columns to cut a result. None is empty.
fn grid<T: Real>(product: &Product<T>, threads: usize) -> (usize, usize) {
    let &Product { rows, columns, .. } = product;
    let threads = threads.min(product.work() / LEAST_WORK);
    if threads < 2 {
        return (1, 1);
    }
    // The parts of a triangle are unequal, so there must be enough to even them out.
    let least = if product.diagonal.is_some() { 4 } else { 1 };
    let count = threads * (rows * columns / (AMPLE_SIDE * AMPLE_SIDE * threads)).clamp(least, 4);
    let strips = rows.div_ceil(TILE_ROWS);
    let spans = columns.div_ceil(product.kernels.width);
    let grids = (1..=count.min(spans)).map(|across| ((count / across).min(strips), across));
    // The time for a part: its elements, and the rows and columns that it must pack.
    let time = |&(down, across): &(usize, usize)| (rows / down + 8) * (columns / across + 12);
    grids.min_by_key(time).unwrap_or((1, 1))
}
