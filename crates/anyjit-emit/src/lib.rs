//! Loop-level IR to text: LLVM for the host and for SPIR-V, and OpenCL C.

mod containers;
mod host;
mod llvm;
mod memory;
mod opencl_c;
mod scalars;
mod spirv;
mod stack;

use anyjit_ir::{Function, Role, Verified};

pub use host::{HostModules, host_modules};

/// The name of the function in each kernel's module.
pub const KERNEL_NAME: &str = "anyjit_kernel";

/// The module's kernels, in the order that `anyjit_launch` numbers them.
pub fn kernels(module: Verified<'_>) -> impl Iterator<Item = Kernel<'_>> {
    module.module().functions.iter().filter(|function| is_kernel(function)).map(Kernel)
}

fn is_kernel(function: &Function) -> bool {
    matches!(function.role, Role::Kernel | Role::SignallingKernel)
}

/// Each of its pointers is passed as a buffer and an offset in elements, and a boolean as a byte.
#[derive(Clone, Copy)]
pub struct Kernel<'m>(&'m Function);

impl<'m> Kernel<'m> {
    pub fn function(self) -> &'m Function {
        self.0
    }

    pub fn llvm_for_spirv(self) -> String {
        spirv::module(self.0)
    }

    pub fn opencl_c(self) -> String {
        opencl_c::source(self.0)
    }
}
