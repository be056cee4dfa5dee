//! Gaussian elimination on the stack, with rows that are padded to a constant width so that they are vectors.

use std::array::from_fn;
use std::hint::{cold_path, select_unpredictable};

use super::dense::Number;
use super::systems::Factors;
use crate::routines::product::Matrix;
use crate::widest::with_widest_vectors;

/// Rows stay where they came, and `order` lists them. Places outside a factor's triangle hold anything.
#[repr(C, align(64))]
pub struct Padded<T, const W: usize> {
    /// The matrix, until each element becomes the lower factor's.
    lower: [[T; W]; W],
    /// The sum of the changes to each row, until it becomes the upper factor's.
    upper: [[T; W]; W],
    order: [usize; W],
    size: usize,
    sign: f64,
}

impl<T: Number, const W: usize> Padded<T, W> {
    /// It rounds as the leaves of `lu` do.
    #[inline(always)]
    fn eliminate(&mut self) {
        let size = self.size.min(W);
        let Self { lower, upper, order, sign, .. } = self;
        let mut column = [T::default(); W];
        let mut swaps = 0;
        upper[..size].fill([T::default(); W]);
        for step in 0..size {
            // Each step waits for the last, so the pivot and its row are kept out of memory.
            let mut place = step;
            let mut own = order[step];
            let mut pivot = lower[own][step] + upper[own][step];
            let mut weight = pivot.weight();
            column[own] = pivot;
            for (at, &row) in order[..size].iter().enumerate().skip(step + 1) {
                let x = lower[row][step] + upper[row][step];
                let is_larger = x.weight() > weight;
                column[row] = x;
                place = select_unpredictable(is_larger, at, place);
                own = select_unpredictable(is_larger, row, own);
                pivot = select_unpredictable(is_larger, x, pivot);
                weight = if is_larger { x.weight() } else { weight };
            }
            let mut top = upper[own];
            for (change, &x) in top.iter_mut().zip(&lower[own]) {
                *change = x + *change;
            }
            let mut inverse = T::from(1.0).over(pivot);
            if !inverse.weight().is_finite() {
                cold_path();
                inverse = T::from(1.0);
                if pivot.can_divide() {
                    pivot.divide(&mut column);
                }
            }
            let displaced = order[step];
            for &row in &order[step + 1..size] {
                let row = select_unpredictable(row == own, displaced, row);
                let factor = column[row] * inverse;
                lower[row][step] = factor;
                take_multiple(&mut upper[row], factor, &top);
            }
            upper[own] = top;
            (order[place], order[step]) = (displaced, own);
            swaps += usize::from(place != step);
        }
        *sign = if swaps.is_multiple_of(2) { 1.0 } else { -1.0 };
    }

    /// Replaces sides, whose rows are in `order`, by their solutions.
    fn substitute<const M: usize>(&self, sides: &mut [[T; M]; W]) {
        with_widest_vectors(
            #[inline(always)]
            || {
                let size = self.size.min(W);
                for at in 1..size {
                    let mut rest = sides[at];
                    for (&factor, known) in self.lower[self.order[at]].iter().zip(&sides[..at]) {
                        take_multiple(&mut rest, factor, known);
                    }
                    sides[at] = rest;
                }
                for at in (0..size).rev() {
                    let factors = &self.upper[self.order[at]];
                    let mut rest = sides[at];
                    for known in (at + 1..size).rev() {
                        take_multiple(&mut rest, factors[known], &sides[known]);
                    }
                    factors[at].divide_sides(&mut rest);
                    sides[at] = rest;
                }
            },
        );
    }

    /// Solves for `M` columns at a time. `side(row, column)` is an element of the right sides.
    ///
    /// # Safety
    /// The solutions must have the matrix's rows and these columns.
    #[inline(always)]
    unsafe fn solve_by<const M: usize>(
        &self,
        side: impl Fn(usize, usize) -> T,
        solutions: Matrix<f64>,
        columns: usize,
    ) {
        let mut sides = [[T::default(); M]; W];
        for first in (0..columns).step_by(M) {
            let width = M.min(columns - first);
            for (line, &row) in sides.iter_mut().zip(&self.order[..self.size]) {
                for (column, x) in line[..width].iter_mut().enumerate() {
                    *x = side(row, first + column);
                }
            }
            self.substitute(&mut sides);
            for (row, line) in sides[..self.size].iter().enumerate() {
                // SAFETY: the caller vouches for the solutions, whose rows are dense.
                unsafe {
                    solutions.at(row, first).cast::<T>().copy_from_nonoverlapping(line.as_ptr(), width)
                };
            }
        }
    }
}

#[inline(always)]
fn take_multiple<T: Number, const M: usize>(target: &mut [T; M], factor: T, source: &[T; M]) {
    let mut result = *target;
    for (x, y) in result.iter_mut().zip(*source) {
        *x = *x - factor * y;
    }
    *target = result;
}

impl<T: Number, const W: usize> Factors<T> for Padded<T, W> {
    #[inline(always)]
    fn new(size: usize) -> Self {
        let zeros = || [[T::default(); W]; W];
        Self { size, lower: zeros(), upper: zeros(), order: [0; W], sign: 1.0 }
    }

    unsafe fn factor(&mut self, matrix: Matrix<f64>) {
        for (row, line) in self.lower[..self.size].iter_mut().enumerate() {
            for (column, x) in line[..self.size].iter_mut().enumerate() {
                // SAFETY: the caller vouches for the matrix.
                *x = unsafe { *matrix.at(row, column).cast() };
            }
        }
        self.order = from_fn(|row| row);
        with_widest_vectors(
            #[inline(always)]
            || self.eliminate(),
        );
    }

    fn sign(&self) -> f64 {
        self.sign
    }

    fn pivots(&self) -> impl Iterator<Item = T> + Clone {
        (0..self.size).map(|step| self.upper[self.order[step]][step])
    }

    unsafe fn invert(&self, inverse: Matrix<f64>) {
        // SAFETY: the caller vouches for the inverse.
        unsafe { self.solve_by::<W>(|row, column| T::from(f64::from(row == column)), inverse, self.size) }
    }

    unsafe fn solve(&self, sides: Matrix<f64>, solutions: Matrix<f64>, columns: usize) {
        // SAFETY: the caller vouches for both matrices.
        unsafe {
            let side = |row, column| *sides.at(row, column).cast();
            match columns {
                1 => self.solve_by::<1>(side, solutions, columns),
                _ => self.solve_by::<W>(side, solutions, columns),
            }
        }
    }
}
