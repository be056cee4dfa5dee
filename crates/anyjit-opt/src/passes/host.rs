//! Passes for the work that runs on the host's threads and vector lanes.

mod interchange;
mod schedule;
mod vectorise;

pub use self::interchange::interchange;
pub use self::schedule::schedule;
pub use self::vectorise::{VectorPath, vectorise};
