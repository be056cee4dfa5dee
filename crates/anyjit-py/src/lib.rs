//! `anyjit._core`: the only crate that sees Python. `python/anyjit/_core.pyi` describes it.

mod arguments;
mod callback;
mod collections;
mod compiler;
mod devices;
mod dispatcher;
mod exchange;
mod forms;
mod program;
mod results;
mod storage;
mod store;
mod threads;
mod world;

use pyo3::prelude::*;

/// An instance of one of the classes in `anyjit.errors`.
fn error(py: Python, class: &str, message: impl Into<String>) -> PyErr {
    let instance =
        py.import("anyjit.errors").and_then(|errors| errors.call_method1(class, (message.into(),)));
    instance.map_or_else(|failure| failure, PyErr::from_value)
}

fn objects_module(py: Python<'_>) -> PyResult<&Bound<'_, PyModule>> {
    static MODULE: pyo3::sync::PyOnceLock<Py<PyModule>> = pyo3::sync::PyOnceLock::new();
    MODULE
        .get_or_try_init(py, || py.import("anyjit._compiler._objects").map(Bound::unbind))
        .map(|module| module.bind(py))
}

#[pymodule(gil_used = true)]
mod _core {
    use pyo3::prelude::*;

    #[pymodule_export]
    use super::{
        callback::Callback,
        compiler::{Job, best_signature},
        devices::{Context, Driver, choose_device, current_context, find_cuda, find_opencl, selects_host},
        dispatcher::{Dispatcher, generation, invalidate},
        forms::forms_of,
        program::Program,
        storage::{ResidentArray, Storage},
        store::{Cache, Image, release_digest},
        threads::{has_stack_to_compile, on_large_stack},
        world::SourceFile,
    };

    #[pymodule_export]
    const MAX_THREADS: usize = anyjit_runtime::MAX_THREADS;

    #[pyfunction]
    fn start_runtime(main_thread: usize, threads: usize) {
        anyjit_runtime::set_main_thread(main_thread);
        anyjit_runtime::set_default_thread_count(threads);
    }

    #[pyfunction]
    fn after_fork() {
        anyjit_runtime::after_fork();
    }

    #[pyfunction]
    fn thread_count() -> usize {
        anyjit_runtime::thread_count()
    }

    #[pyfunction]
    fn set_thread_count(count: usize) {
        anyjit_runtime::set_thread_count(count);
    }
}
