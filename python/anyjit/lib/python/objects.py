"""What can be asked of any object, and a named tuple's `_replace`."""

import operator

from anyjit.lib import primitives as p
from anyjit.lib.table import override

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
