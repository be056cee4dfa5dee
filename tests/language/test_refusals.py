"""One `TypingError` lists every line that is in the way, with advice that works."""

import copy
import inspect
import itertools
import linecache
import math
import pickle
import re
import statistics
import time
import traceback

import anyjit
import numpy as np
import pytest
from anyjit import TypingError, njit
from anyjit._compiler import _advice

ROW = np.array([1.0, 4.0, 2.0])
AXIS = 0


def independent(a):
    fit = np.bmat([a, a])  # refused
    total = a.sum()
    open(a.size)  # refused
    for i in range(a[0]):  # refused
        total += a[i] * factor  # refused  # noqa: F821
    return fit[0] * total + a.shpae[0]  # refused


def dependent_lines_are_left_out(a):
    rows = np.asmatrix(a)  # refused
    largest = rows.max()
    if largest > 1:
        a[0] = largest.anything
    first, second = rows
    return [first + second for _ in range(largest)]


def unsupported_whatever_it_is_given(a):
    rows = np.asmatrix(a)  # refused
    slopes = np.bmat(rows)  # refused
    return np.sum(slopes) + np.sqr(rows)  # refused


def inside_refused_statements(a):
    class Scale:  # refused
        by = 2

    with open("log"):  # refused
        b = a * Scale.by
        c = a + 1
        for i in range(3):
            a[i] = math.sqrt(c)  # refused
    match a.sise:  # refused
        case [first, *rest]:
            b = first + rest
        case _:
            b = a[0.5]  # refused
    return b + c.shpae  # refused


def inside_dependent_statements(a):
    rows = np.asmatrix(a)  # refused
    for row in rows:
        if row > 1:
            break
        elif row < 0:
            a[0] = a[0.5]  # refused
        a[1] = row
    while rows.size:
        a.srot()  # refused
    return row


def branches_that_are_never_compiled(a):
    rows = np.asmatrix(a)  # refused
    if isinstance(rows, str):
        return np.bmat(a)
    if a.ndim == 2:
        return np.bmat(a)
    elif rows.size:
        return a.shpae  # refused
    return rows if a.ndim == 1 else np.bmat(a)


def a_list_that_was_not_filled(a):
    found = []
    for row in np.asmatrix(a):  # refused
        found.append((row, row))
    first, second = found[0]
    return first + second


def a_name_that_is_used_twice(a):
    a[0] = factor  # refused  # noqa: F821
    a[1] = factor  # noqa: F821


def a_variable_that_is_assigned_again(a):
    b = np.asmatrix(a)  # refused
    b = a + 1
    return b.shpae  # refused


def a_variable_that_is_assigned_on_one_path(a):
    if a[0] > 0:
        b = np.asmatrix(a)  # refused
    else:
        b = 1
    return b[0]


def helper(a):
    a[0] = a[0.5]  # refused
    return np.asmatrix(a)  # refused


def filler(items, a):
    items.append((np.asmatrix(a), 1))  # refused


def through_helpers(a):
    items = []
    filler(items, a)
    first, _ = items[0]
    b = helper(a).anything + helper(a + first)
    return b + a.shpae  # refused


def source(a):
    for item in a:
        yield np.asmatrix(item)  # refused


def through_a_generator(a):
    for item in source(a):
        a[0] = item.anything
    return a.shpae  # refused


def through_a_closure(a):
    def scaled(x):
        return x * scale

    scale = np.asmatrix(a)  # refused
    a[0] = scaled(a).anything
    return a.shpae  # refused


def inside_try(a):
    try:
        b = np.asmatrix(a)  # refused
    except ValueError:
        b = a
    finally:
        a[0.5] = 1  # refused
    return b.anything


def error_of(function, *args):
    with pytest.raises(TypingError) as caught:
        njit(function)(*args)
    return caught.value


def marked_lines(*functions):
    sources = map(inspect.getsourcelines, functions)
    return sorted(
        at for lines, first in sources for at, line in enumerate(lines, first) if "# refused" in line
    )


