"""Forms of common functions that programs for Numba use."""

import collections
import enum
import operator
import random

import numpy as np
import pytest
from anyjit import njit
from oracle import check

Point, Size = collections.namedtuple("Point", "x y"), collections.namedtuple("Size", "width height depth")
Colour = enum.IntEnum("Colour", "red green")


@pytest.mark.parametrize(
    "values",
    [
        (0, -1, 2**61 - 1, -(2**63), True, np.uint64(2**64 - 1), np.int8(-3)),
        (0.0, -1.0, 1e300, 5e-324, -np.inf, np.float32(0.1), 1.5 - 2j),
        ("", "a", "exactly8", "é and more than eight", "aሴ", "😀 ok", b"bytes"),
    ],
)
def test_hash(values):
    check(lambda values: ([hash(value) for value in values], hash((values, ()))), values)


def test_sequences():
    def f(items, start, stop):
        found = operator.contains((1, 2), start), 2 + 0j in range(stop), slice(start, None, -1).indices(3)
        return found, Point(1, 2) < Size(1, 2, start), Colour["green"], items.index(5, start, stop)

    for start, stop in (1, 9), (-2, -1), (-9, 1):
        check(f, [5, 6, 5, 7], start, stop)


def test_text():
    def f(text, size):
        return text.expandtabs(size), text.isidentifier(), str(object=size)

    for text, size in ("a\tbc\t\n\td", 4), ("\t", 0), ("é_1", -1), ("1a", 8), ("", 8):
        check(f, text, size)


class Three:
    def __index__(self):
        return 3


def test_an_index_converts_to_any_number():
    check(lambda x: (int(x), float(x), complex(x)), Three())


def test_von_mises():
    def f():
        random.seed(3)
        return [random.vonmisesvariate(1.0, kappa) for kappa in np.arange(6.0)]

    np.testing.assert_allclose(njit(f)(), f(), rtol=1e-14)


def test_a_tuple_of_axes_that_is_known_only_at_run_time():
    a = np.arange(24).reshape(2, 3, 4)
    for axes in (2, 0), (-2, 2):
        check(lambda a, axes: (a.sum(axes), a.transpose((3 - axes[0] % 3 - axes[1], *axes))), a, axes)
    with pytest.raises(ValueError, match="duplicate"):
        njit(lambda a, axes: a.sum(axes))(a, (1, -2))


def test_arrays():
    def f(a, out):
        parts = np.array_split([1, 2, 3], 2)
        return np.isneginf(a, out), parts, np.eye(2, dtype=a[0]), np.geomspace(1j, -8.0 + 0j, 4)

    check(f, np.array([-np.inf, 1], np.float32), np.zeros(2, bool))


def test_integer_phases_complex_ranges_and_windows():
    def f(a, period, axis):
        windows = np.lib.stride_tricks.sliding_window_view(a, 2, axis).copy()
        return (
            np.unwrap(a, period=period),
            np.arange(1j, period + 3.5j, 1),
            np.argwhere(None),
            np.argwhere("a"),
            windows,
        )

    for period in 4, 5:
        check(f, np.array([[0, 2, 0, 3, 9], [1, -1, 7, 2, 2]]), period, period - 5)


def test_truths_of_text_and_times():
    def f(words, spans):
        return np.where(words), np.iscomplexobj(words), spans.all(), np.nonzero(spans), np.isscalar(spans[0])

    check(f, np.array(["", "a", ""]), np.array([0, "NaT", 2], "m8[s]"))


def test_fields_of_text():
    def f(rows):
        rows[0] = rows[1]
        rows[1]["name"] = "longer than it"
        return rows[0]["name"], rows["code"][1], np.zeros_like(rows, rows.dtype)

    check(f, np.array([(1, "ab", b"x"), (2, "é", b"yz")], [("n", "i2"), ("name", "U3"), ("code", "S2")]))
