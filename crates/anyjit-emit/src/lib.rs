//! Loop-level IR to text: LLVM for the host, SPIR-V, CUDA and AMD, and OpenCL C.
//!
//! `llvm.rs` has what all LLVM targets share. `host.rs` adds the host's part, and `gpu.rs` the part that
//! devices share, so that each file under `gpu/` is little more than ids and a barrier. `opencl_c.rs` stands
//! alone. Everything starts from a [`Verified`] module.

mod gpu;
mod host;
pub mod layout;
mod llvm;
mod opencl_c;

use anyjit_ir::{Function, Op, Role, Verified};

pub use host::{HostModule, host_modules};

/// The name of the function in each kernel's module.
pub const KERNEL_NAME: &str = "anyjit_kernel";

/// The module's kernels, in the order that `anyjit_launch` numbers them.
pub fn kernels(module: Verified<'_>) -> impl Iterator<Item = Kernel<'_>> {
    module.module().functions.iter().filter(|function| is_kernel(function)).map(Kernel)
}

fn is_kernel(function: &Function) -> bool {
    matches!(function.role, Role::Kernel | Role::SignallingKernel)
}

/// Whether each launch of a kernel says how much local memory it has, beside its arrays of constant sizes.
pub fn has_dynamic_local_memory(kernel: &Function) -> bool {
    kernel.body.any(&|stmt| stmt.op == Op::Local(None))
}

/// Each of its pointers is passed as a buffer and an offset in elements, and a boolean as a byte. In OpenCL, dynamic
/// local memory is one more parameter.
#[derive(Clone, Copy)]
pub struct Kernel<'m>(&'m Function);

impl<'m> Kernel<'m> {
    pub fn function(self) -> &'m Function {
        self.0
    }

    pub fn text(self, target: KernelTarget) -> String {
        match target {
            KernelTarget::Spirv => gpu::module(self.0, gpu::Spirv),
            KernelTarget::OpenClC => opencl_c::source(self.0),
            KernelTarget::Nvptx => gpu::module(self.0, gpu::Nvptx),
            KernelTarget::Amdgpu => gpu::module(self.0, gpu::Amdgpu),
        }
    }
}

/// All but OpenCL C are LLVM text.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum KernelTarget {
    Spirv,
    OpenClC,
    Nvptx,
    Amdgpu,
}
