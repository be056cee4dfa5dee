//! Access relations: which elements an access touches in which iterations, as linear constraints.
//!
//! Each loop index becomes its start plus a *counter*, which runs from 0. A value that is one of two
//! expressions, as a wrapped index or the clipped end of a slice is, splits the relation into *pieces*. So a
//! subscript ends as a polynomial in counters and *parameters*, which are the values from outside the loop.
//! Whatever else varies, such as an element that was read, is *opaque*.

use anyjit_ir::{Binary, Compare, Op, Type, Unary, Value};

use super::accesses::Access;
use crate::analysis::inequalities::{System, without_redundant};
use crate::analysis::nest::Nest;
use crate::analysis::polynomial::Polynomial;

/// A relation that takes more steps than this to find is given up.
const MAX_STEPS: usize = 400;
const MAX_PIECES: usize = 16;
/// Each piece is set against each, so past this many the loop just runs in order if an index wraps.
const MAX_PIECES_THAT_WRAP: usize = 3;
/// The most ways for one condition to hold, and how deep it is read.
const MAX_ALTERNATIVES: usize = 4;
const MAX_DEPTH: u32 = 8;

#[derive(Clone, Default, PartialEq)]
pub struct Relation {
    pub pieces: Vec<Piece>,
    /// Slopes that were taken to be at least 0.
    pub rising: Vec<Polynomial>,
    /// The conditions on the parameters under which the pieces that were left out happen. All of those wrap.
    pub left_out: Vec<Conjunction>,
}

#[derive(Clone, Default, PartialEq)]
pub struct Piece {
    /// One for each axis that was asked for.
    pub subscripts: Vec<Subscript>,
    /// Each is at least 0 where the access happens.
    pub constraints: Vec<Polynomial>,
    /// Whether a bound or a condition was opaque, so that the access may happen less often than this says.
    pub is_approximate: bool,
    /// Whether it is the case in which some index is negative, and counts from the end.
    pub wraps: bool,
}

#[derive(Clone, PartialEq)]
pub enum Subscript {
    At(Polynomial),
    /// A routine reads the whole axis.
    Every,
    Opaque,
}

impl Relation {
    pub fn is_exact(&self) -> bool {
        self.pieces
            .iter()
            .all(|piece| !piece.is_approximate && !piece.subscripts.contains(&Subscript::Opaque))
    }
}

impl Subscript {
    pub fn index(&self) -> Option<&Polynomial> {
        if let Self::At(index) = self { Some(index) } else { None }
    }

    pub fn mentions(&self, atom: Value) -> bool {
        self.index().is_some_and(|index| index.mentions(atom))
    }
}

/// Inequalities that all hold.
type Conjunction = Vec<Polynomial>;

/// Finds the relations of one parallel loop's accesses.
pub struct Relations<'a, 'f> {
    pub nest: &'a Nest<'a, 'f>,
    /// The parallel loop's own index.
    pub index: Value,
}

impl Relations<'_, '_> {
    /// Counters are numbered past the function's values, so that they can be atoms too.
    pub fn counter_of(&self, value: Value) -> Value {
        Value(value.0 + self.nest.definitions.function.values.len() as u32)
    }

    pub fn is_counter(&self, atom: Value) -> bool {
        atom.index() >= self.nest.definitions.function.values.len()
    }

    /// The relation of one subscript alone, whatever the branches around it.
    pub fn of_subscript(&self, subscript: Option<Value>) -> Option<Relation> {
        let subscripts = vec![Subscript::At(self.nest.exact(subscript?))];
        self.resolve(vec![Piece { subscripts, ..Piece::default() }])
    }

    pub fn of_access(&self, access: &Access) -> Option<Relation> {
        let unknown = if let Op::Routine(..) = access.stmt.op { Subscript::Every } else { Subscript::Opaque };
        let subscript = |index: &Option<Value>| {
            index.map_or(unknown.clone(), |index| Subscript::At(self.nest.exact(index)))
        };
        let subscripts = access.subscripts.iter().map(subscript).collect();
        let mut alternatives = vec![Conjunction::new()];
        let mut is_approximate = false;
        for guard in &access.guards {
            let mut is_exact = true;
            let is_plain = |side: &Polynomial| self.nest.is_affine(side);
            let own = self.ways_to_hold(guard.condition, guard.truth, MAX_DEPTH, &is_plain, &mut is_exact);
            alternatives = all_of(alternatives, &own, &mut is_exact);
            is_approximate |= !is_exact && !guard.has_twin;
        }
        let whole = Piece { subscripts, is_approximate, ..Piece::default() };
        self.resolve(
            alternatives.into_iter().map(|constraints| Piece { constraints, ..whole.clone() }).collect(),
        )
    }

