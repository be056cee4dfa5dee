//! The operators on real numbers that the library itself is written with.

use anyjit_ir::{Binary, Compare, Const, DType, Interval, Math, Op, Type, Value};

use crate::evaluator::Evaluator;
use crate::numbers::promotion::promote;
use crate::numbers::{conversion, integers, large};
use crate::outcome::Outcome;
use crate::value::{Number, Val};

/// Every integer in here is a `float64`.
const EXACT_IN_FLOAT: Interval = Interval { low: -(1 << 53), high: 1 << 53 };

pub(crate) fn math(ev: &Evaluator) -> Math {
    let frame = ev.frame();
    if frame.function.definition.exact {
        Math::Strict
    } else if frame.options.fastmath {
        Math::Fast
    } else if frame.options.reassociates {
        Math::Reassociate
    } else {
        Math::Strict
    }
}

/// `+`, `-`, `*`, `&`, `|` or `^`.
pub(crate) fn arithmetic<'a>(
    ev: &mut Evaluator<'a>,
    mut op: Binary,
    a: Number,
    b: Number,
) -> Outcome<Val<'a>> {
    let (mut dtype, python) = promote((a.dtype, a.python), (b.dtype, b.python));
    let is_bitwise = matches!(op, Binary::And | Binary::Or | Binary::Xor);
    match (op, dtype) {
        _ if is_bitwise && dtype.is_float() => {
            let [a, b] = [a, b].map(|number| ev.describe(&Val::Number(number)));
            return ev.refuse(
                format!("bitwise operators do not take {a} and {b}"),
                "put comparisons in parentheses",
            );
        }
        (_, DType::Bool) if python && !is_bitwise => dtype = DType::I64,
        (Binary::Add, DType::Bool) => op = Binary::Or,
        (Binary::Mul, DType::Bool) => op = Binary::And,
        (Binary::Sub, DType::Bool) => {
            return ev.refuse("NumPy's booleans cannot be subtracted", "use ^");
        }
        _ if !is_bitwise => note_narrowing(ev, dtype, [a.real, b.real]),
        _ => {}
    }
    let (a, b) = match python {
        true => (conversion::cast(ev, a, dtype), conversion::cast(ev, b, dtype)),
        false => (conversion::adapt(ev, a, dtype)?, conversion::adapt(ev, b, dtype)?),
    };
    let result = ev.b.emit_one(Op::Binary(op, math(ev)), &[a.real, b.real], Type::Scalar(dtype));
    Ok(Val::Number(Number::real(dtype, python, result)))
}

/// Warns where NumPy's narrow arithmetic is likely to surprise someone used to Numba's wide kind.
fn note_narrowing(ev: &mut Evaluator, dtype: DType, operands: [Value; 2]) {
    if ev.is_in_library() || ev.options().widens {
        return;
    }
    let name = dtype.name();
    let what = if operands.iter().any(|operand| ev.narrowed.contains(operand)) {
        format!("this accumulator starts as a Python number but becomes {name}")
    } else if dtype.is_integer() && dtype.bits() < 32 {
        format!("this arithmetic is done in {name}, and wraps")
    } else {
        return;
    };
    let wide = if dtype.is_integer() { "int64" } else { "float64" };
    let message =
        format!("{what}, as in NumPy 2. Convert an operand with np.{wide}(), or pass promotion=\"numba\"");
    ev.found.narrowing.entry(ev.b.loc).or_insert(message);
}

/// Compares two real numbers. Integers compare exactly, whatever their types.
pub(crate) fn compare_numbers(ev: &mut Evaluator, op: Compare, a: Number, b: Number) -> Outcome<Value> {
    if large::is_large(ev, a.real) || large::is_large(ev, b.real) {
        return large::compare_with_large(ev, op, a, b);
    }
    let holds = compare_values(ev, op, a, b)?;
    // A test such as `n > sys.maxsize` folds, and is written to find the very numbers that have overflowed.
    if ev.b.as_const(holds).is_some() && !ev.is_in_library() {
        for number in [a, b].into_iter().filter(|number| number.python && number.dtype.is_integer()) {
            integers::require_exact(ev, number.real)?;
        }
    }
    Ok(holds)
}

