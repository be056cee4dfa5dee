"""Numba's CUDA dialect, on the host and on a device."""

import anyjit
import numpy as np
import pytest
from anyjit import TypingError, cuda, device_context
from anyjit.cuda import random

ALL = 0xFFFFFFFF


@pytest.fixture(params=["host", pytest.param("opencl", marks=pytest.mark.device)], autouse=True)
def place(request):
    if request.param == "opencl":
        request.getfixturevalue("opencl")
        yield
    else:
        with device_context("host"):
            yield


def test_each_thread_knows_its_place():
    @cuda.jit
    def note(out):
        x, y, z = cuda.grid(3)
        out[x, y, z, 0] = cuda.blockIdx.x * cuda.blockDim.x + cuda.threadIdx.x
        out[x, y, z, 1] = cuda.blockIdx.y * 10 + cuda.threadIdx.z
        out[x, y, z, 2] = cuda.gridDim.y * cuda.gridsize(2)[0]
        out[x, y, z, 3] = cuda.laneid

    out = np.zeros((12, 6, 5, 4), int)
    note[(3, 2), (4, 3, 5)](out)
    x, y, z = np.indices((12, 6, 5))
    lane = (x % 4 + 4 * (y % 3) + 12 * z) % 32
    np.testing.assert_array_equal(out, np.stack([x, y // 3 * 10 + z, x * 0 + 24, lane], axis=-1))


def test_a_tiled_product_in_each_kind_of_memory():
    factors = np.array([1.0, 2.0])

    @cuda.jit(device=True)
    def scaled(x):
        return x * cuda.const.array_like(factors)[1]

    @cuda.jit("void(float64[:, :], float64[:, :], float64[:, :])")
    def multiply(a, b, c):
        left, right = cuda.shared.array((4, 4), anyjit.float64), cuda.shared.array((4, 4), np.float64)
        total = cuda.local.array(1, np.float64)
        (i, j), x, y = cuda.grid(2), cuda.threadIdx.x, cuda.threadIdx.y
        total[0] = 0
        for first in range(0, a.shape[1], 4):
            left[x, y], right[x, y] = a[i, first + y], b[first + x, j]
            cuda.syncthreads()
            for k in range(4):
                total[0] += left[x, k] * right[k, y]
            cuda.syncthreads()
        c[i, j] = scaled(total[0])

    a, b = np.arange(96.0).reshape(8, 12), np.arange(48.0).reshape(12, 4)
    c = cuda.device_array((8, 4))
    multiply[(2, 1), (4, 4)](cuda.to_device(a), b, c)
    np.testing.assert_array_equal(c.copy_to_host(), 2 * a @ b)


def test_warps_exchange_values_and_vote():
    @cuda.jit
    def exchange(values, out):
        at = cuda.grid(1)
        own = values[at]
        out[0, at] = cuda.shfl_sync(ALL, own, 3)
        out[1, at] = cuda.shfl_up_sync(ALL, own, 2) + cuda.shfl_down_sync(ALL, own, 1)
        out[2, at] = cuda.shfl_xor_sync(ALL, own, 5)
        out[3, at] = cuda.ballot_sync(0xFF, own % 2)
        out[4, at] = cuda.any_sync(ALL, own == 35) + 2 * cuda.all_sync(ALL, own < 32)
        out[5, at] = cuda.match_any_sync(ALL, np.int32(own // 4))
        out[6, at] = cuda.syncthreads_count(own > 9)

    at, out = np.arange(64, dtype=np.int32), np.zeros((7, 64), int)
    exchange[1, 64](at, out)
    lane = at.astype(int) % 32
    shifted = np.where(lane < 2, at, at - 2) + np.where(lane == 31, at, at + 1)
    expected = at - lane + 3, shifted, at ^ 5, at * 0 + 0xAA, 2 - at // 32, 15 << lane // 4 * 4, at * 0 + 54
    np.testing.assert_array_equal(out, expected)


def test_a_block_sum_by_warps_after_some_threads_have_returned():
    @cuda.jit(device=True)
    def warp_sum(value):
        distance = 16
        while distance > 0:
            value += cuda.shfl_down_sync(ALL, value, distance)
            distance //= 2
        return value

    @cuda.jit
    def total(values, out):
        if cuda.grid(1) >= len(values):
            return
        sums, warp = cuda.shared.array(0, np.int64), cuda.threadIdx.x // 32
        own = warp_sum(values[cuda.grid(1)])
        if cuda.laneid == 0:
            sums[warp] = own
        cuda.syncthreads()
        if warp == 0:
            own = warp_sum(sums[cuda.laneid] if cuda.laneid < len(sums) else 0)
            if cuda.laneid == 0:
                out[0], out[1] = own, cuda.activemask()
                cuda.threadfence()

    values, out = np.arange(96), np.zeros(2, int)
    total[1, 128, 0, 24](values, out)
    assert out.tolist() == [values.sum(), 1]


def test_dynamic_shared_arrays_are_one_memory():
    @cuda.jit
    def pun(out):
        floats, words = cuda.shared.array(0, np.float32), cuda.shared.array(0, np.uint32)
        floats[2] = 1.5
        out[0], out[1] = words[2], len(cuda.shared.array(0, np.float64))

    out = np.zeros(2, int)
    pun[1, 1, 0, 20](out)
    assert out.tolist() == [np.float32(1.5).view(np.uint32), 2]


def test_records_on_the_device():
    @cuda.jit
    def advance(bodies):
        body = bodies[cuda.grid(1)]
        body["place"][1] += body["steps"]

    plain = np.zeros(4, np.dtype([("steps", np.int32), ("place", np.float64, 2)], align=True))
    plain["steps"] = 1, 2, 3, 4
    there = cuda.to_device(plain)
    there[2]["steps"] = 30
    advance[1, 4](there)
    assert there[::2].copy_to_host()["place"].tolist() == [[0, 1], [0, 30]]
    assert there[3]["place"][1] == 4


def test_whole_records_go_through_shared_memory():
    dtype = np.dtype([("mark", np.int32), ("block", np.float32, (3, 2))])

    @cuda.jit
    def reverse(records):
        held, me = cuda.shared.array(4, dtype), cuda.threadIdx.x
        held[me] = records[me]
        cuda.syncthreads()
        records[me] = held[3 - me]

    records = np.arange(28, dtype=np.int32).view(dtype)
    expected = records[::-1].tobytes()
    reverse[1, 4](records)
    assert records.tobytes() == expected


def test_round_follows_numba():
    @cuda.jit
    def rounded(values, digits):
        values[cuda.grid(1)] = round(values[cuda.grid(1)], digits[cuda.grid(1)])

    # NumPy gives 0.342, NaN and 1200.
    values = np.float32([0.3425, 3e38, 1250])
    rounded[1, 3](values, np.array([3, 300, -2]))
    np.testing.assert_array_equal(values, np.float32([0.343, 3e38, 1200]))


def test_atomics_follow_cudas_rules():
    @cuda.jit
    def update(values, floats, counts):
        own = values[cuda.grid(1)]
        cuda.atomic.max(floats, 0, own)
        cuda.atomic.nanmin(floats, 1, own)
        cuda.atomic.min(floats, 2, own)
        cuda.atomic.inc(counts, 0, 6)
        cuda.atomic.dec(counts, 1, 6)
        cuda.atomic.add(counts, 2, 2)

    values = np.arange(100.0)
    values[::9] = np.nan
    floats, counts = np.array([0, np.nan, np.nan]), np.zeros(3, np.uint32)
    update[10, 10](values, floats, counts)
    np.testing.assert_array_equal(floats, [98, 1, np.nan])
    assert counts.tolist() == [100 % 7, -100 % 7, 200]


@pytest.mark.parametrize("dtype", [np.int32, np.uint64])
def test_functions_of_bits(dtype):
    @cuda.jit
    def count(values, out):
        at = cuda.grid(1)
        out[at, 0], out[at, 1] = cuda.popc(values[at]), cuda.clz(values[at])
        out[at, 2], out[at, 3] = cuda.ffs(values[at]), cuda.brev(values[at])

    values, out = np.array([0, 1, 40, -8]).astype(dtype), np.zeros((4, 4), np.uint64)
    count[1, 4](values, out)
    width = 8 * values.itemsize
    for value, found in zip(values.tolist(), out.tolist()):
        bits = format(value % 2**width, f"0{width}b")
        zeros = width - len(bits.lstrip("0"))
        assert found == [bits.count("1"), zeros, bits[::-1].find("1") + 1, int(bits[::-1], 2)]


@pytest.mark.parametrize("n", [0, 1, 130, 40_000])
def test_reduce(n):
    total, values, result = cuda.reduce(lambda a, b: a + b), np.arange(n), cuda.device_array(2, int)
    assert total(values, init=5) == values.sum() + 5
    total(cuda.to_device(values), size=n // 2, res=result)
    assert result[0] == values[: n // 2].sum()


def test_the_generators_give_numbas_streams():
    @cuda.jit
    def draw(states, out):
        at = cuda.grid(1)
        out[at, 0] = random.xoroshiro128p_uniform_float64(states, at)
        out[at, 1] = random.xoroshiro128p_normal_float32(states, at)
        out[at, 2] = random.xoroshiro128p_normal_float64(states, at)

    out = np.zeros((2, 3))
    draw[1, 2](random.create_xoroshiro128p_states(2, seed=1, subsequence_start=3), out)
    # From Numba 0.68.
    expected = np.array(
        [
            [0.936480755984957, 0.1622026264667511, -0.039938800979166605],
            [0.6059928840201348, -0.906751275062561, 0.17800898056251796],
        ]
    )
    assert out[:, 0].tolist() == expected[:, 0].tolist()
    np.testing.assert_allclose(out, expected, rtol=1e-5)


def test_device_arrays_are_copies_with_views():
    plain = np.arange(12.0).reshape(3, 4)
    with cuda.stream().auto_synchronize() as stream:
        there = cuda.to_device(plain, stream=stream)
    plain[0] = -1
    there[1, ::2] = 0
    there[2].copy_to_device(np.ones(4))
    assert there.T.copy_to_host(np.empty((4, 3))).T.tolist() == [[0, 1, 2, 3], [0, 5, 0, 7], [1] * 4]
    assert cuda.device_array_like(there.T).is_f_contiguous()
    with pytest.raises(TypeError, match="incompatible dtype"):
        there.copy_to_device(np.ones((3, 4), int))


def test_a_contexts_device_is_the_one_that_is_listed():
    device = cuda.get_current_device().device
    if device.backend != "host":
        with cuda.gpus[cuda.current_context().id]:
            assert cuda.is_available() and cuda.to_device(np.ones(1)).array.device is device
    else:
        assert cuda.is_available() == any(each.type == "gpu" for each in anyjit.devices())


def test_events_are_in_order():
    start, end = cuda.event(), cuda.event()
    start.record()
    with pytest.raises(ValueError, match="recorded"):
        start.elapsed_time(end)
    end.record(cuda.stream())
    assert cuda.event_elapsed_time(start, end) >= 0


def test_an_array_that_is_not_aligned():
    @cuda.jit
    def number(out):
        if cuda.grid(1) < len(out):
            out[cuda.grid(1)] = cuda.grid(1)

    out = np.zeros(41, np.uint8)[1:].view(np.float64)
    number.forall(5)(out)
    assert out.tolist() == [0, 1, 2, 3, 4]


def test_what_cannot_be_done_is_named():
    def cooperate(out):
        cuda.cg.this_grid().sync()

    def beyond(out):
        out[cuda.grid(1)] = 1

    for error, message, launch in [
        (TypingError, "cg is not supported", lambda: cuda.jit(cooperate)[1, 1]),
        (
            ValueError,
            "at most 2 threads",
            lambda: cuda.jit(launch_bounds=2)(beyond).specialize(np.ones(3))[1, 3],
        ),
        (ValueError, "-1 bytes of shared memory", lambda: cuda.jit(beyond)[1, 1, 0, -1]),
        (IndexError, "out of bounds", lambda: cuda.jit(beyond)[1, 4]),
        (ValueError, "at most 1024 threads", lambda: cuda.jit(beyond)[1, (64, 32)]),
        (ValueError, "at least 1", lambda: cuda.jit(beyond)[0, 1]),
        (ValueError, r"\[blocks, threads\]", lambda: cuda.jit(beyond)),
    ]:
        with pytest.raises(error, match=message):
            launch()(np.zeros(3))
