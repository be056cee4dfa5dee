//! Lets Python code that runs in the middle of a call see what the call has stored, and notices what it changes.
//!
//! A call has copies of its lists, dicts, sets and attributes, and has read its globals. While the Python code runs, the
//! originals hold what the copies do. A container of numbers is copied in again if that code changes it. The call
//! cannot take any other change in, so one is an error, unless a call on another thread has stored to that container.

use std::cell::{Cell, RefCell};

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use super::dispatcher::Call;
use super::program::Program;
use crate::values::exchange::Exchange;
use crate::values::objects::Plan;
use crate::values::places::{Journal, Place};
use crate::values::scan::Scan;
use crate::values::watches::watching;

thread_local! {
    /// The innermost call that this thread is running, if that may run Python code.
    static RUNNING: Cell<Option<*const Running<'static, 'static>>> = const { Cell::new(None) };
}

/// Stores a call's changes to the originals. Those that must be undone go in the journal.
pub type Publish<'a, 'py> = &'a dyn Fn(&mut Journal<'py>) -> PyResult<()>;

struct Running<'a, 'py> {
    program: &'a Program,
    call: &'a Call<'a, 'py>,
    scan: &'a Scan<'py>,
    exchange: Option<&'a Exchange<'a, 'py>>,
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
        exchange: Option<&Exchange<'_, 'py>>,
        publish: Publish<'_, 'py>,
        execute: impl FnOnce() -> T,
    ) -> (T, Option<PyErr>) {
        if !self.artefact.calls_out {
            return (execute(), None);
        }
        let running = Running { program: self, call, scan, exchange, publish, conflict: RefCell::new(None) };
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
        let mut journal = Journal::default();
        let outcome =
            (running.publish)(&mut journal).and_then(|()| running.watch(|| function.call(args, kwargs)));
        journal.undo().and(outcome)
    })
}

impl<'py> Running<'_, 'py> {
    fn watch<T>(&self, action: impl FnOnce() -> PyResult<T>) -> PyResult<T> {
        let py = self.call.function.py();
        let guards = || self.program.guards.iter().map(Py::get);
        let mut scan = Scan::new(self.scan.lists(), self.without_guesses(self.scan.peeler.plan.clone())?);
        let mut places = scan.places_read_by(|scan| self.call.scan(scan));
        for guard in guards() {
            places.extend(guard.places(py, self.without_guesses(guard.plan(py))?)?);
        }
        places.extend(
            self.exchange.into_iter().flat_map(Exchange::hidden_originals).filter_map(Place::of_items),
        );
        let containers: Vec<usize> = places.iter().filter_map(Place::container_address).collect();
        let before = places.into_iter().map(Place::contents).collect::<PyResult<Vec<_>>>()?;
        let globals: Vec<_> = guards().map(|guard| guard.peek(py)).collect();

        let (outcome, is_stored_by_others) = watching(py, containers.into_iter(), action);
        let address = |value: &Option<Bound<PyAny>>| value.as_ref().map(Bound::as_ptr);
        if guards().zip(&globals).any(|(guard, old)| address(&guard.peek(py)) != address(old)) {
            return Err(self.conflict_over(py, "a global"));
        }
        for contents in &before {
            if let Some(place) = contents.if_outdated()?
                && !self.takes_in(place)?
                && !place.container_address().is_some_and(&is_stored_by_others)
            {
                return Err(self.conflict_over(py, &place.describe()?));
            }
        }
        outcome
    }

    /// Tries to give the call what a place holds now.
    fn takes_in(&self, place: &Place<'py>) -> PyResult<bool> {
        let (Place::Items(items), Some(exchange)) = (place, self.exchange) else { return Ok(false) };
        let (arguments, globals) = self.scan.unrolled();
        let is_unrolled = arguments.iter().chain(globals).any(|&address| address == items.as_ptr().addr());
        Ok(!is_unrolled && exchange.copy_in_again(items)?)
    }

    /// Python code may change what the call has been passed but never uses.
    fn without_guesses(&self, plan: Option<Bound<'py, Plan>>) -> PyResult<Option<Bound<'py, Plan>>> {
        let Some(plan) = plan else { return Ok(None) };
        let planner = self.call.function.getattr("_world")?.getattr("planner")?;
        let used =
            plan.get().without(plan.py(), |class| planner.call_method1("unused_of", (class,))?.extract())?;
        Bound::new(plan.py(), used).map(Some)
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
