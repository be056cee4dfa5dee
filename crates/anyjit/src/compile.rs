//! The whole of a compile: lowering, emitting text, and having the toolchain make binaries of it.

use anyjit_front::{Location, Locations, Refusal, Request, Specialised, World};
use anyjit_ir::{Function, HostTraits, Module, Op};
use serde::Serialize;

use crate::lower::{Lowered, lower};
use crate::{Artefact, Language, Notice, Target, kernels};

/// All that a compile depends on, but for what it asks of the world.
#[derive(Clone, Debug, Serialize)]
pub struct Job {
    pub request: Request,
    pub target: Target,
}

/// Turns LLVM text into binaries. An error is LLVM's own message.
pub trait Toolchain {
    /// The processor that it compiles for.
    fn host(&self) -> HostTraits;
    /// How many modules it can compile at once.
    fn threads(&self) -> usize;
    /// An object for each text, which comes with whether to optimise it.
    fn host_objects(&mut self, modules: Vec<(String, bool)>) -> Result<Vec<Vec<u8>>, String>;
    fn kernels(&mut self, language: &Language, modules: Vec<String>) -> Result<Vec<Vec<u8>>, String>;
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The program is not supported, or is past a limit.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// A pass has found that the program cannot be right.
    #[error("{}", .notice.message)]
    Invalid { notice: Notice, help: &'static str },
    /// A region has no host form, and cannot run on the device.
    #[error("{}", .0.message)]
    Stranded(Notice),
    #[error("{0}")]
    Toolchain(String),
    #[error("{0}")]
    Bug(String),
}

pub fn compile(world: &mut dyn World, job: &Job, toolchain: &mut dyn Toolchain) -> Result<Artefact, Error> {
    let lowered = lower(world, &job.request, toolchain.host(), |_, _| {})?;
    let language = &job.target.language;
    let texts = lowered.kernel_texts(language)?;
    let codes = match *language == Language::OpenClC || texts.is_empty() {
        true => texts.into_iter().map(String::into_bytes).collect(),
        false => toolchain.kernels(language, texts).map_err(Error::Toolchain)?,
    };
    let modules = lowered.host_llvm(toolchain.threads())?;
    let modules = modules.into_iter().map(|module| (module.text, module.is_hot)).collect();
    let objects = toolchain.host_objects(modules).map_err(Error::Toolchain)?;

    let Lowered { specialised, notices, locations, context } = lowered;
    let Specialised {
        module,
        result,
        containers,
        recursive,
        strings,
        hidden,
        hidden_leaves,
        passed,
        reports,
        region_streams,
        holds_gil,
        is_fragment,
        ..
    } = specialised;
    Ok(Artefact {
        objects,
        origins: origins(&module, &locations),
        kernels: kernels::describe(&module, codes),
        kernel_origins: kernels::origins(&module, &locations),
        result,
        containers,
        recursive,
        strings,
        hidden,
        hidden_leaves,
        passed,
        written: context.written_arrays,
        changes_containers: context.changes_containers,
        reports,
        notices,
        region_streams,
        holds_gil: is_brief(&module) || holds_gil && !threads_may_need_gil(&module),
        calls_out: calls_out(&module),
        is_fragment,
        is_repeatable: context.is_repeatable,
    })
}

fn origins(module: &Module, locations: &Locations) -> Vec<(usize, Location)> {
    let origin = |(id, function): (usize, &Function)| {
        let last = function.body.stmts.last()?;
        Some((id, locations.trace(last.loc).into_iter().next()?))
    };
    module.functions.iter().enumerate().skip(1).filter_map(origin).collect()
}

/// A region's threads would wait for ever to print, or to call C that calls Python.
fn threads_may_need_gil(module: &Module) -> bool {
    module.count(|op| matches!(op, Op::Spawn(_))) > 0 && calls_out(module)
}

fn calls_out(module: &Module) -> bool {
    module.count(|op| matches!(op, Op::Print(_) | Op::Foreign)) > 0
}

fn is_brief(module: &Module) -> bool {
    module.functions.len() == 1
        && module.count(|op| op.repeats() || matches!(op, Op::Routine(..) | Op::Foreign)) == 0
}
