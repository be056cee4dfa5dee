//! One job in, one artefact out; and the cache and images, which keep artefacts for later.

mod artefact;
mod cache;
mod compile;
mod container;
mod cpu;
#[cfg(test)]
mod fuzz;
mod image;
mod record;

pub use anyjit_emit::KERNEL_NAME;
pub use artefact::{Artefact, KernelArtefact, Notice, NoticeKind};
pub use cache::Cache;
pub use compile::{Error, Job, Lowered, Toolchain, compile, find_leaks, lower};
pub use container::ContainerError;
pub use cpu::Cpu;
pub use image::{Image, ImageEntry, Lookup};
pub use record::{Digest, Recorded, Recorder};

/// Names this build of the Rust code.
pub const BUILD_HASH: &str = env!("ANYJIT_BUILD_HASH");
