//! Devices: finding them, choosing one, and keeping arrays current on both sides during a call.

mod driver;
mod mirror;
mod opencl;
mod ranges;
mod selector;
mod session;

pub use driver::{Backend, Description, Device, DeviceKind, Driver, KernelLanguage};
pub use mirror::HostArray;
pub use opencl::find as find_opencl;
pub use selector::{Selector, SelectorError};
pub use session::{Binding, Counters, Kernel, Session, StateLayout};
