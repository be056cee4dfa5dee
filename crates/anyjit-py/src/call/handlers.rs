//! Says when a signal's handler starts and ends.
//!
//! Python runs a handler wherever it next looks for signals, and has no way to ask whether one is due. So a profile
//! function looks out for the handlers' code, or a trace function if there is a profiler already.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyFunction, PyModule};

pub enum Event {
    Call,
    Return,
}

/// It is also given the address of the handler's frame.
type Listener = fn(Python, Event, usize) -> PyResult<()>;

/// The functions of `sys` that get and set each kind of hook.
const SLOTS: [(&str, &str); 2] = [("getprofile", "setprofile"), ("gettrace", "settrace")];
/// A handler may be a method of a `partial`, and so on, but not without end.
const MAX_WRAPPERS: usize = 8;

#[pyclass(frozen, module = "anyjit._core")]
struct HandlerFilter {
    codes: Vec<Py<PyAny>>,
    listener: Listener,
}

#[pymethods]
impl HandlerFilter {
    /// A trace function hears more of a frame only if it gives itself for that.
    fn __call__<'py>(
        this: Bound<'py, Self>,
        frame: &Bound<'py, PyAny>,
        event: &str,
        _value: &Bound<'py, PyAny>,
    ) -> PyResult<Option<Bound<'py, Self>>> {
        let event = match event {
            "call" => Event::Call,
            "return" => Event::Return,
            _ => return Ok(None),
        };
        let code = frame.getattr(intern!(this.py(), "f_code"))?;
        if !this.get().codes.iter().any(|own| own.is(&code)) {
            return Ok(None);
        }
        (this.get().listener)(this.py(), event, frame.as_ptr().addr())?;
        Ok(Some(this))
    }
}

pub struct Hook<'py> {
    filter: Bound<'py, HandlerFilter>,
    slot: usize,
}

impl<'py> Hook<'py> {
    /// There is none if no handler is written in Python, or if this thread has one already or no room for one.
    ///
    /// It runs no bytecode, since a handler that is due would run first.
    pub fn install(py: Python<'py>, listener: Listener) -> PyResult<Option<Self>> {
        let codes = codes_of_handlers(py)?;
        if codes.is_empty() {
            return Ok(None);
        }
        let sys = py.import("sys")?;
        for (slot, (get, set)) in SLOTS.into_iter().enumerate() {
            let present = sys.call_method0(get)?;
            if present.is_instance_of::<HandlerFilter>() {
                break;
            }
            if present.is_none() {
                let filter = Bound::new(py, HandlerFilter { codes, listener })?;
                sys.call_method1(set, (&filter,))?;
                return Ok(Some(Self { filter, slot }));
            }
        }
        Ok(None)
    }

    /// One that has taken its place meanwhile stays.
    pub fn remove(self) -> PyResult<()> {
        let (py, (get, set)) = (self.filter.py(), SLOTS[self.slot]);
        let sys = py.import("sys")?;
        if sys.call_method0(get)?.is(&self.filter) {
            sys.call_method1(set, (py.None(),))?;
        }
        Ok(())
    }
}

fn codes_of_handlers(py: Python) -> PyResult<Vec<Py<PyAny>>> {
    // `signal` wraps these functions in Python.
    let (signals, tools) = (py.import("_signal")?, py.import("_functools")?);
    let handler_of = signals.getattr("getsignal")?;
    let mut codes = Vec::new();
    for number in 1..signals.getattr("NSIG")?.extract::<i32>()? {
        let handler = handler_of.call1((number,))?;
        if handler.is_callable() {
            codes.extend(code_of(handler, &tools)?);
        }
    }
    Ok(codes)
}

/// The code that calling it runs first, unless that is not Python's.
fn code_of<'py>(
    mut callable: Bound<'py, PyAny>,
    tools: &Bound<'py, PyModule>,
) -> PyResult<Option<Py<PyAny>>> {
    for _ in 0..MAX_WRAPPERS {
        if callable.is_instance_of::<PyFunction>() {
            return Ok(Some(callable.getattr("__code__")?.unbind()));
        }
        let class = callable.get_type();
        let method = class.getattr_opt("__call__")?.filter(|method| method.is_instance_of::<PyFunction>());
        callable = match method {
            Some(method) => method,
            None if class.name()? == "method" => callable.getattr("__func__")?,
            None if class.is_subclass(&tools.getattr("partial")?)? => callable.getattr("func")?,
            None => break,
        };
    }
    Ok(None)
}
