"""A GPU's kernels move vectors where rows are aligned, and have 32-bit indices where arrays are small."""

import numpy as np
import pytest
from anyjit import gpu, kernel, njit, to_device
from hardware import device_named
from oracle import compare


@njit
def blend(out, a, b):
    out[...] = np.where(a > 20, a * b, out)


@pytest.mark.parametrize(("wide", "narrow"), [("f4", "f4"), ("f8", "i1"), ("i2", "?")])
def test_vectors_at_every_alignment_and_length(as_gpu, wide, narrow):
    a, b = np.arange(300).astype(wide), (np.arange(300) % 3).astype(narrow)
    for start, stop in [(0, 300), (0, 299), (0, 129), (0, 5), (1, 298), (2, 300), (4, 262)]:
        for other in (b[start:stop], b[:1]):
            expected, out = -a, to_device(-a)
            blend(out[start:stop], to_device(a)[start:stop], to_device(other))
            blend.py_func(expected[start:stop], a[start:stop], other)
            np.testing.assert_array_equal(out.to_host(), expected)


def test_rows_of_which_only_some_are_aligned(as_gpu):
    a = np.arange(9 * 262, dtype=np.float32).reshape(9, 262)
    for columns in (slice(131), slice(0, None, 2), slice(None, 130, -1)):
        compare(blend, (-a)[:, columns], a[::-1, columns], a[0, :131])


def test_an_explicit_kernel_with_vectors_has_just_the_work_items_of_its_launch(as_gpu):
    @kernel(boundscheck=False)
    def mark(a):
        at = gpu.global_id(0)
        if at < len(a):
            a[at] += gpu.global_size(0)

    a = np.zeros(300, np.int32)
    mark[130](a)
    assert a.tolist() == [130] * 130 + [0] * 170


def test_streams_move_vectors_and_stencils_have_narrow_indices():
    def lowered(function, *args, target="cuda:sm_90"):
        return njit(function, parallel=True).inspect(*args, target=target, stage="ir")

    a = np.ones((9, 9), np.float32)
    assert "= pack" in lowered(lambda a: a + 1, a)
    assert "= pack" in lowered(lambda a: a + 1, a, target="level_zero")
    assert "int32 = mul" in lowered(lambda a: a[1:, 1:] - a[1:, :-1], a)


def test_reductions_shuffle_where_spirv_can():
    device = device_named("spirv-as-gpu")
    total = njit(lambda a: a.sum(axis=1), parallel=True)
    assert device.has_shuffles and device._own_target.shuffles
    a = np.arange(3000).reshape(3, 1000)
    assert "OpSubgroupShuffleXorINTEL" in total.inspect(a, target="level_zero")
    assert "INTEL" not in total.inspect(a, target="spirv")
    np.testing.assert_array_equal(total(to_device(a, device)).to_host(), a.sum(axis=1))
