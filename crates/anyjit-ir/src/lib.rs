//! The intermediate representation: structured SSA at an array level and a loop level.
//!
//! [`ir`] is the specification. A [`Builder`] makes code and simplifies it on the way, [`verify`]
//! checks it, and `Display` prints it. Nothing here knows of Python or of any target.

mod builder;
mod constant;
mod containers;
pub mod ir;
pub mod kernel_state;
mod print;
mod simplify;
mod traits;
mod types;
mod verify;
mod views;

pub use builder::{Builder, Mark, Structured};
pub use constant::Const;
pub use containers::{ContainerOp, HANDLE, ItemLayout};
pub use ir::*;
pub use traits::DeviceTraits;
pub use types::*;
pub use verify::{Verified, VerifyError, verify};
pub use views::{ViewAxis, ViewParts};
