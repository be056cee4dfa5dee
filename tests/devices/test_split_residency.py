"""Under `jit`, arrays stay on a device between fragments, and are up to date for all that Python runs."""

import contextlib
import copy
import io
import json
import logging
import operator
import sys
import warnings
from fractions import Fraction

import anyjit
import numpy as np
import pytest
from oracle import compare

pytestmark = pytest.mark.filterwarnings("ignore::anyjit.InterpreterWarning")

N = 4096
SIZE = 8 * N
HELD = {}
log = logging.getLogger(__name__)
log.propagate = False


def traffic(context, function, *args):
    """How many arrays' worth go up and come down in a call, once all is compiled."""
    compiled = anyjit.jit(function, cache=False)
    for _ in range(3):
        compare(compiled, *args, ulps=50)
    before = context.bytes_to_device, context.bytes_from_device, context.kernel_launches
    compiled(*copy.deepcopy(args))
    assert context.kernel_launches > before[2]
    return round((context.bytes_to_device - before[0]) / SIZE), round(
        (context.bytes_from_device - before[1]) / SIZE
    )


def in_place(a, steps):
    notes = []
    for step in range(steps):
        a[:] = a * 0.5 + step
        notes.append(json.dumps({"step": step, "share": str(Fraction(step, len(a) + 1))}))
        print(json.dumps(a.shape))
    return notes


def rebinding(a, steps):
    for step in range(steps):
        a = a * 0.5 + step
        json.dumps(step)
    return a


def swapping(a, steps):
    b = np.zeros(len(a))
    while json.dumps(steps) != "0":
        b[:] = a + 1
        json.dumps(steps)
        a, b = b, a
        json.dumps(steps)
        steps -= 1
    return a


def advance(a, step):
    a *= 0.5
    json.dumps(step)
    return a + step, step


def in_a_callee(a, steps):
    for step in range(steps):
        a, last = advance(a, step)
    return a, last


def in_a_rare_branch(a, steps):
    for step in range(10 * steps):
        a[:] = a * 0.5 + 1
        if step % 10 == 0:
            json.dumps(step)


def with_a_host_loop(a, steps):
    total = 0.0
    for step in range(steps):
        a[:] = a + 1
        json.dumps(step)
        for i in range(3):
            total = total * 0.5 + a[i]
        json.dumps(float(total))
    return total


class Rod:
    def __init__(self):
        self.heat = np.linspace(0, 1, N)

    def step(self, number):
        self.heat[:] = self.heat * 0.5 + 1
        json.dumps(number)


def in_a_method(rod, steps):
    for number in range(steps):
        rod.step(number)


@pytest.mark.parametrize(
    ("function", "most"),
    [
        (in_place, (1, 1)),
        (rebinding, (1, 1)),
        (swapping, (1, 2)),
        (in_a_callee, (1, 2)),
        (in_a_rare_branch, (1, 1)),
        (with_a_host_loop, (1, 1)),
    ],
)
def test_an_array_that_python_leaves_alone_goes_up_once_and_comes_back_once(opencl, function, most):
    up, down = traffic(opencl, function, np.linspace(0, 1, N), 12)
    assert up <= most[0] and down <= most[1], (up, down)


def test_so_does_an_objects(opencl):
    assert traffic(opencl, in_a_method, Rod(), 12) == (1, 1)


def test_a_function_may_enter_the_context_itself(opencl):
    def offloading(a):
        with anyjit.device_context(device, strict=True) as context:
            for step in range(8):
                a[:] = a + 1
                json.dumps(step)
        return context

    device, a = opencl.device, np.zeros(N)
    with anyjit.device_context("host"):
        compiled = anyjit.jit(offloading, cache=False)
        contexts = [compiled(a) for _ in range(3)]
    assert (a == 24).all() and (contexts[-1].bytes_to_device, contexts[-1].bytes_from_device) == (SIZE, SIZE)


def touching_one(a, b, steps):
    for _ in range(steps):
        a[:] = a + 1
        b[:] = b + a
        b[0] = json.loads(json.dumps(b[1].item()))


def test_only_the_array_that_python_touches_moves(opencl):
    assert traffic(opencl, touching_one, np.zeros(N), np.linspace(0, 1, N), 6) == (1 + 6, 1 + 6)


def peek():
    held = HELD["array"]
    held[1] = -held[2]
    return json.dumps(held[:3].tolist())


class Peeking:
    def __str__(self):
        return peek()

    @property
    def seen(self):
        return peek()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        print(peek())


PEEKING = Peeking()


