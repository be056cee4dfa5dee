//! What `promotion="numba"`, `error_model` and `locals` change in the user's own code.
//!
//! Each rule converts operands first, so that the library's NumPy rules then give Numba's result.

use anyjit_ir::{DType, Kind};
use ruff_python_ast::{CmpOp, Operator, UnaryOp};

use crate::arguments::Arguments;
use crate::calls::signatures;
use crate::evaluator::{Evaluate, Evaluator};
use crate::flow::branches;
use crate::form::{ContainerKind, Form, Group, Items};
use crate::language::{operators, raising};
use crate::library;
use crate::numbers::conversion;
use crate::numbers::promotion::promote;
use crate::outcome::Outcome;
use crate::value::{Number, Val};

fn is_whole(dtype: DType) -> bool {
    dtype.kind() <= Kind::Signed
}

/// The type in which Numba applies an operator to two scalars.
fn scalar_type(op: Operator, a: DType, b: DType) -> DType {
    let is_logical = matches!(op, Operator::BitAnd | Operator::BitOr | Operator::BitXor);
    let is_shift = matches!(op, Operator::LShift | Operator::RShift);
    if !is_whole(a) || !is_whole(b) {
        promote((a, false), (b, false)).0
    } else if is_logical && (a, b) == (DType::Bool, DType::Bool) {
        DType::Bool
    } else if op == Operator::Div {
        DType::F64
    } else if a.kind() == Kind::Unsigned && (b.kind() == Kind::Unsigned || is_shift) {
        DType::U64
    } else {
        DType::I64
    }
}

/// Numba hands Python its own scalars, whatever their type was.
pub(crate) fn give_python_numbers(form: &mut Form) {
    match form {
        Form::Number { python, .. } => *python = true,
        Form::Group(Group::Container(ContainerKind::Generator, _), _) => {}
        Form::Group(Group::Container(_, Items::Known { form, declared: false }), _) => {
            give_python_numbers(form)
        }
        Form::Group(_, parts) | Form::Choice(parts) | Form::Union(parts) => {
            parts.iter_mut().for_each(give_python_numbers)
        }
        _ => {}
    }
}

/// Applies an operator, if the function's options give it another meaning than Python's.
pub(crate) fn operate_in_dialect<'a>(
    ev: &mut Evaluator<'a>,
    op: Operator,
    a: &Val<'a>,
    b: &Val<'a>,
) -> Outcome<Option<Val<'a>>> {
    let divides = matches!(op, Operator::Div | Operator::FloorDiv | Operator::Mod);
    let widens = ev.follows_numba();
    let never_raises = ev.options().numpy_errors;
    let applies = widens || never_raises && (divides || op == Operator::Pow);
    if !applies || ev.is_in_library() {
        return Ok(None);
    }
    let (&Val::Number(x), &Val::Number(y)) = (a, b) else {
        let mut operands = [a.clone(), b.clone()];
        if !widens || !type_ufunc_operands(ev, &mut operands, op == Operator::Pow)? {
            return Ok(None);
        }
        let [a, b] = operands;
        return operators::operate_plainly(ev, op, a, b).map(Some);
    };
    let is_python = x.python && y.python;
    let is_constant = [a, b].iter().all(|val| val.as_const(&ev.b).is_some());
    if is_python && !divides && (op != Operator::Pow || is_constant) || !is_python && !widens {
        return Ok(None);
    }
    // Numba's parallel loops always follow NumPy here.
    if divides && !never_raises && !ev.regions.is_inside() {
        let zero = ev.int(0);
        let is_sound = ev.compare(CmpOp::NotEq, b, &zero).and_then(|holds| branches::truth_of(ev, &holds))?;
        raising::check(ev, is_sound, "ZeroDivisionError", "division by zero", &[])?;
    }
    let keeps_base = op == Operator::Pow && is_whole(y.dtype) && x.dtype.is_float();
    let dtype = if keeps_base { x.dtype } else { scalar_type(op, x.dtype, y.dtype) };
    let x = Val::Number(conversion::cast(ev, x, dtype));
    let y = Val::Number(conversion::cast(ev, y, dtype));
    let result = match op {
        Operator::Pow if widens && dtype == DType::I64 => {
            ev.call_library(library::OPERATORS, "whole_power", [x, y])?
        }
        _ => operators::operate_plainly(ev, op, x, y)?,
    };
    Ok(Some(match result {
        Val::Number(number) => Val::Number(Number { python: is_python, ..number }),
        other => other,
    }))
}

