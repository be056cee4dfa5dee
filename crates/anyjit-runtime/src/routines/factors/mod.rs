//! LU and Cholesky factorisations of dense matrices of doubles, in place.
//!
//! Each halves its matrix again and again, so that nearly all the arithmetic is in products.

mod cholesky;
mod dense;
mod lu;

use rustfft::num_complex::Complex64;

use super::{Operands, Outcome, Team};
use dense::Dense;

/// Takes a stack of square matrices, a stack of right sides, a dense int64 for each, and the dtype.
///
/// The matrices become their LU factors, and the integers the signs of the permutations. The sides become
/// the solutions, which mean nothing where there is a 0 on the diagonal.
pub unsafe fn eliminate(team: Team, mut operands: Operands) -> Outcome {
    let (matrices, sides) = (operands.array(), operands.array());
    let signs = operands.array_of_rank(matrices.shape.len() - 2);
    let is_complex = operands.dtype().0 == b'c';
    // SAFETY: the arrays are dense and have this dtype, and each matrix goes to one thread.
    each_matrix(team, signs.size(), matrices.axis(1).0 + sides.axis(1).0 / 2, &|team, at| unsafe {
        *signs.at::<i64>(at) = match is_complex {
            true => lu::solve::<Complex64>(team, Dense::of(matrices, at), Dense::of(sides, at))?,
            false => lu::solve::<f64>(team, Dense::of(matrices, at), Dense::of(sides, at))?,
        };
        Ok(())
    })
}

/// Takes a stack of square matrices, a dense int64 for each, and the dtype.
///
/// Each matrix that is positive definite becomes its lower factor, and its integer 1. The others' become 0.
pub unsafe fn cholesky(team: Team, mut operands: Operands) -> Outcome {
    let matrices = operands.array();
    let verdicts = operands.array_of_rank(matrices.shape.len() - 2);
    let is_complex = operands.dtype().0 == b'c';
    // SAFETY: the arrays are dense and have this dtype, and each matrix goes to one thread.
    each_matrix(team, verdicts.size(), matrices.axis(1).0, &|team, at| unsafe {
        *verdicts.at::<i64>(at) = i64::from(match is_complex {
            true => cholesky::factor::<Complex64>(team, Dense::of(matrices, at))?,
            false => cholesky::factor::<f64>(team, Dense::of(matrices, at))?,
        });
        Ok(())
    })
}

fn each_matrix(
    team: Team,
    count: usize,
    size: usize,
    work: &(dyn Fn(Team, usize) -> Outcome + Sync),
) -> Outcome {
    let is_shared = count < team.size();
    let (outer, inner) = if is_shared { (team.alone(), team) } else { (team, team.alone()) };
    outer.share(count, (size + 4).saturating_pow(3) / 4, &|mut range| {
        range.try_for_each(|at| work(inner, at).and_then(|()| team.poll()))
    })
}
