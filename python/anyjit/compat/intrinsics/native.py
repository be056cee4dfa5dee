"""An intrinsic that LLVM compiles apart, and that compiled code calls as a C function.

Its arguments are passed as numbers and addresses, and each number of its result is stored in a word.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from types import FunctionType
from typing import Any

import numpy as np
from llvmlite import ir

from anyjit import types
from anyjit._compiler import _toolchain
from anyjit.compat.intrinsics import calls, cgutils
from anyjit.compat.intrinsics.cgutils import int8_t, int32_t, intp_t, voidptr_t
from anyjit.compat.intrinsics.context import Body, Context
from anyjit.errors import TypingError, refusal

_REMEDY = "move that part into an `overload`, and keep the intrinsic to numbers, pointers and arrays"


def compile_apart(body: Body, call: calls.Call, obstacle: str) -> FunctionType:
    """`obstacle` is what kept it from being translated."""

    def unsupported(what: str) -> TypingError:
        return refusal(
            f"the intrinsic {call.name} has {obstacle} and also {what}, "
            "a part of Numba's LLVM-level extension API that is not supported",
            _REMEDY,
        )

    if body.context.callees:
        raise unsupported("calls compiled code or makes an array")
    function, result_type = body.builder.function, call.signature.return_type
    for declared in _leaves(types.Tuple(call.signature.args)):
        if not isinstance(
            declared, types.Number | types.CPointer | types.Array | types.Literal | types.NoneType
        ):
            raise unsupported(f"takes {declared}")
    for declared in _leaves(result_type):
        if not isinstance(declared, types.Number | types.CPointer | types.NoneType):
            raise unsupported(f"returns {declared}")
        instructions = (each for block in function.blocks for each in block.instructions)
        if isinstance(declared, types.CPointer) and any(each.opname == "alloca" for each in instructions):
            raise unsupported("may return a pointer to its own stack")

    words = itertools.count()
    result = _stored(body, body.result, result_type, words)
    body.builder.ret(int32_t(0))
    operands = _add_entry(body, call)
    address = call.name_for(_reader_of(_compiled(function.module, call.name)))
    lines = [
        f"_words = p.alloc(({next(words) + 1},), _uint64)",
        f"_status = p.call_address({address}(), _int32, {', '.join(['_words', *operands])})",
    ]
    for number, error in enumerate(body.context.errors, 1):
        lines += [f"if _status == {number}:", f"    {call.raising(*error)}"]
    return call.function([*lines, f"return {result}"])


def _leaves(described: Any) -> list[Any]:
    if isinstance(described, types.Tuple):
        return [leaf for item in described.types for leaf in _leaves(item)]
    return [described]


def _stored(body: Body, value: Any, described: Any, words: Iterator[int]) -> str:
    """Has the function store a result, and gives the text that reads it."""
    builder = body.builder
    if isinstance(described, types.NoneType):
        return "None"
    if isinstance(described, types.Tuple | types.Complex):
        is_tuple = isinstance(described, types.Tuple)
        items = described.types if isinstance(described, types.Tuple) else (described.underlying_float,) * 2
        parts = zip(cgutils.unpack_tuple(builder, value), items)
        listed = "".join(f"{_stored(body, part, item, words)}, " for part, item in parts)
        return f"({listed})" if is_tuple else f"p.make_complex({listed})"
    if isinstance(described, types.CPointer):
        address = _stored(body, builder.ptrtoint(value, intp_t), types.uintp, words)
        return calls.pointer_text(address, described)
    value = builder.zext(value, int8_t) if isinstance(described, types.Boolean) else value
    offset, dtype = 8 * next(words), f"{calls.dtype_text(described)}"
    place = cgutils.pointer_add(builder, builder.function.args[0], offset, value.type.as_pointer())
    builder.store(value, place)
    return f"p.read(p.restride(_words, {offset // described.dtype.itemsize}, (), None, {dtype}), ())"


def _flattened(context: Context, text: str, described: Any) -> list[tuple[str, Any]]:
    """The text and the LLVM type of each operand that a value is passed as."""
    match described:
        case types.Tuple():
            parts = [(f"{text}[{at}]", item) for at, item in enumerate(described.types)]
        case types.Complex():
            parts = [(f"{text}.{part}", described.underlying_float) for part in ("real", "imag")]
        case types.Float():
            return [(f"p.cast({text}, {calls.dtype_text(described)})", context.get_value_type(described))]
        case types.Number():
            return [(f"p.cast(p.cast({text}, {calls.dtype_text(described)}), _int64)", intp_t)]
        case types.CPointer():
            parts = [(text, types.intp)]
        case types.Array():
            axes = [f"{field}[{at}]" for field in ("shape", "strides") for at in range(described.ndim)]
            return [(text, intp_t), *((f"p.cast({text}.{axis}, _int64)", intp_t) for axis in axes)]
        case _:
            parts = []
    return [operand for part in parts for operand in _flattened(context, *part)]


def _rebuilt(context: Context, builder: Any, operands: Iterator[Any], described: Any) -> Any:
    """Undoes `_flattened`."""
    wanted = context.get_value_type(described)
    match described:
        case types.Tuple():
            items = [_rebuilt(context, builder, operands, item) for item in described.types]
            return context.make_tuple(builder, described, items)
        case types.Complex():
            return context.make_tuple(builder, described, [next(operands), next(operands)])
        case types.Float():
            return next(operands)
        case types.Number():
            return builder.trunc(next(operands), wanted)
        case types.CPointer():
            return builder.inttoptr(next(operands), wanted)
        case types.Array():
            array = context.make_helper(builder, described)
            data = builder.inttoptr(next(operands), array.data.type)
            shape, strides = (list(itertools.islice(operands, described.ndim)) for _ in range(2))
            cgutils.populate_array(array, data, shape, strides, described.dtype.dtype.itemsize, None)
            return array._getvalue()
    return context.get_dummy_value()


def _add_entry(body: Body, call: calls.Call) -> list[str]:
    """Adds the C function, and gives the text of its operands."""
    operands: list[tuple[str, Any]] = []
    for given, declared in zip(call.arguments, call.signature.args):
        is_array = given.is_array_pointer
        operands += [(given.text, intp_t)] if is_array else _flattened(body.context, given.text, declared)
    function = body.builder.function
    parameters = [voidptr_t, *(llvm_type for _, llvm_type in operands)]
    entry = ir.Function(function.module, ir.FunctionType(int32_t, parameters), "entry")
    builder, passed = ir.IRBuilder(entry.append_basic_block()), iter(entry.args[1:])
    args = [_rebuilt(body.context, builder, passed, declared) for declared in call.signature.args]
    builder.ret(builder.call(function, [entry.args[0], *args]))
    function.linkage = "internal"
    return [text for text, _ in operands]


def _compiled(module: Any, name: str) -> int:
    text = "\n".join(line for line in str(module).splitlines() if not line.startswith("target "))
    try:
        return _toolchain.address_of_users_code(text, "entry")
    except RuntimeError as error:
        raise refusal(f"LLVM refused the intrinsic {name}: {error}", "mend its code") from None


def _reader_of(address: int) -> FunctionType:
    """The contents of a global array are never part of the code, so the caller can be cached."""
    names = {"cell": np.array([address], np.uint64)}
    return calls.made_from(["def address():", "    return cell[0]"], "<intrinsic>", names)
