//! Passes that take away what the emitters do not have: arrays, most atomics, and regions.

mod expand_fits;
mod flatten;
mod legalise;
mod outline;

pub use self::expand_fits::expand_fits;
pub use self::flatten::flatten;
pub use self::legalise::legalise;
pub use self::outline::outline;
