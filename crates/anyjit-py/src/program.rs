//! A loaded artefact, and running it on Python's values.

use std::sync::{Mutex, OnceLock};

use anyjit::{Artefact, Recorded};
use anyjit_device::{Binding, HostArray, Kernel, Session, StateLayout};
use anyjit_front::{Form, Group, symbol};
use anyjit_ir::kernel_state::{FIRST_PRINTED_WORD, PRINT_CAPACITY};
use anyjit_ir::{Const, DType, Layout, Type};
use anyjit_runtime::{Accelerator, Buffer, Call, Code, Embedder, Failure, Heap, Owned, lock};
use numpy::PyUntypedArrayMethods;
use pyo3::exceptions::{PyMemoryError, PyOverflowError, PyRecursionError, PyValueError};
use pyo3::prelude::*;
use smallvec::SmallVec;

use crate::arguments::{Array, Leaf, Scan};
use crate::compiler::Job;
use crate::devices::Context;
use crate::error;
use crate::exchange::{Exchange, Strings};
use crate::results::{Assembler, width};
use crate::storage::{ResidentArray, Storage};
use crate::world::PyWorld;

type Words = SmallVec<[u64; 32]>;
type PyNotice<'py> = (String, String, Vec<(Bound<'py, PyAny>, u32)>);

#[pyclass(frozen, module = "anyjit._core")]
pub struct Program {
    code: Code,
    artefact: Artefact,
    recorded: Option<Recorded>,
    kernels: Vec<Kernel>,
    /// What each leaf of the arguments is passed as.
    params: Vec<Form>,
    result_holes: Vec<Type>,
    result_words: usize,
    hidden: Vec<Py<PyAny>>,
    strings: Strings,
    /// Whether it takes or gives containers.
    exchanges: bool,
    pub falls_back: bool,
}

#[pymethods]
impl Program {
    /// For each array argument, whether it may be written.
    #[getter]
    fn written(&self) -> Vec<bool> {
        self.artefact.written.clone()
    }

