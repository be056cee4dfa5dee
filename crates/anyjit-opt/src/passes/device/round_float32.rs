//! Rounds float32 division and square roots correctly, on a device whose own may be 3 ULP out.
//!
//! One step of Newton's method brings the device's answer within 1 ULP. Residuals from `fma` are then exact,
//! and choose between it and its neighbours. Tiny operands are scaled up first, or those would underflow.
//! Computing in float64 would not do, because a driver's optimiser narrows that back.

use anyjit_ir::{
    Binary, Builder, Compare, Const, DType, Function, Math, Op, Place, Stmt, Type, Unary, Value,
};

use crate::context::Context;
use crate::rewrite::{Flow, Pass, Rewriter, rewrite};

/// Operands under 2 to this power are tiny.
const TINY: i32 = -70;
const SCALE: i32 = 54;

pub fn round_float32(function: &mut Function, context: &mut Context) {
    if !context.device.rounds_float32 && function.body.any(&|stmt| stmt.op == Op::Region(Place::Device)) {
        *function = rewrite(function, RoundFloat32 { is_in_kernel: false });
    }
}

struct RoundFloat32 {
    is_in_kernel: bool,
}

impl<'f> Pass<'f> for RoundFloat32 {
    fn stmt(r: &mut Rewriter<'f, Self>, stmt: &'f Stmt) -> Flow {
        if stmt.op == Op::Region(Place::Device) {
            r.pass.is_in_kernel = true;
            let flow = r.copy(stmt);
            r.pass.is_in_kernel = false;
            return flow;
        }
        let is_single = matches!(stmt.results[..], [result] if r.old.ty(result) == Type::Scalar(DType::F32));
        if !(r.pass.is_in_kernel && is_single) {
            return r.copy(stmt);
        }
        let result = match stmt.op {
            Op::Binary(Binary::Div, Math::Strict | Math::Reassociate) => {
                let args = r.get_all(&stmt.args);
                quotient(&mut r.b, args[0], args[1])
            }
            Op::Unary(Unary::Sqrt) => {
                let square = r.get(stmt.args[0]);
                root(&mut r.b, square)
            }
            _ => return r.copy(stmt),
        };
        r.set(stmt.results[0], result);
        Ok(())
    }
}

fn quotient(b: &mut Builder, dividend: Value, divisor: Value) -> Value {
    let is_tiny = is_under(b, dividend, TINY);
    let has_room = is_under(b, divisor, 127 - SCALE);
    let is_scaled = b.and(is_tiny, has_room);
    let dividend = scaled_if(b, is_scaled, dividend, SCALE);
    let divisor = scaled_if(b, is_scaled, divisor, SCALE);

    let rough = b.binary(Binary::Div, dividend, divisor);
    let error = residual(b, dividend, rough, divisor);
    let step = b.binary(Binary::Div, error, divisor);
    let near = b.add(rough, step);

    let mut best = near;
    for steps in [-1, 1] {
        let other = neighbour(b, near, steps);
        let [own, others] = [best, other].map(|candidate| {
            let error = residual(b, dividend, candidate, divisor);
            b.unary(Unary::Abs, error)
        });
        let is_better = b.compare(Compare::Lt, others, own);
        best = b.select(is_better, other, best);
    }
    let is_usual = is_finite_and_not_zero(b, near);
    b.select(is_usual, best, rough)
}

/// By Tuckerman's test, `s` is right if the square is above `s * below` and at most `s * above`.
fn root(b: &mut Builder, square: Value) -> Value {
    let is_tiny = is_under(b, square, TINY);
    let square = scaled_if(b, is_tiny, square, SCALE);

    let rough = b.unary(Unary::Sqrt, square);
    let error = residual(b, square, rough, rough);
    let slope = b.add(rough, rough);
    let step = b.binary(Binary::Div, error, slope);
    let near = b.add(rough, step);

    let zero = b.zero(DType::F32);
    let below = neighbour(b, near, -1);
    let above = neighbour(b, near, 1);
    let [is_over_low, is_over_high] = [below, above].map(|other| {
        let error = residual(b, square, near, other);
        b.compare(Compare::Lt, zero, error)
    });
    let best = b.select(is_over_low, near, below);
    let best = b.select(is_over_high, above, best);
    let is_usual = is_finite_and_not_zero(b, near);
    let result = b.select(is_usual, best, rough);
    scaled_if(b, is_tiny, result, -SCALE / 2)
}

/// `whole - x * y`, rounded once.
fn residual(b: &mut Builder, whole: Value, x: Value, y: Value) -> Value {
    let negated = b.unary(Unary::Neg, x);
    b.emit_one(Op::Fma, &[negated, y, whole], Type::Scalar(DType::F32))
}

/// The float that is this many steps further from zero.
fn neighbour(b: &mut Builder, x: Value, steps: i64) -> Value {
    let bits = b.bitcast(x, DType::I32);
    let moved = b.binary_with(Binary::Add, bits, steps);
    b.bitcast(moved, DType::F32)
}

fn power_of_two(b: &mut Builder, exponent: i32) -> Value {
    b.constant(Const::float(DType::F32, 2f64.powi(exponent)))
}

fn is_under(b: &mut Builder, x: Value, exponent: i32) -> Value {
    let size = b.unary(Unary::Abs, x);
    let limit = power_of_two(b, exponent);
    b.compare(Compare::Lt, size, limit)
}

fn scaled_if(b: &mut Builder, condition: Value, x: Value, exponent: i32) -> Value {
    let factor = power_of_two(b, exponent);
    let scaled = b.mul(x, factor);
    b.select(condition, scaled, x)
}

fn is_finite_and_not_zero(b: &mut Builder, x: Value) -> Value {
    let size = b.unary(Unary::Abs, x);
    let zero = b.zero(DType::F32);
    let infinity = b.constant(Const::float(DType::F32, f64::INFINITY));
    let is_positive = b.compare(Compare::Lt, zero, size);
    let is_finite = b.compare(Compare::Lt, size, infinity);
    b.and(is_positive, is_finite)
}
