//! Classifies the values that a loop carries: reductions, induction variables, and two simpler kinds.

use anyjit_ir::{Binary, Builder, Const, Exit, Math, Op, Stmt, StmtId, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::definitions::edges;
use crate::analysis::nest::Nest;
use crate::analysis::polynomial::Polynomial;

#[derive(Clone, PartialEq)]
pub enum Recurrence {
    /// Each lane has an accumulator of its own, and this operation joins them.
    Reduction(Binary),
    /// An induction variable, which grows by this much in every iteration.
    Induction(Polynomial),
    /// It changes only in rare arms, which the vector loop leaves to the scalar one. These values equal it.
    Kept(Vec<Value>),
    /// Each iteration replaces it without looking.
    LastValue,
}

/// For each `If` or `Select` that has one, its rare arm. For an `Or`, the operand that is seldom true.
pub type RareArms = FxHashMap<StmtId, usize>;

/// One for each carried value. It adds the rare arms that they rely on.
pub fn classify_recurrences(
    nest: &Nest,
    the_loop: &Stmt,
    rare: &mut RareArms,
) -> Result<Vec<Recurrence>, &'static str> {
    let mut recurrences = vec![Recurrence::LastValue; the_loop.carried().len()];
    // A branch has only one rare arm, so a running best has the first choice: its own test is what is seldom true.
    let mut order: Vec<usize> = (0..recurrences.len()).collect();
    order.sort_by_key(|&at| !controls_itself(nest, the_loop, at));
    for at in order {
        recurrences[at] = classify(nest, the_loop, at, rare)?;
    }
    Ok(recurrences)
}

fn classify(
    nest: &Nest,
    the_loop: &Stmt,
    at: usize,
    rare: &mut RareArms,
) -> Result<Recurrence, &'static str> {
    let param = the_loop.carried()[at];
    let next = the_loop.body().exit.values()[at];
    let ty = nest.definitions.function.ty(param);
    if matches!(ty, Type::Scalar(_)) && the_loop.count_uses(param) == 0 {
        return Ok(Recurrence::LastValue);
    }
    if ty == Type::INDEX {
        let step = nest.exact(next) - Polynomial::atom(param);
        if step.as_constant() != Some(0) && nest.is_invariant(&step) {
            return Ok(Recurrence::Induction(step));
        }
    }
    if let Some(kept) = keeping(nest, the_loop, at, rare, false) {
        return Ok(kept);
    }
    let reduction = reduction_operator(nest, the_loop, at).map(Recurrence::Reduction);
    reduction.or_else(|why| keeping(nest, the_loop, at, rare, ty == Type::BOOL).ok_or(why))
}

fn keeping(
    nest: &Nest,
    the_loop: &Stmt,
    at: usize,
    rare: &mut RareArms,
    is_flag: bool,
) -> Option<Recurrence> {
    let mut search = Keeping {
        nest,
        the_loop,
        param: the_loop.carried()[at],
        is_flag,
        equals: Vec::new(),
        differs: FxHashSet::default(),
        arms: Vec::new(),
        rare,
    };
    if !search.keeps(the_loop.body().exit.values()[at]) {
        return None;
    }
    let Keeping { equals, arms, .. } = search;
    rare.extend(arms);
    Some(Recurrence::Kept(equals))
}

/// Whether a carried value decides a choice between the values that it may become.
fn controls_itself(nest: &Nest, the_loop: &Stmt, at: usize) -> bool {
    let param = the_loop.carried()[at];
    let next = the_loop.body().exit.values()[at];
    sources(nest, vec![next]).into_iter().filter_map(|value| nest.definitions.maker(value)).any(|choice| {
        matches!(choice.op, Op::Select | Op::If) && depends_on(nest, choice.args[0], &|value| value == param)
    })
}

