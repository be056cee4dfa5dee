"""The bases of `np.polynomial`, which differ only in these recurrences.

A basis is known by a constant: the prefix of its functions' names.
"""

import importlib
import inspect

from anyjit.lib import primitives as p
from anyjit.lib.table import override

MODULES = {
    basis: importlib.import_module(f"numpy.polynomial.{name}")
    for basis, name in (
        ("poly", "polynomial"),
        ("cheb", "chebyshev"),
        ("leg", "legendre"),
        ("lag", "laguerre"),
        ("herm", "hermite"),
        ("herme", "hermite_e"),
    )
}


def recurrence(basis, n):
    """The integers for which `d * P[n + 1] = (a * x + b) * P[n] - c * P[n - 1]`."""
    if basis == "cheb":
        return p.select(n == 0, 1, 2), 0, 1, 1
    if basis == "leg":
        return 2 * n + 1, 0, n, n + 1
    if basis == "lag":
        return -1, 2 * n + 1, n, n + 1
    if basis == "herm":
        return 2, 0, 2 * n, 1
    return 1, 0, n if basis == "herme" else 0, 1


def antiderivative(basis, n):
    """The integers for which that of `P[n]` is `P[n + 1] / a + b * P[n] - P[n - 1] / c`.

    A `c` of 0 stands for no such term.
    """
    if basis == "cheb":
        return p.select(n == 0, 1, 2 * n + 2), 0, p.select(n < 2, 0, 2 * n - 2)
    if basis == "leg":
        return 2 * n + 1, 0, p.select(n == 0, 0, 2 * n + 1)
    if basis == "lag":
        return -1, 1, 0
    return 2 * n + 2 if basis == "herm" else n + 1, 0, 0


def following(basis, n, times_x, current, previous):
    """`P[n + 1]`, in whatever form `P[n]` and `P[n - 1]` have. `times_x` is `x * P[n]`."""
    a, b, c, d = recurrence(basis, n)
    if basis == "poly":
        return times_x
    ahead = times_x * a + current * b if basis == "lag" else times_x * a
    return (ahead - previous * c) / d


def _define(function, basis, implementation):
    parameters = list(inspect.signature(implementation).parameters.values())[1:]
    names, name = tuple(each.name for each in parameters), function.__name__

    @override(function)
    def in_basis(*args, **keywords):
        for keyword in keywords:
            if keyword not in names:
                p.refuse(f"{name} takes no argument `{keyword}` in compiled code", "leave it out")
        return implementation(basis, *args, **keywords)


def for_each_basis(pattern):
    """The decorated function takes a basis first. It stands for each function whose name fits the pattern."""

    def decorate(implementation):
        for basis, module in MODULES.items():
            if hasattr(module, pattern.format(basis)):
                _define(getattr(module, pattern.format(basis)), basis, implementation)
        return implementation

    return decorate
