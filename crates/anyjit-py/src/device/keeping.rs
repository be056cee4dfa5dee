//! The NumPy arrays that stay on a device between the fragments of a function that `jit` has split.
//!
//! Python *offers* them to each fragment that it calls, and has them brought back before it does anything that could
//! look at them; `_splitting/_keeping.py` is that side. The offer is withdrawn if finding the fragment's program runs
//! Python code that could. Only the memory of an array that owns its data is kept, since a weak reference then says
//! how long that lives and stops it from being resized.

use std::cell::Cell;
use std::ops::Range;
use std::sync::Mutex;

use anyjit_device::{Activity, Kept, Ledger};
use anyjit_runtime::lock;
use numpy::PyUntypedArray;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple, PyWeakrefReference};

use super::context::Context;
use crate::call::plain_exception;
use crate::values::arrays::span_of;
use crate::values::ownership::owner_of;

thread_local! {
    static OFFER: Cell<Option<Py<KeptArrays>>> = const { Cell::new(None) };
}

type Owners<'py> = Vec<Bound<'py, PyUntypedArray>>;

#[pyclass(frozen, module = "anyjit._core")]
#[derive(Default)]
pub struct KeptArrays(Mutex<Vec<Entry>>);

struct Entry {
    mirror: Kept,
    owner: Py<PyWeakrefReference>,
    /// That of the call that left it, which counts its copies.
    context: Py<Context>,
}

fn meet(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start.max(b.start) < a.end.min(b.end)
}

#[pymethods]
impl KeptArrays {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    fn __bool__(&self) -> bool {
        !lock(&self.0).is_empty()
    }

    /// Calls a fragment, which may use the arrays where they are and leave more there.
    #[pyo3(signature = (fragment, *args))]
    fn offer_to<'py>(
        this: &Bound<'py, Self>,
        fragment: &Bound<'py, PyAny>,
        args: &Bound<'py, PyTuple>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let outer = OFFER.replace(Some(this.clone().unbind()));
        let outcome = fragment.call1(args);
        OFFER.set(outer);
        outcome
    }

    /// Brings back all the memory that can be reached from an array, or with none all that there is.
    #[pyo3(signature = (array = None))]
    fn bring_back(&self, py: Python, array: Option<&Bound<PyUntypedArray>>) -> PyResult<()> {
        let span = array.and_then(owner_of).map(|owner| span_of(&owner));
        let is_reached =
            |entry: &mut Entry| span.as_ref().is_none_or(|span| meet(span, &entry.mirror.span()));
        let reached: Vec<Entry> = lock(&self.0).extract_if(.., is_reached).collect();
        let mut outcome = Ok(());
        for entry in reached {
            outcome = outcome.and(entry.hand_back(py));
        }
        outcome
    }
}

impl Entry {
    fn owner<'py>(&self, py: Python<'py>) -> Option<Bound<'py, PyUntypedArray>> {
        self.owner.bind(py).upgrade()?.cast_into().ok()
    }

    fn hand_back(self, py: Python) -> PyResult<()> {
        let Some(_owner) = self.owner(py) else {
            discard(self.mirror, self.context.get());
            return Ok(());
        };
        // SAFETY: the owner is held meanwhile.
        unsafe { hand_back(py, self.mirror, self.context.get()) }
    }
}

fn discard(mirror: Kept, context: &Context) {
    if let Some(device) = context.device() {
        mirror.discard(device);
    }
}

