"""`objmode`: a block that Python runs in the middle of a compiled function."""

from __future__ import annotations

import ast
import collections
import contextlib
import functools
import weakref
from collections.abc import Iterable
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from anyjit import _core, types
from anyjit._calling._python_calls import Kind
from anyjit._compiler import _names, _objects, _reach, _signatures, _source, _syntax
from anyjit._compiler._options import FLOAT_ERRORS, raised_float_errors
from anyjit.errors import TypingError, refusal

_CONTAINERS = (list, dict, set, collections.deque)
_MUTATORS = frozenset(
    ("add", "append", "appendleft", "clear", "discard", "extend", "extendleft", "insert", "pop", "popitem")
    + ("popleft", "remove", "reverse", "rotate", "setdefault", "sort", "update")
)


class ObjectMode(contextlib.nullcontext[None]):
    """In `with objmode(name=type):`, each keyword is a variable that the block assigns for compiled code.

    In Python it does nothing.
    """

    def __call__(self, **outputs: object) -> ObjectMode:
        return self


objmode = ObjectMode(None)


class _Block(NamedTuple):
    statement: Any
    # The nodes of its function that are in no block.
    compiled: list[ast.AST]
    # The names in that function's `global` statements.
    declared: tuple[str, ...]


@functools.lru_cache(256)
def _block_at(function: FunctionType, version: _source.Version, offset: str) -> _Block:
    first = function.__code__.co_firstlineno
    nodes = list(ast.walk(_syntax.parse(version.text)))
    statement = next(
        each for each in nodes if isinstance(each, ast.With) and each.lineno == first + int(offset)
    )
    around = (each for each in nodes if isinstance(each, ast.FunctionDef) and statement in ast.walk(each))
    own = list(ast.walk(next((each for each in around if each.name == function.__code__.co_name), statement)))
    blocks = (each for each in own if each is statement or _is_like(each, statement))
    in_python = {node for each in blocks for node in ast.walk(each)}
    compiled = [each for each in own if each not in in_python]
    declared = {name for each in own if isinstance(each, ast.Global) for name in each.names}
    return _Block(statement, compiled, tuple(sorted(declared)))


def _with_helpers(nodes: Iterable[ast.AST], function: FunctionType) -> list[ast.AST]:
    """Those of the nodes that may concern globals, and the same for the module's functions that they name."""

    def is_local(node: ast.AST, names: frozenset[str]) -> bool:
        name = node.value if isinstance(node, ast.Attribute | ast.Subscript) else node
        return isinstance(name, ast.Name) and name.id in names

    local = _locals_of(function)
    found, seen = [each for each in nodes if not is_local(each, local)], {function}
    for node in found:
        helper = _objects.plain_of(function.__globals__.get(node.id)) if isinstance(node, ast.Name) else None
        if (
            isinstance(helper, FunctionType)
            and helper.__globals__ is function.__globals__
            and helper not in seen
        ):
            seen.add(helper)
            with contextlib.suppress(TypingError):
                own, names = _nodes_of(helper), _locals_of(helper)
                found += [each for each in own if not is_local(each, names)]
    return found


def _nodes_of(function: FunctionType) -> list[ast.AST]:
    tree, name = _syntax.parse(_source.source_of(function).text), function.__code__.co_name
    definitions = (each for each in ast.walk(tree) if isinstance(each, ast.FunctionDef) and each.name == name)
    return [node for each in definitions for node in ast.walk(each)]


def _locals_of(function: FunctionType) -> frozenset[str]:
    codes = _source.each_code(function.__code__)
    return frozenset(name for code in codes for name in code.co_varnames + code.co_cellvars)


def _is_like(node: ast.AST, block: ast.With) -> bool:
    """Whether this is another `objmode` block."""

    def opener(statement: ast.With) -> str:
        called = statement.items[0].context_expr
        return ast.dump(getattr(called, "func", called))

    return isinstance(node, ast.With) and opener(node) == opener(block)


def _names_in(nodes: Iterable[ast.AST]) -> set[str]:
    return {each.id for each in nodes if isinstance(each, ast.Name)}


