"""What the checks share. They use no `assert`, which `python -O` would skip."""

import copy
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from anyjit import njit
from anyjit._devices import DeviceContext

Array: TypeAlias = np.ndarray[Any, Any]


class Inapplicable(Exception):
    """The device says that it lacks what a check needs."""


def needs(trait: bool) -> None:
    if not trait:
        raise Inapplicable


def expect(what: str, actual: Any, expected: Any, ulps: int = 0) -> None:
    """Compares numbers and arrays, or tuples of them, with their dtypes and shapes."""
    if isinstance(expected, tuple):
        for at, parts in enumerate(zip(actual, expected, strict=True)):
            expect(f"{what}[{at}]", *parts, ulps=ulps)
        return
    if ulps:
        tolerance = ulps * np.finfo(expected.dtype).eps
        np.testing.assert_allclose(actual, expected, rtol=tolerance, err_msg=what, strict=True)
    else:
        np.testing.assert_array_equal(actual, expected, err_msg=what, strict=True)


def compare(context: DeviceContext, function: Callable[..., Any], *args: Any, ulps: int = 0) -> None:
    """Runs a function as plain Python and on the device, and compares its results and its arguments."""
    plain_args = copy.deepcopy(args)
    expected = function(*plain_args)
    launches = context.kernel_launches
    actual = njit(function, parallel=True, cache=False)(*args)
    expect(f"the result of {function.__name__}", actual, expected, ulps)
    expect(f"the arguments of {function.__name__}", args, plain_args)
    if context.kernel_launches == launches:
        raise AssertionError(f"{function.__name__} launched no kernel")


def whole_numbers(*shape: int, dtype: Any = np.int32) -> Array:
    """Small ones, whose sums are exact in any order."""
    return np.random.default_rng(shape).integers(-9, 10, shape).astype(dtype)
