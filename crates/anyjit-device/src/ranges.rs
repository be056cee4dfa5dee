//! Sets of addresses, kept as ranges that neither overlap nor touch.

use std::collections::BTreeMap;
use std::ops::Range;

#[derive(Default)]
pub struct Ranges(BTreeMap<usize, usize>);

impl Ranges {
    pub fn insert(&mut self, range: Range<usize>) {
        if range.is_empty() {
            return;
        }
        self.remove(range.clone());
        let before = self.0.range(..range.start).next_back().filter(|(_, end)| **end == range.start);
        let start = before.map_or(range.start, |(&start, _)| start);
        let end = self.0.remove(&range.end).unwrap_or(range.end);
        self.0.insert(start, end);
    }

    /// Takes a range out, and gives the parts of it that were in.
    pub fn remove(&mut self, range: Range<usize>) -> Vec<Range<usize>> {
        let met =
            self.0.range(..range.end).rev().take_while(|(_, end)| **end > range.start && !range.is_empty());
        let met: Vec<Range<usize>> = met.map(|(&start, &end)| start..end).collect();
        for whole in &met {
            self.0.remove(&whole.start);
            let kept = [whole.start..range.start, range.end..whole.end];
            self.0
                .extend(kept.into_iter().filter(|part| !part.is_empty()).map(|part| (part.start, part.end)));
        }
        met.into_iter().map(|whole| whole.start.max(range.start)..whole.end.min(range.end)).collect()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn ranges_merge_and_split() {
        let mut ranges = super::Ranges::default();
        [0..4, 8..12, 4..8, 20..30].into_iter().for_each(|range| ranges.insert(range));
        assert_eq!(ranges.remove(2..25), [20..25, 2..12]);
        assert_eq!(ranges.remove(0..100), [25..30, 0..2]);
    }
}