@pytest.mark.parametrize(
    "functions",
    [
        [independent],
        [dependent_lines_are_left_out],
        [unsupported_whatever_it_is_given],
        [inside_refused_statements],
        [inside_dependent_statements],
        [branches_that_are_never_compiled],
        [a_list_that_was_not_filled],
        [a_name_that_is_used_twice],
        [a_variable_that_is_assigned_again],
        [a_variable_that_is_assigned_on_one_path],
        [through_helpers, helper, filler],
        [through_a_generator, source],
        [through_a_closure],
        [inside_try],
    ],
    ids=lambda functions: functions[0].__name__,
)
def test_the_lines_in_the_way_are_listed_and_no_others(functions):
    error = error_of(functions[0], ROW)
    assert sorted(refusal.line for refusal in error.refusals) == marked_lines(*functions), str(error)
    for cause, help, file, line in error.refusals:
        assert file == __file__ and cause in str(error) and help in str(error) and f"py:{line}:" in str(error)


def test_a_changed_global_that_must_be_a_constant_is_not_listed(monkeypatch):
    def total(m, is_wrong):
        sums = m.sum(axis=(AXIS,), keepdims=AXIS == 1)
        return np.asmatrix(sums) if is_wrong == "yes" else sums  # refused

    compiled = njit(total)
    compiled(np.eye(2), "no")
    monkeypatch.setitem(globals(), "AXIS", 1)
    with pytest.raises(TypingError) as caught:
        compiled(np.eye(2), "yes")
    assert [refusal.line for refusal in caught.value.refusals] == marked_lines(total)


def function_from(text, name="f"):
    path = f"<refusals {hash(text)}>"
    linecache.cache[path] = (len(text), None, text.splitlines(keepends=True), path)
    scope = {"np": np, "math": math, "copy": copy, "itertools": itertools, "statistics": statistics}
    exec(compile(text, path, "exec"), scope)
    return scope[name]


def test_a_long_list_is_cut_short_and_says_so():
    function = function_from("def f(a):\n" + "    a[0] = np.asmatrix(a)\n    a += np.sort(a)\n" * 500)
    start = time.process_time()
    error = error_of(function, ROW)
    assert 10 < len(error.refusals) <= 50 and str(error).endswith("more lines may be in the way.")
    assert time.process_time() - start < 20


def wrong(x):
    y = np.asmatrix(x)  # refused
    return x.shpae + y  # refused


def wrong_kernel(a, out):
    out[0] = wrong(a[0])


WAYS_IN = {
    "call": lambda: njit(wrong)(ROW),
    "list": lambda: njit(wrong)([1.0, 2.0]),
    "explain": lambda: njit(wrong).explain(ROW),
    "inspect": lambda: njit(wrong).inspect(ROW, target="cuda:sm_90"),
    "compile": lambda: njit(wrong).compile("(float64[:],)"),
    "vectorize": lambda: anyjit.vectorize(wrong)(ROW),
    "reduce": lambda: anyjit.vectorize(lambda x, y: wrong(x)).reduce(ROW),
    "guvectorize": lambda: anyjit.guvectorize("(n)->(n)")(wrong_kernel)(ROW, ROW.copy()),
    "stencil": lambda: anyjit.stencil(lambda a: wrong(a[1]))(ROW),
    "cfunc": lambda: anyjit.cfunc("float64(float64)")(wrong).ctypes,
    "kernel": lambda: anyjit.kernel(wrong_kernel)[3](ROW, ROW.copy()),
}


@pytest.mark.parametrize("way", WAYS_IN)
def test_each_way_in_lists_them_all_with_no_frame_of_ours(way):
    with pytest.raises(TypingError) as caught:
        WAYS_IN[way]()
    assert [refusal.line for refusal in caught.value.refusals] == marked_lines(wrong)
    shown = "".join(traceback.format_exception(caught.value))
    assert set(re.findall(r'File "(.*?)"', shown)) == {__file__} and "anyjit/" not in shown


