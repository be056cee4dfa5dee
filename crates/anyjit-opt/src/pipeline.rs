//! The order in which the passes take array-level IR down to the loop level.

#[cfg(test)]
mod file_tests;

use anyjit_ir::{DeviceTraits, Function, Module, VerifyError, verify};

use crate::context::{Context, Objection, Remark};
use crate::passes::host::VectorPath;
use crate::passes::{arrays, check_overflow, clean, device, host, loops, lowering, memory, parallel, review};

/// Runs the pipeline for a host with vectors of this size, showing `observe` the module after each pass.
pub fn lower(
    module: &mut Module,
    vector_bytes: u32,
    device: DeviceTraits,
    mut observe: impl FnMut(&str, &Module),
) -> Result<Report, Stopped> {
    verify(module).map_err(|error| Stopped::Broken("specialise", error))?;
    let mut context = Context::new(vector_bytes, device);
    for (name, step) in PIPELINE {
        step.run(module, &mut context);
        if !context.objections.is_empty() {
            return Err(Stopped::Objections(context.objections));
        }
        observe(name, module);
        verify(module).map_err(|error| Stopped::Broken(name, error))?;
    }
    Ok(Report { remarks: context.remarks, vector_paths: context.vector_paths })
}

/// The name of each step, in order. Some come more than once.
pub fn pass_names() -> impl Iterator<Item = &'static str> {
    PIPELINE.iter().map(|(name, _)| *name)
}

/// What the passes have to say of a module.
pub struct Report {
    pub remarks: Vec<Remark>,
    pub vector_paths: Vec<VectorPath>,
}

/// Why the pipeline did not reach its end.
#[derive(Debug)]
pub enum Stopped {
    /// Something in the program is not supported where it was put. This is no bug.
    Objections(Vec<Objection>),
    /// A bug: this pass left the IR invalid.
    Broken(&'static str, VerifyError),
}

/// How a pass is called.
enum Step {
    /// On each function.
    Plain(fn(&mut Function)),
    /// On each function, with leave to remark and to object.
    InContext(fn(&mut Function, &mut Context)),
    OnModule(fn(&mut Module, &Context)),
}

impl Step {
    fn run(&self, module: &mut Module, context: &mut Context) {
        match self {
            Step::Plain(run) => module.functions.iter_mut().for_each(run),
            Step::InContext(run) => module.functions.iter_mut().for_each(|function| run(function, context)),
            Step::OnModule(run) => run(module, context),
        }
    }
}

const TIDY: (&str, Step) = ("tidy", Step::Plain(clean::tidy));

const PIPELINE: &[(&str, Step)] = &[
    ("check_overflow", Step::InContext(check_overflow)),
    ("straighten", Step::Plain(clean::straighten)),
    ("simplify", Step::Plain(clean::simplify)),
    // Array operations are joined while they are still whole. After these, none is left.
    ("fuse", Step::InContext(arrays::fuse)),
    TIDY,
    ("carry", Step::Plain(parallel::carry)),
    ("lift", Step::Plain(arrays::lift)),
    ("merge", Step::InContext(merge_and_fuse)),
    ("expand", Step::InContext(arrays::expand)),
    TIDY,
    // After these, all parallel work is a grid, but for the groups that go to a device.
    ("admit", Step::InContext(parallel::admit)),
    ("ungroup", Step::InContext(parallel::ungroup)),
    ("emulate", Step::InContext(parallel::emulate)),
    ("spill_private_arrays", Step::Plain(device::spill_private_arrays)),
    ("parallelise", Step::InContext(parallel::parallelise)),
    ("version", Step::InContext(loops::version)),
    TIDY,
    ("review", Step::InContext(review)),
    // Grids become regions and loops: first a device's, and then all the rest.
    ("deepen", Step::Plain(device::deepen)),
    ("offload", Step::InContext(device::offload)),
    ("fetch", Step::OnModule(device::fetch)),
    ("jam", Step::InContext(host::jam)),
    ("schedule", Step::Plain(host::schedule)),
    ("unroll", Step::Plain(loops::unroll)),
    TIDY,
    ("reuse", Step::Plain(memory::reuse)),
    ("poll", Step::Plain(loops::poll)),
    TIDY,
    // No pass after this one may move a use of an array past its release.
    ("free", Step::Plain(memory::free)),
    // The loop level.
    ("flatten", Step::Plain(lowering::flatten)),
    TIDY,
    ("legalise", Step::InContext(lowering::legalise)),
    ("expand_fits", Step::Plain(lowering::expand_fits)),
    ("round_float32", Step::InContext(device::round_float32)),
    ("promote", Step::Plain(loops::promote)),
    TIDY,
    ("vectorise", Step::InContext(host::vectorise)),
    ("prune", Step::Plain(clean::prune)),
    ("hide", Step::InContext(device::hide)),
    ("spill_parameters", Step::Plain(device::spill_parameters)),
    ("outline", Step::OnModule(|module, _| lowering::outline(module))),
    ("signal", Step::Plain(device::signal)),
    TIDY,
];

/// An array that two members of a group read now has only one reader.
fn merge_and_fuse(function: &mut Function, context: &mut Context) {
    if arrays::merge(function, context) {
        clean::tidy(function);
        arrays::fuse(function, context);
        clean::tidy(function);
    }
}
