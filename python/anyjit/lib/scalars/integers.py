"""The ufuncs of number theory and bit counting."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.operands import UINT8, UINT64, as_numpy, common, integers_only, kind
from anyjit.lib.table import override


def _magnitude(x):
    """As a uint64, which holds that of the lowest integer too."""
    wide = p.cast(x, UINT64)
    return p.select(x < 0, -wide, wide)


def _euclid(a, b):
    while b != 0:
        a, b = b, p.binary("rem", a, b)
    return a


@override(np.gcd)
def gcd(a, b):
    a, b = common(a, b)
    integers_only(a)
    return p.cast(_euclid(_magnitude(a), _magnitude(b)), a.dtype)


@override(np.lcm)
def lcm(a, b):
    a, b = common(a, b)
    integers_only(a)
    x, y = _magnitude(a), _magnitude(b)
    return p.cast(p.binary("div", x, _euclid(x, y)) * y, a.dtype)


@override(np.bitwise_count)
def bitwise_count(x):
    if kind(x) not in "biu":
        p.refuse(f"this takes integers, not {p.describe(x)}", "convert with astype or int()")
    return p.cast(p.unary("count_ones", _magnitude(as_numpy(x))), UINT8)
