//! Quicksort's steps on 256-bit vectors: a partition by permutations, and a bitonic network.
//!
//! Shuffles and masks count 32-bit *slots*, so one text serves both widths of key.

use std::arch::x86_64::*;
use std::mem::{MaybeUninit, transmute};

use super::keys::Key;
use super::quick::Steps;

/// Proof that the processor has AVX2.
#[derive(Clone, Copy)]
pub struct Avx2(());

impl Avx2 {
    pub fn detect() -> Option<Self> {
        (is_x86_feature_detected!("avx2") && is_x86_feature_detected!("popcnt")).then_some(Self(()))
    }
}

impl<K: Key> Steps<K> for Avx2 {
    const FEW: usize = 16 * lanes::<K>();

    fn sort_few(self, keys: &mut [K]) {
        // SAFETY: `self` proves the instruction set.
        unsafe {
            match keys.len().div_ceil(lanes::<K>()) {
                0..=2 => network::<K, 2>(keys),
                3..=4 => network::<K, 4>(keys),
                5..=8 => network::<K, 8>(keys),
                _ => network::<K, 16>(keys),
            }
        }
    }

    fn partition<const TAKES_EQUALS: bool>(self, keys: &mut [K], pivot: K) -> usize {
        // SAFETY: `self` proves the instruction set.
        unsafe { partition::<K, TAKES_EQUALS>(keys, pivot) }
    }
}

const fn lanes<K>() -> usize {
    32 / size_of::<K>()
}

#[inline]
#[target_feature(enable = "avx2")]
fn splat<K: Key>(key: K) -> __m256i {
    let bits = key.to_integer();
    if size_of::<K>() == 4 { _mm256_set1_epi32(bits as i32) } else { _mm256_set1_epi64x(bits) }
}

/// All ones in the lanes where `a < b`.
#[inline]
#[target_feature(enable = "avx2")]
fn less<K: Key>(a: __m256i, b: __m256i) -> __m256i {
    let singles = _mm256_castsi256_ps;
    let doubles = _mm256_castsi256_pd;
    match (K::IS_FLOAT, size_of::<K>()) {
        (true, 4) => _mm256_castps_si256(_mm256_cmp_ps::<_CMP_LT_OQ>(singles(a), singles(b))),
        (true, _) => _mm256_castpd_si256(_mm256_cmp_pd::<_CMP_LT_OQ>(doubles(a), doubles(b))),
        (false, 4) => _mm256_cmpgt_epi32(b, a),
        (false, _) => _mm256_cmpgt_epi64(b, a),
    }
}

/// The lesser and the greater of each lane. Zeros may lose their signs.
#[inline]
#[target_feature(enable = "avx2")]
fn ordered<K: Key>(a: __m256i, b: __m256i) -> (__m256i, __m256i) {
    let x = _mm256_castsi256_pd(a);
    let y = _mm256_castsi256_pd(b);
    let (low, high) = match (K::IS_FLOAT, size_of::<K>()) {
        (false, 4) => return (_mm256_min_epi32(a, b), _mm256_max_epi32(a, b)),
        (true, 4) => {
            let x = _mm256_castsi256_ps(a);
            let y = _mm256_castsi256_ps(b);
            (_mm256_castps_pd(_mm256_min_ps(x, y)), _mm256_castps_pd(_mm256_max_ps(x, y)))
        }
        (true, _) => (_mm256_min_pd(x, y), _mm256_max_pd(x, y)),
        (false, _) => {
            let is_less = _mm256_castsi256_pd(less::<K>(a, b));
            (_mm256_blendv_pd(y, x, is_less), _mm256_blendv_pd(x, y, is_less))
        }
    };
    (_mm256_castpd_si256(low), _mm256_castpd_si256(high))
}

/// Each slot gets the one whose number differs in these bits.
#[inline]
#[target_feature(enable = "avx2")]
fn exchanged(v: __m256i, bits: usize) -> __m256i {
    let v = match bits & 3 {
        0 => v,
        1 => _mm256_shuffle_epi32::<0b10_11_00_01>(v),
        2 => _mm256_shuffle_epi32::<0b01_00_11_10>(v),
        _ => _mm256_shuffle_epi32::<0b00_01_10_11>(v),
    };
    if bits & 4 == 0 { v } else { _mm256_permute2x128_si256::<1>(v, v) }
}

