//! Checks the invariants that every pass may rely on and must keep.
//!
//! - Each value is defined once, and used only where it is visible.
//! - A statement has the arguments, results and blocks that its operation takes: see `verify/signatures.rs`.
//! - A block's exit carries the types that its target takes. Arrays may differ in layout, and pointers in
//!   class.
//! - A break goes to an enclosing scope, and never leaves a grid, a region or an array operation.
//! - No function takes a vector, since a call passes each argument in one word.
//! - No exit is pending.

mod composites;
mod operands;
mod signatures;
#[cfg(test)]
mod tests;

use self::operands::{Operands, Part, Types, Wanted};
use self::signatures::{BlockSignature, check_signature};
use crate::{Block, Exit, Function, FunctionId, Label, Module, Op, Role, Stmt, Type, Value};

pub fn verify(module: &Module) -> Result<Verified<'_>, VerifyError> {
    for (id, function) in module.functions.iter().enumerate() {
        let states = vec![State::Undefined; function.values.len()];
        let mut verifier = Verifier { module, function, states, scopes: Vec::new(), path: Vec::new() };
        if let Err(problem) = verifier.function() {
            let path = verifier.path.into_iter().cloned().collect();
            return Err(VerifyError { function: FunctionId(id as u32), path, problem });
        }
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

/// A broken invariant, which is always a bug in the compiler.
#[derive(Debug, thiserror::Error)]
#[error("in @{}: {}{problem}", function.0, path.iter().map(|op| format!("{op} > ")).collect::<String>())]
pub struct VerifyError {
    pub function: FunctionId,
    /// The statements around the fault, outermost first.
    pub path: Vec<Op>,
    pub problem: Problem,
}

#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error("v{} is defined twice", .0.0)]
    DefinedTwice(Value),
    #[error("v{} is not visible", .0.0)]
    NotVisible(Value),
    #[error("{part} {position} should be {wanted}, and is {found}")]
    WrongType { part: Part, position: usize, wanted: Wanted, found: Type },
    #[error("{part} {position} should be {wanted}, and is missing")]
    Missing { part: Part, position: usize, wanted: Wanted },
    #[error("{part} {position} is one too many")]
    Extra { part: Part, position: usize },
    #[error("expected {wanted} blocks, found {found}")]
    BlockCount { wanted: usize, found: usize },
    #[error("its {0} is out of range")]
    OutOfRange(&'static str),
    #[error("@{} is not a function that it can run", .0.0)]
    WrongTarget(FunctionId),
    #[error("a lowering has an effect")]
    Impure,
    #[error("a break has no scope")]
    NoScope,
    #[error("an exit is pending")]
    Pending,
}

type Checked<T = ()> = Result<T, Problem>;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Undefined,
    Visible,
    Ended,
}

struct Verifier<'a> {
    module: &'a Module,
    function: &'a Function,
    states: Vec<State>,
    /// The scopes that a break may go to from here, and their results.
    scopes: Vec<(Label, &'a [Value])>,
    /// The statements around here. A fault leaves them in place.
    path: Vec<&'a Op>,
}

impl<'a> Verifier<'a> {
    fn function(&mut self) -> Checked {
        let function = self.function;
        let mut params = Operands::new(function, Part::Parameter, &function.body.params);
        Operands::new(function, Part::Parameter, &function.body.params).rest(Wanted::Passable)?;
        match &function.role {
            // At the loop level, the pointers' classes have taken the place of `sharing`.
            Role::Callee { sharing } if sharing.is_empty() => {}
            Role::Entry { sharing, .. } | Role::Callee { sharing }
                if function.body.params.iter().any(|&param| function.ty(param).is_array()) =>
            {
                params.several(sharing.len(), Wanted::Anything)?;
                params.finish()?;
            }
            Role::Lowering if function.body.any(&|stmt| stmt.op.has_effect()) => return Err(Problem::Impure),
            Role::Lowering => {}
            Role::Task => params.indices(2)?,
            Role::Entry { .. } | Role::Callee { .. } | Role::Nest | Role::Kernel | Role::SignallingKernel => {
            }
        }
        self.block(&function.body, &function.results)
    }

    fn block(&mut self, block: &'a Block, yields: &[Type]) -> Checked {
        self.define(&block.params)?;
        for stmt in &block.stmts {
            self.path.push(&stmt.op);
            self.stmt(stmt)?;
            self.path.pop();
        }
        self.exit(&block.exit, yields)?;
        for value in block.params.iter().chain(block.stmts.iter().flat_map(|stmt| &stmt.results)) {
            self.states[value.index()] = State::Ended;
        }
        Ok(())
    }

    fn stmt(&mut self, stmt: &'a Stmt) -> Checked {
        self.require_visible(&stmt.args)?;
        let signatures = check_signature(self.module, self.function, stmt)?;
        if signatures.len() != stmt.blocks.len() {
            return Err(Problem::BlockCount { wanted: signatures.len(), found: stmt.blocks.len() });
        }
        for (block, BlockSignature { params, yields }) in stmt.blocks.iter().zip(&signatures) {
            Operands::new(self.function, Part::Parameter, &block.params).match_all(params)?;
            match stmt.op {
                Op::If | Op::Loop | Op::For(_) => self.block(block, yields)?,
                Op::Scope(label) => {
                    self.scopes.push((label, &stmt.results));
                    self.block(block, yields)?;
                    self.scopes.pop();
                }
                _ => {
                    let outer = std::mem::take(&mut self.scopes);
                    self.block(block, yields)?;
                    self.scopes = outer;
                }
            }
        }
        self.define(&stmt.results)
    }

    fn exit(&self, exit: &Exit, yields: &[Type]) -> Checked {
        self.require_visible(exit.values())?;
        let values = Operands::new(self.function, Part::ExitValue, exit.values());
        match exit {
            Exit::Yield(_) => values.match_all(yields),
            Exit::Break(label, _) => {
                let (_, results) =
                    self.scopes.iter().rfind(|(own, _)| own == label).ok_or(Problem::NoScope)?;
                values.match_all(&results.iter().map(|&result| self.function.ty(result)).collect::<Types>())
            }
            Exit::Unreachable => Ok(()),
            Exit::Pending(_) => Err(Problem::Pending),
        }
    }

    fn define(&mut self, values: &[Value]) -> Checked {
        for &value in values {
            if self.states[value.index()] != State::Undefined || self.function.constant(value).is_some() {
                return Err(Problem::DefinedTwice(value));
            }
            self.states[value.index()] = State::Visible;
        }
        Ok(())
    }

    fn require_visible(&self, values: &[Value]) -> Checked {
        for &value in values {
            if self.states[value.index()] != State::Visible && self.function.constant(value).is_none() {
                return Err(Problem::NotVisible(value));
            }
        }
        Ok(())
    }
}
