//! Windows. `unix.rs` says what each function is for.

use std::ffi::{CStr, c_void};
use std::io;
use std::ops::Range;
use std::ptr::{null, null_mut};

use windows_sys::Win32::System::Diagnostics::Debug::FlushInstructionCache;
use windows_sys::Win32::System::LibraryLoader::{
    GetProcAddress, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS, LoadLibraryExA,
};
use windows_sys::Win32::System::Memory::{
    MEM_COMMIT, MEM_RELEASE, MEM_RESERVE, PAGE_EXECUTE_READ, PAGE_READWRITE, VirtualAlloc, VirtualFree,
    VirtualProtect,
};
use windows_sys::Win32::System::Threading::{
    GetCurrentProcess, GetCurrentThreadId, GetCurrentThreadStackLimits,
};

/// The C library that Python and NumPy use, and the home of `__chkstk`, which probes a large frame.
const LIBRARIES: [&CStr; 2] = [c"ucrtbase.dll", c"ntdll.dll"];

pub fn map(length: usize) -> io::Result<*mut c_void> {
    // SAFETY: new pages disturb no other memory.
    let start = unsafe { VirtualAlloc(null(), length, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE) };
    if start.is_null() { Err(io::Error::last_os_error()) } else { Ok(start) }
}

/// Windows never overcommits: to touch a page that is only reserved is a fault.
pub fn map_unreserved(length: usize) -> io::Result<*mut c_void> {
    map(length)
}

/// # Safety
/// The pages must be a whole mapping, which nothing writes again.
pub unsafe fn make_executable(start: *mut c_void, length: usize) -> io::Result<()> {
    let mut before = 0;
    // SAFETY: the pages are the caller's.
    let succeeded = unsafe {
        VirtualProtect(start, length, PAGE_EXECUTE_READ, &mut before) != 0
            && FlushInstructionCache(GetCurrentProcess(), start, length) != 0
    };
    if succeeded { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// # Safety
/// The pages must be a whole mapping, which nothing uses again.
pub unsafe fn unmap(start: *mut c_void, _: usize) {
    // SAFETY: the pages are the caller's.
    unsafe { VirtualFree(start, 0, MEM_RELEASE) };
}

pub fn c_function(name: &CStr) -> Option<usize> {
    LIBRARIES.iter().find_map(|library| {
        // SAFETY: both strings end in a zero, and the library is never closed.
        unsafe {
            let module =
                LoadLibraryExA(library.as_ptr().cast(), null_mut(), LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
            if module.is_null() {
                return None;
            }
            GetProcAddress(module, name.as_ptr().cast()).map(|function| function as usize)
        }
    })
}

pub fn this_thread() -> usize {
    // SAFETY: it has no preconditions.
    unsafe { GetCurrentThreadId() as usize }
}

pub fn stack() -> Range<usize> {
    let (mut lowest, mut highest) = (0, 0);
    // SAFETY: it only writes those two.
    unsafe { GetCurrentThreadStackLimits(&mut lowest, &mut highest) };
    lowest..highest
}

/// Large pages need a privilege that users do not have.
pub fn prefer_huge_pages(_: Range<usize>) {}
