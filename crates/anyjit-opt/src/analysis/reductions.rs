//! Finds, from data flow, how a parallel loop's iterations pass a value on.
//!
//! The *chain* of a value is all that is computed from it. If the chain is only ever updated in one
//! associative way, and nothing else looks at it, then runs of iterations can be done apart and combined.

use anyjit_ir::{Binary, Compare, Function, Op, Stmt, Type, Unary, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::definitions::{Definitions, Edge, edges};

#[derive(Clone, Copy, PartialEq)]
pub enum Rule {
    /// Folded with this operation.
    Fold(Binary),
    /// One part of a complex product. The real part's position among the carried values is given.
    Product(usize),
    /// Replaced by a candidate that passes a comparison with it.
    Best(Test),
    /// Replaced whenever the `Best` at this position among the carried values is.
    Follows(usize),
    /// Replaced, whatever it was.
    Last,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Test {
    pub compare: Compare,
    pub is_candidate_first: bool,
    /// What the comparison gives when the candidate is taken.
    pub taken_if: bool,
}

impl Test {
    pub fn takes_greater(self) -> bool {
        self.is_candidate_first != self.taken_if
    }
}

pub struct Chain<'f> {
    pub rule: Rule,
    pub values: FxHashSet<Value>,
    /// For each phi that may take a candidate, the value in the chain that it was compared with.
    pub rivals: FxHashMap<Value, Value>,
    /// The conditions under which it is replaced, and the statements that choose by them.
    replacements: Vec<(Value, bool)>,
    choosers: Vec<&'f Stmt>,
}

impl Chain<'_> {
    fn new(rule: Rule, start: Value) -> Self {
        let (rivals, replacements, choosers) = Default::default();
        Self { rule, values: FxHashSet::from_iter([start]), rivals, replacements, choosers }
    }
}

/// The uses of values inside a loop's body.
pub struct Flows<'d, 'f> {
    definitions: &'d Definitions<'f>,
    function: &'f Function,
    users: FxHashMap<Value, Vec<&'f Stmt>>,
    outgoing: FxHashMap<Value, Vec<Edge<'f>>>,
    incoming: FxHashMap<Value, Vec<Edge<'f>>>,
    written: Vec<Value>,
    passed_on: &'f [Value],
}

impl<'d, 'f> Flows<'d, 'f> {
    pub fn of(definitions: &'d Definitions<'f>, parallel: &'f Stmt) -> Self {
        let (body, function) = (&parallel.blocks[0], definitions.function);
        let [mut outgoing, mut incoming]: [FxHashMap<Value, Vec<Edge>>; 2] = Default::default();
        let (mut users, mut written) = (FxHashMap::<Value, Vec<&Stmt>>::default(), Vec::new());
        let mut all = edges(&body.stmts);
        body.walk(&mut |stmt| {
            let looked_at = match stmt.op {
                Op::For(_) => 2,
                Op::Loop => 0,
                Op::Select => 1,
                _ => stmt.args.len(),
            };
            stmt.args[..looked_at].iter().for_each(|&arg| users.entry(arg).or_default().push(stmt));
            if stmt.op == Op::Select {
                all.extend(stmt.args[1..].iter().map(|&input| Edge {
                    input,
                    phi: stmt.results[0],
                    owner: stmt,
                }));
            }
            written.extend(stmt.written().iter().map(|&arg| definitions.root(arg)));
        });
        for edge in all {
            outgoing.entry(edge.input).or_default().push(edge);
            incoming.entry(edge.phi).or_default().push(edge);
        }
        Self { definitions, function, users, outgoing, incoming, written, passed_on: body.exit.values() }
    }

