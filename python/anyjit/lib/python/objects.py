"""What can be asked of any object, and what the syntax of slices, text and named tuples needs."""

import operator

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.operands import is_array
from anyjit.lib.table import override

# Past either end of any sequence.
_FAR = 1 << 62

override(hasattr)(p.has_attribute)


@override(operator.is_)
def is_same(a, b, /):
    return a is b


@override(operator.is_not)
def is_other(a, b, /):
    return a is not b


@override(operator.not_)
def is_false(a, /):
    return not a


def replaced(record, /, **changes):
    """A named tuple's `_replace`."""
    for name in changes:
        if name not in record._fields:
            p.refuse(f"{p.describe(record)} has no field `{name}`", "check its name")
    return type(record)(*[changes.get(name, getattr(record, name)) for name in record._fields])


def slice_parts(start, stop, step):
    """Three numbers that pick the same items as these, of which any may be `None`."""
    step = 1 if step is None else p.index(step)
    end = p.select(step < 0, -_FAR, _FAR)
    return -end if start is None else p.index(start), end if stop is None else p.index(stop), step


def copy_to_show(x):
    """A value that reads as this one does now, whatever is done to it afterwards."""
    if x is None or isinstance(x, str):
        return x
    if is_array(x) or p.is_record(x) or isinstance(x, set):
        return x.copy()
    if isinstance(x, dict):
        return {key: copy_to_show(x[key]) for key in x}
    if isinstance(x, list):
        return [copy_to_show(item) for item in x]
    if type(x) is tuple:
        return tuple([copy_to_show(item) for item in x])
    if isinstance(x, (int, float, complex, np.generic)):
        return x
    p.refuse(
        f"text that is kept cannot show {p.describe(x)}, which may change before it is formatted",
        "write the f-string where it is printed or returned",
    )
