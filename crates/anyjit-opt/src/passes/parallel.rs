//! Passes that turn the user's own parallel code, `prange` loops and explicit kernels, into grids.

mod admit;
mod carry;
mod emulate;
mod parallelise;
mod ungroup;

pub use self::admit::admit;
pub use self::carry::carry;
pub use self::emulate::emulate;
pub use self::parallelise::parallelise;
pub use self::ungroup::ungroup;