def by_a_view(a, kept):
    view = a[::2]
    for _ in range(3):
        a[:] = a + 1
        view[1] = json.loads(json.dumps(view[0].item() * 3))


def by_its_base(a, kept):
    part = a[N - 1 :]
    for _ in range(3):
        a[:100] = a[:100] + 1
        print(json.dumps(operator.attrgetter("base")(part)[:2].tolist()), json.dumps(part.base[0].item()))


def by_a_global(a, kept):
    for _ in range(3):
        a[:] = a + 1
        print(json.dumps(HELD["array"][0].item()))


def by_a_callee(a, kept):
    for _ in range(3):
        a[:] = a + 1
        print(peek())


def by_a_list(a, kept):
    for _ in range(3):
        b = a + 1
        json.dumps(0)
        kept.append(b)
        a[:] = a + b
        print(json.dumps(kept[-1][:2].tolist()))


def by_a_closure(a, kept):
    def first():
        return json.dumps(a[0].item())

    for _ in range(3):
        a[:] = a + 1
        print(json.dumps(first()))


def by_a_method(a, kept):
    for _ in range(3):
        a[:] = a + 1
        print(json.dumps(str(PEEKING)))
        a[:] = a + 1
        print(json.dumps(PEEKING.seen))


def by_a_context_manager(a, kept):
    for _ in range(3):
        with PEEKING, contextlib.ExitStack():
            json.dumps(0)
            a[:] = a + 1


def by_an_iterator(a, kept):
    for text in map(lambda _: peek(), range(3)):  # noqa: C417
        print(json.dumps(text))
        a[:] = a + 1


def by_its_items(a, kept):
    for at, item in enumerate(a[:4]):
        print(json.dumps([at, item.item()]))
        a[:] = a + 1


def by_a_test(a, kept):
    while json.dumps(a[0].item()) != "3.0":
        a[:] = a + 1


def halves(a):
    json.dumps(0)
    return a[:2] + 1


def by_unpacking(a, kept):
    for _ in range(3):
        x, y = halves(a)
        print(json.dumps([x.item(), y.item()]))
        a[:] = a + 1


def by_a_failure(a, kept):
    for step in range(3):
        a[:] = a + 1
        json.loads("[" * (step // 2) + "0")


def by_a_failure_in_a_fragment(a, kept):
    for step in range(3):
        a[:] = a + 1
        json.dumps(step)
        try:
            for i in range(2):
                kept.append(a[i + step * N].item())
        except IndexError:
            print(peek())


def by_a_log(a, kept):
    for step in range(3):
        a[:] = a + 1
        log.error(json.dumps(step))
        a[:] = a + 1
        json.dumps(step)
        for i in range(2):
            log.error("%d", i)


def by_a_stream(a, kept):
    for step in range(3):
        a[:] = a + 1
        print(json.dumps(step), file=STREAM)


def by_a_larger_array(a, kept):
    part = a[:100]
    for step in range(3):
        json.dumps(step)
        part[:] = part + 1
        json.dumps(step)
        a[:] = a * 2


def by_a_mask(a, kept):
    masked = np.ma.masked_array(np.arange(N), a.view(np.bool_)[7::8])
    for step in range(3):
        a[:] = 1.5 * (1 - step % 2)
        json.dumps(step)
        for _ in range(1):
            kept.append(int(masked.count()))


class PeekingStream(io.StringIO):
    def write(self, text):
        return sys.stdout.write(peek())


STREAM = PeekingStream()
log.addHandler(logging.StreamHandler(STREAM))
LOOKING = [function for name, function in globals().items() if name.startswith("by_")]


@pytest.mark.parametrize("function", LOOKING)
def test_python_sees_and_can_change_what_the_device_has(opencl, function, capsys):
    def outcome_of(function):
        a = HELD["array"] = np.zeros(N)
        kept = []
        try:
            function(a, kept)
        except ValueError as error:
            print(repr(error))
        return a.tolist(), np.array(kept).tolist(), capsys.readouterr().out

    compiled, expected = anyjit.jit(function, cache=False), outcome_of(function)
    with anyjit.device_context(opencl.device) as context, warnings.catch_warnings(action="ignore"):
        for _ in range(4):
            assert outcome_of(compiled) == expected
    assert context.kernel_launches > 0


def test_the_memory_of_arrays_that_are_gone_is_reused(opencl):
    compiled = anyjit.jit(rebinding, cache=False)
    for _ in range(2):
        compiled(np.zeros(N), 2)
    opencl.device.free_unused_memory()
    compiled(np.zeros(N), 50)
    assert 0 < opencl.device.pooled_memory() <= 4 * SIZE
