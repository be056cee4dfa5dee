//! Passes that decide when arrays are made and freed.

mod free;
mod reuse;

pub use self::free::free;
pub use self::reuse::reuse;
