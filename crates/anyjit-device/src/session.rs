//! One call's use of a device: its launches, and the copies that they and the host's code need.

use std::ops::Range;
use std::sync::OnceLock;
use std::time::Instant;

use anyjit_runtime::{Accelerator, Buffer, Embedder, Failure};
use rustc_hash::FxHashMap;

use crate::driver::{Argument, Built};
use crate::launch::{Pace, Sizes, Slices, slices_for};
use crate::mirror::{Mirror, Resident};
use crate::signals::{State, StateLayout};
use crate::{Description, Device, DeviceKind, HostArray, KernelLanguage};

const MAX_SCRATCH_BYTES: u64 = 256 << 20;
/// Each worker leaves totals, which take memory too.
const MAX_WORKERS: u64 = 1 << 22;

#[derive(Clone, Copy, Default)]
pub struct Counters {
    pub kernel_launches: u64,
    pub bytes_to_device: u64,
    pub bytes_from_device: u64,
}

/// A kernel for one device. It is built when it is first launched.
pub struct Kernel {
    pub code: Vec<u8>,
    pub name: &'static str,
    pub bindings: Vec<Binding>,
    /// The size of each scalar parameter.
    pub scalars: Vec<usize>,
    /// If it can fail or print.
    pub state: Option<StateLayout>,
    pub built: OnceLock<Built>,
    pub pace: Pace,
}

/// What a kernel does with one of its pointers.
pub struct Binding {
    pub element_bytes: usize,
    pub writes: bool,
    pub replaces: bool,
}

/// One of a launch's pointers.
struct Pointer {
    address: usize,
    buffer: Buffer,
    /// The addresses that the kernel may reach through it.
    reach: Range<usize>,
}

pub struct Session<'a> {
    device: &'a Device,
    kernels: &'a [Kernel],
    /// Arguments that overlap share a mirror, which is filed under the first of them.
    leaders: Vec<Buffer>,
    mirrors: FxHashMap<Buffer, Mirror>,
    pub counters: Counters,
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
        let span_of = |at: usize| {
            arrays[at].resident.as_ref().map_or_else(|| arrays[at].span(), |resident| resident.shadow.clone())
        };
        let mut order: Vec<usize> = (0..arrays.len()).collect();
        order.sort_by_key(|&at| span_of(at).start);
        let (mut groups, mut leaders) =
            (Vec::<(Buffer, Range<usize>, Vec<HostArray>)>::new(), vec![Buffer(0); arrays.len()]);
        for at in order {
            let span = span_of(at);
            if groups.last().is_none_or(|group| group.1.end <= span.start) {
                groups.push((Buffer::of_argument(at), span.clone(), Vec::new()));
            }
            let (leader, whole, members) = groups.last_mut().expect("there is a group by now");
            (leaders[at], whole.end) = (*leader, whole.end.max(span.end));
            members.push(arrays[at].clone());
        }
        let mirrors = groups
            .into_iter()
            .map(|(leader, span, members)| (leader, Mirror::of_arguments(span, members)))
            .collect();
        Ok(Self { device, kernels, leaders, mirrors, counters: Counters::default() })
    }

    /// Brings each argument up to date where it lives.
    pub fn finish(&mut self) -> Result<(), Failure> {
        let (device, mut outcome) = (self.device, Ok(()));
        for at in 0..self.leaders.len() {
            let (mirror, counters) = self.mirror(Buffer::of_argument(at));
            let own = if mirror.is_resident {
                mirror.flush(device, counters).map(drop)
            } else {
                mirror.fetch(device, 0..usize::MAX, false, counters)
            };
            outcome = outcome.and(own);
        }
        outcome
    }

    /// Leaves an allocation on the device, and hands its memory over. Gives none the second time.
    pub fn export(&mut self, buffer: Buffer) -> Result<Option<Resident>, Failure> {
        let (device, (mirror, counters)) = (self.device, self.mirror(buffer));
        if mirror.is_resident || buffer.argument().is_some() {
            return Ok(None);
        }
        let resident = mirror.flush(device, counters)?;
        mirror.is_resident = true;
        Ok(Some(resident))
    }

    fn mirror(&mut self, buffer: Buffer) -> (&mut Mirror, &mut Counters) {
        let buffer = buffer.argument().map_or(buffer, |at| self.leaders[at]);
        // SAFETY: the session's maker vouched for the buffers, and arguments already have mirrors.
        let blank = || Mirror::blank(unsafe { buffer.addresses() }.unwrap_or_default());
        (self.mirrors.entry(buffer).or_insert_with(blank), &mut self.counters)
    }

    /// Makes what a pointer reaches current on the device, and gives the buffer and offset that stand for it.
    fn bind(&mut self, pointer: Pointer, binding: &Binding) -> Result<[Argument; 2], Failure> {
        let (device, (mirror, counters)) = (self.device, self.mirror(pointer.buffer));
        let offset = mirror.offset(pointer.address) as isize / binding.element_bytes as isize;
        let memory = mirror.bind(device, pointer.reach, binding.replaces, counters)?;
        Ok([Argument::Memory(memory), Argument::Scalar(offset as u64, 8)])
    }

    /// Runs the slices that follow a launch's first, and looks for Ctrl-C before each.
    fn run_rest(
        &self,
        kernel: &Kernel,
        mut slices: Slices,
        arguments: &[Argument],
        embedder: &dyn Embedder,
    ) -> Result<(), Failure> {
        let (driver, built) = (self.device.driver()?, kernel.built(self.device)?);
        let mut pace = Some(&kernel.pace);
        while !slices.are_done() {
            let began = Instant::now();
            driver.wait()?;
            slices.note_time(began.elapsed());
            pace.take().inspect(|pace| pace.note_first_slice(began.elapsed()));
            if !embedder.check_signals() {
                return Err(Failure::Stopped);
            }
            driver.launch(built, slices.next(), arguments)?;
        }
        Ok(())
    }
}

