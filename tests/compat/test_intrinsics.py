"""Functions that are written with llvmlite's builder."""

import numpy as np
import pytest
from anyjit import TypingError, carray, njit, types
from anyjit.compat.intrinsics import cgutils
from anyjit.extending import intrinsic, overload
from llvmlite import ir

INTEGERS = "add sub mul and_ or_ xor udiv sdiv urem srem".split()
RELATIONS = ("<", "<=", "==", "!=", ">", ">=")


def keep_from_translation(builder):
    block = builder.append_basic_block()
    builder.branch(block)
    builder.position_at_end(block)


def arithmetic(integer, real, is_apart):
    def results(context, builder, signature, args):
        a, b, x, y = args
        if is_apart:
            keep_from_translation(builder)
        count, wide = builder.and_(b, b.type(7)), ir.IntType(64)
        whole = [getattr(builder, name)(a, b) for name in INTEGERS]
        whole += [shift(a, count) for shift in (builder.shl, builder.lshr, builder.ashr)]
        whole += [builder.ctpop(a), builder.ctlz(a, cgutils.false_bit), builder.cttz(a, cgutils.false_bit)]
        tests = [test(op, a, b) for test in (builder.icmp_signed, builder.icmp_unsigned) for op in RELATIONS]
        for test in builder.fcmp_ordered, builder.fcmp_unordered:
            tests += [test(op, x, y) for op in RELATIONS]
        whole = [extend(each, wide) for each in whole + tests for extend in (builder.sext, builder.zext)]
        reals = [each(x, y) for each in (builder.fadd, builder.fsub, builder.fmul, builder.fdiv)]
        reals += [builder.fneg(x), builder.uitofp(a, x.type), builder.sitofp(a, x.type), x.type(0.1)]
        reals.append(builder.select(tests[0], x, y))
        parts = [cgutils.pack_array(builder, whole), cgutils.pack_array(builder, reals)]
        return context.make_tuple(builder, signature.return_type, parts)

    result = types.Tuple([types.UniTuple(types.int64, 80), types.UniTuple(real, 9)])
    made = intrinsic(lambda context, *args: (result(integer, integer, real, real), results))
    return njit(lambda a, b, x, y: made(a, b, x, y))


@pytest.mark.parametrize(("integer", "real"), [(types.uint8, types.float32), (types.int64, types.float64)])
def test_translated_arithmetic_is_llvms(integer, real):
    translated, apart = arithmetic(integer, real, False), arithmetic(integer, real, True)
    for args in [(-100, 3, 1.5, 0.0), (0, -7, np.nan, 2.0), (2**62 + 88, 2**40 + 88, 0.3, 0.3)]:
        assert repr(translated(*args)) == repr(apart(*args))
    assert translated(200, 100, 1.0, 2.0)[0][1] == integer.dtype.type(np.int64(300))


@pytest.mark.parametrize("is_apart", [False, True])
def test_loops_branches_memory_and_errors(is_apart):
    @intrinsic
    def double_row(typing, array, row):
        def generate(context, builder, signature, args):
            if is_apart:
                keep_from_translation(builder)
            fields = context.make_array(array)(context, builder, args[0])
            total = cgutils.alloca_once_value(builder, context.get_constant(array.dtype, 0))
            with cgutils.for_range(builder, builder.extract_value(fields.shape, 1)) as loop:
                at = cgutils.get_item_pointer(context, builder, array, fields, [args[1], loop.index], True)
                item = builder.load(at)
                with builder.if_then(builder.icmp_signed("<", item, item.type(0))):
                    context.call_conv.return_user_exc(builder, ValueError, ("negative",))
                builder.store(builder.add(item, item), at)
                builder.store(builder.add(builder.load(total), item), total)
            return builder.load(total)

        return array.dtype(array, types.intp), generate

    f, a = njit(lambda a, row: double_row(a, row=row)), np.arange(12, dtype=np.int32).reshape(2, 6)
    assert f(a[:, ::-2], -1) == 7 + 9 + 11
    assert a.tolist() == [[0, 1, 2, 3, 4, 5], [6, 14, 8, 18, 10, 22]]
    with pytest.raises(ValueError, match="negative"):
        f(-a, 0)


def test_pointers_pass_between_intrinsics():
    @intrinsic
    def boxed(typing, x):
        return types.CPointer(x)(x), lambda context, builder, _, args: cgutils.alloca_once_value(
            builder, args[0]
        )

    @intrinsic
    def unboxed(typing, pointer):
        return pointer.dtype(pointer), lambda context, builder, _, args: builder.load(args[0])

    @intrinsic
    def as_pointer(typing, x):
        return types.voidptr(x), lambda context, builder, _, args: builder.inttoptr(
            args[0], cgutils.voidptr_t
        )

    a = np.array([3.0, 4.0])
    f = njit(
        lambda a, at: (unboxed(boxed(a[1] * 1j)), unboxed(a.ctypes), carray(as_pointer(at), 2, a.dtype)[1])
    )
    assert f(a, a.ctypes.data) == (4j, 3, 4)


def test_it_makes_arrays_and_calls_compiled_code():
    @intrinsic(prefer_literal=True)
    def filled(typing, fill, count):
        vector = types.float64[::1]

        def generate(context, builder, signature, args):
            made = cgutils._empty_nd_impl(context, builder, vector, [cgutils.intp_t(count.literal_value)])
            context.get_function(fill, typing.resolve_function_type(fill, [vector], {}))(
                builder, [made._getvalue()]
            )
            return made._getvalue()

        return vector(fill, count), generate

    fill = njit(lambda a: a.fill(2.5))
    assert njit(lambda: filled(fill, 3))().tolist() == [2.5] * 3


def calling(symbol):
    def generate(context, builder, signature, args):
        function_type = ir.FunctionType(args[0].type, [args[0].type])
        return builder.call(cgutils.get_or_insert_function(builder.module, function_type, symbol), args)

    made = intrinsic(lambda typing, x: (x(x), generate) if isinstance(x, types.Integer) else None)
    return njit(lambda x: made(x))


def test_it_calls_c_and_bad_code_is_refused():
    assert calling("labs")(-5) == 5
    for symbol, arg, message in [
        ("no_such_symbol", 1, "not in this process"),
        ("llvm.no.such.intrinsic", 1, "LLVM refused"),
        ("llvm.amdgcn.s.wqm.i64", 1, "LLVM refused"),
        ("labs", 1.0, r"does not take \(float64\)"),
    ]:
        with pytest.raises(TypingError, match=message):
            calling(symbol)(arg)


def test_an_overload_gets_literals_if_it_needs_them():
    def repeated(x, count, is_negated):
        raise NotImplementedError

    @overload(repeated)
    def choose(x, count, is_negated):
        factor = count.literal_value * (-1 if is_negated.literal_value else 1)
        return lambda x, count, is_negated: x * factor

    assert njit(lambda x: (repeated(x, -3, False), repeated(x, 2**40, is_negated=True)))(2) == (-6, -(2**41))
    with pytest.raises(TypingError, match="literal_value"):
        njit(lambda x: repeated(x, x, False))(2)
