//! If-conversion: a branch with small, pure arms becomes selects. Copying the function also lets the builder
//! fold it again.
//!
//! A check for overflow leaves its arm too, and then passes wherever that arm would not have been taken.

use anyjit_ir::{Block, Builder, Exit, Function, Op, Stmt, Type, Value};

use crate::analysis::cost::weight;
use crate::analysis::definitions::overflow_test_of;
use crate::rewrite::{Flow, Pass, Rewriter, rewrite};

/// The most work that is done whether or not it is needed.
const MAX_SPECULATED: u32 = 6;

pub fn if_convert(function: &mut Function) {
    *function = rewrite(function, IfConvert);
}

struct IfConvert;

impl<'f> Pass<'f> for IfConvert {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        if stmt.op != Op::If {
            return r.copy(stmt);
        }
        let condition = r.get(stmt.condition());
        if r.b.decide(condition).is_some() {
            return r.copy(stmt);
        }
        let arms = r.arms(stmt, condition);
        let is_scalar = stmt.results.iter().all(|&result| matches!(r.old.ty(result), Type::Scalar(_)));
        if !is_scalar || !arms.iter().all(|arm| is_small(&r.b, arm)) {
            return r.finish_if(stmt, condition, arms);
        }
        let [if_true, if_false] = arms;
        let if_true = speculate(&mut r.b, if_true, condition, true);
        let if_false = speculate(&mut r.b, if_false, condition, false);
        let pairs = if_true.values().iter().zip(if_false.values());
        let results: Vec<Value> = pairs.map(|(&a, &b)| r.b.select(condition, a, b)).collect();
        r.set_all(&stmt.results, &results);
        Ok(())
    }
}

fn is_small(b: &Builder, arm: &Block) -> bool {
    let is_overflow_check = |stmt: &Stmt| overflow_test_of(stmt, &|value| b.definition(value)).is_some();
    let work = || arm.stmts.iter().filter(|stmt| !matches!(stmt.op, Op::Fits(_)) && !is_overflow_check(stmt));
    matches!(arm.exit, Exit::Yield(_))
        && work().all(|stmt| stmt.op.is_pure())
        && work().map(|stmt| weight(&stmt.op)).sum::<u32>() <= MAX_SPECULATED
}

/// Adds an arm's statements to the current block, and gives its exit.
fn speculate(b: &mut Builder, arm: Block, condition: Value, truth: bool) -> Exit {
    for mut stmt in arm.stmts {
        if stmt.op.is_check() {
            let is_skipped = if truth { b.not(condition) } else { condition };
            stmt.args[0] = b.or(is_skipped, stmt.condition());
        }
        b.splice(vec![stmt]);
    }
    arm.exit
}
