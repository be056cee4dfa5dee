//! What a driver must know of each kernel to launch it, read off the IR.

use anyjit_ir::{Access, Atomic, Function, Module, Op, Role, Stmt, Type};

use crate::{KernelArtefact, PointerUse};

/// `codes` has the binary or the source of each of the module's kernels, in order.
pub(crate) fn describe(module: &Module, codes: Vec<Vec<u8>>) -> Vec<KernelArtefact> {
    let is_kernel = |function: &Function| matches!(function.role, Role::Kernel | Role::SignallingKernel);
    let kernels = module.functions.iter().enumerate().filter(|(_, function)| is_kernel(function));
    kernels
        .zip(codes)
        .map(|((id, kernel), code)| describe_one(kernel, &accesses_of(module, id), code))
        .collect()
}

fn describe_one(kernel: &Function, accesses: &[Access], code: Vec<u8>) -> KernelArtefact {
    let types = || kernel.body.params.iter().map(|&param| kernel.ty(param));
    let bytes = |ty: Type| ty.dtype().bytes() as usize;
    let pointer = |(ty, access): (Type, &Access)| PointerUse {
        element_bytes: bytes(ty),
        writes: access.writes,
        replaces: access.replaces,
    };
    KernelArtefact {
        code,
        pointers: types().zip(accesses).map(pointer).collect(),
        scalars: types().filter(|ty| matches!(ty, Type::Scalar(_))).map(bytes).collect(),
        signals: kernel.role == Role::SignallingKernel,
        prints: prints(kernel),
    }
}

/// To print, a kernel adds to a count among its flags, which are its last parameter but one.
fn prints(kernel: &Function) -> bool {
    let flags = kernel.body.params.iter().rev().nth(1);
    kernel
        .body
        .any(&|stmt: &Stmt| matches!(stmt.op, Op::Atomic(Atomic::Combine(_))) && stmt.args.first() == flags)
}

/// What any launch of a kernel may do with each of its pointers.
fn accesses_of(module: &Module, kernel: usize) -> Vec<Access> {
    let mut all: Option<Vec<Access>> = None;
    for function in &module.functions {
        function.body.walk(&mut |stmt| {
            if let Op::Launch(id, accesses) = &stmt.op
                && id.index() == kernel
            {
                for (any, own) in all.get_or_insert_with(|| accesses.to_vec()).iter_mut().zip(accesses.iter())
                {
                    any.writes |= own.writes;
                    any.replaces &= own.replaces;
                }
            }
        });
    }
    all.unwrap_or_default()
}
