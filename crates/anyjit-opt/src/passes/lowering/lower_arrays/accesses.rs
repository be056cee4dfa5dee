//! Works out addresses: of an element, and of the two ends of an array's memory.

use anyjit_ir::{Binary, Compare, Op, Stmt, Type, Value, Values};

use super::{LowerArrays, Parts};
use crate::rewrite::Rewriter;

impl<'f> Rewriter<'f, LowerArrays<'_, 'f>> {
    /// A `Read`, a `Write` or an `Atomic`.
    pub(super) fn access(&mut self, stmt: &Stmt, array: &Parts) -> Values {
        let (indices, element) = stmt.args[1..].split_at(array.shape.len());
        let element = self.get_all(element);
        let (pointer, index) = self.place_of(array, indices);
        let ty = Type::Scalar(self.b.dtype(pointer));
        if let Op::Atomic(_) = stmt.op {
            return self.b.emit(stmt.op.clone(), &[&[pointer, index], &element[..]].concat(), &[ty]);
        }
        let mut results = Values::new();
        for part in 0..element.len().max(stmt.results.len()) {
            let at = self.b.binary_with(Binary::Add, index, part as i64);
            match element.get(part) {
                Some(&value) => self.b.effect(Op::Store, &[pointer, at, value]),
                None => results.push(self.b.emit_one(Op::Load, &[pointer, at], ty)),
            }
        }
        results
    }

    /// A pointer and an index for the element at these old indices. Each loop works out its own part of the
    /// address, and the innermost leaves one index for all its accesses.
    fn place_of(&mut self, array: &Parts, indices: &[Value]) -> (Value, Value) {
        let mut terms = Vec::new();
        for (&index, &stride) in indices.iter().zip(&array.strides) {
            self.add_terms(index, stride, &mut terms);
        }
        terms.sort_by_key(|&(depth, _)| depth);
        let (constants, mut terms): (Vec<_>, Vec<_>) =
            terms.into_iter().map(|(_, term)| term).partition(|&term| self.b.as_const(term).is_some());
        let innermost = terms.pop().unwrap_or_else(|| self.b.int(0));
        let index = constants.into_iter().fold(innermost, |sum, term| self.b.add(sum, term));
        let offset = |pointer, term| self.b.emit_one(Op::Offset, &[pointer, term], self.b.ty(pointer));
        (terms.into_iter().fold(array.pointer, offset), index)
    }

    /// Lists an old index times a stride as a sum of terms, each with the depth of its loop.
    fn add_terms(&mut self, index: Value, stride: Value, terms: &mut Vec<(u32, Value)>) {
        let depth = |value: Value| self.pass.depths[value.index()];
        let is_dense = self.b.as_const(stride).is_some();
        match self.pass.definitions.operation(index) {
            Some((Op::Binary(Binary::Add, _), &[a, b]))
                if depth(a) != depth(b) && (is_dense || self.old.constant(b).is_none()) =>
            {
                [a, b].into_iter().for_each(|part| self.add_terms(part, stride, terms));
            }
            _ => {
                let (depth, index) = (depth(index), self.get(index));
                terms.push((depth, self.b.mul(index, stride)));
            }
        }
    }

    /// The addresses of an array's first byte and of the byte after its last. They are equal if it is empty.
    pub(super) fn span_of(&mut self, array: &Parts, old: Value) -> [Value; 2] {
        let (dtype, b) = (self.old.ty(old).dtype(), &mut self.b);
        let mut low = b.int(0);
        let mut high = b.int(dtype.parts() as i64);
        let mut is_empty = b.bool(false);
        for (&extent, &stride) in array.shape.iter().zip(&array.strides) {
            let last = b.binary_with(Binary::Add, extent, -1);
            let is_zero = b.compare_with(Compare::Le, extent, 0);
            let reach = b.mul(last, stride);
            let (back, forth) = (b.at_most(reach, 0), b.at_least(reach, 0));
            (low, high, is_empty) = (b.add(low, back), b.add(high, forth), b.or(is_empty, is_zero));
        }
        let address = b.emit_one(Op::Address, &[array.pointer], Type::INDEX);
        let high = b.select(is_empty, low, high);
        [low, high].map(|offset| {
            let bytes = b.binary_with(Binary::Mul, offset, dtype.part().bytes().into());
            b.add(address, bytes)
        })
    }
}
