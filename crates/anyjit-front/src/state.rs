//! What an evaluation keeps, with a type for each subject. None of these knows of the evaluator or its rules.

pub(crate) mod callees;
mod enums;
pub(crate) mod findings;
pub(crate) mod handlers;
pub(crate) mod identities;
pub(crate) mod inference;
pub(crate) mod instances;
pub(crate) mod iterators;
pub(crate) mod known;
pub(crate) mod lowerings;
pub(crate) mod recursion;
pub(crate) mod regions;
pub(crate) mod returnable;
pub(crate) mod scopes;
