//! Integer constants of any size. One beyond 64 bits can be folded, masked, compared and made a float.

use anyjit_ir::{Builder, Compare, Const, DType, Exact, Op, Type, Value};
use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{FromPrimitive, Signed, ToPrimitive, Zero};
use ruff_python_ast::{Expr, Operator, UnaryOp};

use crate::evaluator::{Evaluator, Outcome};
use crate::value::{Number, Val};
use crate::{Group, library};

const MAX_BITS: u64 = 1 << 16;

/// An operator on constants, unless Python raises or gives a float, or the result would be far too large.
pub(crate) fn fold(op: Operator, a: &BigInt, b: &BigInt) -> Option<BigInt> {
    let count = b.to_u32().filter(|&count| u64::from(count) <= MAX_BITS);
    Some(match op {
        Operator::Add => a + b,
        Operator::Sub => a - b,
        Operator::Mult if a.bits() + b.bits() <= 2 * MAX_BITS => a * b,
        Operator::BitAnd => a & b,
        Operator::BitOr => a | b,
        Operator::BitXor => a ^ b,
        Operator::LShift if a.bits() <= MAX_BITS => a << count?,
        Operator::RShift => a >> count?,
        Operator::Pow if a.bits() * u64::from(count?) <= 2 * MAX_BITS => a.pow(count?),
        Operator::FloorDiv if !b.is_zero() => a.div_floor(b),
        Operator::Mod if !b.is_zero() => a.mod_floor(b),
        _ => return None,
    })
}

/// Arithmetic on integer literals alone, which CPython folds too. So `2**64 - 1` never wraps on the way.
pub(crate) fn literal_integer(expr: &Expr) -> Option<BigInt> {
    match expr {
        Expr::NumberLiteral(literal) => {
            let literal = literal.value.as_int()?;
            literal.as_u64().map(BigInt::from).or_else(|| parse(&literal.to_string()))
        }
        Expr::UnaryOp(unary) if unary.op == UnaryOp::USub => Some(-literal_integer(&unary.operand)?),
        Expr::BinOp(binary) => {
            let right = literal_integer(&binary.right)?;
            fold(binary.op, &literal_integer(&binary.left)?, &right)
        }
        _ => None,
    }
}

/// An integer as Python's source spells it.
fn parse(text: &str) -> Option<BigInt> {
    if let Some(magnitude) = text.strip_prefix('-') {
        return Some(-parse(magnitude)?);
    }
    let (digits, radix) = match text.as_bytes() {
        [b'0', b'x' | b'X', digits @ ..] => (digits, 16),
        [b'0', b'o' | b'O', digits @ ..] => (digits, 8),
        [b'0', b'b' | b'B', digits @ ..] => (digits, 2),
        digits => (digits, 10),
    };
    let digits: Vec<u8> = digits.iter().copied().filter(|&digit| digit != b'_').collect();
    BigInt::parse_bytes(&digits, radix)
}

/// The value of a constant of over 64 bits.
pub(crate) fn large_constant(value: Value, b: &Builder) -> Option<BigInt> {
    let (Op::Exact(Exact::Large, _), words) = b.definition(value)? else { return None };
    let bytes = words.iter().filter_map(|&word| b.as_const(word)).flat_map(|word| word.raw().to_le_bytes());
    Some(BigInt::from_signed_bytes_le(&bytes.collect::<Vec<_>>()))
}

/// The floats next to an integer, below and above. They are equal if it is a float too.
fn floats_around(number: &BigInt) -> (f64, f64) {
    let nearest = number.to_f64().unwrap_or(f64::INFINITY).clamp(f64::MIN, f64::MAX);
    let rounded = BigInt::from_f64(nearest).unwrap_or_default();
    let below = if rounded > *number { nearest.next_down() } else { nearest };
    let above = if rounded < *number { nearest.next_up() } else { nearest };
    (below, above)
}

