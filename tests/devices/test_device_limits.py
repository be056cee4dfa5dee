"""Kernels near a device's limits, and arithmetic on devices that lack something."""

import struct
import threading

import anyjit
import numpy as np
import pytest
from anyjit import device_context, gpu, njit, prange
from hardware import lacking
from oracle import check


@pytest.mark.parametrize("dtype", [np.float32, np.complex64, np.float64])
def test_long_sums_keep_pairwise_accuracy(opencl, dtype):
    def sums(a):
        return a.sum(), a.mean(), a.reshape(2, -1).sum(axis=1)[0]

    a = np.full(4_000_000, 0.1 + 0.3j if dtype is np.complex64 else 0.1, dtype)
    device = opencl.device if dtype is np.float64 else lacking(opencl.device, "has_float64")
    with device_context(device, strict=True):
        results = njit(sums, parallel=True)(a)
    for actual, count in zip(results, (a.size, 1, a.size // 2)):
        assert abs(actual / (a[0].item() * count) - 1) < 4 * np.finfo(dtype).eps


def test_compensated_sums_overflow_as_plain_ones_do(opencl):
    with device_context(lacking(opencl.device, "has_float64"), strict=True):
        for terms in ([1, np.inf], [np.inf, -np.inf], [np.nan, 1], [3e38, 3e38], [-0.0, -0.0]):
            check(lambda a: a.sum(), np.repeat(np.float32(terms), 500), parallel=True)


def test_float32_division_and_roots_are_corrected_where_a_device_needs_it(opencl):
    def work(a, b):
        return a / b, np.sqrt(a)

    bits = np.random.default_rng(0).integers(0, 1 << 32, (2, 100_000), np.uint32)
    edges = np.float32([0, -0.0, 1, 3, np.inf, -np.inf, np.nan, 1e-45, 3.4e38])
    a, b = np.hstack([bits.view(np.float32), np.reshape(np.meshgrid(edges, edges), (2, -1))])
    for device in opencl.device, lacking(opencl.device, "rounds_float32"):
        with device_context(device, strict=True), np.errstate(all="ignore"):
            check(work, a, b, parallel=True)


def test_float32_arithmetic_stays_off_a_device_that_flushes_subnormals(opencl):
    tiny = np.full(100_000, 1e-39, np.float32)

    def halve(a):
        for i in prange(a.size):
            a[i] /= 2

    def reverse(a, out):
        for i in prange(a.size):
            out[i] = a[-1 - i]

    with device_context(lacking(opencl.device, "has_subnormals32")) as context:
        with pytest.warns(anyjit.OffloadWarning, match="subnormal"):
            check(halve, tiny)
        assert (context.kernel_launches, context.fallbacks) == (0, 1)
        check(reverse, tiny, np.zeros_like(tiny))
        check(halve, np.ones_like(tiny), fastmath=True)
        assert (context.kernel_launches, context.fallbacks) == (2, 1)


def test_atomic_additions_keep_subnormals(opencl):
    def scatter(at, weights):
        totals = np.zeros(3, np.float32)
        np.add.at(totals, at, weights)
        return totals

    check(scatter, np.arange(300) % 3, np.tile(np.float32([1e-41, 0, 1]), 100), parallel=True)


def instructions(binary):
    words = struct.unpack(f"<{len(binary) // 4}I", binary)[5:]
    while words:
        yield words[0] & 0xFFFF, words[1 : words[0] >> 16]
        words = words[words[0] >> 16 :]


@pytest.mark.parametrize("dtype", [np.int32, np.int64, np.float32, np.float64])
def test_spirv_atomics_have_the_scope_of_their_memory(dtype):
    @anyjit.kernel
    def count(a):
        shared = gpu.local_array(1, a.dtype)
        gpu.atomic_add(shared, 0, 1)
        gpu.atomic_add(a, gpu.group_id(0), gpu.atomic_max(a, 0, shared[0]))

    pointer_type, constant, null, access_chains, atomics = 32, 43, 46, (65, 66, 67, 70), range(227, 243)
    device, workgroup, local_memory, global_memory = 1, 2, 4, 5
    spaces, values, scopes = {}, {}, set()
    for op, operands in instructions(count.inspect(np.zeros(1, dtype), target="spirv", stage="binary")):
        if op == pointer_type:
            spaces[operands[0]] = operands[1]
        elif op in access_chains:
            spaces[operands[1]] = spaces[operands[0]]
        elif op in (constant, null):
            values[operands[1]] = operands[2] if op == constant else 0
        elif op in atomics:
            scopes.add((spaces[operands[2]], values[operands[3]]))
    assert scopes == {(global_memory, device), (local_memory, workgroup)}


@pytest.mark.parametrize("target", ["cuda:sm_90", "amdgpu:gfx90a"])
def test_a_cast_that_overflows_is_no_poison(target):
    def is_small(a):
        return (np.abs(a) + np.float32(1e30)).astype(np.int32) // 3

    assert "freeze" in njit(is_small, parallel=True).inspect(
        np.ones(2, np.float32), target=target, stage="llvm"
    )


def test_more_scalars_than_a_kernel_takes_as_parameters(opencl):
    def polynomial(x, coefficients):
        out = np.empty_like(x)
        for i in prange(len(x)):
            total = 0.0
            for coefficient in coefficients:
                total = total * x[i] + coefficient
            out[i] = total
        return out

    coefficients = tuple(kind(at % 7 - 3) for at in range(140) for kind in (float, np.float32, np.int8, bool))
    check(polynomial, np.linspace(-1, 1, 9), coefficients, parallel=True)


def on_a_small_stack(action):
    results, usual = [], threading.stack_size(128 << 10)
    try:
        thread = threading.Thread(target=lambda: results.append(action()))
        thread.start()
    finally:
        threading.stack_size(usual)
    thread.join()
    return results[0]


@pytest.mark.parametrize("has_barrier", [False, True])
def test_large_private_arrays_overrun_no_stack(region, has_barrier):
    @anyjit.kernel
    def work(a):
        me = gpu.global_id(0)
        first, second = gpu.private_array(6000, np.float64), gpu.private_array(6000, np.float64)
        third = gpu.private_array(6000, np.float64)
        for i in range(6000):
            first[i], second[i], third[i] = i, 2 * i, me
        if has_barrier:
            gpu.barrier()
        a[me] = first[int(a[me])] + second[int(a[me])] + third[int(a[me])]

    def launch(group):
        a = np.full(256, 5.0)
        with device_context(region.device):
            try:
                work[256, group](a)
            except anyjit.DeviceError as error:
                return "too large" in str(error)
        return a.tolist()

    expected = (15 + np.arange(256)).tolist()
    assert on_a_small_stack(lambda: launch(4)) == expected
    is_refused = has_barrier and region.device.backend == "opencl" and region.device.type == "cpu"
    assert on_a_small_stack(lambda: launch(256)) == (is_refused or expected)


def test_many_small_arrays_overrun_no_stack():
    def work(at):
        arrays = [np.empty(64) for _ in (0,) * 400]
        for each in arrays:
            each[at] = at
        total = 0.0
        for each in arrays:
            total += each[at % 32]
        return total

    assert on_a_small_stack(lambda: njit(work)(3)) == 1200
