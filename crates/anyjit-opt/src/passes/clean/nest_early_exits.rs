//! Turns early exits into nested branches, so that most scopes vanish and `if_convert` can see their arms.
//!
//! `scope { if c { break a }; rest; break b }` becomes `scope { if c { a } else { rest; b } }`.

use anyjit_ir::{Block, Exit, Function, Label, Op, Stmt, Type, Value};

/// Each exit that is straightened nests the rest one deeper.
const MAX_DEPTH: usize = 64;

pub fn nest_early_exits(function: &mut Function) {
    let mut body = std::mem::take(&mut function.body);
    visit(&mut body, function);
    function.body = body;
}

fn visit(block: &mut Block, function: &mut Function) {
    for stmt in &mut block.stmts {
        stmt.blocks.iter_mut().for_each(|inner| visit(inner, function));
        if let Op::Scope(label) = stmt.op {
            let types: Vec<Type> = stmt.results.iter().map(|&result| function.ty(result)).collect();
            tail(&mut stmt.blocks[0], label, &types, function, 0);
        }
    }
}

/// Rewrites a block that yields the scope's results when it ends.
fn tail(block: &mut Block, label: Label, types: &[Type], function: &mut Function, depth: usize) {
    let leaves = |arm: &Block| matches!(arm.exit, Exit::Break(to, _) if to == label);
    if leaves(block) {
        block.exit = Exit::Yield(block.exit.values().to_vec());
    }
    let is_fork =
        |stmt: &Stmt| stmt.op == Op::If && stmt.results.is_empty() && stmt.blocks.iter().any(leaves);
    let Some(at) = block.stmts.iter().position(is_fork).filter(|_| depth < MAX_DEPTH) else { return };
    let mut rest = block.stmts.split_off(at + 1);
    let results: Vec<Value> = types.iter().map(|&ty| function.new_value(ty)).collect();
    let exit = std::mem::replace(&mut block.exit, Exit::Yield(results.clone()));
    let fork = &mut block.stmts[at];
    fork.results = results.into();
    for arm in &mut fork.blocks {
        if let Exit::Yield(_) = arm.exit {
            arm.stmts.append(&mut rest);
            arm.exit = exit.clone();
        }
        tail(arm, label, types, function, depth + 1);
    }
}
