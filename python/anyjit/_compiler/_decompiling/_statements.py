"""Finds the branches and the loops in a graph of steps."""

from __future__ import annotations

import ast
import inspect
import sys
from collections.abc import Iterable
from types import CodeType
from typing import Any, NamedTuple

from anyjit._compiler import _syntax
from anyjit._compiler._decompiling._flow import Step, graph_of, reachable, without_copies
from anyjit._compiler._decompiling._stack import Added, Machine, Mark, Target

_LEAVING = (ast.Return, ast.Raise, ast.Break, ast.Continue)
_OPPOSITES: dict[type, type] = {ast.Is: ast.IsNot, ast.IsNot: ast.Is}


class Loop(NamedTuple):
    head: Step | None = None
    end: Step | None = None


class Block(NamedTuple):
    statements: list[Any]
    # `None` if its end is never reached.
    stack: list[Any] | None


def definition_of(code: CodeType) -> Any:
    """A function, a lambda, or a comprehension that has yet to be given what it goes over."""
    first = without_copies(graph_of(code))
    body = _Structure(first).block(first, None, [], Loop()).statements
    if code.co_name == "<genexpr>":
        generators, last = _clauses(body[0])
        return ast.GeneratorExp(last.value.value, generators)
    if code.co_name.startswith("<"):
        value = _returned(body)
        return ast.Lambda(_parameters_of(code), value) if code.co_name == "<lambda>" else value
    stores = [step for step in reachable(first) if step.name in ("STORE", "STORE_GLOBAL")]
    outer = {
        (step.name, step.value) for step in stores if step.name != "STORE" or step.value in code.co_freevars
    }
    declared = [
        _syntax.parse(f"{'nonlocal' if kind == 'STORE' else 'global'} {name}").body[0]
        for kind, name in sorted(outer)
    ]
    made = _syntax.parse(f"def {code.co_name}(): pass").body[0]
    made.args, made.body, made.lineno = _parameters_of(code), declared + body, code.co_firstlineno
    return made


def _parameters_of(code: CodeType) -> ast.arguments:
    names = map(ast.arg, code.co_varnames)
    only, positional, named = (
        [next(names) for _ in range(count)]
        for count in (
            code.co_posonlyargcount,
            code.co_argcount - code.co_posonlyargcount,
            code.co_kwonlyargcount,
        )
    )
    rest, others = (
        next(names) if code.co_flags & flag else None for flag in (inspect.CO_VARARGS, inspect.CO_VARKEYWORDS)
    )
    return ast.arguments(only, positional, rest, named, [None] * len(named), others, [])


def _returned(body: list[Any]) -> Any:
    """The value of statements that only choose one."""
    first, *rest = body
    return (
        _choice(first.test, _returned(first.body), _returned(first.orelse or rest))
        if isinstance(first, ast.If)
        else first.value
    )


def _clauses(loop: Any) -> tuple[list[ast.comprehension], Any]:
    """The clauses of a comprehension, and the statement inside them all."""
    clauses = []
    while isinstance(loop, ast.For | ast.If):
        if isinstance(loop, ast.For):
            clauses.append(ast.comprehension(loop.target, loop.iter, [], 0))
        else:
            clauses[-1].ifs.append(loop.test)
        (loop,) = loop.body + loop.orelse
    return clauses, loop


