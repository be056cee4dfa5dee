"""Python's operators, `math` and `cmath`, against CPython."""

import cmath
import itertools
import math
import operator

import anyjit
import numpy as np
import pytest
from oracle import check, compare, run

INTS = [0, 1, -1, 2, -7, 12]
HUGE_INTS = [2**53 + 1, -(2**62) - 513, 2**63 - 1, 6004799503160661 * 3 + 1]
FLOATS = [
    0.0,
    -0.0,
    1.0,
    -1.0,
    0.3,
    -2.5,
    7.0,
    2.0**53,
    2.0**63,
    1e308,
    5e-324,
    math.inf,
    -math.inf,
    math.nan,
]
COMPLEXES = [0j, 1 + 0j, 0.3 - 2j, -1.5 + 0.7j, 3j]


def agree(function, *columns, ulps=0, where=lambda *args: True):
    compiled = anyjit.njit(function, cache=False)
    for args in itertools.product(*columns):
        if where(*args):
            print(args)
            found = compare(compiled, *args, ulps=ulps)
            # Only the text tells the two zeros apart.
            assert ulps or isinstance(found, Exception) or repr(found) == repr(run(function, args).result)


@pytest.mark.parametrize(
    ("left", "right"), [(INTS, INTS), (FLOATS, FLOATS), (INTS, FLOATS), ([False, True], [False, True])]
)
def test_arithmetic(left, right):
    agree(lambda a, b: (a + b, a - b, a * b, -a, +a, abs(b), a < b, a == b, a >= b), left, right)
    for function in (operator.truediv, operator.floordiv, operator.mod):
        agree(lambda a, b, f=function: f(a, b), left, right)


