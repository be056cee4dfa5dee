"""`np.errstate`, and the tests behind its `"raise"`.

The processor's flags would also show what a vectorised or speculated instruction did. So errors are found
from values: an infinity from finite operands, a NaN from numbers, and a result that has lost its digits.
"""

import dataclasses
import operator
from typing import Any

import numpy as np

from anyjit._compiler._options import FLOAT_ERRORS
from anyjit.lib import primitives as p
from anyjit.lib.operands import INT64, is_array, is_number, kind
from anyjit.lib.outside.error_settings import Settings, in_force
from anyjit.lib.table import at_compile_time, override

DIVIDE, OVER, UNDER, INVALID = FLOAT_ERRORS.values()
_OPERATORS = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "truediv": np.divide, "pow": np.power}
_OPERATORS |= {"floordiv": np.floor_divide, "mod": np.remainder}
# For those that have a pole, the operand and its value there. Any other infinity is an overflow.
_POLES = {np.divide: (1, 0), np.floor_divide: (1, 0), np.log1p: (0, -1), np.arctanh: (0, 1)}
_POLES |= dict.fromkeys([np.power, np.float_power, np.reciprocal, np.log, np.log2, np.log10], (0, 0))
_MAY_UNDERFLOW = (np.multiply, np.divide, np.exp, np.exp2, np.power, np.float_power, np.square, np.reciprocal)
# What NumPy's message calls each function of whole arrays.
_WHOLE = dict.fromkeys(
    ["sum", "prod", "mean", "var", "std", "nansum", "nanprod", "trace", "reduce"], "reduce"
)
_WHOLE |= dict.fromkeys(["cumsum", "cumprod", "accumulate"], "accumulate")
_WHOLE |= {
    "matmul": "matmul",
    "imatmul": "matmul",
    "dot": "dot",
    "norm": "dot",
    "outer": "multiply",
    "astype": "cast",
}


@dataclasses.dataclass
class ErrorState:
    """The bits of the errors that it raises, ignores and warns of. The compiler knows this class."""

    raised: Any
    ignored: Any
    warned: Any


@override(np.errstate)
def error_state(*, all=None, divide=None, over=None, under=None, invalid=None):
    if p.sets_float_errors() and not p.in_region():
        return Settings((all, divide, over, under, invalid), p.alloc((), INT64))
    raised, ignored, warned = 0, 0, 0
    for bit, own in (DIVIDE, divide), (OVER, over), (UNDER, under), (INVALID, invalid):
        action = all if own is None else own
        if action is not None and action not in ("ignore", "warn", "raise"):
            p.refuse('np.errstate takes "ignore", "warn" or "raise" in compiled code', 'use "raise"')
        raised |= bit if action == "raise" else 0
        ignored |= bit if action == "ignore" else 0
        warned |= bit if action == "warn" else 0
    return ErrorState(raised, ignored, warned)


@at_compile_time
def _rule_for(function):
    """The ufunc that it applies to each element, or else the name of what it does to whole arrays."""
    name = function.__name__
    if function is getattr(operator, name, None) and (
        ufunc := _OPERATORS.get(name) or _OPERATORS.get(name[1:])
    ):
        return ufunc
    is_elementwise = isinstance(function, np.ufunc) and function.signature is None and function.nout == 1
    return function if is_elementwise else _WHOLE.get(name)


@at_compile_time
def _facts_of(ufunc):
    return ufunc.__name__, ufunc.nin, _POLES.get(ufunc), ufunc in _MAY_UNDERFLOW


def checked(errors, function, /, *args, **keywords):
    rule = _rule_for(function)
    if rule is None:
        return function(*args, **keywords)
    if isinstance(rule, str):
        # The function may store to its operands.
        given = _summary(args)
        result = function(*args, **keywords)
        is_finite, has_no_nan = _summary((result,))
        _report(errors, OVER * (given[0] and not is_finite) | INVALID * (given[1] and not has_no_nan), rule)
        return result
    name, count = _facts_of(rule)[:2]
    inputs = tuple([x if is_number(x) else np.asarray(x) for x in args[:count]])
    is_scalar = function is not rule and all([is_number(x) for x in inputs])  # noqa: C419
    found = _errors_of(rule, inputs, is_scalar, keywords["where"] if "where" in keywords else True)
    result = function(*args, **keywords)
    _report(errors, found, "scalar " + name if is_scalar else name)
    return result


def _summary(values):
    """Whether all the numbers are finite, and whether none is NaN."""
    is_finite, has_no_nan = True, True
    for x in values:
        if (is_array(x) or is_number(x)) and kind(x) in "fc":
            is_finite, has_no_nan = (
                is_finite and bool(np.all(np.isfinite(x))),
                has_no_nan and not np.any(np.isnan(x)),
            )
    return is_finite, has_no_nan


def _errors_of(ufunc, inputs, is_scalar, where):
    _, _, pole, may_underflow = _facts_of(ufunc)
    result = ufunc(*inputs)
    if kind(result) in "iu":
        return _integer_errors(ufunc, inputs, result, is_scalar, where)
    if kind(result) not in "fc":
        return 0
    are_finite, are_numbers, are_nonzero = where, where, where
    for x in inputs:
        are_finite, are_numbers = are_finite & np.isfinite(x), are_numbers & ~np.isnan(x)
        are_nonzero = are_nonzero & (x != 0)
    is_infinite = are_finite & np.isinf(result)
    is_pole = (
        False if pole is None else (abs(inputs[0]) if ufunc is np.arctanh else inputs[pole[0]]) == pole[1]
    )
    found = DIVIDE * bool(np.any(is_infinite & is_pole)) | INVALID * bool(
        np.any(are_numbers & np.isnan(result))
    )
    found |= OVER * bool(np.any(is_infinite & np.logical_not(is_pole)))
    if may_underflow:
        found |= UNDER * bool(np.any(are_finite & are_nonzero & (abs(result) < np.finfo(result.dtype).tiny)))
    return found


def _integer_errors(ufunc, inputs, result, is_scalar, where):
    if ufunc is np.floor_divide or ufunc is np.remainder or ufunc is np.fmod:
        return DIVIDE * bool(np.any(where & (inputs[1] == 0) & (result == result)))
    # NumPy looks for overflow only in its scalars' operators. A result that has wrapped is far from the true
    # one.
    if is_scalar and (ufunc is np.add or ufunc is np.subtract or ufunc is np.multiply):
        estimate = ufunc(float(inputs[0]), float(inputs[1]))
        return OVER * bool(abs(estimate - float(result)) >= 2.0 ** (8 * result.dtype.itemsize - 1))
    return 0


def _report(errors, found, name):
    """`float_errors.rs` in the front end describes the bits of `errors`."""
    errors = in_force(errors)
    for bit, what in (
        (DIVIDE, "divide by zero"),
        (OVER, "overflow"),
        (UNDER, "underflow"),
        (INVALID, "invalid value"),
    ):
        if errors & bit and found & bit:
            raise FloatingPointError(what + " encountered in " + name)
