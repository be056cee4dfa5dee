//! Moves a reduction out of a loop that changes nothing it reads, such as the test of an array of indices.
//!
//! It must read whole arrays at its own indices, so that no check in the loop is needed to make it safe.

use anyjit_ir::{Compare, Exit, Function, Op, Place, Stmt, Structured, Value};
use rustc_hash::FxHashSet;

use crate::analysis::alias::Aliases;
use crate::analysis::definitions::Definitions;
use crate::analysis::nest::Nest;
use crate::rewrite::{Flow, Pass, Rewriter, rewrite};

pub fn lift(function: &mut Function) {
    let holds_reduction =
        |stmt: &Stmt| matches!(stmt.op, Op::For(_) | Op::Loop) && stmt.blocks[0].any(&is_reduction);
    if function.body.any(&holds_reduction) {
        let definitions = Definitions::of(function);
        *function = rewrite(
            function,
            Lift {
                aliases: Aliases::of(&definitions),
                definitions: &definitions,
                lifted: FxHashSet::default(),
            },
        );
    }
}

fn is_reduction(stmt: &Stmt) -> bool {
    matches!(stmt.op, Op::Grid(_)) && !stmt.results.is_empty()
}

struct Lift<'d, 'f> {
    definitions: &'d Definitions<'f>,
    aliases: Aliases,
    lifted: FxHashSet<Value>,
}

impl<'f> Pass<'f> for Lift<'_, 'f> {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        if is_reduction(stmt) && r.pass.lifted.contains(&stmt.results[0]) {
            return Ok(());
        }
        if matches!(stmt.op, Op::For(_) | Op::Loop) && stmt.op.place() == Place::Serial {
            let nest = Nest::of(r.pass.definitions, stmt);
            let inner = stmt.blocks[0].stmts.iter().filter(|inner| is_reduction(inner));
            r.lift_from(stmt, &inner.filter(|inner| r.pass.can_lift(&nest, stmt, inner)).collect::<Vec<_>>());
        }
        r.copy(stmt)
    }
}

impl<'f> Rewriter<'f, Lift<'_, 'f>> {
    fn lift_from(&mut self, each: &Stmt, reductions: &[&'f Stmt]) {
        let bounds = self.get_all(&each.args[..2 * each.index_ranges().len()]);
        let runs = if let [start, stop] = bounds[..] {
            self.b.compare(Compare::Lt, start, stop)
        } else {
            self.b.bool(true)
        };
        let results: Vec<Value> = reductions.iter().flat_map(|stmt| stmt.results.to_vec()).collect();
        let totals = self.branch(runs, &self.phi_types(&results), |r, truth| {
            if !truth {
                return Exit::Yield(
                    results.iter().map(|&result| r.b.zero(r.old.ty(result).dtype())).collect(),
                );
            }
            reductions.iter().for_each(|&stmt| _ = r.statements(std::slice::from_ref(stmt)));
            Exit::Yield(r.get_all(&results))
        });
        self.set_all(&results, &totals);
        self.pass.lifted.extend(results);
    }
}

impl Lift<'_, '_> {
    fn can_lift(&self, nest: &Nest, each: &Stmt, reduction: &Stmt) -> bool {
        let (definitions, own, mut is_fixed) =
            (self.definitions, Nest::of(self.definitions, reduction), true);
        reduction.each_use(&mut |value| is_fixed &= own.varies(value) || !nest.varies(value));
        let is_written = |array: Value| {
            let overlaps = |&other: &Value| {
                definitions.function.ty(other).is_array()
                    && self.aliases.may_overlap(definitions, array, other)
            };
            each.any(&|stmt| stmt.written().iter().any(overlaps) || stmt.op.writes() && stmt.args.is_empty())
        };
        let is_whole = |read: &Stmt| {
            read.args[1..].iter().enumerate().all(|(axis, index)| {
                let Some(at) = reduction.blocks[0].params.iter().position(|param| param == index) else {
                    return false;
                };
                match (definitions.operation(read.args[0]), reduction.args[at]) {
                    (Some((Op::Alloc | Op::Generate(_), shape)), extent) => shape[axis] == extent,
                    (_, extent) => {
                        definitions.operation(extent) == Some((&Op::Dim(axis as u8), &read.args[..1]))
                    }
                }
            })
        };
        is_fixed
            && !reduction.any(&|stmt| {
                stmt.op.has_effect() || stmt.op == Op::Read && (!is_whole(stmt) || is_written(stmt.args[0]))
            })
    }
}
