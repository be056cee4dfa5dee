//! What a chunk of iterations carries for each of the loop's values, and how two chunks are joined.
//!
//! A value that is folded needs only itself. One that is replaced, as a best or a last value is, has two
//! flags beside it. Among the new values, an accumulator is its value and then its flags.

use anyjit_ir::{Binary, Compare, Stmt, Value};

use super::Parallelise;
use crate::analysis::reductions::{Rule, Test};
use crate::rewrite::Rewriter;

#[derive(Clone, Copy)]
pub struct Flags {
    /// Whether this chunk has replaced the value.
    pub set: Value,
    /// Whether a NaN has replaced it, so that what came before this chunk is lost.
    pub reset: Value,
}

#[derive(Clone, Copy)]
pub struct Accumulator {
    pub value: Value,
    flags: Option<Flags>,
}

pub fn is_flagged(rule: Rule) -> bool {
    matches!(rule, Rule::Last | Rule::Best(_))
}

impl Accumulator {
    pub fn parts(self) -> impl Iterator<Item = Value> {
        [self.value].into_iter().chain(self.flags.into_iter().flat_map(|flags| [flags.set, flags.reset]))
    }

    fn flags(self) -> Flags {
        self.flags.expect("its rule has flags")
    }
}

impl<'f> Rewriter<'f, Parallelise<'_, 'f>> {
    /// The parts of the accumulators that each chunk starts from.
    pub(super) fn identities(&mut self, stmt: &Stmt) -> Vec<Value> {
        let mut parts = Vec::new();
        for (at, (chain, &param)) in self.pass.current.chains.iter().zip(stmt.carried()).enumerate() {
            // A complex product starts from 1 + 0j.
            let rule = if chain.rule == Rule::Product(at) { Rule::Fold(Binary::Mul) } else { chain.rule };
            parts.push(self.b.constant(rule.identity(self.old.ty(param).dtype())));
            parts.extend(vec![self.b.bool(false); if is_flagged(rule) { 2 } else { 0 }]);
        }
        parts
    }

    /// What a chunk of all the iterations starts from. A value that decides branches starts as the loop's own, which
    /// changes nothing when it is combined with that again.
    pub(super) fn start_of_only_chunk(&mut self, stmt: &Stmt, identities: &[Value]) -> Vec<Value> {
        let rules: Vec<Rule> = self.pass.current.chains.iter().map(|chain| chain.rule).collect();
        let mut accumulators = accumulators_from(&rules, identities);
        for ((accumulator, rule), &initial) in accumulators.iter_mut().zip(rules).zip(stmt.initial()) {
            if matches!(rule, Rule::Best(_) | Rule::Fold(Binary::And | Binary::Or)) {
                accumulator.value = self.get(initial);
            }
        }
        accumulators.into_iter().flat_map(Accumulator::parts).collect()
    }

    /// The flags that go with an input to a phi, if the phi has any.
    pub(super) fn flags_on_edge(&mut self, input: Value, phi: Value) -> Option<Flags> {
        let value = self.get(input);
        let current = &self.pass.current;
        let chain = current.flagged_chain(phi)?;
        Some(match (chain.rule, chain.incumbents.get(&phi)) {
            _ if chain.values.contains(&input) => current.flags[&input],
            // A candidate that is taken when a comparison fails may be NaN.
            (Rule::Best(Test { taken_if: false, .. }), Some(incumbent)) => {
                let is_nan = self.b.compare(Compare::Ne, value, value);
                Flags { set: self.b.bool(true), reset: self.b.or(current.flags[incumbent].reset, is_nan) }
            }
            _ => Flags { set: self.b.bool(true), reset: self.b.bool(false) },
        })
    }

    pub(super) fn select_with_flags(&mut self, select: &Stmt) {
        let condition = self.get(select.condition());
        let [a, b] = select.choices().map(|choice| self.phi_inputs(&[choice], &select.results));
        let parts: Vec<Value> = a.into_iter().zip(b).map(|(a, b)| self.b.select(condition, a, b)).collect();
        self.bind_phis(&select.results, &parts);
    }

    /// The accumulators of an earlier chunk and a later one together, from the parts of each.
    pub(super) fn combine(&mut self, earlier: &[Value], later: &[Value]) -> Vec<Accumulator> {
        let rules: Vec<Rule> = self.pass.current.chains.iter().map(|chain| chain.rule).collect();
        let earlier = accumulators_from(&rules, earlier);
        let later = accumulators_from(&rules, later);
        let combine = |at: usize| {
            let (a, b) = (earlier[at], later[at]);
            let leader = if let Rule::Follows(leader) = rules[at] { leader } else { at };
            let value = match rules[leader] {
                Rule::Product(real) => {
                    let [x, y] = [earlier[real].value, earlier[real + 1].value];
                    let [p, q] = [later[real].value, later[real + 1].value];
                    let (op, p, q) = if at == real { (Binary::Sub, p, q) } else { (Binary::Add, q, p) };
                    let (left, right) = (self.b.mul(x, p), self.b.mul(y, q));
                    self.b.binary(op, left, right)
                }
                Rule::Last => self.b.select(later[leader].flags().set, b.value, a.value),
                Rule::Best(test) => {
                    let is_taken = self.pass.current.chains[leader].vacancy.map(|flag| earlier[flag].value);
                    let wins = self.is_later_best(test, earlier[leader], later[leader], is_taken);
                    self.b.select(wins, b.value, a.value)
                }
                rule => self.combine_plainly(rule, a.value, b.value),
            };
            let either = |(a, b): (Flags, Flags)| Flags {
                set: self.b.or(a.set, b.set),
                reset: self.b.or(a.reset, b.reset),
            };
            Accumulator { value, flags: a.flags.zip(b.flags).map(either) }
        };
        (0..rules.len()).map(combine).collect()
    }

    /// `is_taken` says that the earlier best is not vacant, if it may be.
    fn is_later_best(
        &mut self,
        test: Test,
        earlier: Accumulator,
        later: Accumulator,
        is_taken: Option<Value>,
    ) -> Value {
        let passes = self.passes(test, earlier.value, later.value);
        let is_first = self.b.not(is_taken.unwrap_or(earlier.flags().set));
        let is_free = self.b.or(is_first, later.flags().reset);
        let wins = self.b.or(passes, is_free);
        self.b.and(later.flags().set, wins)
    }

    /// Joins two values by a rule that needs no flags and no other value.
    pub(super) fn combine_plainly(&mut self, rule: Rule, a: Value, b: Value) -> Value {
        match rule {
            Rule::Fold(op) => self.b.binary(op, a, b),
            Rule::Best(test) => {
                let takes = self.passes(test, a, b);
                self.b.select(takes, b, a)
            }
            _ => unreachable!("an array is only folded or compared"),
        }
    }

    fn passes(&mut self, test: Test, incumbent: Value, candidate: Value) -> Value {
        let (a, b) = if test.is_candidate_first { (candidate, incumbent) } else { (incumbent, candidate) };
        let holds = self.b.compare(test.compare, a, b);
        if test.taken_if { holds } else { self.b.not(holds) }
    }
}

fn accumulators_from(rules: &[Rule], parts: &[Value]) -> Vec<Accumulator> {
    let mut parts = parts.iter().copied();
    let mut next = || parts.next().expect("each rule has its parts");
    let accumulator = |&rule: &Rule| Accumulator {
        value: next(),
        flags: is_flagged(rule).then(|| Flags { set: next(), reset: next() }),
    };
    rules.iter().map(accumulator).collect()
}
