//! Rough costs, in units of one simple operation.

use anyjit_ir::{Binary, Elementary, Op, Unary};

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
