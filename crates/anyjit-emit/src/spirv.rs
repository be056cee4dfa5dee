//! The SPIR-V target for OpenCL. Built-ins are called by their mangled OpenCL C names.

use anyjit_ir::{Atomic, DType, Function, Op, Stmt, Type};

use crate::KERNEL_NAME;
use crate::llvm::{Shared, Target, Writer, line, memory_type, scalar_type};

pub fn module(kernel: &Function) -> String {
    let mut shared = Shared::default();
    let mut w = Writer::new(kernel, &mut shared, Spirv);
    let mut params = Vec::new();
    for &param in &kernel.body.params {
        let (name, ty) = (w.name(param), w.ty(param));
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
    if w.block(&kernel.body).is_some() {
        w.push("ret void");
    }
    let text = w.finish(&format!("spir_kernel void @{KERNEL_NAME}({})", params.join(", ")));
    shared.finish(format!("target triple = \"spirv64v1.2-unknown-unknown\"\n\n{text}"))
}

struct Spirv;

impl Target for Spirv {
    const GLOBAL_POINTER: &'static str = "ptr addrspace(1)";
    const IS_HOST: bool = false;

    fn stmt(w: &mut Writer<Self>, stmt: &Stmt) {
        let call = match &stmt.op {
            Op::WorkItem(dimension) => w.call("i64", "_Z13get_global_idj", &[format!("i32 {dimension}")]),
            Op::Atomic(op) => {
                let mut args = vec![w.element_address(stmt.args[0], stmt.args[1])];
                args.extend(stmt.args[2..].iter().map(|&arg| w.typed(arg)));
                w.call(
                    "i32",
                    if *op == Atomic::Add {
                        "_Z10atomic_addPU3AS1Vjj"
                    } else {
                        "_Z14atomic_cmpxchgPU3AS1Vjjj"
                    },
                    &args,
                )
            }
            other => unreachable!("{other} is not an operation of a kernel"),
        };
        w.define(stmt, &call);
    }

    fn libm(w: &mut Writer<Self>, name: &str, dtype: DType, operands: &[String]) -> String {
        let types = if dtype == DType::F32 { "f" } else { "d" }.repeat(operands.len());
        w.call(scalar_type(dtype), &format!("_Z{}{name}{types}", name.len()), operands)
    }
}