impl<'a> Evaluator<'a> {
    /// The Python `int` with this value.
    pub fn integer(&mut self, number: &BigInt) -> Outcome<Val<'a>> {
        if let Some(signed) = number.to_i64() {
            return Ok(self.int(signed));
        }
        let word = |this: &mut Self, word: u64| this.b.constant(Const::int(DType::U64, word.into()));
        if let Some(unsigned) = number.to_u64() {
            return Ok(Val::Number(Number::real(DType::U64, true, word(self, unsigned))));
        }
        if number.bits() > MAX_BITS {
            return self
                .refuse(format!("this integer has over {MAX_BITS} bits"), "compute it outside the function");
        }
        let word_at = |at: u64| (number >> (64 * at) & BigInt::from(u64::MAX)).to_u64().unwrap_or_default();
        let words: Vec<Value> = (0..=number.bits() / 64).map(|at| word(self, word_at(at))).collect();
        let site = self.overflow_site()?;
        Ok(Val::int(self.b.emit_one(Op::Exact(Exact::Large, site), &words, Type::INDEX)))
    }

    pub fn is_large(&self, value: Value) -> bool {
        matches!(self.b.definition(value), Some((Op::Exact(Exact::Large, _), _)))
    }

    /// The value of an integer that is a constant of any size.
    pub fn integer_constant(&self, number: Number) -> Option<BigInt> {
        large_constant(number.real, &self.b)
            .or_else(|| self.b.as_const(number.real)?.as_int().map(BigInt::from))
    }

    /// The float that is nearest to a large constant, and what that lacks. None is, past the greatest.
    pub fn large_as_floats(&self, number: Number) -> Option<[f64; 2]> {
        let large = self.is_large(number.real).then(|| self.integer_constant(number))??;
        let nearest = large.to_f64()?;
        let rest = large - BigInt::from_f64(nearest)?;
        Some([nearest, rest.to_f64()?])
    }

    /// `int` of a float that is a finite constant.
    pub fn whole_part_of_constant(&mut self, number: Number) -> Outcome<Option<Val<'a>>> {
        let whole =
            self.b.as_const(number.real).and_then(|constant| BigInt::from_f64(constant.as_f64().trunc()));
        whole.map(|whole| self.integer(&whole)).transpose()
    }

    /// Compares two real numbers, of which one or both are large constants.
    pub fn compare_with_large(&mut self, op: Compare, a: Number, b: Number) -> Outcome<Value> {
        let is_first = self.is_large(a.real);
        let (large, other) = if is_first { (a, b) } else { (b, a) };
        let constant = self.integer_constant(large).expect("a large number is a constant");
        if other.dtype.is_float() && !other.python {
            let rounded = self.cast(large, other.dtype).real;
            let (a, b) = if is_first { (rounded, other.real) } else { (other.real, rounded) };
            return Ok(self.b.compare(op, a, b));
        }
        if other.dtype.is_float() {
            let (below, above) = floats_around(&constant);
            let bound = match op {
                Compare::Eq | Compare::Ne if below != above => return Ok(self.b.bool(op == Compare::Ne)),
                _ if (op == Compare::Lt) == is_first => below,
                _ => above,
            };
            let bound = self.b.constant(Const::float(DType::F64, bound));
            let (a, b) = if is_first { (bound, other.real) } else { (other.real, bound) };
            return Ok(self.b.compare(op, a, b));
        }
        // Every integer that fits lies on the same side of it as 0 does.
        let known = self.integer_constant(other);
        if known.is_none() {
            self.require_exact(other.real)?;
        }
        let difference = constant - known.unwrap_or_default();
        let is_less = if is_first { difference.is_negative() } else { difference.is_positive() };
        Ok(self.b.bool(match op {
            Compare::Eq => difference.is_zero(),
            Compare::Ne => !difference.is_zero(),
            Compare::Lt => is_less,
            Compare::Le => is_less || difference.is_zero(),
        }))
    }

    /// Makes numbers of the large integers in a global, which come from Python as text.
    pub fn with_large_integers(&mut self, val: Val<'a>) -> Outcome<Val<'a>> {
        let Val::Group(group, items) = &val else { return Ok(val) };
        if let (Group::Instance(class), [Val::Str(text)]) = (group, &items[..])
            && &*class.name == library::LARGE_INTEGER
        {
            return self.integer(&parse(text).expect("Python has spelled it"));
        }
        let items =
            items.iter().map(|item| self.with_large_integers(item.clone())).collect::<Outcome<Vec<_>>>()?;
        Ok(Val::group(group.clone(), items))
    }
}
