//! Makes IR. Each operation is folded, simplified and shared with an equal one as it is added.
//!
//! So a builder gives values and not statements: `add(x, 0)` is just `x`, and adds nothing. To that end it
//! keeps *facts* about each value, such as an integer's range, and what is *known* on the path to here: the
//! operations that have been computed, and the conditions that must hold. Nothing that it simplifies can
//! change a result.

mod arrays;
mod ranges;
mod scalars;
mod simplify;
mod structured;
#[cfg(test)]
mod tests;

use rustc_hash::FxHashMap;
use smallvec::smallvec;

use crate::{
    Binary, Block, Compare, Const, DType, Exit, Function, Interval, Label, Loc, Op, Role, Site, Stmt, Type,
    Unary, Value, ValueData, Values,
};

pub use self::arrays::{ViewAxis, ViewParts};
pub use self::structured::Structured;

/// Statements are added to one list; [`Builder::take`] cuts off its tail to make a nested block.
#[derive(Default)]
pub struct Builder {
    values: Vec<ValueData>,
    facts: Vec<Facts>,
    constants: FxHashMap<Const, Value>,
    stmts: Vec<Stmt>,
    /// What has been computed or assumed on the path to here, and the order in which to forget it.
    known: FxHashMap<Key, Values>,
    trail: Vec<Key>,
    /// Changes whenever memory may have, so that loads are shared only between writes.
    epoch: u32,
    labels: u32,
    /// Given to each new statement.
    pub loc: Loc,
}

/// What holds of a value wherever it is visible.
struct Facts {
    range: Interval,
    /// How a pure or an exact operation, or an allocation, made the value.
    definition: Option<(Op, Values)>,
    /// For a loop's index, the value that it stays below.
    stop: Option<Value>,
    /// Whether the block that defines it has been cut off.
    has_ended: bool,
}

/// Something that may be known on a path.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Key {
    Computed { op: Op, args: Values, ty: Type, epoch: u32 },
    Truth(Value),
}

/// A point in the list of statements.
#[derive(Clone, Copy)]
pub struct Mark {
    stmts: usize,
    trail: usize,
}

impl Builder {
    pub fn finish(self, role: Role, body: Block, results: Vec<Type>) -> Function {
        Function { role, values: self.values, body, results, is_cold: false }
    }

    pub fn value_count(&self) -> usize {
        self.values.len()
    }

    pub fn ty(&self, value: Value) -> Type {
        self.values[value.index()].ty
    }

    pub fn dtype(&self, value: Value) -> DType {
        self.ty(value).dtype()
    }

    pub fn as_const(&self, value: Value) -> Option<Const> {
        self.values[value.index()].constant
    }

    pub fn as_int(&self, value: Value) -> Option<i64> {
        self.as_const(value)?.as_i64()
    }

    /// An interval that holds an integer.
    pub fn range(&self, value: Value) -> Interval {
        self.facts[value.index()].range
    }

    /// Whether a statement's result can still be used.
    pub fn is_visible(&self, result: Value) -> bool {
        !self.facts[result.index()].has_ended
    }

    /// The operation and the arguments that made a value, if it is pure or exact, or makes an array.
    pub fn definition(&self, value: Value) -> Option<(&Op, &[Value])> {
        self.facts[value.index()].definition.as_ref().map(|(op, args)| (op, &args[..]))
    }

    fn stop_of(&self, index: Value) -> Option<Value> {
        self.facts[index.index()].stop
    }

    /// A new value, for a block's parameter or a compound statement's result.
    pub fn fresh(&mut self, ty: Type) -> Value {
        self.values.push(ValueData { ty, constant: None });
        self.facts.push(Facts { range: ty.dtype().limits(), definition: None, stop: None, has_ended: false });
        Value(self.values.len() as u32 - 1)
    }

    pub fn fresh_like(&mut self, values: &[Value]) -> Vec<Value> {
        values.iter().map(|&value| self.fresh(self.ty(value))).collect()
    }

    /// A new block parameter that runs over `start..stop`.
    pub fn loop_index(&mut self, start: Value, stop: Value) -> Value {
        let index = self.fresh(Type::INDEX);
        let low = self.range(start).low;
        let range = Interval { low, high: low.max(self.range(stop).high - 1) };
        let facts = &mut self.facts[index.index()];
        (facts.range, facts.stop) = (range, (low >= 0).then_some(stop));
        index
    }

