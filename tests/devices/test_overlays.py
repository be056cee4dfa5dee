"""Method tables: overrides, device functions, externs and options."""

import functools
import inspect
import math
import operator

import anyjit
import numpy as np
import numpy.typing as npt
import pytest
from anyjit import DeviceOnlyError, device_context, njit, overlays, prange, types
from anyjit.overlays import MethodTable, audit, check_consistent, device_function, device_override, extern
from hardware import device_taking
from systems import LIBC


@pytest.fixture
def table():
    """A new table, laid over a device."""
    table = MethodTable("test", overlays.gpu)
    with device_context(device_taking("spirv"), overlay=table):
        yield table


@njit(parallel=True)
def in_kernel(function, x):
    for _ in prange(1):
        result = function(x)
    return result


@njit(parallel=True)
def in_serial_code(function, x):
    return function(x)


def test_an_override_applies_in_regions_on_its_devices(table):
    table.device_override(math.sin, consistent=False)(lambda x: x + 100)
    assert (in_kernel(math.sin, 0.0), in_serial_code(math.sin, 0.0)) == (100, 0)
    for elsewhere in ("host", "opencl"):
        with device_context(elsewhere):
            assert in_kernel(math.sin, 0.0) == 0


def test_the_first_table_wins_and_calls_start_again_from_the_top(table):
    def inner(x):
        return 1

    def outer(x):
        return 2

    device_override(inner)(lambda x: 10)
    device_override(inner, table=overlays.cuda)(lambda x: 20)
    device_override(outer, table=overlays.opencl)(lambda x: inner(x) + 1)
    assert in_kernel(outer, 0) == 11
    table.device_override(inner)(lambda x: 30)
    assert in_kernel(outer, 0) == 31
    overlays.host.device_override(outer)(lambda x: 40)
    assert (in_serial_code(outer, 0), outer(0)) == (40, 2)


def test_annotations_narrow_an_override(table):
    def which(x):
        return 0

    @table.device_override(which)
    def _(x: np.float32):
        return 1

    @table.device_override(which)
    def _(x: "np.floating | None"):
        return 2

    @table.device_override(which)
    def _(x: types.int64):
        return 3

    @table.device_override(which)
    def _(x: npt.NDArray[np.int8]):
        return 4

    @table.device_override(which)
    def _(x: "float64[:, :]"):  # noqa: F821
        return 5

    values = np.float32(1), np.float64(1), None, 1, np.ones(1, np.int8), np.ones((1, 1)), np.ones(1), 1.0
    assert [in_kernel(which, x) for x in values] == [1, 2, 2, 3, 4, 5, 0, 0]
    assert audit(table) == []


def test_a_ufuncs_override_applies_to_each_element(table):
    @table.device_override(np.maximum, consistent=False)
    @table.device_override(np.add, consistent=False)
    def _(a: np.float32, b: np.float32):
        return a - b

    both = njit(lambda a: (a + 1, np.maximum(a, 2)), parallel=True)
    assert np.array_equal(both(np.zeros(2, np.float32)), [[-1, -1], [-2, -2]])
    assert np.array_equal(both(np.zeros(2)), [[1, 1], [2, 2]])


def test_an_operator_can_be_overridden(table):
    @table.device_override(operator.mul, consistent=False)
    def _(a: float, b: float):
        return a + b

    assert in_kernel(lambda x: x * 3.0, 5.0) == 8


def test_a_call_on_arrays_is_looked_up_in_the_devices_stack(table):
    @table.device_function
    def weight(i):
        return i + 1

    @table.device_override(np.sum, consistent=False)
    def _(a):
        total = 0.0
        for i in prange(a.size):
            total += a[i] * weight(i)
        return total

    @table.device_override(np.prod, consistent=False)
    def _(a):
        return a[0] * weight(6)

    assert (in_serial_code(np.sum, np.ones(3)), in_serial_code(np.prod, np.ones(3))) == (6, 7)
    assert njit(lambda a: np.sum(a), parallel=False)(np.ones(3)) == 3


def test_a_device_function_is_a_stub_on_the_host(table):
    @device_function
    def lane(x: int, scale=2) -> int:
        """Its docstring."""
        return x * scale

    assert (lane.__name__, lane.__doc__) == ("lane", "Its docstring.")
    assert str(inspect.signature(lane)) == "(x: int, scale=2) -> int"
    sometimes = njit(lambda x: lane(x) if x else -1)
    assert (in_kernel(lane, 4), sometimes(0)) == (8, -1)
    for call in (lane, sometimes, njit(lane), functools.partial(in_serial_code, lane)):
        with pytest.raises(DeviceOnlyError, match="lane exists only on devices"):
            call(4)


def test_calls_on_constants_are_not_folded_with_the_host(table):
    answer = device_function(lambda x: x + 41)
    table.device_override(math.sqrt, consistent=False)(lambda x: -x)
    assert in_kernel(lambda _: (answer(1), math.sqrt(4.0)), 0) == (42, -4)


def test_classes_and_stacked_decorators(table):
    def doubled(function):
        @functools.wraps(function)
        def wrapper(*args):
            return 2 * function(*args)

        return wrapper

    @device_function(table=table)
    class Warp:
        SIZE = 32

        def plain(x):
            return x + Warp.SIZE

        @staticmethod
        @doubled
        def static(x):
            return Warp.plain(x)

        @classmethod
        def bound(cls, x):
            return cls.static(x) + 1

    @overlays.cuda.device_function
    @table.device_function
    @njit
    def compiled(x):
        return -x

    assert in_kernel(lambda x: (Warp.plain(x), Warp.static(x), Warp.bound(x), compiled(x)), 1) == (
        33,
        66,
        67,
        -1,
    )
    for stub in (Warp.plain, Warp.static, Warp.bound, compiled):
        with pytest.raises(DeviceOnlyError):
            stub(1)


