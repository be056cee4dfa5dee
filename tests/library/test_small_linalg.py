"""Small matrices and short sums have code of their own for each size."""

import itertools

import numpy as np
import pytest
from anyjit import njit, prange
from array_samples import noise, whole
from oracle import assert_same, check, compare

FLOATS = [np.float32, np.float64, np.complex64, np.complex128]
# Up to 4 rows each size has its code. Then rows are padded to 8, 16 or 32, and 33 takes the general code.
SIZES = (0, 1, 2, 3, 4, 5, 8, 9, 16, 17, 32, 33)


def compiled(function, **options):
    return njit(function, cache=False, **options)


def test_every_shape_of_small_product_in_a_stack():
    def products(a, b, turned):
        return a @ b, a @ turned.swapaxes(-1, -2), a @ b[0], a[0] @ turned[0].T, a[::-1, ::-1] @ b[:, :, ::-1]

    function = compiled(products)
    shapes = itertools.product((1, 2, 3, 4, 5, 11), (1, 3, 32, 33), (1, 2, 3, 4, 7, 8, 9, 16, 21))
    for (rows, depth, columns), dtype in itertools.product(shapes, FLOATS):
        operands = [(rows, depth), (depth, columns), (columns, depth)]
        compare(function, *[whole(6, *shape, dtype=dtype) for shape in operands])


@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
def test_small_products_that_fill_many_blocks(dtype):
    function = compiled(
        lambda a, b: (a @ b, a @ b.swapaxes(-1, -2).copy().swapaxes(-1, -2), a[..., 1:, :] @ b)
    )
    for left, right in [
        ((1, 3001, 3, 4), (1, 3001, 4, 3)),
        ((1, 1, 9001, 3), (1, 1, 3, 2)),
        ((1, 2, 2, 3), (1, 2, 3, 9001)),
        ((1, 1, 4, 32), (1, 1, 32, 301)),
        ((70, 1, 3, 2), (1, 90, 2, 3)),
        ((0, 2, 3, 2), (1, 2, 2, 3)),
        ((2, 2, 3, 0), (1, 2, 0, 3)),
    ]:
        compare(function, whole(*left, dtype=dtype), whole(*right, dtype=dtype))


def test_a_nan_or_an_infinity_stays_in_its_own_row_and_matrix():
    a, b = whole(5, 3, 3) + 9, whole(5, 3, 3) + 9
    a[1, 1, 1], b[3, 0, 0] = np.nan, np.inf
    check(lambda a, b: (a @ b, a @ b.swapaxes(-1, -2)), a, b)


@pytest.mark.parametrize("dtype", FLOATS)
def test_a_row_has_the_same_bits_in_a_small_product_and_a_large_one(dtype):
    function = compiled(lambda a, b: a @ b)
    a, b = noise(200, 7, dtype=dtype), noise(7, 70, dtype=dtype)
    assert_same(function(a[:2], b), function(a, b)[:2])


def rearranged(gate, tensor):
    return (
        np.einsum("ab,ibj->iaj", gate, tensor),
        np.einsum("ab,ibj->jia", gate, tensor),
        np.einsum("ab,ibj->aij", gate, tensor[::-1]),
        np.einsum("ibj,ibk->kij", tensor, tensor[:, :, :2]),
        np.einsum("ibj,ibk->ikj", tensor, tensor[:1, :, :2]),
        np.einsum("ibj,ibk->jki", tensor, tensor[:, :, :2]),
        np.tensordot(gate, tensor, (1, 1)),
    )


@pytest.mark.parametrize("dtypes", [(np.complex128, np.complex128), (np.int8, np.float32)])
def test_contractions_of_a_middle_axis(dtypes):
    function = compiled(rearranged)
    for rows, shape in [
        (2, (700, 2, 1)),
        (2, (700, 2, 2)),
        (2, (1, 2, 3000)),
        (3, (5, 40, 7)),
        (40, (9, 3, 50)),
        (20, (6, 70, 20)),
        (1, (1, 2, 1)),
        (2, (3, 0, 2)),
        (0, (3, 2, 2)),
    ]:
        compare(function, whole(rows, shape[1], dtype=dtypes[0]), whole(*shape, dtype=dtypes[1]))


@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
def test_contractions_of_several_short_axes(dtype):
    def contract(gate, tensor, other):
        return (
            np.einsum("abcd,icjdk->iajbk", gate, tensor),
            np.einsum("abcd,icjdk->ijkba", gate, tensor),
            np.einsum("acjd,icjdk->iak", other, tensor),
            np.tensordot(gate, tensor, ((3, 2), (3, 1))),
        )

    function = compiled(contract)
    shapes = [(300, 2, 1, 2, 1), (1, 2, 300, 2, 3), (3, 2, 2, 3, 700), (4, 1, 3, 4, 2), (2, 5, 2, 5, 3)]
    for shape in [*shapes, (2, 0, 2, 3, 2), (2, 3, 2, 0, 2)]:
        gate, other = whole(2, 3, *shape[1::2], dtype=dtype), whole(2, *shape[1:4], dtype=dtype)
        compare(function, gate, whole(*shape, dtype=dtype), other)


