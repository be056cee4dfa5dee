"""The source of functions that were made with `exec`, which packages for Numba use to generate code.

Python keeps none, so an audit hook notes what is compiled.
"""

import ast
import functools
import importlib.util
import os
import sys
from types import CodeType
from typing import Any

from anyjit._compiler import _source

_MOST_KEPT = 4096

# Texts and syntax trees, oldest first.
_compiled: dict[ast.Module | str | bytes, None] = {}


@functools.cache
def start_noting() -> None:
    sys.addaudithook(_note)
    _source.finders.append(_find)


def _note(event: str, args: tuple[Any, ...]) -> None:
    if event == "compile":
        source, path = args
        # An import compiles a file, which can be read again.
        if isinstance(source, ast.Module | str | bytes) and not (
            str(path).endswith(".py") and os.path.exists(path)
        ):
            _compiled[source] = None
            if len(_compiled) > _MOST_KEPT:
                _compiled.pop(next(iter(_compiled)), None)


def _find(code: CodeType) -> _source.Version | None:
    """The latest text that compiles to this very code."""
    for source in reversed(list(_compiled)):
        if isinstance(source, ast.Module):
            lines = _lines_of_tree(source, code)
        else:
            text = source if isinstance(source, str) else _decoded(source)
            is_its = code.co_name.strip("<>") in text and _source.compiles_to(text, code)
            lines = text.splitlines(keepends=True) if is_its else None
        if lines:
            return _source.Version(code.co_filename, lines, is_trusted=True)
    return None


def _decoded(source: bytes) -> str:
    try:
        return importlib.util.decode_source(source)
    except (SyntaxError, UnicodeError):
        # It did not compile either.
        return ""


def _lines_of_tree(tree: ast.Module, code: CodeType) -> list[str] | None:
    """The function alone, written out at the line that its code gives."""
    named = [
        node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef) and node.name == code.co_name
    ]
    if len(named) != 1 or not _source.compiles_to(tree, code):
        return None
    return ["\n"] * (code.co_firstlineno - 1) + ast.unparse(named[0]).splitlines(keepends=True)
