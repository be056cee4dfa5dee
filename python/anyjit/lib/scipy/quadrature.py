"""`scipy.integrate.quad`: adaptive Gauss-Kronrod quadrature, with QUADPACK's estimate of the error.

It halves the worst interval until the tolerance is met. Near a singularity the totals converge slowly but
geometrically, so Wynn's epsilon algorithm extrapolates them.
"""

import numpy as np
from scipy import integrate

from anyjit.lib import primitives as p
from anyjit.lib.addresses import cacheable
from anyjit.lib.operands import FLOAT64
from anyjit.lib.scipy.arguments import require_default
from anyjit.lib.scipy.callbacks import with_arguments
from anyjit.lib.table import override

EXACT_ARITHMETIC = True

_EPSILON = 2.220446049250313e-16
# Half of the 21 nodes, each with its Kronrod weight and its weight in the 10-point Gauss rule.
_HALF = np.array(
    [
        (0.99565716302580808073, 0.01169463886737187427, 0),
        (0.97390652851717172007, 0.03255816230796472747, 0.06667134430868813759),
        (0.93015749135570822600, 0.05475589657435199603, 0),
        (0.86506336668898451073, 0.07503967481091995276, 0.14945134915058059314),
        (0.78081772658641689706, 0.09312545458369760553, 0),
        (0.67940956829902440623, 0.10938715880229764189, 0.21908636251598204399),
        (0.56275713466860468333, 0.12349197626206585107, 0),
        (0.43339539412924719079, 0.13470921731147332592, 0.26926671930999635509),
        (0.29439286270146019813, 0.14277593857706008079, 0),
        (0.14887433898163121088, 0.14773910490133849137, 0.29552422471475287017),
    ]
)
_RULE = np.vstack((_HALF * (-1, 1, 1), (0, 0.14944555400291690566, 0), _HALF[::-1]))
cacheable(_RULE, __name__, "rule")
# How many totals are extrapolated from.
_WINDOW = 9
# Intervals are cheap here, so there are this many for each that `limit` allows.
_ROOM = 8


def _kronrod(f, a, b, values):
    """The integral over an interval, and its error."""
    centre, half = 0.5 * (a + b), 0.5 * (b - a)
    fine = coarse = size = spread = np.float64(0)
    for k in range(len(values)):
        value = f(centre + half * p.read(_RULE, (k, 0)))
        p.write(values, (k,), value)
        fine += value * p.read(_RULE, (k, 1))
        coarse += value * p.read(_RULE, (k, 2))
        size += abs(value) * p.read(_RULE, (k, 1))
    for k in range(len(values)):
        spread += abs(p.read(values, (k,)) - 0.5 * fine) * p.read(_RULE, (k, 1))
    error = abs(fine - coarse)
    if spread != 0 and error != 0:
        ratio = min(200 * error / spread, np.float64(1))
        error = spread * ratio * np.sqrt(ratio)
    return fine * half, max(error, 50 * _EPSILON * size) * half


def _extrapolated(totals, table):
    """The last even column of Wynn's table that is finite. Each row of `table` holds every other column."""
    for k in range(_WINDOW):
        table[0, k], table[1, k] = totals[k], 0
    best = totals[_WINDOW - 1]
    for column in range(1, _WINDOW):
        new, old = column & 1, 1 - (column & 1)
        for k in range(_WINDOW - column):
            table[new, k] = table[new, k + 1] + 1 / (table[old, k + 1] - table[old, k])
        if not np.isfinite(table[new, _WINDOW - column - 1]):
            break
        if new == 0:
            best = table[0, _WINDOW - column - 1]
    return best


