//! Device memory that Python holds: what is behind a `DeviceArray`.

use std::sync::atomic::{AtomicBool, Ordering};

use anyjit_device::{Memory, Resident};
use numpy::{PyArray1, PyArrayMethods, PyUntypedArray};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::context::Context;
use super::drivers::Driver;
use crate::call::plain_exception;

#[pyclass(frozen, weakref, module = "anyjit._core")]
pub struct Storage {
    pub driver: Py<Driver>,
    pub resident: Resident,
    /// Whether the memory is another library's.
    is_borrowed: bool,
    /// Whether it has come back from another library, which may go on using it.
    is_lent: AtomicBool,
}

#[pymethods]
impl Storage {
    /// Memory for the shadow at these addresses, which must be a multiple of 16. It is new, unless the
    /// handle of another library's is given.
    #[new]
    fn new(
        py: Python,
        driver: Py<Driver>,
        start: usize,
        bytes: usize,
        handle: Option<usize>,
    ) -> PyResult<Self> {
        let borrowed = handle.map(|handle| Ok(Memory { handle, bytes }));
        let memory = borrowed
            .unwrap_or_else(|| py.detach(|| driver.get().0.allocate(bytes)))
            .map_err(|failure| plain_exception(py, failure))?;
        Ok(Self {
            driver,
            resident: Resident::new(start..start + bytes, memory),
            is_borrowed: handle.is_some(),
            is_lent: AtomicBool::new(false),
        })
    }

    #[getter]
    fn start(&self) -> usize {
        self.resident.shadow.start
    }

    #[getter]
    fn bytes(&self) -> usize {
        self.resident.shadow.len()
    }

    /// The driver's name for the memory, such as a CUDA pointer or an OpenCL buffer.
    #[getter]
    fn handle(&self) -> usize {
        self.resident.memory.handle
    }

    fn mark_lent(&self) {
        self.is_lent.store(true, Ordering::Relaxed);
    }

    fn upload(&self, offset: usize, from: &Bound<PyArray1<u8>>) -> PyResult<()> {
        let py = from.py();
        let from = from.try_readonly()?;
        let from = from.as_slice()?;
        let device = &self.driver.get().0;
        self.copy(py, offset, [from.len(), 0], || device.upload(self.resident.memory, offset, from))
    }

    fn download(&self, offset: usize, into: &Bound<PyArray1<u8>>) -> PyResult<()> {
        let py = into.py();
        let mut into = into.try_readwrite()?;
        let into = into.as_slice_mut()?;
        let device = &self.driver.get().0;
        self.copy(py, offset, [0, into.len()], || device.download(self.resident.memory, offset, into))
    }
}

impl Storage {
    pub fn owning(driver: Py<Driver>, resident: Resident) -> Self {
        Self { driver, resident, is_borrowed: false, is_lent: AtomicBool::new(false) }
    }

    /// Whether another library may use it, on a stream that is not ordered with ours.
    pub fn is_shared(&self) -> bool {
        self.is_borrowed || self.is_lent.load(Ordering::Relaxed)
    }

    /// Makes a copy of so many bytes up or down, and counts it if the current context is of this device.
    fn copy(
        &self,
        py: Python,
        offset: usize,
        [up, down]: [usize; 2],
        copy: impl Send + FnOnce() -> Result<(), anyjit_runtime::Failure>,
    ) -> PyResult<()> {
        if up + down == 0 {
            return Ok(());
        }
        if offset.saturating_add(up + down) > self.bytes() {
            return Err(PyValueError::new_err("the copy goes beyond the device's memory"));
        }
        py.detach(copy).map_err(|failure| plain_exception(py, failure))?;
        if let Some(context) = Context::current(py)?.filter(|context| context.get().is_of(&self.driver)) {
            context.get().count(anyjit_device::Counters {
                kernel_launches: 0,
                bytes_to_device: up as u64,
                bytes_from_device: down as u64,
            });
        }
        Ok(())
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        if !self.is_borrowed {
            self.driver.get().0.recycle(self.resident.memory);
        }
    }
}

/// The base of `DeviceArray`: a view of a shadow, whose elements are in the storage.
#[pyclass(frozen, subclass, module = "anyjit._core")]
pub struct ResidentArray {
    #[pyo3(get, name = "_shadow")]
    pub shadow: Py<PyUntypedArray>,
    #[pyo3(get, name = "_storage")]
    pub storage: Py<Storage>,
}

#[pymethods]
impl ResidentArray {
    #[new]
    fn new(shadow: Py<PyUntypedArray>, storage: Py<Storage>) -> Self {
        Self { shadow, storage }
    }
}
