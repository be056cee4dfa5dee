import anyjit
import numpy as np
import pytest
from oracle import assert_same, check
from systems import IS_WINDOWS
from versions import since_numpy

INT64, UINT64 = np.dtype(np.int64).char, np.dtype(np.uint64).char
UFUNCS = sorted(
    {each for each in vars(np).values() if isinstance(each, np.ufunc) and each.signature is None},
    key=lambda ufunc: ufunc.__name__,
)


def samples(code):
    dtype = np.dtype(code)
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        info = np.iinfo(dtype)
        return np.append(
            np.array([0, 1, 2, 7, 12, 64, -1, -7]).astype(dtype), np.array([info.min, info.max], dtype)
        )
    if dtype.kind == "c":
        parts = np.array([0.5, -0.3, 1.25, -2, 3])
        return np.append(parts[:, None] + 1j * parts, [2, -3, 0.5, 2j, -0.5j]).astype(dtype)
    info = np.finfo(dtype)
    return np.array(
        [0, -0.0, 1, -1, 0.5, -0.3, 2.5, -3, 100, info.max, info.smallest_subnormal, np.inf, -np.inf, np.nan],
        dtype,
    )


def takes(ufunc, a, b):
    """Whether NumPy has an answer that is not in float16. Its integer reciprocal of 0 is undefined."""
    try:
        with np.errstate(all="ignore"):
            result = ufunc(*(a, b)[: ufunc.nin])
    except (TypeError, ValueError):
        return False
    is_undefined = ufunc is np.reciprocal and a.dtype.kind in "biu"
    return (result[0] if ufunc.nout > 1 else result).dtype != np.float16 and not is_undefined


@pytest.mark.parametrize("codes", ["dd", "fh", "DF", "??", "bB", 2 * INT64, UINT64 + INT64])
def test_every_ufunc(codes):
    a, b = [each.ravel() for each in np.meshgrid(*map(samples, codes))]
    ufuncs = tuple(ufunc for ufunc in UFUNCS if takes(ufunc, a, b))

    def apply_all(a, b):
        return [ufunc(a, b) if ufunc.nin == 2 else ufunc(a) for ufunc in ufuncs]

    with np.errstate(all="ignore"):
        for ufunc, found, wanted in zip(ufuncs, anyjit.njit(apply_all, cache=False)(a, b), apply_all(a, b)):
            print(ufunc.__name__)
            assert_same(found, wanted, ulps=16 if a.dtype.kind == "c" else 4)


def test_ufuncs_in_regions(mode):
    def apply(x, n, z):
        floats = (
            np.arctan2(x, n),
            np.frexp(x),
            np.nextafter(x, 1),
            x // 0.75,
            np.logaddexp(x, 1),
            np.ldexp(x, n),
        )
        return floats, np.gcd(n, 12), n % -3, n << 3, np.bitwise_count(n), np.sqrt(z), np.tanh(z) / z

    check(apply, samples("d")[:, None], samples("i"), samples("D"), ulps=8, **mode)


# Where NumPy on Windows is wrong, or picks the other of two signs that C allows.
UNLIKE_ON_WINDOWS = {
    np.sqrt: lambda x, y: (abs(x) <= 5e-324) & (y == 5e-324),
    np.exp: lambda x, y: (x == 1e12) & (y == 0),
    np.cosh: lambda x, y: (x == -np.inf) & np.isfinite(y) & (y != 0),
    np.tanh: lambda x, y: (x == 0) & ~np.isfinite(y),
    np.arcsinh: lambda x, y: np.isnan(x) & (y == -np.inf),
}


@since_numpy("2.3", "arcsinh of nan - inf j has the other sign, which C leaves open")
def test_complex_functions_at_infinities_and_on_branch_cuts():
    parts = np.array([0, -0.0, 1, -2, 1e12, -1e300, 5e-324, np.inf, -np.inf, np.nan])
    z = np.stack(np.meshgrid(parts, parts), axis=-1).view(complex).ravel()
    ufuncs = (np.sqrt, np.exp, np.log, np.cosh, np.tanh, np.arcsinh, np.arccos, np.arctanh, np.sign)
    found = anyjit.njit(lambda z: [ufunc(z) for ufunc in ufuncs], cache=False)(z)
    for ufunc, values in zip(ufuncs, found):
        is_unlike = UNLIKE_ON_WINDOWS.get(ufunc) if IS_WINDOWS else None
        kept = ~is_unlike(z.real, z.imag) if is_unlike else ...
        with np.errstate(all="ignore"):
            np.testing.assert_allclose(
                values[kept].view(float), ufunc(z[kept]).view(float), 1e-14, 1e-300, err_msg=str(ufunc)
            )


