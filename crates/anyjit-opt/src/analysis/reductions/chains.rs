//! Traces one chain, and finds its rule.

use anyjit_ir::{Binary, Compare, Op, Stmt, Type, Unary, Value};

use super::{Chain, Flows, Rule, Test};
use crate::analysis::definitions::{Definitions, Edge};
use crate::analysis::require;

/// A condition that is made from a comparison.
struct Derived {
    condition: Value,
    /// What the comparison gives when the condition is true.
    means: bool,
    /// Whether the comparison is only one of several terms that must all hold.
    is_term: bool,
}

impl<'f> Flows<'_, 'f> {
    /// The chain that begins at `start`, if it has a rule. Of the statements that are no steps, only `sink`
    /// may use it.
    pub(super) fn chain(&self, start: Value, sink: Option<&Stmt>) -> Option<Chain<'f>> {
        let mut chain = Chain::new(Rule::Last, start);
        let mut pending = vec![start];
        let mut steps = Vec::new();
        let mut tests = Vec::new();
        while let Some(value) = pending.pop() {
            let mut reached: Vec<Value> =
                self.outgoing.get(&value).into_iter().flatten().map(|edge| edge.phi).collect();
            for &user in self.users.get(&value).into_iter().flatten() {
                match user.op {
                    Op::Binary(..) | Op::If if !user.results.is_empty() => {
                        steps.push(user);
                        reached.push(user.results[0]);
                    }
                    Op::Select if self.function.ty(user.results[0]) == Type::BOOL => {
                        chain.guards.push((user, value))
                    }
                    Op::Compare(_) => tests.push((user, value)),
                    _ if sink.is_some_and(|sink| sink.is(user)) => {}
                    _ => return None,
                }
            }
            pending.extend(reached.into_iter().filter(|&next| chain.values.insert(next)));
        }
        let mut rules: Vec<Rule> =
            steps.iter().map(|step| self.fold_of(step, &chain).map(Rule::Fold)).collect::<Option<_>>()?;
        let is_step = |stmt: &Stmt| steps.iter().any(|step| step.is(stmt));
        let phis = chain.values.iter().filter_map(|value| self.incoming.get(value)).flatten();
        // The edges that bring a value from outside the chain, each of which must turn out to be a candidate.
        let mut replaced: Vec<Edge> = phis
            .filter(|edge| !chain.values.contains(&edge.input) && !is_step(edge.owner))
            .copied()
            .collect();
        chain.replacements = replaced.iter().map(|edge| self.condition_of(edge)).collect();
        chain.is_only_set = self.function.ty(start) == Type::BOOL && self.is_only_set(&rules, &replaced);
        if chain.is_only_set {
            for step in &steps {
                let test = step.args.iter().find(|arg| !chain.values.contains(arg));
                chain.replacements.push((*test.unwrap_or(&step.results[0]), true));
            }
            rules.extend(replaced.drain(..).map(|_| Rule::Fold(Binary::Or)));
        }
        chain.replacements.sort_unstable();
        for (test, incumbent) in tests {
            rules.extend(
                self.best_of(test, incumbent, &mut chain, &mut replaced)?.into_iter().map(Rule::Best),
            );
        }
        if let Some(&rule) = rules.first() {
            require(replaced.is_empty() && rules.iter().all(|other| *other == rule))?;
            chain.rule = rule;
        }
        Some(chain)
    }

    /// Whether a boolean with these steps and replacements can only become true.
    fn is_only_set(&self, rules: &[Rule], replaced: &[Edge]) -> bool {
        rules.iter().all(|&rule| rule == Rule::Fold(Binary::Or))
            && replaced.iter().all(|edge| self.function.int(edge.input) == Some(1))
    }

    /// The operation that combines chunks of this step.
    fn fold_of(&self, step: &Stmt, chain: &Chain) -> Option<Binary> {
        use Binary::{Add, And, Div, Max, Min, Mul, Or, Sub, Xor};
        let Op::Binary(op, _) = step.op else { return self.short_circuit_of(step) };
        let is_float = self.function.ty(step.results[0]).dtype().is_float();
        match (op, [0, 1].map(|side| chain.values.contains(&step.args[side]))) {
            (_, [true, true]) => None,
            (Sub, [true, _]) => Some(Add),
            (Div, [true, _]) if is_float => Some(Mul),
            (Add | Mul | And | Or | Xor | Min | Max, _) => Some(op),
            _ => None,
        }
    }

    /// The operation of a branch that is `found or test()`, or `ok and test()`.
    fn short_circuit_of(&self, branch: &Stmt) -> Option<Binary> {
        require(matches!(branch.results[..], [result] if self.function.ty(result) == Type::BOOL))?;
        require(is_harmless(self.definitions, branch))?;
        let keeps = |truth: bool| {
            let kept = branch.arm(truth).exit.values().first();
            kept.is_some_and(|&kept| kept == branch.args[0] || self.function.int(kept) == Some(truth.into()))
        };
        if keeps(true) { Some(Binary::Or) } else { keeps(false).then_some(Binary::And) }
    }

    /// The condition and arm by which an input reaches its phi. Other edges get the phi itself.
    fn condition_of(&self, edge: &Edge) -> (Value, bool) {
        let owner = edge.owner;
        match owner.op {
            Op::Select => (owner.args[0], owner.args[1] == edge.input),
            Op::If => {
                let at = owner.results.iter().position(|&result| result == edge.phi);
                (owner.args[0], at.and_then(|at| owner.arm(true).exit.values().get(at)) == Some(&edge.input))
            }
            _ => (edge.phi, true),
        }
    }

    /// Follows a comparison to the choices that it makes, and takes their candidates out of `replaced`.
    fn best_of(
        &self,
        test: &Stmt,
        incumbent: Value,
        chain: &mut Chain<'f>,
        replaced: &mut Vec<Edge>,
    ) -> Option<Vec<Test>> {
        let Op::Compare(compare @ (Compare::Lt | Compare::Le)) = test.op else { return None };
        let is_candidate_first = test.args[1] == incumbent;
        let candidate = test.args[usize::from(!is_candidate_first)];
        let mut conditions = vec![Derived { condition: test.results[0], means: true, is_term: false }];
        let mut found = Vec::new();
        while let Some(Derived { condition, means, is_term }) = conditions.pop() {
            require(!self.passed_on.contains(&condition) && !chain.values.contains(&candidate))?;
            // `test and more`, where `more` is only computed if the test holds.
            for edge in self.outgoing.get(&condition).into_iter().flatten() {
                if means && !is_term && self.is_guard(edge.owner, test, candidate) {
                    chain.guards.push((edge.owner, incumbent));
                    conditions.push(Derived { condition: edge.phi, means, is_term: true });
                    continue;
                }
                let is_false =
                    |other: &Edge| other.input == condition || self.function.int(other.input) == Some(0);
                require(edge.owner.op == Op::If && self.incoming[&edge.phi].iter().all(is_false))?;
                conditions.push(Derived { condition: edge.phi, means, is_term: true });
            }
            for &user in self.users.get(&condition).into_iter().flatten() {
                match user.op {
                    Op::Unary(Unary::Not) if !is_term => {
                        conditions.push(Derived { condition: user.results[0], means: !means, is_term })
                    }
                    Op::Binary(Binary::And, _) => {
                        conditions.push(Derived { condition: user.results[0], means, is_term: true })
                    }
                    Op::Binary(Binary::Or, _) => chain.choosers.push(user),
                    Op::Select | Op::If if is_harmless(self.definitions, user) => chain.choosers.push(user),
                    _ => return None,
                }
                for edge in replaced.extract_if(.., |edge| edge.owner.is(user)) {
                    let (_, arm) = self.condition_of(&edge);
                    let keeps_incumbent =
                        self.incoming[&edge.phi].iter().any(|other| other.input == incumbent);
                    require(keeps_incumbent && (arm || !is_term) && self.are_equal(edge.input, candidate))?;
                    chain.incumbents.insert(edge.phi, incumbent);
                    found.push(Test { compare, is_candidate_first, taken_if: means == arm });
                }
            }
        }
        let choices = chain
            .choosers
            .iter()
            .flat_map(|stmt| &stmt.results)
            .filter(|result| chain.values.contains(result));
        (!found.is_empty() && choices.into_iter().all(|result| chain.incumbents.contains_key(result)))
            .then_some(found)
    }
}

/// Whether running a choice's other arm would leave no trace, provided that [`Flows::steered_checks`] pass.
fn is_harmless(definitions: &Definitions, chooser: &Stmt) -> bool {
    let only_checks = |stmt: &Stmt| matches!(stmt.op, Op::Index(_)) || definitions.is_overflow_check(stmt);
    !chooser.breaks_out() && !chooser.any(&|stmt| stmt.op.has_effect() && !only_checks(stmt))
}
