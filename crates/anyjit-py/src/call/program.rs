//! A program: an artefact that has been loaded, and what it assumes of its arguments.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use anyjit::{Artefact, Digest, KernelArtefact, Notice, NoticeKind, PointerUse, Recorded};
use anyjit_device::{Binding, Kernel, Pace, StateLayout};
use anyjit_front::{Form, Group, symbols};
use anyjit_ir::kernel_state::{FIRST_PRINTED_WORD, PRINT_CAPACITY};
use anyjit_runtime::{Code, LoadError};
use pyo3::prelude::*;
use smallvec::SmallVec;

use super::caller::is_python_call;
use super::flat_records::FlatRecords;
use super::words::ResultLayout;
use crate::compile::job::Job;
use crate::compile::world::{PyWorld, Trace};
use crate::globals::guard::{Guard, Values};
use crate::package::{error, refusal};
use crate::values::arrays::Array;
use crate::values::by_reference::private_to_generators;
use crate::values::collections::Lists;
use crate::values::results::Strings;
use crate::values::scan::Scan;

#[pyclass(frozen, module = "anyjit._core")]
pub struct Program {
    pub(super) code: Arc<Code>,
    pub(super) kernels: Arc<[Kernel]>,
    /// Its objects and kernels have moved to the fields above.
    pub(super) artefact: Artefact,
    job: Digest,
    recorded: Option<Arc<Recorded>>,
    /// What each leaf of the arguments is passed as, hidden ones included.
    pub(super) params: Vec<Form>,
    pub(super) result: ResultLayout,
    /// The first of them give the hidden arguments, one for each of the artefact's `hidden`.
    pub(super) guards: Vec<Py<Guard>>,
    pub(super) strings: Strings,
    /// Whether it takes or gives containers.
    #[pyo3(get)]
    pub(super) has_containers: bool,
    /// Whether it takes a container whose copy costs more as that grows.
    #[pyo3(get)]
    copies_containers: bool,
    pub(super) calls_python: bool,
    /// Whether it reads a global's items or attributes.
    pub(super) reads_mutable_globals: bool,
    pub(super) flat_records: Option<FlatRecords>,
    pub(super) writes_arguments: bool,
    /// Whether it may change a container that it is given, or an array in one.
    pub(super) writes_containers: bool,
    /// The forms of the containers that stay in the runtime's memory between a generator's steps.
    pub(super) private_to_generators: Vec<Form>,
    /// Whether a region that was meant for the device runs on the host.
    pub(super) falls_back: bool,
    /// Whether the library's Python puts a part of its results together, and so may read their arrays.
    pub(super) gives_stand_ins: bool,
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

    /// Whether a call would pass its guards.
    fn holds(&self, py: Python) -> PyResult<bool> {
        self.check_guards(py, &mut Scan::new(Lists::default(), None), Values::Current)
    }

    /// The same code with guards for a job's world, if that gives the answers that this was compiled from.
    fn renewed(&self, py: Python, job: &Job) -> PyResult<Option<Self>> {
        let Some(recorded) = self.recorded.clone().filter(|_| self.job == job.job.digest()) else {
            return Ok(None);
        };
        let mut world = job.world(py);
        let artefact = recorded.replay(&mut world, &job.job);
        let Some(artefact) = world.finish(artefact)? else { return Ok(None) };
        Self::new(&world, &job.job, artefact, Some(recorded), self.code.clone(), self.kernels.clone())
            .map(Some)
    }

    fn __traverse__(&self, visit: pyo3::PyVisit) -> Result<(), pyo3::PyTraverseError> {
        self.guards.iter().try_for_each(|guard| visit.call(guard))
    }
}

impl Program {
    pub fn load(
        world: &PyWorld,
        job: &anyjit::Job,
        mut artefact: Artefact,
        recorded: Option<Recorded>,
    ) -> PyResult<Self> {
        let code = Code::load(&artefact.objects).map_err(|why| match why {
            // Only an extern can make LLVM call something that the host's libraries lack.
            LoadError::Undefined(_) => refusal(world.py(), &why.to_string(), "check each extern's symbol"),
            _ => error(world.py(), "InternalError", why.to_string()),
        })?;
        let kernels = std::mem::take(&mut artefact.kernels).into_iter().map(unbuilt_kernel).collect();
        Self::new(world, job, artefact, recorded.map(Arc::new), code.into(), kernels)
    }

