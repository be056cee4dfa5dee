import anyjit
import numpy as np
import pytest
from array_samples import LAYOUTS, sample, with_nans
from oracle import check, compare


@pytest.mark.parametrize("dtype", ["f8", "c8", "u1", "?"])
def test_every_length(dtype):
    both = anyjit.njit(lambda a: (np.sort(a), a.argsort(kind="stable")), cache=False)
    for length in [*range(36), 127, 128, 129, 1000]:
        a = sample(length, dtype, seed=length)
        compare(both, with_nans(a) if a.dtype.kind in "fc" else a)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_axes(layout):
    def sorts(a):
        results = np.sort(a, None), np.argsort(a, 0, stable=True)
        a.sort(1)
        return results

    check(sorts, sample((11, 20, 2), "f4", layout))


def test_every_mode(lenient_mode):
    check(lambda a: (np.sort(a), np.searchsorted(np.sort(a[0]), a)), sample((5, 40)), **lenient_mode)


@pytest.mark.parametrize("a", [with_nans(sample((5, 6))), sample(20, "i1", "strided"), sample((0, 2))])
def test_searching(a):
    def search(a, bins):
        line = np.sort(a, None)
        places = np.searchsorted(line, a), line.searchsorted(0.5, "right"), np.isin(a, bins)
        binned = np.digitize(a, bins), np.digitize(a, bins[::-1], right=True)
        distinct = np.unique(a), np.unique(a, True, True, True), np.unique(a, equal_nan=False)
        return places, binned, distinct, np.searchsorted(bins[::-1], a, sorter=[2, 1, 0])

    check(search, a, np.array([-1, 0.5, 2]))


def test_errors():
    assert isinstance(check(lambda a: np.sort(a, 1), sample(3)), np.exceptions.AxisError)
    assert isinstance(check(lambda a: np.digitize(a, [1, 3, 2]), sample(3)), ValueError)


def patterns(length, dtype):
    generator, kind = np.random.default_rng(length), np.dtype(dtype).kind
    bits = np.frombuffer(generator.bytes(length * np.dtype(dtype).itemsize), dtype).copy()
    few = generator.integers(0, 5, length)
    yield from (
        bits,
        np.sort(bits)[::-1],
        bits[few % length],
        few.astype(dtype),
        np.resize(bits[:64], length),
    )
    if kind in "fc":
        yield np.array([0.0, -0.0, np.inf, -np.nan, -np.inf], dtype)[few]
        # These differ only in their last bits, but for one that makes the range wide.
        yield np.append(1 + few * np.finfo(dtype).eps, -1e30).astype(dtype)
    else:
        yield from (np.iinfo(dtype).max - few.astype(dtype), np.iinfo(dtype).min + few.astype(dtype))


@pytest.mark.parametrize("dtype", ["f8", "f4", "i8", "u8", "i4", "u4", "i2", "u2", "i1", "c16"])
def test_long_lines_sort_stably_to_the_bit(dtype):
    both = anyjit.njit(lambda a: (np.sort(a), np.argsort(a)), cache=False)
    for length in [*range(1, 300, 7), 4097, 40_001]:
        for a in patterns(length, dtype):
            values, order = both(a)
            np.testing.assert_array_equal(order, np.argsort(a, stable=True))
            assert values.tobytes() == a[order].tobytes()


@pytest.mark.parametrize("dtype", ["f8", "i4"])
def test_quantiles_of_long_lines(dtype, lenient_mode):
    a = np.random.default_rng(0).normal(0, 1e6, (3, 5000)).astype(dtype)
    a[1] = with_nans(a[1]) if dtype == "f8" else a[1] % 7
    check(
        lambda a, q: (np.median(a, 1), np.nanquantile(a, q, 1), np.median(a[0])),
        a,
        np.array([1, 0.3, 0]),
        **lenient_mode,
    )


def test_partitions():
    def parts(a, k):
        b = a.copy()
        b.partition(k, axis=0)
        return np.partition(a, [k, -3], 0), np.take_along_axis(a, np.argpartition(a, k, 0), 0), b

    compiled, a = anyjit.njit(parts, cache=False), with_nans(np.random.default_rng(0).random((3000, 2)))
    for k in (0, 700, 2500):
        for found in compiled(a, k):
            np.testing.assert_array_equal(found[k], np.sort(a, 0)[k])
            np.testing.assert_array_equal(np.sort(found[:k], 0), np.sort(a, 0)[:k])
            np.testing.assert_array_equal(np.sort(found[k:], 0), np.sort(a, 0)[k:])
    for k in (3000, -3001):
        assert isinstance(compare(compiled, a, k), ValueError)


def test_sorts_in_a_region(mode):
    def middles(a):
        result = np.empty(len(a))
        for at in anyjit.prange(len(a)):
            result[at] = np.sort(a[at])[2] + np.argsort(a[at], kind="stable")[1] + np.median(a[at])
        return result

    check(middles, sample((9, 20)), **mode)
