//! The memory of lists, dicts, sets and generators. The compiler knows what the words of an item mean.
//!
//! A dict or a set keeps its items in the order of their insertion, and finds them through a hash table.
//! Removing one leaves a gap, so an item's *position* may be beyond the count of those before it.

use std::hash::BuildHasher;
use std::mem::offset_of;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use crate::{Buffer, Failure};

/// How many more gaps than items there may be before they are closed.
const SPARE_GAPS: usize = 8;
/// How many times more positions a [`Chunk`] has than all those before it.
const CHUNK_GROWTH: usize = 15;

/// A hint that the next search is to replace.
const WANTED: usize = usize::MAX;

/// The offsets of the length, the address and the state.
pub const CONTAINER_FIELDS: [usize; 3] =
    [offset_of!(Container, length), offset_of!(Container, address), offset_of!(Container, state)];

/// Compiled code uses the first three fields.
#[repr(C)]
#[derive(Default)]
pub struct Container {
    length: usize,
    address: usize,
    /// For a dict or a set, a count of changes to its keys. For a generator, where it has stopped.
    pub state: u64,
    words: Vec<u64>,
    /// The words in an item, how many of them are buffers, and how many after those are the key.
    width: usize,
    buffers: usize,
    key: usize,
    masks: KeyMasks,
    /// For each position in a dict or a set, whether it holds an item.
    is_live: Vec<bool>,
    /// The live positions, by the hashes of their keys.
    table: HashTable<usize>,
    /// The first live position.
    first: usize,
    /// The live positions after it, as far as someone has asked for them while there are gaps.
    order: OnceLock<Box<Chunk>>,
    /// The position that the first search after a store found. In `d[k] = d.get(k, 0) + 1` the next store goes there.
    /// Later searches leave it alone, so threads that only read do not compete for it.
    hint: AtomicUsize,
}

/// A bit for each word of a key that is not compared bit for bit.
#[derive(Clone, Copy, Default)]
pub struct KeyMasks {
    ignored: u64,
    doubles: u64,
    singles: u64,
    strings: u64,
    bytes: u64,
}

impl KeyMasks {
    /// The words that are ignored; those that hold an `f64` or an `f32`, whose two zeros are equal; and the addresses
    /// of strings and of bytes, each of which is followed by its length.
    ///
    /// # Safety
    /// Each key that is used with these must have live text at those addresses.
    pub unsafe fn new([ignored, doubles, singles, strings, bytes]: [u64; 5]) -> Self {
        Self { ignored, doubles, singles, strings, bytes }
    }

    fn is_empty(self) -> bool {
        self.ignored | self.doubles | self.singles | self.strings | self.bytes == 0
    }

    /// Whether the key is one string, which is common enough to have code of its own.
    #[inline]
    fn is_one_string(self, key: &[u64]) -> bool {
        self.strings == 1 && key.len() == 3
    }

    /// The text whose address is at this place in a key, if one is.
    #[inline]
    fn text_at(self, key: &[u64], at: usize) -> Option<&[u8]> {
        let has = |mask: u64| mask.unbounded_shr(at as u32) & 1 != 0;
        if !has(self.strings | self.bytes) {
            return None;
        }
        let length = key[at + 1] as usize * if has(self.strings) { size_of::<u32>() } else { 1 };
        // An absent text has no length, and may have no address.
        Some(if length == 0 {
            &[]
        } else {
            // SAFETY: whoever made the masks vouches for the text.
            unsafe { std::slice::from_raw_parts(key[at] as *const u8, length) }
        })
    }

    /// What all the words that are equal to this one, at this place in a key, have in common.
    fn canonical(self, at: usize, word: u64) -> u64 {
        let has = |mask: u64| mask.unbounded_shr(at as u32) & 1 != 0;
        let is_zero = word == 1 << 63 && has(self.doubles) || word == 1 << 31 && has(self.singles);
        if is_zero || has(self.ignored) { 0 } else { word }
    }

    #[inline(always)]
    fn hash(self, key: &[u64]) -> u64 {
        let mix = |hash: u64, word: u64| {
            let product = u128::from(hash ^ word) * 0x9e37_79b9_7f4a_7c15;
            (product >> 64) as u64 ^ product as u64
        };
        let start = 0x243f_6a88_85a3_08d3;
        if self.is_empty() {
            return key.iter().copied().fold(start, mix);
        }
        if self.is_one_string(key) {
            return FxBuildHasher.hash_one(self.text_at(key, 0).unwrap_or_default());
        }
        let word_at = |at| match self.text_at(key, at) {
            Some(text) => FxBuildHasher.hash_one(text),
            None => self.canonical(at, key[at]),
        };
        (0..key.len()).map(word_at).fold(start, mix)
    }

