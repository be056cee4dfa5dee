//! Gaussian elimination for a size that is a constant, so that the matrix stays in registers.

use std::array::from_fn;

use super::dense::Number;
use super::systems::Factors;
use crate::routines::product::Matrix;

pub struct Small<T, const N: usize> {
    /// The lower factor, less its diagonal of ones, and the upper.
    both: [[T; N]; N],
    /// Where each row came from.
    order: [usize; N],
    sign: f64,
}

#[allow(clippy::needless_range_loop)]
impl<T: Number, const N: usize> Small<T, N> {
    /// It rounds as the leaves of `lu` do.
    #[inline(always)]
    fn factor_column(&mut self, step: usize) {
        let a = &mut self.both;
        for row in 1..N {
            let mut change = T::default();
            for earlier in 0..row.min(step) {
                change = change - a[earlier][step] * a[row][earlier];
            }
            a[row][step] = a[row][step] + change;
        }
        let mut pivot = step;
        let mut weight = a[step][step].weight();
        for row in step + 1..N {
            if a[row][step].weight() > weight {
                pivot = row;
                weight = a[row][step].weight();
            }
        }
        for row in step + 1..N {
            if row == pivot {
                (a[step], a[row]) = (a[row], a[step]);
                (self.order[step], self.order[row]) = (self.order[row], self.order[step]);
                self.sign = -self.sign;
            }
        }
        if a[step][step].can_divide() {
            let mut column: [T; N] = from_fn(|row| a[row][step]);
            a[step][step].divide(&mut column[step + 1..]);
            for row in step + 1..N {
                a[row][step] = column[row];
            }
        }
    }

    /// The solutions for sides whose rows are already in `order`.
    #[inline(always)]
    fn substitute<const M: usize>(&self, mut sides: [[T; M]; N]) -> [[T; M]; N] {
        let take = |sides: &mut [[T; M]; N], row: usize, known: usize| {
            for column in 0..M {
                sides[row][column] = sides[row][column] - self.both[row][known] * sides[known][column];
            }
        };
        for row in 1..N {
            for known in 0..row {
                take(&mut sides, row, known);
            }
        }
        for row in (0..N).rev() {
            for known in row + 1..N {
                take(&mut sides, row, known);
            }
            self.both[row][row].divide_sides(&mut sides[row]);
        }
        sides
    }
}

impl<T: Number, const N: usize> Factors<T> for Small<T, N> {
    #[inline(always)]
    fn new(_: usize) -> Self {
        Self { both: [[T::default(); N]; N], order: [0; N], sign: 1.0 }
    }

    #[inline(always)]
    unsafe fn factor(&mut self, matrix: Matrix<f64>) {
        for (row, line) in self.both.iter_mut().enumerate() {
            for (column, x) in line.iter_mut().enumerate() {
                // SAFETY: the caller vouches for the matrix.
                *x = unsafe { *matrix.at(row, column).cast() };
            }
        }
        self.order = from_fn(|row| row);
        self.sign = 1.0;
        // The optimiser would not write out so long a loop, and a variable index keeps the matrix in memory.
        macro_rules! steps {
            ($($step:literal),*) => {$(
                if $step < N {
                    self.factor_column($step);
                }
            )*};
        }
        const { assert!(N <= 4) };
        steps!(0, 1, 2, 3);
    }

    #[inline(always)]
    fn sign(&self) -> f64 {
        self.sign
    }

    #[inline(always)]
    fn pivots(&self) -> impl Iterator<Item = T> + Clone {
        (0..N).map(|step| self.both[step][step])
    }

    #[inline(always)]
    unsafe fn invert(&self, inverse: Matrix<f64>) {
        let mut sides = [[T::default(); N]; N];
        for (line, row) in sides.iter_mut().zip(self.order) {
            *line = from_fn(|column| T::from(f64::from(row == column)));
        }
        // SAFETY: the inverse is dense.
        unsafe { *inverse.start.cast() = self.substitute(sides) }
    }

    #[inline(always)]
    unsafe fn solve(&self, sides: Matrix<f64>, solutions: Matrix<f64>, columns: usize) {
        for column in 0..columns {
            // SAFETY: both matrices have `N` rows and this column.
            unsafe {
                let side = self.order.map(|row| [*sides.at(row, column).cast::<T>()]);
                for (row, [x]) in self.substitute(side).into_iter().enumerate() {
                    *solutions.at(row, column).cast() = x;
                }
            }
        }
    }
}
