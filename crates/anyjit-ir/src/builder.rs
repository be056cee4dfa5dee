//! Makes IR. Each operation is folded, simplified and shared with an equal one as it is added.

use rustc_hash::FxHashMap;
use smallvec::smallvec;

use crate::{
    Binary, Block, Compare, Const, DType, Exit, Function, Interval, Label, Loc, LoopInfo, Math, Op, Role,
    Site, Stmt, Type, Unary, Value, ValueData, Values,
};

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

struct Facts {
    range: Interval,
    /// How a pure operation or an allocation made the value.
    definition: Option<(Op, Values)>,
    /// For a loop's index, the value that it stays below.
    stop: Option<Value>,
    /// Whether the block that defines it has been cut off.
    has_ended: bool,
}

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

    pub fn range(&self, value: Value) -> Interval {
        self.facts[value.index()].range
    }

    /// Whether a statement's result can still be used.
    pub fn is_visible(&self, result: Value) -> bool {
        !self.facts[result.index()].has_ended
    }

    pub fn definition(&self, value: Value) -> Option<(&Op, &[Value])> {
        self.facts[value.index()].definition.as_ref().map(|(op, args)| (op, &args[..]))
    }

    pub(crate) fn stop_of(&self, index: Value) -> Option<Value> {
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

    pub fn decide(&self, condition: Value) -> Option<bool> {
        let value = self.known.get(&Key::Truth(condition)).map_or(condition, |known| known[0]);
        self.as_const(value).map(Const::is_true)
    }

    /// Whether a branch around here has found that `a < b`.
    pub(crate) fn is_known_below(&self, a: Value, b: Value) -> bool {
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

    fn key(&self, op: &Op, args: &[Value], ty: Option<Type>) -> Option<Key> {
        let (op, epoch) = match op {
            Op::Read | Op::Load => (op.clone(), self.epoch),
            // A second check of the same index cannot fail, whatever its message.
            Op::Index(Some(_)) => (Op::Index(Some(Site(0))), 0),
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
        if stmt.op.is_pure() || matches!(stmt.op, Op::Alloc | Op::Generate(_)) {
            self.facts[stmt.results[0].index()].definition = Some((stmt.op.clone(), stmt.args.clone()));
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

    pub fn effect(&mut self, op: Op, args: &[Value]) {
        self.emit(op, args, &[]);
    }

    pub fn unary(&mut self, op: Unary, a: Value) -> Value {
        self.emit_one(Op::Unary(op), &[a], self.ty(a))
    }

    pub fn not(&mut self, a: Value) -> Value {
        self.unary(Unary::Not, a)
    }

    pub fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        self.emit_one(Op::Binary(op, Math::Strict), &[a, b], self.ty(a))
    }

    /// A binary operation whose right operand is a constant of the left one's type.
    pub fn binary_with(&mut self, op: Binary, a: Value, b: i64) -> Value {
        let b = self.constant(Const::int(self.dtype(a), b.into()));
        self.binary(op, a, b)
    }

    pub fn add(&mut self, a: Value, b: Value) -> Value {
        self.binary(Binary::Add, a, b)
    }

    pub fn sub(&mut self, a: Value, b: Value) -> Value {
        self.binary(Binary::Sub, a, b)
    }

    pub fn mul(&mut self, a: Value, b: Value) -> Value {
        self.binary(Binary::Mul, a, b)
    }

    pub fn and(&mut self, a: Value, b: Value) -> Value {
        self.binary(Binary::And, a, b)
    }

    pub fn or(&mut self, a: Value, b: Value) -> Value {
        self.binary(Binary::Or, a, b)
    }

    pub fn product(&mut self, factors: &[Value]) -> Value {
        let one = self.int(1);
        factors.iter().fold(one, |product, &factor| self.mul(product, factor))
    }

    /// `a / b` rounded up, for `a >= 0` and `b > 0`.
    pub fn div_ceil(&mut self, a: Value, b: Value) -> Value {
        let bias = self.binary_with(Binary::Add, b, -1);
        let biased = self.add(a, bias);
        self.binary(Binary::Div, biased, b)
    }

    pub fn compare(&mut self, op: Compare, a: Value, b: Value) -> Value {
        self.emit_one(Op::Compare(op), &[a, b], self.ty(a).with_dtype(DType::Bool))
    }

    pub fn compare_with(&mut self, op: Compare, a: Value, b: i64) -> Value {
        let b = self.constant(Const::int(self.dtype(a), b.into()));
        self.compare(op, a, b)
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.emit_one(Op::Select, &[condition, if_true, if_false], self.ty(if_true))
    }

    pub fn cast(&mut self, value: Value, to: DType) -> Value {
        self.emit_one(Op::Cast, &[value], Type::Scalar(to))
    }

    pub fn splat(&mut self, scalar: Value, lanes: u8) -> Value {
        self.emit_one(Op::Pack, &[scalar], Type::Vector(self.dtype(scalar), lanes))
    }

    pub fn pack(&mut self, scalars: &[Value]) -> Value {
        self.emit_one(Op::Pack, scalars, Type::Vector(self.dtype(scalars[0]), scalars.len() as u8))
    }

    pub fn lane(&mut self, vector: Value, lane: u8) -> Value {
        self.emit_one(Op::Lane(lane), &[vector], Type::Scalar(self.dtype(vector)))
    }

    pub fn shuffle(&mut self, a: Value, b: Value, lanes: impl IntoIterator<Item = u8>) -> Value {
        let lanes: std::sync::Arc<[u8]> = lanes.into_iter().collect();
        let ty = Type::Vector(self.dtype(a), lanes.len() as u8);
        self.emit_one(Op::Shuffle(lanes), &[a, b], ty)
    }

    pub fn any(&mut self, mask: Value) -> Value {
        self.emit_one(Op::Any, &[mask], Type::BOOL)
    }

    pub fn types_of(&self, values: &[Value]) -> Vec<Type> {
        values.iter().map(|&value| self.ty(value)).collect()
    }
}

impl AsMut<Builder> for Builder {
    fn as_mut(&mut self) -> &mut Builder {
        self
    }
}

/// Structured statements whose blocks come from closures, for anything that holds a builder.
pub trait Structured: AsMut<Builder> + Sized {
    /// `for i in start..stop`, carrying values from one iteration to the next.
    fn for_loop(
        &mut self,
        info: LoopInfo,
        (start, stop): (Value, Value),
        carried: &[Value],
        body: impl FnOnce(&mut Self, Value, &[Value]) -> Exit,
    ) -> Values {
        let b = self.as_mut();
        let (loc, mark) = (b.loc, b.mark_loop());
        // An iteration may yield an array of another layout than the first.
        let types: Vec<Type> = carried.iter().map(|&value| b.ty(value).with_any_layout()).collect();
        let mut params = vec![b.loop_index(start, stop)];
        params.extend(types.iter().map(|&ty| b.fresh(ty)));
        let exit = body(self, params[0], &params[1..]);
        let b = self.as_mut();
        let block = b.block(mark, params, exit);
        b.loc = loc;
        b.compound(Op::For(info), &[&[start, stop], carried].concat(), vec![block], &types)
    }

    /// A scope, whose body may break to the label that it is given.
    fn scope(&mut self, types: &[Type], body: impl FnOnce(&mut Self, Label) -> Exit) -> Values {
        let b = self.as_mut();
        let (loc, label, mark) = (b.loc, b.label(), b.mark());
        let exit = body(self, label);
        let b = self.as_mut();
        let block = b.block(mark, Vec::new(), exit);
        b.loc = loc;
        b.compound(Op::Scope(label), &[], vec![block], types)
    }

    /// Repeats `body` until it breaks to its label, with values of these types.
    fn repeat(
        &mut self,
        carried: &[Value],
        types: &[Type],
        body: impl FnOnce(&mut Self, Label, &[Value]) -> Vec<Value>,
    ) -> Values {
        self.scope(types, |this, label| {
            let b = this.as_mut();
            let (loc, mark, params) = (b.loc, b.mark_loop(), b.fresh_like(carried));
            let next = body(this, label, &params);
            let b = this.as_mut();
            let block = b.block(mark, params, Exit::Yield(next));
            b.loc = loc;
            b.compound(Op::Loop, carried, vec![block], &[]);
            Exit::Unreachable
        })
    }

    fn break_if(&mut self, condition: Value, label: Label, values: &[Value]) {
        self.branch(condition, &[], |_, truth| {
            if truth { Exit::Break(label, values.to_vec()) } else { Exit::Yield(Vec::new()) }
        });
    }

    /// Builds `arm(true)` and `arm(false)` under a condition, or just one of them when it is decided.
    fn branch(
        &mut self,
        condition: Value,
        types: &[Type],
        mut arm: impl FnMut(&mut Self, bool) -> Exit,
    ) -> Values {
        let b = self.as_mut();
        let (loc, decided) = (b.loc, b.decide(condition));
        let mut blocks = Vec::new();
        for truth in [true, false] {
            if decided == Some(!truth) {
                blocks.push(Block::default());
                continue;
            }
            let mark = self.as_mut().mark();
            self.as_mut().assume(condition, truth);
            match arm(self, truth) {
                Exit::Yield(values) if decided.is_some() => return values.into(),
                exit => blocks.push(self.as_mut().block(mark, Vec::new(), exit)),
            }
        }
        self.as_mut().loc = loc;
        self.as_mut().compound(Op::If, &[condition], blocks, types)
    }
}

impl<T: AsMut<Builder>> Structured for T {}
