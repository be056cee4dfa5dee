//! What the LLVM targets for devices share. A [`Gpu`] adds ids, a barrier and atomics.

mod amdgpu;
mod nvptx;
mod spirv;

use anyjit_ir::{Atomic, Collective, DType, Function, Id, Op, PointerType, Role, Space, Stmt, Type, Value};

use crate::llvm::{Shared, Target, Writer, compute, line, memory_type};
use crate::{KERNEL_NAME, has_dynamic_local_memory};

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
                let promises =
                    if G::IS_OPTIMISED && is_read_only(kernel, pointer) { " noalias readonly" } else { "" };
                params.push(format!("{ty}{promises} {name}.buffer, i64 {name}.offset"));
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
    if G::PASSES_LOCAL_MEMORY && has_dynamic_local_memory(kernel) {
        params.push("ptr addrspace(3) %dynamic_local".into());
    }
    params.extend(G::EXTRA_PARAMS.iter().map(ToString::to_string));
    if w.block(&kernel.body).is_some() {
        w.push("ret void");
    }
    let text =
        w.finish(&format!("{} void @{KERNEL_NAME}({}) convergent", G::KERNEL_CONVENTION, params.join(", ")));
    shared.finish(format!("target triple = \"{}\"\n\n{text}", G::TRIPLE))
}

/// Whether the kernel changes nothing that this pointer reaches, so that its loads may go through a read-only cache.
///
/// A pointer that is written is never `noalias`, since LLVM would then move its accesses across barriers.
pub fn is_read_only(kernel: &Function, pointer: PointerType) -> bool {
    let state =
        if kernel.role == Role::SignallingKernel { kernel.body.params.last_chunk::<2>() } else { None };
    let may_change = |stmt: &Stmt| match stmt.op {
        Op::Store | Op::Atomic(_) if state.is_some_and(|state| state.contains(&stmt.args[0])) => false,
        Op::Store | Op::Atomic(_) => match kernel.ty(stmt.args[0]) {
            Type::Pointer(target) => {
                target.space == Space::Global && [0, pointer.class].contains(&target.class)
            }
            _ => true,
        },
        _ => false,
    };
    pointer.class != 0 && !kernel.body.any(&may_change)
}

/// A kind of device. The hooks that have defaults suit most.
pub trait Gpu: Sized {
    const TRIPLE: &str;
    const KERNEL_CONVENTION: &str;
    const CALL_CONVENTION: &str = "";
    const PRIVATE_POINTER: &str = "ptr";
    /// The parameters that the driver adds after the kernel's own.
    const EXTRA_PARAMS: &[&str] = &[];
    /// Whether dynamic local memory is a parameter, and not an external array.
    const PASSES_LOCAL_MEMORY: bool = false;
    /// The scope in which atomics must be atomic.
    const ATOMIC_SCOPE: &str = "";
    const HAS_FREEZE: bool = true;
    /// Whether LLVM optimises its code, and so can use what it is told of pointers and of `fastmath`.
    const IS_OPTIMISED: bool = true;

    /// The last instruction of an `int64` id.
    fn id(w: &mut Writer<Self>, id: Id, dimension: u8) -> String;
    fn barrier(w: &mut Writer<Self>);

    /// The last instruction of an addition or a compare-and-swap.
    fn atomic(w: &mut Writer<Self>, op: Atomic, stmt: &Stmt) -> String {
        w.atomic(op, stmt, Self::ATOMIC_SCOPE)
    }

    fn butterfly(_: &mut Writer<Self>, _value: Value, _distance: Value) -> String {
        unreachable!("this device has no subgroups, so no pass should have used them")
    }

    fn lanes(_: &mut Writer<Self>) -> String {
        unreachable!("this device's subgroups have no size of their own, so no pass should have asked for it")
    }

    /// The last instruction of a shuffle or a ballot.
    fn collective(_: &mut Writer<Self>, op: Collective, _operands: &[Value]) -> String {
        unreachable!("this device has no subgroups, so a {op} should have been expanded")
    }

    /// The last instruction of a fence.
    fn fence(_: &mut Writer<Self>) -> String {
        format!("fence {}seq_cst", Self::ATOMIC_SCOPE)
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
    // A GPU's approximate division gives 0 for a huge divisor, so `afn` is left out.
    const FAST_MATH: &'static str = if G::IS_OPTIMISED { " reassoc contract arcp nsz" } else { "" };

    fn stmt(w: &mut Writer<Self>, stmt: &Stmt) {
        let instruction = match stmt.op {
            Op::WorkItem(id, dimension) => G::id(w, id, dimension),
            Op::Barrier => return G::barrier(w),
            Op::Butterfly => G::butterfly(w, stmt.args[0], stmt.args[1]),
            Op::Lanes => G::lanes(w),
            Op::Atomic(op) => G::atomic(w, op, stmt),
            Op::Collective(op) => G::collective(w, op, &stmt.args),
            Op::Fence => G::fence(w),
            Op::Local(Some(count)) => local_array(w, stmt.results[0], count),
            Op::Local(None) => dynamic_local_array(w, stmt.args[1]),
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

fn dynamic_local_array<G: Gpu>(w: &mut Writer<G>, words: Value) -> String {
    if !G::PASSES_LOCAL_MEMORY {
        w.declare("@dynamic_local = external addrspace(3) global [0 x i8], align 16".into());
    }
    let sigil = if G::PASSES_LOCAL_MEMORY { '%' } else { '@' };
    format!("getelementptr i64, ptr addrspace(3) {sigil}dynamic_local, {}", w.typed(words))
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
