//! Computes at run time about how much work a loop is, in the units of `analysis/cost.rs`.

use anyjit_ir::{Binary, Block, Op, Stmt, Value};

use super::{Pass, Rewriter};
use crate::analysis::bounds::Side;
use crate::analysis::cost::weight;
use crate::analysis::nest::Nest;

/// What is taken for a loop's length when nothing is known of it.
const UNKNOWN_TRIPS: i64 = 32;

impl<'f, P: Pass<'f>> Rewriter<'f, P> {
    /// Computes, in front of a nest, about how much work one of its loops is.
    pub fn work_of_loop(&mut self, nest: &Nest<'_, 'f>, stmt: &Stmt) -> Value {
        let mut work = self.work_of_block(nest, stmt.body());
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
        let own: i64 = block.stmts.iter().map(|stmt| i64::from(weight(&stmt.op))).sum();
        let mut work = self.b.int(1 + own);
        for stmt in &block.stmts {
            if stmt.op.repeats() {
                let more = self.work_of_loop(nest, stmt);
                work = self.b.add(work, more);
                continue;
            }
            for inner in &stmt.blocks {
                let more = self.work_of_block(nest, inner);
                work = self.b.add(work, more);
            }
        }
        work
    }
}
