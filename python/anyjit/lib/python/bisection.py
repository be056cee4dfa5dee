"""`bisect`."""

import bisect

from anyjit.lib import primitives as p
from anyjit.lib.table import override


def _define(find, insert, goes_after):
    def position(a, x, lo=0, hi=None, *, key=None):
        if lo < 0:
            raise ValueError("lo must be non-negative")
        low, high = p.index(lo), len(a) if hi is None or hi == -1 else p.index(hi)
        while low < high:
            middle = (low + high) // 2
            if goes_after(x, a[middle] if key is None else key(a[middle])):
                low = middle + 1
            else:
                high = middle
        return low

    @override(insert)
    def insert_in_order(a, x, lo=0, hi=None, *, key=None):
        p.boxed(a).insert(position(a, x if key is None else key(x), lo, hi, key=key), x)

    override(find)(position)


_define(bisect.bisect_left, bisect.insort_left, lambda x, item: item < x)
_define(bisect.bisect_right, bisect.insort_right, lambda x, item: not x < item)
