//! Large blocks that have been freed, kept for a moment because fresh pages cost more than most work on them.
//!
//! They hardly raise the peak: asking for a huge block that none can serve first frees as much, and the rest come to a few
//! megabytes. What is not asked for within `LIFE` goes back to the system, by a thread that lives only while there is
//! something.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

pub const LARGE: usize = 1 << 17;
/// Blocks of up to this size, such as tiles, come and go too often to be worth a larger one's pages.
const MODEST: usize = 1 << 20;
const MAX_MODEST_BYTES: usize = 4 * MODEST;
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

/// The smallest block that has this many bytes, and how many it has.
pub fn take(bytes: usize) -> Option<(*mut libc::c_void, usize)> {
    let mut blocks = blocks()?;
    let fits = |block: &Block| block.bytes >= bytes && (bytes > MODEST || block.bytes <= 2 * bytes);
    let fitting = (0..blocks.len()).rev().filter(|&at| fits(&blocks[at]));
    let Some(at) = fitting.min_by_key(|&at| blocks[at].bytes) else {
        make_room(&mut blocks, bytes);
        return None;
    };
    let block = std::mem::ManuallyDrop::new(blocks.remove(at));
    Some((block.address as *mut libc::c_void, block.bytes))
}

/// Frees blocks, oldest first, for a new one of this size.
fn make_room(blocks: &mut Vec<Block>, bytes: usize) {
    let may_go = |block: &Block| bytes > MODEST || block.bytes <= MODEST;
    // Some of a block's room may never have been touched, so a little more goes.
    let mut wanted = bytes.saturating_add(bytes / 8);
    if bytes <= MODEST {
        let held: usize = blocks.iter().filter(|block| may_go(block)).map(|block| block.bytes).sum();
        wanted = (held + bytes).saturating_sub(MAX_MODEST_BYTES);
    }
    blocks.retain(|block| {
        let goes = wanted > 0 && may_go(block);
        if goes {
            wanted = wanted.saturating_sub(block.bytes);
        }
        !goes
    });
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
