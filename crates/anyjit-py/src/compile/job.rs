//! A job, and all that can be done with one.

use std::panic::{AssertUnwindSafe, catch_unwind};

use anyjit::{Artefact, Cpu, Error, Language, Lookup, Recorded, Recorder, Target};
use anyjit_device::ptx_architectures;
use anyjit_front::{INLINE_BUDGET, Request, find_refusals};
use anyjit_ir::DeviceTraits;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::errors::{Shown, exception, with_advice};
use super::store::{Cache, Image};
use super::toolchain::PyToolchain;
use super::world::{PyWorld, Trace};
use crate::call::program::Program;

/// The IR after each pass, the host's hot and cold LLVM text, and the text of each kernel.
type Stages = (Vec<(String, String)>, [String; 2], Vec<String>);

type Leaks<'py> = Vec<(String, Trace<'py>)>;

/// The fields of Python's `Target` that the compiler reads.
#[derive(FromPyObject)]
struct DescribedTarget {
    name: String,
    language: String,
    float64: bool,
    rounds_float32: bool,
    subnormals32: bool,
    atomics64: bool,
    large_groups: bool,
    shuffles: bool,
    is_gpu: bool,
    narrows_floats: bool,
    holds_arguments: bool,
    is_kernel: bool,
    row_lengths: Vec<u8>,
}

#[pyclass(frozen, module = "anyjit._core")]
pub struct Job {
    pub job: anyjit::Job,
    world: Py<PyAny>,
    /// What it was made from, which a `TypingError` keeps until the search for more refusals.
    arguments: Py<PyAny>,
}

#[pymethods]
impl Job {
    #[new]
    fn new(
        world: Bound<PyAny>,
        function: Bound<PyAny>,
        forms: Bound<PyAny>,
        overlapping: bool,
        target: Bound<PyAny>,
        inline_budget: Option<u32>,
    ) -> PyResult<Self> {
        let given = (&function, &forms, overlapping, &target).into_py_any(world.py())?;
        let known = PyWorld::new(world.clone());
        let function = known.identify(&function)?;
        let arguments = known.forms_from_python(&forms)?;
        let DescribedTarget {
            name,
            language,
            float64,
            rounds_float32,
            subnormals32,
            atomics64,
            large_groups,
            shuffles,
            is_gpu,
            narrows_floats,
            holds_arguments,
            is_kernel,
            row_lengths,
        } = target.extract()?;
        let language: Language = language.parse().map_err(PyValueError::new_err)?;
        let traits = DeviceTraits {
            float64,
            rounds_float32,
            subnormals32,
            atomics64,
            large_groups,
            shuffles: shuffles && is_gpu && language == Language::Spirv,
            is_gpu: is_gpu || language.traits().is_gpu,
            vector_accesses: is_gpu || language.traits().vector_accesses,
            narrows_floats,
            holds_arguments,
            ..language.traits()
        };
        let device = language != Language::Host;
        let name = name.split(':').next().unwrap_or_default().into();
        let target = Target { name, language };
        let request = Request {
            function,
            arguments,
            overlapping,
            row_lengths,
            device,
            traits,
            is_kernel,
            find_leaks: false,
            inline_budget: inline_budget.unwrap_or(INLINE_BUDGET),
        };
        Ok(Self { job: anyjit::Job { request, target }, world: world.unbind(), arguments: given })
    }

    fn compile(&self, toolchain: Bound<PyAny>, cache: Option<&Cache>) -> PyResult<Program> {
        let mut world = self.world(toolchain.py());
        let (artefact, recorded) = self.build(toolchain, Cpu::this())?;
        if let Some(cache) = cache
            && let Some(recorded) = &recorded
        {
            cache.0.store(&mut world, &self.job, recorded);
        }
        Program::load(&world, &self.job, artefact, recorded)
    }

    fn find_in_cache(&self, py: Python, cache: &Cache) -> PyResult<Option<Program>> {
        let mut world = self.world(py);
        let found = cache.0.find(&mut world, &self.job);
        Ok(world
            .finish(found)?
            .and_then(|(artefact, recorded)| Program::load(&world, &self.job, artefact, Some(recorded)).ok()))
    }

    /// A program, or else what the image's entry does not fit, if it has one.
    fn find_in_image(&self, py: Python, image: &Image) -> PyResult<(Option<Program>, Option<&'static str>)> {
        let mut world = self.world(py);
        for job in self.in_images(py).iter().map(|each| &each.job) {
            let lookup = image.image.find(&mut world, job, image.release);
            match world.finish(lookup)? {
                Lookup::Found(found) => {
                    return Ok((Some(Program::load(&world, job, found.0, Some(found.1))?), None));
                }
                Lookup::Stale(why) => return Ok((None, Some(why))),
                Lookup::Absent => {}
            }
        }
        Ok((None, None))
    }

