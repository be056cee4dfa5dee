"""Compares a compiled function with the same function under CPython and NumPy."""

import contextlib
import copy
import dataclasses
import io
import warnings

import anyjit
import numpy as np


def clone(value, bases):
    """A deep copy in which views keep their strides, and those that share memory still do."""
    if type(value) in (tuple, list):
        return type(value)(clone(item, bases) for item in value)
    if not isinstance(value, np.ndarray):
        return copy.deepcopy(value)
    root = value
    while isinstance(root.base, np.ndarray):
        root = root.base
    if value.size == 0 or not (root.flags.c_contiguous or root.flags.f_contiguous):
        twin = value.copy(order="K")
    else:
        memory = bases.setdefault(id(root), root.ravel(order="K").copy())
        twin = np.ndarray(
            value.shape, value.dtype, memory, value.ctypes.data - root.ctypes.data, value.strides
        )
    twin.flags.writeable = value.flags.writeable
    return twin


@dataclasses.dataclass
class Outcome:
    result: object
    error: Exception | None
    printed: str
    args: tuple
    memory: list


def run(function, args, kwargs=None):
    bases, result, error = {}, None, None
    args = clone(args, bases)
    with (
        contextlib.redirect_stdout(io.StringIO()) as printed,
        np.errstate(all="ignore"),
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore", RuntimeWarning)
        try:
            result = function(*args, **kwargs or {})
        except (anyjit.AnyjitError, anyjit.AnyjitWarning):
            raise
        except Exception as raised:
            error = raised
    return Outcome(result, error, printed.getvalue(), args, list(bases.values()))


def assert_same(actual, expected, ulps=0, scale=0):
    """The same types, shapes and values. Floats may be `ulps` off, at their own size or else at `scale`."""
    assert type(actual) is type(expected), f"{actual!r} is not of the type of {expected!r}"
    if isinstance(expected, tuple | list):
        assert len(actual) == len(expected)
        for pair in zip(actual, expected):
            assert_same(*pair, ulps, scale)
    elif isinstance(expected, np.ndarray | np.generic | float | complex):
        actual, expected = np.asarray(actual), np.asarray(expected)
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
        if ulps and expected.dtype.kind in "fc":
            info = np.finfo(expected.dtype)
            slack = ulps * (info.eps * scale + info.smallest_subnormal)
            with np.errstate(all="ignore"):
                np.testing.assert_allclose(actual, expected, rtol=ulps * info.eps, atol=slack)
        else:
            np.testing.assert_array_equal(actual, expected)
    else:
        assert actual == expected


def compare(compiled, *args, ulps=0, scale=0, messages=True, kwargs=None):
    """Checks the result or the exception, what was printed, and all the memory behind the arguments."""
    expected, actual = run(compiled.py_func, args, kwargs), run(compiled, args, kwargs)
    assert type(actual.error) is type(expected.error), f"{actual.error!r} instead of {expected.error!r}"
    assert not messages or str(actual.error) == str(expected.error), f"{actual.error} / {expected.error}"
    assert_same(actual.result, expected.result, ulps, scale)
    assert actual.printed == expected.printed, f"{actual.printed!r} instead of {expected.printed!r}"
    assert_same(actual.memory, expected.memory, ulps, scale)
    return actual.result if actual.error is None else actual.error


def check(function, *args, ulps=0, scale=0, messages=True, kwargs=None, **options):
    """`compare`, for a plain function and the options to compile it with."""
    compiled = anyjit.njit(function, cache=False, **options)
    return compare(compiled, *args, ulps=ulps, scale=scale, messages=messages, kwargs=kwargs)
