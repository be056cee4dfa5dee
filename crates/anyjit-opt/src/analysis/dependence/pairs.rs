//! Whether one iteration's write can meet an access of the same array in another iteration.

use anyjit_ir::Op;

use super::accesses::Access;
use super::{Analysis, Condition};
use crate::analysis::bounds::Span;
use crate::analysis::polynomial::Polynomial;

pub enum Verdict {
    Apart,
    ApartIf(Condition),
    /// It cannot be decided, so it is the user's promise.
    Promised,
    Clash(&'static str),
}

/// How the two indices of one axis compare.
enum Axis {
    /// No two iterations have an index in common.
    Apart,
    /// They are apart unless this step is 0.
    ApartIfMoving(Polynomial),
    /// One iteration has the index that another has, a fixed number of iterations away.
    Shifted,
    /// Some iterations have an index in common.
    Meets,
    /// Whether they have one depends on sizes.
    Spans(Box<[Span; 2]>),
    Undecided,
}

impl Analysis<'_, '_> {
    pub(super) fn set_against(&self, write: &Access, other: &Access) -> Verdict {
        let nest = self.nest;
        let mut known = write.indices.iter().chain(&other.indices).flatten();
        if matches!(other.stmt.op, Op::Routine(..)) && known.all(|index| nest.is_affine(index)) {
            return Verdict::Clash(
                "one iteration writes to an array that another multiplies, sorts or transforms",
            );
        }
        let (mut spans, mut step) = (Vec::new(), None);
        let (mut is_shifted, mut is_decided) = (false, true);
        for (axis, (a, b)) in write.indices.iter().zip(&other.indices).enumerate() {
            match a.as_ref().zip(b.as_ref()).map_or(Axis::Undecided, |(a, b)| self.compare(a, b)) {
                Axis::Apart => return Verdict::Apart,
                Axis::ApartIfMoving(_) if other.is_write() => return Verdict::Apart,
                Axis::ApartIfMoving(own) => step = Some(own),
                Axis::Shifted => is_shifted = true,
                Axis::Meets => {}
                Axis::Spans(both) => spans.push((axis, *both)),
                Axis::Undecided => is_decided = false,
            }
        }
        if let Some(step) = step {
            return Verdict::ApartIf(Condition::Moves(step));
        }
        let is_certain = !write.is_conditional && !other.is_conditional;
        let moves =
            |index: &Polynomial| index.atoms().any(|atom| atom == self.index) || !self.is_rectangular(index);
        match (is_decided, spans.is_empty()) {
            (true, false) if is_certain => Verdict::ApartIf(Condition::Apart(write.base, spans)),
            (true, true) if !write.indices.iter().flatten().any(moves) => {
                Verdict::Clash("every iteration writes to the same elements")
            }
            (true, true) if is_shifted || is_certain => {
                Verdict::Clash("one iteration writes an element that another uses")
            }
            _ if self.is_read_first(write, other) && !self.is_in_own_range(write) => {
                Verdict::Clash("it reads and then writes an element that another iteration may pick too")
            }
            _ => Verdict::Promised,
        }
    }

    fn compare(&self, a: &Polynomial, b: &Polynomial) -> Axis {
        let nest = self.nest;
        let Some((slope, rest)) = a.split(self.index).filter(|_| nest.is_affine(a) && nest.is_affine(b))
        else {
            return Axis::Undecided;
        };
        let Some(distance) = (a.clone() - b.clone()).as_constant() else {
            return match (nest.span(a), nest.span(b)) {
                (Some(x), Some(y)) if self.is_rectangular(a) && self.is_rectangular(b) => {
                    if x.surely_meets(&y) { Axis::Meets } else { Axis::Spans(Box::new([x, y])) }
                }
                _ => Axis::Undecided,
            };
        };
        // With no inner loop's index in it, each iteration has just one place on this axis.
        let is_single = nest.is_invariant(&rest);
        match slope.as_constant() {
            Some(0) if is_single && distance != 0 => Axis::Apart,
            Some(0) if self.is_rectangular(a) => Axis::Meets,
            Some(0) => Axis::Undecided,
            Some(slope) if is_single && (distance == 0 || distance % slope != 0) => Axis::Apart,
            Some(slope) if is_single || slope.abs() == 1 => Axis::Shifted,
            None if is_single && distance == 0 && nest.is_invariant(&slope) => Axis::ApartIfMoving(slope),
            _ => Axis::Undecided,
        }
    }

    /// Whether `other` reads the element before `write` stores to it. Values are numbered in order.
    fn is_read_first(&self, write: &Access, other: &Access) -> bool {
        let args = &write.stmt.args;
        other.stmt.op == Op::Read
            && write.is_of_same_element(other, self.flows)
            && other.stmt.results[0] < args[args.len() - 1].max(args[1])
    }

    /// Where each iteration loops over a range of its own, as over a chunk, the user has placed the ranges.
    fn is_in_own_range(&self, access: &Access) -> bool {
        let nest = self.nest;
        let is_placed = |index: &Polynomial| {
            nest.is_affine(index) && index.atoms().any(|atom| nest.has_computed_range(atom))
        };
        access.indices.iter().flatten().any(is_placed)
    }

    /// Whether the loops that an index follows have bounds that never change.
    fn is_rectangular(&self, index: &Polynomial) -> bool {
        index.atoms().all(|atom| self.nest.has_fixed_range(atom))
    }
}
