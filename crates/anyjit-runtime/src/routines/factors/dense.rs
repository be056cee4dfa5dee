//! Blocks of a dense matrix, and the triangular solve that LU and Cholesky use.

use std::ops::{Add, Div, Mul, Range, Sub};

use faer::MatMut;
use rustfft::num_complex::Complex64;

use crate::routines::operands::Array;
use crate::routines::product::{Matrix, Product, multiply_one};
use crate::routines::{Outcome, Team};

/// A block with no more rows or columns than this is not halved.
pub const LEAF: usize = 8;

pub trait Number:
    Copy
    + Default
    + PartialEq
    + From<f64>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<f64, Output = Self>
{
    const PARTS: usize = size_of::<Self>() / size_of::<f64>();

    fn real(self) -> f64;
    fn conjugate(self) -> Self;
    /// What pivots are chosen by.
    fn weight(self) -> f64;
    fn size(self) -> f64;
    /// A number that is not 0, divided by its size. It is 1 for a real NaN.
    fn direction(self) -> Self;
    fn over(self, divisor: Self) -> Self;

    /// Whether a pivot divides its column. NumPy's NaN does not, so a later pivot of 0 still shows.
    #[inline(always)]
    fn can_divide(self) -> bool {
        self.weight() > 0.0
    }

    /// Divides a row of right sides by this pivot. As in LAPACK, only several go by its reciprocal.
    #[inline(always)]
    fn divide_sides<const M: usize>(self, sides: &mut [Self; M]) {
        match &mut sides[..] {
            [only] => *only = only.over(self),
            several => self.divide(several),
        }
    }

    /// Divides many numbers by this one: by its reciprocal, unless that overflows.
    #[inline(always)]
    fn divide(self, numbers: &mut [Self]) {
        let inverse = Self::from(1.0).over(self);
        if inverse.weight().is_finite() {
            for x in numbers {
                *x = *x * inverse;
            }
        } else {
            for x in numbers {
                *x = x.over(self);
            }
        }
    }
}

impl Number for f64 {
    fn real(self) -> f64 {
        self
    }

    fn conjugate(self) -> Self {
        self
    }

    fn weight(self) -> f64 {
        self.abs()
    }

    fn size(self) -> f64 {
        self.abs()
    }

    fn direction(self) -> Self {
        if self < 0.0 { -1.0 } else { 1.0 }
    }

    fn over(self, divisor: Self) -> Self {
        self / divisor
    }
}

impl Number for Complex64 {
    fn real(self) -> f64 {
        self.re
    }

    fn conjugate(self) -> Self {
        self.conj()
    }

    fn weight(self) -> f64 {
        self.l1_norm()
    }

    fn size(self) -> f64 {
        self.norm()
    }

    fn direction(self) -> Self {
        self / self.norm()
    }

    /// Smith's method, which squares nothing.
    fn over(self, divisor: Self) -> Self {
        let is_flat = divisor.re.abs() >= divisor.im.abs();
        let turn = if is_flat {
            Self::new(1.0, -divisor.im / divisor.re)
        } else {
            Self::new(divisor.re / divisor.im, -1.0)
        };
        self * turn / (divisor * turn).re
    }
}

/// A block whose rows are dense. Whoever makes one vouches that only its copies and parts use that memory.
#[derive(Clone, Copy)]
pub struct Dense<T> {
    start: *mut T,
    pitch: usize,
    pub rows: usize,
    pub columns: usize,
}

impl<T: Number> Dense<T> {
    /// # Safety
    /// The array must be a dense stack of `T`s with this matrix, which nothing else uses meanwhile.
    pub unsafe fn of(array: Array, position: usize) -> Self {
        let rows = array.axis(2).0;
        let columns = array.axis(1).0;
        Self { start: array.stack(2).at::<f64>(position).cast(), pitch: columns, rows, columns }
    }

    pub fn part(self, rows: Range<usize>, columns: Range<usize>) -> Self {
        assert!(rows.end <= self.rows && columns.end <= self.columns);
        let start = self.start.wrapping_add(rows.start * self.pitch + columns.start);
        Self { start, pitch: self.pitch, rows: rows.len(), columns: columns.len() }
    }

    pub fn band(self, rows: Range<usize>) -> Self {
        self.part(rows, 0..self.columns)
    }

