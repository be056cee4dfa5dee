//! The functions that compiled code calls. Each takes the call first, and a status of 1 means it failed.
//!
//! They are sound because the emitter passes what they say: `count` readable words, and live buffers.

use std::sync::Mutex;
use std::sync::atomic::{AtomicI64, AtomicU64, Ordering};

use crate::{
    Accelerator, Buffer, Call, Failure, Heap, container_methods, lock, pool, random, routines, stack,
};

type Task = unsafe extern "C" fn(&Call, *const u64, u64, u64) -> i32;

const TOO_BIG: i64 = i64::MIN;

pub(crate) fn address_of(symbol: &str) -> Option<usize> {
    macro_rules! among {
        ($($function:ident),*) => {
            match symbol.strip_prefix("anyjit_")? {
                $(stringify!($function) => Some($function as *const () as usize),)*
                name => name.strip_prefix("container_").map_or_else(|| routines::address_of(name), container_methods::address_of),
            }
        };
    }
    among!(
        fail,
        fail_briefly,
        unwind,
        too_deep,
        stack_limit,
        poll,
        print,
        allocate,
        allocate_shadow,
        size_if_fits,
        fail_to_fit,
        retain,
        release,
        spawn,
        spawn_ordered,
        launch,
        fetch,
        sync_arguments,
        random_bits,
        random_seed,
        random_spare,
        random_region,
        random_return,
        thread_count,
        thread_id,
        new_object_id,
        device_workers,
        device_lanes,
        device_group_limit,
        device_least_work,
        device_local_bytes,
        defer_signals,
        hold_signals,
        take_interruption,
        interruption_is
    )
}

unsafe extern "C" fn fail(call: &Call, site: u32, words: *const u64, count: usize) {
    // SAFETY: the emitter passes `count` words.
    let payload = unsafe { std::slice::from_raw_parts(words, count) }.to_vec();
    call.fail(Failure::Raised { site, payload, callers: Vec::new() });
}

extern "C" fn fail_briefly(call: &Call, site: u32, first: u64, second: u64) {
    call.fail(Failure::Raised { site, payload: vec![first, second], callers: Vec::new() });
}

extern "C" fn unwind(call: &Call, site: u32) {
    call.unwind(site);
}

extern "C" fn too_deep(call: &Call) {
    call.fail(Failure::TooDeep);
}

extern "C" fn stack_limit(_: &Call) -> usize {
    stack::limit()
}

extern "C" fn poll(call: &Call) -> i32 {
    call.poll()
}

unsafe extern "C" fn print(call: &Call, site: u32, words: *const u64, count: usize) -> i32 {
    if call.device.is_some() && on_device(call, |device| device.prepare_to_print(call.embedder)) != 0 {
        return 1;
    }
    // SAFETY: the emitter passes `count` words.
    if call.embedder.print(site, unsafe { std::slice::from_raw_parts(words, count) }) {
        0
    } else {
        call.fail(Failure::Stopped)
    }
}

unsafe extern "C" fn allocate(call: &Call, shape: *const i64, rank: usize, element_bytes: i64) -> Buffer {
    // SAFETY: the emitter passes `rank` extents.
    allocate_with(Heap::allocate, call, unsafe { std::slice::from_raw_parts(shape, rank) }, element_bytes)
}

/// For an array that kernels use, and that the host may never touch.
unsafe extern "C" fn allocate_shadow(
    call: &Call,
    shape: *const i64,
    rank: usize,
    element_bytes: i64,
) -> Buffer {
    // SAFETY: the emitter passes `rank` extents.
    allocate_with(
        Heap::allocate_shadow,
        call,
        unsafe { std::slice::from_raw_parts(shape, rank) },
        element_bytes,
    )
}

#[inline(always)]
fn allocate_with(
    allocate: impl FnOnce(&mut Heap, usize) -> Option<Buffer>,
    call: &Call,
    shape: &[i64],
    element_bytes: i64,
) -> Buffer {
    let buffer = bytes_of(shape, element_bytes)
        .ok_or(Failure::TooBig)
        .and_then(|bytes| allocate(&mut lock(&call.heap), bytes).ok_or(Failure::OutOfMemory { bytes }));
    buffer.unwrap_or_else(|failure| {
        call.fail(failure);
        Buffer(0)
    })
}

