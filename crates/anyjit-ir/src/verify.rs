//! Checks the invariants that every pass may rely on and must keep.
//!
//! - Each value is defined once, and used only where it is visible.
//! - A block's exit carries the types that its target takes. Arrays may differ in layout.
//! - A statement has as many blocks as its operation takes.
//! - A break goes to an enclosing scope, and never leaves a grid, a region or an array operation.
//! - The operands of a scalar operation have one type, and conditions are booleans.
//! - Accesses give an `int64` index for each axis, and elements of the array's type.
//! - No exit is pending.

use std::fmt;

use crate::{Block, DType, Exit, Function, Label, Module, Op, Stmt, Type, Value};

pub fn verify(module: &Module) -> Result<Verified<'_>, VerifyError> {
    for (id, function) in module.functions.iter().enumerate() {
        let states = vec![State::Undefined; function.values.len()];
        let mut verifier = Verifier { function, states, scopes: Vec::new() };
        verifier
            .block(&function.body, &function.results)
            .map_err(|problem| VerifyError(format!("in @{id}: {problem}")))?;
    }
    Ok(Verified(module))
}

/// A module that has passed [`verify`]. Back ends take this, so the check cannot be skipped.
#[derive(Clone, Copy)]
pub struct Verified<'a>(&'a Module);

impl<'a> Verified<'a> {
    pub fn module(self) -> &'a Module {
        self.0
    }
}

/// A broken invariant, which is always a bug in the compiler. It names the statements around the fault.
#[derive(Debug)]
pub struct VerifyError(String);

impl fmt::Display for VerifyError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for VerifyError {}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Undefined,
    Visible,
    Ended,
}

struct Verifier<'a> {
    function: &'a Function,
    states: Vec<State>,
    /// The scopes that a break may go to from here, and the types of their results.
    scopes: Vec<(Label, Vec<Type>)>,
}

type Checked = Result<(), String>;

