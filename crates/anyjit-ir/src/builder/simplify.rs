//! Algebra on scalar operations. Every rule is exact, so floats have hardly any.

use smallvec::SmallVec;

use crate::constant::evaluate;
use crate::{Binary, Builder, Compare, Const, DType, Interval, Math, Op, Type, Unary, Value};

impl Builder {
    /// A simpler value that equals this operation's result, if there is one.
    pub(super) fn simplify(&mut self, op: &Op, args: &[Value], ty: Type) -> Option<Value> {
        let constants: Option<SmallVec<[Const; 3]>> = args.iter().map(|&arg| self.as_const(arg)).collect();
        if let Some(constant) = constants.and_then(|args| evaluate(op, &args, ty.dtype())) {
            return Some(self.constant(constant));
        }
        match (op, args) {
            (Op::Cast | Op::Bitcast, &[a]) if self.ty(a) == ty => Some(a),
            (Op::Cast, &[a]) => self.simplify_cast(a, ty.dtype()),
            (&Op::Unary(op), &[a]) => self.simplify_unary(op, a),
            (&Op::Binary(op, math), &[a, b]) if ty.dtype().is_float() => {
                let is_one = |value| self.as_const(value).is_some_and(|constant| constant.as_f64() == 1.0);
                match op {
                    Binary::Mul | Binary::Div if is_one(b) => Some(a),
                    Binary::Mul if is_one(a) => Some(b),
                    Binary::Div => {
                        let reciprocal = self.exact_reciprocal(b)?;
                        Some(self.emit_one(Op::Binary(Binary::Mul, math), &[a, reciprocal], ty))
                    }
                    _ => None,
                }
            }
            (&Op::Binary(op, Math::Strict), &[a, b]) => self.simplify_integer(op, a, b),
            (&Op::Binary(op, _), &[a, b]) => Some(self.binary(op, a, b)),
            (&Op::Compare(op), &[a, b]) if !self.dtype(a).is_float() => self.simplify_compare(op, a, b),
            (Op::Compare(Compare::Lt), &[a, b]) => {
                let is_zero = self.as_const(b).is_some_and(|constant| constant.as_f64() == 0.0);
                (is_zero && self.is_never_negative(a)).then(|| self.bool(false))
            }
            (&Op::Fits(op), &[a, b]) => self.simplify_fits(op, a, b),
            (Op::Select, &[condition, a, b]) => self.simplify_select(condition, a, b),
            (Op::Libm(_), &[rare, usual, ..]) => (self.decide(rare) == Some(false)).then_some(usual),
            (Op::Broadcast, &[n, m]) => self.simplify_broadcast(n, m),
            (Op::Stretch, &[i, n]) => self.simplify_stretch(i, n),
            (&Op::Index(site), &[i, n]) => self.simplify_index(i, n, site.is_some()),
            (Op::Offset, &[pointer, count]) => {
                (self.as_int(count) == Some(0) && self.ty(pointer) == ty).then_some(pointer)
            }
            _ => None,
        }
    }

    /// Only a power of two has one.
    fn exact_reciprocal(&mut self, divisor: Value) -> Option<Value> {
        let constant = self.as_const(divisor)?;
        let magnitude = constant.as_f64().abs();
        let is_power_of_two = magnitude.to_bits().trailing_zeros() >= f64::MANTISSA_DIGITS - 1;
        let is_moderate = (1e-30..1e30).contains(&magnitude);
        (is_power_of_two && is_moderate)
            .then(|| self.constant(Const::float(constant.dtype, constant.as_f64().recip())))
    }

    fn simplify_cast(&mut self, a: Value, to: DType) -> Option<Value> {
        if to == DType::Bool {
            return Some(self.compare_with(Compare::Ne, a, 0));
        }
        let (Op::Cast, &[inner]) = self.definition(a)? else { return None };
        let (from, through) = (self.dtype(inner), self.dtype(a));
        let lossless = match through {
            DType::F64 => from == DType::F32 && to.is_float(),
            DType::F32 => false,
            _ => !from.is_float() && self.range(inner).within(through.limits()),
        };
        lossless.then(|| self.cast(inner, to))
    }

