"""Keeps arrays on a device between fragments, and brings them back before Python could look at them.

In a device's context a split function runs in a second form, which has a `Keeper`. Each statement that Python
runs is first checked, by the values that it names: an array among them comes back, and an opaque one brings
back all. Assigning one variable to another looks at nothing, nor does passing it to a callee that is split.

    a = smooth(a)                 result = keeper.offer_to(fragment, a) ...
    log(step)            ─▶       keeper.check(uses, lambda: (log, step)); log(step)
    save(a)                       keeper.check(uses, lambda: (save, a)); save(a)
"""

from __future__ import annotations

import ast
import functools
import operator
from collections.abc import Callable, Iterable
from types import FunctionType, MethodType
from typing import Any, NamedTuple

import numpy as np

from anyjit import _core
from anyjit._calling._splitting._trees import Definition, header_of, own_nodes
from anyjit._calling._splitting._variables import read_by
from anyjit._compiler import _reach
from anyjit._compiler._reach import Opaque, Path

Read = Callable[[], tuple[object, ...]]


class Uses(NamedTuple):
    """What a statement's header does with its variables, which are these `names`."""

    names: list[str]
    read: set[Path]
    # Those that it only assigns, returns or passes to the callee.
    moved: set[Path]
    # The call that is all that it computes, if there is one.
    call: ast.Call | None


def uses_of(statement: ast.stmt) -> Uses:
    parts, moved, call = header_of(statement), list[ast.AST](), None
    if isinstance(statement, ast.Assign | ast.Return | ast.Expr) and statement.value is not None:
        targets, value = getattr(statement, "targets", []), statement.value
        if all(_reach.path_of(each) for target in targets for each in _items_of(target)):
            if isinstance(value, ast.Call) and _may_be_split(value):
                call, values = value, [*value.args, *(each.value for each in value.keywords)]
            else:
                values = _items_of(value)
            moved = [each for each in [*values, *targets] for each in _items_of(each) if _reach.path_of(each)]
            parts = [each for value in values for each in _items_of(value) if each not in moved]
    paths = set(_reach.paths_in(parts)), set(_reach.paths_in(moved))
    names = read_by(header_of(statement))
    # The others belong to a comprehension or a lambda, and come of these.
    read, moved_paths = ({path for path in each if not path or path[0] in names} for each in paths)
    return Uses(sorted(names), read, moved_paths, call)


def _may_be_split(call: ast.Call) -> bool:
    return _reach.path_of(call.func) not in (None, ("len",)) and all(each.arg for each in call.keywords)


def _items_of(node: ast.expr) -> list[ast.expr]:
    return node.elts if isinstance(node, ast.Tuple) else [node]


def can_keep(tree: Definition) -> bool:
    """Whether Python looks at values only where a check can go in front."""
    for node in own_nodes(tree.body):
        if isinstance(node, ast.Yield | ast.YieldFrom):
            return False
        if isinstance(node, ast.For) and read_by([node.target]):
            return False
        if (
            isinstance(node, ast.ExceptHandler)
            and node.type
            and not all(map(_reach.path_of, _items_of(node.type)))
        ):
            return False
    return isinstance(tree, ast.FunctionDef)


class Keeper:
    """One call's arrays that are on the device. `form_of` gives a function's second form, if it has one."""

    def __init__(self, form_of: Callable[[object, Keeper], FunctionType | None]) -> None:
        self._arrays, self._form_of = _core.KeptArrays(), form_of
        self.offer_to, self.bring_back = self._arrays.offer_to, self._arrays.bring_back

    def check(self, uses: Uses, read: Read) -> None:
        if self._arrays:
            self._bring_back(self._reached(uses, read))

    def enter(self, uses: Uses, read: Read) -> bool:
        """`check`, for a `with`. Says whether its end may look at an array."""
        reached = self._reached(uses, read)
        self._bring_back(reached)
        return reached is None or any(isinstance(each, np.ndarray) for each in reached)

    def use(self, value: object) -> None:
        if self._arrays:
            self._bring_back(_reach.reached_from([value]))

    def callee(self, callee: Any) -> Any:
        """What to call in its place."""
        function = callee.__func__ if type(callee) is MethodType else callee
        if (form := self._form_of(function, self)) is None:
            return callee
        return form if function is callee else MethodType(form, callee.__self__)

    def unpacked(self, value: object) -> object:
        if type(value) is not tuple:
            self.use(value)
        return value

    def each(self, items: Iterable[object]) -> Iterable[object]:
        """The same items, with a check before each is taken."""
        if type(items) is range:
            return items
        checks = iter(functools.partial(self.use, items), self)
        return map(operator.itemgetter(1), zip(checks, items))

    def _bring_back(self, reached: list[Any] | None) -> None:
        if reached is None:
            self.bring_back()
        for each in reached or ():
            if isinstance(each, np.ndarray):
                self.bring_back(each)

    def _reached(self, uses: Uses, read: Read) -> list[Any] | None:
        try:
            values = dict(zip(uses.names, read()))
        except NameError:
            return None

        def follow(path: Path) -> tuple[object, Path]:
            return _reach.follow(values[path[0]], path[1:], []) if path else (Opaque(), ("",))

        used = [follow(path)[0] for path in uses.read]
        is_moved = uses.call is None
        if uses.call is not None:
            callee, rest = follow(_reach.path_of(uses.call.func) or ())
            is_moved = not rest and self.callee(callee) is not callee
            # Such a list is not looked into, and may be long.
            is_added = type(callee) is list and rest == ("append",)
            used += [] if is_moved or is_added else [callee]
        used += [value for value, rest in map(follow, uses.moved) if rest or not is_moved]
        return _reach.reached_from(used)
