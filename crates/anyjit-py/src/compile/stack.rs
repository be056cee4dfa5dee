//! Finding the compiler enough stack, on a thread that was started with little.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use pyo3::ffi;
use pyo3::prelude::*;

use crate::system::hang_at_shutdown;

/// At the limits on nesting, the compiler and LLVM take less than half of this.
const COMPILER_STACK_BYTES: usize = 4 << 20;
const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

#[pyfunction]
pub fn has_stack_to_compile() -> bool {
    hang_at_shutdown();
    anyjit_runtime::stack_room() >= COMPILER_STACK_BYTES
}

/// Calls `action` on a new thread that has the stack to compile, and waits for it.
///
/// If a signal's handler raises meanwhile, the action is interrupted, and the handler's exception is raised.
#[pyfunction]
pub fn on_large_stack(py: Python, action: Py<PyAny>) -> PyResult<Py<PyAny>> {
    let worker = Worker::default();
    py.detach(|| {
        std::thread::scope(|scope| {
            let (running, ended) = channel::<()>();
            let builder = std::thread::Builder::new().stack_size(4 * COMPILER_STACK_BYTES);
            let thread = builder.spawn_scoped(scope, || {
                let _running = running;
                hang_at_shutdown();
                Python::attach(|py| worker.call(py, &action))
            })?;
            let mut raised = None;
            while ended.recv_timeout(SIGNAL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                // A daemon thread may still be waiting when Python has gone.
                Python::try_attach(|py| {
                    if let Err(error) = py.check_signals() {
                        raised = Some(error);
                        worker.interrupt(py);
                    }
                });
            }
            let result = thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            raised.map_or(result, Err)
        })
    })
}

/// Python's identifier of a thread, while that runs the action.
#[derive(Default)]
struct Worker(AtomicU64);

impl Worker {
    fn call(&self, py: Python, action: &Py<PyAny>) -> PyResult<Py<PyAny>> {
        self.0.store(py.import("_thread")?.call_method0("get_ident")?.extract()?, Ordering::Relaxed);
        let result = action.call0(py);
        self.0.store(0, Ordering::Relaxed);
        result
    }

    fn interrupt(&self, _: Python) {
        let thread = self.0.load(Ordering::Relaxed);
        if thread != 0 {
            // SAFETY: this thread has the GIL, so the other is still in its action. The class is static.
            unsafe { ffi::PyThreadState_SetAsyncExc(thread as _, ffi::PyExc_KeyboardInterrupt) };
        }
    }
}
