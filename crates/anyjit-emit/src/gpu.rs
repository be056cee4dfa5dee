//! What the LLVM targets for devices share. A [`Gpu`] adds ids, a barrier and atomics.

mod amdgpu;
mod nvptx;
mod spirv;

use anyjit_ir::{Atomic, DType, Function, Id, Op, Stmt, Type, Value};

use crate::KERNEL_NAME;
use crate::llvm::{Shared, Target, Writer, compute, line, memory_type};

pub use self::amdgpu::Amdgpu;
pub use self::nvptx::Nvptx;
pub use self::spirv::Spirv;

/// The LLVM module of one kernel.
pub fn module<G: Gpu>(kernel: &Function, target: G) -> String {
    let mut shared = Shared::default();
    let mut params = Vec::new();
    let mut w = Writer::new(kernel, &mut shared, target);
    for &param in &kernel.body.params {
        let name = w.name(param);
        let ty = w.ty(param);
        match kernel.ty(param) {
            Type::Pointer(pointer) => {
                params.push(format!("{ty} {name}.buffer, i64 {name}.offset"));
                line!(
                    w,
                    "{name} = getelementptr {}, {ty} {name}.buffer, i64 {name}.offset",
                    memory_type(pointer.element)
                );
            }
            Type::BOOL => {
                params.push(format!("i8 {name}.byte"));
                line!(w, "{name} = icmp ne i8 {name}.byte, 0");
            }
            _ => params.push(w.typed(param)),
        }
    }
    params.extend(G::EXTRA_PARAMS.iter().map(ToString::to_string));
    if w.block(&kernel.body).is_some() {
        w.push("ret void");
    }
    let text =
        w.finish(&format!("{} void @{KERNEL_NAME}({}) convergent", G::KERNEL_CONVENTION, params.join(", ")));
    shared.finish(format!("target triple = \"{}\"\n\n{text}", G::TRIPLE))
}

/// A kind of device. The hooks that have defaults suit most.
pub trait Gpu: Sized {
    const TRIPLE: &str;
    const KERNEL_CONVENTION: &str;
    const CALL_CONVENTION: &str = "";
    const PRIVATE_POINTER: &str = "ptr";
    /// The parameters that the driver adds after the kernel's own.
    const EXTRA_PARAMS: &[&str] = &[];
    /// The scope in which atomics must be atomic.
    const ATOMIC_SCOPE: &str = "";
    const HAS_FREEZE: bool = true;

    /// The last instruction of an `int64` id.
    fn id(w: &mut Writer<Self>, id: Id, dimension: u8) -> String;
    fn barrier(w: &mut Writer<Self>);

    /// The last instruction of an addition or a compare-and-swap.
    fn atomic(w: &mut Writer<Self>, op: Atomic, stmt: &Stmt) -> String {
        w.atomic(op, stmt, Self::ATOMIC_SCOPE)
    }

    fn libm(_: &mut Writer<Self>, name: &str, _: DType, _: &[String]) -> String {
        unreachable!("this device has no {name}, so the region should not have been offloaded")
    }
}

impl<G: Gpu> Target for G {
    const GLOBAL_POINTER: &'static str = "ptr addrspace(1)";
    const PRIVATE_POINTER: &'static str = <G as Gpu>::PRIVATE_POINTER;
    const CALL_CONVENTION: &'static str = <G as Gpu>::CALL_CONVENTION;
    const IS_HOST: bool = false;
    const HAS_FREEZE: bool = <G as Gpu>::HAS_FREEZE;

    fn stmt(w: &mut Writer<Self>, stmt: &Stmt) {
        let instruction = match stmt.op {
            Op::WorkItem(id, dimension) => G::id(w, id, dimension),
            Op::Barrier => return G::barrier(w),
            Op::Atomic(op) => G::atomic(w, op, stmt),
            Op::Local(count) => local_array(w, stmt.results[0], count),
            ref other => unreachable!("{other} is not an operation of a kernel"),
        };
        w.define(stmt, &instruction);
    }

    fn libm(w: &mut Writer<Self>, name: &str, dtype: DType, operands: &[String]) -> String {
        <G as Gpu>::libm(w, name, dtype, operands)
    }
}

fn local_array<G: Gpu>(w: &mut Writer<G>, array: Value, count: u32) -> String {
    let ty = format!("[{count} x {}]", memory_type(w.dtype(array)));
    w.declare(format!("@local{} = internal addrspace(3) global {ty} undef, align 16", array.0));
    format!("getelementptr {ty}, ptr addrspace(3) @local{}, i64 0, i64 0", array.0)
}

impl<G: Gpu> Writer<'_, G> {
    /// Calls an intrinsic that gives an `i32`, and widens that.
    pub fn register(&mut self, name: &str) -> String {
        let call = self.call("i32", name, &[]);
        compute!(self, "zext i32 {} to i64", self.temporary(&call))
    }

    /// An id from the work-item's place in its group, the group's place and the group's size.
    pub fn id_from(&mut self, id: Id, [local, group, size]: [String; 3]) -> String {
        match id {
            Id::Local => format!("add i64 {local}, 0"),
            Id::Group => format!("add i64 {group}, 0"),
            Id::Global => format!("add i64 {}, {local}", compute!(self, "mul i64 {group}, {size}")),
        }
    }
}
