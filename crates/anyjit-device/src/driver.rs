//! What a back end must do, and a device that pools the memory it gets from one.

use std::any::Any;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use anyjit_runtime::{Failure, lock};

/// The host waits now and then, so that Ctrl-C finds a queue of at most about this many launches or this long.
const MAX_QUEUED: u32 = 64;
const MAX_WAIT: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backend {
    Host,
    OpenCl,
    Cuda,
    LevelZero,
    Hip,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeviceKind {
    Cpu,
    Gpu,
    Accelerator,
}

impl Backend {
    pub const NAMES: [(&str, Self); 5] = [
        ("host", Self::Host),
        ("opencl", Self::OpenCl),
        ("cuda", Self::Cuda),
        ("level_zero", Self::LevelZero),
        ("hip", Self::Hip),
    ];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize].0
    }
}

impl DeviceKind {
    pub const NAMES: [(&str, Self); 3] =
        [("cpu", Self::Cpu), ("gpu", Self::Gpu), ("accelerator", Self::Accelerator)];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize].0
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KernelLanguage {
    Spirv,
    OpenClC,
    Ptx { architecture: u32 },
}

#[derive(Clone, Debug)]
pub struct Description {
    pub backend: Backend,
    pub kind: DeviceKind,
    /// Its number in its back end.
    pub ordinal: i32,
    pub name: String,
    pub language: KernelLanguage,
    pub has_float64: bool,
    pub has_atomics64: bool,
    pub compute_units: u32,
    /// How many float32 values one instruction of a work-item takes.
    pub vector_lanes: u32,
    pub largest_group: usize,
    pub largest_allocation: usize,
    pub memory_bytes: usize,
}

/// A driver's name for some of its device's memory.
#[derive(Clone, Copy)]
pub struct Memory {
    pub handle: usize,
    pub bytes: usize,
}

pub enum Argument {
    Memory(Memory),
    /// A word, and how many of its low bytes count.
    Scalar(u64, usize),
}

