//! Who may change a file. The cache holds code that will be run, so nobody else may be able to change it.

#[cfg_attr(unix, path = "system/unix.rs")]
#[cfg_attr(windows, path = "system/windows.rs")]
mod own;

pub(crate) use own::{create_private_folder, is_private, share};
