"""What has changed between NumPy's releases. The oracle is the one that is installed."""

import numpy as np
import pytest
from anyjit import TypingError, njit
from numpy.polynomial import Chebyshev, Polynomial, chebyshev, hermite, polynomial
from oracle import check, compare
from versions import numpy_is_before, since_numpy

BYTES, SINGLES = np.array([-100, 100, -100], np.int8), np.array([1.5, 2, -3], np.float32)
TRUTHS = np.array([True, False, True])
LARGE = np.array([2**62 + 1, 2**62 + 4, 2**64 - 1], np.uint64)


def compiled(function):
    return njit(function, cache=False)


def test_the_dtypes_of_eigenvalues():
    spectrum = compiled(lambda a: (np.linalg.eigvals(a), np.linalg.eig(a).eigenvectors, np.poly(a)))
    for a in [[1.0, 2], [3, 5]], [[0.0, 1], [-1, 0]]:
        compare(spectrum, np.array(a), ulps=16)


@pytest.mark.parametrize(
    "roots",
    [
        lambda c: np.roots(c),
        lambda c: polynomial.polyroots(c),
        lambda c: hermite.hermroots(c),
        lambda c: chebyshev.chebroots(c),
        lambda c: Polynomial(c).roots(),
        lambda c: Chebyshev(c).roots(),
    ],
)
def test_the_dtypes_of_roots(roots):
    roots = compiled(roots)
    for c in [1.0, 2, -3], [9.0, 1, 1], [1.0, 2]:
        compare(roots, np.array(c), ulps=16)


def test_a_series_from_equal_roots():
    check(lambda roots: Polynomial.fromroots(roots, domain=None).domain, np.array([2.0, 2]))


@pytest.mark.parametrize(
    "join",
    [
        lambda a, n: np.where(a > 0, a, n),
        lambda a, n: np.concatenate((a, n), axis=None),
        lambda a, n: np.choose(a > 0, (a, n)),
        lambda a, n: np.select([a > 0], [n], a),
        lambda a, n: np.add.outer(a, n),
        lambda a, n: np.subtract.outer(n, a),
        lambda a, n: np.clip(a, -n, n),
        lambda a, n: np.hstack((a, n)),
    ],
)
def test_pythons_integers_beside_narrow_ones(join):
    join = compiled(join)
    for n in 3, 300:
        compare(join, BYTES, n)


@pytest.mark.filterwarnings("ignore:np.append converted")
def test_append_takes_pythons_numbers_as_arrays():
    check(lambda a, x: (np.append(a, 300), np.append(x, 0.1)), BYTES, SINGLES)


def test_plus_and_sign_of_booleans():
    if numpy_is_before("2.6"):
        with pytest.raises(TypingError, match="no unary"):
            compiled(lambda a: +a)(TRUTHS)
    else:
        check(lambda a: (+a, +a[0], np.positive(True)), TRUTHS)
    with pytest.raises(TypingError, match="no sign"):
        compiled(lambda a: np.sign(a))(TRUTHS)


def test_a_padded_zero():
    digits = compiled(lambda padding: np.base_repr(0, 2, padding))
    for padding in 0, 1, 3:
        compare(digits, padding)


def test_the_bessel_function_near_overflow():
    check(lambda x: np.i0(x), np.array([709, 712, -713.9, 714, 1500, np.inf, -np.inf]), ulps=8)
    check(lambda x: np.i0(x), np.array([88, 89, 91, 92, np.inf], np.float32), ulps=8)


def test_bins_with_nan():
    place = compiled(lambda bins: np.digitize(1.0, bins))
    for bins in [np.nan], [0, 2, np.nan], [2, 0, np.nan], [2.0, 2, 0]:
        compare(place, np.array(bins))


def test_ranges():
    check(lambda stop: np.arange(1j, stop), 3 + 3.5j)
    check(lambda end: np.linspace(end, end, 3, retstep=True), np.inf)
    check(lambda ends: np.linspace(ends, np.inf, 3), np.array([[1, np.inf], [2, 3]]).T)
    check(lambda end: np.geomspace(end, end, 3), np.inf)


