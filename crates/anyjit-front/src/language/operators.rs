//! Arithmetic operators. Those on real numbers, tuples and strings are built in; the rest are `operator`'s calls.

use anyjit_ir::{Binary, DType, Unary};
use ruff_python_ast::{CmpOp, Operator, UnaryOp};

use crate::arguments::Arguments;
use crate::calls::{entries, overrides, tables};
use crate::evaluator::{Evaluate, Evaluator};
use crate::flow::branches;
use crate::form::Group;
use crate::language::float_errors;
use crate::language::strings::concatenate;
use crate::language::{raising, special};
use crate::numbers::integers::{self, python_integer};
use crate::numbers::promotion::promote;
use crate::numbers::{arithmetic, conversion, dialect};
use crate::outcome::Outcome;
use crate::unions::{reductions, signedness, splitting};
use crate::value::{Number, Val};
use crate::world::Object;
use crate::{library, limits};

/// A constant string that is repeated more often is made at run time.
const MAX_REPEATS: i128 = 200;

const OPERATORS: [Operator; 13] = {
    use Operator::*;
    [Add, Sub, Mult, BitAnd, BitOr, BitXor, MatMult, Div, FloorDiv, Mod, Pow, LShift, RShift]
};

const COMPARISONS: [(&str, CmpOp); 6] = [
    ("eq", CmpOp::Eq),
    ("ne", CmpOp::NotEq),
    ("lt", CmpOp::Lt),
    ("le", CmpOp::LtE),
    ("gt", CmpOp::Gt),
    ("ge", CmpOp::GtE),
];

/// Its name in `operator`, and if it is built in for real numbers, its operation and its ufunc.
fn describe(op: Operator) -> (&'static str, Option<(Binary, &'static str)>) {
    match op {
        Operator::Add => ("add", Some((Binary::Add, "numpy.add"))),
        Operator::Sub => ("sub", Some((Binary::Sub, "numpy.subtract"))),
        Operator::Mult => ("mul", Some((Binary::Mul, "numpy.multiply"))),
        Operator::BitAnd => ("and_", Some((Binary::And, "numpy.bitwise_and"))),
        Operator::BitOr => ("or_", Some((Binary::Or, "numpy.bitwise_or"))),
        Operator::BitXor => ("xor", Some((Binary::Xor, "numpy.bitwise_xor"))),
        Operator::MatMult => ("matmul", None),
        Operator::Div => ("truediv", None),
        Operator::FloorDiv => ("floordiv", None),
        Operator::Mod => ("mod", None),
        Operator::Pow => ("pow", None),
        Operator::LShift => ("lshift", None),
        Operator::RShift => ("rshift", None),
    }
}

/// The function that an operator stands for.
pub(crate) fn function_of(op: Operator) -> String {
    format!("operator.{}", describe(op).0)
}

pub(crate) fn in_place_function_of(op: Operator) -> String {
    format!("operator.i{}", describe(op).0.trim_end_matches('_'))
}

pub(crate) fn unary_function_of(op: UnaryOp) -> &'static str {
    match op {
        UnaryOp::USub => "operator.neg",
        UnaryOp::UAdd => "operator.pos",
        UnaryOp::Invert => "operator.invert",
        UnaryOp::Not => "operator.not_",
    }
}

pub(crate) fn real(val: &Val) -> Option<Number> {
    if let Val::Number(number @ Number { imag: None, .. }) = val { Some(*number) } else { None }
}

pub(crate) fn is_text(val: &Val) -> bool {
    matches!(val, Val::Str(_) | Val::Group(Group::Text, _))
}

fn is_class_union(val: &Val) -> bool {
    match val {
        Val::Object(class) => class.kind != crate::ObjectKind::Instance,
        Val::Group(Group::Tuple, parts) => parts.len() == 2 && parts.iter().all(is_class_union),
        _ => val.same(&Val::None),
    }
}

pub(crate) fn is_numeric(val: &Val) -> bool {
    matches!(val, Val::Number(_) | Val::Array(_) | Val::Union(_))
}

