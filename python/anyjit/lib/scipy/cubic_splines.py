"""Makes a `CubicSpline` or a linear `interp1d` in compiled code, through the values in a vector."""

import numpy as np
from scipy import interpolate, linalg

from anyjit.lib import primitives as p
from anyjit.lib.operands import FLOAT64, anywhere, is_number
from anyjit.lib.scipy.arguments import checked, real_array, require_default
from anyjit.lib.stand_ins.scipy import splines
from anyjit.lib.table import override

EXACT_ARITHMETIC = True


def _points(x, y):
    x, y = real_array(x).astype(FLOAT64), real_array(y).astype(FLOAT64)
    if x.ndim != 1 or y.ndim != 1:
        p.refuse("compiled code interpolates only a vector of values", "make the interpolant outside")
    if len(x) != len(y) or len(x) < 2:
        raise ValueError("`x` and `y` must have one length, of at least 2")
    return x, y


def _end_row(condition, h, slopes):
    """The equation for the derivative at an end: the factors of it and of its neighbour, and their sum."""
    if condition == "clamped":
        return np.float64(1), np.float64(0), np.float64(0)
    if condition == "natural" or len(h) == 1:
        return 2 * h[0], h[0], 3 * h[0] * slopes[0]
    if len(h) == 2:
        # With no knot to spare, the spline is the parabola.
        return h[0], h[0], 2 * h[0] * slopes[0]
    both = h[0] + h[1]
    return h[1], both, ((h[0] + 2 * both) * h[1] * slopes[0] + h[0] ** 2 * slopes[1]) / both


@override(interpolate.CubicSpline)
def cubic_spline(x, y, *, bc_type="not-a-knot", extrapolate=None):
    require_default("bc_type", isinstance(bc_type, str) and bc_type in ("not-a-knot", "natural", "clamped"))
    x, y = _points(checked(x, True), checked(y, True))
    h = x[1:] - x[:-1]
    if anywhere(h <= 0):
        raise ValueError("`x` must be strictly increasing sequence.")
    # The derivatives at the knots make the second derivative continuous.
    slopes, bands, sums = (y[1:] - y[:-1]) / h, np.zeros((3, len(x))), np.empty(len(x))
    bands[0, 2:], bands[1, 1:-1], bands[2, :-2] = h[:-1], 2 * (h[:-1] + h[1:]), h[1:]
    sums[1:-1] = 3 * (h[1:] * slopes[:-1] + h[:-1] * slopes[1:])
    bands[1, 0], bands[0, 1], sums[0] = _end_row(bc_type, h, slopes)
    bands[1, -1], bands[2, -2], sums[-1] = _end_row(bc_type, h[::-1], slopes[::-1])
    d = linalg.solve_banded((1, 1), bands, sums, check_finite=False)
    bend = (d[:-1] + d[1:] - 2 * slopes) / h
    c = np.stack((bend / h, (slopes - d[:-1]) / h - bend, d[:-1], y[:-1]))
    return splines.CubicSpline(c, x, True if extrapolate is None else extrapolate)


@override(interpolate.interp1d)
def interp1d(x, y, kind="linear", *, bounds_error=None, fill_value=np.nan, assume_sorted=False):
    require_default("kind", kind == "linear")
    if p.result_type(np.asarray(y), 1.0) != FLOAT64:
        p.refuse("in compiled code interp1d takes double precision", "convert with astype(float)")
    x, y = _points(x, y)
    if not assume_sorted:
        order = np.argsort(x, kind="stable")
        x, y = x[order], y[order]
    if anywhere(~(x[1:] > x[:-1])):
        raise ValueError("in compiled code interp1d needs distinct points")
    if isinstance(fill_value, str):
        require_default("fill_value", fill_value == "extrapolate")
        if bounds_error:
            raise ValueError("Cannot extrapolate and raise at the same time.")
        return splines.Interp1d(x, y, False, None, None)
    require_default("fill_value", is_number(fill_value) or isinstance(fill_value, tuple))
    below, above = (fill_value, fill_value) if is_number(fill_value) else fill_value
    return splines.Interp1d(
        x, y, bounds_error is None or bool(bounds_error), (float(below), float(above)), None
    )
