//! Devices, and the context that calls find them through.

use std::path::PathBuf;
use std::sync::Mutex;

use anyjit_device::{Backend, Counters, Device, DeviceKind, KernelLanguage, Selector};
use anyjit_runtime::lock;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

static CURRENT: PyOnceLock<Py<PyAny>> = PyOnceLock::new();

#[pyclass(frozen, module = "anyjit._core")]
pub struct Driver(Device);

#[pymethods]
impl Driver {
    /// Its back end, type, name, kernel language, whether it has float64, and its compute units.
    fn describe(&self) -> (&str, &str, &str, &str, bool, u32) {
        let about = self.0.description();
        let language = if about.language == KernelLanguage::Spirv { "spirv" } else { "opencl-c" };
        (
            about.backend.name(),
            about.kind.name(),
            &about.name,
            language,
            about.has_float64,
            about.compute_units,
        )
    }
}

#[pyfunction]
pub fn find_devices(py: Python, opencl_libraries: Vec<PathBuf>) -> Vec<Driver> {
    py.detach(|| anyjit_device::find_opencl(&opencl_libraries)).into_iter().map(Driver).collect()
}

fn parse(selector: &str) -> PyResult<Selector> {
    selector.parse().map_err(|error: anyjit_device::SelectorError| PyValueError::new_err(error.to_string()))
}

#[pyfunction]
pub fn selects_host(selector: &str) -> PyResult<bool> {
    Ok(parse(selector)?.is_host())
}

/// The position of the chosen device, where the host is 0 and the drivers follow.
#[pyfunction]
pub fn choose_device(selector: &str, drivers: Vec<Bound<Driver>>) -> PyResult<Option<usize>> {
    let others =
        drivers.iter().map(|driver| driver.get().0.description()).map(|about| (about.backend, about.kind));
    Ok(parse(selector)?
        .choose(&[(Backend::Host, DeviceKind::Cpu)].into_iter().chain(others).collect::<Vec<_>>()))
}

/// The context variable that holds the innermost `Context`, or `None`.
#[pyfunction]
pub fn current_context(py: Python<'_>) -> PyResult<&Py<PyAny>> {
    CURRENT.get_or_try_init(py, || {
        Ok(py.import("contextvars")?.call_method1("ContextVar", ("anyjit.device_context",))?.unbind())
    })
}

#[pyclass(frozen, subclass, module = "anyjit._core")]
pub struct Context {
    /// Contexts with the same key run the same programs.
    pub key: usize,
    driver: Option<Py<Driver>>,
    counters: Mutex<Counters>,
}

#[pymethods]
impl Context {
    #[new]
    fn new(key: usize, driver: Option<Py<Driver>>) -> Self {
        Self { key, driver, counters: Mutex::default() }
    }

    #[getter]
    fn kernel_launches(&self) -> u64 {
        lock(&self.counters).kernel_launches
    }

    #[getter]
    fn bytes_to_device(&self) -> u64 {
        lock(&self.counters).bytes_to_device
    }

    #[getter]
    fn bytes_from_device(&self) -> u64 {
        lock(&self.counters).bytes_from_device
    }
}

impl Context {
    pub fn current(py: Python<'_>) -> PyResult<Option<Bound<'_, Self>>> {
        let Some(variable) = CURRENT.get(py) else { return Ok(None) };
        let mut value = std::ptr::null_mut();
        // SAFETY: the object is a context variable, and the call leaves a new reference or null.
        let value = unsafe {
            pyo3::ffi::PyContextVar_Get(variable.as_ptr(), std::ptr::null_mut(), &mut value);
            Bound::from_owned_ptr_or_opt(py, value)
        };
        Ok(value.filter(|value| !value.is_none()).map(Bound::cast_into).transpose()?)
    }

    pub fn device(&self) -> Option<&Device> {
        self.driver.as_ref().map(|driver| &driver.get().0)
    }

    pub fn count(&self, more: Counters) {
        let mut counters = lock(&self.counters);
        counters.kernel_launches += more.kernel_launches;
        counters.bytes_to_device += more.bytes_to_device;
        counters.bytes_from_device += more.bytes_from_device;
    }
}
