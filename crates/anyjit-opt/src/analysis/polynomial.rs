//! Polynomials over `int64` values, with exact coefficients. The values in them are their *atoms*.

use std::collections::BTreeMap;
use std::ops::{Add, Neg, Sub};

use anyjit_ir::Value;
use smallvec::{SmallVec, smallvec};

// Beyond these a polynomial is of no use as a bound, and its arithmetic could overflow.
const MAX_DEGREE: usize = 3;
const MAX_TERMS: usize = 12;
const MAX_COEFFICIENT: i128 = 1 << 40;
/// What an atom is taken to be where a sign has to be guessed.
const ORDINARY_SIZE: i128 = 1000;

/// A product of atoms, sorted.
pub type Monomial = SmallVec<[Value; 2]>;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Polynomial(BTreeMap<Monomial, i128>);

impl Polynomial {
    pub fn constant(number: i128) -> Self {
        Self::default().plus(smallvec![], number)
    }

    pub fn atom(value: Value) -> Self {
        Self::default().plus(smallvec![value], 1)
    }

    fn plus(mut self, monomial: Monomial, coefficient: i128) -> Self {
        let sum = self.0.remove(&monomial).unwrap_or(0) + coefficient;
        if sum != 0 {
            self.0.insert(monomial, sum);
        }
        self
    }

    pub fn terms(&self) -> impl Iterator<Item = (&Monomial, i128)> {
        self.0.iter().map(|(monomial, &coefficient)| (monomial, coefficient))
    }

    pub fn atoms(&self) -> impl Iterator<Item = Value> + '_ {
        self.0.keys().flatten().copied()
    }

    pub fn as_constant(&self) -> Option<i128> {
        self.atoms().next().is_none().then(|| self.0.values().sum())
    }

    pub fn is_small(&self) -> bool {
        self.0.len() <= MAX_TERMS
            && self.terms().all(|(atoms, factor)| atoms.len() <= MAX_DEGREE && factor.abs() < MAX_COEFFICIENT)
    }

    /// The product, unless it is too large to be of use.
    pub fn times(&self, other: &Self) -> Option<Self> {
        let mut product = Self::default();
        for ((left, a), (right, b)) in
            self.terms().flat_map(|left| other.terms().map(move |right| (left, right)))
        {
            let mut monomial: Monomial = left.iter().chain(right).copied().collect();
            monomial.sort_unstable();
            product = product.plus(monomial, a.checked_mul(b)?);
        }
        product.is_small().then_some(product)
    }

    /// `(slope, rest)` such that this is `slope * atom + rest`, if it is linear in the atom.
    pub fn split(&self, atom: Value) -> Option<(Self, Self)> {
        let (mut slope, mut rest) = (Self::default(), Self::default());
        for (monomial, coefficient) in self.terms() {
            let others: Monomial = monomial.iter().copied().filter(|&other| other != atom).collect();
            match monomial.len() - others.len() {
                0 => rest = rest.plus(others, coefficient),
                1 => slope = slope.plus(others, coefficient),
                _ => return None,
            }
        }
        Some((slope, rest))
    }

    /// What it is when each of these atoms is 1.
    pub fn with_ones(&self, ones: &[Value]) -> Self {
        self.terms().fold(Self::default(), |sum, (monomial, coefficient)| {
            sum.plus(monomial.iter().copied().filter(|atom| !ones.contains(atom)).collect(), coefficient)
        })
    }

    /// Whether it would be negative if every atom were some ordinary size.
    pub fn looks_negative(&self) -> bool {
        self.terms()
            .map(|(atoms, coefficient)| coefficient * ORDINARY_SIZE.pow(atoms.len() as u32))
            .sum::<i128>()
            < 0
    }
}

impl Add for Polynomial {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        other.0.into_iter().fold(self, |sum, (monomial, coefficient)| sum.plus(monomial, coefficient))
    }
}

impl Sub for Polynomial {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        other.0.into_iter().fold(self, |sum, (monomial, coefficient)| sum.plus(monomial, -coefficient))
    }
}

impl Neg for Polynomial {
    type Output = Self;

    fn neg(self) -> Self {
        Self::default() - self
    }
}
