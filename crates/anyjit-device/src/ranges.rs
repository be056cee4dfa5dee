//! Sets of addresses.

use std::ops::Range;

use rangemap::RangeSet;

/// Unlike a `RangeSet`, it takes empty ranges.
#[derive(Default)]
pub struct Ranges(RangeSet<usize>);

impl Ranges {
    pub fn insert(&mut self, range: Range<usize>) {
        // A host loop stores to the same range over and over, and a look costs much less than a merge.
        if !range.is_empty() && self.0.get(&range.start).is_none_or(|known| known.end < range.end) {
            self.0.insert(range);
        }
    }

    /// Takes a range out, and gives the parts of it that were in.
    pub fn remove(&mut self, range: Range<usize>) -> Vec<Range<usize>> {
        let parts = self.within(range.clone());
        if !parts.is_empty() {
            self.0.remove(range);
        }
        parts
    }

    /// The parts of a range that are in.
    pub fn within(&self, range: Range<usize>) -> Vec<Range<usize>> {
        if range.is_empty() || self.0.is_empty() {
            return Vec::new();
        }
        self.0.overlapping(&range).map(|met| met.start.max(range.start)..met.end.min(range.end)).collect()
    }

    /// The parts of a range that are not in.
    pub fn gaps(&self, range: Range<usize>) -> Vec<Range<usize>> {
        if range.is_empty() {
            return Vec::new();
        }
        self.0.gaps(&range).collect()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn ranges_merge_and_split() {
        let mut ranges = super::Ranges::default();
        for range in [0..4, 8..12, 4..8, 20..30, 50..50] {
            ranges.insert(range);
        }
        assert_eq!(ranges.gaps(10..40), [12..20, 30..40]);
        assert_eq!(ranges.remove(2..25), [2..12, 20..25]);
        assert_eq!(ranges.remove(0..100), [0..2, 25..30]);
    }
}
