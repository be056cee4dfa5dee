//! Devices: their drivers, and keeping arrays current on both sides during a call.
//!
//! A call's launches go to its [`Session`], which binds each array's mirror and hands the [`Driver`] whole work-groups.

mod cuda;
mod device;
mod driver;
mod hip;
mod host_array;
mod identity;
mod kept;
mod kernel;
mod launch;
mod ledger;
mod level_zero;
mod library;
mod mirror;
mod opencl;
mod ranges;
mod reentrant_lock;
mod session;
mod signals;
mod snapshot;

pub use cuda::{find as find_cuda, ptx_architectures};
pub use device::Device;
pub use driver::{Argument, Built, Description, DeviceKind, Driver, KernelLanguage, Memory};
pub use hip::find as find_hip;
pub use host_array::{HostArray, Resident};
pub use identity::Identity;
pub use kept::Kept;
pub use kernel::{Binding, Kernel};
pub use launch::{Groups, Pace};
pub use ledger::{Activity, Counters, Ledger, Timing};
pub use level_zero::find as find_level_zero;
pub use opencl::find as find_opencl;
pub use session::Session;
pub use signals::StateLayout;
