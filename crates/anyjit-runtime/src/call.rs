//! One run of compiled code, and what it may ask of the program around it.

use std::cell::Cell;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::thread::{self, ThreadId};

use crate::memory::{Buffer, Heap, Owned};
use crate::{Code, Twister, attention, lock, random};

/// The most calls that a traceback lists, which is as deep as Python goes by default.
const MAX_CALLERS: usize = 1000;

thread_local! {
    /// The innermost call with a device that this thread is running.
    static WITH_DEVICE: Cell<*const Call<'static>> = const { Cell::new(std::ptr::null()) };
}

#[derive(Debug, PartialEq)]
pub enum Failure {
    /// A check failed. The compiler knows what the site raises, and what the words mean.
    Raised {
        site: u32,
        payload: Vec<u64>,
        /// The sites of the calls that it has come back through, innermost first.
        callers: Vec<u32>,
    },
    OutOfMemory {
        bytes: usize,
    },
    OutOfDeviceMemory,
    /// An array's size does not fit in an address.
    TooBig,
    TooDeep,
    /// This is the child of a `fork`, which lost the threads that were at work on a region.
    Forked,
    /// The embedder said to stop, and knows why.
    Stopped,
    Device(String),
    /// A launch asks for more than the device has.
    PastDeviceLimit(String),
}

/// The program that made the call. Its first two methods say whether to go on.
pub trait Embedder: Sync {
    fn print(&self, site: u32, payload: &[u64]) -> bool;
    fn check_signals(&self) -> bool;
    /// Whether printing may run code that looks at the call's arguments.
    fn print_runs_user_code(&self) -> bool;

    /// Lets `action` change the state of `np.random` for stream 0, or of `random` for 1. Says whether it could.
    fn with_generator(&self, _stream: usize, _action: &mut dyn FnMut(&mut Twister)) -> bool {
        false
    }

    /// Sets whether `check_signals` holds one exception back and goes on. Says whether to go on, which it must not
    /// if one is then left with nothing to take it.
    fn defer_signals(&self, _defers: bool) -> bool {
        true
    }

    /// Takes the exception that has been held back, and says whether there was one.
    fn take_interruption(&self) -> bool {
        false
    }

    /// Whether the one that was last taken is of the classes that a site reports.
    fn interruption_is(&self, _site: u32) -> bool {
        false
    }

    /// A bit for each serial random stream that the program's regions stand in for.
    fn region_streams(&self) -> u8 {
        0
    }
}

/// A device, for the length of one call. Ranges are of host addresses.
pub trait Accelerator: Send {
    fn launch(&mut self, kernel: usize, words: &[u64], embedder: &dyn Embedder) -> Result<(), Failure>;
    fn fetch(
        &mut self,
        buffer: Buffer,
        range: Range<usize>,
        writes: bool,
        replaces: bool,
    ) -> Result<(), Failure>;
    /// Brings each argument up to date where it lives, for code outside the call to read and change.
    fn sync_arguments(&mut self) -> Result<(), Failure>;
    /// Does so for the arguments that live on the host, if printing may look at them.
    fn prepare_to_print(&mut self, embedder: &dyn Embedder) -> Result<(), Failure>;
    /// The buffer is about to be freed.
    fn forget(&mut self, buffer: Buffer);
    /// How many work-items should share this many iterations, if each needs this much memory of its own.
    fn workers(&self, iterations: u64, scratch_bytes: u64, work: u64) -> u64;
    /// How many neighbouring work-items should take neighbouring iterations.
    fn lanes(&self) -> u64;
    /// The largest group that each of the kernels that choose their groups can run in.
    fn group_limit(&self) -> u64;
    /// A region with less work than this may stay on the host.
    fn least_work(&self) -> u64;
    /// Sizes the dynamic local memory of the next launch.
    fn set_local_bytes(&mut self, bytes: usize);
}

const _: () = assert!(std::mem::offset_of!(Call, attention) == 0);

#[repr(C)]
pub struct Call<'a> {
    /// Compiled code reads this field, and polls when what it points to is not 0.
    attention: *const AtomicU32,
    own_attention: AtomicU32,
    has_failed: AtomicBool,
    /// Whether it has borrowed from one of the interpreter's random generators.
    has_borrowed: AtomicBool,
    /// Whether signals must wait.
    pub(crate) holds_signals: AtomicBool,
    /// The first failure, and the thread that is carrying it up.
    failure: Mutex<Option<(Failure, ThreadId)>>,
    /// For a part of another call, whether it should stop.
    is_cancelled: Option<&'a (dyn Fn() -> bool + Sync)>,
    pub(crate) heap: Mutex<Heap>,
    pub(crate) embedder: &'a dyn Embedder,
    pub(crate) device: Option<Mutex<&'a mut dyn Accelerator>>,
}

// SAFETY: `attention` points to an atomic that outlives every use, and the other fields are `Sync`.
unsafe impl Sync for Call<'_> {}
// SAFETY: `attention` is set afresh by each run, so the value may move between runs.
unsafe impl Send for Call<'_> {}

impl<'a> Call<'a> {
    pub fn new(embedder: &'a dyn Embedder, device: Option<&'a mut dyn Accelerator>) -> Self {
        Self {
            attention: std::ptr::null(),
            own_attention: AtomicU32::new(0),
            has_failed: AtomicBool::new(false),
            has_borrowed: AtomicBool::new(false),
            holds_signals: AtomicBool::new(false),
            failure: Mutex::new(None),
            is_cancelled: None,
            heap: Mutex::default(),
            embedder,
            device: device.map(Mutex::new),
        }
    }

