import anyjit
import numpy as np
import pytest
from array_samples import LAYOUTS, sample
from oracle import check, compare


def test_arange():
    @anyjit.njit(cache=False)
    def ranges(start, stop, step):
        return np.arange(start, stop, step), np.arange(stop), np.arange(start, stop, step, dtype=np.float32)

    for args in [(0, 9, 2), (5, -4, -3), (3, 3, 1), (1, 2, 0), (0.1, 1.3, 0.1), (1.0, -2.0, -0.7)]:
        compare(ranges, *args)
    compare(ranges, 0.0, np.nan, 1.0)
    compare(ranges, np.int8(1), np.int8(9), np.float32(0.3))
    check(lambda n: (np.arange(0.5, n, 1.5, dtype=int), np.arange(2, n, dtype="u1"), np.arange(stop=n)), 7)


def test_linspace():
    @anyjit.njit(cache=False)
    def spaces(start, stop, n):
        return (
            np.linspace(start, stop, n),
            np.linspace(start, stop, n, endpoint=False, dtype=np.int32),
            np.linspace(start, stop, 7, retstep=True),
            np.linspace([start, 1], stop, n, axis=-1),
        )

    for n in (-1, 0, 1, 2, 11):
        compare(spaces, -0.3, 7, n)
    compare(spaces, 2.0, 2, 3)
    compare(spaces, np.float32(0.1), 3.0, 9)
    check(lambda n: (np.logspace(0, 2, n), np.linspace(0, 1j, n)), 4, ulps=4)


def test_grids(mode):
    def grids(n, x, y):
        i, j = np.mgrid[0:n, 1:4]
        return (
            (i * j, np.mgrid[-1:1:5j, 0:n:0.5], np.mgrid[0:1:4j], np.mgrid[:n], np.ogrid[:n, 0:1:3j]),
            (np.indices((n, 2)), np.indices((n, 2), np.float32, sparse=True)),
            (np.meshgrid(x, y), np.meshgrid(x, y, x, indexing="ij"), np.meshgrid(x, y, sparse=True)),
            np.fromfunction(lambda i, j: (i * j + 1) / n, (n, 4), dtype=np.float32),
        )

    check(grids, 3, sample(4), sample(2, "i4"), **mode)


@pytest.mark.parametrize(("layout", "dtype", "k"), list(zip(LAYOUTS, ["f8", "?", "c8"], [0, -1, 2])))
def test_diagonals_and_triangles(layout, dtype, k):
    def parts(a, k):
        made = np.eye(3), np.eye(2, 4, k, a.dtype), np.identity(0, int), np.tri(3, 4, k), np.diag(a[0], k)
        np.fill_diagonal(a, 1)
        cut = np.triu(a, k), np.tril(a[None], k), np.triu(a[0]), np.diag(a, k)
        return made, cut, np.triu_indices(4, k), np.tril_indices(3, k, 5)

    check(parts, sample((3, 4), dtype, layout), k)
