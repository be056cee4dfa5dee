//! Demanded bits: how much of each of Python's integers its uses look at, found backwards from those uses.

use anyjit_ir::{Binary, Block, Const, Exact, Function, Op, Stmt, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::definitions::Definitions;
use crate::analysis::intervals::Phis;

/// From the least to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Demand {
    /// At most 64, which wrapping leaves right.
    LowBits(u32),
    /// It reaches an `&` that trims it only if the other operand turns out not to be negative.
    Masked,
    Whole,
}

pub const UNUSED: Demand = Demand::LowBits(0);

pub struct Demands {
    demands: Vec<Demand>,
    /// The values that something needs whole, whatever becomes of its result.
    pub roots: FxHashSet<Value>,
}

impl Demands {
    pub fn of(definitions: &Definitions, phis: &Phis) -> Self {
        let function = definitions.function;
        let mut roots = roots_of(function);
        roots.extend(&function.body.params);
        Self::from_roots(definitions, phis, roots)
    }

    /// Like `of`, but the function's parameters are demanded only as far as it uses them.
    pub fn of_uses(definitions: &Definitions, phis: &Phis) -> Self {
        Self::from_roots(definitions, phis, roots_of(definitions.function))
    }

    /// Like `of_uses`, but its results are demanded only as far as it uses them too.
    pub fn of_inner_uses(definitions: &Definitions, phis: &Phis) -> Self {
        Self::from_roots(definitions, phis, inner_roots_of(definitions.function))
    }

    fn from_roots(definitions: &Definitions, phis: &Phis, roots: FxHashSet<Value>) -> Self {
        let function = definitions.function;
        // A loop passes the same values to its parameters and its results, so both need the same shadows.
        let mut twins = FxHashMap::default();
        function.body.walk(&mut |stmt| {
            for (&param, &result) in stmt.carried().iter().zip(&stmt.results) {
                twins.extend([(param, result), (result, param)]);
            }
        });
        let mut demands = vec![UNUSED; function.values.len()];
        let mut pending: Vec<(Value, Demand)> = roots.iter().map(|&root| (root, Demand::Whole)).collect();
        while let Some((value, demand)) = pending.pop() {
            if demand <= demands[value.index()] {
                continue;
            }
            demands[value.index()] = demand;
            pending.extend(phis.inputs(value).iter().chain(twins.get(&value)).map(|&input| (input, demand)));
            if let Some(maker) = definitions.maker(value) {
                pending.extend(on_operands(function, maker, demand));
            }
        }
        Self { demands, roots }
    }

    pub fn on(&self, value: Value) -> Demand {
        self.demands[value.index()]
    }
}

fn roots_of(function: &Function) -> FxHashSet<Value> {
    let mut roots = inner_roots_of(function);
    roots.extend(function.body.exit.values());
    roots
}

/// Dead code counts too, since a result may have been folded away on the strength of its range.
fn inner_roots_of(function: &Function) -> FxHashSet<Value> {
    let mut roots = FxHashSet::default();
    function.body.walk(&mut |stmt| match stmt.op {
        Op::Exact(Exact::Binary(_) | Exact::Cast | Exact::Large, _) => {}
        Op::Bitcast if function.ty(stmt.results[0]).dtype().is_integer() => {}
        Op::Select => roots.extend([stmt.condition()]),
        Op::If | Op::Scope(_) | Op::For(_) | Op::Loop => roots.extend(stmt.controls()),
        _ => roots.extend(stmt.args.iter().chain(stmt.blocks.iter().flat_map(interface_of))),
    });
    roots
}

fn interface_of(block: &Block) -> impl Iterator<Item = &Value> {
    block.params.iter().chain(block.exit.values())
}

/// What a statement demands of its operands, to meet a demand on its result.
fn on_operands(function: &Function, stmt: &Stmt, demand: Demand) -> Vec<(Value, Demand)> {
    let constant = |value| function.constant(value).and_then(Const::as_int).filter(|&number| number >= 0);
    match (&stmt.op, &stmt.args[..]) {
        (Op::Exact(Exact::Binary(Binary::And), _), &[a, b]) => {
            if let Some(mask) = constant(b) {
                return vec![(a, demand.min(Demand::LowBits(i128::BITS - mask.leading_zeros())))];
            }
            vec![(a, demand.min(Demand::Masked)), (b, demand.min(Demand::Masked))]
        }
        (Op::Exact(Exact::Binary(Binary::Shl), _), &[a, count]) => vec![(a, demand), (count, Demand::Whole)],
        (Op::Exact(Exact::Binary(Binary::Shr), _), &[a, count]) => match (demand, constant(count)) {
            (Demand::LowBits(bits), Some(count)) if i128::from(bits) + count <= 64 => {
                vec![(a, Demand::LowBits(bits + count as u32))]
            }
            _ => vec![(a, Demand::Whole), (count, Demand::Whole)],
        },
        (Op::Exact(..) | Op::Bitcast, operands) | (Op::Select, [_, operands @ ..]) => {
            operands.iter().map(|&operand| (operand, demand)).collect()
        }
        _ => Vec::new(),
    }
}
