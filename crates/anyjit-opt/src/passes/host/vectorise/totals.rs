//! What the lanes can do with each value that a loop carries.

use anyjit_ir::{Binary, Builder, Const, Exit, Math, Op, Stmt, StmtId, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::definitions::edges;
use crate::analysis::nest::Nest;
use crate::analysis::polynomial::Polynomial;

#[derive(Clone, PartialEq)]
pub enum Total {
    /// Each lane has its own part, and this operation joins them.
    Folded(Binary),
    /// It grows by this much in every iteration.
    Counter(Polynomial),
    /// It changes only in rare arms, which the vector loop leaves to the scalar one. These values equal it.
    Kept(Vec<Value>),
    /// Each iteration replaces it without looking.
    Last,
}

/// For each `If` or `Select` that has one, its rare arm.
pub type RareArms = FxHashMap<StmtId, usize>;

/// One for each carried value. It adds the rare arms that they rely on.
pub fn classify_totals(
    nest: &Nest,
    the_loop: &Stmt,
    rare: &mut RareArms,
) -> Result<Vec<Total>, &'static str> {
    let (body, function) = (the_loop.body(), nest.definitions.function);
    let classify = |(at, (&param, &next)): (usize, (&Value, &Value))| {
        let step = nest.exact(next) - Polynomial::atom(param);
        let (mut is_used, mut found) = (false, Keeping::default());
        the_loop.each_use(&mut |value| is_used |= value == param);
        match function.ty(param) {
            Type::Scalar(_) if !is_used => Ok(Total::Last),
            Type::INDEX if step.as_constant() != Some(0) && nest.is_invariant(&step) => {
                Ok(Total::Counter(step))
            }
            _ if found.keeps(nest, the_loop, next, param) => {
                rare.extend(found.arms);
                Ok(Total::Kept(found.equals))
            }
            _ => folding(nest, the_loop, at).map(Total::Folded),
        }
    };
    body.params[1..].iter().zip(body.exit.values()).enumerate().map(classify).collect()
}

/// The one operation that joins terms to a carried value, if nothing else looks at it.
fn folding(nest: &Nest, the_loop: &Stmt, position: usize) -> Result<Binary, &'static str> {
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
    let (mut ops, mut is_sound, mut is_strict) = (Vec::new(), true, false);
    body.walk(&mut |stmt| {
        let linked: Vec<bool> = stmt.args.iter().map(|arg| chain.contains(arg)).collect();
        let (op, math) = match (&stmt.op, &linked[..]) {
            _ if !linked.contains(&true) => return,
            (Op::Select, [false, true, true]) | (Op::For(_), [false, false, ..]) | (Op::Loop, _) => return,
            (&Op::Binary(Binary::Sub, math), [true, false]) => (Binary::Add, math),
            (&Op::Binary(op, math), [true, false] | [false, true]) => (op, math),
            (Op::Fma, [false, false, true]) => (Binary::Add, Math::Strict),
            _ => return is_sound = false,
        };
        ops.push(op);
        is_strict |= math == Math::Strict;
    });
    is_sound &= edges.iter().all(|edge| chain.contains(&edge.input) == chain.contains(&edge.phi));
    is_sound &=
        body.exit.values().iter().enumerate().all(|(at, next)| chain.contains(next) == (at == position));
    let op = *ops.first().filter(|first| is_sound && ops.iter().all(|op| op == *first)).ok_or(DEPENDS)?;
    let may_reorder = matches!(the_loop.op, Op::For(info) if info.reorders);
    match op {
        Binary::Sub | Binary::Div | Binary::Rem | Binary::Shl | Binary::Shr | Binary::CopySign => {
            Err(DEPENDS)
        }
        _ if is_strict && !may_reorder && function.ty(param).dtype().is_float() => {
            Err("a float total must take its terms in order; `fastmath` or `prange` would allow any")
        }
        _ => Ok(op),
    }
}

/// What a search for a kept value has found: the values that equal it, and the rare arms on the way.
#[derive(Default)]
struct Keeping {
    equals: Vec<Value>,
    arms: Vec<(StmtId, usize)>,
}

impl Keeping {
    /// Whether `value` is `param` unless a test of some carried value, as for a new best, says otherwise.
    fn keeps(&mut self, nest: &Nest, the_loop: &Stmt, value: Value, param: Value) -> bool {
        let Some(stmt) = nest.definitions.maker(value).filter(|_| nest.varies(value)) else {
            return value == param;
        };
        let at = stmt.results.iter().position(|&result| result == value).unwrap_or(0);
        let inputs = match stmt.op {
            Op::Select => [1, 2].map(|arm| Some(stmt.args[arm])),
            Op::If => [0, 1].map(|arm| match &stmt.blocks[arm].exit {
                Exit::Yield(values) => Some(values[at]),
                _ => None,
            }),
            _ => return false,
        };
        let before = (self.equals.len(), self.arms.len());
        let kept = inputs.map(|input| input.is_none_or(|input| self.keeps(nest, the_loop, input, param)));
        let tests_total = || depends_on(nest, stmt.args[0], &|value| the_loop.carried().contains(&value));
        match kept {
            [true, true] => {}
            [first, second] if first != second && tests_total() => {
                self.arms.push((stmt.id(), usize::from(first)))
            }
            _ => {
                self.equals.truncate(before.0);
                self.arms.truncate(before.1);
                return false;
            }
        }
        self.equals.push(value);
        true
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

impl Total {
    pub fn is_folded(&self) -> bool {
        matches!(self, Self::Folded(_))
    }

    /// What the vector loop carries in place of this value.
    pub fn spread(&self, b: &mut Builder, value: Value, lanes: u8) -> Value {
        let dtype = b.dtype(value);
        let identity = match self {
            Self::Folded(Binary::Add) => b.constant(Const::float(dtype, -0.0)),
            Self::Folded(Binary::Mul) => b.constant(Const::int(dtype, 1)),
            Self::Folded(Binary::Xor) => b.zero(dtype),
            Self::Folded(_) | Self::Last => value,
            Self::Counter(_) | Self::Kept(_) => return value,
        };
        b.splat(identity, lanes)
    }

    /// The value after the vector loop, from what it was before and what the loop carried.
    pub fn gather(&self, b: &mut Builder, before: Value, mut carried: Value) -> Value {
        match (self, b.ty(carried).lanes()) {
            (Self::Folded(Binary::Or), _) if b.ty(before) == Type::BOOL => b.any(carried),
            (&Self::Folded(op), Some(mut lanes)) => {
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