    /// New block parameters that each run from 0 to an extent.
    pub fn grid_indices(&mut self, extents: &[Value]) -> Vec<Value> {
        let zero = self.int(0);
        extents.iter().map(|&extent| self.loop_index(zero, extent)).collect()
    }

    /// A new block parameter that is known to be no more than an extent, and not negative.
    pub fn extent_param(&mut self) -> Value {
        let param = self.fresh(Type::INDEX);
        self.facts[param.index()].range = Interval::EXTENT;
        param
    }

    pub fn label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels)
    }

    pub fn constant(&mut self, constant: Const) -> Value {
        if let Some(&value) = self.constants.get(&constant) {
            return value;
        }
        let value = self.fresh(Type::Scalar(constant.dtype));
        self.values[value.index()].constant = Some(constant);
        if let Some(number) = constant.as_int() {
            self.facts[value.index()].range = Interval { low: number, high: number };
        }
        self.constants.insert(constant, value);
        value
    }

    pub fn int(&mut self, number: i64) -> Value {
        self.constant(Const::int(DType::I64, number.into()))
    }

    pub fn bool(&mut self, truth: bool) -> Value {
        self.constant(Const::bool(truth))
    }

    pub fn zero(&mut self, dtype: DType) -> Value {
        self.constant(Const::int(dtype, 0))
    }

    pub fn mark(&self) -> Mark {
        Mark { stmts: self.stmts.len(), trail: self.trail.len() }
    }

    /// Like [`Builder::mark`], for a block that may run again after its own writes.
    pub fn mark_loop(&mut self) -> Mark {
        self.epoch += 1;
        self.mark()
    }

    /// The statements added since `mark`.
    pub fn since(&self, mark: Mark) -> &[Stmt] {
        &self.stmts[mark.stmts..]
    }

    /// Removes the statements added since `mark`, and forgets what they computed.
    pub fn take(&mut self, mark: Mark) -> Vec<Stmt> {
        for key in self.trail.drain(mark.trail..) {
            self.known.remove(&key);
        }
        let stmts = self.stmts.split_off(mark.stmts);
        stmts
            .iter()
            .flat_map(|stmt| &stmt.results)
            .for_each(|result| self.facts[result.index()].has_ended = true);
        stmts
    }

    /// Makes a block of the statements added since `mark`.
    pub fn block(&mut self, mark: Mark, params: Vec<Value>, exit: Exit) -> Block {
        Block { params, stmts: self.take(mark), exit }
    }

    /// Records what a condition is until the current block ends.
    pub fn assume(&mut self, condition: Value, truth: bool) {
        if self.as_const(condition).is_some() {
            return;
        }
        let value = self.bool(truth);
        self.remember(Key::Truth(condition), smallvec![value]);
        match self.definition(condition) {
            Some((Op::Unary(Unary::Not), &[inner])) => self.assume(inner, !truth),
            Some((&Op::Binary(op, _), &[a, b])) if op == if truth { Binary::And } else { Binary::Or } => {
                self.assume(a, truth);
                self.assume(b, truth);
            }
            _ => {}
        }
    }

    /// Records the extent of an array's axis until the current block ends.
    pub fn assume_dim(&mut self, array: Value, axis: usize, extent: Value) {
        let key = self.key(&Op::Dim(axis as u8), &[array], Some(Type::INDEX)).expect("`Dim` is pure");
        self.remember(key, smallvec![extent]);
    }

    /// What a condition is here, if that is known.
    pub fn decide(&self, condition: Value) -> Option<bool> {
        let value = self.known.get(&Key::Truth(condition)).map_or(condition, |known| known[0]);
        self.as_const(value).map(Const::is_true)
    }

    /// Whether a branch around here has found that `a < b`.
    fn is_known_below(&self, a: Value, b: Value) -> bool {
        let outcome = |op, args: &[Value]| {
            self.decide(self.known.get(&self.key(&Op::Compare(op), args, Some(Type::BOOL))?)?[0])
        };
        outcome(Compare::Lt, &[a, b]) == Some(true) || outcome(Compare::Le, &[b, a]) == Some(false)
    }

    fn remember(&mut self, key: Key, results: Values) {
        if !self.known.contains_key(&key) {
            self.trail.push(key.clone());
            self.known.insert(key, results);
        }
    }

    /// The key under which an operation is shared with an equal one, if it may be.
    fn key(&self, op: &Op, args: &[Value], ty: Option<Type>) -> Option<Key> {
        let (op, epoch) = match op {
            Op::Read | Op::Load => (op.clone(), self.epoch),
            // A second check of the same index cannot fail, whatever its message.
            Op::Index(Some(_)) => (Op::Index(Some(Site(0))), 0),
            &Op::Exact(op, _) => (Op::Exact(op, Site(0)), 0),
            Op::SizeIfFits(_) => (op.clone(), 0),
            _ if op.is_pure() => (op.clone(), 0),
            _ => return None,
        };
        Some(Key::Computed { op, args: args.into(), ty: ty?, epoch })
    }

    /// Adds a finished statement as it is.
    pub fn push(&mut self, stmt: Stmt) {
        if stmt.op.writes() {
            self.epoch += 1;
        }
        let defines = stmt.op.is_pure() || matches!(stmt.op, Op::Exact(..) | Op::Alloc | Op::Generate(_));
        if defines && let Some(result) = stmt.results.first() {
            self.facts[result.index()].definition = Some((stmt.op.clone(), stmt.args.clone()));
        }
        self.stmts.push(stmt);
    }

    /// Puts back statements that [`Builder::take`] removed.
    pub fn splice(&mut self, stmts: Vec<Stmt>) {
        for stmt in stmts {
            self.epoch += u32::from(stmt.any(&|inner| inner.op.writes()));
            stmt.results.iter().for_each(|result| self.facts[result.index()].has_ended = false);
            let ty = stmt.results.first().map(|&result| self.ty(result));
            if let Some(key) = self.key(&stmt.op, &stmt.args, ty).filter(|_| stmt.op.is_pure()) {
                self.remember(key, stmt.results.clone());
            }
            self.stmts.push(stmt);
        }
    }

    /// Adds a statement that has blocks.
    pub fn compound(&mut self, op: Op, args: &[Value], blocks: Vec<Block>, types: &[Type]) -> Values {
        let results: Values = types.iter().map(|&ty| self.fresh(ty)).collect();
        self.push(Stmt { op, args: args.into(), results: results.clone(), blocks, loc: self.loc });
        results
    }

    /// Adds a statement that has no blocks, or finds that it is not needed.
    pub fn emit(&mut self, op: Op, args: &[Value], types: &[Type]) -> Values {
        if let Some(results) = self.simplify_array_op(&op, args, types) {
            return results;
        }
        let scalar = types.first().filter(|ty| ty.lanes().is_none());
        if let Some(value) = scalar.and_then(|&ty| self.simplify(&op, args, ty)) {
            return smallvec![value];
        }
        if let Op::Check(_) = op {
            if self.decide(args[0]) == Some(true) {
                return Values::new();
            }
            self.assume(args[0], true);
        }
        let key = self.key(&op, args, types.first().copied());
        if let Some(results) = key.as_ref().and_then(|key| self.known.get(key)) {
            return results.clone();
        }
        let is_store = op == Op::Store && args.len() == 3 && self.ty(args[2]).lanes().is_none();
        let range = scalar.and_then(|ty| self.result_range(&op, args, ty.dtype()));
        let results = self.compound(op, args, Vec::new(), types);
        if let Some(range) = range {
            self.facts[results[0].index()].range = range;
        }
        if let Some(key) = key {
            self.remember(key, results.clone());
        }
        if is_store {
            // Until the next write, a load of the element gives what was stored.
            let (place, ty) = (args[..2].into(), self.ty(args[2]));
            self.remember(
                Key::Computed { op: Op::Load, args: place, ty, epoch: self.epoch },
                args[2..].into(),
            );
        }
        results
    }

    pub fn emit_one(&mut self, op: Op, args: &[Value], ty: Type) -> Value {
        self.emit(op, args, &[ty])[0]
    }

    /// Adds a statement that has no results.
    pub fn effect(&mut self, op: Op, args: &[Value]) {
        self.emit(op, args, &[]);
    }

    pub fn types_of(&self, values: &[Value]) -> Vec<Type> {
        values.iter().map(|&value| self.ty(value)).collect()
    }
}