/// Whether an operator is applied to each member of a union. A record's own method takes it as it is.
pub(crate) fn must_split(a: &Val, b: &Val) -> bool {
    (a.is_union() || b.is_union()) && !a.is_user_record() && !b.is_user_record()
}

pub(crate) fn operate<'a>(ev: &mut Evaluator<'a>, op: Operator, a: Val<'a>, b: Val<'a>) -> Outcome<Val<'a>> {
    if must_split(&a, &b) {
        if let Some(accumulator) = reduction_step(ev, op, &a, &b)? {
            return Ok(accumulator);
        }
        if let Some([a, b]) = signedness::as_signed_operands(ev, op, [&a, &b])? {
            return operate(ev, op, a, b);
        }
        return splitting::split_pair(ev, a, b, &mut |ev, a, b| operate(ev, op, a, b));
    }
    if let Some(result) = float_errors::checked_operator(ev, &function_of(op), [&a, &b])? {
        return Ok(result);
    }
    if let Some(result) = overrides::override_syntax(ev, &function_of(op), [&a, &b])? {
        return Ok(result);
    }
    if op == Operator::MatMult
        && is_numeric(&a)
        && let Some(result) = overrides::override_syntax(ev, "numpy.matmul", [&a, &b])?
    {
        return Ok(result);
    }
    if let (Some(x), Some(y)) = (python_integer(&a), python_integer(&b))
        && integers::needs_exact(ev, &[x, y])
        && let Some(result) = integers::operate_exactly(ev, op, x, y)?
    {
        return Ok(result);
    }
    match dialect::operate_in_dialect(ev, op, &a, &b)? {
        Some(result) => Ok(result),
        None => operate_plainly(ev, op, a, b),
    }
}

fn reduction_step<'a>(
    ev: &mut Evaluator<'a>,
    op: Operator,
    a: &Val<'a>,
    b: &Val<'a>,
) -> Outcome<Option<Val<'a>>> {
    let (Some((native, ufunc)), true) = (describe(op).1, ev.regions.is_inside()) else { return Ok(None) };
    for name in [&function_of(op), &in_place_function_of(op), ufunc] {
        if entries::is_overridden(ev, name)? {
            return Ok(None);
        }
    }
    reductions::reduce_views(ev, native, a, b)
}

