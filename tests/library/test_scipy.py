"""SciPy's functions and objects, against SciPy. Each case has many calls, to share the cost of a compile."""

import copy
import inspect
import os
import subprocess
import sys

import numpy as np
import pytest
from anyjit import TypingError, njit, prange
from oracle import assert_same, check
from scipy import fft, integrate, interpolate, linalg, ndimage, optimize, signal, sparse, special, stats
from scipy.spatial import distance

RNG = np.random.default_rng(0)
X, KNOTS, SQUARE = RNG.random(12), np.sort(RNG.random(12)), RNG.random((5, 5))
EDGES = np.array([np.nan, -np.inf, -40, -2, -1, -0.3, 0, 1e-9, 0.3, 0.5, 0.6, 0.97, 1, 2, 7.5, 30, np.inf])
CSR = sparse.csr_array(SQUARE * (SQUARE > 0.5))
# A parameter's name says which of these it gets.
SAMPLES = {
    "x": X,
    "e": EDGES,
    "t": KNOTS,
    "singles": X.astype(np.float32),
    "i": RNG.integers(0, 5, 12),
    "m": RNG.random((6, 7)),
    "image": RNG.integers(0, 200, (6, 7)).astype(np.uint8),
    "k": RNG.random((3, 4)),
    "a": SQUARE,
    "spd": SQUARE @ SQUARE.T + np.eye(5),
    "b": RNG.random(5),
    "sos": signal.butter(4, 0.2, output="sos"),
    "frozen": stats.gamma(2.0, scale=3),
    "cubic": interpolate.CubicSpline(KNOTS, X),
    "basis": interpolate.make_interp_spline(KNOTS, X),
    "linear": interpolate.interp1d(KNOTS, X),
    "csr": CSR,
    "csc": sparse.csc_matrix(CSR),
}

