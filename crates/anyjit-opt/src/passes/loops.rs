//! Passes on serial loops.

mod insert_polls;
mod promote_slots;
mod scalar_replace;
mod unroll;
mod version_bounds_checks;

pub use self::insert_polls::insert_polls;
pub use self::promote_slots::promote_slots;
pub use self::scalar_replace::scalar_replace;
pub use self::unroll::unroll;
pub use self::version_bounds_checks::version_bounds_checks;