    fn simplify_unary(&mut self, op: Unary, a: Value) -> Option<Value> {
        if op == Unary::Abs && !self.dtype(a).is_float() && self.range(a).low >= 0 {
            return Some(a);
        }
        match (op, self.definition(a)?) {
            (Unary::Not, (Op::Unary(Unary::Not), &[x])) | (Unary::Neg, (Op::Unary(Unary::Neg), &[x])) => {
                Some(x)
            }
            _ => None,
        }
    }

    /// Splits an integer into a value and a constant that is added to it.
    fn split_offset(&self, value: Value) -> (Value, i128) {
        if let Some((Op::Binary(Binary::Add, _), &[base, offset])) = self.definition(value)
            && let Some(offset) = self.as_const(offset).and_then(Const::as_int)
        {
            return (base, offset);
        }
        (value, 0)
    }

    fn add_offset(&mut self, value: Value, offset: i128) -> Value {
        let offset = self.constant(Const::int(self.dtype(value), offset));
        self.add(value, offset)
    }

    fn simplify_integer(&mut self, op: Binary, a: Value, b: Value) -> Option<Value> {
        use Binary::*;
        let dtype = self.dtype(a);
        let commutes = matches!(op, Add | Mul | And | Or | Xor | Min | Max);
        let rank = |value| (self.as_const(value).is_some(), value);
        if commutes && rank(a) > rank(b) {
            return Some(self.binary(op, b, a));
        }
        let right = self.as_const(b).and_then(Const::as_int);
        let all_ones = if dtype.is_signed() { -1 } else { dtype.limits().high };
        let (a_base, a_offset) = self.split_offset(a);
        let (b_base, b_offset) = self.split_offset(b);
        Some(match (op, right) {
            (Add | Sub | Or | Xor | Shl | Shr, Some(0)) | (Mul | Div, Some(1)) => a,
            (Mul | And, Some(0)) => b,
            (Rem, Some(1)) => self.zero(dtype),
            (And, Some(mask)) if mask == all_ones => a,
            (Or, Some(mask)) if mask == all_ones => b,
            (Sub, Some(offset)) => self.add_offset(a, -offset),
            (Add, Some(offset)) if a_offset != 0 => self.add_offset(a_base, a_offset + offset),
            (Sub | Xor, _) if a == b => self.zero(dtype),
            (And | Or | Min | Max, _) if a == b => a,
            // Constants move outwards, so that `(i + 1) + j` and `(i + j) + 1` are one value.
            (Add | Sub, None) if a_offset != 0 || b_offset != 0 => {
                let base = self.binary(op, a_base, b_base);
                self.add_offset(base, if op == Add { a_offset + b_offset } else { a_offset - b_offset })
            }
            (Sub, None) => match self.definition(a)? {
                (Op::Binary(Add, _), &[kept, taken] | &[taken, kept]) if taken == b => kept,
                _ => return None,
            },
            (Min, _) => self.in_order(a, b)?.0,
            (Max, _) => self.in_order(a, b)?.1,
            _ => return None,
        })
    }

    /// The lesser of two integers and then the greater, if that is known.
    fn in_order(&self, a: Value, b: Value) -> Option<(Value, Value)> {
        let is_index_below = |value: Value, stop: Value| {
            let (base, offset) = self.split_offset(value);
            offset <= 1 && self.stop_of(base) == Some(stop)
        };
        let orders = [(a, b), (b, a)];
        for (first, second) in orders {
            if self.range(first).high <= self.range(second).low {
                return Some((first, second));
            }
        }
        for (first, second) in orders {
            if is_index_below(first, second) {
                return Some((first, second));
            }
        }
        Some(if self.exact_difference(a, b)? < 0 { (a, b) } else { (b, a) })
    }

    /// `a - b` when both are one value plus constants, and neither sum wraps.
    fn exact_difference(&self, a: Value, b: Value) -> Option<i128> {
        let (base, a_offset) = self.split_offset(a);
        let (other, b_offset) = self.split_offset(b);
        let Interval { low, high } = self.range(base);
        let limits = self.dtype(a).limits();
        let fits = |offset: i128| Interval { low: low + offset, high: high + offset }.within(limits);
        (base == other && fits(a_offset) && fits(b_offset)).then_some(a_offset - b_offset)
    }

