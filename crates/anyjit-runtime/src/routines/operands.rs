//! Reads the words that compiled code passes to a routine. `lib/routines.py` writes them.

use super::product::Matrix;

/// The operands that have not been read yet. Every number among them is 8 bytes wide.
pub struct Operands<'a> {
    words: &'a [i64],
    /// That of the routine's main arrays.
    rank: usize,
}

/// Strides count real parts, so a dense complex axis has stride 2.
#[derive(Clone, Copy)]
pub struct Array<'a> {
    pub address: usize,
    pub shape: &'a [i64],
    pub strides: &'a [i64],
}

/// A dtype's kind, as NumPy's letter, and its size in bytes.
pub type Dtype = (u8, u8);

impl<'a> Operands<'a> {
    /// The last two words are the rank, and whether threads may be used.
    pub fn new(words: &'a [i64]) -> (Self, bool) {
        let (words, last) = words.split_at(words.len() - 2);
        (Self { words, rank: last[0] as usize }, last[1] != 0)
    }

    fn take(&mut self, count: usize) -> &'a [i64] {
        let taken;
        (taken, self.words) = self.words.split_at(count);
        taken
    }

    pub fn array(&mut self) -> Array<'a> {
        self.array_of_rank(self.rank)
    }

    pub fn array_of_rank(&mut self, rank: usize) -> Array<'a> {
        let address = self.take(2)[1] as usize;
        Array { address, shape: self.take(rank), strides: self.take(rank) }
    }

    /// That of the next array.
    pub fn buffer(&self) -> crate::Buffer {
        crate::Buffer(self.words[0] as usize)
    }

    pub fn integer(&mut self) -> i64 {
        self.take(1)[0]
    }

    pub fn dtype(&mut self) -> Dtype {
        let code = self.integer();
        ((code >> 8) as u8, code as u8)
    }
}

impl Array<'_> {
    /// The extent and the stride of an axis, where 1 is the last.
    pub fn axis(&self, from_end: usize) -> (usize, isize) {
        let at = self.shape.len() - from_end;
        (self.shape[at] as usize, self.strides[at] as isize)
    }

    /// The stack of the lines (`inner` is 1) or the matrices (2) along the last axes.
    pub fn stack(&self, inner: usize) -> Self {
        let rank = self.shape.len() - inner;
        Self { address: self.address, shape: &self.shape[..rank], strides: &self.strides[..rank] }
    }

    /// The matrix along the last two axes, by its position in the stack. `T` is a real part.
    #[inline(always)]
    pub fn matrix<T>(&self, position: usize) -> Matrix<T> {
        Matrix::new(self.stack(2).at(position), self.axis(2).1, self.axis(1).1)
    }

    pub fn size(&self) -> usize {
        self.shape.iter().product::<i64>() as usize
    }

    /// Where an element is, by its position in C order. `T` is a real part.
    pub fn at<T>(&self, mut position: usize) -> *mut T {
        let mut offset = 0;
        for (&extent, &stride) in self.shape.iter().zip(self.strides).skip(1).rev() {
            offset += (position % extent as usize) as i64 * stride;
            position /= extent as usize;
        }
        offset += position as i64 * self.strides.first().unwrap_or(&0);
        (self.address as *mut T).wrapping_offset(offset as isize)
    }
}
