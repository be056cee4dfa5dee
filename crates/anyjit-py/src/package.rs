//! The modules of the package's Python half that this crate calls. Each is imported when first needed.

use pyo3::call::PyCallArgs;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

pub static ADAPTING: Module = Module::new("anyjit._calling._adapting");
pub static CLASSES: Module = Module::new("anyjit._compiler._classes");
pub static DEVICE_CALLS: Module = Module::new("anyjit._device_arrays._calls");
pub static DEVICES: Module = Module::new("anyjit._devices");
pub static DEVICE_ARRAYS: Module = Module::new("anyjit._device_arrays");
pub static OBJECTS: Module = Module::new("anyjit._compiler._objects");
pub static OPTIONS: Module = Module::new("anyjit._compiler._options");
pub static PYTHON_CALLS: Module = Module::new("anyjit._calling._python_calls");
pub static RANDOM_STATES: Module = Module::new("anyjit._calling._random_states");
pub static REPORTS: Module = Module::new("anyjit._compiler._reports");
pub static RESULTS: Module = Module::new("anyjit._calling._results");
pub static ADVICE: Module = Module::new("anyjit._compiler._advice");
static REFUSALS: Module = Module::new("anyjit._calling._refusals");
pub static ERRORS: Module = Module::new("anyjit.errors");

pub struct Module {
    name: &'static str,
    imported: PyOnceLock<Py<PyModule>>,
}

impl Module {
    const fn new(name: &'static str) -> Self {
        Self { name, imported: PyOnceLock::new() }
    }

    fn get<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
        // No lock is held over the import, which may call a compiled function that comes back here.
        if self.imported.get(py).is_none() {
            let _ = self.imported.set(py, py.import(self.name)?.unbind());
        }
        self.imported.get(py).expect("it is set by now").bind(py).getattr(name)
    }

    pub fn call<'py>(
        &self,
        py: Python<'py>,
        function: &str,
        args: impl PyCallArgs<'py>,
    ) -> PyResult<Bound<'py, PyAny>> {
        self.get(py, function)?.call1(args)
    }
}

/// An instance of one of the classes in `anyjit.errors`.
pub fn error(py: Python, class: &str, message: impl Into<String>) -> PyErr {
    ERRORS.call(py, class, (message.into(),)).map_or_else(|failure| failure, PyErr::from_value)
}

/// A `TypingError` that has no place in the source.
pub fn refusal(py: Python, cause: &str, help: &str) -> PyErr {
    ERRORS.call(py, "refusal", (cause, help)).map_or_else(|failure| failure, PyErr::from_value)
}

/// An error as it leaves the package. A `TypingError` gets the rest of its refusals, and loses our frames.
#[cold]
pub fn finished(py: Python, error: PyErr) -> PyErr {
    if !ERRORS.get(py, "TypingError").is_ok_and(|class| error.is_instance(py, &class)) {
        return error;
    }
    let error = error.into_value(py).into_bound(py).into_any();
    REFUSALS.call(py, "finish", (&error,)).map_or_else(|failure| failure, |_| PyErr::from_value(error))
}

/// Whether a call was refused only for the way in which its lists were passed.
pub fn needs_container(py: Python, error: &PyErr) -> bool {
    error.value(py).getattr("_needs_container").is_ok_and(|flag| flag.is_truthy().unwrap_or(false))
}

pub fn unsupported<T>(py: Python, what: &str, help: &str) -> PyResult<T> {
    Err(refusal(py, &format!("{what} is not supported in compiled code"), help))
}

/// Whether the compiler refused a call, or no image has it and there is no compiler.
pub fn is_refusal(py: Python, error: &PyErr) -> PyResult<bool> {
    let is_absent = error.is_instance(py, &ERRORS.get(py, "ImageError")?);
    Ok(is_absent || error.is_instance(py, &ERRORS.get(py, "TypingError")?))
}
