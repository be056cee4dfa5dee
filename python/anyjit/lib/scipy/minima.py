"""Scalar minimisation in `scipy.optimize`, by Brent's mix of parabolas and golden sections."""

import collections

import numpy as np
from scipy import optimize

from anyjit.lib.scipy.arguments import require_default
from anyjit.lib.scipy.callbacks import with_arguments
from anyjit.lib.stand_ins.scipy.results import BoundedMinimum, Minimum
from anyjit.lib.table import override

EXACT_ARITHMETIC = True

_GOLDEN = 0.5 * (3.0 - 5.0**0.5)
_GROWTH = 1.618034
_ROOT_EPSILON = 2.2e-16**0.5


# `x` is the best point so far, `w` the second best, and `v` the one that `w` was before.
_Search = collections.namedtuple("_Search", "low high x w v f_x f_w f_v f_new step earlier")


def _start(low, high, x, f_x):
    return _Search(low, high, x, x, x, f_x, f_x, f_x, f_x, np.float64(0), np.float64(0))


def _has_converged(search, tolerance):
    low, high, x = search[:3]
    return not abs(x - 0.5 * (low + high)) > 2 * tolerance - 0.5 * (high - low)


def _advanced(f, search, tolerance, golden):
    """Tries the vertex of the parabola through the three points, or if that is unsafe, a golden section."""
    low, high, x, w, v, f_x, f_w, f_v, _, step, earlier = search
    middle, r, q = 0.5 * (low + high), (x - w) * (f_x - f_v), (x - v) * (f_x - f_w)
    top, bottom = (x - v) * q - (x - w) * r, 2 * (q - r)
    top, bottom = -top if bottom > 0 else top, abs(bottom)
    is_short = abs(earlier) > tolerance and abs(top) < abs(0.5 * bottom * earlier)
    if is_short and bottom * (low - x) < top < bottom * (high - x):
        earlier, step = step, top / bottom
        if x + step - low < 2 * tolerance or high - (x + step) < 2 * tolerance:
            step = tolerance if middle >= x else -tolerance
    else:
        earlier = (low if x >= middle else high) - x
        step = golden * earlier
    new = x + (1 if step >= 0 else -1) * max(abs(step), tolerance)
    f_new = f(new)
    if f_new <= f_x:
        low, high = (x, high) if new >= x else (low, x)
        v, f_v, w, f_w, x, f_x = w, f_w, x, f_x, new, f_new
    else:
        low, high = (new, high) if new < x else (low, new)
        if f_new <= f_w or w == x:
            v, f_v, w, f_w = w, f_w, new, f_new
        elif f_new <= f_v or v == x or v == w:
            v, f_v = new, f_new
    return _Search(low, high, x, w, v, f_x, f_w, f_v, f_new, step, earlier)


def _bounded(f, low, high, xatol, limit):
    low, high = np.float64(low), np.float64(high)
    if not (np.isfinite(low) and np.isfinite(high)):
        raise ValueError("Optimization bounds must be finite scalars.")
    if low > high:
        raise ValueError("The lower bound exceeds the upper bound.")
    x = low + _GOLDEN * (high - low)
    search, count, status = _start(low, high, x, f(x)), 1, 0
    while status == 0:
        tolerance = _ROOT_EPSILON * abs(search.x) + xatol / 3
        if _has_converged(search, tolerance):
            break
        search = _advanced(f, search, tolerance, _GOLDEN)
        count += 1
        status = int(count >= limit)
    has_nan = np.isnan(search.x) or np.isnan(search.f_x) or np.isnan(search.f_new)
    return BoundedMinimum(search.x, search.f_x, 2 if has_nan else status, count)


@override(optimize.fminbound)
def fminbound(func, x1, x2, args=(), xtol=1e-5, maxfun=500, full_output=0, disp=1):
    require_default("disp", disp in (0, 1))
    found = _bounded(with_arguments(func, args), x1, x2, xtol, maxfun)
    return (found.x, found.fun, found.status, found.nfev) if full_output else found.x


def _downhill(f, a, b):
    """Three points with the middle one lowest, their values and the count of calls."""
    f_a, f_b = f(a), f(b)
    if f_a < f_b:
        a, b, f_a, f_b = b, a, f_b, f_a
    c = b + _GROWTH * (b - a)
    f_c, count = f(c), 3
    while f_c < f_b:
        if count > 2000:
            raise RuntimeError("No valid bracket was found before the iteration limit was reached.")
        r, q = (b - a) * (f_b - f_c), (b - c) * (f_b - f_a)
        vertex = b - ((b - c) * q - (b - a) * r) / (2e-21 if abs(q - r) < 1e-21 else 2 * (q - r))
        limit, new = b + 110 * (c - b), c + _GROWTH * (c - b)
        if (vertex - c) * (b - vertex) > 0:
            f_vertex, count = f(vertex), count + 1
            if f_vertex < f_c:
                return b, vertex, c, f_b, f_vertex, f_c, count
            if f_vertex > f_b:
                return a, b, vertex, f_a, f_b, f_vertex, count
        elif (vertex - limit) * (limit - c) >= 0:
            new = limit
        elif (vertex - limit) * (c - vertex) > 0:
            f_vertex, count = f(vertex), count + 1
            if not f_vertex < f_c:
                return b, c, vertex, f_b, f_c, f_vertex, count
            b, f_b, c, f_c, new = c, f_c, vertex, f_vertex, vertex + _GROWTH * (vertex - c)
        a, f_a, b, f_b, c, f_c, count = b, f_b, c, f_c, new, f(new), count + 1
    return a, b, c, f_a, f_b, f_c, count


def _unbounded(f, bracket, xtol, limit):
    points = [np.float64(each) for each in ((0, 1) if bracket is None else bracket)]
    if len(points) == 3:
        a, x, c, f_a, f_x, f_c, count = *points, *[f(each) for each in points], 3
        if not (min(a, c) < x < max(a, c) and f_x < f_a and f_x < f_c):
            raise ValueError("Bracketing values (xa, xb, xc) do not have the lowest point in the middle.")
    else:
        a, x, c, f_a, f_x, f_c, count = _downhill(f, *points)
        if not (f_x <= f_a and f_x <= f_c and (f_x < f_a or f_x < f_c) and np.isfinite(a + c)):
            raise RuntimeError("The algorithm terminated without finding a valid bracket.")
    search, steps = _start(min(a, c), max(a, c), x, f_x), 0
    while steps < limit:
        tolerance = xtol * abs(search.x) + 1e-11
        if _has_converged(search, tolerance):
            break
        search, steps = _advanced(f, search, tolerance, 0.381966), steps + 1
    if np.isnan(search.x + search.f_x + search.f_new):
        raise ValueError("in compiled code this method needs a function that is not NaN")
    return Minimum(search.x, search.f_x, count + steps, steps, steps < limit, xtol)


@override(optimize.minimize_scalar)
def minimize_scalar(fun, bracket=None, bounds=None, args=(), method=None, tol=None, options=None):
    require_default(
        "method", method in ((None, "brent", "Brent") if bounds is None else (None, "bounded", "Bounded"))
    )
    f, options = with_arguments(fun, args), {} if options is None else options
    key = "xtol" if bounds is None else "xatol"
    for name in options:
        require_default(name, name in (key, "maxiter"))
    tol = options[key] if key in options else tol
    limit = options["maxiter"] if "maxiter" in options else 500
    if bounds is None:
        return _unbounded(f, bracket, 1.48e-8 if tol is None else tol, limit)
    low, high = bounds
    return _bounded(f, low, high, 1e-5 if tol is None else tol, limit)
