//! Which containers compiled calls store to while some other call is waiting for Python code.
//!
//! That call may find a container changed, and must tell that code's stores from those of calls on other threads.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, ThreadId};

use anyjit_runtime::lock;
use pyo3::prelude::*;
use rustc_hash::FxHashMap;

/// For each open watch, its thread and whether another has stored to the object at each address. A thread's innermost
/// is its last. The lock is taken only under the GIL, so a fork never finds it held.
static WATCHES: Mutex<Vec<(ThreadId, FxHashMap<usize, bool>)>> = Mutex::new(Vec::new());
static HAS_WATCHES: AtomicBool = AtomicBool::new(false);

/// Starts to watch the objects at these addresses.
pub fn open_watch(_: Python, addresses: impl Iterator<Item = usize>) {
    let watched = addresses.map(|address| (address, false)).collect();
    lock(&WATCHES).push((thread::current().id(), watched));
    HAS_WATCHES.store(true, Ordering::Relaxed);
}

/// Ends this thread's innermost watch. Gives a test of whether calls on other threads have stored to an address.
pub fn close_watch(_: Python) -> impl Fn(usize) -> bool + use<> {
    let own = thread::current().id();
    let mut watches = lock(&WATCHES);
    let at = watches.iter().rposition(|(thread, _)| *thread == own);
    let watched = at.map(|at| watches.remove(at).1).unwrap_or_default();
    HAS_WATCHES.store(!watches.is_empty(), Ordering::Relaxed);
    move |address| watched.get(&address) == Some(&true)
}

#[inline]
pub fn note_store(object: &Bound<PyAny>) {
    if !HAS_WATCHES.load(Ordering::Relaxed) {
        return;
    }
    let own = thread::current().id();
    for (_, watched) in lock(&WATCHES).iter_mut().filter(|(thread, _)| *thread != own) {
        watched.entry(object.as_ptr().addr()).and_modify(|is_stored| *is_stored = true);
    }
}
