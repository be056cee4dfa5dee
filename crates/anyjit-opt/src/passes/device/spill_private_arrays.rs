//! Takes an explicit kernel's private arrays off the stack, when together they are large.
//!
//! They become ordinary allocations, which the host makes on its heap and a device in scratch memory. That
//! is legal where no barrier is left, so it runs after groups have become grids, and leaves a device's alone.

use anyjit_ir::{Function, Op, Stmt};

use crate::rewrite::{Flow, Pass, Rewriter, rewrite};

/// Python lets a thread have as little as 32 KB of stack.
const MAX_STACK_BYTES: u64 = 8 << 10;

pub fn spill_private_arrays(function: &mut Function) {
    let mut bytes = 0;
    function.body.walk(&mut |stmt| {
        if let Op::Slot(count) = stmt.op {
            bytes += u64::from(count) * u64::from(function.ty(stmt.results[0]).dtype().bytes());
        }
    });
    if bytes > MAX_STACK_BYTES {
        *function = rewrite(function, SpillPrivateArrays);
    }
}

struct SpillPrivateArrays;

impl<'f> Pass<'f> for SpillPrivateArrays {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        match stmt.op {
            Op::Groups => r.copy_verbatim(stmt),
            Op::Slot(count) => {
                let count = r.b.int(count.into());
                let array = r.b.alloc(r.old.ty(stmt.results[0]).dtype(), &[count]);
                r.set(stmt.results[0], array);
                Ok(())
            }
            _ => r.copy(stmt),
        }
    }
}
