//! Running a program for a caller in C, which may be on any thread and need not hold the GIL.

use std::sync::{Arc, Mutex, OnceLock};

use anyjit_front::Form;
use anyjit_ir::DType;
use anyjit_runtime::{Call, Parameter, Thunk, lock};
use pyo3::exceptions::{PyKeyboardInterrupt, PyOSError};
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use smallvec::SmallVec;

use super::caller::Caller;
use super::dispatcher::{self, Dispatcher};
use super::generators::Locks;
use super::program::Program;
use super::words::Words;
use crate::globals::guard::Values;
use crate::package::error;
use crate::values::collections::Lists;
use crate::values::layers::Leaf;

/// A compiled function that takes some `uint64`s and returns one.
#[pyclass(frozen, module = "anyjit._core")]
pub struct Callback {
    function: Py<Dispatcher>,
    /// Arguments of the kind that it gets.
    args: Py<PyTuple>,
    prepared: Mutex<Arc<Prepared>>,
    /// What C gets when the program raises.
    on_failure: u64,
    /// Where each argument is in the thunk's frame.
    offsets: Vec<usize>,
    thunk: OnceLock<Thunk>,
}

type Stamped = (Option<u64>, Option<Py<PyAny>>);

/// All that a call needs of Python, as of one look at the globals.
struct Prepared {
    program: Py<Program>,
    /// The words of the hidden arguments.
    hidden: Vec<u64>,
    /// The stamp and the value of each guard. With none, each call must prepare again.
    seen: Option<Vec<Stamped>>,
    /// What those words point to.
    held: Vec<Py<PyAny>>,
    /// The `np.random.Generator`s among the globals.
    generators: Vec<Py<PyAny>>,
}

impl Prepared {
    fn new(function: &Bound<Dispatcher>, args: &Bound<PyTuple>, count: usize) -> PyResult<Self> {
        let py = function.py();
        let call = dispatcher::Call { function, args, kwargs: None };
        let mut scan = call.new_scan(Lists::default());
        call.scan(&mut scan)?;
        let program = call.checked_program(&mut scan, &None)?;
        let own = program.get();
        // The stamps are read before the values, so a change in between is seen by the next call.
        let stamped: Option<Vec<_>> = own.guards.iter().map(|guard| guard.get().stamped(py)).collect();
        if stamped.is_some() && !own.check_guards(py, &mut scan, Values::Current)? {
            return Self::new(function, args, count);
        }
        let is_word = |form: &Form| matches!(form, Form::Number { dtype: DType::U64, .. });
        let takes_words = scan.split_leaves().0.len() == count && own.params[..count].iter().all(is_word);
        if own.has_containers || own.result.words > 1 || !takes_words {
            return Err(error(py, "TypingError", "C cannot call a function that shares containers"));
        }
        if own.calls_python {
            return Err(error(py, "TypingError", "C cannot call a function that calls into Python"));
        }
        if !scan.residents().is_empty() {
            return Err(error(py, "TypingError", "C cannot call a function that reads a global DeviceArray"));
        }
        let mut words = Words::default();
        words.pack(scan.leaves(), &own.params, &[], &own.result)?;
        let arrays = scan.leaves().iter().filter_map(Leaf::as_array);
        let held: Vec<_> = arrays.map(|array| array.object.clone().into_any().unbind()).collect();
        let generators = scan.generators.drain(..).map(Bound::unbind).collect();
        Ok(Self {
            hidden: words.split().0[count..].to_vec(),
            program: program.unbind(),
            seen: stamped,
            held,
            generators,
        })
    }

    fn is_current(&self) -> bool {
        let Some(seen) = &self.seen else { return false };
        let mut guards = self.program.get().guards.iter().zip(seen);
        guards.all(|(guard, (stamp, _))| stamp.is_some_and(|stamp| guard.get().has_stamp(stamp)))
    }

    /// `is_current`, for the guards that have no stamps, as globals have none from Python 3.14.
    fn has_same_values(&self, py: Python) -> bool {
        let Some(seen) = &self.seen else { return false };
        self.program.get().guards.iter().zip(seen).all(|(guard, (stamp, value))| match stamp {
            Some(stamp) => guard.get().has_stamp(*stamp),
            None => guard.get().peek(py).as_ref().map(Bound::as_ptr) == value.as_ref().map(Py::as_ptr),
        })
    }
}