CASES = {
    "special formulas": lambda e: (
        (special.erfc(e), special.log_ndtr(e), special.ndtri(e), special.erfinv(e)),
        (special.expit(e), special.logit(e), special.xlogy(e[:, None], e), special.rel_entr(e[:, None], e)),
    ),
    "special entry points": lambda e, x, i, singles: (
        (special.j0(e), special.gammaln(i), special.betainc(2, 3, singles), special.ndtri(1)),
        (special.eval_legendre(3, x), special.erf(x * 1j), special.airy(singles), special.zeta(2.0)),
    ),
    "special reductions": lambda m, e, i: (
        (special.logsumexp(m, axis=1), special.logsumexp(e[1:]), special.logsumexp(e[:0])),
        (special.softmax(m, axis=0), special.comb(i, 2), special.factorial(i)),
    ),
    "distributions": lambda e, x, i, frozen: (
        (stats.norm.cdf(e), stats.norm.ppf(e), stats.norm.logpdf(0.3, loc=x, scale=x - 0.5)),
        (frozen.pdf(e), frozen.isf(e), frozen.std(), stats.t(3).interval(0.9)),
        (stats.poisson.pmf(e, 2.5), stats.binom.cdf(i, n=10, p=0.3)),
    ),
    "summaries": lambda m, x, i, e: (
        (stats.rankdata(i), stats.rankdata(e), stats.zscore(m), stats.skew(x, bias=False), stats.entropy(i)),
    ),
    "systems": lambda a, spd, b: (
        (
            linalg.solve(a, b),
            linalg.solve_banded((1, 1), spd[:3] + 1, b),
            linalg.solve_banded((2, 1), spd[:4], a),
        ),
        (linalg.cho_solve(linalg.cho_factor(spd), b), linalg.lu_solve(linalg.lu_factor(a), b, 1)),
    ),
    "spectra": lambda a, spd, m: (
        linalg.eigh(spd),
        linalg.eigh(a, spd),
        linalg.svd(m),
        linalg.expm(a - 3 * a.T),
    ),
    "transforms": lambda x, b, singles: (
        (
            fft.dct(x),
            fft.idst(b, norm="ortho"),
            fft.dct(x, 4, 15),
            fft.ifft(singles),
            fft.next_fast_len(1009),
        ),
    ),
    "image filters": lambda m, image, k: (
        (ndimage.laplace(image, mode="wrap"), ndimage.gaussian_filter(m, (0.7, 2), order=1)),
        (ndimage.uniform_filter(image, 4), ndimage.convolve(m, k, mode="constant", cval=2.0)),
    ),
    "rank filters": lambda x, m: (
        (ndimage.median_filter(np.sin(np.arange(60) * x[0]), 17), ndimage.maximum_filter(x, 4)),
        (ndimage.binary_dilation(m > 0.8),),
    ),
    "resampling": lambda x, m: (
        ndimage.map_coordinates(m, [x * 12 - 3, x * 5], order=1, mode="mirror"),
        ndimage.shift(x, 3.3, mode="nearest"),
    ),
    "signals": lambda x, e, b, m, k, sos: (
        (signal.lfilter(b, [2, 0.3, 0.1], x), signal.lfilter(b, 1, e), signal.sosfilt(sos, m)),
        (signal.correlate2d(m, k, "same", "symm"), signal.fftconvolve(x, b, "same")),
    ),
    "peaks and components": lambda x, m: (
        (signal.savgol_filter(x, 5, 2, 1), signal.find_peaks(x, 0.3, distance=3), ndimage.label(m > 0.5)),
    ),
    "made splines": lambda t, x, b: (
        (interpolate.CubicSpline(t, x)(b), interpolate.interp1d(x, t, fill_value="extrapolate")(b)),
    ),
    "distances": lambda m, x, t: (
        (distance.cdist(m, m), distance.squareform(distance.pdist(m, "cosine")), distance.euclidean(x, t)),
    ),
    "sampled integrals": lambda x, t, m: (
        (integrate.cumulative_trapezoid(m, axis=0, initial=0), integrate.simpson(x, x=t)),
    ),
    # Loose tolerances show whether the steps are SciPy's.
    "solvers": lambda x: (
        optimize.bisect(lambda s, c: s * s - c, 0, 5, args=(2,), xtol=1e-3),
        optimize.newton(lambda s: s**3 - 2, 1, tol=1e-2),
        optimize.fminbound(np.cos, 0, 5, full_output=True),
        optimize.minimize_scalar(lambda s: np.cosh(s - 7 * x[0]) + s, tol=1e-3).x,
    ),
    "quadrature": lambda x: (
        integrate.quad(lambda s: s**-0.5, x[0], 0)[0],
        integrate.quad(lambda s, c: np.exp(-c * s * s), -np.inf, np.inf, args=(2,))[0],
    ),
    "splines": lambda cubic, basis, linear, e, x, t: (
        (cubic(e), cubic(0.3, 2), basis(x, 1), linear(t), isinstance(cubic, interpolate.PPoly)),
    ),
    "sparse arrays": lambda csr, csc, a, b: (
        (csr @ b, b @ csr, csr.T @ a, csc * b, csr.diagonal(), csr[1, -1], isinstance(csr, sparse.csr_array)),
        (np.asarray(csc.sum(axis=1)), (csr @ csr).indices, (csr - csc.T).toarray()),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_calls_give_scipys_answers(name):
    function = CASES[name]
    arguments = [SAMPLES[parameter] for parameter in inspect.signature(function).parameters]
    with np.errstate(all="ignore"):
        expected = function(*copy.deepcopy(arguments))
    assert_same(njit(function, cache=False)(*arguments), expected, ulps=500, scale=0.02)


@pytest.mark.parametrize(
    ("function", "error"),
    [
        (lambda a: linalg.cho_factor(-a), np.linalg.LinAlgError),
        (lambda a: linalg.lu_factor(a * np.inf), ValueError),
        (lambda a: optimize.brentq(np.cos, 0, a[0, 0]), ValueError),
    ],
)
def test_bad_input_raises_what_scipy_does(function, error):
    assert isinstance(check(function, SQUARE, messages=False), error)


@pytest.mark.parametrize(
    ("function", "named"),
    [
        (lambda a: ndimage.gaussian_filter(a.astype(np.uint8), 1), "integers"),
        (lambda a: ndimage.shift(a, 1, order=2), "`order`"),
        (lambda a: distance.pdist(a, "jaccard"), "jaccard"),
        (lambda a: stats.norm.cdf(a, sigma=2), "`sigma`"),
        (lambda a: stats.zscore(a, nan_policy="omit"), "`nan_policy`"),
    ],
)
def test_what_would_differ_is_refused_by_name(function, named):
    with pytest.raises(TypingError, match=named):
        njit(function)(SQUARE)


def roots(prices):
    found = np.empty(len(prices))
    for at in prange(len(prices)):
        found[at] = optimize.brentq(lambda s: special.ndtr(s) - prices[at], -9.0, 9.0, xtol=1e-3)  # noqa: B023
    return found


def test_a_solver_calls_back_in_a_parallel_loop():
    check(roots, X, ulps=500, scale=1, parallel=True)


def test_a_sparse_array_is_changed_in_place_and_comes_back():
    @njit
    def double(a):
        a.data[:] *= 2
        return a, a.T

    given = CSR.copy()
    same, transposed = double(given)
    assert same is given and type(transposed) is sparse.csc_array
    assert_same((given.toarray(), transposed.toarray().T), (2 * CSR.toarray(),) * 2)


@pytest.mark.device
def test_formulas_and_filters_run_on_a_device(region):
    def function(e, m):
        return (
            stats.norm.cdf(e),
            special.ndtri(e),
            special.gammainc(2.5, e),
            special.psi(e),
            ndimage.laplace(m),
        )

    check(function, EDGES, SAMPLES["m"], ulps=500, scale=0.02, parallel=True)
    assert (region.kernel_launches > 0) == (region.device.backend != "host") and region.fallbacks == 0


def run_script(folder, text):
    (folder / "script.py").write_text(text)
    environment = os.environ | {"ANYJIT_CACHE_DIR": str(folder / "cache")}
    done = subprocess.run(
        [sys.executable, "script.py"], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_the_library_loads_without_scipy(tmp_path):
    text = "import sys, anyjit.lib\nanyjit.lib.load_all()\nprint('scipy' in sys.modules)"
    assert run_script(tmp_path, text) == ["False"]


def test_only_scipys_own_functions_load_its_entries():
    from anyjit.lib import _index

    for name, modules in _index().items():
        assert "scipy" in name or not any("scipy" in module for module in modules), name


def test_cached_code_finds_scipys_entry_points_anew(tmp_path):
    text = (
        "import sys, anyjit\nfrom scipy import special\n"
        "print(anyjit.njit(lambda x: special.j0(x))(0.5) == special.j0(0.5), 'llvmlite' in sys.modules)"
    )
    assert run_script(tmp_path, text) == ["True", "True"]
    assert run_script(tmp_path, text) == ["True", "False"]


def test_detrend_rejects_what_has_no_line():
    compiled = njit(lambda x: signal.detrend(x), cache=False)
    for x in EDGES, np.zeros(0):
        with pytest.raises(ValueError, match=r"NaNs|size 0"):
            compiled(x)


@pytest.mark.parametrize("dtype", [np.int16, np.float32, np.float64])
def test_the_types_of_results_are_those_of_the_installed_scipy(dtype):
    u, v = np.array([2, 8, 2], dtype), np.array([1, 0, 3], dtype)
    check(lambda u, v: (stats.gmean(u), distance.euclidean(u, v)), u, v, ulps=8)
    check(lambda u: (stats.rankdata(u), stats.rankdata(u, "min"), stats.rankdata(u[:0], "dense")), u)


@pytest.mark.parametrize("shape", [(0, 3), (3, 0)])
def test_the_ranks_of_nothing(shape):
    check(
        lambda a: (stats.rankdata(a, axis=0), stats.rankdata(a, "max", axis=1), stats.rankdata(a)),
        np.empty(shape),
    )


def test_the_norm_of_nothing_and_the_analytic_signal_of_nan():
    assert type(njit(lambda a: linalg.norm(a), cache=False)(np.zeros(0))) is np.float64
    for x in np.array([1, np.nan]), np.array([np.nan, 1, 2, 3]):
        np.testing.assert_array_equal(
            njit(lambda x: signal.hilbert(x), cache=False)(x).imag, signal.hilbert(x).imag
        )