@pytest.mark.parametrize("value", [object(), np.ones(2, object)])
def test_a_refused_argument_has_no_frame_of_ours(value):
    error = error_of(lambda x: x, value)
    assert {frame.filename for frame in traceback.extract_tb(error.__traceback__)} == {__file__}
    assert error.refusals[0].line is None and error.refusals[0].help in str(error)


def test_the_error_can_be_pickled():
    error = error_of(wrong, ROW)
    twin = pickle.loads(pickle.dumps(error))
    assert (str(twin), twin.refusals) == (str(error), error.refusals)


# Each has what is refused, part of the advice, and what following that advice gives.
MENDED = [
    ("return np.sqr(a)", "`sqrt`", "return np.sqrt(a)"),
    ("return a.shpae", "`shape`", "return a.shape"),
    ("total = 1; return totl", "`total`", "total = 1; return total"),
    ("return np.zeros(3, like=a)", "np.zeros(shape, dtype=...", "return np.zeros(3, dtype=a.dtype)"),
    ("return a[a.size / 2]", "use //", "return a[a.size // 2]"),
    ("return list(range(a[1]))", "int()", "return list(range(int(a[1])))"),
    ("return math.sqrt(a)", "NumPy's function of the same name", "return np.sqrt(a)"),
    ("return a[0] > 0 & a[1] < 1", "parentheses", "return (a[0] > 0) & (a[1] < 1)"),
    ("n = np.arange(3); n += a; return n", "a new array", "n = np.arange(3); n = n + a; return n"),
    ("return round(a)", "np.round", "return np.round(a)"),
    ("x = a if a[0] else (0, 1); return x * 2", "one type", "x = a if a[0] else np.zeros(3); return x * 2"),
    ("return (a > 1) - (a > 2)", "^", "return (a > 1) ^ (a > 2)"),
]


@pytest.mark.parametrize(("refused", "advice", "mended"), MENDED, ids=[case[0] for case in MENDED])
def test_following_the_advice_works(refused, advice, mended):
    (refusal,) = error_of(function_from(f"def f(a): {refused}\n"), ROW).refusals
    assert advice in refusal.help
    function = function_from(f"def f(a): {mended}\n")
    np.testing.assert_equal(njit(function)(ROW), function(ROW))


def test_a_missing_import_is_named():
    function = function_from("def f(a): return cmath.exp(a[0])\n")
    assert "`import cmath`" in error_of(function, ROW).refusals[0].help


# The arguments with which each function that has a replacement means the same as it.
REPLACED_ARGUMENTS = {
    "builtins.frozenset": "items",
    "numpy.bmat": "[[m, m], [m, m]]",
    "numpy.frompyfunc": "f, 1, 1)(a",
}


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::PendingDeprecationWarning")
@pytest.mark.parametrize("name", _advice.REPLACEMENTS)
def test_a_replacement_compiles_and_gives_the_same(name):
    callee = name.replace("numpy.", "np.").removeprefix("builtins.")
    header = "def g(a, b, m, items, f): return"
    original = function_from(f"{header} {callee}({REPLACED_ARGUMENTS[name]})\n", "g")
    replaced = function_from(f"{header} {_advice.REPLACEMENTS[name]}\n", "g")
    args = (ROW, ROW[::-1], np.outer(ROW, ROW + 1), (0, 1, 2), lambda x: x * 2)
    try:
        expected = original(*args)
    except AttributeError:
        pytest.skip("this release of NumPy does not have it")
    assert _advice.REPLACEMENTS[name] in error_of(original, *args).refusals[0].help
    found = njit(replaced)(*args)
    assert found == expected if isinstance(found, set) else np.array_equal(found, expected)


def test_the_librarys_own_line_is_shown_only_on_request(monkeypatch):
    def padded(a):
        return np.pad(a, 1, "median")

    assert "padding.py" not in str(error_of(padded, np.ones(3)))
    monkeypatch.setenv("ANYJIT_SHOW_LIBRARY", "1")
    assert "padding.py:" in str(error_of(padded, np.ones(3)))
