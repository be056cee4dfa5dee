//! The target for AMD's GPUs.

use anyjit_ir::Id;

use super::Gpu;
use crate::llvm::{Writer, compute};

/// Where a dispatch packet has the group's three 16-bit sizes.
const GROUP_SIZES: u8 = 4;

pub struct Amdgpu;

impl Gpu for Amdgpu {
    const TRIPLE: &'static str = "amdgcn-amd-amdhsa";
    const KERNEL_CONVENTION: &'static str = "amdgpu_kernel";
    const PRIVATE_POINTER: &'static str = "ptr addrspace(5)";
    /// The number of the first group, since a launch may be one part of a region.
    const EXTRA_PARAMS: &'static [&'static str] = &["i64 %first.x", "i64 %first.y", "i64 %first.z"];
    const ATOMIC_SCOPE: &'static str = "syncscope(\"agent\") ";

    fn id(w: &mut Writer<Self>, id: Id, dimension: u8) -> String {
        let axis = ["x", "y", "z"][usize::from(dimension)];
        let [local, group] =
            ["workitem", "workgroup"].map(|name| w.register(&format!("llvm.amdgcn.{name}.id.{axis}")));
        let packet = w.call("ptr addrspace(4)", "llvm.amdgcn.dispatch.ptr", &[]);
        let field = compute!(
            w,
            "getelementptr i8, ptr addrspace(4) {}, i64 {}",
            w.temporary(&packet),
            GROUP_SIZES + 2 * dimension
        );
        let size =
            compute!(w, "zext i16 {} to i64", compute!(w, "load i16, ptr addrspace(4) {field}, align 2"));
        let group = compute!(w, "add i64 {group}, %first.{axis}");
        w.id_from(id, [local, group, size])
    }

    fn barrier(w: &mut Writer<Self>) {
        let call = w.call("void", "llvm.amdgcn.s.barrier", &[]);
        for line in
            ["fence syncscope(\"workgroup\") release", &call, "fence syncscope(\"workgroup\") acquire"]
        {
            w.push(line);
        }
    }
}
