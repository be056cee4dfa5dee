//! Lets Python code that runs in the middle of a call see what the call has stored, and notices what it changes.
//!
//! A call has copies of its lists, dicts, sets and attributes, and has read its globals. During a *visit* by Python code,
//! the originals hold what the copies do. A container of numbers is copied in again if that code changes it, where the
//! compiled code allows for that. The call cannot take any other change in, so one is an error, unless a call on another
//! thread has stored to that container.
//!
//! A region stores to no container from outside it, so its threads may all have visits at once.

use std::cell::{Cell, RefCell};
use std::sync::{Mutex, PoisonError};

use anyjit_runtime::{embedder_word, is_in_threaded_region, is_main_thread, replace_embedder_word};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::sync::MutexExt;
use pyo3::types::{PyDict, PyTuple};

use super::dispatcher::Call;
use super::handlers::{Event, Hook};
use super::program::Program;
use crate::values::exchange::Exchange;
use crate::values::objects::Plan;
use crate::values::places::{Contents, Journal, Place};
use crate::values::scan::Scan;
use crate::values::watches::{close_watch, open_watch};

thread_local! {
    /// The address of the call whose visit this thread is beginning or ending, which may itself run Python code.
    static COPYING: Cell<usize> = const { Cell::new(0) };
}

/// Stores a call's changes to the originals. Those that must be undone go in the journal.
pub type Publish<'a, 'py> = &'a dyn Fn(&mut Journal<'py>) -> PyResult<()>;

/// A call that may run Python code. The runtime's `embedder_word` is the address of a thread's innermost.
struct Running<'a, 'py> {
    program: &'a Program,
    call: &'a Call<'a, 'py>,
    scan: &'a Scan<'py>,
    exchange: Option<&'a Exchange<'a, 'py>>,
    publish: Publish<'a, 'py>,
    /// Whether it was made from within another call's region, so that its own have one thread.
    is_nested_in_region: bool,
    /// How many visits are under way, and the stores to undo after the last.
    shown: Mutex<(usize, Journal<'py>)>,
    /// The first change that was noticed. A callback from C has no way to raise it.
    conflict: RefCell<Option<PyErr>>,
    /// Only the main thread changes this.
    signals: Signals<'py>,
}

#[derive(Default)]
struct Signals<'py> {
    has_looked_for_handlers: Cell<bool>,
    hook: Cell<Option<Hook<'py>>>,
    /// The address of the frame of the handler that is running, and its visit.
    handling: RefCell<Option<Box<(usize, Visit<'py>)>>>,
    has_conflict: Cell<bool>,
}

/// What the call has read, as it was when some Python code began.
struct Visit<'py> {
    is_shown: bool,
    contents: Vec<Contents<'py>>,
    globals: Vec<Option<Bound<'py, PyAny>>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Visitor {
    /// Code that the compiled code has called.
    Callee,
    /// A signal's handler, which may run at any poll.
    Handler,
}

impl Visitor {
    /// The error for its change to a place, or with none to a global.
    pub fn conflict_over(self, place: Option<String>) -> PyErr {
        let (change, remedy) = match self {
            Self::Callee => (
                format!("Python code has changed {}", place.as_deref().unwrap_or("a global")),
                "hand the value over in an array, or as a result",
            ),
            Self::Handler => (
                place.map_or("a signal's handler has rebound a global".into(), |place| {
                    format!("a signal's handler has changed {place}")
                }),
                "raise an exception from the handler instead",
            ),
        };
        PyRuntimeError::new_err(format!(
            "{change} that the running compiled function read when it began; {remedy}"
        ))
    }
}

impl Program {
    #[inline(always)]
    fn has_copies(&self, scan: &Scan) -> bool {
        self.has_containers
            || self.reads_mutable_globals
            || scan.has_lists
            || scan.has_mutable_records
            || scan.has_instances
    }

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
        // A handler matters to a loop that has copies. `Caller` looks after the globals' names.
        let may_have_visits = self.artefact.calls_out || !self.artefact.holds_gil && self.has_copies(scan);
        if !may_have_visits {
            return (execute(), None);
        }
        let running = Running {
            program: self,
            call,
            scan,
            exchange,
            publish,
            is_nested_in_region: is_in_threaded_region(),
            shown: Mutex::default(),
            conflict: RefCell::default(),
            signals: Signals::default(),
        };
        let outcome = with_running(running.address(), execute);
        if running.signals.has_looked_for_handlers.get() {
            running.stop_watching_handlers();
        }
        (outcome, running.conflict.into_inner())
    }
}