def test_large_integers_divide_and_compare_exactly():
    agree(lambda a, b: (a / b, a // b, a % b), HUGE_INTS + INTS, HUGE_INTS + INTS[1:])
    agree(lambda a, b: (a < b, a == b, b <= a, a != 9007199254740992.0), HUGE_INTS, FLOATS)


def test_powers():
    agree(lambda a, b: (a**b, a**2, a**0), INTS, [0, 1, 5, 12])
    agree(lambda a: a**-1, INTS)
    agree(lambda a, b: a**b, FLOATS, FLOATS, ulps=2, where=lambda a, b: not (-math.inf < a < 0 and b % 1 > 0))
    agree(lambda a: (a**0.5, a**2, a**-1), [x for x in FLOATS if x not in (-1, -2.5)], ulps=1)


def test_bits():
    agree(lambda a, b: (a & b, a | b, a ^ b, ~a, a >> b, a << b), INTS, INTS)
    agree(lambda a, b: (a & b, a | b, a ^ b, a << b, a >> 70), [False, True], [False, True])


def test_complex_arithmetic():
    agree(lambda a, b: (a + b, a * b, a == b, -a, a / b), COMPLEXES, COMPLEXES)
    agree(lambda a, b: (abs(a), a**b), COMPLEXES, COMPLEXES + [2, -3, 0.5], ulps=16)
    agree(lambda a: abs(a), [1.5e308 + 1.5e308j])


def test_numpy_scalars_do_not_raise():
    values = [np.int8(-128), np.uint8(0), np.float32(0.1), np.True_]
    agree(lambda a, b: (a / b, a // b, a % b, a < b, a * 2.5), values, values[1:3])


def agree_in_domain(functions, *columns, ulps=4):
    for function in functions:
        agree(lambda *args, f=function: f(*args), *columns, ulps=ulps)


def named(module, names):
    return tuple(getattr(module, name) for name in names.split())


def test_math_of_floats():
    unary = named(
        math, "acos acosh asin asinh atan atanh cbrt cos cosh degrees erf erfc exp exp2 expm1 fabs frexp"
    )
    unary += named(
        math, "gamma isfinite isinf isnan log log10 log1p log2 modf radians sin sinh sqrt tan tanh ulp"
    )
    agree_in_domain(unary, FLOATS)
    agree_in_domain((math.lgamma,), FLOATS, ulps=64)  # CPython is the less exact near a root.
    agree_in_domain(named(math, "atan2 copysign fmod hypot isclose nextafter pow remainder"), FLOATS, FLOATS)
    agree_in_domain((math.ldexp,), FLOATS, [0, -1, 1074, -2097, 2**40], ulps=0)
    agree(lambda x: (math.floor(x), math.ceil(x), math.trunc(x)), [-2.5, 0.3, math.inf, math.nan, 2**60 + 1])


def test_math_of_integers():
    agree(
        lambda a, b: (math.gcd(a, b), math.lcm(a, b, 4), math.gcd(), math.comb(a, b), math.perm(a, b)),
        INTS,
        INTS,
    )
    agree(lambda n: math.isqrt(n), INTS + HUGE_INTS + [3037000499**2 - 1, 3037000499**2])
    agree(lambda n: math.factorial(n), [*INTS, 20])
    agree(lambda n, k: math.comb(n, k), [66], range(68))


def test_math_of_sequences():
    def summaries(a):
        return math.fsum(a), math.fsum((0.1,) * 10), math.prod(a[:3]), math.prod((2, 3), start=2)

    generator = np.random.default_rng(0)
    cancelling = generator.standard_normal(200) * 10.0 ** generator.integers(-40, 40, 200)
    arrays = [np.append(cancelling, -cancelling[3:]), np.array([1e-16, 1, 1e16]), np.array([1, np.inf, 1])]
    agree(summaries, arrays)
    check(
        lambda a: (math.dist(a, (1, 2, 3)), math.hypot(*(1, 2, 3)), math.log(8, a[0])),
        np.arange(2.0, 5),
        ulps=2,
    )


def test_cmath():
    functions = named(cmath, "acos acosh asin asinh atan atanh cos cosh exp isfinite isinf isnan log log10")
    functions += named(cmath, "phase polar sin sinh sqrt tan tanh")
    agree_in_domain(functions, [*COMPLEXES, -4 + 0j, complex(-4, -0.0)], ulps=8)
    check(
        lambda z: (cmath.rect(2, z.real), cmath.log(z, 3), cmath.isclose(z, z + 1e-12), cmath.sqrt(-1)),
        1 + 2j,
        ulps=4,
    )


def test_cmath_at_zeros_infinities_and_nans():
    def signs(z):
        return [repr(round(part, 9)) for part in (z.real, z.imag)]

    def rect(z):
        return cmath.rect(z.real, z.imag)

    apply = anyjit.njit(lambda function, z: function(z), cache=False)
    names = [prefix + name for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh") for prefix in ("", "a")]
    parts = [0.0, -0.0, 2.0, -2.0, math.inf, -math.inf, math.nan]
    for function in [rect, *(getattr(cmath, name) for name in names)]:
        for z in itertools.starmap(complex, itertools.product(parts, parts)):
            expected = run(function, (z,))
            if expected.error is None:
                assert signs(apply(function, z)) == signs(expected.result), (function, z)


def test_errors_of_cmath():
    def error_of(function, *args):
        return repr(run(function, args).error)

    apply = anyjit.njit(lambda function, *args: function(*args), cache=False)
    parts = [0.0, 1.0, -1.0, 800.0, -800.0, 1.7e308, math.inf, -math.inf, math.nan]
    names = "acos acosh asin asinh atan atanh cos cosh exp log log10 phase polar sin sinh sqrt tan tanh"
    for x, y in itertools.product(parts, parts):
        z = complex(x, y)
        calls = [(function, z) for function in named(cmath, names)]
        for call in [*calls, (cmath.rect, x, y), (cmath.log, 2j, z), (cmath.log, z, 2j)]:
            assert error_of(apply, *call) == error_of(*call), call


def test_errors_of_math():
    agree(lambda x, base: math.log(x, base), [0, 8, -1], [1.0, 0.0, 2.0], ulps=2)
    agree(lambda a: math.fsum(a), [np.array([np.inf, np.nan, -np.inf]), np.array([np.inf, np.nan])])
    agree(lambda x: math.exp(x) > 1, [709.782712893384, math.nextafter(709.782712893384, 710)])


def test_an_error_of_math_can_be_caught():
    def sigmoid(x):
        try:
            return math.exp(x) / (1 + math.exp(x))
        except OverflowError:
            return 1.0

    agree(sigmoid, [0.0, 1000.0])


def roots(a, out):
    for i in anyjit.prange(len(a)):
        out[i] = math.sqrt(a[i])


def test_an_error_of_math_in_a_loop(mode):
    a = np.arange(5000.0) ** 2
    check(roots, a, np.zeros(5000), **mode)
    a[4001] = -1
    check(roots, a, np.zeros(5000), parallel=False)
    with pytest.raises(ValueError, match=r"math domain error|nonnegative"):
        anyjit.njit(roots, **mode)(a, np.zeros(5000))


@pytest.mark.parametrize(
    "options", [{"error_model": "numpy"}, {"fastmath": True}, {"fastmath": {"nsz"}}, {"promotion": "numba"}]
)
def test_nan_and_inf_can_be_asked_for(options):
    found = anyjit.njit(lambda x: (math.sqrt(-x), math.exp(x), math.log(0 * x), cmath.exp(x).real), **options)
    assert repr(found(1000.0)) == "(nan, inf, -inf, inf)"
