"""NumPy's functions that are short formulas in others: phases, polynomials and the like."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.arrays.elementwise import map_elements
from anyjit.lib.operands import FLOAT64, INT64, is_number, kind, operand, real_only, with_axis
from anyjit.lib.table import override


@override(np.angle)
def angle(z, deg=False):
    z = np.asarray(z)
    radians = np.arctan2(z.imag if kind(z) == "c" else 0, z.real)
    return radians * (180 / np.pi) if deg else radians


@override(np.isreal)
def isreal(x):
    return np.imag(x) == 0


@override(np.iscomplex)
def iscomplex(x):
    return np.asarray(x).imag != 0


@override(np.isposinf)
def isposinf(x):
    real_only(operand(x))
    return np.isinf(x) & np.greater(x, 0)


@override(np.isneginf)
def isneginf(x):
    real_only(operand(x))
    return np.isinf(x) & np.less(x, 0)


@override(np.sinc)
def sinc(x):
    def element(x):
        turned = np.pi * x
        return np.sin(turned) / turned if turned != 0 else turned + 1

    return map_elements(element, np.asarray(x))


@override(np.ediff1d)
def ediff1d(ary, to_end=None, to_begin=None):
    a = np.ravel(ary)
    ends = [np.empty(0, a.dtype) if each is None else np.ravel(each) for each in (to_begin, to_end)]
    return np.concatenate((ends[0], a[1:] - a[:-1], ends[1]), dtype=a.dtype)


@override(np.unwrap)
def unwrap(phases, discont=None, axis=-1, *, period=2 * np.pi):
    a = np.asarray(phases)
    if p.result_type(a, period).kind != "f":
        p.refuse("np.unwrap takes a float period or array", "pass the period as a float")

    def along(axis):
        steps = np.diff(a, axis=axis)
        wrapped = np.mod(steps + period / 2, period) - period / 2
        wrapped = np.where((wrapped == -period / 2) & (steps > 0), period / 2, wrapped)
        jumps = np.where(np.abs(steps) < (period / 2 if discont is None else discont), 0, wrapped - steps)
        result = a.astype(jumps.dtype)
        result[(slice(None),) * axis + (slice(1, None),)] += np.cumsum(jumps, axis)
        return result

    return with_axis(axis, a.ndim, along)


@override(np.geomspace)
def geomspace(start, stop, num=50, endpoint=True):
    if not is_number(start) or not is_number(stop):
        p.refuse("np.geomspace takes two numbers in compiled code", "use np.logspace")
    real_only(start, stop)
    if start == 0 or stop == 0:
        raise ValueError("Geometric sequence cannot include zero")
    sign = np.sign(np.float64(start))
    points = np.logspace(np.log10(start / sign), np.log10(stop / sign), num, endpoint) * sign
    points[:1] = start
    if endpoint and num > 1:
        points[-1] = stop
    return points


@override(np.vander)
def vander(x, N=None, increasing=False):
    x = np.asarray(x)
    if x.ndim != 1:
        raise ValueError("x must be a one-dimensional array or sequence.")
    result = np.ones((len(x), len(x) if N is None else N), p.result_type(x, INT64))
    rising = result[:, :: 1 if increasing else -1]
    for column in range(1, result.shape[1]):
        rising[:, column] = rising[:, column - 1] * x
    return result


@override(np.polyval)
def polyval(coefficients, x):
    coefficients = np.asarray(coefficients)

    def element(x):
        total = p.cast(0, p.result_type(coefficients, x))
        for coefficient in coefficients:
            total = total * x + coefficient
        return total

    return map_elements(element, np.asarray(x))


def _bessel_i0(x):
    """The power series, whose terms are all positive."""
    total, term, order = p.cast(1, FLOAT64), p.cast(1, FLOAT64), 0
    while term > total * 1e-17:
        order += 1
        term *= x * x / (4 * order * order)
        total += term
    return total


@override(np.kaiser)
def kaiser(M, beta):
    middle, peak = np.float64(M - 1) / 2, _bessel_i0(beta)

    def height(index):
        return _bessel_i0(beta * np.sqrt(1 - ((index[0] - middle) / middle) ** 2)) / peak

    return p.generate((max(p.index(M), 0),), lambda index: p.select(M == 1, 1.0, height(index)))


@override(np.linalg.cond)
def cond(x):
    values = np.linalg.svdvals(x)
    ratio = values[..., 0] / values[..., -1]
    return np.where(values[..., 0] == 0, np.inf, ratio)[()]
