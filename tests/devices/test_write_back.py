"""What a call on a device writes back, while other threads and callbacks use the same arrays."""

import contextlib
import ctypes
import os
import threading

import anyjit
import numpy as np
import pytest
from anyjit import njit, prange, to_device

ROWS = 64
SOME = np.array([3, 9, 40])


def column(m):
    m[:, 0] = 1


def half(m):
    m[: ROWS // 2] += 1


def masked(m):
    m[m > 10] = 1


def masked_update(m):
    mask = m > 10
    m[mask] *= 2


def masked_through_a_temporary(m):
    np.negative(m[::-1], out=m, where=m > 10)


def conditional(m):
    for i in prange(len(m)):
        if i % 3 == 0:
            m[i, 0] = m[i, 1] = 1


def skipping(m):
    for i in prange(len(m)):
        if i == 7:
            continue
        for j in range(m.shape[1]):
            m[i, j] = 1


def short(m):
    for i in prange(len(m) - 1):
        for j in range(m.shape[1]):
            m[i, j] = 1


def diagonal(m):
    square = m.reshape(16, 8)
    for i in prange(8):
        square[i, i] = 1


def scatter(m):
    m[SOME] = 1
    np.add.at(m[:, 1], SOME + 1, 1)


def read_first(m):
    m[1:, 1] = m.max()


def bytes_of_elements(m):
    m.view(np.uint8)[:, 7] = 0x30


@contextlib.contextmanager
def when_it_prints(action):
    """Runs an action on another thread, while this one waits in a print to a pipe that is full."""
    reader, writer = os.pipe()

    def meanwhile():
        with open(reader, "rb") as pipe:
            pipe.read(1)
            action()
            pipe.read()

    thread = threading.Thread(target=meanwhile)
    thread.start()
    try:
        with open(writer, "w") as pipe, contextlib.redirect_stdout(pipe):
            yield
    finally:
        thread.join()


def fill_pipe():
    for _ in range(4000):
        print("more than a pipe and its buffers hold, so that the call waits here")


@pytest.mark.parametrize(
    "store",
    [
        column,
        half,
        masked,
        masked_update,
        masked_through_a_temporary,
        conditional,
        skipping,
        short,
        diagonal,
        scatter,
        read_first,
        bytes_of_elements,
    ],
)
def test_another_threads_stores_survive(opencl, store):
    @njit(parallel=True)
    def work(m):
        store(m)
        fill_pipe()

    m = np.arange(2.0, 2 + 2 * ROWS).reshape(ROWS, 2)
    expected = m.copy()
    store(expected)
    untouched = expected == m
    expected[untouched] = -1
    with when_it_prints(lambda: m.__setitem__(untouched, -1)):
        work(m)
    assert opencl.kernel_launches > 0 and untouched.any()
    np.testing.assert_array_equal(m, expected)


def test_interleaved_arguments_and_fields_are_kept_apart(opencl):
    @njit(parallel=True)
    def work(target, source, records):
        target += source
        records["x"] += 1
        fill_pipe()

    def meddle():
        m[:, 1] = records["y"] = -1

    m, records = np.ones((ROWS, 2)), np.zeros(ROWS, [("x", "f4"), ("y", "i4")])
    with when_it_prints(meddle):
        work(m[:, 0], m[:, 1], records)
    assert m.tolist() == [[2, -1]] * ROWS and records.tolist() == [(1, -1)] * ROWS


def test_a_region_that_fails_leaves_the_rest_alone(opencl):
    @njit(parallel=True)
    def work(a, where):
        total = a.sum()
        fill_pipe()
        for i in prange(len(a)):
            a[i] = total + where[where[i]]

    a = np.zeros(ROWS)
    with when_it_prints(lambda: a.fill(7)), pytest.raises(IndexError):
        work(a, np.full(ROWS, ROWS))
    assert a.tolist() == [7] * ROWS


def rows(m):
    for i in prange(m.shape[0]):
        for j in range(m.shape[1]):
            if i % 2:
                m[i, j] *= 2
            else:
                m[i, j] /= 2


def centred(m):
    m -= m.mean()


@pytest.mark.parametrize("store", [rows, centred])
def test_an_array_that_is_stored_whole_comes_back_with_no_comparison(opencl, store):
    """Only a comparison with a snapshot would miss that the zeros were stored."""

    @njit(parallel=True)
    def work(m):
        store(m)
        fill_pipe()

    m = np.zeros((ROWS, 2))
    with when_it_prints(lambda: m.fill(-1)):
        work(m)
    assert not m.any()


@pytest.mark.parametrize("place", [np.asarray, to_device])
def test_threads_on_columns_lose_nothing(opencl, place):
    @njit(parallel=True)
    def bump(m, k):
        m[:, k] += 1
        for i in range(1, len(m)):
            m[i, k] = m[i - 1, k]

    def work(k):
        with anyjit.device_context(opencl.device, strict=True):
            for _ in range(100):
                bump(m, k)

    m = place(np.zeros((5000, 2)))
    threads = [threading.Thread(target=work, args=(k,)) for k in range(2)]
    [thread.start() for thread in threads], [thread.join() for thread in threads]
    assert (np.asarray(m) == 100).all()


def countdown(callback, n):
    callback()
    return 0 if n == 0 else countdown(callback, n - 1)


def between_launches(a, callback):
    a += 1
    callback()
    a *= 2


def in_a_host_loop(a, callback):
    a += 1
    for i in range(3):
        a[i] += 1
        callback()
    a *= 2


def across_an_expression(a, callback):
    earlier = a + 1
    callback()
    a += 2 * earlier


def in_a_recursive_function(a, callback):
    a += 1
    countdown(callback, 1)
    a *= 2


@pytest.mark.parametrize("place", [np.asarray, to_device])
@pytest.mark.parametrize(
    "work", [between_launches, in_a_host_loop, across_an_expression, in_a_recursive_function]
)
def test_a_callback_sees_and_changes_the_arguments(opencl, work, place):
    def run(function, a):
        seen = []

        @ctypes.CFUNCTYPE(None)
        def callback():
            seen.append(np.asarray(a).tolist())
            a[1] = a[1] + 50

        function(a, callback)
        return seen, np.asarray(a).tolist()

    assert run(njit(work, parallel=True), place(np.zeros(4))) == run(work, np.zeros(4))


def test_a_stream_written_in_python_sees_and_changes_the_arguments(opencl):
    @njit(parallel=True)
    def work(a):
        a += 1
        print("on the host")
        for i in prange(len(a)):
            a[i] *= 2
            if i == 0:
                print("on the device")

    class Stream:
        def write(self, _):
            seen.append(a.tolist())
            a[0] += 10

    a, seen = np.zeros(2), []
    with contextlib.redirect_stdout(Stream()):
        work(a)
    assert (seen, a.tolist()) == ([[1, 1], [22, 2]], [32, 2])


def test_printing_to_a_file_moves_nothing(opencl):
    @njit(parallel=True)
    def work(a):
        for step in range(10):
            a += 1
            print(step)

    a = np.zeros(1000)
    with open(os.devnull, "w") as file, contextlib.redirect_stdout(file):
        work(a)
    assert (opencl.bytes_to_device, opencl.bytes_from_device) == (a.nbytes, a.nbytes)


def test_an_array_that_is_read_and_then_partly_stored_goes_up_once(opencl):
    a = np.arange(1000.0).reshape(500, 2)
    njit(read_first, parallel=True)(a)
    assert opencl.bytes_to_device == a.nbytes


def test_a_pointer_into_an_argument_sees_a_kernels_stores(opencl):
    @njit(parallel=True)
    def work(a, address):
        a += 1
        same = anyjit.carray(address, 4, np.float64)
        same[1] = same[0] + 5
        a *= 2

    a = np.zeros(4)
    work(a, a.ctypes.data)
    assert a.tolist() == [2, 12, 2, 2]
