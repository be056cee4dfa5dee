"""Python's built-in functions, and the scalar classes as conversions."""

import functools
import operator

import numpy as np

from anyjit import get_num_threads, get_thread_id, prange
from anyjit.lib import primitives as p
from anyjit.lib.operands import COMPLEX128, FLOAT64, INT64, is_array, is_number, kind
from anyjit.lib.python import integers
from anyjit.lib.python.iterators import is_fixed, item_at
from anyjit.lib.stand_ins.identity import StandIn
from anyjit.lib.table import override
from anyjit.overlays import option

override(range)(p.make_range)
override(prange)(p.make_prange)
override(slice)(p.make_slice)
override(isinstance)(p.is_instance)
override(print)(p.print_line)
override(getattr)(p.attribute)
override(option)(p.option)


@override(type)
def class_of(value, /):
    # An annotation would miss the stand-ins that are imported later in a compile.
    return value._stands_for if p.is_instance(value, StandIn) else p.class_of(value)


@override(get_num_threads)
def thread_count():
    return p.service("thread_count")


@override(get_thread_id)
def thread_id():
    return p.service("thread_id")


@override(len)
def length(x, /):
    if is_array(x) and x.ndim == 0:
        raise TypeError("len() of unsized object")
    if is_number(x) or x is None:
        p.refuse(f"{p.describe(x)} has no len()", "pass an array or a tuple")
    if is_array(x):
        return x.shape[0]
    count = p.length(x)
    if count is None:
        p.refuse("the number of items in a generator is not known", "make a list of them first")
    return count


@override(tuple)
def make_tuple(items=(), /):
    return items if p.was_passed(items) and type(items) is tuple else p.make_tuple(items)


@override(str)
def make_text(object="", encoding=None):
    value = object
    if encoding is not None:
        return value.decode(encoding)
    return value if isinstance(value, str) and not p.was_passed(value) else p.make_field(value, "s", "")


@override(functools.reduce)
def reduce(function, items, /, *initial):
    if not initial and not (is_fixed(items) or is_array(items)):
        items = list(items)
    if not initial and len(items) == 0:
        raise TypeError("reduce() of empty iterable with no initial value")
    total = initial[0] if initial else items[0]
    for item in items if initial else items[1:]:
        total = function(total, item)
    return total


@override(any)
def is_any(iterable, /):
    for item in iterable:
        if item:
            return True
    return False


@override(all)
def are_all(iterable, /):
    for item in iterable:
        if not item:
            return False
    return True


def _common_integer_type(a, b):
    """The dtype in which two integers have a `min` and a `max` instruction, if one is sure to hold both."""
    if not (is_number(a) and is_number(b) and kind(a) in "iu" and kind(b) in "iu"):
        return None
    dtype = p.result_type(a, b)
    return dtype if dtype.kind in "iu" and p.always_fits(a, dtype) and p.always_fits(b, dtype) else None


def _define_extreme(function, name, beats):
    def better_by_value(best, item):
        chosen = p.either(beats(item, best), item, best)
        dtype = _common_integer_type(best, item)
        return (
            chosen
            if dtype is None
            else p.with_value(chosen, p.binary(name, p.cast(best, dtype), p.cast(item, dtype)))
        )

    def better(best, item):
        # Split, a running best stays a plain `min` or `max`, which need not be compared to know its type.
        if p.is_one_integer(best) and p.is_one_integer(item):
            return p.split(better_by_value, best, item)
        return better_by_value(best, item)

    def best_by_key(best, rest, key):
        """The key may draw, print or store, so it is called once for each item, in order."""
        best_key = key(best)
        for item in rest:
            own_key = key(item)
            if beats(own_key, best_key):
                best, best_key = item, own_key
        return best

    @override(function)
    def extreme(first, /, *others, key=None, default=...):
        if others and default is not ...:
            raise TypeError(f"Cannot specify a default for {name}() with multiple positional arguments")
        items = (first, *others) if others else p.iterable(first)
        if p.length(items) is None:
            items = p.iterable(list(items))
        if len(items) == 0:
            if default is ...:
                raise ValueError(f"{name}() arg is an empty sequence")
            return default
        best = item_at(items, 0)
        rest = items[1:] if is_fixed(items) else p.sequence(len(items) - 1, lambda at: item_at(items, at + 1))
        if key is not None:
            return best_by_key(best, rest, key)
        for item in rest:
            best = better(best, item)
        return best


_define_extreme(max, "max", lambda item, best: item > best)
_define_extreme(min, "min", lambda item, best: item < best)


