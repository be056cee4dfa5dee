//! What Linux and macOS share. A module at the end has the rest for each.

use std::ffi::{CStr, c_int, c_void};
use std::io;
use std::ptr::null_mut;

use flavour::{LIBRARIES, flush_instruction_cache};
pub use flavour::{prefer_huge_pages, stack};

/// New pages that can be read and written.
pub fn map(length: usize) -> io::Result<*mut c_void> {
    map_with(length, 0)
}

/// Like `map`, but it may give more than the system would promise.
pub fn map_unreserved(length: usize) -> io::Result<*mut c_void> {
    map_with(length, libc::MAP_NORESERVE)
}

fn map_with(length: usize, flags: c_int) -> io::Result<*mut c_void> {
    let flags = flags | libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    // SAFETY: a new anonymous mapping disturbs no other memory.
    match unsafe { libc::mmap(null_mut(), length, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) } {
        libc::MAP_FAILED => Err(io::Error::last_os_error()),
        start => Ok(start),
    }
}

/// Lets pages be run, and no longer written. They are never both, so macOS needs no `MAP_JIT`.
///
/// # Safety
/// They must be a whole mapping, which nothing writes again.
pub unsafe fn make_executable(start: *mut c_void, length: usize) -> io::Result<()> {
    // SAFETY: the pages are the caller's.
    unsafe {
        if libc::mprotect(start, length, libc::PROT_READ | libc::PROT_EXEC) != 0 {
            return Err(io::Error::last_os_error());
        }
        flush_instruction_cache(start, length);
    }
    Ok(())
}

/// # Safety
/// The pages must be a whole mapping, which nothing uses again.
pub unsafe fn unmap(start: *mut c_void, length: usize) {
    // SAFETY: the pages are the caller's.
    unsafe { libc::munmap(start, length) };
}

/// A function of the libraries that LLVM lowers intrinsics to.
pub fn c_function(name: &CStr) -> Option<usize> {
    LIBRARIES.iter().find_map(|library| {
        // SAFETY: both strings end in a zero, and the library is never closed.
        let address = unsafe { libc::dlsym(libc::dlopen(library.as_ptr(), libc::RTLD_NOW), name.as_ptr()) };
        (!address.is_null()).then_some(address as usize)
    })
}

/// The number that Python's `threading.get_ident` gives.
pub fn this_thread() -> usize {
    // SAFETY: `pthread_self` has no preconditions.
    unsafe { libc::pthread_self() as usize }
}

#[cfg(target_os = "linux")]
mod flavour {
    use std::ffi::{CStr, c_void};
    use std::ops::Range;

    /// The maths library, which brings the C library, and the compiler's helpers, such as `__powidf2`.
    pub const LIBRARIES: &[&CStr] = &[c"libm.so.6", c"libgcc_s.so.1"];

    /// The addresses of this thread's stack, or none if the system will not say.
    pub fn stack() -> Range<usize> {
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
        lowest as usize..lowest as usize + size
    }

    pub fn prefer_huge_pages(addresses: Range<usize>) {
        // SAFETY: asking for the size of a page has no preconditions, and this advice changes no contents.
        unsafe {
            let start = addresses.start.next_multiple_of(libc::sysconf(libc::_SC_PAGESIZE) as usize);
            libc::madvise(start as *mut c_void, addresses.end.saturating_sub(start), libc::MADV_HUGEPAGE);
        }
    }

    /// # Safety
    /// The pages must be mapped.
    pub unsafe fn flush_instruction_cache(start: *mut c_void, length: usize) {
        unsafe extern "C" {
            /// One of the compiler's helpers. On x86-64 it has nothing to do.
            fn __clear_cache(start: *mut c_void, end: *mut c_void);
        }
        // SAFETY: the caller vouches for the pages.
        unsafe { __clear_cache(start, start.byte_add(length)) }
    }
}

#[cfg(target_os = "macos")]
mod flavour {
    use std::ffi::{CStr, c_void};
    use std::ops::Range;

    pub const LIBRARIES: &[&CStr] = &[c"/usr/lib/libSystem.B.dylib"];

    pub fn stack() -> Range<usize> {
        // SAFETY: these only read the running thread's own record.
        unsafe {
            let highest = libc::pthread_get_stackaddr_np(libc::pthread_self()) as usize;
            highest - libc::pthread_get_stacksize_np(libc::pthread_self())..highest
        }
    }

    /// Apple silicon has none to ask for.
    pub fn prefer_huge_pages(_: Range<usize>) {}

    /// # Safety
    /// The pages must be mapped.
    pub unsafe fn flush_instruction_cache(start: *mut c_void, length: usize) {
        unsafe extern "C" {
            /// From `libkern/OSCacheControl.h`, which the `libc` crate lacks.
            fn sys_icache_invalidate(start: *mut c_void, length: usize);
        }
        // SAFETY: the caller vouches for the pages.
        unsafe { sys_icache_invalidate(start, length) }
    }
}
