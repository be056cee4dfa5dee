"""What travels to and from a device, by the counters, and arrays that stay there."""

import anyjit
import numpy as np
import pytest
from anyjit import DeviceArray, device_context, njit, prange, to_device
from hardware import device_taking
from oracle import compare


@njit(parallel=True)
def smooth(a, b, steps):
    for _ in range(steps):
        b[1:-1] = (a[:-2] + a[1:-1] + a[2:]) / 3
        a[1:-1] = (b[:-2] + b[1:-1] + b[2:]) / 3


@njit(parallel=True)
def scaled(a):
    return a * 2, a.sum()


def test_a_hundred_steps_move_each_array_once(opencl):
    a = np.random.default_rng(0).random(5000)
    compare(smooth, a, np.zeros_like(a), 100, ulps=4)
    assert opencl.kernel_launches == 200
    assert max(opencl.bytes_to_device, opencl.bytes_from_device) <= 2 * a.nbytes


def test_a_hundred_steps_move_no_device_array(opencl):
    a, b = np.random.default_rng(0).random(5000), np.zeros(5000)
    on_a, on_b = to_device(a), to_device(b)
    before = opencl.bytes_to_device
    smooth(on_a, on_b, 100)
    assert (opencl.kernel_launches, opencl.bytes_to_device, opencl.bytes_from_device) == (200, before, 0)
    smooth.py_func(a, b, 100)
    np.testing.assert_array_equal(on_a.to_host(), a)


def test_temporaries_never_visit_the_host(opencl):
    @njit(parallel=True)
    def spread(a):
        running = np.cumsum(a - a.mean())
        return np.abs(running[running > 0]).max()

    a = np.random.default_rng(0).random(100_000)
    compare(spread, a, ulps=1e6)
    assert opencl.bytes_to_device < a.nbytes * 1.05
    assert opencl.bytes_from_device < a.nbytes * 0.05


def test_the_host_moves_only_the_elements_it_touches(opencl):
    @njit(parallel=True)
    def poke(a):
        a += 1
        a[7] = a[9] * 10
        a += 1

    a = to_device(np.zeros(100_000))
    poke(a)
    assert opencl.bytes_to_device - a.nbytes <= 64
    assert opencl.bytes_from_device <= 64
    assert a.to_host()[6:10].tolist() == [2, 11, 2, 2]


def test_nested_pranges_are_one_launch(opencl):
    @njit(parallel=True)
    def table(out):
        for i in prange(out.shape[0]):
            for j in prange(out.shape[1]):
                out[i, j] = 100 * i + j

    compare(table, np.zeros((3, 70)))
    assert opencl.kernel_launches == 1


def test_device_arrays_give_device_arrays_and_decide_the_device():
    a = to_device(np.arange(6.0).reshape(2, 3), device_taking("spirv"))
    with device_context("host"):
        doubled, total = scaled(a)
    assert (type(doubled), doubled.device, doubled.shape, total) == (DeviceArray, a.device, (2, 3), 15)
    np.testing.assert_array_equal(doubled.to_host(), 2 * a.to_host())
    with pytest.raises((ValueError, anyjit.DeviceError), match="device"):
        smooth(a[0], to_device(np.zeros(3), device_taking("opencl-c")), 1)


@pytest.mark.parametrize(
    "index", [np.s_[1:], np.s_[::-1, 1::2], np.s_[2], np.s_[..., 0], np.s_[1, 2], np.s_[:0]]
)
def test_slices_are_views(opencl, index):
    host = np.arange(20, dtype=np.int32).reshape(4, 5)
    there = to_device(host)
    np.testing.assert_array_equal(np.asarray(there[index]), host[index], strict=True)
    there[index] = host[index] = -1
    np.testing.assert_array_equal(there.T.to_host(), host.T)


def test_overlapping_views_of_a_device_array(opencl):
    @njit(parallel=True)
    def add(target, source):
        target += source

    host = np.arange(1000.0)
    there = to_device(host)
    add(there[1:], there[:-1]), add.py_func(host[1:], host[:-1])
    np.testing.assert_array_equal(there.to_host(), host)


def test_serial_code_and_returned_views_see_the_devices_contents(opencl):
    @njit
    def bump(a):
        for i in range(len(a)):
            a[i] += i
        return a[2:]

    there = to_device(np.ones(5))
    tail = bump(there)
    tail[0] = 9
    assert there.to_host().tolist() == [1, 2, 9, 4, 5]


def test_running_out_of_device_memory_loses_nothing(opencl):
    @njit(parallel=True)
    def greedy(a, n):
        a += 1
        big = np.empty(n, np.uint8)
        for i in prange(n):
            big[i] = a[i % 4]
        return big[n // 2]

    a = np.zeros(4)
    with pytest.raises(MemoryError):
        greedy(a, opencl.device.largest_allocation + 4096)
    assert a.tolist() == [1] * 4
    assert greedy(a, 8) == 2


def test_dlpack_reaches_the_host_by_a_copy(opencl):
    there = to_device(np.arange(5.0))
    is_cuda = opencl.device.backend == "cuda"
    assert there.__dlpack_device__()[0] == {"cuda": 2, "opencl": 4}.get(opencl.device.backend, 12)
    assert np.from_dlpack(there, device="cpu").tolist() == [0, 1, 2, 3, 4]
    assert anyjit.from_dlpack(np.arange(3)).to_host().tolist() == [0, 1, 2]
    assert hasattr(there, "__cuda_array_interface__") == is_cuda


def test_sorting_falls_back_with_its_reason():
    ordered = njit(lambda a: np.sort(a * 2), parallel=True)
    with device_context(device_taking("spirv")) as context, pytest.warns(anyjit.OffloadWarning, match="sort"):
        compare(ordered, np.random.default_rng(0).random(100))
    assert context.fallbacks == 1
