//! Where values come from: the statement that makes each, and what flows into each phi.

use anyjit_ir::{Binary, Exit, Function, Op, Stmt, Value};
use rustc_hash::FxHashMap;

/// The most parts of a check's condition that are searched for a test of overflow.
const MAX_ALTERNATIVES: usize = 16;

pub struct Definitions<'f> {
    pub function: &'f Function,
    makers: Vec<Option<&'f Stmt>>,
}

/// An input that reaches a phi of `owner`.
#[derive(Clone, Copy)]
pub struct Edge<'f> {
    pub input: Value,
    pub phi: Value,
    pub owner: &'f Stmt,
}

impl<'f> Definitions<'f> {
    pub fn of(function: &'f Function) -> Self {
        let mut makers = vec![None; function.values.len()];
        function
            .body
            .walk(&mut |stmt| stmt.results.iter().for_each(|result| makers[result.index()] = Some(stmt)));
        Self { function, makers }
    }

    /// The statement that has this result. Parameters and constants have none.
    pub fn maker(&self, value: Value) -> Option<&'f Stmt> {
        self.makers[value.index()]
    }

    /// The maker's operation and arguments, to match on.
    pub fn operation(&self, value: Value) -> Option<(&'f Op, &'f [Value])> {
        self.maker(value).map(|stmt| (&stmt.op, &stmt.args[..]))
    }

    /// Whether it fails only where one of Python's integers overflows. Python itself would go on, so nothing is
    /// promised of what has been stored by then.
    pub fn is_overflow_check(&self, stmt: &Stmt) -> bool {
        self.overflow_test_of(stmt).is_some()
    }

    /// The result of the `Fits` that such a check passes by.
    pub fn overflow_test_of(&self, stmt: &Stmt) -> Option<Value> {
        overflow_test_of(stmt, &|value| self.operation(value))
    }

    /// Whether `extent` is plainly the extent of this axis of an array.
    pub fn is_extent_of(&self, extent: Value, array: Value, axis: usize) -> bool {
        match self.operation(array) {
            Some((Op::Alloc | Op::Generate(_), shape)) => shape[axis] == extent,
            _ => self.operation(extent) == Some((&Op::Dim(axis as u8), &[array])),
        }
    }

    /// The `x` of a value that is `max(x, 0)`, as the length of a slice is.
    pub fn unclamped(&self, value: Value) -> Option<Value> {
        let (Op::Binary(Binary::Max, _), &[length, zero]) = self.operation(value)? else { return None };
        (self.function.int(zero) == Some(0)).then_some(length)
    }

    /// The array that a view borrows from, which is no view itself.
    pub fn root(&self, mut array: Value) -> Value {
        while let Some((Op::View(_) | Op::Restride | Op::Bind(_), args)) = self.operation(array) {
            array = args[0];
        }
        array
    }
}

/// [`Definitions::overflow_test_of`], given any way to find a value's operation.
pub fn overflow_test_of<'a>(
    stmt: &Stmt,
    operation: &impl Fn(Value) -> Option<(&'a Op, &'a [Value])>,
) -> Option<Value> {
    let Op::Check(_) = stmt.op else { return None };
    // A check that has been taken out of a branch also passes where that branch is not taken.
    let mut pending = vec![stmt.condition()];
    for _ in 0..MAX_ALTERNATIVES {
        let value = pending.pop()?;
        match operation(value) {
            Some((Op::Fits(_), _)) => return Some(value),
            Some((Op::Binary(Binary::Or, _), operands)) => pending.extend(operands),
            _ => {}
        }
    }
    None
}

/// The edges into the phis of these statements and of those inside them.
pub fn edges(stmts: &[Stmt]) -> Vec<Edge<'_>> {
    let (mut edges, mut scopes) = (Vec::new(), FxHashMap::default());
    for outermost in stmts {
        outermost.walk(&mut |stmt| {
            let mut connect = |inputs: &[Value], phis: &[Value], owner| {
                edges.extend(inputs.iter().zip(phis).map(|(&input, &phi)| Edge { input, phi, owner }));
            };
            if let Op::Scope(label) = stmt.op {
                scopes.insert(label, stmt);
            }
            let (carried, initial) = (stmt.carried(), stmt.initial());
            connect(initial, carried, stmt);
            connect(initial, &stmt.results, stmt);
            for block in &stmt.blocks {
                match &block.exit {
                    Exit::Yield(values) if !matches!(stmt.op, Op::Generate(_)) => {
                        connect(values, carried, stmt);
                        connect(values, &stmt.results, stmt);
                    }
                    Exit::Break(label, values) => {
                        scopes.get(label).inspect(|scope| connect(values, &scope.results, scope));
                    }
                    _ => {}
                }
            }
        });
    }
    edges
}
