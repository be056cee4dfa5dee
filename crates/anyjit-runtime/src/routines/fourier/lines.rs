//! Copies lines between an array of any strides and precision, and the dense doubles that a plan takes.

use std::ops::Range;

use crate::routines::operands::{Array, Dtype};

/// Lines that lie across memory are copied this many at a time, so that each cache line is fetched once.
pub const GROUP: usize = 8;

/// A group of dense lines of doubles.
#[derive(Clone, Copy)]
pub struct Block {
    pub start: *mut f64,
    pub pitch: usize,
    pub parts: usize,
}

#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub array: Array<'a>,
    pub parts: usize,
    pub is_single: bool,
}

impl<'a> Side<'a> {
    pub fn new(array: Array<'a>, (kind, bytes): Dtype) -> Self {
        let parts = if kind == b'c' { 2 } else { 1 };
        Self { array, parts, is_single: usize::from(bytes) == 4 * parts }
    }

    pub fn is_dense(&self) -> bool {
        self.array.axis(1).1 == self.parts as isize
    }

    /// Fills `length` numbers of each of the block's lines.
    pub unsafe fn load(&self, lines: Range<usize>, block: Block, length: usize, sign: f64) {
        let count = length.min(self.array.axis(1).0);
        macro_rules! load {
            ($real:ty) => {
                match (self.parts, block.parts) {
                    (1, 1) => self.pair(&lines, block, count, |from: *mut [$real; 1], to| {
                        *to = [f64::from((*from)[0])]
                    }),
                    (1, _) => self.pair(&lines, block, count, |from: *mut [$real; 1], to| {
                        *to = [f64::from((*from)[0]), 0.0]
                    }),
                    _ => self.pair(&lines, block, count, |from: *mut [$real; 2], to| {
                        *to = [f64::from((*from)[0]), sign * f64::from((*from)[1])]
                    }),
                }
            };
        }
        // SAFETY: both sides have these lines, and the parts that are matched.
        unsafe {
            if self.is_single {
                load!(f32)
            } else {
                load!(f64)
            }
            for at in 0..if count < length { lines.len() } else { 0 } {
                let rest = block.start.add(at * block.pitch + count * block.parts);
                rest.write_bytes(0, (length - count) * block.parts);
            }
        }
    }

    /// The block may be the array's own line.
    pub unsafe fn store(&self, lines: Range<usize>, block: Block, [real, imag]: [f64; 2]) {
        let count = self.array.axis(1).0;
        macro_rules! store {
            ($real:ty) => {
                match self.parts {
                    1 => self.pair(&lines, block, count, |to, from: *mut [f64; 1]| {
                        *to = [((*from)[0] * real) as $real]
                    }),
                    _ => self.pair(&lines, block, count, |to, from: *mut [f64; 2]| {
                        *to = [((*from)[0] * real) as $real, ((*from)[1] * imag) as $real]
                    }),
                }
            };
        }
        // SAFETY: both sides have these lines, with the same parts.
        unsafe { if self.is_single { store!(f32) } else { store!(f64) } }
    }

    /// Calls `copy` with the addresses of each number in the array and in the block.
    fn pair<T, const OWN: usize, const OTHER: usize>(
        &self,
        lines: &Range<usize>,
        block: Block,
        count: usize,
        copy: impl Fn(*mut [T; OWN], *mut [f64; OTHER]),
    ) {
        let stack = self.array.stack(1);
        let stride = self.array.axis(1).1;
        let mut starts = [std::ptr::null_mut(); GROUP];
        let starts = &mut starts[..lines.len()];
        for (start, line) in starts.iter_mut().zip(lines.clone()) {
            *start = stack.at::<T>(line);
        }
        let in_block =
            |line: usize, at: usize| block.start.wrapping_add(line * block.pitch + at * OTHER).cast();
        if self.is_dense() {
            for (line, start) in starts.iter().enumerate() {
                for at in 0..count {
                    copy(start.wrapping_add(at * OWN).cast(), in_block(line, at));
                }
            }
            return;
        }
        for at in 0..count {
            for (line, start) in starts.iter().enumerate() {
                copy(start.wrapping_offset(at as isize * stride).cast(), in_block(line, at));
            }
        }
    }
}
