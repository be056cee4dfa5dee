//! What `promotion="numba"`, `error_model` and `locals` change in the user's own code.
//!
//! Each rule converts operands first, so that the library's NumPy rules then give Numba's result.

use anyjit_ir::{DType, Kind};
use ruff_python_ast::{CmpOp, Operator, UnaryOp};

use crate::calls::binding::Arguments;
use crate::evaluator::{Evaluator, Outcome};
use crate::numbers::promotion::promote;
use crate::value::{Number, Val};
use crate::{ContainerKind, Form, Group, Items, library};

fn is_whole(dtype: DType) -> bool {
    dtype.kind() <= Kind::Signed
}

/// The type in which Numba applies an operator to two scalars.
fn scalar_type(op: Operator, a: DType, b: DType) -> DType {
    let is_logical = matches!(op, Operator::BitAnd | Operator::BitOr | Operator::BitXor);
    let is_shift = matches!(op, Operator::LShift | Operator::RShift);
    match () {
        _ if !is_whole(a) || !is_whole(b) => promote((a, false), (b, false)).0,
        _ if is_logical && (a, b) == (DType::Bool, DType::Bool) => DType::Bool,
        _ if op == Operator::Div => DType::F64,
        _ if a.kind() == Kind::Unsigned && (b.kind() == Kind::Unsigned || is_shift) => DType::U64,
        _ => DType::I64,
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

impl<'a> Evaluator<'a> {
    /// Whether the code being evaluated is the user's, and asks for Numba's types.
    pub fn follows_numba(&self) -> bool {
        !self.stack.is_empty() && self.options().widens && !self.is_in_library()
    }

    /// Applies an operator, if the function's options give it another meaning than Python's.
    pub fn operate_in_dialect(&mut self, op: Operator, a: &Val<'a>, b: &Val<'a>) -> Outcome<Option<Val<'a>>> {
        let divides = matches!(op, Operator::Div | Operator::FloorDiv | Operator::Mod);
        let (widens, never_raises) = (self.follows_numba(), self.options().numpy_errors);
        let applies = widens || never_raises && (divides || op == Operator::Pow);
        if !applies || self.is_in_library() {
            return Ok(None);
        }
        let (&Val::Number(x), &Val::Number(y)) = (a, b) else {
            let mut operands = [a.clone(), b.clone()];
            if !widens || !self.type_ufunc_operands(&mut operands, op == Operator::Pow)? {
                return Ok(None);
            }
            let [a, b] = operands;
            return self.operate_plainly(op, a, b).map(Some);
        };
        let is_python = x.python && y.python;
        let is_constant = [a, b].iter().all(|val| val.as_const(&self.b).is_some());
        if is_python && !divides && (op != Operator::Pow || is_constant) || !is_python && !widens {
            return Ok(None);
        }
        // Numba's parallel loops always follow NumPy here.
        if divides && !never_raises && self.region.is_none() {
            let zero = self.int(0);
            let is_sound = self.compare(CmpOp::NotEq, b, &zero).and_then(|holds| self.truth(&holds))?;
            self.check(is_sound, "ZeroDivisionError", "division by zero", &[])?;
        }
        let keeps_base = op == Operator::Pow && is_whole(y.dtype) && x.dtype.is_float();
        let dtype = if keeps_base { x.dtype } else { scalar_type(op, x.dtype, y.dtype) };
        let (x, y) = (Val::Number(self.cast(x, dtype)), Val::Number(self.cast(y, dtype)));
        let result = match op {
            Operator::Pow if widens && dtype == DType::I64 => {
                self.call_library(library::OPERATORS, "whole_power", [x, y])?
            }
            _ => self.operate_plainly(op, x, y)?,
        };
        Ok(Some(match result {
            Val::Number(number) => Val::Number(Number { python: is_python, ..number }),
            other => other,
        }))
    }

    /// Converts the operands of an operation on arrays as Numba's choice of a loop does, and says whether
    /// they are such. No number is weak, but any integer takes the type of a float beside it.
    pub fn type_ufunc_operands(&mut self, operands: &mut [Val<'a>], is_power: bool) -> Outcome<bool> {
        let dtype_of = |val: &Val| match val {
            Val::Number(number) => Some(number.dtype),
            Val::Array(array) => Some(self.b.dtype(array.value)),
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
                Val::Number(number) => *number = self.cast(*number, target),
                _ if promote((dtype, false), (target, false)).0 != target => {
                    let arguments = Arguments::of([operand.clone(), Val::DType(target)]);
                    *operand = self.call_named("numpy.ndarray.astype", arguments)?;
                }
                _ => {}
            }
        }
        Ok(true)
    }

    /// The result of `-`, `+` or `~` on a scalar, where Numba's rules give another than Python's.
    ///
    /// Numba's `~` of a boolean is its `not`. On an integer it works at the integer's own width, and then widens.
    pub fn operate_on_one_in_dialect(&mut self, op: UnaryOp, operand: &Val<'a>) -> Outcome<Option<Val<'a>>> {
        let &Val::Number(number) = operand else { return Ok(None) };
        if !self.follows_numba() {
            return Ok(None);
        }
        if op == UnaryOp::Invert && number.dtype == DType::Bool && number.python {
            return Ok(Some(Val::bool(self.b.not(number.real))));
        }
        if number.python || !number.dtype.is_integer() {
            return Ok(None);
        }
        let result = self.operate_on_one_plainly(op, operand.clone())?;
        let result = self.number(&result)?;
        Ok(Some(Val::Number(self.cast(result, scalar_type(Operator::Add, number.dtype, number.dtype)))))
    }

    /// Whether the function's options may give an operator on scalars another meaning than Python's.
    pub fn has_dialect(&self) -> bool {
        !self.stack.is_empty()
            && !self.is_in_library()
            && (self.options().widens || self.options().numpy_errors)
    }

    /// The arguments of a call of something built in, as Numba types them.
    pub fn type_arguments(&mut self, callee: &str, arguments: &mut [Val<'a>]) {
        let as_number = |val: &Val| if let Val::Number(number) = val { Some(*number) } else { None };
        let Some(numbers) = arguments.iter().map(as_number).collect::<Option<Vec<_>>>() else { return };
        for (argument, number) in arguments.iter_mut().zip(&numbers) {
            match callee.rsplit_once('.').unwrap_or_default() {
                ("builtins", "range") | (_, "prange") if number.dtype.is_float() => {
                    *argument = Val::int(self.cast(*number, DType::I64).real);
                }
                ("builtins", "max" | "min") | ("numpy", _) if numbers.iter().any(|other| !other.python) => {
                    *argument = Val::Number(Number { python: false, ..*number });
                }
                _ => {}
            }
        }
    }

    /// A value for the variable of this name, in the type that `locals` gives it.
    pub fn as_declared_local(&mut self, name: &str, val: Val<'a>) -> Outcome<Val<'a>> {
        let frame = self.frame();
        let options = frame.function.definition.options.as_deref().filter(|_| frame.parent.is_none());
        let declared = options.and_then(|options| options.locals.iter().find(|(key, _)| &**key == name));
        match (declared, &val) {
            (None, _) | (_, Val::Unbound) => Ok(val),
            (_, Val::Union(union)) => {
                self.with_members(union, &mut |this, val| this.as_declared_local(name, val))
            }
            (Some(&(_, Form::Number { dtype, .. })), &Val::Number(number)) if number.imag.is_none() => {
                Ok(Val::Number(self.cast(number, dtype)))
            }
            (Some((_, form)), _) => self.unwrap(val).and_then(|val| self.coerce(val, form)),
        }
    }
}
