"""Source for a function that has none, from its bytecode.

The text is accepted only if it compiles to the same steps, so a fault here costs a refusal and never an
answer. `try`, `with` and `match` are not recovered.
"""

from __future__ import annotations

import ast
import warnings
from collections.abc import Iterator
from types import CodeType
from typing import Any

from anyjit._compiler import _syntax
from anyjit._compiler._decompiling._flow import are_equivalent
from anyjit._compiler._decompiling._statements import definition_of


def lines_for(code: CodeType, text: str) -> list[str] | None:
    """A text with the function at its own line. `text` is its file's, which may have it at another."""
    for definition in _candidates(code, text):
        try:
            lines = _lines_of(definition, code)
            if _compiles_to(lines, code):
                return lines
        except (SyntaxError, ValueError, TypeError, AttributeError, RecursionError):
            # The tree has something in it that is not Python.
            continue
    return None


def _candidates(code: CodeType, text: str) -> Iterator[Any]:
    try:
        for node in ast.walk(_syntax.parse(text)):
            if isinstance(node, ast.FunctionDef) and node.name == code.co_name:
                yield ast.increment_lineno(node, code.co_firstlineno - node.lineno)
    except (SyntaxError, ValueError):
        pass
    try:
        yield definition_of(code)
    except (LookupError, AttributeError, TypeError, ValueError, RecursionError):
        # The steps are in a shape that no rule expects.
        return


def _lines_of(definition: Any, code: CodeType) -> list[str]:
    if isinstance(definition, ast.Lambda):
        return ["\n"] * (code.co_firstlineno - 1) + [ast.unparse(definition) + "\n"]
    header = f"def {definition.name}({ast.unparse(definition.args)}):"
    return _syntax.lines_of_function(header, code.co_firstlineno, definition.body)


def _compiles_to(lines: list[str], code: CodeType) -> bool:
    module = _syntax.parse(f"def outer({', '.join(code.co_freevars)}): pass")
    module.body[0].body = _syntax.parse("".join(lines)).body
    with warnings.catch_warnings(action="ignore"):
        (outer,) = (
            each
            for each in compile(module, "", "exec", dont_inherit=True).co_consts
            if isinstance(each, CodeType)
        )
    return any(isinstance(each, CodeType) and are_equivalent(each, code) for each in outer.co_consts)
