//! Eigenvalues of a Hermitian matrix, and singular values, by `faer` on one thread.
//!
//! `faer` keeps a matrix by columns, so each row of a block here is one of its columns.

use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};

use faer::dyn_stack::{MemStack, StackReq};
use faer::linalg::evd::{self, ComputeEigenvectors};
use faer::linalg::svd::{self, ComputeSvdVectors, SvdParams};
use faer::traits::ComplexField;
use faer::{Auto, ColMut, Par};

use super::dense::{Dense, Number};
use crate::routines::scratch::Scratch;
use crate::routines::{Outcome, Team};

/// Finds the eigenvalues in rising order, and the vectors if there is room for any. Says whether it converged.
///
/// # Safety
/// Nothing else may use the blocks meanwhile.
pub unsafe fn diagonalise<T: Number + ComplexField>(
    team: Team,
    columns: Dense<T>,
    values: &mut [f64],
    vectors: Dense<T>,
) -> Outcome<bool> {
    // SAFETY: the blocks are different arrays, which the caller has lent us.
    let (numbers, vectors) = unsafe { (columns.numbers(), vectors.transposed()) };
    if let [only] = numbers {
        // LAPACK returns even a NaN or an infinity here.
        values[0] = Number::real(*only);
        return Ok(true);
    }
    let Some(scale) = normalise(numbers) else { return Ok(false) };
    // SAFETY: `numbers` is no longer in use.
    let matrix = unsafe { columns.transposed() };
    let vectors = (vectors.nrows() > 0).then_some(vectors);
    let wanted = if vectors.is_some() { ComputeEigenvectors::Yes } else { ComputeEigenvectors::No };
    let needed = evd::self_adjoint_evd_scratch::<T>(values.len(), wanted, Par::Seq, Default::default());
    find_values(team, values, scale, needed, |found, stack| {
        let found = found.as_diagonal_mut();
        evd::self_adjoint_evd(matrix.as_ref(), found, vectors, Par::Seq, stack, Default::default()).is_ok()
    })
}

/// Finds a tall matrix's singular values in falling order, and as many vectors as there is room for.
/// Says whether it converged.
///
/// # Safety
/// Nothing else may use the blocks meanwhile.
pub unsafe fn decompose<T: Number + ComplexField>(
    team: Team,
    columns: Dense<T>,
    values: &mut [f64],
    [left, right]: [Dense<T>; 2],
) -> Outcome<bool> {
    // SAFETY: the caller has lent us the block.
    let Some(scale) = normalise(unsafe { columns.numbers() }) else { return Ok(false) };
    // SAFETY: the blocks are different arrays, which the caller has lent us.
    let (matrix, left, right) = unsafe { (columns.transposed(), left.transposed(), right.transposed()) };
    let wanted = match left.ncols() {
        0 => ComputeSvdVectors::No,
        count if count == values.len() => ComputeSvdVectors::Thin,
        _ => ComputeSvdVectors::Full,
    };
    let vectors = (wanted != ComputeSvdVectors::No).then_some((left, right));
    let (left, right) = vectors.unzip();
    let params = SvdParams {
        // A tall matrix would first go through `faer`'s QR, which skips nearly dependent columns, and so
        // blurs the small singular values.
        qr_ratio_threshold: f64::INFINITY,
        // Its divide and conquer gives wrong or unsorted values where many are equal, as in a projection.
        recursion_threshold: usize::MAX,
        ..<SvdParams as Auto<T>>::auto()
    };
    let needed =
        svd::svd_scratch::<T>(matrix.nrows(), matrix.ncols(), wanted, wanted, Par::Seq, params.into());
    find_values(team, values, scale, needed, |found, stack| {
        svd::svd(matrix.as_ref(), found.as_diagonal_mut(), left, right, Par::Seq, stack, params.into())
            .is_ok()
    })
}

/// Divides by a power of two that brings the largest number near 1, since `faer` squares them.
/// Gives that power, or `None` if a number is not finite.
fn normalise<T: Number>(numbers: &mut [T]) -> Option<f64> {
    const EXPONENT_BITS: u64 = 0x7ff << 52;
    let mut largest = f64::MIN_POSITIVE;
    for &number in numbers.iter() {
        // The halves of finite parts have a finite sum.
        let size = (number / 2.0).weight();
        if !size.is_finite() {
            return None;
        }
        largest = largest.max(size);
    }
    let scale = f64::from_bits(largest.to_bits() & EXPONENT_BITS);
    for number in numbers {
        *number = *number / scale;
    }
    Some(scale)
}

/// Gives `solve` its working memory and a place for the values, which it then scales back.
fn find_values<T: Number + ComplexField>(
    team: Team,
    values: &mut [f64],
    scale: f64,
    needed: StackReq,
    solve: impl FnOnce(ColMut<T>, &mut MemStack) -> bool,
) -> Outcome<bool> {
    let bytes = needed.and(StackReq::new::<T>(values.len())).unaligned_bytes_required();
    let mut scratch = Scratch::default();
    let start = scratch.room::<MaybeUninit<u8>>(team, bytes)?;
    // SAFETY: the scratch has this many bytes, and outlives the slice.
    let stack = MemStack::new(unsafe { std::slice::from_raw_parts_mut(start, bytes) });
    let (mut found, stack) = stack.make_with(values.len(), |_| T::default());
    // A panic cannot unwind through compiled code, so it would end the process.
    let outcome = catch_unwind(AssertUnwindSafe(|| solve(ColMut::from_slice_mut(&mut found), stack)));
    for (value, &found) in values.iter_mut().zip(found.iter()) {
        *value = Number::real(found) * scale;
    }
    Ok(outcome.unwrap_or(false))
}