    fn simplify_compare(&mut self, op: Compare, a: Value, b: Value) -> Option<Value> {
        let (x, y) = (self.range(a), self.range(b));
        let difference = match self.exact_difference(a, b) {
            Some(exact) => Interval { low: exact, high: exact },
            None if self.stop_of(a) == Some(b) => Interval { low: x.low - y.high, high: -1 },
            None => Interval { low: x.low - y.high, high: x.high - y.low },
        };
        let truth = match op {
            Compare::Eq | Compare::Ne if !difference.contains(0) => op == Compare::Ne,
            Compare::Eq | Compare::Ne if difference.low == difference.high => op == Compare::Eq,
            Compare::Lt if difference.high < 0 || difference.low >= 0 => difference.high < 0,
            Compare::Le if difference.high <= 0 || difference.low > 0 => difference.high <= 0,
            Compare::Ne if self.dtype(a) == DType::Bool && self.as_int(b) == Some(0) => return Some(a),
            _ => return None,
        };
        Some(self.bool(truth))
    }

    fn simplify_fits(&mut self, op: Binary, a: Value, b: Value) -> Option<Value> {
        let result = Interval::of_binary(op, DType::I64, self.range(a), self.range(b))?;
        let limits = DType::I64.limits();
        let never_fits = result.high < limits.low || result.low > limits.high;
        (result.within(limits) || never_fits).then(|| self.bool(!never_fits))
    }

    fn simplify_select(&mut self, condition: Value, a: Value, b: Value) -> Option<Value> {
        if let Some(truth) = self.decide(condition).or((a == b).then_some(true)) {
            return Some(if truth { a } else { b });
        }
        if self.ty(a) != Type::BOOL {
            return None;
        }
        if a == condition || self.as_int(a) == Some(1) {
            return Some(self.or(condition, b));
        }
        (b == condition || self.as_int(b) == Some(0)).then(|| self.and(condition, a))
    }

    /// Whether the extent `part` is known to be 1 or to equal `whole`.
    pub fn broadcasts_into(&self, part: Value, whole: Value) -> bool {
        if part == whole || self.as_int(part) == Some(1) {
            return true;
        }
        let (mut have, mut pending) = (vec![whole], 0);
        while let Some(&extent) = have.get(pending) {
            if let Some((Op::Broadcast, operands)) = self.definition(extent) {
                let new: Vec<Value> = operands.iter().copied().filter(|o| !have.contains(o)).collect();
                have.extend(new);
            }
            pending += 1;
        }
        let mut wanted = vec![part];
        while let Some(extent) = wanted.pop() {
            match self.definition(extent) {
                _ if have.contains(&extent) => {}
                Some((Op::Broadcast, operands)) => wanted.extend(operands),
                _ => return false,
            }
        }
        true
    }

    fn simplify_broadcast(&mut self, n: Value, m: Value) -> Option<Value> {
        [(n, m), (m, n)]
            .into_iter()
            .find(|&(whole, part)| !self.range(whole).contains(1) || self.broadcasts_into(part, whole))
            .map(|(whole, _)| whole)
    }

    fn simplify_stretch(&mut self, i: Value, n: Value) -> Option<Value> {
        if self.range(n).high <= 1 {
            return Some(self.int(0));
        }
        if self.as_int(i) == Some(0) || !self.range(n).contains(1) || self.stop_of(i) == Some(n) {
            return Some(i);
        }
        // Fused operands reach one leaf by many paths; this gives every path the same index.
        let (Op::Stretch, &[outer, whole]) = self.definition(i)? else { return None };
        self.broadcasts_into(n, whole).then(|| self.emit_one(Op::Stretch, &[outer, n], Type::INDEX))
    }

    fn simplify_index(&mut self, i: Value, n: Value, checked: bool) -> Option<Value> {
        let (index, shortest) = (self.range(i), self.range(n).low);
        if index.low >= 0
            && (!checked || index.high < shortest || self.stop_of(i) == Some(n) || self.is_known_below(i, n))
        {
            return Some(i);
        }
        (index.high < 0 && (!checked || index.low >= -shortest)).then(|| self.add(i, n))
    }
}
