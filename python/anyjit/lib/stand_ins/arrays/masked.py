"""A masked array: its data, its mask and its fill value.

NumPy may drop a mask that hides nothing, which changes a few results' types. So a flag says whether the mask
counts as there. An element or a reduction is a plain number, and one that would be `np.ma.masked` raises.
"""

import dataclasses
from typing import Any

import numpy as np

from anyjit.errors import refusal
from anyjit.lib import primitives as p
from anyjit.lib.numpy_versions import FILL_VALUE_FOLLOWS_DTYPE
from anyjit.lib.operands import is_array, is_number
from anyjit.lib.stand_ins.arrays.rules import StandIn

_DEFAULT_FILLS = {"b": np.True_, "i": np.int64(999999), "u": np.uint64(999999)}
_DEFAULT_FILLS |= {"f": np.float64(1e20), "c": np.complex128(1e20)}


@dataclasses.dataclass(eq=False)
class Masked(StandIn):
    raw: Any
    # `None` if the array is known to have no mask.
    raw_mask: Any
    has_mask: Any
    # `None` for the dtype's default.
    raw_fill: Any

    @property
    def shape(self):
        return self.raw.shape

    @property
    def dtype(self):
        return self.raw.dtype

    @property
    def data(self):
        return self.raw[...]

    @property
    def mask(self):
        if self.raw_mask is None:
            return np.False_
        if not self.has_mask:
            raise ValueError("NumPy has dropped this mask, which hides nothing; use np.ma.getmaskarray")
        return self.raw_mask[...]

    @property
    def fill_value(self):
        return _DEFAULT_FILLS[self.dtype.kind] if self.raw_fill is None else self.raw_fill

    def filled(self, fill_value=None):
        if self.raw_mask is None or not self.raw_mask.any():
            return self.data
        value = (
            p.cast(self.fill_value, self.dtype) if fill_value is None else p.stored(fill_value, self.dtype)
        )
        result = self.raw.copy(order="K")
        result[self.raw_mask] = value
        return result

    def compressed(self):
        if self.raw_mask is None or not self.has_mask:
            return self.raw.ravel()
        return self.raw.ravel()[~self.raw_mask.ravel()]

    def count(self, axis=None, keepdims=False):
        counts = (~mask_of(self)).sum(axis, keepdims=keepdims)
        if self.raw_mask is None and is_number(counts):
            return int(counts) if axis is None else np.asarray(counts)
        return p.either(self.has_mask, counts, int(counts)) if axis is None and is_number(counts) else counts

    def __getitem__(self, index):
        return rearranged(self, lambda x: x[_plain_index(index)])

    def __setitem__(self, index, value):
        index, hides = _plain_index(index), p.is_instance(value, MaskedConstant)
        if self.raw_mask is None or not self.has_mask:
            if hides or (is_masked(value) and value.raw_mask is not None and value.has_mask):
                raise ValueError(
                    "compiled code cannot give a mask to an array with none; make it with mask=False"
                )
        elif hides:
            self.raw_mask[index] = True
        if not hides:
            self.raw[index] = data_of(value)
            if self.raw_mask is not None and self.has_mask:
                self.raw_mask[index] = mask_of(value) if is_masked(value) else False

    def __contains__(self, value):
        p.refuse("`in` is not supported for a masked array", "search its compressed()")

    def __bool__(self):
        return bool(self.raw)

    def python_class(self):
        return np.ma.MaskedArray

    @staticmethod
    def in_python(raw, mask, has_mask, fill):
        made = np.ma.MaskedArray(raw, mask if has_mask else np.ma.nomask, copy=False)
        # The constructor would convert it to the dtype, which NumPy's own results do not.
        made._fill_value = None if fill is None else np.array(fill)
        return made


@dataclasses.dataclass(eq=False)
class MaskedConstant:
    """`np.ma.masked`, which can only be stored and returned."""

    def __eq__(self, other):
        p.refuse("compiled code cannot compare with np.ma.masked", "test the mask")

    def __bool__(self):
        return False

    def python_class(self):
        return np.ma.core.MaskedConstant

    @staticmethod
    def in_python():
        return np.ma.masked


def take_apart(value):
    if value is np.ma.masked:
        return MaskedConstant, []
    is_plain = value.dtype.isnative and value.dtype.char in "?bhilqBHILQfdFD"
    if (
        type(value) is not np.ma.MaskedArray
        or type(value.data) is not np.ndarray
        or value.hardmask
        or not is_plain
    ):
        raise refusal(
            "a masked array must have a soft mask and plain numbers in compiled code",
            "pass its .data and its .mask",
        )
    mask, fill = np.ma.getmask(value), value._fill_value
    has_mask = mask is not np.ma.nomask
    return Masked, [value.data, mask if has_mask else None, has_mask, None if fill is None else fill[()]]


def is_masked(x):
    return p.is_instance(x, Masked)


def data_of(x):
    if is_masked(x):
        return x.raw
    if not (is_number(x) or is_array(x) or isinstance(x, (list, tuple))):
        p.refuse(f"a masked array cannot be combined with {p.describe(x)}", "use its data and its mask")
    return np.asarray(x) if isinstance(x, (list, tuple)) else x


def mask_of(x):
    """`np.ma.getmaskarray`."""
    return x.raw_mask if is_masked(x) and x.raw_mask is not None else np.zeros(np.shape(data_of(x)), bool)


def _plain_index(index):
    parts = index if type(index) is tuple else (index,)
    if any([is_masked(part) for part in parts]):  # noqa: C419
        p.refuse("a masked array cannot be an index of another", "index with its filled(False)")
    return index


def fill_for(source, dtype):
    """The fill value that a result of this dtype takes from a masked array."""
    is_cast = FILL_VALUE_FOLLOWS_DTYPE and source.raw_fill is not None and source.dtype != dtype
    return p.cast(source.raw_fill, dtype) if is_cast else source.raw_fill


def result_of(data, mask, has_mask, fill):
    """A masked array, or the number that is not hidden."""
    if is_array(data):
        return Masked(data, mask, False if mask is None else has_mask, fill)
    if mask is not None and mask:
        raise ValueError(
            "the result would be np.ma.masked, which is no number; test the mask or count() first"
        )
    return data


def rearranged(a, function):
    return result_of(
        function(a.raw), None if a.raw_mask is None else function(a.raw_mask), a.has_mask, a.raw_fill
    )
