"""An array or a scalar of `float16`, of times, or in the other byte order: plain elements and a codec."""

import dataclasses
from typing import Any

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.arrays.ordering import generated, order_of
from anyjit.lib.operands import is_array, is_number, kind
from anyjit.lib.stand_ins.arrays import codecs, times
from anyjit.lib.stand_ins.arrays.halves import from_half, to_half
from anyjit.lib.stand_ins.arrays.rules import StandIn
from anyjit.lib.stand_ins.arrays.time_text import time_as_text

_UNSIGNED = (np.dtype(np.uint16), np.dtype(np.uint32), np.dtype(np.uint64))
# For each width, the bits that change places with their neighbours.
_HALVES = ((8, 0x00FF00FF00FF00FF), (16, 0x0000FFFF0000FFFF), (32, 0x00000000FFFFFFFF))


@dataclasses.dataclass(eq=False)
class Encoded(StandIn):
    raw: Any
    codec: Any

    @property
    def shape(self):
        return self.raw.shape

    @property
    def dtype(self):
        return EncodedType(self.codec)

    @property
    def itemsize(self):
        return self.codec.itemsize

    @property
    def nbytes(self):
        return self.size * self.codec.itemsize

    def __getitem__(self, index):
        found = Encoded(self.raw[plain_index(index)], self.codec)
        return found if is_array(found.raw) else native(found)

    def __setitem__(self, index, value):
        if self.codec.is_time and p.is_python(value) and kind(value) == "f":
            p.refuse("an array of times cannot hold a float", "store a datetime64 or a timedelta64")
        if is_number(value) and self.codec.native.is_plain:
            value = p.stored(value, self.codec.native.raw)
        self.raw[plain_index(index)] = encode(value, self.codec)

    def __contains__(self, value):
        return bool((self == value).any())

    def __bool__(self):
        return bool(native(self).raw if self.codec.is_time else decode(self))

    def _as_text(self):
        return time_as_text(self.raw, self.codec)

    def __float__(self):
        return float(decode(self))

    def __int__(self):
        return int(decode(self))

    def python_class(self):
        return np.ndarray if is_array(self.raw) else codecs.scalar_class(self.codec)

    @staticmethod
    def in_python(raw, codec):
        return raw.view(codec.original())


@dataclasses.dataclass(eq=False)
class EncodedType:
    """Its dtype."""

    codec: Any

    def __eq__(self, other):
        if is_array(other) or isinstance(other, StandIn):
            p.refuse("a dtype cannot be compared with an array", "compare it with a dtype")
        is_text = p.is_literal(other) and codecs.text_type(other) is not None
        return not is_text and codecs.can_cast(self.codec, as_codec(other), "no")

    def __ne__(self, other):
        return not self == other

    def python_class(self):
        return codecs.dtype_class(self.codec)

    @staticmethod
    def in_python(codec):
        return codec.original()


def take_apart(value):
    if isinstance(value, np.dtype):
        return EncodedType, [codecs.codec_of(value)]
    codec = codecs.codec_of(value.dtype)
    return Encoded, [(np.asarray(value) if isinstance(value, np.ndarray) else value).view(codec.raw), codec]


def is_encoded(x):
    return p.is_instance(x, Encoded)


def as_codec(dtype):
    """The codec of anything that names a dtype."""
    if p.is_instance(dtype, EncodedType):
        return dtype.codec
    return codecs.codec_for(dtype.name if p.is_instance(dtype, np.dtype) else dtype)


def as_operand(x):
    """A number, an array or an `Encoded`."""
    return x if is_number(x) or is_array(x) or is_encoded(x) else np.asarray(x)


def codec_of(x):
    return x.codec if is_encoded(x) else codecs.codec_for(p.result_type(x).name)


def type_of(x):
    """What promotion goes by: an operand's codec, or the class of one of Python's numbers."""
    return type(x) if p.is_python(x) and kind(x) != "b" else codec_of(x)


def wrap(raw, codec):
    return raw if codec.is_plain else Encoded(raw, codec)


def each(function, x):
    """`function` of a number, or of an array's elements. An array with no axes stays one."""
    if not is_array(x):
        return function(x)
    return generated(x.shape, lambda at: function(p.read(x, at)), order_of([x], x.ndim))


def _reversed_bytes(x):
    if kind(x) == "c":
        return p.make_complex(*[p.bitcast(_reversed_bytes(part), part.dtype) for part in (x.real, x.imag)])
    word = p.bitcast(x, _UNSIGNED[x.dtype.itemsize // 4])
    for width, mask in _HALVES:
        if width < 8 * x.dtype.itemsize:
            width, mask = p.cast(width, word.dtype), p.cast(mask, word.dtype)
            word = (word & mask) << width | word >> width & mask
    return word


def native(x):
    """The same values in this machine's byte order. Anything that is not encoded stays as it is."""
    if not is_encoded(x) or not x.codec.is_swapped:
        return x
    codec = x.codec.native
    if codec.kind == "c":
        return each(_reversed_bytes, x.raw)
    return wrap(each(lambda raw: p.bitcast(_reversed_bytes(raw), codec.raw), x.raw), codec)


def decode(x):
    """The same values as plain numbers, where a `float16` is a `float32`."""
    x = native(x)
    if not is_encoded(x):
        return x
    if x.codec.is_time:
        p.refuse(f"{x.codec.name} is no plain number", "divide it by a timedelta64, or use astype(np.int64)")
    return each(from_half, x.raw)


def plain_index(index):
    if type(index) is tuple:
        return tuple([plain_index(part) for part in index])
    return decode(index)


def encode(x, codec):
    """The raw elements that stand for some values under a codec, as `astype` converts them."""
    if p.is_literal(x) and codec.is_time:
        x = parsed(x, codec)
    if not (is_number(x) or is_array(x) or is_encoded(x)):
        x = np.asarray(x, EncodedType(codec) if codec.is_time else None)
    if is_encoded(x) and x.codec is codec:
        return x.raw
    if codec.is_swapped:
        return each(_reversed_bytes, encode(x, codec.native))
    x = native(x)
    if is_encoded(x) and x.codec.is_time:
        if codec.is_time:
            steps = codecs.steps_between(x.codec, codec)
            return each(lambda count: times.converted(count, steps), x.raw)
        x = x.raw
    x = decode(x)
    if codec.is_plain:
        return each(lambda own: p.convert(own, codec.raw), x)
    if kind(x) == "c":
        p.refuse(f"a complex number cannot be converted to {codec.name}", "take its real part")
    return each(times.count_of if codec.is_time else to_half, x)


def parsed(text, codec):
    """The time that a constant string spells, in its own unit."""
    count, own = codecs.parsed_time(codecs.scalar_class(codec), text, "")
    return Encoded(np.int64(count), own)