class _Structure:
    def __init__(self, first: Step) -> None:
        steps = list(reachable(first))
        self._before: dict[Step, list[Step]] = {step: [] for step in steps}
        for step in steps:
            for other in step.after:
                self._before[other].append(step)
        # For the head of each loop, the steps that go back to it.
        self._latches: dict[Step, list[Step]] = {}
        self._rank: dict[Step, int] = {}
        self._search(first)
        # Both arms of `a and b` lead to its `else`, which is read once and then recognised.
        self._known: dict[object, tuple[object, Block]] = {}

    def _search(self, first: Step) -> None:
        """Ranks the steps in reverse postorder."""
        path = {first: iter(sorted(first.after, key=_order, reverse=True))}
        while path:
            step = next(reversed(path))
            other = next(path[step], None)
            if other is None:
                self._rank[path.popitem()[0]] = -len(self._rank)
            elif other in path:
                self._latches.setdefault(other, []).append(step)
            elif other not in self._rank:
                path[other] = iter(sorted(other.after, key=_order, reverse=True))

    def _reached(self, starts: Iterable[Step], ends: set[Step | None]) -> set[Step]:
        pending = list(starts)
        seen = set(pending)
        while pending:
            if (step := pending.pop()) not in ends:
                pending += [
                    each for each in step.after if each not in seen and self._rank[each] > self._rank[step]
                ]
                seen.update(pending)
        return seen

    def _meeting(self, first: Step, others: list[Step], stop: Step | None, loop: Loop) -> Step | None:
        """Where the paths from some steps come together for good, if they do."""
        ends = {stop, *loop}
        own, rest = self._reached([first], ends), self._reached(others, ends)
        common = ((own & rest) | ((own | rest) & {stop})) - set(loop)
        for step in sorted(common, key=self._rank.__getitem__):
            if not any(
                self._rank[each] > self._rank[step]
                for each in self._reached([first, *others], {*ends, step}) & common
            ):
                return step
        return None

    def block(self, step: Step, stop: Step | None, stack: list[Any], loop: Loop) -> Block:
        key = (step, stop, loop, *map(id, stack))
        if key not in self._known:
            self._known[key] = (list(stack), self._read(step, stop, Machine(stack, definition_of), loop))
        return self._known[key][1]

    def _read(
        self, step: Step | None, stop: Step | None, machine: Machine, loop: Loop, is_head: bool = False
    ) -> Block:
        while step is not None:
            if step is stop and not is_head:
                return Block(machine.statements, machine.stack)
            if step in loop and not is_head:
                machine.emit(ast.Continue() if step is loop.head else ast.Break())
                break
            if step.name == "FOR_ITER":
                step = self._for(step, stop, machine, loop)
            elif step in self._latches and not is_head:
                step = self._while(step, stop, machine, loop)
            elif step.name == "IF":
                step = self._if(step, stop, machine, loop)
            else:
                machine.run(step)
                step = step.after[0] if step.after else None
            is_head = False
        return Block(machine.statements, None)

    def _if(self, step: Step, stop: Step | None, machine: Machine, loop: Loop) -> Step | None:
        test = machine.stack.pop()
        end = self._meeting(step.after[0], step.after[1:], stop, loop)
        arms = [self.block(each, end, machine.stack, loop) for each in step.after]
        stacks = [arm.stack for arm in arms if arm.stack is not None]
        if (
            len(stacks) == 2
            and not any(arm.statements for arm in arms)
            and not all(a is b for a, b in zip(*stacks))
        ):
            machine.stack = [a if a is b else _choice(test, a, b) for a, b in zip(*stacks)]
            return end
        machine.emit(ast.Expr(test))
        machine.statements[-1:] = _branch(
            test, arms[0].statements, arms[1].statements, machine.statements[-1].lineno
        )
        machine.stack = list(stacks[0]) if stacks else []
        return end if stacks else None

    def _exits(self, head: Step) -> list[Step]:
        """The steps outside a loop that it leads to."""
        inside, pending = {head}, list(self._latches.get(head, ()))
        while pending:
            if (step := pending.pop()) not in inside:
                inside.add(step)
                pending += self._before[step]
        return sorted({each for step in inside for each in step.after} - inside, key=_order)

    def _while(self, head: Step, stop: Step | None, machine: Machine, outer: Loop) -> Step | None:
        exits = self._exits(head)
        end = exits[-1] if exits else None
        if len(exits) > 1:
            end = self._meeting(exits[-1], exits[:-1], stop, outer) or end
        body = _trimmed(
            self._read(head, None, Machine(machine.stack, definition_of), Loop(head, end), True).statements
        )
        test: Any = ast.Constant(True)
        match body:
            case [ast.If(leaves, [ast.Break()], []), *rest] | [ast.If(leaves, [ast.Break()], rest)]:
                test, body = _negated(leaves), rest
        machine.statements.append(
            ast.While(test, body or [ast.Pass(lineno=0)], [], lineno=head.position.lineno or 0)
        )
        return end

    def _for(self, head: Step, stop: Step | None, machine: Machine, outer: Loop) -> Step | None:
        source, (first, done) = machine.stack.pop(), head.after
        items = source.parts if isinstance(source, Mark) else source
        made = ast.For(None, items, [], [], lineno=head.position.lineno or 0)  # type: ignore[arg-type]
        others = [each for each in self._exits(head) if each is not done]
        end = (self._meeting(done, others, stop, outer) if others else None) or done
        # What a comprehension's loop leaves alone is no part of an assignment.
        below = [each if isinstance(each, Mark) else Mark("below", each) for each in machine.stack]
        item = Target(lambda target, _: setattr(made, "target", target))
        made.body = _trimmed(
            self.block(first, None, [*below, Mark("iterator"), item], Loop(head, end)).statements
        )
        if any(isinstance(node, Added) for node in ast.walk(made)):
            clauses, added = _clauses(made)
            display = added.display.parts
            if display in machine.stack:
                kinds: dict[type, Any] = {
                    ast.List: ast.ListComp,
                    ast.Set: ast.SetComp,
                    ast.Dict: ast.DictComp,
                }
                machine.stack[machine.stack.index(display)] = kinds[type(display)](*added.parts, clauses)
                made = None  # type: ignore[assignment]
        # From Python 3.12 the iterator is dropped after the loop, and in 3.13 its last item too.
        while done.name == "END_FOR" or (
            done.name == "POP_TOP" and head.after[1].name == "END_FOR" and _drops_iterator(done, head)
        ):
            end, done = done.after[0] if end is done else end, done.after[0]
        if made is not None:
            made.body = made.body or [ast.Pass(lineno=0)]
            made.orelse = self.block(done, end, machine.stack, outer).statements
            machine.statements.append(made)
        return end


