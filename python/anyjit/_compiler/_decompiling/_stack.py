"""Runs the steps that do not branch on a stack of syntax trees, which gives expressions and simple
statements.
"""

from __future__ import annotations

import ast
import dataclasses
from collections.abc import Callable
from types import CodeType
from typing import Any

from anyjit._compiler import _syntax
from anyjit._compiler._decompiling._flow import Step

_UNARY = {"UNARY_NEGATIVE": ast.USub, "UNARY_NOT": ast.Not, "UNARY_INVERT": ast.Invert}
_UNARY |= dict.fromkeys(["UNARY_POSITIVE", "INTRINSIC_UNARY_POSITIVE"], ast.UAdd)
_DISPLAYS = {"BUILD_TUPLE": ast.Tuple, "BUILD_LIST": ast.List, "BUILD_SET": ast.Set}
_CONVERSIONS = (-1, ord("s"), ord("r"), ord("a"))


@dataclasses.dataclass(eq=False)
class Mark:
    """Something on the stack that is no expression."""

    kind: str
    parts: Any = None


@dataclasses.dataclass(eq=False)
class Target:
    """A value that is only stored: an item of a loop, or of a sequence that is unpacked."""

    take: Callable[[Any, Machine], None]


BLANK = Mark("blank")


class Added(ast.stmt):
    """The statement that adds to a comprehension: to what, and one part or a key and a value."""

    _fields = ("parts",)
    display: Any
    parts: list[Any]


def constant(value: Any) -> Any:
    if isinstance(value, tuple | frozenset):
        return (ast.Tuple if isinstance(value, tuple) else ast.Set)([constant(each) for each in value])
    if isinstance(value, slice):
        return _slice(
            [constant(each) for each in (value.start, value.stop, *[value.step][: value.step is not None])]
        )
    if type(value) in (int, float, complex) and repr(value).lstrip("(").startswith("-"):
        return ast.UnaryOp(ast.USub(), ast.Constant(-value))
    return ast.Constant(value)


def _slice(bounds: list[Any]) -> ast.Slice:
    return ast.Slice(
        *(None if at < 2 and getattr(each, "value", 0) is None else each for at, each in enumerate(bounds))
    )


def _pieces(text: Any) -> list[Any]:
    return list(text.values) if isinstance(text, ast.JoinedStr) else [text]


def name(text: str) -> ast.Name:
    return ast.Name(text, ast.Load())


