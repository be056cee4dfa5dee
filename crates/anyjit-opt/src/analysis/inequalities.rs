//! Systems of linear constraints on integers, solved by Fourier–Motzkin elimination.
//!
//! Each monomial of the polynomials counts as an unknown of its own. Every step may lose a constraint but never
//! adds one, so "no solution" is a proof, and "some solution" is not.

use super::polynomial::{Monomial, Polynomial};

/// Past this many inequalities, a step leaves out the rest.
const MAX_INEQUALITIES: usize = 64;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct System {
    /// Each of these is 0.
    pub equations: Vec<Polynomial>,
    /// Each of these is at least 0.
    pub inequalities: Vec<Polynomial>,
}

impl System {
    pub fn of_inequalities(inequalities: Vec<Polynomial>) -> Self {
        Self { equations: Vec::new(), inequalities }
    }

    pub fn has_solution(self) -> bool {
        self.project(|_| true).is_some()
    }

    /// Whether something is at least 0 in every solution.
    pub fn implies(&self, inequality: &Polynomial) -> bool {
        let mut counterexample = self.clone();
        counterexample.inequalities.push(-inequality.clone() - Polynomial::constant(1));
        !counterexample.has_solution()
    }

    /// Inequalities on the other unknowns that hold whenever these ones have a solution. There are none if it
    /// is plain that they never have.
    pub fn project(mut self, is_eliminated: impl Fn(&Monomial) -> bool) -> Option<Vec<Polynomial>> {
        let is_wanted = |monomial: &Monomial| !monomial.is_empty() && is_eliminated(monomial);
        while let Some(equation) = self.equations.pop() {
            self.use_equation(equation, is_wanted)?;
        }
        let mut inequalities = simplify(self.inequalities)?;
        loop {
            let terms = inequalities.iter().flat_map(Polynomial::terms);
            let unknown = terms.map(|(monomial, _)| monomial).find(|monomial| is_wanted(monomial)).cloned();
            let Some(unknown) = unknown else {
                return Some(inequalities);
            };
            inequalities = simplify(eliminate(inequalities, &unknown))?;
        }
    }

    /// Solves an equation for an unknown whose coefficient is 1 or -1, or else keeps it as two inequalities.
    fn use_equation(&mut self, equation: Polynomial, is_wanted: impl Fn(&Monomial) -> bool) -> Option<()> {
        let divisor = equation.common_factor();
        if divisor == 0 {
            return (equation.constant_term() == 0).then_some(());
        }
        // The GCD test.
        if equation.constant_term() % divisor != 0 {
            return None;
        }
        let equation = equation.floor_divided(divisor);
        let unit = equation.terms().find(|&(monomial, factor)| factor.abs() == 1 && is_wanted(monomial));
        let Some((unknown, sign)) = unit else {
            self.inequalities.extend([-equation.clone(), equation]);
            return Some(());
        };
        for other in self.equations.iter_mut().chain(&mut self.inequalities) {
            let factor = other.coefficient(unknown) * sign;
            if factor != 0 {
                *other = std::mem::take(other) - equation.scaled(factor);
            }
        }
        self.equations.retain(Polynomial::has_small_coefficients);
        self.inequalities.retain(Polynomial::has_small_coefficients);
        Some(())
    }
}

/// Drops the inequalities that follow from the others, trying the longest first.
pub fn without_redundant(mut inequalities: Vec<Polynomial>) -> Vec<Polynomial> {
    inequalities.sort_by_key(|inequality| inequality.atoms().count());
    for at in (0..inequalities.len()).rev() {
        let mut others = System::of_inequalities(inequalities.clone());
        let own = others.inequalities.remove(at);
        if others.implies(&own) {
            inequalities = others.inequalities;
        }
    }
    inequalities
}

/// Sets each lower bound on an unknown against each upper bound.
fn eliminate(inequalities: Vec<Polynomial>, unknown: &Monomial) -> Vec<Polynomial> {
    let (bounds, mut kept): (Vec<_>, Vec<_>) =
        inequalities.into_iter().partition(|inequality| inequality.coefficient(unknown) != 0);
    let (lower, upper): (Vec<_>, Vec<_>) =
        bounds.into_iter().partition(|bound| bound.coefficient(unknown) > 0);
    for low in &lower {
        for high in &upper {
            let sum = low.scaled(-high.coefficient(unknown)) + high.scaled(low.coefficient(unknown));
            if sum.has_small_coefficients() {
                kept.push(sum);
            }
        }
    }
    kept
}

/// Drops the inequalities that always hold, and keeps the tightest of those that differ by a constant.
fn simplify(inequalities: Vec<Polynomial>) -> Option<Vec<Polynomial>> {
    let mut kept: Vec<Polynomial> = Vec::new();
    for inequality in inequalities {
        match inequality.common_factor() {
            0 if inequality.constant_term() < 0 => return None,
            0 => {}
            divisor => {
                // The unknowns are integers, so the constant can be rounded down.
                let inequality = inequality.floor_divided(divisor);
                match kept.iter().position(|other| other.excess_over(&inequality).is_some()) {
                    Some(at) if kept[at].constant_term() > inequality.constant_term() => {
                        kept[at] = inequality
                    }
                    None if kept.len() < MAX_INEQUALITIES => kept.push(inequality),
                    _ => {}
                }
            }
        }
    }
    Some(kept)
}

#[cfg(test)]
mod tests {
    use anyjit_ir::Value;

    use super::*;

    /// `a x + b y + c n + constant`
    fn linear([a, b, c]: [i128; 3], constant: i128) -> Polynomial {
        let [x, y, n] = [0, 1, 2].map(|number| Polynomial::atom(Value(number)));
        x.scaled(a) + y.scaled(b) + n.scaled(c) + Polynomial::constant(constant)
    }

    #[test]
    fn projection_leaves_a_condition_on_the_other_unknowns() {
        // 0 <= x, y = x + 3, y < n
        let system = System {
            equations: vec![linear([1, -1, 0], 3)],
            inequalities: vec![linear([1, 0, 0], 0), linear([0, -1, 1], -1)],
        };
        assert_eq!(system.project(|monomial| monomial[0] != Value(2)), Some(vec![linear([0, 0, 1], -4)]));
    }

    #[test]
    fn every_system_with_a_small_solution_is_feasible_and_most_others_are_not() {
        let mut state = 1_u64;
        let mut small = |limit: i128| {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            i128::from(state >> 33) % (2 * limit + 1) - limit
        };
        let (mut unsolvable, mut refuted) = (0, 0);
        for _ in 0..2000 {
            let rows: [([i128; 3], i128); 4] = std::array::from_fn(|_| ([small(3), small(3), 0], small(9)));
            let value = |row: usize, x: i128, y: i128| rows[row].0[0] * x + rows[row].0[1] * y + rows[row].1;
            let is_solved = (-5..=5)
                .any(|x| (-5..=5).any(|y| value(0, x, y) == 0 && (1..4).all(|row| value(row, x, y) >= 0)));
            let mut inequalities: Vec<Polynomial> =
                rows.iter().map(|&(factors, c)| linear(factors, c)).collect();
            let equations = vec![inequalities.remove(0)];
            inequalities.extend([[1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0]].map(|side| linear(side, 5)));
            let has_solution = System { equations, inequalities }.has_solution();
            assert!(has_solution || !is_solved, "{rows:?}");
            unsolvable += usize::from(!is_solved);
            refuted += usize::from(!has_solution);
        }
        assert!(refuted * 10 > unsolvable * 9, "{refuted} of {unsolvable}");
    }
}