impl Argument {
    /// Its bits, and how many bytes of them count.
    pub fn word(&self) -> (u64, usize) {
        match *self {
            Self::Memory(memory) => (memory.handle as u64, size_of::<usize>()),
            Self::Scalar(word, bytes) => (word, bytes),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Sizes {
    pub global: [usize; 3],
    /// If the kernel has chosen its groups. Otherwise it skips any work-items beyond `global`.
    pub local: Option<[usize; 3]>,
}

impl Sizes {
    /// The shape of a work-group. Few shapes are chosen, because some drivers compile again for each.
    pub fn group(self, device: &Description, limit: usize, preferred: usize) -> Result<[usize; 3], Failure> {
        if let Some(local) = self.local {
            let size = local.iter().product::<usize>();
            let too_large = || {
                Failure::Device(format!(
                    "a work-group of {size} is too large: this device runs this kernel in groups of at most {limit}"
                ))
            };
            return if size <= limit { Ok(local) } else { Err(too_large()) };
        }
        let (sizes, is_cpu) = (self.global, device.kind == DeviceKind::Cpu);
        let mut room = 1 << limit.clamp(1, preferred).ilog2();
        // A small launch still gets a group for each compute unit, but a GPU runs 32 work-items as quickly as one.
        while room > if is_cpu { 1 } else { 32 }
            && room * 2 * device.compute_units as usize > sizes.iter().product()
        {
            room /= if is_cpu { 4.min(room) } else { 2 };
        }
        let mut width = room;
        while width > 1 && sizes[0].next_multiple_of(width) - sizes[0] > sizes[0] / if is_cpu { 8 } else { 2 }
        {
            width /= 2;
        }
        let height = (room / width).min(1 << sizes[1].ilog2()).min(if is_cpu { 4 } else { room });
        Ok([
            width,
            height,
            if is_cpu { 1 } else { (room / width / height).min(1 << sizes[2].ilog2()).min(64) },
        ])
    }
}

/// A kernel that a driver has built.
pub type Built = Box<dyn Any + Send + Sync>;

/// Commands run in the order that they are given. Copies return when they are done; launches do not wait.
pub trait Driver: Send + Sync {
    fn description(&self) -> &Description;
    fn allocate(&self, bytes: usize) -> Result<Memory, Failure>;
    fn free(&self, memory: Memory);
    fn upload(&self, memory: Memory, offset: usize, from: &[u8]) -> Result<(), Failure>;
    fn download(&self, memory: Memory, offset: usize, into: &mut [u8]) -> Result<(), Failure>;
    fn build(&self, code: &[u8], name: &str) -> Result<Built, Failure>;
    fn launch(&self, kernel: &Built, sizes: Sizes, arguments: &[Argument]) -> Result<(), Failure>;
    fn wait(&self) -> Result<(), Failure>;

    /// Waits for what other libraries have queued on the device.
    fn wait_for_others(&self) -> Result<(), Failure> {
        Ok(())
    }

    /// The whole of another library's allocation, if this device has one at the pointer.
    fn allocation_at(&self, _pointer: usize) -> Option<Memory> {
        None
    }
}

pub struct Device {
    driver: Box<dyn Driver>,
    pool: Mutex<Vec<Memory>>,
    queued: AtomicU32,
    /// How many launches may be queued, going by the last wait.
    allowed: AtomicU32,
    process: u32,
}

impl Device {
    pub fn new(driver: Box<dyn Driver>) -> Self {
        Self {
            driver,
            pool: Mutex::default(),
            queued: AtomicU32::new(0),
            allowed: AtomicU32::new(1),
            process: std::process::id(),
        }
    }

    pub fn description(&self) -> &Description {
        self.driver.description()
    }

    /// Drivers do not survive a `fork`.
    pub fn driver(&self) -> Result<&dyn Driver, Failure> {
        let forked = || {
            Failure::Device(
                "a device cannot be used after a fork; start the process with the \"spawn\" method".into(),
            )
        };
        if self.process == std::process::id() { Ok(&*self.driver) } else { Err(forked()) }
    }

    pub fn allocate(&self, bytes: usize) -> Result<Memory, Failure> {
        if bytes > self.description().largest_allocation {
            return Err(Failure::OutOfDeviceMemory);
        }
        let (driver, bytes, mut pool) =
            (self.driver()?, bytes.max(1).next_multiple_of(256), lock(&self.pool));
        if let Some(at) = pool.iter().rposition(|memory| memory.bytes == bytes) {
            return Ok(pool.remove(at));
        }
        driver.allocate(bytes).or_else(|_| {
            pool.drain(..).for_each(|memory| driver.free(memory));
            driver.allocate(bytes)
        })
    }

    /// Kernels that are still queued may use it, since any later use is queued behind them.
    pub fn recycle(&self, memory: Memory) {
        let Ok(driver) = self.driver() else { return };
        let (about, mut pool) = (self.description(), lock(&self.pool));
        let limit = if about.kind == DeviceKind::Cpu { 512 << 20 } else { about.memory_bytes / 8 };
        pool.push(memory);
        while pool.len() > 64 || pool.iter().map(|memory| memory.bytes).sum::<usize>() > limit {
            driver.free(pool.remove(0));
        }
    }

    /// Nothing is known of how long a new kernel takes, so the queue starts short again.
    pub(crate) fn note_launch(&self, is_new: bool) -> Result<(), Failure> {
        let allowed = if is_new { 1 } else { self.allowed.load(Ordering::Relaxed) };
        if self.queued.fetch_add(1, Ordering::Relaxed) + 1 < allowed {
            return Ok(());
        }
        let began = Instant::now();
        self.driver.wait()?;
        let fitting = f64::from(allowed) * MAX_WAIT.div_duration_f64(began.elapsed());
        self.allowed.store((fitting as u32).clamp(1, MAX_QUEUED.min(4 * allowed)), Ordering::Relaxed);
        self.queued.store(0, Ordering::Relaxed);
        Ok(())
    }
}
