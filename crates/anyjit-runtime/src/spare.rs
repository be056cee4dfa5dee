//! Large blocks that have been freed, kept for a moment because fresh pages cost more than most work on them.
//!
//! They never raise the peak: asking for a large block of another size frees them all first. What is not
//! asked for within `LIFE` goes back to the system, by a thread that lives only while there is something.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

pub const LARGE: usize = 1 << 17;
const MAX_BLOCKS: usize = 16;
const LIFE: Duration = Duration::from_millis(250);

struct Block {
    bytes: usize,
    address: usize,
    freed: Instant,
}

static BLOCKS: Mutex<Vec<Block>> = Mutex::new(Vec::new());
static IS_SWEEPING: AtomicBool = AtomicBool::new(false);

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: the block came from `malloc`, and this value was its only owner.
        unsafe { libc::free(self.address as *mut libc::c_void) }
    }
}

/// Nobody waits for the list, so a `fork` while it was locked only turns it off.
fn blocks() -> Option<MutexGuard<'static, Vec<Block>>> {
    BLOCKS.try_lock().ok()
}

pub fn take(bytes: usize) -> Option<*mut libc::c_void> {
    let mut blocks = blocks()?;
    let Some(at) = blocks.iter().rposition(|block| block.bytes == bytes) else {
        blocks.clear();
        return None;
    };
    Some(std::mem::ManuallyDrop::new(blocks.remove(at)).address as *mut libc::c_void)
}

/// # Safety
/// The block must be from `malloc`, with this size, and nothing may use it again.
pub unsafe fn give(address: *mut libc::c_void, bytes: usize) {
    let block = Block { bytes, address: address as usize, freed: Instant::now() };
    let Some(mut blocks) = blocks() else { return };
    if blocks.len() == MAX_BLOCKS {
        blocks.remove(0);
    }
    blocks.push(block);
    if !IS_SWEEPING.swap(true, Ordering::Relaxed)
        && std::thread::Builder::new()
            .name("anyjit-sweeper".into())
            .stack_size(64 << 10)
            .spawn(sweep)
            .is_err()
    {
        blocks.clear();
        IS_SWEEPING.store(false, Ordering::Relaxed);
    }
}

fn sweep() {
    loop {
        std::thread::sleep(LIFE);
        let Some(mut blocks) = blocks() else { continue };
        blocks.retain(|block| block.freed.elapsed() < LIFE);
        if blocks.is_empty() {
            return IS_SWEEPING.store(false, Ordering::Relaxed);
        }
    }
}

pub fn after_fork() {
    IS_SWEEPING.store(false, Ordering::Relaxed);
    for blocks in blocks().iter_mut() {
        blocks.clear();
    }
}
