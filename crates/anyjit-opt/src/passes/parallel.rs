//! Passes that turn the user's own parallel code, `prange` loops and explicit kernels, into grids.

mod canonicalise_reductions;
mod check_barriers;
mod expand_collectives;
mod linearise;
mod parallelise;
mod remove_groups;
mod size_local_memory;
mod work_item_loops;

pub use self::canonicalise_reductions::canonicalise_reductions;
pub use self::check_barriers::check_barriers;
pub use self::expand_collectives::expand_collectives;
pub use self::linearise::linearise;
pub use self::parallelise::parallelise;
pub use self::remove_groups::remove_groups;
pub use self::size_local_memory::size_local_memory;
pub use self::work_item_loops::work_item_loops;
