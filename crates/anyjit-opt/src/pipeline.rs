//! The order in which the passes take array-level IR down to the loop level.

#[cfg(test)]
mod file_tests;

use anyjit_ir::{Function, Module, VerifyError, verify};

use crate::context::{Context, Objection};
use crate::passes::{
    arrays, calls, check_overflow, clean, device, host, loops, lowering, memory, parallel, remarks,
};

/// Runs the pipeline, showing `observe` the module after each pass.
pub fn lower(
    module: &mut Module,
    context: &mut Context,
    mut observe: impl FnMut(&str, &Module),
) -> Result<(), Stopped> {
    verify(module).map_err(|error| Stopped::Broken("specialise", error))?;
    for (name, step) in PIPELINE {
        step.run(module, context);
        if !context.objections.is_empty() {
            return Err(Stopped::Objections(std::mem::take(&mut context.objections)));
        }
        observe(name, module);
        verify(module).map_err(|error| Stopped::Broken(name, error))?;
    }
    Ok(())
}

/// The name of each step, in order. Some come more than once.
pub fn pass_names() -> impl Iterator<Item = &'static str> {
    PIPELINE.iter().map(|(name, _)| *name)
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
    OnModule(fn(&mut Module, &mut Context)),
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
    ("inline", Step::OnModule(calls::inline)),
    ("forward_fields", Step::Plain(clean::forward_fields)),
    ("summarise_calls", Step::OnModule(calls::summarise_calls)),
    (
        "find_unreduced_results",
        Step::OnModule(|module, context| calls::find_unreduced_results(module, context)),
    ),
    ("check_overflow", Step::InContext(check_overflow)),
    ("nest_early_exits", Step::Plain(clean::nest_early_exits)),
    ("simplify", Step::Plain(clean::simplify)),
    ("propagate_shapes", Step::Plain(arrays::propagate_shapes)),
    ("cse", Step::InContext(arrays::cse)),
    ("fuse_filters", Step::InContext(arrays::fuse_filters)),
    ("decompose", Step::Plain(arrays::decompose)),
    // Array operations are joined while they are still whole. After these, none is left.
    ("fuse", Step::InContext(arrays::fuse)),
    TIDY,
    ("forward_updates", Step::InContext(forward_updates_and_fuse)),
    ("split_short_axes", Step::InContext(arrays::split_short_axes)),
    ("canonicalise_reductions", Step::Plain(parallel::canonicalise_reductions)),
    ("hoist_reductions", Step::Plain(arrays::hoist_reductions)),
    ("sink_loops", Step::InContext(arrays::sink_loops)),
    ("fuse_siblings", Step::InContext(fuse_siblings_and_producers)),
    ("bufferise", Step::InContext(arrays::bufferise)),
    TIDY,
    ("keep_small_work", Step::InContext(device::keep_small_work)),
    // After these, all parallel work is a grid, but for the groups that go to a device.
    ("check_barriers", Step::InContext(parallel::check_barriers)),
    ("linearise", Step::InContext(parallel::linearise)),
    ("expand_collectives", Step::InContext(parallel::expand_collectives)),
    ("size_local_memory", Step::InContext(parallel::size_local_memory)),
    ("remove_groups", Step::InContext(parallel::remove_groups)),
    ("work_item_loops", Step::InContext(parallel::work_item_loops)),
    ("spill_private_arrays", Step::Plain(device::spill_private_arrays)),
    ("parallelise", Step::InContext(parallel::parallelise)),
    ("version_bounds_checks", Step::InContext(loops::version_bounds_checks)),
    ("expand_elementary", Step::OnModule(|module, _| lowering::expand_elementary(module))),
    TIDY,
    ("narrow_floats", Step::InContext(device::narrow_floats)),
    ("remarks", Step::InContext(remarks)),
    // Grids become regions and loops: first a device's, and then all the rest.
    ("find_independent_loops", Step::Plain(device::find_independent_loops)),
    ("fuse_rows", Step::InContext(device::fuse_rows)),
    ("expose_parallelism", Step::InContext(device::expose_parallelism)),
    ("offload", Step::InContext(device::offload)),
    ("insert_host_syncs", Step::OnModule(|module, context| device::insert_host_syncs(module, context))),
    ("unroll_rows", Step::InContext(host::unroll_rows)),
    ("fuse_reductions", Step::InContext(host::fuse_reductions)),
    ("thread_loops", Step::InContext(host::thread_loops)),
    ("tile_time", Step::InContext(host::tile_time)),
    ("tile", Step::InContext(host::tile)),
    ("interchange", Step::InContext(host::interchange)),
    ("schedule", Step::Plain(host::schedule)),
    ("unroll", Step::Plain(loops::unroll)),
    TIDY,
    ("hoist_allocations", Step::Plain(memory::hoist_allocations)),
    ("insert_polls", Step::Plain(loops::insert_polls)),
    TIDY,
    // No pass after this one may move a use of an array past its release.
    ("insert_refcounts", Step::Plain(memory::insert_refcounts)),
    // The loop level.
    ("lower_arrays", Step::Plain(lowering::lower_arrays)),
    ("remove_redundant_phis", Step::Plain(clean::remove_redundant_phis)),
    ("promote_slots", Step::Plain(loops::promote_slots)),
    TIDY,
    ("legalise_atomics", Step::InContext(lowering::legalise_atomics)),
    ("expand_fits", Step::Plain(lowering::expand_fits)),
    ("round_float32", Step::InContext(device::round_float32)),
    ("scalar_replace", Step::Plain(loops::scalar_replace)),
    TIDY,
    ("contract", Step::Plain(device::contract)),
    ("vectorise", Step::InContext(host::vectorise)),
    ("coarsen", Step::InContext(device::coarsen)),
    ("narrow_indices", Step::InContext(device::narrow_indices)),
    ("dce", Step::Plain(clean::dce)),
    ("work_around_drivers", Step::InContext(device::work_around_drivers)),
    ("spill_parameters", Step::Plain(device::spill_parameters)),
    ("outline", Step::OnModule(|module, _| lowering::outline(module))),
    ("lower_device_errors", Step::OnModule(device::lower_device_errors)),
    TIDY,
];

/// An array that two members of a group read now has only one reader.
fn fuse_siblings_and_producers(function: &mut Function, context: &mut Context) {
    if arrays::fuse_siblings(function, context) {
        clean::tidy(function);
        arrays::fuse(function, context);
        clean::tidy(function);
    }
}

fn forward_updates_and_fuse(function: &mut Function, context: &mut Context) {
    if arrays::forward_updates(function, context) {
        arrays::fuse(function, context);
        clean::tidy(function);
    }
}
