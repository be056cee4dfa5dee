//! What a back end must do, and a device that pools the memory it gets from one.

use std::any::Any;
use std::sync::Mutex;

use anyjit_runtime::{Failure, lock};

/// The most memory that is kept for later calls.
const MAX_POOLED_BYTES: usize = 256 << 20;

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
}

#[derive(Clone, Debug)]
pub struct Description {
    pub backend: Backend,
    pub kind: DeviceKind,
    pub name: String,
    pub language: KernelLanguage,
    pub has_float64: bool,
    pub compute_units: u32,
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
    /// Runs at least `sizes` work-items.
    fn launch(&self, kernel: &Built, sizes: [usize; 3], arguments: &[Argument]) -> Result<(), Failure>;
    fn wait(&self) -> Result<(), Failure>;
}

pub struct Device {
    pub(crate) driver: Box<dyn Driver>,
    pool: Mutex<Vec<Memory>>,
    /// Drivers do not survive a `fork`.
    pub(crate) process: u32,
}

impl Device {
    pub fn new(driver: Box<dyn Driver>) -> Self {
        Self { driver, pool: Mutex::default(), process: std::process::id() }
    }

    pub fn description(&self) -> &Description {
        self.driver.description()
    }

    pub(crate) fn allocate(&self, bytes: usize) -> Result<Memory, Failure> {
        let (bytes, mut pool) = (bytes.max(1).next_multiple_of(256), lock(&self.pool));
        if let Some(at) = pool.iter().rposition(|memory| memory.bytes == bytes) {
            return Ok(pool.remove(at));
        }
        self.driver.allocate(bytes).or_else(|_| {
            pool.drain(..).for_each(|memory| self.driver.free(memory));
            self.driver.allocate(bytes)
        })
    }

    /// Kernels that are still queued may use it, since any later use is queued behind them.
    pub(crate) fn recycle(&self, memory: Memory) {
        let mut pool = lock(&self.pool);
        pool.push(memory);
        while pool.len() > 64 || pool.iter().map(|memory| memory.bytes).sum::<usize>() > MAX_POOLED_BYTES {
            self.driver.free(pool.remove(0));
        }
    }
}
