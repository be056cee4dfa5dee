//! Source to typed IR, by partial evaluation.
//!
//! [`specialise`] runs a function's syntax tree on values whose types are known and whose contents
//! mostly are not. What can be decided is decided, calls are inlined, and the rest becomes IR. All
//! that it knows of Python comes from the answers of a [`World`].

mod alternatives;
mod arithmetic;
mod arrays;
mod attributes;
mod binding;
mod branches;
mod calls;
mod cells;
mod code;
mod containers;
mod conversion;
mod dialect;
mod evaluator;
mod expressions;
mod failures;
mod foreign;
mod form;
mod generators;
mod indexing;
mod inference;
mod joins;
mod kernels;
mod limits;
mod lists;
mod liveness;
mod locations;
mod loops;
mod mangling;
mod masks;
mod operators;
mod origins;
mod primitives;
mod promotion;
mod recursion;
mod refusal;
mod searches;
mod source;
mod specialise;
mod statements;
mod tables;
mod unrolling;
mod value;
mod world;

pub use binding::best_signature;
pub use form::{ContainerKind, Form, Group, Items, same_symbol, symbol};
pub use locations::{Location, Locations};
pub use origins::UNBOXED;
pub use refusal::Refusal;
pub use source::{SourceFile, SourcePosition};
pub use specialise::{Leak, Placement, Report, Request, Specialised, specialise};
pub use world::*;
