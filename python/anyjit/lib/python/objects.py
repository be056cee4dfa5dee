"""What can be asked of any object, and what the syntax of slices, text and named tuples needs."""

import dataclasses
import operator
from types import SimpleNamespace
from typing import Any

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.operands import is_array
from anyjit.lib.python.containers import box, chosen_among
from anyjit.lib.table import at_compile_time, override

# Past either end of any sequence.
_FAR = 1 << 62

override(hasattr)(p.has_attribute)
override(setattr)(p.set_attribute)
override(object.__setattr__)(p.set_own_attribute)


@dataclasses.dataclass
class Super:
    """What `super()` gives. The compiler knows its attributes."""

    after: Any
    instance: Any


@override(super)
def make_super(after, instance, /):
    return Super(after, instance)


@override(object.__init__)
def initialise(instance, /):
    pass


@override(SimpleNamespace)
def make_namespace(**attributes):
    return p.new_object(SimpleNamespace, attributes)


@override(issubclass)
def is_subclass(cls, others, /):
    if cls is None:
        raise TypeError("issubclass() arg 1 must be a class")
    return any([other in cls.__mro__ for other in (others if isinstance(others, tuple) else (others,))])  # noqa: C419


def call_factory(factory):
    """A new default, which is to be kept and changed."""
    made = factory()
    return box(made) if isinstance(made, list) and not p.is_container(made) else made


def attempted(getter, instance):
    """A property's value in a tuple, if it has one."""
    try:
        return (getter(instance),)
    except AttributeError:
        return None


def has_property(instance, name):
    try:
        getattr(instance, name)
    except AttributeError:
        return False
    return True


def property_or(instance, name, default):
    try:
        return getattr(instance, name)
    except AttributeError:
        return default


def checked_length(length):
    length = p.index(length)
    if length < 0:
        raise ValueError("__len__() should return >= 0")
    return length


def checked_int(number):
    if not isinstance(number, int):
        p.refuse(f"this special method must return an int, not {p.describe(number)}", "convert with int()")
    return int(number)


def checked_hash(number):
    return p.select(checked_int(number) == -1, -2, int(number))


def checked_float(number):
    if not isinstance(number, float):
        p.refuse(f"`__float__` must return a float, not {p.describe(number)}", "convert with float()")
    return float(number)


def checked_truth(truth):
    if not isinstance(truth, bool):
        prefix = "numpy." if isinstance(truth, (np.generic, np.ndarray)) else ""
        raise TypeError(f"__bool__ should return bool, returned {prefix}{type(truth).__name__}")
    return truth


def items_from(iterator):
    """What a loop goes through for an object that has `__next__`."""

    def step(_):
        try:
            return (iterator.__next__(),)
        except StopIteration:
            return None

    return p.sequence(None, None, step)


def items_of(sequence):
    """The same for an object that has only `__getitem__`."""
    if p.special_method(sequence, "__getitem__") is None:
        p.refuse(f"cannot iterate over {p.describe(sequence)}", "give its class an `__iter__`")

    def step(at):
        try:
            return (sequence[at],)
        except (IndexError, StopIteration):
            return None

    return p.sequence(None, None, step)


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


@override(slice.indices)
def slice_indices(index, length, /):
    if length < 0:
        raise ValueError("length should not be negative")
    chosen = chosen_among(p.index(length), index)
    return chosen.start, chosen.stop, chosen.step


def slice_parts(start, stop, step):
    """Three numbers that pick the same items as these, of which any may be `None`."""
    step = 1 if step is None else p.index(step)
    end = p.select(step < 0, -_FAR, _FAR)
    return -end if start is None else p.index(start), end if stop is None else p.index(stop), step


def copy_to_show(x):
    """A value that reads as this one does now, whatever is done to it afterwards."""
    if x is None or isinstance(x, (str, bytes)):
        return x
    if is_array(x) or p.is_record(x) or p.is_array_stand_in(x) or isinstance(x, set):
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


@at_compile_time
def _is_keyword_only(cls, name):
    return cls.__dataclass_fields__[name].kw_only is True


def check_is_positional(cls, name):
    if _is_keyword_only(cls, name):
        p.refuse(f"the field `{name}` can be given only by keyword", f"write `{name}=`")


@at_compile_time
def _numpy_defers_to(cls):
    return getattr(cls, "__array_ufunc__", ...) is None or hasattr(cls, "__array_priority__")


def reflected_operand(scalar, cls):
    """NumPy works on an object that it does not know through Python's own number."""
    return scalar if _numpy_defers_to(cls) else scalar.item()
