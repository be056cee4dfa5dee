//! Hands an allocation over to a NumPy array, which then owns its data as one that NumPy has made does.
//!
//! The array gets a memory handler (NEP 49) that frees and resizes through the runtime. NumPy reuses the memory of an
//! owner that nothing else refers to, so an allocation has only one, and it is the base of all the other arrays.

use std::ffi::c_void;
use std::ptr::null_mut;

use anyjit_runtime::Owned;
use numpy::PyUntypedArray;
use numpy::npyffi::{self, NPY_ARRAY_OWNDATA};
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

use super::arrays::{View, fields_of};

/// `PyArrayObject_fields` in NumPy 2, of which the `numpy` crate leaves out the last two.
#[repr(C)]
struct Fields {
    known: npyffi::PyArrayObject_fields,
    buffer_info: *mut c_void,
    handler: *mut ffi::PyObject,
}

/// NumPy's `PyDataMem_Handler`.
#[repr(C)]
struct Handler {
    name: [u8; 127],
    version: u8,
    context: usize,
    malloc: extern "C" fn(usize, usize) -> *mut u8,
    calloc: extern "C" fn(usize, usize, usize) -> *mut u8,
    realloc: unsafe extern "C" fn(usize, *mut u8, usize) -> *mut u8,
    free: unsafe extern "C" fn(usize, *mut u8, usize),
}

static HANDLER: Handler = {
    let mut name = [0; 127];
    name.split_at_mut(6).0.copy_from_slice(b"anyjit");
    Handler { name, version: 1, context: 0, malloc, calloc, realloc, free }
};

extern "C" fn malloc(_: usize, bytes: usize) -> *mut u8 {
    Owned::allocate(bytes).map_or(null_mut(), |(memory, _)| memory.into_address() as *mut u8)
}

extern "C" fn calloc(context: usize, count: usize, size: usize) -> *mut u8 {
    let block = count.checked_mul(size).map_or(null_mut(), |bytes| malloc(context, bytes));
    if !block.is_null() {
        // SAFETY: the block is new, and has this many bytes.
        unsafe { block.write_bytes(0, count * size) };
    }
    block
}

unsafe extern "C" fn realloc(context: usize, old: *mut u8, bytes: usize) -> *mut u8 {
    let block = malloc(context, bytes);
    if !block.is_null() && !old.is_null() {
        // SAFETY: NumPy gives up a block that it got from this handler. The copy lies within both blocks.
        unsafe {
            let memory = Owned::from_address(old as usize);
            block.copy_from_nonoverlapping(old, bytes.min(memory.addresses().len()));
        }
    }
    block
}

unsafe extern "C" fn free(_: usize, block: *mut u8, _: usize) {
    if !block.is_null() {
        // SAFETY: NumPy gives up a block that it got from this handler.
        drop(unsafe { Owned::from_address(block as usize) });
    }
}

fn capsule(py: Python<'_>) -> PyResult<&Py<PyAny>> {
    static CAPSULE: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    CAPSULE.get_or_try_init(py, || {
        let pointer = (&raw const HANDLER).cast_mut().cast();
        // SAFETY: the handler and the name are static, NumPy only reads them, and the call gives a new reference.
        unsafe {
            Bound::from_owned_ptr_or_err(py, ffi::PyCapsule_New(pointer, c"mem_handler".as_ptr(), None))
        }
        .map(Bound::unbind)
    })
}

/// # Safety
/// The object must be an array.
unsafe fn all_fields_of(array: &Bound<PyAny>) -> *mut Fields {
    // SAFETY: the caller vouches for the object.
    unsafe { npyffi::_PyArray_GET_ITEM_DATA(array.as_ptr().cast()) as *mut Fields }
}

