"""Python's complex arithmetic from 3.14, which follows Annex G of C99.

A real operand is not first made complex, and an infinite operand does not give NaN in both parts.
"""

import sys

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.operands import FLOAT64, kind
from anyjit.lib.scalars import complexes

EXACT_ARITHMETIC = True

_IS_PYTHONS = sys.version_info >= (3, 14)


def applies(a, b):
    return _IS_PYTHONS and "c" in (kind(a), kind(b)) and not (p.follows_numba() or p.is_fastmath())


def _parts(z):
    return p.cast(z.real, FLOAT64), p.cast(z.imag, FLOAT64)


def add(a, b):
    (x, y), (u, v) = _parts(a), _parts(b)
    return p.make_complex(x + u, v if kind(a) != "c" else y if kind(b) != "c" else y + v)


def subtract(a, b):
    (x, y), (u, v) = _parts(a), _parts(b)
    return p.make_complex(x - u, -v if kind(a) != "c" else y - v)


def _direction(part):
    """One for an infinite part, and else zero, with its sign."""
    return np.copysign(p.cast(np.isinf(part), FLOAT64), part)


def _is_lost(z):
    return np.isnan(z.real) & np.isnan(z.imag)


def _without_nan(z):
    """A factor as the direction of its infinity, or else with zeros for its NaNs."""
    return [p.select(np.isinf(z) | np.isnan(part), _direction(part), part) for part in _parts(z)]


def multiply(a, b):
    (x, y), (u, v) = _parts(a), _parts(b)
    if kind(a) != "c":
        return p.make_complex(x * u, x * v)
    if kind(b) != "c":
        return p.make_complex(x * u, y * u)
    product = p.make_complex(x * u - y * v, x * v + y * u)
    if not _is_lost(product):
        return product
    overflows = np.isinf(x * u) | np.isinf(y * v) | np.isinf(x * v) | np.isinf(y * u)
    (x, y), (u, v) = _without_nan(a), _without_nan(b)
    infinite = p.make_complex(np.inf * (x * u - y * v), np.inf * (x * v + y * u))
    return p.select(np.isinf(a) | np.isinf(b) | overflows, infinite, product)


def divide(a, b):
    """The divisor is not zero."""
    (x, y), (u, v) = _parts(a), _parts(b)
    if kind(b) != "c":
        return p.make_complex(x / u, y / u)
    if kind(a) != "c":
        return _real_over_complex(x, u, v)
    quotient = complexes.python_divide(p.make_complex(x, y), p.make_complex(u, v))
    if not _is_lost(quotient):
        return quotient
    if np.isinf(a) & np.isfinite(b):
        scale, x, y = np.inf, _direction(x), _direction(y)
    elif np.isinf(b) & np.isfinite(a):
        scale, u, v = 0.0, _direction(u), _direction(v)
    else:
        return quotient
    return p.make_complex(scale * (x * u + y * v), scale * (y * u - x * v))


def _real_over_complex(x, u, v):
    is_flat = abs(u) >= abs(v)
    large, small = p.select(is_flat, u, v), p.select(is_flat, v, u)
    ratio = small / large
    along, across = x / (large + small * ratio), x * ratio / (large + small * ratio)
    quotient = p.make_complex(p.select(is_flat, along, across), -p.select(is_flat, across, along))
    vanishes = _is_lost(quotient) & np.isfinite(x) & (np.isinf(u) | np.isinf(v))
    return p.select(vanishes, p.make_complex(0.0 * (x * _direction(u)), 0.0 * (-x * _direction(v))), quotient)
