//! Source to typed IR, by partial evaluation.
//!
//! [`specialise`] runs a function's syntax tree on values whose types are known and whose contents
//! mostly are not. What can be decided is decided, and the rest becomes IR. All that it knows of Python comes from
//! the answers of a [`World`].
//!
//! Read `value.rs` and `evaluator.rs` first. The crate has three layers, and each imports only from those before it:
//!
//! 1. Data: forms, values, and the `state` that an evaluation keeps.
//! 2. The `Evaluator`, which holds that state.
//! 3. The *rules*: functions of the evaluator, in a folder for each subject. `rules.rs` closes their recursion.

mod access;
mod arguments;
mod attempts;
mod calls;
mod collections;
mod empty_vectors;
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
mod outcome;
mod primitives;
mod questions;
mod refusal;
mod repeats;
mod request;
mod rules;
mod specialise;
mod state;
mod syntax;
mod unions;
mod value;
mod world;

pub use attempts::Specialised;
pub use calls::signatures::best_signature;
pub use collections::keys::NAN_KEY;
pub use form::{ContainerKind, Form, Group, Items, MemberKey, NUMPY_TEXT, empty_vector_with_id, symbols};
pub use library::{LIBRARY, PYTHON_REQUEST, STAND_INS};
pub use locations::{Location, Locations};
pub use refusal::Refusal;
pub use refusal::causes::{Cause, Construct};
pub use request::{INLINE_BUDGET, Placement, Request};
pub use specialise::{Refusals, find_refusals, specialise};
pub use state::findings::{Leak, Report};
pub use state::identities::ObjectPath;
pub use syntax::source::{SourceFile, SourcePosition};
pub use world::*;
