//! Whether indices that differ can still be of one element, because a negative one counts from the end.
//!
//! The other tests take an index as it is written. With `i` in `-n..n`, `a[i]` passes them, and yet an axis of
//! length `n` is *folded* over itself: two iterations have each element.

use anyjit_ir::Op;

use super::accesses::Access;
use super::{Analysis, Condition};
use crate::analysis::polynomial::Polynomial;
use crate::analysis::require;

/// The extremes of the indices on one axis.
pub struct Ends {
    pub axis: usize,
    /// The least value of each index that may be negative.
    pub lows: Vec<Polynomial>,
    /// The greatest value of each index.
    pub highs: Vec<Polynomial>,
}

impl Analysis<'_, '_> {
    /// The condition for the accesses of one array, unless they need none. It covers only the elements that are read
    /// and written back, since a periodic stencil, such as `u[t + 1, i] = u[t, i - 1]`, wraps on purpose.
    pub(super) fn unfolded(&self, accesses: &[&Access]) -> Option<Condition> {
        let is_read = |write: &Access| {
            accesses
                .iter()
                .any(|other| other.stmt.op == Op::Read && write.is_of_same_element(other, self.flows))
        };
        let updates: Vec<&Access> =
            accesses.iter().copied().filter(|access| access.is_write() && is_read(access)).collect();
        let first = updates.first()?;
        let follows_loop = |&axis: &usize| {
            let mut indices = updates.iter().filter_map(|update| update.indices[axis].as_ref());
            indices.any(|index| index.atoms().any(|atom| atom == self.index))
        };
        let axes: Vec<Ends> =
            (0..first.indices.len()).filter(follows_loop).map(|axis| self.ends(&updates, axis)).collect();
        require(!axes.is_empty() && axes.iter().all(|ends| !ends.lows.is_empty()))?;
        Some(Condition::Unfolded(first.base, axes))
    }

    fn ends(&self, accesses: &[&Access], axis: usize) -> Ends {
        let mut ends = Ends { axis, lows: Vec::new(), highs: Vec::new() };
        for access in accesses {
            let Some(span) = access.indices[axis].as_ref().and_then(|index| self.nest.span(index)) else {
                continue;
            };
            let (low, high) = (span.low.value, span.high.value);
            let may_be_negative = low.as_constant().is_none_or(|low| low < 0) && self.may_wrap(access, axis);
            if may_be_negative && !ends.lows.contains(&low) {
                ends.lows.push(low);
            }
            if !ends.highs.contains(&high) {
                ends.highs.push(high);
            }
        }
        ends
    }

    /// Whether a write's index counts from the end if it is negative, and has not been read as doing so.
    fn may_wrap(&self, write: &Access, axis: usize) -> bool {
        let index = write.stmt.args[1 + axis];
        let Some((Op::Index(_), &[written, _])) = self.nest.definitions.operation(index) else {
            return false;
        };
        self.nest.varies(index) && !self.nest.counts_from_end(written)
    }
}
