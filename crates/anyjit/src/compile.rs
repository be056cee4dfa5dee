//! Drives the front end, the passes and the emitters.

use anyjit_emit::{HostModules, KernelTarget};
use anyjit_front::{Leak, Location, Locations, Placement, Refusal, Request, Specialised, World, specialise};
use anyjit_ir::{Access, Function, Module, Op, Role, Type, Verified, verify};
use anyjit_opt::{Objection, Remark, Remedy, Stopped};
use serde::Serialize;

use crate::{Artefact, KernelArtefact, Notice, NoticeKind};

#[derive(Clone, Debug, Serialize)]
pub struct Job {
    pub request: Request,
    /// What kernels are made for, if the request is for a device: "spirv", "opencl-c", or "cuda:" or "amdgpu:"
    /// and an architecture.
    pub target: String,
}

impl Job {
    pub fn kernel_target(&self) -> KernelTarget {
        match self.target.split(':').next() {
            Some("opencl-c") => KernelTarget::OpenClC,
            Some("cuda") => KernelTarget::Nvptx,
            Some("amdgpu") => KernelTarget::Amdgpu,
            _ => KernelTarget::Spirv,
        }
    }
}

/// Turns LLVM text into binaries. An error is LLVM's own message.
pub trait Toolchain {
    /// The size of the host's vector registers.
    fn vector_bytes(&self) -> u32;
    fn host_object(&mut self, module: &str, optimises: bool) -> Result<Vec<u8>, String>;
    fn kernels(&mut self, target: &str, modules: Vec<String>) -> Result<Vec<Vec<u8>>, String>;
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// A pass has found that the program cannot be right.
    #[error("{}", .0.message)]
    Invalid(Notice),
    /// A region has no host form, and cannot run on the device.
    #[error("{}", .0.message)]
    Stranded(Notice),
    #[error("{0}")]
    Toolchain(String),
    #[error("{0}")]
    Bug(String),
}

/// A function at the loop level.
pub struct Lowered {
    specialised: Specialised,
    written: Vec<bool>,
    notices: Vec<Notice>,
    remarks: Vec<Remark>,
    locations: Locations,
}

impl Lowered {
    pub fn module(&self) -> Result<Verified<'_>, Error> {
        verify(&self.specialised.module).map_err(|error| Error::Bug(error.to_string()))
    }

    pub fn host_llvm(&self) -> Result<HostModules, Error> {
        self.module().map(anyjit_emit::host_modules)
    }

    /// What the passes have to say of each place in the source, and the calls that led to it.
    pub fn remarks(&self) -> Vec<(Vec<Location>, String)> {
        let remarks =
            self.remarks.iter().map(|remark| (self.locations.trace(remark.loc), remark.text.clone()));
        remarks
            .chain(self.notices.iter().map(|notice| (notice.trace.clone(), notice.message.clone())))
            .collect()
    }

    /// The text of each kernel: LLVM for SPIR-V, or OpenCL C.
    pub fn kernel_texts(&self, target: KernelTarget) -> Result<Vec<String>, Error> {
        Ok(anyjit_emit::kernels(self.module()?).map(|kernel| kernel.text(target)).collect())
    }
}

pub fn compile(world: &mut dyn World, job: &Job, toolchain: &mut dyn Toolchain) -> Result<Artefact, Error> {
    let lowered = lower(world, &job.request, toolchain.vector_bytes(), |_, _| {})?;
    let texts = lowered.kernel_texts(job.kernel_target())?;
    let codes = match job.kernel_target() == KernelTarget::OpenClC || texts.is_empty() {
        true => texts.into_iter().map(String::into_bytes).collect(),
        false => toolchain.kernels(&job.target, texts).map_err(Error::Toolchain)?,
    };
    let HostModules { hot, cold } = lowered.host_llvm()?;
    let texts = [(hot, true), (cold, false)].into_iter().filter(|(text, _)| !text.is_empty());
    let objects = texts.map(|(text, optimises)| toolchain.host_object(&text, optimises));
    let objects = objects.collect::<Result<_, _>>().map_err(Error::Toolchain)?;
    let Lowered {
        specialised: Specialised { module, result, containers, strings, hidden, reports, .. },
        written,
        notices,
        locations,
        ..
    } = lowered;
    let origin = |(id, function): (usize, &Function)| {
        let last = function.body.stmts.last()?;
        Some((id, locations.trace(last.loc).into_iter().next()?))
    };
    let origins = module.functions.iter().enumerate().skip(1).filter_map(origin).collect();
    let kernels = module
        .functions
        .iter()
        .enumerate()
        .filter(|(_, function)| matches!(function.role, Role::Kernel | Role::SignallingKernel));
    let kernels = kernels
        .zip(codes)
        .map(|((id, kernel), code)| describe_kernel(kernel, &accesses_of(&module, id), code))
        .collect();
    let is_brief = module.functions.len() == 1
        && module.count(|op| op.repeats() || matches!(op, Op::Routine(..) | Op::Foreign)) == 0;
    Ok(Artefact {
        objects,
        origins,
        kernels,
        result,
        containers,
        strings,
        hidden,
        written,
        reports,
        notices,
        is_brief,
    })
}