    fn notices<'py>(&self, world: Bound<'py, PyAny>) -> PyResult<Vec<PyNotice<'py>>> {
        let world = PyWorld::new(world);
        self.artefact
            .notices
            .iter()
            .map(|notice| {
                Ok((format!("{:?}", notice.kind), notice.message.clone(), world.trace(&notice.trace)?))
            })
            .collect()
    }

    /// Each function's address and size, and its place in the source unless it is the entry.
    #[allow(clippy::type_complexity)]
    fn symbols<'py>(
        &self,
        world: Bound<'py, PyAny>,
    ) -> PyResult<Vec<(usize, usize, Vec<(Bound<'py, PyAny>, u32)>)>> {
        let world = PyWorld::new(world);
        let describe = |(name, addresses): (&String, &std::ops::Range<usize>)| {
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

fn leaves_of(forms: &[Form], leaves: &mut Vec<Form>) {
    for form in forms {
        match form {
            Form::Number { .. } | Form::Array { .. } => leaves.push(form.clone()),
            Form::Group(Group::Container(..), _) => leaves.push(form.clone()),
            Form::Group(_, items) => leaves_of(items, leaves),
            _ => {}
        }
    }
}

impl Program {
    pub fn load(
        world: &PyWorld,
        job: &anyjit::Job,
        mut artefact: Artefact,
        recorded: Option<Recorded>,
    ) -> PyResult<Self> {
        let code = Code::load(&std::mem::take(&mut artefact.objects))
            .map_err(|why| error(world.py(), "InternalError", why.to_string()))?;
        let kernel = |kernel: anyjit::KernelArtefact| Kernel {
            code: kernel.code,
            name: anyjit::KERNEL_NAME,
            bindings: kernel
                .bindings
                .iter()
                .map(|&(element_bytes, writes, replaces)| Binding { element_bytes, writes, replaces })
                .collect(),
            scalars: kernel.scalars,
            state: kernel.signals.then_some(StateLayout {
                first_printed_word: FIRST_PRINTED_WORD,
                print_capacity: PRINT_CAPACITY * usize::from(kernel.prints),
            }),
            built: OnceLock::new(),
        };
        let mut params = Vec::new();
        leaves_of(&job.request.arguments, &mut params);
        // A container's handle is an array only to the compiler.
        let mut handles = params
            .iter()
            .filter(|form| !matches!(form, Form::Number { .. }))
            .map(|form| form.item().is_some());
        artefact.written.retain(|_| handles.next() != Some(true));
        Ok(Self {
            code,
            strings: artefact.strings.iter().map(|text| (symbol(text), text.clone())).collect(),
            exchanges: !artefact.containers.is_empty() || artefact.result.any(&|form| form.item().is_some()),
            recorded,
            kernels: std::mem::take(&mut artefact.kernels).into_iter().map(kernel).collect(),
            params,
            result_words: artefact.result.holes().into_iter().map(width).sum(),
            result_holes: artefact.result.holes(),
            hidden: artefact
                .hidden
                .iter()
                .map(|array| world.object(array.id).map(Bound::unbind))
                .collect::<PyResult<_>>()?,
            falls_back: artefact.notices.iter().any(|notice| notice.kind == anyjit::NoticeKind::Offload),
            artefact,
        })
    }

    /// Whether an array that it writes shares memory with another argument.
    pub fn is_aliased(&self, leaves: &[Leaf]) -> bool {
        if self.artefact.written.len() < 2 || !self.artefact.written.contains(&true) {
            return false;
        }
        let spans: SmallVec<[_; 8]> =
            arrays_of(leaves).map(Array::span).zip(&self.artefact.written).collect();
        (1..spans.len()).any(|at| {
            let (own, is_written) = &spans[at];
            spans[..at].iter().any(|(other, is_other_written)| {
                (**is_written || **is_other_written) && own.start.max(other.start) < own.end.min(other.end)
            })
        })
    }

    /// The passes take different indices of an array that they write to be different places.
    pub fn check_written(&self, leaves: &[Leaf]) -> PyResult<()> {
        let mut arrays = arrays_of(leaves).zip(&self.artefact.written);
        arrays.try_for_each(|(array, &is_written)| if is_written { array.check_distinct() } else { Ok(()) })
    }

    fn fill_words(&self, leaves: &[Leaf], containers: &[Buffer], words: &mut Words) -> PyResult<()> {
        let mut containers = containers.iter();
        let mut arrays = 0;
        for (at, leaf) in leaves.iter().enumerate() {
            match (leaf, self.params.get(at)) {
                (&Leaf::Number { dtype, parts, .. }, Some(&Form::Number { dtype: wanted, .. }))
                    if dtype != wanted =>
                {
                    words.extend_from_slice(&convert(dtype, parts, wanted)?[..wanted.parts()]);
                }
                (Leaf::Number { dtype, parts, .. }, _) => {
                    parts[..dtype.parts()].iter().for_each(|&part| words.push(part))
                }
                (Leaf::Container(_), _) => {
                    words.extend(containers.next().into_iter().flat_map(|buffer| [buffer.0 as u64; 2]))
                }
                (Leaf::Array(array), param) => {
                    words.push(Buffer::of_argument(arrays).0 as u64);
                    words.push(array.address() as u64);
                    array.object.shape().iter().for_each(|&extent| words.push(extent as u64));
                    if (if let Some(Form::Array { ty, .. }) = param { ty } else { &array.ty }).layout
                        == Layout::Strided
                    {
                        words.extend(
                            array
                                .object
                                .strides()
                                .iter()
                                .map(|stride| (stride >> array.ty.dtype.part().bytes().ilog2()) as u64),
                        );
                    }
                    arrays += 1;
                }
            }
        }
        Ok(())
    }

    /// The scan's leaves must be of arguments with the forms that this was chosen for.
    pub fn run<'py>(
        &self,
        dispatcher: &Bound<'py, PyAny>,
        scan: &mut Scan<'py>,
        context: Option<&Context>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let py = dispatcher.py();
        self.hidden.iter().try_for_each(|array| scan.add(array.bind(py), 0))?;
        let mut exchange = self.exchanges.then(|| self.take_in(&scan.leaves)).transpose()?;
        // Filled in place, because moving a buffer of this size shows in the time of a call.
        let mut buffer = Words::new();
        self.fill_words(
            &scan.leaves,
            exchange.as_ref().map_or(&[], |(_, containers)| containers),
            &mut buffer,
        )?;
        let count = buffer.len();
        (0..self.result_words).for_each(|_| buffer.push(0));
        let (words, results) = buffer.split_at_mut(count);
        let mut caller = Caller {
            program: self,
            dispatcher: dispatcher.as_unbound(),
            error: Mutex::new(None),
            heap: None,
            strings: Strings::new(),
        };
        if let Some((exchange, _)) = &mut exchange {
            let inner = exchange.arrays[arrays_of(&scan.leaves).count()..].iter().cloned();
            scan.leaves.extend(inner.map(Leaf::Array));
            (caller.heap, caller.strings) =
                (Some(Mutex::new(exchange.heap.take())), std::mem::take(&mut exchange.strings));
        }

        let holds_arguments = context.is_some_and(|context| context.is_for_residents);
        if exchange.is_some() && !residents_of(&scan.leaves).is_empty() {
            return Err(error(
                py,
                "TypingError",
                "a call cannot have both a DeviceArray and a list, dict or set that may change\nhelp: use tuples",
            ));
        }
        let mut made = Vec::new();
        let outcome = match context
            .and_then(|context| Some((context, context.device()?)))
            .filter(|_| holds_arguments || !self.kernels.is_empty())
        {
            None if self.artefact.is_brief => self.execute(&caller, None, words, results, true),
            None => py.detach(|| self.execute(&caller, None, words, results, true)),
            Some((context, device)) => {
                let on_host: Vec<HostArray> = arrays_of(&scan.leaves).map(Array::on_host).collect();
                // Another library may use its arrays on a stream that is not ordered with this one.
                let is_borrowed = |array: &&Bound<ResidentArray>| array.get().storage.get().is_borrowed;
                let waits = !holds_arguments || residents_of(&scan.leaves).iter().any(is_borrowed);
                py.detach(|| {
                    // SAFETY: the scan holds the arrays, and compiled code passes only live buffers.
                    let mut session = unsafe { Session::new(device, &self.kernels, &on_host) }?;
                    let outcome = self.execute(&caller, Some(&mut session), words, results, !holds_arguments);
                    let mut finished = session.finish();
                    for buffer in self.result_buffers(results).filter(|_| holds_arguments && outcome.is_ok())
                    {
                        finished = finished.and(session.export(buffer).map(|resident| made.extend(resident)));
                    }
                    if waits && session.counters.kernel_launches > 0 {
                        finished = finished.and(device.driver()?.wait());
                    }
                    context.count(session.counters);
                    outcome.and_then(|owners| finished.map(|()| owners))
                })
            }
        };
        let store = |resident| {
            Some(Storage { driver: context?.driver.as_ref()?.clone_ref(py), resident, is_borrowed: false })
        };
        let made: Vec<Storage> = made.into_iter().filter_map(store).collect();
        let exchange = exchange.as_ref().map(|(exchange, _)| &**exchange);
        let mut assembler =
            Assembler { words: results, arguments: &scan.leaves, exchange, ..caller.assembler(py) };
        if let Some((exchange, heap)) = exchange.zip(caller.heap.as_ref()) {
            exchange.heap.replace(std::mem::take(&mut lock(heap)));
            assembler.write_back(exchange)?;
        }
        match outcome {
            Ok(owners) => {
                assembler.owners = owners.into_iter();
                let result = assembler.value(&self.artefact.result)?;
                if !holds_arguments {
                    return Ok(result);
                }
                py.import("anyjit._device_arrays")?
                    .call_method1("wrap", (result, residents_of(&scan.leaves), made))
            }
            Err(failure) => Err(caller.explain(py, failure).unwrap_or_else(|error| error)),
        }
    }

    /// How many words its arguments take, which must all be `uint64`, and the words that follow them.
    pub fn fixed_words(&self, py: Python) -> PyResult<(usize, Vec<u64>)> {
        let is_word = |form: &Form| matches!(form, Form::Number { dtype: DType::U64, .. });
        if self.exchanges || self.result_words > 1 || !self.params.iter().all(is_word) {
            return Err(error(py, "TypingError", "C cannot call a function that shares containers"));
        }
        let (mut scan, mut words) = (Scan::default(), Words::new());
        let blank = Leaf::Number { dtype: DType::U64, python: false, parts: [0; 2] };
        scan.leaves.resize(self.params.len(), blank);
        self.hidden.iter().try_for_each(|array| scan.add(array.bind(py), 0))?;
        self.fill_words(&scan.leaves, &[], &mut words)?;
        Ok((self.params.len(), words[self.params.len()..].to_vec()))
    }

    /// Runs a program that `fixed_words` accepts. Python is entered only to print or to report a failure.
    pub fn run_on_words(
        &self,
        dispatcher: &Py<PyAny>,
        words: &[u64],
        report: impl FnOnce(Python, PyErr),
    ) -> Option<u64> {
        let (error, mut result) = (Mutex::new(None), [0]);
        let caller = Caller { program: self, dispatcher, error, heap: None, strings: Strings::new() };
        let Err(failure) = self.execute(&caller, None, words, &mut result, true) else {
            return Some(result[0]);
        };
        crate::threads::hang_at_shutdown();
        Python::try_attach(|py| report(py, caller.explain(py, failure).unwrap_or_else(|error| error)));
        None
    }

    /// Copies the containers among the arguments, and gives their buffers.
    #[cold]
    fn take_in<'py>(&self, leaves: &[Leaf<'py>]) -> PyResult<(Box<Exchange<'py>>, Vec<Buffer>)> {
        let mut exchange = Box::<Exchange>::default();
        exchange.arrays.extend(arrays_of(leaves).cloned());
        let values = leaves
            .iter()
            .filter_map(|leaf| if let Leaf::Container(value) = leaf { Some(value) } else { None });
        let buffers =
            values.zip(&self.artefact.containers).map(|(value, form)| exchange.take_in(value, form));
        buffers.collect::<PyResult<_>>().map(|buffers| (exchange, buffers))
    }

    /// Runs the code, and gives a reference for each array among the results.
    fn execute(
        &self,
        caller: &Caller,
        session: Option<&mut Session>,
        words: &[u64],
        results: &mut [u64],
        fetches: bool,
    ) -> Result<Vec<Option<Owned>>, Failure> {
        let mut call = Call::new(caller, session.map(|session| session as &mut dyn Accelerator));
        caller.heap.iter().for_each(|heap| call.swap_heap(&mut lock(heap)));
        // SAFETY: the words were made from this program's own forms, of arrays that the caller holds.
        let outcome = unsafe { call.run(&self.code, words, results) };
        if let Some(heap) = &caller.heap {
            let mut heap = lock(heap);
            call.swap_heap(&mut heap);
            let fetched = heap.buffers().iter().try_for_each(|&buffer| call.fetch(buffer));
            return outcome.and(fetched).map(|()| Vec::new());
        }
        outcome?;
        let mut owners = Vec::new();
        for buffer in self.result_buffers(results) {
            // SAFETY: each returned array comes with one reference.
            owners.push(unsafe { call.keep(buffer) });
            if fetches {
                call.fetch(buffer)?;
            }
        }
        Ok(owners)
    }

    fn result_buffers(&self, results: &[u64]) -> impl Iterator<Item = Buffer> {
        let starts = self
            .result_holes
            .iter()
            .scan(0, |at, &hole| Some((hole, std::mem::replace(at, *at + width(hole)))));
        starts.filter(|(hole, _)| hole.is_array()).map(|(_, at)| Buffer(results[at] as usize))
    }
}

