//! One thread's product, in blocks that fit the caches.
//!
//! A strip of the left operand stays in the first cache while it meets a block of the right one, which stays
//! in the second. An operand is packed only where that costs less than reading it in place.

use super::kernels::{TILE_ROWS, Tile};
use super::pack::pack_left;
use super::{Matrix, Product, Real};
use crate::routines::scratch::Scratch;
use crate::routines::{Outcome, Team};

/// The depth of a block. It alone decides the order in which an element's terms are added.
const DEPTH_BYTES: usize = 2048;
const BLOCK_ROWS: usize = 170 * TILE_ROWS;
/// Terms that lie no further apart than this use the caches about as well as packed ones.
const NEAR_BYTES: usize = 768;
/// An operand that meets no more rows or columns than this is not read often enough to repay a copy.
const FEW: usize = 96;

/// # Safety
/// The product's matrices must be there, and nothing else may use the result meanwhile.
pub unsafe fn multiply<T: Real>(team: Team, scratch: &mut Scratch, whole: &Product<T>) -> Outcome {
    let &Product { rows, columns, depth, parts, left, right, kernels, .. } = whole;
    let is_near = |stride: isize| stride.unsigned_abs() <= NEAR_BYTES / size_of::<T>();
    let packs_left = match left.across == parts as isize {
        true => columns * parts > 3 * FEW,
        false => parts == 2 || columns > FEW || !(is_near(left.across) || depth <= 16),
    };
    let packs_right = parts == 2 || right.across != 1 || rows > FEW || !(is_near(right.down) || depth <= 16);
    let most_terms = (DEPTH_BYTES / size_of::<T>()) >> (parts - 1);
    if !packs_left && !packs_right && depth <= most_terms {
        // SAFETY: the caller vouches for the matrices.
        unsafe { sweep(whole, None, None) };
        return Ok(());
    }
    let mut height = rows;
    let mut width = columns;
    let mut terms = depth;
    if rows.max(columns).max(depth) > FEW {
        let evenly = |extent: usize, most: usize| extent.div_ceil(extent.div_ceil(most));
        terms = evenly(depth, most_terms);
        height = evenly(rows, BLOCK_ROWS).next_multiple_of(TILE_ROWS);
        let fitting = kernels.block_bytes / (terms.max(32) * parts * parts * size_of::<T>());
        width = evenly(columns, fitting).next_multiple_of(kernels.width / parts);
    }
    let right_room = if packs_right { (width * parts + kernels.width) * terms * parts } else { 0 };
    let left_room = if packs_left { (height + TILE_ROWS) * terms * parts } else { 0 };
    let room = scratch.room::<T>(team, right_room + left_room)?;
    let right_panels = packs_right.then_some(room);
    let left_panels = packs_left.then_some(room.wrapping_add(right_room));
    for band in cuts(rows, height) {
        for slab in cuts(depth, terms) {
            let slab = whole.part(band.clone(), 0..columns).terms(slab);
            // SAFETY: the slab and its blocks are parts of the product, and there is room for their panels.
            unsafe {
                if let Some(to) = left_panels {
                    pack_left(&slab, to);
                }
                for block in cuts(slab.needed_columns(slab.rows), width) {
                    let block = slab.part(0..slab.rows, block);
                    if let Some(to) = right_panels {
                        (kernels.pack_right)(&block, to);
                    }
                    sweep(&block, left_panels, right_panels);
                    team.poll()?;
                }
            }
        }
    }
    Ok(())
}

/// Ranges of this length that cover an extent. Unlike `step_by`, it does not divide.
fn cuts(extent: usize, length: usize) -> impl Iterator<Item = std::ops::Range<usize>> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end;
        end = extent.min(start + length);
        (start < extent).then_some(start..end)
    })
}

/// Multiplies a block tile by tile. An operand with no panels is read in place.
#[inline(always)]
unsafe fn sweep<T: Real>(block: &Product<T>, left_panels: Option<*mut T>, right_panels: Option<*mut T>) {
    let &Product { parts, kernels, scale, adds, .. } = block;
    let depth = block.depth * parts;
    for strip in cuts(block.rows, TILE_ROWS) {
        let left = match left_panels {
            Some(panels) => Matrix::new(panels.wrapping_add(strip.start * depth), 1, TILE_ROWS as isize),
            None if parts == 2 => Matrix { across: 1, ..block.left }.from(strip.start, 0),
            None => block.left.from(strip.start, 0),
        };
        let is_packed = left_panels.is_some() && right_panels.is_some() && strip.len() == TILE_ROWS;
        for span in cuts(block.needed_columns(strip.end) * parts, kernels.width) {
            let right = match right_panels {
                Some(panels) => {
                    Matrix::new(panels.wrapping_add(span.start * depth), kernels.width as isize, 1)
                }
                None => block.right.from(0, span.start),
            };
            let is_whole = is_packed && span.len() == kernels.width;
            let kernel = if is_whole { kernels.packed } else { kernels.for_shape(strip.len(), span.len()) };
            let result = Matrix { across: 1, ..block.result }.from(strip.start, span.start);
            // SAFETY: the tile is a part of the block, and the kernel is the one for its shape.
            unsafe { kernel(&Tile { result, left, right, columns: span.len(), depth, scale, adds }) };
        }
    }
}
