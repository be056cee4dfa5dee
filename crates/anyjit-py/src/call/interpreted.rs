//! The calls that go to Python: all while `disable_jit` is in force, and those for which a `jit` function was refused.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicIsize, Ordering};

use anyjit_runtime::lock;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyType};
use pyo3::{PyTraverseError, PyVisit, intern};

use super::dispatcher::{Call, generation};
use crate::device::context::Context;

/// How many `disable_jit` blocks are open.
static SUSPENSIONS: AtomicIsize = AtomicIsize::new(0);

#[pyfunction]
pub fn suspend_compiling(is_suspended: bool) {
    SUSPENSIONS.fetch_add(if is_suspended { 1 } else { -1 }, Ordering::Relaxed);
}

#[pyfunction]
pub fn is_compiling_suspended() -> bool {
    SUSPENSIONS.load(Ordering::Relaxed) > 0
}

#[derive(Default)]
pub struct Interpreted {
    is_allowed: AtomicBool,
    has_routes: AtomicBool,
    routes: Mutex<Vec<Route>>,
}

/// Where the calls with arguments of some classes go.
pub struct Route {
    generation: u64,
    classes: Vec<Py<PyType>>,
    /// What to call, which Python may replace. A second item is for a device's context.
    entry: Py<PyList>,
}

fn callee_in<'py>(entry: &Bound<'py, PyList>) -> PyResult<Bound<'py, PyAny>> {
    let context = if entry.len() > 1 { Context::current(entry.py())? } else { None };
    entry.get_item(context.is_some_and(|context| context.get().driver.is_some()).into())
}

impl Interpreted {
    pub fn allow(&self) {
        self.is_allowed.store(true, Ordering::Relaxed);
    }

    #[inline(always)]
    pub fn is_possible(&self) -> bool {
        self.has_routes.load(Ordering::Relaxed) || is_compiling_suspended()
    }

    pub fn take(&self) -> Vec<Route> {
        std::mem::take(&mut *lock(&self.routes))
    }

    pub fn traverse(&self, visit: &PyVisit) -> Result<(), PyTraverseError> {
        let Ok(routes) = self.routes.try_lock() else { return Ok(()) };
        for route in routes.iter() {
            visit.call(&route.entry)?;
            route.classes.iter().try_for_each(|class| visit.call(class))?;
        }
        Ok(())
    }
}

impl<'py> Call<'_, 'py> {
    fn values(&self) -> impl Iterator<Item = Bound<'py, PyAny>> {
        self.args.iter().chain(self.kwargs.into_iter().flat_map(|named| named.iter().map(|(_, value)| value)))
    }

    /// What to call in place of compiled code, if anything.
    #[inline(never)]
    pub fn interpreted_function(&self) -> PyResult<Option<Bound<'py, PyAny>>> {
        let py = self.function.py();
        if is_compiling_suspended() {
            return Ok(Some(self.function.getattr(intern!(py, "_plain"))?).filter(|plain| !plain.is_none()));
        }
        let routes = lock(&self.function.get().interpreted.routes);
        let is_own = |route: &&Route| {
            let classes = route.classes.iter().map(|class| class.as_ptr().cast());
            route.generation == generation() && classes.eq(self.values().map(|value| value.get_type_ptr()))
        };
        let entry = routes.iter().find(is_own).map(|route| route.entry.bind(py).clone());
        drop(routes);
        entry.as_ref().map(callee_in).transpose()
    }

    /// Goes on after an error that came before any compiled code ran.
    #[cold]
    pub fn interpret(&self, error: PyErr) -> PyResult<Bound<'py, PyAny>> {
        let (py, interpreted) = (self.function.py(), &self.function.get().interpreted);
        if !interpreted.is_allowed.load(Ordering::Relaxed) {
            return Err(error);
        }
        let error = error.into_value(py).into_bound(py).into_any();
        let entry = self.function.call_method1("_interpreted", (self.args, self.kwargs, &error))?;
        let Ok(entry) = entry.cast_into::<PyList>() else { return Err(PyErr::from_value(error)) };
        let classes = self.values().map(|value| value.get_type().unbind()).collect();
        let route = Route { generation: generation(), classes, entry: entry.clone().unbind() };
        // Dropping a route can run Python code, so the lock has gone by then.
        let outdated: Vec<Route> = {
            let mut routes = lock(&interpreted.routes);
            routes.push(route);
            routes.extract_if(.., |route| route.generation != generation()).collect()
        };
        drop((outdated, error));
        interpreted.has_routes.store(true, Ordering::Relaxed);
        callee_in(&entry)?.call(self.args, self.kwargs)
    }
}
