"""What `docs/limits.md` states: programs well inside each limit work, and those past it are refused."""

import importlib
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from anyjit import TypingError, njit
from anyjit._calling import _dispatcher
from oracle import check
from processes import printed_by


def long_sum(count):
    return "def f(x):\n return " + "+".join(["x"] * count)


def long_choice(count):
    return "def f(x):\n if x < 0: return 0\n" + "".join(
        f" elif x == {i}: return {i * i}\n" for i in range(count)
    )


def long_test(count):
    return "def f(x):\n return " + " or ".join(f"x == {i}" for i in range(count))


def chain(count, step, first="x + 1"):
    """Functions that each call the one before, as `g`."""
    steps = "".join(f"def g{i + 1}(x):\n return {step.replace('g', f'g{i}')}\n" for i in range(count))
    return f"def g0(x):\n return {first}\n{steps}f = g{count}"


def expanded(text):
    """Inside `try`, every call is expanded in place."""
    return f"{text}\nouter = f\ndef f(x):\n try:\n  return outer(x)\n except KeyError:\n  return 0"


def nest(count):
    """Each total starts as an int, so each loop is evaluated twice for each time that the outer one is."""
    lines = [
        "{0}s{1} = 0\n{0}for i{1} in range(x):\n{0} s{1} += 0.5\n".format(" " * i, i) for i in range(1, count)
    ]
    return f"def f(x):\n{''.join(lines)} return s1"


def unrolled(count, depth):
    loops = "".join(f"{' ' * (i + 1)}for i{i} in ITEMS:\n" for i in range(depth))
    return f"ITEMS = tuple(range({count}))\ndef f(x):\n{loops}{' ' * (depth + 1)}x = x + i0\n return x"


def repeated(count, start, step):
    return f"def f(x):\n t = {start}\n" + f" t = {step}\n" * count + " return len(t)"


WITHIN = {
    "operands": long_sum(550),
    "branches": long_choice(550),
    "conditions": long_test(200),
    "call_depth": chain(150, "g(x) + 1"),
    "inlined_calls": expanded(chain(11, "g(g(x))")),
    "call_tree": chain(18, "g(g(x))"),
    "loop_depth": nest(11),
    "unrolled": unrolled(1000, 1),
    "tuple_length": repeated(14, "(x,)", "t + t"),
}

NESTING, SIZE, PARTS = "nest more than 600", "too large", "over 100000 parts"
PAST = {
    "operands": (long_sum(2000), NESTING),
    "branches": (long_choice(700), NESTING),
    "conditions": (long_test(5000), NESTING),
    "call_depth": (chain(250, "g(x) + 1"), NESTING),
    "inlined_calls": (expanded(chain(40, "g(g(x))", "x * x")), SIZE),
    "inlined_nothing": (expanded(chain(40, "g(g(x))", "x")), SIZE),
    "inlined_loops": ("import numpy as np\n" + expanded(chain(11, "g(g(x))", "np.arange(x).sum()")), SIZE),
    "loop_depth": (nest(20), SIZE),
    "unrolled": (unrolled(1000, 1).replace("in ITEMS", "in ITEMS + (0,)"), "the limit is 1000"),
    "unrolled_nest": (unrolled(1000, 4), SIZE),
    "tuple_length": (repeated(40, "(x,)", "t + t"), PARTS),
    "starred": (repeated(40, "(x,)", "(*t, *t)"), PARTS),
    "tuple_tree": (repeated(40, "(x,)", "(t, t)"), PARTS),
    "tuple_depth": (repeated(1000, "(x,)", "(t,)"), PARTS),
    "string": (repeated(40, "'ab'", "t + t"), PARTS),
}


@pytest.mark.parametrize("name", WITHIN)
def test_within_the_limits_even_on_a_small_stack(name, tmp_path, monkeypatch):
    (tmp_path / f"within_{name}.py").write_text(WITHIN[name])
    monkeypatch.syspath_prepend(tmp_path)
    function = importlib.import_module(f"within_{name}").f
    compiled, usual = njit(function), threading.stack_size(1 << 17)
    try:
        with ThreadPoolExecutor(1) as pool:
            assert pool.submit(compiled, 2).result() == function(2)
    finally:
        threading.stack_size(usual)


def test_past_the_limits_is_a_refusal_in_bounded_time_and_memory(tmp_path):
    for name, (text, _) in PAST.items():
        (tmp_path / f"{name}_case.py").write_text(text)
    script = f"""
        import importlib, sys
        import anyjit

        sys.path.append({str(tmp_path)!r})
        if sys.platform == "linux":
            import resource

            with open("/proc/self/statm") as file:
                limit = int(file.read().split()[0]) * resource.getpagesize() + (1 << 30)
            resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
            resource.setrlimit(resource.RLIMIT_CPU, (120, 120))
        for name in {list(PAST)}:
            try:
                print(name, anyjit.njit(importlib.import_module(name + "_case").f)(2))
            except anyjit.TypingError as error:
                print(name, str(error).splitlines()[0])
    """
    for line, (_, cause) in zip(printed_by(script).splitlines(), PAST.values(), strict=True):
        assert cause in line


def test_arrays_of_the_most_axes():
    check(lambda a: (a + 1).sum(), np.ones((1,) * 62 + (2, 3)))


def test_specialisations(monkeypatch):
    monkeypatch.setattr(_dispatcher, "_MAX_PROGRAMS", 5)
    length = njit(lambda items: len(items))
    assert [length((1,) * count) for count in range(5)] == list(range(5))
    with pytest.raises(TypingError, match="compiled for 5 kinds of arguments"):
        length((1,) * 7)
    assert length((1, 2)) == 2
    length.recompile()
    assert length((1,) * 7) == 7


def test_an_argument_that_holds_its_parts_many_times_over_is_refused():
    shared = (1.0,)
    for _ in range(30):
        shared = (shared, shared)
    first = njit(lambda value: len(value))
    reads = njit(lambda: len(shared))
    for attempt in (
        lambda: first(shared),
        lambda: first([shared] * 20),
        lambda: first.explain(shared),
        reads,
    ):
        with pytest.raises(TypingError, match="at all its levels"):
            attempt()
