//! Tells code on the main thread when to look for Ctrl-C.
//!
//! Compiled code polls a flag. A ticker thread raises it and then sleeps until someone has lowered it, so
//! an idle process has no timer.

use std::sync::atomic::{AtomicPtr, AtomicU32, AtomicUsize, Ordering};
use std::thread::{self, Thread};
use std::time::Duration;

use crate::system::this_thread;

const PERIOD: Duration = Duration::from_millis(40);

pub(crate) static FLAG: AtomicU32 = AtomicU32::new(1);
static MAIN_THREAD: AtomicUsize = AtomicUsize::new(0);
static TICKER: AtomicPtr<Thread> = AtomicPtr::new(std::ptr::null_mut());

/// Names the thread that receives signals, by the number that Python has for it.
pub fn set_main_thread(id: usize) {
    MAIN_THREAD.store(id, Ordering::Relaxed);
}

pub fn is_main_thread() -> bool {
    this_thread() == MAIN_THREAD.load(Ordering::Relaxed)
}

/// Lowers the flag for one period. Only the main thread calls this.
pub(crate) fn rest() {
    if TICKER.load(Ordering::Acquire).is_null() {
        let tick = || {
            loop {
                thread::park();
                thread::sleep(PERIOD);
                FLAG.store(1, Ordering::Relaxed);
            }
        };
        // With no ticker the flag stays up, which is slow but safe.
        let Ok(ticker) = thread::Builder::new().name("anyjit-ticker".into()).stack_size(64 << 10).spawn(tick)
        else {
            return;
        };
        TICKER.store(Box::into_raw(Box::new(ticker.thread().clone())), Ordering::Release);
    }
    FLAG.store(0, Ordering::SeqCst);
    // SAFETY: the pointer came from a box that is never freed.
    unsafe { &*TICKER.load(Ordering::Acquire) }.unpark();
}

pub(crate) fn forget_ticker() {
    TICKER.store(std::ptr::null_mut(), Ordering::Release);
    FLAG.store(1, Ordering::Relaxed);
    set_main_thread(this_thread());
}
