//! Passes for the work that runs on a device.

mod deepen;
mod fetch;
mod hide;
mod offload;
mod round_float32;
mod signal;
mod spill_parameters;
mod spill_private_arrays;

pub use self::deepen::deepen;
pub use self::fetch::fetch;
pub use self::hide::hide;
pub use self::offload::offload;
pub use self::round_float32::round_float32;
pub use self::signal::signal;
pub use self::spill_parameters::spill_parameters;
pub use self::spill_private_arrays::spill_private_arrays;
