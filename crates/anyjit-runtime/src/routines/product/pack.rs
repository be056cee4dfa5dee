//! Copies a block of an operand into *panels*: a tile's rows or columns, with one term after another.
//!
//! A complex product becomes a real one of twice the depth and width. The left operand's parts are its
//! terms, and each `x + iy` on the right becomes the rows `[x, y]` and `[-y, x]`.

use super::kernels::TILE_ROWS;
use super::{Matrix, Product, Real};

/// # Safety
/// The left operand must be there, and `to` must have room for it in whole panels.
pub unsafe fn pack_left<T: Real>(block: &Product<T>, to: *mut T) {
    let left = block.left;
    let rows = block.rows;
    let depth = block.depth;
    // SAFETY: the caller vouches for both sides.
    unsafe {
        if block.parts == 1 || left.across == 2 {
            let across = if block.parts == 1 { left.across } else { 1 };
            return pack_real::<T, TILE_ROWS>(Matrix { across, ..left }, rows, depth * block.parts, to);
        }
        in_reading_order(left, rows, depth, TILE_ROWS, |first, count, term| {
            let to = to.add(2 * (first * depth + term * TILE_ROWS));
            for row in 0..count {
                let from = left.at(first + row, term);
                (*to.add(row), *to.add(TILE_ROWS + row)) = (*from, *from.add(1));
            }
        });
    }
}

/// # Safety
/// The right operand must be there, and `to` must have room for it in whole panels.
#[inline(always)]
pub unsafe fn pack_right<T: Real, const WIDTH: usize>(block: &Product<T>, to: *mut T) {
    let lines = block.right.transposed();
    let columns = block.columns;
    let depth = block.depth;
    // SAFETY: the caller vouches for both sides.
    unsafe {
        if block.parts == 1 {
            return pack_real::<T, WIDTH>(lines, columns, depth, to);
        }
        let sign = if block.conjugates { -T::ONE } else { T::ONE };
        in_reading_order(lines, columns, depth, WIDTH / 2, |first, count, term| {
            let to = to.add(4 * first * depth + 2 * term * WIDTH).cast::<[T; 2]>();
            for column in 0..count {
                let [x, y] = *lines.at(first + column, term).cast::<[T; 2]>();
                *to.add(column) = [x, sign * y];
                *to.add(WIDTH / 2 + column) = [-sign * y, x];
            }
        });
    }
}

/// Each row of `from` is a line of a panel.
#[inline(always)]
unsafe fn pack_real<T: Real, const WIDTH: usize>(from: Matrix<T>, lines: usize, depth: usize, to: *mut T) {
    // SAFETY: the caller vouches for these lines and terms, and for whole panels.
    in_reading_order(from, lines, depth, WIDTH, |first, count, term| unsafe {
        let to = to.add(first * depth + term * WIDTH);
        if count < WIDTH {
            for line in 0..count {
                *to.add(line) = *from.at(first + line, term);
            }
        } else if from.down == 1 {
            to.copy_from_nonoverlapping(from.at(first, term), WIDTH);
        } else {
            *to.cast::<[T; WIDTH]>() = std::array::from_fn(|line| *from.at(first + line, term));
        }
    });
}

/// Calls `copy(first line, lines, term)` for each panel and term, so that few streams are read at a time.
#[inline(always)]
fn in_reading_order<T>(
    from: Matrix<T>,
    lines: usize,
    depth: usize,
    width: usize,
    copy: impl Fn(usize, usize, usize),
) {
    let together = if from.down.abs() < from.across.abs() { 8 } else { depth };
    let mut start = 0;
    while start < depth {
        for first in (0..lines).step_by(width) {
            for term in start..depth.min(start + together) {
                copy(first, width.min(lines - first), term);
            }
        }
        start += together;
    }
}
