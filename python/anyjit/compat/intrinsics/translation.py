"""An intrinsic's LLVM function as the library's Python, which the passes then see through.

Tuples, complex numbers and arrays are taken apart into lists here, and a pointer is an array and an
offset, so that the compiler still knows which memory each load and store touches.
"""

from __future__ import annotations

from types import FunctionType
from typing import Any, NamedTuple

from llvmlite import ir

from anyjit import types
from anyjit.compat.intrinsics import calls, operations
from anyjit.compat.intrinsics.context import Body, size_of
from anyjit.compat.intrinsics.operations import ZERO, Scalar, Untranslatable, dtype_of

__all__ = ["Untranslatable", "translate"]


class Address(NamedTuple):
    """So many bytes from an array's first element, or with no array from 0."""

    array: str | None
    offset: Scalar


class Opaque(NamedTuple):
    """A value that the intrinsic can only pass on."""

    text: str


class WholeArray(list[Any]):
    """The fields of an array, none of which has been changed."""


_NULL = Address(None, ZERO)


def translate(body: Body, call: calls.Call) -> FunctionType:
    translator = _Translator(body, call)
    function = body.builder.function
    for parameter, given, declared in zip(function.args[1:], call.arguments, call.signature.args):
        is_array = given.is_array_pointer
        value = Address(given.text, ZERO) if is_array else translator.taken_apart(given.text, declared)
        translator.values[id(parameter)] = value
    translator.blocks(function.entry_basic_block, None)
    return call.function(translator.lines)


def _expect(value: Any, cls: type) -> Any:
    if not isinstance(value, cls):
        raise Untranslatable("this use of a pointer")
    return value


def _part_size(number: Any) -> int:
    """What `p.restride` counts in."""
    return int(number.dtype.itemsize) // (2 if isinstance(number, types.Complex) else 1)


def _tuple_text(items: Any) -> str:
    return f"({''.join(f'{item}, ' for item in items)})"


