"""`vectorize`: a function of numbers as a ufunc."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any, overload

import numpy as np

from anyjit import types
from anyjit._calling._compilable import kernel_of
from anyjit._calling._dispatcher import Dispatcher
from anyjit._calling._refusals import finishing_refusals
from anyjit._compiler import _signatures
from anyjit._compiler._options import Options
from anyjit._compiler._tables import is_overridden
from anyjit._ufuncs import _loops
from anyjit._ufuncs._protocol import (
    PYTHON_NUMBERS,
    AnyUfunc,
    Keywords,
    Loop,
    is_parallel,
    is_subclass,
    operand,
    plain_output,
)
from anyjit.errors import ImageError

_PLAIN = frozenset([np.ndarray, *PYTHON_NUMBERS])
_THROUGH_LOOPS: dict[str, Callable[..., Any]] = {
    "apply": _loops.apply,
    "apply_into": _loops.apply_into,
}


def _overridable(method: Callable[..., Any]) -> Callable[..., Any]:
    """Lets the user's override of a ufunc's method take a call from Python."""

    # Overrides are filed under the outermost function, which `call` must therefore name.
    @finishing_refusals
    @functools.wraps(method)
    def call(self: Ufunc, /, *args: Any, **kwargs: Any) -> Any:
        found = self._call_override(call, (self, *args), kwargs)
        return found[0] if found else method(self, *args, **kwargs)

    return call


class Ufunc(AnyUfunc):
    """What `vectorize` makes. It is called as NumPy's ufuncs are, from Python and from compiled code."""

    _LIBRARY = "vectorized"
    _OWN_KEYWORDS = ("where",)
    nout = 1

    def __init__(
        self,
        kernel: Dispatcher,
        loops: tuple[Loop, ...],
        identity: object,
        parallel: bool,
        is_forced: bool = False,
    ) -> None:
        super().__init__(kernel, loops, identity, parallel)
        self.nin = kernel.py_func.__code__.co_argcount
        self._loops, self._parallel, self._is_forced = loops, parallel, is_forced
        self._is_reorderable = identity is not None
        self.identity = None if identity == "reorderable" else identity
        self._forced: dict[Loop, Ufunc] = {}

    @finishing_refusals
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if len(args) < self.nin:
            args = self._with_defaults(args, kwargs)
        # On arrays, an override is found for each element.
        if is_overridden(self) and not kwargs and all(map(np.isscalar, args)):
            if found := self._call_override(self, args, {}):
                return found[0]
        if not kwargs and len(args) == self.nin and _PLAIN.issuperset(map(type, args)):
            return self._run("apply", tuple(map(operand, args)))
        return super().__call__(*args, **kwargs)

    @property
    def _defaults(self) -> tuple[Any, ...]:
        return self._kernel.py_func.__defaults__ or ()

    def _with_defaults(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, ...]:
        """The inputs, of which the last may be given by name or be left to the function's defaults."""
        names = self._kernel.py_func.__code__.co_varnames[: self.nin]
        known = dict(zip(reversed(names), reversed(self._defaults)))
        rest = names[len(args) :]
        if not all(name in kwargs or name in known for name in rest):
            return args
        return (*args, *(kwargs.pop(name) if name in kwargs else known[name] for name in rest))

    def _call(self, inputs: tuple[Any, ...], keywords: Keywords, where: Any = True) -> Any:
        out, dtype, casting, order, _ = keywords
        ufunc, operands = self, [operand(x) for x in inputs]
        if dtype is not None:
            loop = self._loop_giving(dtype, operands, casting) if self._loops else None
            ufunc = self._forced_to(loop or (np.dtype(dtype),) * self.nargs)
        if out is None and where is True:
            result = ufunc._run("apply", tuple(operands))
            result = np.asarray(result, order=order) if isinstance(result, np.ndarray) else result
            return self._wrapped(result, inputs, keywords)
        where = where if isinstance(where, bool) else operand(where)
        if out is None or casting != "unsafe":
            empty = [x if type(x) in PYTHON_NUMBERS else np.empty(0, x.dtype) for x in operands]
            natural = ufunc._run("apply", tuple(empty)).dtype
            out = out or (np.empty(np.broadcast_shapes(*map(np.shape, [*operands, where])), natural),)
            self._check_output(natural, plain_output(out[0]), casting)
        ufunc._run("apply_into", tuple(operands), plain_output(out[0]), where)
        return self._wrapped(out[0], inputs, keywords)

    def _forced_to(self, loop: Loop) -> Ufunc:
        """A twin that casts any inputs to this one loop, as `dtype=` asks."""
        if loop not in self._forced:
            twin = Ufunc(self._kernel, (loop,), self.identity, self._parallel, is_forced=True)
            twin._origin = self
            twin.__qualname__ += f"[{loop[-1]}]"
            self._forced[loop] = twin
        return self._forced[loop]

    def _run(self, name: str, *args: object) -> Any:
        try:
            return self._driver_for(name)(self, *args)
        except ImageError:
            if not self._loops or name not in _THROUGH_LOOPS:
                raise
        return _THROUGH_LOOPS[name](self, *args)

    def _driver_for(self, name: str) -> Dispatcher:
        # `at` updates in order, so it never uses threads.
        return self._driver(name, self._parallel and name != "at")

    @_overridable
    def reduce(self, array: Any, axis: Any = 0, dtype: Any = None, out: Any = None, **kwargs: Any) -> Any:
        """Folds along axes, from the first element to the last. It takes `keepdims` and `initial`."""
        return self._method("reduce", (array,), {"axis": axis, "dtype": dtype, "out": out, **kwargs})

    @_overridable
    def accumulate(self, array: Any, axis: int = 0, dtype: Any = None, out: Any = None) -> Any:
        return self._method("accumulate", (array,), {"axis": axis, "dtype": dtype, "out": out})

    @_overridable
    def reduceat(self, array: Any, indices: Any, axis: int = 0, dtype: Any = None, out: Any = None) -> Any:
        return self._method("reduceat", (array, indices), {"axis": axis, "dtype": dtype, "out": out})

    @_overridable
    def outer(self, a: Any, b: Any, /, **kwargs: Any) -> Any:
        return self._method("outer", (a, b), kwargs)

    @_overridable
    def at(self, a: Any, indices: Any, b: Any = None, /) -> None:
        self._method("at", (a, indices) if b is None else (a, indices, b), {})

    def _method(self, name: str, inputs: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Offers a method's call to the operands' own classes, and then makes it: `reduce` by `_reduce`."""
        if self.nin != 2 and name != "at":
            raise ValueError(f"{name} only supported for binary functions")
        self._gather_outputs(kwargs)
        if kwargs.get("dtype") is None:
            kwargs.pop("dtype", None)
        result = self._overridden(name, inputs, kwargs)
        if result is not NotImplemented:
            return result
        result = getattr(self, f"_{name}")(*inputs, **kwargs)
        if name in ("outer", "at") or "out" in kwargs or not is_subclass(inputs[0]):
            return result
        return inputs[0].__array_wrap__(np.asarray(result), None, np.ndim(result) == 0)

    def _reduce(
        self,
        array: Any,
        axis: Any,
        dtype: Any = None,
        out: Any = None,
        keepdims: bool = False,
        initial: Any = None,
    ) -> Any:
        a = np.asarray(operand(array))
        axes = (
            range(a.ndim)
            if axis is None or not a.ndim
            else np.lib.array_utils.normalize_axis_tuple(axis, a.ndim)
        )
        if len(axes) > 1 and not self._is_reorderable:
            raise ValueError(
                f"reduction operation {self.__name__!r} is not reorderable, "
                "so at most one axis may be specified"
            )
        # As a matrix, so that one compile serves every rank and choice of axes.
        moved = np.moveaxis(a, sorted(axes), range(a.ndim - len(axes), a.ndim))
        kept = moved.shape[: a.ndim - len(axes)]
        rows = moved.reshape(math.prod(kept), math.prod(moved.shape[len(kept) :]))
        result = self._run("reduce_rows", rows, _working_type(dtype, out), initial).reshape(kept)
        return _delivered(np.expand_dims(result, tuple(axes)) if keepdims else result[()], out)

    def _accumulate(self, array: Any, axis: int, dtype: Any = None, out: Any = None) -> Any:
        a = np.asarray(operand(array))
        return _delivered(self._run("accumulate", a, axis, _working_type(dtype, out)), out)

    def _reduceat(self, array: Any, indices: Any, axis: int, dtype: Any = None, out: Any = None) -> Any:
        a, starts = np.asarray(operand(array)), np.asarray(indices)
        return _delivered(self._run("reduceat", a, starts, axis, _working_type(dtype, out)), out)

    def _outer(self, a: Any, b: Any, **kwargs: Any) -> Any:
        a, b = np.asanyarray(a), np.asanyarray(b)
        return self(a.reshape(a.shape + (1,) * b.ndim), b, **kwargs)

    def _at(self, a: Any, indices: Any, b: Any = None) -> None:
        parts = indices if isinstance(indices, tuple) else (indices,)
        index = tuple(np.asarray(part) if isinstance(part, list) else part for part in parts)
        self._run("at", plain_output(a), index, None if b is None else operand(b))


def _working_type(dtype: Any, out: tuple[Any] | None) -> np.dtype[Any] | None:
    return np.dtype(dtype) if dtype is not None else out[0].dtype if out else None


def _delivered(result: Any, out: tuple[Any] | None) -> Any:
    if out is None:
        return result
    if out[0].shape != result.shape:
        raise ValueError("output parameter for reduction operation has the wrong shape")
    plain_output(out[0])[...] = result
    return out[0]


def _loop_of(signature: types.Signature, function: Any) -> tuple[Any, ...]:
    given = [*signature.args, *([] if signature.return_type is None else [signature.return_type])]
    if not all(isinstance(each, types.Number) for each in given):
        raise TypeError(f"vectorize takes signatures of numbers, not {signature}; for arrays use guvectorize")
    if len(signature.args) != function.__code__.co_argcount:
        raise TypeError(f"the signature {signature} does not fit {function.__name__}")
    return tuple(each.dtype for each in given if isinstance(each, types.Number))


@overload
def vectorize(
    signatures: str | types.Signature | list[Any] | tuple[Any, ...] = (), /, **options: Any
) -> Callable[[Callable[..., Any]], Ufunc]: ...
@overload
def vectorize(function: Callable[..., Any], /, **options: Any) -> Ufunc: ...
def vectorize(given: Any = (), /, **options: Any) -> Any:
    """Makes a ufunc of a function of numbers.

    With signatures, a call takes the first to which its inputs cast safely. `target="parallel"` uses threads,
    and `identity` is where `reduce` starts. The other options are `njit`'s.
    """
    given = options.pop("ftylist_or_function", given)
    identity, parallel = options.pop("identity", None), is_parallel(options)
    if identity not in (None, "reorderable") and not isinstance(identity, int | float | np.number):
        raise ValueError(f'identity is a number, None or "reorderable", not {identity!r}')
    Options(**options)
    is_function = callable(given)
    listed = [] if is_function else list(given) if isinstance(given, tuple | list) else [given]
    signatures = _signatures.signatures_of(listed)

    def decorate(function: Callable[..., Any]) -> Ufunc:
        kernel = kernel_of(function, options)
        if not kernel.py_func.__code__.co_argcount:
            raise TypeError("a ufunc needs at least one parameter")
        return Ufunc(kernel, tuple(_loop_of(each, kernel.py_func) for each in signatures), identity, parallel)

    return decorate(given) if is_function else decorate