impl Kernel {
    fn built(&self, device: &Device) -> Result<&Built, Failure> {
        match self.built.get() {
            Some(built) => Ok(built),
            None => {
                device.driver()?.build(&self.code, self.name).map(|built| self.built.get_or_init(|| built))
            }
        }
    }

    /// Takes apart the words of a launch. With no work-items there are no sizes.
    fn read<'w>(
        &self,
        words: &'w [u64],
    ) -> (Option<Sizes>, impl Iterator<Item = Pointer> + Clone, &'w [u64]) {
        let ([x, y, z, local @ .., work], words) =
            words.split_first_chunk::<7>().expect("a launch begins with its sizes");
        let (global, local) = ([x, y, z].map(|&size| size as usize), local.map(|size| size as usize));
        let sizes = Sizes { global, local: (local[0] > 0).then_some(local), work: *work };
        let (pointers, scalars) = words.split_at(4 * self.bindings.len());
        let pointers = pointers.as_chunks::<4>().0.iter().map(|words| {
            let [address, buffer, low, high] = words.map(|word| word as usize);
            Pointer { address, buffer: Buffer(buffer), reach: low..high }
        });
        (global.iter().all(|&size| size as isize > 0).then_some(sizes), pointers, scalars)
    }
}

impl Accelerator for Session<'_> {
    fn launch(&mut self, kernel: usize, words: &[u64], embedder: &dyn Embedder) -> Result<(), Failure> {
        let (device, kernel) = (self.device, &self.kernels[kernel]);
        let (Some(sizes), pointers, scalars) = kernel.read(words) else { return Ok(()) };
        let (is_new, built) = (kernel.built.get().is_none(), kernel.built(device)?);
        let mut slices = Slices::of(kernel.pace.correct(sizes), device.description(), built.group_limit)?;

        let mut arguments = Vec::new();
        for (pointer, binding) in pointers.clone().zip(&kernel.bindings) {
            arguments.extend(self.bind(pointer, binding)?);
        }
        arguments
            .extend(scalars.iter().zip(&kernel.scalars).map(|(&word, &bytes)| Argument::Scalar(word, bytes)));
        let state = kernel.state.map(|layout| State::new(device, layout)).transpose()?;
        arguments.extend(state.iter().flat_map(State::arguments));

        device.driver()?.launch(built, slices.next(), &arguments)?;
        self.counters.kernel_launches += 1;
        let outcome = self.run_rest(kernel, slices, &arguments, embedder);
        for (pointer, binding) in pointers.zip(&kernel.bindings) {
            // What was to be replaced was not uploaded, so it is worth nothing until all of it has been.
            if binding.writes && (outcome.is_ok() || !binding.replaces) {
                self.mirror(pointer.buffer).0.written_on_device(pointer.reach);
            }
        }
        outcome?;
        state.iter().try_for_each(|state| state.listen(embedder))?;
        device.note_launch(is_new)
    }

    fn fetch(
        &mut self,
        buffer: Buffer,
        range: Range<usize>,
        writes: bool,
        replaces: bool,
    ) -> Result<(), Failure> {
        let (device, (mirror, counters)) = (self.device, self.mirror(buffer));
        mirror.fetch(device, range.clone(), replaces, counters)?;
        if writes {
            mirror.written_on_host(range);
        }
        Ok(())
    }

    fn forget(&mut self, buffer: Buffer) {
        self.mirrors
            .remove(&buffer)
            .and_then(|mirror| mirror.memory)
            .into_iter()
            .for_each(|memory| self.device.recycle(memory));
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
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        self.mirrors
            .values()
            .filter(|mirror| !mirror.is_resident)
            .filter_map(|mirror| mirror.memory)
            .for_each(|memory| self.device.recycle(memory));
    }
}
