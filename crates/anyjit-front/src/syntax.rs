//! What is known from the source alone, before anything is evaluated.

pub(crate) mod captures;
pub(crate) mod code;
pub(crate) mod liveness;
mod mangling;
pub(crate) mod source;
