//! Passes on serial loops.

mod poll;
mod promote;
mod unroll;
mod version;

pub use self::poll::poll;
pub use self::promote::promote;
pub use self::unroll::unroll;
pub use self::version::version;
