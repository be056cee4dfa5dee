//! The thread pool.
//!
//! A job's iterations are cut into chunks, and each thread has a share of neighbouring chunks, so the
//! same thread meets the same memory from one region to the next. One that finishes steals from the
//! others' shares. The caller works too, and waits only for workers that have begun. One job runs at a
//! time; a caller that finds the pool busy does its job alone.

use std::cell::Cell;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use crate::Failure;

pub const MAX_THREADS: usize = 1024;
/// Less work than this is done sooner than another thread could hear of it.
const WORK_PER_THREAD: u64 = 24_000;
const WORK_PER_CHUNK: u64 = 100_000;
const CHUNKS_PER_THREAD: u64 = 32;
/// Ctrl-C is seen between chunks, so a very long job has more of them.
const MAX_WORK_PER_CHUNK: u64 = 20_000_000;
/// How long a worker waits for the next job before it sleeps.
const SPIN: Duration = Duration::from_micros(200);
const STACK_BYTES: usize = 8 << 20;

static DEFAULT_THREADS: AtomicUsize = AtomicUsize::new(1);
static POOL: AtomicPtr<Pool> = AtomicPtr::new(std::ptr::null_mut());

thread_local! {
    static THREADS: Cell<Option<usize>> = const { Cell::new(None) };
    static SHARE: Cell<usize> = const { Cell::new(0) };
    static LEADS_JOB: Cell<bool> = const { Cell::new(false) };
    static EMBEDDER_WORD: Cell<usize> = const { Cell::new(0) };
    static BACKWARDS: Cell<bool> = const { Cell::new(false) };
}

pub fn set_default_thread_count(count: usize) {
    DEFAULT_THREADS.store(count.clamp(1, MAX_THREADS), Relaxed);
}

/// For the regions that this thread starts.
pub fn set_thread_count(count: usize) {
    THREADS.set(Some(count.clamp(1, MAX_THREADS)));
}

pub fn thread_count() -> usize {
    THREADS.get().unwrap_or_else(|| DEFAULT_THREADS.load(Relaxed))
}

/// For tests: this thread then does each job alone, last iteration first, so that a race shows every time.
pub fn run_backwards(is_on: bool) {
    BACKWARDS.set(is_on);
}

/// Which of a region's threads this is. The one that started the region is 0.
pub(crate) fn thread_id() -> usize {
    SHARE.get()
}

/// Whether this thread is running iterations of a region that it shares with others.
pub fn is_in_threaded_region() -> bool {
    LEADS_JOB.get() || SHARE.get() != 0
}

/// A word that the embedder keeps for each thread. A worker has that of the thread whose region it is running.
#[inline]
pub fn embedder_word() -> usize {
    EMBEDDER_WORD.get()
}

#[inline]
pub fn replace_embedder_word(word: usize) -> usize {
    EMBEDDER_WORD.replace(word)
}

pub(crate) fn forget_workers() {
    POOL.store(std::ptr::null_mut(), Release);
}

#[derive(Default)]
#[repr(align(128))]
struct CachePadded<T>(T);

/// Runs a range of iterations, and says whether to go on.
type Body<'a> = &'a (dyn Fn(u64, u64) -> bool + Sync);

struct Job<'a> {
    body: Body<'a>,
    iterations: u64,
    chunk_length: u64,
    chunks: u64,
    /// How many chunks have been taken from each thread's share.
    taken: &'a [CachePadded<AtomicU64>],
    threads: usize,
    embedder_word: usize,
}

#[derive(Default)]
struct Pool {
    /// Locked by the caller whose job is running.
    workers: Mutex<Workers>,
    notice: CachePadded<Notice>,
    /// The workers that may be looking at the job.
    inside: CachePadded<AtomicUsize>,
}

#[derive(Default)]
struct Notice {
    serial: AtomicU64,
    job: AtomicPtr<Job<'static>>,
}

#[derive(Default)]
struct Workers {
    threads: Vec<(Thread, Arc<AtomicBool>)>,
    taken: Vec<CachePadded<AtomicU64>>,
}

/// Runs `body` over ranges that cover the iterations. `waiting` is called while others finish.
pub(crate) fn run(iterations: u64, work: u64, body: Body, waiting: impl Fn()) -> Result<(), Failure> {
    run_in_grains(iterations, work, 1, body, waiting)
}

