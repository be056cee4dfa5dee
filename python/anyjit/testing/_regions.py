"""Checks of the kernels that regions become, and of the device runtime."""

import contextlib
import io
from typing import Any

import numpy as np

from anyjit import device_context, njit, prange
from anyjit._devices import DeviceContext
from anyjit.testing._comparing import Array, compare, expect, needs, whole_numbers


def _visit(counts: Array, most: int) -> None:
    for i in prange(len(counts)):
        for step in range(most):
            counts[i] += i + 1
            if step == i % 3:
                break


def check_slices(context: DeviceContext) -> None:
    """A region that may be long runs a slice at a time, each from its own first group."""
    compare(context, _visit, np.zeros(1000 * context.device.compute_units + 7, np.int64), 10**12)


def _reduce(a: Array) -> tuple[Any, ...]:
    return a.sum(), a.max(axis=1)


def check_reductions(context: DeviceContext) -> None:
    """Reductions of a whole array and along its rows."""
    compare(context, _reduce, whole_numbers(37, 541))


def _filter(a: Array) -> Array:
    kept: Array = a[a > 0]
    return kept


def check_scans(context: DeviceContext) -> None:
    """A mask, which takes a running total and a scatter."""
    compare(context, _filter, whole_numbers(9001))


def _multiply(a: Array, b: Array) -> Array:
    product: Array = a @ b
    return product


def check_products(context: DeviceContext) -> None:
    """A product of matrices, which a GPU takes in tiles."""
    compare(context, _multiply, whole_numbers(70, 37), whole_numbers(37, 67))


def _gather(a: Array, where: Array, out: Array) -> None:
    for i in prange(len(where)):
        if where[i] == 77:
            raise KeyError(f"item {i} is {a[0]}")
        if where[i] == 2:
            print("item", i, a[2])
        out[i] = a[where[i]]


def check_reports(context: DeviceContext) -> None:
    """What a kernel raises and prints comes back, and the device stays usable."""
    outcomes = []
    for function in (njit(_gather, parallel=True, cache=False), _gather):
        said = []
        for odd_one in (-9, 77, 2):
            where = np.zeros(5000, np.int16)
            where[4321] = odd_one
            try:
                with contextlib.redirect_stdout(io.StringIO()) as printed:
                    function(np.array([5, 6, 7]), where, np.zeros(5000, np.int64))
                said.append(printed.getvalue())
            except LookupError as error:
                said.append(repr(error))
        outcomes.append(said)
    if outcomes[0] != outcomes[1]:
        raise AssertionError(f"the device gave {outcomes[0]}, and Python {outcomes[1]}")


def _draw(count: int) -> Array:
    np.random.seed(5)
    out = np.empty(count)
    for i in prange(count):
        out[i] = np.random.random()
    return out


def check_draws(context: DeviceContext) -> None:
    """A seeded region draws the numbers that it does on the host."""
    needs(context.device.has_float64)
    draw, state = njit(_draw, parallel=True, cache=False), np.random.get_state()
    try:
        with device_context("host"):
            expected = draw(3000)
        expect("the draws", draw(3000), expected)
    finally:
        np.random.set_state(state)
