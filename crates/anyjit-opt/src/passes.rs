//! The passes, by subject. Each is a file with the pass's usual name. It opens with what the pass does, why
//! that is legal and what must run before it.
//!
//! The sketches in them are Python, loosely, with `grid` for a loop whose iterations are independent.

pub mod arrays;
pub mod calls;
mod check_overflow;
pub mod clean;
pub mod device;
pub mod host;
pub mod loops;
pub mod lowering;
pub mod memory;
pub mod parallel;
mod remarks;

pub use self::check_overflow::check_overflow;
pub use self::remarks::remarks;
