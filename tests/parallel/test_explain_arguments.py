"""`explain` and `inspect` take whatever a call takes."""

import anyjit
import numpy as np
import pytest
from anyjit import njit


def grow(items, a):
    items.append(a.sum())


def count(table, a):
    table["total"] = a.sum()


def mixed(items, a):
    return [a.sum() + item for item in items]


def unaligned():
    return np.frombuffer(bytearray(33), np.float64, offset=1)


class Tagged(np.ndarray):
    pass


CALLS = {
    "a list that changes": (njit(grow), ([1.0], np.ones(4))),
    "a dict that changes": (njit(count), ({"start": 0.0}, np.ones(4))),
    "an unaligned array": (njit(mixed), ((1,), unaligned())),
    "a subclass": (njit(mixed, promotion="numba"), ((1,), np.ones(4).view(Tagged))),
}


@pytest.mark.parametrize("name", CALLS)
def test_they_take_what_a_call_takes(name):
    function, args = CALLS[name]
    assert "a.sum()" in function.explain(*args)
    assert "define" in function.inspect(args[0], a=args[1], stage="llvm")
    function(*args)


def test_they_refuse_what_a_call_refuses():
    for use in (njit(mixed), njit(mixed).explain, njit(mixed).inspect):
        with pytest.raises(anyjit.TypingError, match="array subclass Tagged"):
            use((1,), np.ones(4).view(Tagged))


def test_explain_is_for_the_device_of_an_argument(opencl):
    there = anyjit.to_device(np.ones(4))
    with anyjit.device_context("host"):
        assert "offloaded" in njit(lambda self: self * 2).explain(self=there)


def test_inspect_shows_the_ir_after_any_pass():
    doubled, a = njit(lambda a: (a * 2).sum()), np.ones(3)
    assert "generate" in doubled.inspect(a, stage="specialise")
    assert "generate" not in doubled.inspect(a, stage="fuse")
    assert doubled.inspect(a, stage="passes").endswith(doubled.inspect(a, stage="ir"))
    with pytest.raises(ValueError, match="the name of a pass: specialise, "):
        doubled.inspect(a, stage="fusion")
