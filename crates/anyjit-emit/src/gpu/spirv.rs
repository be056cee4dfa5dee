//! The SPIR-V target for OpenCL. Built-ins are called by their mangled OpenCL C names.

use anyjit_ir::{Atomic, DType, Id, Space, Stmt, Type};

use super::Gpu;
use crate::llvm::{Writer, scalar_type};
use crate::opencl_c::{atomic_name, id_name};

/// `CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE`
const FENCES: &str = "i32 3";

pub struct Spirv;

fn mangled(name: &str, types: &str) -> String {
    format!("_Z{}{name}{types}", name.len())
}

impl Gpu for Spirv {
    const TRIPLE: &'static str = "spirv64v1.2-unknown-unknown";
    const KERNEL_CONVENTION: &'static str = "spir_kernel";
    const CALL_CONVENTION: &'static str = "spir_func ";

    fn id(w: &mut Writer<Self>, id: Id, dimension: u8) -> String {
        w.call("i64", &mangled(id_name(id), "j"), &[format!("i32 {dimension}")])
    }

    fn barrier(w: &mut Writer<Self>) {
        let call = w.call("void", &mangled("barrier", "j"), &[FENCES.into()]);
        w.push(&format!("{call} convergent"));
    }

    fn atomic(w: &mut Writer<Self>, op: Atomic, stmt: &Stmt) -> String {
        let dtype = w.dtype(stmt.results[0]);
        let mut args = vec![w.element_address(stmt.args[0], stmt.args[1])];
        args.extend(stmt.args[2..].iter().map(|&arg| w.typed(arg)));
        let is_local =
            matches!(w.function.ty(stmt.args[0]), Type::Pointer(pointer) if pointer.space == Space::Local);
        let types = format!(
            "PU3AS{}V{}",
            if is_local { 3 } else { 1 },
            if dtype.bits() == 64 { "m" } else { "j" }.repeat(args.len())
        );
        w.call(scalar_type(dtype), &mangled(&atomic_name(op, dtype), &types), &args)
    }

    fn libm(w: &mut Writer<Self>, name: &str, dtype: DType, operands: &[String]) -> String {
        let types = if dtype == DType::F32 { "f" } else { "d" }.repeat(operands.len());
        w.call(scalar_type(dtype), &mangled(name, &types), operands)
    }
}
