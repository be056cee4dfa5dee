//! The fast path of a call: from the arguments' types to a program, with no Python code in between.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use anyjit_runtime::lock;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::arguments::Scan;
use crate::collections::Lists;
use crate::devices::Context;
use crate::program::{Program, arrays_of, residents_of};

static GENERATION: AtomicU64 = AtomicU64::new(0);

/// Changes whenever something happens that compiled code may depend on.
#[pyfunction]
pub fn generation() -> u64 {
    GENERATION.load(Ordering::Relaxed)
}

#[pyfunction]
pub fn invalidate() {
    GENERATION.fetch_add(1, Ordering::Relaxed);
}

/// Its subclass has `_bind`, `_specialise`, `_fall_back` and `_world`.
#[pyclass(frozen, subclass, module = "anyjit._core")]
pub struct Dispatcher {
    /// How many arguments a call that needs no binding has, and the last ones' defaults.
    arity: Option<usize>,
    defaults: Vec<Py<PyAny>>,
    slots: Mutex<Slots>,
}

#[derive(Default)]
struct Slots {
    generation: u64,
    programs: Vec<(Box<[u64]>, Py<Program>)>,
    /// The keys that were refused, for calls that compiled with their lists passed in another way.
    detours: Vec<Box<[u64]>>,
}

#[pymethods]
impl Dispatcher {
    #[new]
    fn new(arity: Option<usize>, defaults: Vec<Py<PyAny>>) -> Self {
        Self { arity, defaults, slots: Mutex::default() }
    }

    #[pyo3(signature = (*args, **kwargs))]
    fn __call__<'py>(
        this: &Bound<'py, Self>,
        args: &Bound<'py, PyTuple>,
        kwargs: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        crate::threads::hang_at_shutdown();
        Self::call(this, args, kwargs, Lists::default(), &mut Vec::new())
    }

    fn __traverse__(&self, visit: pyo3::PyVisit) -> Result<(), pyo3::PyTraverseError> {
        self.defaults.iter().try_for_each(|default| visit.call(default))
    }
}

/// The ways of passing lists that one call has tried, by their keys.
type Refusals = Vec<(Box<[u64]>, PyErr)>;

/// The first refusal that is not only about how a list was passed.
fn clearest(py: Python, refusals: &Refusals) -> PyErr {
    let errors = || refusals.iter().map(|(_, error)| error);
    let chosen =
        errors().find(|error| !error.to_string().contains(anyjit_front::UNBOXED)).or(errors().next());
    chosen.expect("the last way to pass lists is always tried").clone_ref(py)
}

impl Dispatcher {
    fn call<'py>(
        this: &Bound<'py, Self>,
        args: &Bound<'py, PyTuple>,
        kwargs: Option<&Bound<'py, PyDict>>,
        lists: Lists,
        refusals: &mut Refusals,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, own) = (this.py(), this.get());
        let left_out = own
            .arity
            .and_then(|arity| arity.checked_sub(args.len()))
            .filter(|_| kwargs.is_none_or(|kwargs| kwargs.is_empty()));
        let mut scan = Scan { lists, ..Scan::default() };
        let scanned = match left_out.and_then(|count| own.defaults.len().checked_sub(count)) {
            Some(first) => args.iter_borrowed().try_for_each(|value| scan.add(&value, 0)).and_then(|()| {
                own.defaults[first..].iter().try_for_each(|value| scan.add(value.bind(py), 0))
            }),
            None => this
                .call_method1("_bind", (args, kwargs))?
                .try_iter()?
                .try_for_each(|value| scan.add(&value?, 0)),
        };
        if let Err(refusal) = scanned {
            let retry = py.import("anyjit._adapting")?;
            return retry.call_method1("call_adapted", (this, args, kwargs, refusal));
        }
        let context = match arrays_of(&scan.leaves).any(|array| array.resident.is_some()) {
            true => Some(
                py.import("anyjit._device_arrays")?
                    .call_method1("context_for", (residents_of(&scan.leaves),))?
                    .cast_into()?,
            ),
            false => Context::current(py)?,
        };
        context.iter().for_each(|context| scan.add_word(u8::MAX, context.get().key));
        let find = |key: &[u64], overlapping: bool| match own.find(py, key) {
            Some(program) => Ok(program),
            None => own.specialise(this, key, (args, kwargs, &context, overlapping, lists as usize)),
        };
        if scan.has_lists && own.is_detoured(&scan.key, lists, refusals, || find(&scan.key, false), py)? {
            let Some(&next) = Lists::ALL.get(lists as usize + 1) else { return Err(clearest(py, refusals)) };
            return match Self::call(this, args, kwargs, next, refusals) {
                Err(_) if !refusals.is_empty() => Err(clearest(py, refusals)),
                outcome => outcome,
            };
        }
        let mut program = find(&scan.key, false)?;
        if program.get().is_aliased(&scan.leaves) {
            scan.key.push(u64::MAX);
            program = find(&scan.key, true)?;
        }
        program.get().check_written(&scan.leaves)?;
        if program.get().falls_back {
            this.call_method1("_fall_back", (&program, &context))?;
        }
        program.get().run(this, &mut scan, context.as_ref().map(Bound::get))
    }

    /// Whether the lists must be passed in another way than this. If not, the earlier ways are remembered.
    #[cold]
    fn is_detoured(
        &self,
        key: &[u64],
        lists: Lists,
        refusals: &mut Refusals,
        compile: impl FnOnce() -> PyResult<Py<Program>>,
        py: Python,
    ) -> PyResult<bool> {
        let is_known =
            lists != Lists::Unrolled && lock(&self.slots).detours.iter().any(|known| **known == *key);
        if is_known || refusals.iter().any(|(known, _)| **known == *key) {
            return Ok(true);
        }
        match compile() {
            Ok(_) => lock(&self.slots).detours.extend(refusals.drain(..).map(|(key, _)| key)),
            Err(error) if error.is_instance(py, &py.import("anyjit.errors")?.getattr("TypingError")?) => {
                refusals.push((key.into(), error));
            }
            Err(error) => return Err(error),
        }
        Ok(!refusals.is_empty())
    }

    fn find(&self, py: Python, key: &[u64]) -> Option<Py<Program>> {
        let slots = lock(&self.slots);
        let found = slots
            .programs
            .iter()
            .find(|(known, _)| known.len() == key.len() && known.iter().zip(key).all(|(a, b)| a == b))
            .filter(|_| slots.generation == generation());
        found.map(|(_, program)| program.clone_ref(py))
    }

    #[cold]
    fn specialise<'py>(
        &self,
        this: &Bound<'py, Self>,
        key: &[u64],
        call: impl pyo3::call::PyCallArgs<'py>,
    ) -> PyResult<Py<Program>> {
        let generation = generation();
        let program = this.call_method1("_specialise", call)?.cast_into::<Program>()?.unbind();
        let mut slots = lock(&self.slots);
        let stale =
            if slots.generation == generation { Vec::new() } else { std::mem::take(&mut slots.programs) };
        slots.generation = generation;
        slots.programs.push((key.into(), program.clone_ref(this.py())));
        // Dropping a program can run Python code, which may call this function.
        drop(slots);
        drop(stale);
        Ok(program)
    }
}
