//! What a driver must know of each kernel to launch it, read off the IR.

use anyjit_front::{Location, Locations};
use anyjit_ir::{Atomic, Binary, Const, Function, Module, Op, Role, Stmt, Type};

use crate::{KernelArtefact, PointerUse};

/// Where among a launch's arguments the sizes of a group begin, and its pointers.
const FIRST_GROUP_SIZE: usize = 3;
const FIRST_POINTER: usize = 7;
/// The emitters align each local array to this.
const LOCAL_ALIGNMENT: usize = 16;

/// `codes` has the binary or the source of each of the module's kernels, in order.
pub(crate) fn describe(module: &Module, codes: Vec<Vec<u8>>) -> Vec<KernelArtefact> {
    kernels_of(module)
        .zip(codes)
        .map(|((id, kernel), code)| describe_one(kernel, &launches_of(module, id), code))
        .collect()
}

pub(crate) fn origins(module: &Module, locations: &Locations) -> Vec<Vec<Location>> {
    let origin = |id| launches_of(module, id).first().map(|(_, launch)| locations.trace(launch.loc));
    kernels_of(module).map(|(id, _)| origin(id).unwrap_or_default()).collect()
}

fn kernels_of(module: &Module) -> impl Iterator<Item = (usize, &Function)> {
    let is_kernel = |function: &Function| matches!(function.role, Role::Kernel | Role::SignallingKernel);
    module.functions.iter().enumerate().filter(move |(_, function)| is_kernel(function))
}

fn describe_one(kernel: &Function, launches: &[(&Function, &Stmt)], code: Vec<u8>) -> KernelArtefact {
    let bytes = |ty: Type| ty.dtype().bytes() as usize;
    let scalars = kernel.body.params.iter().map(|&param| kernel.ty(param));
    let mut local_bytes = 0;
    let mut private_bytes = 0;
    kernel.body.walk(&mut |stmt| match stmt.op {
        Op::Local(Some(count)) => {
            local_bytes +=
                (count as usize * bytes(kernel.ty(stmt.results[0]))).next_multiple_of(LOCAL_ALIGNMENT)
        }
        Op::Slot(count) => private_bytes += count as usize * bytes(kernel.ty(stmt.results[0])),
        _ => {}
    });
    KernelArtefact {
        code,
        pointers: pointer_uses(kernel, launches),
        scalars: scalars.filter(|ty| matches!(ty, Type::Scalar(_))).map(bytes).collect(),
        signals: kernel.role == Role::SignallingKernel,
        may_fail: uses_flags(kernel, &Op::Atomic(Atomic::CompareExchange)),
        has_guard: uses_flags(kernel, &Op::Load),
        prints: uses_flags(kernel, &Op::Atomic(Atomic::Combine(Binary::Add))),
        has_groups: launches
            .iter()
            .any(|(caller, launch)| caller.int(launch.args[FIRST_GROUP_SIZE]) != Some(0)),
        local_bytes,
        private_bytes,
        has_dynamic_local_memory: anyjit_emit::has_dynamic_local_memory(kernel),
    }
}

/// A kernel swaps one of its flags to fail, adds to one to print, and loads one in its guard. They are its last
/// parameter but one.
fn uses_flags(kernel: &Function, op: &Op) -> bool {
    let flags = kernel.body.params.iter().rev().nth(1);
    kernel.role == Role::SignallingKernel
        && kernel.body.any(&|stmt| stmt.op == *op && stmt.args.first() == flags)
}

/// Each launch of a kernel, with the function that makes it.
fn launches_of(module: &Module, kernel: usize) -> Vec<(&Function, &Stmt)> {
    let mut launches = Vec::new();
    for function in &module.functions {
        function.body.walk(&mut |stmt| {
            if matches!(stmt.op, Op::Launch(id, _) if id.index() == kernel) {
                launches.push((function, stmt));
            }
        });
    }
    launches
}

/// What any launch of a kernel may do with each of its pointers.
fn pointer_uses(kernel: &Function, launches: &[(&Function, &Stmt)]) -> Vec<PointerUse> {
    let mut uses: Vec<PointerUse> = Vec::new();
    for (caller, launch) in launches {
        let Op::Launch(_, accesses) = &launch.op else { continue };
        let binds = launch.args[FIRST_POINTER..].as_chunks::<5>().0;
        for (at, (access, &[.., stores_all])) in accesses.iter().zip(binds).enumerate() {
            if at == uses.len() {
                let element_bytes = kernel.ty(kernel.body.params[at]).dtype().bytes() as usize;
                uses.push(PointerUse { element_bytes, writes: false, writes_part: false, replaces: true });
            }
            let is_surely_all = caller.constant(stores_all).and_then(Const::as_int) == Some(1);
            uses[at].writes |= access.writes;
            uses[at].writes_part |= access.writes && !is_surely_all;
            uses[at].replaces &= access.replaces;
        }
    }
    uses
}