    /// # Safety
    /// Nothing else may use the row while the slice is in use.
    #[inline(always)]
    pub unsafe fn row<'a>(self, row: usize) -> &'a mut [T] {
        assert!(row < self.rows);
        // SAFETY: the block has this row.
        unsafe { std::slice::from_raw_parts_mut(self.start.add(row * self.pitch), self.columns) }
    }

    #[inline(always)]
    pub fn get(self, row: usize, column: usize) -> T {
        // SAFETY: the slice is gone at once.
        unsafe { self.row(row)[column] }
    }

    #[inline(always)]
    pub fn set(self, row: usize, column: usize, value: T) {
        // SAFETY: the slice is gone at once.
        unsafe { self.row(row)[column] = value }
    }

    pub fn diagonal(self) -> impl Iterator<Item = T> + Clone {
        (0..self.rows).map(move |at| self.get(at, at))
    }

    /// # Safety
    /// The source must have this block's shape and type, and lie apart from it.
    pub unsafe fn fill(self, source: Matrix<f64>) {
        for row in 0..self.rows {
            // SAFETY: each slice is gone at once, and the caller vouches for the source.
            unsafe {
                for (column, x) in self.row(row).iter_mut().enumerate() {
                    *x = *source.at(row, column).cast();
                }
            }
        }
    }

    /// # Safety
    /// Nothing else may use the block while the slice is in use.
    pub unsafe fn numbers<'a>(self) -> &'a mut [T] {
        assert!(self.pitch == self.columns);
        // SAFETY: the rows follow each other with no gap.
        unsafe { std::slice::from_raw_parts_mut(self.start, self.rows * self.columns) }
    }

    /// The matrix whose columns are this block's rows.
    ///
    /// # Safety
    /// Nothing else may use the block while the matrix is in use.
    pub unsafe fn transposed<'a>(self) -> MatMut<'a, T> {
        // SAFETY: the caller lends the block.
        MatMut::from_column_major_slice_mut(unsafe { self.numbers() }, self.columns, self.rows)
    }

    pub fn matrix(self) -> Matrix<f64> {
        Matrix::new(self.start.cast(), (self.pitch * T::PARTS) as isize, T::PARTS as isize)
    }

    /// The product that takes `left @ right` from this block.
    pub fn less(self, left: Matrix<f64>, right: Matrix<f64>, depth: usize) -> Product<f64> {
        let product = Product::new([self.matrix(), left, right], [self.rows, self.columns, depth], T::PARTS);
        Product { scale: -1.0, adds: true, ..product }
    }
}

/// Where to cut an extent, so that the first part is whole leaves.
pub fn half(extent: usize) -> usize {
    (extent / 2).next_multiple_of(LEAF)
}

#[derive(Clone, Copy, PartialEq)]
pub enum Triangle {
    /// With ones on its diagonal, whatever is stored there.
    Lower,
    Upper,
}

/// Replaces the sides by the solutions for one triangle of a square.
///
/// # Safety
/// The blocks must have equally many rows, and not overlap.
pub unsafe fn substitute<T: Number>(
    team: Team,
    triangle: Triangle,
    square: Dense<T>,
    sides: Dense<T>,
) -> Outcome {
    let size = square.rows;
    let is_lower = triangle == Triangle::Lower;
    // SAFETY: the rows and the bands that are used together are different ones.
    unsafe {
        if size > LEAF {
            let top = 0..half(size);
            let bottom = half(size)..size;
            let (first, second) = if is_lower { (top, bottom) } else { (bottom, top) };
            let known = sides.band(first.clone());
            let rest = sides.band(second.clone());
            substitute(team, triangle, square.part(first.clone(), first.clone()), known)?;
            multiply_one(
                team,
                &rest.less(square.part(second.clone(), first).matrix(), known.matrix(), known.rows),
            )?;
            return substitute(team, triangle, square.part(second.clone(), second), rest);
        }
        for step in 0..size {
            let (row, known) = if is_lower { (step, 0..step) } else { (size - 1 - step, size - step..size) };
            let target = sides.row(row);
            for other in known {
                subtract_multiple(target, square.get(row, other), sides.row(other));
            }
            if !is_lower {
                let divisor = square.get(row, row);
                if target.len() > LEAF {
                    divisor.divide(target);
                } else {
                    for x in target {
                        *x = x.over(divisor);
                    }
                }
            }
        }
    }
    Ok(())
}

#[inline(always)]
pub fn subtract_multiple<T: Number>(target: &mut [T], factor: T, source: &[T]) {
    for (x, &y) in target.iter_mut().zip(source) {
        *x = *x - factor * y;
    }
}
