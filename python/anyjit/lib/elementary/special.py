"""`erfc`, `gamma` and `lgamma` of a float64, for back ends with no maths library.

The gamma functions shift their argument up to where Stirling's series converges. They work in the wide
numbers of `parts`, since `exp` magnifies the error of a large logarithm.
"""

import math

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.elementary.exponentials import erf, exp_of_wide, wide_log
from anyjit.lib.elementary.parts import horner, ordered_sum, wide_product
from anyjit.lib.operands import INT64

EXACT_ARITHMETIC = True

# The trapezoid rule's step. Its error is exp(-(pi / step) ** 2), and the last weight is smaller still.
_STEP = 0.5
_NODES = tuple((n * _STEP) ** 2 for n in range(13, 0, -1))
_WEIGHTS = tuple(math.exp(-node) for node in _NODES)
# Beyond these, `erfc` is 0 and `gamma` is 0 or infinite.
_ERFC_LIMIT, _GAMMA_LIMIT = 28.0, 200.0

_STIRLING_FROM = 12.0
# Bernoulli's number 2k, over 2k (2k - 1).
_STIRLING = (1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360360, 1 / 156, -3617 / 122400)
_PI = (3.141592653589793, 1.2246467991473532e-16)
_LOG_PI = (1.1447298858494002, 1.0265951162707826e-17)
_LOG_ROOT_TWO_PI = (0.9189385332046728, -3.8782941580672414e-17)
# The Taylor series of `sin(x) / x`, from its third term.
_SINC = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(2, 12))
_SIXTH = (0.16666666666666666, 9.25185853854297e-18)


def _wide(x):
    return np.float64(x), np.float64(0)


def _plus(a, b):
    total = a[0] + b[0]
    share = total - a[0]
    return ordered_sum(total, ((a[0] - (total - share)) + (b[0] - share)) + (a[1] + b[1]))


def _minus(a, b):
    return _plus(a, (-b[0], -b[1]))


def _times(a, b):
    high, low = wide_product(np.float64(a[0]), np.float64(b[0]))
    return ordered_sum(high, low + (a[0] * b[1] + a[1] * b[0]))


def _over(a, b):
    first = a[0] / b[0]
    return ordered_sum(first, _minus(a, _times(b, _wide(first)))[0] / b[0])


def _log(a):
    return _plus(wide_log(a[0]), _wide(a[1] / a[0]))


def erfc(x):
    size = p.select(abs(x) > _ERFC_LIMIT, _ERFC_LIMIT, abs(x))
    square = wide_product(size, size)
    total = _over(_wide(0.5), square)
    for at in range(len(_NODES)):
        total = _plus(total, _wide(_WEIGHTS[at] / (_NODES[at] + square[0])))
    factor = _over(_times(total, _wide(2 * _STEP * size)), _PI)
    value = exp_of_wide(*_minus(_log(factor), square))
    # The integrand's pole counts while it is inside the strip in which the rule converges.
    value -= p.select(size < np.pi / _STEP, 2 / np.expm1(2 * np.pi / _STEP * size), 0)
    return p.select(size > 0.5, p.select(x < 0, 2 - value, value), 1 - erf(x))


def _log_gamma(x):
    """For a positive `x` that is not huge."""
    shifted, product = _wide(x), _wide(1)
    while shifted[0] < _STIRLING_FROM:
        shifted = _plus(shifted, _wide(1))
        product = _times(product, shifted)
    # That is the product from x + 1 up, so that a subnormal x loses nothing.
    has_moved = x < _STIRLING_FROM
    inverse = 1 / shifted[0]
    series = _plus(_LOG_ROOT_TWO_PI, _wide(inverse * horner(inverse * inverse, _STIRLING)))
    power = _plus(shifted, _wide(p.select(has_moved, 0.5, -0.5)))
    value = _plus(_minus(_times(power, _log(shifted)), shifted), series)
    return _minus(_minus(value, _log(product)), wide_log(p.select(has_moved, x, 1)))


def _log_sine(x):
    """`log(abs(sin(pi * x)))`, for an `x` that is not whole."""
    fraction = abs(x - np.rint(x))
    angle = _times(_PI, _wide(fraction))
    square = _times(angle, angle)
    tail = _minus(_wide(square[0] * horner(square[0], _SINC)), _SIXTH)
    ratio = _plus(_wide(1), _times(square, tail))
    return _plus(_plus(_LOG_PI, wide_log(fraction)), _log(ratio))


def _log_of_size(x):
    """`log(abs(gamma(x)))`, by Euler's reflection if `x` is negative."""
    value = _log_gamma(abs(x))
    if x > 0:
        return value
    return _minus(_minus(_LOG_PI, _log_sine(x)), _plus(wide_log(-x), value))


def _is_pole(x):
    return (x <= 0) & (x == np.floor(x))


def lgamma(x):
    if _is_pole(x) | ~np.isfinite(x):
        return p.select(x == x, np.float64(np.inf), x)
    if x > 2.0**64:
        return x * (np.log(x) - 1)
    return p.select((x == 1) | (x == 2), 0, _log_of_size(x)[0])


def gamma(x):
    if _is_pole(x) | (x != x):
        return p.select(x == 0, 1 / x, np.nan)
    if (x == np.floor(x)) & (x <= 23):
        # These factorials are exact.
        product = np.float64(1)
        for factor in range(2, p.cast(x, INT64)):
            product *= factor
        return product
    size = exp_of_wide(*_log_of_size(p.select(x > _GAMMA_LIMIT, _GAMMA_LIMIT, x)))
    return p.select((x < 0) & (np.floor(0.5 * x) != 0.5 * np.floor(x)), -size, size)
