//! What bounds an integer stays within over a whole loop nest, in terms of values from outside it.
//!
//! Each atom that varies is replaced in turn by its limit on the side that matters. So with `i` in `0..n`,
//! `k * i + 3` is at most `k * (n - 1) + 3`, on condition that `k` is not negative and that nothing wraps
//! around.

use anyjit_ir::{Binary, Compare, Op, Stmt, Value};

use super::nest::Nest;
use super::polynomial::Polynomial;

/// The most bounds that are found for one side, and the most replacements that are tried for them.
const MAX_BOUNDS: usize = 4;
const MAX_STEPS: usize = 40;
/// The most polynomials that one bound may need tested for wrapping.
const MAX_UNWRAPPED: usize = 64;

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Lower,
    Upper,
}

/// A bound that holds on conditions.
#[derive(Clone, Default)]
pub struct Bound {
    pub value: Polynomial,
    /// Slopes that were taken to be at least 0.
    pub rising: Vec<Polynomial>,
    /// What was taken not to wrap around.
    pub unwrapped: Vec<Polynomial>,
}

/// The least and the greatest value of an index.
#[derive(Clone)]
pub struct Span {
    pub low: Bound,
    pub high: Bound,
}

impl Nest<'_, '_> {
    /// Bounds with no atom that varies. Each of them holds.
    pub fn bounds(&self, value: Polynomial, side: Side) -> Vec<Bound> {
        let settle =
            |bound: Bound| Some(Bound { unwrapped: self.at_their_extremes(bound.unwrapped)?, ..bound });
        self.bounds_keeping(value, side, None).into_iter().filter_map(settle).collect()
    }

    /// The first bound on each side, if both have one.
    pub fn span(&self, value: &Polynomial) -> Option<Span> {
        let [low, high] =
            [Side::Lower, Side::Upper].map(|side| self.bounds(value.clone(), side).into_iter().next());
        Some(Span { low: low?, high: high? })
    }

    /// Whether a condition in front of the nest can tell that a check never fails.
    pub fn can_guard(&self, check: &Stmt) -> bool {
        match check.op {
            Op::Check(_) => !self.varies(check.condition()),
            _ => !self.varies(check.extent()) && self.span(&self.exact(check.index())).is_some(),
        }
    }

    /// Bounds within one iteration of the loop whose index is `kept`, for slices that are clipped to
    /// their axis or not: what is clipped away is never touched.
    pub fn bounds_keeping(&self, value: Polynomial, side: Side, kept: Option<Value>) -> Vec<Bound> {
        let mut pending = vec![Bound { value, ..Bound::default() }];
        let mut found = Vec::new();
        let is_range = pending[0].value.atoms().any(|atom| self.is_index(atom) && Some(atom) != kept);
        for _ in 0..MAX_STEPS {
            let Some(mut bound) = pending.pop().filter(|_| found.len() < MAX_BOUNDS) else { break };
            let Some(atom) =
                bound.value.atoms().filter(|&atom| self.varies(atom) && Some(atom) != kept).max()
            else {
                found.push(bound);
                continue;
            };
            let Some((slope, rest)) = bound.value.split(atom).filter(|(slope, _)| self.is_invariant(slope))
            else {
                continue;
            };
            let falls = slope.looks_negative() && !self.is_multiple_of_a_length(&slope);
            if slope.as_constant().is_none() {
                bound.rising.push(if falls { -slope.clone() } else { slope.clone() });
            }
            let own_side = if (side == Side::Upper) != falls { Side::Upper } else { Side::Lower };
            let unclipped = if kept.is_some() && is_range { self.unclipped(atom) } else { None };
            for limit in unclipped.unwrap_or_else(|| self.limits(atom, own_side)) {
                let Some(value) = slope.times(&limit).map(|product| product + rest.clone()) else { continue };
                let unwrapped = [&bound.unwrapped[..], &[limit]].concat();
                pending.push(Bound { value, rising: bound.rising.clone(), unwrapped });
            }
        }
        found
    }