/// The one operation that joins terms to a carried value, if nothing else looks at it.
fn reduction_operator(nest: &Nest, the_loop: &Stmt, position: usize) -> Result<Binary, &'static str> {
    const DEPENDS: &str = "each iteration needs the result of the one before";
    let (body, function) = (the_loop.body(), nest.definitions.function);
    let (edges, param) = (edges(&body.stmts), body.params[1 + position]);
    let (mut chain, mut known) = (FxHashSet::from_iter([param]), 0);
    while std::mem::replace(&mut known, chain.len()) != known {
        body.walk(&mut |stmt| {
            if stmt.blocks.is_empty() && stmt.args.iter().any(|arg| chain.contains(arg)) {
                chain.extend(&stmt.results);
            }
        });
        edges.iter().for_each(|edge| chain.extend(chain.contains(&edge.input).then_some(edge.phi)));
    }
    // To set a flag is to `or` it with true.
    let is_set = |value: Value| function.ty(value) == Type::BOOL && function.int(value) == Some(1);
    let (mut ops, mut is_sound, mut is_strict) = (Vec::new(), true, false);
    body.walk(&mut |stmt| {
        let linked: Vec<bool> = stmt.args.iter().map(|arg| chain.contains(arg)).collect();
        let (op, math) = match (&stmt.op, &linked[..]) {
            _ if !linked.contains(&true) => return,
            (Op::Select, [false, true, true]) | (Op::For(_), [false, false, ..]) | (Op::Loop, _) => return,
            (Op::Select, [false, true, false]) if is_set(stmt.args[2]) => (Binary::Or, Math::Strict),
            (&Op::Binary(Binary::Sub, math), [true, false]) => (Binary::Add, math),
            (&Op::Binary(op, math), [true, false] | [false, true]) => (op, math),
            (Op::Fma, [false, false, true]) => (Binary::Add, Math::Strict),
            _ => return is_sound = false,
        };
        ops.push(op);
        is_strict |= math == Math::Strict;
    });
    for edge in edges.iter().filter(|edge| chain.contains(&edge.input) != chain.contains(&edge.phi)) {
        is_sound &= is_set(edge.input);
        ops.push(Binary::Or);
    }
    is_sound &=
        body.exit.values().iter().enumerate().all(|(at, next)| chain.contains(next) == (at == position));
    let op = *ops.first().filter(|first| is_sound && ops.iter().all(|op| op == *first)).ok_or(DEPENDS)?;
    let may_reorder = matches!(the_loop.op, Op::For(info) if info.reorders);
    match op {
        Binary::Sub | Binary::Div | Binary::Rem | Binary::Shl | Binary::Shr | Binary::CopySign => {
            Err(DEPENDS)
        }
        _ if is_strict && !may_reorder && function.ty(param).dtype().is_float() => {
            Err("a float accumulator must take its terms in order; `fastmath` or `prange` would allow any")
        }
        _ => Ok(op),
    }
}

/// A search for whether a carried value stays as it is, unless a test of some carried value says otherwise, as
/// for a new best.
struct Keeping<'a> {
    nest: &'a Nest<'a, 'a>,
    the_loop: &'a Stmt,
    param: Value,
    /// Whether `test or flag` counts as a choice that seldom sets it.
    is_flag: bool,
    /// The values that equal it, and the rare arms on the way to them.
    equals: Vec<Value>,
    arms: Vec<(StmtId, usize)>,
    /// The values that have been found not to.
    differs: FxHashSet<Value>,
    /// The rare arms that other carried values rely on.
    rare: &'a RareArms,
}