/// # Safety
/// The view must lie in the allocation, and begin where that does.
unsafe fn owning_array(py: Python<'_>, view: View, memory: Owned) -> PyResult<Bound<'_, PyAny>> {
    let handler = capsule(py)?;
    // SAFETY: the array is new, so nothing else has it. It takes over the reference to the memory.
    unsafe {
        let array = view.into_array(py, None)?;
        let fields = &mut *all_fields_of(&array);
        fields.known.data = memory.into_address() as *mut _;
        fields.known.flags |= NPY_ARRAY_OWNDATA;
        fields.handler = handler.clone_ref(py).into_ptr();
        Ok(array)
    }
}

/// The array that owns an allocation, while a call's results are put together.
///
/// The library makes some new arrays as views, such as those in Fortran's order, so a view may be the owner. It gives
/// way to an array that is known to be none.
#[derive(Clone)]
pub struct Owner<'py> {
    array: Bound<'py, PyAny>,
    memory: Owned,
    /// While it may give way, the arrays that have it for their base.
    views: Option<Vec<Bound<'py, PyAny>>>,
}

fn can_own(view: &View, memory: &Owned) -> bool {
    view.writable && view.is_dense_from(memory.addresses().start) && !memory.is_held()
}

/// The array for a view that is the only one of its allocation.
///
/// # Safety
/// The view must lie in the allocation.
#[inline(always)]
pub unsafe fn only_array(py: Python<'_>, view: View, memory: Owned) -> PyResult<Bound<'_, PyAny>> {
    // SAFETY: the caller vouches for the view, and `can_own` has tested where it begins.
    unsafe {
        if can_own(&view, &memory) {
            return owning_array(py, view, memory);
        }
        Owner::new(py, view, memory, true).map(|(_, array)| array)
    }
}

impl<'py> Owner<'py> {
    /// Gives the array for the allocation's first view too.
    ///
    /// # Safety
    /// The view must lie in the allocation.
    pub unsafe fn new(
        py: Python<'py>,
        view: View,
        memory: Owned,
        is_view: bool,
    ) -> PyResult<(Self, Bound<'py, PyAny>)> {
        // SAFETY: the caller vouches for the view, and each owner begins where the allocation does.
        unsafe {
            if can_own(&view, &memory) {
                let array = owning_array(py, view, memory.clone())?;
                return Ok((Self { array: array.clone(), memory, views: is_view.then(Vec::new) }, array));
            }
            let vector = owning_array(py, view.vector_over(memory.addresses()), memory.clone())?;
            let array = view.into_array(py, Some(vector.clone()))?;
            Ok((Self { array: vector, memory, views: Some(vec![array.clone()]) }, array))
        }
    }

    /// The array for another view of the allocation.
    ///
    /// # Safety
    /// The view must lie in the allocation.
    pub unsafe fn array(&mut self, view: View, is_view: bool) -> PyResult<Bound<'py, PyAny>> {
        let py = self.array.py();
        if is_view || self.views.is_none() || !can_own(&view, &self.memory) {
            // SAFETY: the caller vouches for the view, and the owner keeps its memory.
            let array = unsafe { view.into_array(py, Some(self.array.clone())) }?;
            self.views.iter_mut().for_each(|views| views.push(array.clone()));
            return Ok(array);
        }
        // SAFETY: as above, and `can_own` has tested where it begins.
        let owner = unsafe { owning_array(py, view, self.memory.clone()) }?;
        let former = std::mem::replace(&mut self.array, owner.clone());
        // SAFETY: these arrays have just been made here, and their new base keeps the same memory.
        unsafe {
            let fields = &mut *all_fields_of(&former);
            fields.known.flags &= !NPY_ARRAY_OWNDATA;
            ffi::Py_DECREF(std::mem::replace(&mut fields.handler, null_mut()));
            drop(Owned::from_address(fields.known.data as usize));
            for view in self.views.take().iter().flatten().chain([&former]) {
                let base = &mut (*all_fields_of(view)).known.base;
                ffi::Py_XDECREF(std::mem::replace(base, owner.clone().into_ptr()));
            }
        }
        Ok(owner)
    }
}

/// The array that owns another's memory, unless something else does.
pub fn owner_of<'py>(array: &Bound<'py, PyUntypedArray>) -> Option<Bound<'py, PyUntypedArray>> {
    let mut array = array.clone();
    while fields_of(&array).flags & NPY_ARRAY_OWNDATA == 0 {
        // SAFETY: an array's base is null, or an object that it holds.
        let base = unsafe { Bound::from_borrowed_ptr_or_opt(array.py(), fields_of(&array).base) };
        array = base?.cast_into().ok()?;
    }
    Some(array)
}
