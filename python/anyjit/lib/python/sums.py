"""`sum`. From Python 3.12 it is compensated for Python's floats, and from 3.14 for its complex numbers."""

import sys

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.operands import is_number, kind
from anyjit.lib.table import override

EXACT_ARITHMETIC = True
EXACT_INTEGERS = True

_COMPENSATES_FLOATS = sys.version_info >= (3, 12)
_COMPENSATES_INTS_AND_COMPLEX = sys.version_info >= (3, 14)

# Python adds in stages, by the type of its total, and starts each with no error. `_OTHER` is plain addition.
_INT, _FLOAT, _COMPLEX, _OTHER = range(4)


@override(sum)
def total(iterable, /, start=0):
    if _COMPENSATES_FLOATS and not p.follows_numba():
        return _compensated(iterable, start)
    for item in iterable:
        start = start + item
    return start


def _stage_of(x):
    if not (is_number(x) and p.is_python(x)):
        return _OTHER
    if kind(x) == "c":
        return _COMPLEX if _COMPENSATES_INTS_AND_COMPLEX else _OTHER
    return _FLOAT if kind(x) == "f" else _INT


def _compensated(items, total):
    # Python never goes back to an earlier stage, so the total's type does not say which it is in.
    stage = _OTHER if isinstance(total, bool) else _stage_of(total)
    errors = (0.0, 0.0)
    for item in items:
        total, errors, stage = p.split(_add, total, item, errors, stage)
    return p.split(_corrected, total, errors)


def _add(total, item, errors, stage):
    # A complex total takes NumPy's float64 for the Python float that it also is.
    own = _FLOAT if _stage_of(total) == _COMPLEX and isinstance(item, float) else _stage_of(item)
    widest = max(own, _stage_of(total))
    if widest in (_INT, _OTHER):
        return _corrected(total, errors) + item, (0.0, 0.0), max(stage, widest)
    # The first test follows from the second. It keeps a real number out of a complex total's types.
    if own > _stage_of(total) and own > stage:
        return _corrected(total, errors).real + p.to_python(item), (0.0, 0.0), own
    if stage == _OTHER or (own == _INT and not _COMPENSATES_INTS_AND_COMPLEX):
        return total + item, errors, stage
    return total + item, _with_errors_of(total, item, errors), stage


def _with_errors_of(total, item, errors):
    total, item = complex(total), complex(item)
    real = errors[0] + _rounding_error(total.real, item.real)
    return real, errors[1] + _rounding_error(total.imag, item.imag)


def _rounding_error(a, b):
    """What `a + b` loses, as in Neumaier's summation."""
    is_first_larger = abs(a) >= abs(b)
    large, small = p.select(is_first_larger, a, b), p.select(is_first_larger, b, a)
    return (large - (a + b)) + small


def _corrected(total, errors):
    def plus(part, error):
        # An error of zero must not change the sign of a zero, nor one of NaN spoil an infinite sum.
        return p.select((error != 0) & np.isfinite(error), part + error, part)

    if _stage_of(total) == _COMPLEX:
        return p.to_python(p.make_complex(plus(total.real, errors[0]), plus(total.imag, errors[1])))
    return p.to_python(plus(total, errors[0])) if _stage_of(total) == _FLOAT else total