def _block_of(owner: Any, offset: str) -> tuple[FunctionType, _Block]:
    function = _objects.plain_of(owner)
    return function, _block_at(function, _source.source_of(function, getattr(owner, "_source", None)), offset)


def _changed_name(node: ast.AST, function: FunctionType) -> str | None:
    """The variable that this assigns, or whose container or object it changes."""
    match node:
        case ast.Name(name, ast.Store() | ast.Del()):
            return name
        case ast.Attribute(ast.Name(name), _, ast.Store() | ast.Del()):
            return name
        case ast.Subscript(ast.Name(name), _, ast.Store() | ast.Del()):
            return name if isinstance(_names.look_up(function, name), _CONTAINERS) else None
        case ast.Attribute(ast.Name(name), method) if method in _MUTATORS:
            return name if isinstance(_names.look_up(function, name), _CONTAINERS) else None
    return None


def _check_shares_no_changes(function: FunctionType, block: _Block) -> None:
    """Compiled code reads globals when it starts and stores them when it ends, so Python's may be stale."""
    compiled, in_python = (
        _with_helpers(each, function) for each in (block.compiled, ast.walk(block.statement))
    )
    shared = _names_in(compiled) & _names_in(in_python)
    for node in compiled + in_python:
        if (name := _changed_name(node, function)) in shared:
            raise refusal(
                f"`{name}` is changed, and is used both by this `objmode` block and by compiled code",
                "use it only in blocks, or pass its value through a local variable",
            )


def _cells_of(function: FunctionType) -> dict[str, object]:
    cells = {name: _names.look_up(function, name) for name in function.__code__.co_freevars}
    return {name: value for name, value in cells.items() if value is not _objects.MISSING}


def outputs_of(owner: Any, offset: str) -> Kind:
    """What a block declares. It is this many lines into its function."""
    function, block = _block_of(owner, offset)
    _check_shares_no_changes(function, block)
    kinds = []
    for keyword in getattr(block.statement.items[0].context_expr, "keywords", ()):
        code = compile(ast.Expression(keyword.value), function.__code__.co_filename, "eval")
        given = eval(code, function.__globals__, _cells_of(function))
        kinds.append(_kind_of(_signatures.parse(given) if isinstance(given, str) else given))
    return ("tuple", tuple(kinds))


def sets_errors(owner: Any, offset: str) -> bool:
    """Whether a block, or a helper of its module, names `np.seterr`."""
    function, block = _block_of(owner, offset)
    nodes = _with_helpers(ast.walk(block.statement), function)
    return any(getattr(each, "attr", getattr(each, "id", None)) == "seterr" for each in nodes)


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
def _function_for(
    function: FunctionType, statement: ast.With, parameters: tuple[str, ...], declared: tuple[str, ...]
) -> Any:
    outputs = "".join(f"{each.arg}, " for each in getattr(statement.items[0].context_expr, "keywords", ()))
    declarations = "".join(f"global {name}; " for name in declared if name not in parameters)
    module = _syntax.parse(f"def block({', '.join(parameters)}): {declarations}return ({outputs})")
    for node in ast.walk(module.body[0]):
        ast.copy_location(node, statement.items[0].context_expr)
    module.body[0].body[-1:-1] = statement.body
    made: dict[str, FunctionType] = {}
    exec(compile(module, function.__code__.co_filename, "exec"), function.__globals__, made)
    made["block"].__code__ = made["block"].__code__.replace(co_name=function.__code__.co_name)
    return made["block"]


@functools.lru_cache(256)
def _paths_of(statement: ast.With) -> set[_reach.Path]:
    return set(_reach.paths_in(statement.body))


def _may_share_state(function: FunctionType, statement: ast.With, copies: dict[str, Any]) -> bool:
    """Whether a block may reach a container, an object or a global of which the running call has a copy."""
    if () in _paths_of(statement):
        return True
    owners, named = list[object](), []
    for name, *attributes in _paths_of(statement):
        value = _objects.MISSING if name in copies else _names.look_up(function, name)
        if value is not _objects.MISSING:
            named.append(_reach.follow(value, tuple(attributes), owners)[0])
    reached = _reach.reached_from(named)
    if owners or reached is None or not all(isinstance(each, np.ndarray) for each in reached):
        return True
    return _reach.reached_from(copies.values()) is None


