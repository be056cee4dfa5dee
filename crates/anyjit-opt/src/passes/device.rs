//! Passes for the work that runs on a device.

mod deepen;
mod fetch;
mod offload;
mod signal;

pub use self::deepen::deepen;
pub use self::fetch::fetch;
pub use self::offload::offload;
pub use self::signal::signal;
