//! Refuses an explicit kernel unless every work-item of a group reaches each of its barriers.
//!
//! A barrier under control that varies within a group is *divergent*, and is refused. An early `return`
//! does no harm to a barrier that comes before it, so each scope's tail is first set apart.

use anyjit_ir::{Block, Exit, Function, Label, Op, Stmt, Value};

use crate::analysis::uniformity::{Uniformity, has_barrier};
use crate::context::Context;

const DIVERGENT: &str = "only some work-items of a group may reach this barrier";
const MOVE_IT: &str =
    "move it out of the branch or loop, or ahead of the `return`, that depends on the work-item";

pub fn check_barriers(function: &mut Function, context: &mut Context) {
    if !function.body.any(&|stmt| stmt.op == Op::Groups) {
        return;
    }
    close_tails(function);
    function.body.walk(&mut |stmt| {
        if stmt.op == Op::Groups
            && let Some(barrier) = divergent_barrier(stmt.body(), &Uniformity::of(stmt))
        {
            context.refuse(barrier.loc, DIVERGENT, MOVE_IT);
        }
    });
}

fn close_tails(function: &mut Function) {
    let mut body = std::mem::take(&mut function.body);
    let mut labels = 0;
    body.walk(&mut |stmt| {
        if let Op::Scope(label) = stmt.op {
            labels = labels.max(label.0);
        }
    });
    body.each_block_mut(&mut |block| {
        block.stmts.iter_mut().for_each(|stmt| close_tail(stmt, function, &mut labels))
    });
    function.body = body;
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
fn divergent_barrier<'f>(block: &'f Block, uniformity: &Uniformity) -> Option<&'f Stmt> {
    block.stmts.iter().filter(|stmt| has_barrier(stmt)).find_map(|stmt| {
        if !uniformity.splits_group(stmt) {
            return stmt.blocks.iter().find_map(|inner| divergent_barrier(inner, uniformity));
        }
        stmt.find_all(|inner| inner.op == Op::Barrier).pop()
    })
}
