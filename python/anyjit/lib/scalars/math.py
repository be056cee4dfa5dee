"""The functions of `math` on floats."""

import math

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.elementary import exponentials
from anyjit.lib.operands import FLOAT32, FLOAT64, is_number, kind, operand, real_only, unless_rare
from anyjit.lib.scalars.math_errors import domain_error_if, unless_overflowed
from anyjit.lib.table import override

EXACT_ARITHMETIC = True

_LARGEST = 1.7976931348623157e308
# A sum of floats is exactly a sum of at most this many that do not overlap.
_MOST_PARTIALS = 2100


def real(x):
    """An argument of a `math` function, as a NumPy float64."""
    if not is_number(operand(x)):
        p.refuse(
            f"math's functions take numbers, not {p.describe(x)}", "use NumPy's function of the same name"
        )
    real_only(x)
    return p.cast(operand(x), FLOAT64)


def _platform(name):
    """A function of the platform's maths library. It is exact to a few ULP, but is not vectorised."""
    return lambda x: unless_rare(name, True, x, x)


def log_gamma(x):
    return _platform("lgamma")(real(x))


def _is_pole(x):
    return (x <= 0) & (x == np.floor(x))


_UNIT = ("a number in range from -1 up to 1", lambda x: abs(x) > 1)
_FINITE = ("a finite input", np.isinf)
_NO_POLE = "a noninteger or positive integer"


def _define(function, implementation, domain=None, may_overflow=False):
    """A domain is its words, and a test for the numbers outside it."""
    expected, is_outside = domain or (None, None)

    @override(function)
    def apply(x, /):
        x = real(x)
        if p.in_kernel() and p.is_fastmath() and p.device_has("narrowed floats"):
            x = p.cast(x, FLOAT32)
        if is_outside is not None:
            domain_error_if(is_outside(x), expected, x)
        result = implementation(x)
        return p.to_python(unless_overflowed(result, x) if may_overflow else result)


def _define_binary(function, implementation):
    @override(function)
    def apply(x, y, /):
        return p.to_python(implementation(real(x), real(y)))


for _name in ("cbrt", "tanh", "fabs", "degrees", "radians", "isnan", "isinf", "isfinite"):
    _define(getattr(math, _name), getattr(np, _name))
for _name in ("exp", "exp2", "expm1", "sinh", "cosh"):
    _define(getattr(math, _name), getattr(np, _name), may_overflow=True)
for _name in ("sin", "cos", "tan"):
    _define(getattr(math, _name), getattr(np, _name), _FINITE)
_define(math.sqrt, np.sqrt, ("a nonnegative input", lambda x: x < 0))
_define(math.log1p, np.log1p, ("argument value > -1", lambda x: x <= -1))
_define(math.asin, np.arcsin, _UNIT)
_define(math.acos, np.arccos, _UNIT)
_define(math.atan, np.arctan)
_define(math.asinh, np.arcsinh)
_define(math.acosh, np.arccosh, ("argument value not less than 1", lambda x: x < 1))
_define(math.atanh, np.arctanh, ("a number between -1 and 1", lambda x: abs(x) >= 1))
_define(math.erf, exponentials.erf)
_define(math.erfc, _platform("erfc"))
_define(math.gamma, _platform("tgamma"), (_NO_POLE, _is_pole), may_overflow=True)
_define(math.lgamma, log_gamma, (_NO_POLE, lambda x: _is_pole(x) & (x != -np.inf)), may_overflow=True)
_define_binary(math.atan2, np.arctan2)
_define_binary(math.copysign, np.copysign)
_define_binary(math.nextafter, np.nextafter)


@override(math.pow)
def power(x, y, /):
    x, y = real(x), real(y)
    is_complex = (x < 0) & (y != np.floor(y))
    domain_error_if((is_complex | ((x == 0) & (y < 0))) & np.isfinite(x) & np.isfinite(y))
    return p.to_python(unless_overflowed(np.power(x, y), x, y))


def _dividend_and_divisor(x, y):
    x, y = real(x), real(y)
    domain_error_if((np.isinf(x) & (y == y)) | ((y == 0) & (x == x)))
    return x, y


@override(math.fmod)
def fmod(x, y, /):
    return p.to_python(np.fmod(*_dividend_and_divisor(x, y)))


def _positive(x):
    value = real(x)
    domain_error_if(value <= 0, "a positive input", None if isinstance(x, int) else value)
    return value