/// None if they do not fit in an address. As in NumPy, an empty axis does not excuse the others.
fn bytes_of(shape: &[i64], element_bytes: i64) -> Option<usize> {
    let full = shape.iter().try_fold(element_bytes, |bytes, &extent| bytes.checked_mul(extent.max(1)))?;
    Some(if shape.iter().any(|&extent| extent <= 0) { 0 } else { full as usize })
}

/// The count of an array's elements, or else minus the bytes that there is no memory for, or else `TOO_BIG`.
unsafe extern "C" fn size_if_fits(_: &Call, shape: *const i64, rank: usize, element_bytes: i64) -> i64 {
    // SAFETY: the emitter passes `rank` extents.
    match bytes_of(unsafe { std::slice::from_raw_parts(shape, rank) }, element_bytes) {
        Some(bytes) if Heap::has_room_for(bytes) => bytes as i64 >> element_bytes.trailing_zeros(),
        Some(bytes) => -(bytes as i64),
        None => TOO_BIG,
    }
}

extern "C" fn fail_to_fit(call: &Call, size: i64) {
    call.fail(if size == TOO_BIG { Failure::TooBig } else { Failure::OutOfMemory { bytes: -size as usize } });
}

unsafe extern "C" fn retain(_: &Call, buffer: Buffer) {
    // SAFETY: compiled code retains only what it has a reference to.
    unsafe { buffer.retain() }
}

pub(crate) unsafe extern "C" fn release(call: &Call, buffer: Buffer) {
    // SAFETY: compiled code gives up a reference that it owns, to a buffer of this call's.
    unsafe {
        if !buffer.release() {
            return;
        }
        // A linked list may be far longer than the stack is deep.
        let mut unreachable = Vec::new();
        let mut next = Some(buffer);
        while let Some(buffer) = next {
            if buffer.is_container() {
                (*buffer.container()).clear(|held| unreachable.extend(held.release().then_some(held)));
            }
            if let Some(device) = &call.device {
                lock(device).forget(buffer);
            }
            lock(&call.heap).free(buffer);
            next = unreachable.pop();
        }
    }
}

unsafe extern "C" fn spawn(
    call: &Call,
    task: Task,
    arguments: *const u64,
    iterations: i64,
    work: i64,
    grain: u64,
) -> i32 {
    if iterations <= 0 {
        return 0;
    }
    let arguments = arguments as usize;
    // SAFETY: the task was compiled for these arguments, which stay on the caller's stack meanwhile.
    let body =
        |start, stop| call.poll() == 0 && unsafe { task(call, arguments as *const u64, start, stop) } == 0;
    // A failure is left in the call, where the status below finds it.
    let poll = || {
        call.poll();
    };
    let outcome = pool::run_in_grains(iterations as u64, work as u64, grain, &body, poll);
    outcome.map_or_else(|failure| call.fail(failure), |()| call.status_after_region())
}

/// `spawn`, which reports the failure that a serial loop would have met. Each range is a call of its own, so that its
/// failure stops only those after it.
unsafe extern "C" fn spawn_ordered(
    call: &Call,
    task: Task,
    arguments: *const u64,
    iterations: i64,
    work: i64,
    grain: u64,
) -> i32 {
    if iterations <= 1 {
        // SAFETY: these are the caller's own terms.
        return unsafe { spawn(call, task, arguments, iterations, work, grain) };
    }
    let arguments = arguments as usize;
    let failed_at = AtomicU64::new(u64::MAX);
    let earliest = Mutex::new(None);
    let body = |start, stop| {
        let is_cancelled = || call.poll() != 0 || failed_at.load(Ordering::SeqCst) < start;
        let part = call.part(&is_cancelled);
        // SAFETY: the task was compiled for these arguments, which stay on the caller's stack meanwhile.
        if !is_cancelled() && unsafe { task(&part, arguments as *const u64, start, stop) } != 0 {
            let mut earliest = lock(&earliest);
            if start < failed_at.fetch_min(start, Ordering::SeqCst) {
                *earliest = Some(part.take_failure());
            }
        }
        // An earlier range may still be waiting in another thread's share.
        true
    };
    let outcome = pool::run_in_grains(iterations as u64, work as u64, grain, &body, || _ = call.poll());
    if let Some(failure) = outcome.err().or(lock(&earliest).take()) {
        call.fail(failure);
    }
    call.status_after_region()
}

