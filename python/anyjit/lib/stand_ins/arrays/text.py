"""An array of `str` or `bytes`: its code points, with one more axis that runs along each item.

The width is that axis's extent, and so another width is no new compile.
"""

import dataclasses
from typing import Any

import numpy as np

from anyjit.errors import refusal
from anyjit.lib import primitives as p
from anyjit.lib.operands import UINT8, UINT32, is_array
from anyjit.lib.stand_ins.arrays.encoded import plain_index
from anyjit.lib.stand_ins.arrays.rules import StandIn

CODES = {"U": UINT32, "S": UINT8}


@dataclasses.dataclass(eq=False)
class TextArray(StandIn):
    raw: Any

    @property
    def shape(self):
        return self.raw.shape[:-1]

    @property
    def dtype(self):
        return TextType("U" if self.raw.dtype == UINT32 else "S", width_of(self))

    @property
    def itemsize(self):
        return self.dtype.itemsize

    def __getitem__(self, index):
        found = self.raw[_of_items(self, index)]
        is_view = type(index) is tuple and any([part is ... for part in index])  # noqa: C419
        return (
            TextArray(found) if found.ndim > 1 or is_view or index is ... else p.as_numpy_text(text_of(found))
        )

    def __setitem__(self, index, value):
        source = as_text_array(value)
        check_alike(self, source)
        self.raw[_of_items(self, index)] = with_width(source, width_of(self))

    def __contains__(self, value):
        return bool((self == value).any())

    def __bool__(self):
        return bool(self.raw.any(axis=-1))

    def python_class(self):
        return np.ndarray

    @staticmethod
    def in_python(raw):
        dense = raw if raw.strides[-1] == raw.itemsize or raw.shape[-1] == 1 else np.ascontiguousarray(raw)
        return dense.view(f"{'U' if raw.itemsize == 4 else 'S'}{raw.shape[-1]}")[..., 0]


@dataclasses.dataclass(eq=False)
class TextType:
    """Its dtype."""

    kind: Any
    width: Any

    @property
    def itemsize(self):
        return self.width * (4 if self.kind == "U" else 1)

    def __eq__(self, other):
        p.refuse("the dtype of text cannot be compared", "compare its `kind` and its `itemsize`")

    def python_class(self):
        return np.dtypes.StrDType if self.kind == "U" else np.dtypes.BytesDType

    @staticmethod
    def in_python(kind, width):
        return np.dtype(f"{kind}{width}")


def take_apart(value):
    if isinstance(value, np.dtype) or not value.dtype.isnative or value.itemsize == 0:
        raise refusal(
            f"the dtype {np.result_type(value)} is not supported here", "pass a native array of text"
        )
    return TextArray, [np.asarray(value)[..., None].view(CODES[value.dtype.kind])]


def is_text_array(x):
    return p.is_instance(x, TextArray)


def is_string(x):
    return isinstance(x, (str, bytes))


def width_of(a):
    return a.raw.shape[-1]


def _of_items(a, index):
    """An index that leaves the last axis whole."""
    parts = plain_index(index if type(index) is tuple else (index,))
    used = sum(
        [
            part.ndim if is_array(part) and part.dtype == bool else part is not None and part is not ...
            for part in parts
        ]
    )
    if used > a.ndim:
        raise IndexError(
            f"too many indices for array: array is {a.ndim}-dimensional, but {used} were indexed"
        )
    return (*parts, slice(None)) if any([part is ... for part in parts]) else parts  # noqa: C419


def text_of(row):
    """One item, which the zeros at its end are no part of."""
    length = len(row)
    while length > 0 and p.read(row, (length - 1,)) == 0:
        length -= 1
    return p.from_codes(row[:length].copy())


def check_alike(a, b):
    if a.raw.dtype != b.raw.dtype:
        p.refuse("arrays of str and of bytes cannot be mixed", "encode or decode one of them")


def with_width(a, width):
    """The code points, cut short or padded."""
    raw, own = a.raw, width_of(a)
    zero = p.cast(0, raw.dtype)
    return p.generate((*a.shape, width), lambda at: p.read(raw, at) if at[-1] < own else zero)


def as_text_array(x):
    """What `np.asarray` makes of a string, or of lists of them."""
    if is_text_array(x):
        return x
    if is_string(x):
        return TextArray(with_width(TextArray(p.codes(x)), max(len(x), 1)))
    if not isinstance(x, (list, tuple)):
        p.refuse(f"an array of text cannot hold {p.describe(x)}", "convert it with str()")
    if not p.is_container(x) and len(x) == 0:
        return TextArray(np.zeros((0, 1), UINT32))
    if p.is_container(x) and is_string(p.sample_of(x)):
        return _from_strings(x)
    return joined(np.stack, [as_text_array(item) for item in x], 0)


def _from_strings(strings):
    width = 1
    for text in strings:
        width = max(width, len(text))
    raw = np.zeros((len(strings), width), p.codes(p.sample_of(strings)).dtype)
    for at, text in enumerate(strings):
        raw[at, : len(text)] = p.codes(text)
    return TextArray(raw)


def joined(function, arrays, axis):
    width = 1
    for a in arrays:
        check_alike(a, arrays[0])
        width = max(width, width_of(a))
    return TextArray(function([with_width(a, width) for a in arrays], axis))
