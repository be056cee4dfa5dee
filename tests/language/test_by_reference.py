"""Typed containers and a generator's own stay in the runtime's memory between calls."""

import contextlib
import copy
import io
import pickle
import random
import threading
import tracemalloc

import anyjit
import numpy as np
import pytest
from anyjit import njit
from anyjit.typed import Dict, List

first = njit(lambda items: items[0])


@njit
def push(items, value):
    items.append(value)
    return items


@njit
def bump(table, key):
    table[key] = table.get(key, 0.0) + 1.0


def peak_bytes(action):
    """What Python allocates meanwhile. Copying a container in or out makes an object for each item."""
    tracemalloc.start()
    try:
        action()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def is_in_the_runtime(container):
    return container._read() is not container._read()


def test_calls_and_pythons_own_steps_copy_nothing():
    items, table = List(np.arange(50_000.0).tolist()), Dict(dict.fromkeys(range(50_000), 0.5))

    def work():
        assert push(items, 1.5) is items and first(items) == 0.0
        items.append(2.5)
        items[1] = items.pop() + items[-1]
        bump(table, 7)
        table[-1] = table.pop(8, 0.5) + table[7]
        assert -1 in table and items[:2] == [0.0, 4.0]

    work()
    assert peak_bytes(work) < 10_000
    assert is_in_the_runtime(items) and is_in_the_runtime(table) and (len(items), table[-1]) == (50_002, 3.0)


@pytest.mark.parametrize("seed", range(3))
def test_they_act_as_a_list_and_a_dict_wherever_the_items_are(seed):
    rng = random.Random(seed)
    pairs = [(List([1.0, 2.0]), [1.0, 2.0]), (Dict({1: 1.0}), {1: 1.0})]
    on_lists = [
        *(lambda x, n: push(x, n / 2) and None, lambda x, n: first(x)) * 3,
        lambda x, n: x.append(n / 4),
        lambda x, n: x.extend(x[:2]),
        lambda x, n: (x.pop(n), x.pop()),
        lambda x, n: x.__setitem__(n, n / 8),
        lambda x, n: x.__delitem__(slice(n, n + 1)),
        lambda x, n: (
            x[n],
            x[n::2],
            list(reversed(x)),
            x + x,
            [0.5] + x,
            n in x,
            x.count(n),
            x < [n],
            repr(x),
        ),
        lambda x, n: (x.insert(n, 0.5), x.sort(reverse=n > 0)),
    ]
    on_dicts = [
        *(lambda x, n: bump(x, n),) * 3,
        lambda x, n: x.__setitem__(n, n / 2),
        lambda x, n: (x.get(n), x.get(n / 1), n in x, x[n]),
        lambda x, n: (x.pop(n, None), x.setdefault(-n, 0.5)),
        lambda x, n: x.__delitem__(n),
        lambda x, n: (list(x.items()), list(reversed(x)), x | {9: 1.0}, {**x}, x.keys() & {n}),
    ]
    for _ in range(400):
        for (typed, plain), steps in zip(pairs, (on_lists, on_dicts)):
            step, n, outcomes = rng.choice(steps), rng.randrange(-4, 5), []
            for container in typed, plain:
                try:
                    outcomes.append(step(container, n))
                except (LookupError, TypeError) as error:
                    outcomes.append(type(error))
            if not plain:
                for container in typed, plain:
                    container.append(1.0) if isinstance(container, list) else container.update({0: 1.0})
            assert outcomes[0] == outcomes[1] and typed == plain and list(typed) == list(plain)


def test_an_item_of_another_type_keeps_its_own():
    items = List([1, 2])
    first(items)
    items.append(2.5)
    push(items, True)
    assert list(map(type, items)) == [int, int, float, bool]


def test_they_are_copied_and_pickled_whole():
    items, table = List.empty_list(anyjit.float32), Dict.empty(anyjit.int64, anyjit.float64)
    push(items, 0.1)
    bump(table, 3)
    for original in items, table:
        assert isinstance(original, List | Dict) and isinstance(original, list | dict)
        twins = [pickle.loads(pickle.dumps(original, protocol)) for protocol in (0, 5)]
        for twin in [*twins, copy.copy(original), copy.deepcopy(original), original.copy()]:
            assert (
                twin == original and twin is not original and anyjit.typeof(twin) == anyjit.typeof(original)
            )


def test_a_failure_keeps_the_stores_before_it():
    items = List([1.0])
    with pytest.raises(IndexError):
        njit(lambda items: (items.append(2.0), items[5]))(items)
    assert items == [1.0, 2.0] and first(items) == 1.0


def test_threads_take_turns_and_lose_nothing():
    @njit
    def move(source, target, count):
        for _ in range(count):
            target.append(source[0])

    left, right = List([1]), List([2])

    def work(source, target):
        for _ in range(100):
            move(source, target, 300)
            target.append(source[0])

    threads = [threading.Thread(target=work, args=pair) for pair in [(left, right), (right, left)] * 2]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert left.count(2) == right.count(1) == 2 * 100 * 301


def test_a_callback_cannot_see_one_half_changed():
    items = List([1.0])

    class Meddler(io.StringIO):
        def write(self, text):
            return items.append(3.0)

    with contextlib.redirect_stdout(Meddler()), pytest.raises(RuntimeError, match="is changing it"):
        njit(lambda items: (items.append(2.0), print("now")))(items)
    assert items == [1.0, 2.0]


def test_a_generators_step_copies_none_of_its_own_containers():
    @njit
    def distinct(values):
        seen, order = set(), []
        same = order
        for value in values:
            if value not in seen:
                seen.add(value)
                order.append(value)
                yield len(same)

    steps = distinct(np.arange(4000) // 2)
    assert [next(steps) for _ in range(1500)] == list(range(1, 1501))
    assert peak_bytes(lambda: next(steps)) < 10_000
    assert list(steps)[-1] == 2000


def test_what_a_generator_also_hands_out_is_pythons_own():
    def growing(n):
        kept = {0}
        for at in range(n):
            kept.add(at)
            yield (kept if at == 2 else None), len(kept)

    def use(steps):
        sizes = []
        for handed, size in steps:
            sizes.append(size)
            if handed is not None:
                handed.add(99)
        return sizes

    assert use(njit(growing)(5)) == use(growing(5))
