//! Devices as Python sees them: drivers, the context that picks one, and memory that stays on one.

pub mod context;
pub mod drivers;
pub mod storage;
