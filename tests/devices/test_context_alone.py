"""A function whose decorator does not mention `parallel` has regions on a device, and only there."""

import pickle

import anyjit
import numpy as np
import pytest
from anyjit import device_context, guvectorize, njit, prange, stencil, to_device, vectorize
from hardware import device_under_test
from processes import printed_by

VALUES = np.arange(1000.0)


def energy(a):
    total = 0.0
    for i in prange(a.size):
        total += a[i] * a[i]
    return total, a / 2


def launches(function, *args):
    with device_context(device_under_test(), strict=True) as context:
        result = function(*args)
    return context.kernel_launches, result


def test_a_bare_function_launches_what_a_parallel_one_does(opencl):
    counts = []
    for options in ({}, {"parallel": True}, {"parallel": False}):
        count, (total, halves) = launches(njit(energy, **options), VALUES)
        assert total == (VALUES * VALUES).sum() and np.array_equal(halves, VALUES / 2)
        counts.append(count)
    assert counts[0] == counts[1] > counts[2] == 0


def test_each_decorated_function_decides_for_itself(opencl):
    bare, serial = njit(energy), njit(energy, parallel=False)
    assert launches(njit(lambda a: bare(a), parallel=False), VALUES)[0] > 0
    assert launches(njit(lambda a: serial(a)), VALUES)[0] == 0
    assert launches(njit(lambda a: energy(a)), VALUES)[0] > 0
    assert launches(njit(lambda a: energy(a), parallel=False), VALUES)[0] == 0


def test_on_the_host_it_stays_serial_before_and_after_a_device_call(opencl):
    bare = njit(energy)
    serial = njit(energy, parallel=False).inspect(VALUES, stage="ir")
    assert "offloaded" in bare.explain(VALUES)
    bare(VALUES)
    with device_context("host"):
        assert bare.inspect(VALUES, stage="ir") == serial
        assert "thread" not in bare.explain(VALUES)


def test_inspect_shows_its_kernels():
    assert "kernel" in njit(energy).inspect(VALUES, target="opencl-c")
    assert njit(energy, parallel=False).inspect(VALUES, target="opencl-c") == ""


def test_an_argument_on_the_device_is_enough(opencl):
    there, halve = to_device(VALUES), njit(lambda a: a / 2)
    result = halve(there)
    assert (opencl.kernel_launches, opencl.bytes_from_device) == (1, 0)
    with device_context("host"):
        assert isinstance(halve(there), anyjit.DeviceArray)
    assert np.array_equal(result.to_host(), VALUES / 2)


def test_a_pickle_keeps_the_choice(opencl):
    for options, is_offloaded in [({}, True), ({"parallel": False}, False)]:
        pickled = pickle.dumps(njit(lambda a: a + 1, **options))
        assert bool(launches(pickle.loads(pickled), VALUES)[0]) == is_offloaded


def double_row(row, out):
    for i in range(row.size):
        out[i] = 2 * row[i]


@pytest.mark.parametrize(
    "make",
    [
        lambda **options: vectorize(**options)(lambda x: 2 * x),
        lambda **options: guvectorize(["void(f8[:], f8[:])"], "(n)->(n)", **options)(double_row),
        lambda **options: stencil(**options)(lambda a: 2 * a[0, 0]),
    ],
    ids=["vectorize", "guvectorize", "stencil"],
)
def test_the_other_decorators_follow_the_context_too(opencl, make):
    rows = VALUES.reshape(100, 10)
    for options, is_offloaded in [({}, True), ({"parallel": False}, False)]:
        count, result = launches(make(**options), rows)
        assert bool(count) == is_offloaded and np.array_equal(result, 2 * rows)


def test_numbas_jit_follows_the_context(opencl):
    script = f"""
        import anyjit, numpy as np
        numba = anyjit.as_numba()
        with anyjit.device_context({opencl.device.selector!r}) as context:
            print(numba.jit(lambda a: a * 2)(np.ones(2)), context.kernel_launches)
    """
    assert printed_by(script) == "[2. 2.] 1"
