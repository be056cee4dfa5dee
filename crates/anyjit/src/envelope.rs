//! The file format of images and cache entries: a magic string, a version, a checksum and the contents.
//! `docs/images.md` specifies it.

use std::io::Write;
use std::path::Path;

use crate::system;

const MAGIC: &[u8; 8] = b"\x89anyjit\n";
const VERSION: u32 = 1;

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("it is not an anyjit image")]
    Foreign,
    #[error("it has format version {0}, and this release reads up to {VERSION}")]
    Newer(u32),
    #[error("it is damaged")]
    Damaged,
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

/// Whether a new file is for its owner alone, or has the permissions that any would.
#[derive(Clone, Copy, PartialEq)]
pub enum Privacy {
    Private,
    Shared,
}

pub(crate) fn read(path: &Path) -> Result<Vec<u8>, ReadError> {
    let bytes = std::fs::read(path)?;
    let rest = bytes.strip_prefix(MAGIC).ok_or(ReadError::Foreign)?;
    let (version, rest) = rest.split_first_chunk().ok_or(ReadError::Damaged)?;
    let (checksum, contents) = rest.split_first_chunk::<32>().ok_or(ReadError::Damaged)?;
    match u32::from_le_bytes(*version) {
        _ if checksum_of(version, contents) != *checksum => Err(ReadError::Damaged),
        VERSION => Ok(contents.to_vec()),
        other => Err(ReadError::Newer(other)),
    }
}

/// Readers see the old file or the new one, never a part.
pub(crate) fn write(path: &Path, contents: &[u8], privacy: Privacy) -> std::io::Result<()> {
    let mut prefix = path.file_name().unwrap_or_default().to_owned();
    prefix.push(".");
    let mut builder = tempfile::Builder::new();
    if privacy == Privacy::Shared {
        system::share(&mut builder);
    }
    let mut file = builder.prefix(&prefix).suffix(".part").tempfile_in(path.parent().unwrap_or(path))?;
    let version = VERSION.to_le_bytes();
    file.write_all(&[&MAGIC[..], &version, &checksum_of(&version, contents), contents].concat())?;
    file.persist(path)?;
    Ok(())
}

fn checksum_of(version: &[u8; 4], contents: &[u8]) -> [u8; 32] {
    blake3::Hasher::new().update(version).update(contents).finalize().into()
}
