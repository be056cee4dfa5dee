import anyjit
import numpy as np
import pytest
from array_samples import LAYOUTS, sample
from oracle import check, compare

CASES = list(zip(LAYOUTS, ["f4", "i1", "c8"], [(2, 3), (2, 0), (3, 4)]))


@pytest.mark.parametrize(("layout", "dtype", "shape"), CASES)
def test_joins(layout, dtype, shape):
    def joins(a, b, axis):
        return (
            (np.concatenate((a, b), axis), np.concatenate([a, b[0]], None), np.stack((a, b), axis)),
            (np.vstack((a, b[0])), np.hstack((a, b)), np.hstack((1, a[0])), np.dstack((a, b))),
            (np.column_stack((a[0], b.T)), np.append(a, 1.5), np.append(a, b, 0), np.stack((1, 2.0))),
            (np.concatenate(a), np.vstack(a), np.hstack(a), np.dstack(a), np.column_stack(a), np.stack(a, 1)),
        )

    check(joins, sample(shape, dtype, layout), sample(shape, "u1", seed=1), -1)


@pytest.mark.parametrize(("layout", "dtype", "shape"), CASES)
def test_repeats(layout, dtype, shape):
    def repeats(a, n):
        return (
            (a.repeat(n), np.repeat(a, n, 0), np.repeat(a, np.arange(len(a)), 0), np.repeat(1.5, n)),
            (np.tile(a, n), np.tile(a, (2, 1, n)), np.tile(a[0], (0, 2))),
            (np.roll(a, n), np.roll(a, -7, 1), np.roll(a, (1, n), (0, 1)), np.roll(a, 1, n - 2)),
        )

    check(repeats, sample(shape, dtype, layout), 2)


@pytest.mark.parametrize("how", ["constant", "edge", "wrap", "reflect", "symmetric"])
def test_pad(how):
    padded = anyjit.njit(lambda a, widths: np.pad(a, widths, mode=how), cache=False)
    for shape in [(3, 4), (1, 2), (0, 2)]:
        for widths in [((1, 2), (0, 3)), ((7, 0), (9, 11)), ((0, 0), (1, 1)), ((0, -1), (1, 1))]:
            compare(padded, sample(shape), widths)


def test_every_mode(mode):
    def build(a):
        padded = np.pad(a, 1, constant_values=((1, 2), (3, 4.5))), np.pad(a, (1, 2), "wrap")
        return padded, np.roll(a, 1, 0) + a, np.hstack((a, a * 2)), np.tile(a, 2)

    check(build, sample((3, 4), "i4"), **mode)


@pytest.mark.parametrize(
    "function",
    [
        lambda a: np.concatenate((a, a.T)),
        lambda a: np.concatenate((a, a[0])),
        lambda a: np.concatenate((a, a), 2),
        lambda a: np.stack((a, a.T)),
        lambda a: np.repeat(a, [1, 2, 3], 0),
        lambda a: np.repeat(a, [1, -2], 0),
    ],
)
def test_errors(function):
    assert isinstance(check(function, sample((2, 3))), ValueError)
