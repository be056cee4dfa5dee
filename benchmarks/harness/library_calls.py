"""The calls that the part `library` times. A parameter's name says which of the samples it gets."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from anyjit import prange

Call = Callable[..., Any]

# The count of elements, and the order of the matrices whose work is cubic.
SIZES = {"small": (100, 10), "large": (1_000_000, 200)}


def samples(n: int, order: int) -> dict[str, Any]:
    rng, side = np.random.default_rng(0), round(n**0.5)
    x, y, square = rng.random(n), rng.random(n), rng.standard_normal((order, order))
    return {
        "n": n,
        "side": side,
        "x": x,
        "y": y,
        "same": x.copy(),
        "singles": x.astype(np.float32),
        "z": x + 1j * y,
        "gaps": np.where(y < 0.1, np.nan, x),
        "ordered": np.sort(y),
        "knots": np.linspace(0, 1, side),
        "taps": rng.random(9),
        "i": rng.integers(0, n, n),
        "j": rng.integers(1, n, n),
        "labels": rng.integers(0, side, n),
        "wide": rng.integers(0, n, n) * 1_000_003,
        "few": rng.integers(0, side, 5),
        "starts": np.arange(0, n, 10),
        "octets": rng.integers(0, 256, n, np.uint8),
        "mask": y < 0.5,
        "falses": np.full(n, False),
        "trues": np.full(n, True),
        "m": x.reshape(side, side),
        "marks": (y < 0.5).reshape(side, side),
        "row": rng.random(side),
        "rows": rng.integers(0, side, side),
        "tall": x.reshape(-1, 4),
        "points": rng.random((n // 3, 3)),
        "stack": rng.random((n // 30, 3, 3)) + 3 * np.eye(3),
        "a": square,
        "spd": square @ square.T + order * np.eye(order),
        "b": rng.random(order),
    }


def store_at_indices(x, i, y):
    result = x.copy()
    result[i] = y
    return result


def store_under_mask(x, mask):
    result = x.copy()
    result[mask] = 0
    return result


def add_at(labels, x, side):
    totals = np.zeros(side)
    np.add.at(totals, labels, x)
    return totals


UFUNCS = (
    lambda x, y: x + y,
    lambda x, y: x / y,
    lambda x, y: x**y,
    lambda x, y: x % y,
    lambda x, y: x < y,
    lambda i, j: i // j,
    lambda i: i % 7,
    lambda i, j: np.gcd(i, j),
    lambda octets: octets + octets,
    lambda mask, trues: mask & trues,
    lambda m, row: m * row,
    lambda m: m + m.T,
    lambda z: z * z,
    lambda z: np.abs(z),
    lambda z: np.exp(z),
    lambda x: np.sqrt(x),
    lambda x: np.exp(x),
    lambda x: np.log(x),
    lambda x: np.log1p(x),
    lambda x: np.sin(x),
    lambda x: np.tan(x),
    lambda x: np.tanh(x),
    lambda x: np.arcsin(x),
    lambda x: np.arcsinh(x),
    lambda x: np.cbrt(x),
    lambda singles: np.exp(singles),
    lambda singles: np.sin(singles),
    lambda singles: np.tanh(singles),
    lambda x, y: np.arctan2(x, y),
    lambda x, y: np.hypot(x, y),
    lambda x, y: np.logaddexp(x, y),
    lambda x, y: np.maximum(x, y),
    lambda gaps: np.isnan(gaps),
    lambda gaps: np.nan_to_num(gaps),
    lambda x: np.round(x, 2),
    lambda x: np.clip(x, 0.2, 0.8),
    lambda x: x.astype(np.int32),
    lambda mask, x, y: np.where(mask, x, y),
)

REDUCTIONS = (
    lambda x: x.sum(),
    lambda singles: singles.sum(),
    lambda octets: octets.sum(),
    lambda x: x.max(),
    lambda octets: octets.max(),
    lambda i: i.min(),
    lambda x: x.argmax(),
    lambda i: i.argmin(),
    lambda x: x.std(),
    lambda x: np.ptp(x),
    lambda mask: mask.any(),
    lambda mask: mask.all(),
    lambda marks: marks.any(),
    lambda falses: falses.any(),
    lambda trues: trues.all(),
    lambda x: (x > 2).any(),
    lambda mask: np.count_nonzero(mask),
    lambda x, same: np.array_equal(x, same),
    lambda x, y: np.allclose(x, y),
    lambda gaps: np.nansum(gaps),
    lambda gaps: np.nanmax(gaps),
    lambda gaps: np.nanargmax(gaps),
    lambda gaps: np.nanstd(gaps),
    lambda m: m.sum(axis=0),
    lambda m: m.sum(axis=1),
    lambda m: m.prod(axis=1),
    lambda m: m.max(axis=0),
    lambda m: m.max(axis=1),
    lambda m: m.argmax(axis=0),
    lambda m: m.argmax(axis=1),
    lambda m: m.var(axis=0),
    lambda tall: tall.sum(axis=0),
    lambda tall: tall.mean(axis=1),
    lambda marks: marks.any(axis=0),
    lambda marks: marks.all(axis=1),
    lambda x, starts: np.add.reduceat(x, starts),
)

SCANS = (
    lambda x: np.cumsum(x),
    lambda i: np.cumsum(i),
    lambda m: np.cumsum(m, axis=0),
    lambda m: np.cumsum(m, axis=1),
    lambda x: np.maximum.accumulate(x),
    lambda x: np.diff(x),
    lambda x: np.gradient(x),
    lambda x: np.trapezoid(x),
    lambda x, taps: np.convolve(x, taps),
    lambda x, row: np.correlate(x[: 100 * len(row)], row),
)

SORTS_AND_SEARCHES = (
    lambda x: np.sort(x),
    lambda singles: np.sort(singles),
    lambda i: np.sort(i),
    lambda m: np.sort(m, axis=0),
    lambda tall: np.sort(tall, axis=1),
    lambda x: np.argsort(x),
    lambda labels: np.argsort(labels, kind="stable"),
    lambda x, side: np.partition(x, side)[side],
    lambda x, side: np.argpartition(x, side)[side],
    lambda knots, x: np.searchsorted(knots, x),
    lambda ordered: np.searchsorted(ordered, ordered),
    lambda x, knots: np.digitize(x, knots),
    lambda x, knots, row: np.interp(x, knots, row),
    lambda ordered, knots, row: np.interp(ordered, knots, row),
    lambda mask: np.nonzero(mask),
    lambda falses: np.flatnonzero(falses),
    lambda marks: np.argwhere(marks),
)

SETS = (
    lambda x: np.unique(x),
    lambda labels: np.unique(labels),
    lambda labels: np.unique(labels, return_counts=True),
    lambda labels: np.unique(labels, return_inverse=True),
    lambda i, j: np.isin(i, j),
    lambda labels, few: np.isin(labels, few),
    lambda x, taps: np.isin(x, taps),
    lambda x, y: np.isin(x, y),
    lambda wide: np.isin(wide, wide[::100]),
    lambda x, y: np.intersect1d(x, y),
    lambda x, y: np.union1d(x, y),
    lambda x, y: np.setdiff1d(x, y),
)

JOINS_AND_COPIES = (
    lambda x: x.copy(),
    lambda m: m.T.copy(),
    lambda n: np.ones(n),
    lambda n: np.arange(n),
    lambda n: np.linspace(0, 1, n),
    lambda side: np.eye(side),
    lambda row: np.diag(row),
    lambda m: np.triu(m),
    lambda side: np.triu_indices(side),
    lambda row: np.meshgrid(row, row),
    lambda x, y: np.concatenate((x, y)),
    lambda x, y: np.stack((x, y), axis=1),
    lambda m: np.hstack((m, m)),
    lambda row, side: np.tile(row, side),
    lambda row, side: np.repeat(row, side),
    lambda row, n: np.resize(row, n),
    lambda x: np.roll(x, 7),
    lambda m: np.pad(m, 2),
    lambda m: np.pad(m, 2, mode="reflect"),
    lambda x: np.delete(x, 7),
    lambda x: np.insert(x, 7, 0.5),
)

INDEXING = (
    lambda x, i: x[i],
    lambda x, mask: x[mask],
    lambda m, rows: m[rows],
    lambda m, rows: m[:, rows],
    lambda x, i: np.take(x, i),
    lambda x, mask: np.compress(mask, x),
    lambda x, y: np.select([x < 0.2, x > 0.8], [x, y]),
    lambda i, side: np.unravel_index(i, (side, side)),
    store_at_indices,
    store_under_mask,
    add_at,
)

STATISTICS = (
    lambda x: np.median(x),
    lambda m: np.median(m, axis=1),
    lambda gaps: np.nanmedian(gaps),
    lambda x, taps: np.quantile(x, taps),
    lambda x, y: np.average(x, weights=y),
    lambda labels: np.bincount(labels),
    lambda x: np.histogram(x, 50),
    lambda x, knots: np.histogram(x, knots),
    lambda x, y: np.corrcoef(x, y),
    lambda a: np.cov(a),
    lambda taps, x: np.polyval(taps, x),
)

LINEAR_ALGEBRA = (
    lambda x, y: x @ y,
    lambda m, row: m @ row,
    lambda m, row: row @ m,
    lambda a, spd: a @ spd,
    lambda tall: tall.T @ tall,
    lambda stack: stack @ stack,
    lambda row: np.outer(row, row),
    lambda m: np.einsum("ij,ij->i", m, m),
    lambda points: np.cross(points, points[::-1]),
    lambda x: np.linalg.norm(x),
    lambda points: np.linalg.norm(points, axis=1),
    lambda spd, b: np.linalg.solve(spd, b),
    lambda spd: np.linalg.inv(spd),
    lambda stack: np.linalg.inv(stack),
    lambda stack: np.linalg.det(stack),
    lambda spd: np.linalg.cholesky(spd),
    lambda a: np.linalg.qr(a),
    # The vectors' signs are left open.
    lambda spd: np.abs(np.linalg.eigh(spd)[1]),
    lambda spd: np.linalg.eigvalsh(spd),
    lambda a: np.abs(np.linalg.svd(a)[0]),
    lambda a: np.linalg.svdvals(a),
    lambda spd, b: np.linalg.lstsq(spd, b)[0],
)

TRANSFORMS = (
    lambda z: np.fft.fft(z),
    lambda z: np.fft.fft(z[: len(z) // 10 + 3]),
    lambda x: np.fft.rfft(x),
    lambda m: np.fft.irfft(m),
    lambda m: np.fft.fft2(m),
    lambda m: np.fft.fftshift(m),
)

SERIAL_DRAWS = (
    lambda n: np.random.random(n),
    lambda n: np.random.normal(1.0, 2.0, n),
    lambda n: np.random.randint(0, 1000, n),
    lambda n: np.random.exponential(2.0, n),
    lambda n: np.random.gamma(3.0, 1.0, n // 4),
    lambda n: np.random.poisson(4.0, n // 4),
    lambda n: np.random.binomial(20, 0.3, n // 4),
    lambda n: np.random.permutation(n),
    lambda x, n: np.random.choice(x, n),
)


def in_region(draw: Callable[[], float]) -> Call:
    def fill(n):
        result = np.empty(n)
        for at in prange(n):
            result[at] = draw()
        return result

    return fill


# Each of these has its own stream, and is compared with NumPy's call for a whole array.
REGION_DRAWS = {
    "np.random.random() in a prange": (in_region(lambda: np.random.random()), lambda n: np.random.random(n)),
    "np.random.normal() in a prange": (
        in_region(lambda: np.random.normal(1.0, 2.0)),
        lambda n: np.random.normal(1.0, 2.0, n),
    ),
    "np.random.exponential() in a prange": (
        in_region(lambda: np.random.exponential(2.0)),
        lambda n: np.random.exponential(2.0, n),
    ),
    "np.random.randint() in a prange": (
        in_region(lambda: np.random.randint(0, 1000)),
        lambda n: np.random.randint(0, 1000, n),
    ),
    "np.random.gamma() in a prange": (
        in_region(lambda: np.random.gamma(3.0)),
        lambda n: np.random.gamma(3.0, 1.0, n),
    ),
}


def name_of(call: Call) -> str:
    """A lambda goes by its body."""
    if call.__name__ != "<lambda>":
        return call.__name__
    return inspect.getsource(call).partition(": ")[2].rstrip(",\n")


_SAME_SOURCE = (
    *UFUNCS,
    *REDUCTIONS,
    *SCANS,
    *SORTS_AND_SEARCHES,
    *SETS,
    *JOINS_AND_COPIES,
    *INDEXING,
    *STATISTICS,
    *LINEAR_ALGEBRA,
    *TRANSFORMS,
    *SERIAL_DRAWS,
)

# For each name, what is compiled and what NumPy runs.
CALLS: dict[str, tuple[Call, Call]] = {name_of(call): (call, call) for call in _SAME_SOURCE} | REGION_DRAWS