/// # Safety
/// The array's memory must be live.
unsafe fn hand_back(py: Python, mirror: Kept, context: &Context) -> PyResult<()> {
    let Some(device) = context.device() else { return Ok(()) };
    let mut ledger =
        Ledger { timings: context.profiler.as_ref().map(|_| Default::default()), ..Ledger::default() };
    // SAFETY: the caller vouches for the memory.
    let outcome = py.detach(|| unsafe { mirror.hand_back(device, &mut ledger) });
    context.count(ledger.counters);
    let timing = ledger.timings.and_then(|mut all| all.remove(&(None, Activity::Download)));
    if let (Some(profiler), Some(timing)) = (&context.profiler, timing) {
        profiler.call1(
            py,
            (PyList::empty(py), "download", timing.count, timing.time.as_secs_f64(), timing.bytes),
        )?;
    }
    outcome.map_err(|failure| plain_exception(py, failure))
}

impl KeptArrays {
    /// Takes out the mirrors for a call in a context, and gives their owners too. Those of other contexts come back.
    pub fn lend<'py>(
        &self,
        py: Python<'py>,
        context: Option<&Bound<Context>>,
    ) -> PyResult<(Vec<Kept>, Owners<'py>)> {
        if !lock(&self.0).iter().all(|entry| context.is_some_and(|own| own.is(&entry.context))) {
            self.bring_back(py, None)?;
        }
        let (mut mirrors, mut owners) = (Vec::new(), Vec::new());
        let entries = std::mem::take(&mut *lock(&self.0));
        for entry in entries {
            match entry.owner(py) {
                Some(owner) => {
                    owners.push(owner);
                    mirrors.push(entry.mirror);
                }
                None => discard(entry.mirror, entry.context.get()),
            }
        }
        Ok((mirrors, owners))
    }

    /// Takes the mirrors that a call has left. `arrays` has all that the call was given, lent or has returned.
    ///
    /// # Safety
    /// The memory of each mirror that is not new must be live.
    pub unsafe fn take_back(
        &self,
        context: &Bound<Context>,
        mirrors: Vec<Kept>,
        arrays: &Owners,
    ) -> PyResult<()> {
        let py = context.py();
        let owners: Vec<_> =
            arrays.iter().filter_map(owner_of).map(|owner| (span_of(&owner), owner)).collect();
        let mut outcome = Ok(());
        for mirror in mirrors {
            let owner = owners.iter().find(|(span, _)| meet(span, &mirror.span()));
            match owner.map(|(_, owner)| PyWeakrefReference::new(owner)) {
                Some(Ok(owner)) => lock(&self.0).push(Entry {
                    mirror,
                    owner: owner.unbind(),
                    context: context.clone().unbind(),
                }),
                None if mirror.is_new => discard(mirror, context.get()),
                // SAFETY: an owner has the memory, or else the caller vouches for it.
                _ => outcome = outcome.and(unsafe { hand_back(py, mirror, context.get()) }),
            }
        }
        outcome
    }
}

/// Adds the arrays that a result is, or has in its tuples.
pub fn arrays_in<'py>(result: &Bound<'py, PyAny>, arrays: &mut Owners<'py>) {
    if let Ok(array) = result.cast::<PyUntypedArray>() {
        arrays.push(array.clone());
    } else if let Ok(tuple) = result.cast_exact::<PyTuple>() {
        tuple.iter().for_each(|item| arrays_in(&item, arrays));
    }
}

pub fn take_offer() -> Option<Py<KeptArrays>> {
    OFFER.take()
}

pub fn is_offered() -> bool {
    let offer = OFFER.take();
    let is_offered = offer.is_some();
    OFFER.set(offer);
    is_offered
}

/// Brings back the arrays that are on offer, since Python code is about to run that may look at any.
#[pyfunction]
pub fn withdraw_offer(py: Python) -> PyResult<()> {
    OFFER.take().map_or(Ok(()), |arrays| arrays.get().bring_back(py, None))
}

/// Withdraws the offer for as long as some Python code runs.
pub fn without_offer<T>(py: Python, action: impl FnOnce() -> PyResult<T>) -> PyResult<T> {
    let Some(arrays) = OFFER.take() else { return action() };
    arrays.get().bring_back(py, None)?;
    let outcome = action();
    OFFER.set(Some(arrays));
    outcome
}