    fn new(
        world: &PyWorld,
        job: &anyjit::Job,
        mut artefact: Artefact,
        recorded: Option<Arc<Recorded>>,
        code: Arc<Code>,
        kernels: Arc<[Kernel]>,
    ) -> PyResult<Self> {
        artefact.objects.clear();
        artefact.kernels.clear();
        let forms = job.request.arguments.iter().chain(&artefact.hidden_leaves);
        let params: Vec<Form> = forms.flat_map(Form::leaves).collect();
        // A container's handle is an array only to the compiler.
        let mut buffers = params.iter().filter(|form| !form.is_scalar());
        let is_handle = |_: &mut bool| buffers.next().is_some_and(Form::is_container);
        let handles: Vec<bool> = artefact.written.extract_if(.., is_handle).collect();
        let may_grow =
            |form: &Form| matches!(form, Form::Group(Group::Container(kind, _), _) if !kind.has_fields());
        let is_stand_in = |form: &Form| matches!(form, Form::Group(Group::Instance(class), _) if class.name.starts_with("anyjit."));
        let handed = || artefact.containers.iter().chain(&artefact.recursive).chain([&artefact.result]);
        let gives_stand_ins = handed().any(|form| form.any(&is_stand_in));
        let guards = world.guards(&artefact.hidden, &artefact.strings)?;
        Ok(Self {
            code,
            kernels,
            reads_mutable_globals: guards.iter().any(|guard| guard.get().has_mutable_parts()),
            guards,
            job: job.digest(),
            recorded,
            params,
            result: ResultLayout::of(&artefact.result),
            strings: symbols(&artefact.strings).map(|(symbol, text)| (symbol, text.clone())).collect(),
            has_containers: !artefact.containers.is_empty() || artefact.result.any(&Form::is_container),
            copies_containers: !artefact.recursive.is_empty()
                || artefact.containers.iter().any(|form| form.any(&may_grow)),
            calls_python: artefact.reports.iter().any(|report| is_python_call(&report.form)),
            flat_records: FlatRecords::of(world.py(), &artefact),
            writes_arguments: artefact.written.contains(&true),
            writes_containers: handles.contains(&true),
            private_to_generators: private_to_generators(&artefact),
            falls_back: artefact.notices.iter().any(|notice| notice.kind == NoticeKind::Offload),
            gives_stand_ins,
            artefact,
        })
    }

    /// Tests its guards, and puts its hidden arguments after the scan's arguments.
    #[inline(always)]
    pub(super) fn check_guards<'py>(
        &self,
        py: Python<'py>,
        scan: &mut Scan<'py>,
        values: Values,
    ) -> PyResult<bool> {
        scan.begin_globals();
        let kept = if self.artefact.passed.is_empty() { 0 } else { self.artefact.hidden.len() };
        if kept > 0 && !self.check_and_keep(py, scan, values)? {
            return Ok(false);
        }
        for (at, guard) in self.guards.iter().enumerate().skip(kept) {
            if !guard.get().check(py, scan, at < self.artefact.hidden.len(), values)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Does so for the guards that give hidden arguments, and keeps their values in the scan.
    fn check_and_keep<'py>(&self, py: Python<'py>, scan: &mut Scan<'py>, values: Values) -> PyResult<bool> {
        scan.hidden_values.clear();
        for guard in self.guards[..self.artefact.hidden.len()].iter().map(Py::get) {
            let value = guard.read(py, values)?;
            scan.hidden_values.extend(value.clone());
            if !guard.check_value(value, scan, true, values)? {
                return Ok(false);
            }
        }
        Ok(true)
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
        for (array, &is_written) in scan.arrays().zip(&self.artefact.written) {
            if is_written {
                array.check_distinct()?;
            }
        }
        Ok(())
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
        may_fail: kernel.may_fail,
        has_guard: kernel.has_guard,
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
        has_dynamic_local_memory: kernel.has_dynamic_local_memory,
        built: OnceLock::new(),
        pace: Pace::default(),
    }
}
