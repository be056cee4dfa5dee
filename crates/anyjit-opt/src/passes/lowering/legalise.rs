//! Leaves only the atomic operations that the target has: integer addition, compare-and-swap on integers, and
//! on some devices float addition. The others become loops that try again until their swap succeeds.

use anyjit_ir::{
    Atomic, Binary, Compare, DType, Function, Kind, Op, PointerType, Stmt, Structured, Type, Value,
};

use crate::context::Context;
use crate::rewrite::{Flow, Pass, Rewriter, rewrite};

pub fn legalise(function: &mut Function, context: &mut Context) {
    if function.body.any(&|stmt| matches!(stmt.op, Op::Atomic(_))) {
        *function = rewrite(function, Legalise { adds_floats: context.device.float_atomics });
    }
}

struct Legalise {
    /// Whether the target has float addition.
    adds_floats: bool,
}

impl<'f> Pass<'f> for Legalise {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        let Op::Atomic(op) = stmt.op else { return r.copy(stmt) };
        let (args, ty) = (r.get_all(&stmt.args), r.old.ty(stmt.results[0]));
        let Type::Pointer(pointer) = r.b.ty(args[0]) else { unreachable!("the loop level has pointers") };
        if op == Atomic::Combine(Binary::Add) && ty.dtype().is_float() && r.pass.adds_floats {
            return r.copy(stmt);
        }
        let element = DType::of(Kind::Unsigned, ty.dtype().bytes()).expect("each width has an integer");
        let (bits, zero) = (Type::Scalar(element), r.b.int(0));
        let place = [
            r.b.emit_one(Op::Offset, &[args[0], zero], Type::Pointer(PointerType { element, ..pointer })),
            args[1],
        ];
        let operands: Vec<Value> =
            args[2..].iter().map(|&operand| r.b.emit_one(Op::Bitcast, &[operand], bits)).collect();
        let old = if op == Atomic::CompareExchange
            || op == Atomic::Combine(Binary::Add) && !ty.dtype().is_float()
        {
            r.b.emit_one(stmt.op.clone(), &[&place[..], &operands].concat(), bits)
        } else {
            // A plain load would race, so the first try only learns what is there, unless that is 0.
            let guess = r.b.zero(element);
            r.repeat(&[guess], &[bits], |r, done, expected| {
                let old = r.b.emit_one(Op::Bitcast, expected, ty);
                let new = if let Atomic::Combine(op) = op { r.b.binary(op, old, args[2]) } else { args[2] };
                let new = r.b.emit_one(Op::Bitcast, &[new], bits);
                let found = r.b.emit_one(
                    Op::Atomic(Atomic::CompareExchange),
                    &[place[0], place[1], expected[0], new],
                    bits,
                );
                let has_swapped = r.b.compare(Compare::Eq, found, expected[0]);
                r.break_if(has_swapped, done, &[found]);
                vec![found]
            })[0]
        };
        let old = r.b.emit_one(Op::Bitcast, &[old], ty);
        r.set(stmt.results[0], old);
        Ok(())
    }
}
