"""A function's syntax tree, in a form that means the same outside its class."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from types import FunctionType
from typing import Any

from anyjit._compiler import _lambdas, _source, _syntax

Definition = ast.FunctionDef | ast.AsyncFunctionDef
LOOPS = (ast.For, ast.AsyncFor, ast.While)
SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)


def tree_of(function: FunctionType, version: _source.Version) -> Definition | None:
    code = function.__code__
    inside = _lambdas.body_start(code, version.text)
    found: Definition | None = None
    for node in ast.walk(_syntax.parse(version.text)):
        if isinstance(node, Definition) and node.name == code.co_name:
            if min(each.lineno for each in [node, *node.decorator_list]) == code.co_firstlineno:
                found = node
        elif (
            isinstance(node, ast.Lambda) and code.co_name == "<lambda>" and node.lineno == code.co_firstlineno
        ):
            # The walk comes last to the innermost lambda that has this position.
            if inside is None or _holds(node.body, inside):
                found = _as_definition(node)
    if found is not None:
        _leave_class(found, function)
    return found


def _holds(node: Any, position: tuple[int, int]) -> bool:
    return bool((node.lineno, node.col_offset) <= position < (node.end_lineno, node.end_col_offset))


def _as_definition(node: ast.Lambda) -> ast.FunctionDef:
    definition: ast.FunctionDef = ast.copy_location(_syntax.parse("def function(): pass").body[0], node)
    definition.args, definition.body = node.args, [ast.copy_location(ast.Return(node.body), node.body)]
    return definition


def _leave_class(definition: Definition, function: FunctionType) -> None:
    """Spells out `super()` and private names, which a method gets from the class around it."""
    outer = function.__code__.co_qualname.split(".")[:-1]
    classes = [name for name, after in zip(outer, [*outer[1:], ""]) if "<" not in name + after]
    prefix = "_" + classes[-1].lstrip("_") if classes else ""
    first = [*definition.args.posonlyargs, *definition.args.args][:1]
    for node in ast.walk(definition):
        field = {ast.Name: "id", ast.Attribute: "attr", ast.arg: "arg"}.get(type(node), "")
        name = getattr(node, field, "")
        if name.startswith("__") and not name.endswith("__"):
            setattr(node, field, prefix + name)
    for node in own_nodes(definition.body):
        match node:
            case ast.Call(ast.Name("super"), []) if first and "__class__" in function.__code__.co_freevars:
                names = (ast.Name(name, ast.Load()) for name in ("__class__", first[0].arg))
                node.args = [ast.copy_location(name, node) for name in names]


def own_nodes(roots: list[Any]) -> Iterator[ast.AST]:
    """All the nodes but those inside inner functions and classes."""
    pending = list(roots)
    while pending:
        yield (node := pending.pop())
        if not isinstance(node, SCOPES):
            pending.extend(ast.iter_child_nodes(node))


def children_of(statement: ast.stmt) -> list[ast.stmt]:
    return [child for owner, field in _syntax.blocks_of(statement) for child in getattr(owner, field)]


def header_of(statement: ast.stmt) -> list[ast.AST]:
    """Its parts that are not in any of its blocks."""
    if not _syntax.blocks_of(statement):
        return [statement]
    parts = [
        part
        for child in ast.iter_child_nodes(statement)
        for part in (
            ast.iter_child_nodes(child) if isinstance(child, ast.ExceptHandler | ast.match_case) else [child]
        )
    ]
    return [part for part in parts if not isinstance(part, ast.stmt)]


def lines_of(statement: ast.stmt) -> range:
    """Those of a simple statement, or else up to its first block."""
    children = children_of(statement)
    end = max(children[0].lineno, statement.lineno + 1) if children else (statement.end_lineno or 0) + 1
    return range(statement.lineno, end)
