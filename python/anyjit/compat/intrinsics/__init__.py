"""Numba's `intrinsic`: a function whose body is written with llvmlite's builder.

`context.py` has the builder write an LLVM function. `translation.py` turns that into the library's
Python if it can, so that it inlines and vectorises. Otherwise `native.py` has LLVM compile it apart.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

from anyjit import types
from anyjit._compiler import _tables
from anyjit.compat import literals
from anyjit.errors import refusal


class Intrinsic:
    """What `intrinsic` makes. Only compiled code can call it."""

    __name__: str

    def __init__(self, define: Callable[..., Any], prefer_literal: bool) -> None:
        functools.update_wrapper(self, define)
        self._define, self._prefer_literal = define, prefer_literal
        _tables.add_overload(self, lambda *args, **kwargs: self._entry)

    def __repr__(self) -> str:
        return f"<intrinsic {self.__name__}>"

    def __call__(self, *args: object, **kwargs: object) -> None:
        raise NotImplementedError(f"the intrinsic {self.__name__} can be called only from compiled code")

    def _set_uuid(self, uuid: str) -> None:
        """Packages set the name under which Numba caches it. The cache here goes by the code."""

    @functools.cached_property
    def _entry(self) -> object:
        return literals.described(self.__name__, self._choose)

    def _choose(self, descriptions: list[tuple[Any, ...]], /, *args: Any, **kwargs: Any) -> object:
        from anyjit.compat.intrinsics import calls, context, native, translation

        names = [*(f"a{at}" for at in range(len(args))), *kwargs]
        given = list(map(calls.argument, names, [*args, *kwargs.values()], descriptions))
        try:
            bound = inspect.signature(self._define).bind(
                None, *given[: len(args)], **dict(zip(kwargs, given[len(args) :]))
            )
        except TypeError as error:
            raise refusal(f"{self.__name__}(): {error}", "match the intrinsic's parameters") from None
        arguments = [*bound.args[1:], *bound.kwargs.values()]
        signature, generate = self._typed(arguments, list(bound.kwargs))
        body = context.build(signature, generate)
        call = calls.Call(self.__name__, names, arguments, signature)
        try:
            return translation.translate(body, call)
        except translation.Untranslatable as obstacle:
            return native.compile_apart(body, call, str(obstacle))

    def _typed(self, arguments: list[Any], keywords: list[str]) -> tuple[types.Signature, Any]:
        """As in Numba, it is asked with and without literal types."""
        from anyjit.compat.intrinsics.context import TypingContext

        choices = [[each.type for each in arguments], [each.literal_type for each in arguments]]
        positional, failure = len(arguments) - len(keywords), None
        for chosen in reversed(choices) if self._prefer_literal else choices:
            named = dict(zip(keywords, chosen[positional:]))
            try:
                if (found := self._define(TypingContext(), *chosen[:positional], **named)) is not None:
                    return found[0], found[1]
            except Exception as error:
                failure = failure or error
        listed = ", ".join(map(repr, choices[0]))
        raise failure or refusal(
            f"the intrinsic {self.__name__} does not take ({listed})", "convert the arguments"
        )


def intrinsic(function: Any = None, /, *, prefer_literal: bool = False, **options: object) -> Any:
    """Makes a function of compiled code from one that takes a typing context and the arguments' types.

    That gives a signature and `codegen(context, builder, signature, args)`, or `None` to refuse them.
    """
    if function is None:
        return functools.partial(intrinsic, prefer_literal=prefer_literal)
    return Intrinsic(function, prefer_literal)
