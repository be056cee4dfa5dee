//! What compiled code needs while it runs: a loader, memory, threads, random numbers and array routines.
//!
//! Nothing here knows of the compiler. [`Code::load`] maps an object, and [`Call::run`] runs it once.

mod attention;
mod call;
mod container;
mod container_methods;
mod exports;
mod loader;
mod memory;
mod pool;
mod random;
mod routines;
mod shared_container;
mod spare;
mod stack;
mod system;
mod thunk;
mod widest;

pub use attention::{is_main_thread, set_main_thread};
pub use call::{Accelerator, Call, Embedder, Failure, can_share_buffers, share_buffer};
pub use container::{CONTAINER_FIELDS, Container, KeyMasks};
pub use loader::{Code, LoadError};
pub use memory::{Buffer, HEADER_BYTES, Heap, Held, Owned};
pub use pool::{
    MAX_THREADS, embedder_word, is_in_threaded_region, replace_embedder_word, run_backwards,
    set_default_thread_count, set_thread_count, thread_count,
};
pub use random::{Twister, WORDS, end_loans};
pub use shared_container::{Busy, Loan, SharedContainer};
pub use stack::stack_room;
pub use thunk::{Parameter, Thunk};

/// Locks a mutex whose contents stay sound whatever happened to an earlier holder.
pub fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// To be called in the child of a `fork`, which has none of its parent's threads.
pub fn after_fork() {
    pool::forget_workers();
    spare::after_fork();
    random::after_fork();
    attention::forget_ticker();
}
