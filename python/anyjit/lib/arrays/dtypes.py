"""Relations among dtypes, which are all known at compile time."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.operands import FLOAT32, FLOAT64, can_cast_same_kind, is_array, is_number
from anyjit.lib.table import override

_KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "c",
    "numeric": "iufc",
}


@override(np.promote_types)
def promote_types(type1, type2, /):
    return p.result_type(p.as_dtype(type1), p.as_dtype(type2))


@override(np.can_cast)
def can_cast(from_, to, casting="safe"):
    if p.is_python(from_):
        p.refuse("can_cast does not take Python's numbers", "pass a dtype")
    source, target = from_.dtype if is_array(from_) or is_number(from_) else p.as_dtype(from_), p.as_dtype(to)
    if casting in ("no", "equiv"):
        return source == target
    if casting == "safe":
        return p.result_type(source, target) == target
    if casting not in ("same_kind", "unsafe"):
        p.refuse(f"there is no casting rule {casting}", 'use "no", "equiv", "safe", "same_kind" or "unsafe"')
    return casting == "unsafe" or can_cast_same_kind(source, target)


@override(np.isdtype)
def isdtype(dtype, kind):
    dtype = p.as_dtype(dtype)
    if isinstance(kind, tuple):
        return any([isdtype(dtype, each) for each in kind])  # noqa: C419
    return dtype.kind in _KINDS[kind] if isinstance(kind, str) else dtype == p.as_dtype(kind)


@override(np.common_type)
def common_type(first, /, *others):
    dtypes = [each.dtype for each in (first, *others)]
    if any(dtype.kind == "b" for dtype in dtypes):
        raise TypeError("can't get common type for non-numeric array")
    return p.result_type(FLOAT32, *[FLOAT64 if dtype.kind in "iu" else dtype for dtype in dtypes]).type
