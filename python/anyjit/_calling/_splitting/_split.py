"""One function that is split: which of its lines are Python's, its fragments, and its callees."""

from __future__ import annotations

import ast
import contextlib
import copy
import dis
import functools
import site
import sys
from collections.abc import Callable
from types import CellType, CodeType, FunctionType, MethodType
from typing import Any

from anyjit._calling._splitting import _trees
from anyjit._calling._splitting._fragments import Fragment, Resumed, function_of
from anyjit._calling._splitting._keeping import Keeper, can_keep
from anyjit._calling._splitting._outlining import Outline, probe, without_branches
from anyjit._calling._splitting._rewriting import KEEPER, SLOTS, Branches, KeepingRewriter, Rewriter, has_loop
from anyjit._calling._splitting._variables import Names, Variables, assigned_by, read_by
from anyjit._calling._typeof import typeof
from anyjit._compiler import _names, _objects, _reports, _source, _syntax
from anyjit.errors import TypingError

# With one of these, a function may reach any of its variables by its name.
_REFLECTIVE = frozenset(["_getframe", "currentframe", "eval", "exec", "locals", "vars"])
_ONLY_PYTHON = (
    *(ast.Await, ast.Yield, ast.YieldFrom, ast.AsyncFor, ast.AsyncWith),
    *(
        ast.AsyncFunctionDef,
        ast.FunctionDef,
        ast.ClassDef,
        ast.Global,
        ast.Nonlocal,
        ast.Import,
        ast.ImportFrom,
    ),
)


class Program:
    """What a `jit` function's splits share with those of its callees."""

    def __init__(self, root: FunctionType, options: dict[str, Any]) -> None:
        self.options, self._package = options, _package_of(root)
        self.splits: dict[tuple[FunctionType, CodeType], Split] = {}
        # The cause for each file and line that has been refused.
        self.causes: dict[tuple[str, int], str] = {}

    def note(self, error: TypingError) -> None:
        for refusal, places in zip(error.refusals, error._places):
            for place in reversed(places):
                self.causes.setdefault(place, refusal.cause)

    def is_users(self, function: object) -> bool:
        """Whether this is a plain function of the root's own package, or one that is not installed."""
        if type(function) is not FunctionType or _objects.kind_of(function, "")[0] != "function":
            return False
        is_installed = function.__code__.co_filename.startswith(
            (*site.getsitepackages(), site.getusersitepackages())
        )
        return not _source.is_library(function) and (
            not is_installed or _package_of(function) == self._package
        )

    def split_of(self, function: FunctionType) -> Split:
        key = (function, function.__code__)
        if key not in self.splits:
            self.splits[key] = Split(function, self, None, is_callee=True)
        return self.splits[key]

    def split_for_callee(self, function: Any) -> Split | None:
        if type(function) is not FunctionType:
            return None
        split = self.splits.get((function, function.__code__))
        # An inner function is new each time, and so would be split each time.
        if split is None and "<locals>" not in function.__qualname__ and self.is_users(function):
            return self.split_of(function)
        return split

    def keeping_form_of(self, function: object, keeper: Keeper) -> FunctionType | None:
        split = self.split_for_callee(function)
        return split.keeping_form(keeper) if split else None

    def leave(self, cause: str, places: list[tuple[str, int]]) -> None:
        """Has Python run these lines from now on, in the calls that are under way too."""
        for place in places:
            self.causes.setdefault(place, cause)
        for split in list(self.splits.values()):
            split.drop_marked_fragments()


def _package_of(function: FunctionType) -> str:
    return str(function.__module__).partition(".")[0]


