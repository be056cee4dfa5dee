//! Windows.

use std::fs::File;
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::AsRawHandle;
use std::path::Path;

use windows_sys::Win32::Foundation::FILETIME;
use windows_sys::Win32::Storage::FileSystem::{
    FILE_BASIC_INFO, FILE_READ_ATTRIBUTES, FileBasicInfo, GetFileInformationByHandleEx,
};
use windows_sys::Win32::System::SystemInformation::{GlobalMemoryStatusEx, MEMORYSTATUSEX};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, GetProcessTimes};

/// A thread that Python ends during its shutdown is not unwound here, so nothing need be done.
#[inline]
pub fn hang_at_shutdown() {}

pub fn process_start_time() -> Option<f64> {
    let [mut start, mut end, mut in_kernel, mut in_user] = [FILETIME::default(); 4];
    // SAFETY: it writes only the four times.
    let status =
        unsafe { GetProcessTimes(GetCurrentProcess(), &mut start, &mut end, &mut in_kernel, &mut in_user) };
    (status != 0).then(|| unix_time((i64::from(start.dwHighDateTime) << 32) | i64::from(start.dwLowDateTime)))
}

/// Python's `st_ctime` will not do, since here it is when the file was made.
pub fn change_time(path: &Path) -> io::Result<f64> {
    let file = File::options().access_mode(FILE_READ_ATTRIBUTES).open(path)?;
    let mut times = FILE_BASIC_INFO::default();
    let size = size_of_val(&times) as u32;
    // SAFETY: the file is open, and the buffer has the type and the size that go with this class.
    if unsafe {
        GetFileInformationByHandleEx(file.as_raw_handle(), FileBasicInfo, (&raw mut times).cast(), size)
    } == 0
    {
        return Err(io::Error::last_os_error());
    }
    // FAT keeps no time of change.
    Ok(unix_time(times.ChangeTime.max(times.LastWriteTime).max(times.CreationTime)))
}

pub fn memory() -> (u64, u64) {
    let mut status = MEMORYSTATUSEX { dwLength: size_of::<MEMORYSTATUSEX>() as u32, ..Default::default() };
    // SAFETY: the structure has its length.
    unsafe { GlobalMemoryStatusEx(&mut status) };
    (status.ullTotalPhys, status.ullAvailPhys)
}

/// Windows counts steps of 100 ns from 1601.
fn unix_time(steps: i64) -> f64 {
    const STEPS_TO_1970: i64 = 116_444_736_000_000_000;
    steps.saturating_sub(STEPS_TO_1970) as f64 / 1e7
}
