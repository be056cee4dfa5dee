//! Scalar replacement of aggregates: a small array on the stack becomes plain values, so that the loop which makes it
//! can be vectorised. The counter of a region's random draws is one such.
//!
//! It is legal if the array is only loaded from and stored to, at constant indices. Every store must be in the array's
//! own block, so that no phi is needed. It runs at the loop level, after `unroll` has made the indices constant.

use anyjit_ir::{Block, Function, Op, Stmt, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::rewrite::{Flow, Pass, Rewriter, rewrite};

pub fn promote_slots(function: &mut Function) {
    let mut slots = FxHashSet::default();
    find_slots(function, &function.body, &mut slots);
    if !slots.is_empty() {
        *function = rewrite(function, PromoteSlots { slots, elements: FxHashMap::default() });
    }
}

/// Adds the slots of a block and of those in it, and takes out each that is used in another way.
fn find_slots(function: &Function, block: &Block, slots: &mut FxHashSet<Value>) {
    let mut own = Vec::new();
    for stmt in &block.stmts {
        let is_plain = match stmt.op {
            Op::Load => function.constant(stmt.offset()).is_some(),
            Op::Store => function.constant(stmt.offset()).is_some() && own.contains(&stmt.pointer()),
            _ => false,
        };
        for arg in &stmt.args[usize::from(is_plain)..] {
            slots.remove(arg);
        }
        if let Op::Slot(_) = stmt.op {
            own.push(stmt.results[0]);
            slots.insert(stmt.results[0]);
        }
        for inner in &stmt.blocks {
            find_slots(function, inner, slots);
        }
    }
    for value in block.exit.values() {
        slots.remove(value);
    }
}

struct PromoteSlots {
    slots: FxHashSet<Value>,
    /// What was last stored, by the slot and the index.
    elements: FxHashMap<(Value, Option<i64>), Value>,
}

impl<'f> Pass<'f> for PromoteSlots {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        let is_access = matches!(stmt.op, Op::Load | Op::Store);
        if !(is_access && r.pass.slots.contains(&stmt.pointer())) {
            return r.copy(stmt);
        }
        let place = (stmt.pointer(), r.old.int(stmt.offset()));
        if stmt.op == Op::Store {
            let element = r.get(stmt.stored());
            r.pass.elements.insert(place, element);
        } else {
            let unset = r.b.zero(r.old.ty(stmt.results[0]).dtype());
            r.set(stmt.results[0], r.pass.elements.get(&place).copied().unwrap_or(unset));
        }
        Ok(())
    }
}
