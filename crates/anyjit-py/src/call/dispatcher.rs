//! The fast path of a call: from the arguments' types to a program, with no Python code in between.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use anyjit_runtime::lock;
use pyo3::exceptions::PyOverflowError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple};

use super::float_errors;
use super::interpreted::Interpreted;
use super::list_passing::RefusedKeys;
use super::parameters::Parameters;
use super::passed;
use super::program::Program;
use crate::device::context::Context;
use crate::device::keeping;
use crate::globals::guard::Values;
use crate::package::{ADAPTING, DEVICE_CALLS, finished, is_refusal, refusal};
use crate::values::collections::Lists;
use crate::values::objects::Plan;
use crate::values::scan::{Scan, Tag};
use pyo3::sync::PyOnceLock;

/// How many programs one key keeps, each for other values of the globals.
const MAX_VARIANTS: usize = 8;

static GENERATION: AtomicU64 = AtomicU64::new(0);

/// Changes whenever something happens that compiled code may depend on.
#[pyfunction]
pub fn generation() -> u64 {
    GENERATION.load(Ordering::Relaxed)
}

#[pyfunction]
pub fn invalidate() {
    GENERATION.fetch_add(1, Ordering::Relaxed);
}

/// The base of a compiled function. Its subclass has `_bind`, `_specialise`, `_replan`, `_fall_back` and `_world`.
#[pyclass(frozen, subclass, module = "anyjit._core")]
pub struct Dispatcher {
    /// With none, every call goes to `_bind`.
    parameters: Option<Parameters>,
    programs: Mutex<Programs>,
    pub(super) refused_keys: RefusedKeys,
    /// Most functions have no plan, and so need no lock.
    has_plan: AtomicBool,
    plan: Mutex<Option<Py<Plan>>>,
    pub(super) interpreted: Interpreted,
}

/// The plain function, how many parameters may be given by position, and the keyword of each.
type Described<'py> = (Bound<'py, PyAny>, usize, Vec<Option<Py<PyString>>>);

/// The programs for each scan's key, the newest first, as of one generation.
#[derive(Default)]
struct Programs {
    generation: u64,
    by_key: Vec<Entry>,
}

type Entry = (Box<[u64]>, Py<Program>);

#[pymethods]
impl Dispatcher {
    #[new]
    fn new(parameters: Option<Described>) -> PyResult<Self> {
        let parameters =
            parameters.map(|(function, positional, names)| Parameters::new(function, positional, names));
        Ok(Self {
            parameters: parameters.transpose()?,
            programs: Mutex::default(),
            refused_keys: RefusedKeys::default(),
            has_plan: AtomicBool::new(false),
            plan: Mutex::default(),
            interpreted: Interpreted::default(),
        })
    }

    #[pyo3(signature = (*args, **kwargs))]
    fn __call__<'py>(
        function: &Bound<'py, Self>,
        args: &Bound<'py, PyTuple>,
        kwargs: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        crate::system::hang_at_shutdown();
        let call = Call { function, args, kwargs };
        if function.get().interpreted.is_possible()
            && let Some(plain) = call.interpreted_function()?
        {
            return plain.call(args, kwargs);
        }
        call.run().map_err(|error| finished(function.py(), error))
    }

    /// From now on, a call that fails before it has run asks `_interpreted` what to call instead.
    fn _interpret_refusals(&self) {
        self.interpreted.allow();
    }

    fn __get__<'py>(
        function: &Bound<'py, Self>,
        instance: &Bound<'py, PyAny>,
        _owner: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        static METHOD: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        if instance.is_none() {
            return Ok(function.clone().into_any());
        }
        METHOD.import(function.py(), "types", "MethodType")?.call1((function, instance))
    }

    /// Says how later calls pass their objects and strings.
    fn _follow(&self, plan: Option<Py<Plan>>) {
        self.has_plan.store(plan.is_some(), Ordering::Release);
        let old = std::mem::replace(&mut *lock(&self.plan), plan);
        drop(old);
    }

    /// The context that a call would run under, its row lengths and how many strings it has. It raises if the arguments cannot be passed as
    /// they are.
    fn _setting_of<'py>(
        function: &Bound<'py, Self>,
        args: &Bound<'py, PyTuple>,
        kwargs: &Bound<'py, PyDict>,
    ) -> PyResult<(MaybeContext<'py>, Vec<u32>, u32)> {
        let call = Call { function, args, kwargs: Some(kwargs) };
        let mut scan = call.new_scan(Lists::default());
        call.scan(&mut scan)?;
        Ok((call.context(&mut scan)?, scan.row_lengths(), scan.string_count()))
    }

    fn __traverse__(&self, visit: pyo3::PyVisit) -> Result<(), pyo3::PyTraverseError> {
        if let Some(parameters) = &self.parameters {
            parameters.traverse(&visit)?;
        }
        self.interpreted.traverse(&visit)?;
        if let Ok(plan) = self.plan.try_lock() {
            visit.call(&*plan)?;
        }
        // No Python code runs under this lock, so the collector never finds it taken.
        let Ok(programs) = self.programs.try_lock() else { return Ok(()) };
        programs.by_key.iter().try_for_each(|(_, program)| visit.call(program))
    }

    /// A recursive function's guard holds the function itself.
    fn __clear__(&self) {
        let programs = std::mem::take(&mut *lock(&self.programs));
        let plan = lock(&self.plan).take();
        drop((programs, plan, self.interpreted.take()));
    }
}

