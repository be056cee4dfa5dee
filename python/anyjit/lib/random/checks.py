"""Checks of the distributions' parameters, with NumPy's messages."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.operands import FLOAT64, anywhere, everywhere, kind

EXACT_ARITHMETIC = True

LARGEST_POISSON_MEAN = 9.223372006484771e18


def _are_single(*parameters):
    return all(np.ndim(each) == 0 for each in parameters)


def check_holds(holds, complaint, name, *parameters):
    """For a test that NaN fails. The message depends on whether any parameter is an array."""
    if not everywhere(holds):
        raise ValueError(f"{complaint} or {name} {'is NaN' if _are_single(*parameters) else 'contains NaNs'}")


def check_not_negative(values, name):
    """NaN passes, and -0.0 does not."""
    values = np.asarray(values, FLOAT64)
    if anywhere(np.signbit(values) & ~np.isnan(values)):
        raise ValueError(f"{name} < 0")


def check_positive(values, name):
    if anywhere(np.asarray(values) <= 0):
        raise ValueError(f"{name} <= 0")


def check_chance(chance):
    if not everywhere((np.asarray(chance) > 0) & (np.asarray(chance) <= 1)):
        raise ValueError("p <= 0, p > 1 or p contains NaNs")


def check_whole(values, name):
    if kind(np.asarray(values)) not in "biu":
        p.refuse(f"`{name}` must be of an integer type", "convert it with int() or astype")


def check_poisson_mean(mean):
    means = np.asarray(mean, FLOAT64)
    if means.ndim > 0 and not everywhere(means <= LARGEST_POISSON_MEAN):
        raise ValueError("lam value too large")
    check_holds(means >= 0, "lam < 0", "lam", means)
    if means.ndim == 0 and means > LARGEST_POISSON_MEAN:
        raise ValueError("lam value too large")


def check_binomial(trials, chance):
    check_whole(trials, "n")
    check_holds((np.asarray(chance) >= 0) & (np.asarray(chance) <= 1), "p < 0, p > 1", "p", trials, chance)
    check_not_negative(trials, "n")


def check_triangle(left, mode, right):
    if anywhere(np.greater(left, mode)):
        raise ValueError("left > mode")
    if anywhere(np.greater(mode, right)):
        raise ValueError("mode > right")
    if anywhere(np.equal(left, right)):
        raise ValueError("left == right")


def check_logseries(chance):
    check_holds((np.asarray(chance) >= 0) & (np.asarray(chance) < 1), "p < 0, p >= 1", "p", chance)


def check_urn(good, bad, taken):
    for values, name in ((good, "ngood"), (bad, "nbad"), (taken, "nsample")):
        check_whole(values, name)
    if anywhere(np.add(good, bad, dtype=np.int64) < np.asarray(taken)):
        raise ValueError("ngood + nbad < nsample")
    check_not_negative(good, "ngood")
    check_not_negative(bad, "nbad")
