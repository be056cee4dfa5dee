//! What the package needs of the operating system, where Python has no portable way to it. Times are in seconds, as
//! `time.time` counts them.

#[cfg_attr(target_os = "linux", path = "system/linux.rs")]
#[cfg_attr(target_os = "macos", path = "system/macos.rs")]
#[cfg_attr(target_os = "windows", path = "system/windows.rs")]
mod own;

use std::path::PathBuf;

pub use own::hang_at_shutdown;
use pyo3::prelude::*;

/// When this process started, if the system will say.
#[pyfunction]
pub fn process_start_time() -> Option<f64> {
    own::process_start_time()
}

/// When a file last changed in any way. A copy may keep the time of its original's last edit, but not this one.
#[pyfunction]
pub fn change_time(path: PathBuf) -> PyResult<f64> {
    Ok(own::change_time(&path)?)
}

/// The bytes of physical memory: in all, and those that are free.
#[pyfunction]
pub fn host_memory() -> (u64, u64) {
    own::memory()
}
