//! Passes for the work that runs on the host's threads and vector lanes.

mod interchange;
mod schedule;
mod thread_loops;
mod tile;
mod vectorise;

pub use self::interchange::interchange;
pub use self::schedule::schedule;
pub use self::thread_loops::thread_loops;
pub use self::tile::{tile, tile_time};
pub use self::vectorise::{VectorPath, vectorise};
