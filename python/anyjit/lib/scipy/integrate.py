"""The rules of `scipy.integrate` for samples."""

import numpy as np
from scipy import integrate

from anyjit.lib import primitives as p
from anyjit.lib.operands import replaced, with_axis
from anyjit.lib.table import override


@override(integrate.trapezoid)
def trapezoid(y, x=None, dx=1.0, axis=-1):
    return np.trapezoid(y, x, dx, axis)


def _steps(x, y, axis):
    """The differences of the points, with this axis of the samples last."""
    x = np.asarray(x)
    if x.ndim != 1 and x.ndim != y.ndim:
        raise ValueError("If given, shape of x must be 1-D or the same as y.")
    x = x if x.ndim == 1 else np.moveaxis(x, axis, -1)
    if x.shape[-1] != y.shape[axis]:
        raise ValueError("If given, length of x along axis must be the same as y.")
    return x[..., 1:] - x[..., :-1]


@override(integrate.cumulative_trapezoid)
def cumulative_trapezoid(y, x=None, dx=1.0, axis=-1, initial=None):
    y = np.asarray(y)

    def over(axis):
        if y.shape[axis] == 0:
            raise ValueError("At least one point is required along `axis`.")
        lines, steps = np.moveaxis(y, axis, -1), dx if x is None else _steps(x, y, axis)
        totals = np.cumsum(np.moveaxis(steps * (lines[..., 1:] + lines[..., :-1]) / 2.0, -1, axis), axis)
        if initial is None:
            return totals
        if initial != 0:
            raise ValueError("`initial` must be `None` or `0`.")
        return np.concatenate((np.zeros(replaced(totals.shape, axis, 1), totals.dtype), totals), axis)

    return with_axis(axis, y.ndim, over)


def _ratio(a, b):
    """SciPy takes 0 where points coincide."""
    return np.where(b != 0, a / b, 0)


@override(integrate.simpson)
def simpson(y, x=None, *, dx=1.0, axis=-1):
    y = np.asarray(y)
    if p.result_type(y, 1.0) not in (np.float64, np.complex128):
        p.refuse("in compiled code simpson takes double precision", "convert with astype(float)")

    def over(axis):
        lines, n = np.moveaxis(y, axis, -1), y.shape[axis]
        h = (
            np.broadcast_to(np.float64(dx), (max(n - 1, 0),))
            if x is None
            else _steps(x, y, axis) * np.float64(1)
        )
        if n == 0:
            raise IndexError("index -1 is out of bounds for axis 0 with size 0")
        if n == 2:
            return np.sum(0.5 * h * (lines[..., 1:] + lines[..., :1]), -1)
        end = (n - 1) & ~1
        left, middle, right = lines[..., 0:end:2], lines[..., 1:end:2], lines[..., 2 : end + 1 : 2]
        if x is None:
            total = np.sum(left + 4.0 * middle + right, -1) * (dx / 3.0)
        else:
            a, b = h[..., 0:end:2], h[..., 1:end:2]
            terms = left * (2 - _ratio(1, _ratio(a, b))) + middle * ((a + b) * _ratio(a + b, a * b))
            total = np.sum((a + b) / 6 * (terms + right * (2 - _ratio(a, b))), -1)
        if n % 2:
            return total
        # Cartwright's correction takes the last interval from the parabola through the last three points.
        a, b = h[..., -2:-1], h[..., -1:]
        last = _ratio(2 * b * b + 3 * a * b, 6 * (a + b)) * lines[..., -1:]
        last = last + _ratio(b * b + 3 * a * b, 6 * a) * lines[..., -2:-1]
        return total + np.sum(last - _ratio(b * b * b, 6 * a * (a + b)) * lines[..., -3:-2], -1)

    return with_axis(axis, y.ndim, over)
