//! The slow path: the compiler, the cache and images, as the Python half of the package drives them.

mod errors;
pub mod forms;
pub mod job;
pub mod stack;
pub mod store;
pub mod toolchain;
pub mod world;