/// Converts the operands of an operation on arrays as Numba's choice of a loop does, and says whether
/// they are such. No number is weak, but any integer takes the type of a float beside it.
pub(crate) fn type_ufunc_operands<'a>(
    ev: &mut Evaluator<'a>,
    operands: &mut [Val<'a>],
    is_power: bool,
) -> Outcome<bool> {
    let dtype_of = |val: &Val| match val {
        Val::Number(number) => Some(number.dtype),
        Val::Array(array) => Some(ev.b.dtype(array.value)),
        _ => None,
    };
    let Some(dtypes) = operands.iter().map(dtype_of).collect::<Option<Vec<_>>>() else {
        return Ok(false);
    };
    if !operands.iter().any(|val| matches!(val, Val::Array(_))) {
        return Ok(false);
    }
    let inexact = dtypes.iter().copied().filter(|&dtype| !is_whole(dtype));
    let inexact = inexact.reduce(|a, b| promote((a, false), (b, false)).0);
    // Left weak, a constant exponent is still multiplied out.
    let keeps_exponent = is_power && inexact == Some(dtypes[0]);
    for (at, (operand, dtype)) in operands.iter_mut().zip(dtypes).enumerate() {
        let target = inexact.filter(|_| is_whole(dtype)).unwrap_or(dtype);
        match operand {
            Val::Number(Number { python: true, .. }) if keeps_exponent && at == 1 => {}
            Val::Number(number) => *number = conversion::cast(ev, *number, target),
            _ if promote((dtype, false), (target, false)).0 != target => {
                let arguments = Arguments::of([operand.clone(), Val::DType(target)]);
                *operand = ev.call_named("numpy.ndarray.astype", arguments)?;
            }
            _ => {}
        }
    }
    Ok(true)
}

/// The result of `-`, `+` or `~` on a scalar, where Numba's rules give another than Python's.
///
/// Numba's `~` of a boolean is its `not`. On an integer it works at the integer's own width, and then widens.
pub(crate) fn operate_on_one_in_dialect<'a>(
    ev: &mut Evaluator<'a>,
    op: UnaryOp,
    operand: &Val<'a>,
) -> Outcome<Option<Val<'a>>> {
    let &Val::Number(number) = operand else { return Ok(None) };
    if !ev.follows_numba() {
        return Ok(None);
    }
    if op == UnaryOp::Invert && number.dtype == DType::Bool && number.python {
        return Ok(Some(Val::bool(ev.b.not(number.real))));
    }
    if number.python || !number.dtype.is_integer() {
        return Ok(None);
    }
    let result = operators::operate_on_one_plainly(ev, op, operand.clone())?;
    let result = ev.number(&result)?;
    Ok(Some(Val::Number(conversion::cast(
        ev,
        result,
        scalar_type(Operator::Add, number.dtype, number.dtype),
    ))))
}

/// Whether the function's options may give an operator on scalars another meaning than Python's.
pub(crate) fn has_dialect(ev: &Evaluator) -> bool {
    ev.scopes.depth() > 0 && !ev.is_in_library() && (ev.options().widens || ev.options().numpy_errors)
}

/// The arguments of a call of something built in, as Numba types them.
pub(crate) fn type_arguments<'a>(ev: &mut Evaluator<'a>, callee: &str, arguments: &mut [Val<'a>]) {
    let as_number = |val: &Val| if let Val::Number(number) = val { Some(*number) } else { None };
    let Some(numbers) = arguments.iter().map(as_number).collect::<Option<Vec<_>>>() else { return };
    for (argument, number) in arguments.iter_mut().zip(&numbers) {
        match callee.rsplit_once('.').unwrap_or_default() {
            ("builtins", "range") | (_, "prange") if number.dtype.is_float() => {
                *argument = Val::int(conversion::cast(ev, *number, DType::I64).real);
            }
            ("builtins", "max" | "min") | ("numpy", _) if numbers.iter().any(|other| !other.python) => {
                *argument = Val::Number(Number { python: false, ..*number });
            }
            _ => {}
        }
    }
}

/// A value for the variable of this name, in the type that `locals` gives it.
pub(crate) fn as_declared_local<'a>(ev: &mut Evaluator<'a>, name: &str, val: Val<'a>) -> Outcome<Val<'a>> {
    let frame = ev.frame();
    let options = frame.function.definition.options.as_deref().filter(|_| frame.parent.is_none());
    let declared = options.and_then(|options| options.locals.iter().find(|(key, _)| &**key == name));
    match (declared, &val) {
        (None, _) | (_, Val::Unbound) => Ok(val),
        (_, Val::Union(union)) => ev.with_members(union, &mut |ev, val| as_declared_local(ev, name, val)),
        (Some(&(_, Form::Number { dtype, .. })), &Val::Number(number)) if number.imag.is_none() => {
            Ok(Val::Number(conversion::cast(ev, number, dtype)))
        }
        (Some((_, form)), _) => raising::unwrap(ev, val).and_then(|val| signatures::coerce(ev, val, form)),
    }
}
