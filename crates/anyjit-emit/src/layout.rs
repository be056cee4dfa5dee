//! Where host code finds what it reads in the runtime's memory, in bytes.
//!
//! The compiler does not depend on the runtime, so `anyjit-py`, which has both, asserts that these are its offsets.

/// From the start of a buffer to its elements.
pub const HEADER_BYTES: usize = 64;
/// From the start of a container's buffer to its fields.
pub const LENGTH: usize = HEADER_BYTES;
pub const ADDRESS: usize = HEADER_BYTES + 8;
pub const STATE: usize = HEADER_BYTES + 16;
