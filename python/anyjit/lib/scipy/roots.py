"""The scalar root finders of `scipy.optimize`. They take SciPy's steps, so they stop where it does."""

import numpy as np
from scipy import optimize

from anyjit.lib import primitives as p
from anyjit.lib.scipy.arguments import require_default
from anyjit.lib.scipy.callbacks import with_arguments
from anyjit.lib.table import override

EXACT_ARITHMETIC = True

_RTOL = 8.881784197001252e-16


def _brent(f, last, best, f_last, f_best, xtol, rtol, maxiter):
    """The root lies between `best` and `other`, and `last` is the estimate before `best`."""
    other = f_other = step = earlier = np.float64(0)
    for _ in range(maxiter):
        if f_last != 0 and f_best != 0 and (f_last < 0) != (f_best < 0):
            other, f_other = last, f_last
            step = earlier = best - last
        if abs(f_other) < abs(f_best):
            last, best, other = best, other, best
            f_last, f_best, f_other = f_best, f_other, f_best
        tolerance, half = (xtol + rtol * abs(best)) / 2, (other - best) / 2
        if f_best == 0 or abs(half) < tolerance:
            return best, True
        trial = np.float64(np.inf)
        if abs(earlier) > tolerance and abs(f_best) < abs(f_last):
            if last == other:
                trial = -f_best * (best - last) / (f_best - f_last)
            else:
                near, far = (f_last - f_best) / (last - best), (f_other - f_best) / (other - best)
                trial = -f_best * (f_other * far - f_last * near) / (far * near * (f_other - f_last))
        is_short = 2 * abs(trial) < min(abs(earlier), 3 * abs(half) - tolerance)
        earlier, step = (step, trial) if is_short else (half, half)
        last, f_last = best, f_best
        best += step if abs(step) > tolerance else np.copysign(tolerance, half)
        f_best = f(best)
    return best, False


def _bisection(f, a, b, f_a, f_b, xtol, rtol, maxiter):
    width = b - a
    for _ in range(maxiter):
        width *= 0.5
        middle = a + width
        value = f(middle)
        if value == 0 or abs(width) < xtol + rtol * abs(middle):
            return middle, True
        if (value < 0) == (f_a < 0):
            a = middle
    return a, False


def _define_bracketing(function, method):
    @override(function)
    def find(f, a, b, args=(), xtol=2e-12, rtol=_RTOL, maxiter=100, full_output=False, disp=True):
        require_default("full_output", not full_output)
        if xtol <= 0 or rtol < _RTOL or maxiter < 0:
            raise ValueError("xtol, rtol or maxiter is too small")
        given = with_arguments(f, args)

        def value_at(x):
            value = given(float(x))
            if value != value:
                raise ValueError(f"The function value at x={x} is NaN; solver cannot continue.")
            return value

        a, b = np.float64(a), np.float64(b)
        f_a, f_b = value_at(a), value_at(b)
        if f_a == 0 or f_b == 0:
            return float(a if f_a == 0 else b)
        if (f_a < 0) == (f_b < 0):
            raise ValueError("f(a) and f(b) must have different signs")
        root, has_converged = method(value_at, a, b, f_a, f_b, xtol, rtol, maxiter)
        if disp and not has_converged:
            raise RuntimeError(f"Failed to converge after {maxiter} iterations.")
        return float(root)


_define_bracketing(optimize.brentq, _brent)
_define_bracketing(optimize.bisect, _bisection)


def _is_close(x, previous, tol, rtol):
    return x == previous or (abs(x - previous) <= tol + rtol * abs(previous) and np.isfinite(previous))


def _newton(f, slope, curvature, x, tol, rtol, maxiter):
    for _ in range(maxiter):
        value = f(x)
        if value == 0:
            return x, True
        derivative = slope(x)
        if derivative == 0:
            return x, False
        step = value / derivative
        if curvature is not None:
            # Halley's correction is used only while it keeps the step's direction.
            correction = step * curvature(x) / derivative / 2
            step = step / (1 - correction) if abs(correction) < 1 else step
        x, previous = x - step, x
        if _is_close(x, previous, tol, rtol):
            return x, True
    return x, False


def _secant(f, a, b, tol, rtol, maxiter):
    f_a, f_b = f(a), f(b)
    if abs(f_b) < abs(f_a):
        a, b, f_a, f_b = b, a, f_b, f_a
    for _ in range(maxiter):
        if f_a == f_b:
            return (a + b) / 2, False
        if abs(f_b) > abs(f_a):
            x = (-f_a / f_b * b + a) / (1 - f_a / f_b)
        else:
            x = (-f_b / f_a * a + b) / (1 - f_b / f_a)
        if _is_close(x, b, tol, rtol):
            return x, True
        a, f_a, b, f_b = b, f_b, x, f(x)
    return b, False


@override(optimize.newton)
def newton(
    func, x0, fprime=None, args=(), tol=1.48e-8, maxiter=50, fprime2=None, x1=None, rtol=0.0, *, disp=True
):
    if not p.is_number(x0) or p.result_type(x0, 1.0) != np.float64:
        p.refuse("in compiled code newton starts from one float64", "loop over the starting points")
    if tol <= 0 or maxiter < 1:
        raise ValueError("tol and maxiter must be greater than 0")
    f, x = with_arguments(func, args), np.float64(x0)
    if fprime is not None:
        curvature = None if fprime2 is None else with_arguments(fprime2, args)
        root, has_converged = _newton(f, with_arguments(fprime, args), curvature, x, tol, rtol, maxiter)
    else:
        if x1 is not None and x1 == x0:
            raise ValueError("x1 and x0 must be different")
        second = x * (1 + 1e-4) + (1e-4 if x >= 0 else -1e-4) if x1 is None else np.float64(x1)
        root, has_converged = _secant(f, x, second, tol, rtol, maxiter)
    if disp and not has_converged:
        raise RuntimeError(f"Failed to converge, value is {root}.")
    return root
