//! All that the runtime asks of the operating system. Each file under `system` has the same functions.

#[cfg(not(any(
    all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")),
    all(target_os = "macos", target_arch = "aarch64"),
    all(target_os = "windows", target_arch = "x86_64"),
)))]
compile_error!("anyjit runs on Linux (x86-64 and AArch64), macOS (Apple silicon) and Windows (x86-64)");

#[cfg_attr(unix, path = "system/unix.rs")]
#[cfg_attr(windows, path = "system/windows.rs")]
mod own;

pub(crate) use own::{
    c_function, make_executable, map, map_unreserved, prefer_huge_pages, stack, this_thread, unmap,
};
