//! One call's use of a device: its launches, and the copies that they and the host's code need.

use std::ops::Range;
use std::sync::OnceLock;

use anyjit_runtime::{Accelerator, Buffer, Embedder, Failure};
use rustc_hash::FxHashMap;

use crate::driver::{Argument, Built, Memory, Sizes};
use crate::mirror::{Mirror, Resident};
use crate::{Description, Device, DeviceKind, HostArray, KernelLanguage};

const MAX_SCRATCH_BYTES: u64 = 256 << 20;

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
}

/// What a kernel does with one of its pointers.
pub struct Binding {
    pub element_bytes: usize,
    pub writes: bool,
    pub replaces: bool,
}

/// A kernel's state is two `uint32` flags, for the failing site plus one and for the count of words
/// printed, and then words: a failure's payload, and printed lines as site, length and payload.
#[derive(Clone, Copy)]
pub struct StateLayout {
    pub first_printed_word: usize,
    pub print_capacity: usize,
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

    /// Runs a kernel that may fail or print, and passes on what it reports.
    fn run_and_listen(
        &self,
        layout: StateLayout,
        state: [Memory; 2],
        run: impl FnOnce() -> Result<(), Failure>,
        embedder: &dyn Embedder,
    ) -> Result<(), Failure> {
        let (driver, mut flags) = (self.device.driver()?, [0; 8]);
        driver.upload(state[0], 0, &flags)?;
        run()?;
        driver.download(state[0], 0, &mut flags)?;
        let (failure, printed) =
            (u64::from_le_bytes(flags) as u32, (u64::from_le_bytes(flags) >> 32) as usize);
        if printed > layout.print_capacity {
            return Err(Failure::Device(format!(
                "one region printed more than the {} MB that it has room for",
                (layout.print_capacity * 8) >> 20
            )));
        }
        if failure == 0 && printed == 0 {
            return Ok(());
        }
        let mut bytes = vec![0; 8 * (layout.first_printed_word + printed)];
        driver.download(state[1], 0, &mut bytes)?;
        let mut payload: Vec<u64> =
            bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)).collect();
        let lines = payload.split_off(layout.first_printed_word);
        let mut lines = &lines[..];
        while let Some(&[site, length]) = lines.split_off(..2) {
            if !lines.split_off(..length as usize).is_some_and(|line| embedder.print(site as u32, line)) {
                return Err(Failure::Stopped);
            }
        }
        failure.checked_sub(1).map_or(Ok(()), |site| Err(Failure::Raised { site, payload }))
    }
}

impl Accelerator for Session<'_> {
    fn launch(&mut self, kernel: usize, words: &[u64], embedder: &dyn Embedder) -> Result<(), Failure> {
        let (device, kernel) = (self.device, &self.kernels[kernel]);
        let (sizes, words) = words.split_first_chunk::<6>().expect("a launch begins with its sizes");
        if sizes[..3].iter().any(|&size| size as i64 <= 0) {
            return Ok(());
        }
        let is_new = kernel.built.get().is_none();
        let built = match kernel.built.get() {
            Some(built) => built,
            None => device
                .driver()?
                .build(&kernel.code, kernel.name)
                .map(|built| kernel.built.get_or_init(|| built))?,
        };
        let (pointers, scalars) = words.split_at(4 * kernel.bindings.len());
        let pointers = || {
            pointers
                .as_chunks::<4>()
                .0
                .iter()
                .map(|words| words.map(|word| word as usize))
                .zip(&kernel.bindings)
        };
        let mut arguments = Vec::new();
        for ([address, buffer, low, high], binding) in pointers() {
            let (mirror, counters) = self.mirror(Buffer(buffer));
            let offset = mirror.offset(address) as isize / binding.element_bytes as isize;
            arguments.extend([
                Argument::Memory(mirror.bind(device, low..high, binding.replaces, counters)?),
                Argument::Scalar(offset as u64, 8),
            ]);
        }
        arguments
            .extend(scalars.iter().zip(&kernel.scalars).map(|(&word, &bytes)| Argument::Scalar(word, bytes)));
        let [global, local] = [0, 3].map(|first| [0, 1, 2].map(|at| sizes[first + at] as usize));
        let (sizes, mut has_run) = (Sizes { global, local: (local[0] > 0).then_some(local) }, false);
        let mut run = |arguments: &[Argument]| {
            device.driver()?.launch(built, sizes, arguments).inspect(|()| has_run = true)
        };
        let outcome = match kernel.state {
            None => run(&arguments),
            Some(layout) => {
                let words = device.allocate(8 * (layout.first_printed_word + layout.print_capacity))?;
                let state = [device.allocate(8).inspect_err(|_| device.recycle(words))?, words];
                arguments.extend(
                    state.into_iter().flat_map(|memory| [Argument::Memory(memory), Argument::Scalar(0, 8)]),
                );
                let outcome = self.run_and_listen(layout, state, || run(&arguments), embedder);
                state.into_iter().for_each(|memory| device.recycle(memory));
                outcome
            }
        };
        for ([_, buffer, low, high], _) in pointers().filter(|(_, binding)| binding.writes && has_run) {
            self.mirror(Buffer(buffer)).0.written_on_device(low..high);
        }
        self.counters.kernel_launches += u64::from(has_run);
        outcome.and_then(|()| device.note_launch(is_new))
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

    fn workers(&self, iterations: u64, scratch_bytes: u64) -> u64 {
        let about = self.device.description();
        let per_unit = if about.kind == DeviceKind::Cpu { 32 * self.lanes() } else { 1024 };
        let room = (about.largest_allocation as u64 / 4).min(MAX_SCRATCH_BYTES) / scratch_bytes.max(1);
        iterations.min(u64::from(about.compute_units) * per_unit).min(room).max(1)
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
