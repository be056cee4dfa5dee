"""Functions whose result is real or complex as the values turn out, and a few other formulas."""

import anyjit
import numpy as np
import pytest
from array_samples import noise
from oracle import compare

CLOSE = {"ulps": 8, "scale": 1}


def compiled(function):
    return anyjit.njit(function, cache=False)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: (np.emath.sqrt(x), np.emath.log(x), np.emath.log2(x), np.emath.log10(x)),
        lambda x: (np.emath.arccos(x), np.emath.arcsin(x), np.emath.arctanh(x)),
        lambda x: (np.emath.logn(2, x), np.emath.power(x, 0.5)),
    ],
)
def test_a_result_is_complex_only_outside_the_real_domain(function):
    function, inside = compiled(function), np.array([0.25, 0.5])
    assert [compare(function, x, **CLOSE)[0].dtype.kind for x in (inside, inside - 3)] == ["f", "c"]


def test_real_if_close():
    closest = compiled(lambda z, tolerance: (np.real_if_close(z, tolerance), np.sort_complex(z.real)))
    for imaginary in 1e-16j, 1e-5j:
        for tolerance in 100.0, 1e-3:
            compare(closest, noise(5) + imaginary, tolerance)


def test_the_bessel_function_on_both_sides_of_its_switch_of_series():
    values = compiled(lambda x: np.i0(x))
    for dtype in np.float64, np.float32:
        compare(values, np.array([0, -0.5, 7, 19.9, 20.1, 80, 700, 720, np.inf, np.nan], dtype), ulps=8)


def test_periodic_interpolation_and_equivalence():
    @compiled
    def results(x, knots, period):
        return (
            np.interp(x, knots, knots**2, period=period),
            np.fix(x),
            np.array_equiv(x[:, None] * 0, knots * 0),
        )

    for period in 2.0, -1.5, 0.0:
        compare(results, noise(9) * 4, noise(5), period, **CLOSE)
