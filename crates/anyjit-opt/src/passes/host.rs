//! Passes for the work that runs on the host's threads and vector lanes.

mod jam;
mod schedule;
mod vectorise;

pub use self::jam::jam;
pub use self::schedule::schedule;
pub use self::vectorise::{VectorPath, vectorise};
