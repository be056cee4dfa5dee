//! The SPIR-V target for OpenCL. Built-ins are called by their mangled OpenCL C names.

use anyjit_ir::{Atomic, DType, Id, Op, Space, Stmt, Type, Value};

use super::Gpu;
use crate::llvm::{Writer, compute, scalar_type};
use crate::opencl_c::id_name;

/// `CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE`
const FENCES: &str = "i32 3";
const DEVICE_SCOPE: &str = "i32 1";
const WORKGROUP_SCOPE: &str = "i32 2";
const RELAXED: &str = "i32 0";
/// `SequentiallyConsistent | WorkgroupMemory | CrossWorkgroupMemory`
const ALL_IN_ORDER: &str = "i32 784";

pub struct Spirv;

fn mangled(name: &str, types: &str) -> String {
    format!("_Z{}{name}{types}", name.len())
}

impl Gpu for Spirv {
    const TRIPLE: &'static str = "spirv64v1.2-unknown-unknown";
    const KERNEL_CONVENTION: &'static str = "spir_kernel";
    const CALL_CONVENTION: &'static str = "spir_func ";
    const PASSES_LOCAL_MEMORY: bool = true;
    const HAS_FREEZE: bool = false;
    const IS_OPTIMISED: bool = false;

    fn id(w: &mut Writer<Self>, id: Id, dimension: u8) -> String {
        let asked = |w: &mut Writer<Self>, id| {
            w.call("i64", &mangled(id_name(id), "j"), &[format!("i32 {dimension}")])
        };
        if !w.function.body.any(&|stmt| stmt.op == Op::Butterfly) {
            return asked(w, id);
        }
        // OpenCL does not say which work-items make a subgroup, so a kernel that shuffles numbers them by their subgroups.
        assert_eq!((id, dimension), (Id::Global, 0), "a kernel that shuffles reads only its global id");
        let [global, local] = [Id::Global, Id::Local].map(|id| compute!(w, "{}", asked(w, id)));
        let place = ["get_sub_group_local_id", "get_sub_group_id", "get_max_sub_group_size"];
        let place = place.map(|name| w.register(&mangled(name, "v")));
        let own = compute!(w, "{}", w.id_from(Id::Global, place));
        format!("add i64 {}, {own}", compute!(w, "sub i64 {global}, {local}"))
    }

    fn butterfly(w: &mut Writer<Self>, value: Value, distance: Value) -> String {
        let args = [w.typed(value), w.typed(distance)];
        format!("{} convergent", w.call("i32", &mangled("intel_sub_group_shuffle_xor", "jj"), &args))
    }

    /// The greatest power of two that divides the subgroups' size.
    fn lanes(w: &mut Writer<Self>) -> String {
        let size = w.register(&mangled("get_max_sub_group_size", "v"));
        format!("and i64 {size}, {}", compute!(w, "sub i64 0, {size}"))
    }

    fn barrier(w: &mut Writer<Self>) {
        let call = w.call("void", &mangled("barrier", "j"), &[FENCES.into()]);
        w.push(&format!("{call} convergent"));
    }

    fn fence(w: &mut Writer<Self>) -> String {
        w.call("void", &mangled("__spirv_MemoryBarrier", "ii"), &[DEVICE_SCOPE.into(), ALL_IN_ORDER.into()])
    }

    /// LLVM gives OpenCL C's `atomic_add` and its kin the scope of a work-group, so this calls SPIR-V's own.
    fn atomic(w: &mut Writer<Self>, op: Atomic, stmt: &Stmt) -> String {
        let dtype = w.dtype(stmt.results[0]);
        let is_local =
            matches!(w.function.ty(stmt.args[0]), Type::Pointer(pointer) if pointer.space == Space::Local);
        let (address_space, scope) = if is_local { (3, WORKGROUP_SCOPE) } else { (1, DEVICE_SCOPE) };
        let element = if dtype.bits() == 64 { "m" } else { "j" };
        let mut args = vec![w.element_address(stmt.args[0], stmt.args[1]), scope.into(), RELAXED.into()];
        let (name, operand_types) = if op == Atomic::CompareExchange {
            // It has an ordering for failure too, and takes the new value before the expected one.
            args.extend([RELAXED.into(), w.typed(stmt.args[3]), w.typed(stmt.args[2])]);
            ("__spirv_AtomicCompareExchange", format!("iii{element}{element}"))
        } else {
            args.push(w.typed(stmt.args[2]));
            ("__spirv_AtomicIAdd", format!("ii{element}"))
        };
        let types = format!("PU3AS{address_space}{element}{operand_types}");
        w.call(scalar_type(dtype), &mangled(name, &types), &args)
    }

    fn libm(w: &mut Writer<Self>, name: &str, dtype: DType, operands: &[String]) -> String {
        let types = if dtype == DType::F32 { "f" } else { "d" }.repeat(operands.len());
        w.call(scalar_type(dtype), &mangled(name, &types), operands)
    }
}