    /// Invariant polynomials whose terms are as large as those of these ever get.
    fn at_their_extremes(&self, mut pending: Vec<Polynomial>) -> Option<Vec<Polynomial>> {
        let mut found = Vec::new();
        while let Some(polynomial) = pending.pop() {
            let Some(atom) = polynomial.atoms().filter(|&atom| self.varies(atom)).max() else {
                found.extend((!found.contains(&polynomial)).then_some(polynomial));
                continue;
            };
            let extremes = match (self.range_of(atom), self.definitions.operation(atom)) {
                (Some((start, stop)), _) => start.into_iter().chain([stop]).collect(),
                (_, Some((Op::Binary(Binary::Min | Binary::Max, _), operands))) => operands.to_vec(),
                (_, Some((Op::Index(Some(_)) | Op::Stretch, &[_, extent]))) => vec![extent],
                _ => return None,
            };
            let (slope, rest) =
                polynomial.split(atom).filter(|_| found.len() + pending.len() < MAX_UNWRAPPED)?;
            pending.push(rest);
            for extreme in extremes {
                pending.push(slope.times(&self.exact(extreme))?);
            }
        }
        Some(found)
    }

    /// What an atom cannot go beyond, on one side.
    fn limits(&self, atom: Value, side: Side) -> Vec<Polynomial> {
        let last_below = |stop: Value| self.exact(stop) - Polynomial::constant(1);
        if let Some((start, stop)) = self.range_of(atom) {
            let is_from_zero = start.is_none_or(|start| self.definitions.function.int(start) == Some(0));
            // The body runs only if the length is positive.
            let stop = self.definitions.unclamped(stop).filter(|_| is_from_zero).unwrap_or(stop);
            return vec![match side {
                Side::Upper => last_below(stop),
                Side::Lower => start.map_or_else(Polynomial::default, |start| self.exact(start)),
            }];
        }
        match (self.definitions.operation(atom), side) {
            (Some((Op::Binary(Binary::Min, _), &[a, b])), Side::Upper)
            | (Some((Op::Binary(Binary::Max, _), &[a, b])), Side::Lower) => {
                vec![self.exact(a), self.exact(b)]
            }
            (Some((Op::Index(Some(_)) | Op::Stretch, &[_, extent])), Side::Upper) => vec![last_below(extent)],
            (Some((Op::Index(Some(_)) | Op::Stretch, _)), Side::Lower) => vec![Polynomial::default()],
            _ => Vec::new(),
        }
    }

    /// What the end of a slice was before it was wrapped or clipped to its axis, if this is one.
    fn unclipped(&self, atom: Value) -> Option<Vec<Polynomial>> {
        match self.definitions.operation(atom)? {
            (Op::Binary(Binary::Min | Binary::Max, _), operands) => {
                let varying = operands.iter().filter(|&&operand| self.varies(operand));
                Some(varying.map(|&operand| self.exact(operand)).collect())
            }
            (Op::Select, &[_, _, unwrapped]) if self.is_wrap(atom) => Some(vec![self.exact(unwrapped)]),
            _ => None,
        }
    }

    /// Whether this is `x + n if x < 0 else x`.
    pub fn is_wrap(&self, value: Value) -> bool {
        let definitions = self.definitions;
        let Some((Op::Select, &[condition, _, x])) = definitions.operation(value) else { return false };
        let Some((Op::Compare(Compare::Lt), &[tested, zero])) = definitions.operation(condition) else {
            return false;
        };
        tested == x && definitions.function.int(zero) == Some(0)
    }
}

impl Span {
    /// Whether two spans that are not empty are sure to meet.
    pub fn surely_meets(&self, other: &Self) -> bool {
        let gap = |a: &Bound, b: &Bound| (a.value.clone() - b.value.clone()).as_constant();
        let low = gap(&self.low, &other.low);
        let high = gap(&self.high, &other.high);
        let nested = low.zip(high).is_some_and(|(low, high)| low.signum() != high.signum());
        low == Some(0) || high == Some(0) || nested
    }
}