    fn stages(&self, py: Python) -> PyResult<Stages> {
        self.guarded(py, |world| {
            let mut passes = Vec::new();
            let lowered = anyjit::lower(world, &self.job.request, Cpu::this().traits(), |pass, module| {
                passes.truncate(if pass == "specialise" { 0 } else { usize::MAX });
                passes.push((pass.to_string(), module.to_string()));
            })?;
            let mut hot_and_cold = <[String; 2]>::default();
            for module in lowered.host_llvm(1)? {
                hot_and_cold[usize::from(!module.is_hot)] = module.text;
            }
            Ok((passes, hot_and_cold, lowered.kernel_texts(&self.job.target.language)?))
        })
    }

    /// Each pass and each path of the vectoriser, and whether the job reaches it.
    fn coverage(&self, py: Python) -> PyResult<Vec<(String, bool)>> {
        self.guarded(py, |world| anyjit::coverage(world, &self.job.request, Cpu::this().traits()))
    }

    /// What the passes say of the source.
    fn remarks<'py>(&self, py: Python<'py>) -> PyResult<Vec<(Trace<'py>, String)>> {
        let host = Cpu::this().traits();
        let lowered = self.guarded(py, |world| anyjit::lower(world, &self.job.request, host, |_, _| {}))?;
        lowered.remarks().into_iter().map(|(trace, text)| Ok((self.world(py).trace(&trace)?, text))).collect()
    }

    /// All that the front end refuses, and whether the search for it came to an end.
    fn refusals(&self, py: Python) -> PyResult<(Vec<Shown>, bool)> {
        let refusals = self.guarded(py, |world| Ok(find_refusals(world, &self.job.request)))?;
        Ok((with_advice(&self.world(py), &refusals)?, refusals.is_complete))
    }

    /// Each device-only symbol that host code reaches, and the form of the result.
    fn leaks<'py>(&self, py: Python<'py>) -> PyResult<(Leaks<'py>, Bound<'py, PyAny>)> {
        let (leaks, result) = self.guarded(py, |world| Ok(anyjit::find_leaks(world, &self.job.request)?))?;
        let world = self.world(py);
        let leaks = leaks.iter().map(|leak| Ok((leak.symbol.to_string(), world.trace(&leak.trace)?)));
        Ok((leaks.collect::<PyResult<_>>()?, world.forms_to_python(&[result])?.get_item(0)?))
    }
}

impl Job {
    pub fn world<'py>(&self, py: Python<'py>) -> PyWorld<'py> {
        PyWorld::new(self.world.bind(py).clone())
    }

    /// The jobs whose entries in an image serve for this one, the best first.
    pub fn in_images(&self, py: Python) -> Vec<Self> {
        let mut best = self.job.clone();
        // An image's code takes rows of any length.
        best.request.row_lengths.clear();
        let mut jobs = Vec::new();
        if let Some(capability) = best.target.language.compute_capability() {
            // Each of NVIDIA's cards asks for one of a few architectures, and runs the PTX of earlier ones too.
            for architecture in ptx_architectures(capability) {
                let mut job = best.clone();
                job.target.language = Language::Ptx(format!("sm_{architecture}"));
                job.request.traits.subgroups = job.target.language.traits().subgroups;
                jobs.push(job);
            }
        } else if matches!(best.target.language, Language::Spirv | Language::OpenClC) {
            // These devices may or may not round float32 division, and code that does so itself serves both.
            best.request.traits.rounds_float32 = false;
            jobs.push(best.clone());
            // A target that is for CPUs too is built with their schedule, which a GPU can also run.
            if best.request.traits.is_gpu {
                let mut job = best.clone();
                let traits = &mut job.request.traits;
                (traits.is_gpu, traits.shuffles, traits.vector_accesses) = (false, false, false);
                jobs.push(job);
            }
        }
        if jobs.is_empty() {
            jobs.push(best);
        }
        let with_job =
            |job| Self { job, world: self.world.clone_ref(py), arguments: self.arguments.clone_ref(py) };
        jobs.into_iter().map(with_job).collect()
    }

    pub fn build(&self, toolchain: Bound<PyAny>, cpu: Cpu) -> PyResult<(Artefact, Option<Recorded>)> {
        let py = toolchain.py();
        let mut toolchain = PyToolchain { toolchain, cpu, error: None };
        let outcome = self.guarded(py, |world| {
            let mut recorder = Recorder::new(world, &self.job);
            let artefact = anyjit::compile(&mut recorder, &self.job, &mut toolchain)?;
            let recorded = recorder.finish(&artefact);
            Ok((artefact, recorded))
        });
        toolchain.error.map_or(outcome, Err)
    }

    /// Runs the compiler, and turns whatever goes wrong into the exception that users should see.
    fn guarded<T>(&self, py: Python, action: impl FnOnce(&mut PyWorld) -> Result<T, Error>) -> PyResult<T> {
        let mut world = self.world(py);
        let outcome = catch_unwind(AssertUnwindSafe(|| action(&mut world))).unwrap_or_else(|panic| {
            let text =
                panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            Err(Error::Bug(text.unwrap_or("the compiler stopped").into()))
        });
        world
            .finish(outcome)?
            .or_else(|error| Err(exception(&world, &self.job.request, &self.arguments, error)?))
    }
}
