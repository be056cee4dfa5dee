//! What a pass may know of the machine, and what it may say of the program.

use anyjit_ir::{DeviceTraits, HostTraits, Loc};

use crate::passes::host::VectorPath;

pub struct Context {
    pub host: HostTraits,
    pub device: DeviceTraits,
    pub objections: Vec<Objection>,
    pub remarks: Vec<Remark>,
    pub vector_paths: Vec<VectorPath>,
}

impl Context {
    pub fn new(host: HostTraits, device: DeviceTraits) -> Self {
        Self { host, device, objections: Vec::new(), remarks: Vec::new(), vector_paths: Vec::new() }
    }

    pub fn remark(&mut self, loc: Loc, text: impl Into<String>) {
        self.remarks.push(Remark { loc, text: text.into() });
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
