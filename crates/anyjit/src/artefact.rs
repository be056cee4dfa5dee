//! What a compile makes: all that is needed to run a function, with no compiler.

use anyjit_front::{Form, Location, Object, Report};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Artefact {
    /// The host's code, as relocatable objects.
    pub objects: Vec<Vec<u8>>,
    /// The numbers of the functions that are loops, and where in the source each is.
    pub origins: Vec<(usize, Location)>,
    pub kernels: Vec<KernelArtefact>,
    /// Where in the source each kernel is first launched, innermost first.
    pub kernel_origins: Vec<Vec<Location>>,
    pub result: Form,
    /// The containers among the arguments, with the types that their items turned out to need.
    pub containers: Vec<Form>,
    /// The forms of the containers that may hold their own kind.
    pub recursive: Vec<Form>,
    /// The strings in the pool.
    pub strings: Vec<anyjit_front::Text>,
    /// The places whose values follow the arguments, and the form of each leaf that they give.
    pub hidden: Vec<Object>,
    pub hidden_leaves: Vec<Form>,
    /// The way to each object that has a constant id, in the order of the ids.
    pub passed: Vec<anyjit_front::ObjectPath>,
    /// For each array argument, whether it may be written.
    pub written: Vec<bool>,
    /// Whether it may change a container that it is given.
    pub changes_containers: bool,
    pub reports: Vec<Report>,
    pub notices: Vec<Notice>,
    /// A bit for each serial random stream that regions stand in for.
    pub region_streams: u8,
    /// It has no loop that is worth releasing the GIL for, or Numba's rules keep it.
    pub holds_gil: bool,
    /// It prints or calls C, either of which may run the user's Python.
    pub calls_out: bool,
    pub is_fragment: bool,
    /// It is a fragment with no effect but its result.
    pub is_repeatable: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KernelArtefact {
    pub code: Vec<u8>,
    pub pointers: Vec<PointerUse>,
    /// The size of each scalar.
    pub scalars: Vec<usize>,
    /// Whether it takes the flags and the words of `kernel_state`.
    pub signals: bool,
    pub may_fail: bool,
    /// It does nothing if an earlier launch has failed.
    pub has_guard: bool,
    pub prints: bool,
    /// Whether it chooses the size of its groups.
    pub has_groups: bool,
    /// The memory of each group, and of each work-item.
    pub local_bytes: usize,
    pub private_bytes: usize,
    /// Whether each launch gives its groups more memory, of a size that it chooses.
    pub has_dynamic_local_memory: bool,
}

/// What a kernel does with one of its pointers.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct PointerUse {
    pub element_bytes: usize,
    pub writes: bool,
    /// Some launch may store to only a part of what it is given.
    pub writes_part: bool,
    /// It writes all that it is given, and reads none of it first.
    pub replaces: bool,
}

/// Something that the user should be warned of.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    pub kind: NoticeKind,
    pub message: String,
    /// Innermost first.
    pub trace: Vec<Location>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum NoticeKind {
    Parallel,
    Offload,
    Narrowing,
    /// A fragment should leave this line to Python.
    Unreduced,
}

impl Artefact {
    pub(crate) fn each_object(&mut self, visit: &mut impl FnMut(&mut Object)) {
        self.result.each_object(visit);
        for form in self.containers.iter_mut().chain(&mut self.hidden_leaves).chain(&mut self.recursive) {
            form.each_object(visit);
        }
        for object in &mut self.hidden {
            visit(object);
        }
        for report in &mut self.reports {
            report.form.each_object(visit);
        }
        let traces = self
            .reports
            .iter_mut()
            .map(|report| &mut report.trace)
            .chain(self.notices.iter_mut().map(|notice| &mut notice.trace))
            .chain(&mut self.kernel_origins);
        let origins = self.origins.iter_mut().map(|(_, location)| location);
        for location in traces.flatten().chain(origins) {
            visit(&mut location.function);
        }
    }
}
