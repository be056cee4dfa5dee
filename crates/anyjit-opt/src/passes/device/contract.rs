//! Floating-point contraction: under `fastmath`, a product that is only added becomes a fused multiply-add.
//!
//! OpenCL's drivers are told never to contract, since most of a kernel's arithmetic must round as NumPy's does.

use anyjit_ir::{Binary, Function, Math, Op, Place, Stmt, Unary, Value};

use crate::analysis::definitions::Definitions;
use crate::rewrite::{Flow, Pass, Rewriter, rewrite};

pub fn contract(function: &mut Function) {
    let is_fast_product = |stmt: &Stmt| stmt.op == Op::Binary(Binary::Mul, Math::Fast);
    if function.body.any(&|stmt| stmt.op == Op::Region(Place::Device) && stmt.any(&is_fast_product)) {
        *function = rewrite(function, Contract { definitions: Definitions::of(function), kernel: None });
    }
}

struct Contract<'f> {
    definitions: Definitions<'f>,
    kernel: Option<&'f Stmt>,
}

impl<'f> Pass<'f> for Contract<'f> {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        if stmt.op == Op::Region(Place::Device) {
            r.pass.kernel = Some(stmt);
            let flow = r.copy(stmt);
            r.pass.kernel = None;
            return flow;
        }
        let Op::Binary(op @ (Binary::Add | Binary::Sub), Math::Fast) = stmt.op else { return r.copy(stmt) };
        let (mut operands, subtrahend) = match [stmt.left(), stmt.right()].map(|term| r.pass.factors_of(term))
        {
            [Some([a, b]), _] => (r.get_all(&[a, b, stmt.right()]), 2),
            [_, Some([a, b])] => (r.get_all(&[a, b, stmt.left()]), 0),
            _ => return r.copy(stmt),
        };
        if op == Binary::Sub {
            operands[subtrahend] = r.b.unary(Unary::Neg, operands[subtrahend]);
        }
        let sum = r.b.emit_one(Op::Fma, &operands, r.old.ty(stmt.results[0]));
        r.set(stmt.results[0], sum);
        Ok(())
    }
}

impl Contract<'_> {
    /// Those of a product of floats that the kernel uses just once.
    fn factors_of(&self, term: Value) -> Option<[Value; 2]> {
        let (Op::Binary(Binary::Mul, Math::Fast), &[a, b]) = self.definitions.operation(term)? else {
            return None;
        };
        let is_float = self.definitions.function.ty(term).dtype().is_float();
        (is_float && self.kernel?.count_uses(term) == 1).then_some([a, b])
    }
}
