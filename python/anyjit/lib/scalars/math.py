"""The `math` module. Domain and range errors give NaN or inf."""

import math

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.elementary import exponentials
from anyjit.lib.operands import FLOAT64, INT64, is_number, kind, operand, real_only, unless_rare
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


def _define(function, implementation):
    @override(function)
    def apply(x, /):
        return p.to_python(implementation(real(x)))


def _define_binary(function, implementation):
    @override(function)
    def apply(x, y, /):
        return p.to_python(implementation(real(x), real(y)))


for _name in ("sqrt", "cbrt", "exp", "exp2", "expm1", "log2", "log10", "log1p"):
    _define(getattr(math, _name), getattr(np, _name))
for _name in ("fabs", "degrees", "radians", "isnan", "isinf", "isfinite"):
    _define(getattr(math, _name), getattr(np, _name))
for _name in ("sin", "cos", "tan", "sinh", "cosh", "tanh"):
    _define(getattr(math, _name), getattr(np, _name))
    _define(getattr(math, f"a{_name}"), getattr(np, f"arc{_name}"))
_define(math.erf, exponentials.erf)
_define(math.erfc, _platform("erfc"))
_define(math.gamma, _platform("tgamma"))
_define(math.lgamma, _platform("lgamma"))
_define_binary(math.pow, np.power)
_define_binary(math.atan2, np.arctan2)
_define_binary(math.copysign, np.copysign)
_define_binary(math.fmod, np.fmod)
_define_binary(math.nextafter, np.nextafter)


@override(math.log)
def log(x, base=None, /):
    return p.to_python(np.log(real(x)) if base is None else np.log(real(x)) / np.log(real(base)))


@override(math.hypot)
def hypot(*coordinates):
    total = np.float64(0)
    for at, coordinate in enumerate(coordinates):
        total = abs(real(coordinate)) if at == 0 else np.hypot(total, real(coordinate))
    return p.to_python(total)


def _define_rounding(function, ufunc):
    @override(function)
    def rounded(x, /):
        return int(x) if is_number(x) and kind(x) in "biu" else int(ufunc(real(x)))


_define_rounding(math.floor, np.floor)
_define_rounding(math.ceil, np.ceil)
_define_rounding(math.trunc, np.trunc)


@override(math.frexp)
def frexp(x, /):
    fraction, exponent = np.frexp(real(x))
    return float(fraction), int(exponent)


@override(math.ldexp)
def ldexp(x, i, /):
    return float(np.ldexp(real(x), p.index(i)))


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
    x, y = real(x), abs(real(y))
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


@override(math.prod)
def prod(iterable, /, *, start=1):
    for item in iterable:
        start = start * item
    return start


def _exact_sum(a, b):
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


@override(math.fsum)
def fsum(iterable, /):
    """Shewchuk's expansion: the partials do not overlap, grow in size, and add up to the exact sum."""
    partials, count, special = p.alloc((_MOST_PARTIALS,), FLOAT64), 0, np.float64(0)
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
    total, lost = np.float64(0), np.float64(0)
    while count > 0 and lost == 0:
        count -= 1
        total, lost = _exact_sum(total, partials[count])
    # What looked like a tie is none if the smaller partials lean the same way.
    if count > 0 and (lost < 0) == (partials[count - 1] < 0) and (total + 2 * lost) - total == 2 * lost:
        total += 2 * lost
    return float(total if special == 0 else special)


@override(math.gcd)
def gcd(*integers):
    result = 0
    for each in integers:
        result = int(np.gcd(result, p.index(each)))
    return result


@override(math.lcm)
def lcm(*integers):
    result = 1
    for each in integers:
        result = int(np.lcm(result, p.index(each)))
    return result


@override(math.isqrt)
def isqrt(n, /):
    n = p.index(n)
    if n < 0:
        raise ValueError("isqrt() argument must be nonnegative")
    root = p.cast(np.sqrt(real(n)), INT64)
    return int(root - (root * root > n))


def _falling_product(n, count):
    result = 1
    # From 128 factors on, the product has wrapped to 0.
    for at in range(min(count, 128)):
        result *= n - at
    return result


@override(math.factorial)
def factorial(n, /):
    if p.index(n) < 0:
        raise ValueError("factorial() not defined for negative values")
    return _falling_product(p.index(n), p.index(n))


def _counts(n, k):
    n, k = p.index(n), p.index(k)
    if n < 0:
        raise ValueError("n must be a non-negative integer")
    if k < 0:
        raise ValueError("k must be a non-negative integer")
    return n, k


@override(math.perm)
def perm(n, k=None, /):
    return factorial(n) if k is None else _falling_product(*_counts(n, k))


@override(math.comb)
def comb(n, k, /):
    """The twos and the odd part of a divisor are kept apart, so that this is right modulo 2**64."""
    n, k = _counts(n, k)
    if k > n:
        return 0
    numerator, denominator, twos = 1, 1, 0
    for at in range(min(k, n - k)):
        (above, twos_above), (below, twos_below) = _odd_part(n - at), _odd_part(at + 1)
        numerator, denominator, twos = numerator * above, denominator * below, twos + twos_above - twos_below
    # Each of Newton's steps doubles the bits in which this is the inverse of an odd number.
    inverse = denominator
    for _ in range(5):
        inverse *= 2 - denominator * inverse
    return (numerator * inverse) << twos


def _odd_part(n):
    twos = int(np.bitwise_count((n & -n) - 1))
    return n >> twos, twos
