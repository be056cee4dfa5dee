//! Producer-consumer fusion: a generated array's elements are computed where they are read, so that the array
//! is never stored.
//!
//! A *producer* is a `Generate` with no effects whose result is only read. An *instance* is one place
//! where its element would be computed once the producers that read it have been fused. A producer is
//! fused if nothing that it reads changes before any instance, and if that repeats little work.
//!
//! ```text
//! t = generate(n, lambda i: a[i] * b[i])
//! s = sum(t[i] for i in grid(n))          =>    s = sum(a[i] * b[i] for i in grid(n))
//! ```

mod survey;

use anyjit_ir::{Block, Exit, Function, Op, Stmt, Value, Values};
use rustc_hash::FxHashMap;

use self::survey::producers_to_fuse;
use crate::analysis::definitions::Definitions;
use crate::context::Context;
use crate::rewrite::{Flow, Pass, Rewriter, rewrite};

pub fn fuse(function: &mut Function, context: &mut Context) {
    let mut fused = FxHashMap::default();
    for producer in producers_to_fuse(&Definitions::of(function)) {
        context.remark(producer.loc, "fused: computed where it is read, with no array");
        fused.insert(producer.results[0], producer.body());
    }
    if !fused.is_empty() {
        *function = rewrite(function, Fuse { fused, computed: FxHashMap::default() });
    }
}

struct Fuse<'f> {
    /// The body of each producer, by its array.
    fused: FxHashMap<Value, &'f Block>,
    /// The elements that have been computed in the current block.
    computed: FxHashMap<(Value, Vec<Value>), Values>,
}

impl<'f> Pass<'f> for Fuse<'f> {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        match stmt.op {
            Op::Generate(_) if r.pass.fused.contains_key(&stmt.results[0]) => Ok(()),
            Op::Read if r.pass.fused.contains_key(&stmt.array()) => {
                let key = (stmt.array(), r.get_all(stmt.read_indices()));
                let is_at_hand = |element: &Values| element.iter().all(|&part| r.b.is_visible(part));
                if !r.pass.computed.get(&key).is_some_and(is_at_hand) {
                    match r.apply(r.pass.fused[&key.0], &key.1) {
                        Exit::Yield(element) => r.pass.computed.insert(key.clone(), element.into()),
                        exit => return Err(exit),
                    };
                }
                let element = r.pass.computed[&key].clone();
                r.set_all(&stmt.results, &element);
                Ok(())
            }
            _ if stmt.blocks.is_empty() => r.copy(stmt),
            _ => {
                // The block may hold another copy of a producer, made from other values.
                let outer = std::mem::take(&mut r.pass.computed);
                let flow = r.copy(stmt);
                r.pass.computed = outer;
                flow
            }
        }
    }
}
