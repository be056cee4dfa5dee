//! Python's side of a running program: it prints, looks for signals, and turns a failure into an exception.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use anyjit_device::{Activity, Ledger};
use anyjit_runtime::{Embedder, Failure, Twister, end_loans};
use pyo3::exceptions::{PyMemoryError, PyRecursionError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyCFunction, PyList};

use super::program::Program;
use super::{generators, running};
use crate::compile::world::PyWorld;
use crate::package::{PYTHON_CALLS, REPORTS, error};
use crate::values::arrays::Array;
use crate::values::layers::Leaf;
use crate::values::results::Assembler;
use crate::values::scan::Scan;
use anyjit_front::{Form, Group, PYTHON_REQUEST, Report};

pub struct Caller<'a> {
    program: &'a Program,
    function: &'a Py<PyAny>,
    /// The objects that have ids, in order.
    pub passed: &'a [Py<PyAny>],
    /// If the program calls Python, the arrays that were passed in, and a list of what must outlast the call.
    for_python: Option<(Vec<Py<PyAny>>, Py<PyList>)>,
    /// The first thing that Python raised while compiled code was running.
    raised: OnceLock<Box<PyErr>>,
    /// The first exception that was made while its text was still there.
    made: OnceLock<Py<PyAny>>,
    /// Whether a `try` wants what a signal's handler raises, and whether `_reports.py` holds that for it.
    defers_signals: AtomicBool,
    is_interrupted: AtomicBool,
    /// Whether one has ever been held.
    was_interrupted: AtomicBool,
}

impl<'a> Caller<'a> {
    pub fn new(program: &'a Program, function: &'a Py<PyAny>) -> Self {
        Self {
            program,
            function,
            passed: &[],
            for_python: None,
            raised: OnceLock::new(),
            made: OnceLock::new(),
            defers_signals: false.into(),
            is_interrupted: false.into(),
            was_interrupted: false.into(),
        }
    }

    pub fn with_passed(self, passed: &'a [Py<PyAny>]) -> Self {
        Self { passed, ..self }
    }

    /// Lets the program hand its arguments to Python.
    #[inline(always)]
    pub fn with_arrays(mut self, py: Python, scan: &Scan) -> Self {
        if self.program.calls_python {
            let arrays = scan.arrays().map(|array| array.object.clone().into_any().unbind());
            self.for_python = Some((arrays.collect(), PyList::empty(py).unbind()));
        }
        self
    }

    /// Has Python put together what compiled code is about to ask it to call.
    fn prepare_call(&self, py: Python, report: &Report, payload: &[u64]) -> PyResult<()> {
        let Some((arrays, kept)) = &self.for_python else {
            return Err(error(py, "InternalError", "a call into Python has no arguments"));
        };
        let leaves = arrays.iter().map(|array| Array::new(array.bind(py).cast()?).map(Leaf::Array));
        let arguments = &leaves.collect::<PyResult<Vec<_>>>()?;
        let request = Assembler { words: payload, arguments, holds_arrays: true, ..self.assembler(py) }
            .value(&report.form)?;
        let trace = PyWorld::new(self.function.bind(py).getattr("_world")?).trace(&report.trace)?;
        PYTHON_CALLS.call(py, "prepare", (request, trace, kept)).map(drop)
    }

