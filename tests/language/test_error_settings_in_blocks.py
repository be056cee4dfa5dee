"""NumPy's error settings are the same in an `objmode` block as in the compiled code around it."""

import types
import warnings

import numpy as np
import pytest
from anyjit import njit, objmode, prange
from oracle import check

ZEROS = np.zeros(3)
other = types.ModuleType("other")
exec("import numpy as np\ndef be_strict():\n    np.seterr(all='raise')", vars(other))


def settings():
    with objmode(text="unicode_type"):
        text = str(np.geterr())
    return text


def nested():
    with np.errstate(divide="raise", over="warn"):
        outer = settings()
        with np.errstate(divide="warn", over="ignore", under="raise"):
            inner = settings()
        again = settings()
    return outer, inner, again, settings()


def nested_beside_seterr():
    np.seterr(invalid="raise")
    return nested()


def dividing(a):
    with np.errstate(divide="raise"):
        with objmode(total="float64"):
            total = (1 / a).sum()
    return total


def strict_from_a_block(a):
    before = (1 / a).sum()
    with objmode():
        np.seterr(divide="raise")
    try:
        return before, (1 / a).sum()
    except FloatingPointError:
        return before, np.float64(-1)


def be_strict():
    np.seterr(divide="raise")
    raise KeyError


def strict_from_a_failing_helper(a):
    try:
        with objmode():
            be_strict()
    except KeyError:
        pass
    return 1 / a


def undone_by_errstate(a):
    with np.errstate(over="raise"):
        with objmode():
            np.seterr(divide="raise")
    return 1 / a, settings()


def quietly(a):
    with np.errstate(all="ignore"):
        with objmode(total="float64"):
            total = float((1 / a).sum())
    return total


def countdown(n, a):
    with np.errstate(all="ignore"):
        return (1 / a).sum() if n == 0 else countdown(n - 1, a) + 1


@pytest.mark.parametrize("function", [nested, nested_beside_seterr])
def test_a_block_has_the_settings_around_it(function):
    check(function)


@pytest.mark.parametrize(
    "function", [dividing, strict_from_a_block, strict_from_a_failing_helper, undone_by_errstate]
)
def test_errors_are_raised_as_in_python(function):
    check(function, ZEROS)


@pytest.mark.parametrize("around", ["raise", "warn"])
def test_a_block_ignores_what_it_is_told_to(around):
    with np.errstate(all=around), warnings.catch_warnings(action="error", category=RuntimeWarning):
        assert njit(quietly, cache=False)(ZEROS) == np.inf


def test_a_function_may_call_itself_under_errstate():
    check(countdown, 3, np.ones(2))


def test_a_block_in_a_region_has_them_on_any_thread():
    @njit(parallel=True, cache=False)
    def count(n):
        raising = 0
        for _ in prange(n):
            with np.errstate(divide="raise"):
                with objmode(found="int64"):
                    found = [np.geterr()["divide"], np.geterr()["over"]].count("raise")
            raising += found
        return raising

    with np.errstate(over="raise"):
        assert count(200) == 400


def test_a_change_that_cannot_be_followed_is_an_error():
    @njit(cache=False)
    def divide(a):
        with objmode():
            other.be_strict()
        return 1 / a

    with np.errstate(all="ignore"), pytest.raises(RuntimeError, match="seterr in the block itself"):
        divide(ZEROS)
