"""SciPy's calls in the part `library`. Each name starts with "scipy.", so `--only scipy.` chooses them."""

from typing import Any

import numpy as np
from scipy import fft, integrate, interpolate, linalg, ndimage, optimize, signal, sparse, special, stats
from scipy.spatial import distance

from harness.library_calls import Call, name_of


def samples(given: dict[str, Any]) -> dict[str, Any]:
    """Those that are needed beside `library_calls.samples`."""
    x, y, side, knots = given["x"], given["y"], given["side"], given["knots"]
    line = sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(side, side))
    return {
        "window": given["taps"].reshape(3, 3),
        "coordinates": np.stack((x, y)) * (side - 1),
        "bands": np.stack((x, x + 3, y)),
        "cloud": given["points"][:side],
        "features": given["m"][:, :50].copy(),
        "sections": signal.butter(4, 0.2, output="sos"),
        "cubic": interpolate.CubicSpline(knots, given["row"]),
        "basis": interpolate.make_interp_spline(knots, given["row"]),
        "linear": interpolate.interp1d(knots, given["row"]),
        "csr": sparse.kronsum(line, line).tocsr(),
    }


_CALLS = (
    lambda x: special.erf(x),
    lambda x: special.erfc(x),
    lambda x: special.erfinv(x),
    lambda x: special.ndtr(x),
    lambda x: special.ndtri(x),
    lambda x: special.log_ndtr(x),
    lambda x: special.expit(x),
    lambda x: special.logit(x),
    lambda x, y: special.xlogy(x, y),
    lambda x, y: special.rel_entr(x, y),
    lambda x: special.gammaln(x),
    lambda x: special.j0(x),
    lambda singles: special.i0(singles),
    lambda x: special.eval_legendre(5, x),
    lambda x: special.sici(x),
    lambda z: special.erf(z),
    lambda x: special.logsumexp(x),
    lambda m: special.softmax(m, axis=1),
    lambda x: stats.norm.cdf(x),
    lambda x: stats.norm.logpdf(x, 1.0, 2.0),
    lambda x: stats.gamma.pdf(x, 2.5),
    lambda x: stats.t.sf(x, 4),
    lambda labels: stats.poisson.pmf(labels, 3.0),
    lambda x: stats.rankdata(x),
    lambda m: stats.zscore(m),
    lambda x: stats.skew(x),
    lambda a, b: linalg.solve(a, b),
    lambda spd, b: linalg.solve_triangular(spd, b),
    lambda bands, x: linalg.solve_banded((1, 1), bands, x),
    lambda spd, b: linalg.cho_solve(linalg.cho_factor(spd), b),
    lambda a, b: linalg.lu_solve(linalg.lu_factor(a), b),
    lambda spd: linalg.eigh(spd),
    lambda a: linalg.svd(a),
    lambda a: linalg.qr(a),
    lambda a: linalg.expm(a),
    lambda z: fft.fft(z),
    lambda x: fft.fft(x),
    lambda x: fft.rfft(x),
    lambda m: fft.fft2(m),
    lambda x: fft.dct(x),
    lambda x: fft.idst(x),
    lambda m: fft.dctn(m, norm="ortho"),
    lambda m: ndimage.laplace(m),
    lambda m: ndimage.sobel(m),
    lambda m: ndimage.gaussian_filter(m, 2.0),
    lambda m: ndimage.uniform_filter(m, 5),
    lambda m, window: ndimage.convolve(m, window),
    lambda m: ndimage.median_filter(m, 3),
    lambda x: ndimage.median_filter(x, 31),
    lambda m: ndimage.maximum_filter(m, 9),
    lambda m, coordinates: ndimage.map_coordinates(m, coordinates, order=1),
    lambda m, coordinates: ndimage.map_coordinates(m, coordinates),
    lambda x: signal.lfilter([0.2, 0.3, 0.1], [1.0, -0.5, 0.1], x),
    lambda taps, x: signal.lfilter(taps, 1.0, x),
    lambda sections, x: signal.sosfilt(sections, x),
    lambda sections, x: signal.sosfiltfilt(sections, x),
    lambda m, window: signal.convolve2d(m, window, "same"),
    lambda x, taps: signal.convolve(x, taps),
    lambda x, row: signal.fftconvolve(x, row),
    lambda x: signal.savgol_filter(x, 11, 3),
    lambda x: signal.find_peaks(x, 0.5, distance=5)[0],
    lambda marks: ndimage.label(marks)[0],
    lambda marks: ndimage.binary_erosion(marks),
    lambda knots, row: interpolate.CubicSpline(knots, row)(row),
    lambda cloud: distance.cdist(cloud, cloud),
    lambda features: distance.cdist(features, features, "cosine"),
    lambda features: distance.pdist(features),
    lambda: optimize.brentq(lambda s: s**3 - 2, 0, 5),
    lambda: optimize.fminbound(lambda s: s**4 - s, 0, 5),
    lambda: integrate.quad(lambda s: np.exp(-s * s), 0, np.inf)[0],
    lambda x, ordered: integrate.cumulative_trapezoid(x, ordered),
    lambda x, ordered: integrate.simpson(x, x=ordered),
    lambda cubic, x: cubic(x),
    lambda cubic, ordered: cubic(ordered),
    lambda basis, x: basis(x),
    lambda linear, ordered: linear(ordered),
    lambda csr, x: csr @ x,
    lambda csr, x: csr.T @ x,
    lambda csr: csr.sum(axis=0),
    lambda csr: (csr + csr).data,
    lambda csr: (csr @ csr).data,
)

CALLS: dict[str, tuple[Call, Call]] = {f"scipy.{name_of(call)}": (call, call) for call in _CALLS}
