//! The target for CUDA.

use anyjit_ir::{Collective, Id, Value};

use super::Gpu;
use crate::llvm::{Writer, compute};

const ALL_LANES: &str = "i32 -1";
const LAST_LANE: &str = "i32 31";

pub struct Nvptx;

impl Gpu for Nvptx {
    const TRIPLE: &'static str = "nvptx64-nvidia-cuda";
    const KERNEL_CONVENTION: &'static str = "ptx_kernel";
    /// The number of the first group, since a launch may be one part of a region.
    const EXTRA_PARAMS: &'static [&'static str] = &["i64 %first.x", "i64 %first.y", "i64 %first.z"];
    const ATOMIC_SCOPE: &'static str = "syncscope(\"device\") ";

    fn id(w: &mut Writer<Self>, id: Id, dimension: u8) -> String {
        let axis = ["x", "y", "z"][usize::from(dimension)];
        let [local, group, size] = ["tid", "ctaid", "ntid"]
            .map(|name| w.register(&format!("llvm.nvvm.read.ptx.sreg.{name}.{axis}")));
        let group = compute!(w, "add i64 {group}, %first.{axis}");
        w.id_from(id, [local, group, size])
    }

    fn butterfly(w: &mut Writer<Self>, value: Value, distance: Value) -> String {
        shuffle(w, "bfly", value, distance)
    }

    fn collective(w: &mut Writer<Self>, op: Collective, operands: &[Value]) -> String {
        match op {
            Collective::Shuffle => shuffle(w, "idx", operands[0], operands[1]),
            Collective::Ballot => {
                w.call("i32", "llvm.nvvm.vote.ballot.sync", &[ALL_LANES.into(), w.typed(operands[0])])
            }
            Collective::Barrier => unreachable!("it has become the whole group's barrier"),
        }
    }

    fn fence(w: &mut Writer<Self>) -> String {
        w.call("void", "llvm.nvvm.membar.gl", &[])
    }

    fn barrier(w: &mut Writer<Self>) {
        let call = w.call("void", "llvm.nvvm.barrier0", &[]);
        w.push(&call);
    }
}

fn shuffle(w: &mut Writer<Nvptx>, mode: &str, value: Value, lane: Value) -> String {
    let args = [ALL_LANES.into(), w.typed(value), w.typed(lane), LAST_LANE.into()];
    w.call("i32", &format!("llvm.nvvm.shfl.sync.{mode}.i32"), &args)
}
