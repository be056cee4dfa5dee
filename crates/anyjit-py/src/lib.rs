//! `anyjit._core`: the only crate that sees Python. `python/anyjit/_core.pyi` describes it.
//!
//! Start at [`call`], which every call goes through. It turns to [`compile`] only for new types.

mod call;
mod compile;
mod device;
mod globals;
mod package;
mod system;
mod values;

use pyo3::prelude::*;

// Emitted code reads the runtime's memory by these offsets.
const _: () = {
    use anyjit::layout;
    use anyjit_runtime::{CONTAINER_FIELDS, HEADER_BYTES};
    let [length, address, state] = CONTAINER_FIELDS;
    assert!(layout::HEADER_BYTES == HEADER_BYTES);
    assert!(layout::LENGTH == HEADER_BYTES + length);
    assert!(layout::ADDRESS == HEADER_BYTES + address);
    assert!(layout::STATE == HEADER_BYTES + state);
};

#[pymodule(gil_used = true)]
mod _core {
    use pyo3::prelude::*;

    #[pymodule_export]
    use super::{
        call::callback::Callback,
        call::dispatcher::{Dispatcher, generation, invalidate},
        call::interpreted::{is_compiling_suspended, suspend_compiling},
        call::program::Program,
        call::running::call_with_state_shown,
        compile::forms::{best_signature, forms_of},
        compile::job::Job,
        compile::stack::{has_stack_to_compile, on_large_stack},
        compile::store::{Cache, Image, release_digest},
        compile::toolchain::{cpu_names, link_code_object, undefined_symbols},
        compile::world::SourceFile,
        device::context::{Context, current_context},
        device::drivers::{Driver, find_cuda, find_hip, find_level_zero, find_opencl},
        device::keeping::{KeptArrays, withdraw_offer},
        device::storage::{ResidentArray, Storage},
        globals::guard::Guard,
        system::{change_time, host_memory, process_start_time},
        values::by_reference::ByReference,
        values::generators::Suspended,
        values::objects::Plan,
    };

    /// The workspace's, from which maturin takes the package's too.
    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_export]
    const MAX_THREADS: usize = anyjit_runtime::MAX_THREADS;

    #[pymodule_export]
    const MAX_PARTS: u32 = super::values::layers::MAX_PARTS;

    /// How many ways there are to pass a call's lists and dicts.
    #[pymodule_export]
    const LIST_WAYS: usize = super::values::collections::Lists::ALL.len();

    #[pyfunction]
    fn available_cores() -> usize {
        std::thread::available_parallelism().map_or(1, usize::from).min(anyjit_runtime::MAX_THREADS)
    }

    #[pyfunction]
    fn start_runtime(main_thread: usize, threads: usize) {
        anyjit_runtime::set_main_thread(main_thread);
        anyjit_runtime::set_default_thread_count(threads);
    }

    #[pyfunction]
    fn run_backwards(is_on: bool) {
        anyjit_runtime::run_backwards(is_on);
    }

    /// Parses IR text, and prints it again.
    #[pyfunction]
    fn reprint_ir(text: &str) -> PyResult<String> {
        let module: anyjit_ir::Module =
            text.parse().map_err(|error| pyo3::exceptions::PyValueError::new_err(format!("{error}")))?;
        Ok(module.to_string())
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

/// `threadpoolctl` knows a library by a symbol that it exports.
// SAFETY: no other symbol has this name.
#[unsafe(no_mangle)]
extern "C" fn anyjit_marker() {}
