import anyjit
import numpy as np
import pytest
from oracle import check


def counting(*shape, dtype=np.float64):
    return (np.arange(np.prod(shape)) % 7 - 2).reshape(shape).astype(dtype)


def test_contractions(mode):
    def contract(a, b, x):
        products = (
            np.einsum("bij,jk->bik", a, b),
            np.einsum("...j,jA", a, b),
            np.einsum("bij, jk -> kb", a, b),
        )
        return products, np.einsum("i,ij,j", x, b, x), np.einsum("i,j->ji", x, x, optimize=True)

    check(contract, counting(2, 3, 4), counting(4, 4, dtype=np.float32), counting(4, dtype=np.int16), **mode)


def test_one_operand_and_broadcasting():
    def contract(a, row):
        sums = (
            np.einsum("iij", a),
            np.einsum("ii", a[..., 0]),
            np.einsum("i...->...", a),
            np.einsum(",ij", 2, row),
        )
        return (
            sums,
            np.einsum("ij,ij->i", a[0], row),
            np.einsum("ij,jk", a[0], row),
            np.einsum("ij->", row[:0]),
        )

    check(contract, counting(3, 3, 2, dtype=np.int8), counting(1, 2, dtype=np.complex64))


def test_rearrangements_are_views_and_out_is_filled():
    def update(a, out):
        np.einsum("ii->i", a)[:] = 9
        np.einsum("ji", a)[0, 1] = -9
        return np.einsum("ij,kj->ik", a, a, out=out)

    check(update, counting(3, 3, dtype=np.int32), np.zeros((3, 3)))


def test_lengths_must_agree():
    assert isinstance(check(lambda a: np.einsum("ii", a), counting(2, 3), messages=False), ValueError)
    assert isinstance(check(lambda a: np.einsum("ij,jk", a, a), counting(2, 3), messages=False), ValueError)


@pytest.mark.parametrize("subscripts", ["i", "ij,jk", "ij->k", "ij->ii", "i.j", "i1", "...i->i"])
def test_bad_subscripts_are_refused(subscripts):
    with pytest.raises(anyjit.TypingError, match="einsum"):
        anyjit.njit(lambda a: np.einsum(subscripts, a), cache=False)(counting(2, 2))
