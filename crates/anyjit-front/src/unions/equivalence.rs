//! Whether two pieces of code do the same thing.
//!
//! Their statements must match in order, but for the pure ones, which are compared only where they are used.

use anyjit_ir::{Block, Builder, Exit, Label, Op, Stmt, Value};
use rustc_hash::FxHashSet;

/// The values and labels of one piece that are known to match those of the other.
#[derive(Default)]
pub(crate) struct Equivalence {
    values: FxHashSet<(Value, Value)>,
    labels: Vec<(Label, Label)>,
}

impl Equivalence {
    /// If the first does what the second does but for more checks, how many statements reach the last of those.
    pub fn extra_checks(&mut self, first: &[Stmt], second: &[Stmt], b: &Builder) -> Option<usize> {
        let mut others = impure(second).peekable();
        let mut count = 0;
        for (at, stmt) in first.iter().enumerate() {
            if stmt.op.is_pure() || others.next_if(|other| self.stmts(stmt, other, b)).is_some() {
                continue;
            }
            if !matches!(stmt.op, Op::Check(_)) {
                return None;
            }
            count = at + 1;
        }
        others.next().is_none().then_some(count)
    }

    pub fn values(&mut self, x: Value, y: Value, b: &Builder) -> bool {
        if x == y || self.values.contains(&(x, y)) {
            return true;
        }
        let (Some((op, args)), Some((other, other_args))) = (b.definition(x), b.definition(y)) else {
            return false;
        };
        let is_same =
            op.is_pure() && op == other && b.ty(x) == b.ty(y) && self.all_values(args, other_args, b);
        if is_same {
            self.values.insert((x, y));
        }
        is_same
    }

    fn all_values(&mut self, x: &[Value], y: &[Value], b: &Builder) -> bool {
        x.len() == y.len() && x.iter().zip(y).all(|(&x, &y)| self.values(x, y, b))
    }

    /// Takes two lists of new values to match, if their types do.
    fn pair(&mut self, x: &[Value], y: &[Value], b: &Builder) -> bool {
        let are_alike = b.types_of(x) == b.types_of(y);
        if are_alike {
            self.values.extend(x.iter().copied().zip(y.iter().copied()));
        }
        are_alike
    }

    fn stmts(&mut self, x: &Stmt, y: &Stmt, b: &Builder) -> bool {
        match (&x.op, &y.op) {
            (&Op::Scope(label), &Op::Scope(other)) => self.labels.push((label, other)),
            (op, other) if op == other => {}
            _ => return false,
        }
        self.all_values(&x.args, &y.args, b)
            && x.blocks.len() == y.blocks.len()
            && x.blocks.iter().zip(&y.blocks).all(|(x, y)| self.blocks(x, y, b))
            && self.pair(&x.results, &y.results, b)
    }

    fn blocks(&mut self, x: &Block, y: &Block, b: &Builder) -> bool {
        self.pair(&x.params, &y.params, b)
            && self.extra_checks(&x.stmts, &y.stmts, b) == Some(0)
            && self.exits(&x.exit, &y.exit, b)
    }

    fn exits(&mut self, x: &Exit, y: &Exit, b: &Builder) -> bool {
        let go_to_one_place = match (x, y) {
            (Exit::Yield(_), Exit::Yield(_)) | (Exit::Unreachable, Exit::Unreachable) => true,
            (&Exit::Break(label, _), &Exit::Break(other, _)) => self.labels.contains(&(label, other)),
            _ => false,
        };
        go_to_one_place && self.all_values(x.values(), y.values(), b)
    }
}

fn impure(stmts: &[Stmt]) -> impl Iterator<Item = &Stmt> {
    stmts.iter().filter(|stmt| !stmt.op.is_pure())
}
