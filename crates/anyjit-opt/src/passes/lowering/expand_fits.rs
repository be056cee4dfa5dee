//! Spells out the tests for overflow that the target has no flag for: all on a device, and shifts on the host.

use anyjit_ir::{Binary, Builder, Compare, Const, DType, Function, Op, Place, Stmt, Unary, Value};

use crate::rewrite::{Flow, Pass, Rewriter, rewrite};

pub fn expand_fits(function: &mut Function) {
    let is_wanted = |stmt: &Stmt| match stmt.op {
        Op::Region(Place::Device) => stmt.any(&|inner| matches!(inner.op, Op::Fits(_))),
        _ => stmt.op == Op::Fits(Binary::Shl),
    };
    if function.body.any(&is_wanted) {
        *function = rewrite(function, ExpandFits { is_in_kernel: false });
    }
}

struct ExpandFits {
    is_in_kernel: bool,
}

impl<'f> Pass<'f> for ExpandFits {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        match stmt.op {
            Op::Region(Place::Device) => {
                r.pass.is_in_kernel = true;
                let flow = r.copy(stmt);
                r.pass.is_in_kernel = false;
                flow
            }
            Op::Fits(op) if r.pass.is_in_kernel || op == Binary::Shl => {
                let args = r.get_all(&stmt.args);
                let holds = fits(&mut r.b, op, args[0], args[1]);
                r.set(stmt.results[0], holds);
                Ok(())
            }
            _ => r.copy(stmt),
        }
    }
}

fn fits(b: &mut Builder, op: Binary, x: Value, y: Value) -> Value {
    let result = b.binary(op, x, y);
    match op {
        Binary::Shl => {
            let back = b.binary(Binary::Shr, result, y);
            b.compare(Compare::Eq, back, x)
        }
        // A product that has wrapped is at least 2 to the 64 from the true one, which even a `float32` can tell.
        Binary::Mul => {
            let [x, y, wrapped] = [x, y, result].map(|value| b.cast(value, DType::F32));
            let product = b.mul(x, y);
            let difference = b.sub(product, wrapped);
            let distance = b.unary(Unary::Abs, difference);
            let limit = b.constant(Const::int(DType::F32, 1 << 62));
            b.compare(Compare::Lt, distance, limit)
        }
        // A sum is less than its first term just if its second is negative, unless it has wrapped.
        _ => {
            let (sum, term) = if op == Binary::Add { (result, x) } else { (x, result) };
            let is_less = b.compare(Compare::Lt, sum, term);
            let is_negative = b.compare_with(Compare::Lt, y, 0);
            b.compare(Compare::Eq, is_less, is_negative)
        }
    }
}