def test_the_reciprocal_of_a_complex_zero():
    parts = compiled(lambda z: (np.reciprocal(z).real, np.reciprocal(z).imag))
    compare(parts, np.array([0, -0.0, 2j]))


@pytest.mark.filterwarnings("ignore:Arrays of 2-dimensional vectors")
def test_a_cross_product_with_a_vector_of_two():
    check(lambda a: np.cross(a, a[:2]), SINGLES)
    check(lambda a: np.linalg.cross(a, a[:2]), SINGLES)


def test_sparse_grids_that_are_views():
    check(lambda a, b: isinstance(np.meshgrid(a, b, sparse=True, copy=False), list), BYTES, SINGLES)
    check(lambda a, b: np.meshgrid(a, b, sparse=True, copy=False), BYTES, SINGLES)


def test_inserting_out_of_bounds():
    insert = compiled(lambda a, places: np.insert(a, places, 1))
    for places in [0, -5], [0, 5], [-5], [3, -3]:
        compare(insert, BYTES, np.array(places), messages=False)


def test_integers_that_floats_cannot_tell_apart():
    check(lambda f, x: np.gradient(f, x), SINGLES, LARGE[[0, 1, 0]] + np.uint64([0, 0, 1]), ulps=4)
    check(
        lambda a, b: (np.intersect1d(a, b), np.intersect1d(a, b, return_indices=True)),
        LARGE,
        LARGE.view("i8"),
    )


def test_unwrapping():
    check(lambda a: (np.unwrap(a), np.unwrap(a, period=7), np.unwrap(a, period=np.int16(7))), BYTES, ulps=64)
    check(lambda a, jump: np.unwrap(a, jump, period=3), SINGLES * 9, np.float64(4.5000001))
    phases = np.arange(24.0).reshape(2, 3, 4) ** 2
    along = compiled(lambda a: (np.unwrap(a, axis=1, period=8), np.unwrap(a, axis=1).strides))
    for a in phases, phases.T:
        compare(along, a)


@since_numpy("2.5", "it raises LinAlgError or not as LAPACK does")
@pytest.mark.parametrize("order", [None, -2, "nuc"])
def test_the_condition_of_matrices_that_are_not_finite(order):
    stack = np.array([[[corner, 1], [1, 2]] for corner in (np.nan, np.inf, 3)])
    check(lambda a: (np.linalg.cond(a, order), np.linalg.cond(a[0], order)), stack, ulps=16)


@since_numpy("2.6", "integers have no tolerance and an empty result is of integers")
def test_the_pseudo_inverse_of_integers():
    invert = compiled(lambda a: np.linalg.pinv(a, rtol=None))
    for a in np.eye(2, dtype=int), np.zeros((0, 2), int):
        compare(invert, a, ulps=4)


@pytest.mark.filterwarnings("ignore:All-NaN")
def test_quantiles_after_a_row_of_nans():
    rows = np.array([[np.nan, np.nan], [1, 2.1]], np.float32)
    check(lambda a, q: np.nanquantile(a, q, axis=1).astype(np.float64), rows, np.array([0.3]))


def test_fill_values_of_results_with_another_dtype():
    def results(a):
        return a / 2, a + 1, a**2.0, np.isnan(a), a.var(1), a.std(1), a.astype(np.float64)

    mask = [[False, True, False]]
    check(results, np.ma.array(BYTES[None], mask=mask, fill_value=-1), ulps=4)
    check(lambda a: (abs(a), a.mean(1)), np.ma.array(BYTES[None], fill_value=3), ulps=4)


@since_numpy("2.5", "the cast of such a fill value is undefined")
def test_a_fill_value_that_no_integer_holds():
    truncate = compiled(lambda a: a.astype(np.int16))
    for fill in 2.5, 1e20, np.nan:
        compare(truncate, np.ma.array(SINGLES, mask=TRUTHS, fill_value=fill))


def test_the_pseudoinverse_of_no_integers():
    inverse, empty = compiled(lambda a: np.linalg.pinv(a)), np.zeros((0, 2), int)
    compare(inverse, np.array([[2, 0], [0, 4]]), ulps=4)
    if numpy_is_before("2.6"):
        with pytest.raises(ValueError, match="empty matrix of integers"):
            inverse(empty)
    else:
        compare(inverse, empty)
