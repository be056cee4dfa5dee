//! What the passes can find out about a function. Nothing here changes it.

pub mod addresses;
pub mod alias;
pub mod cost;
pub mod definitions;
pub mod dependence;
pub mod nest;
pub mod polynomial;
pub mod reductions;
pub mod uniformity;
