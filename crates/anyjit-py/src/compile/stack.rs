//! Finding the compiler enough stack, on a thread that was started with little.

use pyo3::prelude::*;

use crate::system::hang_at_shutdown;

/// At the limits on nesting, the compiler and LLVM take less than half of this.
const COMPILER_STACK_BYTES: usize = 4 << 20;

#[pyfunction]
pub fn has_stack_to_compile() -> bool {
    hang_at_shutdown();
    anyjit_runtime::stack_room() >= COMPILER_STACK_BYTES
}

/// Calls `action` on a new thread that has the stack to compile, and waits for it.
#[pyfunction]
pub fn on_large_stack(py: Python, action: Py<PyAny>) -> PyResult<Py<PyAny>> {
    let call = || {
        hang_at_shutdown();
        Python::attach(|py| action.call0(py))
    };
    py.detach(|| {
        std::thread::scope(|scope| {
            let builder = std::thread::Builder::new().stack_size(4 * COMPILER_STACK_BYTES);
            builder.spawn_scoped(scope, call)?.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    })
}