/// Specialises and optimises. When a pass objects to where a region runs, it starts again with that changed.
pub fn lower(
    world: &mut dyn World,
    request: &Request,
    vector_bytes: u32,
    mut observe: impl FnMut(&str, &Module),
) -> Result<Lowered, Error> {
    let (mut placement, mut locations, mut notices) =
        (Placement::default(), Locations::default(), Vec::new());
    loop {
        let mut specialised = specialise(world, request, &placement, &mut locations)?;
        observe("specialise", &specialised.module);
        let written = anyjit_opt::written_arrays(&specialised.module.functions[0]);
        let objections = match anyjit_opt::lower(
            &mut specialised.module,
            vector_bytes,
            request.traits,
            &mut observe,
        ) {
            Ok(remarks) => {
                for loc in std::mem::take(&mut specialised.stays_on_host) {
                    let message = "this cannot run on the device: it is a sort or a factorisation, which only the host has".into();
                    let notice = Notice { kind: NoticeKind::Offload, message, trace: locations.trace(loc) };
                    notices.extend((!notices.contains(&notice)).then_some(notice));
                }
                let narrowing = std::mem::take(&mut specialised.narrowing).into_iter();
                notices.extend(narrowing.map(|(loc, message)| Notice {
                    kind: NoticeKind::Narrowing,
                    message,
                    trace: locations.trace(loc),
                }));
                return Ok(Lowered { specialised, written, notices, remarks, locations });
            }
            Err(Stopped::Objections(objections)) => objections,
            Err(Stopped::Broken(pass, error)) => {
                return Err(Error::Bug(format!("after the pass `{pass}`, {error}")));
            }
        };
        let before = placement.serial.len() + placement.host.len();
        for Objection { remedy, locs, culprit, reason } in objections {
            let (kind, what, places) = match remedy {
                Remedy::Refuse => {
                    return Err(Error::Invalid(Notice {
                        kind: NoticeKind::Offload,
                        message: reason,
                        trace: locations.trace(culprit),
                    }));
                }
                Remedy::RunSerially => {
                    (NoticeKind::Parallel, "this prange loop cannot run in parallel", &mut placement.serial)
                }
                Remedy::RunOnHost => {
                    (NoticeKind::Offload, "this region cannot run on the device", &mut placement.host)
                }
            };
            let notice =
                Notice { kind, message: format!("{what}: {reason}"), trace: locations.trace(culprit) };
            if locs.iter().any(|loc| specialised.pinned.contains(loc)) {
                return Err(Error::Stranded(notice));
            }
            places.extend(locs);
            notices.extend((!notices.contains(&notice)).then_some(notice));
        }
        if before == placement.serial.len() + placement.host.len() {
            return Err(Error::Bug("a region was objected to twice".into()));
        }
    }
}

/// The device-only symbols that a function's host code reaches.
pub fn find_leaks(world: &mut dyn World, request: &Request) -> Result<Vec<Leak>, Refusal> {
    let request = Request { find_leaks: true, device: false, is_kernel: false, ..request.clone() };
    specialise(world, &request, &Placement::default(), &mut Locations::default())
        .map(|specialised| specialised.leaks)
}

/// What any launch of a kernel may do with each of its pointers.
fn accesses_of(module: &Module, kernel: usize) -> Vec<Access> {
    let mut all: Option<Vec<Access>> = None;
    for function in &module.functions {
        function.body.walk(&mut |stmt| {
            let Op::Launch(id, accesses) = &stmt.op else { return };
            if id.index() == kernel {
                for (any, access) in
                    all.get_or_insert_with(|| accesses.to_vec()).iter_mut().zip(accesses.iter())
                {
                    (any.writes, any.replaces) =
                        (any.writes || access.writes, any.replaces && access.replaces);
                }
            }
        });
    }
    all.unwrap_or_default()
}

fn describe_kernel(kernel: &Function, accesses: &[Access], code: Vec<u8>) -> KernelArtefact {
    let types = || kernel.body.params.iter().map(|&param| kernel.ty(param));
    let bindings = types()
        .zip(accesses)
        .map(|(ty, access)| (ty.dtype().bytes() as usize, access.writes, access.replaces))
        .collect();
    let scalars =
        types().filter(|ty| matches!(ty, Type::Scalar(_))).map(|ty| ty.dtype().bytes() as usize).collect();
    let claims_room = |stmt: &anyjit_ir::Stmt| {
        matches!(stmt.op, Op::Atomic(anyjit_ir::Atomic::Combine(_)))
            && kernel.body.params.iter().rev().nth(1) == stmt.args.first()
    };
    let prints = kernel.body.any(&claims_room);
    KernelArtefact { code, bindings, scalars, signals: kernel.role == Role::SignallingKernel, prints }
}
