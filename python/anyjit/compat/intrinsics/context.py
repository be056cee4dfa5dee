"""The contexts and the builder that an intrinsic is given, and the LLVM function that it fills."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, NoReturn

from llvmlite import ir

from anyjit import types
from anyjit.compat import refused
from anyjit.compat.intrinsics import cgutils
from anyjit.compat.intrinsics.cgutils import bool_t, int8_t, int32_t, intp_t, voidptr_t
from anyjit.errors import refusal

# The result of a callee that has no signature. It can be passed on or returned, but not computed with.
_UNKNOWN = types.Type("unknown", types.OPEN)


class Builder(ir.IRBuilder):  # type: ignore[misc]
    """Notes where each `if` and loop ends, so that the blocks can be read back as structured code."""

    def __init__(self, block: Any) -> None:
        super().__init__(block)
        # By the block that ends in the `if`, the block that follows it.
        self.joins: dict[Any, Any] = {}
        # By the block that tests a loop's index: that, its start and stop, the body, and what follows.
        self.loops: dict[Any, tuple[Any, ...]] = {}

    @contextlib.contextmanager
    def _noting_join(self, manager: Any) -> Iterator[Any]:
        before = self.block
        with manager as given:
            yield given
        self.joins[before] = self.block

    def if_then(self, pred: Any, likely: bool | None = None) -> Any:
        return self._noting_join(super().if_then(pred, likely))

    def if_else(self, pred: Any, likely: bool | None = None) -> Any:
        return self._noting_join(super().if_else(pred, likely))


class _Partial:
    def __getattr__(self, name: str) -> NoReturn:
        refused.low_level(f"an intrinsic's `context.{name}`").refuse()


class TypingContext(_Partial):
    def resolve_value_type(self, value: object) -> types.Type:
        return types.Literal(value, types.OPEN)

    def resolve_function_type(self, function: Any, args: Sequence[Any], keywords: object) -> types.Signature:
        declared = getattr(getattr(function, "literal_value", function), "_declared", ())
        results = [each.return_type for each in declared if each.args == tuple(args)]
        return types.Signature(next(filter(None, results), _UNKNOWN), tuple(args))


class Context(_Partial):
    """Numba's target context. The function returns 0, or the number from 1 of the error that it raises."""

    def __init__(self) -> None:
        self.typing_context = TypingContext()
        self.call_conv = self.nrt = self
        self.errors: list[tuple[type, tuple[object, ...]]] = []
        # The compiled functions that it calls, by the names that are declared for them.
        self.callees: dict[str, tuple[object, types.Signature]] = {}

    def get_value_type(self, described: Any) -> Any:
        match described:
            case types.Boolean():
                return bool_t
            case types.Integer():
                return ir.IntType(described.bitwidth)
            case types.Float():
                return ir.FloatType() if described.bitwidth == 32 else ir.DoubleType()
            case types.Complex():
                return ir.LiteralStructType([self.get_value_type(described.underlying_float)] * 2)
            case types.CPointer() if described != types.voidptr:
                return self.get_data_type(described.dtype).as_pointer()
            case types.Array():
                data, axes = self.get_data_type(described.dtype), ir.ArrayType(intp_t, described.ndim)
                return ir.LiteralStructType([voidptr_t] * 2 + [intp_t] * 2 + [data.as_pointer(), axes, axes])
            case types.Tuple():
                items = list(map(self.get_value_type, described.types))
                is_uniform = len(set(described.types)) == 1
                return ir.ArrayType(items[0], len(items)) if is_uniform else ir.LiteralStructType(items)
        return voidptr_t

    get_argument_type = get_value_type

    def get_data_type(self, described: types.Type) -> Any:
        return int8_t if isinstance(described, types.Boolean) else self.get_value_type(described)

    def get_abi_sizeof(self, llvm_type: Any) -> int:
        if (size := size_of(llvm_type)) is None:
            refused.low_level(f"the size of {llvm_type}").refuse()
        return size

    def get_constant(self, described: types.Type, value: Any) -> Any:
        if not isinstance(described, types.Number):
            refused.low_level(f"a constant of the type {described}").refuse()
        llvm_type = self.get_value_type(described)
        if isinstance(described, types.Complex):
            return llvm_type([float(value.real), float(value.imag)])
        return llvm_type(float(value) if isinstance(described, types.Float) else int(value))

    def get_constant_generic(self, builder: Any, described: types.Type, value: Any) -> Any:
        return self.get_constant(described, value)

    def get_constant_null(self, described: types.Type) -> Any:
        return self.get_value_type(described)(None)

    get_constant_undef = get_constant_null

    def get_dummy_value(self) -> Any:
        return voidptr_t(None)

    def make_tuple(self, builder: Any, described: types.Type, values: Sequence[Any]) -> Any:
        return cgutils.make_anonymous_struct(builder, list(values), self.get_value_type(described))

    def make_helper(self, builder: Any, described: types.Type, value: Any = None) -> Any:
        return cgutils.create_struct_proxy(described)(self, builder, value)

    make_complex = make_helper
    make_array = staticmethod(cgutils.make_array)
    populate_array = staticmethod(cgutils.populate_array)

    def is_true(self, builder: Any, described: types.Type, value: Any) -> Any:
        return self.cast(builder, value, described, types.boolean)

    def cast(self, builder: Any, value: Any, source: Any, target: Any) -> Any:
        if source == target:
            return value
        wanted = self.get_value_type(target)
        is_signed = isinstance(source, types.Integer) and source.signed
        match source, target:
            case types.Integer(), types.Boolean():
                return cgutils.is_not_null(builder, value)
            case types.Float(), types.Boolean():
                return builder.fcmp_unordered("!=", value, value.type(0.0))
            case types.Integer() | types.Boolean(), types.Integer():
                if wanted.width < value.type.width:
                    return builder.trunc(value, wanted)
                return (builder.sext if is_signed else builder.zext)(value, wanted)
            case types.Integer() | types.Boolean(), types.Float():
                return (builder.sitofp if is_signed else builder.uitofp)(value, wanted)
            case types.Float(), types.Integer():
                return (builder.fptosi if target.signed else builder.fptoui)(value, wanted)
            case types.Float(), types.Float():
                return (builder.fpext if target.bitwidth == 64 else builder.fptrunc)(value, wanted)
            case types.CPointer(), types.CPointer():
                return builder.bitcast(value, wanted)
            case types.Integer(), types.CPointer():
                return builder.inttoptr(value, wanted)
        refused.low_level(f"a cast from {source} to {target}").refuse()

    def incref(self, builder: Any, described: types.Type, value: Any) -> None:
        """The compiler counts references itself."""

    decref = incref

    def return_user_exc(self, builder: Any, exc: type, exc_args: Any = None, **place: object) -> None:
        self.errors.append((exc, tuple(exc_args or ())))
        builder.ret(int32_t(len(self.errors)))

    def compile_internal(self, builder: Any, function: object, signature: Any, args: Sequence[Any]) -> Any:
        name = f"compiled.{len(self.callees)}"
        self.callees[name] = (getattr(function, "literal_value", function), signature)
        result, *parameters = map(self.get_value_type, [signature.return_type, *signature.args])
        return builder.call(ir.Function(builder.module, ir.FunctionType(result, parameters), name), args)

    def get_function(self, function: object, signature: types.Signature) -> Callable[..., Any]:
        return lambda builder, args: self.compile_internal(builder, function, signature, args)


