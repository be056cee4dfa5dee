//! Control flow: branches, loops, and the places where paths meet again.

pub(crate) mod alternatives;
pub(crate) mod branches;
pub(crate) mod iterables;
pub(crate) mod joins;
pub(crate) mod loops;
pub(crate) mod paths;
pub(crate) mod unification;
pub(crate) mod variants;