    /// Replaces the atoms that vary, last first, since each is made from earlier ones.
    fn resolve(&self, mut pending: Vec<Piece>) -> Option<Relation> {
        // Every piece needs the parallel loop's range, whether or not its subscripts move.
        let (start, _) = self.nest.range_of(self.index)?;
        let start = start.map_or_else(Polynomial::default, |start| self.nest.exact(start));
        for piece in &mut pending {
            piece.constraints.push(Polynomial::atom(self.index) - start.clone());
        }
        let mut relation = Relation::default();
        for _ in 0..MAX_STEPS {
            let Some(mut piece) = pending.pop() else {
                self.leave_out_wrapping(&mut relation);
                return (relation.pieces.len() <= MAX_PIECES).then_some(relation);
            };
            if let Some(atom) = piece.atoms().filter(|&atom| self.nest.varies(atom)).max() {
                let mut cases = self.cases_of(atom, &piece).unwrap_or_else(|| vec![piece.without(atom)]);
                if cases.len() > 1 {
                    cases.retain(Piece::has_solution);
                }
                pending.extend(cases);
                continue;
            }
            let known = piece.constraints.clone();
            let relax = |constraint| self.linearise(constraint, &known, &mut relation.rising);
            piece.constraints = piece.constraints.into_iter().filter_map(relax).collect();
            if piece.has_solution() && !relation.pieces.contains(&piece) {
                relation.pieces.push(piece);
            }
        }
        None
    }

    /// Leaves out the pieces that wrap only for some parameters, if they are many or have symbolic strides.
    fn leave_out_wrapping(&self, relation: &mut Relation) {
        let may_leave_out = |piece: &Piece| piece.wraps && !piece.is_approximate;
        let count = relation.pieces.iter().filter(|piece| may_leave_out(piece)).count();
        let mut subscripts =
            relation.pieces.iter().flat_map(|piece| &piece.subscripts).filter_map(Subscript::index);
        if count <= MAX_PIECES_THAT_WRAP && subscripts.all(|index| self.nonlinear_counter(index).is_none()) {
            return;
        }
        let plain = relation.pieces.iter().filter(|piece| !piece.wraps);
        let usual: Conjunction = plain.flat_map(|piece| self.condition_of(piece)).collect();
        let is_usual =
            |inequality: &Polynomial| usual.iter().any(|own| own.excess_over(inequality).is_some());
        for piece in std::mem::take(&mut relation.pieces) {
            let condition = self.condition_of(&piece);
            if may_leave_out(&piece) && !condition.iter().all(is_usual) {
                relation.left_out.push(condition);
            } else {
                relation.pieces.push(piece);
            }
        }
    }

    fn condition_of(&self, piece: &Piece) -> Conjunction {
        self.condition_on_parameters(System::of_inequalities(piece.constraints.clone())).unwrap_or_default()
    }

    /// What the parameters must satisfy for some counters to solve a system. None if no parameters do.
    pub fn condition_on_parameters(&self, system: System) -> Option<Conjunction> {
        let projected = system.project(|monomial| monomial.iter().any(|&atom| self.is_counter(atom)))?;
        System::of_inequalities(projected.clone()).has_solution().then(|| without_redundant(projected))
    }

    /// The pieces that stand for one, with an atom replaced by what it is made from. None if it is opaque.
    fn cases_of(&self, atom: Value, piece: &Piece) -> Option<Vec<Piece>> {
        let nest = self.nest;
        let counter = Polynomial::atom(self.counter_of(atom));
        if let Some((start, stop)) = nest.range_of(atom) {
            let start = start.map_or_else(Polynomial::default, |start| nest.exact(start));
            let range = [counter.clone(), below(counter.clone(), self.trips(start.clone(), stop))];
            return Some(vec![piece.given(atom, &(start + counter), range)?]);
        }
        match nest.definitions.operation(atom)? {
            (Op::Stretch, &[_, extent]) => {
                let range =
                    [counter.clone(), below(counter.clone(), self.trips(Polynomial::default(), extent))];
                Some(vec![piece.given(atom, &counter, range)?])
            }
            (Op::Index(_), &[index, extent]) => {
                let index = nest.exact(index);
                let plain = piece.given(atom, &index, [index.clone()])?;
                let is_negative = below(index.clone(), Polynomial::default());
                let wrapped = piece.given(atom, &(index + nest.exact(extent)), [is_negative])?;
                Some(vec![plain, Piece { wraps: true, ..wrapped }])
            }
            (&Op::Binary(op @ (Binary::Min | Binary::Max), _), &[a, b]) => {
                let sign = if op == Binary::Min { 1 } else { -1 };
                let (a, b) = (nest.exact(a), nest.exact(b));
                if piece.only_gains_from(atom, sign) {
                    // `x < min(a, b)` is `x < a and x < b`, which needs no cases.
                    return Some(vec![piece.given(atom, &a, piece.given(atom, &b, [])?.constraints)?]);
                }
                let margin = (b.clone() - a.clone()).scaled(sign);
                let second = piece.given(atom, &b, [below(margin.clone(), Polynomial::default())])?;
                Some(vec![piece.given(atom, &a, [margin])?, second])
            }
            (Op::Select, &[condition, if_true, if_false]) => {
                let mut cases = Vec::new();
                for (truth, chosen) in [(true, if_true), (false, if_false)] {
                    let mut is_exact = true;
                    for constraints in
                        self.ways_to_hold(condition, truth, MAX_DEPTH, &|_| true, &mut is_exact)
                    {
                        let mut case = piece.given(atom, &nest.exact(chosen), constraints)?;
                        case.is_approximate |= !is_exact;
                        case.wraps |= truth && nest.is_wrap(atom);
                        cases.push(case);
                    }
                }
                Some(cases)
            }
            _ => self.cases_of_quotient(atom, piece),
        }
    }

