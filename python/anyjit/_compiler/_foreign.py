"""C functions and pointers, as compiled code holds them."""

from __future__ import annotations

import ctypes
import dataclasses
import functools
import gc
from typing import Any

import numpy as np

from anyjit import _core
from anyjit.errors import TypingError, refusal
from anyjit.lib import primitives

# The primitives have no types, since only the compiler runs them.
p: Any = primitives


@dataclasses.dataclass
class Pointer:
    """An address, and the dtype of what is there if that is known."""

    address: Any
    dtype: Any


@dataclasses.dataclass
class ArrayParameter:
    """What NumPy's `ndpointer` asks of an array. `None` asks nothing, and `flags` has NumPy's bits."""

    dtype: Any
    ndim: int | None
    shape: tuple[int, ...] | None
    flags: int
    flag_names: str


@dataclasses.dataclass
class CallbackParameter:
    """A pointer to a function."""


@dataclasses.dataclass
class CFunction:
    """A `ctypes` function. `_type_of` and `_parameter_of` give its types.

    The address is in an array, whose contents are never part of the code, so that the code can be cached.
    It is followed by the `id` of the function's prototype, and for each parameter that of any callback's.
    """

    address: np.ndarray[Any, Any]
    parameters: tuple[Any, ...]
    result: Any
    errcheck: Any

    def __call__(self, *args: Any) -> Any:
        if len(args) != len(self.parameters):
            p.refuse(f"this C function takes {len(self.parameters)} arguments", "match its argtypes")
        if self.address[0] == 0:
            raise ValueError("the C function is a null pointer")
        operands = [_operand(args[at], self, at + 1) for at in range(len(args))]
        declared = _ADDRESS if isinstance(self.result, tuple) else self.result
        # The function may call Python, which may draw.
        p.service("random_return")
        result = _result(p.call_address(self.address[0], declared, *operands), self.result)
        if self.errcheck is None:
            return result
        checked = self.errcheck(result, self, args)
        return result if checked is args else checked


@dataclasses.dataclass(eq=False)
class ArrayPointer:
    """`array.ctypes`. It keeps the array, so that the compiler sees where that goes."""

    array: Any

    @property
    def data(self) -> ArrayPointer:
        return address_in(self.array)

    def data_as(self, pointer_type: object) -> ArrayPointer:
        return CastArrayPointer(self.array, pointer_type)

    def in_python(self) -> object:
        return self.array.ctypes


@dataclasses.dataclass(eq=False)
class ArrayAddress(ArrayPointer):
    """`array.ctypes.data`. The library's subclass has its arithmetic."""


def address_in(array: Any) -> ArrayPointer:
    return ArrayAddress(array)


@dataclasses.dataclass(eq=False)
class CastArrayPointer(ArrayPointer):
    """`array.ctypes.data_as(pointer_type)`."""

    pointer_type: Any

    def in_python(self) -> object:
        return self.array.ctypes.data_as(self.pointer_type)


_ADDRESS = np.dtype(np.uint64)
_NUMBERS = [np.ctypeslib.as_ctypes_type(code) for code in "?bBhHiIlLqQfd"]
_C_CONTIGUOUS, _F_CONTIGUOUS, _ALIGNED, _WRITEABLE = 0x1, 0x2, 0x100, 0x400
_FLAGS = {
    "C_CONTIGUOUS": _C_CONTIGUOUS,
    "F_CONTIGUOUS": _F_CONTIGUOUS,
    "ALIGNED": _ALIGNED,
    "WRITEABLE": _WRITEABLE,
}
_OUTPUT = 2
_PROTOTYPE = type(ctypes.CFUNCTYPE(None))