def _error_state(errors: int) -> contextlib.AbstractContextManager[object]:
    """What gives Python the settings of the compiled code around a block. `float_errors.rs` has the bits."""
    actions: dict[str, Any] = {}
    for name, bit in FLOAT_ERRORS.items() if errors else ():
        if errors & (bit | bit << 4):
            actions[name] = "raise" if errors & bit else "warn" if errors & bit << 8 else "ignore"
    return np.errstate(**actions) if actions else contextlib.nullcontext()


def run_block(owner: Any, offset: str, variables: dict[str, Any], errors: int, raised: Any) -> Any:
    """`for_python` in `lib/outside/error_settings.py` gives the last two."""
    function, block = _block_of(owner, offset)
    cells = _cells_of(function)
    copies = {name: value for name, value in variables.items() if name not in cells}
    before = {name: _contents(value) for name, value in copies.items()}
    variables = cells | variables
    body = _function_for(function, block.statement, tuple(variables), block.declared)
    with _error_state(errors):
        raised_before = raised_float_errors()
        try:
            if _may_share_state(function, block.statement, copies):
                outputs = _core.call_with_state_shown(body, *variables.values())
            else:
                outputs = body(*variables.values())
        except BaseException as error:
            # A bare `raise` does not put this frame back in the traceback.
            error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
            raise
        finally:
            if isinstance(raised, np.ndarray):
                raised[0] = raised_float_errors()
        if raised is None and raised_float_errors() != raised_before:
            raise RuntimeError(
                "an `objmode` block has changed which floating-point errors are raised, which the running "
                "compiled function cannot follow; call np.seterr in the block itself, outside any region"
            )
    for name, old in before.items():
        if list(map(id, old)) != list(map(id, _contents(copies[name]))):
            raise RuntimeError(f"an `objmode` block has changed `{name}`, of which it gets only a copy")
    given = [each for each in _contents(list(copies.values())) if isinstance(each, np.ndarray)]
    arrays: list[tuple[Any, Any]] = []
    outputs = _with_copied_arrays(outputs, given, arrays)
    # Only what Python still holds is alive now, and it would not see a store to the copy.
    for original, copy in arrays:
        copy.flags.writeable = original() is None
    return outputs


def _with_copied_arrays(value: Any, given: list[Any], arrays: list[tuple[Any, Any]]) -> Any:
    """Adds to `arrays` each copy, after a weak reference to the array that owns the original's memory."""
    if isinstance(value, tuple | list):
        return [_with_copied_arrays(item, given, arrays) for item in value]
    if isinstance(value, dict):
        return {key: _with_copied_arrays(item, given, arrays) for key, item in value.items()}
    if not isinstance(value, np.ndarray):
        return value
    if any(np.may_share_memory(value, other) for other in given):
        raise RuntimeError("an `objmode` block cannot give a view of an array that it was given; copy it")
    owner = value.base if isinstance(value.base, np.ndarray) else value
    arrays.append((weakref.ref(owner), value.copy()))
    return arrays[-1][1]


def _contents(value: object) -> list[object]:
    """All that is inside containers and records, at any depth. `MISSING` ends each one's parts."""
    found, pending, seen = list[object](), [value], set[int]()
    while pending:
        each: Any = pending.pop()
        if id(each) in seen:
            continue
        seen.add(id(each))
        if isinstance(each, dict):
            parts = [*each, *each.values()]
        elif type(each) in _CONTAINERS or isinstance(each, tuple):
            parts = sorted(each, key=id) if isinstance(each, set) else list(each)
        elif hasattr(type(each), "__dataclass_fields__"):
            parts = [getattr(each, name, None) for name in each.__dataclass_fields__]
        else:
            continue
        found += [*parts, _objects.MISSING]
        pending += [part for part in parts if type(part) not in (int, float, str)]
    return found
