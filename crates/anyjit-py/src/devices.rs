//! Devices, and the context that calls find them through.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anyjit_device::{Backend, Counters, Device, DeviceKind, KernelLanguage, Selector};
use anyjit_runtime::{Failure, lock};
use pyo3::exceptions::{PyMemoryError, PyValueError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{IntoPyDict, PyDict};

static CURRENT: PyOnceLock<Py<PyAny>> = PyOnceLock::new();

#[pyclass(frozen, module = "anyjit._core")]
pub struct Driver(pub Device);

#[pymethods]
impl Driver {
    fn describe<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let about = self.0.description();
        let language = match about.language {
            KernelLanguage::Spirv => "spirv".into(),
            KernelLanguage::OpenClC => "opencl-c".into(),
            KernelLanguage::Ptx { architecture } => format!("cuda:sm_{architecture}"),
        };
        let facts = [
            ("backend", about.backend.name()),
            ("type", about.kind.name()),
            ("name", &about.name),
            ("language", &language),
        ]
        .into_py_dict(py)?;
        facts.set_item("has_float64", about.has_float64)?;
        facts.set_item("has_atomics64", about.has_atomics64)?;
        facts.set_item("compute_units", about.compute_units)?;
        facts.set_item("largest_group", about.largest_group)?;
        facts.set_item("largest_allocation", about.largest_allocation)?;
        facts.set_item("_ordinal", about.ordinal)?;
        Ok(facts)
    }

    /// Waits for its own commands, or for other libraries' too.
    fn wait(&self, py: Python, for_others: bool) -> PyResult<()> {
        let wait = || {
            self.0
                .driver()
                .and_then(|driver| if for_others { driver.wait_for_others() } else { driver.wait() })
        };
        py.detach(wait).map_err(|failure| device_error(py, failure))
    }

    /// The start and the size of another library's allocation.
    fn allocation_at(&self, pointer: usize) -> Option<(usize, usize)> {
        self.0.driver().ok()?.allocation_at(pointer).map(|memory| (memory.handle, memory.bytes))
    }
}

pub fn device_error(py: Python, failure: Failure) -> PyErr {
    match failure {
        Failure::Device(message) => crate::error(py, "DeviceError", message),
        _ => PyMemoryError::new_err("the device is out of memory"),
    }
}

#[pyfunction]
pub fn find_cuda(py: Python) -> Vec<Driver> {
    py.detach(anyjit_device::find_cuda).into_iter().map(Driver).collect()
}

#[pyfunction]
pub fn find_opencl(py: Python, libraries: Vec<PathBuf>, as_gpus: bool) -> Vec<Driver> {
    py.detach(|| anyjit_device::find_opencl(&libraries, as_gpus)).into_iter().map(Driver).collect()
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
    pub driver: Option<Py<Driver>>,
    counters: Arc<Mutex<Counters>>,
    /// It is for the calls with arguments that are on the device.
    pub is_for_residents: bool,
}

#[pymethods]
impl Context {
    /// With a parent, it is that one's context for residents, and shares its counters.
    #[new]
    fn new(key: usize, driver: Option<Py<Driver>>, parent: Option<&Self>) -> Self {
        let counters = parent.map_or_else(Arc::default, |parent| parent.counters.clone());
        Self { key, driver, counters, is_for_residents: parent.is_some() }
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

    pub fn is_of(&self, driver: &Py<Driver>) -> bool {
        self.driver.as_ref().is_some_and(|own| own.is(driver))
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
