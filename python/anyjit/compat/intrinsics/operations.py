"""LLVM's operations on numbers, as the text of the library's Python. Integers have signed dtypes."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir


class Untranslatable(Exception):
    """Something that only LLVM itself can compile."""


class Scalar(NamedTuple):
    """A number, which is `factor` times the text's value. Offsets keep it, to show that they are aligned."""

    text: str
    factor: int = 1

    def over(self, divisor: int) -> str:
        if self.factor % divisor:
            raise Untranslatable("an address that may not be aligned")
        return self.text if self.factor == divisor else f"({self.text} * {self.factor // divisor})"

    def __str__(self) -> str:
        return self.over(1)


ZERO = Scalar("p.cast(0, _int64)", 0)
_LARGEST_FACTOR = 1 << 30

_OPERATORS = {"add": "+", "sub": "-", "mul": "*", "and": "&", "or": "|", "xor": "^"}
_OPERATORS |= {"fadd": "+", "fsub": "-", "fmul": "*"}
# For `p.binary`: its name, and whether the operands are unsigned.
_BINARY = {
    "sdiv": ("div", False),
    "udiv": ("div", True),
    "fdiv": ("div", False),
    "srem": ("rem", False),
    "urem": ("rem", True),
    "shl": ("shl", False),
    "ashr": ("shr", False),
    "lshr": ("shr", True),
}
_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_OPPOSITES = {"eq": "ne", "ne": "eq", "lt": "ge", "le": "gt", "gt": "le", "ge": "lt"}
_UNARY = {"fabs": "abs", "sqrt": "sqrt", "floor": "floor", "ceil": "ceil", "trunc": "trunc", "rint": "rint"}


def dtype_of(llvm_type: Any, is_unsigned: bool = False) -> str:
    match llvm_type:
        case ir.IntType(width=1):
            return "_bool"
        case ir.IntType(width=8 | 16 | 32 | 64 as width):
            return f"_{'u' * is_unsigned}int{width}"
        case ir.FloatType():
            return "_float32"
        case ir.DoubleType():
            return "_float64"
    raise Untranslatable(f"the type {llvm_type}")


def constant(llvm_type: Any, value: Any) -> Scalar:
    dtype = dtype_of(llvm_type)
    if not isinstance(value, int | float | np.number):
        raise Untranslatable(f"the constant {value}")
    if not isinstance(llvm_type, ir.IntType):
        bits = np.float64(value).view(np.int64)
        return Scalar(f"p.cast(p.bitcast(p.cast({bits}, _int64), _float64), {dtype})")
    half = 1 << (llvm_type.width - 1)
    number = (int(value) + half) % (2 * half) - half
    if llvm_type.width == 64 and abs(number) <= _LARGEST_FACTOR:
        return Scalar(f"p.cast({1 if number > 0 else -1}, _int64)", abs(number))
    return Scalar(f"p.cast({number}, {dtype})")


def added(x: Scalar, y: Scalar, sign: str = "+") -> Scalar:
    factor = math.gcd(x.factor, y.factor)
    return Scalar(f"({x.over(factor)} {sign} {y.over(factor)})", factor) if factor else ZERO


def multiplied(x: Scalar, y: Scalar) -> Scalar:
    if x.factor * y.factor > _LARGEST_FACTOR:
        return Scalar(f"({x} * {y})")
    return Scalar(f"({x.text} * {y.text})", x.factor * y.factor)


def _unsigned(x: Scalar, llvm_type: Any) -> str:
    return f"p.cast({x}, {dtype_of(llvm_type, is_unsigned=True)})"


def _signed(x: Scalar, llvm_type: Any) -> str:
    return f"(-p.cast({x}, _int8))" if dtype_of(llvm_type) == "_bool" else str(x)


def computed(instruction: Any, operands: list[Scalar]) -> Scalar:
    """The result of an instruction that takes and gives numbers."""
    name, dtype = instruction.opname, dtype_of(instruction.type)
    if dtype == "_int64" and name in ("add", "sub"):
        return added(operands[0], operands[1], _OPERATORS[name])
    if dtype == "_int64" and name == "mul":
        return multiplied(*operands)
    return Scalar(f"p.cast({_expression(instruction, operands, dtype)}, {dtype})")


def _expression(instruction: Any, operands: list[Scalar], dtype: str) -> str:
    name, source = instruction.opname, instruction.operands[0].type
    if name == "call":
        return _called(instruction.callee.name, operands, instruction.type)
    x, y = operands[0], operands[-1]
    if name in _OPERATORS and (dtype != "_bool" or name in ("and", "or", "xor")):
        return f"{x} {_OPERATORS[name]} {y}"
    if name in _BINARY and dtype != "_bool":
        operation, is_unsigned = _BINARY[name]
        return f'p.binary("{operation}", {_unsigned(x, source) if is_unsigned else x}, {y})'
    match name:
        case "icmp":
            seen = _unsigned if instruction.op.startswith("u") else _signed
            return f"{seen(x, source)} {_COMPARISONS[instruction.op[-2:]]} {seen(y, source)}"
        case "fcmp":
            return _compared(instruction.op, x, y)
        case "select":
            return f"p.select({x}, {operands[1]}, {y})"
        case "fneg":
            return f"-{x}"
        case "bitcast":
            return f"p.bitcast({x}, {dtype})"
        case "trunc":
            return f"{x} & 1" if dtype == "_bool" else str(x)
        case "zext" | "uitofp":
            return _unsigned(x, source)
        case "sext" | "sitofp":
            return _signed(x, source)
        case "fptoui":
            return _unsigned(x, instruction.type)
        case "fpext" | "fptrunc" | "fptosi":
            return str(x)
    raise Untranslatable(f"`{name}`")


def _compared(predicate: str, x: Scalar, y: Scalar) -> str:
    def ordered(relation: str) -> str:
        return f"(({x} < {y}) | ({x} > {y}))" if relation == "ne" else f"({x} {_COMPARISONS[relation]} {y})"

    if predicate in ("ord", "uno"):
        return f"{'not ' * (predicate == 'uno')}(({x} == {x}) & ({y} == {y}))"
    if predicate[1:] not in _COMPARISONS:
        raise Untranslatable(f"`fcmp {predicate}`")
    return ordered(predicate[1:]) if predicate[0] == "o" else f"not {ordered(_OPPOSITES[predicate[1:]])}"


def _called(symbol: str, operands: list[Scalar], llvm_type: Any) -> str:
    family = symbol.split(".")[1] if symbol.startswith("llvm.") else None
    if family in _UNARY:
        return f'p.unary("{_UNARY[family]}", {operands[0]})'
    if family == "expect":
        return str(operands[0])
    if family == "fma":
        return f"p.fma({', '.join(map(str, operands))})"
    if family in ("ctpop", "ctlz", "cttz") and llvm_type.width > 1:
        x = operands[0]
        if family == "cttz":
            x = Scalar(f"(~{x} & ({x} - 1))")
        counted = "leading_zeros" if family == "ctlz" else "count_ones"
        return f'p.unary("{counted}", {_unsigned(x, llvm_type)})'
    raise Untranslatable(f"a call of {symbol}")
