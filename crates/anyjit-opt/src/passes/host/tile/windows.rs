//! Bounds inference: which rows each member of a group takes in a tile, found from the last member back.

use anyjit_ir::Value;
use rustc_hash::{FxHashMap, FxHashSet};

use super::members::Member;
use crate::analysis::polynomial::Polynomial;
use crate::analysis::require;

/// The most rows that two tiles may both compute.
const MAX_HALO: i128 = 16;

/// For a tile `start..stop`, the rows from `start + shift + low` to `stop + shift + high`.
#[derive(Clone, Default, PartialEq)]
pub struct Window {
    /// It has no constant term.
    pub shift: Polynomial,
    pub low: i128,
    pub high: i128,
}

impl Window {
    pub fn halo(&self) -> i128 {
        self.high - self.low
    }

    fn moved(&self, by: Polynomial) -> Self {
        let constant = by.constant_term();
        let shift = self.shift.clone() + by - Polynomial::constant(constant);
        Self { shift, low: self.low + constant, high: self.high + constant }
    }

    /// The least window that holds both, if it is narrow.
    fn hull(&self, other: &Self) -> Option<Self> {
        let (low, high) = (self.low.min(other.low), self.high.max(other.high));
        (self.shift == other.shift && high - low <= MAX_HALO).then(|| Self {
            shift: self.shift.clone(),
            low,
            high,
        })
    }
}

pub struct Windows {
    pub of_members: Vec<Window>,
    /// For each array that the group writes, its tiled axis and the rows of it that a tile touches.
    pub of_arrays: FxHashMap<Value, (usize, Window)>,
}

/// Gives nothing if a tile would touch a row of another's, in an array that is written and is not private.
pub fn infer_windows(
    members: &[&Member],
    written: &FxHashSet<Value>,
    private: &FxHashSet<Value>,
) -> Option<Windows> {
    let mut windows = Windows { of_members: Vec::new(), of_arrays: FxHashMap::default() };
    for member in members.iter().rev() {
        let accesses = || member.accesses.iter().filter(|access| written.contains(&access.array));
        let mut own: Option<Window> = None;
        let mut is_exact = member.stmt.is_reduction();
        for access in accesses() {
            let row = access.row.as_ref()?;
            let is_shared = !private.contains(&access.array);
            is_exact |= is_shared;
            if access.writes {
                let mut alike = accesses().filter(|other| other.array == access.array);
                require(
                    alike.all(|other| other.row.as_ref().is_some_and(|other| other.offset == row.offset)),
                )?;
            }
            if let Some((_, later)) =
                windows.of_arrays.get(&access.array).filter(|_| access.writes || is_shared)
            {
                let needed = later.moved(-row.offset.clone());
                own = Some(own.as_ref().unwrap_or(&needed).hull(&needed)?);
            }
        }
        let own = own.unwrap_or_default();
        // With a shift of unknown size, one tile could get all the work.
        require(!is_exact || own.halo() == 0 && own.shift == Polynomial::default())?;
        for access in accesses() {
            let row = access.row.as_ref()?;
            let touched = own.moved(row.offset.clone());
            let (axis, all) = windows.of_arrays.entry(access.array).or_insert((row.axis, touched.clone()));
            *all = all.hull(&touched)?;
            require(*axis == row.axis && (all.halo() == 0 || private.contains(&access.array)))?;
        }
        windows.of_members.insert(0, own);
    }
    Some(windows)
}
