//! Passes that take away what the emitters do not have: arrays, most atomics, and regions.

mod expand_elementary;
mod expand_fits;
mod legalise_atomics;
mod lower_arrays;
mod outline;

pub use self::expand_elementary::expand_elementary;
pub use self::expand_fits::expand_fits;
pub use self::legalise_atomics::legalise_atomics;
pub use self::lower_arrays::lower_arrays;
pub use self::outline::outline;
