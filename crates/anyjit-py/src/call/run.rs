//! Running a program on Python's values: on the host or with a device, and with containers or without.

use anyjit_device::{Device, HostArray, Kept, Resident, Session};
use anyjit_front::Form;
use anyjit_runtime::{Accelerator, Buffer, Call, Failure, Heap, Owned};
use pyo3::prelude::*;

use super::caller::Caller;
use super::dispatcher;
use super::flat_records::Copies;
use super::generators::Locks;
use super::program::Program;
use super::words::Words;
use crate::device::context::Context;
use crate::device::drivers::Driver;
use crate::device::keeping::{self, KeptArrays};
use crate::device::storage::Storage;
use crate::package::{DEVICE_CALLS, refusal};
use crate::values::arrays::Array;
use crate::values::exchange::{Exchange, Terms};
use crate::values::layers::Leaf;
use crate::values::originals::Original;
use crate::values::places::Journal;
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

/// A call that has failed may have done so with this very error, and then has its traceback.
#[inline(always)]
fn check_conflict(conflict: Option<PyErr>, outcome: &Result<Owners, Failure>) -> PyResult<()> {
    conflict.filter(|_| outcome.is_ok()).map_or(Ok(()), Err)
}

impl Program {
    /// The scan must be of arguments with the forms that this was chosen for. `passed` has their objects with ids.
    #[inline(always)]
    pub(super) fn run<'py>(
        &self,
        call: &dispatcher::Call<'_, 'py>,
        scan: &mut Scan<'py>,
        context: Option<&Bound<'py, Context>>,
        passed: Vec<Py<PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        if self.artefact.is_fragment
            && let Some(offer) = keeping::take_offer()
        {
            return self.run_with_offer(call, scan, context, passed, offer.get());
        }
        self.run_scanned(call, scan, context.map(Bound::get), passed)
    }

    /// For a fragment, which finds arrays on the device and leaves them there.
    #[cold]
    fn run_with_offer<'py>(
        &self,
        call: &dispatcher::Call<'_, 'py>,
        scan: &mut Scan<'py>,
        context: Option<&Bound<'py, Context>>,
        passed: Vec<Py<PyAny>>,
        offer: &KeptArrays,
    ) -> PyResult<Bound<'py, PyAny>> {
        let can_keep = !self.gives_stand_ins && scan.residents().is_empty();
        let keeper = context.filter(|context| can_keep && context.get().driver.is_some());
        let (mirrors, mut arrays) = offer.lend(call.function.py(), keeper)?;
        scan.kept.replace(keeper.map(|_| mirrors));
        let outcome = self.run_scanned(call, scan, context.map(Bound::get), passed);
        if let (Some(keeper), Some(mirrors)) = (keeper, scan.kept.take()) {
            arrays.extend(scan.arrays().map(|array| array.object.clone()));
            outcome.iter().for_each(|result| keeping::arrays_in(result, &mut arrays));
            // SAFETY: the scan holds the arguments, and `arrays` those that were lent.
            unsafe { offer.take_back(keeper, mirrors, &arrays) }?;
        }
        outcome
    }

    #[inline(always)]
    fn run_scanned<'py>(
        &self,
        call: &dispatcher::Call<'_, 'py>,
        scan: &mut Scan<'py>,
        context: Option<&Context>,
        passed: Vec<Py<PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let function = call.function.as_any();
        let py = function.py();
        if !self.artefact.hidden.is_empty() && scan.split_leaves().1.iter().any(is_resident) {
            self.replace_captured_arrays(py, scan)?;
        }
        if self.has_containers {
            return self.run_with_containers(call, scan, context, passed);
        }
        let _locks =
            if scan.generators.is_empty() { None } else { Some(Locks::of_generators(&scan.generators)?) };
        let caller = Caller::new(self, function.as_unbound()).with_passed(&passed).with_arrays(py, scan);
        let mut words = Words::default();
        words.pack(scan.leaves(), &self.params, &[], &self.result)?;
        if let Some(context @ Context { is_for_residents: true, driver: Some(driver), .. }) = context {
            let execute = || self.run_on_residents(&caller, scan, context, driver.bind(py), &mut words);
            let (outcome, conflict) = self.while_running(call, scan, None, &|_| Ok(()), execute);
            return outcome.and_then(|result| conflict.map_or(Ok(result), Err));
        }
        let execute = || self.execute_in(py, context, &caller, scan, &mut words, Keep::OnHost);
        let (outcome, conflict) = self.while_running(call, scan, None, &|_| Ok(()), execute);
        check_conflict(conflict, &outcome)?;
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
            self.in_session(context, caller, device, &arrays, waits, None, |session| {
                let owners = self.execute(caller, Some(session), words, Keep::OnDevice, None)?;
                for buffer in self.result.buffers(words.results()) {
                    made.extend(session.export(buffer)?);
                }
                Ok((owners, Vec::new()))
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
        call: &dispatcher::Call<'_, 'py>,
        scan: &mut Scan<'py>,
        context: Option<&Context>,
        passed: Vec<Py<PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let function = call.function.as_any();
        let py = function.py();
        let mut copies = Copies::default();
        if let Some(records) = &self.flat_records
            && scan.generators.is_empty()
            && scan.residents().is_empty()
            && records.copy_in(scan.leaves(), &mut copies)?
        {
            self.check_dicts_are_distinct(py, scan, |_| false)?;
            let caller = Caller::new(self, function.as_unbound()).with_passed(&passed).with_arrays(py, scan);
            let mut words = Words::default();
            words.pack(scan.leaves(), &self.params, &copies.buffers, &self.result)?;
            let publish = |journal: &mut Journal<'py>| {
                journal.record(records.places(scan.leaves()), || records.write_back(&copies))
            };
            let execute = || self.execute_in(py, context, &caller, scan, &mut words, Keep::OnHost);
            let (outcome, conflict) = self.while_running(call, scan, None, &publish, execute);
            records.write_back(&copies)?;
            check_conflict(conflict, &outcome)?;
            return self.assemble(py, &caller, scan, &words, outcome);
        }
        let direct = scan.arrays().count();
        let (mut exchange, buffers) = self.take_in(function, scan, &passed)?;
        self.check_dicts_are_distinct(py, scan, |address| exchange.has(address))?;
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
        let mut heap = exchange.heap.take();
        let publish = |journal: &mut Journal<'py>| self.publish(py, &exchange, &caller, journal);
        let execute = || self.execute_in(py, context, &caller, scan, &mut words, Keep::InHeap(&mut heap));
        let (outcome, conflict) = self.while_running(call, scan, Some(&exchange), &publish, execute);
        exchange.heap.replace(heap);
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
        check_conflict(conflict, &outcome)?;
        outcome.map_err(|failure| caller.exception_for(py, scan, failure))?;
        let result = assembler.value(&self.artefact.result)?;
        assembler.finish(&exchange).map(|()| result)
    }

    /// Stores to the originals what the running call has changed so far.
    fn publish<'py>(
        &self,
        py: Python<'py>,
        exchange: &Exchange<'_, 'py>,
        caller: &Caller,
        journal: &mut Journal<'py>,
    ) -> PyResult<()> {
        // The elements of a new array may be on the device, which is busy while a kernel's lines are printed.
        let fetches_arrays = !self.kernels.is_empty() && anyjit_runtime::can_share_buffers();
        let has_arrays =
            |form: &Form| form.has_array() || self.artefact.recursive.iter().any(Form::has_array);
        let is_shown = |own: &Original| {
            self.kernels.is_empty() || fetches_arrays || own.has_plain_items() || !has_arrays(own.form)
        };
        let assembler = Assembler {
            exchange: Some(exchange),
            holds_arrays: true,
            fetches_arrays,
            ..caller.assembler(py)
        };
        exchange.in_passing(|| {
            assembler.publish(exchange, is_shown, journal)?;
            assembler.finish(exchange)
        })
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
        let has_use =
            || !self.kernels.is_empty() || scan.kept.borrow().as_ref().is_some_and(|all| !all.is_empty());
        let device = context.filter(|_| has_use()).and_then(Context::device);
        match context.zip(device) {
            None if self.artefact.holds_gil => self.execute(caller, None, words, keep, None),
            None => py.detach(|| self.execute(caller, None, words, keep, None)),
            Some((context, device)) => {
                let arrays = self.host_arrays(scan);
                let mut kept = scan.kept.take();
                let may_keep = kept.is_some();
                let execute = |session: &mut Session| {
                    let mut staying = Vec::new();
                    let owners =
                        self.execute(caller, Some(session), words, keep, may_keep.then_some(&mut staying))?;
                    Ok((owners, staying))
                };
                let outcome = py.detach(|| {
                    self.in_session(context, caller, device, &arrays, true, kept.as_mut(), execute)
                });
                scan.kept.replace(kept);
                outcome
            }
        }
    }

    /// Does some work with a device, and then brings the arguments up to date, even if the work failed.
    ///
    /// With `kept`, work that succeeds leaves them on the device instead, with the allocations that it lists.
    #[expect(clippy::too_many_arguments)]
    fn in_session(
        &self,
        context: &Context,
        caller: &Caller,
        device: &Device,
        arrays: &[HostArray],
        waits: bool,
        mut kept: Option<&mut Vec<Kept>>,
        work: impl FnOnce(&mut Session) -> Result<(Owners, Vec<Buffer>), Failure>,
    ) -> Result<Owners, Failure> {
        // SAFETY: the call's scan holds the arrays, and compiled code passes only live buffers.
        let mut session = unsafe { Session::new(device, &self.kernels, arrays) }?;
        session.is_strict = context.is_strict;
        session.ledger.timings = context.profiler.as_ref().map(|_| Default::default());
        // SAFETY: the call holds the owners of the arrays that it has been lent.
        let resumed = unsafe { session.resume(kept.as_deref_mut().map(std::mem::take).unwrap_or_default()) };
        let outcome = match resumed.and_then(|()| work(&mut session)) {
            Err(Failure::Stopped) => Err(Failure::Stopped),
            // A kernel that failed did so before anything that the host has done since.
            outcome => session.check_launches().and(outcome),
        };
        if let (Some(kept), Ok((_, staying))) = (kept, &outcome) {
            *kept = session.keep(staying);
        }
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
        outcome.and_then(|(owners, _)| finished.map(|()| owners))
    }

    /// With `staying`, it lists there the buffers of the results that it leaves where they are.
    #[inline(always)]
    fn execute(
        &self,
        caller: &Caller,
        session: Option<&mut Session>,
        words: &mut Words,
        mut keep: Keep,
        staying: Option<&mut Vec<Buffer>>,
    ) -> Result<Owners, Failure> {
        let mut call = Call::new(caller, session.map(|session| session as &mut dyn Accelerator));
        let (arguments, results) = words.split();
        if let Keep::InHeap(heap) = &mut keep {
            call.swap_heap(heap);
        }
        // SAFETY: the words were packed for this program's own forms, from arrays that the caller holds.
        let outcome = unsafe { call.run(&self.code, arguments, results) };
        let staying: &[Buffer] = match staying {
            Some(staying) if outcome.is_ok() => {
                *staying = self.result.bare_buffers(results);
                staying
            }
            _ => &[],
        };
        if let Keep::InHeap(heap) = keep {
            call.swap_heap(heap);
            let mut others = heap.buffers().iter().filter(|buffer| !staying.contains(buffer));
            let fetched = others.try_for_each(|&buffer| call.fetch(buffer));
            return outcome.and(fetched).map(|()| Owners::new());
        }
        outcome?;
        let mut owners = Owners::new();
        for buffer in self.result.buffers(results) {
            // SAFETY: each returned array comes with one reference.
            owners.push(unsafe { call.keep(buffer) });
            if matches!(keep, Keep::OnHost) && !staying.contains(&buffer) {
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
        let owners = outcome.map_err(|failure| caller.exception_for(py, scan, failure))?.into_iter();
        Assembler { words: words.results(), arguments: scan.leaves(), owners, ..caller.assembler(py) }
            .value(&self.artefact.result)
    }

    fn host_arrays(&self, scan: &Scan) -> Vec<HostArray> {
        // The arrays in containers come last.
        let written = self.artefact.written.iter().chain(std::iter::repeat(&self.writes_containers));
        scan.arrays().zip(written).map(|(array, &is_written)| array.on_host(is_written)).collect()
    }
}
