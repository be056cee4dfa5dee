//! Passes on whole-array operations, which decide what is computed together and what is stored.

mod expand;
mod fuse;
mod lift;
mod merge;

pub use self::expand::expand;
pub use self::fuse::fuse;
pub use self::lift::lift;
pub use self::merge::merge;
