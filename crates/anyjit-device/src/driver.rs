//! What a driver must do, and what it says of its devices.

use std::any::Any;

use anyjit_runtime::Failure;
use strum::{Display, EnumString};

use crate::Identity;
use crate::launch::Groups;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum DeviceKind {
    Cpu,
    Gpu,
    Accelerator,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum KernelLanguage {
    Spirv,
    #[strum(serialize = "opencl-c")]
    OpenClC,
    Ptx,
    Amdgpu,
}

#[derive(Clone, Debug)]
pub struct Description {
    pub kind: DeviceKind,
    /// Its number in its back end.
    pub ordinal: i32,
    pub name: String,
    pub identity: Identity,
    pub language: KernelLanguage,
    /// Such as `sm_90` or `gfx90a`, for a language whose code depends on one.
    pub architecture: String,
    pub has_float64: bool,
    pub has_atomics64: bool,
    /// Whether float32 division and square roots are correctly rounded.
    pub rounds_float32: bool,
    /// Whether float32 arithmetic keeps subnormal numbers.
    pub has_subnormals32: bool,
    /// Whether its SPIR-V may use `SPV_INTEL_subgroups`.
    pub has_shuffles: bool,
    pub compute_units: u32,
    /// How many float32 values one instruction of a work-item takes.
    pub vector_lanes: u32,
    pub largest_group: usize,
    /// The most work-items along each dimension of a group.
    pub largest_group_sizes: [usize; 3],
    /// What one group may share.
    pub local_memory_bytes: usize,
    /// What all of a kernel's parameters may take.
    pub parameter_bytes: usize,
    pub largest_allocation: usize,
    pub memory_bytes: usize,
}

/// A driver's name for some of its device's memory.
#[derive(Clone, Copy)]
pub struct Memory {
    pub handle: usize,
    pub bytes: usize,
}

#[derive(Clone, Copy)]
pub enum Argument {
    Memory(Memory),
    /// A word, and how many of its low bytes count.
    Scalar(u64, usize),
    /// This many bytes of local memory for each group. It comes last, if at all.
    Local(usize),
}

impl Argument {
    /// Its bits, and how many bytes of them count. Local memory has none.
    pub fn word(&self) -> Option<(u64, usize)> {
        match *self {
            Self::Memory(memory) => Some((memory.handle as u64, size_of::<usize>())),
            Self::Scalar(word, bytes) => Some((word, bytes)),
            Self::Local(_) => None,
        }
    }

    /// Where its bytes are, and how many. Local memory has a size and no address.
    pub(crate) fn in_memory(&self) -> (*const std::ffi::c_void, usize) {
        match self {
            Self::Memory(memory) => ((&raw const memory.handle).cast(), size_of::<usize>()),
            Self::Scalar(word, bytes) => (std::ptr::from_ref(word).cast(), *bytes),
            Self::Local(bytes) => (std::ptr::null(), *bytes),
        }
    }

    /// The dynamic local memory that a launch's arguments ask for.
    pub fn local_bytes(arguments: &[Self]) -> usize {
        if let Some(&Self::Local(bytes)) = arguments.last() { bytes } else { 0 }
    }
}

/// A kernel that a driver has built.
pub struct Built {
    /// What only the driver understands.
    pub own: Box<dyn Any + Send + Sync>,
    /// The most work-items that one of its groups can have.
    pub group_limit: usize,
    /// The size of group that keeps most of a GPU's threads busy, if the driver can tell.
    pub best_group: Option<usize>,
}

/// Commands run in the order that they are given. A copy returns when it is done with the host's memory; launches do not wait.
pub trait Driver: Send + Sync {
    fn description(&self) -> &Description;
    fn allocate(&self, bytes: usize) -> Result<Memory, Failure>;
    fn free(&self, memory: Memory);
    fn free_bytes(&self) -> Result<usize, Failure>;
    fn upload(&self, memory: Memory, offset: usize, from: &[u8]) -> Result<(), Failure>;
    fn download(&self, memory: Memory, offset: usize, into: &mut [u8]) -> Result<(), Failure>;
    fn build(&self, code: &[u8], name: &str) -> Result<Built, Failure>;
    fn launch(&self, kernel: &Built, groups: Groups, arguments: &[Argument]) -> Result<(), Failure>;
    fn wait(&self) -> Result<(), Failure>;

    /// Makes sure that the commands given so far will run, without waiting for them.
    fn flush(&self) -> Result<(), Failure> {
        Ok(())
    }

    /// Waits for what other libraries have queued on the device.
    fn wait_for_others(&self) -> Result<(), Failure> {
        Ok(())
    }

    /// The whole of an allocation, or of a reserved range of addresses, if this device has one at the pointer.
    fn allocation_at(&self, _pointer: usize) -> Option<Memory> {
        None
    }
}
