"""The ufuncs of number theory and bit counting."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.operands import UINT8, UINT64, as_numpy, common, integers_only, kind
from anyjit.lib.table import override


def magnitude(x):
    """As a uint64, which holds that of the lowest integer too."""
    wide = p.cast(x, UINT64)
    return p.select(x < 0, -wide, wide)


def euclid(a, b):
    while b != 0:
        a, b = b, p.binary("rem", a, b)
    return a


@override(np.gcd)
def gcd(a, b):
    a, b = common(a, b)
    integers_only(a)
    return p.cast(euclid(magnitude(a), magnitude(b)), a.dtype)


@override(np.lcm)
def lcm(a, b):
    a, b = common(a, b)
    integers_only(a)
    x, y = magnitude(a), magnitude(b)
    return p.cast(p.binary("div", x, euclid(x, y)) * y, a.dtype)


@override(np.bitwise_count)
def bitwise_count(x):
    if kind(x) not in "biu":
        p.refuse(f"this takes integers, not {p.describe(x)}", "convert with astype or int()")
    return p.cast(p.unary("count_ones", magnitude(as_numpy(x))), UINT8)