    #[inline(always)]
    fn are_equal(self, first: &[u64], second: &[u64]) -> bool {
        if self.is_one_string(first) {
            return first[1] == second[1] && self.text_at(first, 0) == self.text_at(second, 0);
        }
        let mut pairs = first.iter().zip(second).enumerate();
        pairs.all(|(at, (&a, &b))| match self.text_at(first, at) {
            _ if a == b => true,
            Some(text) => Some(text) == self.text_at(second, at),
            None => self.canonical(at, a) == self.canonical(at, b),
        })
    }
}

/// Some live positions in a row. Each chunk is longer than the last, so a loop that stops early pays for few.
struct Chunk {
    positions: Vec<usize>,
    next: OnceLock<Box<Chunk>>,
}

fn reserve<T>(vector: &mut Vec<T>, more: usize) -> Result<(), Failure> {
    let bytes = vector.len().saturating_add(more).saturating_mul(size_of::<T>());
    vector.try_reserve(more).map_err(|_| Failure::OutOfMemory { bytes })
}

impl Container {
    /// The bit of `state` that says that a list was passed in as a `typed.List`.
    pub const TYPED_LIST: u64 = 1 << 63;

    pub fn len(&self) -> usize {
        self.length
    }

    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    /// Says how its items are laid out. That may change only while it is empty.
    #[inline]
    pub fn lay_out(&mut self, width: usize, buffers: usize) {
        self.width = width;
        self.buffers = buffers;
    }

    pub(crate) fn holds_buffers(&self) -> bool {
        self.buffers > 0
    }

    pub fn item(&self, position: usize) -> &[u64] {
        &self.words[position * self.width..][..self.width]
    }

    pub fn item_mut(&mut self, position: usize) -> &mut [u64] {
        &mut self.words[position * self.width..][..self.width]
    }

    pub fn words(&self) -> &[u64] {
        &self.words
    }

    /// The position of the item that has this many before it.
    pub fn position(&self, ordinal: usize) -> usize {
        if self.is_live.len() <= self.length {
            return ordinal;
        }
        if ordinal == 0 {
            return self.first;
        }
        if ordinal + 1 == self.length {
            return self.last_position();
        }
        let mut link = &self.order;
        let mut before = 1;
        let mut previous = self.first;
        loop {
            let chunk = link.get_or_init(|| {
                let live = (previous + 1..self.is_live.len()).filter(|&at| self.is_live[at]);
                Box::new(Chunk {
                    positions: live.take(CHUNK_GROWTH * before).collect(),
                    next: OnceLock::new(),
                })
            });
            if let Some(&position) = chunk.positions.get(ordinal - before) {
                return position;
            }
            link = &chunk.next;
            before += chunk.positions.len();
            previous = chunk.positions[chunk.positions.len() - 1];
        }
    }

    /// The position of a dict's or a set's last item, which it must have.
    pub fn last_position(&self) -> usize {
        self.is_live.len() - 1
    }

    /// Opens this many items of zeros in a list.
    #[inline]
    pub fn insert(&mut self, at: usize, count: usize) -> Result<(), Failure> {
        let end = self.words.len();
        let more = count.saturating_mul(self.width);
        // Items with no words, such as `None`, must still run out of memory as Python's do.
        let room = if self.width == 0 { self.length.saturating_add(count) } else { more };
        reserve(&mut self.words, room)?;
        self.words.resize(end + more, 0);
        if at < self.length {
            self.words[at * self.width..].rotate_right(more);
        }
        self.length += count;
        self.address = self.words.as_mut_ptr() as usize;
        Ok(())
    }

    /// Takes items out of a list, and hands over their references.
    #[inline]
    pub fn remove(&mut self, items: Range<usize>, release: impl FnMut(Buffer)) {
        self.release_items(items.clone(), release);
        self.words.drain(items.start * self.width..items.end * self.width);
        self.length -= items.len();
    }

    pub fn clear(&mut self, release: impl FnMut(Buffer)) {
        self.release_items(0..self.length.max(self.is_live.len()), release);
        self.words.clear();
        self.is_live.clear();
        // Clearing a large table would cost as much each time, however few items it then has.
        self.table = HashTable::new();
        self.length = 0;
        self.first = 0;
        self.note_change();
    }

    fn release_items(&mut self, items: Range<usize>, mut release: impl FnMut(Buffer)) {
        let buffers = self.buffers;
        if buffers == 0 {
            return;
        }
        for position in items {
            for word in &mut self.item_mut(position)[..buffers] {
                release(Buffer(std::mem::take(word) as usize));
            }
        }
    }

