//! Changes nothing. It remarks on where each grid will run, and on the checks that are left in inner loops.

use anyjit_ir::{Block, Function, Heat, Op, Place};

use crate::Context;

pub fn review(function: &mut Function, context: &mut Context) {
    block(&function.body, false, context);
}

fn block(body: &Block, is_in_loop: bool, context: &mut Context) {
    for stmt in body.stmts.iter().filter(|stmt| stmt.op.heat() == Heat::Hot) {
        let text = match (&stmt.op, stmt.op.place()) {
            (_, Place::Threads) => "threaded, when there is work enough",
            (_, Place::Device) => "offloaded",
            (Op::Index(Some(_)), _) if is_in_loop => {
                "a bounds check remains: the index's range is not known in front of the loop"
            }
            (Op::Alloc, _) => "makes an array",
            (Op::Routine(..), _) => "calls a routine of the runtime",
            _ => "",
        };
        if !text.is_empty() {
            context.remark(stmt.loc, text.into());
        }
        stmt.blocks.iter().for_each(|inner| {
            block(inner, if stmt.op.repeats() { !inner.has_loop() } else { is_in_loop }, context)
        });
    }
}
