"""Functions with no source are read back from their bytecode."""

import textwrap

import numpy as np
import pytest
from anyjit import njit
from anyjit._compiler import _decompiling
from fuzzer.trial import function_of, program_of
from oracle import assert_same

BODIES = [
    "return np.maximum(a, n).sum(axis=0) * -1j",
    "return [x * 2 for x in a if 1 < x and x != n], sum(x for x in a), {i: i for i in range(n)}",
    "return (lambda x, k=2: x * k)(n) if n and not a[0] else -n",
    "b, *rest = n, 1, 2\nb, n = n + 1, b\nreturn b, n, rest, f'{n:>4}{b!r}'",
    "a = a.copy()\na[1::2] += a[:-1:2]\nassert n > 0, 'too small'\nreturn a",
    """
    total = 0
    for i in range(n):
        if i == 1:
            continue
        while total < 3 * i and total != 7:
            total += 2
            if total == 4:
                break
        if total > 99:
            break
    else:
        total = -total
    return total
    """,
    """
    def evens():
        nonlocal n
        for x in a[::2]:
            n += 1
            yield x
    return sum(evens()), n
    """,
]


def made_by_exec(body):
    names = {"np": np}
    exec("def f(a, n):\n" + textwrap.indent(textwrap.dedent(body), "    "), names)
    return names["f"]


@pytest.mark.parametrize("body", BODIES)
def test_a_function_from_exec_gives_pythons_answer(body):
    function = made_by_exec(body)
    assert_same(njit(function)(np.arange(6), 4), function(np.arange(6), 4))


def test_a_lambda_from_eval():
    assert njit(eval("lambda x, y=2: x**y if x else None"))(3) == 9


def test_a_text_that_differs_in_one_constant_is_not_taken():
    lines = _decompiling.lines_for(
        made_by_exec("return n + 0.0").__code__, "def f(a, n):\n    return n + 0\n"
    )
    assert "n + 0.0" in "".join(lines)


def test_most_random_programs_are_read_back():
    codes = [function_of(program_of(seed).text).__code__ for seed in range(80)]
    assert sum(_decompiling.lines_for(code, "") is not None for code in codes) >= 64
