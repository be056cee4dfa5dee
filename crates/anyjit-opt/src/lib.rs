//! The optimiser, which takes array-level IR down to the loop level.
//!
//! `pipeline.rs` lists the passes in order, and is the place to start. The passes are under `passes/`, one a
//! file. They learn about a function from `analysis/`, and most make their result with the copier in
//! `rewrite.rs`. Nothing here knows of Python or of any driver.

mod analysis;
mod context;
mod passes;
mod pipeline;
mod rewrite;

pub use context::{Context, InlinedSites, Objection, Remark, Remedy};
pub use passes::host::VectorPath;
pub use pipeline::{Stopped, lower, pass_names};
