"""C functions and pointers, as compiled code holds them."""

from __future__ import annotations

import ctypes
import dataclasses
from typing import Any

import numpy as np

from anyjit.errors import TypingError
from anyjit.lib import primitives

# The primitives have no types, since only the compiler runs them.
p: Any = primitives


@dataclasses.dataclass
class Pointer:
    """An address, and the dtype of what is there if that is known."""

    address: Any
    dtype: Any


@dataclasses.dataclass
class CFunction:
    """A `ctypes` function. Each type is a dtype, or for a pointer a tuple of a dtype or `None`.

    The address is in an array, whose contents are never part of the code, so that the code can be cached.
    """

    address: np.ndarray[Any, Any]
    parameters: tuple[Any, ...]
    result: Any

    def __call__(self, *args: Any) -> Any:
        if len(args) != len(self.parameters):
            p.refuse(f"this C function takes {len(self.parameters)} arguments", "match its argtypes")
        if self.address[0] == 0:
            raise ValueError("the C function is a null pointer")
        operands = [_operand(arg, wanted) for arg, wanted in zip(args, self.parameters)]
        if isinstance(self.result, tuple):
            return Pointer(p.call_address(self.address[0], _ADDRESS, *operands), self.result[0])
        result = p.call_address(self.address[0], self.result, *operands)
        return None if result is None else p.to_python(result)


@dataclasses.dataclass
class ArrayPointer:
    """`array.ctypes`, and also its `data`. It keeps the array, so that the compiler sees where that goes."""

    array: Any

    @property
    def data(self) -> ArrayPointer:
        return self

    def data_as(self, pointer_type: object) -> ArrayPointer:
        return self


_ADDRESS = np.dtype(np.uint64)


def _operand(arg: Any, wanted: Any) -> Any:
    if not isinstance(wanted, tuple):
        return p.cast(arg, wanted)
    if isinstance(arg, (ArrayPointer, np.ndarray)):
        array = arg.array if isinstance(arg, ArrayPointer) else arg
        if wanted[0] is not None and wanted[0] != array.dtype:
            p.refuse(f"this C function takes a pointer to {wanted[0]}, not to {array.dtype}", "use astype")
        return array
    return p.cast(0 if arg is None else arg.address if isinstance(arg, Pointer) else p.index(arg), _ADDRESS)


def _type_of(declared: Any) -> Any:
    if declared is ctypes.c_void_p:
        return (None,)
    if isinstance(declared, type) and issubclass(declared, ctypes._Pointer):
        target: Any = declared._type_
        return (_type_of(target) if _is_number(target) else None,)
    if hasattr(declared, "_dtype_"):
        # NumPy's `ndpointer`.
        return (declared._dtype_,)
    if not _is_number(declared):
        raise TypingError(
            f"a C function that takes or gives {declared} is not supported in compiled code\n"
            "help: use numbers and pointers"
        )
    return np.dtype(np.dtype(declared).name)


def _is_number(declared: Any) -> bool:
    return getattr(declared, "_type_", None) in tuple("?bBhHiIlLqQfd")


def take_apart(function: Any) -> tuple[type, list[object]]:
    if function.argtypes is None or function._flags_ & ctypes._FUNCFLAG_PYTHONAPI:  # type: ignore[attr-defined]
        raise TypingError(
            "compiled code can call a C function only if it has argtypes and does not need the GIL\n"
            "help: set its argtypes and restype, and load it with CDLL"
        )
    # One array for each function, so that the compiler knows it again.
    address = vars(function).setdefault("_anyjit_address", np.zeros(1, _ADDRESS))
    address[0] = ctypes.cast(function, ctypes.c_void_p).value or 0
    result = None if function.restype is None else _type_of(function.restype)
    return CFunction, [address, tuple(map(_type_of, function.argtypes)), result]


def _array_at(pointer: Any, shape: Any, dtype: Any, order: str) -> np.ndarray[Any, Any]:
    if isinstance(pointer, ctypes._Pointer) and dtype is None:
        dtype = pointer._type_
    if dtype is None:
        raise TypeError("a pointer to void needs a dtype")
    address, dtype = ctypes.cast(pointer, ctypes.c_void_p).value, np.dtype(getattr(dtype, "name", dtype))
    if address is None:
        raise ValueError("the pointer is null")
    memory = (ctypes.c_char * (int(np.prod(shape)) * dtype.itemsize)).from_address(address)
    return np.frombuffer(memory, dtype).reshape(shape, order=order)  # type: ignore[call-overload, no-any-return]


def carray(pointer: Any, shape: Any, dtype: Any = None) -> np.ndarray[Any, Any]:
    """The C-ordered array at a pointer. Nothing checks that the memory is there, or keeps it alive."""
    return _array_at(pointer, shape, dtype, "C")


def farray(pointer: Any, shape: Any, dtype: Any = None) -> np.ndarray[Any, Any]:
    """Like `carray`, in Fortran's order."""
    return _array_at(pointer, shape, dtype, "F")
