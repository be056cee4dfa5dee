//! A program: an artefact that has been loaded, and what it assumes of its arguments.

use std::ops::Range;
use std::sync::OnceLock;

use anyjit::{Artefact, KernelArtefact, Notice, NoticeKind, PointerUse, Recorded};
use anyjit_device::{Binding, Kernel, Pace, StateLayout};
use anyjit_front::{Form, Group, symbol};
use anyjit_ir::kernel_state::{FIRST_PRINTED_WORD, PRINT_CAPACITY};
use anyjit_runtime::{Code, LoadError};
use pyo3::prelude::*;
use smallvec::SmallVec;

use super::words::ResultLayout;
use crate::compile::job::Job;
use crate::compile::world::{PyWorld, Trace};
use crate::device::storage::ResidentArray;
use crate::package::{error, refusal};
use crate::values::arrays::Array;
use crate::values::exchange::Strings;
use crate::values::scan::Scan;

#[pyclass(frozen, module = "anyjit._core")]
pub struct Program {
    pub(super) code: Code,
    pub(super) kernels: Vec<Kernel>,
    /// Its objects and kernels have moved to the fields above.
    pub(super) artefact: Artefact,
    recorded: Option<Recorded>,
    /// What each leaf of the arguments is passed as.
    pub(super) params: Vec<Form>,
    pub(super) result: ResultLayout,
    /// The global arrays, which follow the arguments.
    pub(super) hidden: Vec<Py<PyAny>>,
    /// Whether any of those is a `DeviceArray`.
    pub(super) captures_residents: bool,
    pub(super) strings: Strings,
    /// Whether it takes or gives containers.
    pub(super) has_containers: bool,
    pub(super) writes_arguments: bool,
    /// Whether it may change a container that it is given, or an array in one.
    pub(super) writes_containers: bool,
    /// Whether a region that was meant for the device runs on the host.
    pub(super) falls_back: bool,
}

#[pymethods]
impl Program {
    /// For each array argument, whether it may be written.
    #[getter]
    fn written(&self) -> Vec<bool> {
        self.artefact.written.clone()
    }

    /// The kind, the message and the place of each warning.
    fn notices<'py>(&self, world: Bound<'py, PyAny>) -> PyResult<Vec<(String, String, Trace<'py>)>> {
        let world = PyWorld::new(world);
        let describe = |notice: &Notice| {
            Ok((format!("{:?}", notice.kind), notice.message.clone(), world.trace(&notice.trace)?))
        };
        self.artefact.notices.iter().map(describe).collect()
    }

    /// Each function's address and size, and its place in the source unless it is the entry.
    fn symbols<'py>(&self, world: Bound<'py, PyAny>) -> PyResult<Vec<(usize, usize, Trace<'py>)>> {
        let world = PyWorld::new(world);
        let describe = |(name, addresses): (&String, &Range<usize>)| {
            let origin = self.artefact.origins.iter().find(|(id, _)| *name == format!("f{id}"));
            let origin = origin.map(|(_, location)| location.clone());
            Ok((addresses.start, addresses.len(), world.trace(origin.as_slice())?))
        };
        self.code.functions.iter().map(describe).collect()
    }

    /// Whether the world still gives the answers that this was compiled from.
    fn is_current(&self, py: Python, job: &Job) -> PyResult<bool> {
        let mut world = job.world(py);
        let artefact = self.recorded.as_ref().and_then(|recorded| recorded.replay(&mut world, &job.job));
        world.finish(artefact.is_some_and(|artefact| artefact.hidden == self.artefact.hidden))
    }
}

impl Program {
    pub fn load(
        world: &PyWorld,
        job: &anyjit::Job,
        mut artefact: Artefact,
        recorded: Option<Recorded>,
    ) -> PyResult<Self> {
        let code = Code::load(&std::mem::take(&mut artefact.objects)).map_err(|why| match why {
            // Only an extern can make LLVM call something that the host's libraries lack.
            LoadError::Undefined(_) => refusal(world.py(), &why.to_string(), "check each extern's symbol"),
            _ => error(world.py(), "InternalError", why.to_string()),
        })?;
        let mut params = Vec::new();
        leaves_of(&job.request.arguments, &mut params);
        // A container's handle is an array only to the compiler.
        let mut buffers =
            params.iter().filter(|form| !matches!(form, Form::Number { .. } | Form::IntEnum(_)));
        let is_handle = |_: &mut bool| buffers.next().is_some_and(Form::is_container);
        let handles: Vec<bool> = artefact.written.extract_if(.., is_handle).collect();
        let hidden: Vec<_> =
            artefact.hidden.iter().map(|array| world.object(array.id)).collect::<PyResult<_>>()?;
        Ok(Self {
            code,
            captures_residents: hidden.iter().any(|array| array.is_instance_of::<ResidentArray>()),
            hidden: hidden.into_iter().map(Bound::unbind).collect(),
            kernels: std::mem::take(&mut artefact.kernels).into_iter().map(unbuilt_kernel).collect(),
            recorded,
            params,
            result: ResultLayout::of(&artefact.result),
            strings: artefact.strings.iter().map(|text| (symbol(text), text.clone())).collect(),
            has_containers: !artefact.containers.is_empty() || artefact.result.any(&Form::is_container),
            writes_arguments: artefact.written.contains(&true),
            writes_containers: handles.contains(&true),
            falls_back: artefact.notices.iter().any(|notice| notice.kind == NoticeKind::Offload),
            artefact,
        })
    }

    /// Whether an array that it writes shares memory with another argument.
    pub(super) fn is_aliased(&self, scan: &Scan) -> bool {
        if self.artefact.written.len() < 2 {
            return false;
        }
        let spans: SmallVec<[_; 8]> = scan.arrays().map(Array::span).zip(&self.artefact.written).collect();
        (1..spans.len()).any(|at| {
            let (own, is_written) = &spans[at];
            spans[..at].iter().any(|(other, is_other_written)| {
                (**is_written || **is_other_written) && own.start.max(other.start) < own.end.min(other.end)
            })
        })
    }

    /// The passes take different indices of an array that they write to be different places.
    pub(super) fn check_written(&self, scan: &Scan) -> PyResult<()> {
        let mut arrays = scan.arrays().zip(&self.artefact.written);
        arrays.try_for_each(|(array, &is_written)| if is_written { array.check_distinct() } else { Ok(()) })
    }
}

fn leaves_of(forms: &[Form], leaves: &mut Vec<Form>) {
    for form in forms {
        match form {
            Form::Number { .. }
            | Form::IntEnum(_)
            | Form::Array { .. }
            | Form::Group(Group::Container(..), _) => leaves.push(form.clone()),
            Form::Group(_, items) => leaves_of(items, leaves),
            _ => {}
        }
    }
}

fn unbuilt_kernel(kernel: KernelArtefact) -> Kernel {
    let binding = |PointerUse { element_bytes, writes, writes_part, replaces }| Binding {
        element_bytes,
        writes,
        writes_part,
        replaces,
    };
    let state = StateLayout {
        first_printed_word: FIRST_PRINTED_WORD,
        print_capacity: if kernel.prints { PRINT_CAPACITY } else { 0 },
    };
    Kernel {
        code: kernel.code,
        name: anyjit::KERNEL_NAME,
        bindings: kernel.pointers.into_iter().map(binding).collect(),
        scalars: kernel.scalars,
        state: kernel.signals.then_some(state),
        has_groups: kernel.has_groups,
        local_bytes: kernel.local_bytes,
        private_bytes: kernel.private_bytes,
        built: OnceLock::new(),
        pace: Pace::default(),
    }
}
