//! Finds, from data flow, how a parallel loop's iterations pass a value on.
//!
//! The *chain* of a value is all that is computed from it. If the chain is only ever updated in one
//! associative way, its *rule*, and nothing else looks at it, then chunks of iterations can be done apart and
//! combined.
//!
//! In `if x > best: best, where = x, i`, the *candidate* `x` is compared with its *incumbent* `best`, and the
//! branch is a *chooser*. The rule of `best` is [`Rule::Best`], and `where` *follows* it. So does a flag that is set
//! along with it. Until that flag is set the best may be *vacant*, and a *guard* then puts another test in place of
//! the comparison: that is how an integer starts from `math.inf`.

mod chains;
mod vacancy;

use anyjit_ir::{Binary, Compare, Const, DType, Function, Math, Op, Stmt, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::definitions::{Definitions, Edge, edges};
use super::require;

/// How many operations deep two values are compared.
const MAX_DEPTH: u32 = 16;

/// How each iteration updates a value.
#[derive(Clone, Copy, Debug, PartialEq)]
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

/// The comparison that a candidate must pass.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Test {
    pub compare: Compare,
    pub is_candidate_first: bool,
    /// What the comparison gives when the candidate is taken.
    pub taken_if: bool,
}

impl Rule {
    /// The value that a chunk starts from, which changes nothing that it is combined with.
    pub fn identity(self, dtype: DType) -> Const {
        let (lowest, highest) = match dtype.is_float() {
            true => (Const::float(dtype, f64::NEG_INFINITY), Const::float(dtype, f64::INFINITY)),
            false => (Const::int(dtype, dtype.limits().low), Const::int(dtype, dtype.limits().high)),
        };
        match self {
            Rule::Fold(Binary::Add) => Const::float(dtype, -0.0),
            Rule::Fold(Binary::Mul) => Const::int(dtype, 1),
            Rule::Fold(Binary::And) => Const::int(dtype, -1),
            Rule::Fold(Binary::Max) => lowest,
            Rule::Best(test) if test.takes_greater() => lowest,
            Rule::Fold(Binary::Min) | Rule::Best(_) => highest,
            _ => Const::int(dtype, 0),
        }
    }
}

impl Test {
    fn takes_greater(self) -> bool {
        self.is_candidate_first != self.taken_if
    }
}

pub struct Chain<'f> {
    pub rule: Rule,
    pub values: FxHashSet<Value>,
    /// For each phi that may take a candidate, the value in the chain that it was compared with.
    pub incumbents: FxHashMap<Value, Value>,
    /// The conditions under which it is replaced, and the statements that choose by them.
    replacements: Vec<(Value, bool)>,
    choosers: Vec<&'f Stmt>,
    /// Whether it is a flag that can only become true.
    is_only_set: bool,
    /// For a best that may be vacant, the position of its flag among the carried values.
    pub vacancy: Option<usize>,
    /// For a best, the guards of its comparisons, each with its incumbent. For a flag, those that it decides.
    guards: Vec<(&'f Stmt, Value)>,
}

impl Chain<'_> {
    fn new(rule: Rule, start: Value) -> Self {
        let (incumbents, replacements, choosers, is_only_set, vacancy, guards) = Default::default();
        Self {
            rule,
            values: FxHashSet::from_iter([start]),
            incumbents,
            replacements,
            choosers,
            is_only_set,
            vacancy,
            guards,
        }
    }
}

/// The uses of values inside a loop's body.
pub struct Flows<'d, 'f> {
    definitions: &'d Definitions<'f>,
    function: &'f Function,
    /// The statements that look at each value, and do not merely hand it to a phi.
    users: FxHashMap<Value, Vec<&'f Stmt>>,
    /// The edges by their inputs and by their phis. A `Select` counts as a phi here.
    outgoing: FxHashMap<Value, Vec<Edge<'f>>>,
    incoming: FxHashMap<Value, Vec<Edge<'f>>>,
    /// The roots of the arrays that the loop writes.
    written: Vec<Value>,
    /// What the body yields to the next iteration.
    passed_on: &'f [Value],
    parallel: &'f Stmt,
}