fn compare_values(ev: &mut Evaluator, op: Compare, a: Number, b: Number) -> Outcome<Value> {
    let (dtype, python) = promote((a.dtype, a.python), (b.dtype, b.python));
    if a.dtype.is_float() != b.dtype.is_float() && python {
        return Ok(compare_int_with_float(ev, op, a.real, b.real));
    }
    if a.dtype.is_float() || b.dtype.is_float() {
        let a = ev.b.cast(a.real, dtype);
        let b = ev.b.cast(b.real, dtype);
        return Ok(ev.b.compare(op, a, b));
    }
    let holds_both =
        |dtype: &DType| [a, b].iter().all(|number| ev.b.range(number.real).within(dtype.limits()));
    if let Some(dtype) =
        [dtype, DType::I64, DType::U64].iter().filter(|dtype| !dtype.is_float()).find(|d| holds_both(d))
    {
        let a = ev.b.cast(a.real, *dtype);
        let b = ev.b.cast(b.real, *dtype);
        return Ok(compare_in_users_code(ev, op, a, b));
    }
    let is_signed_first = a.dtype.is_signed();
    let is_negative = ev.b.compare_with(Compare::Lt, if is_signed_first { a.real } else { b.real }, 0);
    let a = ev.b.cast(a.real, DType::U64);
    let b = ev.b.cast(b.real, DType::U64);
    let if_negative = ev.b.bool(holds_when_unequal(op, is_signed_first));
    let otherwise = ev.b.compare(op, a, b);
    Ok(ev.b.select(is_negative, if_negative, otherwise))
}

/// The leak check looks at branches that no input can take, so it proves nothing from ranges.
fn compare_in_users_code(ev: &mut Evaluator, op: Compare, a: Value, b: Value) -> Value {
    let is_constant = ev.b.as_const(a).is_some() && ev.b.as_const(b).is_some();
    if ev.request.find_leaks && !is_constant && !ev.is_in_library() {
        return ev.b.compound(Op::Compare(op), &[a, b], Vec::new(), &[Type::BOOL])[0];
    }
    ev.b.compare(op, a, b)
}

/// Python compares the exact values, where NumPy would round the integer first.
fn compare_int_with_float(ev: &mut Evaluator, op: Compare, a: Value, b: Value) -> Value {
    let is_int_first = !ev.b.dtype(a).is_float();
    let (int, float) = if is_int_first { (a, b) } else { (b, a) };
    let x = ev.b.cast(a, DType::F64);
    let y = ev.b.cast(b, DType::F64);
    let rounded = ev.b.compare(op, x, y);
    let is_small = ev.b.as_const(float).is_some_and(|constant| constant.as_f64().abs() < 2f64.powi(53));
    if is_small || ev.b.range(int).within(EXACT_IN_FLOAT) {
        return rounded;
    }
    let dtype = ev.b.dtype(int);
    let beyond = ev.b.constant(Const::float(DType::F64, dtype.limits().high as f64));
    let is_tie = ev.b.compare(Compare::Eq, x, y);
    let is_beyond = ev.b.compare(Compare::Le, beyond, float);
    let a = ev.b.cast(a, dtype);
    let b = ev.b.cast(b, dtype);
    let if_beyond = ev.b.bool(holds_when_unequal(op, is_int_first));
    let exact = ev.b.compare(op, a, b);
    let on_tie = ev.b.select(is_beyond, if_beyond, exact);
    ev.b.select(is_tie, on_tie, rounded)
}

fn holds_when_unequal(op: Compare, is_first_less: bool) -> bool {
    op == Compare::Ne || (op != Compare::Eq && is_first_less)
}