def test_contractions_of_a_middle_axis_everywhere(mode):
    check(lambda a, b: np.einsum("ab,ibj->iaj", a, b), whole(2, 3), whole(4, 3, 5), **mode)


def well_conditioned(*shape, dtype):
    """Its rows are out of order, so that pivots must be looked for."""
    a = noise(*shape, dtype=dtype) + 3 * shape[-1] * np.eye(shape[-1], dtype=dtype)
    order = np.random.default_rng(0).random(shape[:-1]).argsort(axis=-1)
    return np.take_along_axis(a, order[..., None], axis=-2)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex128])
def test_systems_of_every_small_size(dtype):
    def solve(a, b):
        solutions = (
            np.linalg.solve(a, b),
            np.linalg.solve(a[0], b[:, ::-1]),
            np.linalg.solve(a.swapaxes(-1, -2), b[0, :, 0]),
        )
        return solutions, np.linalg.inv(a[::-2]), np.linalg.slogdet(a)

    solve, det = compiled(solve), compiled(lambda a: (np.linalg.det(a), np.linalg.det(a[0].T)))
    for size, (count, sides) in itertools.product(SIZES, [(1, 1), (530, 3), (3, 19), (2, 33)]):
        a = well_conditioned(count, size, size, dtype=dtype)
        compare(solve, a, noise(count, size, sides, dtype=dtype), ulps=100, scale=1)
        compare(det, a / max(3 * size, 1), ulps=100, scale=1)


@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
def test_one_singular_matrix_in_a_stack(dtype):
    inv, det = compiled(lambda a: np.linalg.inv(a)), compiled(lambda a: np.linalg.det(a))
    solve = compiled(lambda a: np.linalg.solve(a, a[0, 0]))
    for size in SIZES[1:]:
        a = well_conditioned(700, size, size, dtype=dtype)
        a[600, :, size // 2] = 0
        assert isinstance(compare(inv, a), np.linalg.LinAlgError)
        assert isinstance(compare(solve, a), np.linalg.LinAlgError)
        assert np.flatnonzero(det(a) == 0).tolist() == [600]
        compare(inv, a[:0])
        compare(det, a[:0])


def test_determinants_at_the_ends_of_the_range():
    function = compiled(lambda a: (np.linalg.det(a), np.linalg.slogdet(a)))
    for diagonal in [
        (1e200, -1e200, 1e-300),
        (1e-200, 1e-200, 1e300),
        (1e-160, 1e-160, 1e160),
        (1e200, 1e200, -1.0),
        (1e-200, 1e-200, 1.0),
        (2.0, -3.0, np.inf),
        (2.0, 3.0, np.nan),
        (2.0, 3.0, 0.0),
    ]:
        for ones in (0, 7, 40):
            compare(function, np.diag((1.0,) * ones + diagonal), ulps=2000)


def test_a_nan_does_not_hide_a_later_pivot_of_zero():
    functions = [compiled(lambda a: np.linalg.slogdet(a)), compiled(lambda a: np.linalg.inv(a))]
    for size in SIZES[2:]:
        for function in functions:
            compare(function, np.diag([np.nan] + [1.0] * (size - 2) + [0.0]))


def test_a_nan_stays_in_its_own_inverse():
    a = well_conditioned(3, 3, 3, dtype=np.float64)
    a[1] = np.nan
    check(lambda a: np.linalg.inv(a), a, ulps=100, scale=1)


def test_small_systems_in_a_region(lenient_mode):
    def each(a):
        out = np.empty(a.shape[:2])
        for at in prange(len(a)):
            out[at] = np.linalg.solve(a[at], a[at, 0]) + np.linalg.inv(a[at])[0] * np.linalg.det(a[at])
        return out

    check(each, well_conditioned(50, 3, 3, dtype=np.float64), ulps=100, scale=100, **lenient_mode)


@pytest.mark.parametrize("least", [1e-100, 1e-170, 1e-300, 0.0])
def test_a_tiny_singular_value_keeps_its_digits(least):
    values = njit(lambda a: np.linalg.svd(a, compute_uv=False))
    a = np.diag([*np.arange(40.0, 1, -1), least]) + np.diag([0.5] * 38 + [0], 1)
    np.testing.assert_allclose(values(a), np.linalg.svd(a, compute_uv=False), rtol=1e-12)