    fn note_change(&mut self) {
        self.state += 1;
        self.order.take();
    }

    #[inline]
    fn key_at(&self, position: usize) -> &[u64] {
        self.key_in(self.item(position))
    }

    /// The key among the words of an item of a dict or a set that has had one.
    #[inline]
    pub fn key_in<'w>(&self, item: &'w [u64]) -> &'w [u64] {
        &item[self.buffers..][..self.key]
    }

    #[inline]
    fn find_hashed(&self, hash: u64, key: &[u64]) -> Option<usize> {
        self.table.find(hash, |&position| self.masks.are_equal(self.key_at(position), key)).copied()
    }

    #[inline]
    pub fn find(&self, key: &[u64]) -> Option<usize> {
        let found = self.find_hashed(self.masks.hash(key), key);
        if let Some(position) = found.filter(|_| self.hint.load(Ordering::Relaxed) == WANTED) {
            self.hint.store(position, Ordering::Relaxed);
        }
        found
    }

    /// The position of the item with this key. A new one has zeros for its value.
    pub fn claim(&mut self, key: &[u64], masks: KeyMasks) -> Result<usize, Failure> {
        self.key = key.len();
        self.masks = masks;
        let hint = std::mem::replace(self.hint.get_mut(), WANTED);
        if self.is_live.get(hint) == Some(&true) && masks.are_equal(self.key_at(hint), key) {
            return Ok(hint);
        }
        let hash = masks.hash(key);
        if let Some(position) = self.find_hashed(hash, key) {
            return Ok(position);
        }
        let gaps = self.is_live.len() - self.length;
        if self.table.len() == self.table.capacity() || gaps > self.length + SPARE_GAPS {
            self.rebuild()?;
        }
        let position = self.is_live.len();
        let buffers = self.buffers;
        reserve(&mut self.is_live, 1)?;
        self.insert(self.length, 1)?;
        self.is_live.push(true);
        self.item_mut(position)[buffers..][..key.len()].copy_from_slice(key);
        self.enter(hash, position);
        self.note_change();
        Ok(position)
    }

    /// Puts a position in the table, which has room for it.
    #[inline]
    fn enter(&mut self, hash: u64, position: usize) {
        let rehash =
            |&other: &usize| self.masks.hash(&self.words[other * self.width + self.buffers..][..self.key]);
        self.table.insert_unique(hash, position, rehash);
    }

    /// Takes the item at a live position out of a dict or a set.
    pub fn discard(&mut self, position: usize, release: impl FnMut(Buffer)) {
        let hash = self.masks.hash(self.key_at(position));
        if let Ok(entry) = self.table.find_entry(hash, |&other| other == position) {
            entry.remove();
        }
        self.release_items(position..position + 1, release);
        self.is_live[position] = false;
        self.length -= 1;
        while self.is_live.pop_if(|is_live| !*is_live).is_some() {}
        self.words.truncate(self.is_live.len() * self.width);
        self.first = self.first.min(self.is_live.len());
        while self.is_live.get(self.first) == Some(&false) {
            self.first += 1;
        }
        self.note_change();
    }

    /// Closes the gaps, and makes a table with room to grow.
    #[cold]
    fn rebuild(&mut self) -> Result<(), Failure> {
        let capacity = self.length + self.length / 2 + 4;
        let mut table = HashTable::new();
        // An empty table has nothing to hash again.
        let reserved = table.try_reserve(capacity, |_| 0);
        reserved.map_err(|_| Failure::OutOfMemory { bytes: capacity * size_of::<usize>() })?;
        let width = self.width;
        for (to, from) in (0..self.is_live.len()).filter(|&at| self.is_live[at]).enumerate() {
            self.words.copy_within(from * width..(from + 1) * width, to * width);
        }
        self.words.truncate(self.length * width);
        self.is_live.retain(|&is_live| is_live);
        self.table = table;
        self.first = 0;
        self.order.take();
        for position in 0..self.length {
            self.enter(self.masks.hash(self.key_at(position)), position);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_keep_their_order_through_removals_and_growth() {
        let mut set = Container::default();
        let mut expected = Vec::new();
        set.lay_out(1, 0);
        for key in (0..5000u64).map(|step| step * step % 331) {
            match set.find(&[key]) {
                Some(position) => {
                    set.discard(position, drop);
                    expected.retain(|&other| other != key);
                }
                None => {
                    set.claim(&[key], KeyMasks::default()).unwrap();
                    expected.push(key);
                }
            }
            assert_eq!((0..set.len()).map(|at| set.item(set.position(at))[0]).collect::<Vec<_>>(), expected);
        }
    }
}
