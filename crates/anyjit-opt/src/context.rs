//! What a pass may know of the machine, and what it may say of the program.

use anyjit_ir::{DeviceTraits, HostTraits, Loc, Site};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::passes::host::VectorPath;

pub struct Context {
    pub host: HostTraits,
    pub device: DeviceTraits,
    /// How many statements inlining may add. With 0 it takes only the calls that it must.
    pub inline_budget: u32,
    pub inlined_sites: InlinedSites,
    /// For each array parameter of the entry, whether it may be written.
    pub written_arrays: Vec<bool>,
    /// Whether the entry may change a container that it is given, or one inside that.
    pub changes_containers: bool,
    /// The entry is a part of a function, and Python runs the rest.
    pub is_fragment: bool,
    /// Whether an earlier fragment may have left the entry's arguments on the device.
    pub resumes_on_device: bool,
    /// Whether a fragment has no effect, so that Python can run its statements again after it has failed.
    pub is_repeatable: bool,
    /// Where any other fragment computes an integer that may be too large to hand to Python.
    pub unreduced_results: Vec<Loc>,
    /// The regions whose code has a meaning only on the device.
    pub pinned: FxHashSet<Loc>,
    pub objections: Vec<Objection>,
    pub remarks: Vec<Remark>,
    pub vector_paths: Vec<VectorPath>,
}

impl Context {
    /// `site_count` is how many sites the front end has made.
    pub fn new(host: HostTraits, device: DeviceTraits, inline_budget: u32, site_count: usize) -> Self {
        Self {
            host,
            device,
            inline_budget,
            inlined_sites: InlinedSites { first: site_count, ..InlinedSites::default() },
            written_arrays: Vec::new(),
            changes_containers: true,
            is_fragment: false,
            resumes_on_device: false,
            is_repeatable: false,
            unreduced_results: Vec::new(),
            pinned: FxHashSet::default(),
            objections: Vec::new(),
            remarks: Vec::new(),
            vector_paths: Vec::new(),
        }
    }

    pub fn remark(&mut self, loc: Loc, text: impl Into<String>) {
        self.remarks.push(Remark { loc, text: text.into() });
    }

    /// Corrects one remark of an earlier pass.
    pub fn replace_remark(&mut self, loc: Loc, old: &str, new: &str) {
        if let Some(remark) = self.remarks.iter_mut().find(|remark| remark.loc == loc && remark.text == old) {
            remark.text = new.into();
        }
    }

    /// The pipeline stops after a pass that has objected, so that pass need only leave valid code.
    pub fn object(&mut self, remedy: Remedy, locs: Vec<Loc>, culprit: Loc, reason: &str) {
        self.objections.push(Objection { remedy, locs, culprit, reason: reason.into() });
    }

    /// Objects that the program is wrong, or is not supported anywhere.
    pub fn refuse(&mut self, culprit: Loc, reason: &str, help: &'static str) {
        self.object(Remedy::Refuse { help }, Vec::new(), culprit, reason);
    }
}

/// The sites that inlining has made, which are numbered after the front end's.
#[derive(Default)]
pub struct InlinedSites {
    first: usize,
    /// For each, the site in the callee, and then that of the call.
    pub pairs: Vec<(Site, Site)>,
    numbers: FxHashMap<(Site, Site), Site>,
}

impl InlinedSites {
    pub(crate) fn joined(&mut self, site: Site, call: Site) -> Site {
        *self.numbers.entry((site, call)).or_insert_with(|| {
            self.pairs.push((site, call));
            Site((self.first + self.pairs.len() - 1) as u32)
        })
    }
}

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

/// What is to change when the function is specialised again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Remedy {
    RunSerially,
    RunOnHost,
    /// There is none: the program is wrong.
    Refuse {
        help: &'static str,
    },
}

/// Something that a pass did or could not do, for `explain`.
#[derive(Debug)]
pub struct Remark {
    pub loc: Loc,
    pub text: String,
}
