"""`objmode`: a block that Python runs in the middle of a compiled function."""

from __future__ import annotations

import ast
import contextlib
import copy
import functools
from types import FunctionType
from typing import Any

from anyjit import types
from anyjit._calling._python_calls import Kind
from anyjit._compiler import _names, _objects, _signatures, _source, _syntax
from anyjit.errors import refusal


class ObjectMode(contextlib.nullcontext[None]):
    """In `with objmode(name=type):`, each keyword is a variable that the block assigns for compiled code.

    In Python it does nothing.
    """

    def __call__(self, **outputs: object) -> ObjectMode:
        return self


objmode = ObjectMode(None)


@functools.lru_cache(256)
def _statement_at(function: FunctionType, version: _source.Version, offset: str) -> Any:
    line = function.__code__.co_firstlineno + int(offset)
    nodes = ast.walk(_syntax.parse(version.text))
    return next(node for node in nodes if isinstance(node, ast.With) and node.lineno == line)


def _statement_of(owner: Any, offset: str) -> tuple[FunctionType, Any]:
    function = _objects.plain_of(owner)
    return function, _statement_at(
        function, _source.source_of(function, getattr(owner, "_source", None)), offset
    )


def _cells_of(function: FunctionType) -> dict[str, object]:
    cells = {name: _names.look_up(function, name) for name in function.__code__.co_freevars}
    return {name: value for name, value in cells.items() if value is not _objects.MISSING}


def outputs_of(owner: Any, offset: str) -> Kind:
    """What a block declares. It is this many lines into its function."""
    function, statement = _statement_of(owner, offset)
    kinds = []
    for keyword in getattr(statement.items[0].context_expr, "keywords", ()):
        code = compile(ast.Expression(keyword.value), function.__code__.co_filename, "eval")
        given = eval(code, function.__globals__, _cells_of(function))
        kinds.append(_kind_of(_signatures.parse(given) if isinstance(given, str) else given))
    return ("tuple", tuple(kinds))


def _kind_of(declared: object) -> Kind:
    match declared:
        case types.Number():
            return ("number", declared.dtype, declared.item_form[2])
        case types.Array():
            return ("array", declared.dtype.dtype, declared.ndim)
        case types.UnicodeType():
            return ("text",)
        case types.NoneType():
            return ("none",)
        case types.Tuple():
            return ("tuple", tuple(map(_kind_of, declared.types)))
        case types.List():
            return ("list", _kind_of(declared.dtype))
        case types.DictType():
            return ("dict", _kind_of(declared.key_type), _kind_of(declared.value_type))
    raise refusal(f"an `objmode` block cannot give {declared!r}", 'declare a type such as "float64[:]"')


@functools.lru_cache(256)
def _function_for(function: FunctionType, statement: ast.With, parameters: tuple[str, ...]) -> Any:
    outputs = "".join(f"{each.arg}, " for each in getattr(statement.items[0].context_expr, "keywords", ()))
    module = _syntax.parse(f"def block({', '.join(parameters)}): return ({outputs})")
    for node in ast.walk(module.body[0]):
        ast.copy_location(node, statement.items[0].context_expr)
    module.body[0].body[:0] = statement.body
    made: dict[str, FunctionType] = {}
    exec(compile(module, function.__code__.co_filename, "exec"), function.__globals__, made)
    made["block"].__code__ = made["block"].__code__.replace(co_name=function.__code__.co_name)
    return made["block"]


def run_block(owner: Any, offset: str, variables: dict[str, Any]) -> Any:
    function, statement = _statement_of(owner, offset)
    variables = _cells_of(function) | variables
    before = {
        name: copy.copy(value) for name, value in variables.items() if isinstance(value, list | dict | set)
    }
    try:
        outputs = _function_for(function, statement, tuple(variables))(*variables.values())
    except BaseException as error:
        # A bare `raise` does not put this frame back in the traceback.
        error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
        raise
    for name, old in before.items():
        if name not in function.__code__.co_freevars and _identities(old) != _identities(variables[name]):
            raise RuntimeError(f"an `objmode` block has changed `{name}`, of which it gets only a copy")
    return outputs


def _identities(container: Any) -> list[int]:
    parts = [*container, *container.values()] if isinstance(container, dict) else container
    return sorted(map(id, parts)) if isinstance(container, set) else list(map(id, parts))