def test_out_where_and_dtype(mode):
    def apply(a, n, out):
        np.add(a[:-1], 1, a[1:])
        np.sqrt(a, out=out[0], where=n > 1)
        np.divmod(n, 2, out=(out[1], n))
        np.multiply(2, 3, out=out[2])
        return np.add(n, n, dtype=np.int8), np.divide(n, 3, dtype=np.float32), np.less(a, n, dtype=bool)

    check(apply, np.arange(5.0), np.arange(5) * 50, np.ones((3, 5), np.float32), **mode)


def test_weak_scalars_and_power_shortcuts():
    def apply(x, n, half):
        weak = x * 0.1, n + 1, n / 2, n * 1.5, x + 1j, n == 1000, n > -1, np.hypot(n.astype(np.int16), 3)
        return weak, x**half, x**0.5, x**2, x**-1, n**2, (n > 3) ** 2, (n > 3) ** 3, 2**n, np.float32(3) ** n

    check(apply, samples("f"), samples("B"), 0.5, ulps=2)


def test_errors():
    n = np.arange(3, dtype=np.uint8)
    assert isinstance(check(lambda n, k: n + k, n, 300), OverflowError)
    assert isinstance(check(lambda n, k: n[:0] + k, n, 300), OverflowError)
    assert isinstance(check(lambda n: np.add(n, n, out=n[:1]), n), ValueError)
    assert isinstance(check(lambda n: 2 ** (1 - n.astype(int)), n), ValueError)
    for function in (
        lambda n: np.add(n, 0.5, out=n),
        lambda n: np.divide(n, 2, dtype=int),
        lambda n: np.sqrt(n),
    ):
        with pytest.raises(anyjit.TypingError):
            anyjit.njit(function, cache=False)(n)


def test_outer_reduce_and_accumulate(mode):
    def apply(a):
        outers = np.subtract.outer(a, a[0]), np.multiply.outer(a.astype(np.float32), 0.1)
        free = (
            np.add.reduce(a),
            np.maximum.reduce(a, None),
            np.bitwise_and.reduce(a, (0, 1)),
            np.logical_or.reduce(a),
        )
        ordered = (
            np.subtract.reduce(a, -1, keepdims=True),
            np.divide.reduce(a, initial=2),
            np.fmax.reduce(a, None),
        )
        running = np.add.accumulate(a, 1), np.minimum.accumulate(a[0]), np.logical_xor.accumulate(a.T)
        return outers, free, ordered, running, np.gcd.reduce(a[:0]), np.add.reduceat(a, [0, 2, 1], axis=1)

    check(apply, np.array([[7, 3, 100, 5], [-1, 11, 127, 3]], np.int8), **mode)


def test_at_applies_every_repeat():
    def update(a, m, index):
        np.add.at(a, index, 1)
        np.multiply.at(a, index, a[:4])
        np.negative.at(a, a > 5)
        np.maximum.at(m, (index, index[::-1]), index * 1.5)
        np.add.at(m, index, a)
        np.subtract.at(m, (slice(1, None), index), 0.25)

    check(update, np.arange(5), np.zeros((5, 5), np.float32), np.array([1, -1, 1, 3]))


def test_method_errors():
    a = np.arange(4.0)
    assert isinstance(check(lambda a, index: np.add.at(a, index, 1), a, np.array([0, 4])), IndexError)
    assert isinstance(check(lambda a: np.add.at(a, [0, 1], a), a), ValueError)
    assert isinstance(check(lambda a: np.subtract.reduce(a[:0]), a), ValueError)
    assert isinstance(check(lambda a: np.subtract.reduce(a[None], None), a), ValueError)
    assert isinstance(check(lambda a: np.add.reduceat(a, [4]), a), IndexError)
    assert isinstance(check(lambda a: np.sin.reduce(a), a), ValueError)
