//! Which floating-point errors NumPy has been told to raise, around a call.

use std::sync::Mutex;

use anyjit_runtime::lock;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

use crate::package::OPTIONS;

/// NumPy's context variable for its settings. Each `seterr` or `errstate` gives it a new object.
static SETTINGS: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
/// The last such object that was seen, and its errors.
static LAST: Mutex<Option<(Py<PyAny>, u8)>> = Mutex::new(None);

#[inline(always)]
pub fn raised_now(py: Python) -> PyResult<u8> {
    let variable = SETTINGS.get_or_try_init(py, || {
        PyResult::Ok(py.import("numpy._core.umath")?.getattr("_extobj_contextvar")?.unbind())
    })?;
    let mut value = std::ptr::null_mut();
    // SAFETY: the object is a context variable, and the call leaves a new reference or null. `None` stands for its default.
    let value = unsafe {
        pyo3::ffi::PyContextVar_Get(variable.as_ptr(), pyo3::ffi::Py_None(), &mut value);
        Bound::from_owned_ptr_or_err(py, value)?
    };
    if value.is_none() { Ok(0) } else { raised_under(value) }
}

fn raised_under(settings: Bound<PyAny>) -> PyResult<u8> {
    if let Some((_, errors)) = lock(&LAST).as_ref().filter(|(last, _)| last.is(&settings)) {
        return Ok(*errors);
    }
    let errors = OPTIONS.call(settings.py(), "raised_float_errors", ())?.extract()?;
    let old = lock(&LAST).replace((settings.unbind(), errors));
    drop(old);
    Ok(errors)
}