    /// How often a loop runs, if it does.
    pub fn trips(&self, start: Polynomial, stop: Value) -> Polynomial {
        let unclamped = self.nest.definitions.unclamped(stop).filter(|_| start.as_constant() == Some(0));
        self.nest.exact(unclamped.unwrap_or(stop)) - start
    }

    /// A range with a step has a quotient as its length, and `j <= x / 2` is `2 * j <= x`.
    fn cases_of_quotient(&self, atom: Value, piece: &Piece) -> Option<Vec<Piece>> {
        let definitions = self.nest.definitions;
        // A range's length is divided as an unsigned number.
        let uncast = |value: Value| match definitions.operation(value) {
            Some((Op::Cast, &[inner])) if definitions.function.ty(inner).dtype().bits() == 64 => inner,
            _ => value,
        };
        let (Op::Binary(Binary::Div, _), &[dividend, divisor]) = definitions.operation(uncast(atom))? else {
            return None;
        };
        let divisor =
            i128::from(definitions.function.int(divisor).filter(|divisor| (1..1 << 20).contains(divisor))?);
        if definitions.function.ty(uncast(dividend)) != Type::INDEX || !piece.only_gains_from(atom, 1) {
            return None;
        }
        let dividend = self.nest.exact(uncast(dividend));
        let mut plain = piece.clone();
        for constraint in &mut plain.constraints {
            let (slope, rest) = constraint.split(atom)?;
            if slope.as_constant() != Some(0) {
                *constraint = slope.times(&dividend)? + rest.scaled(divisor);
            }
        }
        let mut negative = piece.without(atom);
        negative.constraints.push(below(dividend.clone(), Polynomial::default()));
        plain.constraints.push(dividend);
        Some(vec![plain, negative])
    }

    /// The ways in which a condition can have this value. A comparison that is not of `int64`s that pass `accepts`
    /// is taken to go either way, and clears `is_exact` if it varies.
    fn ways_to_hold(
        &self,
        condition: Value,
        truth: bool,
        depth: u32,
        accepts: &impl Fn(&Polynomial) -> bool,
        is_exact: &mut bool,
    ) -> Vec<Conjunction> {
        let nest = self.nest;
        match nest.definitions.operation(condition).filter(|_| depth > 0) {
            Some((Op::Unary(Unary::Not), &[inner])) => {
                return self.ways_to_hold(inner, !truth, depth - 1, accepts, is_exact);
            }
            Some((&Op::Binary(op @ (Binary::And | Binary::Or), _), &[a, b])) => {
                let [a, b] = [a, b].map(|term| self.ways_to_hold(term, truth, depth - 1, accepts, is_exact));
                if (op == Binary::And) == truth {
                    return all_of(a, &b, is_exact);
                }
                if a.len() + b.len() <= MAX_ALTERNATIVES {
                    return [a, b].concat();
                }
            }
            Some((&Op::Compare(op), &[a, b])) if nest.definitions.function.ty(a) == Type::INDEX => {
                let (a, b) = (nest.exact(a), nest.exact(b));
                if accepts(&a) && accepts(&b) {
                    return match (op, truth) {
                        (Compare::Lt, true) => vec![vec![below(a, b)]],
                        (Compare::Lt, false) => vec![vec![a - b]],
                        (Compare::Le, true) => vec![vec![b - a]],
                        (Compare::Le, false) => vec![vec![below(b, a)]],
                        (Compare::Eq, true) | (Compare::Ne, false) => {
                            vec![vec![a.clone() - b.clone(), b - a]]
                        }
                        _ => vec![vec![below(a.clone(), b.clone())], vec![below(b, a)]],
                    };
                }
            }
            _ => {}
        }
        *is_exact &= !nest.varies(condition);
        vec![Conjunction::new()]
    }

