//! The 64-bit words that compiled code takes its arguments from, and leaves its results in.
//!
//! A number is a word for each of its parts. An array is its buffer, its address, its extents and, unless
//! its type says that it is contiguous, its strides in elements. A result always has its strides.

use anyjit_front::{Form, Group};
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
    /// Those of them that reach Python alone or in tuples, so that nothing looks at their elements on the way.
    bare_arrays: Vec<usize>,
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
        let mut layout = Self { words: 0, arrays: Vec::new(), bare_arrays: Vec::new() };
        find_bare_arrays(form, 0, &mut layout.bare_arrays);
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

    /// The buffers that only bare arrays have.
    pub fn bare_buffers(&self, results: &[u64]) -> Vec<Buffer> {
        let is_bare = |&&at: &&usize| {
            self.arrays.iter().all(|other| results[*other] != results[at] || self.bare_arrays.contains(other))
        };
        self.bare_arrays.iter().filter(is_bare).map(|&at| Buffer(results[at] as usize)).collect()
    }
}

/// `at` is the form's first word.
fn find_bare_arrays(form: &Form, mut at: usize, found: &mut Vec<usize>) {
    let parts = match form {
        Form::Array { .. } => return found.push(at),
        Form::Group(Group::Tuple | Group::Identified | Group::View | Group::Flagged, parts) => parts,
        Form::Choice(forms) => {
            at += 1;
            forms
        }
        _ => return,
    };
    for part in parts {
        find_bare_arrays(part, at, found);
        at += part.holes().into_iter().map(width).sum::<usize>();
    }
}
