//! Keeping a daemon thread from aborting the process when the interpreter shuts down.

use std::ffi::c_void;

/// Before 3.14, Python ends a thread that wakes during shutdown by unwinding its stack, and that aborts
/// the process when it reaches Rust or compiled code. This makes the thread sleep instead, as 3.14 does.
#[inline]
pub fn hang_at_shutdown() {
    thread_local! {
        static HANDLER: Handler = Handler::new();
    }
    let _ = HANDLER.try_with(|_| {});
}

/// Room for the C library's record of a clean-up handler.
type Record = [usize; 4];

/// The record is on the heap, because one that is not in a live frame runs before any frame is unwound.
struct Handler(*mut Record);

unsafe extern "C" {
    fn _pthread_cleanup_push(record: *mut Record, handler: extern "C" fn(*mut c_void), argument: *mut c_void);
    fn _pthread_cleanup_pop(record: *mut Record, execute: i32);
}

impl Handler {
    fn new() -> Self {
        let record = Box::into_raw(Box::default());
        // SAFETY: the record is large enough, and stays in place until it is popped.
        unsafe { _pthread_cleanup_push(record, hang_if_shutting_down, std::ptr::null_mut()) };
        Self(record)
    }
}

impl Drop for Handler {
    fn drop(&mut self) {
        // SAFETY: the thread is ending, so nothing is above this record, and it came from a box.
        unsafe {
            _pthread_cleanup_pop(self.0, 0);
            drop(Box::from_raw(self.0));
        }
    }
}

extern "C" fn hang_if_shutting_down(_: *mut c_void) {
    // SAFETY: this only reads a flag, and may be called at any time.
    while unsafe { pyo3::ffi::Py_IsInitialized() } == 0 {
        std::thread::sleep(std::time::Duration::MAX);
    }
}
