"""What compiled code asks of Python: `objmode`, logs, warnings, clocks, progress bars and `np.errstate`."""

import concurrent.futures
import io
import logging
import sys
import time
import traceback
import warnings
from fractions import Fraction

import anyjit
import numpy as np
import pytest
from anyjit import njit, objmode, prange
from oracle import check, compare
from tqdm import tqdm, trange

log = logging.getLogger(__name__)
KEPT = []


def exact_parts(a, name):
    total = a.sum()
    with objmode(ratio="UniTuple(int64, 2)", text=anyjit.types.unicode_type, tail=anyjit.float64[:]):
        ratio = Fraction(total).limit_denominator(10).as_integer_ratio()
        text, tail = name.swapcase() + repr(Fraction(*ratio)), (a + 1)[::-2]
        a[0] = -1
    return ratio, text, tail * a[0]


def test_a_block_reads_variables_stores_to_arrays_and_gives_its_outputs():
    check(exact_parts, np.linspace(0, 0.3, 4), "Sum")


def keep_each(n):
    for i in range(n):
        row = np.full(3, i)
        with objmode():
            KEPT.append(row)
        row += 10


def test_python_may_keep_an_array_that_it_was_given():
    KEPT.clear()
    njit(keep_each, cache=False)(3)
    assert [row.tolist() for row in KEPT] == [[10] * 3, [11] * 3, [12] * 3]


def parse_or_default(text):
    try:
        with objmode(value="float64"):
            value = float(Fraction(text))
    except ValueError:
        return -1.0
    return value


def test_exceptions_pass_through_handlers_with_their_traceback():
    compiled = njit(parse_or_default, cache=False)
    assert (compiled("3/4"), compiled("many")) == (0.75, -1)
    with pytest.raises(ZeroDivisionError) as caught:
        compiled("1/0")
    frames = traceback.extract_tb(caught.tb)
    assert [frame.name for frame in frames[1:]] == ["parse_or_default", "parse_or_default", "__new__"]
    assert frames[2].line == "value = float(Fraction(text))"


def undeclared():
    with objmode():
        x = 1
    return x


def mistyped():
    with objmode(x="float64[:]"):
        x = np.arange(3)
    return x


def appending(items):
    with objmode():
        items.append(1)


def test_what_a_block_cannot_give_is_an_error():
    with pytest.raises(anyjit.TypingError, match="`x` is assigned in this block"):
        njit(undeclared)()
    with pytest.raises(TypeError, match="1-d int64 array where compiled code expects a 1-d float64"):
        njit(mistyped, cache=False)()
    with pytest.raises(RuntimeError, match="has changed `items`"):
        njit(appending, cache=False)([2])


def report(a, own, stream):
    began = time.perf_counter()
    for i in prange(len(a)):
        if i == 2:
            log.warning("item %d is %g", i, a[i])
    own.error("all: %s", a, extra={"size": a.size})
    print("max", a.max(), file=stream, end="!")
    print("min", a.min(), file=sys.stderr)
    warnings.warn(f"{len(a)} items", FutureWarning, stacklevel=2)
    return time.perf_counter() - began


def test_logs_warnings_and_streams_are_pythons_own(caplog, capsys):
    stream = io.StringIO()
    with pytest.warns(FutureWarning, match="4 items") as caught:
        elapsed = njit(report, parallel=True, cache=False)(np.arange(4.0), logging.getLogger("own"), stream)
    assert 0 < elapsed < 60 and caught[0].filename == __file__
    assert caught[0].lineno > report.__code__.co_firstlineno + 12
    assert (stream.getvalue(), capsys.readouterr().err) == ("max 3.0!", "min 0.0\n")
    first, second = caplog.records
    assert (first.message, first.funcName, first.lineno) == (
        "item 2 is 2",
        "report",
        report.__code__.co_firstlineno + 4,
    )
    assert (second.name, second.message, second.size) == ("own", "all: [0. 1. 2. 3.]", 4)


def with_bars(a, stream):
    total = 0.0
    for x in tqdm(a, desc="items", file=stream):
        total += x
    with tqdm(total=5, desc="steps", file=stream) as bar:
        for _ in trange(5, disable=True):
            bar.update(1)
    return total


def test_progress_bars():
    stream = io.StringIO()
    assert njit(with_bars, cache=False)(np.ones(100_000), stream) == 100_000
    assert (
        "items: 100%" in stream.getvalue()
        and "100000/100000" in stream.getvalue()
        and "5/5" in stream.getvalue()
    )


def stops_at_nan(a):
    for at in range(len(a)):
        if np.isnan(a[at]):
            breakpoint()


def test_the_bar_that_suits_its_surroundings():
    from tqdm import auto

    stream = io.StringIO()
    assert njit(lambda n: sum(i for i in auto.trange(n, file=stream)), cache=False)(5) == 10
    assert "5/5" in stream.getvalue()


def test_a_breakpoint_sees_the_variables(monkeypatch):
    seen = []
    monkeypatch.setattr(sys, "breakpointhook", lambda: seen.append(dict(sys._getframe(1).f_locals)))
    njit(stops_at_nan, cache=False)(np.array([1, np.nan]))
    assert [(each["at"], each["a"][0]) for each in seen] == [(1, 1)]


@njit(cache=False)
def risky(a, b, which):
    with np.errstate(all="raise", under="ignore"):
        if which == 0:
            return (a / b).sum()
        if which == 1:
            a *= b
        if which == 2:
            return np.log(a)[0] + np.sqrt(b[0])
        if which == 3:
            return a[0] * b[0]
        with np.errstate(over="ignore"):
            return (a * b).sum() if which == 4 else a @ b


