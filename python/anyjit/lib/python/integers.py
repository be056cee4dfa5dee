"""`pow`, `divmod` and what else computes with the user's integers, which are exact."""

import operator

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.operands import UINT64, is_array, is_number, kind
from anyjit.lib.python import modular
from anyjit.lib.scalars.integers import magnitude
from anyjit.lib.table import override

EXACT_INTEGERS = True


def whole_power(base, exponent):
    """`int ** int`, where the exponent is not a small constant."""
    if exponent < 0:
        raise ValueError("Integers to negative integer powers are not allowed.")
    if p.is_constant(base) and base == 2:
        return 1 << exponent
    if p.is_constant(base) and base == -1:
        return 1 - 2 * (exponent & 1)
    result, factor, left = 1, base + 0, p.cast(exponent, UINT64)
    while left != 0:
        result *= factor if left & 1 else 1
        left = p.binary("shr", left, 1)
        # The last square is not needed, and may not fit.
        factor *= factor if left != 0 else 1
    return result


def wide_quotient(a, b):
    """`a // b`, where either may be 2**63 or more. A divisor of zero gives 0."""
    x, y = magnitude(a), magnitude(b)
    is_negative = (a < 0) != (b < 0)
    size = p.binary("div", x, y) + (is_negative & (p.binary("rem", x, y) != 0))
    size = p.to_python(p.select(y == 0, 0, size))
    if p.is_constant(is_negative) and not is_negative:
        return size
    return size * p.select(is_negative, -1, 1)


@override(divmod)
def quotient_and_remainder(a, b, /):
    if p.is_python(a) and p.is_python(b) and p.result_type(a, b).kind == "f" and b == 0:
        raise ZeroDivisionError("float divmod()")
    are_numeric = (is_number(a) or is_array(a)) and (is_number(b) or is_array(b))
    if are_numeric and not (p.is_python(a) and p.is_python(b)):
        if p.is_overridden(np.divmod, *[p.cast(1, p.result_type(x)) for x in (a, b)]):
            return np.divmod(a, b)
    return a // b, a % b


@override(pow)
def power(base, exp, mod=None):
    if mod is None:
        return base**exp
    for each in (base, exp, mod):
        if not isinstance(each, int):
            p.refuse(
                f"pow() with a modulus takes Python's ints, not {p.describe(each)}", "convert with int()"
            )
    if mod == 0:
        raise ValueError("pow() 3rd argument cannot be 0")
    rest = modular.residue(base, mod)
    if exp < 0:
        rest = modular.inverse(rest, mod)
    return modular.with_sign_of(modular.power(rest, magnitude(exp), mod), mod)


@override(operator.index)
def index(x, /):
    return int(x) if is_number(x) and kind(x) == "u" else p.index(x)


def rounded(number, zeros):
    """`round(number, -zeros)`."""
    if zeros > 18:
        raise ValueError("compiled code rounds an int to at most 18 places left of the point")
    unit = 10**zeros
    count, rest = divmod(number, unit)
    return (count + (2 * rest + (count & 1) > unit)) * unit


@override(int.bit_length)
def bit_length(number, /):
    return 64 - int(p.unary("leading_zeros", magnitude(number)))


@override(int.bit_count)
def bit_count(number, /):
    return int(p.unary("count_ones", magnitude(number)))


@override(float.is_integer)
def is_whole(number, /):
    return bool(np.isfinite(number) and np.floor(number) == number)
