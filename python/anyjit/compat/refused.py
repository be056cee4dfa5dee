"""The parts of Numba that are left out. They can be imported, so that a package loads, and refuse at use."""

from __future__ import annotations

from typing import Any, NoReturn

from anyjit._compiler import _advice
from anyjit._compiler._tables import base
from anyjit.errors import refusal

LOW_LEVEL_NAMES = frozenset(
    """
    NativeValue as_numba_type box infer infer_getattr lower_builtin lower_cast lower_getattr
    lower_getattr_generic lower_setattr lower_setattr_generic make_attribute_wrapper models
    overload_classmethod reflect register_model type_callable typeof_impl unbox
    """.split()
)
# The other names by which packages reach the same things.
_OF_EXTENSION_TYPES = LOW_LEVEL_NAMES | {"boxing", "datamodel", "lower_constant", "pythonapi"}
_LOW_LEVEL = "use `extending.overload`, or `anyjit.overlays.extern` for an LLVM intrinsic"
_CUDA = "keep to kernels, their indices and memory, barriers, atomics, warp operations and device arrays"


class Refused:
    """A thing that was made with a missing feature. Any use of it is an error that names the feature."""

    def __init__(self, feature: str, remedy: str) -> None:
        self._feature, self._remedy = feature, remedy
        base.device_override(self, generated=True)(self.refuse)

    def __repr__(self) -> str:
        return f"<{self._feature}, which anyjit does not have>"

    def refuse(self, *args: object, **kwargs: object) -> NoReturn:
        raise refusal(f"{self._feature} is not supported by anyjit", self._remedy)

    __call__ = __getitem__ = __enter__ = __exit__ = refuse

    def __getattr__(self, name: str) -> Refused:
        if name.startswith("_") or name == "py_func":
            raise AttributeError(name)
        return self


class Declaration(Refused):
    """What packages call, decorate with and derive from while they are imported.

    Once it has been given a function or a class, what it gives can no longer be called.
    """

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return _Definition(self._feature, self._remedy) if _is_definition(args) else self

    def __getattr__(self, name: str) -> Refused:
        # Packages register with private members too.
        if name.startswith("__") or name == "py_func":
            raise AttributeError(name)
        return self

    def __mro_entries__(self, bases: object) -> tuple[type, ...]:
        return (_Base,)


class _Definition(Refused):
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        # In `@lower_builtin(f)`, the function was an argument, and the definition is still to come.
        if _is_definition(args):
            return self
        self.refuse()


def _is_definition(args: tuple[object, ...]) -> bool:
    first = args[0] if args else None
    return isinstance(first, _Definition) or (callable(first) and hasattr(first, "__qualname__"))


class _Base:
    def __init__(self, *args: object, **kwargs: object) -> None:
        """Takes whatever the missing base class would have."""


class _TypeOf(Declaration):
    """`typeof_impl`. It notes the classes, so that a refusal of one can say what it is."""

    def register(self, cls: object, function: object = None) -> object:
        # Python's and NumPy's classes stay what they are, whatever a package registers.
        if isinstance(cls, type) and cls.__module__ not in ("builtins", "numpy"):
            _advice.extension_classes.add(cls)
        return _Definition(self._feature, self._remedy)


def low_level(name: str) -> Declaration:
    parts = name.split(".")
    if _OF_EXTENSION_TYPES.intersection(parts):
        kind = _TypeOf if parts[-1] == "typeof_impl" else Declaration
        return kind(f"{name}, a part of Numba's extension types,", _advice.EXTENSION_TYPES)
    return Declaration(f"{name}, a part of Numba's LLVM-level extension API,", _LOW_LEVEL)


def cuda_member(name: str) -> Refused:
    is_declaration = name == "declare_device"
    return (Declaration if is_declaration else Refused)(f"numba.cuda.{name}", _CUDA)


generated_jit = Declaration("generated_jit", "use `extending.overload`")
