//! A device's driver, which is one of ours or a back end's Python object.

use std::path::PathBuf;

use anyjit_device::Device;
use pyo3::prelude::*;

use super::description::Facts;
use super::python_driver::PythonDriver;
use crate::call::plain_exception;
use crate::package::error;

#[pyclass(frozen, module = "anyjit._core")]
pub struct Driver(pub Device);

#[pymethods]
impl Driver {
    #[new]
    fn new(adapter: Py<PyAny>, facts: Facts) -> PyResult<Self> {
        Ok(Self(Device::new(Box::new(PythonDriver::start(adapter, facts.try_into()?)?))))
    }

    fn describe(&self) -> Facts {
        self.0.description().clone().into()
    }

    /// Waits for its own commands, or for other libraries' too.
    fn wait(&self, py: Python, for_others: bool) -> PyResult<()> {
        let wait = || {
            self.0
                .driver()
                .and_then(|driver| if for_others { driver.wait_for_others() } else { driver.wait() })
        };
        py.detach(wait).map_err(|failure| plain_exception(py, failure))
    }

    fn free_bytes(&self, py: Python) -> PyResult<usize> {
        py.detach(|| self.0.driver()?.free_bytes()).map_err(|failure| plain_exception(py, failure))
    }

    fn pooled_bytes(&self, py: Python) -> usize {
        py.detach(|| self.0.pooled_bytes())
    }

    fn free_pool(&self, py: Python) -> PyResult<()> {
        py.detach(|| self.0.free_pool()).map_err(|failure| plain_exception(py, failure))
    }

    /// The start and the size of another library's allocation.
    fn allocation_at(&self, pointer: usize) -> Option<(usize, usize)> {
        self.0.driver().ok()?.allocation_at(pointer).map(|memory| (memory.handle, memory.bytes))
    }
}

/// Raises `DeviceError` if a library is installed and does not work.
fn found_by(py: Python, find: impl FnOnce() -> Result<Vec<Device>, String> + Send) -> PyResult<Vec<Driver>> {
    let found = py.detach(find).map_err(|why| error(py, "DeviceError", why))?;
    Ok(found.into_iter().map(Driver).collect())
}

#[pyfunction]
pub fn find_cuda(py: Python) -> PyResult<Vec<Driver>> {
    found_by(py, anyjit_device::find_cuda)
}

#[pyfunction]
pub fn find_hip(py: Python, libraries: Vec<PathBuf>) -> PyResult<Vec<Driver>> {
    found_by(py, || anyjit_device::find_hip(&libraries))
}

#[pyfunction]
pub fn find_level_zero(py: Python, libraries: Vec<PathBuf>) -> PyResult<Vec<Driver>> {
    found_by(py, || anyjit_device::find_level_zero(&libraries))
}

#[pyfunction]
pub fn find_opencl(py: Python, libraries: Vec<PathBuf>, as_gpus: bool) -> PyResult<Vec<Driver>> {
    found_by(py, || Ok(anyjit_device::find_opencl(&libraries, as_gpus)))
}
