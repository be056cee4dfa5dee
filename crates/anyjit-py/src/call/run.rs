//! Running a program on Python's values: on the host or with a device, and with containers or without.

use anyjit_device::{Device, HostArray, Resident, Session};
use anyjit_runtime::{Accelerator, Buffer, Call, Failure, Heap, Owned};
use pyo3::prelude::*;

use super::caller::Caller;
use super::flat_records::Copies;
use super::generators::Locks;
use super::program::Program;
use super::words::Words;
use crate::device::context::Context;
use crate::device::drivers::Driver;
use crate::device::storage::Storage;
use crate::package::{DEVICE_CALLS, refusal};
use crate::values::arrays::Array;
use crate::values::exchange::{Exchange, Terms};
use crate::values::layers::Leaf;
use crate::values::results::Assembler;
use crate::values::scan::Scan;

/// A reference for each array among the results, unless it is an argument.
type Owners = Vec<Option<Owned>>;

/// Where the arrays that a run makes must be when it ends.
enum Keep<'h> {
    OnHost,
    OnDevice,
    /// On the host, in this heap, which also has the containers among the arguments.
    InHeap(&'h mut Heap),
}

fn is_resident(leaf: &Leaf) -> bool {
    leaf.as_array().is_some_and(|array| array.resident.is_some())
}