def _adaptive(f, a, b, points, epsabs, epsrel, limit):
    """Each row of `parts` has an interval's ends, its integral, its error and how often it was halved."""
    given = 0 if points is None else len(points)
    values, parts = p.alloc((21,), FLOAT64), p.alloc((_ROOM * limit + given + 2, 5), FLOAT64)
    totals, table = np.zeros(_WINDOW), p.alloc((2, _WINDOW), FLOAT64)
    count, start = 0, a
    for at in range(given + 1):
        end = b if points is None or at == given else points[at]
        if start < end <= b:
            parts[count, 0], parts[count, 1], parts[count, 4] = start, end, 0
            count, start = count + 1, end
    first, stride, fresh, depth = 0, 1, count, 0
    guess = previous = np.float64(np.nan)
    while True:
        for k in range(fresh):
            at = first + k * stride
            parts[at, 2], parts[at, 3] = _kronrod(f, parts[at, 0], parts[at, 1], values)
        total = error = shallow_error = np.float64(0)
        worst = shallow = -1
        for at in range(count):
            total, error = total + parts[at, 2], error + parts[at, 3]
            if worst < 0 or parts[at, 3] > parts[worst, 3]:
                worst = at
            if parts[at, 4] <= depth:
                shallow_error += parts[at, 3]
                if shallow < 0 or parts[at, 3] > parts[shallow, 3]:
                    shallow = at
        tolerance = max(epsabs, epsrel * abs(total))
        if error <= tolerance or not np.isfinite(total):
            return total, error
        if parts[worst, 4] > depth and shallow_error > tolerance / 4:
            worst = shallow
        elif parts[worst, 4] > depth:
            # All the error is now in the smallest intervals, so this total is the next of the sequence.
            depth += 1
            for k in range(_WINDOW - 1):
                totals[k] = totals[k + 1]
            totals[_WINDOW - 1] = total
            if depth >= _WINDOW and abs(total - totals[_WINDOW - 2]) < abs(totals[1] - totals[0]):
                new = _extrapolated(totals, table)
                doubt = abs(new - guess) + abs(new - previous)
                if doubt <= tolerance / 1000:
                    return new, doubt + shallow_error
                guess, previous = new, guess
        low, high = parts[worst, 0], parts[worst, 1]
        middle = 0.5 * (low + high)
        if count == len(parts) or not low < middle < high:
            raise RuntimeError("quad did not reach its tolerance; SciPy gives an IntegrationWarning for that")
        parts[worst, 1], parts[worst, 4] = middle, parts[worst, 4] + 1
        parts[count, 0], parts[count, 1], parts[count, 4] = middle, high, parts[worst, 4]
        first, stride, fresh, count = worst, count - worst, 2, count + 1


@override(integrate.quad)
def quad(func, a, b, args=(), full_output=0, epsabs=1.49e-8, epsrel=1.49e-8, limit=50, points=None):
    require_default("full_output", not full_output)
    if a == b:
        return 0.0, 0.0
    if limit < 1 or (epsabs <= 0 and epsrel < 50 * _EPSILON) or a != a or b != b:
        raise ValueError("the limits or the tolerances of quad are not valid")
    given, low, high = with_arguments(func, args), np.float64(min(a, b)), np.float64(max(a, b))
    is_finite = np.isfinite(low) and np.isfinite(high)
    if points is not None and not is_finite:
        raise ValueError("Infinity inputs cannot be used with break points.")
    origin = low if np.isfinite(low) else high if np.isfinite(high) else np.float64(0)

    def f(t):
        """An infinite range is mapped to (0, 1], and the whole line is folded first."""
        total = np.float64(0)
        for side in range(int(not is_finite and high < np.inf), 1 + int(low == -np.inf)):
            total += given(float(t if is_finite else origin + (1 - 2 * side) * (1 - t) / t))
        return total if is_finite else total / t / t

    ends = (low, high) if is_finite else (np.float64(0), np.float64(1))
    points = None if points is None else np.sort(np.asarray(points, FLOAT64))
    total, error = _adaptive(f, *ends, points, np.float64(epsabs), epsrel, p.index(limit))
    return float(total if a < b else -total), float(error)


@override(integrate.dblquad)
def dblquad(func, a, b, gfun, hfun, args=(), epsabs=1.49e-8, epsrel=1.49e-8):
    def inner(x):
        low, high = [each if p.is_number(each) else each(x) for each in (gfun, hfun)]
        return quad(func, low, high, (x, *args), 0, epsabs, epsrel)[0]

    total, error = quad(inner, a, b, (), 0, epsabs, epsrel)
    return total, max(error, 50 * _EPSILON * abs(total))
