//! macOS.

use std::ffi::CStr;
use std::mem::MaybeUninit;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::ptr::null_mut;
use std::{fs, io};

/// A thread that Python ends during its shutdown is not unwound here, so nothing need be done.
#[inline]
pub fn hang_at_shutdown() {}

pub fn process_start_time() -> Option<f64> {
    let mut facts = MaybeUninit::<libc::proc_bsdinfo>::uninit();
    let size = size_of_val(&facts) as libc::c_int;
    // SAFETY: the buffer has this size, and is read only if all of it has been filled.
    let facts = unsafe {
        let filled =
            libc::proc_pidinfo(libc::getpid(), libc::PROC_PIDTBSDINFO, 0, facts.as_mut_ptr().cast(), size);
        (filled == size).then(|| facts.assume_init())?
    };
    Some(facts.pbi_start_tvsec as f64 + facts.pbi_start_tvusec as f64 / 1e6)
}

pub fn change_time(path: &Path) -> io::Result<f64> {
    fs::metadata(path).map(|metadata| metadata.ctime() as f64 + metadata.ctime_nsec() as f64 / 1e9)
}

pub fn memory() -> (u64, u64) {
    (setting(c"hw.memsize"), setting(c"hw.pagesize") * setting(c"vm.page_free_count"))
}

/// A number of the kernel's, or 0. One of 32 bits fills the low half.
fn setting(name: &CStr) -> u64 {
    let mut value = 0_u64;
    let mut size = size_of_val(&value);
    // SAFETY: the name ends in a zero, and at most `size` bytes are written.
    unsafe { libc::sysctlbyname(name.as_ptr(), (&raw mut value).cast(), &mut size, null_mut(), 0) };
    value
}
