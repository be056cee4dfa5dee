"""What can be asked of an array or a dtype."""

import dataclasses
import operator

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.arrays.creation import is_contiguous
from anyjit.lib.arrays.ordering import restrided
from anyjit.lib.operands import (
    conjugated,
    is_array,
    is_number,
    kind,
    normal_axes,
    normal_axis,
    real_type,
    size_of,
)
from anyjit.lib.table import override


def _part(a, offset):
    return restrided(a, offset, a.shape, p.strides(a), real_type(a.dtype))


@override(np.real, np.ndarray.real)
def real(val):
    if is_number(val):
        return val.real
    a = np.asarray(val)
    return _part(a, 0) if kind(a) == "c" else a


@override(np.imag, np.ndarray.imag)
def imag(val):
    if is_number(val):
        return val.imag
    a = np.asarray(val)
    return _part(a, 1) if kind(a) == "c" else p.read_only(np.zeros_like(a))


@override(np.ndarray.conj, np.ndarray.conjugate)
def conjugate(a):
    return conjugated(a)


@override(np.ndarray.itemsize)
def itemsize(a):
    return a.dtype.itemsize


@override(np.ndarray.nbytes)
def nbytes(a):
    return a.size * a.dtype.itemsize


@override(np.ndarray.strides)
def strides(a):
    return tuple([stride * real_type(a.dtype).itemsize for stride in p.strides(np.asarray(a))])


@dataclasses.dataclass(frozen=True)
class Flags:
    c_contiguous: bool
    f_contiguous: bool
    contiguous: bool
    fortran: bool
    forc: bool


@override(np.ndarray.flags)
def flags(a):
    by_rows, by_columns = is_contiguous(np.asarray(a), "C"), is_contiguous(np.asarray(a), "F")
    return Flags(by_rows, by_columns, by_rows, by_columns, by_rows | by_columns)


@override(operator.getitem)
def flag(flags: Flags, name):
    return getattr(flags, name.lower() + ("_contiguous" if name in ("C", "F") else ""))


@override(np.shape)
def shape(a):
    return np.asarray(a).shape


@override(np.ndim)
def ndim(a):
    return np.asarray(a).ndim


@override(np.size)
def size(a, axis=None):
    extents = shape(a)
    if is_number(axis):
        return extents[normal_axis(axis, len(extents))]
    return size_of([extents[at] for at in normal_axes(axis, len(extents))])


@override(np.isscalar)
def isscalar(element):
    return element is not None and (is_number(element) or isinstance(element, str))


@override(np.iscomplexobj)
def iscomplexobj(x):
    return x is not None and not isinstance(x, (str, bytes)) and kind(np.asarray(x)) == "c"


@override(np.isrealobj)
def isrealobj(x):
    return not iscomplexobj(x)


@override(np.result_type)
def result_type(first, /, *others):
    return p.dtype_by_value(first) if is_number(first) and not others else p.result_type(first, *others)


_FAMILIES = (
    np.generic,
    np.number,
    np.integer,
    np.signedinteger,
    np.unsignedinteger,
    np.inexact,
    np.floating,
    np.complexfloating,
)


@override(np.issubdtype)
def issubdtype(arg1, arg2):
    dtype = p.as_dtype(arg1)
    return p.is_under(dtype, arg2) if arg2 in _FAMILIES else dtype == p.as_dtype(arg2)


_FLOAT_LIMITS = "bits dtype eps epsneg max maxexp min minexp nexp nmant precision resolution tiny"
FloatInfo = dataclasses.make_dataclass(
    "FloatInfo", [*_FLOAT_LIMITS.split(), "smallest_normal", "smallest_subnormal"], frozen=True
)
IntegerInfo = dataclasses.make_dataclass("IntegerInfo", ["bits", "dtype", "kind", "max", "min"], frozen=True)


def _records(record, describe, codes):
    """NumPy's own answers, by the dtype's name. This runs as Python, on import."""
    names = [field.name for field in dataclasses.fields(record)]
    return {np.dtype(code).name: record(*[getattr(describe(code), name) for name in names]) for code in codes}


_FLOATS = _records(FloatInfo, np.finfo, "fdFD")
_INTEGERS = _records(IntegerInfo, np.iinfo, "bhiqBHIQ")


def _named_type(spec):
    if is_array(spec):
        p.refuse("this takes a dtype, not an array", "pass the array's .dtype")
    return p.result_type(spec)


@override(np.finfo)
def finfo(dtype):
    dtype = _named_type(dtype)
    if dtype.kind not in "fc":
        raise ValueError(f"data type {dtype.name} not compatible with finfo")
    return _FLOATS[dtype.name]


@override(np.iinfo)
def iinfo(int_type):
    dtype = _named_type(int_type)
    if dtype.kind not in "iu":
        raise ValueError(f"Invalid integer data type '{dtype.kind}'.")
    return _INTEGERS[dtype.name]
