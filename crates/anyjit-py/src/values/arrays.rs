//! Arrays, from NumPy's objects to words and back.

use std::ops::Range;

use anyjit_device::HostArray;
use anyjit_front::{Form, Group};
use anyjit_ir::{ArrayType, DType, Layout};
use numpy::npyffi::{self, NpyTypes, PY_ARRAY_API};
use numpy::{PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;
use smallvec::{SmallVec, smallvec};

use super::numbers::{dtype_of, to_descr, usual_dtype};
use crate::device::storage::ResidentArray;
use crate::package::unsupported;

/// Fewer short rows than this are not worth a compile of their own.
const MIN_SHORT_ROWS: usize = 8;

/// An argument, or a global, that compiled code can use as it is.
#[derive(Clone)]
pub struct Array<'py> {
    pub object: Bound<'py, PyUntypedArray>,
    pub ty: ArrayType,
    pub writable: bool,
    /// The array on a device, if the object is only its shadow.
    pub resident: Option<Bound<'py, ResidentArray>>,
}

impl<'py> Array<'py> {
    pub fn new(object: &Bound<'py, PyUntypedArray>) -> PyResult<Self> {
        match Self::if_aligned(object, dtype_of(&object.dtype())?) {
            Some(array) => Ok(array),
            None => unsupported(object.py(), "an array that is not aligned", "pass a copy of it"),
        }
    }

    /// A quick `new`, which gives none for some arrays that are fine.
    #[inline(always)]
    pub fn if_usual(object: &Bound<'py, PyUntypedArray>) -> Option<Self> {
        // SAFETY: the object is a live array, and so has a live dtype.
        let descr = unsafe { &*npyffi::_PyDataType_GET_ITEM_DATA(fields_of(object).descr) };
        Self::if_aligned(object, usual_dtype(descr.type_num).filter(|_| descr.byteorder as u8 != b'>')?)
    }

    #[inline(always)]
    fn if_aligned(object: &Bound<'py, PyUntypedArray>, dtype: DType) -> Option<Self> {
        let is = |flag| fields_of(object).flags & flag != 0;
        let layout = match (is(npyffi::NPY_ARRAY_C_CONTIGUOUS), is(npyffi::NPY_ARRAY_F_CONTIGUOUS)) {
            (true, _) => Layout::C,
            (_, true) => Layout::F,
            _ => Layout::Strided,
        };
        is(npyffi::NPY_ARRAY_ALIGNED).then(|| Self {
            object: object.clone(),
            ty: ArrayType { dtype, rank: object.ndim() as u8, layout },
            writable: is(npyffi::NPY_ARRAY_WRITEABLE),
            resident: None,
        })
    }

    pub fn address(&self) -> usize {
        fields_of(&self.object).data as usize
    }

    /// Compiled code counts in the parts of complex numbers, since those may be aligned only to a part.
    pub fn strides_in_parts(&self) -> impl Iterator<Item = u64> {
        let unit = self.ty.dtype.part().bytes().ilog2();
        self.object.strides().iter().map(move |stride| (stride >> unit) as u64)
    }

    fn axes(&self) -> impl Iterator<Item = (usize, isize)> {
        self.object.shape().iter().copied().zip(self.object.strides().iter().copied())
    }

    /// Whether it is not contiguous, and has a finer axis before a coarser one.
    #[inline(always)]
    pub fn is_permuted(&self) -> bool {
        let steps =
            || self.axes().filter(|&(extent, stride)| extent > 1 && stride != 0).map(|(_, stride)| stride);
        self.ty.layout == Layout::Strided
            && self.ty.rank > 1
            && !steps().is_sorted_by(|a, b| a.abs() >= b.abs())
    }

    /// The length of its rows if code is specialised on that, as for points in space, and otherwise 0.
    #[inline(always)]
    pub fn short_row_length(&self) -> u8 {
        if self.ty.rank < 2 {
            return 0;
        }
        match self.object.shape() {
            [rows @ .., length @ 2..=4] if rows.iter().product::<usize>() >= MIN_SHORT_ROWS => *length as u8,
            _ => 0,
        }
    }

    pub fn form(&self) -> Form {
        let form = Form::Array { ty: self.ty, writable: self.writable };
        if self.is_permuted() { Form::Group(Group::Permuted, vec![form]) } else { form }
    }

    pub fn span(&self) -> Range<usize> {
        HostArray::span_of(self.address(), self.ty.dtype.bytes() as usize, self.axes())
    }

