//! The Cholesky factor, from a matrix's lower triangle.

use std::ops::Range;

use super::dense::{Dense, LEAF, Number, half};
use crate::routines::product::{Product, multiply_one};
use crate::routines::{Outcome, Team};

/// Says whether the square matrix is positive definite.
pub fn factor<T: Number>(team: Team, matrix: Dense<T>) -> Outcome<bool> {
    let is_definite = factor_columns(team, matrix, 0..matrix.rows)?;
    for row in 0..matrix.rows {
        // SAFETY: each slice is gone at once.
        unsafe { matrix.row(row)[row + 1..].fill(T::default()) }
    }
    Ok(is_definite)
}

/// Works from the diagonal down. Earlier columns have been taken from these.
fn factor_columns<T: Number>(
    team: Team,
    matrix: Dense<T>,
    Range { start, end }: Range<usize>,
) -> Outcome<bool> {
    if end - start <= LEAF {
        return Ok(factor_leaf(matrix.part(start..matrix.rows, start..end)));
    }
    let middle = start + half(end - start);
    if !factor_columns(team, matrix, start..middle)? {
        return Ok(false);
    }
    let known = matrix.part(middle..matrix.rows, start..middle);
    let rest = matrix.part(middle..matrix.rows, middle..end);
    let product = rest.less(known.matrix(), known.matrix().transposed(), known.columns);
    // SAFETY: the two blocks do not overlap, and `known` has a row for each column of the other.
    unsafe { multiply_one(team, &Product { conjugates: true, diagonal: Some(0), ..product })? };
    factor_columns(team, matrix, middle..end)
}

fn factor_leaf<T: Number>(leaf: Dense<T>) -> bool {
    // A column at a time keeps the rows independent, and a band of them stays in the first cache.
    for top in (0..leaf.rows).step_by(LEAF) {
        for column in 0..leaf.columns {
            let mut own = [T::default(); LEAF];
            for (at, x) in own[..column].iter_mut().enumerate() {
                *x = leaf.get(column, at).conjugate();
            }
            let rest =
                |row| (0..column).fold(leaf.get(row, column), |rest, at| rest - leaf.get(row, at) * own[at]);
            if top == 0 {
                let square = rest(column).real();
                if square <= 0.0 {
                    return false;
                }
                leaf.set(column, column, square.sqrt().into());
            }
            let divisor = leaf.get(column, column).real();
            for row in top.max(column + 1)..leaf.rows.min(top + LEAF) {
                leaf.set(row, column, rest(row) / divisor);
            }
        }
    }
    true
}
