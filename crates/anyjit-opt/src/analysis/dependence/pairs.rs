//! The dependence test: when two accesses can touch one element in different iterations.
//!
//! It equates the subscripts of two relations and eliminates the counters. What is left is a condition on the
//! parameters. A subscript with a symbolic stride, such as `i * n + j`, is first *delinearised*: either the
//! quotients and the remainders by `n` are equal, or the remainders are `n` or more apart.

use anyjit_ir::Value;

use super::relations::{Piece, Relation, Relations, below};
use crate::analysis::inequalities::System;
use crate::analysis::polynomial::Polynomial;

/// A condition on the parameters under which two iterations may meet.
#[derive(Clone, Debug, PartialEq)]
pub struct Conflict {
    /// They are all at least 0.
    pub inequalities: Vec<Polynomial>,
    /// Whether it needs an index to wrap, or a stride to be 0 or negative.
    pub is_rare: bool,
}

#[derive(Default)]
pub struct Conflicts {
    pub found: Vec<Conflict>,
    /// Whether some of them rest on a piece that is approximate.
    pub is_approximate: bool,
    /// Whether some of them left out an axis that could not be compared.
    pub skips_axis: bool,
}

/// One way for subscripts to be equal.
#[derive(Clone, Default)]
struct Case {
    system: System,
    is_rare: bool,
}

impl Case {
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
        for slope in rising {
            let falls = below(slope, Polynomial::default());
            conflicts.found.push(Conflict { inequalities: vec![falls], is_rare: true });
        }
        conflicts
    }

    /// The relation in the first two iterations of each inner loop, which are taken to run whatever its bounds.
    pub(super) fn at_start_of_inner_loops(&self, relation: &Relation) -> Relation {
        let mut start = relation.clone();
        for piece in &mut start.pieces {
            let atoms = piece.subscripts.iter().flatten().flat_map(Polynomial::atoms);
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
        for polynomial in other.subscripts.iter_mut().flatten().chain(&mut other.constraints) {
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
        let mut skips_axis = false;
        for (x, y) in a.subscripts.iter().zip(&b.subscripts) {
            let difference = x.clone().zip(y.clone()).map(|(x, y)| x - y);
            match difference.and_then(|difference| self.ways_to_be_zero(difference, &known, rising)) {
                Some(ways) => {
                    cases = cases.iter().flat_map(|case| ways.iter().map(|way| case.and(way))).collect()
                }
                None => skips_axis = true,
            }
        }
        for Case { system, is_rare } in cases {
            let projected = system.project(|monomial| monomial.iter().any(|&atom| self.is_counter(atom)));
            if let Some(inequalities) = projected
                && System::of_inequalities(inequalities.clone()).is_feasible()
            {
                conflicts.found.push(Conflict { inequalities, is_rare });
                conflicts.is_approximate |= a.is_approximate || b.is_approximate;
                conflicts.skips_axis |= skips_axis;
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
        let stride = self.least_stride(&difference)?;
        let (quotient, remainder) = difference.div_rem(&stride)?;
        if self.nonlinear_counter(&remainder).is_some() {
            return None;
        }
        let mut ways = self.ways_to_be_zero(quotient, known, rising)?;
        for way in &mut ways {
            way.system.equations.push(remainder.clone());
        }
        // However far apart the remainders are, the two ranges of elements must still meet.
        let sides = [difference.clone(), -difference].map(|side| self.linearise(side, known, rising));
        let is_rare = remainder.as_constant() == Some(0);
        for distance in [remainder.clone(), -remainder] {
            let mut inequalities = vec![distance.clone() - stride.clone(), distance + stride.clone()];
            inequalities.extend(sides.iter().flatten().cloned());
            ways.push(Case { system: System::of_inequalities(inequalities), is_rare });
        }
        Some(ways)
    }

    /// The smallest of the counters' symbolic slopes.
    fn least_stride(&self, polynomial: &Polynomial) -> Option<Polynomial> {
        let counters: Vec<Value> = polynomial.atoms().filter(|&atom| self.is_counter(atom)).collect();
        let mut strides = Vec::new();
        for counter in counters {
            let (slope, _) = polynomial.split(counter)?;
            if slope.atoms().any(|atom| self.is_counter(atom)) {
                return None;
            }
            if slope.as_constant().is_none() {
                strides.push(slope);
            }
        }
        strides.into_iter().min_by_key(|stride| stride.likely_value().abs())
    }
}