fn with_running<T>(address: usize, action: impl FnOnce() -> T) -> T {
    struct Restore(usize);
    impl Drop for Restore {
        fn drop(&mut self) {
            replace_embedder_word(self.0);
        }
    }
    let _restore = Restore(replace_embedder_word(address));
    action()
}

/// Lends the call that this thread is in, or for which it is running a region's iterations.
fn with_innermost<'py, T>(_: Python<'py>, action: impl FnOnce(&Running<'_, 'py>) -> T) -> Option<T> {
    // SAFETY: the call is further down the stack of this thread, or of one that waits for this thread's iterations.
    // The GIL guards its cells and its objects, and only the holder of `shown` borrows a cell while it lets go of that.
    unsafe { std::ptr::with_exposed_provenance::<Running>(embedder_word()).as_ref() }.map(action)
}

/// Calls a function that may run the user's code, on behalf of the compiled call that this thread is in.
#[pyfunction]
#[pyo3(signature = (function, /, *args, **kwargs))]
pub fn call_with_state_shown<'py>(
    function: &Bound<'py, PyAny>,
    args: &Bound<'py, PyTuple>,
    kwargs: Option<&Bound<'py, PyDict>>,
) -> PyResult<Bound<'py, PyAny>> {
    let visit = |running: &Running<'_, 'py>| {
        let visit = running.begin_visit()?;
        let outcome = with_running(0, || function.call(args, kwargs));
        running.end_visit(&visit, Visitor::Callee).and(outcome)
    };
    with_innermost(function.py(), visit).unwrap_or_else(|| function.call(args, kwargs))
}

/// Whether `watch_handlers` has anything to do. It needs no GIL.
pub fn must_watch_handlers() -> bool {
    // SAFETY: the main thread is no worker, so the call is further down its stack, and no other thread uses this cell.
    let running = || unsafe { std::ptr::with_exposed_provenance::<Running>(embedder_word()).as_ref() };
    is_main_thread() && running().is_some_and(|running| !running.signals.has_looked_for_handlers.get())
}

/// Makes a visit of each run of a signal's handler, from now until the call ends.
pub fn watch_handlers(py: Python) -> PyResult<()> {
    let watch = |running: &Running| {
        running.signals.has_looked_for_handlers.set(true);
        if running.reads_data() {
            running.signals.hook.set(Hook::install(running.call.function.py(), hear_of_handler)?);
        }
        Ok(())
    };
    with_innermost(py, watch).unwrap_or(Ok(()))
}

/// Fails if a handler has changed what the call has read. A loop would never see its `state.stop = True`.
pub fn check_handlers(py: Python) -> PyResult<()> {
    let conflict = |running: &Running| {
        let conflict = running.conflict.borrow();
        conflict.as_ref().filter(|_| running.signals.has_conflict.get()).map(|error| error.clone_ref(py))
    };
    with_innermost(py, conflict).flatten().map_or(Ok(()), Err)
}

fn hear_of_handler(py: Python, event: Event, frame: usize) -> PyResult<()> {
    let hear = |running: &Running| {
        let signals = &running.signals;
        let current = signals.handling.borrow().as_ref().map(|handling| handling.0);
        match event {
            Event::Call if current.is_none() => {
                // The hook may be that of an outer call.
                signals.has_looked_for_handlers.set(true);
                let visit = running.begin_visit()?;
                signals.handling.replace(Some(Box::new((frame, visit))));
            }
            Event::Return if current == Some(frame) => running.end_handling(),
            _ => {}
        }
        Ok(())
    };
    with_innermost(py, hear).unwrap_or(Ok(()))
}

