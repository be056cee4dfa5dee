"""The Python function that offers its statements to fragments, as a syntax tree."""

from __future__ import annotations

import ast
import copy
import itertools
from typing import Any, Protocol

from anyjit._calling._splitting._keeping import Uses, uses_of
from anyjit._calling._splitting._outlining import PROBE, REST, SAVED, Outline
from anyjit._calling._splitting._trees import LOOPS, SCOPES, children_of, header_of, own_nodes
from anyjit._compiler import _syntax

# A free variable that is added: a list of the fragments and of the other things that the code calls.
SLOTS = "_anyjit_slots"
# The other, in the form that keeps arrays on a device.
KEEPER = "_anyjit_keeper"
_RESULT = "_anyjit_result"
# A side exit repeats the rest of its loop's body, so these are limited.
_MAX_EXITS, _MAX_STATEMENTS = 4, 1000

Branches = dict[ast.stmt, list[ast.stmt]]


class Supplier(Protocol):
    """What `Split` gives. A slot is a position in `SLOTS`, and `None` stands for one that is of no use."""

    probe_slot: int
    resumed_slot: int

    def is_marked(self, statement: ast.stmt) -> bool: ...
    def fragment_for(self, run: list[ast.stmt], branches: Branches | None) -> tuple[int, Outline] | None: ...
    def callee_for(self, call: ast.Call) -> int | None: ...
    def slot_for(self, value: object) -> int: ...


class Rewriter:
    def __init__(self, supplier: Supplier) -> None:
        self._supplier, self._numbers, self._count = supplier, itertools.count(), 0
        self.has_changed = False

    def block(self, block: list[ast.stmt]) -> list[ast.stmt]:
        made = []
        for is_tainted, group in itertools.groupby(block, self._is_tainted):
            run = list(group)
            made += (
                [own for each in run for own in self._in_python(each)] if is_tainted else self._offered(run)
            )
        return made

    def _is_tainted(self, statement: ast.stmt) -> bool:
        return self._supplier.is_marked(statement) or any(map(self._is_tainted, children_of(statement)))

    def _offered(self, run: list[ast.stmt]) -> list[ast.stmt]:
        found = self._supplier.fragment_for(run, None)
        otherwise = (
            self._in_python(run[0])
            if len(run) == 1
            else [own for each in run for own in self._offered([each])]
        )
        if found is None:
            return otherwise
        endings = {"end": "pass", "break": "break", "continue": "continue", "return": f"return {_RESULT}[1]"}
        arms = [_parsed(endings[each.kind], run[0]) for each in found[1].exits]
        return self._call(*found, run[0], otherwise, arms)

    def _call(
        self,
        slot: int,
        outline: Outline,
        place: ast.stmt,
        otherwise: list[ast.stmt],
        arms: list[list[ast.stmt]],
        rest: str = "",
    ) -> list[ast.stmt]:
        """Calls a fragment, and goes on with the arm for its exit, or else with `otherwise`."""
        self.has_changed = True
        own = {PROBE: f"{SLOTS}[{self._supplier.probe_slot}]", SAVED: f"{SAVED} := []", REST: rest}
        arguments = "".join(f"({own.get(name, name)}), " for name in outline.parameters)
        call = f"{_RESULT} = {self._call_of(slot)}"
        if outline.failure.names:
            restoring = "".join(f"\n        {line}" for line in outline.failure.unpacking(f"{SAVED}[0]", 0))
            call = f"try: {call}\nexcept BaseException:\n    if {SAVED}:{restoring}\n    raise"
        (attempt,) = made = _parsed(
            f"try: {_RESULT} = {SLOTS}[{slot}] and ({arguments})\nexcept NameError: {_RESULT} = None", place
        )
        attempt.orelse = [_branch(f"{_RESULT} is not None", _parsed(call, place), [], place)]

        chain: list[ast.stmt] = []
        for number, (each, arm) in reversed(list(enumerate(zip(outline.exits, arms)))):
            # The result is dropped so that its arrays live no longer than their variables.
            lines = each.unpacking(_RESULT, 2) + [f"{_RESULT} = {_RESULT}[:2]"]
            taken = _parsed("\n".join(lines), place) + arm
            chain = [_branch(f"{_RESULT}[0] == {number}", taken, chain, place)] if chain else taken
        return [*made, _branch(f"{_RESULT} is None", otherwise, chain, place)]

    def _call_of(self, slot: int) -> str:
        return f"{SLOTS}[{slot}](*{_RESULT})"

    def _checks_for(self, statement: ast.stmt, made: Any) -> list[ast.stmt]:
        """What goes in front of a statement that Python runs. It may change the copy too."""
        return []

    def _next_item(self, state: str) -> str:
        return f"{state}.has_item()"

    def _loop(self, made: Any) -> ast.stmt:
        """A loop that no fragment runs."""
        loop: ast.stmt = made
        return loop

    def _in_python(self, statement: ast.stmt) -> list[ast.stmt]:
        self._count += 1
        if isinstance(statement, ast.Global | ast.Nonlocal):
            return _parsed("pass", statement)
        made = self._with_callees(statement)
        for owner, field in _syntax.blocks_of(made):
            setattr(owner, field, self.block(getattr(owner, field)))
        checks = self._checks_for(statement, made)
        if isinstance(statement, ast.For | ast.While) and not self._supplier.is_marked(statement):
            branches = self._side_exits(statement.body, [])
            if branches and len(branches) <= _MAX_EXITS and self._count < _MAX_STATEMENTS:
                if found := self._supplier.fragment_for([statement], branches):
                    return checks + self._resumable(made, *found)
        return [*checks, self._loop(made) if isinstance(made, ast.For) else made]

    def _side_exits(self, block: list[ast.stmt], later: list[ast.stmt]) -> Branches | None:
        """The branches of a loop's body that Python must run, unless it must run more than branches."""
        found: Branches = {}
        for at, statement in enumerate(block):
            if not self._is_tainted(statement):
                continue
            if not isinstance(statement, ast.If) or self._supplier.is_marked(statement):
                return None
            rest = block[at + 1 :] + later
            for branch in statement.body, statement.orelse:
                inner = self._side_exits(branch, rest)
                found |= {branch[0]: branch + rest} if inner is None else inner
        return found

    def _resumable(self, loop: Any, slot: int, outline: Outline) -> list[ast.stmt]:
        """A loop that lets a fragment run its iterations, up to each that takes a side exit."""
        state = f"_anyjit_loop_{next(self._numbers)}"
        is_for = isinstance(loop, ast.For)
        start: Any = _parsed(f"{state} = {SLOTS}[{self._supplier.resumed_slot}]()", loop)[0]
        start.value.args = [loop.iter] if is_for else []
        goes_on = self._next_item(state) if is_for else f"not {state}.is_done and ..."
        made: Any = _parsed(f"while {state}.is_compiled or {goes_on}: pass", loop)[0]
        if is_for:
            take: Any = _parsed(f"_ = {state}.item", loop)[0]
            take.targets = [loop.target]
            loop.body.insert(0, take)
        else:
            made.test.values[1].values[1] = loop.test

        endings = {
            "end": f"{state}.finish()",
            "break": "break",
            "return": f"return {_RESULT}[1]",
            "side": f"{state}.skip({_RESULT}[1])",
        }
        arms = [_parsed(endings[each.kind], loop) + self.block(each.rest) for each in outline.exits]
        compiled = self._call(
            slot, outline, loop, _parsed(f"{state}.leave_to_python()", loop), arms, f"{state}.rest"
        )
        made.body, made.orelse = [_branch(f"{state}.is_compiled", compiled, loop.body, loop)], loop.orelse
        return [start, made]

    def _with_callees(self, statement: ast.stmt) -> Any:
        """A copy of a statement's header, in which each callee that may be split is first looked at."""
        calls = (node for node in own_nodes(header_of(statement)) if isinstance(node, ast.Call))
        slots = {call: slot for call in calls if (slot := self._supplier.callee_for(call)) is not None}
        self.has_changed |= bool(slots)

        def copied(node: Any) -> Any:
            if isinstance(node, list):
                return list(map(copied, node))
            if not isinstance(node, ast.AST) or (
                isinstance(node, (ast.stmt, *SCOPES)) and node is not statement
            ):
                return node
            made = copy.copy(node)
            for field, value in ast.iter_fields(node):
                setattr(made, field, copied(value))
            if node in slots:
                look: Any = _parsed(f"{SLOTS}[{slots[node]}]()", node)[0]
                look.value.args, made.func = [made.func], look.value  # type: ignore[attr-defined]
            return made

        return copied(statement)


