//! Interval analysis of integers. Unlike the builder's, it sees through phis.
//!
//! It takes it that no loop runs for more than [`MAX_STEPS`] iterations, which would take years. So a counter that
//! moves in small steps stays near where it began, and needs no check for overflow.

use anyjit_ir::{Binary, Const, DType, Exact, Interval, Op, Unary, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::definitions::{Definitions, edges};
use super::nest::Nest;

const MAX_STEPS: i128 = 1 << 56;
/// What one step may add to a counter.
const SMALL_STEP: Interval = Interval { low: -64, high: 64 };
/// The most values that are followed back from one phi, and the most operations deep that a query goes.
const MAX_WEB: usize = 64;
const MAX_DEPTH: u32 = 32;

/// The inputs of a function's phis, and the ranges of its loops' indices.
#[derive(Default)]
pub struct Phis {
    inputs: FxHashMap<Value, Vec<Value>>,
    carried: FxHashSet<Value>,
    indices: FxHashMap<Value, (Option<Value>, Value)>,
    work_item_ids: FxHashSet<Value>,
}

impl Phis {
    pub fn of(definitions: &Definitions) -> Self {
        let (body, mut phis) = (&definitions.function.body, Self::default());
        for edge in edges(&body.stmts) {
            phis.inputs.entry(edge.phi).or_default().push(edge.input);
        }
        body.walk(&mut |stmt| {
            phis.carried.extend(stmt.carried());
            phis.indices.extend(stmt.indices().iter().copied().zip(stmt.index_ranges()));
            if stmt.op == Op::Groups {
                phis.work_item_ids.extend(&stmt.body().params);
            }
        });
        phis
    }

    pub fn inputs(&self, phi: Value) -> &[Value] {
        self.inputs.get(&phi).map_or(&[], Vec::as_slice)
    }
}

pub struct Intervals<'a> {
    definitions: &'a Definitions<'a>,
    phis: &'a Phis,
    /// A nest, and the interval that each value from outside it is taken to lie in.
    assumption: Option<(&'a Nest<'a, 'a>, Interval)>,
    /// The values that the assumption has been made of.
    pub assumed: Vec<Value>,
    known: FxHashMap<Value, Interval>,
    depth: u32,
}

impl<'a> Intervals<'a> {
    pub fn new(definitions: &'a Definitions<'a>, phis: &'a Phis) -> Self {
        Self {
            definitions,
            phis,
            assumption: None,
            assumed: Vec::new(),
            known: FxHashMap::default(),
            depth: 0,
        }
    }

    pub fn assuming(nest: &'a Nest<'a, 'a>, phis: &'a Phis, outside: Interval) -> Self {
        Self { assumption: Some((nest, outside)), ..Self::new(nest.definitions, phis) }
    }

    /// Whether an operation on `int64`s is sure not to wrap.
    pub fn fits(&mut self, op: Binary, a: Value, b: Value) -> bool {
        let result = Interval::of_binary(op, DType::I64, self.of(a), self.of(b));
        result.is_some_and(|result| result.within(DType::I64.limits()))
    }

    pub fn of(&mut self, value: Value) -> Interval {
        let function = self.definitions.function;
        let dtype = function.ty(value).dtype();
        if let Some(number) = function.constant(value).and_then(Const::as_int) {
            return Interval { low: number, high: number };
        }
        if !dtype.is_integer() || self.depth >= MAX_DEPTH {
            return dtype.limits();
        }
        if let Some(&known) = self.known.get(&value) {
            return known;
        }
        // This is what a cycle sees.
        self.known.insert(value, dtype.limits());
        self.depth += 1;
        let found = self.find(value, dtype).filter(|found| found.within(dtype.limits()));
        self.depth -= 1;
        self.known.extend(found.map(|found| (value, found)));
        self.known[&value]
    }

    fn is_outside(&self, value: Value) -> bool {
        self.assumption.is_some_and(|(nest, _)| !nest.varies(value))
    }

    fn find(&mut self, value: Value, dtype: DType) -> Option<Interval> {
        if self.is_outside(value) {
            if dtype != DType::I64 {
                return None;
            }
            self.assumed.push(value);
            return self.assumption.map(|(_, outside)| outside);
        }
        if let Some(&(start, stop)) = self.phis.indices.get(&value) {
            let start = start.map_or(Interval { low: 0, high: 0 }, |start| self.of(start));
            let high = (self.of(stop).high - 1).min(start.high + MAX_STEPS);
            return Some(Interval { low: start.low, high: high.max(start.low) });
        }
        if self.phis.work_item_ids.contains(&value) {
            return Some(Interval::EXTENT);
        }
        if self.phis.inputs.contains_key(&value) {
            return self.of_phi(value);
        }
        let (op, args) = self.definitions.operation(value)?;
        self.of_operation(&wrapping(op), args, dtype)
    }

    fn of_operation(&mut self, op: &Op, args: &[Value], dtype: DType) -> Option<Interval> {
        let around_zero = |size: i128| Interval { low: -size, high: size };
        let size = |interval: Interval| interval.high.max(-interval.low);
        let usual = Interval::of_result(op, dtype, |at| self.of(args[at]));
        if usual.is_some() {
            return usual;
        }
        match (op, args) {
            (Op::Binary(Binary::Div, _), &[a, _]) => Some(around_zero(size(self.of(a)))),
            (Op::Binary(Binary::Rem, _), &[_, b]) => Some(around_zero(size(self.of(b)).max(1) - 1)),
            (Op::Binary(Binary::Or | Binary::Xor, _), &[a, b]) => {
                let both = self.of(a).hull(self.of(b));
                let power = (size(both) as u128 + 1).next_power_of_two() as i128;
                Some(Interval { low: if both.low < 0 { -power } else { 0 }, high: power - 1 })
            }
            (Op::Unary(Unary::Neg), &[a]) => Some(around_zero(size(self.of(a)))),
            (Op::Unary(Unary::Abs), &[a]) => Some(Interval { low: 0, high: size(self.of(a)) }),
            (Op::Unary(Unary::CountOnes | Unary::LeadingZeros), _) => Some(Interval { low: 0, high: 64 }),
            // The greatest `float64` that fits.
            (Op::Cast, &[a]) if dtype == DType::I64 && self.definitions.function.ty(a).dtype().is_float() => {
                Some(Interval { low: i64::MIN.into(), high: (1 << 63) - 1024 })
            }
            _ => None,
        }
    }

    /// Follows a phi back, through choices and small steps, to the values that it starts from.
    fn of_phi(&mut self, phi: Value) -> Option<Interval> {
        let (mut web, mut pending) = (FxHashSet::default(), vec![phi]);
        let mut steps = Interval { low: 0, high: 0 };
        let mut starts = Vec::new();
        while let Some(value) = pending.pop() {
            if !web.insert(value) {
                continue;
            }
            if web.len() > MAX_WEB {
                return None;
            }
            if self.is_outside(value) {
                starts.push(value);
            } else if let Some(inputs) = self.phis.inputs.get(&value) {
                pending.extend(inputs);
            } else if let Some(
                (Op::Select, [_, arms @ ..]) | (Op::Binary(Binary::Min | Binary::Max, _), arms),
            ) = self.definitions.operation(value)
            {
                pending.extend(arms);
            } else if let Some((before, step)) = self.as_step(value) {
                steps = steps.hull(step);
                pending.push(before);
            } else {
                starts.push(value);
            }
        }
        let start = starts.into_iter().map(|start| self.of(start)).reduce(Interval::hull)?;
        let repeats = web.iter().any(|value| self.phis.carried.contains(value));
        let count = if repeats { MAX_STEPS } else { web.len() as i128 };
        Some(Interval { low: start.low + count * steps.low, high: start.high + count * steps.high })
    }

    /// For a value that is another plus a little: that other, and the little.
    fn as_step(&mut self, value: Value) -> Option<(Value, Interval)> {
        let (op, &[a, b]) = self.definitions.operation(value)? else { return None };
        let Op::Binary(op @ (Binary::Add | Binary::Sub), _) = wrapping(op) else { return None };
        let is_phi = |value| self.phis.inputs.contains_key(&value);
        let (before, term) = if op == Binary::Add && is_phi(b) && !is_phi(a) { (b, a) } else { (a, b) };
        let term = self.of(term);
        let step = if op == Binary::Sub { Interval { low: -term.high, high: -term.low } } else { term };
        step.within(SMALL_STEP).then_some((before, step))
    }
}

/// The operation that gives the same bits.
fn wrapping(op: &Op) -> Op {
    match *op {
        Op::Exact(Exact::Binary(op), _) => Op::Binary(op, Default::default()),
        Op::Exact(Exact::Cast, _) => Op::Cast,
        _ => op.clone(),
    }
}
