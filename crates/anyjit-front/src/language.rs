//! What each statement and expression does, but for those that branch, loop or call.

pub(crate) mod assignment;
pub(crate) mod attributes;
mod chaining;
pub(crate) mod comparisons;
pub(crate) mod expressions;
pub(crate) mod failures;
pub(crate) mod handlers;
pub(crate) mod indexing;
pub(crate) mod interrupts;
mod masks;
pub(crate) mod operators;
pub(crate) mod raising;
pub(crate) mod reports;
pub(crate) mod special;
pub(crate) mod statements;
mod strings;