pub(crate) fn operate_plainly<'a>(
    ev: &mut Evaluator<'a>,
    op: Operator,
    a: Val<'a>,
    b: Val<'a>,
) -> Outcome<Val<'a>> {
    let (a, b) = (a.beside(&b), b.beside(&a));
    let (name, native) = describe(op);
    if a.is_user_record() || b.is_user_record() {
        let name = name.trim_end_matches('_');
        if let Some(result) =
            special::operate_specially(ev, &format!("__{name}__"), &format!("__r{name}__"), &a, &b)?
        {
            return Ok(result);
        }
    }
    let name = function_of(op);
    if let (Some((native, ufunc)), Some(a), Some(b)) = (native, real(&a), real(&b))
        && (a.python && b.python || !entries::is_overridden(ev, ufunc)?)
    {
        return arithmetic::arithmetic(ev, native, a, b);
    }
    match (op, &a, &b) {
        (Operator::Mod, _, _) if a.is_instance("builtins.str") => {
            ev.call_library(library::FORMATTING, "interpolate", [a, b])
        }
        _ if a.is_array_stand_in() || b.is_array_stand_in() => ev.call_named(&name, [a, b]),
        _ if [&a, &b].iter().any(|val| val.as_handle().is_some())
            && ![&a, &b].iter().any(|val| matches!(val, Val::Array(_))) =>
        {
            ev.call_library(library::CONTAINERS, "operate", [Val::str(op.as_str()), a, b])
        }
        (Operator::Add, Val::Group(Group::FlatList, _), other)
        | (Operator::Add, other, Val::Group(Group::FlatList, _))
            if other.as_list().is_some() =>
        {
            ev.call_library(library::LISTS, "joined", [a, b])
        }
        (Operator::Mult, list, count @ Val::Number(_)) | (Operator::Mult, count @ Val::Number(_), list)
            if list.as_list().is_some()
                && (list.items().is_none()
                    || count.as_const(&ev.b).is_none_or(|count| count.as_f64() > 64.0)) =>
        {
            ev.call_library(library::LISTS, "repeated", [list.clone(), count.clone()])
        }
        _ if a.is_record() || b.is_record() => ev.call_named(&name, [a, b]),
        // A union of classes is used as a tuple of them is.
        (Operator::BitOr, _, _) if is_class_union(&a) && is_class_union(&b) => Ok(Val::tuple([a, b])),
        (Operator::Add, _, _) if is_text(&a) && is_text(&b) => Ok(concatenate(vec![a, b])),
        (Operator::Mult, Val::Str(text), count) | (Operator::Mult, count, Val::Str(text))
            if let Some(count @ 0..=MAX_REPEATS) = count.as_const(&ev.b).and_then(|count| count.as_int()) =>
        {
            Ok(Val::str(&text.repeat(count as usize)))
        }
        (Operator::Add | Operator::Mult, _, _)
            if [&a, &b].iter().any(|val| val.is_run_time_text() || is_text(val))
                && ![&a, &b].iter().any(|val| matches!(val, Val::Array(_))) =>
        {
            ev.call_library(library::TEXT, "operate", [Val::str(op.as_str()), a, b])
        }
        (Operator::Add, Val::Group(group @ (Group::Tuple | Group::List), x), Val::Group(other, y))
            if group == other =>
        {
            Ok(Val::group(group.clone(), x.iter().chain(y.iter()).cloned()))
        }
        (Operator::Mult, Val::Group(group @ (Group::Tuple | Group::List), items), count @ Val::Number(_))
        | (Operator::Mult, count @ Val::Number(_), Val::Group(group @ (Group::Tuple | Group::List), items)) =>
        {
            conversion::check_has_index(ev, count)?;
            let count = conversion::known_int(ev, count)?.max(0) as usize;
            limits::check_unrolled(ev, count.saturating_mul(items.len()))?;
            Ok(Val::group(group.clone(), items.iter().cycle().take(count * items.len()).cloned()))
        }
        _ if is_numeric(&a) && is_numeric(&b) || [&a, &b].iter().any(|val| matches!(val, Val::Array(_))) => {
            ev.call_named(&name, [a, b])
        }
        _ => refuse_operands(ev, op.as_str(), &a, &b),
    }
}

/// A call of `operator.add` or its kin with a tuple, a record or anything else that is not NumPy's. The library's
/// entries are for numbers and arrays, so this is the syntax that the function stands for.
pub(crate) fn call_as_operator<'a>(
    ev: &mut Evaluator<'a>,
    callee: &Object,
    arguments: &Arguments<'a>,
) -> Outcome<Option<Val<'a>>> {
    let (Some(name), [a, b]) = (callee.name.strip_prefix("operator."), &arguments.positional[..]) else {
        return Ok(None);
    };
    let is_plain = is_numeric(a) && is_numeric(b) || [a, b].iter().any(|val| matches!(val, Val::Array(_)));
    if is_plain || !arguments.keywords.is_empty() {
        return Ok(None);
    }
    if let Some(result) = overrides::call_users_override(ev, callee, arguments)? {
        return Ok(Some(result));
    }
    if let Some(&(_, op)) = COMPARISONS.iter().find(|(own, _)| *own == name) {
        return ev.compare(op, a, b).map(Some);
    }
    for op in OPERATORS {
        let own = describe(op).0;
        let is_in_place = name.strip_prefix('i') == Some(own.trim_end_matches('_'));
        if is_in_place || name == own {
            let a = raising::unwrap(ev, a.clone())?;
            let b = raising::unwrap(ev, b.clone())?;
            return if is_in_place { operate_in_place(ev, op, a, b) } else { operate(ev, op, a, b) }
                .map(Some);
        }
    }
    Ok(None)
}

