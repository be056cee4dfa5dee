//! Dependence analysis: when two accesses may touch one element, of which one writes. Every pass that reorders accesses
//! asks here. The tests go from the cheapest to the most exact.
//!
//! | Test | Says | Asked by |
//! | --- | --- | --- |
//! | [`overwrites`] | Whether a store can reach what a statement reads at all | `fuse`, `fuse_siblings` |
//! | [`distances`] | The distance vector of two affine access maps | `parallelise`, `fuse_siblings`, `bufferise`, `vectorise` |
//! | `relations.rs`, `pairs.rs` | The condition on sizes under which two iterations meet | `parallelise` |
//!
//! All that these say is *proven*, or is a condition to test at run time. Only [`analyse`] may rest on the user's
//! *promise*, and then says so, which the grid records so that no later pass takes it for a proof.

mod accesses;
pub mod addresses;
pub mod distances;
mod independence;
mod origins;
mod pairs;
mod relations;
mod verdicts;

use anyjit_ir::{Op, Stmt, Value};

use super::alias::Aliases;

pub use self::independence::{Clash, Independence, analyse};

/// Whether a store to an array may change what a statement reads, here or inside, so that neither can pass the other.
pub fn overwrites(aliases: &Aliases, written: Value, reader: &Stmt) -> bool {
    reader.any(&|stmt| stmt.op == Op::Read && aliases.may_overlap(stmt.array(), written))
}
