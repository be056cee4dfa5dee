//! Source to loop IR: the front end and then the passes, again and again until no pass objects.

use anyjit_emit::HostModule;
use anyjit_front::{
    Form, Leak, Location, Locations, Placement, Refusal, Report, Request, Specialised, World, specialise,
};
use anyjit_ir::{HostTraits, Loc, Module, Verified, verify};
use anyjit_opt::{Context, InlinedSites, Objection, Remedy, Stopped};

use crate::{Error, Language, Notice, NoticeKind};

const HOST_ONLY: &str =
    "this cannot run on the device: it is a sort or a factorisation, which only the host has";

const UNREDUCED: &str = "this gives Python an int that may need more than 64 bits";

/// A function at the loop level.
pub struct Lowered {
    pub(crate) specialised: Specialised,
    pub(crate) notices: Vec<Notice>,
    pub(crate) locations: Locations,
    /// What the passes have found.
    pub(crate) context: Context,
}

/// `observe` sees the module after the front end, as "specialise", and after each pass, by its name.
pub fn lower(
    world: &mut dyn World,
    request: &Request,
    host: HostTraits,
    mut observe: impl FnMut(&str, &Module),
) -> Result<Lowered, Error> {
    let mut findings = Findings::default();
    loop {
        let mut specialised = specialise(world, request, &findings.placement, &mut findings.locations)?;
        observe("specialise", &specialised.module);
        let mut context =
            Context::new(host, request.traits, request.inline_budget, specialised.reports.len());
        context.pinned.clone_from(&specialised.pinned);
        context.is_fragment = specialised.is_fragment;
        context.resumes_on_device = specialised.is_fragment && request.device;
        match anyjit_opt::lower(&mut specialised.module, &mut context, &mut observe) {
            Ok(()) => {
                add_reports(&mut specialised.reports, &context.inlined_sites);
                findings.take_warnings(&specialised, &context);
                let Findings { notices, locations, .. } = findings;
                return Ok(Lowered { specialised, notices, locations, context });
            }
            Err(Stopped::Objections(objections)) => findings.heed(objections, &specialised)?,
            Err(Stopped::Broken(pass, error)) => {
                return Err(Error::Bug(format!("after the pass `{pass}`, {error}")));
            }
        }
    }
}

/// An inlined site reports what the callee's does, from the callee's frames and then from the caller's.
fn add_reports(reports: &mut Vec<Report>, inlined: &InlinedSites) {
    for &(site, call) in &inlined.pairs {
        let mut report = reports[site.index()].clone();
        report.trace.extend_from_slice(&reports[call.index()].trace);
        reports.push(report);
    }
}

/// The device-only symbols that a function's host code reaches, and the form of its result.
pub fn find_leaks(world: &mut dyn World, request: &Request) -> Result<(Vec<Leak>, Form), Refusal> {
    let request = Request { find_leaks: true, device: false, is_kernel: false, ..request.clone() };
    specialise(world, &request, &Placement::default(), &mut Locations::default())
        .map(|specialised| (specialised.leaks, specialised.result))
}

impl Lowered {
    fn module(&self) -> Result<Verified<'_>, Error> {
        verify(&self.specialised.module).map_err(|error| Error::Bug(error.to_string()))
    }

    /// The hot code is cut into at most `parts` modules.
    pub fn host_llvm(&self, parts: usize) -> Result<Vec<HostModule>, Error> {
        Ok(anyjit_emit::host_modules(self.module()?, parts))
    }

    /// The text of each kernel, which is OpenCL C for that language and LLVM for the others.
    pub fn kernel_texts(&self, language: &Language) -> Result<Vec<String>, Error> {
        let Some(emitter) = language.emitter() else { return Ok(Vec::new()) };
        Ok(anyjit_emit::kernels(self.module()?).map(|kernel| kernel.text(emitter)).collect())
    }

    /// What the passes have to say of each place in the source, and the calls that led to it.
    pub fn remarks(&self) -> Vec<(Vec<Location>, String)> {
        let remarks =
            self.context.remarks.iter().map(|remark| (self.locations.trace(remark.loc), remark.text.clone()));
        remarks
            .chain(self.notices.iter().map(|notice| (notice.trace.clone(), notice.message.clone())))
            .collect()
    }
}

/// What lasts from one attempt to the next.
#[derive(Default)]
struct Findings {
    placement: Placement,
    locations: Locations,
    notices: Vec<Notice>,
}

impl Findings {
    /// Moves the regions that were objected to, for the next attempt.
    fn heed(&mut self, objections: Vec<Objection>, specialised: &Specialised) -> Result<(), Error> {
        let mut has_moved = false;
        for Objection { remedy, locs, culprit, reason } in objections {
            let (kind, what) = match remedy {
                Remedy::Refuse { help } => {
                    let notice = self.notice(NoticeKind::Offload, reason, culprit);
                    return Err(Error::Invalid { notice, help });
                }
                Remedy::RunSerially => (NoticeKind::Parallel, "this prange loop cannot run in parallel"),
                Remedy::RunOnHost => (NoticeKind::Offload, "this region cannot run on the device"),
            };
            let notice = self.notice(kind, format!("{what}: {reason}"), culprit);
            if locs.iter().any(|loc| specialised.pinned.contains(loc)) {
                return Err(Error::Stranded(notice));
            }
            let Placement { serial, host } = &mut self.placement;
            let moved = if kind == NoticeKind::Parallel { serial } else { host };
            for loc in locs {
                has_moved |= moved.insert(loc);
            }
            self.add(notice);
        }
        if has_moved { Ok(()) } else { Err(Error::Bug("a region was objected to twice".into())) }
    }

    fn take_warnings(&mut self, specialised: &Specialised, context: &Context) {
        for &loc in &context.unreduced_results {
            self.add(self.notice(NoticeKind::Unreduced, UNREDUCED.into(), loc));
        }
        for &loc in &specialised.stays_on_host {
            self.add(self.notice(NoticeKind::Offload, HOST_ONLY.into(), loc));
        }
        for (&loc, message) in &specialised.narrowing {
            self.add(self.notice(NoticeKind::Narrowing, message.clone(), loc));
        }
    }

    fn notice(&self, kind: NoticeKind, message: String, loc: Loc) -> Notice {
        Notice { kind, message, trace: self.locations.trace(loc) }
    }

    fn add(&mut self, notice: Notice) {
        if !self.notices.contains(&notice) {
            self.notices.push(notice);
        }
    }
}
