//! One call's use of a device: its launches, and the copies that they and the host's code need.

use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use anyjit_runtime::{Accelerator, Buffer, Embedder, Failure};
use rustc_hash::FxHashMap;

use crate::driver::Argument;
use crate::kernel::{Kernel, Launch, Pointer};
use crate::launch::{Slices, slices_for};
use crate::mirror::{Mirror, Stores};
use crate::reentrant_lock::{Guard, ReentrantLock};
use crate::signals::State;
use crate::{Activity, Description, Device, DeviceKind, HostArray, Kept, KernelLanguage, Ledger, Resident};

const MAX_SCRATCH_BYTES: u64 = 256 << 20;
/// Each worker leaves its accumulators, which take memory too.
const MAX_WORKERS: u64 = 1 << 22;
/// About how many simple operations the host does in the time that a launch takes.
const WORK_OF_A_LAUNCH: u64 = 250_000;

pub struct Session<'a> {
    device: &'a Device,
    kernels: &'a [Kernel],
    /// Arguments that overlap share a mirror, which is filed under the first of them.
    leaders: Vec<Buffer>,
    mirrors: FxHashMap<Buffer, Mirror>,
    /// Those of the resident arguments, in the order of their addresses so that calls cannot deadlock.
    locks: Vec<Arc<ReentrantLock>>,
    guards: Option<Vec<Guard>>,
    /// That of the latest launches, until it is read.
    state: Option<State<'a>>,
    /// The dynamic local memory of the next launch.
    local_bytes: usize,
    pub ledger: Ledger,
    /// No region may stay on the host for its cost.
    pub is_strict: bool,
}

impl<'a> Session<'a> {
    /// # Safety
    /// The arrays must stay valid until the session is dropped, and every buffer that is passed to it must
    /// be one of them or a live allocation.
    pub unsafe fn new(
        device: &'a Device,
        kernels: &'a [Kernel],
        arrays: &[HostArray],
    ) -> Result<Self, Failure> {
        device.driver()?;
        let mut order: Vec<usize> = (0..arrays.len()).collect();
        order.sort_by_key(|&at| arrays[at].mirrored().start);
        let mut groups = Vec::<(Buffer, Range<usize>, Vec<&HostArray>)>::new();
        let mut leaders = vec![Buffer(0); arrays.len()];
        for at in order {
            let span = arrays[at].mirrored();
            if groups.last().is_none_or(|group| group.1.end <= span.start) {
                groups.push((Buffer::of_argument(at), span.clone(), Vec::new()));
            }
            let (leader, whole, members) = groups.last_mut().expect("there is a group by now");
            leaders[at] = *leader;
            whole.end = whole.end.max(span.end);
            members.push(&arrays[at]);
        }
        let has_partial_stores =
            kernels.iter().flat_map(|kernel| &kernel.bindings).any(|binding| binding.writes_part);
        let mut mirrors = FxHashMap::default();
        let mut locks = Vec::new();
        for (leader, span, members) in groups {
            locks.extend(members[0].resident.as_ref().map(|resident| resident.lock.clone()));
            mirrors.insert(leader, Mirror::of_arguments(span, &members, has_partial_stores));
        }
        Ok(Self {
            device,
            kernels,
            leaders,
            mirrors,
            locks,
            guards: None,
            state: None,
            local_bytes: 0,
            ledger: Ledger::default(),
            is_strict: false,
        })
    }

    /// Goes on with the mirrors that earlier sessions have kept, each as an argument's. It comes before any other use.
    ///
    /// # Safety
    /// Their arrays must stay valid until the session is dropped.
    pub unsafe fn resume(&mut self, all: Vec<Kept>) -> Result<(), Failure> {
        let mut outcome = Ok(());
        for mut kept in all {
            let span = kept.span();
            let spans = self.mirrors.iter().map(|(&leader, mirror)| (leader, mirror.span()));
            let met: Vec<_> =
                spans.filter(|(_, own)| own.start.max(span.start) < own.end.min(span.end)).collect();
            if met.iter().any(|(_, own)| own.start < span.start || span.end < own.end) {
                // SAFETY: the caller vouches for the array.
                outcome = outcome.and(unsafe { kept.hand_back(self.device, &mut self.ledger) });
                continue;
            }
            let leader = Buffer::of_argument(self.leaders.len());
            for (old, _) in met {
                if let Some(blank) = self.mirrors.remove(&old) {
                    kept.mirror.take_place_of(&blank);
                }
                self.leaders.iter_mut().filter(|own| **own == old).for_each(|own| *own = leader);
            }
            self.leaders.push(leader);
            self.mirrors.insert(leader, kept.mirror);
        }
        outcome
    }

