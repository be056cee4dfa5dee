//! Integer constants of any size: reading and folding them.

use anyjit_ir::{Const, DType, Exact, Op, Type, Value};
use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{ToPrimitive, Zero};
use ruff_python_ast::{Expr, Operator, UnaryOp};

use crate::evaluator::Evaluator;
use crate::form::Group;
use crate::language::reports;
use crate::library;
use crate::outcome::Outcome;
use crate::value::queries::large_constant;
use crate::value::{Number, Val};

const MAX_BITS: u64 = 1 << 16;

/// The Python `int` with this value.
pub(crate) fn integer<'a>(ev: &mut Evaluator<'a>, number: &BigInt) -> Outcome<Val<'a>> {
    if let Some(signed) = number.to_i64() {
        return Ok(ev.int(signed));
    }
    let word = |ev: &mut Evaluator<'a>, word: u64| ev.b.constant(Const::int(DType::U64, word.into()));
    if let Some(unsigned) = number.to_u64() {
        return Ok(Val::Number(Number::real(DType::U64, true, word(ev, unsigned))));
    }
    if number.bits() > MAX_BITS {
        return ev
            .refuse(format!("this integer has over {MAX_BITS} bits"), "compute it outside the function");
    }
    let word_at = |at: u64| (number >> (64 * at) & BigInt::from(u64::MAX)).to_u64().unwrap_or_default();
    let words: Vec<Value> = (0..=number.bits() / 64).map(|at| word(ev, word_at(at))).collect();
    let site = reports::overflow_site(ev)?;
    Ok(Val::int(ev.b.emit_one(Op::Exact(Exact::Large, site), &words, Type::INDEX)))
}

/// The value of an integer that is a constant of any size.
pub(crate) fn integer_constant(ev: &Evaluator, number: Number) -> Option<BigInt> {
    large_constant(number.real, &ev.b).or_else(|| ev.b.as_const(number.real)?.as_int().map(BigInt::from))
}

/// Makes numbers of the large integers in a global, which come from Python as text.
pub(crate) fn with_large_integers<'a>(ev: &mut Evaluator<'a>, val: Val<'a>) -> Outcome<Val<'a>> {
    let Val::Group(group, items) = &val else { return Ok(val) };
    if let (Group::Instance(class), [Val::Str(text)]) = (group, &items[..])
        && &*class.name == library::LARGE_INTEGER
    {
        return integer(ev, &parse(text).expect("Python has spelled it"));
    }
    let items =
        items.iter().map(|item| with_large_integers(ev, item.clone())).collect::<Outcome<Vec<_>>>()?;
    Ok(Val::group(group.clone(), items))
}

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
