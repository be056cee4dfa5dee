//! Owners and modes.

use std::fs::{self, DirBuilder, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::Path;

/// Makes a folder and its parents. One that is there stays as it is.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Whether only this user, and those who administer the machine, can change a file or a folder.
pub fn is_private(path: &Path) -> bool {
    // SAFETY: `geteuid` has no preconditions.
    let user = unsafe { libc::geteuid() };
    fs::metadata(path).is_ok_and(|metadata| metadata.uid() == user && metadata.mode() & 0o022 == 0)
}

/// Gives a temporary file the permissions of any new file, where it would be for its owner alone.
pub fn share(file: &mut tempfile::Builder) {
    file.permissions(Permissions::from_mode(0o666));
}