    /// Takes out the mirrors of the NumPy arguments and of these allocations, if they have memory on the device.
    pub fn keep(&mut self, results: &[Buffer]) -> Vec<Kept> {
        let is_kept = |buffer: &Buffer, mirror: &mut Mirror| {
            mirror.memory.is_some()
                && !mirror.is_resident
                && (buffer.argument().is_some() || results.contains(buffer))
        };
        let mut all = Vec::new();
        for (buffer, mut mirror) in self.mirrors.extract_if(is_kept) {
            // The number means nothing to another program.
            mirror.kernel = None;
            all.push(Kept { mirror, is_new: buffer.argument().is_none() });
        }
        all
    }

    /// Leaves an allocation on the device, and hands its memory over. Gives none the second time.
    pub fn export(&mut self, buffer: Buffer) -> Result<Option<Resident>, Failure> {
        let device = self.device;
        let (mirror, ledger) = self.mirror(buffer);
        if mirror.is_resident || buffer.argument().is_some() {
            return Ok(None);
        }
        mirror.export(device, ledger).map(Some)
    }

    /// Gives the failure of a launch that the host did not wait for, if there was one.
    pub fn check_launches(&mut self) -> Result<(), Failure> {
        match self.state.take_if(|state| state.has_unread()) {
            Some(state) => state.read()?.into_outcome(),
            None => Ok(()),
        }
    }

    /// Whether the mirrors would be wrong about an argument if this launch's guard stopped it.
    fn must_run(&mut self, pointers: &[Pointer]) -> bool {
        pointers.iter().any(|pointer| {
            matches!(pointer.stores, Stores::All | Stores::Replaces)
                && pointer.buffer.argument().is_some()
                && !self.mirror(pointer.buffer).0.outlasts_a_skipped_launch(pointer.reach.clone())
        })
    }

    fn mirror(&mut self, buffer: Buffer) -> (&mut Mirror, &mut Ledger) {
        let buffer = buffer.argument().map_or(buffer, |at| self.leaders[at]);
        // SAFETY: the session's maker vouched for the buffers, and arguments already have mirrors.
        let blank = || Mirror::blank(unsafe { buffer.addresses() }.unwrap_or_default());
        (self.mirrors.entry(buffer).or_insert_with(blank), &mut self.ledger)
    }

    fn lock_residents(&mut self) {
        if self.guards.is_none() {
            self.guards = Some(self.locks.iter().filter_map(ReentrantLock::acquire).collect());
        }
    }

    /// Hands back the arguments that live on the device, or else the others. It goes on after a failure.
    fn hand_back(&mut self, residents: bool) -> Result<(), Failure> {
        let mut outcome = Ok(());
        for (buffer, mirror) in &mut self.mirrors {
            if buffer.argument().is_some() && mirror.is_resident == residents {
                outcome = outcome.and(mirror.hand_back(self.device, &mut self.ledger));
            }
        }
        outcome
    }

    /// Makes what a pointer reaches current on the device, and gives the buffer and offset that stand for it.
    fn bind(&mut self, kernel: usize, pointer: &Pointer) -> Result<[Argument; 2], Failure> {
        let device = self.device;
        let (mirror, ledger) = self.mirror(pointer.buffer);
        mirror.kernel = Some(kernel);
        let offset = mirror.offset(pointer.address) as isize / pointer.element_bytes as isize;
        let memory = mirror.bind(device, pointer.reach.clone(), pointer.stores, ledger)?;
        Ok([Argument::Memory(memory), Argument::Scalar(offset as u64, 8)])
    }
}

/// Runs the slices that follow a launch's first, and looks for Ctrl-C before each.
fn run_rest(
    device: &Device,
    kernel: &Kernel,
    mut slices: Slices,
    arguments: &[Argument],
    embedder: &dyn Embedder,
) -> Result<(), Failure> {
    let driver = device.driver()?;
    let built = kernel.built(device)?;
    let mut pace = Some(&kernel.pace);
    while !slices.are_done() {
        let began = Instant::now();
        driver.wait()?;
        slices.note_time(began.elapsed());
        if let Some(pace) = pace.take() {
            pace.note_first_slice(began.elapsed());
        }
        if !embedder.check_signals() {
            return Err(Failure::Stopped);
        }
        driver.launch(built, slices.next(), arguments)?;
    }
    Ok(())
}

