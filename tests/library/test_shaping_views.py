import itertools

import anyjit
import numpy as np
import pytest
from array_samples import LAYOUTS, sample
from oracle import check, compare


def test_reshape_is_a_view_exactly_when_numpys_is():
    @anyjit.njit(cache=False)
    def stamp(a, shape):
        b = a.reshape(shape)
        before = b.copy()
        b += 100
        return before

    base = np.arange(96).reshape(4, 4, 6)
    views = [base[:, :2], base[::2], base[..., ::2], base[:, 1:2], base[::-1], base.transpose(1, 0, 2)]
    for a in [*views, base[:2, :, :3], base.T, base[:, :0]]:
        for first, second in itertools.product([1, 2, 4, 8], [1, 2, 3, 6]):
            compare(stamp, a, (first, second, -1), messages=False)


@pytest.mark.parametrize(("layout", "dtype"), list(zip(LAYOUTS, ["f4", "c16", "u1"])))
def test_reshape_and_ravel(layout, dtype):
    def shapes(a):
        made = a.reshape(-1), a.reshape(4, 6, order="F"), np.reshape(a, (2, -1), "A"), a[0, 0].reshape(-1, 1)
        a.ravel()[1] = 50
        a.ravel("F")[2] = 60
        a.flatten()[3] = 70
        b = a.copy()
        b.shape = (6, -1)
        return made, b, a.flatten("F"), a[:1, :1, :1].reshape(())

    check(shapes, sample((2, 3, 4), dtype, layout))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_views(layout):
    def views(a, axis):
        np.flip(a, axis)[0] += 1
        np.swapaxes(a, 0, axis)[1] += 2
        return (
            (np.moveaxis(a, axis, 0), np.moveaxis(a, (0, 1), (-1, 0)), np.expand_dims(a, (0, 3))),
            (a[:, :1].squeeze(1), np.atleast_1d(1.5), np.atleast_2d(a[0, 0], a), np.atleast_3d(a[0, 0])),
            (np.broadcast_to(a[:, :1], (2, 2, 5, 4)), np.flip(a), np.fliplr(a), np.flipud(a)),
            (a.diagonal(), np.diagonal(a, -1, 2, 1), np.diagonal(a[0], 2), np.diagonal(a[0], 9)),
        )

    check(views, sample((2, 3, 4), "c8", layout), -1)


def _store_in_broadcast(a):
    np.broadcast_to(a, (2, 2, 3))[0] = 1


def _set_shape(a):
    b = a.T
    b.shape = (6,)


@pytest.mark.parametrize(
    "function",
    [
        lambda a: a.reshape(4),
        lambda a: a.reshape(-1, -1),
        lambda a: a.T.reshape(6, copy=False),
        lambda a: a.squeeze(0),
        lambda a: np.broadcast_to(a, (2, 4)),
        lambda a: np.swapaxes(a, 0, 2),
        _store_in_broadcast,
        _set_shape,
    ],
)
def test_errors(function):
    assert isinstance(check(function, sample((2, 3)), messages=False), Exception)


def test_squeeze_of_unknown_extents_is_refused():
    with pytest.raises(anyjit.TypingError, match="pass `axis`"):
        check(lambda a: a.squeeze(), sample((2, 1)))