    /// A call for some iterations of a region, with a failure and a heap of its own, and no device.
    pub(crate) fn part<'p>(&'p self, is_cancelled: &'p (dyn Fn() -> bool + Sync)) -> Call<'p> {
        Call { attention: self.attention, is_cancelled: Some(is_cancelled), ..Call::new(self.embedder, None) }
    }

    pub(crate) fn take_failure(&self) -> Failure {
        lock(&self.failure).take().map_or(Failure::Stopped, |(failure, _)| failure)
    }

    /// Runs the code's entry. Whatever it allocated is freed with this call, unless it is kept.
    ///
    /// # Safety
    /// The arguments must be the words that the code was compiled for, with arrays that stay valid
    /// meanwhile, and `results` must have room for all that it returns.
    pub unsafe fn run(&mut self, code: &Code, arguments: &[u64], results: &mut [u64]) -> Result<(), Failure> {
        self.attention =
            if attention::is_main_thread() { &attention::FLAG } else { &raw const self.own_attention };
        let call: &Call = self;
        let outer = call.device.is_some().then(|| WITH_DEVICE.replace(std::ptr::from_ref(call).cast()));
        // SAFETY: the caller vouches for the words.
        let status = unsafe { code.entry()(call, arguments.as_ptr(), results.as_mut_ptr()) };
        if let Some(outer) = outer {
            WITH_DEVICE.set(outer);
        }
        self.end_loans();
        // A draw has no way to tell the code that it failed.
        match status {
            0 if !self.has_failed() => Ok(()),
            _ => Err(self.take_failure()),
        }
    }

    /// Takes a reference to a buffer among the results, so that it outlives the call.
    ///
    /// # Safety
    /// The buffer must be one that this call's code returned, and each returned one is kept once.
    pub unsafe fn keep(&mut self, buffer: Buffer) -> Option<Owned> {
        // SAFETY: a returned buffer is live, and comes with a reference.
        unsafe { lock(&self.heap).keep(buffer) }
    }

    /// Gives the call a heap that holds its arguments, or takes back all that it has allocated.
    pub fn swap_heap(&mut self, heap: &mut Heap) {
        std::mem::swap(&mut *lock(&self.heap), heap);
    }

    /// Brings all of a buffer that the code returned back from the device.
    pub fn fetch(&self, buffer: Buffer) -> Result<(), Failure> {
        self.device.as_ref().map_or(Ok(()), |device| lock(device).fetch(buffer, 0..usize::MAX, false, false))
    }

    /// Records the first failure, and gives the status that compiled code passes up.
    pub(crate) fn fail(&self, failure: Failure) -> i32 {
        lock(&self.failure).get_or_insert((failure, thread::current().id()));
        self.has_failed.store(true, Ordering::SeqCst);
        // SAFETY: `run` has pointed it at an atomic that outlives the call.
        unsafe { &*self.attention }.store(1, Ordering::SeqCst);
        1
    }

    /// Adds a call to the traceback. Other threads that stop for this failure were elsewhere, and add nothing.
    pub(crate) fn unwind(&self, site: u32) {
        if let Some((Failure::Raised { callers, .. }, carrier)) = &mut *lock(&self.failure)
            && *carrier == thread::current().id()
            && callers.len() < MAX_CALLERS
        {
            callers.push(site);
        }
    }

    /// The status of a region that has ended. The thread that started it carries any failure on.
    pub(crate) fn status_after_region(&self) -> i32 {
        if !self.has_failed() {
            return 0;
        }
        if let Some((_, carrier)) = &mut *lock(&self.failure) {
            *carrier = thread::current().id();
        }
        1
    }

    pub(crate) fn note_loan(&self) {
        self.has_borrowed.store(true, Ordering::Relaxed);
    }

    #[inline]
    pub(crate) fn end_loans(&self) {
        if self.has_borrowed.load(Ordering::Relaxed) && !random::end_loans(self.embedder) {
            self.fail(Failure::Stopped);
        }
    }

    pub(crate) fn has_failed(&self) -> bool {
        self.has_failed.load(Ordering::SeqCst)
    }

    pub(crate) fn poll(&self) -> i32 {
        if let Some(is_cancelled) = self.is_cancelled {
            return if is_cancelled() { self.fail(Failure::Stopped) } else { self.has_failed().into() };
        }
        let is_wanted =
            attention::FLAG.load(Ordering::Relaxed) != 0 && !self.holds_signals.load(Ordering::Relaxed);
        if is_wanted && !self.has_failed() && attention::is_main_thread() {
            attention::rest();
            if !self.embedder.check_signals() {
                return self.fail(Failure::Stopped);
            }
        }
        self.has_failed().into()
    }
}

/// Whether this thread is running a call with a device, and is not in the middle of using that.
pub fn can_share_buffers() -> bool {
    // SAFETY: `Call::run` withdraws the pointer before it returns.
    let call = unsafe { WITH_DEVICE.get().as_ref() };
    call.and_then(|call| call.device.as_ref()).is_some_and(|device| device.try_lock().is_ok())
}

/// Brings a buffer back from the device, for code outside the running call to read and change. If that fails, so
/// does the call.
///
/// # Safety
/// `can_share_buffers` must have said so, and the buffer must be a live one of that call's.
pub unsafe fn share_buffer(buffer: Buffer) -> bool {
    // SAFETY: the caller vouches for there being a call.
    let call = unsafe { &*WITH_DEVICE.get() };
    let fetched =
        call.device.iter().try_for_each(|device| lock(device).fetch(buffer, 0..usize::MAX, true, false));
    fetched.map_err(|failure| call.fail(failure)).is_ok()
}