class KeepingRewriter(Rewriter):
    """It makes the form that `_keeping.py` describes."""

    def _call_of(self, slot: int) -> str:
        return f"{KEEPER}.offer_to({SLOTS}[{slot}], *{_RESULT})"

    def _next_item(self, state: str) -> str:
        return f"({KEEPER}.use({state}.rest) or {state}.has_item())"

    def _loop(self, made: Any) -> ast.stmt:
        made.iter = _wrapped("each", made.iter)
        return super()._loop(made)

    def _checks_for(self, statement: ast.stmt, made: Any) -> list[ast.stmt]:
        uses = uses_of(statement)
        if isinstance(statement, ast.Try | ast.TryStar):
            return []
        if uses.call is not None:
            made.value.func = _wrapped("callee", uses.call.func)
        if isinstance(statement, ast.Assign) and any(
            isinstance(each, ast.Tuple) for each in statement.targets
        ):
            made.value = _wrapped("unpacked", made.value)
        if not (uses.read or uses.moved or uses.call):
            return []
        if isinstance(statement, ast.With):
            flag = f"_anyjit_with_{next(self._numbers)}"
            (guard,) = _parsed(f"try: pass\nfinally:\n    if {flag}: {KEEPER}.bring_back()", statement)
            guard.body, made.body = made.body, [guard]
            return _parsed(f"{flag} = {self._check('enter', uses)}", statement)
        (check,) = _parsed(self._check("check", uses), statement)
        if not isinstance(statement, ast.While):
            return [check]
        made.test = ast.copy_location(ast.BoolOp(ast.Or(), [check.value, made.test]), made.test)
        return []

    def _check(self, method: str, uses: Uses) -> str:
        values = "".join(f"{name}, " for name in uses.names)
        return f"{KEEPER}.{method}({SLOTS}[{self._supplier.slot_for(uses)}], lambda: ({values}))"


def _wrapped(method: str, value: ast.expr) -> ast.expr:
    call: ast.Call = _parsed(f"{KEEPER}.{method}()", value)[0].value
    call.args = [value]
    return call


def _parsed(text: str, place: Any) -> list[Any]:
    """Statements that a traceback shows as the first line of another."""
    tree = _syntax.parse(text)
    for node in ast.walk(tree):
        if "lineno" in node._attributes:
            vars(node).update(lineno=place.lineno, end_lineno=place.lineno, col_offset=-1, end_col_offset=-1)
    return list(tree.body)


def _branch(test: str, body: list[ast.stmt], orelse: list[ast.stmt], place: ast.stmt) -> ast.stmt:
    made: ast.If = _parsed(f"if {test}: pass", place)[0]
    made.body, made.orelse = body, orelse
    return made


def has_loop(nodes: list[Any]) -> bool:
    repeating = (*LOOPS, ast.comprehension)
    return any(isinstance(node, repeating) for top in nodes for node in ast.walk(top))
