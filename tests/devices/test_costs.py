"""What a device's work costs: its memory and times, work that is too small, and missing float64."""

import math

import anyjit
import numpy as np
import pytest
from anyjit import device_context, njit, prange, to_device
from anyjit.overlays import MethodTable
from hardware import device_named, device_taking, device_under_test, lacking
from oracle import check


def test_a_device_reports_its_memory(opencl):
    device, size = opencl.device, 1 << 22
    device.free_unused_memory()
    there = to_device(np.ones(size, np.uint8), device)
    assert device.pooled_memory() == 0 and 0 < device.available_memory() <= device.total_memory - size
    del there
    assert device.pooled_memory() == size
    device.free_unused_memory()
    assert device.pooled_memory() == 0
    host = anyjit.devices()[0]
    assert host.pooled_memory() == 0 < host.available_memory() < host.total_memory


def test_kernels_and_copies_are_timed_by_line(opencl):
    @njit
    def twice(a, b):
        for _ in range(2):
            a += 1
            b[:] = a[::-1]

    a, b, first = np.zeros(100), np.zeros(100), twice.py_func.__code__.co_firstlineno
    with device_context(opencl.device, strict=True, profile=True) as context:
        twice(a, b), twice(a, b)
    found = {(each.line - first, each.activity): (each.calls, each.bytes) for each in context.timings}
    assert found == {
        (3, "upload"): (2, 1600),
        (3, "kernel"): (4, 0),
        (4, "kernel"): (4, 0),
        (4, "download"): (4, 3200),
    }
    assert all(each.file == __file__ and f"{__file__}:{each.line}" in str(each) for each in context.timings)
    with pytest.raises(ValueError, match="profile=True"):
        _ = opencl.timings


def springs(positions, steps):
    energy = 0.0
    for _ in range(steps):
        for i in range(len(positions) - 1):
            gap = positions[i + 1] - positions[i]
            positions[i] += gap // 4
            energy += np.sum(gap * gap)
    return energy


def launches_of(function, *args, **context_options):
    with device_context(device_under_test(), **context_options) as context:
        check(function, *args)
    assert context.fallbacks == 0
    return context.kernel_launches


@pytest.mark.device
def test_a_loop_of_tiny_operations_stays_on_the_host():
    def points(count, width):
        return np.arange(count * width).reshape(count, width) % 7 * 1.0

    assert launches_of(springs, points(20, 3), 2) == 0
    assert launches_of(springs, points(20, 3), 2, strict=True) >= 2 * 19
    assert launches_of(springs, points(3, 300_000), 2) >= 2 * 2


def count_rows(starts, labels, counts):
    for row in range(len(starts) - 1):
        np.add.at(counts, labels[starts[row] : starts[row + 1]], 1)


@pytest.mark.device
def test_scatters_whose_sizes_depend_on_data_stay_while_they_are_tiny():
    labels, counts = np.arange(400_000) % 5, np.zeros(5, int)
    assert launches_of(count_rows, np.arange(0, 90, 3), labels, counts) == 0
    assert 0 < launches_of(count_rows, np.r_[0:90:3, len(labels)], labels, counts) < 9


def eliminate(a, steps):
    for k in range(steps):
        a[k + 1 :, k] /= 1024
        a[k + 1 :, k + 1 :] -= np.outer(a[k + 1 :, k], a[k, k + 1 :])


@pytest.mark.device
def test_small_regions_between_large_ones_do_not_bring_their_array_back():
    a = np.ones((300, 300))
    with anyjit.device_context(device_under_test()) as context:
        check(eliminate, a, 20, parallel=True)
    assert 0 < context.bytes_from_device < 2 * a.nbytes


@pytest.mark.parametrize(("dtype", "values"), [("f4", np.arange(60)), ("i4", np.arange(60) << 28)])
def test_a_scatter_of_a_wider_type_is_a_kernel(opencl, dtype, values):
    check(lambda a, at, b: np.add.at(a, at, b), np.ones(7, dtype), np.arange(60) % 7, values)
    assert opencl.kernel_launches > 0


@pytest.mark.device
def test_tiny_work_goes_to_the_device_if_it_must():
    def with_prange(a):
        for _ in range(20):
            for i in prange(len(a)):
                a[i] += 1

    def with_override(a):
        for _ in range(20):
            a += np.cbrt(a)

    assert launches_of(with_prange, np.zeros(3)) == 20
    table = MethodTable("another root")
    table.device_override(np.cbrt, consistent=False)(lambda x: 1.0)
    a = np.zeros(3)
    with device_context(device_under_test(), overlay=table):
        njit(with_override)(a)
    assert a.tolist() == [20] * 3


def chase(links, places, visits, last, steps):
    for step in range(steps):
        visits += 1
        for i in prange(len(places)):
            places[i] = links[places[i]]
        if step == steps - 2:
            last[:] = 7
        visits += 10


@pytest.mark.parametrize("failing_step", [0, 3, 70, 500])
def test_nothing_is_stored_after_a_failure_that_the_host_hears_of_late(opencl, failing_step):
    for device in (opencl.device, device_named("spirv-as-gpu")):
        with device_context(device, strict=True):
            check(chase, np.arange(1, failing_step + 1), np.zeros(1, int), np.zeros(9), np.ones(9), 100)


@pytest.fixture
def without_float64():
    modest = lacking(device_taking("opencl-c"), "has_float64", "has_atomics64")
    with device_context(modest, strict=True):
        yield


def test_pythons_floats_are_single_precision_under_fastmath(without_float64):
    def fade(a, rate):
        total = 0.0
        for i in prange(len(a)):
            a[i] = math.sqrt(a[i]) * math.exp(-rate * i / len(a)) + i / len(a)
            total += i / 4
        return total

    ours, theirs = np.arange(999, dtype=np.float32), np.arange(999, dtype=np.float32)
    assert njit(fade, fastmath=True)(ours, 0.5) == fade(theirs, 0.5)
    np.testing.assert_allclose(ours, theirs, rtol=1e-6)
    with pytest.raises(anyjit.OffloadError, match="float64"):
        njit(fade)(ours, 0.5)


def test_single_precision_draws_are_those_of_the_host_cut_short(without_float64):
    @njit(parallel=True, fastmath=True)
    def draws(a):
        np.random.seed(1)
        for i in prange(len(a)):
            a[i] = np.random.random()
        return a

    on_device = draws(np.empty(999, np.float32))
    with device_context("host"):
        assert (on_device == np.floor(draws(np.empty(999)) * 2**24) / 2**24).all()


def test_what_needs_float64_is_not_narrowed(without_float64):
    def shrink(a):
        for i in prange(len(a)):
            a[i] = i * 1e300 / (i * 1e299 + 1)

    for function, a in (
        (shrink, np.ones(9, np.float32)),
        (lambda a: a + 1, np.ones(9)),
        (lambda a: a > 16777216.5, np.array([16777217])),
    ):
        with pytest.raises(anyjit.OffloadError, match="float64"):
            njit(function, fastmath=True)(a)
