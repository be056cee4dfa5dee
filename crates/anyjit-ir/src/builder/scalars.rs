//! Shorthand for the operations on scalars and vectors.

use std::sync::Arc;

use crate::{Binary, Builder, Compare, Const, DType, Math, Op, Service, Type, Unary, Value};

impl Builder {
    pub fn unary(&mut self, op: Unary, a: Value) -> Value {
        self.emit_one(Op::Unary(op), &[a], self.ty(a))
    }

    pub fn not(&mut self, a: Value) -> Value {
        self.unary(Unary::Not, a)
    }

    pub fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        self.emit_one(Op::Binary(op, Math::Strict), &[a, b], self.ty(a))
    }

    /// A binary operation whose right operand is a constant of the left one's type.
    pub fn binary_with(&mut self, op: Binary, a: Value, b: i64) -> Value {
        let b = self.constant(Const::int(self.dtype(a), b.into()));
        self.binary(op, a, b)
    }

    pub fn add(&mut self, a: Value, b: Value) -> Value {
        self.binary(Binary::Add, a, b)
    }

    pub fn sub(&mut self, a: Value, b: Value) -> Value {
        self.binary(Binary::Sub, a, b)
    }

    pub fn mul(&mut self, a: Value, b: Value) -> Value {
        self.binary(Binary::Mul, a, b)
    }

    pub fn and(&mut self, a: Value, b: Value) -> Value {
        self.binary(Binary::And, a, b)
    }

    pub fn or(&mut self, a: Value, b: Value) -> Value {
        self.binary(Binary::Or, a, b)
    }

    pub fn min(&mut self, a: Value, b: Value) -> Value {
        self.binary(Binary::Min, a, b)
    }

    pub fn max(&mut self, a: Value, b: Value) -> Value {
        self.binary(Binary::Max, a, b)
    }

    pub fn at_most(&mut self, a: Value, limit: i64) -> Value {
        self.binary_with(Binary::Min, a, limit)
    }

    pub fn at_least(&mut self, a: Value, limit: i64) -> Value {
        self.binary_with(Binary::Max, a, limit)
    }

    /// Whether all the conditions hold.
    pub fn all_of(&mut self, conditions: impl IntoIterator<Item = Value>) -> Value {
        conditions.into_iter().reduce(|all, next| self.and(all, next)).unwrap_or_else(|| self.bool(true))
    }

    pub fn product(&mut self, factors: &[Value]) -> Value {
        let one = self.int(1);
        factors.iter().fold(one, |product, &factor| self.mul(product, factor))
    }

    /// `a / b` rounded up, for `a >= 0` and `b > 0`.
    pub fn div_ceil(&mut self, a: Value, b: Value) -> Value {
        let bias = self.binary_with(Binary::Add, b, -1);
        let biased = self.add(a, bias);
        self.binary(Binary::Div, biased, b)
    }

    pub fn compare(&mut self, op: Compare, a: Value, b: Value) -> Value {
        self.emit_one(Op::Compare(op), &[a, b], self.ty(a).with_dtype(DType::Bool))
    }

    pub fn fits(&mut self, op: Binary, a: Value, b: Value) -> Value {
        self.emit_one(Op::Fits(op), &[a, b], Type::BOOL)
    }

    pub fn compare_with(&mut self, op: Compare, a: Value, b: i64) -> Value {
        let b = self.constant(Const::int(self.dtype(a), b.into()));
        self.compare(op, a, b)
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.emit_one(Op::Select, &[condition, if_true, if_false], self.ty(if_true))
    }

    pub fn cast(&mut self, value: Value, to: DType) -> Value {
        self.emit_one(Op::Cast, &[value], Type::Scalar(to))
    }

    pub fn bitcast(&mut self, value: Value, to: DType) -> Value {
        self.emit_one(Op::Bitcast, &[value], Type::Scalar(to))
    }

    pub fn stretch(&mut self, index: Value, extent: Value) -> Value {
        self.emit_one(Op::Stretch, &[index, extent], Type::INDEX)
    }

    pub fn service(&mut self, service: Service, args: &[Value]) -> Value {
        self.emit_one(Op::Service(service), args, Type::INDEX)
    }

    /// A vector with one scalar in every lane.
    pub fn splat(&mut self, scalar: Value, lanes: u8) -> Value {
        self.emit_one(Op::Pack, &[scalar], Type::Vector(self.dtype(scalar), lanes))
    }

    pub fn pack(&mut self, scalars: &[Value]) -> Value {
        self.emit_one(Op::Pack, scalars, Type::Vector(self.dtype(scalars[0]), scalars.len() as u8))
    }

    pub fn lane(&mut self, vector: Value, lane: u8) -> Value {
        self.emit_one(Op::Lane(lane), &[vector], Type::Scalar(self.dtype(vector)))
    }

    pub fn shuffle(&mut self, a: Value, b: Value, lanes: impl IntoIterator<Item = u8>) -> Value {
        let lanes: Arc<[u8]> = lanes.into_iter().collect();
        let ty = Type::Vector(self.dtype(a), lanes.len() as u8);
        self.emit_one(Op::Shuffle(lanes), &[a, b], ty)
    }

    pub fn any(&mut self, mask: Value) -> Value {
        self.emit_one(Op::Any, &[mask], Type::BOOL)
    }
}
