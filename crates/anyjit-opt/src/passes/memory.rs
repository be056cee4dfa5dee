//! Passes that decide when arrays are made and freed.

mod hoist_allocations;
mod insert_refcounts;

pub use self::hoist_allocations::hoist_allocations;
pub use self::insert_refcounts::insert_refcounts;
