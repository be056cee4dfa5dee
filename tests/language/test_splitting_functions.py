"""`jit` gives Python's answer for any function, compiles what it can, and says what it could not."""

import decimal
import json
import runpy
import sys
import traceback
import warnings
from fractions import Fraction

import anyjit
import numpy as np
import pandas as pd
import pytest
from oracle import compare


def split(function, *args, **options):
    """Checks three calls, since a split learns from the first.

    Gives the lines that Python ran in the last.
    """
    compiled = anyjit.jit(function, cache=False, **options)
    with pytest.warns(anyjit.InterpreterWarning) as caught:
        compare(compiled, *args, ulps=100)
    assert len(caught) == 1
    compare(compiled, *args, ulps=100)
    return lines_run(compiled, *args)


def lines_run(compiled, *args):
    """How many times Python has come to a line of this file."""
    count = 0

    def trace(frame, event, _):
        nonlocal count
        count += event == "line"
        return trace if frame.f_code.co_filename == __file__ else None

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        compiled(*args)
    except Exception:
        pass
    finally:
        sys.settrace(before)
    return count


def around_a_loop(n):
    scale = float(Fraction(1, 3))
    total = 0
    for i in range(n):
        total += i * scale
    return json.dumps({"total": total})


def test_the_loop_between_two_refused_lines_is_compiled():
    assert split(around_a_loop, 10_000) < 50
    split(around_a_loop, 0)


def with_a_rare_branch(n, notes):
    total, last = 0.0, None
    for i in range(n):
        x = i * 0.5
        if i % 1000 == 999:
            last = json.dumps(total)
            notes.append(last)
            if len(notes) % 7 == 0:
                break
            x = 0.0
        elif i == 5:
            continue
        total += x
    else:
        total = -total
    return total, last, i


def until_settled(x):
    steps = 0
    while x > 1:
        steps += 1
        if steps % 500 == 0:
            print(decimal.Decimal(steps))
        x *= 0.99
    else:
        steps = -steps
    return steps, x


def test_a_rare_branch_does_not_hold_back_its_loop():
    assert split(with_a_rare_branch, 5000, []) < 300
    assert split(with_a_rare_branch, 50_000, []) < 400
    split(with_a_rare_branch, 0, [])
    assert split(until_settled, 1e9) < 300


def smoothed(values, rounds):
    for _ in range(rounds):
        values = (values + np.roll(values, 1)) / 2
    return values


def summary(values):
    return str(Fraction(int(smoothed(values, 2000).sum()), 3))


class Table:
    def __init__(self, frame):
        self.__frame = frame

    def column(self, name):
        values = self.__frame[name].to_numpy()
        total = 0.0
        for value in values:
            total += value * value
        return total


class Scaled(Table):
    def column(self, name):
        return 2 * super().column(name)


def from_a_frame(frame):
    limit = 2  # noqa: F841
    kept = frame.query("x > @limit")
    return summary(kept["x"].to_numpy()), Scaled(frame).column("x")


def test_callees_and_methods_are_split_too():
    frame = pd.DataFrame({"x": np.arange(3000.0)})
    compiled = anyjit.jit(from_a_frame, cache=False)
    with pytest.warns(anyjit.InterpreterWarning, match=r"line \d+: .*DataFrame"):
        assert compiled(frame) == from_a_frame(frame)
    assert compiled(frame) == from_a_frame(frame) and lines_run(compiled, frame) < 200


def recovers(a, stop):
    total = 0
    try:
        done = json.loads("0")
        for i in range(stop):
            total += a[i]
            done = i
    except IndexError:
        return json.dumps(["stopped", done, float(total)])
    finally:
        print(total)
    return total


def test_a_handler_sees_what_was_assigned_before_the_failure():
    assert split(recovers, np.ones(3000), 5000) < 80
    split(recovers, np.ones(3), 2)


def fails_in_a_loop(a):
    json.dumps(1)
    for i in range(10):
        a[i] = i


def test_a_traceback_has_the_line_and_no_frame_of_ours():
    with pytest.warns(anyjit.InterpreterWarning), pytest.raises(IndexError) as caught:
        anyjit.jit(fails_in_a_loop, cache=False)(np.ones(3))
    frames = traceback.extract_tb(caught.tb)
    assert {frame.filename for frame in frames} == {__file__} and frames[-1].line == "a[i] = i"


COUNT = 0


def with_closures(n):
    global COUNT
    rate = float(decimal.Decimal("0.5"))
    seen = 0

    def step(x):
        return rate * x + 1

    def note():
        nonlocal seen
        seen += 1

    x = 0.0
    for _ in range(n):
        x = step(x)
    for _ in range(3):
        note()
        rate += seen
    COUNT = 0
    for i in range(n):
        COUNT += i
    return x, step(1), seen, COUNT


def test_inner_functions_and_globals():
    assert split(with_closures, 2000) < 200


def receives(n):
    total = 0
    while True:
        for i in range(n):
            total += i
        n = yield total


def test_a_generator_that_is_sent_values():
    with pytest.warns(anyjit.InterpreterWarning):
        made = anyjit.jit(receives, cache=False)(4)
        assert (next(made), made.send(5), made.send(0)) == (6, 16, 16)