impl Verifier<'_> {
    fn types(&self, values: &[Value]) -> Vec<Type> {
        values.iter().map(|&value| self.function.ty(value)).collect()
    }

    fn define(&mut self, values: &[Value]) -> Checked {
        for value in values {
            if std::mem::replace(&mut self.states[value.index()], State::Visible) != State::Undefined {
                return Err(format!("v{} is defined twice", value.0));
            }
        }
        Ok(())
    }

    fn visible(&self, values: &[Value]) -> Checked {
        let hidden =
            |v: &&Value| self.states[v.index()] != State::Visible && self.function.constant(**v).is_none();
        values.iter().find(hidden).map_or(Ok(()), |value| Err(format!("v{} is not visible", value.0)))
    }

    fn expect(&self, values: &[Value], wanted: &[Type]) -> Checked {
        let fits = |(&value, wanted): (&Value, &Type)| match (self.function.ty(value), *wanted) {
            (Type::Array(a), Type::Array(b)) => (a.dtype, a.rank) == (b.dtype, b.rank),
            (Type::Pointer(a), Type::Pointer(b)) => (a.element, a.space) == (b.element, b.space),
            (a, b) => a == b,
        };
        if values.len() == wanted.len() && values.iter().zip(wanted).all(fits) {
            return Ok(());
        }
        Err(format!("expected {wanted:?}, found {:?} ({values:?})", self.types(values)))
    }

    fn block(&mut self, block: &Block, yields: &[Type]) -> Checked {
        self.define(&block.params)?;
        for stmt in &block.stmts {
            self.visible(&stmt.args)
                .and_then(|()| self.stmt(stmt))
                .map_err(|problem| format!("{} > {problem}", stmt.op))?;
            self.define(&stmt.results)?;
        }
        self.visible(block.exit.values())?;
        match &block.exit {
            Exit::Yield(values) => self.expect(values, yields)?,
            Exit::Break(label, values) => {
                let scope = self.scopes.iter().rfind(|scope| scope.0 == *label);
                self.expect(values, &scope.ok_or("a break has no scope")?.1)?;
            }
            Exit::Unreachable => {}
            Exit::Pending(_) => return Err("an exit is pending".into()),
        }
        for value in block.params.iter().chain(block.stmts.iter().flat_map(|stmt| &stmt.results)) {
            self.states[value.index()] = State::Ended;
        }
        Ok(())
    }

    /// A block that no break may leave.
    fn sealed_block(&mut self, block: &Block, params: &[Type], yields: &[Type]) -> Checked {
        self.expect(&block.params, params)?;
        let outer = std::mem::take(&mut self.scopes);
        self.block(block, yields)?;
        self.scopes = outer;
        Ok(())
    }

    fn stmt(&mut self, stmt: &Stmt) -> Checked {
        match block_count(stmt) {
            count if count != stmt.blocks.len() => {
                Err(format!("expected {count} blocks, found {}", stmt.blocks.len()))
            }
            0 => self.simple(stmt),
            _ => self.compound(stmt),
        }
    }

    fn simple(&self, stmt: &Stmt) -> Checked {
        let ty = |value: Value| self.function.ty(value);
        let args = &stmt.args[..];
        match &stmt.op {
            Op::Unary(_) => self.expect(args, &[ty(stmt.results[0])]),
            Op::Binary(..) => self.expect(args, &[ty(stmt.results[0]); 2]),
            Op::Fma => self.expect(args, &[ty(stmt.results[0]); 3]),
            Op::Compare(_) => self.expect(args, &[ty(args[0]); 2]),
            Op::Select => {
                let chosen = ty(stmt.results[0]);
                self.expect(args, &[chosen.with_dtype(DType::Bool), chosen, chosen])
            }
            Op::Broadcast | Op::Stretch | Op::Index(_) => self.expect(args, &[Type::INDEX; 2]),
            Op::Check(_) => self.expect(&args[..1], &[Type::BOOL]),
            Op::Read => self.expect(&args[1..], &self.indices(args[0])),
            Op::Write => self.expect(&args[1..], &[self.indices(args[0]), self.element(args[0])].concat()),
            Op::Store => self.expect(
                &args[1..3],
                &[ty(args[1]).with_dtype(DType::I64), ty(args[2]).with_dtype(ty(args[0]).dtype())],
            ),
            _ => Ok(()),
        }
    }

    fn compound(&mut self, stmt: &Stmt) -> Checked {
        let args = &stmt.args[..];
        match &stmt.op {
            Op::If => {
                self.expect(args, &[Type::BOOL])?;
                stmt.blocks.iter().try_for_each(|block| self.block(block, &self.types(&stmt.results)))
            }
            Op::Scope(label) => {
                let results = self.types(&stmt.results);
                self.scopes.push((*label, results.clone()));
                self.block(stmt.body(), &results)?;
                self.scopes.pop();
                Ok(())
            }
            Op::Loop => {
                let carried = self.types(&stmt.body().params);
                self.expect(args, &carried)?;
                self.block(stmt.body(), &carried)
            }
            Op::For(_) => {
                let carried = self.types(&stmt.results);
                self.expect(args, &[&[Type::INDEX; 2], &carried[..]].concat())?;
                self.expect(&stmt.body().params, &[&[Type::INDEX], &carried[..]].concat())?;
                self.block(stmt.body(), &carried)
            }
            Op::Grid(grid) => {
                let totals = self.types(&stmt.results);
                let params = [vec![Type::INDEX; grid.rank.into()], totals.clone()].concat();
                self.expect(args, &params)?;
                self.sealed_block(stmt.body(), &params, &totals)?;
                stmt.blocks
                    .get(1)
                    .map_or(Ok(()), |combiner| self.sealed_block(combiner, &totals.repeat(2), &totals))
            }
            Op::Region(_) | Op::Groups => {
                self.sealed_block(stmt.body(), &self.types(&stmt.body().params), &[])
            }
            Op::Generate(_) => {
                self.expect(args, &self.indices(stmt.results[0]))?;
                self.sealed_block(stmt.body(), &self.indices(stmt.results[0]), &self.element(stmt.results[0]))
            }
            Op::Assign(_) => {
                self.expect(&args[1..], &self.indices(args[0]))?;
                self.sealed_block(stmt.body(), &self.indices(args[0]), &self.element(args[0]))
            }
            other => unreachable!("{other} has no blocks"),
        }
    }

    /// The types of the indices of an array's element.
    fn indices(&self, array: Value) -> Vec<Type> {
        vec![Type::INDEX; self.function.ty(array).array().rank()]
    }

    /// The types of the parts of an array's element.
    fn element(&self, array: Value) -> Vec<Type> {
        let dtype = self.function.ty(array).dtype();
        vec![Type::Scalar(dtype.part()); dtype.parts()]
    }
}

fn block_count(stmt: &Stmt) -> usize {
    match stmt.op {
        Op::If => 2,
        // A reduction of something with no parts, such as an empty tuple, may keep its combiner.
        Op::Grid(_) if !stmt.results.is_empty() || stmt.blocks.len() == 2 => 2,
        Op::Scope(_) | Op::Region(_) => 1,
        _ => usize::from(stmt.op.repeats()),
    }
}

#[cfg(test)]
mod tests;
