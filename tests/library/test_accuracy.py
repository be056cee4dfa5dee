"""The library's own elementary functions against mpmath. `pytest -s` shows the worst errors."""

import functools
import math

import anyjit
import mpmath
import numpy as np
import pytest
from anyjit.lib.elementary import exponentials

COUNT = 1500
UNARY = ("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "cbrt", "erf")
UNARY += tuple(arc + name + h for arc in ("", "arc") for h in ("", "h") for name in ("sin", "cos", "tan"))
NAMES = (*UNARY, "power", "hypot", "arctan2")
# No ufunc reaches the float32 `erf`.
FUNCTIONS = tuple(exponentials.erf if name == "erf" else getattr(np, name) for name in NAMES)
UNARY_COUNT = len(UNARY)
EXACT = {
    "exp2": lambda x: 2**x,
    "log2": lambda x: mpmath.log(x, 2),
    "cbrt": lambda x: mpmath.sign(x) * mpmath.cbrt(abs(x)),
}


def apply_all(x, y):
    """Row `k` of the operands goes to function `k`."""
    out = np.empty_like(x)
    for i in anyjit.prange(x.shape[1]):
        for k, f in enumerate(FUNCTIONS):
            out[k, i] = f(x[k, i]) if k < UNARY_COUNT else f(x[k, i], y[k, i])
    return out


evaluate = anyjit.njit(apply_all, parallel=True, cache=False)


@pytest.fixture(params=["host", "opencl"])
def target(request):
    if request.param == "opencl":
        request.getfixturevalue("opencl")
    return request.param


def operands(name, dtype, generator):
    info = np.finfo(dtype)
    least, most = info.minexp - info.nmant, info.maxexp - 0.01

    def between(*ranges):
        return np.concatenate([generator.uniform(*each, COUNT // len(ranges)) for each in ranges])

    signs = generator.choice([-1, 1], COUNT)
    if name in ("exp", "exp2"):
        return between((least, most), (-3, 3)) * (math.log(2) if name == "exp" else 1), signs
    if name in ("expm1", "sinh", "cosh"):
        return signs * np.minimum(2 ** between((-70, 0), (-3, 2), (0, 10)), most * math.log(2)), signs
    if name == "log1p":
        x = 2 ** between((-70, 0), (-3, 1), (0, most))
        return np.where(x < 0.999, signs * x, x), signs
    if name in ("arcsin", "arccos", "arctanh"):
        x = 2 ** between((-20, -0.001), (-2, -0.001))
        return signs * np.where(np.arange(COUNT) % 3, x, 1 - x), signs
    if name in ("arctan", "arcsinh", "cbrt"):
        return signs * 2 ** between((least, most), (-30, 30), (-3, 2)), signs
    if name == "arccosh":
        return 1 + 2 ** between((0, most), (-20, 0), (-6, 2)), signs
    if name.startswith("log"):
        return 2 ** between((least, most), (-1, 1), (-0.01, 0.01)), signs
    if name in ("sin", "cos", "tan"):
        x = 2 ** between((-3, 3), (-30, 16), (0, 45), (0, most))
        x[::5] = np.rint(x[::5] / np.pi * 2) * (np.pi / 2)
        return signs * x, signs
    if name in ("tanh", "erf"):
        return signs * 2 ** between((-30, 0), (-1.5, 0.5), (0, 5)), signs
    if name == "power":
        x = (2 ** between((least, most), (-1, 1), (-0.01, 0.01))).astype(dtype)
        return x, generator.uniform(least, most, COUNT) / np.log2(x.astype(float))
    x = 2 ** between((least, most - 4), (-1, 1))
    return signs * x, generator.permutation(signs) * x * 2 ** generator.uniform(-3, 3, COUNT)


@functools.cache
def cases(dtype):
    generator = np.random.default_rng(1)
    with np.errstate(divide="ignore"):
        x, y = np.nan_to_num(np.array([operands(name, dtype, generator) for name in NAMES], dtype)).swapaxes(
            0, 1
        )
    with mpmath.workprec(100):
        exact = [
            [
                (EXACT.get(name) or getattr(mpmath, name.replace("arc", "a")))(
                    *map(mpmath.mpf, pair[: 1 if name in UNARY else 2])
                )
                for pair in zip(x[k].tolist(), y[k].tolist())
            ]
            for k, name in enumerate(NAMES)
        ]
    return x.copy(), y.copy(), exact


@pytest.mark.parametrize(("fastmath", "limit"), [(False, 2), (True, 4)])
def test_constant_powers(fastmath, limit):
    exponents = (-3, -1.5, -0.5, 1.5, 3, 4, 6, 7, 8)
    x = np.random.default_rng(0).uniform(1, 4, 200_000)
    powers = anyjit.njit(lambda a: [a**exponent for exponent in exponents], fastmath=fastmath)(x)
    for found, exponent in zip(powers, exponents):
        ulps = np.spacing(found)
        # Where a long double is a double, this is rounded too, so mpmath judges those that come near.
        is_near = ~(abs(found - x.astype(np.longdouble) ** exponent) / ulps < limit - 0.75)
        with mpmath.workprec(100):
            for base, own, ulp in np.c_[x, found, ulps][is_near].tolist():
                assert abs(own - mpmath.mpf(base) ** exponent) / ulp < limit


def worst_errors(compiled, dtype):
    x, y, exact = cases(dtype)
    worst = {}
    for name, found, wanted in zip(NAMES, compiled(x, y), exact):
        ulps = np.spacing(abs(np.array(wanted, float).astype(dtype))).tolist()
        errors = [float(abs(a - b) / ulp) for a, b, ulp in zip(found.tolist(), wanted, ulps)]
        worst[name] = round(float(np.max(errors)), 2)
    return worst


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_errors_are_within_two_ulps(dtype, target):
    worst = worst_errors(evaluate, dtype)
    print(target, dtype.__name__, worst)
    assert all(error <= 2 for error in worst.values()), worst


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_errors_with_fastmath_are_within_four_ulps(dtype):
    worst = worst_errors(anyjit.njit(apply_all, fastmath=True, cache=False), dtype)
    print("fastmath", dtype.__name__, worst)
    assert all(error <= 4 for error in worst.values()), worst


def by_name(x, y, dtype):
    x, y = [np.tile(np.asarray(each, dtype).ravel(), (len(NAMES), 1)) for each in np.broadcast_arrays(x, y)]
    return x[0], y[0], dict(zip(NAMES, evaluate(x, y)))


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_special_values(dtype, target):
    info = np.finfo(dtype)
    sizes = np.array([0, info.smallest_subnormal, 0.5, 1, 2, 3, 2000, info.max, np.inf, np.nan], dtype)
    values = np.concatenate([sizes, -sizes])
    x, y, results = by_name(values[:, None], values, dtype)
    for name, found in results.items():
        function = np.vectorize(math.erf, [dtype]) if name == "erf" else getattr(np, name)
        with np.errstate(all="ignore"):
            wanted = function(x) if name in UNARY else function(x, y)
        if name == "arctan2":
            # The exact angle is just under half the least number, and Microsoft's library rounds it up.
            is_half = (abs(x) == info.smallest_subnormal) & (y == 2)
            wanted[is_half] = np.copysign(0, x[is_half])
        np.testing.assert_allclose(found, wanted, rtol=4 * info.eps, atol=0, err_msg=name)
        np.testing.assert_array_equal(np.signbit(found[wanted == 0]), np.signbit(wanted[wanted == 0]), name)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_small_whole_results_are_exact(dtype, target):
    limit = 2 ** np.finfo(dtype).nmant
    powers = [(base, k, base**k) for base in range(-99, 100) for k in range(53) if abs(base**k) < limit]
    roots = [(n**2, 0.5, n) for n in range(999)] + [(n**4, 0.75, n**3) for n in range(50)]
    x, y, wanted = np.array(powers + roots).T
    np.testing.assert_array_equal(by_name(x, y, dtype)[2]["power"], wanted)
    k = np.arange(-120, 120)
    np.testing.assert_array_equal(by_name(k, 0, dtype)[2]["exp2"], np.ldexp(1.0, k))
    np.testing.assert_array_equal(by_name(np.ldexp(1.0, k), 0, dtype)[2]["log2"], k)
    tens = np.arange(11 if dtype is np.float32 else 23)
    np.testing.assert_array_equal(by_name([float(10**n) for n in tens.tolist()], 0, dtype)[2]["log10"], tens)
    np.testing.assert_array_equal(by_name(k**3, 0, dtype)[2]["cbrt"], k)
    m, n = np.mgrid[1:40, 1:40].reshape(2, -1)
    np.testing.assert_array_equal(by_name(m * m - n * n, 2 * m * n, dtype)[2]["hypot"], m * m + n * n)
