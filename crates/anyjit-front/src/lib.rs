//! Source to typed IR, by partial evaluation.
//!
//! [`specialise`] runs a function's syntax tree on values whose types are known and whose contents
//! mostly are not. What can be decided is decided, calls are inlined, and the rest becomes IR. All
//! that it knows of Python comes from the answers of a [`World`].
//!
//! Read `value.rs` and `evaluator.rs` first. Nearly every other file adds methods to that one `Evaluator`.

mod calls;
mod collections;
mod entry;
mod evaluator;
mod flow;
mod form;
mod globals;
mod identity;
mod language;
mod library;
mod limits;
mod locations;
mod memory_order;
mod numbers;
mod primitives;
mod questions;
mod refusal;
mod repeats;
mod specialise;
mod syntax;
mod unions;
mod value;
mod world;

pub use calls::signatures::best_signature;
pub use collections::keys::NAN_KEY;
pub use form::{ContainerKind, Form, Group, Items, same_symbol, symbol};
pub use identity::ObjectPath;
pub use library::LIBRARY;
pub use locations::{Location, Locations};
pub use refusal::Refusal;
pub use refusal::causes::{Cause, Construct};
pub use refusal::recovery::{Refusals, find_refusals};
pub use specialise::{INLINE_BUDGET, Leak, Placement, Report, Request, Specialised, specialise};
pub use syntax::source::{SourceFile, SourcePosition};
pub use world::*;