pub fn residents_of<'a, 'py>(leaves: &'a [Leaf<'py>]) -> Vec<&'a Bound<'py, ResidentArray>> {
    arrays_of(leaves).filter_map(|array| array.resident.as_ref()).collect()
}

pub fn arrays_of<'a, 'py>(leaves: &'a [Leaf<'py>]) -> impl Iterator<Item = &'a Array<'py>> {
    leaves.iter().filter_map(|leaf| if let Leaf::Array(array) = leaf { Some(array) } else { None })
}

/// Converts a number to the type that a signature declares.
pub fn convert(from: DType, parts: [u64; 2], to: DType) -> PyResult<[u64; 2]> {
    let parts = parts.map(|part| Const::from_raw(from.part(), part));
    let whole =
        parts[0].as_int().or_else(|| parts[0].as_f64().is_finite().then(|| parts[0].as_f64() as i128));
    if to.is_integer() && !whole.is_some_and(|whole| to.limits().contains(whole)) {
        return Err(PyOverflowError::new_err(format!(
            "the argument {} is out of bounds for {}",
            parts[0],
            to.name()
        )));
    }
    Ok(parts.map(|part| part.cast(to.part()).raw()))
}

struct Caller<'a> {
    program: &'a Program,
    dispatcher: &'a Py<PyAny>,
    /// What Python raised while compiled code was running.
    error: Mutex<Option<PyErr>>,
    /// For a call with containers, the heap that outlasts it.
    heap: Option<Mutex<Heap>>,
    strings: Strings,
}

