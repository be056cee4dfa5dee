//! A loop nest seen from outside: which values vary in it, and its indices as polynomials.
//!
//! A value *varies* if it is defined inside the nest, and is otherwise *invariant*, and so at hand in front
//! of it.

use anyjit_ir::{Binary, Op, Stmt, Type, Unary, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::definitions::Definitions;
use super::polynomial::Polynomial;

/// How many operations deep a value is expanded.
const MAX_DEPTH: u32 = 10;

pub struct Nest<'d, 'f> {
    pub definitions: &'d Definitions<'f>,
    inside: FxHashSet<Value>,
    /// For each loop index, as `Stmt::index_ranges` gives them.
    ranges: FxHashMap<Value, (Option<Value>, Value)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Reading {
    Exact,
    Ideal,
}

impl<'d, 'f> Nest<'d, 'f> {
    pub fn of(definitions: &'d Definitions<'f>, outermost: &Stmt) -> Self {
        let mut ranges = FxHashMap::default();
        outermost.walk(&mut |stmt| ranges.extend(stmt.indices().iter().copied().zip(stmt.index_ranges())));
        Self { definitions, inside: outermost.inner_values(), ranges }
    }

    pub fn varies(&self, value: Value) -> bool {
        self.inside.contains(&value)
    }

    pub fn is_invariant(&self, polynomial: &Polynomial) -> bool {
        !polynomial.atoms().any(|atom| self.varies(atom))
    }

    /// Whether none of these values varies.
    pub fn are_fixed(&self, values: &[Value]) -> bool {
        !values.iter().any(|&value| self.varies(value))
    }

    /// Whether all that varies in a polynomial is loop indices, so that it depends on no data.
    pub fn is_affine(&self, polynomial: &Polynomial) -> bool {
        polynomial.atoms().all(|atom| !self.varies(atom) || self.is_index(atom))
    }

    /// The arrays from outside the nest that a statement uses, each once.
    pub fn outer_arrays(&self, stmt: &Stmt) -> Vec<Value> {
        let mut arrays = Vec::new();
        stmt.each_use(&mut |value| {
            if self.definitions.function.ty(value).is_array() && !self.varies(value) {
                arrays.push(value);
            }
        });
        arrays.sort_unstable();
        arrays.dedup();
        arrays
    }

    /// The start and the stop of a loop's index. No start means 0.
    pub fn range_of(&self, index: Value) -> Option<(Option<Value>, Value)> {
        self.ranges.get(&index).copied()
    }

    /// Whether a polynomial is a positive multiple of where one of the loops stops, and so is unlikely to be negative.
    pub fn is_multiple_of_a_length(&self, polynomial: &Polynomial) -> bool {
        let crossed = |own: &Polynomial, other: &Polynomial| own.clone().scaled(other.common_factor());
        let is_multiple = |length: Polynomial| crossed(polynomial, &length) == crossed(&length, polynomial);
        polynomial.as_constant().is_none()
            && self.ranges.values().any(|&(_, stop)| {
                self.definitions.function.int(stop).is_none() && is_multiple(self.exact(stop))
            })
    }

    pub fn is_index(&self, value: Value) -> bool {
        self.ranges.contains_key(&value)
    }

    /// Whether a value is the index of a loop whose start is read or computed, and so is no sum of indices.
    pub fn has_computed_range(&self, value: Value) -> bool {
        let is_computed = |start: Value| !self.is_affine(&self.exact(start));
        self.ranges.get(&value).is_some_and(|(start, _)| start.is_some_and(is_computed))
    }

    /// An `int64` as a polynomial. Whatever is no sum or product is an atom.
    pub fn exact(&self, value: Value) -> Polynomial {
        self.expand(value, Reading::Exact, MAX_DEPTH)
    }

    /// What an index is when nothing is broadcast, and only a sum of negative terms counts from the end.
    pub fn ideal(&self, value: Value) -> Polynomial {
        self.expand(value, Reading::Ideal, MAX_DEPTH)
    }

    /// Whether an index is a sum of negative terms.
    pub fn counts_from_end(&self, index: Value) -> bool {
        let index = self.exact(index);
        index.looks_negative() && index.terms().all(|(_, coefficient)| coefficient < 0)
    }

    fn expand(&self, value: Value, reading: Reading, depth: u32) -> Polynomial {
        let function = self.definitions.function;
        if let Some(number) = function.int(value) {
            return Polynomial::constant(number.into());
        }
        let inner = |value| self.expand(value, reading, depth - 1);
        let operation =
            self.definitions.operation(value).filter(|_| depth > 0 && function.ty(value) == Type::INDEX);
        let is_idealised = reading == Reading::Ideal && self.varies(value);
        let expanded = operation.and_then(|operation| match operation {
            (Op::Binary(Binary::Add, _), &[a, b]) => Some(inner(a) + inner(b)),
            (Op::Binary(Binary::Sub, _), &[a, b]) => Some(inner(a) - inner(b)),
            (Op::Binary(Binary::Mul, _), &[a, b]) => inner(a).times(&inner(b)),
            (Op::Unary(Unary::Neg), &[a]) => Some(-inner(a)),
            (Op::Index(_), &[i, extent]) if is_idealised => {
                Some(if self.counts_from_end(i) { inner(i) + inner(extent) } else { inner(i) })
            }
            (Op::Stretch, &[i, _]) if is_idealised => Some(inner(i)),
            _ => None,
        });
        expanded.filter(Polynomial::is_small).unwrap_or_else(|| Polynomial::atom(value))
    }
}
