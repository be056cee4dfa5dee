"""The functions of `math` whose results are integers, and `prod`."""

import math
import operator

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.operands import FLOAT64, INT64, UINT64, kind
from anyjit.lib.scalars.integers import euclid, magnitude
from anyjit.lib.table import override

EXACT_ARITHMETIC = True
EXACT_INTEGERS = True

# The greatest factorial that is a float too.
_MOST_FOLDED = 170


@override(math.prod)
def prod(iterable, /, *, start=1):
    for item in iterable:
        start = start * item
    return start


@override(math.gcd)
def gcd(*integers):
    result = np.uint64(0)
    for each in integers:
        result = euclid(magnitude(operator.index(each)), result)
    if any([kind(each) == "u" for each in integers]):  # noqa: C419
        return p.to_python(result)
    p.require_to_fit(result < 2**63)
    return p.to_python(p.cast(result, INT64))


@override(math.lcm)
def lcm(*integers):
    result = 1
    for each in integers:
        size = magnitude(operator.index(each))
        result *= p.to_python(p.binary("div", size, euclid(magnitude(result), size)))
    return result


@override(math.isqrt)
def isqrt(n, /):
    n = operator.index(n)
    if n < 0:
        raise ValueError("isqrt() argument must be nonnegative")
    root = p.binary("min", p.cast(np.sqrt(p.cast(n, FLOAT64)), UINT64), 0xFFFFFFFF)
    return p.to_python(p.cast(root - (root * root > p.cast(n, UINT64)), INT64))


def _falling_product(n, count):
    result = 1
    if p.is_constant(n) and p.is_constant(count) and count <= _MOST_FOLDED:
        for at in tuple(range(count)):
            result *= n - at
        return result
    # From 128 factors on, the low 64 bits are 0.
    for at in range(min(count, 128)):
        result *= n - at
    return result


@override(math.factorial)
def factorial(n, /):
    if p.index(n) < 0:
        raise ValueError("factorial() not defined for negative values")
    return _falling_product(p.index(n), p.index(n))


def _counts(n, k):
    n, k = p.index(operator.index(n)), p.index(operator.index(k))
    if n < 0:
        raise ValueError("n must be a non-negative integer")
    if k < 0:
        raise ValueError("k must be a non-negative integer")
    return n, k


@override(math.perm)
def perm(n, k=None, /):
    if k is None:
        return factorial(n)
    n, k = _counts(n, k)
    return _falling_product(n, k) if k <= n else 0


@override(math.comb)
def comb(n, k, /):
    """The twos and the odd part of a divisor are kept apart, so that this is right modulo 2**64."""
    n, k = _counts(n, k)
    if k > n:
        return 0
    numerator, denominator, twos, estimate = np.int64(1), np.int64(1), np.int64(0), np.float64(1)
    for at in range(min(k, n - k)):
        (above, twos_above), (below, twos_below) = _odd_part(n - at), _odd_part(at + 1)
        numerator, denominator, twos = numerator * above, denominator * below, twos + twos_above - twos_below
        estimate = estimate * (n - at) / (at + 1)
        p.require_to_fit(estimate < 1.5 * 2.0**63)
    # Each of Newton's steps doubles the bits in which this is the inverse of an odd number.
    inverse = denominator
    for _ in range(5):
        inverse *= 2 - denominator * inverse
    result = (numerator * inverse) << twos
    p.require_to_fit(result > 0)
    return p.to_python(result)


def _odd_part(n):
    n = p.cast(n, INT64)
    twos = p.cast(np.bitwise_count((n & -n) - 1), INT64)
    return n >> twos, twos