fn on_device(call: &Call, action: impl FnOnce(&mut dyn Accelerator) -> Result<(), Failure>) -> i32 {
    let outcome = call
        .device
        .as_ref()
        .map_or(Err(Failure::Device("there is no device".into())), |device| action(&mut **lock(device)));
    outcome.map_or_else(|failure| call.fail(failure), |()| 0)
}

unsafe extern "C" fn launch(call: &Call, kernel: usize, words: *const u64, count: usize) -> i32 {
    // SAFETY: the emitter passes `count` words.
    let words = unsafe { std::slice::from_raw_parts(words, count) };
    on_device(call, |device| device.launch(kernel, words, call.embedder)) | call.poll()
}

/// A fragment that launches nothing has no device, unless an earlier one has left arrays there.
extern "C" fn fetch(call: &Call, buffer: Buffer, low: usize, high: usize, writes: u32, replaces: u32) -> i32 {
    if call.device.is_none() {
        return 0;
    }
    on_device(call, |device| device.fetch(buffer, low..high, writes != 0, replaces != 0))
}

extern "C" fn sync_arguments(call: &Call) -> i32 {
    if call.device.is_none() {
        return 0;
    }
    on_device(call, |device| device.sync_arguments())
}

extern "C" fn hold_signals(call: &Call, holds: u64, _: u64) -> u64 {
    call.holds_signals.store(holds != 0, Ordering::Relaxed);
    0
}

extern "C" fn random_bits(call: &Call, stream: u64, is_pair: u64) -> u64 {
    if is_pair == 0 { random::bits(call, stream).into() } else { random::pair(call, stream) }
}

extern "C" fn random_seed(call: &Call, seed: u64, stream: u64) -> u64 {
    random::seed(call, stream, seed);
    0
}

extern "C" fn random_spare(call: &Call, bits: u64, stream: u64) -> u64 {
    random::swap_spare(call, stream, bits)
}

extern "C" fn random_region(call: &Call, _: u64, _: u64) -> u64 {
    random::region_key(call)
}

extern "C" fn random_return(call: &Call, _: u64, _: u64) -> u64 {
    call.end_loans();
    0
}

extern "C" fn thread_count(_: &Call, new: u64, _: u64) -> u64 {
    if new != 0 {
        pool::set_thread_count(new as usize);
    }
    pool::thread_count() as u64
}

extern "C" fn thread_id(_: &Call, _: u64, _: u64) -> u64 {
    pool::thread_id() as u64
}

extern "C" fn new_object_id(_: &Call, _: u64, _: u64) -> u64 {
    static NEXT: AtomicI64 = AtomicI64::new(-1 << 33);
    NEXT.fetch_sub(1, Ordering::Relaxed) as u64
}

extern "C" fn device_workers(call: &Call, iterations: u64, scratch_bytes: u64, work: u64) -> u64 {
    call.device.as_ref().map_or(1, |device| lock(device).workers(iterations, scratch_bytes, work))
}

extern "C" fn device_lanes(call: &Call, _: u64, _: u64) -> u64 {
    call.device.as_ref().map_or(1, |device| lock(device).lanes())
}

extern "C" fn device_least_work(call: &Call, _: u64, _: u64) -> u64 {
    call.device.as_ref().map_or(0, |device| lock(device).least_work())
}

extern "C" fn device_local_bytes(call: &Call, bytes: u64, _: u64) -> u64 {
    if let Some(device) = &call.device {
        lock(device).set_local_bytes(bytes as usize);
    }
    0
}

extern "C" fn device_group_limit(call: &Call, _: u64, _: u64) -> u64 {
    call.device.as_ref().map_or(0, |device| lock(device).group_limit())
}

extern "C" fn defer_signals(call: &Call, defers: u64, _: u64) -> u64 {
    if !call.embedder.defer_signals(defers != 0) {
        call.fail(Failure::Stopped);
    }
    0
}

extern "C" fn take_interruption(call: &Call, _: u64, _: u64) -> u64 {
    (call.poll() == 0 && call.embedder.take_interruption()).into()
}

extern "C" fn interruption_is(call: &Call, site: u64, _: u64) -> u64 {
    call.embedder.interruption_is(site as u32).into()
}
