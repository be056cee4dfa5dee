//! Devices: finding them, choosing one, and keeping arrays current on both sides during a call.

mod cuda;
mod driver;
mod mirror;
mod opencl;
mod ranges;
mod selector;
mod session;

pub use cuda::find as find_cuda;
pub use driver::{Backend, Description, Device, DeviceKind, Driver, KernelLanguage, Memory};
pub use mirror::{HostArray, Resident};
pub use opencl::find as find_opencl;
pub use selector::{Selector, SelectorError};
pub use session::{Binding, Counters, Kernel, Session, StateLayout};
