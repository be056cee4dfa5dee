"""The calls that take a dtype or make a scalar, which may give any family of stand-in from any other."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.operands import is_array, is_number, kind, new_shape
from anyjit.lib.stand_ins.arrays import codecs, times
from anyjit.lib.stand_ins.arrays.encoded import (
    Encoded,
    EncodedType,
    as_codec,
    codec_of,
    encode,
    is_encoded,
    parsed,
    wrap,
)
from anyjit.lib.stand_ins.arrays.rules import name_of, named, rule
from anyjit.lib.stand_ins.arrays.text import (
    CODES,
    TextArray,
    TextType,
    as_text_array,
    check_alike,
    is_string,
    is_text_array,
    width_of,
    with_width,
)
from anyjit.lib.stand_ins.arrays.text_functions import mapped
from anyjit.lib.table import override

FAMILY = "makers"


def first_item(x):
    """What lists and tuples hold at their innermost level."""
    if p.is_container(x) and isinstance(x, list):
        return first_item(p.sample_of(x)) if p.is_typed(x) else None
    if isinstance(x, (list, tuple)) and not p.is_flat_list(x) and len(x) > 0:
        return first_item(x[0])
    return x


def _as_type(dtype):
    """A `TextType` or an `EncodedType`, whose codec may be plain."""
    if p.is_instance(dtype, (TextType, EncodedType)):
        return dtype
    text = None if p.is_instance(dtype, np.dtype) else codecs.text_type(dtype)
    return EncodedType(as_codec(dtype)) if text is None else TextType(*text)


@rule(FAMILY, [np.dtype])
def _dtype(_, spec):
    own = _as_type(spec)
    return own.codec.raw if p.is_instance(own, EncodedType) and own.codec.is_plain else own


@rule(FAMILY, [np.zeros, np.empty, np.ones])
def _make(function, shape, dtype, order="C"):
    dtype = _as_type(dtype)
    if p.is_instance(dtype, TextType):
        one = "1" if dtype.kind == "U" else b"1"
        return _full(
            np.full,
            shape,
            one if function is np.ones else one[:0],
            TextType(dtype.kind, max(dtype.width, 1)),
            order,
        )
    if function is np.ones:
        return _full(np.full, shape, 1, dtype, order)
    return wrap(function(shape, dtype.codec.raw, order), dtype.codec)


@rule(FAMILY, [np.full])
def _full(_, shape, fill_value, dtype=None, order="C"):
    value = np.asarray(fill_value) if dtype is None else _converted(fill_value, _as_type(dtype))
    if not is_text_array(value):
        return wrap(np.full(shape, _raw(value), order=order), codec_of(value))
    if order != "C":
        p.refuse("an array of text is made only in C order", "leave out `order`")
    # NumPy gives one code point where the dtype names no width.
    width = width_of(value) if dtype is None else max(_as_type(dtype).width, 1)
    return TextArray(np.full((*new_shape(shape), width), with_width(value, width)))


@rule(FAMILY, named("zeros_like ones_like empty_like"))
def _make_like(function, a, dtype=None):
    if function is np.ones_like:
        return _full_like(function, a, 1, dtype)
    return _like(function, a, dtype)


@rule(FAMILY, [np.full_like])
def _full_like(_, a, fill_value, dtype=None):
    result = _like(np.empty_like, a, dtype)
    result[...] = _converted(fill_value, _as_type(result.dtype))
    return result


def _like(function, a, dtype):
    a = np.asarray(a)
    dtype = _as_type(a.dtype if dtype is None else dtype)
    if p.is_instance(dtype, TextType):
        return _make(np.zeros, a.shape, dtype)
    return wrap(function(a.raw[..., 0] if is_text_array(a) else _raw(a), dtype.codec.raw), dtype.codec)


def _raw(x):
    return x.raw if is_encoded(x) else x


def _gathered(x, codec=None):
    """One value for nested lists of times or halves. Constant strings are parsed under the codec."""
    if p.is_literal(x):
        return parsed(x, codec)
    if not isinstance(x, (list, tuple)) or not (is_encoded(first_item(x)) or is_string(first_item(x))):
        return np.asarray(x) if isinstance(x, (list, tuple)) else x
    if p.is_container(x) and is_encoded(p.sample_of(x)):
        own = p.sample_of(x).codec.native
        return wrap(np.array([encode(item, own) for item in x]), own)
    return np.stack([np.asarray(_gathered(item, codec)) for item in x])


def _converted(x, dtype):
    """Any values with this dtype. They may share memory with what was given."""
    is_text = is_text_array(x) or is_string(first_item(x))
    if p.is_instance(dtype, TextType):
        a = as_text_array(x)
        check_alike(a, TextArray(np.empty(0, CODES[dtype.kind])))
        return a if dtype.width in (0, width_of(a)) else TextArray(with_width(a, dtype.width))
    codec = dtype.codec
    if is_text and codec.is_time and not p.is_literal(first_item(x)):
        p.refuse("compiled code parses only constant strings as times", "convert them outside the function")
    if is_text and not codec.is_time:
        x = mapped(float if codec.kind == "f" else int, as_text_array(x), _parsed_as(codec))
    x = _gathered(x, codec)
    if codecs.has_no_unit(codec) and is_encoded(x) and x.codec.is_time:
        codec = x.codec.native
    return wrap(encode(x, codec), codec)


def _parsed_as(codec):
    if codec.kind not in "iuf":
        p.refuse(f"compiled code cannot convert text to {codec.name}", "compare it with a string")
    return np.float64 if codec.kind == "f" else codec.native.raw


@rule(FAMILY, [np.array, np.asarray, np.asanyarray])
def _array(function, x, dtype=None, order="K", *, copy=None):
    if dtype is not None:
        a = _converted(x, _as_type(dtype))
    else:
        a = as_text_array(x) if is_text_array(x) or is_string(first_item(x)) else _gathered(x)
    if copy is not None and not copy:
        p.refuse("`copy=False` is not supported for such an array", "use np.asarray")
    makes_copy = function is np.array or copy is not None
    if is_text_array(a):
        if order not in ("K", "C", None):
            p.refuse("an array of text is made only in C order", "leave out `order`")
        return TextArray(a.raw.copy()) if makes_copy else a
    if is_encoded(a) and is_array(a.raw) and not makes_copy and order in ("K", None):
        return a
    return wrap((np.array if makes_copy else np.asarray)(_raw(a), order=order), codec_of(a))


@rule(FAMILY, named("astype"))
def _as_dtype(_, a, dtype, *, copy=True):
    result = _converted(a, _as_type(dtype))
    if is_number(_raw(result)):
        return wrap(encode(result, codec_of(result).native), codec_of(result).native)
    return np.array(result) if copy else result


@rule(FAMILY, [np.ndarray.view])
def _view(_, a, dtype=None):
    if is_text_array(a) or (dtype is not None and p.is_instance(_as_type(dtype), TextType)):
        p.refuse("compiled code cannot view text as another dtype", "use astype")
    codec = codec_of(a) if dtype is None else as_codec(dtype)
    return wrap(_raw(a).view(codec.raw), codec)


@rule(FAMILY, [np.frombuffer])
def _from_buffer(_, buffer, dtype, count=-1, offset=0):
    return wrap(np.frombuffer(buffer, as_codec(dtype).raw, count, offset), as_codec(dtype))


@rule(FAMILY, [np.arange])
def _range(function, *bounds, dtype=None):
    codec = None if dtype is None else as_codec(dtype)
    bounds = [_gathered(x, codec) for x in bounds]
    given = [x.codec for x in bounds if is_encoded(x)]
    if not all([own.is_time for own in (given if codec is None else [codec, *given])]):  # noqa: C419
        if codec is None or codec.is_half or given:
            p.refuse("arange is not supported for float16", "convert its result with astype")
        return np.arange(*bounds, dtype=codec.native.raw).astype(dtype)
    if codec is None or codecs.has_no_unit(codec):
        codec = codecs.promoted(*given)
    return _range_of_times(function, codec, *bounds)


def _range_of_times(function, codec, start, stop=None, step=1):
    are_dates = is_encoded(start) and start.codec.kind == "M"
    if are_dates != (codec.kind == "M") or (are_dates and stop is None):
        p.refuse(f"{name_of(function)} of dates needs a first date and a last", "give both")
    if any([is_number(x) and kind(x) not in "iu" for x in (start, stop, step)]):  # noqa: C419
        p.refuse("a range of times cannot have floats", "use a timedelta64")
    duration = codecs.loop_of(np.subtract, codec, codec)[-1]
    first, stride = (np.int64(0) if stop is None else encode(start, codec)), encode(step, duration)
    stop = start if stop is None else stop
    is_length = are_dates and not (is_encoded(stop) and stop.codec.kind == "M")
    last = encode(stop, duration if is_length else codec)
    if (first == times.NAT) | (last == times.NAT) | (stride == times.NAT):
        raise ValueError("arange: cannot use NaT (not-a-time) datetime values")
    if stride == 0:
        raise ValueError("arange: step cannot be zero")
    count = len(range(first, first + last if is_length else last, stride))
    return Encoded(first + stride * np.arange(count), codec)


@override(np.float16)
def _half(x=0.0, /):
    return _half_of(np.float16, x)


@rule(FAMILY, [np.float16])
def _half_of(cls, x):
    return _scalar_of(cls, float(x) if is_string(x) else x)


@rule(FAMILY, [cls for cls in set(np.sctypeDict.values()) if np.dtype(cls).char in "?bhilqBHILQfdFD"])
def _scalar_of(cls, x):
    if isinstance(x, (list, tuple)) or is_text_array(x) or is_array(_raw(x)):
        return np.asarray(x).astype(cls)[()] if np.ndim(x) == 0 else np.asarray(x, cls)
    return _converted(x, _as_type(cls))


@override(np.datetime64)
def _date(value="NaT", unit="", /):
    return _time_of(np.datetime64, value, unit)


@override(np.timedelta64)
def _duration(value=0, unit="", /):
    return _time_of(np.timedelta64, value, unit)


@rule(FAMILY, [np.datetime64, np.timedelta64])
def _time_of(cls, value, unit=""):
    if not p.is_literal(unit):
        p.refuse("the unit of a time must be a constant string", "write it out")
    if p.is_literal(value):
        count, codec = codecs.parsed_time(cls, value, unit)
        return Encoded(np.int64(count), codec)
    is_count = is_number(value) and kind(value) in "iu" and (unit != "" or cls is np.timedelta64)
    if not is_count and not (is_encoded(value) and value.codec.is_time and is_number(value.raw)):
        p.refuse(f"{name_of(cls)} cannot take {p.describe(value)} here", "give it an integer and a unit")
    return _converted(value, EncodedType(codecs.time_codec(cls, unit)))
