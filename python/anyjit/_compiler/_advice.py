"""Advice for refusals that comes of looking at Python's objects. `None` leaves the compiler's own."""

import builtins
import difflib
import inspect
import sys
import weakref
from collections.abc import Iterable
from types import FunctionType

from anyjit._compiler import _objects, _tables
from anyjit.errors import TypingError, refusal

# What compiles in the place of a function that does not. The tests run each.
REPLACEMENTS = {
    "builtins.frozenset": "set(items)",
    "numpy.bmat": "np.block([[m, m], [m, m]])",
    "numpy.frompyfunc": "np.vectorize(f)(a)",
}
EXTENSION_TYPES = "use an ordinary class or a dataclass, with `extending.overload` for its functions"
# The classes that a package has tried to tell Numba the type of.
extension_classes: weakref.WeakSet[type] = weakref.WeakSet()
_USUAL_IMPORTS = {"np": "import numpy as np", "prange": "from anyjit import prange"}


def for_name(name: str, function: object, variables: list[str]) -> str | None:
    if name in _USUAL_IMPORTS or name in sys.stdlib_module_names:
        return f"add `{_USUAL_IMPORTS.get(name, f'import {name}')}` at the top of the module"
    plain = _objects.plain_of(function)
    return _suggestion(name, [*variables, *plain.__code__.co_freevars, *plain.__globals__, *vars(builtins)])


def for_attribute(name: str, owner: object) -> str | None:
    return _suggestion(name, [*dir(owner), *getattr(owner, "__dataclass_fields__", ())])


def for_extension_types(error: TypingError, arguments: Iterable[object]) -> TypingError:
    """The refusal to give instead, if an argument's package has told Numba how to take it apart."""
    for cls in map(type, arguments):
        # Numba reads the first. Awkward has the second, and registers only when Numba calls its entry point.
        has_type = hasattr(cls, "_numba_type_") or hasattr(cls, "numba_type")
        is_registered = any(base in extension_classes for base in cls.__mro__)
        if is_registered or (has_type and not cls.__module__.startswith("anyjit.")):
            cause = f"{cls.__name__} is one of Numba's extension types, which anyjit does not support"
            return refusal(cause, f"pass the arrays and numbers that it holds, or {EXTENSION_TYPES}")
    return error


def _suggestion(name: str, known: Iterable[object]) -> str | None:
    public = [each for each in known if isinstance(each, str) and each != name and not each.startswith("__")]
    closest = difflib.get_close_matches(name, public, n=1, cutoff=0.75)
    return f"did you mean `{closest[0]}`?" if closest else None


def for_function(name: str) -> str | None:
    if name in REPLACEMENTS:
        return f"write it like `{REPLACEMENTS[name]}`"
    return None


def for_arguments(callee: object, name: str) -> str | None:
    """Shows the parameters that a call can have, which for NumPy's functions may be fewer than in Python."""
    entries = [entry.implementation for entry in _tables.base.overrides_of(callee) if not entry.generated]
    function = _objects.plain_of(entries[0] if len(entries) == 1 else callee)
    if not isinstance(function, FunctionType) or len(entries) > 1:
        return None
    parameters = [
        each.replace(annotation=each.empty, default=each.empty if each.default is each.empty else _Dots())
        for each in inspect.signature(function, follow_wrapped=False).parameters.values()
    ]
    return f"call it as {name}{inspect.Signature(parameters)}"


class _Dots:
    def __repr__(self) -> str:
        return "..."
