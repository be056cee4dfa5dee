"""Which variables each statement of a function reads and assigns, and which are live around it."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable
from types import CodeType
from typing import Any, NamedTuple

from anyjit._calling._splitting._trees import LOOPS, SCOPES, Definition, children_of, header_of, own_nodes

Names = frozenset[str]
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_CONSUMERS = ("all", "any", "dict", "join", "list", "max", "min", "set", "sort", "sorted", "sum", "tuple")
# These context managers are known by their names never to suppress an exception.
_TRANSPARENT = ("device_context", "errstate", "open", "tqdm")


def read_by(nodes: Iterable[ast.AST]) -> Names:
    """The names that are read, also by the functions inside."""
    found: set[str] = set()
    for node in nodes:
        inner = read_by(ast.iter_child_nodes(node))
        match node:
            case ast.Name(name, ast.Load() | ast.Del()) | ast.AugAssign(ast.Name(name)):
                found.add(name)
            case ast.Nonlocal(names):
                found.update(names)
            case ast.Lambda() | ast.FunctionDef() | ast.AsyncFunctionDef():
                body = node.body if isinstance(node.body, list) else [node.body]
                own = {each.arg for each in ast.walk(node.args) if isinstance(each, ast.arg)} | assigned_by(
                    body
                )
                outside = [node.args, *getattr(node, "decorator_list", ())]
                inner = (inner - own) | _nonlocals(body) | read_by(outside)
            case _ if isinstance(node, _COMPREHENSIONS):
                targets = assigned_by(each.target for each in node.generators)
                inner = (inner - targets) | read_by([node.generators[0].iter])
        found |= inner
    return frozenset(found)


def assigned_by(nodes: Iterable[ast.AST]) -> Names:
    found: set[str] = set()
    for node in nodes:
        match node:
            case ast.Name(name, ast.Store() | ast.Del()):
                found.add(name)
            case ast.alias(name, other):
                found.add(other or name.partition(".")[0])
            case ast.MatchMapping(rest=str(name)):
                found.add(name)
            case _ if isinstance(getattr(node, "name", None), str):
                found.add(node.name)  # type: ignore[attr-defined]
        if isinstance(node, ast.comprehension):
            found |= assigned_by([node.iter, *node.ifs])
        elif not isinstance(node, SCOPES):
            found |= assigned_by(ast.iter_child_nodes(node))
    return frozenset(found)


def surely_assigned_by(statements: Iterable[ast.stmt]) -> Names:
    """Some of the names that have a value once these statements have all run."""
    found: set[str] = set()
    for each in statements:
        match each:
            case ast.Assign(targets):
                found |= {name for target in targets for name in _plain_targets(target)}
            case ast.AugAssign(target) | ast.AnnAssign(target, _, ast.expr()):
                found |= _plain_targets(target)
            case ast.FunctionDef() | ast.ClassDef() | ast.Import() | ast.ImportFrom():
                found |= assigned_by([each])
    return frozenset(found)


def _plain_targets(target: ast.expr) -> Names:
    if isinstance(target, ast.Tuple | ast.List):
        return frozenset().union(*map(_plain_targets, target.elts))
    return frozenset([target.id] if isinstance(target, ast.Name) else [])


def _nonlocals(nodes: Iterable[ast.AST]) -> Names:
    declarations = (each for node in nodes for each in ast.walk(node) if isinstance(each, ast.Nonlocal))
    return frozenset(name for each in declarations for name in each.names)


class Exits(NamedTuple):
    """What is live where a `break`, a `continue`, a `return` or an exception leads."""

    broken: Names = frozenset()
    continued: Names = frozenset()
    returned: Names = frozenset()
    raised: Names = frozenset()


class Variables:
    def __init__(self, definition: Definition, code: CodeType) -> None:
        self.parameters = frozenset(
            each.arg for each in ast.walk(definition.args) if isinstance(each, ast.arg)
        )
        declarations = (each for each in own_nodes(definition.body) if isinstance(each, ast.Global))
        self.globals = frozenset(name for each in declarations for name in each.names)
        self.free = frozenset(code.co_freevars)
        self.locals = (self.parameters | self.free | assigned_by(definition.body)) - self.globals
        # Another function may assign these at any time.
        self.volatile = _nonlocals(definition.body)
        self.after: dict[ast.stmt, Names] = {}
        self.before: dict[ast.stmt, Names] = {}
        self.exits: dict[ast.stmt, Exits] = {}
        # The functions that are inside, and whose variables are read whenever they are called.
        self.scopes = {each: read_by([each]) for each in _lasting_scopes(definition)}
        self._always = (_in_strings(definition) | self.free).union(*self.scopes.values())
        # The outermost loop around each statement that is in one.
        loops = sorted(
            (each for each in own_nodes(definition.body) if isinstance(each, LOOPS)), key=_position
        )
        self.loop_around = {each: loop for loop in reversed(loops) for each in own_nodes(loop.body)}
        self._statements = [each for each in own_nodes(definition.body) if isinstance(each, ast.stmt)]
        self._ordinary = self.parameters | assigned_by(
            part for each in self._statements for part in header_of(each)
        )
        kept = (read for scope, read in self.scopes.items() if _may_outlast(scope, definition))
        exits = Exits(self._always, self._always, self._always, self.free.union(*kept))
        self._live_before(definition.body, self._always, exits, True)

    def inputs_of(self, statements: list[ast.stmt]) -> Names:
        """The variables that they may read before they assign them."""
        return self._live_before(statements, frozenset(), Exits(), False) & self.locals

    def is_cleared_by(self, statement: ast.stmt) -> bool:
        """Whether the end of one of its handlers unbinds a variable that is also given other values."""
        return any(each.name in self._ordinary for each in getattr(statement, "handlers", ()))

    def may_be_bound(self, statement: ast.stmt) -> Names:
        """The variables that may have a value when this statement is reached."""
        earlier = [each for each in self._statements if _position(each) < _position(statement)]
        handlers = [each for each in own_nodes(earlier) if isinstance(each, ast.ExceptHandler) and each.name]
        loop = [self.loop_around[statement]] if statement in self.loop_around else []
        assigned = assigned_by([*loop, *(part for each in earlier for part in header_of(each))])
        return self.parameters | self.free | assigned | {each.name for each in handlers if each.name}

    def _live_before(self, block: list[ast.stmt], live: Names, exits: Exits, records: bool) -> Names:
        for statement in reversed(block):
            after = live | exits.raised | (self._always if records else frozenset())
            live = self._through(statement, after, exits, records)
            if records:
                self.after[statement], self.before[statement], self.exits[statement] = after, live, exits
        return live

    def _through(self, statement: ast.stmt, after: Names, exits: Exits, records: bool) -> Names:
        read = read_by(header_of(statement))
        match statement:
            case ast.Break():
                return exits.broken
            case ast.Continue():
                return exits.continued
            case ast.Return():
                return read | exits.returned
            case ast.If(_, body, orelse):
                return read.union(
                    *(self._live_before(block, after, exits, records) for block in (body, orelse))
                )
            case _ if isinstance(statement, LOOPS):
                target = (
                    _plain_targets(statement.target) if not isinstance(statement, ast.While) else frozenset()
                )
                head = read | self._live_before(statement.orelse, after, exits, records) | after
                head |= self._live_before(statement.body, frozenset(), Exits(), False) - target
                if records:
                    self._live_before(
                        statement.body, head, exits._replace(broken=after, continued=head), True
                    )
                return head | exits.returned | exits.raised
            case ast.With(items, body) if all(map(_is_transparent, items)):
                return read | (self._live_before(body, after, exits, records) - assigned_by(items))
            case _ if children := children_of(statement):
                return read | self._through_protected(statement, children, after, exits, records)
        return read | (after - surely_assigned_by([statement])) | exits.raised

    def _through_protected(
        self, statement: ast.stmt, children: list[ast.stmt], after: Names, exits: Exits, records: bool
    ) -> Names:
        """For `try`, `with` and `match`, any block of which is taken to follow any statement of the first."""
        first = getattr(statement, "body", [])
        later = (
            after | read_by(child for child in children if child not in first) | read_by(header_of(statement))
        )
        later = later.union(*exits)
        inner = Exits(later, later, later, exits.raised if isinstance(statement, ast.Match) else later)
        live = self._live_before(first, later, inner, records)
        for child in children[len(first) :] if records else ():
            self._live_before([child], later, inner, True)
        return live | later


def _position(statement: Any) -> tuple[int, int]:
    return statement.lineno, statement.col_offset


def _lasting_scopes(definition: Definition) -> list[ast.AST]:
    """The inner functions, classes and generator expressions, but for those that a built-in call uses up."""
    nodes = list(own_nodes(definition.body))
    calls = (each for each in nodes if isinstance(each, ast.Call))
    consuming = (
        each for each in calls if getattr(each.func, "id", getattr(each.func, "attr", None)) in _CONSUMERS
    )
    used_up = {each for call in consuming for each in [*call.args, *(named.value for named in call.keywords)]}
    return [each for each in nodes if isinstance(each, (*SCOPES, ast.GeneratorExp)) and each not in used_up]


def _may_outlast(scope: ast.AST, definition: Definition) -> bool:
    """Whether an inner scope may be run after the function has failed. One that is only called is not."""
    nodes = list(ast.walk(definition))
    naming = [each for each in nodes if isinstance(each, ast.Assign) and each.value is scope]
    names = assigned_by(naming or [scope]) if naming or isinstance(scope, ast.FunctionDef) else frozenset()
    callees = {each.func for each in nodes if isinstance(each, ast.Call)}
    uses = (each for each in nodes if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Load))
    return (
        not names
        or bool(getattr(scope, "decorator_list", ()))
        or any(each.id in names and each not in callees for each in uses)
    )


def _is_transparent(item: ast.withitem) -> bool:
    callee = getattr(item.context_expr, "func", None)
    return getattr(callee, "id", getattr(callee, "attr", None)) in _TRANSPARENT


def _in_strings(definition: Definition) -> Names:
    """What a callee might read from its caller's frame, as pandas does for `query("x > @limit")`."""
    calls = (each for each in ast.walk(definition) if isinstance(each, ast.Call))
    evaluating = (each for each in calls if getattr(each.func, "attr", None) in ("eval", "evaluate", "query"))
    texts = (each.value for call in evaluating for each in ast.walk(call) if isinstance(each, ast.Constant))
    return frozenset(name for text in texts for name in re.findall(r"\w+", str(text)))
