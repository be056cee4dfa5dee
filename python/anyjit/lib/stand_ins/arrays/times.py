"""Arithmetic on the counts of `datetime64` and `timedelta64`, where the least `int64` is NaT."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.operands import FLOAT64, INT64, kind
from anyjit.lib.table import at_compile_time

EXACT_ARITHMETIC = True

NAT = np.int64(-(2**63))
_DAYS_IN_400_YEARS = 146097
# From the 1st of March of the year 0, where a cycle of leap years begins, to 1970.
_DAYS_TO_EPOCH, _MONTHS_TO_EPOCH = 719468, 1970 * 12 - 2


def count_of(x):
    """The count for a plain number. NumPy cuts a float short, and takes one that is too large for NaT."""
    if kind(x) != "f":
        return p.cast(x, INT64)
    return p.select(abs(x) < 2.0**63, p.cast(x, INT64), NAT)


def converted(count, steps):
    """A count in another unit, by the steps that `codecs.py` has found."""
    result = count
    for step in steps:
        if isinstance(step, tuple):
            result = result * step[0] // step[1]
        else:
            result = _to_days(result) if step == "to days" else _to_months(result)
    return p.select(count == NAT, NAT, result) if steps else count


def _to_days(months):
    # Years begin in March here, so that the leap day comes last.
    year, month = divmod(months + _MONTHS_TO_EPOCH, 12)
    return 365 * year + year // 4 - year // 100 + year // 400 + (153 * month + 2) // 5 - _DAYS_TO_EPOCH


def _to_months(days):
    cycle, day = divmod(days + _DAYS_TO_EPOCH, _DAYS_IN_400_YEARS)
    century = (4 * day + 3) // _DAYS_IN_400_YEARS
    day -= _DAYS_IN_400_YEARS * century // 4
    year = (4 * day + 3) // 1461
    day -= 1461 * year // 4
    return 12 * (400 * cycle + 100 * century + year) + (5 * day + 2) // 153 - _MONTHS_TO_EPOCH


def sort_key(count):
    """NaT sorts last, and so it wraps round to the largest key."""
    return count - 1


def from_sort_key(key):
    return key + 1


def _unless_nat(a, b, result, otherwise=NAT):
    return p.select((a == NAT) | (b == NAT), otherwise, result)


def _scaled(count, factor):
    if kind(factor) == "f":
        return p.select(count == NAT, NAT, count_of(count * factor))
    return p.select(count == NAT, NAT, count * factor)


def _shared(count, divisor):
    """NumPy rounds this towards zero, for `//` too."""
    if kind(divisor) == "f":
        return p.select(count == NAT, NAT, count_of(count / divisor))
    return p.select((count == NAT) | (divisor == 0), NAT, p.binary("div", count, divisor))


def _ordered(compare):
    return lambda a, b: (a != NAT) & (b != NAT) & compare(a, b)


def _ratio(a, b):
    return _unless_nat(a, b, p.cast(a, FLOAT64) / p.cast(b, FLOAT64), np.float64(np.nan))


# By a ufunc's name, with the kinds of its inputs where those matter.
_KERNELS = {
    "add": lambda a, b: _unless_nat(a, b, a + b),
    "subtract": lambda a, b: _unless_nat(a, b, a - b),
    "negative": lambda a: -a,
    "positive": lambda a: a,
    "absolute": lambda a: abs(a),
    "sign": lambda a: np.sign(a),
    "multiply": _scaled,
    "multiply im": lambda factor, count: _scaled(count, factor),
    "multiply fm": lambda factor, count: _scaled(count, factor),
    "divide": _shared,
    "divide mm": _ratio,
    "floor_divide": _shared,
    "floor_divide mm": lambda a, b: _unless_nat(a, b, a // b, np.int64(0)),
    "remainder": lambda a, b: _unless_nat(a, b, p.select(b == 0, NAT, a % b)),
    "equal": lambda a, b: (a == b) & (a != NAT),
    "not_equal": lambda a, b: (a != b) | (a == NAT),
    "less": _ordered(np.less),
    "less_equal": _ordered(np.less_equal),
    "greater": _ordered(np.greater),
    "greater_equal": _ordered(np.greater_equal),
    "minimum": np.minimum,
    "maximum": lambda a, b: _unless_nat(a, b, np.maximum(a, b)),
    "fmin": lambda a, b: from_sort_key(np.minimum(sort_key(a), sort_key(b))),
    "fmax": np.maximum,
    "isnat": lambda a: a == NAT,
    "isnan": lambda a: a == NAT,
    "isfinite": lambda a: a != NAT,
    "isinf": lambda a: np.False_,
}


@at_compile_time
def kernel_of(ufunc, *inputs):
    """What a ufunc does to the counts of these codecs, or `None`."""
    kinds = "".join(codec.kind for codec in inputs)
    return _KERNELS.get(f"{ufunc.__name__} {kinds}", _KERNELS.get(ufunc.__name__))