/// A call of `operator.add`, `abs` or their kin on Python's integers. Even the library makes one only on the
/// user's behalf, so it is exact.
pub(crate) fn call_on_integers<'a>(
    ev: &mut Evaluator<'a>,
    callee: &Object,
    arguments: &Arguments<'a>,
) -> Outcome<Option<Val<'a>>> {
    let name = &*callee.name;
    if !name.starts_with("operator.") && name != "builtins.abs" || !arguments.keywords.is_empty() {
        return Ok(None);
    }
    let Some(numbers) = arguments.all().map(python_integer).collect::<Option<Vec<_>>>() else {
        return Ok(None);
    };
    if ev.options().wraps && !integers::needs_exact(ev, &numbers)
        || tables::is_covered(ev, callee, arguments)?
    {
        return Ok(None);
    }
    match (name, &numbers[..]) {
        ("builtins.abs" | "operator.abs", &[a]) => integers::exact_magnitude(ev, a).map(Some),
        ("operator.neg", &[a]) => integers::operate_on_one_exactly(ev, UnaryOp::USub, a),
        ("operator.invert" | "operator.inv", &[a]) => {
            integers::operate_on_one_exactly(ev, UnaryOp::Invert, a)
        }
        (_, &[a, b]) => {
            let is_named = |op: &Operator| name == function_of(*op) || name == in_place_function_of(*op);
            OPERATORS
                .into_iter()
                .find(is_named)
                .map_or(Ok(None), |op| integers::operate_exactly(ev, op, a, b))
        }
        _ => Ok(None),
    }
}

/// A call that is written as `operator.truediv(a, b)` or its kin, where the options change what `a / b` means.
pub(crate) fn call_in_dialect<'a>(
    ev: &mut Evaluator<'a>,
    callee: &Val<'a>,
    arguments: &Arguments<'a>,
) -> Outcome<Option<Val<'a>>> {
    let Val::Object(callee) = callee else { return Ok(None) };
    if !dialect::has_dialect(ev) || !arguments.keywords.is_empty() || !arguments.all().all(is_numeric) {
        return Ok(None);
    }
    let name = if &*callee.name == "operator.inv" { "operator.invert" } else { &*callee.name };
    if !name.starts_with("operator.") || entries::is_overridden(ev, &callee.name)? {
        return Ok(None);
    }
    match &arguments.positional[..] {
        [a] => {
            for op in [UnaryOp::USub, UnaryOp::UAdd, UnaryOp::Invert] {
                if name == unary_function_of(op) {
                    return operate_on_one(ev, op, a.clone()).map(Some);
                }
            }
        }
        [a, b] => {
            for op in OPERATORS {
                if name == function_of(op) {
                    return operate(ev, op, a.clone(), b.clone()).map(Some);
                }
                if name == in_place_function_of(op) {
                    return operate_in_place(ev, op, a.clone(), b.clone()).map(Some);
                }
            }
        }
        _ => {}
    }
    Ok(None)
}

pub(crate) fn refuse_operands<'a, T>(ev: &Evaluator<'a>, op: &str, a: &Val<'a>, b: &Val<'a>) -> Outcome<T> {
    let cause = format!("`{op}` is not supported between {} and {}", ev.describe(a), ev.describe(b));
    ev.refuse(cause, if is_text(a) { "build text with an f-string" } else { "use numbers or arrays" })
}

