//! Rough costs, in units of one simple operation.

use anyjit_ir::{Binary, Block, Op, Stmt, Unary, Value};

use super::nest::{Nest, Side};
use crate::rewrite::{Pass, Rewriter};

/// What is taken for a loop's length when nothing is known of it.
const UNKNOWN_TRIPS: i64 = 32;

pub fn weight(op: &Op) -> u32 {
    match op {
        Op::Binary(Binary::Div | Binary::Rem, _) | Op::Unary(Unary::Sqrt) | Op::Libm(_) | Op::Extern(_) => 8,
        Op::Alloc | Op::Service(_) | Op::Foreign => 100,
        Op::Container(_) => 10,
        Op::Atomic(_) => 20,
        Op::Call(_) | Op::Print(_) | Op::Routine(..) => 10_000,
        Op::Stretch | Op::Dim(_) | Op::View(_) | Op::Bitcast | Op::Scope(_) => 0,
        _ => 1,
    }
}

impl<'f, P: Pass<'f>> Rewriter<'f, P> {
    /// Computes, in front of a nest, about how much work one of its loops is.
    pub fn work_of_loop(&mut self, nest: &Nest<'_, 'f>, stmt: &Stmt) -> Value {
        let mut work = self.work_of_block(nest, &stmt.blocks[0]);
        for (start, stop) in stmt.index_ranges() {
            let span = start.map_or(nest.exact(stop), |start| nest.exact(stop) - nest.exact(start));
            let trips = match nest.bounds(span, Side::Upper).first() {
                Some(most) => self.evaluate(&most.value),
                None => self.b.int(UNKNOWN_TRIPS),
            };
            work = self.b.mul(work, trips);
        }
        if stmt.op == Op::Loop { self.b.binary_with(Binary::Mul, work, UNKNOWN_TRIPS) } else { work }
    }

    fn work_of_block(&mut self, nest: &Nest<'_, 'f>, block: &Block) -> Value {
        let mut work =
            self.b.int(1 + block.stmts.iter().map(|stmt| i64::from(weight(&stmt.op))).sum::<i64>());
        for stmt in &block.stmts {
            for inner in stmt.blocks.iter().take(if stmt.op.repeats() { 1 } else { 2 }) {
                let more = if stmt.op.repeats() {
                    self.work_of_loop(nest, stmt)
                } else {
                    self.work_of_block(nest, inner)
                };
                work = self.b.add(work, more);
            }
        }
        work
    }
}
