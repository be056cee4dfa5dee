"""Scalar minimisation in `scipy.optimize`, by Brent's mix of parabolas and golden sections."""


import numpy as np
from scipy import optimize

from anyjit.lib import primitives as p
from anyjit.lib.scipy.arguments import require_default
from anyjit.lib.scipy.callbacks import with_arguments
from anyjit.lib.stand_ins.scipy.results import Minimum
from anyjit.lib.table import override

EXACT_ARITHMETIC = True

_GOLDEN = 0.5 * (3.0 - 5.0**0.5)
_ROOT_EPSILON = 2.2e-16**0.5


def _bounded(f, low, high, xatol, limit):
    """`x` is the best point so far, `w` the second best, and `v` the one that `w` was before."""
    low, high = np.float64(low), np.float64(high)
    if not (np.isfinite(low) and np.isfinite(high)):
        raise ValueError("Optimization bounds must be finite scalars.")
    if low > high:
        raise ValueError("The lower bound exceeds the upper bound.")
    x = w = v = low + _GOLDEN * (high - low)
    f_x = f_w = f_v = f_new = f(x)
    step = earlier = np.float64(0)
    count, status = 1, 0
    while status == 0:
        middle, tolerance = 0.5 * (low + high), _ROOT_EPSILON * abs(x) + xatol / 3
        if not abs(x - middle) > 2 * tolerance - 0.5 * (high - low):
            break
        r, q = (x - w) * (f_x - f_v), (x - v) * (f_x - f_w)
        top, bottom = (x - v) * q - (x - w) * r, 2 * (q - r)
        top, bottom = -top if bottom > 0 else top, abs(bottom)
        is_short = abs(earlier) > tolerance and abs(top) < abs(0.5 * bottom * earlier)
        if is_short and bottom * (low - x) < top < bottom * (high - x):
            earlier, step = step, top / bottom
            if x + step - low < 2 * tolerance or high - (x + step) < 2 * tolerance:
                step = tolerance if middle >= x else -tolerance
        else:
            earlier = (low if x >= middle else high) - x
            step = _GOLDEN * earlier
        new = x + (1 if step >= 0 else -1) * max(abs(step), tolerance)
        f_new, count = f(new), count + 1
        if f_new <= f_x:
            low, high = (x, high) if new >= x else (low, x)
            v, f_v, w, f_w, x, f_x = w, f_w, x, f_x, new, f_new
        else:
            low, high = (new, high) if new < x else (low, new)
            if f_new <= f_w or w == x:
                v, f_v, w, f_w = w, f_w, new, f_new
            elif f_new <= f_v or v == x or v == w:
                v, f_v = new, f_new
        status = int(count >= limit)
    return Minimum(x, f_x, 2 if np.isnan(x) or np.isnan(f_x) or np.isnan(f_new) else status, count)


@override(optimize.fminbound)
def fminbound(func, x1, x2, args=(), xtol=1e-5, maxfun=500, full_output=0, disp=1):
    require_default("disp", disp in (0, 1))
    found = _bounded(with_arguments(func, args), x1, x2, xtol, maxfun)
    return (found.x, found.fun, found.status, found.nfev) if full_output else found.x


@override(optimize.minimize_scalar)
def minimize_scalar(fun, bracket=None, bounds=None, args=(), method=None, *, options=None):
    if bounds is None or method not in (None, "bounded", "Bounded"):
        p.refuse("in compiled code minimize_scalar has only the bounded method", "pass bounds")
    options = {} if options is None else options
    for name in options:
        require_default(name, name in ("xatol", "maxiter"))
    low, high = bounds
    xatol = options["xatol"] if "xatol" in options else 1e-5
    return _bounded(with_arguments(fun, args), low, high, xatol, options["maxiter"] if "maxiter" in options else 500)
