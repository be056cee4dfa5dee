//! Finds the order of a line by sorting plain integers.
//!
//! Each holds an element's position in its low bits, and above them as much of its rank as fits. Those that
//! tie on that much are then sorted on the rest. Positions break the last ties, so the order is stable.

use super::quick;
use crate::routines::{Outcome, Team};

/// `rank(position, level)` orders the elements, and a later level decides only among an earlier one's ties.
pub fn find(team: Team, places: &mut [i64], levels: u32, rank: &impl Fn(usize, u32) -> u64) -> Outcome {
    for (place, at) in places.iter_mut().zip(0..) {
        *place = at;
    }
    let position_bits = usize::BITS - places.len().saturating_sub(1).leading_zeros();
    Search { team, levels, position_bits, rank }.refine(places, 0)
}

struct Search<'a, F> {
    team: Team<'a>,
    levels: u32,
    position_bits: u32,
    rank: F,
}

impl<F: Fn(usize, u32) -> u64> Search<'_, F> {
    /// Sorts rising positions, whose elements tie on the earlier levels.
    fn refine(&self, places: &mut [i64], level: u32) -> Outcome {
        if places.len() < 2 || level == self.levels {
            return Ok(());
        }
        let rank = |place: i64| (self.rank)(place as usize, level);
        let ranks = places.iter().map(|&place| rank(place));
        let (least, most) =
            ranks.fold((u64::MAX, 0), |(least, most), rank| (rank.min(least), rank.max(most)));
        let bits = self.position_bits;
        let positions = (1 << self.position_bits) - 1;
        let dropped = (u64::BITS - (most - least).leading_zeros()).saturating_sub(u64::BITS - bits);
        for place in places.iter_mut() {
            *place |= (rank(*place).wrapping_sub(least) >> dropped << bits) as i64 ^ i64::MIN;
        }
        quick::sort(self.team, places, &|_| true)?;
        let next = level + u32::from(dropped == 0);
        if next == self.levels {
            for place in places.iter_mut() {
                *place &= positions;
            }
            return Ok(());
        }
        for (at, ties) in places.chunk_by_mut(|a, b| a >> bits == b >> bits).enumerate() {
            for place in ties.iter_mut() {
                *place &= positions;
            }
            if ties.len() > 1 {
                self.refine(ties, next)?;
            }
            if at % 1024 == 1023 {
                self.team.poll()?;
            }
        }
        Ok(())
    }
}