impl Program {
    /// The scan must be of arguments with the forms that this was chosen for. `passed` has their objects with ids.
    #[inline(always)]
    pub(super) fn run<'py>(
        &self,
        function: &Bound<'py, PyAny>,
        scan: &mut Scan<'py>,
        context: Option<&Context>,
        passed: Vec<Py<PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let py = function.py();
        if !self.artefact.hidden.is_empty() && scan.split_leaves().1.iter().any(is_resident) {
            self.replace_captured_arrays(py, scan)?;
        }
        if self.has_containers {
            return self.run_with_containers(function, scan, context, passed);
        }
        let _locks =
            if scan.generators.is_empty() { None } else { Some(Locks::of_generators(&scan.generators)?) };
        let caller = Caller::new(self, function.as_unbound()).with_passed(&passed).with_arrays(py, scan);
        let mut words = Words::default();
        words.pack(scan.leaves(), &self.params, &[], &self.result)?;
        if let Some(context @ Context { is_for_residents: true, driver: Some(driver), .. }) = context {
            return self.run_on_residents(&caller, scan, context, driver.bind(py), &mut words);
        }
        let outcome = self.execute_in(py, context, &caller, scan, &mut words, Keep::OnHost);
        self.assemble(py, &caller, scan, &words, outcome)
    }

    /// Some global arrays are on devices. Python says what stands for each in this call.
    #[cold]
    fn replace_captured_arrays<'py>(&self, py: Python<'py>, scan: &mut Scan<'py>) -> PyResult<()> {
        let (arguments, globals) = scan.split_leaves();
        let mut written = self.artefact.written.iter().copied();
        let arrays = arguments.iter().filter_map(Leaf::as_array).zip(&mut written);
        let residents: Vec<_> =
            arrays.filter_map(|(array, is_written)| Some((array.resident.clone()?, is_written))).collect();
        for (leaf, is_written) in globals.iter_mut().filter(|leaf| leaf.as_array().is_some()).zip(written) {
            let Some(resident) = leaf.as_array().and_then(|array| array.resident.clone()) else { continue };
            let passed = DEVICE_CALLS.call(py, "as_captured", (&resident, is_written, &residents))?;
            if !passed.is(&resident) {
                *leaf = Leaf::Array(Array::new(passed.cast()?)?);
            }
        }
        Ok(())
    }

    /// Some arguments are on the device, so the arrays among the results stay there too.
    fn run_on_residents<'py>(
        &self,
        caller: &Caller,
        scan: &Scan<'py>,
        context: &Context,
        driver: &Bound<'py, Driver>,
        words: &mut Words,
    ) -> PyResult<Bound<'py, PyAny>> {
        let py = driver.py();
        scan.has_run.set(true);
        let device = &driver.get().0;
        let arrays = self.host_arrays(scan);
        let mut made = Vec::<Resident>::new();
        // Another library may use its arrays on a stream that is not ordered with this one.
        let waits = scan.residents().iter().any(|array| array.get().storage.get().is_shared());
        let outcome = py.detach(|| {
            self.in_session(context, caller, device, &arrays, waits, |session| {
                let owners = self.execute(caller, Some(session), words, Keep::OnDevice)?;
                for buffer in self.result.buffers(words.results()) {
                    made.extend(session.export(buffer)?);
                }
                Ok(owners)
            })
        });
        let made: Vec<Storage> =
            made.into_iter().map(|resident| Storage::owning(driver.clone().unbind(), resident)).collect();
        let shadows = self.assemble(py, caller, scan, words, outcome)?;
        DEVICE_CALLS.call(py, "wrap", (shadows, scan.residents(), made, caller.passed))
    }

    /// Copies the containers in, and copies back those that changed, even if the call failed.
    fn run_with_containers<'py>(
        &self,
        function: &Bound<'py, PyAny>,
        scan: &mut Scan<'py>,
        context: Option<&Context>,
        passed: Vec<Py<PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let py = function.py();
        let mut copies = Copies::default();
        if let Some(records) = &self.flat_records
            && scan.generators.is_empty()
            && scan.residents().is_empty()
            && records.copy_in(scan.leaves(), &mut copies)?
        {
            let caller = Caller::new(self, function.as_unbound()).with_passed(&passed).with_arrays(py, scan);
            let mut words = Words::default();
            words.pack(scan.leaves(), &self.params, &copies.buffers, &self.result)?;
            let outcome = self.execute_in(py, context, &caller, scan, &mut words, Keep::OnHost);
            records.write_back(&copies)?;
            return self.assemble(py, &caller, scan, &words, outcome);
        }
        let direct = scan.arrays().count();
        let (mut exchange, buffers) = self.take_in(function, scan, &passed)?;
        let mut words = Words::default();
        words.pack(scan.leaves(), &self.params, &buffers, &self.result)?;
        for held in &exchange.arrays[direct..] {
            if self.writes_containers {
                held.check_distinct()?;
            }
            scan.add_leaf(Leaf::Array(held.clone()));
        }
        if !scan.residents().is_empty() {
            let cause = "a call cannot have both a DeviceArray and a list, dict or set that may change";
            return Err(refusal(py, cause, "use tuples"));
        }
        scan.generators.append(&mut exchange.generators);
        let _locks = Locks::of_generators(&scan.generators)?;
        let caller =
            Caller::new(self, function.as_unbound()).with_passed(&exchange.passed).with_arrays(py, scan);
        let keep = Keep::InHeap(exchange.heap.get_mut());
        let outcome = self.execute_in(py, context, &caller, scan, &mut words, keep);
        // From here on Python code may run, and use them.
        exchange.lent.clear();
        let mut assembler =
            Assembler { words: words.results(), exchange: Some(&exchange), ..caller.assembler(py) };
        let (arguments, globals) = scan.unrolled();
        let has_missed_stores = arguments.iter().chain(globals).any(|&address| exchange.has_changed(address));
        assembler.write_back(&exchange)?;
        assembler.finish(&exchange)?;
        if has_missed_stores {
            let cause =
                "the call has changed a list or a dict that it also reads, in another way, as a constant";
            return Err(refusal(py, cause, "reach it in one way only"));
        }
        outcome.map_err(|failure| caller.exception(py, failure))?;
        let result = assembler.value(&self.artefact.result)?;
        assembler.finish(&exchange).map(|()| result)
    }

    /// Gives the buffer of each container. It holds no loan while it waits for another thread's.
    fn take_in<'py>(
        &self,
        function: &Bound<'py, PyAny>,
        scan: &Scan<'py>,
        passed: &[Py<PyAny>],
    ) -> PyResult<(Exchange<'_, 'py>, Vec<Buffer>)> {
        let py = function.py();
        loop {
            let arrays = scan.arrays().cloned().collect();
            let passed = passed.iter().map(|object| object.clone_ref(py)).collect();
            let mut exchange = Exchange::new(function.clone(), arrays, &self.artefact.recursive, passed);
            exchange.terms = Terms {
                changes_containers: self.artefact.changes_containers,
                private_to_generators: &self.private_to_generators,
            };
            let containers =
                scan.leaves().iter().filter_map(Leaf::as_container).zip(&self.artefact.containers);
            let buffers: PyResult<_> =
                containers.map(|(value, form)| exchange.take_in(value, form)).collect();
            let Some(busy) = exchange.busy.take() else { return Ok((exchange, buffers?)) };
            drop(exchange);
            busy.get().borrow(py, false)?;
        }
    }

    /// Runs the code with the context's device, if it has any use for one.
    #[inline(always)]
    fn execute_in(
        &self,
        py: Python,
        context: Option<&Context>,
        caller: &Caller,
        scan: &Scan,
        words: &mut Words,
        keep: Keep,
    ) -> Result<Owners, Failure> {
        scan.has_run.set(true);
        let device = context.filter(|_| !self.kernels.is_empty()).and_then(Context::device);
        match context.zip(device) {
            None if self.artefact.holds_gil => self.execute(caller, None, words, keep),
            None => py.detach(|| self.execute(caller, None, words, keep)),
            Some((context, device)) => {
                let arrays = self.host_arrays(scan);
                let execute = |session: &mut Session| self.execute(caller, Some(session), words, keep);
                py.detach(|| self.in_session(context, caller, device, &arrays, true, execute))
            }
        }
    }

    /// Does some work with a device, and then brings the arguments up to date, even if the work failed.
    fn in_session(
        &self,
        context: &Context,
        caller: &Caller,
        device: &Device,
        arrays: &[HostArray],
        waits: bool,
        work: impl FnOnce(&mut Session) -> Result<Owners, Failure>,
    ) -> Result<Owners, Failure> {
        // SAFETY: the call's scan holds the arrays, and compiled code passes only live buffers.
        let mut session = unsafe { Session::new(device, &self.kernels, arrays) }?;
        session.is_strict = context.is_strict;
        session.ledger.timings = context.profiler.as_ref().map(|_| Default::default());
        let outcome = match work(&mut session) {
            Err(Failure::Stopped) => Err(Failure::Stopped),
            // A kernel that failed did so before anything that the host has done since.
            outcome => session.check_launches().and(outcome),
        };
        let mut finished = session.sync_arguments();
        // CUDA's uploads may return before the bytes arrive.
        if session.ledger.counters.kernel_launches + session.ledger.counters.bytes_to_device > 0 {
            let driver = device.driver()?;
            finished = finished.and(if waits { driver.wait() } else { driver.flush() });
        }
        context.count(session.ledger.counters);
        let ledger = std::mem::take(&mut session.ledger);
        drop(session);
        if let Some(profiler) = &context.profiler {
            finished = finished.and(caller.report_timings(profiler, &ledger));
        }
        outcome.and_then(|owners| finished.map(|()| owners))
    }

    #[inline(always)]
    fn execute(
        &self,
        caller: &Caller,
        session: Option<&mut Session>,
        words: &mut Words,
        mut keep: Keep,
    ) -> Result<Owners, Failure> {
        let mut call = Call::new(caller, session.map(|session| session as &mut dyn Accelerator));
        let (arguments, results) = words.split();
        if let Keep::InHeap(heap) = &mut keep {
            call.swap_heap(heap);
        }
        // SAFETY: the words were packed for this program's own forms, from arrays that the caller holds.
        let outcome = unsafe { call.run(&self.code, arguments, results) };
        if let Keep::InHeap(heap) = keep {
            call.swap_heap(heap);
            let fetched = heap.buffers().iter().try_for_each(|&buffer| call.fetch(buffer));
            return outcome.and(fetched).map(|()| Owners::new());
        }
        outcome?;
        let mut owners = Owners::new();
        for buffer in self.result.buffers(results) {
            // SAFETY: each returned array comes with one reference.
            owners.push(unsafe { call.keep(buffer) });
            if matches!(keep, Keep::OnHost) {
                call.fetch(buffer)?;
            }
        }
        Ok(owners)
    }

    #[inline(always)]
    fn assemble<'py>(
        &self,
        py: Python<'py>,
        caller: &Caller,
        scan: &Scan<'py>,
        words: &Words,
        outcome: Result<Owners, Failure>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let owners = outcome.map_err(|failure| caller.exception(py, failure))?.into_iter();
        Assembler { words: words.results(), arguments: scan.leaves(), owners, ..caller.assembler(py) }
            .value(&self.artefact.result)
    }

    fn host_arrays(&self, scan: &Scan) -> Vec<HostArray> {
        // The arrays in containers come last.
        let written = self.artefact.written.iter().chain(std::iter::repeat(&self.writes_containers));
        scan.arrays().zip(written).map(|(array, &is_written)| array.on_host(is_written)).collect()
    }
}
