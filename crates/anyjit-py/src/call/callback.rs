//! Running a program for a caller in C, which may be on any thread and need not hold the GIL.

use std::sync::OnceLock;

use anyjit_front::Form;
use anyjit_ir::DType;
use anyjit_runtime::{Call, Thunk};
use pyo3::exceptions::{PyKeyboardInterrupt, PyOSError};
use pyo3::prelude::*;
use smallvec::SmallVec;

use super::caller::Caller;
use super::program::Program;
use super::words::Words;
use crate::package::error;
use crate::values::collections::Lists;
use crate::values::layers::Leaf;
use crate::values::numbers::Number;
use crate::values::scan::Scan;

/// A program that takes some `uint64`s and returns one.
#[pyclass(frozen, module = "anyjit._core")]
pub struct Callback {
    program: Py<Program>,
    function: Py<PyAny>,
    /// The words of the global arrays, which follow the arguments.
    hidden: Vec<u64>,
    /// What C gets when the program raises.
    on_failure: u64,
    /// Where each argument is in the thunk's frame.
    places: Vec<usize>,
    thunk: OnceLock<Thunk>,
}

#[pymethods]
impl Callback {
    /// `are_floats` says which of its words C passes as floating-point numbers.
    #[new]
    fn new(
        program: Bound<Program>,
        function: Py<PyAny>,
        are_floats: Vec<bool>,
        on_failure: u64,
    ) -> PyResult<Self> {
        let (py, own) = (program.py(), program.get());
        let is_word = |form: &Form| matches!(form, Form::Number { dtype: DType::U64, .. });
        let takes_words = own.params.len() == are_floats.len() && own.params.iter().all(is_word);
        if own.has_containers || own.result.words > 1 || !takes_words {
            return Err(error(py, "TypingError", "C cannot call a function that shares containers"));
        }
        if own.captures_residents {
            return Err(error(py, "TypingError", "C cannot call a function that reads a global DeviceArray"));
        }
        let (mut scan, mut words) = (Scan::new(Lists::default()), Words::default());
        own.params.iter().for_each(|_| scan.add_leaf(Leaf::Number(Number::python(DType::U64, 0))));
        scan.add_all(py, &own.hidden)?;
        words.pack(scan.leaves(), &own.params, &[], &own.result)?;
        let hidden = words.split().0[own.params.len()..].to_vec();
        let places = Thunk::places(&are_floats);
        Ok(Self {
            program: program.clone().unbind(),
            function,
            hidden,
            on_failure,
            places,
            thunk: OnceLock::new(),
        })
    }

    /// What C calls. It is valid while this object lives.
    fn address(&self) -> PyResult<usize> {
        if let Some(thunk) = self.thunk.get() {
            return Ok(thunk.address());
        }
        // The thunk points at this object, which has no lasting address until Python holds it.
        let thunk = Thunk::new(enter, self).map_err(|why| PyOSError::new_err(why.to_string()))?;
        Ok(self.thunk.get_or_init(|| thunk).address())
    }

    fn __traverse__(&self, visit: pyo3::PyVisit) -> Result<(), pyo3::PyTraverseError> {
        visit.call(&self.function)
    }
}

/// Python is entered only to print or to report a failure.
unsafe extern "C" fn enter(callback: &Callback, frame: *const u64) -> u64 {
    let (program, mut result) = (callback.program.get(), [0]);
    // SAFETY: the caller is this callback's thunk, and C has passed the arguments that its signature declares.
    let arguments = callback.places.iter().map(|&place| unsafe { *frame.add(place) });
    let words: SmallVec<[u64; 16]> = arguments.chain(callback.hidden.iter().copied()).collect();
    let caller = Caller::new(program, &callback.function);
    // SAFETY: `Callback::new` has checked that these words and one result are all that the program has.
    let Err(failure) = (unsafe { Call::new(&caller, None).run(&program.code, &words, &mut result) }) else {
        return result[0];
    };
    crate::shutdown::hang_at_shutdown();
    Python::try_attach(|py| match caller.exception(py, failure) {
        // SAFETY: this only sets a flag, so that Python raises it once C has returned.
        error if error.is_instance_of::<PyKeyboardInterrupt>(py) => unsafe {
            pyo3::ffi::PyErr_SetInterrupt()
        },
        error => error.write_unraisable(py, Some(callback.function.bind(py))),
    });
    callback.on_failure
}
