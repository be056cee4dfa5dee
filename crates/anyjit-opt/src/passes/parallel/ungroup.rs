//! Decides what each explicit kernel becomes.
//!
//! One that uses nothing of its groups is a plain grid. In any other, every work-item must reach each barrier,
//! so a barrier under control that varies within a group is refused.

use anyjit_ir::{Block, Exit, Function, GridInfo, Label, Op, Place, Stmt, Value};
use rustc_hash::FxHashSet;

use crate::analysis::definitions::Definitions;
use crate::analysis::nest::Nest;
use crate::analysis::uniformity::{Uniformity, has_barrier, is_shared};
use crate::rewrite::{Flow, Pass, Rewriter, rewrite};
use crate::{Context, Objection, Remedy};

pub fn groups(function: &mut Function, context: &mut Context) {
    if !function.body.any(&|stmt| stmt.op == Op::Groups) {
        return;
    }
    let mut body = std::mem::take(&mut function.body);
    let mut labels = 0;
    body.walk(&mut |stmt| labels = labels.max(if let Op::Scope(label) = stmt.op { label.0 } else { 0 }));
    body.each_block_mut(&mut |block| {
        block.stmts.iter_mut().for_each(|stmt| close_tail(stmt, function, &mut labels))
    });
    function.body = body;
    function.body.walk(&mut |stmt| {
        if let Some(culprit) = (stmt.op == Op::Groups).then(|| stranded(&stmt.blocks[0], &Uniformity::of(stmt))).flatten() {
            let reason = "only some work-items of a group may reach this barrier\n\
                help: move it out of the branch or loop, or ahead of the `return`, that depends on the work-item";
            context.objections.push(Objection { remedy: Remedy::Refuse, locs: Vec::new(), culprit: culprit.loc, reason: reason.into() });
        }
    });
    if context.objections.is_empty() {
        let definitions = Definitions::of(function);
        *function = rewrite(function, Groups { definitions: &definitions, is_host: context.device.is_host });
    }
}

/// Gives what follows a scope's last barrier a scope of its own, which work-items may leave as they like.
fn close_tail(stmt: &mut Stmt, function: &mut Function, labels: &mut u32) {
    let (Op::Scope(label), [block]) = (&stmt.op, &mut stmt.blocks[..]) else { return };
    let Some(last) = block.stmts.iter().rposition(has_barrier) else { return };
    *labels += 1;
    let mut tail = Block {
        params: Vec::new(),
        stmts: block.stmts.split_off(last + 1),
        exit: std::mem::take(&mut block.exit),
    };
    tail.each_block_mut(&mut |inner| {
        if let Exit::Break(to, _) = &mut inner.exit
            && to == label
        {
            *to = Label(*labels);
        }
    });
    let results: Vec<Value> =
        stmt.results.iter().map(|&result| function.new_value(function.ty(result))).collect();
    block
        .stmts
        .push(Stmt { blocks: vec![tail], ..Stmt::new(Op::Scope(Label(*labels)), &[], &results, stmt.loc) });
    block.exit = Exit::Yield(results);
}

/// A barrier that some work-items may miss, in a block that the group takes together.
fn stranded<'f>(block: &'f Block, uniformity: &Uniformity) -> Option<&'f Stmt> {
    block.stmts.iter().filter(|stmt| has_barrier(stmt)).find_map(|stmt| {
        if !(uniformity.splits(stmt) || matches!(stmt.op, Op::Scope(label) if uniformity.is_parted(label))) {
            return stmt.blocks.iter().find_map(|inner| stranded(inner, uniformity));
        }
        let mut last = None;
        stmt.walk(&mut |inner| last = if inner.op == Op::Barrier { Some(inner) } else { last });
        last
    })
}

struct Groups<'d, 'f> {
    definitions: &'d Definitions<'f>,
    is_host: bool,
}

impl<'f> Pass<'f> for Groups<'_, 'f> {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        if stmt.op != Op::Groups {
            return r.copy(stmt);
        }
        let (body, mut used) = (&stmt.blocks[0], FxHashSet::default());
        stmt.each_use(&mut |value| _ = used.insert(value));
        if body.params[3..].iter().any(|param| used.contains(param))
            || body.stmts.iter().any(is_shared)
            || body.any(&|inner| matches!(inner.op, Op::Local(_)))
        {
            return r.copy(stmt);
        }
        let mut dimensions: Vec<usize> =
            (0..3).rev().filter(|&at| r.old.int(stmt.args[at]) != Some(1)).collect();
        let fastest = fastest_dimension(r.pass.definitions, stmt);
        dimensions.sort_by_key(|&at| Some(at) == fastest);
        let extents: Vec<Value> = dimensions.iter().map(|&at| r.get(stmt.args[at])).collect();
        let (mark, indices, zero) = (r.b.mark_loop(), r.b.grid_indices(&extents), r.b.int(0));
        let ids: Vec<Value> = (0..3)
            .map(|at| dimensions.iter().position(|&own| own == at).map_or(zero, |axis| indices[axis]))
            .collect();
        let exit = r.apply(body, &ids);
        let (block, place) =
            (r.b.block(mark, indices, exit), if r.pass.is_host { Place::Threads } else { Place::Device });
        r.b.compound(
            Op::Grid(GridInfo { rank: extents.len() as u8, place, promised: true, ..GridInfo::default() }),
            &extents,
            vec![block],
            &[],
        );
        Ok(())
    }
}

/// The dimension whose id walks along the rows of an array that the kernel writes.
fn fastest_dimension(definitions: &Definitions, kernel: &Stmt) -> Option<usize> {
    let (nest, mut found) = (Nest::of(definitions, kernel), None);
    kernel.walk(&mut |stmt| {
        if stmt.op == Op::Write
            && let Some(&last) = stmt.args[1..=definitions.function.ty(stmt.args[0]).array().rank()].last()
        {
            let index = nest.ideal(last);
            found = found.or_else(|| {
                kernel.blocks[0].params[..3]
                    .iter()
                    .position(|&id| index.split(id).is_some_and(|(slope, _)| slope.as_constant() == Some(1)))
            });
        }
    });
    found
}
