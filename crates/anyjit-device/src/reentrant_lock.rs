//! A lock that its holder may take again, and that any thread may release.
//!
//! The usual crates tie a guard to its thread, but a session is also used by the workers of its call.

use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread::{self, ThreadId};

use anyjit_runtime::lock;

#[derive(Default)]
pub(crate) struct ReentrantLock {
    holder: Mutex<Option<ThreadId>>,
    released: Condvar,
}

pub(crate) struct Guard(Arc<ReentrantLock>);

impl ReentrantLock {
    /// Gives no guard if this thread has the lock already.
    pub fn acquire(self: &Arc<Self>) -> Option<Guard> {
        let me = thread::current().id();
        let mut holder = lock(&self.holder);
        if *holder == Some(me) {
            return None;
        }
        while holder.is_some() {
            holder = self.released.wait(holder).unwrap_or_else(PoisonError::into_inner);
        }
        *holder = Some(me);
        Some(Guard(self.clone()))
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        *lock(&self.0.holder) = None;
        self.0.released.notify_one();
    }
}