    /// Refuses a writable array unless each axis steps over all that the finer ones span.
    pub fn check_distinct(&self) -> PyResult<()> {
        if self.ty.layout != Layout::Strided || !self.writable {
            return Ok(());
        }
        let mut axes: SmallVec<[_; 4]> = self.axes().filter(|&(extent, _)| extent != 1).collect();
        axes.sort_unstable_by_key(|(_, stride)| stride.unsigned_abs());
        let span = axes.iter().try_fold(self.ty.dtype.bytes() as usize, |span, &(extent, stride)| {
            (stride.unsigned_abs() >= span).then(|| span + extent.saturating_sub(1) * stride.unsigned_abs())
        });
        let what = "writing to an array whose own elements may overlap";
        if span.is_some() { Ok(()) } else { unsupported(self.object.py(), what, "pass a copy of it") }
    }

    pub fn on_host(&self, is_written: bool) -> HostArray {
        let resident = self.resident.as_ref().map(|array| array.get().storage.get().resident.clone());
        HostArray { span: self.span(), is_written, resident }
    }
}

#[inline(always)]
pub(super) fn fields_of<'a>(object: &'a Bound<PyUntypedArray>) -> &'a npyffi::PyArrayObject_fields {
    // SAFETY: the object is a live array for as long as it is borrowed.
    unsafe { &*npyffi::_PyArray_GET_ITEM_DATA(object.as_array_ptr()) }
}

/// The addresses that any array's elements lie among.
pub fn span_of(array: &Bound<PyUntypedArray>) -> Range<usize> {
    let axes = array.shape().iter().copied().zip(array.strides().iter().copied());
    HostArray::span_of(fields_of(array).data as usize, array.dtype().itemsize(), axes)
}

/// An array that compiled code gave, in NumPy's terms.
pub struct View {
    dtype: DType,
    address: usize,
    shape: SmallVec<[isize; 4]>,
    strides: SmallVec<[isize; 4]>,
    pub writable: bool,
}

impl View {
    /// The words are those after the buffer.
    pub fn from_words(ty: ArrayType, writable: bool, words: &[u64]) -> Self {
        let (shape, strides) = words[1..].split_at(ty.rank());
        let unit = ty.dtype.part().bytes() as isize;
        Self {
            dtype: ty.dtype,
            address: words[0] as usize,
            shape: shape.iter().map(|&extent| extent as isize).collect(),
            strides: strides.iter().map(|&stride| (stride as isize).wrapping_mul(unit)).collect(),
            writable,
        }
    }

    /// Whether its elements lie side by side from an address on, in any order of the axes.
    #[inline(always)]
    pub fn is_dense_from(&self, address: usize) -> bool {
        let axes = || self.shape.iter().zip(&self.strides).filter(|&(&extent, _)| extent != 1);
        let mut span = self.dtype.bytes() as isize;
        for _ in axes() {
            match axes().find(|&(_, &stride)| stride == span) {
                Some((extent, _)) => span *= extent,
                None => return self.address == address && self.shape.contains(&0),
            }
        }
        self.address == address
    }

    /// A vector of its dtype, with all the elements that fit in these addresses.
    pub fn vector_over(&self, addresses: Range<usize>) -> Self {
        let size = self.dtype.bytes() as isize;
        let (shape, strides) = (smallvec![addresses.len() as isize / size], smallvec![size]);
        Self { dtype: self.dtype, address: addresses.start, shape, strides, writable: true }
    }

    /// Whether nothing tells it from this array.
    pub fn is_all_of(&self, array: &Array) -> bool {
        let is_empty = self.shape.contains(&0);
        let mut axes = array.axes().zip(self.shape.iter().zip(&self.strides));
        (self.address, self.dtype, self.shape.len(), self.writable)
            == (array.address(), array.ty.dtype, array.ty.rank(), array.writable)
            && axes.all(|((extent, stride), (&own_extent, &own_stride))| {
                extent == own_extent as usize && (stride == own_stride || extent <= 1 || is_empty)
            })
    }

    /// # Safety
    /// `base` must keep the memory alive. With none, the memory must outlive every use of the array.
    pub unsafe fn into_array<'py>(
        mut self,
        py: Python<'py>,
        base: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let descr = to_descr(py, self.dtype)?;
        // SAFETY: the caller vouches for the memory. Both calls take over the references that they are given.
        unsafe {
            let made = PY_ARRAY_API.PyArray_NewFromDescr(
                py,
                npyffi::get_type_object(py, NpyTypes::PyArray_Type),
                descr.into_ptr().cast(),
                self.shape.len() as i32,
                self.shape.as_mut_ptr(),
                self.strides.as_mut_ptr(),
                self.address as *mut std::ffi::c_void,
                if self.writable { npyffi::NPY_ARRAY_WRITEABLE } else { 0 },
                std::ptr::null_mut(),
            );
            let array = Bound::from_owned_ptr_or_err(py, made)?;
            match base.map_or(0, |base| PY_ARRAY_API.PyArray_SetBaseObject(py, made.cast(), base.into_ptr()))
            {
                0 => Ok(array),
                _ => Err(PyErr::fetch(py)),
            }
        }
    }
}