impl Caller<'_> {
    fn report<'py>(&self, py: Python<'py>, site: u32, payload: &[u64]) -> PyResult<Bound<'py, PyAny>> {
        let report = self
            .program
            .artefact
            .reports
            .get(site as usize)
            .ok_or_else(|| error(py, "DeviceError", "the device's report is garbled"))?;
        Assembler { words: payload, ..self.assembler(py) }.value(&report.form)
    }

    fn assembler<'py>(&self, py: Python<'py>) -> Assembler<'_, 'py> {
        Assembler {
            dispatcher: self.dispatcher.bind(py),
            words: &[],
            arguments: &[],
            owners: Vec::new().into_iter(),
            exchange: None,
            strings: [&self.program.strings, &self.strings],
        }
    }

    fn attempt(&self, action: impl FnOnce(Python) -> PyResult<()>) -> bool {
        crate::threads::hang_at_shutdown();
        Python::try_attach(action).is_some_and(|outcome| {
            outcome.map_err(|error| _ = lock(&self.error).get_or_insert(error)).is_ok()
        })
    }

    fn explain(&self, py: Python, failure: Failure) -> PyResult<PyErr> {
        Ok(match failure {
            Failure::Raised { site, payload } => {
                let (exception, world) = (
                    self.report(py, site, &payload)?,
                    PyWorld::new(self.dispatcher.bind(py).getattr("_world")?),
                );
                let trace = world.trace(&self.program.artefact.reports[site as usize].trace)?;
                PyErr::from_value(
                    py.import("anyjit._compiler._reports")?.call_method1("with_trace", (exception, trace))?,
                )
            }
            Failure::OutOfMemory { bytes: 0 } => PyMemoryError::new_err("the device is out of memory"),
            Failure::OutOfMemory { bytes } => {
                PyMemoryError::new_err(format!("Unable to allocate {bytes} bytes for an array"))
            }
            Failure::TooBig => PyValueError::new_err(
                "array is too big; `arr.size * arr.dtype.itemsize` is larger than the maximum possible size.",
            ),
            Failure::TooDeep => PyRecursionError::new_err("maximum recursion depth exceeded"),
            Failure::Device(message) => error(py, "DeviceError", message),
            Failure::Stopped => {
                lock(&self.error).take().unwrap_or_else(|| error(py, "DeviceError", "the call was stopped"))
            }
        })
    }
}

impl Embedder for Caller<'_> {
    fn print(&self, site: u32, payload: &[u64]) -> bool {
        self.attempt(|py| {
            py.import("anyjit._compiler._reports")?
                .call_method1("print_line", (self.report(py, site, payload)?,))
                .map(drop)
        })
    }

    fn check_signals(&self) -> bool {
        self.attempt(|py| py.check_signals())
    }
}