@pytest.mark.parametrize("pair", [(1, 2), (1, 0), (0, 0), (1e308, 1e10), (2, -1), (np.inf, 0), (np.nan, 0)])
def test_errstate_raises_what_numpy_does(pair):
    for which in range(6):
        compare(risky, *np.array(pair, float)[:, None].repeat(2, 1), which, ulps=2)


def test_the_state_around_a_call_holds_inside_it():
    inner = njit(lambda a, n: a // n, cache=False)
    outer = njit(lambda a, n: inner(a, n) + np.int32(2**30) * np.int32(n), cache=False)
    a = np.arange(3)
    assert outer(a, 0).tolist() == [0, 0, 0]
    with (
        np.errstate(divide="raise"),
        pytest.raises(FloatingPointError, match=r"divide by zero .* floor_divide"),
    ):
        outer(a, 0)
    with np.errstate(over="raise"), pytest.raises(FloatingPointError, match=r"overflow .* scalar multiply"):
        outer(a, 2)
    assert outer(a, 0).tolist() == [0, 0, 0]


def appending_inside(n):
    rows = ([[i] for i in range(n)], n)
    with objmode():
        rows[0][0].append(1)
    return rows


def test_a_change_deep_in_a_copy_is_an_error():
    with pytest.raises(RuntimeError, match="has changed `rows`"):
        njit(appending_inside, cache=False)(2)


LATEST = 0


def assigning_in_a_block(n):
    global LATEST
    with objmode():
        LATEST = n


def assigning_before_a_block(n):
    global LATEST
    LATEST = n
    with objmode():
        print(LATEST)


def counting_after_a_block(n):
    with objmode():
        KEPT.append(n)
    return len(KEPT)


def read_latest():
    return LATEST


def assigning_for_a_helper(x):
    global LATEST
    LATEST = x
    with objmode(seen="int64"):
        seen = read_latest()
    return seen


def test_a_block_may_change_only_the_globals_that_compiled_code_does_not_use():
    njit(assigning_in_a_block, cache=False)(5)
    assert LATEST == 5
    for function in assigning_before_a_block, counting_after_a_block, assigning_for_a_helper:
        with pytest.raises(anyjit.TypingError, match="is used both by this `objmode` block"):
            njit(function)(1)


def test_no_store_to_an_array_from_a_block_is_lost():
    held = np.zeros(2)

    @njit
    def store(a, choice):
        with objmode(y="float64[:]"):
            y = [np.zeros(3)[1:], held[:], a[::-1]][choice]
        if a[0]:
            y[0] = 5
        return y.sum()

    assert (store(np.ones(2), 0), store(np.zeros(2), 1)) == (5, 0)
    with pytest.raises(ValueError, match="read-only"):
        store(np.ones(2), 1)
    with pytest.raises(RuntimeError, match="cannot give a view"):
        store(np.ones(2), 2)


def quiet_then_strict(a, b, is_strict):
    first = a / b
    old = np.seterr(all="ignore")
    if is_strict:
        np.seterr(divide="raise", over="print")
    try:
        for _ in range(2):
            first = first + a / b
            np.seterr(invalid="raise")
    except FloatingPointError as error:
        print(error)
    return first, old, np.geterr()


def be_strict():
    return np.seterr(divide="raise")


def strict_for_a_while(a, b, is_strict):
    old = be_strict()
    with np.errstate(divide="ignore"):
        first = a / b
        np.seterr(invalid="raise")
    second = np.sqrt(-a)
    if not is_strict:
        np.seterr(**old)
    return first, second, a / b


def strict_in_a_region(a, b, is_strict):
    np.seterr(all="raise" if is_strict else "ignore")
    out = np.zeros(len(a))
    for i in prange(len(a)):
        with np.errstate(invalid="ignore"):
            out[i] = a[i] / b[i]
    return out


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("function", [quiet_then_strict, strict_for_a_while, strict_in_a_region])
def test_seterr_holds_from_then_on_and_after_the_call(function, lenient_mode, capsys):
    def outcome_of(function, around, *args):
        with np.errstate(**around):
            try:
                result = repr(function(*args))
            except FloatingPointError as error:
                result = str(error)
            return result, np.geterr(), capsys.readouterr().out

    compiled = njit(function, cache=False, **lenient_mode)
    for around in {}, {"divide": "raise"}:
        for x, y in (1.0, 2.0), (1.0, 0.0), (0.0, 0.0):
            for is_strict in False, True:
                args = around, np.full(2, x), np.full(2, y), is_strict
                assert outcome_of(compiled, *args) == outcome_of(function, *args)


def test_seterr_rejects_what_numpy_does():
    with np.errstate():
        assert isinstance(check(lambda: np.seterr(all="loud")), ValueError)


def dividing_strictly(a):
    np.seterr(divide="raise")
    return a / 0


def test_each_thread_has_its_own_settings_and_cached_code_finds_them(tmp_path, monkeypatch):
    def is_strict_after(function):
        with pytest.raises(FloatingPointError, match="divide by zero"):
            function(np.ones(2))
        return np.geterr()["divide"] == "raise"

    monkeypatch.setenv("ANYJIT_CACHE_DIR", str(tmp_path))
    for _ in range(2):
        with concurrent.futures.ThreadPoolExecutor(1) as pool:
            assert pool.submit(is_strict_after, njit(dividing_strictly)).result()
    assert np.geterr()["divide"] == "warn"
