//! Reference counting: inserts `Retain` and `Release`. No later pass may move a use of an array past its
//! release.
//!
//! Allocations, the results of calls and phis each *own* a reference; views and parameters borrow. An
//! owner is released after the last use of it or of a view of it, and on any break that skips that. What
//! a failing call leaves is freed by the runtime, which knows all that the call allocated.

use anyjit_ir::{Block, Exit, Function, Label, Loc, Op, Stmt, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::alias::Aliases;
use crate::analysis::definitions::Definitions;

pub fn insert_refcounts(function: &mut Function) {
    let definitions = Definitions::of(function);
    let aliases = Aliases::of(&definitions);
    let arrays = (0..function.values.len() as u32).map(Value).filter(|&value| function.ty(value).is_array());
    let arrays = arrays
        .map(|array| (array, Array { root: definitions.root(array), class: aliases.class(array) }))
        .collect();
    let mut counter = Counter { arrays, ..Counter::default() };
    counter.counted = counter.allocated_in(&function.body);
    if function.role.is_callee() {
        // Its caller owns whatever it returns, and that may be an argument.
        counter.counted.extend(counter.classes_of(&function.body.params));
    }
    counter.block(&mut function.body, &[], Loc::default());
}

struct Array {
    root: Value,
    class: u32,
}

#[derive(Default)]
struct Counter {
    arrays: FxHashMap<Value, Array>,
    /// The classes that are allocated in this function or region. The others outlive it.
    counted: FxHashSet<u32>,
    /// The owners that have not been released, and for each scope how many were there at its start.
    live: Vec<Value>,
    scopes: FxHashMap<Label, usize>,
}

impl Counter {
    /// `owned` are those of its parameters that own references.
    fn block(&mut self, block: &mut Block, owned: &[Value], loc: Loc) {
        let last_uses = self.last_uses(block);
        let outer = self.live.len();
        self.live.extend(owned);
        let retain = |array: Value| Stmt::new(Op::Retain, &[array], &[], loc);
        let release = |array: Value| Stmt::new(Op::Release, &[array], &[], loc);
        for (at, mut stmt) in std::mem::take(&mut block.stmts).into_iter().enumerate() {
            let is_dead = |owner: &mut Value| last_uses.get(owner).is_none_or(|&last| last < at);
            block.stmts.extend(self.live.extract_if(outer.., is_dead).map(release));
            if stmt.op.repeats() {
                // A loop takes its own references to what it carries, so the first arrays need not outlast
                // it.
                let inside = self.last_uses(stmt.body());
                let is_handed_over =
                    |owner: &mut Value| last_uses.get(owner) == Some(&at) && !inside.contains_key(owner);
                block.stmts.extend(self.counted_among(&stmt.args).into_iter().map(retain));
                block.stmts.extend(self.live.extract_if(outer.., is_handed_over).map(release));
            }
            self.nested(&mut stmt);
            let made = self.counted_among(&stmt.results);
            self.live.extend(made.into_iter().filter(|result| self.arrays[result].root == *result));
            block.stmts.push(stmt);
        }
        let first_left = match &block.exit {
            Exit::Yield(_) => outer,
            Exit::Break(label, _) => self.scopes[label],
            _ => self.live.len(),
        };
        // An array that leaves with the exit takes its owner's reference along, or else gets a new one.
        let mut released = self.live[first_left..].to_vec();
        for array in self.counted_among(block.exit.values()) {
            match released.iter().position(|&owner| owner == self.arrays[&array].root) {
                Some(moved) => _ = released.remove(moved),
                None => block.stmts.push(retain(array)),
            }
        }
        block.stmts.extend(released.into_iter().map(release));
        self.live.truncate(outer);
    }

    fn nested(&mut self, stmt: &mut Stmt) {
        if let Op::Scope(label) = stmt.op {
            self.scopes.insert(label, self.live.len());
        }
        // A region never counts references to what it captures.
        let own = matches!(stmt.op, Op::Region(_)).then(|| self.allocated_in(stmt.body()));
        let outer = own.map(|own| std::mem::replace(&mut self.counted, own));
        for inner in &mut stmt.blocks {
            self.block(inner, &self.counted_among(&inner.params), stmt.loc);
        }
        if let Some(outer) = outer {
            self.counted = outer;
        }
    }

    /// For each root that a block uses, the position of the last statement that does. The exit comes after
    /// all.
    fn last_uses(&self, block: &Block) -> FxHashMap<Value, usize> {
        let mut last_uses = FxHashMap::default();
        let mut note =
            |value: Value, at: usize| last_uses.extend(self.arrays.get(&value).map(|array| (array.root, at)));
        for (at, stmt) in block.stmts.iter().enumerate() {
            stmt.each_use(&mut |value| note(value, at));
        }
        block.exit.values().iter().for_each(|&value| note(value, usize::MAX));
        last_uses
    }

    fn allocated_in(&self, block: &Block) -> FxHashSet<u32> {
        let mut classes = FxHashSet::default();
        block.walk(&mut |stmt| {
            if let Op::Alloc | Op::Call(_) | Op::Container(_) = stmt.op {
                classes.extend(self.classes_of(&stmt.results));
            }
        });
        classes
    }

    fn classes_of(&self, values: &[Value]) -> Vec<u32> {
        values.iter().filter_map(|value| self.arrays.get(value)).map(|array| array.class).collect()
    }

    fn counted_among(&self, values: &[Value]) -> Vec<Value> {
        let is_counted =
            |value: &Value| self.arrays.get(value).is_some_and(|array| self.counted.contains(&array.class));
        values.iter().copied().filter(is_counted).collect()
    }
}
