//! The intermediate representation: structured SSA at an array level and a loop level.
//!
//! [`ir`] is the specification. A [`Builder`] makes code and simplifies it on the way, [`verify()`]
//! checks it, and [`text`] prints and parses it. Nothing here knows of Python or of any target.

mod builder;
mod constant;
mod device;
mod host;
pub mod ir;
pub mod kernel_state;
pub mod text;
mod types;
mod verify;

pub use builder::{Builder, Mark, Structured, ViewAxis, ViewParts};
pub use constant::Const;
pub use device::DeviceTraits;
pub use host::HostTraits;
pub use ir::*;
pub use types::*;
pub use verify::{Problem, Verified, VerifyError, verify};