pub(crate) fn operate_in_place<'a>(
    ev: &mut Evaluator<'a>,
    op: Operator,
    a: Val<'a>,
    b: Val<'a>,
) -> Outcome<Val<'a>> {
    if must_split(&a, &b) && is_numeric(&a) {
        if let Some(accumulator) = reduction_step(ev, op, &a, &b)? {
            return Ok(accumulator);
        }
        if let Some([a, b]) = signedness::as_signed_operands(ev, op, [&a, &b])? {
            return operate_in_place(ev, op, a, b);
        }
        return splitting::split_pair(ev, a, b, &mut |ev, a, b| operate_in_place(ev, op, a, b));
    }
    let function = in_place_function_of(op);
    if let Some(result) = float_errors::checked_operator(ev, &function, [&a, &b])? {
        return Ok(result);
    }
    if let Some(result) = overrides::override_syntax(ev, &function, [&a, &b])? {
        return Ok(result);
    }
    let name = describe(op).0.trim_end_matches('_');
    match a {
        _ if a.is_array_stand_in() || matches!(a, Val::Array(_)) && b.is_array_stand_in() => {
            ev.call_named(&function, [a, b])
        }
        Val::Array(_) if ev.follows_numba() && op != Operator::MatMult => {
            let result = operate(ev, op, a.clone(), b)?;
            ev.call_library(library::OPERATORS, "overwrite", [a, result])
        }
        Val::Array(_) => ev.call_named(&function, [a, b]),
        _ if a.as_unboxed().is_some() || a.as_handle().is_some() => {
            ev.call_library(library::CONTAINERS, "update", [Val::str(op.as_str()), a.clone(), b]).map(|_| a)
        }
        _ if a.is_user_record()
            && let Some(result) = special::call_special(ev, &format!("__i{name}__"), [&a, &b])? =>
        {
            Ok(result)
        }
        _ => operate(ev, op, a, b),
    }
}

pub(crate) fn operate_on_one<'a>(ev: &mut Evaluator<'a>, op: UnaryOp, a: Val<'a>) -> Outcome<Val<'a>> {
    if let Val::Union(union) = &a {
        return ev.with_members(union, &mut |ev, a| operate_on_one(ev, op, a));
    }
    let name = unary_function_of(op);
    if let Some(result) = overrides::override_syntax(ev, name, [&a])? {
        return Ok(result);
    }
    if op == UnaryOp::Invert
        && let Some(result) = overrides::override_syntax(ev, "operator.inv", [&a])?
    {
        return Ok(result);
    }
    if op == UnaryOp::Not {
        let truth = branches::truth_of(ev, &a)?;
        return Ok(Val::bool(ev.b.not(truth)));
    }
    if let Some(x) = python_integer(&a)
        && x.dtype != DType::Bool
        && integers::needs_exact(ev, &[x])
        && let Some(result) = integers::operate_on_one_exactly(ev, op, x)?
    {
        return Ok(result);
    }
    match dialect::operate_on_one_in_dialect(ev, op, &a)? {
        Some(result) => Ok(result),
        None => operate_on_one_plainly(ev, op, a),
    }
}

pub(crate) fn operate_on_one_plainly<'a>(
    ev: &mut Evaluator<'a>,
    op: UnaryOp,
    a: Val<'a>,
) -> Outcome<Val<'a>> {
    let name = unary_function_of(op);
    let (native, ufunc) = match op {
        UnaryOp::USub => (Some(Unary::Neg), "numpy.negative"),
        UnaryOp::Invert => (Some(Unary::Not), "numpy.invert"),
        _ => (None, "numpy.positive"),
    };
    if a.is_user_record()
        && let Some(result) = special::call_special(ev, &format!("__{}__", &name["operator.".len()..]), [&a])?
    {
        return Ok(result);
    }
    match (native, real(&a)) {
        (Some(Unary::Not), Some(number)) if number.dtype.is_float() => {}
        (Some(Unary::Neg), Some(Number { dtype: DType::Bool, python: false, .. })) => {}
        (Some(native), Some(Number { dtype, python, real, .. }))
            if python || !entries::is_overridden(ev, ufunc)? =>
        {
            let dtype = if python { promote((dtype, true), (DType::I64, true)).0 } else { dtype };
            let operand = ev.b.cast(real, dtype);
            return Ok(Val::Number(Number::real(dtype, python, ev.b.unary(native, operand))));
        }
        _ => {}
    }
    ev.call_named(name, [a])
}
