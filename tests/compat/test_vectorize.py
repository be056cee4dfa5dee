"""`vectorize`, against the NumPy ufuncs that compute the same."""

import math

import anyjit
import numpy as np
import pytest
from anyjit import njit, vectorize
from oracle import assert_same, check

MATRIX = np.arange(12.0).reshape(3, 4) - 4
CUBE = np.arange(24).reshape(2, 3, 4)


@vectorize(["int32(int32, int32)", "int64(int64, int64)", "f4(f4, f4)", "f8(f8, f8)"], identity=0)
def add(a, b):
    return a + b


@vectorize
def subtract(a, b):
    return a - b


PAIRS = [(add, np.add), (subtract, np.subtract)]


@pytest.mark.parametrize(("ours", "numpys"), PAIRS)
@pytest.mark.parametrize(
    "call",
    [
        lambda f: f(MATRIX, MATRIX[0]),
        lambda f: f(MATRIX.astype("f4"), 0.5),
        lambda f: f(np.arange(3, dtype="i4"), 2),
        lambda f: f(np.arange(3, dtype="i4"), 0.5),
        lambda f: f(2, 3),
        lambda f: f([1, 2], [[3], [4]]),
        lambda f: f(MATRIX.astype(">f8"), np.array(1.0)),
        lambda f: f(MATRIX, 1, out=np.zeros((2, 3, 4), "f4")),
        lambda f: f(MATRIX, 1, np.zeros((3, 4)), where=MATRIX > 0),
        lambda f: f(MATRIX, 0.5, out=np.zeros((3, 4), int), casting="unsafe"),
        lambda f: f(MATRIX, MATRIX, dtype=np.float32),
        lambda f: f(MATRIX, 1, order="F").flags.f_contiguous,
        lambda f: f(np.ma.masked_less(MATRIX, 0), 1).filled(99),
        lambda f: f.reduce(MATRIX),
        lambda f: f.reduce(CUBE, axis=-2, keepdims=True),
        lambda f: f.reduce(MATRIX[0], initial=10),
        lambda f: f.reduce(MATRIX, 1, out=np.zeros(3)),
        lambda f: f.accumulate(MATRIX, axis=1),
        lambda f: f.reduceat(MATRIX[1], [0, 2]),
        lambda f: f.outer(MATRIX[0], [1, 2]),
    ],
)
def test_it_is_called_as_numpys_are(ours, numpys, call):
    assert_same(call(ours), call(numpys))


@pytest.mark.parametrize(
    "call",
    [
        lambda f: f(MATRIX),
        lambda f: f(MATRIX, MATRIX.T),
        lambda f: f(MATRIX, 1, out=np.zeros(4)),
        lambda f: f(MATRIX, 1, out=np.zeros((3, 4), int)),
        lambda f: f(MATRIX, 1, out=[0]),
        lambda f: f(MATRIX, 1, colour="red"),
        lambda f: f.reduce(MATRIX, axis=2),
        lambda f: f.reduce(MATRIX, axis=None),
        lambda f: f.reduce(MATRIX[:0]),
    ],
)
def test_a_bad_call_raises_what_numpy_does(call):
    with pytest.raises((TypeError, ValueError)) as expected:
        call(np.subtract)
    with pytest.raises(TypeError if issubclass(expected.type, TypeError) else expected.type):
        call(subtract)


def test_an_identity_allows_empty_and_several_axes():
    assert_same(add.reduce(CUBE, axis=(0, 2)), CUBE.sum((0, 2)))
    assert_same(add.reduce(MATRIX[:0]), np.zeros(4))
    assert (add.identity, add.nin, add.nout, add.types[-1]) == (0, 2, 1, "dd->d")


def test_at_and_overlap():
    a = np.arange(5.0)
    add.at(a, [0, 0, 3], 1.0)
    assert add(a[:-1], a[:-1], out=a[1:]).base is a
    assert a.tolist() == [2, 4, 2, 4, 8]


