//! The dependence test: when two accesses can touch one element in different iterations.
//!
//! It equates the subscripts of two relations and eliminates the counters. What is left is a condition on the
//! parameters. A subscript with a symbolic stride, such as `i * n + j`, is first *delinearised*: either the
//! quotients and the remainders by `n` are equal, or the remainders are `n` or more apart.

use super::relations::{Piece, Relation, Relations, Subscript, below};
use crate::analysis::inequalities::System;
use crate::analysis::polynomial::Polynomial;

/// The most ways for two pieces to meet that are looked at.
const MAX_CASES: usize = 128;

/// A condition on the parameters under which two iterations may meet.
#[derive(Clone, Debug, PartialEq)]
pub struct Conflict {
    /// They are all at least 0.
    pub inequalities: Vec<Polynomial>,
    /// Whether it needs an index to wrap, or a stride to be 0 or negative.
    pub is_rare: bool,
}

/// Conflicts, by how much is known of them.
#[derive(Default)]
pub struct Conflicts {
    pub exact: Vec<Conflict>,
    /// One of the accesses may not happen there, since a bound or a condition is opaque.
    pub conditional: Vec<Conflict>,
    /// A subscript is opaque, and its axis was left out.
    pub opaque: Vec<Conflict>,
}

impl Conflicts {
    pub fn all(self) -> Vec<Conflict> {
        [self.exact, self.conditional, self.opaque].concat()
    }
}

/// One way for subscripts to be equal.
#[derive(Clone, Default)]
struct Case {
    system: System,
    is_rare: bool,
}

impl Case {
    /// The ways for two things to hold together.
    fn both(first: &[Self], second: &[Self]) -> Vec<Self> {
        first.iter().flat_map(|a| second.iter().map(|b| a.and(b))).collect()
    }

    fn and(&self, other: &Self) -> Self {
        let system = System {
            equations: [&self.system.equations[..], &other.system.equations].concat(),
            inequalities: [&self.system.inequalities[..], &other.system.inequalities].concat(),
        };
        Self { system, is_rare: self.is_rare || other.is_rare }
    }
}

impl Relations<'_, '_> {
    pub(super) fn conflicts(&self, first: &Relation, second: &Relation) -> Conflicts {
        let mut conflicts = Conflicts::default();
        let mut rising = [&first.rising[..], &second.rising].concat();
        for a in &first.pieces {
            for b in &second.pieces {
                self.meet(a, &self.in_other_iteration(b), &mut rising, &mut conflicts);
            }
        }
        for condition in first.left_out.iter().chain(&second.left_out) {
            conflicts.exact.push(Conflict { inequalities: condition.clone(), is_rare: true });
        }
        for slope in rising {
            let falls = below(slope, Polynomial::default());
            conflicts.exact.push(Conflict { inequalities: vec![falls], is_rare: true });
        }
        conflicts
    }

    /// The relation in the first two iterations of each inner loop, which are taken to run whatever its bounds.
    pub(super) fn at_start_of_inner_loops(&self, relation: &Relation) -> Relation {
        let mut start = relation.clone();
        for piece in &mut start.pieces {
            let atoms = piece.subscripts.iter().filter_map(Subscript::index).flat_map(Polynomial::atoms);
            let inner = atoms.filter(|&atom| self.is_counter(atom) && atom != self.counter_of(self.index));
            piece
                .constraints
                .extend(inner.map(|counter| Polynomial::constant(1) - Polynomial::atom(counter)));
        }
        start
    }

    /// The same piece, with counters of its own.
    fn in_other_iteration(&self, piece: &Piece) -> Piece {
        let mut other = piece.clone();
        for polynomial in other.polynomials_mut() {
            *polynomial =
                polynomial.renamed(|atom| if self.is_counter(atom) { self.counter_of(atom) } else { atom });
        }
        other
    }

