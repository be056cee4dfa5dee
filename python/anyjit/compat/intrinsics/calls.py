"""The Python function that stands for one call of an intrinsic: its arguments, and making it from text."""

from __future__ import annotations

import os
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from anyjit import types
from anyjit._compiler import _foreign, _source
from anyjit.compat import literals
from anyjit.errors import refusal
from anyjit.lib import primitives


class Argument(NamedTuple):
    """A value as the function spells it. If it `is_array_pointer`, the text is that of the array."""

    text: str
    type: Any
    literal_type: Any
    is_array_pointer: bool = False


def argument(name: str, given: types.Type, description: tuple[Any, ...]) -> Argument:
    match description:
        case ("address",):
            return Argument(f"{name}.array", types.uintp, types.uintp, True)
        case ("array pointer", dtype):
            return Argument(f"{name}.array", types.CPointer(dtype), types.CPointer(dtype), True)
        case ("pointer", dtype):
            pointer = types.CPointer(dtype or types.void)
            return Argument(f"{name}.address", pointer, pointer)
    return Argument(name, given, literals.as_literal(given, description))


def items_of(whole: Argument) -> list[Argument]:
    return [Argument(f"{whole.text}[{at}]", item, item) for at, item in enumerate(whole.type.types)]


def _fits(given: Argument, declared: Any) -> bool:
    own = given.type
    match declared:
        case types.Number():
            is_lossy = isinstance(own, types.Complex) and not isinstance(declared, types.Complex)
            return isinstance(own, types.Number) and not is_lossy
        case types.CPointer():
            return isinstance(own, types.CPointer | types.Integer)
        case types.Array():
            is_same = isinstance(own, types.Array) and (own.dtype, own.ndim) == (
                declared.dtype,
                declared.ndim,
            )
            return is_same and declared.layout in ("A", own.layout)
        case types.Tuple():
            is_same = isinstance(own, types.Tuple) and len(own) == len(declared)
            return is_same and all(map(_fits, items_of(given), declared.types))
    return True


class Call:
    """Collects the function's lines, and the objects that they name."""

    def __init__(
        self, name: str, parameters: list[str], arguments: list[Argument], signature: types.Signature
    ) -> None:
        if len(arguments) != len(signature.args) or not all(map(_fits, arguments, signature.args)):
            listed = ", ".join(repr(each.type) for each in arguments)
            raise refusal(f"the intrinsic {name} is {signature}, not for ({listed})", "convert the arguments")
        self.name, self.arguments, self.signature = name, arguments, signature
        self._parameters = parameters
        self._names: dict[str, Any] = {
            **{
                f"_{each}": np.dtype(each.name)
                for each in sorted([*types.number_domain, types.boolean], key=str)
            },
            "p": primitives,
            "Pointer": _foreign.Pointer,
            "ArrayPointer": _foreign.ArrayPointer,
            "EXACT_ARITHMETIC": True,
        }

    def name_for(self, thing: object) -> str:
        name = f"_named{len(self._names)}"
        self._names[name] = thing
        return name

    def raising(self, cls: type, args: tuple[object, ...]) -> str:
        return f"raise {self.name_for(cls)}({', '.join(map(self.name_for, args))})"

    def function(self, lines: list[str]) -> FunctionType:
        """It is compiled as a part of the library, so that a failure points at the user's call."""
        text = [f"def intrinsic({', '.join(self._parameters)}):", *(f"    {line}" for line in lines)]
        return made_from(text, os.path.join(_source.PACKAGE, "<intrinsic>"), self._names)


def made_from(lines: list[str], path: str, names: dict[str, Any]) -> FunctionType:
    """The one function that these lines define."""
    defined: dict[str, FunctionType] = {}
    lines = [f"{line}\n" for line in lines]
    exec(compile("".join(lines), path, "exec"), {"__name__": "intrinsic", **names}, defined)
    (function,) = defined.values()
    _source.carried[function] = _source.Version(path, lines, is_trusted=True)
    return function


def dtype_text(number: Any) -> str:
    return f"_{number.dtype.name}"


def pointer_text(address: str, pointer: types.CPointer) -> str:
    is_typed = isinstance(pointer.dtype, types.Number)
    target = f"{dtype_text(pointer.dtype)}" if is_typed else "None"
    return f"Pointer(p.cast({address}, _uint64), {target})"
