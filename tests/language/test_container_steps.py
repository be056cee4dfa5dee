"""Operations that touch a small part of a container. `benchmarks/run.py containers` times them."""

import itertools

import numpy as np
import pytest
from anyjit import njit
from oracle import check, compare
from processes import printed_by
from systems import needs_memory_limit

BOUNDS = (-30, -3, 0, 2, 7, 30)


def test_storing_a_slice_may_shorten_or_lengthen_the_list():
    @njit
    def store(items, start, stop, count):
        items[start:stop] = [(k, np.full(2, k)) for k in range(count)]

    for start, stop, count in itertools.product(BOUNDS, BOUNDS, (0, 1, 5)):
        compare(store, [(-k, np.full(2, -k)) for k in range(10)], start, stop, count)


def test_deleting_a_slice():
    @njit
    def delete(items, start, stop, step):
        del items[start:stop:step]

    for start, stop, step in itertools.product(BOUNDS, BOUNDS, (1, -1, 2, -3, 2**62)):
        compare(delete, [np.full(2, k) for k in range(10)], start, stop, step)


def test_repeating_and_extending():
    @njit
    def grow(items, count):
        repeated = items * count
        items *= count
        items.extend(items)
        items.extend(range(count, -4, -2))
        made = list(range(count, 9, 2))
        other = made
        other.append(len(made))
        return repeated, made

    for count in (-1, 0, 1, 3):
        compare(grow, list(range(10)), count)


def test_sets_of_unlike_sizes():
    @njit
    def combine(a, b):
        results = a & b, a - b, a.isdisjoint(b), a.intersection(list(b), range(3, 40)), a.intersection()
        a -= b
        b.difference_update(b)
        return results

    for a, b in itertools.permutations([set(range(50)), {4, 7, 99}, {-1}], 2):
        compare(combine, a, b)


def test_a_pair_is_looked_up_by_its_key():
    def has(table):
        items = table.items()
        return (1, 2.0) in items, (1, 3) in items, (5, 2) in items, (1.5, 2) in items, 1 in items

    check(has, {1: 2, 3: 4})


def test_the_ends_of_a_dict_with_gaps():
    def take_from_both_ends(n):
        table, seen = {k: k for k in range(n)}, []
        for k in range(0, n, 3):
            del table[k]
        while len(table) > 1:
            for key in table:
                seen.append(key)
                if len(seen) % 300 == 0:
                    break
            del table[next(iter(table))]
            for key in reversed(table):
                seen.append(key)
                break
            table.popitem()
        return np.array(seen)

    check(take_from_both_ends, 600)


@pytest.mark.parametrize(
    "change",
    [lambda q: q.clear(), lambda q: q.pop(), lambda q: q.append(1)],
    ids=["clear", "pop", "append"],
)
def test_reversed_follows_a_list_that_changes(change):
    def passed(items):
        seen = []
        for at, item in enumerate(reversed(items)):
            seen.append(at + item)
            change(items)
        return seen

    def own(n):
        items, total = [3 * k for k in range(n)], 0
        for item in reversed(items):
            total += item
            change(items)
        return total

    check(passed, list(range(20)))
    check(passed, [4, 5, 6])
    check(own, 7)


def test_reversed_raises_when_its_dict_changes():
    def drain(table):
        for key in reversed(table):
            del table[key]

    assert isinstance(check(drain, {1: 2}), RuntimeError)


@needs_memory_limit
def test_lists_that_cannot_fit_fail_before_they_fill_memory():
    script = """
        import resource
        import numpy as np
        from anyjit import njit

        @njit
        def make(way, n):
            if way == 0:
                return len([(1, np.ones(1))] * n)
            if way == 1:
                return len([None] * n)
            if way == 2:
                return list(range(n))[n // 2]
            items = [[0]]
            items[0] *= n if way == 3 else 1
            items[0].extend(range(n))
            return len(items[0])

        make(0, 1)
        room = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize() + (500 << 20)
        resource.setrlimit(resource.RLIMIT_AS, (room, room))
        before, failures = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, 0
        for way in range(5):
            for n in (10**11, 2**63 - 1):
                try:
                    make(way, n)
                except MemoryError:
                    failures += 1
        print(failures, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before < 50_000)
    """
    assert printed_by(script) == "10 True"
