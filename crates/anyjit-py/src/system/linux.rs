//! Linux.

#[path = "linux/shutdown.rs"]
mod shutdown;

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::UNIX_EPOCH;
use std::{fs, io};

pub use shutdown::hang_at_shutdown;

pub fn process_start_time() -> Option<f64> {
    let status = fs::read("/proc/self/stat").ok()?;
    // The fields are counted from the end of the program's name, which may have anything in it.
    let fields = str::from_utf8(status.rsplit(|&byte| byte == b')').next()?).ok()?;
    let ticks_after_boot: f64 = fields.split_whitespace().nth(19)?.parse().ok()?;
    let now = UNIX_EPOCH.elapsed().ok()?.as_secs_f64();
    let mut uptime = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it writes only the time.
    if unsafe { libc::clock_gettime(libc::CLOCK_BOOTTIME, &mut uptime) } != 0 {
        return None;
    }
    let boot = now - (uptime.tv_sec as f64 + uptime.tv_nsec as f64 / 1e9);
    // This rounds up, and Python imports nothing of the user's within its first tick.
    Some(boot + (ticks_after_boot + 1.0) / setting(libc::_SC_CLK_TCK) as f64)
}

pub fn change_time(path: &Path) -> io::Result<f64> {
    fs::metadata(path).map(|metadata| metadata.ctime() as f64 + metadata.ctime_nsec() as f64 / 1e9)
}

pub fn memory() -> (u64, u64) {
    let page = setting(libc::_SC_PAGESIZE);
    (page * setting(libc::_SC_PHYS_PAGES), page * setting(libc::_SC_AVPHYS_PAGES))
}

fn setting(name: libc::c_int) -> u64 {
    // SAFETY: `sysconf` takes any name.
    unsafe { libc::sysconf(name) }.max(0) as u64
}
