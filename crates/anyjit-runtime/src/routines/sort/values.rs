//! Sorts a copy of one line.

use std::ops::Range;
use std::slice::from_raw_parts_mut;

use super::keys::{Element, Key};
use super::{Line, Wanted, quick};
use crate::routines::scratch::Scratch;
use crate::routines::{Outcome, Team};

/// Counters for more values than this would not stay in a cache.
const MOST_COUNTERS: u64 = 1 << 17;

/// # Safety
/// `result` must have room for the line, apart from it.
pub unsafe fn sort<T: Element>(
    team: Team,
    scratch: &mut Scratch,
    line: Line<T>,
    result: *mut T,
    wanted: Wanted,
) -> Outcome {
    // SAFETY: the caller vouches for the room, and keys as wide as their elements can share it.
    unsafe {
        if !T::Key::IS_FLOAT && count_out(team, scratch, line, from_raw_parts_mut(result, line.length))? {
            return Ok(());
        }
        let is_wide = size_of::<T>() == size_of::<T::Key>();
        let room = if is_wide { result.cast() } else { scratch.room(team, line.length)? };
        sort_keys(team, line, from_raw_parts_mut(room, line.length), wanted)?;
        for at in 0..line.length {
            *result.add(at) = T::from_key(*room.add(at));
        }
    }
    Ok(())
}

fn sort_keys<T: Element>(team: Team, line: Line<T>, keys: &mut [T::Key], wanted: Wanted) -> Outcome {
    let zero = T::Key::default();
    let mut has_nan = false;
    let mut has_minus_zero = false;
    for (key, value) in keys.iter_mut().zip(line.values()) {
        *key = value.key();
        has_nan |= value.is_nan();
        has_minus_zero |= (*key == zero) & (key.to_integer() != 0);
    }
    let mut count = keys.len();
    if has_nan {
        // One reading of each element decides its side, since another thread could be changing the line.
        let mut first_nan = keys.len();
        count = 0;
        for value in line.values() {
            if value.is_nan() {
                first_nan -= 1;
                keys[first_nan] = value.key();
            } else {
                keys[count] = value.key();
                count += 1;
            }
        }
        keys[first_nan..].reverse();
    }
    let keys = &mut keys[..count];
    let last = count as f64 - 1.0;
    // A quantile's place may have been rounded in single precision.
    let margin = 2.0 + last / f64::from(1 << 22);
    let any_in = |marks: &[f64], scale: f64, margin: f64, places: Range<usize>| {
        let places = places.start as f64 - margin..places.end as f64 + margin;
        marks.iter().any(|mark| places.contains(&(mark * scale)))
    };
    quick::sort(team, keys, &|places| match wanted {
        Wanted::All => true,
        Wanted::Places(marks) => any_in(marks, 1.0, 0.0, places),
        Wanted::Near(marks) => any_in(marks, last, margin, places),
    })?;
    if has_minus_zero {
        // Zeros are the only equal keys that differ, so putting them back in order makes the sort stable.
        let zeros = line.values().map(T::key).filter(|&key| key == zero);
        for (key, zero) in keys.iter_mut().filter(|key| **key == zero).zip(zeros) {
            *key = zero;
        }
    }
    Ok(())
}

/// Sorts integers by counting each value, if their range is small. It says whether it did.
fn count_out<T: Element>(
    team: Team,
    scratch: &mut Scratch,
    line: Line<T>,
    result: &mut [T],
) -> Outcome<bool> {
    let limit = MOST_COUNTERS.min(line.length as u64 / 2);
    let mut least = i64::MAX;
    let mut most = i64::MIN;
    for value in line.values().map(|value| value.key().to_integer()) {
        least = least.min(value);
        most = most.max(value);
        if most.abs_diff(least) >= limit {
            return Ok(false);
        }
    }
    let range = most.abs_diff(least) as usize + 1;
    // SAFETY: the room is for this many counters.
    let counts: &mut [usize] = unsafe { from_raw_parts_mut(scratch.room(team, range)?, range) };
    counts.fill(0);
    for value in line.values() {
        counts[(value.key().to_integer().wrapping_sub(least) as usize).min(range - 1)] += 1;
    }
    let mut start = 0;
    for (value, &mut count) in (least..=most).zip(counts) {
        result[start..start + count].fill(T::from_key(Key::from_integer(value)));
        start += count;
    }
    Ok(true)
}