def size_of(llvm_type: Any) -> int | None:
    """In bytes, for the types that have no padding."""
    match llvm_type:
        case ir.IntType(width=8 | 16 | 32 | 64 as width):
            return int(width // 8)
        case ir.FloatType():
            return 4
        case ir.DoubleType() | ir.PointerType():
            return 8
        case ir.ArrayType() | ir.LiteralStructType() if len(set(map(str, llvm_type.elements))) == 1:
            size = size_of(llvm_type.elements[0])
            return size and size * len(llvm_type.elements)
    return None


class Body(NamedTuple):
    """An intrinsic's function. It takes a place for its result, and the arguments. It has no last `ret`."""

    context: Context
    builder: Builder
    result: Any


def build(signature: types.Signature, generate: Callable[..., Any]) -> Body:
    context = Context()
    parameters = [voidptr_t, *map(context.get_value_type, signature.args)]
    function = ir.Function(ir.Module(), ir.FunctionType(int32_t, parameters), "body")
    builder = Builder(function.append_basic_block("entry"))
    result = generate(context, builder, signature, function.args[1:])
    wanted = context.get_value_type(signature.return_type)
    if signature.return_type == types.none:
        result = context.get_dummy_value()
    if str(getattr(result, "type", None)) != str(wanted) and not _are_pointers(result, wanted):
        raise refusal(
            f"an intrinsic gives {getattr(result, 'type', result)} for the type {signature.return_type}",
            f"return a value of the LLVM type {wanted}",
        )
    return Body(context, builder, result)


def _are_pointers(result: Any, wanted: Any) -> bool:
    return isinstance(getattr(result, "type", None), ir.PointerType) and isinstance(wanted, ir.PointerType)