impl Keeping<'_> {
    fn keeps(&mut self, value: Value) -> bool {
        if value == self.param || self.equals.contains(&value) {
            return true;
        }
        if !self.nest.varies(value) || self.differs.contains(&value) {
            return false;
        }
        let (equals, arms) = (self.equals.len(), self.arms.len());
        if self.is_kept_by_its_choice(value) {
            self.equals.push(value);
            return true;
        }
        self.equals.truncate(equals);
        self.arms.truncate(arms);
        self.differs.insert(value);
        false
    }

    fn is_kept_by_its_choice(&mut self, value: Value) -> bool {
        let Some(choice) = self.nest.definitions.maker(value) else { return false };
        let at = choice.results.iter().position(|&result| result == value).unwrap_or(0);
        let inputs = match choice.op {
            Op::Select => [1, 2].map(|arm| Some(choice.args[arm])),
            Op::If => [0, 1].map(|arm| match &choice.blocks[arm].exit {
                Exit::Yield(values) => Some(values[at]),
                _ => None,
            }),
            Op::Binary(Binary::Or, _) if self.is_flag => return self.is_seldom_set(choice),
            _ => return false,
        };
        let changing_arm = match inputs.map(|input| input.is_none_or(|input| self.keeps(input))) {
            [true, true] => return true,
            [false, false] => return false,
            [false, true] => 0,
            [true, false] => 1,
        };
        // The vector loop takes the arm that is not rare, so a value that changes there is not kept.
        let other_arm = (choice.id(), 1 - changing_arm);
        if self.rare.get(&choice.id()) == Some(&other_arm.1) || self.arms.contains(&other_arm) {
            return false;
        }
        self.arms.push((choice.id(), changing_arm));
        self.depends_on_carried(choice.args[0])
    }

    fn is_seldom_set(&mut self, or: &Stmt) -> bool {
        let Some(kept) = or.args.iter().position(|&arg| self.keeps(arg)) else { return false };
        self.arms.push((or.id(), 1 - kept));
        self.depends_on_carried(or.args[1 - kept])
    }

    fn depends_on_carried(&self, condition: Value) -> bool {
        depends_on(self.nest, condition, &|value| self.the_loop.carried().contains(&value))
    }
}

/// The values in the loop that these are computed from, themselves included. It does not look past loads.
pub fn sources(nest: &Nest, mut pending: Vec<Value>) -> FxHashSet<Value> {
    let mut seen = FxHashSet::default();
    while let Some(value) = pending.pop() {
        if nest.varies(value) && seen.insert(value) {
            let maker = nest.definitions.maker(value).filter(|stmt| stmt.op != Op::Load);
            pending.extend(maker.iter().flat_map(|stmt| {
                stmt.args.iter().chain(stmt.blocks.iter().flat_map(|block| block.exit.values()))
            }));
        }
    }
    seen
}

pub fn depends_on(nest: &Nest, value: Value, test: &impl Fn(Value) -> bool) -> bool {
    sources(nest, vec![value]).into_iter().any(test)
}

impl Recurrence {
    pub fn is_reduction(&self) -> bool {
        matches!(self, Self::Reduction(_))
    }

    /// What the vector loop carries in place of this value.
    pub fn before_vector_loop(&self, b: &mut Builder, value: Value, lanes: u8) -> Value {
        let dtype = b.dtype(value);
        let identity = match self {
            Self::Reduction(Binary::Add) => b.constant(Const::float(dtype, -0.0)),
            Self::Reduction(Binary::Mul) => b.constant(Const::int(dtype, 1)),
            Self::Reduction(Binary::Xor) => b.zero(dtype),
            Self::Reduction(_) | Self::LastValue => value,
            Self::Induction(_) | Self::Kept(_) => return value,
        };
        b.splat(identity, lanes)
    }

    /// The value after the vector loop, from what it was before and what the loop carried.
    pub fn after_vector_loop(&self, b: &mut Builder, before: Value, mut carried: Value) -> Value {
        match (self, b.ty(carried).lanes()) {
            (Self::Reduction(Binary::Or), _) if b.ty(before) == Type::BOOL => b.any(carried),
            (&Self::Reduction(op), Some(mut lanes)) => {
                while lanes > 2 {
                    let [low, high] =
                        [0..lanes / 2, lanes / 2..lanes].map(|half| b.shuffle(carried, carried, half));
                    (carried, lanes) = (b.binary(op, low, high), lanes / 2);
                }
                let [low, high] = [0, 1].map(|lane| b.lane(carried, lane));
                let folded = b.binary(op, low, high);
                b.binary(op, before, folded)
            }
            (_, Some(lanes)) => b.lane(carried, lanes - 1),
            _ => carried,
        }
    }
}
