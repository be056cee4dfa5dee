//! Rough costs, in units of one simple operation.

use anyjit_ir::{Binary, Block, Elementary, GridInfo, Heat, Op, Place, Unary};

/// Less work than this for each thread is done sooner than another could hear of it. The pool goes by the same figure.
pub const WORK_PER_THREAD: i64 = 24_000;
/// The most statements in a loop's grids for them to get a second copy, in line.
const MAX_IN_LINE: usize = 64;

/// The cost of one operation, without its blocks.
pub fn weight(op: &Op) -> u32 {
    match op {
        Op::Binary(Binary::Div | Binary::Rem, _) | Op::Unary(Unary::Sqrt) | Op::Libm(_) | Op::Extern(_) => 8,
        Op::Elementary(..) => Elementary::SIZE,
        Op::Alloc | Op::Service(_) | Op::Foreign => 100,
        Op::Container(_) => 10,
        Op::Atomic(_) => 20,
        Op::Call(_) | Op::Print(_) | Op::Routine(..) => 10_000,
        Op::Stretch | Op::Dim(_) | Op::View(_) | Op::Bitcast | Op::Scope(_) => 0,
        _ => 1,
    }
}

/// Whether an iteration's regions are all small, and are on vectors or deep in loops, so that they may take
/// only nanoseconds.
pub fn may_be_brief(body: &Block, is_nested: bool) -> bool {
    let mut size = 0;
    body.walk(&mut |stmt| {
        if let Op::Grid(GridInfo { place: Place::Threads, heat: Heat::Hot, rank, .. }) = stmt.op {
            size += if rank + u8::from(stmt.body().has_loop()) > 1 + u8::from(is_nested) {
                MAX_IN_LINE + 1
            } else {
                stmt.body().size()
            };
        }
    });
    size <= MAX_IN_LINE
}
