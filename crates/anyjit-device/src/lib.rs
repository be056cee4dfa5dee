//! Devices: finding them, choosing one, and keeping arrays current on both sides during a call.
//!
//! A call's launches go to its [`Session`], which binds each array's mirror and hands the [`Driver`] whole work-groups.

mod cuda;
mod device;
mod driver;
mod launch;
mod mirror;
mod opencl;
mod ranges;
mod selector;
mod session;
mod signals;

pub use cuda::find as find_cuda;
pub use device::Device;
pub use driver::{Backend, Description, DeviceKind, Driver, KernelLanguage, Memory};
pub use launch::Pace;
pub use mirror::{HostArray, Resident};
pub use opencl::find as find_opencl;
pub use selector::{Selector, SelectorError};
pub use session::{Binding, Counters, Kernel, Session};
pub use signals::StateLayout;
