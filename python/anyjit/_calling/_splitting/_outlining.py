"""The source of a fragment, and the statements with which Python takes its result.

The result is a tuple: the number of the exit that was taken, the value that the exit has, and then each
variable that is needed there. One that may be unbound comes in a tuple of its own, or as `None`.
"""

from __future__ import annotations

import ast
import copy
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from anyjit._calling._splitting._trees import LOOPS
from anyjit._calling._splitting._variables import Names, Variables, assigned_by, surely_assigned_by
from anyjit._compiler import _syntax

# The parameters that a fragment has besides its variables, and its counter of a loop's iterations.
PROBE, SAVED, REST, COUNT = "_anyjit_probe", "_anyjit_saved", "_anyjit_rest", "_anyjit_count"


def probe(read: Callable[[], object]) -> tuple[object] | None:
    """A variable's value in a tuple, if it has one. This is compiled."""
    try:
        return (read(),)
    except NameError:
        return None


class Exit(NamedTuple):
    """One way out of a fragment. A *side exit* leaves a loop for a branch that only Python can run."""

    kind: str
    names: list[str]
    # Those of the names that are sure to be bound.
    bound: Names
    # For a side exit, the statements that are left of the iteration.
    rest: list[ast.stmt]

    def values(self) -> list[str]:
        return [name if name in self.bound else f"{PROBE}(lambda: {name})" for name in self.names]

    def unpacking(self, result: str, first: int) -> list[str]:
        places = (f"{result}[{at}]" for at, _ in enumerate(self.names, first))
        return [
            f"{name} = {place}" if name in self.bound else f"if {place}: {name}, = {place}"
            for name, place in zip(self.names, places)
        ]


class Outline:
    """A run of statements as a function.

    `branches` maps the first statement of each side exit to its rest.
    """

    def __init__(
        self,
        run: list[ast.stmt],
        variables: Variables,
        inputs: Names,
        branches: dict[ast.stmt, list[ast.stmt]] | None = None,
    ) -> None:
        self._variables, self._inputs, self._branches = variables, inputs, branches or {}
        self._assigned = (
            assigned_by(without_branches(run[0], branches) if branches else run) & variables.locals
        )
        self._count = COUNT if isinstance(run[0], ast.For) else "None"
        self._outer = variables.exits[run[0]]
        self.exits: list[Exit] = []
        self.body = self._resumable(run[0]) if branches else self._block(run, False)
        if not isinstance(self.body[-1], ast.Return):
            live = variables.before[run[0]] if branches else variables.after[run[-1]]
            self.body.append(self._leave("end", live, "None", run[-1], surely_assigned_by(run)))
        # A handler may read what was assigned before the failure.
        is_atomic = len(run) == 1 and _assigns_last(run[0])
        at_risk = frozenset() if is_atomic else self._assigned & self._outer.raised
        self.failure = Exit("raise", sorted(at_risk), inputs, [])
        if at_risk:
            save = _statement(f"{SAVED}.append(({', '.join(self.failure.values())},))", run[-1])
            self.body = [ast.Try(self.body, [], [], [save], lineno=0, col_offset=0)]

    @property
    def parameters(self) -> list[str]:
        exits = [*self.exits, self.failure]
        has_probe = any(name not in each.bound for each in exits for name in each.names)
        has_rest = any(
            isinstance(each, ast.Name) and each.id == REST for top in self.body for each in ast.walk(top)
        )
        return [
            *sorted(self._inputs),
            *[PROBE] * has_probe,
            *[REST] * has_rest,
            *[SAVED] * bool(self.failure.names),
        ]

    def _resumable(self, loop: Any) -> list[ast.stmt]:
        """The loop without its `else`, over the items that are left."""
        made = copy.copy(loop)
        made.body, made.orelse = self._block(loop.body, False, "break"), []
        if isinstance(loop, ast.For):
            made.target = ast.Tuple([ast.Name(COUNT, ast.Store()), loop.target], ast.Store())
            made.iter = _syntax.parse(f"enumerate({REST})", "eval").body
        return [made]

    def _block(self, block: list[ast.stmt], is_in_loop: bool, only: str = "") -> list[ast.stmt]:
        """`only` names the one jump that leaves the fragment, where the other stays in its loop."""
        if block and block[0] in self._branches:
            return [self._leave("side", self._variables.before[block[0]], self._count, block[0])]
        return [self._statement(each, is_in_loop, only) for each in block]

    def _statement(self, statement: ast.stmt, is_in_loop: bool, only: str) -> ast.stmt:
        exits = self._variables.exits[statement]
        match statement:
            case ast.Return(value):
                return self._leave(
                    "return", self._outer.returned, ast.unparse(value) if value else "None", statement
                )
            case ast.Break() if not is_in_loop:
                return self._leave("break", exits.broken, "None", statement)
            case ast.Continue() if not is_in_loop and not only:
                return self._leave("continue", exits.continued, "None", statement)
        made = _syntax.with_own_blocks(statement)
        for owner, field in _syntax.blocks_of(made):
            is_inside = is_in_loop or (isinstance(owner, LOOPS) and field == "body")
            setattr(owner, field, self._block(getattr(owner, field), is_inside, only))
        return made

    def _leave(
        self, kind: str, live: Names, value: str, place: ast.stmt, assigned: Names = frozenset()
    ) -> ast.stmt:
        own = Exit(
            kind,
            sorted(self._assigned & live),
            self._inputs | assigned,
            self._branches.get(place, []) if kind == "side" else [],
        )
        self.exits.append(own)
        made = _statement(
            f"return {', '.join([str(len(self.exits) - 1), f'({value})', *own.values()])}", place
        )
        made.lineno = 0 if kind == "end" else place.lineno
        return made


def _assigns_last(statement: ast.stmt) -> bool:
    """Whether it has assigned no variable if it fails."""
    match statement:
        case ast.Assign([ast.Name()], value) | ast.AugAssign(ast.Name(), _, value):
            return not assigned_by([value])
    return False


def without_branches(loop: Any, branches: Iterable[ast.stmt]) -> list[ast.AST]:
    """The parts of a loop that its fragment has."""

    def parts_of(block: list[ast.stmt]) -> Iterator[ast.AST]:
        for each in block if block and block[0] not in branches else ():
            if isinstance(each, ast.If):
                yield from (each.test, *parts_of(each.body), *parts_of(each.orelse))
            else:
                yield each

    return [loop.target if isinstance(loop, ast.For) else loop.test, *parts_of(loop.body)]


def _statement(text: str, place: ast.stmt) -> ast.stmt:
    made: ast.stmt = _syntax.parse(text).body[0]
    made.lineno = place.lineno
    return made
