"""Telling apart the lambdas that share a line."""

import ast
import functools
import inspect
import warnings
from types import CodeType

from anyjit._compiler import _source, _syntax
from anyjit.errors import refusal

# A line and a column.
Position = tuple[int, int]

_VARIADIC = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS


def body_start(code: CodeType, text: str) -> Position | None:
    """The position of some part of a lambda's body, in the text of its file."""
    if code.co_name != "<lambda>":
        return None
    for line, _, column, end_column in code.co_positions():
        if line is not None and column is not None and end_column:
            return line, column
    # Python keeps no columns under `-X no_debug_ranges`, so the lambda is known by its bytecode.
    rivals = _lambdas_by_line(text).get(code.co_firstlineno, [])
    if len(rivals) < 2:
        return None
    for start, essences in rivals:
        if _essence(code) in essences:
            return start
    raise refusal(
        f"this lambda cannot be told from the others on line {code.co_firstlineno} of {code.co_filename}",
        "give it a line of its own",
    )


@functools.lru_cache(16)
def _lambdas_by_line(text: str) -> dict[int, list[tuple[Position, list[object]]]]:
    """Where each lambda's body starts, and what it compiles to."""
    tree = _syntax.parse(text)
    lambdas = [node for node in ast.walk(tree) if isinstance(node, ast.Lambda)]
    lines = [node.lineno for node in lambdas]
    # Each gets a line past the file's end, which its code object then carries as a tag.
    first_tag = text.count("\n") + 2
    for tag, node in enumerate(lambdas, first_tag):
        node.lineno = node.end_lineno = tag
        node.col_offset = node.end_col_offset = 0
    with warnings.catch_warnings(action="ignore"):
        flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        codes = list(_source.each_code(compile(tree, __file__, "exec", flags, dont_inherit=True)))
    found: dict[int, list[tuple[Position, list[object]]]] = {}
    for tag, (node, line) in enumerate(zip(lambdas, lines), first_tag):
        essences = [_essence(code) for code in codes if code.co_firstlineno == tag]
        found.setdefault(line, []).append(((node.body.lineno, node.body.col_offset), essences))
    return found


def _essence(code: CodeType) -> object:
    """All that decides what a lambda computes, wherever it is written."""
    constants = [_essence(item) if isinstance(item, CodeType) else repr(item) for item in code.co_consts]
    counts = (code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount, code.co_flags & _VARIADIC)
    return code.co_code, code.co_names, code.co_varnames, code.co_freevars, counts, constants
