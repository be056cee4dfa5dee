"""`guvectorize`, against NumPy's `matmul` and `vecdot`."""

import numpy as np
import pytest
from anyjit import float64, guvectorize, int64
from oracle import assert_same, check

CUBE = np.arange(24.0).reshape(2, 3, 4)


@guvectorize(["(f4[:], f4[:], f4[:])", "(f8[:], f8[:], f8[:])"], "(n),(n)->()")
def vecdot(a, b, out):
    out[0] = (a * b).sum()


@guvectorize("void(f8[:, :], f8[:, :], f8[:, :])", "(m, n), (n, p) -> (m, p)", target="parallel")
def matmul(a, b, out):
    for i in range(a.shape[0]):
        for j in range(b.shape[1]):
            out[i, j] = 0
            for k in range(a.shape[1]):
                out[i, j] += a[i, k] * b[k, j]


@guvectorize("(n),()->(n)")
def shifted(a, by, out):
    out[:] = a + by


@pytest.mark.parametrize(
    "call",
    [
        lambda f: f(CUBE, CUBE[0, 0]),
        lambda f: f(CUBE[:, :1], CUBE[0]),
        lambda f: f([1.0, 2.0], [3, 4]),
        lambda f: f(CUBE.astype("f4"), CUBE.astype("i2")),
        lambda f: f(CUBE[:0], CUBE[0]),
        lambda f: f(CUBE, CUBE, out=np.zeros((2, 3), "f4")),
        lambda f: f(CUBE, CUBE, dtype="f4"),
        lambda f: f(CUBE, CUBE, axis=1),
        lambda f: f(CUBE, CUBE, axis=0, keepdims=True),
        lambda f: f(CUBE[0], CUBE[0].T, axes=[0, 1]),
    ],
)
def test_it_is_called_as_numpys_are(call):
    assert_same(call(vecdot), call(np.vecdot))


@pytest.mark.parametrize(
    "call",
    [
        lambda f: f(CUBE, CUBE[0, 0, :3]),
        lambda f: f(CUBE, CUBE[0, :2]),
        lambda f: f(1.0, CUBE),
        lambda f: f(CUBE, CUBE, np.zeros(3)),
        lambda f: f(CUBE, CUBE, np.zeros((2, 3), int)),
        lambda f: f(CUBE, CUBE, axes=[0]),
    ],
)
def test_a_bad_call_raises_what_numpy_does(call):
    with pytest.raises((TypeError, ValueError)) as expected:
        call(np.vecdot)
    with pytest.raises(TypeError if issubclass(expected.type, TypeError) else ValueError):
        call(vecdot)


def test_the_outer_loop_is_a_region(region):
    assert_same(matmul(CUBE, CUBE[0].T), CUBE @ CUBE[0].T)
    assert region.kernel_launches == (region.device.backend != "host")


def test_core_axes_can_be_anywhere():
    axes = [(0, 2), (1, 0), (2, 0)]
    assert_same(matmul(CUBE, CUBE[0], axes=axes), np.matmul(CUBE, CUBE[0], axes=axes))


def test_without_signatures_the_outputs_give_the_types():
    out = np.zeros((2, 3), np.int8)
    assert shifted(np.arange(3), [10, 20], out) is out
    assert out.tolist() == [[10, 11, 12], [20, 21, 22]]
    with pytest.raises(TypeError, match="pass the outputs"):
        shifted(np.arange(3), 1)


def test_several_outputs_and_a_boxed_scalar():
    @guvectorize([(float64[:], int64[:], float64[:], float64[:])], "(n),()->(),(n)")
    def split(a, at, picked, rest):
        picked[0] = a[at[0]]
        rest[:] = a - picked[0]

    assert_same(split(CUBE, 1), (CUBE[..., 1], CUBE - CUBE[..., 1:2]))
    with pytest.raises(IndexError):
        split(CUBE, 4)


def test_a_writable_input_is_stored_back_after_a_cast():
    @guvectorize(["(f8[:],)"], "(n)", writable_args=("a",))
    def double(a):
        a *= 2

    a = np.ones((2, 2), "f4")
    assert double(a) is None
    assert a.tolist() == [[2, 2], [2, 2]]


def test_stores_to_a_swapped_or_unaligned_input_arrive():
    @guvectorize(["void(f8[:], f8[:])"], "(n)->()")
    def count(row, out):
        row[0] += 1
        out[0] = row.sum()

    for row in np.zeros(3, ">f8"), np.zeros(25, np.uint8)[1:].view(np.float64):
        assert (count(row), row.tolist()) == (1, [1, 0, 0])


def test_an_input_may_be_the_output():
    a = CUBE[:, :, :3].copy()
    expected = a @ a
    assert_same(matmul(a, a, out=a), expected)


def test_compiled_code_calls_it(mode):
    def use(a, out):
        shifted(a, 2.0, out)
        return vecdot(a, out) + 1

    check(use, CUBE, np.zeros_like(CUBE), **mode)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["(n)->(n"], "not a layout"),
        (["(n),(n)->(n)"], "3 parameters"),
        (["f8(f8[:], f8[:])", "(n)->(n)"], "must return void"),
        (["(f8[:], f8)", "(n)->()"], "does not fit operand 1"),
    ],
)
def test_mistakes_are_named(args, message):
    with pytest.raises((TypeError, ValueError), match=message):
        guvectorize(*args)(lambda a, out: None)


@pytest.mark.parametrize("keywords", [{}, {"dtype": np.float64}])
def test_stores_to_an_input_that_was_cast_arrive(keywords):
    @guvectorize(["void(float64[:], float64[:])"], "(n)->()")
    def take_first(row, out):
        out[0], row[0] = row[0], 0

    # A float64 cannot hold the elements that are not stored to.
    rows = np.array([[3, 2**60 + 1], [4, 2**60 + 3]])
    assert take_first(rows, **keywords).tolist() == [3, 4]
    assert rows.tolist() == [[0, 2**60 + 1], [0, 2**60 + 3]]
    rows[:, 0], rows.flags.writeable = 5, False
    with pytest.raises(ValueError, match="read-only"):
        take_first(rows, **keywords)
