"""`@kernel`: a function that is written for one work-item, and launched over many."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from types import FunctionType
from typing import Any, NoReturn

from anyjit import _core
from anyjit._calling._dispatcher import Dispatcher
from anyjit._compiler import _signatures
from anyjit._compiler._targets import Target
from anyjit.types import Form, Signature, none

Sizes = tuple[int, ...]

# Every device takes a group of this size.
_DEFAULT_GROUP = 64


class Kernel(Dispatcher[..., None]):
    """Launched as `k[global_size](...)` or `k[global_size, local_size](...)`."""

    def __new__(cls, function: FunctionType, *_: object) -> Any:
        return _core.Dispatcher.__new__(cls, None)

    def __repr__(self) -> str:
        return f"<kernel {self.__qualname__}>"

    def __call__(self, *args: object, **kwargs: object) -> None:
        if not (args and isinstance(args[0], _Launch)):
            self._refuse_call()
        # A launch comes back here once an array that was not aligned has been copied.
        _core.Dispatcher.__call__(self, *args, **kwargs)

    def _refuse_call(self) -> NoReturn:
        raise TypeError(f"{self.__name__} is a kernel; launch it as {self.__name__}[global_size](...)")

    def __getitem__(self, sizes: Any) -> Callable[..., None]:
        return self._configured(sizes)

    def _configured(self, sizes: Any, *shared_bytes: int) -> Callable[..., None]:
        launch = _Launch(sizes)
        launch.group += shared_bytes
        return functools.partial(_core.Dispatcher.__call__, self, launch)

    def _bind(self, args: tuple[object, ...], kwargs: dict[str, object] | None) -> list[object]:
        is_launch = bool(args) and isinstance(args[0], _Launch)
        launch: Any = args[0] if is_launch else _Launch(((1, 1, 1),))
        return [*super()._bind(args[is_launch:], kwargs), launch.extents, launch.group]

    def _accepted(self, forms: tuple[Form, ...]) -> tuple[Form, ...]:
        return (*super()._accepted(forms[:-2]), *forms[-2:])

    def _variants(self, signature: Signature) -> list[tuple[Form, ...]]:
        launches = [_core.forms_of(self._world, [(1,) * dimensions] * 2) for dimensions in (1, 2, 3)]
        return [forms + launch for forms in super()._variants(signature) for launch in launches]

    def _job(self, forms: tuple[Form, ...], target: Target, overlapping: bool = False) -> _core.Job:
        return super()._job(forms, target.for_kernel(), overlapping)


class _Launch:
    def __init__(self, sizes: Any) -> None:
        # `k[(8, 8)]` is the same to Python as `k[8, 8]`, so two numbers are a global and a local size.
        given = sizes if isinstance(sizes, tuple) and len(sizes) < 3 else (sizes,)
        self.extents = _sizes(given[0] if given else ())
        self.group = (
            _sizes(given[1]) if len(given) == 2 and given[1] is not None else _default_group(self.extents)
        )
        if (
            len(self.group) != len(self.extents)
            or 0 in self.group
            or any(map(operator.mod, self.extents, self.group))
        ):
            raise ValueError(
                f"the local size {self.group} does not divide the global size {self.extents}. "
                "For two dimensions and no local size, write k[(n, m),]"
            )


def _sizes(given: Any) -> Sizes:
    sizes = tuple(map(operator.index, given if isinstance(given, tuple | list) else (given,)))
    if not 1 <= len(sizes) <= 3 or not all(0 <= size < 1 << 48 for size in sizes):
        raise ValueError(
            f"a size is one to three whole numbers that are not negative, so it cannot be {given!r}"
        )
    return sizes


@functools.lru_cache
def _default_group(extents: Sizes) -> Sizes:
    room, group = _DEFAULT_GROUP, []
    for extent in extents:
        group.append(next(size for size in range(room, 0, -1) if extent % size == 0))
        room //= group[-1]
    return tuple(group)


def kernel(function_or_signature: Any = None, /, **options: Any) -> Any:
    """Makes a kernel, in which `anyjit.gpu` says which work-item is running.

    It takes `njit`'s signatures and options.
    """
    return make_kernel(Kernel, function_or_signature, options)


def make_kernel(kind: type[Kernel], given: Any, options: dict[str, Any]) -> Any:
    """A kernel if `given` is a function, and else a decorator."""
    has_signature = isinstance(given, str | Signature | list | tuple)
    declared = _signatures.signatures_of(given) if has_signature else []
    for signature in declared:
        if signature.return_type not in (None, none):
            raise TypeError(f"a kernel stores its results, so {signature} must return void")

    def decorate(function: Any) -> Any:
        own = function._declared if isinstance(function, Dispatcher) else []
        function = function.py_func if isinstance(function, Dispatcher) else function
        if not isinstance(function, FunctionType):
            raise TypeError(f"a kernel is a function written in Python, and {function!r} is not one")
        return kind(function, declared or own, options)

    return decorate if has_signature or given is None else decorate(given)