def _operand(arg: Any, function: CFunction, position: int) -> Any:
    """An argument as C takes it. Numba's rules convert what `ctypes` would reject."""
    wanted = function.parameters[position - 1]
    if isinstance(wanted, CallbackParameter):
        return _callback_operand(arg, function.address[1 + position], position)
    if isinstance(wanted, ArrayParameter):
        return _checked_array(arg, wanted, position)
    if isinstance(wanted, tuple):
        return _pointer_operand(arg, wanted[0])
    if wanted.kind == "b":
        return p.cast(bool(arg), wanted)
    kind = p.result_type(arg).kind
    is_whole = kind in "iu" or (kind == "b" and p.is_python(arg))
    if not p.follows_numba() and (kind == "c" or (wanted.kind != "f" and not is_whole)):
        p.refuse(f"ctypes does not take {p.describe(arg)} for a {wanted}", "convert it first")
    return p.cast(arg, wanted)


def _callback_operand(arg: Any, prototype: Any, position: int) -> Any:
    if not isinstance(arg, CFunction):
        p.refuse(f"ctypes does not take {p.describe(arg)} for a callback", "wrap it in its prototype")
    if arg.address[1] != prototype:
        raise ctypes.ArgumentError(f"argument {position}: TypeError: expected a function of its prototype")
    return arg.address[0]


def _pointer_operand(arg: Any, target: Any) -> Any:
    if arg is None:
        return p.cast(0, _ADDRESS)
    if isinstance(arg, CFunction) and target is None:
        return arg.address[0]
    if isinstance(arg, ArrayPointer):
        _check_target(arg.array.dtype, target)
        return arg.array
    if isinstance(arg, Pointer):
        _check_target(arg.dtype, target)
        return p.cast(arg.address, _ADDRESS)
    if isinstance(arg, np.ndarray):
        if not p.follows_numba():
            p.refuse(
                "ctypes does not take an array for a pointer", "pass its .ctypes, or declare an ndpointer"
            )
        return _pointer_operand(ArrayPointer(arg), target)
    if target is not None and not p.follows_numba():
        p.refuse(f"ctypes does not take {p.describe(arg)} for a pointer to {target}", "declare c_void_p")
    return p.cast(p.index(arg), _ADDRESS)


def _check_target(given: Any, wanted: Any) -> None:
    if given is not None and wanted is not None and given != wanted:
        p.refuse(f"this C function takes a pointer to {wanted}, not to {given}", "use astype")


def _checked_array(arg: Any, wanted: ArrayParameter, position: int) -> Any:
    array = arg.array if isinstance(arg, ArrayPointer) else arg
    if not isinstance(array, np.ndarray):
        p.refuse(f"this C function takes an array, not {p.describe(arg)}", "match its argtypes")
    _check_target(array.dtype, wanted.dtype)
    if wanted.ndim is not None and array.ndim != wanted.ndim:
        raise ctypes.ArgumentError(
            f"argument {position}: TypeError: array must have {wanted.ndim} dimension(s)"
        )
    if wanted.shape is not None and array.shape != wanted.shape:
        raise ctypes.ArgumentError(f"argument {position}: TypeError: array must have shape {wanted.shape}")
    own = array.flags
    flags = _ALIGNED + _C_CONTIGUOUS * own.c_contiguous + _F_CONTIGUOUS * own.f_contiguous
    if wanted.flags & ~(flags + _WRITEABLE * p.is_writable(array)):
        raise ctypes.ArgumentError(
            f"argument {position}: TypeError: array must have flags {wanted.flag_names}"
        )
    return array


def _result(word: Any, declared: Any) -> Any:
    if declared is None:
        return None
    if not isinstance(declared, tuple):
        return _as_python(word)
    target, kind = declared
    if kind == "void" and not p.follows_numba():
        return None if word == 0 else _as_python(word)
    return Pointer(word, target)


def _as_python(number: Any) -> Any:
    return p.to_python(number)


def _refusal(cause: str, remedy: str) -> TypingError:
    return refusal(f"a C function that {cause} is not supported in compiled code", remedy)