def _drops_iterator(step: Step, head: Step) -> bool:
    return sys.version_info >= (3, 13) and step is head.after[1].after[0]


def _order(step: Step) -> int:
    return step.order


def _trimmed(body: list[Any]) -> list[Any]:
    """A loop's body without the `continue`s that end it."""
    for at, statement in enumerate(body):
        match statement:
            case ast.If(test, [ast.Continue()], []):
                return body[:at] + _branch(test, [], _trimmed(body[at + 1 :]), statement.lineno)
    match body:
        case [*rest, ast.Continue()]:
            return _trimmed(rest)
        case [*rest, ast.If(test, first, second) as last]:
            return rest + _branch(test, _trimmed(first), _trimmed(second), last.lineno)
    return body


def _negated(test: Any) -> Any:
    match test:
        case ast.UnaryOp(ast.Not(), operand):
            return operand
        case ast.Compare(left, [op], right) if type(op) in _OPPOSITES:
            return ast.Compare(left, [_OPPOSITES[type(op)]()], right)
        case ast.BoolOp(op, values) if any(isinstance(each, ast.UnaryOp) for each in values):
            return _joined(ast.Or if isinstance(op, ast.And) else ast.And, *map(_negated, values))
    return ast.UnaryOp(ast.Not(), test)


def _joined(operator: Any, *tests: Any) -> Any:
    values = [
        own
        for each in tests
        for own in (each.values if isinstance(getattr(each, "op", None), operator) else [each])
    ]
    for at in reversed(range(1, len(values))):
        left, right = values[at - 1 : at + 1]
        if (
            isinstance(left, ast.Compare)
            and isinstance(right, ast.Compare)
            and left.comparators[-1] is right.left
        ):
            values[at - 1 : at + 1] = [
                ast.Compare(left.left, left.ops + right.ops, left.comparators + right.comparators)
            ]
    return ast.BoolOp(operator(), values) if len(values) > 1 else values[0]


def _is_same(a: Any, b: Any) -> bool:
    return len(a) == len(b) and all(x is y or ast.dump(x) == ast.dump(y) for x, y in zip(a, b))


def _short_circuit(test: Any, arms: list[Any], inner_of: Any) -> tuple[Any, list[Any]]:
    """Joins a test to that of an arm which has the other arm for one of its own."""
    for at in 0, 1:
        if (inner := inner_of(arms[at])) is None:
            continue
        own, taken = inner[0], inner[1:]
        for side in 0, 1:
            if _is_same(taken[side], arms[1 - at]):
                goes_on = _joined(
                    ast.And, test if at == 0 else _negated(test), own if side == 1 else _negated(own)
                )
                return _short_circuit(goes_on, [taken[1 - side], taken[side]], inner_of)
    return test, arms


def _as_choice(arm: list[Any]) -> Any:
    return (arm[0].test, [arm[0].body], [arm[0].orelse]) if isinstance(arm[0], ast.IfExp) else None


def _choice(test: Any, if_true: Any, if_false: Any) -> Any:
    if if_true is test or if_false is test:
        return _joined(ast.Or, test, if_false) if if_true is test else _joined(ast.And, test, if_true)
    test, ((if_true,), (if_false,)) = _short_circuit(test, [[if_true], [if_false]], _as_choice)
    made = ast.IfExp(test, if_true, if_false)
    vars(made)["order"] = getattr(if_true, "order", 0)
    return made


def _as_branch(arm: list[Any]) -> Any:
    """The test and both arms of statements that are one `if`, with what follows an arm that leaves for its
    `else`.
    """
    match arm:
        case [ast.If(test, body, orelse)]:
            return test, body, orelse
        case [ast.If(test, [*_, last] as body, []), *rest] if isinstance(last, _LEAVING):
            return test, body, rest
        case [ast.Assert(test, message), *rest] if not isinstance(test, ast.Constant):
            return test, rest, [ast.Assert(ast.Constant(False), message, lineno=0)]
    return None


def _branch(test: Any, body: list[Any], orelse: list[Any], line: int) -> list[Any]:
    test, (body, orelse) = _short_circuit(test, [body, orelse], _as_branch)
    for failing, passing, holds in (orelse, body, test), (body, orelse, _negated(test)):
        match failing:
            case [ast.Assert(ast.Constant(), message)]:
                return [ast.Assert(holds, message, lineno=line), *passing]
    is_jump = [len(arm) == 1 and isinstance(arm[0], ast.Break | ast.Continue) for arm in (body, orelse)]
    if not body or (orelse and not is_jump[0] and (is_jump[1] or 0 < orelse[0].lineno < body[0].lineno)):
        test, body, orelse = _negated(test), orelse, body
    if body and isinstance(body[-1], _LEAVING):
        return [ast.If(test, body, [], lineno=line), *orelse]
    return [ast.If(test, body or [ast.Pass(lineno=0)], orelse, lineno=line)]
