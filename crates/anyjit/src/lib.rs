//! One job in, one artefact out; and the cache and images, which keep artefacts for later.
//!
//! [`compile`] is the way in. Through a [`Recorder`], it also gives what an [`Image`] or the [`Cache`] stores.

mod artefact;
mod cache;
mod code_object;
mod compile;
mod coverage;
mod cpu;
mod envelope;
#[cfg(test)]
mod fuzz;
mod image;
mod kernels;
mod lower;
mod record;
mod symbols;
mod system;
mod target;

pub use anyjit_emit::{KERNEL_NAME, layout};
pub use artefact::{Artefact, KernelArtefact, Notice, NoticeKind, PointerUse};
pub use cache::Cache;
pub use code_object::{LinkError, link_code_object};
pub use compile::{Error, Job, Toolchain, compile};
pub use coverage::coverage;
pub use cpu::Cpu;
pub use envelope::{Privacy, ReadError};
pub use image::{Image, ImageEntry, Lookup};
pub use lower::{Lowered, find_leaks, lower};
pub use record::{Digest, Recorded, Recorder};
pub use symbols::undefined_symbols;
pub use target::{Language, Target};

/// Names this build of the Rust code, and the platform that it is for.
pub const BUILD_HASH: &str = env!("ANYJIT_BUILD_HASH");
