"""Refusals. Their whole text is kept in `data/messages.txt`; set UPDATE_SNAPSHOTS=1 to write it anew."""

import math
import os
import re
from pathlib import Path

import numpy as np
import pytest
from anyjit import TypingError, njit

SNAPSHOT = Path(__file__).parents[1] / "data" / "messages.txt"
calls = 0


def undefined_name(a):
    return a * factor  # noqa: F821


def unsupported_function(a):
    return np.bmat([a, a])


def unsupported_keyword(a):
    return np.zeros(3, like=a)


def misspelt_attribute(a):
    return a.shpae


def misspelt_function(a):
    return np.sqr(a)


def float_index(a):
    return a[a.size / 2]


def float_range(a):
    for i in range(a[0]):
        a[i] = 0


def two_types(a):
    result = 0, 1
    if a[0] > 0:
        result = a
    return result * 2


def changing_rank(a):
    for _ in range(a.size):
        a = a[None]
    return a


def assigning_an_attribute(a):
    b = a[1:]
    b.unit = "m"


def math_on_an_array(a):
    return math.sqrt(a)


def missing_parentheses(a):
    return a[0] > 0 & a[1] < 1


def casting_in_place(a):
    counts = np.zeros(3, np.int64)
    counts += a


def unsupported_dtype(a):
    return a.astype(np.longdouble)


def unsupported_format(a):
    print("%*d items" % (3, a.size))  # noqa: UP031


def with_statement(a):
    with open("log"):
        return 1 / a


def a_set_of_arrays(a):
    return {a, a + 1}


def sending_to_a_generator(a):
    a[0] = yield a[0]


def missing_argument(a):
    return a_set_of_arrays()


def in_a_helper(a):
    return misspelt_attribute(a) + 1


MISTAKES = [value for value in list(globals().values()) if getattr(value, "__module__", None) == __name__]


def message_of(function):
    with pytest.raises(TypingError) as caught:
        njit(function)(np.ones(3))
    return re.sub(r"\S*test_messages.py", "test_messages.py", str(caught.value))


def test_common_mistakes():
    messages = [message_of(function) for function in MISTAKES]
    assert len(messages) >= 20 and all("anyjit/" not in text and text.count("\n") < 10 for text in messages)
    if os.environ.get("UPDATE_SNAPSHOTS"):
        SNAPSHOT.write_text("\n\n".join(messages) + "\n")
    assert "\n\n".join(messages) + "\n" == SNAPSHOT.read_text()


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (object(), "value of type object"),
        (np.ones(2).view(np.recarray), "subclass recarray"),
        (np.ones(2, object), "dtype object"),
        (np.zeros(2, "u1,f8")["f1"], "not aligned"),
        (tuple(range(5000)), "over 1000 items"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unsupported_arguments(value, cause):
    with pytest.raises(TypingError, match=cause):
        njit(lambda x: x)(value)


def test_limits_give_a_refusal():
    def endless(x):
        return endless((x,))

    with pytest.raises(TypingError, match="nest more than"):
        njit(endless)(1)
    with pytest.raises(TypingError, match="the limit is"):
        njit(lambda: tuple(range(10**9)))()