    /// One with no words yet.
    pub fn assembler<'py>(&self, py: Python<'py>) -> Assembler<'_, 'py> {
        Assembler {
            function: self.function.bind(py),
            words: &[],
            arguments: &[],
            owners: Vec::new().into_iter(),
            holds_arrays: false,
            fetches_arrays: false,
            exchange: None,
            strings: &self.program.strings,
            passed: self.passed,
            made: None,
        }
    }

    /// `exception`, which also tells the scan whether a signal has had a part in the call.
    #[cold]
    pub fn exception_for(&self, py: Python, scan: &Scan, failure: Failure) -> PyErr {
        scan.was_interrupted.set(self.was_interrupted.load(Ordering::Relaxed));
        self.exception(py, failure)
    }

    #[cold]
    pub fn exception(&self, py: Python, failure: Failure) -> PyErr {
        match failure {
            Failure::Raised { site, payload, callers } => {
                self.raised_at(py, site, &payload, &callers).map_or_else(|error| error, PyErr::from_value)
            }
            Failure::Stopped => match self.raised.get() {
                Some(raised) => raised.clone_ref(py),
                None => error(py, "DeviceError", "the call was stopped"),
            },
            other => plain_exception(py, other),
        }
    }

    fn raised_at<'py>(
        &self,
        py: Python<'py>,
        site: u32,
        payload: &[u64],
        callers: &[u32],
    ) -> PyResult<Bound<'py, PyAny>> {
        let exception = self.report(py, site, payload)?;
        let world = PyWorld::new(self.function.bind(py).getattr("_world")?);
        let mut trace = Vec::new();
        for &site in [site].iter().chain(callers) {
            trace.extend(world.trace(&self.program.artefact.reports[site as usize].trace)?);
        }
        REPORTS.call(py, "with_trace", (exception, trace))
    }

    /// Gives each of a session's times to a context's profiler, with its place in the source.
    #[cold]
    pub fn report_timings(&self, profiler: &Py<PyAny>, ledger: &Ledger) -> Result<(), Failure> {
        let report = |py: Python| {
            let world = PyWorld::new(self.function.bind(py).getattr("_world")?);
            for (&(kernel, activity), timing) in ledger.timings.iter().flatten() {
                let origin = kernel.map_or(&[][..], |kernel| &self.program.artefact.kernel_origins[kernel]);
                let name = match activity {
                    Activity::Upload => "upload",
                    Activity::Kernel => "kernel",
                    Activity::Download => "download",
                };
                let seconds = timing.time.as_secs_f64();
                profiler.call1(py, (world.trace(origin)?, name, timing.count, seconds, timing.bytes))?;
            }
            Ok(())
        };
        if self.attempt(report) { Ok(()) } else { Err(Failure::Stopped) }
    }

    /// What a site raises or prints.
    fn report<'py>(&self, py: Python<'py>, site: u32, payload: &[u64]) -> PyResult<Bound<'py, PyAny>> {
        let Some(report) = self.program.artefact.reports.get(site as usize) else {
            return Err(error(py, "DeviceError", "the device's report is garbled"));
        };
        let mut assembler = Assembler { words: payload, ..self.assembler(py) };
        let Form::Group(Group::Raised, parts) = &report.form else { return assembler.value(&report.form) };
        if let Some(exception) = parts.first() {
            // Only the first is kept.
            let _ = self.made.set(assembler.value(exception)?.unbind());
        }
        self.made
            .get()
            .map(|made| made.bind(py).clone())
            .ok_or_else(|| error(py, "InternalError", "an exception is lost"))
    }

    /// The objects that the program's globals are bound to now.
    fn globals<'py>(&self, py: Python<'py>) -> Vec<Option<Bound<'py, PyAny>>> {
        self.program.guards.iter().map(|guard| guard.get().peek(py)).collect()
    }

    /// The code has read its globals already, so a loop would never see a handler's `stop = True`. This serves the
    /// calls whose handlers are not watched.
    fn check_not_rebound(&self, py: Python, before: &[Option<Bound<PyAny>>]) -> PyResult<()> {
        let address = |value: &Option<Bound<PyAny>>| value.as_ref().map(Bound::as_ptr);
        if before.iter().map(address).eq(self.globals(py).iter().map(address)) {
            return Ok(());
        }
        Err(running::Visitor::Handler.conflict_over(None))
    }

    /// Gets ready for Python code, at any point of which a signal's handler may run.
    fn leave_for_python(&self) -> bool {
        (!running::must_watch_handlers() || self.attempt(running::watch_handlers)) && end_loans(self)
    }

    /// `attempt`, for a call that the program makes. A short loop of those has no poll to stop at.
    fn call_out(&self, action: impl FnOnce(Python) -> PyResult<()>) -> bool {
        self.leave_for_python() && self.attempt(|py| running::check_handlers(py).and_then(|()| action(py)))
    }

    /// Enters Python from compiled code, and says whether that went well.
    fn attempt(&self, action: impl FnOnce(Python) -> PyResult<()>) -> bool {
        crate::system::hang_at_shutdown();
        let keep = |error| {
            // Only the first error is kept.
            let _ = self.raised.set(Box::new(error));
        };
        Python::try_attach(|py| action(py).map_err(keep).is_ok()).unwrap_or(false)
    }
}

