//! Redundant load elimination and loop-invariant code motion for the fields of records, such as an object's attributes.
//!
//! ```text
//! set_field h, 1, v          set h, 1, v
//! for {                      w = peek h, 2
//!   x = get_field h, 1   =>  for {
//!   w = get_field h, 2         use v, w
//!   use x, w                 }
//! }
//! ```
//!
//! A loop is then left with plain arrays, so it can be fused, vectorised and offloaded. Two handles may be one record,
//! which then has one layout, so a store changes only the fields at its own word. A load may leave any branch, since
//! `peek` takes a null handle. It runs after `inline`, because a call that is given a handle may store anywhere.

use anyjit_ir::{Block, ContainerOp, Function, HANDLE, Op, Stmt, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::rewrite::{Flow, Pass, Rewriter, rewrite};

const GET_FIELD: Op = Op::Container(ContainerOp::GetField);
const SET_FIELD: Op = Op::Container(ContainerOp::SetField);

pub fn forward_fields(function: &mut Function) {
    if !function.body.any(&|stmt| stmt.op == GET_FIELD || stmt.op == SET_FIELD) {
        return;
    }
    let mut body = std::mem::take(&mut function.body);
    Forwarder { function, replaced: FxHashMap::default() }.block(&mut body, Known::default());
    function.body = body;
    *function = rewrite(function, Renumber);
}

/// The alias analysis relies on values being numbered in order.
struct Renumber;

impl<'f> Pass<'f> for Renumber {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        r.copy(stmt)
    }
}

/// What is in each field, by its handle and its word.
type Known = FxHashMap<(Value, Option<i64>), Value>;

/// The fields that a statement may store to.
#[derive(Default)]
struct Stores {
    words: FxHashSet<Option<i64>>,
    are_anywhere: bool,
}

impl Stores {
    fn reach(&self, word: Option<i64>) -> bool {
        self.are_anywhere || self.words.contains(&word)
    }
}

struct Forwarder<'f> {
    function: &'f Function,
    replaced: FxHashMap<Value, Value>,
}

impl Forwarder<'_> {
    fn block(&mut self, block: &mut Block, mut known: Known) {
        for mut stmt in std::mem::take(&mut block.stmts) {
            self.substitute(&mut stmt.args);
            let stores = self.stores_of(&stmt);
            if !stmt.blocks.is_empty() && !matches!(stmt.op, Op::If | Op::Scope(_)) {
                known.retain(|&(_, word), _| !stores.reach(word));
                let mut inner = stmt.inner_values();
                for body in &mut stmt.blocks {
                    self.hoist(body, &stores, &mut inner, &mut known, &mut block.stmts);
                }
            }
            for body in &mut stmt.blocks {
                self.block(body, known.clone());
            }
            known.retain(|&(_, word), _| !stores.reach(word));

            if stmt.op == GET_FIELD {
                if self.is_redundant(&stmt, &mut known) {
                    continue;
                }
                stmt.op = Op::Container(ContainerOp::Get);
            } else if stmt.op == SET_FIELD {
                known.insert(self.place_of(&stmt), stmt.args[stmt.args.len() - 1]);
                stmt.op = Op::Container(ContainerOp::Set);
            }
            block.stmts.push(stmt);
        }
        if let Some(values) = block.exit.values_mut() {
            self.substitute(values);
        }
    }

    /// Moves to `front` the loads whose handles are not among the loop's `inner` values, and that it does not store to.
    fn hoist(
        &mut self,
        block: &mut Block,
        stores: &Stores,
        inner: &mut FxHashSet<Value>,
        known: &mut Known,
        front: &mut Vec<Stmt>,
    ) {
        for mut stmt in std::mem::take(&mut block.stmts) {
            self.substitute(&mut stmt.args);
            if stmt.op == GET_FIELD && !inner.contains(&stmt.args[0]) && !stores.reach(self.place_of(&stmt).1)
            {
                inner.remove(&stmt.results[0]);
                if !self.is_redundant(&stmt, known) {
                    front.push(Stmt { op: Op::Container(ContainerOp::Peek), ..stmt });
                }
                continue;
            }
            for body in &mut stmt.blocks {
                self.hoist(body, stores, inner, known, front);
            }
            block.stmts.push(stmt);
        }
    }

    /// Whether a load's value is known already. If not, it is from now on.
    fn is_redundant(&mut self, load: &Stmt, known: &mut Known) -> bool {
        let place = self.place_of(load);
        let result = load.results[0];
        // A field may allow any strides where the array that was stored is contiguous.
        match known.get(&place) {
            Some(&value) if self.function.ty(value) == self.function.ty(result) => {
                self.replaced.insert(result, value);
                true
            }
            _ => {
                known.insert(place, result);
                false
            }
        }
    }

    fn place_of(&self, access: &Stmt) -> (Value, Option<i64>) {
        (access.args[0], self.function.int(access.args[1]))
    }

    fn stores_of(&self, stmt: &Stmt) -> Stores {
        let mut stores = Stores::default();
        stmt.walk(&mut |inner| match inner.op {
            Op::Container(ContainerOp::SetField) => _ = stores.words.insert(self.place_of(inner).1),
            Op::Call(_) => {
                stores.are_anywhere |=
                    inner.args.iter().any(|&arg| self.function.ty(arg) == Type::Array(HANDLE))
            }
            _ => {}
        });
        stores
    }

    fn substitute(&self, values: &mut [Value]) {
        for value in values {
            *value = self.replaced.get(value).copied().unwrap_or(*value);
        }
    }
}