class Split:
    """`entry[0]` is what to call, or `entry[1]` in a device's context.

    Each is made again once more is known of what compiles.
    """

    probe_slot, resumed_slot = 0, 1

    def __init__(
        self, function: FunctionType, program: Program, pinned: _source.Version | None, is_callee: bool
    ) -> None:
        self.function, self._program, self._is_callee = function, program, is_callee
        self.entry: list[Callable[..., Any]] = [function]
        self.tree: _trees.Definition | None = None
        self._slots: list[Any] = [probe, Resumed]
        self._fragments: dict[object, tuple[int, Outline] | None] = {}
        self._callees: dict[ast.Call, int] = {}
        self._plain: FunctionType | None = None
        self._keeping: CodeType | None = None
        self._can_keep = False
        self._refused: set[ast.stmt] = set()
        self._runs: dict[Fragment, list[Any]] = {}
        self.compiled: list[Fragment] = []
        names = {name for code in _source.each_code(function.__code__) for name in code.co_names}
        if not names & _REFLECTIVE:
            with contextlib.suppress(TypingError):
                tree = _trees.tree_of(function, _source.source_of(function, pinned))
                self.tree = None if tree is None or _lists_its_variables(tree) else tree
        if self.tree is not None:
            self._variables = Variables(self.tree, function.__code__)
            self._can_keep = can_keep(self.tree)
            self._enters_context = self._can_keep and "device_context" in names
            self.entry += [self._call_keeping] * self._can_keep
            self._invalidate()

    def blame_arguments(self, arguments: dict[str, object], error: BaseException) -> None:
        """For a refusal that has no line, marks the statements that read what cannot be passed."""
        cause = error.refusals[0].cause if isinstance(error, TypingError) and error.refusals else str(error)
        code, causes = self.function.__code__, self._program.causes
        names = {name for name, value in arguments.items() if not _can_be_passed(value)}
        for statement in _trees.own_nodes(self.tree.body) if self.tree else ():
            if isinstance(statement, ast.stmt) and read_by(_trees.header_of(statement)) & names:
                causes[code.co_filename, statement.lineno] = cause
        self._program.causes = dict(sorted(causes.items())) or {(code.co_filename, 0): cause}

    def _invalidate(self) -> None:
        self._plain = self._keeping = None
        self.entry[0] = self._call_keeping if self._enters_context else self._rewrite_and_call

    def _rewrite_and_call(self, /, *args: object, **kwargs: object) -> object:
        try:
            return self.current()(*args, **kwargs)
        except BaseException as error:
            # A bare `raise` does not put this frame back in the traceback.
            error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
            raise

    def _call_keeping(self, /, *args: object, **kwargs: object) -> object:
        keeper = Keeper(self._program.keeping_form_of)
        try:
            # A debugger may look at anything.
            form = None if sys.gettrace() else self.keeping_form(keeper)
            return (form or self._plain_form())(*args, **kwargs)
        except BaseException as error:
            error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
            raise
        finally:
            keeper.bring_back()

    def keeping_form(self, keeper: Keeper) -> FunctionType | None:
        if not self._can_keep:
            return None
        if self._keeping is None:
            assert self.tree is not None
            self._keeping = self._code_of(KeepingRewriter(self).block(self.tree.body))
        return self._function_of(self._keeping, keeper)

    def current(self) -> Callable[..., Any]:
        if self.entry[0] == self._rewrite_and_call:
            self.entry[0] = self._plain_form()
        return self.entry[0]

    def _plain_form(self) -> FunctionType:
        self._plain = self._plain or self._rewritten()
        return self._plain

    def _rewritten(self) -> FunctionType:
        assert self.tree is not None
        rewriter = Rewriter(self)
        body = rewriter.block(self.tree.body)
        return self._function_of(self._code_of(body), None) if rewriter.has_changed else self.function

    def _code_of(self, body: list[ast.stmt]) -> CodeType:
        assert self.tree is not None
        function, made = self.function, copy.copy(self.tree)
        made.body = body
        free = function.__code__.co_freevars
        for keyword, names in ("global", self._variables.globals), ("nonlocal", free):
            made.body[:0] = [
                ast.copy_location(_syntax.parse(f"{keyword} {name}").body[0], made) for name in names
            ]
        made.decorator_list, made.name = [], "_anyjit_function"
        module = _syntax.parse(f"def outer({', '.join([SLOTS, KEEPER, *free])}): pass")
        module.body[0].body = [made]
        outer = compile(module, function.__code__.co_filename, "exec", dont_inherit=True)
        code = next(each for each in _source.each_code(outer) if each.co_name == made.name)
        return code.replace(co_name=function.__code__.co_name, co_qualname=function.__code__.co_qualname)

    def _function_of(self, code: CodeType, keeper: Keeper | None) -> FunctionType:
        function = self.function
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or ()))
        cells |= {SLOTS: CellType(self._slots), KEEPER: CellType(keeper)}
        closure = tuple(cells[name] for name in code.co_freevars)
        result = FunctionType(code, function.__globals__, function.__name__, function.__defaults__, closure)
        result.__kwdefaults__ = function.__kwdefaults__
        return result

    def is_marked(self, statement: ast.stmt) -> bool:
        """Whether Python must run it, or else its header."""
        path = self.function.__code__.co_filename
        header = [statement, *_trees.own_nodes(_trees.header_of(statement))]
        return (
            statement in self._refused
            or any((path, line) in self._program.causes for line in _trees.lines_of(statement))
            or any(
                isinstance(node, _ONLY_PYTHON) or isinstance(getattr(node, "ctx", None), ast.Del)
                for node in header
            )
            or _is_named_lambda(statement)
            or self._variables.is_cleared_by(statement)
        )

    def slot_for(self, value: object) -> int:
        self._slots.append(value)
        return len(self._slots) - 1

    def fragment_for(self, run: list[ast.stmt], branches: Branches | None) -> tuple[int, Outline] | None:
        key = (run[0], run[-1], tuple(branches or ()))
        if key not in self._fragments:
            self._fragments[key] = self._new_fragment(run, branches)
        found = self._fragments[key]
        return found if found and self._slots[found[0]] is not None else None

    def _new_fragment(self, run: list[ast.stmt], branches: Branches | None) -> tuple[int, Outline] | None:
        variables, code = self._variables, self.function.__code__
        nodes = list(_trees.own_nodes(run))
        if not any(
            isinstance(node, ast.Call | ast.BinOp | ast.AugAssign | ast.For | ast.While) for node in nodes
        ):
            return None
        inner, inputs = self._inner_functions(run, branches)
        bound = inputs & variables.may_be_bound(run[0])
        if self._is_shared(run, inner, inputs) or inputs - bound - assigned_by(run):
            return None
        outline = Outline(run, variables, bound, branches)
        name = code.co_name if code.co_name.isidentifier() else "function"
        header = f"def {name}({', '.join(outline.parameters)}):"
        declared = [
            _syntax.parse(f"global {name}").body[0]
            for name in sorted(variables.globals & (read_by(run) | assigned_by(run)))
        ]
        lines = _syntax.lines_of_function(header, code.co_firstlineno, [*declared, *inner, *outline.body])
        slot = len(self._slots)
        has_work = has_loop([*run, *inner]) or any(
            isinstance(node, ast.Call) and self._may_have_work(node) for node in nodes
        )
        is_repeated = self._is_callee or run[0] in variables.loop_around or bool(branches)
        report = functools.partial(self._hear, run if not branches else [])
        fragment = Fragment(
            function_of(lines, self.function),
            self._program.options,
            (self._slots, slot),
            has_work,
            is_repeated,
            report,
            functools.partial(self._leave, run),
        )
        self._runs[fragment] = without_branches(run[0], branches) if branches else run
        self._slots.append(fragment)
        self.compiled.append(fragment)
        return slot, outline

    def _inner_functions(
        self, run: list[ast.stmt], branches: Branches | None
    ) -> tuple[list[ast.stmt], Names]:
        """The definitions that a fragment repeats, since a new function would be a new compile.

        Also its inputs.
        """
        assert self.tree is not None
        inputs = self._variables.inputs_of(run)
        if branches:
            # What only Python's branches read stays with Python.
            inputs &= read_by(without_branches(run[0], branches))
        inner: list[ast.stmt] = []
        for statement in reversed(self.tree.body):
            names = assigned_by([statement])
            is_plain = isinstance(statement, ast.FunctionDef) and not statement.decorator_list
            if (
                not (is_plain or _is_named_lambda(statement))
                or not names & inputs
                or statement.lineno >= run[0].lineno
            ):
                continue
            others = (
                assigned_by(each for each in self.tree.body if each is not statement)
                | self._variables.parameters
            )
            parameters = next(each for each in ast.walk(statement) if isinstance(each, ast.arguments))
            is_repeatable = (
                _has_fixed_defaults(parameters) and not read_by([parameters]) & self._variables.locals
            )
            if is_repeatable and not names & others:
                inner.insert(0, statement)
                inputs |= read_by([statement]) & self._variables.locals
        return inner, inputs - assigned_by(inner)

    def _is_shared(self, run: list[ast.stmt], inner: list[ast.stmt], inputs: Names) -> bool:
        """Whether a function that a run may call could see its variables, of which a fragment has copies."""
        own = {node for statement in [*run, *inner] for node in ast.walk(statement)}
        seen = [read for scope, read in self._variables.scopes.items() if scope not in own]
        assigned = assigned_by(run) & self._variables.locals
        is_seen = any(assigned & read for read in seen) and any(
            isinstance(node, ast.Call | ast.For) for node in own
        )
        return is_seen or bool((inputs | assigned) & self._variables.volatile)

    def _hear(self, run: list[ast.stmt], error: TypingError | None) -> None:
        if error is not None:
            self._program.note(error)
            if len(run) == 1 and not _trees.children_of(run[0]):
                self._refused.add(run[0])
                place = (self.function.__code__.co_filename, run[0].lineno)
                self._program.causes.setdefault(
                    place, error.refusals[0].cause if error.refusals else str(error)
                )
        self._invalidate()

    def _leave(self, run: list[ast.stmt], cause: str, places: list[tuple[str, int]]) -> bool:
        """Hands Python some lines, unless that is a precaution and it would then run loops."""
        assert self.tree is not None
        inner = assigned_by(each for each in self.tree.body if isinstance(each, ast.FunctionDef))
        lines = {line for _, line in places}
        for node in _trees.own_nodes(run) if cause != _reports.INTEGER_OVERFLOW else ():
            if isinstance(node, ast.stmt) and lines.intersection(_trees.lines_of(node)):
                header = _trees.header_of(node)
                if has_loop(header) or read_by(header) & inner:
                    return False
        self._program.leave(cause, places)
        return True

    def drop_marked_fragments(self) -> None:
        for fragment, run in self._runs.items():
            if any(isinstance(node, ast.stmt) and self.is_marked(node) for node in _trees.own_nodes(run)):
                fragment.replace_with(None)
        if self.tree is not None:
            self._invalidate()

    def _named_by(self, callee: ast.expr) -> object:
        """What a global, or an attribute of one, is now. Anything else gives `MISSING`."""
        if isinstance(callee, ast.Name) and callee.id not in self._variables.locals - self._variables.free:
            return _names.look_up(self.function, callee.id)
        owner = self._named_by(callee.value) if isinstance(callee, ast.Attribute) else None
        is_fixed = isinstance(callee, ast.Attribute) and isinstance(owner, type | type(sys))
        return getattr(owner, callee.attr, _objects.MISSING) if is_fixed else _objects.MISSING  # type: ignore[attr-defined]

    def _may_have_work(self, call: ast.Call) -> bool:
        callee = _objects.plain_of(self._named_by(call.func))
        return self._program.is_users(callee) and _has_work(callee, self._program, set())

    def callee_for(self, call: ast.Call) -> int | None:
        if call not in self._callees:
            named = self._named_by(call.func)
            is_possible = named is _objects.MISSING or self._program.is_users(named)
            self._callees[call] = len(self._slots)
            self._slots.append(functools.partial(self._callee, len(self._slots)) if is_possible else _itself)
        return None if self._slots[self._callees[call]] is _itself else self._callees[call]

    def _callee(self, slot: int, callee: Any) -> object:
        """What a statement in Python calls in place of a function or a method."""
        function = callee.__func__ if type(callee) is MethodType else callee
        split = self._program.split_for_callee(function)
        if split is None or (chosen := split.current()) is function:
            self._slots[slot] = _itself
            self._invalidate()
            return callee
        return chosen if function is callee else MethodType(chosen, callee.__self__)


