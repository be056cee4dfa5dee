//! What each statement and expression does, but for those that branch, loop or call.

pub(crate) mod assignment;
pub(crate) mod attributes;
mod chaining;
pub(crate) mod comparisons;
mod contexts;
pub(crate) mod expressions;
pub(crate) mod failures;
pub(crate) mod float_errors;
pub(crate) mod handlers;
mod imports;
pub(crate) mod indexing;
pub(crate) mod interrupts;
mod masks;
pub(crate) mod objects;
pub(crate) mod operators;
mod patterns;
pub(crate) mod python_calls;
pub(crate) mod raising;
pub(crate) mod reports;
pub(crate) mod special;
mod spreading;
pub(crate) mod statements;
pub(crate) mod strings;
pub(crate) mod symbols;
pub(crate) mod text;
