//! The target for CUDA.

use anyjit_ir::Id;

use super::Gpu;
use crate::llvm::{Writer, compute};

pub struct Nvptx;

impl Gpu for Nvptx {
    const TRIPLE: &'static str = "nvptx64-nvidia-cuda";
    const KERNEL_CONVENTION: &'static str = "ptx_kernel";
    /// A launch has at most 65,535 groups along y and z, so the driver may need several.
    const EXTRA_PARAMS: &'static [&'static str] = &["i64 %first.y", "i64 %first.z"];
    const ATOMIC_SCOPE: &'static str = "syncscope(\"device\") ";

    fn id(w: &mut Writer<Self>, id: Id, dimension: u8) -> String {
        let axis = ["x", "y", "z"][usize::from(dimension)];
        let [local, mut group, size] = ["tid", "ctaid", "ntid"]
            .map(|name| w.register(&format!("llvm.nvvm.read.ptx.sreg.{name}.{axis}")));
        if dimension > 0 {
            group = compute!(w, "add i64 {group}, %first.{axis}");
        }
        w.id_from(id, [local, group, size])
    }

    fn barrier(w: &mut Writer<Self>) {
        let call = w.call("void", "llvm.nvvm.barrier0", &[]);
        w.push(&call);
    }
}
