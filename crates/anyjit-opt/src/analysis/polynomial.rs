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

    pub fn mentions(&self, atom: Value) -> bool {
        self.atoms().any(|own| own == atom)
    }

    pub fn coefficient(&self, monomial: &Monomial) -> i128 {
        self.0.get(monomial).copied().unwrap_or(0)
    }

    pub fn constant_term(&self) -> i128 {
        self.coefficient(&smallvec![])
    }

    /// The terms but for the constant one.
    fn varying_terms(&self) -> impl Iterator<Item = (&Monomial, i128)> {
        self.terms().filter(|(monomial, _)| !monomial.is_empty())
    }

    /// `self - other`, if that is a constant.
    pub fn excess_over(&self, other: &Self) -> Option<i128> {
        self.varying_terms().eq(other.varying_terms()).then(|| self.constant_term() - other.constant_term())
    }

    /// The greatest common divisor of the coefficients, but for the constant term. It is 0 for a constant.
    pub fn common_factor(&self) -> i128 {
        self.varying_terms().fold(0, |divisor, (_, coefficient)| num_integer::gcd(divisor, coefficient))
    }

    pub fn has_small_coefficients(&self) -> bool {
        self.terms().all(|(_, coefficient)| coefficient.abs() < MAX_COEFFICIENT)
    }

    pub fn is_small(&self) -> bool {
        self.0.len() <= MAX_TERMS
            && self.0.keys().all(|atoms| atoms.len() <= MAX_DEGREE)
            && self.has_small_coefficients()
    }

    pub fn scaled(&self, factor: i128) -> Self {
        self.with_coefficients(|coefficient| coefficient.saturating_mul(factor))
    }

    /// Divides each coefficient by a positive number, and rounds it down.
    pub fn floor_divided(&self, divisor: i128) -> Self {
        self.with_coefficients(|coefficient| coefficient.div_euclid(divisor))
    }

    fn with_coefficients(&self, change: impl Fn(i128) -> i128) -> Self {
        let terms = self.terms().map(|(monomial, coefficient)| (monomial.clone(), change(coefficient)));
        Self(terms.filter(|&(_, coefficient)| coefficient != 0).collect())
    }

    pub fn renamed(&self, rename: impl Fn(Value) -> Value) -> Self {
        self.terms().fold(Self::default(), |sum, (monomial, coefficient)| {
            let mut monomial: Monomial = monomial.iter().map(|&atom| rename(atom)).collect();
            monomial.sort_unstable();
            sum.plus(monomial, coefficient)
        })
    }

    /// `(quotient, remainder)`, where no term of the remainder is a multiple of the divisor's highest one.
    pub fn div_rem(&self, divisor: &Self) -> Option<(Self, Self)> {
        let (leading, factor) = divisor.terms().max_by_key(|&(monomial, _)| (monomial.len(), monomial))?;
        let divide = |(monomial, coefficient): (&Monomial, i128)| {
            let mut rest = monomial.clone();
            for atom in leading {
                rest.remove(rest.iter().position(|own| own == atom)?);
            }
            (coefficient % factor == 0).then(|| Self::default().plus(rest, coefficient / factor))
        };
        let (mut quotient, mut remainder) = (Self::default(), self.clone());
        for _ in 0..MAX_TERMS * MAX_DEGREE {
            let Some(term) = remainder.terms().find_map(divide) else { return Some((quotient, remainder)) };
            remainder = remainder - term.times(divisor)?;
            quotient = quotient + term;
        }
        None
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

    /// What it would be if every atom were some ordinary size.
    pub fn likely_value(&self) -> i128 {
        self.terms().map(|(atoms, coefficient)| coefficient * ORDINARY_SIZE.pow(atoms.len() as u32)).sum()
    }

    /// Of something that is not 0 and its negative, just one does.
    pub fn looks_negative(&self) -> bool {
        match self.likely_value() {
            0 => self.varying_terms().next().is_some_and(|(_, coefficient)| coefficient < 0),
            value => value < 0,
        }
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
