//! Copies a function, so that the builder folds it again, and turns small branches into selects.

use anyjit_ir::{Block, Exit, Function, Op, Stmt, Type, Value};

use crate::analysis::cost::weight;
use crate::rewrite::{Flow, Pass, Rewriter, rewrite};

/// The most work that is done whether or not it is needed.
const MAX_SPECULATED: u32 = 6;

pub fn fold(function: &mut Function) {
    *function = rewrite(function, Fold);
}

struct Fold;

impl<'f> Pass<'f> for Fold {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        if stmt.op != Op::If {
            return r.copy(stmt);
        }
        let condition = r.get(stmt.args[0]);
        if r.b.decide(condition).is_some() {
            return r.copy(stmt);
        }
        let arms = r.arms(stmt, condition);
        let is_scalar = stmt.results.iter().all(|&result| matches!(r.old.ty(result), Type::Scalar(_)));
        if !is_scalar || !arms.iter().all(is_small) {
            return r.finish_if(stmt, condition, arms);
        }
        let [if_true, if_false] = arms.map(|arm| {
            r.b.splice(arm.stmts);
            arm.exit
        });
        let pairs = if_true.values().iter().zip(if_false.values());
        let results: Vec<Value> = pairs.map(|(&a, &b)| r.b.select(condition, a, b)).collect();
        r.set_all(&stmt.results, &results);
        Ok(())
    }
}

fn is_small(arm: &Block) -> bool {
    matches!(arm.exit, Exit::Yield(_))
        && arm.stmts.iter().all(|stmt| stmt.op.is_pure())
        && arm.stmts.iter().map(|stmt| weight(&stmt.op)).sum::<u32>() <= MAX_SPECULATED
}
