//! How much of this thread's stack may be used.

use std::cell::OnceCell;

/// What is left of the stack for the runtime and the embedder, once recursion is stopped.
const RESERVE: usize = 256 << 10;

/// The lowest address that a frame should have.
pub(crate) fn limit() -> usize {
    thread_local! {
        static LIMIT: OnceCell<usize> = const { OnceCell::new() };
    }
    LIMIT.with(|limit| {
        *limit.get_or_init(|| {
            let mut attributes = std::mem::MaybeUninit::uninit();
            let mut lowest = std::ptr::null_mut();
            let mut size = 0;
            // SAFETY: the attributes are read and destroyed only after they have been filled.
            unsafe {
                if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) == 0 {
                    libc::pthread_attr_getstack(attributes.as_ptr(), &mut lowest, &mut size);
                    libc::pthread_attr_destroy(attributes.as_mut_ptr());
                }
            }
            // An unlimited stack would otherwise take all the memory there is.
            (lowest as usize + RESERVE.min(size / 2)).max((&raw const size as usize).saturating_sub(1 << 30))
        })
    })
}

/// How many more bytes the caller may use.
pub fn stack_room() -> usize {
    let limit = limit();
    (&raw const limit as usize).saturating_sub(limit)
}
