"""`cfunc`: a compiled function with an address that C can call."""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from anyjit import _core, types
from anyjit._compilable import Compilable
from anyjit._compiler import _signatures
from anyjit._compiler._lock import exclusive
from anyjit._dispatcher import Dispatcher, plain_function
from anyjit._options import Options

_NAN_BITS = {"float32": 0x7FC00000, "float64": 0x7FF8 << 48}
_THUNK = "thunk"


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

    def __call__(self, *args: Any) -> Any:
        if self._has_pointers:
            return self.ctypes(*args)
        found = self._call_override(self, args, {})
        return found[0] if found else self._kernel(*args)

    @property
    def _has_pointers(self) -> bool:
        return any(isinstance(each, tuple) for each in (*self._parameters, self._result))

    @property
    @exclusive
    def address(self) -> int:
        """Where the machine code starts. The first use of this compiles it."""
        return self._loaded[0]

    @property
    def ctypes(self) -> Any:
        """The function as a `ctypes` pointer, which `scipy.LowLevelCallable` takes."""
        pointer = ctypes.CFUNCTYPE(*map(_c_type, (self._result, *self._parameters)))(self.address)
        vars(pointer)["_owner"] = self
        return pointer

    @functools.cached_property
    def _loaded(self) -> tuple[int, object, object]:
        from anyjit._compiler import _llvm

        driver = self._driver("enter")
        words = tuple(np.zeros(len(self._parameters), np.uint64))
        program = driver._specialise((self, words), None, context=None, overlapping=False, lists=0)
        on_failure = _NAN_BITS.get(getattr(self._result, "name", ""), 0)
        callback = _core.Callback(program, driver, on_failure)
        return *_llvm.load(_thunk(self._parameters, self._result, *callback.addresses()), _THUNK), callback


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


def _llvm_types(described: Any) -> tuple[str, str]:
    """Its own type, and the integer type of the same size."""
    dtype = np.dtype(np.uint64) if isinstance(described, tuple) else described
    bits = f"i{8 * dtype.itemsize}"
    return {"float32": "float", "float64": "double"}.get(dtype.name, bits), bits


def _thunk(parameters: tuple[Any, ...], result: Any, enter: int, callback: int) -> str:
    """LLVM text that takes C's arguments, and passes their bits as words."""
    lines = [f"%words = alloca i64, i32 {len(parameters) + 1}"]
    for at, (own, bits) in enumerate(map(_llvm_types, parameters)):
        lines += [
            f"%bits{at} = bitcast {own} %arg{at} to {bits}",
            f"%word{at} = {'bitcast' if bits == 'i64' else 'zext'} {bits} %bits{at} to i64",
            f"%place{at} = getelementptr i64, ptr %words, i32 {at}",
            f"store i64 %word{at}, ptr %place{at}",
        ]
    lines.append(f"%word = call i64 inttoptr (i64 {enter} to ptr)(i64 {callback}, ptr %words)")
    own, bits = _llvm_types(np.dtype(np.uint64) if result is None else result)
    # An integer goes back as the whole word, which is already extended as its type needs.
    own, bits = ("i64", "i64") if own == bits else (own, bits)
    lines += [
        f"%bits = {'bitcast' if bits == 'i64' else 'trunc'} i64 %word to {bits}",
        f"%result = bitcast {bits} %bits to {own}",
        f"ret {own} %result",
    ]
    header = ", ".join(f"{_llvm_types(each)[0]} %arg{at}" for at, each in enumerate(parameters))
    return "\n".join([f"define {own} @{_THUNK}({header}) {{", *lines, "}"])


def cfunc(signature: str | types.Signature, **options: Any) -> Callable[[Callable[..., Any]], CFunc]:
    """Gives a function a C entry point, which runs no Python and needs no GIL. The options are `njit`'s.

    If it raises, the exception goes to `sys.unraisablehook`, and C gets NaN or 0.
    """
    declared = _signatures.signature_of(signature)
    if declared.return_type is None:
        raise TypeError(f"a cfunc's signature needs a return type, and {declared} has none")
    Options(**options)
    return lambda function: CFunc(Dispatcher(plain_function(function), [declared], options))
