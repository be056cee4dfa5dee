//! Strings as vectors of code points and `bytes` as vectors of bytes, and back.

use anyjit_ir::{ArrayType, DType};
use anyjit_runtime::Owned;
use pyo3::exceptions::PyMemoryError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};
use pyo3::{IntoPyObjectExt, ffi};

use super::arrays::{Array, View};
use super::results::Allocation;

/// The bytes in one block of an arena.
const BLOCK: usize = 1 << 18;

/// A read-only vector for a string, or for `bytes`, which are not copied.
pub fn elements_of<'py>(value: &Bound<'py, PyAny>) -> PyResult<Array<'py>> {
    if let Ok(bytes) = value.cast::<PyBytes>() {
        return vector_over(value, bytes.as_bytes().as_ptr().addr(), DType::U8, bytes.as_bytes().len());
    }
    let text = value.cast::<PyString>()?;
    let vector = new_vector(value.py(), DType::U32, length_of(text))?;
    // SAFETY: the vector is new, and has room for each code point.
    unsafe { copy_code_points(text, vector.address())? };
    Ok(vector)
}

/// A subclass's `__len__` has no say.
fn length_of(text: &Bound<PyString>) -> usize {
    // SAFETY: it is a live string.
    unsafe { ffi::PyUnicode_GetLength(text.as_ptr()) as usize }
}

/// # Safety
/// There must be room for all of them at the address, which nothing else may be using.
unsafe fn copy_code_points(text: &Bound<PyString>, address: usize) -> PyResult<()> {
    // SAFETY: the caller vouches for the room.
    let copied =
        unsafe { ffi::PyUnicode_AsUCS4(text.as_ptr(), address as *mut u32, length_of(text) as isize, 0) };
    if copied.is_null() { Err(PyErr::fetch(text.py())) } else { Ok(()) }
}

fn new_vector(py: Python, dtype: DType, length: usize) -> PyResult<Array> {
    // The runtime reuses large blocks, whose fresh pages would cost more than the copy.
    let memory = Owned::allocate(length * dtype.bytes() as usize);
    let (memory, address) =
        memory.ok_or_else(|| PyMemoryError::new_err("there is no room to copy a string"))?;
    vector_over(&Allocation(memory).into_bound_py_any(py)?, address, dtype, length)
}

fn vector_over<'py>(
    owner: &Bound<'py, PyAny>,
    address: usize,
    dtype: DType,
    length: usize,
) -> PyResult<Array<'py>> {
    let view = View::from_words(ArrayType::dense(dtype, 1), false, &[address as u64, length as u64, 1]);
    // SAFETY: the owner has these elements, and nothing else can resize it.
    Array::new(unsafe { view.into_array(owner.py(), Some(owner.clone())) }?.cast()?)
}

/// The string with these code points, or for `U8` the `bytes`.
///
/// # Safety
/// The elements must be live, unless there are none.
pub unsafe fn from_elements(
    py: Python,
    dtype: DType,
    address: usize,
    length: usize,
) -> PyResult<Bound<PyAny>> {
    let length = length as isize;
    // SAFETY: the caller vouches for the elements, which both calls copy.
    unsafe {
        let made = match dtype {
            DType::U8 => ffi::PyBytes_FromStringAndSize(address as *const _, length),
            _ => {
                ffi::PyUnicode_FromKindAndData(ffi::PyUnicode_4BYTE_KIND as i32, address as *const _, length)
            }
        };
        Bound::from_owned_ptr_or_err(py, made)
    }
}

/// Holds the text in a call's containers, in a few large vectors that count among its arguments.
#[derive(Default)]
pub struct Arena {
    /// For bytes and for code points, the vector that is being filled, and the addresses that are left of it.
    blocks: [Option<(usize, std::ops::Range<usize>)>; 2],
}

impl Arena {
    /// Copies some text. Gives its vector's position among `arrays`, its address and its length, unless it is not
    /// text of this dtype.
    pub fn add<'py>(
        &mut self,
        value: &Bound<'py, PyAny>,
        dtype: DType,
        arrays: &mut Vec<Array<'py>>,
    ) -> PyResult<Option<(usize, usize, usize)>> {
        let (bytes, text) = (value.cast::<PyBytes>().ok(), value.cast::<PyString>().ok());
        let length = match (dtype, bytes, text) {
            (DType::U8, Some(bytes), _) => bytes.as_bytes().len(),
            (DType::U32, _, Some(text)) => length_of(text),
            _ => return Ok(None),
        };
        let width = dtype.bytes() as usize;
        let size = length * width;
        let (at, room) = match &mut self.blocks[usize::from(dtype == DType::U32)] {
            Some(block) if block.1.len() >= size => block,
            block => {
                // A call with little text should not pay for much.
                let next = block.as_ref().map_or(0, |(at, _)| 4 * arrays[*at].span().len()).clamp(256, BLOCK);
                let vector = new_vector(value.py(), dtype, size.max(next) / width)?;
                let room = vector.span();
                arrays.push(vector);
                block.insert((arrays.len() - 1, room))
            }
        };
        let address = room.start;
        room.start += size;
        // SAFETY: these addresses are in the block, and have not been given out.
        unsafe {
            match (bytes, text) {
                (Some(bytes), _) => {
                    (address as *mut u8).copy_from_nonoverlapping(bytes.as_bytes().as_ptr(), size)
                }
                (_, Some(text)) => copy_code_points(text, address)?,
                _ => {}
            }
        }
        Ok(Some((*at, address, length)))
    }
}
