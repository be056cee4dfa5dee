"""Subgroup operations, and local arrays that are sized at the launch, on the host and on a device."""

import anyjit
import numpy as np
import pytest
from anyjit import DeviceError, TypingError, gpu, kernel

pytestmark = pytest.mark.usefixtures("region")


def subgroups_of(values, group):
    """The values of each subgroup, of which a group's last may be short."""
    rows = values.reshape(-1, group)
    return [row[first : first + 32] for row in rows for first in range(0, group, 32)]


@kernel
def exchange(values, out):
    at = gpu.global_id(0)
    out[0, at] = gpu.subgroup_shuffle(values[at], 9)
    out[1, at] = gpu.subgroup_shuffle_up(values[at], 2)
    out[2, at] = gpu.subgroup_shuffle_down(values[at], 3)
    out[3, at] = gpu.subgroup_shuffle_xor(values[at], 12)


@pytest.mark.parametrize("dtype", [np.int8, np.float32, np.complex128])
def test_shuffles(dtype):
    values = (np.arange(80) * (1 + 2j if dtype is np.complex128 else 1) - 40).astype(dtype)
    out = np.zeros((4, 80), dtype)
    exchange[80, 40](values, out)
    for found, source in zip(out, [lambda _: 9, lambda i: i - 2, lambda i: i + 3, lambda i: i ^ 12]):
        parts = subgroups_of(values, 40)
        expected = [
            part[source(i) if 0 <= source(i) < len(part) else i] for part in parts for i in range(len(part))
        ]
        np.testing.assert_array_equal(found, expected)


def test_ids_and_votes_in_two_dimensions():
    @kernel
    def vote(out):
        at = gpu.local_id(0) + 7 * gpu.local_id(1)
        out[at, 0], out[at, 1], out[at, 2] = gpu.subgroup_id(), gpu.subgroup_local_id(), gpu.subgroup_size()
        out[at, 3] = gpu.subgroup_ballot(at % 2)
        out[at, 4], out[at, 5] = gpu.subgroup_any(at == 33), gpu.subgroup_all(at < 40)

    out = np.zeros((42, 6), int)
    vote[(7, 6), (7, 6)](out)
    first, last = [32, 0xAAAAAAAA, 0, 1], [10, 0x2AA, 1, 0]
    assert out.tolist() == [[at // 32, at % 32, *(first if at < 32 else last)] for at in range(42)]


def test_reductions_are_among_the_lanes_that_reach_them():
    @kernel
    def reduce(values, out):
        at = gpu.global_id(0)
        if values[at] == 0:
            return
        if values[at] > 0:
            out[at] = gpu.subgroup_sum(values[at]) + gpu.subgroup_sum(True) / 64
        else:
            out[at] = gpu.subgroup_min(values[at]) * gpu.subgroup_max(values[at])

    values, out = np.random.default_rng(0).integers(-30, 30, 150) // 3 * 1.0, np.zeros(150)
    reduce[150, 75](values, out)
    for part, found in zip(subgroups_of(values, 75), subgroups_of(out, 75)):
        above, below = part[part > 0], part[part < 0]
        totals = [above.sum() + len(above) / 64, below.min() * below.max()]
        np.testing.assert_array_equal(found, np.select([part > 0, part < 0], totals))


def test_loops_that_lanes_leave_at_different_times():
    @kernel
    def count(lengths, out):
        at, total = gpu.global_id(0), 0
        for step in range(lengths[at]):
            if step == 5:
                break
            if (at + step) % 3:
                total += gpu.subgroup_sum(1)
        out[at] = total

    lengths, out = np.arange(64) * 7 % 9, np.zeros(64, int)
    count[64, 64](lengths, out)
    steps = np.arange(5)[:, None]
    is_in = ((steps < lengths) & ((np.arange(64) + steps) % 3 > 0)).reshape(5, 2, 32)
    np.testing.assert_array_equal(out, (is_in * is_in.sum(axis=2, keepdims=True)).sum(axis=0).ravel())
    with pytest.raises(IndexError, match="out of bounds"):
        count[64, 64](lengths[:50], out)


@kernel
def mirror(values, rows):
    me, size = gpu.local_id(0), gpu.local_size(0)
    marks = gpu.local_array(size, np.uint8)
    tile = gpu.local_array((rows, size), values.dtype)
    marks[me], tile[rows - 1, me] = me, values[gpu.global_id(0)]
    gpu.fence()
    gpu.barrier()
    values[gpu.global_id(0)] = tile[-1, -1 - me] + 100.0 * marks[-1 - me]


@pytest.mark.parametrize(("group", "rows"), [(3, 1), (12, 7)])
def test_local_arrays_are_sized_at_the_launch(group, rows):
    values = np.arange(24.0)
    mirror[24, group](values, rows)
    before = np.arange(24.0).reshape(-1, group) + 100 * np.arange(group)
    np.testing.assert_array_equal(values, before[:, ::-1].ravel())


@pytest.mark.parametrize("rows", [1 << 24, 1 << 62])
def test_too_much_local_memory_is_named(region, rows):
    if region.device.backend != "host":
        with pytest.raises(ValueError, match="bytes of local memory, and the device has") as caught:
            mirror[24, 12](np.arange(24.0), rows)
        assert isinstance(caught.value, DeviceError)
    else:
        with pytest.raises((MemoryError, ValueError)):
            mirror[24, 12](np.arange(24.0), rows | 1 << 40)


def test_a_local_flag_that_one_work_item_sets():
    @kernel(boundscheck=False)
    def spread(out):
        flag = gpu.local_array(1, np.int32)
        flag[0] = 0
        gpu.barrier()
        if gpu.local_id(0) == 2:
            flag[0] = 7
        gpu.barrier()
        out[gpu.global_id(0)] = flag[0]

    out = np.zeros(8, np.int32)
    spread[8, 8](out)
    assert out.tolist() == [7] * 8


def test_a_size_that_the_host_cannot_know_is_refused():
    def ragged(values):
        gpu.local_array(gpu.local_id(0) + 1, np.float32)[0] = 1

    with pytest.raises(TypingError, match="not known when the kernel is launched"):
        anyjit.kernel(ragged)[4, 4](np.zeros(4))
