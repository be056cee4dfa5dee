//! Affine access maps, and the distance vectors between them.
//!
//! Each pair of subscripts is tested alone, by the zero-index (ZIV) and strong single-index (SIV) tests. A pair that
//! fits neither says nothing, so what is found is a proof.
//!
//! ```text
//! a[i, 2 * j + 2] and a[i, 2 * j]    =>    (0, 1): the second gets to an element one j later
//! a[i, 2 * j + 1] and a[i, 2 * j]    =>    they never meet
//! ```

use anyjit_ir::{Stmt, Value, ViewAxis, ViewParts};

use crate::analysis::nest::Nest;
use crate::analysis::polynomial::Polynomial;

/// Which element an access touches in each iteration: a polynomial in the loops' indices for each axis.
#[derive(Clone, PartialEq)]
pub struct AccessMap {
    /// An array that is no view, or at the loop level a pointer.
    pub base: Value,
    pub subscripts: Vec<Polynomial>,
}

#[derive(Debug, PartialEq)]
pub enum Dependence {
    /// They touch no element in common.
    None,
    /// For each index, how much greater it is for the second access than for the first wherever they meet, if that is
    /// one number.
    Distances(Vec<Option<i128>>),
}

impl AccessMap {
    /// The map of a sweep that takes each index as it is.
    pub fn identity(base: Value, indices: &[Value]) -> Self {
        Self { base, subscripts: indices.iter().map(|&index| Polynomial::atom(index)).collect() }
    }

    /// The map of an `Assign`'s stores, unless its target's steps are too complex.
    pub fn of_target(nest: &Nest, assign: &Stmt) -> Option<Self> {
        let own = Self::identity(assign.array(), assign.indices());
        let view = nest.definitions.operation(own.base).and_then(|(op, args)| ViewParts::of(op, args));
        let Some(view) = view else { return Some(own) };
        let subscript = |axis: &ViewAxis| {
            let walked =
                axis.walker.map_or_else(Polynomial::default, |at| own.subscripts[usize::from(at)].clone());
            Some(nest.exact(axis.start) + nest.exact(axis.step).times(&walked)?)
        };
        Some(Self { base: view.base, subscripts: view.axes.iter().map(subscript).collect::<Option<_>>()? })
    }
}

impl Dependence {
    /// Whether no iteration of these loops touches an element that another does.
    pub fn is_loop_independent(&self) -> bool {
        match self {
            Self::None => true,
            Self::Distances(distances) => distances.iter().all(|distance| *distance == Some(0)),
        }
    }
}

/// Sets two accesses against each other, over some of a nest's indices. Its other indices may take any values.
pub fn dependence(nest: &Nest, first: &AccessMap, second: &AccessMap, indices: &[Value]) -> Dependence {
    let mut distances = vec![None; indices.len()];
    if first.base != second.base || nest.varies(first.base) {
        return Dependence::Distances(distances);
    }
    for (a, b) in first.subscripts.iter().zip(&second.subscripts) {
        let Some(gap) = a.excess_over(b) else { continue };
        if gap != 0 && nest.is_invariant(a) {
            return Dependence::None;
        }
        for (&index, known) in indices.iter().zip(&mut distances) {
            let Some(stride) = constant_stride(nest, a, index) else { continue };
            let distance = gap / stride;
            if gap % stride != 0 || known.is_some_and(|other| other != distance) {
                return Dependence::None;
            }
            *known = Some(distance);
        }
    }
    Dependence::Distances(distances)
}

/// The `s` of a subscript `s * index + rest`, if it is a constant other than 0 and the rest does not vary.
fn constant_stride(nest: &Nest, subscript: &Polynomial, index: Value) -> Option<i128> {
    let (stride, rest) = subscript.split(index)?;
    stride.as_constant().filter(|&stride| stride != 0 && nest.is_invariant(&rest))
}
