//! Devices as Python sees them: drivers, the context that picks one, and memory that stays on one.

pub mod context;
mod description;
pub mod drivers;
pub mod keeping;
mod python_driver;
pub mod storage;
