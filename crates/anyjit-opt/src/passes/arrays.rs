//! Passes on whole-array operations, which decide what is computed together and what is stored.

mod bufferise;
mod decompose;
mod fuse;
mod fuse_siblings;
mod hoist_reductions;

pub use self::bufferise::bufferise;
pub use self::decompose::decompose;
pub use self::fuse::fuse;
pub use self::fuse_siblings::fuse_siblings;
pub use self::hoist_reductions::hoist_reductions;
