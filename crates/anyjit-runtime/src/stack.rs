//! How much of this thread's stack may be used.

use std::cell::OnceCell;

use crate::system;

/// What is left of the stack for the runtime and the embedder, once recursion is stopped.
const RESERVE: usize = 256 << 10;

/// The lowest address that a frame should have.
pub(crate) fn limit() -> usize {
    thread_local! {
        static LIMIT: OnceCell<usize> = const { OnceCell::new() };
    }
    LIMIT.with(|limit| {
        *limit.get_or_init(|| {
            let stack = system::stack();
            let here = &raw const stack as usize;
            // An unlimited stack would otherwise take all the memory there is.
            (stack.start + RESERVE.min(stack.len() / 2)).max(here.saturating_sub(1 << 30))
        })
    })
}

/// How many more bytes the caller may use.
pub fn stack_room() -> usize {
    let limit = limit();
    (&raw const limit as usize).saturating_sub(limit)
}
