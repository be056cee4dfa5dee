//! Running a program for a caller in C, which may be on any thread and need not hold the GIL.

use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;
use smallvec::SmallVec;

use crate::program::Program;

/// A program that takes some `uint64`s and returns one.
#[pyclass(frozen, module = "anyjit._core")]
pub struct Callback {
    program: Py<Program>,
    dispatcher: Py<PyAny>,
    arity: usize,
    hidden: Vec<u64>,
    /// What C gets when the program raises.
    on_failure: u64,
}

#[pymethods]
impl Callback {
    #[new]
    fn new(program: Bound<Program>, dispatcher: Py<PyAny>, on_failure: u64) -> PyResult<Self> {
        let (arity, hidden) = program.get().fixed_words(program.py())?;
        Ok(Self { program: program.unbind(), dispatcher, arity, hidden, on_failure })
    }

    /// The address of `enter`, and its first argument. They are valid while this object lives.
    fn addresses(&self) -> (usize, usize) {
        (enter as *const () as usize, std::ptr::from_ref(self) as usize)
    }
}

unsafe extern "C" fn enter(callback: &Callback, arguments: *const u64) -> u64 {
    // SAFETY: the caller is the thunk that was made for this program, and passes a word for each parameter.
    let arguments = unsafe { std::slice::from_raw_parts(arguments, callback.arity) };
    let words: SmallVec<[u64; 16]> = arguments.iter().chain(&callback.hidden).copied().collect();
    let report = |py: Python, error: PyErr| match error.is_instance_of::<PyKeyboardInterrupt>(py) {
        // SAFETY: this only sets a flag, so that Python raises it once C has returned.
        true => unsafe { pyo3::ffi::PyErr_SetInterrupt() },
        false => error.write_unraisable(py, Some(callback.dispatcher.bind(py))),
    };
    callback.program.get().run_on_words(&callback.dispatcher, &words, report).unwrap_or(callback.on_failure)
}