class _Translator:
    def __init__(self, body: Body, call: calls.Call) -> None:
        self.body, self.call = body, call
        self.lines: list[str] = []
        # By each instruction's id, for those that every path to here has run.
        self.values: dict[int, Any] = {}
        self._depth = 0

    def line(self, text: str) -> None:
        self.lines.append("    " * self._depth + text)

    def variable(self, text: str) -> str:
        name = f"_v{len(self.lines)}"
        self.line(f"{name} = {text}")
        return name

    def taken_apart(self, text: str, described: Any) -> Any:
        match described:
            case types.Complex():
                whole = self.variable(f"p.cast({text}, {calls.dtype_text(described)})")
                return [Scalar(f"{whole}.real"), Scalar(f"{whole}.imag")]
            case types.Number():
                dtype = dtype_of(self.body.context.get_value_type(described))
                return Scalar(
                    self.variable(f"p.cast(p.cast({text}, {calls.dtype_text(described)}), {dtype})")
                )
            case types.CPointer():
                return Address(None, self.taken_apart(text, types.intp))
            case types.Tuple():
                return [self.taken_apart(f"{text}[{at}]", item) for at, item in enumerate(described.types)]
            case types.Array():
                axes, unit = range(described.ndim), _part_size(described.dtype)
                shape = [Scalar(f"p.cast({text}.shape[{at}], _int64)") for at in axes]
                strides = [Scalar(f"p.cast(p.strides({text})[{at}], _int64)", unit) for at in axes]
                itemsize = operations.constant(ir.IntType(64), described.dtype.dtype.itemsize)
                count, owner = Scalar(f"p.cast({text}.size, _int64)"), Opaque("None")
                return WholeArray([owner, owner, count, itemsize, Address(text, ZERO), shape, strides])
        return Opaque(text)

    def put_together(self, value: Any, described: Any) -> str:
        match described:
            case types.Complex():
                return f"p.make_complex({value[0]}, {value[1]})"
            case types.Number():
                return f"p.cast({_expect(value, Scalar)}, {calls.dtype_text(described)})"
            case types.CPointer() if _expect(value, Address).array is None:
                return calls.pointer_text(str(value.offset), described)
            case types.CPointer():
                target = described.dtype if isinstance(described.dtype, types.Number) else types.uint8
                start, dtype = value.offset.over(_part_size(target)), calls.dtype_text(target)
                return f"ArrayPointer(p.restride({value.array}, {start}, (1,), None, {dtype}))"
            case types.Tuple():
                return _tuple_text(map(self.put_together, value, described.types))
            case types.Array():
                return self._array_text(value, described)
            case types.NoneType():
                return "None"
            case types.DType():
                return calls.dtype_text(described.dtype)
            case types.Literal() if not isinstance(value, Opaque):
                return self.call.name_for(described.literal_value)
        return str(_expect(value, Opaque).text)

    def _array_text(self, fields: list[Any], described: types.Array) -> str:
        *_, data, shape, strides = fields
        if _expect(data, Address).array is None:
            raise Untranslatable("an array at a raw address")
        if isinstance(fields, WholeArray):
            return str(data.array)
        unit, dtype = _part_size(described.dtype), f"{calls.dtype_text(described.dtype)}"
        extents = _tuple_text(f"p.index({extent})" for extent in shape)
        steps = _tuple_text(f"p.index({stride.over(unit)})" for stride in strides) if strides else None
        return f"p.restride({data.array}, p.index({data.offset.over(unit)}), {extents}, {steps}, {dtype})"

    def value(self, operand: Any) -> Any:
        if isinstance(operand, ir.Constant):
            return self._constant(operand.type, operand.constant)
        if id(operand) not in self.values:
            raise Untranslatable("a global, or a value that only some paths have")
        return self.values[id(operand)]

    def _constant(self, llvm_type: Any, given: Any) -> Any:
        if isinstance(given, ir.Value):
            return self.value(given)
        is_zero = given is None or given is ir.Undefined
        if isinstance(llvm_type, ir.ArrayType | ir.LiteralStructType):
            items = [None] * len(llvm_type.elements) if is_zero else given
            return list(map(self._constant, llvm_type.elements, items))
        if is_zero and isinstance(llvm_type, ir.PointerType):
            return _NULL
        return operations.constant(llvm_type, 0 if is_zero else given)

    def blocks(self, block: Any, end: Any) -> None:
        """Translates from a block up to another, or to the function's end."""
        builder = self.body.builder
        while block is not end:
            for instruction in block.instructions:
                if instruction is not block.terminator:
                    self.values[id(instruction)] = self._instruction(instruction)
            match block.terminator:
                case None if block is builder.block and end is None:
                    result = self.value(self.body.result)
                    return self.line(f"return {self.put_together(result, self.call.signature.return_type)}")
                case ir.Ret(return_value=ir.Constant(constant=int(number))) if number > 0:
                    return self.line(self.call.raising(*self.body.context.errors[number - 1]))
                case ir.ConditionalBranch(operands=[condition, then, otherwise]) if block in builder.joins:
                    block = builder.joins[block]
                    self._nested(f"if {self.value(condition)}:", then, block)
                    self._nested("else:", otherwise, block)
                case ir.Branch(operands=[target]) if target is end:
                    return None
                case ir.Branch(operands=[target]) if target in builder.loops:
                    # Each is entered once, so a `continue` from within an `if` is not taken for another loop.
                    index, start, stop, first, block = builder.loops.pop(target)
                    name = f"_i{len(self.lines)}"
                    self.values[id(index)] = Scalar(f"p.cast({name}, {dtype_of(index.type)})")
                    self._nested(
                        f"for {name} in range({self.value(start)}, {self.value(stop)}):", first, target
                    )
                    del self.values[id(index)]
                case _:
                    raise Untranslatable("a branch of its own")

    def _nested(self, header: str, block: Any, end: Any) -> None:
        outer = dict(self.values)
        self.line(header)
        self._depth += 1
        self.line("pass")
        self.blocks(block, end)
        self._depth -= 1
        self.values = outer

    def _instruction(self, instruction: Any) -> Any:
        if isinstance(instruction, ir.CallInstr):
            return self._call(instruction)
        operands = list(map(self.value, instruction.operands))
        match instruction, operands:
            case ir.ExtractValue(indices=indices), [found]:
                for at in indices:
                    found = found[at]
                return found
            case ir.InsertValue(indices=indices), [whole, item]:
                return _replaced(whole, list(indices), item)
            case ir.AllocaInstr(), _:
                return self._allocate(instruction.allocated_type, operands)
            case ir.GEPInstr(), [Address() as address, *indices]:
                return self._moved(instruction, address, indices)
            case ir.LoadInstr(), [Address() as address]:
                return self._load(address, instruction.type)
            case ir.StoreInstr(), [value, Address() as address]:
                return self._store(address, instruction.operands[0].type, value)
            case ir.CastInstr(opname="bitcast" | "inttoptr"), [Address() as address] if isinstance(
                instruction.type, ir.PointerType
            ):
                return address
            case ir.CastInstr(opname="inttoptr"), [address] if size_of(instruction.operands[0].type) == 8:
                return Address(None, _expect(address, Scalar))
            case ir.CastInstr(opname="ptrtoint"), [Address(None, offset)] if size_of(instruction.type) == 8:
                return offset
        return self._computed(instruction, operands)

    def _computed(self, instruction: Any, operands: list[Any]) -> Scalar:
        if isinstance(instruction, ir.PhiInstr) or not (operands or isinstance(instruction, ir.CallInstr)):
            raise Untranslatable(f"`{instruction.opname}`")
        result = operations.computed(instruction, [_expect(each, Scalar) for each in operands])
        return Scalar(self.variable(result.text), result.factor)

    def _call(self, instruction: Any) -> Any:
        if not isinstance(instruction.callee, ir.Function):
            raise Untranslatable("a call of an address or of assembly")
        symbol = instruction.callee.name
        if symbol.startswith(("llvm.prefetch", "llvm.assume")):
            # These are only hints.
            return None
        operands = list(map(self.value, instruction.args))
        if symbol not in self.body.context.callees:
            return self._computed(instruction, operands)
        function, signature = self.body.context.callees[symbol]
        args = ", ".join(map(self.put_together, operands, signature.args))
        result = self.variable(f"{self.call.name_for(function)}({args})")
        if isinstance(signature.return_type, types.CPointer):
            raise Untranslatable("a callee that gives a pointer")
        return self.taken_apart(result, signature.return_type)

    def _allocate(self, llvm_type: Any, counts: list[Any]) -> Address:
        element = llvm_type
        while isinstance(element, ir.ArrayType | ir.LiteralStructType) and size_of(element):
            element = element.elements[0]
        length = f"{_size(llvm_type) // _size(element)} * {counts[0] if counts else 1}"
        return Address(self.variable(f"p.alloc((p.index({length}),), {dtype_of(element)})"), ZERO)

    def _moved(self, instruction: Any, address: Address, indices: list[Any]) -> Address:
        offset = address.offset
        element = instruction.source_etype or instruction.pointer.type.pointee
        for at, index in enumerate(indices):
            element = element.elements[0] if at else element
            wide = Scalar(f"p.cast({_expect(index, Scalar).text}, _int64)", index.factor)
            size = operations.constant(ir.IntType(64), _size(element))
            offset = operations.added(offset, operations.multiplied(wide, size))
        return Address(address.array, Scalar(self.variable(offset.text), offset.factor))

    def _load(self, address: Address, llvm_type: Any) -> Any:
        if isinstance(llvm_type, ir.ArrayType | ir.LiteralStructType):
            return [self._load(*part) for part in _parts(address, llvm_type)]
        return Scalar(self.variable(f"p.read({_element(address, llvm_type)}, ())"))

    def _store(self, address: Address, llvm_type: Any, value: Any) -> None:
        if isinstance(llvm_type, ir.ArrayType | ir.LiteralStructType):
            for part, item in zip(_parts(address, llvm_type), value):
                self._store(*part, item)
            return
        element = self.variable(_element(address, llvm_type))
        self.line(f'p.check_writable({element}, "an intrinsic stores to an array that is read-only")')
        self.line(f"p.write({element}, (), {_expect(value, Scalar)})")


def _size(llvm_type: Any) -> int:
    if (size := size_of(llvm_type)) is None:
        raise Untranslatable(f"memory of the type {llvm_type}")
    return size


def _replaced(whole: list[Any], path: list[int], item: Any) -> Any:
    if not path:
        return item
    return [_replaced(old, path[1:], item) if at == path[0] else old for at, old in enumerate(whole)]


def _parts(address: Address, llvm_type: Any) -> list[tuple[Address, Any]]:
    step = _size(llvm_type) // len(llvm_type.elements)
    starts = [operations.constant(ir.IntType(64), at * step) for at in range(len(llvm_type.elements))]
    offsets = [operations.added(address.offset, start) for start in starts]
    return [(Address(address.array, offset), llvm_type.elements[0]) for offset in offsets]


def _element(address: Address, llvm_type: Any) -> str:
    """The array of no axes at an address."""
    size, dtype = _size(llvm_type), f"{dtype_of(llvm_type)}"
    if address.array is None:
        return f"p.borrow(p.index({address.offset}), (), {dtype})"
    return f"p.restride({address.array}, p.index({address.offset.over(size)}), (), None, {dtype})"
