//! Computes, in front of a loop nest, what the analyses have worked out in symbols.

use anyjit_ir::{Binary, Compare, Const, DType, Op, Stmt, Value};

use super::{Pass, Rewriter};
use crate::analysis::bounds::{Bound, Side, Span};
use crate::analysis::dependence::Independence;
use crate::analysis::nest::Nest;
use crate::analysis::polynomial::Polynomial;
use crate::analysis::require;

/// A few dozen terms of this many bits add up without wrapping.
const TERM_BITS: u32 = 58;

/// A condition in front of a nest, under which an `Index` in it is always in range.
pub struct IndexGuard {
    pub holds: Value,
    /// The index may be negative, and so must still count from the end.
    pub wraps: bool,
}

impl<'f, P: Pass<'f>> Rewriter<'f, P> {
    /// Computes a polynomial whose atoms have been copied.
    pub fn evaluate(&mut self, polynomial: &Polynomial) -> Value {
        let mut sum = self.b.int(0);
        for (monomial, coefficient) in polynomial.terms() {
            let mut factors = self.get_all(monomial);
            factors.push(self.b.constant(Const::int(DType::I64, coefficient.abs())));
            let term = self.b.product(&factors);
            sum = self.b.binary(if coefficient < 0 { Binary::Sub } else { Binary::Add }, sum, term);
        }
        sum
    }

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
            let taken = (coefficient.unsigned_abs() * 2 - 1).ilog2();
            let bits = TERM_BITS.saturating_sub(taken) / atoms.len().max(1) as u32;
            for &atom in atoms {
                let is_small = self.is_small(atom, 1 << bits);
                holds = self.b.and(holds, is_small);
            }
        }
        holds
    }

    /// Whether an old value's magnitude is at most this.
    pub fn is_small(&mut self, value: Value, limit: i64) -> Value {
        let (value, lowest) = (self.get(value), self.b.int(-limit));
        let above = self.b.compare(Compare::Le, lowest, value);
        let below = self.b.compare_with(Compare::Le, value, limit);
        self.b.and(above, below)
    }

    /// Gives nothing where no guard could help.
    pub fn guard_of_index(&mut self, nest: &Nest, check: &Stmt) -> Option<IndexGuard> {
        let (index, extent) = (nest.exact(check.index()), check.extent());
        let lows = nest.bounds(index.clone(), Side::Lower);
        let wraps = lows.iter().all(|low| low.value.looks_negative());
        let zero = self.b.int(0);
        if !check.op.is_check() {
            require(!wraps)?;
            let holds = self.any_holds(&lows, |r, low| r.compare_to(zero, Compare::Le, low));
            return Some(IndexGuard { holds, wraps });
        }
        let highs = nest.bounds(index, Side::Upper);
        let exact_extent = nest.exact(extent);
        require(!nest.varies(extent))?;
        let extent = self.get(extent);
        let lowest = if wraps { self.b.sub(zero, extent) } else { zero };
        let above = self.any_holds(&lows, |r, low| r.compare_to(lowest, Compare::Le, low));
        let below = self.any_holds(&highs, |r, high| {
            match (high.value.clone() - exact_extent.clone()).as_constant() {
                Some(excess) => r.b.bool(excess < 0),
                None => {
                    let high = r.evaluate(&high.value);
                    r.b.compare(Compare::Lt, high, extent)
                }
            }
        });
        Some(IndexGuard { holds: self.b.and(above, below), wraps })
    }

    /// A condition in front of a nest under which a check in it never fails. It is false if none can be found.
    pub fn guard_of_check(&mut self, nest: &Nest, check: &Stmt) -> Value {
        let guard = match check.op {
            _ if !nest.can_guard(check) => None,
            Op::Check(_) => Some(self.get(check.condition())),
            _ => self.guard_of_index(nest, check).map(|guard| guard.holds),
        };
        guard.unwrap_or_else(|| self.b.bool(false))
    }

    /// The tests in front of a loop whose iterations are to run apart.
    pub fn are_iterations_apart(&mut self, independence: &Independence) -> Value {
        let mut tests = vec![self.b.bool(!independence.may_read_written)];
        for &(first, second) in &independence.disjoint {
            let (first, second) = (self.get(first), self.get(second));
            tests.push(self.b.are_disjoint(first, second));
        }
        for conflict in &independence.conflicts {
            let mut is_avoided = self.b.bool(false);
            for inequality in &conflict.inequalities {
                let value = self.evaluate(inequality);
                let fails = self.b.compare_with(Compare::Lt, value, 0);
                is_avoided = self.b.or(is_avoided, fails);
            }
            tests.push(is_avoided);
        }
        self.b.all_of(tests)
    }

    fn compare_to(&mut self, value: Value, op: Compare, bound: &Bound) -> Value {
        let bound = self.evaluate(&bound.value);
        self.b.compare(op, value, bound)
    }

    /// Whether some bound passes a test, and its own conditions hold.
    fn any_holds(&mut self, bounds: &[Bound], test: impl Fn(&mut Self, &Bound) -> Value) -> Value {
        bounds.iter().fold(self.b.bool(false), |any, bound| {
            let (passes, holds) = (test(self, bound), self.holds(bound));
            let both = self.b.and(passes, holds);
            self.b.or(any, both)
        })
    }

    /// Whether two spans have no index in common.
    pub fn are_apart(&mut self, a: &Span, b: &Span) -> Value {
        let [before, after] = [(a, b), (b, a)].map(|(first, second)| {
            let end = self.evaluate(&first.high.value);
            let start = self.evaluate(&second.low.value);
            let is_before = self.b.compare(Compare::Lt, end, start);
            let end_holds = self.holds(&first.high);
            let start_holds = self.holds(&second.low);
            let both_hold = self.b.and(end_holds, start_holds);
            self.b.and(is_before, both_hold)
        });
        self.b.or(before, after)
    }
}