    /// The chain of each carried value, or the position of one that iterations truly depend on.
    pub fn carried(&self, params: &[Value]) -> Result<Vec<Chain<'f>>, usize> {
        let chain = |(at, &param): (usize, &Value)| {
            if let Some(first) =
                [at, at.wrapping_sub(1)].into_iter().find(|&first| self.is_complex_product(params, first))
            {
                return Ok(Chain::new(Rule::Product(first), param));
            }
            let is_scalar = !self.function.ty(param).is_array();
            let chain = self.chain(param, None).filter(|_| is_scalar).ok_or(at)?;
            let is_passed = |(to, value): (usize, &Value)| {
                chain.values.contains(value) == (to == at) || (to == at && chain.rule == Rule::Last)
            };
            self.passed_on.iter().enumerate().all(is_passed).then_some(chain).ok_or(at)
        };
        let mut chains = params.iter().enumerate().map(chain).collect::<Result<Vec<_>, _>>()?;
        for leader in 0..chains.len() {
            for &result in chains[leader].choosers.clone().into_iter().flat_map(|stmt| &stmt.results) {
                let owner = chains.iter().position(|chain| chain.values.contains(&result)).ok_or(leader)?;
                let is_free =
                    matches!(chains[owner].rule, Rule::Last) || chains[owner].rule == Rule::Follows(leader);
                match chains[leader].rule {
                    _ if owner == leader => {}
                    Rule::Best(_) if is_free && chains[owner].replacements == chains[leader].replacements => {
                        chains[owner].rule = Rule::Follows(leader);
                    }
                    _ => return Err(leader),
                }
            }
        }
        Ok(chains)
    }

    /// Whether two carried values become `(x * a - y * b, x * b + y * a)`, and nothing else sees them.
    fn is_complex_product(&self, params: &[Value], first: usize) -> bool {
        let uses = |value: &Value| {
            let passed = self.passed_on.iter().filter(|&other| other == value).count();
            passed + self.users.get(value).map_or(0, Vec::len) + self.outgoing.get(value).map_or(0, Vec::len)
        };
        let operands = |value: Value, wanted: Binary| match self.definitions.operation(value) {
            Some((&Op::Binary(op, _), &[a, b])) if op == wanted && uses(&value) == 1 => Some([a, b]),
            _ => None,
        };
        let factor = |product: Value, of: Value| {
            operands(product, Binary::Mul)
                .and_then(|[a, b]| (a == of).then_some(b).or((b == of).then_some(a)))
        };
        let matches = || {
            let (&[x, y], &[real, imag]) =
                (params.get(first..)?.first_chunk()?, self.passed_on.get(first..)?.first_chunk()?);
            let ([xa, yb], [left, right]) = (operands(real, Binary::Sub)?, operands(imag, Binary::Add)?);
            let (a, b) = (factor(xa, x)?, factor(yb, y)?);
            let is_crossed = |xb, ya| factor(xb, x) == Some(b) && factor(ya, y) == Some(a);
            let is_apart =
                [a, b].iter().all(|factor| ![x, y].contains(factor)) && uses(&x) == 2 && uses(&y) == 2;
            Some(is_apart && (is_crossed(left, right) || is_crossed(right, left)))
        };
        matches() == Some(true)
    }

    /// How one part of an element is updated between a read and a write, if nothing else sees it.
    pub fn update(&self, old: Value, new: Value, write: &'f Stmt) -> Option<Chain<'f>> {
        let chain = self.chain(old, Some(write))?;
        let is_alone =
            chain.choosers.iter().flat_map(|stmt| &stmt.results).all(|result| chain.values.contains(result));
        let is_hidden = !self
            .passed_on
            .iter()
            .chain(&write.args)
            .any(|value| *value != new && chain.values.contains(value));
        let is_simple = matches!(chain.rule, Rule::Fold(_) | Rule::Best(Test { taken_if: true, .. }));
        (is_simple && is_alone && is_hidden && chain.values.contains(&new) && !self.passed_on.contains(&new))
            .then_some(chain)
    }

    fn chain(&self, start: Value, sink: Option<&Stmt>) -> Option<Chain<'f>> {
        let mut chain = Chain::new(Rule::Last, start);
        let (mut pending, mut steps, mut tests) = (vec![start], Vec::new(), Vec::new());
        while let Some(value) = pending.pop() {
            let mut reached: Vec<Value> =
                self.outgoing.get(&value).into_iter().flatten().map(|edge| edge.phi).collect();
            for &user in self.users.get(&value).into_iter().flatten() {
                match user.op {
                    Op::Binary(..) | Op::If if !user.results.is_empty() => {
                        steps.push(user);
                        reached.push(user.results[0]);
                    }
                    Op::Compare(_) => tests.push((user, value)),
                    _ if sink.is_some_and(|sink| std::ptr::eq(sink, user)) => {}
                    _ => return None,
                }
            }
            pending.extend(reached.into_iter().filter(|&next| chain.values.insert(next)));
        }
        let mut rules: Vec<Rule> =
            steps.iter().map(|step| self.fold_of(step, &chain).map(Rule::Fold)).collect::<Option<_>>()?;
        let is_step = |stmt: &Stmt| steps.iter().any(|step| std::ptr::eq(*step, stmt));
        let phis = chain.values.iter().filter_map(|value| self.incoming.get(value)).flatten();
        let mut replaced: Vec<Edge> = phis
            .filter(|edge| !chain.values.contains(&edge.input) && !is_step(edge.owner))
            .copied()
            .collect();
        chain.replacements = replaced.iter().map(|edge| self.condition_of(edge)).collect();
        chain.replacements.sort_unstable();
        for (test, rival) in tests {
            rules.extend(self.best_of(test, rival, &mut chain, &mut replaced)?.into_iter().map(Rule::Best));
        }
        if let Some(&rule) = rules.first() {
            (replaced.is_empty() && rules.iter().all(|other| *other == rule)).then_some(())?;
            chain.rule = rule;
        }
        Some(chain)
    }

    /// The operation that combines runs of this step.
    fn fold_of(&self, step: &Stmt, chain: &Chain) -> Option<Binary> {
        let is_own = |value: &Value| chain.values.contains(value);
        let Op::Binary(op, _) = step.op else {
            // `found or test()`, and `ok and test()`.
            let is_harmless = step.results.len() == 1
                && is_harmless(step)
                && self.function.ty(step.results[0]) == Type::BOOL;
            let keeps = |arm: usize| {
                let kept = step.blocks[arm].exit.values().first();
                kept.is_some_and(|&kept| {
                    kept == step.args[0] || self.function.int(kept) == Some(1 - arm as i64)
                })
            };
            return [Binary::Or, Binary::And]
                .into_iter()
                .enumerate()
                .find(|&(arm, _)| is_harmless && keeps(arm))
                .map(|found| found.1);
        };
        let is_float = self.function.ty(step.results[0]).dtype().is_float();
        match (op, is_own(&step.args[0]), is_own(&step.args[1])) {
            (_, true, true) => None,
            (Binary::Sub, true, _) => Some(Binary::Add),
            (Binary::Div, true, _) if is_float => Some(Binary::Mul),
            (
                Binary::Add
                | Binary::Mul
                | Binary::And
                | Binary::Or
                | Binary::Xor
                | Binary::Min
                | Binary::Max,
                ..,
            ) => Some(op),
            _ => None,
        }
    }

    /// The condition and arm by which an input reaches its phi. Other edges get the phi itself.
    fn condition_of(&self, edge: &Edge) -> (Value, bool) {
        let owner = edge.owner;
        match owner.op {
            Op::Select => (owner.args[0], owner.args[1] == edge.input),
            Op::If => {
                let at = owner.results.iter().position(|&result| result == edge.phi);
                (owner.args[0], at.and_then(|at| owner.blocks[0].exit.values().get(at)) == Some(&edge.input))
            }
            _ => (edge.phi, true),
        }
    }

    /// Follows a comparison to the choices that it makes, and takes their candidates out of `replaced`.
    fn best_of(
        &self,
        test: &Stmt,
        rival: Value,
        chain: &mut Chain<'f>,
        replaced: &mut Vec<Edge>,
    ) -> Option<Vec<Test>> {
        let Op::Compare(compare @ (Compare::Lt | Compare::Le)) = test.op else { return None };
        let is_candidate_first = test.args[1] == rival;
        let candidate = test.args[usize::from(!is_candidate_first)];
        // A condition, what the comparison gives when it is true, and whether it is only one of several terms.
        let (mut conditions, mut found) = (vec![(test.results[0], true, false)], Vec::new());
        while let Some((condition, means, is_term)) = conditions.pop() {
            (!self.passed_on.contains(&condition) && !chain.values.contains(&candidate)).then_some(())?;
            for edge in self.outgoing.get(&condition).into_iter().flatten() {
                let is_false =
                    |other: &Edge| other.input == condition || self.function.int(other.input) == Some(0);
                (edge.owner.op == Op::If && self.incoming[&edge.phi].iter().all(is_false)).then_some(())?;
                conditions.push((edge.phi, means, true));
            }
            for &user in self.users.get(&condition).into_iter().flatten() {
                match user.op {
                    Op::Unary(Unary::Not) if !is_term => conditions.push((user.results[0], !means, false)),
                    Op::Binary(Binary::And, _) => conditions.push((user.results[0], means, true)),
                    Op::Select | Op::If if is_harmless(user) => chain.choosers.push(user),
                    _ => return None,
                }
                for edge in replaced.extract_if(.., |edge| std::ptr::eq(edge.owner, user)) {
                    let (_, arm) = self.condition_of(&edge);
                    let keeps_rival = self.incoming[&edge.phi].iter().any(|other| other.input == rival);
                    (keeps_rival && (arm || !is_term) && self.are_equal(edge.input, candidate, 16))
                        .then_some(())?;
                    chain.rivals.insert(edge.phi, rival);
                    found.push(Test { compare, is_candidate_first, taken_if: means == arm });
                }
            }
        }
        let choices = chain
            .choosers
            .iter()
            .flat_map(|stmt| &stmt.results)
            .filter(|result| chain.values.contains(result));
        (!found.is_empty() && choices.into_iter().all(|result| chain.rivals.contains_key(result)))
            .then_some(found)
    }

    /// Whether two values are computed in the same way, from memory that the loop leaves alone.
    pub fn are_equal(&self, a: Value, b: Value, depth: u32) -> bool {
        let (Some(x), Some(y), true) =
            (self.definitions.maker(a), self.definitions.maker(b), a != b && depth > 0)
        else {
            return a == b;
        };
        let is_alike = match (&x.op, &y.op) {
            (Op::Index(_), Op::Index(_)) => true,
            (Op::Read, Op::Read) => !self.written.contains(&self.definitions.root(x.args[0])),
            (op, other) => op == other && op.is_pure(),
        };
        is_alike
            && self.function.ty(a) == self.function.ty(b)
            && x.results.iter().position(|&own| own == a) == y.results.iter().position(|&own| own == b)
            && x.args.len() == y.args.len()
            && x.args.iter().zip(&y.args).all(|(&a, &b)| self.are_equal(a, b, depth - 1))
    }
}

/// Whether running a choice's other arm would leave no trace.
fn is_harmless(chooser: &Stmt) -> bool {
    !chooser.breaks_out() && !chooser.any(&|stmt| stmt.op.has_effect() && !matches!(stmt.op, Op::Index(_)))
}
