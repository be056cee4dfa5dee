//! Working memory. Each thread keeps its last block, since fresh pages can cost more than the work.

use std::cell::Cell;

use super::{Outcome, Team};

const MOST_KEPT_BYTES: usize = 32 << 20;

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct CacheLine([u8; 64]);

thread_local! {
    static KEPT: Cell<Vec<CacheLine>> = const { Cell::new(Vec::new()) };
}

/// It owns the thread's block from its first use, so a nested routine gets another.
#[derive(Default)]
pub struct Scratch(Vec<CacheLine>);

impl Scratch {
    /// Room for `count` numbers, aligned for any vector. Its bytes are initialised, but to anything.
    pub fn room<T>(&mut self, team: Team, count: usize) -> Outcome<*mut T> {
        let bytes = count.saturating_mul(size_of::<T>());
        let lines = bytes.div_ceil(size_of::<CacheLine>());
        if self.0.is_empty() && lines > 0 {
            self.0 = KEPT.try_with(Cell::take).unwrap_or_default();
        }
        if self.0.len() < lines {
            self.0 = Vec::new();
            self.0.try_reserve_exact(lines).map_err(|_| team.out_of_memory(bytes))?;
            self.0.resize(lines, CacheLine([0; 64]));
        }
        Ok(self.0.as_mut_ptr().cast())
    }
}

impl Drop for Scratch {
    #[inline]
    fn drop(&mut self) {
        if (1..=MOST_KEPT_BYTES).contains(&size_of_val(&self.0[..])) {
            let _ = KEPT.try_with(|kept| kept.set(std::mem::take(&mut self.0)));
        }
    }
}
