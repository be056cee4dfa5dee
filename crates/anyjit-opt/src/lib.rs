//! The passes, and the order in which they take array-level IR down to the loop level.

mod analysis;
mod carry;
mod defer;
mod expand;
mod fetch;
mod flatten;
mod fold;
mod free;
mod fuse;
mod hoist;
mod jam;
mod offload;
mod outline;
mod parallelise;
mod poll;
mod prune;
mod reuse;
mod rewrite;
mod schedule;
mod settle;
mod signal;
mod straighten;
mod version;

use anyjit_ir::{Function, Loc, Module, VerifyError, verify};

/// A region that cannot run where the front end put it. The function is to be specialised again.
#[derive(Debug)]
pub struct Objection {
    pub remedy: Remedy,
    /// The region, and then the places of what was fused into it.
    pub locs: Vec<Loc>,
    /// The statement that is to blame.
    pub culprit: Loc,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Remedy {
    RunSerially,
    RunOnHost,
}

#[derive(Debug)]
pub enum Stopped {
    Objections(Vec<Objection>),
    /// A bug: this pass left the IR invalid.
    Broken(&'static str, VerifyError),
}

enum Pass {
    Each(fn(&mut Function)),
    Objecting(fn(&mut Function, &mut Vec<Objection>)),
    Whole(fn(&mut Module)),
}

const PIPELINE: &[(&str, Pass)] = &[
    ("straighten", Pass::Each(straighten::straighten)),
    ("simplify", Pass::Each(simplify)),
    ("fuse", Pass::Each(fuse::fuse)),
    ("tidy", Pass::Each(tidy)),
    ("carry", Pass::Each(carry::carry)),
    ("expand", Pass::Each(expand::expand)),
    ("tidy", Pass::Each(tidy)),
    ("parallelise", Pass::Objecting(parallelise::parallelise)),
    ("version", Pass::Each(version::version)),
    ("tidy", Pass::Each(tidy)),
    ("offload", Pass::Objecting(offload::offload)),
    ("fetch", Pass::Whole(fetch::fetch)),
    ("schedule", Pass::Each(schedule::schedule)),
    ("prune", Pass::Each(prune::prune)),
    ("jam", Pass::Each(jam::jam)),
    ("defer", Pass::Whole(defer::defer)),
    ("reuse", Pass::Each(reuse::reuse)),
    ("prune", Pass::Each(prune::prune)),
    ("poll", Pass::Each(poll::poll)),
    ("free", Pass::Each(free::free)),
    ("flatten", Pass::Each(flatten::flatten)),
    ("prune", Pass::Each(prune::prune)),
    ("outline", Pass::Whole(outline::outline)),
    ("signal", Pass::Each(signal::signal)),
    ("tidy", Pass::Each(tidy)),
];

/// Runs the pipeline, showing `observe` the module after each pass.
pub fn lower(module: &mut Module, mut observe: impl FnMut(&str, &Module)) -> Result<(), Stopped> {
    verify(module).map_err(|error| Stopped::Broken("specialise", error))?;
    for (name, pass) in PIPELINE {
        let mut objections = Vec::new();
        match pass {
            Pass::Each(run) => module.functions.iter_mut().for_each(run),
            Pass::Objecting(run) => {
                module.functions.iter_mut().for_each(|function| run(function, &mut objections))
            }
            Pass::Whole(run) => run(module),
        }
        if !objections.is_empty() {
            return Err(Stopped::Objections(objections));
        }
        observe(name, module);
        verify(module).map_err(|error| Stopped::Broken(name, error))?;
    }
    Ok(())
}

/// For each array parameter of an array-level function, whether it may be written.
pub fn written_arrays(function: &Function) -> Vec<bool> {
    let aliases = analysis::alias::Aliases::of(&analysis::definitions::Definitions::of(function));
    let mut written = Vec::new();
    function.body.walk(&mut |stmt| written.extend(stmt.written().iter().map(|&arg| aliases.class(arg))));
    let arrays = function.body.params.iter().filter(|&&param| function.ty(param).is_array());
    arrays.map(|&param| written.contains(&aliases.class(param))).collect()
}

fn simplify(function: &mut Function) {
    settle::settle(function);
    prune::prune(function);
    fold::fold(function);
    prune::prune(function);
}

fn tidy(function: &mut Function) {
    hoist::hoist(function);
    fold::fold(function);
    prune::prune(function);
}