/// `run`, where a range that is not a multiple of `grain` is slow.
pub(crate) fn run_in_grains(
    iterations: u64,
    work: u64,
    grain: u64,
    body: Body,
    waiting: impl Fn(),
) -> Result<(), Failure> {
    if BACKWARDS.get() {
        for at in (0..iterations).rev() {
            if !body(at, at + 1) {
                break;
            }
        }
        return Ok(());
    }
    let wanted = if work < 2 * WORK_PER_THREAD || SHARE.get() != 0 {
        1
    } else {
        (thread_count() as u64).min(iterations.div_ceil(grain)).min(work / WORK_PER_THREAD)
    };
    if wanted <= 1 {
        body(0, iterations);
        return Ok(());
    }
    let pool = pool();
    let Ok(mut workers) = pool.workers.try_lock() else {
        body(0, iterations);
        return Ok(());
    };
    let threads = workers.grow(pool, wanted as usize);
    let each = (work / WORK_PER_CHUNK / wanted).clamp(1, CHUNKS_PER_THREAD);
    let chunks = each.max(work / MAX_WORK_PER_CHUNK / wanted) * threads as u64;
    let chunk_length = iterations.div_ceil(chunks);
    // Long chunks are whole cache lines and whole vectors.
    let chunk_length = chunk_length.next_multiple_of(if chunk_length > 1024 { grain.max(64) } else { grain });
    let taken = &workers.taken[..threads];
    for count in taken {
        count.0.store(0, Relaxed);
    }
    let job = Job {
        body,
        iterations,
        chunk_length,
        chunks: iterations.div_ceil(chunk_length),
        taken,
        threads: thread_count(),
        embedder_word: embedder_word(),
    };
    pool.notice.0.job.store((&raw const job).cast_mut().cast(), SeqCst);
    pool.notice.0.serial.fetch_add(1, SeqCst);
    for (worker, sleeps) in &workers.threads[..threads - 1] {
        if sleeps.load(SeqCst) {
            worker.unpark();
        }
    }
    LEADS_JOB.set(true);
    job.take_chunks(0);
    LEADS_JOB.set(false);
    pool.notice.0.job.store(std::ptr::null_mut(), SeqCst);
    while !spin_until(|| pool.inside.0.load(SeqCst) == 0) {
        if !std::ptr::eq(pool, POOL.load(Acquire)) {
            return Err(Failure::Forked);
        }
        waiting();
        thread::yield_now();
    }
    Ok(())
}

fn pool() -> &'static Pool {
    if POOL.load(Acquire).is_null() {
        // The loser of a race leaks a few bytes.
        let _ = POOL.compare_exchange(std::ptr::null_mut(), Box::into_raw(Box::default()), Release, Relaxed);
    }
    // SAFETY: the pointer came from a box that is never freed.
    unsafe { &*POOL.load(Acquire) }
}

impl Workers {
    /// Gives how many threads there are, the caller included, which is fewer if the system says so.
    fn grow(&mut self, pool: &'static Pool, wanted: usize) -> usize {
        while self.threads.len() + 1 < wanted {
            let share = self.threads.len() + 1;
            let sleeps = Arc::new(AtomicBool::new(false));
            let builder = thread::Builder::new().name(format!("anyjit-{share}")).stack_size(STACK_BYTES);
            let flag = sleeps.clone();
            let Ok(worker) = builder.spawn(move || pool.serve(share, &flag)) else { break };
            self.threads.push((worker.thread().clone(), sleeps));
        }
        self.taken.resize_with(self.threads.len() + 1, CachePadded::default);
        wanted.min(self.taken.len())
    }
}

impl Pool {
    fn serve(&self, share: usize, sleeps: &AtomicBool) {
        SHARE.set(share);
        let notice = &self.notice.0;
        let mut seen = 0;
        let mut was_needed = true;
        loop {
            let is_new = || notice.serial.load(SeqCst) != seen;
            if !(was_needed && spin_until(is_new)) {
                sleeps.store(true, SeqCst);
                if !is_new() {
                    thread::park();
                }
                sleeps.store(false, SeqCst);
            }
            seen = notice.serial.load(SeqCst);
            self.inside.0.fetch_add(1, SeqCst);
            // SAFETY: the caller withdraws its job and then waits for `inside` to be 0 before dropping it.
            let job = unsafe { notice.job.load(SeqCst).as_ref() };
            was_needed = job.is_none_or(|job| share < job.taken.len());
            if was_needed && let Some(job) = job {
                set_thread_count(job.threads);
                EMBEDDER_WORD.set(job.embedder_word);
                job.take_chunks(share);
                EMBEDDER_WORD.set(0);
            }
            self.inside.0.fetch_sub(1, SeqCst);
        }
    }
}

impl Job<'_> {
    fn take_chunks(&self, own: usize) {
        let shares = self.taken.len();
        for share in (own..shares).chain(0..own) {
            let [first, end] = [share, share + 1].map(|share| self.chunks * share as u64 / shares as u64);
            loop {
                let chunk = first + self.taken[share].0.fetch_add(1, Relaxed);
                if chunk >= end {
                    break;
                }
                let start = chunk * self.chunk_length;
                if !(self.body)(start, self.iterations.min(start + self.chunk_length)) {
                    return;
                }
            }
        }
    }
}

fn spin_until(is_done: impl Fn() -> bool) -> bool {
    let mut start = None;
    loop {
        for _ in 0..64 {
            if is_done() {
                return true;
            }
            std::hint::spin_loop();
        }
        if start.get_or_insert_with(Instant::now).elapsed() > SPIN {
            return false;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_iteration_runs_once_whatever_the_callers_and_thread_counts() {
        let check = |threads| {
            set_thread_count(threads);
            for iterations in [0, 1, 2, 63, 1000, 70_001] {
                let counts: Vec<AtomicU64> = (0..iterations).map(|_| AtomicU64::new(0)).collect();
                let body = |start: u64, stop: u64| {
                    (start..stop).all(|at| counts[at as usize].fetch_add(1, Relaxed) == 0)
                };
                run(iterations, u64::MAX / 2, &body, || {}).unwrap();
                assert!(counts.iter().all(|count| count.load(Relaxed) == 1));
            }
        };
        thread::scope(|scope| {
            for threads in [1, 2, 3, 7] {
                scope.spawn(move || check(threads));
            }
        });
    }
}