@override(math.log)
def log(x, base=..., /):
    value = np.log(_positive(x))
    if base is ...:
        return p.to_python(value)
    divisor = np.log(_positive(base))
    if p.math_raises() and divisor == 0:
        raise ZeroDivisionError("float division by zero")
    return p.to_python(value / divisor)


@override(math.log2)
def log2(x, /):
    return p.to_python(np.log2(_positive(x)))


@override(math.log10)
def log10(x, /):
    return p.to_python(np.log10(_positive(x)))


@override(math.hypot)
def hypot(*coordinates):
    total = np.float64(0)
    for at, coordinate in enumerate(coordinates):
        total = abs(real(coordinate)) if at == 0 else np.hypot(total, real(coordinate))
    return p.to_python(total)


def _define_rounding(function, ufunc):
    @override(function)
    def rounded(x, /):
        if function is math.trunc and isinstance(x, np.bool_):
            raise TypeError("type numpy.bool doesn't define __trunc__ method")
        return int(x) if is_number(x) and kind(x) in "biu" else int(ufunc(real(x)))


_define_rounding(math.floor, np.floor)
_define_rounding(math.ceil, np.ceil)
_define_rounding(math.trunc, np.trunc)


@override(math.frexp)
def frexp(x, /):
    fraction, exponent = np.frexp(real(x))
    return float(fraction), int(p.select(np.isfinite(fraction), exponent, 0))


@override(math.ldexp)
def ldexp(x, i, /):
    return float(unless_overflowed(np.ldexp(real(x), p.index(i)), real(x)))


@override(math.modf)
def modf(x, /):
    fraction, whole = np.modf(real(x))
    return float(fraction), float(whole)


@override(math.ulp)
def ulp(x, /):
    size = abs(real(x))
    return float(p.select(np.isinf(size), size, np.spacing(p.select(size == _LARGEST, 1e308, size))))


@override(math.remainder)
def remainder(x, y, /):
    x, y = _dividend_and_divisor(x, y)
    y = abs(y)
    rest = np.fmod(abs(x), y)
    is_odd = np.fmod(abs(x), 2 * y) >= y
    rest = p.select((rest > y - rest) | ((rest == y - rest) & is_odd), rest - y, rest)
    return float(p.select(np.signbit(x), -rest, rest))


def are_close(a, b, rel_tol, abs_tol):
    if rel_tol < 0 or abs_tol < 0:
        raise ValueError("tolerances must be non-negative")
    gap = abs(a - b)
    is_near = (gap <= abs(rel_tol * a)) | (gap <= abs(rel_tol * b)) | (gap <= abs_tol)
    return bool((a == b) | (is_near & ~np.isinf(a) & ~np.isinf(b)))


@override(math.isclose)
def isclose(a, b, *, rel_tol=1e-09, abs_tol=0.0):
    return are_close(real(a), real(b), real(rel_tol), real(abs_tol))


@override(math.dist)
def dist(start, end, /):
    if len(start) != len(end):
        raise ValueError("both points must have the same number of dimensions")
    total = np.float64(0)
    for x, y in zip(start, end):
        total = np.hypot(total, real(x) - real(y))
    return float(total)


def _exact_sum(a, b):
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


@override(math.fsum)
def fsum(iterable, /):
    """Shewchuk's expansion: the partials do not overlap, grow in size, and add up to the exact sum."""
    partials, count, special = p.alloc((_MOST_PARTIALS,), FLOAT64), 0, np.float64(0)
    infinities = np.float64(0)
    for item in iterable:
        x = real(item)
        if np.isfinite(x):
            kept = 0
            for at in range(count):
                x, lost = _exact_sum(x, partials[at])
                partials[kept] = lost
                kept += int(lost != 0)
            if not np.isfinite(x):
                raise OverflowError("intermediate overflow in fsum")
            partials[kept] = x
            count = kept + int(x != 0)
        else:
            special += x
            infinities += p.select(np.isinf(x), x, 0)
    if p.math_raises() and np.isnan(infinities):
        raise ValueError("-inf + inf in fsum")
    total, lost = np.float64(0), np.float64(0)
    while count > 0 and lost == 0:
        count -= 1
        total, lost = _exact_sum(total, partials[count])
    # What looked like a tie is none if the smaller partials lean the same way.
    if count > 0 and (lost < 0) == (partials[count - 1] < 0) and (total + 2 * lost) - total == 2 * lost:
        total += 2 * lost
    return float(total if special == 0 else special)