def test_a_signature_decides_the_types():
    power = vectorize(["float32(complex64)", "float64(complex128)"])(lambda z: z.real**2 + z.imag**2)
    assert_same(power(np.array([3 + 4j], "c8")), np.array([25], "f4"))
    assert_same(power(np.array([3 + 4j]), dtype="f4"), np.array([25], "f4"))
    with pytest.raises(TypeError, match="'add' not supported for the input types"):
        add(1j, MATRIX)


def test_other_array_types_take_over():
    class Taker:
        def __array_ufunc__(self, ufunc, method, *inputs, **kwargs):
            return ufunc, method, len(inputs), sorted(kwargs)

    assert add(MATRIX, Taker()) == (add, "__call__", 2, [])
    assert add(1, 2, Taker()) == (add, "__call__", 2, ["out"])
    assert add.reduce(Taker(), 1) == (add, "reduce", 1, ["axis"])


def test_compiled_code_calls_it(mode):
    def use(a, out):
        add(a, 1, out)
        return subtract(a, a[0]) * 2, add(a[0, 0], 3), add.reduce(a, axis=1), subtract.accumulate(a[0])

    check(use, MATRIX, np.zeros((3, 4)), **mode)


def test_a_context_offloads_it(opencl):
    wave = vectorize(["f8(f8, i8)"], target="parallel")(lambda x, n: math.sin(x) * n)
    x = np.linspace(0, 3, 5000)
    assert_same(wave(x, 3), np.sin(x) * 3, ulps=4)
    assert_same(subtract(x, 1.0), x - 1)
    assert opencl.kernel_launches == 2


def test_the_kernels_exception_comes_out():
    @vectorize(target="parallel")
    def positive(x):
        if x < 0:
            raise ValueError("negative")
        return x

    with pytest.raises(ValueError, match="negative"):
        positive(MATRIX)


def test_ufuncs_with_one_name_do_not_share_cached_code():
    def scaler(factor):
        return vectorize(lambda x: x * factor)

    assert [scaler(factor)(2.0) for factor in (2, 3, 2)] == [4, 6, 4]
    assert [njit(lambda f: f(2.0))(scaler(factor)) for factor in (2, 3)] == [4, 6]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: vectorize(target="cuda"), "device_context"),
        (lambda: vectorize(identity="one"), "identity is"),
        (lambda: vectorize(["f8(f8[:])"])(lambda x: x), "use guvectorize"),
        (lambda: vectorize(["f8(f8, f8)"])(lambda x: x), "does not fit"),
        (lambda: vectorize(lambda x: (x, x))(MATRIX), "must return a number"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises((TypeError, ValueError, anyjit.TypingError), match=message):
        make()


def test_a_device_array_stays_on_its_device(opencl):
    result = add(anyjit.to_device(MATRIX), 1.0)
    assert isinstance(result, anyjit.DeviceArray)
    assert_same(result.to_host(), MATRIX + 1)


def test_outputs_are_masked_as_numpy_masks_them():
    own = vectorize(["f8(f8, f8)"])(lambda a, b: a + b)
    masked = np.ma.array([1.0, 2.0, 3.0], mask=[0, 1, 0])

    def outputs(add):
        stale = np.ma.array(np.zeros(3), mask=[1, 0, 0])
        updated = masked.copy()
        return [
            add(masked, 1.0, out=np.ma.zeros(3)),
            add(np.ones(3), 1.0, stale.copy()),
            add(updated, stale, out=updated),
            add(masked, 1.0, out=np.zeros(3)),
            add(masked, 1.0, out=stale.copy(), where=np.array([False, True, True])),
            add.reduce(np.ones((2, 3)), out=stale.copy()),
            add.accumulate(masked),
        ]

    for got, expected in zip(outputs(own), outputs(np.add), strict=True):
        assert (type(got), got.tolist()) == (type(expected), expected.tolist())