@override(round)
def rounded(number, ndigits=None):
    if is_array(number) or kind(number) == "c" or isinstance(number, np.bool_):
        p.refuse(f"round() does not take {p.describe(number)}", "use np.round")
    if ndigits is None:
        return int(np.rint(number)) if kind(number) == "f" else int(number)
    if kind(number) == "f" and p.follows_numba() and not (p.is_python(number) and abs(ndigits) <= 22):
        return type(number)(_rounded_as_in_numba(float(number), p.index(ndigits)))
    if not p.is_python(number):
        return np.round(number, ndigits)
    if kind(number) == "f":
        return _rounded_float(number, p.index(ndigits))
    return int(number) if ndigits >= 0 else integers.rounded(int(number), -p.index(ndigits))


def _rounded_as_in_numba(number, ndigits):
    """Any float is scaled in double precision, and stays as it is if that overflows."""
    # The scale is in two factors, since it may overflow where the scaled number does not.
    first = np.power(10.0, ndigits - 22 if ndigits > 22 else abs(ndigits))
    second = 1e22 if ndigits > 22 else 1.0
    scaled = number * first * second if ndigits >= 0 else number / first
    if not np.isfinite(scaled):
        return number
    return float(np.rint(scaled) / second / first if ndigits >= 0 else np.rint(scaled) * first)


def _rounded_float(number, ndigits):
    # Greater powers of ten are not exact.
    if not -22 <= ndigits <= 22:
        raise ValueError("compiled code rounds a float only to -22 to 22 digits; use np.round")
    # Python rounds the exact number, so what scaling it lost decides a tie.
    scale = np.power(10.0, abs(ndigits))
    scaled = number * scale if ndigits >= 0 else number / scale
    lost = p.fma(number, scale, -scaled) if ndigits >= 0 else p.fma(-scaled, scale, number)
    nearest = np.rint(scaled)
    if abs(scaled - nearest) == 0.5 and lost != 0:
        nearest = np.copysign(scaled + np.copysign(0.5, lost), number)
    if not abs(scaled) < 2.0**53:
        return number
    return float(nearest / scale if ndigits >= 0 else nearest * scale)


def _scalar(x, what):
    if is_array(x) and x.ndim > 0:
        raise TypeError("only 0-dimensional arrays can be converted to Python scalars")
    if not is_array(x) and not is_number(x):
        p.refuse(f"{what}() does not take {p.describe(x)} in compiled code", "pass a number")
    return p.read(x, ()) if is_array(x) else x


@override(bool)
def to_bool(x=False, /):
    return p.truth(x)


@override(int)
def to_int(x=0, /, base=None):
    if isinstance(x, (str, bytes)):
        from anyjit.lib.text.parsing import parse_int

        return parse_int(x, 10 if base is None else p.index(base))
    if base is not None:
        raise TypeError("int() can't convert non-string with explicit base")
    x = operator.index(x) if p.is_object(x) else _scalar(x, "int")
    if kind(x) == "f":
        return p.whole_part(x)
    return p.to_python(p.stored(x, INT64) if kind(x) in "bc" else x)


@override(float)
def to_float(x=0.0, /):
    if p.is_literal(x) and x.lower() in ("nan", "inf", "+inf", "-inf", "infinity", "-infinity"):
        return np.nan if x.lower() == "nan" else -np.inf if x[0] == "-" else np.inf
    if isinstance(x, (str, bytes)):
        from anyjit.lib.text.parsing import parse_float

        return parse_float(x)
    x = operator.index(x) if p.is_object(x) else x
    return p.to_python(p.convert(_scalar(x, "float"), FLOAT64))


@override(complex)
def to_complex(real=0.0, imag=...):
    real = float(real) if p.is_object(real) else real
    real = p.cast(_scalar(real, "complex"), COMPLEX128)
    if imag is ...:
        return p.to_python(real)
    imag = _scalar(imag, "complex")
    if kind(imag) == "c":
        return p.to_python(p.make_complex(real.real - imag.imag, real.imag + imag.real))
    return p.to_python(
        p.make_complex(real.real, p.select(real.imag == 0, p.cast(imag, FLOAT64), real.imag + imag))
    )


def _define_conversion(cls):
    dtype = np.dtype(cls)

    @override(cls)
    def convert(x=0, /):
        return p.convert(x, dtype) if is_number(x) else np.array(x, dtype)[()]


for _code in "?bhilqBHILQfdFD":
    _define_conversion(np.dtype(_code).type)


@override(np.dtype)
def to_dtype(spec, /):
    return p.as_dtype(spec)


@override(tuple.index, list.index)
def position(items, wanted, start=0, stop=None, /):
    first = start + len(items) if start < 0 else start
    for at, item in enumerate(items):
        is_inside = at >= first and (stop is None or at < (stop + len(items) if stop < 0 else stop))
        if is_inside and p.is_same_item(item, wanted):
            return at
    raise ValueError("the item is not in the sequence")


@override(complex.conjugate, float.conjugate, int.conjugate)
def conjugate(x, /):
    return p.to_python(np.conjugate(x))