def _can_be_passed(value: object) -> bool:
    try:
        typeof(value)
    except (TypeError, OverflowError):
        return False
    return True


def _itself(callee: object) -> object:
    return callee


def _is_named_lambda(statement: ast.stmt) -> bool:
    match statement:
        case ast.Assign([ast.Name()], ast.Lambda()):
            return True
    return False


def _has_fixed_defaults(parameters: ast.arguments) -> bool:
    """Whether they would be the same if they were evaluated again, at any time."""
    defaults = [each for each in [*parameters.defaults, *parameters.kw_defaults] if each is not None]
    fixed = (ast.Constant, ast.Tuple, ast.UnaryOp, ast.BinOp, ast.unaryop, ast.operator, ast.Load)
    return all(isinstance(node, fixed) for each in defaults for node in ast.walk(each))


def _lists_its_variables(tree: ast.AST) -> bool:
    calls = (each for each in ast.walk(tree) if isinstance(each, ast.Call) and not each.args)
    return any(isinstance(each.func, ast.Name) and each.func.id == "dir" for each in calls)


def _has_work(function: FunctionType, program: Program, seen: set[FunctionType]) -> bool:
    """Whether a function has a loop or uses NumPy, or calls one that does."""
    seen.add(function)
    for code in _source.each_code(function.__code__):
        if any("JUMP_BACKWARD" in each.opname for each in dis.get_instructions(code)):
            return True
        for value in (_objects.plain_of(_names.look_up(function, name)) for name in code.co_names):
            if _objects.name_of(value).partition(".")[0] == "numpy" or value is function:
                return True
            if program.is_users(value) and value not in seen and _has_work(value, program, seen):
                return True
    return False
