//! The passes, by subject. Each is a file named as a verb, which opens with its terms and then its entry
//! point.
//!
//! The sketches in them are Python, loosely, with `grid` for a loop whose iterations are independent.

pub mod arrays;
mod check_overflow;
pub mod clean;
pub mod device;
pub mod host;
pub mod loops;
pub mod lowering;
pub mod memory;
pub mod parallel;
mod review;

pub use self::check_overflow::check_overflow;
pub use self::review::review;
