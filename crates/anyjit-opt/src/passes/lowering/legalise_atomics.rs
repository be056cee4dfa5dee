//! Leaves only the atomic operations that the target has: integer addition, compare-and-swap on integers, and
//! on some devices float addition. The others become loops that try again until their swap succeeds.

use anyjit_ir::{
    Atomic, Binary, Builder, Compare, Const, DType, Exit, Function, Kind, Op, PointerType, Stmt, Structured,
    Type, Unary, Value,
};

use crate::context::Context;
use crate::rewrite::{Flow, Pass, Rewriter, rewrite};

pub fn legalise_atomics(function: &mut Function, context: &mut Context) {
    if function.body.any(&|stmt| matches!(stmt.op, Op::Atomic(_))) {
        *function = rewrite(function, LegaliseAtomics { adds_floats: context.device.float_atomics });
    }
}

struct LegaliseAtomics {
    /// Whether the target has float addition.
    adds_floats: bool,
}

impl<'f> Pass<'f> for LegaliseAtomics {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        let Op::Atomic(op) = stmt.op else { return r.copy(stmt) };
        let dtype = r.old.ty(stmt.results[0]).dtype();
        let adds = op == Atomic::Combine(Binary::Add);
        if adds && dtype == DType::F64 && r.pass.adds_floats {
            return r.copy(stmt);
        }
        // All the rest is done on the element's bits.
        let bits = DType::of(Kind::Unsigned, dtype.bytes()).expect("each width has an integer");
        let args = r.get_all(&stmt.args);
        let Type::Pointer(pointer) = r.b.ty(args[0]) else { unreachable!("the loop level has pointers") };
        let zero = r.b.int(0);
        let pointer = r.b.emit_one(
            Op::Offset,
            &[args[0], zero],
            Type::Pointer(PointerType { element: bits, ..pointer }),
        );
        let place = [pointer, args[1]];
        let operands: Vec<Value> = args[2..].iter().map(|&operand| r.b.bitcast(operand, bits)).collect();
        let old = if op == Atomic::CompareExchange || adds && !dtype.is_float() {
            r.b.emit_one(stmt.op.clone(), &[&place[..], &operands].concat(), Type::Scalar(bits))
        } else if adds && r.pass.adds_floats {
            add_float32(&mut r.b, args[0], place, args[2])
        } else {
            swap_until_done(&mut r.b, op, place, args[2])
        };
        let old = r.b.bitcast(old, dtype);
        r.set(stmt.results[0], old);
        Ok(())
    }
}

/// PTX's own addition flushes subnormals to zero. With an operand of 2 to the -100 or more that cannot show:
/// a subnormal element is lost in the rounding, and the sum is zero or normal.
fn add_float32(b: &mut Builder, floats: Value, place: [Value; 2], operand: Value) -> Value {
    let add = Atomic::Combine(Binary::Add);
    let size = b.unary(Unary::Abs, operand);
    let limit = b.constant(Const::float(DType::F32, 2f64.powi(-100)));
    let is_tiny = b.compare(Compare::Lt, size, limit);
    b.branch(is_tiny, &[Type::Scalar(DType::U32)], |b, is_tiny| {
        if is_tiny {
            return Exit::Yield(vec![swap_until_done(b, add, place, operand)]);
        }
        let old = b.emit_one(Op::Atomic(add), &[floats, place[1], operand], Type::Scalar(DType::F32));
        Exit::Yield(vec![b.bitcast(old, DType::U32)])
    })[0]
}

/// Gives the bits of the old element.
fn swap_until_done(b: &mut Builder, op: Atomic, [pointer, index]: [Value; 2], operand: Value) -> Value {
    let (bits, dtype) = (b.dtype(pointer), b.dtype(operand));
    let updated = |b: &mut Builder, old: Value| {
        let old = b.bitcast(old, dtype);
        let new = if let Atomic::Combine(op) = op { b.binary(op, old, operand) } else { operand };
        b.bitcast(new, bits)
    };
    // A plain load would race, so the first try only learns what is there, unless that is 0.
    let guess = b.zero(bits);
    b.repeat(&[guess], &[Type::Scalar(bits)], |b, done, carried| {
        let expected = carried[0];
        let new = updated(b, expected);
        let swap = Op::Atomic(Atomic::CompareExchange);
        let found = b.emit_one(swap, &[pointer, index, expected, new], Type::Scalar(bits));
        let has_swapped = b.compare(Compare::Eq, found, expected);
        // An update that changes nothing, such as adding zero, need not wait for its turn.
        let wanted = updated(b, found);
        let is_needless = b.compare(Compare::Eq, wanted, found);
        let is_done = b.or(has_swapped, is_needless);
        b.break_if(is_done, done, &[found]);
        vec![found]
    })[0]
}