    fn meet(&self, a: &Piece, b: &Piece, rising: &mut Vec<Polynomial>, conflicts: &mut Conflicts) {
        let known = [&a.constraints[..], &b.constraints].concat();
        let own = self.counter_of(self.index);
        let [first, second] = [own, self.counter_of(own)].map(Polynomial::atom);
        let orders = [below(first.clone(), second.clone()), below(second, first)];
        let in_order = |order| Case {
            system: System::of_inequalities([&known[..], &[order]].concat()),
            is_rare: a.wraps || b.wraps,
        };
        let mut cases = Vec::from(orders.map(in_order));
        let mut is_opaque = false;
        for (x, y) in a.subscripts.iter().zip(&b.subscripts) {
            let ways = match (x, y) {
                (Subscript::Every, _) | (_, Subscript::Every) => continue,
                (Subscript::At(x), Subscript::At(y)) => {
                    self.ways_to_be_zero(x.clone() - y.clone(), &known, rising)
                }
                _ => None,
            };
            match ways {
                Some(ways) if cases.len() * ways.len() <= MAX_CASES => cases = Case::both(&cases, &ways),
                _ => is_opaque = true,
            }
        }
        let found = if is_opaque {
            &mut conflicts.opaque
        } else if a.is_approximate || b.is_approximate {
            &mut conflicts.conditional
        } else {
            &mut conflicts.exact
        };
        for Case { system, is_rare } in cases {
            if let Some(inequalities) = self.condition_on_parameters(system) {
                found.push(Conflict { inequalities, is_rare });
            }
        }
    }

    /// None if it cannot be put in linear terms.
    fn ways_to_be_zero(
        &self,
        difference: Polynomial,
        known: &[Polynomial],
        rising: &mut Vec<Polynomial>,
    ) -> Option<Vec<Case>> {
        if self.nonlinear_counter(&difference).is_none() {
            let system = System { equations: vec![difference], ..System::default() };
            return Some(vec![Case { system, is_rare: false }]);
        }
        let strides = self.symbolic_strides(&difference)?;
        let (_, remainder) = difference.div_rem(&strides[0])?;
        let least = self.delinearise(&difference, &strides[0], known, rising)?;
        if self.nonlinear_counter(&remainder).is_none() {
            return Some(least);
        }
        // The strides do not divide each other, so either may turn out to be the larger. Each gives a true test.
        let other = self.delinearise(&difference, strides.last()?, known, rising)?;
        Some(Case::both(&least, &other))
    }

    fn delinearise(
        &self,
        difference: &Polynomial,
        stride: &Polynomial,
        known: &[Polynomial],
        rising: &mut Vec<Polynomial>,
    ) -> Option<Vec<Case>> {
        let (quotient, remainder) = difference.div_rem(stride)?;
        if quotient == Polynomial::default() {
            return None;
        }
        let mut ways = self.ways_to_be_zero(quotient, known, rising)?;
        if self.nonlinear_counter(&remainder).is_none() {
            for way in &mut ways {
                way.system.equations.push(remainder.clone());
            }
        }
        let is_rare = remainder.as_constant() == Some(0);
        for distance in [remainder.clone(), -remainder] {
            // However far apart the remainders are, the two ranges of elements must still meet.
            let tests = [
                distance.clone() - stride.clone(),
                distance + stride.clone(),
                difference.clone(),
                -difference.clone(),
            ];
            let inequalities =
                tests.into_iter().filter_map(|test| self.linearise(test, known, rising)).collect();
            ways.push(Case { system: System::of_inequalities(inequalities), is_rare });
        }
        Some(ways)
    }

    /// The counters' slopes that are not constants, smallest first. None if counters multiply each other.
    fn symbolic_strides(&self, polynomial: &Polynomial) -> Option<Vec<Polynomial>> {
        let mut strides = Vec::new();
        for counter in polynomial.atoms().filter(|&atom| self.is_counter(atom)) {
            let (slope, _) = polynomial.split(counter)?;
            if slope.atoms().any(|atom| self.is_counter(atom)) {
                return None;
            }
            let stride = if slope.looks_negative() { -slope } else { slope };
            if stride.as_constant().is_none() && !strides.contains(&stride) {
                strides.push(stride);
            }
        }
        strides.sort_by_key(Polynomial::likely_value);
        Some(strides)
    }
}
