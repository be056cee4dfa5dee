//! Passes for the work that runs on a device.

mod addresses;
mod coalescing;
mod coarsen;
mod contract;
mod expose_parallelism;
mod find_independent_loops;
mod fuse_rows;
mod insert_host_syncs;
mod keep_small_work;
mod lower_device_errors;
mod narrow_floats;
mod narrow_indices;
mod offload;
mod round_float32;
mod spill_parameters;
mod spill_private_arrays;
mod words;
mod work_around_drivers;

pub use self::coarsen::coarsen;
pub use self::contract::contract;
pub use self::expose_parallelism::expose_parallelism;
pub use self::find_independent_loops::find_independent_loops;
pub use self::fuse_rows::fuse_rows;
pub use self::insert_host_syncs::insert_host_syncs;
pub use self::keep_small_work::keep_small_work;
pub use self::lower_device_errors::lower_device_errors;
pub use self::narrow_floats::narrow_floats;
pub use self::narrow_indices::narrow_indices;
pub use self::offload::offload;
pub use self::round_float32::round_float32;
pub use self::spill_parameters::spill_parameters;
pub use self::spill_private_arrays::spill_private_arrays;
pub use self::work_around_drivers::work_around_drivers;
