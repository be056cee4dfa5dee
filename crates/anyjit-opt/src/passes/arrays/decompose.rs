//! Decomposition: each named operation on whole arrays gives way to the lowering that it carries.
//!
//! Until here scans, scatters, joins and products are still one statement each, and no buffer has been assigned. So this
//! is where a pass that schedules them in another way, or that differentiates them, comes in front.
//!
//! ```text
//! concat(t, a, b): t[:n] = a; t[n:] = b    =>    t[:n] = a; t[n:] = b
//! ```

use anyjit_ir::{Function, Op, Stmt};

use crate::passes::clean::dce;
use crate::rewrite::{Flow, Pass, Rewriter, rewrite};

pub fn decompose(function: &mut Function) {
    if function.body.any(&|stmt| matches!(stmt.op, Op::Composite(_))) {
        *function = rewrite(function, Decompose);
        // A view that only the name used would keep its base from being fused.
        dce(function);
    }
}

struct Decompose;

impl<'f> Pass<'f> for Decompose {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        let Op::Composite(_) = stmt.op else { return r.copy(stmt) };
        let exit = r.inline(stmt.body(), None);
        r.finish_inline(stmt, exit)
    }
}
