//! Full unrolling of the loops that are known to be short, so that their indices fold and the loop around
//! them can be vectorised.

use anyjit_ir::{Exit, Function, Heat, Op, Stmt};

use crate::analysis::require;
use crate::rewrite::{Flow, Pass, Rewriter, rewrite};

/// The most iterations, and the most statements that they may come to.
const MAX_TRIPS: i64 = 4;
const MAX_SIZE: usize = 160;
/// A longer loop is unrolled only if its body is tiny.
const MAX_TRIPS_IF_TINY: i64 = 9;
const MAX_SIZE_IF_LONGER: usize = 64;

pub fn unroll(function: &mut Function) {
    if function.body.any(&|stmt| trips(function, stmt).is_some()) {
        *function = rewrite(function, Unroll);
    }
}

/// How many iterations a loop has, if it is to be unrolled.
fn trips(function: &Function, stmt: &Stmt) -> Option<i64> {
    require(matches!(stmt.op, Op::For(_)) && stmt.op.heat() == Heat::Hot)?;
    let trips = function
        .int(stmt.stop())?
        .checked_sub(function.int(stmt.start())?)
        .filter(|trips| (0..=MAX_TRIPS_IF_TINY).contains(trips))?;
    let limit = if trips <= MAX_TRIPS { MAX_SIZE } else { MAX_SIZE_IF_LONGER };
    (trips <= 1 || unrolled_size(function, stmt)? * trips as usize <= limit).then_some(trips)
}

/// The size of a loop's body, if no loop will be left in it.
fn unrolled_size(function: &Function, stmt: &Stmt) -> Option<usize> {
    let size = |inner: &Stmt| match inner.op {
        Op::For(_) => Some(trips(function, inner)? as usize * unrolled_size(function, inner)?),
        Op::Loop | Op::Region(_) => None,
        _ => Some(1 + unrolled_size(function, inner)?),
    };
    stmt.blocks.iter().flat_map(|block| &block.stmts).map(size).sum()
}

struct Unroll;

impl<'f> Pass<'f> for Unroll {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        let Some((trips, start)) =
            trips(r.old, stmt).and_then(|trips| Some((trips, r.old.int(stmt.start())?)))
        else {
            return r.copy(stmt);
        };
        let mut carried = r.get_all(stmt.initial());
        for index in start..start + trips {
            carried.insert(0, r.b.int(index));
            match r.apply(stmt.body(), &carried) {
                Exit::Yield(next) => carried = next,
                exit => return Err(exit),
            }
        }
        r.set_all(&stmt.results, &carried);
        Ok(())
    }
}
