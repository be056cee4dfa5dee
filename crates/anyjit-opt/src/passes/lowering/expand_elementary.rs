//! Expands each elementary function into a copy of its lowering, and drops the lowerings.
//!
//! As one statement it has been cheap to fuse, share and version. It must be expanded before `offload`, which asks what
//! a device can compute.
//!
//! ```text
//! y = exp(x)    =>    k = rint(x * log2(e)); y = polynomial(x - k * log(2)) * 2**k
//! ```

use anyjit_ir::{Function, Loc, Module, Op, Role, Stmt};

use crate::rewrite::{Flow, Pass, Rewriter, remove_unreachable, rewrite};

pub fn expand_elementary(module: &mut Module) {
    if module.functions.iter().all(|function| function.role != Role::Lowering) {
        return;
    }
    for at in 0..module.functions.len() {
        let function = &module.functions[at];
        if function.body.any(&|stmt| matches!(stmt.op, Op::Elementary(..))) {
            module.functions[at] = rewrite(function, Expand { functions: &module.functions });
        }
    }
    remove_unreachable(module);
}

struct Expand<'f> {
    functions: &'f [Function],
}

impl<'f> Pass<'f> for Expand<'f> {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        expand_or_copy(r, stmt, r.pass.functions)
    }
}

/// Copies a lowering, whose statements all take the place in the source of the one that it stands for.
struct Relocate<'f> {
    functions: &'f [Function],
    loc: Loc,
}

impl<'f> Pass<'f> for Relocate<'f> {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        r.b.loc = r.pass.loc;
        // One lowering may use another elementary function.
        expand_or_copy(r, stmt, r.pass.functions)
    }
}

fn expand_or_copy<'f, P: Pass<'f>>(
    r: &mut Rewriter<'f, P>,
    stmt: &'f Stmt,
    functions: &'f [Function],
) -> Flow {
    let Op::Elementary(_, id) = stmt.op else { return r.copy(stmt) };
    let args = r.get_all(&stmt.args);
    let lowering = &functions[id.index()];
    let mut copier = Rewriter::new(lowering, Relocate { functions, loc: r.b.loc });
    copier.b = std::mem::take(&mut r.b);
    let exit = copier.apply(&lowering.body, &args);
    r.b = copier.b;
    r.finish_inline(stmt, exit)
}