pub(super) type MaybeContext<'py> = Option<Bound<'py, Context>>;

/// A call, as Python made it.
pub(super) struct Call<'a, 'py> {
    pub function: &'a Bound<'py, Dispatcher>,
    pub args: &'a Bound<'py, PyTuple>,
    pub kwargs: Option<&'a Bound<'py, PyDict>>,
}

impl<'py> Call<'_, 'py> {
    #[inline(always)]
    fn run(&self) -> PyResult<Bound<'py, PyAny>> {
        let Self { function, args, kwargs } = *self;
        let mut scan = self.new_scan(Lists::default());
        if let Err(refusal) = self.scan(&mut scan) {
            let Err(refusal) = self.replan(refusal, &scan, None) else { return self.run_again() };
            keeping::withdraw_offer(function.py())?;
            let refusal = refusal.into_value(function.py());
            return match ADAPTING.call(
                function.py(),
                "call_adapted",
                (function, function, args, kwargs, &refusal),
            ) {
                Err(error) if error.value(function.py()).is(&refusal) => self.interpret(error),
                outcome => outcome,
            };
        }
        let context = self.context(&mut scan)?;
        let program = match self.choose_program(&mut scan, &context) {
            Ok(program) => program,
            Err(refusal) => {
                let Err(refusal) = self.replan(refusal, &scan, Some(&context)) else {
                    return self.run_again();
                };
                return self.interpret(refusal);
            }
        };
        let paths = &program.get().artefact.passed;
        let passed = if paths.is_empty() { Vec::new() } else { self.objects_at(program.get(), &scan)? };
        match program.get().run(self, &mut scan, context.as_ref(), passed) {
            Err(error) if !scan.has_run.get() => self.interpret(error),
            Err(error)
                if program.get().artefact.is_repeatable
                    && !scan.was_interrupted.get()
                    && error.is_instance_of::<PyOverflowError>(function.py()) =>
            {
                function.call_method1("_overflowed", (error,))
            }
            outcome => outcome,
        }
    }

    #[cold]
    fn run_again(&self) -> PyResult<Bound<'py, PyAny>> {
        self.run()
    }

    #[inline(always)]
    fn choose_program(
        &self,
        scan: &mut Scan<'py>,
        context: &MaybeContext<'py>,
    ) -> PyResult<Bound<'py, Program>> {
        if scan.has_lists {
            self.choose_lists(scan, context)?;
        }
        self.checked_program(scan, context)
    }

    /// After a refusal, has Python look for a better way to pass objects and strings. With none it raises.
    #[cold]
    fn replan(&self, error: PyErr, scan: &Scan<'py>, context: Option<&MaybeContext<'py>>) -> PyResult<()> {
        if !is_refusal(self.function.py(), &error)? {
            return Err(error);
        }
        let strings = context.map_or(0, |_| scan.string_count());
        let request =
            (self.args, self.kwargs, context.and_then(Option::as_ref), &scan.peeler.plan, strings, error);
        keeping::without_offer(self.function.py(), || self.function.call_method1("_replan", request))
            .map(drop)
    }

    #[inline(always)]
    pub fn new_scan(&self, lists: Lists) -> Scan<'py> {
        let function = self.function.get();
        if !function.has_plan.load(Ordering::Acquire) {
            return Scan::new(lists, None);
        }
        Scan::new(lists, lock(&function.plan).as_ref().map(|plan| plan.bind(self.function.py()).clone()))
    }

    /// Adds the value of each parameter to an empty scan.
    #[inline(always)]
    pub fn scan(&self, scan: &mut Scan<'py>) -> PyResult<()> {
        let parameters = self.function.get().parameters.as_ref();
        if !parameters.is_some_and(|own| own.are_all_given(self.args, self.kwargs)) {
            return self.bind_and_scan(parameters, scan);
        }
        for value in self.args.iter_borrowed() {
            scan.add(&value)?;
        }
        Ok(())
    }

    fn bind_and_scan(&self, parameters: Option<&Parameters>, scan: &mut Scan<'py>) -> PyResult<()> {
        if let Some(rest) = parameters.and_then(|own| own.complete(self.args, self.kwargs)) {
            for value in self.args.iter().chain(rest) {
                scan.add(&value)?;
            }
            return Ok(());
        }
        // Python binds the rarer signatures, and words the error for a call that does not fit.
        let values: Vec<Py<PyAny>> =
            self.function.call_method1("_bind", (self.args, self.kwargs))?.extract()?;
        scan.add_all(self.function.py(), &values)
    }

    /// The objects that a program's paths lead to from the arguments and the scan's hidden values.
    fn objects_at(&self, program: &Program, scan: &Scan<'py>) -> PyResult<Vec<Py<PyAny>>> {
        let parameters = self.function.get().parameters.as_ref();
        let mut roots: Vec<_> = match parameters.and_then(|own| own.complete(self.args, self.kwargs)) {
            Some(rest) => self.args.iter().chain(rest).collect(),
            None => self.function.call_method1("_bind", (self.args, self.kwargs))?.extract()?,
        };
        let (py, count) = (self.function.py(), roots.len());
        roots.extend(scan.hidden_values.iter().cloned());
        let plan_of = |root: usize| match root.checked_sub(count) {
            Some(at) => program.guards[at].get().plan(py),
            None => scan.peeler.plan.clone(),
        };
        passed::objects_at(py, &roots, plan_of, &program.artefact.passed)
    }

    /// Finds the device, and adds it to the key. An argument that is on one decides over any context.
    #[inline(always)]
    pub fn context(&self, scan: &mut Scan<'py>) -> PyResult<MaybeContext<'py>> {
        let py = self.function.py();
        let context = match scan.has_residents {
            true => Some(DEVICE_CALLS.call(py, "context_for", (scan.residents(),))?.cast_into()?),
            false => Context::current(py)?,
        };
        if let Some(context) = &context {
            scan.add_word(Tag::Context, context.get().key);
        }
        if let errors @ 1.. = float_errors::raised_now(py)? {
            scan.add_word(Tag::FloatErrors, errors.into());
        }
        Ok(context)
    }

    /// The program for the scan, once the arguments are known to meet what it assumes.
    #[inline(always)]
    pub fn checked_program(
        &self,
        scan: &mut Scan<'py>,
        context: &MaybeContext<'py>,
    ) -> PyResult<Bound<'py, Program>> {
        let mut program = self.program(scan, context)?;
        // A global list that is also a container must be read as one, to see the stores to it.
        if program.get().has_containers && scan.has_container_among(scan.unrolled().1) {
            scan.note_overlap();
            program = self.program(scan, context)?;
        }
        if program.get().writes_arguments {
            if !scan.overlaps && program.get().is_aliased(scan) {
                scan.note_overlap();
                program = self.program(scan, context)?;
            }
            program.get().check_written(scan)?;
        }
        if program.get().falls_back {
            self.function.call_method1("_fall_back", (&program, context))?;
        }
        Ok(program)
    }

    /// The program for the scan's key and the current globals. Its hidden arguments are added to the scan.
    #[inline(always)]
    pub fn program(
        &self,
        scan: &mut Scan<'py>,
        context: &MaybeContext<'py>,
    ) -> PyResult<Bound<'py, Program>> {
        let mut variant = 0;
        while let Some(program) = self.known_program(scan.key(), variant) {
            if program.get().check_guards(self.function.py(), scan, Values::Current)? {
                return Ok(program);
            }
            variant += 1;
        }
        self.specialise(scan, context)
    }

    /// The lock is not held while guards are tested, since they may run Python code.
    #[inline(always)]
    fn known_program(&self, key: &[u64], variant: usize) -> Option<Bound<'py, Program>> {
        let programs = lock(&self.function.get().programs);
        // Keys are a few words, for which this is quicker than `memcmp`.
        let is_own = |known: &[u64]| known.len() == key.len() && known.iter().zip(key).all(|(a, b)| a == b);
        let (_, program) = programs.by_key.iter().filter(|(known, _)| is_own(known)).nth(variant)?;
        (programs.generation == generation()).then(|| program.bind(self.function.py()).clone())
    }

    #[cold]
    fn specialise(&self, scan: &mut Scan<'py>, context: &MaybeContext<'py>) -> PyResult<Bound<'py, Program>> {
        let py = self.function.py();
        let generation = generation();
        let way = (scan.lists() as usize, scan.peeler.plan.clone());
        let request = (self.args, self.kwargs, context, scan.overlaps, way, scan.row_lengths());
        let program = keeping::without_offer(py, || self.function.call_method1("_specialise", request))?;
        let program = program.cast_into::<Program>()?;
        let dropped =
            lock(&self.function.get().programs).add(generation, scan.key(), program.clone().unbind());
        // Dropping a program can run Python code, which may call this function, so the lock has gone.
        drop(dropped);
        if program.get().check_guards(py, scan, Values::Current)?
            || program.get().check_guards(py, scan, Values::AsCompiled)?
        {
            return Ok(program);
        }
        Err(refusal(py, "a global was changed while the function was being compiled", "call it again"))
    }
}

impl Programs {
    /// Gives back the programs that it has no more use for.
    fn add(&mut self, generation: u64, key: &[u64], program: Py<Program>) -> Vec<Entry> {
        let mut dropped = Vec::new();
        if self.generation != generation {
            self.generation = generation;
            dropped = std::mem::take(&mut self.by_key);
        }
        let variants: Vec<usize> = (0..self.by_key.len()).filter(|&at| *self.by_key[at].0 == *key).collect();
        if let Some(&oldest) = variants.get(MAX_VARIANTS - 1) {
            dropped.push(self.by_key.remove(oldest));
        }
        self.by_key.insert(variants.first().copied().unwrap_or(self.by_key.len()), (key.into(), program));
        dropped
    }
}