impl Embedder for Caller<'_> {
    fn print(&self, site: u32, payload: &[u64]) -> bool {
        let report = self.program.artefact.reports.get(site as usize);
        if let Some(report) = report.filter(|report| is_python_call(&report.form)) {
            return self.call_out(|py| self.prepare_call(py, report, payload));
        }
        if report.is_some_and(|report| matches!(report.form, Form::Group(Group::Raised, _))) {
            return end_loans(self) && self.attempt(|py| self.report(py, site, payload).map(drop));
        }
        self.call_out(|py| REPORTS.call(py, "print_line", (self.report(py, site, payload)?,)).map(drop))
    }

    fn check_signals(&self) -> bool {
        let check = |py: Python| {
            let before = self.globals(py);
            let Err(raised) = py.check_signals() else {
                return running::check_handlers(py).and_then(|()| self.check_not_rebound(py, &before));
            };
            // A second Ctrl-C does not wait for the code to ask.
            if !self.defers_signals.load(Ordering::Relaxed)
                || self.is_interrupted.swap(true, Ordering::Relaxed)
            {
                return Err(raised);
            }
            self.was_interrupted.store(true, Ordering::Relaxed);
            REPORTS.call(py, "hold_interruption", (raised,)).map(drop)
        };
        self.leave_for_python() && self.attempt(check)
    }

    fn defer_signals(&self, defers: bool) -> bool {
        self.defers_signals.store(defers, Ordering::Relaxed);
        let raise = |py: Python| Err(PyErr::from_value(REPORTS.call(py, "Interruption", ())?));
        defers || !self.take_interruption() || self.attempt(raise)
    }

    fn take_interruption(&self) -> bool {
        self.is_interrupted.load(Ordering::Relaxed) && self.is_interrupted.swap(false, Ordering::Relaxed)
    }

    fn interruption_is(&self, site: u32) -> bool {
        let mut is_instance = false;
        self.attempt(|py| {
            is_instance =
                REPORTS.call(py, "Interruption", ())?.is_instance(&self.report(py, site, &[])?)?;
            Ok(())
        });
        is_instance
    }

    fn with_generator(&self, stream: usize, action: &mut dyn FnMut(&mut Twister)) -> bool {
        self.attempt(|py| match stream {
            0 => generators::with_numpys(py, action),
            _ => generators::with_pythons(py, action),
        })
    }

    fn region_streams(&self) -> u8 {
        self.program.artefact.region_streams
    }

    fn print_runs_user_code(&self) -> bool {
        let mut is_file = false;
        self.attempt(|py| {
            let write = py.import("sys")?.getattr("stdout")?.getattr_opt("write")?;
            is_file = write.is_none_or(|write| write.is_instance_of::<PyCFunction>());
            Ok(())
        });
        !is_file
    }
}

pub fn is_python_call(report: &Form) -> bool {
    matches!(report, Form::Group(Group::Instance(class), _) if &*class.name == PYTHON_REQUEST)
}

/// The exception for a failure that needs no program to explain it.
pub fn plain_exception(py: Python, failure: Failure) -> PyErr {
    match failure {
        Failure::OutOfMemory { bytes } => {
            PyMemoryError::new_err(format!("Unable to allocate {bytes} bytes for an array"))
        }
        Failure::OutOfDeviceMemory => PyMemoryError::new_err("the device is out of memory"),
        Failure::TooBig => PyValueError::new_err(
            "array is too big; `arr.size * arr.dtype.itemsize` is larger than the maximum possible size.",
        ),
        Failure::TooDeep => PyRecursionError::new_err("maximum recursion depth exceeded"),
        Failure::Forked => PyRuntimeError::new_err("a fork left this region without its other threads"),
        Failure::Device(message) => error(py, "DeviceError", message),
        Failure::PastDeviceLimit(message) => error(py, "DeviceLimitError", message),
        Failure::Raised { .. } | Failure::Stopped => error(py, "InternalError", "a failure has no program"),
    }
}