impl Accelerator for Session<'_> {
    fn launch(&mut self, number: usize, words: &[u64], embedder: &dyn Embedder) -> Result<(), Failure> {
        let device = self.device;
        let kernel = &self.kernels[number];
        let Some(Launch { sizes, mut pointers, scalars }) = kernel.read(words) else { return Ok(()) };
        let is_new = kernel.built.get().is_none();
        let built = kernel.built(device)?;
        let mut slices = Slices::of(kernel.pace.correct(sizes), device.description(), built)?;
        let first = slices.next();
        // OpenCL takes no size of 0.
        let local_bytes = kernel.has_dynamic_local_memory.then_some(self.local_bytes.max(size_of::<u64>()));
        kernel.check_local_memory(device.description(), local_bytes.unwrap_or(0))?;

        self.lock_residents();
        let is_full = self.state.as_ref().is_some_and(State::is_full);
        if is_full || self.state.is_some() && self.must_run(&pointers) {
            self.check_launches()?;
        }
        let mut arguments = Vec::new();
        for pointer in &mut pointers {
            // Ctrl-C may come between two slices.
            if pointer.stores == Stores::All && !slices.are_done() {
                pointer.stores = Stores::Some(pointer.element_bytes);
            }
            arguments.extend(self.bind(number, pointer)?);
        }
        arguments
            .extend(scalars.iter().zip(&kernel.scalars).map(|(&word, &bytes)| Argument::Scalar(word, bytes)));
        if let Some(layout) = kernel.state {
            let state = match &mut self.state {
                Some(state) => state,
                none => none.insert(State::new(device, layout)?),
            };
            arguments.extend(state.arguments());
            if layout.may_fail || !layout.has_guard {
                state.take_flags();
            }
        }
        arguments.extend(local_bytes.map(Argument::Local));

        let outcome = self.ledger.timed(device, (Some(number), Activity::Kernel), 0, || {
            device.retrying(|driver| driver.launch(built, first, &arguments))?;
            Ok(run_rest(device, kernel, slices, &arguments, embedder))
        })?;
        self.ledger.counters.kernel_launches += 1;
        for pointer in pointers {
            // What was to be replaced was not uploaded, so it is worth nothing until all of it has been.
            if outcome.is_ok() || pointer.stores != Stores::Replaces {
                self.mirror(pointer.buffer).0.written_on_device(pointer.reach, pointer.stores);
            }
        }
        outcome?;
        if let Some(state) = self.state.take_if(|_| kernel.state.is_some_and(|layout| !layout.has_guard)) {
            let report = state.read()?;
            if report.has_lines() {
                self.prepare_to_print(embedder)?;
            }
            report.deliver(embedder)?;
        }
        device.note_launch(is_new)
    }

    fn fetch(
        &mut self,
        buffer: Buffer,
        range: Range<usize>,
        writes: bool,
        replaces: bool,
    ) -> Result<(), Failure> {
        self.check_launches()?;
        // Memory behind a C pointer has no buffer, but may be any argument's.
        if buffer == Buffer(0) {
            for argument in (0..self.leaders.len()).map(Buffer::of_argument) {
                self.fetch(argument, range.clone(), writes, replaces)?;
            }
            return Ok(());
        }
        self.lock_residents();
        let device = self.device;
        let (mirror, ledger) = self.mirror(buffer);
        mirror.fetch(device, range.clone(), replaces, ledger)?;
        if writes {
            mirror.written_on_host(range);
        }
        Ok(())
    }

    fn sync_arguments(&mut self) -> Result<(), Failure> {
        let on_host = self.hand_back(false);
        let on_device = self.hand_back(true);
        self.guards = None;
        on_host.and(on_device)
    }

    fn prepare_to_print(&mut self, embedder: &dyn Embedder) -> Result<(), Failure> {
        if embedder.print_runs_user_code() { self.hand_back(false) } else { Ok(()) }
    }

    fn forget(&mut self, buffer: Buffer) {
        if let Some(memory) = self.mirrors.remove(&buffer).and_then(|mirror| mirror.memory) {
            self.device.recycle(memory);
        }
    }

    fn workers(&self, iterations: u64, scratch_bytes: u64, work: u64) -> u64 {
        let about = self.device.description();
        let per_unit = if about.kind == DeviceKind::Cpu { 32 * self.lanes() } else { 1024 };
        let room = (about.largest_allocation as u64 / 4).min(MAX_SCRATCH_BYTES) / scratch_bytes.max(1);
        // A long region gets enough to fill the device in each of its slices.
        let wanted = (u64::from(about.compute_units) * per_unit).saturating_mul(slices_for(work, about));
        iterations.min(wanted).min(MAX_WORKERS).min(room).max(1)
    }

    fn lanes(&self) -> u64 {
        match self.device.description() {
            // Intel's runtime runs a group's work-items as vector lanes, even through loops. PoCL does not.
            Description { kind: DeviceKind::Cpu, language: KernelLanguage::Spirv, vector_lanes, .. } => {
                (*vector_lanes).max(1).into()
            }
            Description { kind: DeviceKind::Cpu, .. } => 1,
            _ => 256,
        }
    }

    fn least_work(&self) -> u64 {
        if self.is_strict { 0 } else { WORK_OF_A_LAUNCH }
    }

    fn set_local_bytes(&mut self, bytes: usize) {
        self.local_bytes = bytes;
    }

    fn group_limit(&self) -> u64 {
        let grouped = self.kernels.iter().filter(|kernel| kernel.has_groups);
        let limits = grouped.map(|kernel| kernel.built(self.device).map_or(0, |built| built.group_limit));
        limits.fold(self.device.description().largest_group, usize::min) as u64
    }
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        for mirror in self.mirrors.values() {
            if !mirror.is_resident
                && let Some(memory) = mirror.memory
            {
                self.device.recycle(memory);
            }
        }
    }
}
