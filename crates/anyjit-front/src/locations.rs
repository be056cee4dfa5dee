//! The table behind [`Loc`]: places in the user's source, each with the call that led to it.

use anyjit_ir::Loc;
use ruff_text_size::TextRange;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::world::Object;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Location {
    pub function: Object,
    /// Counted from the function's first line, so that it holds when the function moves.
    pub line: u32,
}

/// It outlives one run of the front end, so that a later run can be told what to do at a place.
/// Places are numbered from 1, and `Loc(0)` is none of the user's.
#[derive(Default)]
pub struct Locations {
    places: Vec<(Location, Option<Loc>)>,
    numbers: FxHashMap<(u32, TextRange, Option<Loc>), Loc>,
}

impl Locations {
    pub(crate) fn intern(
        &mut self,
        function: &Object,
        range: TextRange,
        caller: Option<Loc>,
        line: impl FnOnce() -> u32,
    ) -> Loc {
        *self.numbers.entry((function.id, range, caller)).or_insert_with(|| {
            self.places.push((Location { function: function.clone(), line: line() }, caller));
            Loc(self.places.len() as u32)
        })
    }

    pub(crate) fn count(&self) -> usize {
        self.places.len()
    }

    /// The place and the calls that led to it, innermost first.
    pub fn trace(&self, loc: Loc) -> Vec<Location> {
        let place = |loc: Loc| self.places.get(loc.index().checked_sub(1)?);
        std::iter::successors(place(loc), |(_, caller)| place((*caller)?))
            .map(|place| place.0.clone())
            .collect()
    }
}