class Machine:
    """`define` gives the tree of an inner function's code."""

    def __init__(self, stack: list[Any], define: Callable[[CodeType], Any]) -> None:
        self.stack, self._define = list(stack), define
        self.statements: list[Any] = []
        self._line, self._keywords = 0, ()
        # The stores so far of `a, b = x, y`, each with its value.
        self._stores: list[tuple[Any, Any]] = []

    def emit(self, statement: Any) -> None:
        lines = [line for node in ast.walk(statement) if (line := getattr(node, "line", None))]
        statement.lineno = min(lines, default=self._line)
        self.statements.append(statement)

    def pop(self, count: int) -> list[Any]:
        return [self.stack.pop() for _ in range(count)][::-1]

    def run(self, step: Step) -> None:
        self._line = step.position.lineno or self._line
        made = self._expression(step.value if step.name == "CALL_INTRINSIC_1" else step.name, step.value)
        if made is None:
            self._effect(step.name, step.value)
            return
        if isinstance(made, ast.AST):
            vars(made).update(line=self._line, order=step.order)
        self.stack.append(made)

    def _expression(self, operation: str, value: Any) -> Any:
        pop = self.stack.pop
        match operation:
            case "LOAD" | "LOAD_GLOBAL":
                return name(value)
            case "LOAD_CONST":
                return Mark("code", value) if isinstance(value, CodeType) else constant(value)
            case "PUSH_NULL":
                return BLANK
            case "LOAD_FAST_AND_CLEAR":
                return Mark("saved")
            case "RETURN_GENERATOR":
                return Mark("unused")
            case "LOAD_ASSERTION_ERROR" | "LOAD_COMMON_CONSTANT" if (
                value is None or "AssertionError" in value
            ):
                return Mark("assertion")
            case "LOAD_ATTR":
                return ast.Attribute(pop(), value)
            case "BINARY_SUBSCR" | "BINARY_OP" if value in (None, "[]"):
                return ast.Subscript(*self.pop(2))
            case "BINARY_SLICE":
                bounds = _slice(self.pop(2))
                return ast.Subscript(pop(), bounds)
            case "BUILD_SLICE":
                return _slice(self.pop(value))
            case "BINARY_OP":
                left, right = self.pop(2)
                made = ast.BinOp(left, _syntax.parse(f"a {value.removesuffix('=')} b", "eval").body.op, right)
                return Mark("update", made) if value.endswith("=") else made
            case "COMPARE_OP" | "IS_OP" | "CONTAINS_OP":
                left, right = self.pop(2)
                symbols = {"IS_OP": ("is", "is not"), "CONTAINS_OP": ("in", "not in")}
                symbol = symbols[operation][value] if operation in symbols else value
                return ast.Compare(left, _syntax.parse(f"a {symbol} b", "eval").body.ops, [right])
            case _ if operation in _UNARY:
                return ast.UnaryOp(_UNARY[operation](), pop())
            case _ if operation in _DISPLAYS:
                return _DISPLAYS[operation](self.pop(value))
            case "LIST_TO_TUPLE" | "INTRINSIC_LIST_TO_TUPLE":
                return ast.Tuple(pop().elts)
            case "BUILD_MAP":
                parts = self.pop(2 * value)
                return ast.Dict(parts[::2], parts[1::2])
            case "BUILD_CONST_KEY_MAP":
                return ast.Dict(pop().elts, self.pop(value))
            case "BUILD_STRING":
                return ast.JoinedStr([piece for each in self.pop(value) for piece in _pieces(each)])
            case "CONVERT_VALUE":
                return Mark("converted", (pop(), value))
            case "FORMAT_VALUE" | "FORMAT_SIMPLE" | "FORMAT_WITH_SPEC":
                spec = (
                    ast.JoinedStr(_pieces(pop()))
                    if operation == "FORMAT_WITH_SPEC" or (value or 0) & 4
                    else None
                )
                shown = pop()
                shown, conversion = shown.parts if isinstance(shown, Mark) else (shown, (value or 0) & 3)
                return ast.JoinedStr([ast.FormattedValue(shown, _CONVERSIONS[conversion], spec)])
            case "GET_ITER":
                return top if getattr(top := pop(), "kind", None) == "iterator" else Mark("iterator", top)
            case "YIELD_VALUE":
                return ast.Yield(pop())
            case "CALL" | "CALL_KW" | "CALL_FUNCTION_EX":
                return self._call(operation, value)
            case "MAKE_FUNCTION":
                made = self._define(pop().parts)
                for flag in 8, 4, 2, 1:
                    if (value or 0) & flag:
                        _give_attribute(made, flag, pop())
                return made
            case "SET_FUNCTION_ATTRIBUTE":
                return _give_attribute(pop(), value, pop())
            case "IMPORT_NAME":
                level, names = self.pop(2)
                return Mark(
                    "module", (value, level.value, [each.value for each in getattr(names, "elts", ())], [])
                )
            case "IMPORT_FROM":
                return Mark("imported", (self.stack[-1], value))
        return None

    def _call(self, operation: str, count: Any) -> Any:
        if operation == "CALL_FUNCTION_EX":
            named: Any = self.stack.pop() if count is None or count & 1 else BLANK
            spread = self.stack.pop()
            args: list[Any] = list(spread.elts) if isinstance(spread, ast.Tuple) else [ast.Starred(spread)]
            pairs = () if named is BLANK else zip(named.keys, named.values)
            keywords = [ast.keyword(key and key.value, each) for key, each in pairs]
        else:
            names = (
                [each.value for each in self.stack.pop().elts] if operation == "CALL_KW" else self._keywords
            )
            args, self._keywords = self.pop(count), ()
            keywords = [ast.keyword(*pair) for pair in zip(names, args[len(args) - len(names) :])]
            args = args[: len(args) - len(names)]
        callee, *args = [each for each in self.pop(2) if each is not BLANK] + args
        if getattr(callee, "kind", None) == "assertion":
            return Mark("assertion", args[0])
        if args and getattr(args[0], "kind", None) == "iterator":
            callee.generators[0].iter = args[0].parts
            return callee
        if args and isinstance(args[0], ast.FunctionDef):
            args[0].decorator_list.insert(0, callee)
            return args[0]
        return ast.Call(callee, args, keywords)

    def _effect(self, operation: str, value: Any) -> None:
        stack, pop = self.stack, self.stack.pop
        match operation:
            case "KW_NAMES":
                self._keywords = value
            case "COPY":
                vars(stack[-value])["is_copied"] = True
                stack.append(stack[-value])
            case "SWAP":
                stack[-1], stack[-value] = stack[-value], stack[-1]
            case "POP_TOP" | "END_FOR":
                self._drop(pop())
            case "STORE" | "STORE_GLOBAL":
                self.store(name(value), pop())
            case "STORE_ATTR":
                self.store(ast.Attribute(pop(), value), pop())
            case "STORE_SUBSCR":
                self.store(ast.Subscript(*self.pop(2)), pop())
            case "STORE_SLICE":
                bounds = _slice(self.pop(2))
                self.store(ast.Subscript(pop(), bounds), pop())
            case "DELETE_FAST" | "DELETE_SUBSCR":
                self.emit(ast.Delete([name(value) if value else ast.Subscript(*self.pop(2))]))
            case "UNPACK_SEQUENCE":
                self._unpack(value, -1)
            case "UNPACK_EX":
                self._unpack((value & 255) + 1 + (value >> 8), value & 255)
            case "LIST_APPEND" | "SET_ADD" | "MAP_ADD" if value > 1:
                added = Added()
                added.parts = self.pop(1 + (operation == "MAP_ADD"))
                added.display = stack[-value]
                self.emit(added)
            case "LIST_APPEND" | "SET_ADD":
                stack[-2].elts.append(pop())
            case "LIST_EXTEND" | "SET_UPDATE":
                more = pop()
                stack[-1].elts += more.elts if isinstance(more, ast.Tuple | ast.Set) else [ast.Starred(more)]
            case "DICT_UPDATE" | "DICT_MERGE":
                more = pop()
                stack[-1].keys += more.keys if isinstance(more, ast.Dict) else [None]
                stack[-1].values += more.values if isinstance(more, ast.Dict) else [more]
            case "RETURN_VALUE":
                self.emit(ast.Return(pop()))
            case "RAISE_VARARGS" if value == 1 and isinstance(stack[-1], Mark):
                self.emit(ast.Assert(ast.Constant(False), pop().parts))
            case "RAISE_VARARGS":
                self.emit(ast.Raise(*self.pop(value)))
            case _:
                raise LookupError(operation)

    def _drop(self, value: Any) -> None:
        if getattr(value, "kind", None) == "module":
            module, level, _, aliases = value.parts
            self.emit(ast.ImportFrom(module or None, aliases, level))
        elif isinstance(value, ast.expr) and not hasattr(value, "is_copied"):
            self.emit(ast.Expr(value))

    def _unpack(self, count: int, star: int) -> None:
        source, targets = self.stack.pop(), list[Any]([None] * count)

        def item(at: int) -> Target:
            def take(target: Any, machine: Machine) -> None:
                targets[at] = ast.Starred(target) if at == star else target
                if None not in targets:
                    machine.store(ast.Tuple(targets), source)

            return Target(take)

        self.stack += map(item, reversed(range(count)))

    def store(self, target: Any, value: Any) -> None:
        kind = getattr(value, "kind", None) if isinstance(value, Mark) else None
        if isinstance(value, Target):
            value.take(target, self)
        elif isinstance(value, ast.FunctionDef):
            self.statements.append(value)
        elif kind == "update":
            self.emit(ast.AugAssign(target, value.parts.op, value.parts.right))
        elif kind == "module":
            module = value.parts[0]
            self.emit(
                ast.Import([ast.alias(module, None if module.startswith(f"{target.id}.") else target.id)])
            )
        elif kind == "imported":
            value.parts[0].parts[3].append(ast.alias(value.parts[1], target.id))
        elif self.stack and self.stack[-1] is value:
            self.stack[-1] = ast.NamedExpr(target, value)
        elif kind != "saved":
            self._stores.append((target, value))
        if self._stores and all(isinstance(each, Mark | Target) for each in self.stack):
            self._assign()

    def _assign(self) -> None:
        stores, self._stores = sorted(self._stores, key=lambda store: getattr(store[1], "order", 0)), []
        target, value = (ast.Tuple(list(part)) for part in zip(*stores)) if len(stores) > 1 else stores[0]
        targets = [target]
        while isinstance(value, ast.NamedExpr):
            targets, value = [value.target, *targets], value.value
        self.emit(ast.Assign(targets, value))


def _give_attribute(function: Any, flag: int, value: Any) -> Any:
    if flag == 1:
        function.args.defaults = value.elts
    if flag == 2:
        defaults = {key.value: each for key, each in zip(value.keys, value.values)}
        function.args.kw_defaults = [defaults.get(each.arg) for each in function.args.kwonlyargs]
    return function
