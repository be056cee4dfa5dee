"""`anyjit.typed.List` and `Dict` in compiled code. A declared type is passed on as a sample of it."""

import numpy as np

from anyjit import typed
from anyjit.lib import primitives as p
from anyjit.lib.operands import is_array
from anyjit.lib.python.containers import new_list
from anyjit.lib.table import override


def _number(dtype):
    zero = p.cast(0, dtype)
    return p.to_python(zero) if dtype.name in ("bool", "int64", "float64", "complex128") else zero


def _array(dtype, ndim, layout):
    array = p.alloc((0,) * ndim, dtype)
    return array if layout == "C" else array.T if layout == "F" else p.any_layout(array)


def array_type(dtype, axes):
    """`float64[:, ::1]` and its kin."""
    axes = axes if isinstance(axes, tuple) else (axes,)
    layout = "C" if axes[-1].step is not None else "F" if axes[0].step is not None else "A"
    return _array(p.as_dtype(dtype), len(axes), layout)


def _sample_of(form):
    if form[0] == "number":
        return _number(p.as_dtype(form[1]))
    if form[0] == "array":
        array = _array(p.as_dtype(form[1]), form[2], form[3])
        return array if form[4] else p.read_only(array)
    if form[0] == "tuple":
        return tuple([_sample_of(item) for item in form[1]])
    return "" if form[0] == "symbol" else p.new_container(form[1], _sample_of(form[2]))


def _sample(declared):
    if is_array(declared) or p.is_container(declared):
        return declared
    if isinstance(declared, (type, np.dtype)):
        return _number(p.as_dtype(declared))
    return _sample_of(declared.item_form)


@override(typed.List)
def make_list(items=(), /):
    return new_list((items[()],) if is_array(items) and items.ndim == 0 else items)


@override(typed.List.empty_list)
def empty_list(item_type, allocated=0):
    return p.new_container("list", _sample(item_type))


@override(typed.Dict)
def make_dict(source=(), /):
    return dict(source)


@override(typed.Dict.empty)
def empty_dict(key_type, value_type, n_keys=0):
    return p.new_container("dict", (_sample(key_type), _sample(value_type)))