    /// The first counter whose slope in a polynomial is no constant.
    pub fn nonlinear_counter(&self, polynomial: &Polynomial) -> Option<Value> {
        let products = polynomial.terms().filter(|(monomial, _)| monomial.len() > 1);
        products.flat_map(|(monomial, _)| monomial.iter().copied()).find(|&atom| self.is_counter(atom))
    }

    /// A linear inequality that follows from this one, if there is any. A counter with a symbolic slope is put
    /// at the end of its range that the `known` constraints give, and the slope's likely sign is added to `rising`.
    pub fn linearise(
        &self,
        mut inequality: Polynomial,
        known: &[Polynomial],
        rising: &mut Vec<Polynomial>,
    ) -> Option<Polynomial> {
        let has_counter = |polynomial: &Polynomial| polynomial.atoms().any(|atom| self.is_counter(atom));
        let mut assumed = Vec::new();
        while let Some(counter) = self.nonlinear_counter(&inequality) {
            let (slope, rest) = inequality.split(counter).filter(|(slope, _)| !has_counter(slope))?;
            let (falls, is_sure) = direction_of(&slope, known);
            if falls {
                inequality = rest;
            } else {
                let mut limits =
                    known.iter().map(|constraint| constraint.clone() + Polynomial::atom(counter));
                inequality = slope.times(&limits.find(|limit| !has_counter(limit))?)? + rest;
            }
            if !is_sure {
                assumed.push(if falls { -slope } else { slope });
            }
        }
        for slope in assumed {
            if !rising.contains(&slope) {
                rising.push(slope);
            }
        }
        Some(inequality)
    }
}

/// Whether a slope is negative, and whether the constraints prove that or it is a guess.
fn direction_of(slope: &Polynomial, known: &[Polynomial]) -> (bool, bool) {
    let system = System::of_inequalities(known.to_vec());
    if system.implies(slope) {
        (false, true)
    } else if system.implies(&-slope.clone()) {
        (true, true)
    } else {
        (slope.looks_negative(), false)
    }
}

/// What is at least 0 if `a < b`.
pub fn below(a: Polynomial, b: Polynomial) -> Polynomial {
    b - a - Polynomial::constant(1)
}

/// The ways for two conditions to hold together. If those are too many, the second is left out.
fn all_of(first: Vec<Conjunction>, second: &[Conjunction], is_exact: &mut bool) -> Vec<Conjunction> {
    if first.len() * second.len() > MAX_ALTERNATIVES {
        *is_exact = false;
        return first;
    }
    first.iter().flat_map(|a| second.iter().map(move |b| [&a[..], b].concat())).collect()
}

impl Piece {
    fn atoms(&self) -> impl Iterator<Item = Value> {
        self.subscripts
            .iter()
            .filter_map(Subscript::index)
            .chain(&self.constraints)
            .flat_map(Polynomial::atoms)
    }

    pub fn polynomials_mut(&mut self) -> impl Iterator<Item = &mut Polynomial> {
        let indices = self.subscripts.iter_mut().filter_map(|subscript| match subscript {
            Subscript::At(index) => Some(index),
            Subscript::Every | Subscript::Opaque => None,
        });
        indices.chain(&mut self.constraints)
    }

    fn has_solution(&self) -> bool {
        System::of_inequalities(self.constraints.clone()).has_solution()
    }

    /// The case in which an atom has this value, on these conditions.
    fn given(
        &self,
        atom: Value,
        value: &Polynomial,
        conditions: impl IntoIterator<Item = Polynomial>,
    ) -> Option<Self> {
        let mut case = self.clone();
        for polynomial in case.polynomials_mut() {
            if polynomial.mentions(atom) {
                let (slope, rest) = polynomial.split(atom)?;
                *polynomial = slope.times(value)? + rest;
            }
        }
        for condition in conditions {
            if !case.constraints.contains(&condition) {
                case.constraints.push(condition);
            }
        }
        Some(case)
    }

    /// All that does not depend on an opaque atom.
    fn without(&self, atom: Value) -> Self {
        let mut rest = self.clone();
        for subscript in &mut rest.subscripts {
            if subscript.mentions(atom) {
                *subscript = Subscript::Opaque;
            }
        }
        rest.constraints.retain(|constraint| !constraint.mentions(atom));
        rest.is_approximate |= rest.constraints.len() < self.constraints.len();
        rest
    }

    /// Whether an atom is in no subscript, and moving it in this direction can only help the constraints.
    fn only_gains_from(&self, atom: Value, sign: i128) -> bool {
        let gains = |constraint: &Polynomial| {
            let slope = constraint.split(atom).and_then(|(slope, _)| slope.as_constant());
            slope.is_some_and(|slope| slope * sign >= 0)
        };
        self.constraints.iter().all(gains) && !self.subscripts.iter().any(|own| own.mentions(atom))
    }
}