def test_generated_definitions(table):
    @table.device_function(generated=True)
    def width(x):
        bits = x.bitwidth
        return lambda x: bits

    @table.device_override(abs, generated=True, consistent=False)
    def _(x):
        return (lambda x: 7) if x == np.int8 and isinstance(x, types.Integer) else None

    assert [in_kernel(width, x) for x in (np.int8(1), 1.0)] == [8, 64]
    assert [in_kernel(abs, x) for x in (np.int8(-1), -1)] == [7, 1]
    with pytest.raises(anyjit.TypingError, match=r"AttributeError.*bitwidth"):
        in_kernel(width, np.ones(1))


def test_adding_an_override_invalidates_only_what_it_affects(table):
    cosine, tangent = (njit(lambda a, f=f: f(a), parallel=True, cache=False) for f in (np.cos, np.tan))
    assert (cosine(np.zeros(1)), tangent(np.zeros(1))) == (1, 0)
    before = [program for _, program in tangent._programs.values()]
    table.device_override(np.cos, consistent=False)(lambda x: x + 5)
    assert (cosine(np.zeros(1)), tangent(np.zeros(1))) == (5, 0)
    assert [program for _, program in tangent._programs.values()] == before


def countdown(n):
    return 0 if n == 0 else countdown(n - 1)


def test_device_only_code_never_falls_back(table):
    lane = device_function(lambda x: x)
    with pytest.raises(anyjit.OffloadError, match="device-only"):
        in_kernel(lambda x: lane(x) + countdown(x), 1)
    table.device_override(math.cos)(lambda x: 1.0)
    with pytest.warns(anyjit.OffloadWarning):
        assert in_kernel(lambda x: math.cos(x) + countdown(x), 0) == 1


def test_externs(region):
    count_ones, group = extern("llvm.ctpop.i64", "int64(int64)"), extern("_Z12get_work_dimv", types.uint32())
    assert in_kernel(count_ones, 255) == 8
    if region.device.backend == "host":
        with pytest.raises(anyjit.TypingError, match=r"(?s)get_work_dim.*@device_function"):
            in_kernel(lambda _: group(), 0)
    elif region.device.backend == "cuda":
        warp_size = extern("llvm.nvvm.read.ptx.sreg.warpsize", types.int32())
        assert in_kernel(lambda _: warp_size(), 0) == 32
    elif region.device.backend == "hip":
        wavefront_size = extern("llvm.amdgcn.wavefrontsize", types.int32())
        assert in_kernel(lambda _: wavefront_size(), 0) in (32, 64)
    else:
        assert in_kernel(lambda _: group(), 0) == 3


@pytest.mark.parametrize("symbol", ["llvm.ctpop.f64", "llvm.aarch64.rbit", 'llvm.sqrt.nonsense" { ret'])
def test_a_wrong_extern_is_an_error_and_no_crash(symbol):
    wrong = extern(symbol, "float64(float64, int8)")
    with pytest.raises(anyjit.TypingError):
        njit(lambda x: wrong(x, 1))(1.0)


def test_registered_options_are_constants():
    overlays.register_option("test_width", 4)

    def helper():
        return (0,) * overlays.option("test_width")

    assert njit(lambda: helper())() == (0,) * 4
    assert njit(lambda: helper(), parallel={"test_width": 2})() == (0, 0)
    with pytest.raises(anyjit.TypingError, match="no option"):
        njit(lambda: overlays.option("nothing"))()


def test_audit_lists_what_is_shadowed():
    parent = MethodTable("parent")
    child = MethodTable("child", parent)

    def wide(x: np.floating):
        return x

    def narrow(x: np.float32):
        return x

    def other(x: int):
        return x

    for table, implementation in [
        (parent, narrow),
        (parent, other),
        (child, other),
        (child, wide),
        (child, wide),
    ]:
        table.device_override(np.sin)(implementation)
    assert audit(parent) == []
    found = [
        (each.override.table, each.override.implementation, each.by.implementation) for each in audit(child)
    ]
    assert found == [(child, wide, wide), (parent, other, other), (parent, narrow, wide)]
    for table in (overlays.base, overlays.host, overlays.opencl, overlays.cuda, overlays.amdgpu):
        assert not [each for each in audit(table) if each.override.is_library and each.by.is_library]


def test_check_consistent(table):
    table.device_override(np.square)(lambda x: x * x)
    table.device_override(np.exp)(lambda x: 1 + x)
    check_consistent(np.square, 3.0)
    check_consistent(np.square, np.arange(4))
    check_consistent(np.exp, 0.0)
    for argument in (1.0, np.ones(3)):
        with pytest.raises(anyjit.ConsistencyError, match="on the host, but"):
            check_consistent(np.exp, argument)


@pytest.mark.parametrize(
    ("symbol", "signature", "args", "expected"),
    [
        ("llvm.powi.f64.i32", "float64(float64, int32)", (1.5, 3), 3.375),
        ("llvm.powi.f32.i32", "float32(float32, int32)", (2.0, -2), 0.25),
        pytest.param(
            "llvm.exp10.f64",
            "float64(float64)",
            (2.0,),
            100,
            marks=pytest.mark.skipif(not hasattr(LIBC, "exp10"), reason="this C library has no exp10"),
        ),
        ("llvm.ldexp.f64.i32", "float64(float64, int32)", (3.0, 2), 12),
        ("llvm.lround.i64.f64", "int64(float64)", (2.5,), 3),
    ],
)
def test_an_intrinsic_that_becomes_a_library_call_runs_on_the_host(symbol, signature, args, expected):
    intrinsic = extern(symbol, signature)
    assert njit(lambda args: intrinsic(*args))(args) == expected
