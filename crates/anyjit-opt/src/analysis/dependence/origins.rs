//! What the place of an access is computed from, where its relation cannot say.

use anyjit_ir::{Binary, Op, Stmt, Type, Unary, Value};
use rustc_hash::FxHashSet;

use super::accesses::Access;
use super::independence::Analysis;
use crate::analysis::definitions::edges;

/// The later one of two stands for both.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// Sums, products and choices of loop indices and of values that do not change.
    Indices,
    /// The same, but by way of something that relations do not follow: a variable that a loop carries or a
    /// branch sets, a conversion, or a view that hides its indices.
    HiddenIndices,
    /// An element, a quotient, a remainder or the like.
    Data,
}

impl Analysis<'_, '_> {
    /// Takes the backward slice of the access's array, its indices and the conditions around it.
    pub(super) fn origin_of(&self, access: &Access) -> Origin {
        let (nest, edges) = (self.nest, edges(&self.parallel.body().stmts));
        let function = nest.definitions.function;
        let mut pending = access.stmt.args[..1 + access.rank].to_vec();
        pending.extend(access.guards.iter().filter(|guard| !guard.has_twin).map(|guard| guard.condition));

        let mut origin =
            if access.subscripts.contains(&None) { Origin::HiddenIndices } else { Origin::Indices };
        let mut seen = FxHashSet::default();
        while let Some(value) = pending.pop() {
            if !nest.varies(value) || !seen.insert(value) {
                continue;
            }
            if let Some((start, stop)) = nest.range_of(value) {
                pending.extend(start.into_iter().chain([stop]));
                continue;
            }
            let mut inputs = edges.iter().filter(|edge| edge.phi == value).peekable();
            if let Some(first) = inputs.peek() {
                origin = Origin::HiddenIndices;
                pending.extend(conditions_in(first.owner));
                pending.extend(inputs.map(|edge| edge.input));
                continue;
            }
            let Some((op, args)) = nest.definitions.operation(value) else { return Origin::Data };
            let is_boolean = || function.ty(value) == Type::BOOL;
            match op {
                Op::Binary(Binary::Add | Binary::Sub | Binary::Mul | Binary::Min | Binary::Max, _)
                | Op::Unary(Unary::Neg)
                | Op::Compare(_)
                | Op::Select
                | Op::Index(_)
                | Op::Stretch
                | Op::Broadcast
                | Op::Dim(_)
                | Op::Stride(_)
                | Op::View(_)
                | Op::Restride => {}
                Op::Binary(..) | Op::Unary(_) if is_boolean() => {}
                Op::Cast if !function.ty(value).dtype().is_float() => origin = Origin::HiddenIndices,
                _ => return Origin::Data,
            }
            pending.extend(args);
        }
        origin
    }
}

/// What decides the paths through a statement: its branches' conditions and its loops' bounds.
fn conditions_in(owner: &Stmt) -> Vec<Value> {
    let mut conditions = Vec::new();
    owner.walk(&mut |stmt| {
        conditions.extend((stmt.op == Op::If).then(|| stmt.condition()));
        conditions.extend(stmt.indices());
    });
    conditions
}
