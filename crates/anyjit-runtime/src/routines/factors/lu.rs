//! Gaussian elimination with partial pivoting.

use std::ops::Range;

use super::dense::{Dense, LEAF, Number, Triangle, half, substitute, subtract_multiple};
use crate::routines::product::multiply_one;
use crate::routines::scratch::Scratch;
use crate::routines::{Outcome, Team};

/// Gives the sign of the permutation.
///
/// # Safety
/// The matrix must be square, and the sides must have its rows and lie apart from it.
pub unsafe fn solve<T: Number>(team: Team, matrix: Dense<T>, sides: Dense<T>) -> Outcome<i64> {
    let size = matrix.rows;
    let mut scratch = Scratch::default();
    let mut few = [T::default(); (LEAF + 1) * 16];
    // SAFETY: the room is for that many numbers, and the caller vouches for the blocks.
    unsafe {
        // Products want the thread's scratch more than a small panel does.
        let room = match (LEAF + 1) * size {
            count if count <= few.len() => &mut few[..],
            count => std::slice::from_raw_parts_mut(scratch.room(team, count)?, count),
        };
        let mut elimination = Elimination { team, matrix, sides, room, sign: 1 };
        elimination.factor(0..size)?;
        if sides.columns > 0 {
            substitute(team, Triangle::Lower, matrix, sides)?;
            substitute(team, Triangle::Upper, matrix, sides)?;
        }
        Ok(elimination.sign)
    }
}

struct Elimination<'a, 'c, T> {
    team: Team<'c>,
    matrix: Dense<T>,
    sides: Dense<T>,
    room: &'a mut [T],
    sign: i64,
}

impl<T: Number> Elimination<'_, '_, T> {
    /// Factors these columns, from their diagonal down. Earlier columns have been taken from them.
    fn factor(&mut self, Range { start, end }: Range<usize>) -> Outcome {
        if end - start <= LEAF {
            self.factor_leaf(start, end - start);
            return Ok(());
        }
        let matrix = self.matrix;
        let middle = start + half(end - start);
        self.factor(start..middle)?;
        let upper = matrix.part(start..middle, middle..end);
        let below = middle..matrix.rows;
        let lower = matrix.part(below.clone(), start..middle);
        let rest = matrix.part(below, middle..end);
        // SAFETY: the four blocks do not overlap.
        unsafe {
            substitute(self.team, Triangle::Lower, matrix.part(start..middle, start..middle), upper)?;
            multiply_one(self.team, &rest.less(lower.matrix(), upper.matrix(), upper.rows))?;
        }
        self.factor(middle..end)
    }

    /// Works on a copy whose columns are dense.
    ///
    /// Whether a singular matrix gives a pivot of exactly 0 depends on rounding. To agree with NumPy on small
    /// ones, an element's changes are summed before they are applied, and a factor comes from a reciprocal.
    fn factor_leaf(&mut self, start: usize, width: usize) {
        let zero = T::default();
        let height = self.matrix.rows - start;
        let leaf = self.matrix.part(start..start + height, start..start + width);
        let (panel, changes) = self.room[..(width + 1) * height].split_at_mut(width * height);
        for row in 0..height {
            for column in 0..width {
                panel[column * height + row] = leaf.get(row, column);
            }
        }
        for step in 0..width {
            let (earlier, column) = panel[..(step + 1) * height].split_at_mut(step * height);
            changes.fill(zero);
            for row in 0..step {
                column[row] = column[row] + changes[row];
                subtract_multiple(&mut changes[row + 1..], column[row], &earlier[row * height + row + 1..]);
            }
            for (x, &change) in column[step..].iter_mut().zip(&changes[step..]) {
                *x = *x + change;
            }
            let mut pivot = step;
            let mut weight = column[step].weight();
            for (row, x) in column.iter().enumerate().skip(step + 1) {
                if x.weight() > weight {
                    std::hint::cold_path();
                    pivot = row;
                    weight = x.weight();
                }
            }
            if pivot != step {
                self.sign = -self.sign;
                for column in 0..width {
                    panel.swap(column * height + step, column * height + pivot);
                }
                for block in [self.matrix, self.sides] {
                    // SAFETY: these are two different rows.
                    unsafe { block.row(start + step).swap_with_slice(block.row(start + pivot)) };
                }
            }
            let column = &mut panel[step * height..(step + 1) * height];
            if column[step].can_divide() {
                column[step].divide(&mut column[step + 1..]);
            }
        }
        for row in 0..height {
            for column in 0..width {
                leaf.set(row, column, panel[column * height + row]);
            }
        }
    }
}
