"""`itertools`, `collections`, `bisect`, `statistics`, `functools`, `copy` and `dataclasses`."""

import bisect
import collections
import copy
import dataclasses
import functools
import itertools as it
import math
import operator
import statistics

import numpy as np
import pytest
from anyjit import njit
from oracle import check, compare


def on_vectors(function):
    compiled = njit(function, cache=False)
    for items in ([], [4], [1, 1, 5, 2, 2, 7]):
        compare(compiled, np.array(items, np.int64))


ITERATORS = {
    "choices": lambda a: (
        list(it.product(a, range(2))),
        list(it.combinations(a, 2)),
        list(it.combinations_with_replacement(a, 2)),
        list(it.permutations(a, 3)),
    ),
    "endless": lambda a: (
        list(it.islice(it.count(1, 0.5), 1, len(a), 2)),
        list(it.islice(it.cycle(a), 8)),
        list(zip(a, it.repeat("x"))),
    ),
    "running": lambda a: (
        list(it.accumulate(a)),
        list(it.accumulate(a, max, initial=2)),
        list(it.pairwise(a)),
        list(map(operator.mul, a, a)),
    ),
    "choosing": lambda a: (
        list(it.takewhile(lambda x: x < 5, a)),
        list(it.dropwhile(lambda x: x < 5, a)),
        list(it.filterfalse(lambda x: x % 2, a)),
        list(it.compress(a, a > 1)),
    ),
    "joining": lambda a: (
        list(it.chain(a, (9,), range(2))),
        list(it.chain.from_iterable([[x, x] for x in a])),
        list(it.zip_longest(a, range(2), fillvalue=-1)),
    ),
    "groups": lambda a: [(key, list(group)) for key, group in it.groupby(a, lambda x: x % 2)],
}


@pytest.mark.parametrize("name", ITERATORS)
def test_itertools(name):
    on_vectors(ITERATORS[name])


def test_an_iterator_is_used_up_a_part_at_a_time():
    def parts(a):
        items = it.chain(a, a)
        return next(items, None), list(it.islice(items, 2)), list(items), list(items)

    on_vectors(parts)


def test_counters_and_default_dicts():
    def tally(a):
        counts, places = collections.Counter(a), collections.defaultdict(list)
        for at, x in enumerate(a):
            places[x].append(at)
        counts.update([2, 2])
        counts[9] -= 1
        is_dict = isinstance(counts, dict) and isinstance(places, collections.defaultdict)
        return counts, counts, counts.most_common(2), counts[100], dict(places), places, is_dict

    on_vectors(tally)


def test_deques():
    def churn(a):
        queue, window, taken = collections.deque(a), collections.deque(maxlen=3), []
        for x in range(40):
            queue.append(x)
            queue.appendleft(-x) if x % 3 == 0 else taken.append(queue.popleft())
            window.append(x)
        queue.rotate(2)
        return queue, window, taken, queue[-1], sum(window), 39 in window, collections.deque(a).pop()

    on_vectors(churn)


def test_bisect():
    def insert(a):
        items = []
        for x in a:
            bisect.insort(items, x)
        return (
            items,
            bisect.bisect_left(items, 2),
            bisect.bisect(np.sort(a), 2),
            bisect.bisect(items, 1, key=abs),
        )

    on_vectors(insert)


def test_statistics_round_once():
    def summary(x):
        middle = statistics.median(x), statistics.median_low(x), statistics.mode(x)
        return statistics.mean(x), statistics.fmean(x), statistics.variance(x), statistics.pstdev(x), middle

    compiled, rng = njit(summary, cache=False), np.random.default_rng(0)
    for _ in range(50):
        compare(compiled, (1e6 + rng.normal(size=10)).tolist())
        compare(compiled, rng.integers(0, 4, 9).tolist())


def test_partial_and_getters():
    def scale(x, by=1.0, offset=0.0):
        return x * by + offset

    check(lambda x: functools.partial(scale, by=3.0)(x, offset=1.0), 2.0)
    assert njit(lambda f, x: f(x), cache=False)(functools.partial(math.pow, 2.0), 3.0) == 8
    check(lambda pairs: sorted(pairs, key=operator.itemgetter(1)), [(1, 5), (2, 3)])


@dataclasses.dataclass
class Step:
    size: float
    path: np.ndarray


def test_copies():
    def copies(rows, step):
        shallow, deep = copy.copy(rows), copy.deepcopy(rows)
        rows[0].append(9)
        return shallow, deep, dataclasses.replace(step, size=2.0), dataclasses.asdict(step)

    check(copies, [[1], [2, 3]], Step(1.0, np.ones(2)))


def test_methods_of_numbers():
    compiled = njit(lambda n: (n.bit_length(), n.bit_count(), (n / 2).is_integer()), cache=False)
    for n in (0, 5, -8, -(2**63)):
        compare(compiled, n)


def tally_and_queue(counts, groups, queue, again):
    counts.update("abca")
    groups[len(queue)].append(queue.popleft())
    again.appendleft(counts["a"])
    queue.append(len(again))
    return counts, groups, queue


def test_collections_that_are_passed_in_are_changed_in_place():
    counts, groups = collections.Counter(a=1), collections.defaultdict(list, {0: [5]})
    queue = collections.deque([1, 2, 3], 3)
    check(tally_and_queue, counts, groups, queue, queue)