impl<'d, 'f> Flows<'d, 'f> {
    pub fn of(definitions: &'d Definitions<'f>, parallel: &'f Stmt) -> Self {
        let (body, function) = (parallel.body(), definitions.function);
        let [mut outgoing, mut incoming]: [FxHashMap<Value, Vec<Edge>>; 2] = Default::default();
        let mut users = FxHashMap::<Value, Vec<&Stmt>>::default();
        let mut written = Vec::new();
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
            written.extend(stmt.written().map(|arg| definitions.root(arg)));
        });
        for edge in all {
            outgoing.entry(edge.input).or_default().push(edge);
            incoming.entry(edge.phi).or_default().push(edge);
        }
        Self {
            definitions,
            function,
            users,
            outgoing,
            incoming,
            written,
            passed_on: body.exit.values(),
            parallel,
        }
    }

    /// The chain of each carried value, unless iterations truly depend on one.
    pub fn carried(&self, params: &[Value]) -> Option<Vec<Chain<'f>>> {
        let mut chains: Vec<Chain> =
            (0..params.len()).map(|at| self.carried_chain(params, at)).collect::<Option<_>>()?;
        // Whatever else a chooser decides must be a value that follows its leader.
        for leader in 0..chains.len() {
            for &result in chains[leader].choosers.clone().into_iter().flat_map(|stmt| &stmt.results) {
                let owner = chains.iter().position(|chain| chain.values.contains(&result))?;
                if owner != leader {
                    require(matches!(chains[leader].rule, Rule::Best(_)))?;
                    let is_flag = chains[owner].is_only_set && chains[owner].rule == Rule::Fold(Binary::Or);
                    require(is_flag || [Rule::Last, Rule::Follows(leader)].contains(&chains[owner].rule))?;
                    require(chains[owner].replacements == chains[leader].replacements)?;
                    chains[owner].rule = Rule::Follows(leader);
                }
            }
        }
        self.pair_guards(&mut chains)?;
        Some(chains)
    }

    /// The bounds checks in the branches that carried values decide. A chunk that starts afresh takes other arms than
    /// the serial loop would, so none of them must be able to fail.
    pub fn steered_checks(&self) -> Vec<&'f Stmt> {
        let mut pending = self.parallel.carried().to_vec();
        let (mut seen, mut checks) = (FxHashSet::default(), Vec::new());
        while let Some(value) = pending.pop() {
            if !seen.insert(value) {
                continue;
            }
            pending.extend(self.outgoing.get(&value).into_iter().flatten().map(|edge| edge.phi));
            for user in self.users.get(&value).into_iter().flatten() {
                pending.extend(&user.results);
                checks.extend(user.find_all(|stmt| matches!(stmt.op, Op::Index(Some(_)))));
            }
        }
        checks
    }

    fn carried_chain(&self, params: &[Value], at: usize) -> Option<Chain<'f>> {
        let param = params[at];
        let mut real_parts = [Some(at), at.checked_sub(1)].into_iter().flatten();
        if let Some(first) = real_parts.find(|&first| self.is_complex_product(params, first)) {
            return Some(Chain::new(Rule::Product(first), param));
        }
        require(!self.function.ty(param).is_array())?;
        let chain = self.chain(param, None)?;
        // It must reach its own place in the next iteration, and no other.
        let is_passed = |(to, value): (usize, &Value)| {
            chain.values.contains(value) == (to == at) || (to == at && chain.rule == Rule::Last)
        };
        self.passed_on.iter().enumerate().all(is_passed).then_some(chain)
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
            let &[x, y] = params.get(first..)?.first_chunk()?;
            let &[real, imag] = self.passed_on.get(first..)?.first_chunk()?;
            let [xa, yb] = operands(real, Binary::Sub)?;
            let [left, right] = operands(imag, Binary::Add)?;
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
        (is_simple
            && chain.guards.is_empty()
            && is_alone
            && is_hidden
            && chain.values.contains(&new)
            && !self.passed_on.contains(&new))
        .then_some(chain)
    }

    /// Whether two values are computed in the same way, from memory that the loop leaves alone.
    pub fn are_equal(&self, a: Value, b: Value) -> bool {
        self.are_equal_within(a, b, MAX_DEPTH)
    }

    fn are_equal_within(&self, a: Value, b: Value, depth: u32) -> bool {
        if a == b || depth == 0 {
            return a == b;
        }
        let (Some(x), Some(y)) = (self.definitions.maker(a), self.definitions.maker(b)) else { return false };
        let is_alike = match (&x.op, &y.op) {
            (Op::Index(_), Op::Index(_)) => true,
            (Op::Read, Op::Read) => !self.written.contains(&self.definitions.root(x.args[0])),
            (op, other) => op == other && op.is_pure(),
        };
        is_alike
            && self.function.ty(a) == self.function.ty(b)
            && x.results.iter().position(|&own| own == a) == y.results.iter().position(|&own| own == b)
            && x.args.len() == y.args.len()
            && x.args.iter().zip(&y.args).all(|(&a, &b)| self.are_equal_within(a, b, depth - 1))
    }
}

/// Whether a grid adds up floats, whose rounding error grows with the length of a chunk.
pub fn is_float_sum(function: &Function, grid: &Stmt) -> bool {
    let adds_floats = |stmt: &Stmt| {
        matches!(stmt.op, Op::Binary(Binary::Add, Math::Reassociate | Math::Fast))
            && function.ty(stmt.results[0]).dtype().is_float()
    };
    grid.blocks.get(1).is_some_and(|combine| combine.any(&adds_floats))
}