impl<'py> Running<'_, 'py> {
    fn address(&self) -> usize {
        std::ptr::from_ref(self).expose_provenance()
    }

    /// Whether it has taken in anything but arrays, numbers that were passed, and functions.
    fn reads_data(&self) -> bool {
        let has_global_data = self.program.guards.iter().any(|guard| guard.get().contents.is_some());
        self.program.has_copies(self.scan) || has_global_data
    }

    /// The error waits for the next poll or call into Python, so that it does not replace one that the handler is raising.
    fn end_handling(&self) {
        let Some(handling) = self.signals.handling.take() else { return };
        if let Err(error) = self.end_visit(&handling.1, Visitor::Handler) {
            self.conflict.borrow_mut().get_or_insert(error);
            self.signals.has_conflict.set(true);
        }
    }

    #[cold]
    fn stop_watching_handlers(&self) {
        // A handler that has replaced the hook was never heard to return.
        self.end_handling();
        if let Some(Err(error)) = self.signals.hook.take().map(Hook::remove) {
            self.conflict.borrow_mut().get_or_insert(error);
        }
    }

    fn copying<T>(&self, action: impl FnOnce() -> T) -> T {
        let outer = COPYING.replace(self.address());
        let outcome = action();
        COPYING.set(outer);
        outcome
    }

    /// Code that runs in the middle of the copying for another visit is only watched.
    fn begin_visit(&self) -> PyResult<Visit<'py>> {
        let is_shown = COPYING.get() != self.address();
        self.copying(|| {
            let visit = if is_shown { self.show() } else { Ok(()) }.and_then(|()| self.snapshot(is_shown));
            if visit.is_err() && is_shown {
                self.hide()?;
            }
            visit
        })
    }

    fn end_visit(&self, visit: &Visit<'py>, visitor: Visitor) -> PyResult<()> {
        self.copying(|| {
            let outcome = self.compare(visit, visitor);
            if visit.is_shown { self.hide().and(outcome) } else { outcome }
        })
    }

    /// `hide` must follow, even if this fails.
    fn show(&self) -> PyResult<()> {
        let shown = self.shown.lock_py_attached(self.call.function.py());
        let (visits, journal) = &mut *shown.unwrap_or_else(PoisonError::into_inner);
        *visits += 1;
        if *visits == 1 { (self.publish)(journal) } else { Ok(()) }
    }

    fn hide(&self) -> PyResult<()> {
        let shown = self.shown.lock_py_attached(self.call.function.py());
        let (visits, journal) = &mut *shown.unwrap_or_else(PoisonError::into_inner);
        *visits -= 1;
        if *visits == 0 { std::mem::take(journal).undo() } else { Ok(()) }
    }

    /// `compare` must follow, unless this fails.
    fn snapshot(&self, is_shown: bool) -> PyResult<Visit<'py>> {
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
        let contents = places.into_iter().map(Place::contents).collect::<PyResult<Vec<_>>>()?;
        let globals = guards().map(|guard| guard.peek(py)).collect();
        open_watch(py, containers.into_iter());
        Ok(Visit { is_shown, contents, globals })
    }

    fn compare(&self, visit: &Visit<'py>, visitor: Visitor) -> PyResult<()> {
        let py = self.call.function.py();
        let is_stored_by_others = close_watch(py);
        let fail = |place| {
            let error = visitor.conflict_over(place);
            self.conflict.borrow_mut().get_or_insert_with(|| error.clone_ref(py));
            Err(error)
        };
        let address = |value: &Option<Bound<PyAny>>| value.as_ref().map(Bound::as_ptr);
        let mut globals = self.program.guards.iter().zip(&visit.globals);
        if globals.any(|(guard, old)| address(&guard.get().peek(py)) != address(old)) {
            return fail(None);
        }
        let may_take_in = visit.is_shown && visitor == Visitor::Callee && self.will_read_again();
        for contents in &visit.contents {
            if let Some(place) = contents.if_outdated()?
                && !(may_take_in && self.takes_in(place)?)
                && !place.container_address().is_some_and(&is_stored_by_others)
            {
                return fail(Some(place.describe()?));
            }
        }
        Ok(())
    }

    /// Whether all of the compiled code is waiting in a call, after which it reads its containers anew.
    fn will_read_again(&self) -> bool {
        let has_other_threads = is_in_threaded_region() && !self.is_nested_in_region;
        !has_other_threads && self.signals.handling.borrow().is_none()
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
}