def _type_of(declared: Any) -> Any:
    """For a pointer, the dtype that it points to if that is a number's, and "void" or "typed"."""
    if declared is ctypes.c_void_p:
        return (None, "void")
    if declared in _NUMBERS:
        return np.dtype(np.dtype(declared).name)
    # A subclass may convert its arguments in a way of its own, and comes back as itself.
    if isinstance(declared, type) and declared.__bases__ == (ctypes._Pointer,):
        target: Any = declared._type_  # type: ignore[attr-defined]
        return (_type_of(target) if target in _NUMBERS else None, "typed")
    raise _refusal(f"takes or gives {declared}", "use the numbers and pointers of ctypes itself")


def _parameter_of(declared: Any) -> Any:
    if isinstance(declared, _PROTOTYPE):
        return CallbackParameter()
    from_param = getattr(declared.from_param, "__func__", None)
    if from_param is None or from_param is not np.ctypeslib.ndpointer().from_param.__func__:  # type: ignore[attr-defined]
        return _type_of(declared)
    flags = declared._flags_ or 0
    if flags & ~sum(_FLAGS.values()):
        raise _refusal("asks who owns an array's memory", "leave that flag out of its ndpointer")
    names = [name for name, bit in _FLAGS.items() if flags & bit]
    return ArrayParameter(declared._dtype_, declared._ndim_, declared._shape_, flags, str(names))


def _has_outputs(function: Any) -> bool:
    """Whether its `paramflags` mark an output. Only the collector is shown them."""
    for held in gc.get_referents(function):
        if isinstance(held, tuple) and any(isinstance(each, tuple) and each[0] & _OUTPUT for each in held):
            return True
    return False


def _address_of(function: Any) -> int:
    return ctypes.cast(function, ctypes.c_void_p).value or 0


def _is_callback(function: Any) -> bool:
    """Whether it is a Python function that `ctypes` has wrapped."""
    held = function._objects if isinstance(function._objects, dict) else {}
    has_prototype = hasattr(type(function), "_argtypes_")
    return has_prototype and any(type(each).__name__ == "CThunkObject" for each in held.values())


def _showing_state(callback: Any) -> Any:
    """One that calls it with the running call's stores in view."""
    if "_anyjit_wrapper" not in vars(callback):
        cls = type(callback)
        # The wrapper must not run the callback's `errcheck`.
        bare = cls(_address_of(callback))
        callback._anyjit_wrapper = cls(functools.partial(_core.call_with_state_shown, bare))
    return callback._anyjit_wrapper


def take_apart(function: Any) -> tuple[type, list[object]]:
    if function.argtypes is None or function._flags_ & ctypes._FUNCFLAG_PYTHONAPI:  # type: ignore[attr-defined]
        raise refusal(
            "compiled code can call a C function only if it has argtypes and does not need the GIL",
            "set its argtypes and restype, and load it with CDLL",
        )
    if function._flags_ & ctypes._FUNCFLAG_USE_ERRNO:  # type: ignore[attr-defined]
        raise _refusal("saves errno", "load it without use_errno")
    if _has_outputs(function):
        raise _refusal(
            "has outputs in its paramflags", "declare it without them, and pass an array's .ctypes"
        )
    # One array for each function, so that the compiler knows it again.
    address, argtypes = vars(function).get("_anyjit_address"), function.argtypes
    if address is None or len(address) != 2 + len(argtypes):
        address = function._anyjit_address = np.zeros(2 + len(argtypes), _ADDRESS)
        address[1] = id(type(function))
    address[0] = _address_of(_showing_state(function) if _is_callback(function) else function)
    for at, declared in enumerate(argtypes, 2):
        if isinstance(declared, _PROTOTYPE):
            address[at] = id(declared)
    result = None if function.restype is None else _type_of(function.restype)
    return CFunction, [address, tuple(map(_parameter_of, argtypes)), result, function.errcheck]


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
