"""Arrays put together from pieces, elements placed by masks and indices, and the indices themselves."""

import anyjit
import numpy as np
import pytest
from array_samples import sample, with_nans
from numpy.lib import array_utils
from oracle import check, compare

M, V = sample((3, 4)), sample((5,))


def compiled(function):
    return anyjit.njit(function, cache=False)


def test_blocks():
    blocks = compiled(lambda a, b, v: (np.block([[a, b], [b, a]]), np.block([v, 1]), np.block([[v], [v]])))
    for b in sample((3, 2), "i2"), sample((3, 0), "i2"), sample((2, 2), "i2"):
        compare(blocks, M, b, V.astype(np.float32), messages=False)


def test_subscripts_that_join():
    def joined(m, v, n):
        rows = np.r_[v, 0, 1:n], np.r_[0:1:5j], np.r_[v, 1.5], np.r_["0,2", v, v], np.r_["1,2,0", v, v]
        return rows, np.c_[v, v], np.c_[m, 0:3], m[np.s_[1:, ::2]], m[np.index_exp[1]]

    check(joined, M, V.astype(np.float32), 4)


def test_masked_stores():
    @compiled
    def store(a, b, values):
        np.putmask(a, a > 0, values)
        np.place(b, b > 0, values)

    for values in V[:3], V[:0]:
        for layout in "C", "strided":
            compare(store, sample((3, 4), layout=layout), M, values)


def test_put_along_axis_and_a_wrapped_diagonal():
    def store(a, b, tall):
        np.put_along_axis(a, np.argmax(a, 1, keepdims=True), 9.0, 1)
        np.put_along_axis(b, np.array([1, -2]), 7, None)
        np.fill_diagonal(tall, 4, wrap=True)

    check(store, M, M + 1, np.zeros((7, 3)))


def test_choose():
    @compiled
    def chosen(at, m):
        others = np.choose(at - 2, (m, 2.0), mode="wrap"), np.choose(at * 3, [1, 2, 3], mode="clip")
        return np.choose(at, [m, 1, m[0]]), at[0].choose(m), others

    at = np.arange(12).reshape(3, 4) % 3
    compare(chosen, at, M.astype(np.float32))
    assert isinstance(compare(chosen, at + 1, M.astype(np.float32)), ValueError)


def test_piecewise():
    pieces = compiled(lambda x: np.piecewise(x, [x < 0, x >= 1], [lambda x: -x, 2.5, np.sqrt]))
    for x in with_nans(V), V[:0], sample((3, 4), "i8"):
        compare(pieces, x)


def test_indices():
    @compiled
    def indices(rows, columns):
        flat = (
            np.ravel_multi_index((rows, columns), (4, 5)),
            np.ravel_multi_index((rows, 1), (2, 5), "wrap", "F"),
        )
        return flat, np.unravel_index(rows, (2, 3), "F"), np.diag_indices(3), np.mask_indices(3, np.triu, 1)

    for rows in np.arange(4), np.arange(4) + 1, np.arange(3):
        compare(indices, rows, np.array([4, 0, 2, 2]), messages=False)


def test_axes_given_at_run_time():
    @compiled
    def moved(t, axis, start):
        normal = array_utils.normalize_axis_index(axis, 3), array_utils.normalize_axis_tuple((1, axis), 3)
        return np.rollaxis(t, axis, start), normal, np.roll(t, np.array([start, 1]), (0, 2))

    for axis, start in (2, 0), (0, 3), (-1, -2), (1, 0), (3, 0), (0, 4):
        compare(moved, sample((2, 3, 4)), axis, start, messages=False)


def test_bits():
    @compiled
    def bits(a, count):
        packed = np.packbits(a), np.packbits(a, 0, "little")
        return packed, np.unpackbits(packed[0]), np.unpackbits(packed[1], 0, count, "little"), a.byteswap()

    for count in 3, 30, -3, -30:
        compare(bits, sample((11, 2), "i2"), count)
    check(lambda z: z.byteswap(True), sample((3,), "c8"))


def test_digits():
    digits = compiled(lambda n, size: (np.base_repr(n, size, 2), np.binary_repr(n), np.binary_repr(n, size)))
    for n in 0, 5, -5, -128, 2**34:
        for size in 1, 8, 36:
            compare(digits, n, size, messages=False)


def test_relations_among_dtypes_and_layouts():
    def answers(m, small):
        casts = np.can_cast(small.dtype, np.float32), np.can_cast(m.dtype, np.int64, "same_kind")
        made = np.zeros(1, np.promote_types(np.int8, np.uint8)), np.zeros(1, np.common_type(small))
        layouts = (
            np.isfortran(m),
            np.isfortran(m.T),
            np.require(m, None, "C"),
            np.require(m, requirements="F"),
        )
        return casts, made, np.isdtype(small.dtype, ("bool", "integral")), layouts

    check(answers, M, sample((2,), "i2"))


@pytest.mark.skipif(not hasattr(np, "cumulative_sum"), reason="this release of NumPy does not have them")
def test_running_totals_with_their_start():
    def totals(m, v):
        return np.cumulative_sum(m, axis=1, include_initial=True), np.cumulative_prod(v, include_initial=True)

    check(totals, M, sample((0,), "i2"))
