"""Arrays as C pointers, and C pointers as arrays."""

import operator

import numpy as np

from anyjit._compiler._foreign import ArrayPointer, Pointer, address_in, carray, farray
from anyjit.lib import primitives as p
from anyjit.lib.operands import as_shape, is_number, new_shape, size_of
from anyjit.lib.stand_ins.addresses import Address
from anyjit.lib.table import override


@override(np.ndarray.ctypes)
def pointer_to(array):
    return ArrayPointer(array)


@override(address_in)
def data_of(array):
    return Address(array)


@override(carray)
def array_at(pointer, shape, dtype=None):
    if pointer is None:
        raise ValueError("the pointer is null")
    shape = new_shape(shape)
    if isinstance(pointer, ArrayPointer):
        array = pointer.array
        dtype = array.dtype if dtype is None else p.as_dtype(dtype)
        if size_of(shape) * dtype.itemsize > array.nbytes or not array.flags.forc:
            raise ValueError("the shape does not lie within the array that the pointer is from")
        return p.restride(array, 0, shape, None, dtype)
    if dtype is None and (is_number(pointer) or pointer.dtype is None):
        p.refuse("a pointer to void needs a dtype", "pass one after the shape")
    address = pointer if is_number(pointer) else pointer.address
    if address == 0 and size_of(shape) > 0:
        raise ValueError("the pointer is null")
    return p.borrow(address, shape, p.as_dtype(pointer.dtype if dtype is None else dtype))


@override(farray)
def fortran_array_at(pointer, shape, dtype=None):
    return array_at(pointer, as_shape(shape)[::-1], dtype).T


def _element(pointer, index):
    if pointer.dtype is None:
        p.refuse("a pointer to void cannot be indexed", "make an array of it with carray")
    return array_at(p.index(pointer.address) + p.index(index) * pointer.dtype.itemsize, (), pointer.dtype)


@override(operator.getitem)
def get_element(pointer: Pointer, index):
    return _element(pointer, index)[()]


@override(operator.setitem)
def set_element(pointer: Pointer, index, value):
    _element(pointer, index)[()] = value
