//! The 64-bit words that compiled code takes its arguments from, and leaves its results in.
//!
//! A number is a word for each of its parts. An array is its buffer, its address, its extents and, unless
//! its type says that it is contiguous, its strides in elements. A result always has its strides.

use anyjit_front::Form;
use anyjit_ir::Layout;
use anyjit_runtime::Buffer;
use numpy::PyUntypedArrayMethods;
use pyo3::prelude::*;
use smallvec::SmallVec;

use crate::values::layers::Leaf;
use crate::values::results::width;

/// The arguments, and then the results.
#[derive(Default)]
pub struct Words {
    all: SmallVec<[u64; 32]>,
    arguments: usize,
}

pub struct ResultLayout {
    pub words: usize,
    /// The first word of each array.
    arrays: Vec<usize>,
}

impl Words {
    /// Fills them in place, because moving a value of this size shows in the time of a call.
    ///
    /// `params` has the form of each leaf, and `containers` the buffer of each container.
    #[inline(always)]
    pub fn pack(
        &mut self,
        leaves: &[Leaf],
        params: &[Form],
        containers: &[Buffer],
        result: &ResultLayout,
    ) -> PyResult<()> {
        let words = &mut self.all;
        let mut containers = containers.iter();
        let mut arrays = 0;
        for (at, leaf) in leaves.iter().enumerate() {
            match (leaf, params.get(at)) {
                (Leaf::Number(number), Some(&Form::Number { dtype, .. })) if dtype != number.dtype => {
                    words.extend_from_slice(number.convert(dtype)?.words())
                }
                (Leaf::Number(number), _) => number.words().iter().for_each(|&word| words.push(word)),
                // A handle is an array with no axes, whose address is not used.
                (Leaf::Container(_), _) => {
                    if let Some(buffer) = containers.next() {
                        words.extend([buffer.0 as u64; 2]);
                    }
                }
                (Leaf::Array(array), param) => {
                    words.push(Buffer::of_argument(arrays).0 as u64);
                    words.push(array.address() as u64);
                    for &extent in array.object.shape().iter() {
                        words.push(extent as u64);
                    }
                    let passed_as = if let Some(Form::Array { ty, .. }) = param { ty } else { &array.ty };
                    if passed_as.layout == Layout::Strided {
                        words.extend(array.strides_in_parts());
                    }
                    arrays += 1;
                }
            }
        }
        self.arguments = words.len();
        for _ in 0..result.words {
            words.push(0);
        }
        Ok(())
    }

    #[inline(always)]
    pub fn split(&mut self) -> (&[u64], &mut [u64]) {
        let (arguments, results) = self.all.split_at_mut(self.arguments);
        (arguments, results)
    }

    #[inline(always)]
    pub fn results(&self) -> &[u64] {
        &self.all[self.arguments..]
    }
}

impl ResultLayout {
    pub fn of(form: &Form) -> Self {
        let mut layout = Self { words: 0, arrays: Vec::new() };
        for hole in form.holes() {
            if hole.is_array() {
                layout.arrays.push(layout.words);
            }
            layout.words += width(hole);
        }
        layout
    }

    pub fn buffers(&self, results: &[u64]) -> impl Iterator<Item = Buffer> {
        self.arrays.iter().map(|&at| Buffer(results[at] as usize))
    }
}
