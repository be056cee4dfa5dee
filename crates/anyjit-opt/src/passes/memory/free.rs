//! Inserts `Retain` and `Release`.
//!
//! Allocations, the results of calls and phis each *own* a reference; views and parameters borrow. An
//! owner is released after the last use of it or of a view of it, and on any break that skips that. What
//! a failing call leaves is freed by the runtime, which knows all that the call allocated.

use anyjit_ir::{Block, Exit, Function, Label, Loc, Op, Stmt, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::alias::Aliases;
use crate::analysis::definitions::Definitions;

pub fn free(function: &mut Function) {
    let definitions = Definitions::of(function);
    let aliases = Aliases::of(&definitions);
    let arrays = (0..function.values.len() as u32).map(Value).filter(|&value| function.ty(value).is_array());
    let arrays = arrays.map(|array| (array, (definitions.root(array), aliases.class(array)))).collect();
    let mut counter =
        Counter { arrays, counted: FxHashSet::default(), live: Vec::new(), scopes: FxHashMap::default() };
    counter.counted = counter.allocated_in(&function.body);
    if function.role == anyjit_ir::Role::Callee {
        counter.counted.extend(
            function.body.params.iter().filter_map(|param| counter.arrays.get(param)).map(|known| known.1),
        );
    }
    counter.block(&mut function.body, false, Loc::default());
}

struct Counter {
    /// The root and the class of each array.
    arrays: FxHashMap<Value, (Value, u32)>,
    /// The classes that are allocated in this function or region. The others outlive it.
    counted: FxHashSet<u32>,
    /// The owners that have not been released, and for each scope how many were there at its start.
    live: Vec<Value>,
    scopes: FxHashMap<Label, usize>,
}

impl Counter {
    fn allocated_in(&self, block: &Block) -> FxHashSet<u32> {
        let mut classes = FxHashSet::default();
        block.walk(&mut |stmt| {
            let made =
                stmt.results.iter().filter(|_| matches!(stmt.op, Op::Alloc | Op::Call(_) | Op::Container(_)));
            classes.extend(made.filter_map(|result| self.arrays.get(result)).map(|known| known.1));
        });
        classes
    }

    fn is_counted(&self, value: Value) -> bool {
        self.arrays.get(&value).is_some_and(|(_, class)| self.counted.contains(class))
    }

    fn block(&mut self, block: &mut Block, owns_params: bool, loc: Loc) {
        let mut last_uses = FxHashMap::default();
        for (at, stmt) in block.stmts.iter().enumerate() {
            stmt.each_use(&mut |value| {
                last_uses.extend(self.arrays.get(&value).map(|&(root, _)| (root, at)))
            });
        }
        last_uses.extend(
            block
                .exit
                .values()
                .iter()
                .filter_map(|value| self.arrays.get(value))
                .map(|&(root, _)| (root, usize::MAX)),
        );
        let outer = self.live.len();
        let owned: Vec<Value> =
            block.params.iter().copied().filter(|&param| owns_params && self.is_counted(param)).collect();
        self.live.extend(owned);
        let count = |op: Op, array: Value| Stmt::new(op, &[array], &[], loc);
        for (at, mut stmt) in std::mem::take(&mut block.stmts).into_iter().enumerate() {
            let is_dead = |owner: &mut Value| last_uses.get(owner).is_none_or(|&last| last < at);
            block.stmts.extend(self.live.extract_if(outer.., is_dead).map(|owner| count(Op::Release, owner)));
            if stmt.op.repeats() {
                let mut inside = FxHashSet::default();
                stmt.blocks[0].stmts.iter().for_each(|inner| {
                    inner.each_use(&mut |value| inside.extend(self.arrays.get(&value).map(|known| known.0)))
                });
                inside.extend(
                    stmt.blocks[0]
                        .exit
                        .values()
                        .iter()
                        .filter_map(|value| self.arrays.get(value))
                        .map(|known| known.0),
                );
                let carried: Vec<Value> =
                    stmt.args.iter().copied().filter(|&arg| self.is_counted(arg)).collect();
                block.stmts.extend(carried.iter().map(|&array| count(Op::Retain, array)));
                let is_handed_over =
                    |owner: &mut Value| last_uses.get(owner) == Some(&at) && !inside.contains(owner);
                block.stmts.extend(
                    self.live.extract_if(outer.., is_handed_over).map(|owner| count(Op::Release, owner)),
                );
            }
            self.nested(&mut stmt);
            let is_owner = |result: &&Value| self.is_counted(**result) && self.arrays[result].0 == **result;
            let made: Vec<Value> = stmt.results.iter().filter(is_owner).copied().collect();
            self.live.extend(made);
            block.stmts.push(stmt);
        }
        let first = match &block.exit {
            Exit::Yield(_) => outer,
            Exit::Break(label, _) => self.scopes[label],
            _ => self.live.len(),
        };
        let mut released = self.live[first..].to_vec();
        for &array in block.exit.values().iter().filter(|&&value| self.is_counted(value)) {
            match released.iter().position(|&owner| owner == self.arrays[&array].0) {
                Some(moved) => drop(released.remove(moved)),
                None => block.stmts.push(count(Op::Retain, array)),
            }
        }
        block.stmts.extend(released.into_iter().map(|owner| count(Op::Release, owner)));
        self.live.truncate(outer);
    }

    fn nested(&mut self, stmt: &mut Stmt) {
        if let Op::Scope(label) = stmt.op {
            self.scopes.insert(label, self.live.len());
        }
        let own = matches!(stmt.op, Op::Region(_)).then(|| self.allocated_in(&stmt.blocks[0]));
        let outer = own.map(|own| std::mem::replace(&mut self.counted, own));
        stmt.blocks.iter_mut().for_each(|inner| self.block(inner, true, stmt.loc));
        self.counted = outer.unwrap_or(std::mem::take(&mut self.counted));
    }
}