/// `set` in the slots whose number has this bit, and `clear` in the others.
#[inline]
#[target_feature(enable = "avx2")]
fn blended(clear: __m256i, set: __m256i, bit: usize) -> __m256i {
    match bit {
        1 => _mm256_blend_epi32::<0b1010_1010>(clear, set),
        2 => _mm256_blend_epi32::<0b1100_1100>(clear, set),
        _ => _mm256_blend_epi32::<0b1111_0000>(clear, set),
    }
}

/// Sorts up to `R` vectors of keys. The order runs down each lane, so that most steps need no shuffle.
#[target_feature(enable = "avx2")]
fn network<K: Key, const R: usize>(keys: &mut [K]) {
    assert!(keys.len() <= R * lanes::<K>());
    let slots = size_of::<K>() / 4;
    let mut rows = [splat(K::GREATEST); R];
    let numbers = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
    for (at, row) in rows.iter_mut().enumerate() {
        let left = (keys.len() * slots) as i32 - 8 * at as i32;
        let is_there = _mm256_cmpgt_epi32(_mm256_set1_epi32(left), numbers);
        let from = keys.as_ptr().wrapping_add((at * lanes::<K>()).min(keys.len()));
        // SAFETY: only the slots of keys are read.
        *row = _mm256_blendv_epi8(*row, unsafe { _mm256_maskload_epi32(from.cast(), is_there) }, is_there);
    }
    // Macros keep every distance a constant, so that the rows can stay in registers.
    macro_rules! between_rows {
        ($($bits:literal),*) => {$(
            for at in 0..R {
                if $bits < R && at < at ^ $bits {
                    (rows[at], rows[at ^ $bits]) = ordered::<K>(rows[at], rows[at ^ $bits]);
                }
            }
        )*};
    }
    macro_rules! merge_lanes {
        ($bit:literal $(, $lower:literal)*) => {
            if $bit >= slots {
                let mirror = 2 * $bit - slots;
                for at in 0..R / 2 {
                    let (low, high) = ordered::<K>(rows[at], exchanged(rows[R - 1 - at], mirror));
                    rows[at] = blended(low, high, $bit);
                    rows[R - 1 - at] = exchanged(blended(high, low, $bit), mirror);
                }
                $(for at in 0..if $lower >= slots { R / 2 } else { 0 } {
                    // Two rows trade halves, so that no comparison is made twice.
let a = rows[2 * at];
let b = rows[2 * at + 1];
                    let firsts = blended(a, exchanged(b, $lower), $lower);
                    let (low, high) = ordered::<K>(firsts, blended(exchanged(a, $lower), b, $lower));
                    rows[2 * at] = blended(low, exchanged(high, $lower), $lower);
                    rows[2 * at + 1] = blended(exchanged(low, $lower), high, $lower);
                })*
                between_rows!(8, 4, 2, 1);
            }
        };
    }
    between_rows!(1, 3, 1);
    if R > 4 {
        between_rows!(7, 2, 1);
    }
    if R > 8 {
        between_rows!(15, 4, 2, 1);
    }
    merge_lanes!(1);
    merge_lanes!(2, 1);
    merge_lanes!(4, 2, 1);
    let sorted = rows.as_ptr().cast::<K>();
    let mut straight = MaybeUninit::<[__m256i; R]>::uninit();
    let straight = straight.as_mut_ptr().cast::<K>();
    // SAFETY: both arrays hold `R` vectors of keys, and the second is filled before it is read.
    unsafe {
        for lane in 0..lanes::<K>() {
            for row in 0..R {
                *straight.add(lane * R + row) = *sorted.add(row * lanes::<K>() + lane);
            }
        }
        keys.as_mut_ptr().copy_from_nonoverlapping(straight, keys.len());
    }
}

