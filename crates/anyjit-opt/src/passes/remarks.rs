//! Changes nothing. It remarks on where each grid will run, and on the checks that are left in inner loops.

use anyjit_ir::{Block, Function, Heat, Op, Place, Stmt};

use crate::context::Context;

pub fn remarks(function: &mut Function, context: &mut Context) {
    block(&function.body, false, context);
}

fn block(body: &Block, is_innermost: bool, context: &mut Context) {
    // A cold loop may start regions that are hot.
    let is_hot_region = |stmt: &Stmt| stmt.op.heat() == Heat::Hot && stmt.op.place() != Place::Serial;
    for stmt in body.stmts.iter().filter(|stmt| stmt.op.heat() == Heat::Hot || stmt.any(&is_hot_region)) {
        if let Some(text) = remark_on(&stmt.op, is_innermost) {
            context.remark(stmt.loc, text);
        }
        for inner in &stmt.blocks {
            block(inner, if stmt.op.repeats() { !inner.has_loop() } else { is_innermost }, context);
        }
    }
}

fn remark_on(op: &Op, is_in_innermost_loop: bool) -> Option<&'static str> {
    Some(match (op, op.place()) {
        (_, Place::Threads) => "threaded, when there is work enough",
        (_, Place::Device) => "offloaded",
        (Op::Index(Some(_)), _) if is_in_innermost_loop => {
            "a bounds check remains: the index's range is not known in front of the loop"
        }
        (Op::Fits(_), _) if is_in_innermost_loop => {
            "an overflow check remains; `overflow=\"wrap\"` or NumPy's integers would need none"
        }
        (Op::Alloc, _) => "makes an array",
        (Op::Call(_), _) => "calls a function that is compiled once for all its callers",
        (Op::Routine(..), _) => "calls a routine of the runtime",
        _ => return None,
    })
}
