//! A loop nest seen from outside: which values vary in it, and what bounds its integers stay within.

use anyjit_ir::{Binary, Compare, Op, Stmt, Type, Unary, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::definitions::Definitions;
use super::polynomial::Polynomial;
use crate::rewrite::{Pass, Rewriter};

const MAX_DEPTH: u32 = 10;
const MAX_BOUNDS: usize = 4;

pub struct Nest<'d, 'f> {
    pub definitions: &'d Definitions<'f>,
    inside: FxHashSet<Value>,
    ranges: FxHashMap<Value, (Option<Value>, Value)>,
}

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

impl<'d, 'f> Nest<'d, 'f> {
    pub fn of(definitions: &'d Definitions<'f>, outermost: &Stmt) -> Self {
        let mut nest = Self { definitions, inside: FxHashSet::default(), ranges: FxHashMap::default() };
        outermost.each_inner_value(&mut |value| _ = nest.inside.insert(value));
        outermost.walk(&mut |stmt| {
            let params = stmt.blocks.first().map_or(&[][..], |block| &block.params);
            nest.ranges.extend(params.iter().copied().zip(stmt.index_ranges()));
        });
        nest
    }

    pub fn varies(&self, value: Value) -> bool {
        self.inside.contains(&value)
    }

    pub fn is_invariant(&self, polynomial: &Polynomial) -> bool {
        !polynomial.atoms().any(|atom| self.varies(atom))
    }

    /// What a loop's index stays below.
    pub fn stop_of(&self, index: Value) -> Option<Value> {
        Some(self.ranges.get(&index)?.1)
    }

    pub fn is_index(&self, value: Value) -> bool {
        self.ranges.contains_key(&value)
    }

    /// Whether a value is invariant, or the index of a loop whose bounds are.
    pub fn has_fixed_range(&self, value: Value) -> bool {
        let is_fixed = |&(start, stop): &(Option<Value>, Value)| {
            !start.into_iter().chain([stop]).any(|end| self.varies(end))
        };
        !self.varies(value) || self.ranges.get(&value).is_some_and(is_fixed)
    }

    /// Whether a value is the index of a loop whose start is read or computed, and so is no sum of indices.
    pub fn has_computed_range(&self, value: Value) -> bool {
        let is_computed =
            |start: Value| self.exact(start).atoms().any(|atom| self.varies(atom) && !self.is_index(atom));
        self.ranges.get(&value).is_some_and(|(start, _)| start.is_some_and(is_computed))
    }

    pub fn exact(&self, value: Value) -> Polynomial {
        self.expand(value, false, MAX_DEPTH)
    }

    /// What an index is when nothing is broadcast, and only a sum of negative terms counts from the end.
    pub fn ideal(&self, value: Value) -> Polynomial {
        self.expand(value, true, MAX_DEPTH)
    }

    /// Whether an index is a sum of negative terms.
    pub fn counts_from_end(&self, index: Value) -> bool {
        let index = self.exact(index);
        index.looks_negative() && index.terms().all(|(_, coefficient)| coefficient < 0)
    }

    fn expand(&self, value: Value, ideal: bool, depth: u32) -> Polynomial {
        let function = self.definitions.function;
        if let Some(number) = function.int(value) {
            return Polynomial::constant(number.into());
        }
        let inner = |value| self.expand(value, ideal, depth - 1);
        let operation =
            self.definitions.operation(value).filter(|_| depth > 0 && function.ty(value) == Type::INDEX);
        let expanded = operation.and_then(|operation| match operation {
            (Op::Binary(Binary::Add, _), &[a, b]) => Some(inner(a) + inner(b)),
            (Op::Binary(Binary::Sub, _), &[a, b]) => Some(inner(a) - inner(b)),
            (Op::Binary(Binary::Mul, _), &[a, b]) => inner(a).times(&inner(b)),
            (Op::Unary(Unary::Neg), &[a]) => Some(Polynomial::default() - inner(a)),
            (Op::Index(_), &[i, extent]) if ideal && self.varies(value) => {
                Some(if self.counts_from_end(i) { inner(i) + inner(extent) } else { inner(i) })
            }
            (Op::Stretch, &[i, _]) if ideal && self.varies(value) => Some(inner(i)),
            _ => None,
        });
        expanded.filter(Polynomial::is_small).unwrap_or_else(|| Polynomial::atom(value))
    }

    /// Bounds with no atom that varies. Each of them holds.
    pub fn bounds(&self, value: Polynomial, side: Side) -> Vec<Bound> {
        let settle =
            |bound: Bound| Some(Bound { unwrapped: self.at_their_extremes(bound.unwrapped)?, ..bound });
        self.bounds_keeping(value, side, None).into_iter().filter_map(settle).collect()
    }

    /// Invariant polynomials whose terms are as large as those of these ever get.
    fn at_their_extremes(&self, mut pending: Vec<Polynomial>) -> Option<Vec<Polynomial>> {
        let mut found = Vec::new();
        while let Some(polynomial) = pending.pop() {
            let Some(atom) = polynomial.atoms().filter(|&atom| self.varies(atom)).max() else {
                found.extend((!found.contains(&polynomial)).then_some(polynomial));
                continue;
            };
            let extremes = match (self.ranges.get(&atom), self.definitions.operation(atom)) {
                (Some(&(start, stop)), _) => start.into_iter().chain([stop]).collect(),
                (_, Some((Op::Binary(Binary::Min | Binary::Max, _), operands))) => operands.to_vec(),
                (_, Some((Op::Index(Some(_)) | Op::Stretch, &[_, extent]))) => vec![extent],
                _ => return None,
            };
            let (slope, rest) = polynomial.split(atom).filter(|_| found.len() + pending.len() < 64)?;
            pending.push(rest);
            for extreme in extremes {
                pending.push(slope.times(&self.exact(extreme))?);
            }
        }
        Some(found)
    }

    pub fn span(&self, value: &Polynomial) -> Option<Span> {
        let [low, high] =
            [Side::Lower, Side::Upper].map(|side| self.bounds(value.clone(), side).into_iter().next());
        Some(Span { low: low?, high: high? })
    }

    /// Bounds within one iteration of the loop whose index is `kept`, for slices that are clipped to
    /// their axis or not: what is clipped away is never touched.
    pub fn bounds_keeping(&self, value: Polynomial, side: Side, kept: Option<Value>) -> Vec<Bound> {
        let (mut pending, mut found) = (vec![Bound { value, ..Bound::default() }], Vec::new());
        let is_range = pending[0].value.atoms().any(|atom| self.is_index(atom) && Some(atom) != kept);
        for _ in 0..MAX_BOUNDS * MAX_DEPTH as usize {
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
            let falls = slope.looks_negative();
            if slope.as_constant().is_none() {
                bound.rising.push(if falls { Polynomial::default() - slope.clone() } else { slope.clone() });
            }
            let wants_upper = (side == Side::Upper) != falls;
            for limit in self.limits(atom, wants_upper, kept.is_some() && is_range) {
                let Some(value) = slope.times(&limit).map(|product| product + rest.clone()) else { continue };
                let unwrapped = [&bound.unwrapped[..], &[limit]].concat();
                pending.push(Bound { value, rising: bound.rising.clone(), unwrapped });
            }
        }
        found
    }

    /// What an atom cannot go beyond, on one side.
    fn limits(&self, atom: Value, upper: bool, unclipped: bool) -> Vec<Polynomial> {
        let (one, function) = (Polynomial::constant(1), self.definitions.function);
        if let Some(&(start, stop)) = self.ranges.get(&atom) {
            let from_zero = start.is_none_or(|start| function.int(start) == Some(0));
            return vec![match (upper, self.definitions.operation(stop)) {
                // The body runs only if the length is positive.
                (true, Some((Op::Binary(Binary::Max, _), &[length, zero])))
                    if from_zero && function.int(zero) == Some(0) =>
                {
                    self.exact(length) - one
                }
                (true, _) => self.exact(stop) - one,
                (false, _) => start.map_or_else(Polynomial::default, |start| self.exact(start)),
            }];
        }
        match (self.definitions.operation(atom), upper) {
            (Some((Op::Binary(Binary::Min | Binary::Max, _), operands)), _) if unclipped => operands
                .iter()
                .filter(|&&operand| self.varies(operand))
                .map(|&operand| self.exact(operand))
                .collect(),
            (Some((Op::Select, &[_, _, unwrapped])), _) if unclipped && self.is_wrap(atom) => {
                vec![self.exact(unwrapped)]
            }
            (Some((Op::Binary(Binary::Min, _), &[a, b])), true)
            | (Some((Op::Binary(Binary::Max, _), &[a, b])), false) => {
                vec![self.exact(a), self.exact(b)]
            }
            (Some((Op::Index(Some(_)) | Op::Stretch, &[_, extent])), true) => vec![self.exact(extent) - one],
            (Some((Op::Index(Some(_)) | Op::Stretch, _)), false) => vec![Polynomial::default()],
            _ => Vec::new(),
        }
    }

    /// Whether this is `x + n if x < 0 else x`.
    fn is_wrap(&self, value: Value) -> bool {
        let Some((Op::Select, &[condition, _, x])) = self.definitions.operation(value) else { return false };
        matches!(self.definitions.operation(condition),
            Some((Op::Compare(Compare::Lt), &[tested, zero])) if tested == x && self.definitions.function.int(zero) == Some(0))
    }
}

impl Span {
    /// Whether two spans that are not empty are sure to meet.
    pub fn surely_meets(&self, other: &Self) -> bool {
        let gap = |a: &Bound, b: &Bound| (a.value.clone() - b.value.clone()).as_constant();
        let (low, high) = (gap(&self.low, &other.low), gap(&self.high, &other.high));
        let nested = low.zip(high).is_some_and(|(low, high)| low.signum() != high.signum());
        low == Some(0) || high == Some(0) || nested
    }
}

impl<'f, P: Pass<'f>> Rewriter<'f, P> {
    /// Whether a bound's conditions hold.
    pub fn holds(&mut self, bound: &Bound) -> Value {
        let mut holds = self.b.bool(true);
        for slope in &bound.rising {
            let (zero, slope) = (self.b.int(0), self.evaluate(slope));
            let rises = self.b.compare(Compare::Le, zero, slope);
            holds = self.b.and(holds, rises);
        }
        // With every term this small, no sum of them wraps.
        for (atoms, coefficient) in
            bound.unwrapped.iter().chain(&bound.rising).chain([&bound.value]).flat_map(Polynomial::terms)
        {
            let bits =
                (58 - (coefficient.unsigned_abs() * 2 - 1).ilog2().min(58)) / atoms.len().max(1) as u32;
            for atom in self.get_all(atoms) {
                let lowest = self.b.int(-(1 << bits));
                let (above, below) = (
                    self.b.compare(Compare::Le, lowest, atom),
                    self.b.compare_with(Compare::Le, atom, 1 << bits),
                );
                let is_small = self.b.and(above, below);
                holds = self.b.and(holds, is_small);
            }
        }
        holds
    }

    /// Whether two spans have no index in common.
    pub fn are_apart(&mut self, a: &Span, b: &Span) -> Value {
        let [before, after] = [(a, b), (b, a)].map(|(first, second)| {
            let (end, start) = (self.evaluate(&first.high.value), self.evaluate(&second.low.value));
            let (is_before, end_holds, start_holds) =
                (self.b.compare(Compare::Lt, end, start), self.holds(&first.high), self.holds(&second.low));
            let both_hold = self.b.and(end_holds, start_holds);
            self.b.and(is_before, both_hold)
        });
        self.b.or(before, after)
    }
}