/// For each mask of lanes, the slots in the order that brings those lanes to the front.
const fn fronts<const MASKS: usize>() -> [__m256i; MASKS] {
    // SAFETY: a vector is any eight slots.
    let mut table = [unsafe { transmute::<[u32; 8], __m256i>([0; 8]) }; MASKS];
    let slots = 8 / MASKS.ilog2() as usize;
    let mut mask = 0;
    while mask < MASKS {
        let mut order = [0; 8];
        let mut slot = 0;
        let mut ends = [slots * mask.count_ones() as usize, 0];
        while slot < 8 {
            let side = (mask >> (slot / slots)) & 1;
            order[ends[side]] = slot as u32;
            ends[side] += 1;
            slot += 1;
        }
        // SAFETY: a vector is any eight slots.
        table[mask] = unsafe { transmute::<[u32; 8], __m256i>(order) };
        mask += 1;
    }
    table
}

static FRONTS_OF_FOUR: [__m256i; 16] = fronts();
static FRONTS_OF_EIGHT: [__m256i; 256] = fronts();

/// How many vectors are read from one end at a time.
const BATCH: usize = 8;

/// A batch is set aside from each end. Every vector is then stored at both ends of the gap that this leaves,
/// and the next batch is read from the end with less room, so that nothing unread is overwritten.
#[target_feature(enable = "avx2,popcnt")]
fn partition<K: Key, const TAKES_EQUALS: bool>(keys: &mut [K], pivot: K) -> usize {
    let lanes = lanes::<K>();
    let pivots = splat(pivot);
    let base = keys.as_mut_ptr();
    let batch = BATCH * lanes;
    assert!(keys.len() >= 2 * batch);
    // SAFETY: the keys before `low` and from `high` on are placed, and those in `first..last` are unread.
    // Between them is room for all that has been read and not yet placed.
    unsafe {
        let mut low = base;
        let mut high = base.add(keys.len());
        let mut first = low.add(batch);
        let mut last = high.sub(batch);
        let aside = [low, last].map(|from| from.cast::<[__m256i; BATCH]>().read_unaligned());
        macro_rules! place {
            ($vector:expr) => {
                let v = $vector;
                let test = if TAKES_EQUALS { less::<K>(pivots, v) } else { less::<K>(v, pivots) };
                let flip = if TAKES_EQUALS { (1 << lanes) - 1 } else { 0 };
                let (mask, fronts) = match lanes {
                    4 => (_mm256_movemask_pd(_mm256_castsi256_pd(test)) ^ flip, FRONTS_OF_FOUR.as_ptr()),
                    _ => (_mm256_movemask_ps(_mm256_castsi256_ps(test)) ^ flip, FRONTS_OF_EIGHT.as_ptr()),
                };
                let v = _mm256_permutevar8x32_epi32(v, *fronts.add(mask as usize));
                high = high.sub(lanes);
                _mm256_storeu_si256(low.cast(), v);
                _mm256_storeu_si256(high.cast(), v);
                low = low.add(mask.count_ones() as usize);
                high = high.add(mask.count_ones() as usize);
            };
        }
        // Takes this many keys from the end with less room.
        macro_rules! take {
            ($count:expr) => {{
                let is_front = first.offset_from(low) <= high.offset_from(last);
                let from = std::hint::select_unpredictable(is_front, first, last.sub($count));
                let front = usize::from(is_front) * $count;
                first = first.add(front);
                last = last.sub($count - front);
                from
            }};
        }
        for _ in 0..keys.len() % lanes {
            let key = *first;
            let is_low = usize::from(if TAKES_EQUALS { key <= pivot } else { key < pivot });
            *low = key;
            *high.sub(1) = key;
            first = first.add(1);
            low = low.add(is_low);
            high = high.sub(1 - is_low);
        }
        while last.offset_from_unsigned(first) >= batch {
            // A branch lets the next loads start before this batch is placed.
            let from = if first.offset_from(low) <= high.offset_from(last) {
                first = first.add(batch);
                first.sub(batch)
            } else {
                last = last.sub(batch);
                last
            };
            for v in from.cast::<[__m256i; BATCH]>().read_unaligned() {
                place!(v);
            }
        }
        while first < last {
            place!(_mm256_loadu_si256(take!(lanes).cast()));
        }
        for &v in aside.as_flattened() {
            place!(v);
        }
        low.offset_from_unsigned(base)
    }
}
