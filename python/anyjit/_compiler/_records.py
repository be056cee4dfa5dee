"""Structured arrays, as the compiler takes them: their bytes, and a class that says where each field is."""

from __future__ import annotations

import dataclasses
import functools
import math
from typing import Any

import numpy as np

from anyjit.errors import refusal


@dataclasses.dataclass
class Records:
    """A structured array or one record. The last axis of the bytes runs along a record."""

    raw_bytes: np.ndarray[Any, Any]
    raw_layout: Any


@dataclasses.dataclass
class RecordType:
    """A structured dtype."""

    raw_layout: Any


def layout_of(dtype: np.dtype[Any], is_aligned: bool) -> type:
    """What compiled code reads of a dtype, as constants. One with no fields is a column of numbers."""
    # A recarray's dtype equals the plain one, though its items are of another class.
    return _layout_of(dtype, dtype.type.__name__, is_aligned)


@functools.cache
def _layout_of(dtype: np.dtype[Any], _item_class: str, is_aligned: bool) -> type:
    if dtype.hasobject:
        raise refusal(f"the dtype {dtype} is not supported in compiled code", "it must hold no objects")
    # The fields of numbers or of records, those of text, and those of text that is not aligned.
    fields, texts, loose = {}, {}, {}
    for name, (own, offset, *_) in (dtype.fields or {}).items():
        base = own.base
        fits = is_aligned and offset % base.alignment == 0 and dtype.itemsize % base.alignment == 0
        if base.names or (base.kind in "biufc" and base.isnative and base.char not in "egG"):
            fields[name] = (offset, layout_of(base, fits), own.shape)
        elif base.kind in "SU" and base.isnative and base.itemsize and fits:
            code = np.dtype(np.uint32 if base.kind == "U" else np.uint8)
            texts[name] = (offset, code, (*own.shape, base.itemsize // code.itemsize))
        elif base.kind == "U" and base.isnative and base.itemsize:
            loose[name] = (offset, np.dtype(np.uint32), (*own.shape, base.itemsize // 4))
    members = {
        "original": staticmethod(lambda: dtype),
        "names": dtype.names,
        "fields": fields,
        "texts": texts,
        "loose_texts": loose,
        "itemsize": dtype.itemsize,
        "is_aligned": is_aligned,
        "number": None if dtype.names else dtype,
    }
    return type(f"{dtype}{'' if is_aligned else ', not aligned'}", (), members)


def take_apart(value: Any) -> tuple[type, list[object]]:
    if isinstance(value, np.dtype):
        return RecordType, [layout_of(value, True)]
    if isinstance(value, np.void):
        value = (
            np.frombuffer(value.data, value.dtype).reshape(())
            if value.base is None
            else view_of_record(value)
        )
    array = np.asarray(value)
    raw = array[..., None].view(np.uint8)
    steps = (array.ctypes.data, *array.strides)
    # A field whose alignment does not divide a record's size never counts as aligned.
    alignment = math.gcd(_alignment(array.dtype), array.dtype.itemsize)
    return Records, [raw, layout_of(array.dtype, all(step % alignment == 0 for step in steps))]


def view_of_record(record: Any) -> np.ndarray[Any, Any]:
    """A record that is part of an array, as an array with no axes that shares its memory."""
    view: np.ndarray[Any, Any] = np.asarray(_Window(record)).view(record.dtype)
    return view


class _Window:
    def __init__(self, record: Any) -> None:
        # From NumPy 2.5, a record's own interface always says that it is read-only.
        data = (record.__array_interface__["data"][0], not record.flags.writeable)
        self.record = record
        # Plain bytes, since the interface would describe the padding between fields as more fields.
        self.__array_interface__ = {"version": 3, "shape": (), "typestr": record.dtype.str, "data": data}


def _alignment(dtype: np.dtype[Any]) -> int:
    return max(
        (_alignment(field[0].base) for field in (dtype.fields or {}).values()), default=dtype.alignment
    )


def put_together(cls: type, parts: list[Any]) -> object:
    dtype = parts[-1].original()
    if cls is RecordType:
        return dtype
    array = parts[0].view(dtype)[..., 0]
    return array if array.ndim else array[()]
