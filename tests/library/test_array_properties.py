import numpy as np
import pytest
from array_samples import LAYOUTS, sample
from oracle import check


@pytest.mark.parametrize(("layout", "dtype"), list(zip(LAYOUTS, ["c16", "i2", "c8"])))
def test_attributes(layout, dtype):
    def describe(a):
        return (
            (a.real, a.imag, np.real(a[0, 0]), np.imag(2j), a.conj(), a[0, 1].conjugate()),
            (a.itemsize, a.nbytes, a.strides, a.flags.c_contiguous, a.flags["F_CONTIGUOUS"]),
            (np.shape(a), np.ndim(1), np.size(a), np.size(a, -1), np.shape([[1, 2]])),
            (np.isscalar(a), np.isscalar(a[0, 0]), np.iscomplexobj(a), np.isrealobj(1.0)),
            (np.result_type(a, 1.0), np.result_type(a.dtype, np.float32)),
            (np.issubdtype(a.dtype, np.integer), np.issubdtype(a.dtype, complex)),
        )

    check(describe, sample((3, 4), dtype, layout))


@pytest.mark.parametrize("dtype", ["c8", "f8"])
def test_parts_are_views(dtype, mode):
    def store(a):
        a.real[0] = 5
        a[1:].real *= 2
        a.imag[:] = a.real[::-1]

    check(store, sample((3, 4), dtype), **mode)


def test_limits():
    def limits(a):
        single, double = np.finfo(a.dtype), np.finfo(float)
        floats = single.eps, single.max, single.tiny, single.bits, double.min, double.dtype
        return floats, np.iinfo(np.int8).min, np.iinfo(int).max, np.iinfo(np.uint64).max

    check(limits, sample(1, "c8"))
    assert isinstance(check(lambda a: np.iinfo(a.dtype).max, sample(1)), ValueError)
