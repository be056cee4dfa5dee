//! Products of matrices, and of stacks of them.
//!
//! The `gemm` crate was measured at 0.7 of OpenBLAS's speed, and ends the process when it is out of memory.

mod blocks;
mod kernels;
mod lanes;
mod matrix;
mod pack;
mod split;
#[cfg(test)]
mod tests;

pub use matrix::{Matrix, Product, Real};
pub use split::multiply as multiply_one;

use kernels::{TILE_ROWS, Tile};

use super::operands::Array;
use super::scratch::Scratch;
use super::{Operands, Outcome, Team};

/// Below this much work, nothing is worth planning.
const SMALL_WORK: usize = 20_000;

/// Takes a dense result, both operands broadcast to its stack, and the dtype of all three.
pub unsafe fn multiply(team: Team, mut operands: Operands) -> Outcome {
    let arrays = [operands.array(), operands.array(), operands.array()];
    // SAFETY: the arrays have this dtype.
    unsafe {
        match operands.dtype() {
            (b'f', 4) => multiply_stacks::<f32>(team, arrays, 1),
            (b'f', _) => multiply_stacks::<f64>(team, arrays, 1),
            (_, 8) => multiply_stacks::<f32>(team, arrays, 2),
            _ => multiply_stacks::<f64>(team, arrays, 2),
        }
    }
}

unsafe fn multiply_stacks<T: Real>(team: Team, arrays: [Array; 3], parts: usize) -> Outcome {
    let [result, left, _] = arrays;
    let shape = [result.axis(2).0, result.axis(1).0, left.axis(1).0];
    if result.size() == 0 || shape[2] == 0 {
        for at in 0..result.size() * parts {
            // SAFETY: the result is dense, and 0.0 has no bit set.
            unsafe { *(result.address as *mut T).add(at) = T::ZERO }
        }
        return Ok(());
    }
    let matrices = arrays.map(|array| Matrix::new(array.address as *mut T, array.axis(2).1, array.axis(1).1));
    let mut first = Product::new(matrices, shape, parts);
    let mut stacks = arrays.map(|array| array.stack(2));
    // Matrices that follow each other in memory and meet the same right operand are one tall matrix.
    while !stacks[0].shape.is_empty() {
        let (count, step) = stacks[1].axis(1);
        let is_shared = stacks[2].axis(1).1 == 0;
        let down = if first.rows == 1 { step } else { first.left.down };
        if count > 1 && !(is_shared && step == down * first.rows as isize) {
            break;
        }
        first.rows *= count;
        first.left.down = down;
        first.result.down = (first.columns * parts) as isize;
        stacks = stacks.map(|stack| stack.stack(1));
    }
    let count = stacks[0].size();
    let work = first.work();
    let nth = |at: usize| Product {
        result: Matrix { start: stacks[0].at(at), ..first.result },
        left: Matrix { start: stacks[1].at(at), ..first.left },
        right: Matrix { start: stacks[2].at(at), ..first.right },
        ..first
    };
    let Product { rows, columns, depth, kernels, .. } = first;
    if work < SMALL_WORK {
        let is_one_tile =
            parts == 1 && first.right.across == 1 && rows <= TILE_ROWS && columns <= kernels.width;
        return team.share(count, work, &|range| {
            let mut scratch = Scratch::default();
            for at in range {
                // SAFETY: each product has its own matrix of the result.
                unsafe {
                    if is_one_tile {
                        let Product { result, left, right, scale, adds, .. } = nth(at);
                        kernels.for_shape(rows, columns)(&Tile {
                            result,
                            left,
                            right,
                            columns,
                            depth,
                            scale,
                            adds,
                        });
                    } else {
                        blocks::multiply(team, &mut scratch, &nth(at))?;
                    }
                }
                if at % 1024 == 1023 {
                    team.poll()?;
                }
            }
            Ok(())
        });
    }
    // Whole products go to the threads while there are enough to go round, and the rest are shared.
    let whole = count - count % team.size();
    // SAFETY: each product has its own matrix of the result.
    let one = |team, at| unsafe { multiply_large(team, nth(at)) };
    team.share(whole, work, &|range| {
        for at in range {
            one(team.alone(), at)?;
        }
        Ok(())
    })?;
    for at in whole..count {
        one(team, at)?;
    }
    Ok(())
}

/// A matrix times its own transpose is symmetric, so half of it is copied.
unsafe fn multiply_large<T: Real>(team: Team, product: Product<T>) -> Outcome {
    let Product { result, left, right, rows, parts, .. } = product;
    let is_mirrored = (left.start, left.down, left.across) == (right.start, right.across, right.down);
    let is_symmetric = is_mirrored && rows == product.columns && product.depth >= 16;
    // SAFETY: the caller vouches for the matrices.
    unsafe { split::multiply(team, &Product { diagonal: is_symmetric.then_some(0), ..product })? };
    if !is_symmetric {
        return Ok(());
    }
    const BAND: usize = 8;
    team.share(rows.div_ceil(BAND), BAND * rows, &|bands| {
        for top in bands.map(|band| band * BAND) {
            for column in top + 1..rows {
                for row in top..column.min(top + BAND) {
                    let to = result.at(row, column);
                    let from = result.at(column, row);
                    // SAFETY: the lower triangle is only read, and each band of the upper has one writer.
                    unsafe { (*to, *to.add(parts - 1)) = (*from, *from.add(parts - 1)) };
                }
            }
            team.poll()?;
        }
        Ok(())
    })
}