def test_a_lambda_and_an_integer_of_any_size():
    split(lambda a: json.dumps((a * 2).tolist()), np.ones(3))
    split(lambda n: n + 1, 10**30)


def test_what_compiles_whole_gives_no_warning_and_nopython_is_njit():
    assert anyjit.jit(lambda x: x + 1, cache=False)(1) == 2
    with pytest.raises(anyjit.TypingError):
        anyjit.jit(around_a_loop, nopython=True)(3)


def test_nothing_runs_if_the_warning_is_an_error():
    a = np.ones(30)
    with (
        warnings.catch_warnings(action="error"),
        pytest.raises(anyjit.InterpreterWarning, match=r"json\.dumps"),
    ):
        anyjit.jit(fails_in_a_loop, cache=False)(a)
    assert a.min() == 1


def test_explain_marks_pythons_lines():
    marks = anyjit.jit(around_a_loop, cache=False).explain(3).remarks
    first = around_a_loop.__code__.co_firstlineno
    assert [line - first for (_, line), notes in marks.items() if "runs in Python" in notes[0]] == [1, 5]


def test_disable_jit_runs_the_plain_functions():
    inner = anyjit.njit(lambda x: x + 1, cache=False)
    outer = anyjit.njit(lambda x: inner(x) * 2, cache=False)
    assert outer(1) == 4 and lines_run(outer, 1) == 0
    with anyjit.disable_jit():
        assert outer(Fraction(1, 2)) == 3 and lines_run(outer, 1) == 2
    assert lines_run(outer, 1) == 0


def cleared_by_a_handler(n):
    error = json.loads("5")
    for i in range(n):
        try:
            1 // i
        except ZeroDivisionError as error:  # noqa: F841
            pass
    return json.dumps(error)


def failing_between_targets(n):
    a, total = np.ones(n), 0
    try:
        json.dumps(n)
        total, a[n] = a.sum(), 1
    except IndexError:
        return json.dumps(float(total))


def with_a_mutable_default(n):
    def count(x, seen=[]):  # noqa: B006
        seen.append(x)
        return len(seen)

    total = json.loads(str(count(0)))
    for i in range(n):
        total += count(i)
    return total


def listing_variables(n):
    json.dumps(n)
    for i in range(n):
        n += i
    return dir()


@pytest.mark.parametrize(
    "function", [cleared_by_a_handler, failing_between_targets, with_a_mutable_default, listing_variables]
)
def test_variables_are_left_as_python_leaves_them(function):
    split(function, 3)


def leaving_a_closure(a, kept):
    i = 0
    kept.append(lambda: json.dumps(i))
    while i < 9:
        a[i] = 1
        i += 1


def test_a_closure_sees_what_was_assigned_before_a_failure():
    kept = []
    with pytest.warns(anyjit.InterpreterWarning), pytest.raises(IndexError):
        anyjit.jit(leaving_a_closure, cache=False)(np.zeros(3), kept)
    assert kept[0]() == "3"


MULTIPLIER = 6364136223846793005


def scrambled(k, a):
    json.dumps(k)
    for i in range(len(a)):
        k += i
    return k * MULTIPLIER + 1


def scrambled_after_stores(k, a):
    json.dumps(k)
    for i in range(len(a)):
        a[i] += 1
    k = k * MULTIPLIER
    a[0] += 1
    return k + 1


def hashed(k, a):
    json.dumps(k)
    own = np.zeros(len(a))
    for i in range(5):
        own[i] = i
        k = k * MULTIPLIER + i
    return k + int(own.sum())


def hashed_in_a_try(k, a):
    json.dumps(k)
    try:
        for i in range(5):
            k = k * MULTIPLIER + i
    except Exception:
        k = -1
    return k


@pytest.mark.parametrize("helper", [scrambled, scrambled_after_stores, hashed, hashed_in_a_try])
def test_an_integer_of_any_size_can_leave_for_the_mask_that_python_applies(helper):
    lines = split(lambda k, a: helper(k, a) & 0xFFFF, 12345, np.ones(3000))
    assert lines < 200


def test_an_overflow_after_a_store_in_a_loop_is_not_run_again():
    def factorials(a):
        product = json.loads("1")
        for i in range(len(a)):
            a[i] += 1
            product *= i + 1
        return json.dumps(product)

    a = np.zeros(30)
    with pytest.warns(anyjit.InterpreterWarning), pytest.raises(OverflowError, match="64 bits"):
        anyjit.jit(factorials, cache=False)(a)
    assert a.max() == 1


def test_statements_that_share_a_line_do_not_move_the_later_ones(tmp_path):
    path = tmp_path / "crowded.py"
    path.write_text(
        "import json\n"
        "def crowded(a):\n"
        "    json.dumps(0)\n"
        "    x = 0; y = 1\n"
        "    for i in range(3): a[i] += x; x += y\n"
        "    if x > 5: x = 0\n"
        "    else: y = 2\n"
        "    a[x + y] = 1\n"
    )
    compiled = anyjit.jit(runpy.run_path(str(path))["crowded"], cache=False)
    a = np.zeros(4)
    with pytest.warns(anyjit.InterpreterWarning), pytest.raises(IndexError) as caught:
        compiled(a)
    assert traceback.extract_tb(caught.tb)[-1].lineno == 8
    assert a.tolist() == [0, 1, 2, 0]
