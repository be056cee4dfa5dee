"""`cfunc`: a compiled function with an address that C can call."""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from anyjit import _core, types
from anyjit._calling._compilable import Compilable
from anyjit._calling._dispatcher import Dispatcher, plain_function
from anyjit._calling._refusals import finishing_refusals
from anyjit._compiler import _signatures
from anyjit._compiler._lock import exclusive
from anyjit._compiler._options import Options

_NAN_BITS = {"float32": 0x7FC00000, "float64": 0x7FF8 << 48}

# Numba never frees a function's code, so programs written for it keep only the address.
_kept: list[_core.Callback] = []


class CFunc(Compilable):
    """What `cfunc` makes. Keep it, or its `ctypes`, for as long as C may call it."""

    _LIBRARY = "callbacks"

    def __init__(self, kernel: Dispatcher) -> None:
        super().__init__(kernel)
        (self.signature,) = kernel._declared
        self._parameters = tuple(map(_described, self.signature.args))
        self._result = (
            None if self.signature.return_type == types.void else _described(self.signature.return_type)
        )

    def __repr__(self) -> str:
        return f"<C function {self.__qualname__} {self.signature}>"

    @finishing_refusals
    def __call__(self, *args: Any) -> Any:
        if self._has_pointers:
            return self.ctypes(*args)
        found = self._call_override(self, args, {})
        return found[0] if found else self._kernel(*args)

    @property
    def _has_pointers(self) -> bool:
        return any(isinstance(each, tuple) for each in (*self._parameters, self._result))

    @property
    @finishing_refusals
    @exclusive
    def address(self) -> int:
        """Where the machine code starts. The first use of this compiles it."""
        return self._callback.address()

    @property
    @finishing_refusals
    def ctypes(self) -> Any:
        """The function as a `ctypes` pointer, which `scipy.LowLevelCallable` takes."""
        pointer = ctypes.CFUNCTYPE(*map(_c_type, (self._result, *self._parameters)))(self.address)
        vars(pointer)["_owner"] = self
        return pointer

    def _entry_call(self) -> tuple[Dispatcher, tuple[object, ...]]:
        """The function that C's calls run, and arguments of the kind that it gets."""
        return self._driver("enter"), (self, tuple(np.zeros(len(self._parameters), np.uint64)))

    @functools.cached_property
    def _callback(self) -> _core.Callback:
        driver, args = self._entry_call()
        dtypes = [np.dtype(np.uintp) if isinstance(each, tuple) else each for each in self._parameters]
        parameters = [(dtype.kind == "f", dtype.itemsize) for dtype in dtypes]
        on_failure = _NAN_BITS.get(getattr(self._result, "name", ""), 0)
        callback = _core.Callback(driver, args, parameters, on_failure)
        if self._kernel._options.widens:
            _kept.append(callback)
        return callback


def _described(given: types.Type | None) -> Any:
    """A number's dtype, or for a pointer a tuple of the dtype that it points to, if any."""
    if isinstance(given, types.CPointer):
        return (given.dtype.dtype if isinstance(given.dtype, types.Number) else None,)
    if not isinstance(given, types.Number) or isinstance(given, types.Complex):
        raise TypeError(f"a cfunc takes and returns real numbers, CPointer and voidptr, not {given}")
    return given.dtype


def _c_type(described: Any) -> Any:
    if not isinstance(described, tuple):
        return None if described is None else np.ctypeslib.as_ctypes_type(described)
    is_opaque = described[0] is None or described[0].kind == "c"
    return ctypes.c_void_p if is_opaque else ctypes.POINTER(_c_type(described[0]))


def cfunc(signature: str | types.Signature, **options: Any) -> Callable[[Callable[..., Any]], CFunc]:
    """Gives a function a C entry point, which takes the GIL only to read globals that may have changed.

    The options are `njit`'s. If it raises, the exception goes to `sys.unraisablehook`, and C gets NaN or 0.
    """
    declared = _signatures.signature_of(signature)
    if declared.return_type is None:
        raise TypeError(f"a cfunc's signature needs a return type, and {declared} has none")
    Options(**options)
    return lambda function: CFunc(Dispatcher(plain_function(function), [declared], options))
