"""The parts of `numba.core.cgutils` and `numba.np.arrayobj` for numbers, pointers, tuples and arrays."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir

from anyjit import types
from anyjit.errors import refusal

bool_t, int8_t, int32_t, intp_t = map(ir.IntType, (1, 8, 32, 64))
voidptr_t = int8_t.as_pointer()
true_bit, false_bit, true_byte, false_byte = bool_t(1), bool_t(0), int8_t(1), int8_t(0)

_ARRAY_FIELDS = ("meminfo", "parent", "nitems", "itemsize", "data", "shape", "strides")


class _Structure:
    """A complex number or an array, whose fields are attributes."""

    def __init__(self, fields: tuple[str, ...], builder: Any, value: Any) -> None:
        vars(self).update(_fields=fields, _builder=builder, _value=value, _block=builder.block)

    def __getattr__(self, name: str) -> Any:
        if name not in self._fields:
            raise AttributeError(name)
        return self[self._fields.index(name)]

    def __getitem__(self, at: int) -> Any:
        return self._builder.extract_value(self._value, at)

    def __setattr__(self, name: str, value: Any) -> None:
        # The fields are not in memory, so a store that only some paths make would be lost.
        if self._builder.block is not self._block:
            raise refusal(
                "an intrinsic sets a structure's field after a branch", "set it where the structure is made"
            )
        vars(self)["_value"] = self._builder.insert_value(self._value, value, self._fields.index(name))

    def _getvalue(self) -> Any:
        return self._value


def create_struct_proxy(described: types.Type, kind: str = "value") -> Any:
    if not isinstance(described, types.Array | types.Complex):
        raise refusal(
            f"the fields of {described}, a part of Numba's LLVM-level extension API, are not supported",
            "keep an intrinsic to numbers, pointers, tuples and arrays",
        )
    fields = _ARRAY_FIELDS if isinstance(described, types.Array) else ("real", "imag")

    def make(context: Any, builder: Any, value: Any = None) -> _Structure:
        return _Structure(fields, builder, context.get_constant_null(described) if value is None else value)

    return make


make_array = create_struct_proxy


def populate_array(
    array: Any, data: Any, shape: Any, strides: Any, itemsize: Any, meminfo: Any, parent: Any = None
) -> Any:
    builder, count = array._builder, intp_t(1)
    shape, strides = (
        each if isinstance(each, list | tuple) else unpack_tuple(builder, each) for each in (shape, strides)
    )
    for extent in shape:
        count = builder.mul(count, extent)
    array.data, array.nitems, array.itemsize = data, count, _as_index(itemsize)
    array.shape, array.strides = (
        pack_array(builder, list(map(_as_index, each)), intp_t) for each in (shape, strides)
    )
    return array


def _empty_nd_impl(context: Any, builder: Any, array_type: Any, shape: Sequence[Any]) -> Any:
    def call(function: object, signature: types.Signature, *args: Any) -> Any:
        return context.compile_internal(builder, function, signature, args)

    if array_type.layout == "F":
        raise refusal("an intrinsic cannot make an array in Fortran's order", "make it outside")
    shape_type, dtype = types.UniTuple(types.intp, len(shape)), types.DType(array_type.dtype)
    signature = array_type(shape_type, dtype)
    made = call(
        np.empty, signature, context.make_tuple(builder, shape_type, shape), context.get_dummy_value()
    )
    return make_array(array_type)(context, builder, made)


def _as_index(value: Any) -> Any:
    return intp_t(value) if isinstance(value, int) else value


def get_null_value(llvm_type: Any) -> Any:
    return llvm_type(None)


def is_null(builder: Any, value: Any) -> Any:
    return builder.icmp_unsigned("==", value, value.type(None))


def is_not_null(builder: Any, value: Any) -> Any:
    return builder.icmp_unsigned("!=", value, value.type(None))


as_bool_bit = is_not_null


def if_likely(builder: Any, condition: Any) -> Any:
    return builder.if_then(condition, likely=True)


def if_unlikely(builder: Any, condition: Any) -> Any:
    return builder.if_then(condition, likely=False)


def increment_index(builder: Any, value: Any) -> Any:
    return builder.add(value, value.type(1))


def alloca_once(builder: Any, ty: Any, size: Any = None, name: str = "", zfill: bool = False) -> Any:
    with builder.goto_entry_block():
        slot = builder.alloca(ty, _as_index(size), name)
        builder.store(ty(None), slot)
    if zfill:
        builder.store(ty(None), slot)
    return slot


def alloca_once_value(builder: Any, value: Any, name: str = "", zfill: bool = False) -> Any:
    slot = alloca_once(builder, value.type, name=name)
    builder.store(value, slot)
    return slot


def get_or_insert_function(module: Any, fnty: Any, name: str) -> Any:
    return module.globals.get(name) or ir.Function(module, fnty, name)


def unpack_tuple(builder: Any, tup: Any, count: int | None = None) -> list[Any]:
    return [
        builder.extract_value(tup, at) for at in range(len(tup.type.elements) if count is None else count)
    ]


def make_anonymous_struct(builder: Any, values: Sequence[Any], struct_type: Any = None) -> Any:
    if struct_type is None:
        struct_type = ir.LiteralStructType([value.type for value in values])
    whole = struct_type(None)
    for at, value in enumerate(values):
        whole = builder.insert_value(whole, value, at)
    return whole


pack_struct = make_anonymous_struct


def pack_array(builder: Any, values: Sequence[Any], ty: Any = None) -> Any:
    return make_anonymous_struct(
        builder, values, ir.ArrayType(values[0].type if ty is None else ty, len(values))
    )


def gep(builder: Any, pointer: Any, *indices: Any, inbounds: bool = False, name: str = "") -> Any:
    operands = [int32_t(index) if isinstance(index, int) else index for index in indices]
    return builder.gep(pointer, operands, inbounds, name)


def gep_inbounds(builder: Any, pointer: Any, *indices: Any, name: str = "") -> Any:
    return gep(builder, pointer, *indices, inbounds=True, name=name)


def pointer_add(builder: Any, pointer: Any, offset: Any, return_type: Any = None) -> Any:
    moved = builder.gep(builder.bitcast(pointer, voidptr_t), [_as_index(offset)])
    return builder.bitcast(moved, return_type or pointer.type)


def get_item_pointer(
    context: Any,
    builder: Any,
    aryty: types.Array,
    ary: Any,
    inds: Sequence[Any],
    wraparound: bool = False,
    boundscheck: bool = False,
) -> Any:
    shape, strides = unpack_tuple(builder, ary.shape), unpack_tuple(builder, ary.strides)
    return get_item_pointer2(
        context, builder, ary.data, shape, strides, aryty.layout, inds, wraparound, boundscheck
    )


def get_item_pointer2(
    context: Any,
    builder: Any,
    data: Any,
    shape: Sequence[Any],
    strides: Sequence[Any],
    layout: str,
    inds: Sequence[Any],
    wraparound: bool = False,
    boundscheck: bool = False,
) -> Any:
    offset = intp_t(0)
    for index, extent, stride in zip(inds, shape, strides):
        if wraparound:
            is_negative = builder.icmp_signed("<", index, intp_t(0))
            index = builder.select(is_negative, builder.add(index, extent), index)
        if boundscheck:
            with builder.if_then(builder.icmp_unsigned(">=", index, extent)):
                context.call_conv.return_user_exc(builder, IndexError, ("index is out of bounds",))
        offset = builder.add(offset, builder.mul(index, stride))
    return pointer_add(builder, data, offset)


class Loop(NamedTuple):
    index: Any
    do_break: Any


@contextlib.contextmanager
def for_range(builder: Any, count: Any, start: Any = None, intp: Any = None) -> Iterator[Loop]:
    start = count.type(0) if start is None else start
    before = builder.block
    test, body, after = (builder.append_basic_block(f"for.{part}") for part in ("test", "body", "end"))
    builder.branch(test)
    builder.position_at_end(test)
    index = builder.phi(count.type)
    index.add_incoming(start, before)
    builder.cbranch(builder.icmp_signed("<", index, count), body, after)
    builder.position_at_end(body)
    builder.loops[test] = (index, start, count, body, after)
    yield Loop(index, lambda: builder.branch(after))
    if not builder.block.is_terminated:
        index.add_incoming(increment_index(builder, index), builder.block)
        builder.branch(test)
    builder.position_at_end(after)


@contextlib.contextmanager
def loop_nest(builder: Any, shape: Sequence[Any], intp: Any, order: str = "C") -> Iterator[tuple[Any, ...]]:
    step = 1 if order == "C" else -1
    with contextlib.ExitStack() as loops:
        yield tuple(loops.enter_context(for_range(builder, extent)).index for extent in shape[::step])[::step]