#[pymethods]
impl Callback {
    /// For each of its words, `parameters` says whether C passes a floating-point number, and of how many bytes.
    #[new]
    fn new(
        function: Bound<Dispatcher>,
        args: Bound<PyTuple>,
        parameters: Vec<(bool, usize)>,
        on_failure: u64,
    ) -> PyResult<Self> {
        let parameters: Vec<_> =
            parameters.into_iter().map(|(is_float, bytes)| Parameter { is_float, bytes }).collect();
        Ok(Self {
            prepared: Mutex::new(Prepared::new(&function, &args, parameters.len())?.into()),
            function: function.unbind(),
            args: args.unbind(),
            on_failure,
            offsets: Thunk::offsets(&parameters),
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
        visit.call(&self.function)?;
        visit.call(&self.args)?;
        // A thread in C holds the lock only to copy the pointer, and never waits for the GIL meanwhile.
        let prepared = lock(&self.prepared);
        visit.call(&prepared.program)?;
        let seen = prepared.seen.iter().flatten().filter_map(|(_, value)| value.as_ref());
        prepared.held.iter().chain(&prepared.generators).chain(seen).try_for_each(|value| visit.call(value))
    }
}

impl Callback {
    /// What to run for the current globals. A failure has been reported.
    fn current(&self) -> Option<Arc<Prepared>> {
        let prepared = lock(&self.prepared).clone();
        if prepared.is_current() {
            return Some(prepared);
        }
        crate::system::hang_at_shutdown();
        Python::try_attach(|py| {
            if prepared.has_same_values(py) {
                return Some(prepared);
            }
            match Prepared::new(self.function.bind(py), self.args.bind(py), self.offsets.len()) {
                Ok(new) => {
                    let new = Arc::new(new);
                    let old = std::mem::replace(&mut *lock(&self.prepared), new.clone());
                    // Dropping these can run Python code, so the lock has gone and the GIL has not.
                    drop((old, prepared));
                    Some(new)
                }
                Err(error) => {
                    self.report(py, error);
                    None
                }
            }
        })?
    }

    fn report(&self, py: Python, error: PyErr) {
        if error.is_instance_of::<PyKeyboardInterrupt>(py) {
            // SAFETY: this only sets a flag, so that Python raises it once C has returned.
            unsafe { pyo3::ffi::PyErr_SetInterrupt() };
        } else {
            error.write_unraisable(py, Some(self.function.bind(py)));
        }
    }
}

/// Python is entered only to print, to report a failure, to draw, or to read globals that may have changed.
unsafe extern "C" fn enter(callback: &Callback, frame: *const u8) -> u64 {
    let Some(prepared) = callback.current() else { return callback.on_failure };
    if prepared.generators.is_empty() {
        // SAFETY: this function's caller vouches for the frame.
        return unsafe { run(callback, &prepared, frame) };
    }
    crate::system::hang_at_shutdown();
    let with_locks = |py: Python| {
        let generators: Vec<_> = prepared.generators.iter().map(|each| each.bind(py).clone()).collect();
        let _locks = Locks::of_generators(&generators).map_err(|error| callback.report(py, error)).ok()?;
        // SAFETY: as above.
        Some(unsafe { run(callback, &prepared, frame) })
    };
    Python::try_attach(with_locks).flatten().unwrap_or(callback.on_failure)
}

/// # Safety
/// The frame must be the one that this callback's thunk made.
unsafe fn run(callback: &Callback, prepared: &Prepared, frame: *const u8) -> u64 {
    let program = prepared.program.get();
    let mut result = [0];
    // SAFETY: the caller is this callback's thunk, and C has passed the arguments that its signature declares.
    let arguments =
        callback.offsets.iter().map(|&at| unsafe { frame.add(at).cast::<u64>().read_unaligned() });
    let words: SmallVec<[u64; 16]> = arguments.chain(prepared.hidden.iter().copied()).collect();
    let caller = Caller::new(program, callback.function.as_any());
    // SAFETY: `Prepared::new` has checked that these words and one result are all that the program has.
    let Err(failure) = (unsafe { Call::new(&caller, None).run(&program.code, &words, &mut result) }) else {
        return result[0];
    };
    crate::system::hang_at_shutdown();
    Python::try_attach(|py| callback.report(py, caller.exception(py, failure)));
    callback.on_failure
}
