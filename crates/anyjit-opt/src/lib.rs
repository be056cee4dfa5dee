//! The passes, and the order in which they take array-level IR down to the loop level.

mod analysis;
mod atomics;
mod carry;
mod deepen;
mod emulate;

mod expand;
mod fetch;
mod flatten;
mod fold;
mod free;
mod fuse;
mod groups;
mod hoist;
mod jam;
mod lift;
mod merge;
mod offload;
mod outline;
mod parallelise;
mod poll;
mod promote;
mod prune;
mod reuse;
mod review;
mod rewrite;
mod schedule;
mod settle;
mod signal;
mod space;
mod straighten;
mod tiling;
mod unroll;
mod vectorise;
mod version;

use anyjit_ir::{DeviceTraits, Function, Loc, Module, VerifyError, verify};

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
    /// There is none: the program is wrong.
    Refuse,
}

#[derive(Debug)]
pub enum Stopped {
    Objections(Vec<Objection>),
    /// A bug: this pass left the IR invalid.
    Broken(&'static str, VerifyError),
}

/// Something that a pass did or could not do, for `explain`.
#[derive(Debug)]
pub struct Remark {
    pub loc: Loc,
    pub text: String,
}

/// What a pass may know of the machine, and what it may say.
struct Context {
    vector_bytes: u32,
    device: DeviceTraits,
    objections: Vec<Objection>,
    remarks: Vec<Remark>,
}

impl Context {
    fn remark(&mut self, loc: Loc, text: String) {
        self.remarks.push(Remark { loc, text });
    }
}

enum Pass {
    Each(fn(&mut Function)),
    Speaking(fn(&mut Function, &mut Context)),
    Whole(fn(&mut Module, &Context)),
}

const PIPELINE: &[(&str, Pass)] = &[
    ("straighten", Pass::Each(straighten::straighten)),
    ("simplify", Pass::Each(simplify)),
    ("fuse", Pass::Speaking(fuse::fuse)),
    ("tidy", Pass::Each(tidy)),
    ("carry", Pass::Each(carry::carry)),
    ("lift", Pass::Each(lift::lift)),
    ("merge", Pass::Speaking(merge_and_fuse)),
    ("expand", Pass::Speaking(expand::expand)),
    ("tidy", Pass::Each(tidy)),
    ("groups", Pass::Speaking(groups::groups)),
    ("emulate", Pass::Speaking(emulate::emulate)),
    ("parallelise", Pass::Speaking(parallelise::parallelise)),
    ("version", Pass::Speaking(version::version)),
    ("tidy", Pass::Each(tidy)),
    ("review", Pass::Speaking(review::review)),
    ("deepen", Pass::Each(deepen::deepen)),
    ("offload", Pass::Speaking(offload::offload)),
    ("fetch", Pass::Whole(fetch::fetch)),
    ("jam", Pass::Speaking(jam::jam)),
    ("schedule", Pass::Each(schedule::schedule)),
    ("unroll", Pass::Each(unroll::unroll)),
    ("tidy", Pass::Each(tidy)),
    ("reuse", Pass::Each(reuse::reuse)),
    ("poll", Pass::Each(poll::poll)),
    ("tidy", Pass::Each(tidy)),
    ("free", Pass::Each(free::free)),
    ("flatten", Pass::Each(flatten::flatten)),
    ("tidy", Pass::Each(tidy)),
    ("atomics", Pass::Speaking(atomics::atomics)),
    ("promote", Pass::Each(promote::promote)),
    ("tidy", Pass::Each(tidy)),
    ("vectorise", Pass::Speaking(vectorise::vectorise)),
    ("prune", Pass::Each(prune::prune)),
    ("outline", Pass::Whole(|module, _| outline::outline(module))),
    ("signal", Pass::Each(signal::signal)),
    ("tidy", Pass::Each(tidy)),
];

/// Runs the pipeline for a host with vectors of this size, showing `observe` the module after each pass.
pub fn lower(
    module: &mut Module,
    vector_bytes: u32,
    device: DeviceTraits,
    mut observe: impl FnMut(&str, &Module),
) -> Result<Vec<Remark>, Stopped> {
    verify(module).map_err(|error| Stopped::Broken("specialise", error))?;
    let mut context = Context { vector_bytes, device, objections: Vec::new(), remarks: Vec::new() };
    for (name, pass) in PIPELINE {
        match pass {
            Pass::Each(run) => module.functions.iter_mut().for_each(run),
            Pass::Speaking(run) => {
                module.functions.iter_mut().for_each(|function| run(function, &mut context))
            }
            Pass::Whole(run) => run(module, &context),
        }
        if !context.objections.is_empty() {
            return Err(Stopped::Objections(context.objections));
        }
        observe(name, module);
        verify(module).map_err(|error| Stopped::Broken(name, error))?;
    }
    Ok(context.remarks)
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

/// An array that two members of a group read now has only one reader.
fn merge_and_fuse(function: &mut Function, context: &mut Context) {
    if merge::merge(function, context) {
        tidy(function);
        fuse::fuse(function, context);
        tidy(function);
    }
}

fn tidy(function: &mut Function) {
    hoist::hoist(function);
    fold::fold(function);
    prune::prune(function);
}
