//! Lets Python code that runs in the middle of a call see what the call has stored, and notices what it changes.
//!
//! A call has copies of its lists, dicts, sets and attributes, and has read its globals. While the Python code runs, the
//! originals hold what the copies do. They are then put back, since the call ends by storing only what differs from
//! them. The call cannot take a change in, so one is an error. The items of a call that changes containers
//! are an exception, since other threads may store to those beside its own.

use std::cell::{Cell, RefCell};

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use super::dispatcher::Call;
use super::program::Program;
use crate::values::places::{Contents, Place};
use crate::values::scan::Scan;

thread_local! {
    /// The innermost call that this thread is running, if that may run Python code.
    static RUNNING: Cell<Option<*const Running<'static, 'static>>> = const { Cell::new(None) };
}

/// Stores a call's changes to the originals, and first adds what those held to the vector.
pub type Publish<'a, 'py> = &'a dyn Fn(&mut Vec<Contents<'py>>) -> PyResult<()>;

struct Running<'a, 'py> {
    program: &'a Program,
    call: &'a Call<'a, 'py>,
    scan: &'a Scan<'py>,
    publish: Publish<'a, 'py>,
    /// The first change that was noticed. A callback from C has no way to raise it.
    conflict: RefCell<Option<PyErr>>,
}

impl Program {
    /// Runs the program's code by `execute`. The error is for a change that the code has missed.
    #[inline(always)]
    pub(super) fn while_running<'py, T>(
        &self,
        call: &Call<'_, 'py>,
        scan: &Scan<'py>,
        publish: Publish<'_, 'py>,
        execute: impl FnOnce() -> T,
    ) -> (T, Option<PyErr>) {
        if !self.artefact.calls_out {
            return (execute(), None);
        }
        let running = Running { program: self, call, scan, publish, conflict: RefCell::new(None) };
        let outcome = with_running(Some((&raw const running).cast()), execute);
        (outcome, running.conflict.into_inner())
    }
}

fn with_running<T>(running: Option<*const Running<'static, 'static>>, action: impl FnOnce() -> T) -> T {
    struct Restore(Option<*const Running<'static, 'static>>);
    impl Drop for Restore {
        fn drop(&mut self) {
            RUNNING.set(self.0);
        }
    }
    let _restore = Restore(RUNNING.replace(running));
    action()
}

/// Calls a function that may run the user's code, on behalf of the compiled call that this thread is in.
#[pyfunction]
#[pyo3(signature = (function, /, *args, **kwargs))]
pub fn call_with_state_shown<'py>(
    function: &Bound<'py, PyAny>,
    args: &Bound<'py, PyTuple>,
    kwargs: Option<&Bound<'py, PyDict>>,
) -> PyResult<Bound<'py, PyAny>> {
    // A region's other threads may be storing to the copies.
    let Some(running) = RUNNING.get().filter(|_| !anyjit_runtime::leads_region()) else {
        return function.call(args, kwargs);
    };
    // SAFETY: it is further down this thread's stack, where its code is waiting, and the GIL is held again.
    let running = unsafe { &*running.cast::<Running<'_, 'py>>() };
    with_running(None, || {
        let mut originals = Vec::new();
        let published = (running.publish)(&mut originals);
        let stored = originals.iter().map(Contents::later).collect::<PyResult<Vec<_>>>()?;
        let outcome = published.and_then(|()| running.watch(|| function.call(args, kwargs)));
        for (original, stored) in originals.iter().zip(&stored) {
            original.undo(stored)?;
        }
        outcome
    })
}

impl<'py> Running<'_, 'py> {
    fn watch<T>(&self, action: impl FnOnce() -> PyResult<T>) -> PyResult<T> {
        let py = self.call.function.py();
        let guards = || self.program.guards.iter().map(Py::get);
        let mut scan = Scan::new(self.scan.lists(), self.scan.peeler.plan.clone());
        let mut places = scan.places_read_by(|scan| self.call.scan(scan));
        for guard in guards() {
            places.extend(guard.places(py)?);
        }
        if self.program.artefact.changes_containers {
            let (arguments, globals) = self.scan.unrolled();
            let is_unrolled = |address| arguments.contains(&address) || globals.contains(&address);
            places
                .retain(|place| !matches!(place, Place::Items(items) if !is_unrolled(items.as_ptr().addr())));
        }
        let before = places.into_iter().map(Place::contents).collect::<PyResult<Vec<_>>>()?;
        let globals: Vec<_> = guards().map(|guard| guard.peek(py)).collect();

        let outcome = action();
        let address = |value: &Option<Bound<PyAny>>| value.as_ref().map(Bound::as_ptr);
        if guards().zip(&globals).any(|(guard, old)| address(&guard.peek(py)) != address(old)) {
            return Err(self.conflict_over(py, "a global"));
        }
        for contents in &before {
            if let Some(place) = contents.if_outdated()?
                && self.is_used(place)?
            {
                return Err(self.conflict_over(py, &place.describe()?));
            }
        }
        outcome
    }

    fn is_used(&self, place: &Place) -> PyResult<bool> {
        let Place::Attribute(object, name) = place else { return Ok(true) };
        let planner = self.call.function.getattr("_world")?.getattr("planner")?;
        Ok(!planner.call_method1("is_unused", (object.get_type(), &**name))?.is_truthy()?)
    }

    fn conflict_over(&self, py: Python, what: &str) -> PyErr {
        let error = PyRuntimeError::new_err(format!(
            "Python code has changed {what} that the running compiled function read when it began; \
             hand the value over in an array, or as a result"
        ));
        self.conflict.borrow_mut().get_or_insert_with(|| error.clone_ref(py));
        error
    }
}
