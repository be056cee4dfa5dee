//! Each thread's serial random streams: MT19937, seeded as NumPy's legacy generator and as `random` are.

use std::cell::RefCell;
use std::hash::{BuildHasher, RandomState};
use std::thread::LocalKey;
use std::time::SystemTime;

const WORDS: usize = 624;
const SHIFT: usize = 397;

pub(crate) struct Stream {
    words: [u32; WORDS],
    next: usize,
    seed: u32,
    regions: u32,
    /// The bits of the normal variate that is kept between draws, or of a NaN.
    pub spare: u64,
}

thread_local! {
    pub(crate) static STREAM: RefCell<Stream> = RefCell::new(Stream::seeded(RandomState::new().hash_one(0) as u32));
    static PYTHONS: RefCell<Stream> = RefCell::new(Stream::keyed(RandomState::new().hash_one(1)));
}

/// NumPy's stream for 0, and otherwise that of Python's `random`.
pub(crate) fn stream(which: u64) -> &'static LocalKey<RefCell<Stream>> {
    if which == 0 { &STREAM } else { &PYTHONS }
}

pub(crate) fn seed(which: u64, seed: u64) {
    stream(which).set(if which == 0 { Stream::seeded(seed as u32) } else { Stream::keyed(seed) });
    // Regions have one key for both modules, from whichever was seeded last.
    STREAM.with_borrow_mut(|stream| (stream.seed, stream.regions) = ((seed ^ seed >> 32) as u32, 0));
}

/// A seed that differs between the children of one process, which inherit the keys of `RandomState`.
fn fresh_seed() -> u64 {
    RandomState::new().hash_one((std::process::id(), SystemTime::now()))
}

/// Python seeds `random` anew in the child of a `fork`.
pub(crate) fn after_fork() {
    PYTHONS.set(Stream::keyed(fresh_seed()));
}

/// Seeds NumPy's stream anew, which Numba does after a `fork` and NumPy does not.
pub fn reseed_numpy_stream() {
    seed(0, fresh_seed());
}

impl Stream {
    /// The reference generator's seeding by an array, here of the number's one or two words.
    fn keyed(number: u64) -> Self {
        let key = [number as u32, (number >> 32) as u32];
        let key = &key[..1 + usize::from(key[1] != 0)];
        let mut stream = Self::seeded(19_650_218);
        let (words, mut at) = (&mut stream.words, 1);
        for round in 0..2 * WORDS - 1 {
            let (spread, part) = (words[at - 1] ^ (words[at - 1] >> 30), round % key.len());
            words[at] = match round < WORDS {
                true => (words[at] ^ spread.wrapping_mul(1_664_525))
                    .wrapping_add(key[part])
                    .wrapping_add(part as u32),
                false => (words[at] ^ spread.wrapping_mul(1_566_083_941)).wrapping_sub(at as u32),
            };
            at += 1;
            if at == WORDS {
                (words[0], at) = (words[WORDS - 1], 1);
            }
        }
        words[0] = 0x8000_0000;
        stream
    }

    pub fn seeded(seed: u32) -> Self {
        let mut words = [seed; WORDS];
        for at in 1..WORDS {
            words[at] =
                (words[at - 1] ^ (words[at - 1] >> 30)).wrapping_mul(1_812_433_253).wrapping_add(at as u32);
        }
        Self { words, next: WORDS, seed, regions: 0, spare: f64::NAN.to_bits() }
    }

    pub fn bits(&mut self) -> u32 {
        if self.next == WORDS {
            for at in 0..WORDS {
                let joined = (self.words[at] & 0x8000_0000) | (self.words[(at + 1) % WORDS] & 0x7fff_ffff);
                self.words[at] =
                    self.words[(at + SHIFT) % WORDS] ^ (joined >> 1) ^ ((joined & 1) * 0x9908_b0df);
            }
            self.next = 0;
        }
        let mut bits = self.words[self.next];
        self.next += 1;
        bits ^= bits >> 11;
        bits ^= (bits << 7) & 0x9d2c_5680;
        bits ^= (bits << 15) & 0xefc6_0000;
        bits ^ (bits >> 18)
    }

    /// The key of the next region that draws.
    pub fn region_key(&mut self) -> u64 {
        let count = self.regions;
        self.regions = count.wrapping_add(1);
        u64::from(self.seed) | u64::from(count) << 32
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_ten_thousandth_draw_is_the_one_that_the_cpp_standard_gives() {
        let mut stream = super::Stream::seeded(5489);
        assert_eq!((0..10_000).map(|_| stream.bits()).last(), Some(4_123_659_995));
    }
}
