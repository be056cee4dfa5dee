"""Lists, dicts, sets and generators that hold several number types keep each as it is."""

import enum
import heapq
import math

import numpy as np
import pytest
from anyjit import njit
from oracle import check, compare

pytestmark = pytest.mark.filterwarnings("ignore::anyjit.NarrowingWarning")


class Status(enum.IntEnum):
    CONVERGED = 0
    DIVERGED = 3


class Colour(enum.IntEnum):
    RED = 1
    BLUE = 3


BIG = 1_700_000_000_123_456_789
NUMBERS = [BIG, 0.1, np.float32(0.1), np.float64(2), np.uint8(200), True, -5, 1j, Status.DIVERGED, Colour.RED]


@pytest.mark.parametrize("new", NUMBERS, ids=repr)
def test_an_argument_keeps_the_items_that_it_had(new):
    def function(items, table, new):
        items[1] = table[1] = new
        items.append(items[0])
        return [item + item for item in items], items[2], [2 * value for value in table.values()]

    check(function, [BIG + k for k in range(12)], dict.fromkeys(range(3), BIG), new)
    check(function, NUMBERS[:6] * 2, dict(enumerate(NUMBERS[4:])), new)


def grown(n, a, b):
    items = [a]
    for i in range(n):
        items.append(b if i % 2 else a)
    return items


def stored_to(n, a, b):
    items = [a] * n
    items[n // 2] = b
    return items


def comprehended(n, a, b):
    return [a if i % 2 else b for i in range(n)]


def joined(n, a, b):
    return [a] * n + [b] * n + [a, b] * n


def extended(n, a, b):
    items = [a for _ in range(n)]
    items += [b, a]
    items.insert(1, b)
    items.pop(n)
    return items


def paired(n, a, b):
    pairs = []
    for i in range(n):
        pairs.append((a, i) if i % 2 else (b, 0.5))
    return [pair[0] for pair in pairs]


@pytest.mark.parametrize("make", [grown, stored_to, comprehended, joined, extended, paired])
@pytest.mark.parametrize("a, b", [(BIG, 0.5), (0.1, np.float32(3)), (0, np.int64(4)), (Status.DIVERGED, 2)])
def test_a_list_that_is_made_keeps_each_type(make, a, b):
    def function(n, a, b):
        items = make(n, a, b)
        return items, sorted(items), [item // 2 for item in items], np.array(items), np.array(items, np.int64)

    compiled = njit(function, cache=False)
    for n in 1, 4:
        compare(compiled, n, a, b)


def test_an_array_has_the_dtype_of_the_numbers_that_are_there():
    def function(n):
        items = grown(n, BIG, 0.5)
        rows = [(item, 1) for item in items]
        return np.array(items) + 1, np.max(items), np.asarray(rows), np.ones(1, np.int64) * items

    for n in 0, 1, 2:
        check(function, n)


def test_equal_keys_of_different_types_are_one_key():
    def function(table, keys):
        for key in keys:
            table[key] = table.get(key, 0) + 1
        members = {(key, 1) for key in keys}
        return (
            [key + key for key in table],
            len(members),
            [(key, 1.0) in members for key in table],
            2 in table,
        )

    keys = [
        1,
        1.0,
        True,
        np.uint8(1),
        BIG,
        float(BIG),
        BIG + 1,
        -0.0,
        0,
        0.1,
        np.float32(0.1),
        2.0**63,
        1 + 0j,
    ]
    check(function, {}, keys)
    check(function, {1.0: 5, BIG: 6, 2.0**63: 1, -0.5: 1, math.inf: 2}, keys)
    check(function, {np.int32(2): 1}, [2, 3, np.int32(3), np.uint8(200), Colour.BLUE] * 2)


def test_a_key_is_found_only_by_its_exact_value():
    def function(table, key):
        return key in table

    for table, key in [({np.int64(BIG): 1}, float(BIG)), ({float(BIG): 1}, np.int64(BIG)), ({1: 1}, 1 + 0j)]:
        check(function, table, key)
    check(function, {np.float32(0.1): 1}, 0.1)


def test_unsigned_python_integers_are_held_beside_negative_ones():
    def function(items, seen, n):
        for i in range(n):
            h = (i * 0x9E3779B97F4A7C15) & (2**64 - 1)
            items.append(h)
            seen.add(h)
        return [item >> 3 for item in items], -1 in seen, 2**64 - 1 in seen, max(items)

    check(function, [-1, 2**64 - 1] * 6, {-1, 5}, 4)


def distances(edges, weights):
    best, frontier = {0: 0}, [(0, 0)]
    while frontier:
        so_far, node = heapq.heappop(frontier)
        for at, other in enumerate(edges[node]):
            if so_far + weights[node, at] < best.get(other, math.inf):
                best[other] = so_far + weights[node, at]
                heapq.heappush(frontier, (best[other], other))
    return best


@pytest.mark.parametrize("dtype", [np.int64, np.float32])
def test_a_search_starts_from_python_numbers(dtype):
    edges = np.array([[1, 2], [2, 3], [3, 0], [0, 1]], np.int32)
    check(distances, edges, (BIG + np.array([[1, 5], [1, 9], [2, 1], [1, 1]])).astype(dtype))


def test_one_line_makes_containers_of_several_types():
    def function(samples, n):
        made = []
        for sample in samples:
            items = []
            made.append(items)
            for _ in range(n):
                items.append(sample)
        return made, [items[0] // 2 for items in made]

    check(function, (BIG, 0.5, np.uint8(3)), 2)


def running(a, start):
    total = start
    yield total
    for x in a:
        total += x
        yield total
        yield Status.CONVERGED


@pytest.mark.parametrize("start", [0.1, 3, Status.DIVERGED])
def test_a_generator_keeps_and_yields_each_type(start):
    a = np.array([1, 2], np.float32)
    check(lambda a, start: [(x, x * 3) for x in running(a, start)], a, start)
    stepped, plain = list(njit(running, cache=False)(a, start)), list(running(a, start))
    assert [(type(x), x) for x in stepped] == [(type(x), x) for x in plain]


def deepest(n, status):
    return status if n == 0 else deepest(n - 1, status)


def test_a_member_of_an_int_enum_stays_one():
    def function(items, table, status):
        items.append(status)
        made = [status for _ in items]
        print(items, status)
        extremes = min(items), max(status, Status.CONVERGED), max(status, 1), min(status, 1), sorted(items)
        return (
            made,
            extremes,
            deepest(3, status),
            list(table),
            {status},
            items[0] is Status.CONVERGED,
            sum(items),
        )

    check(function, [Status.CONVERGED] * 9, {Status.DIVERGED: Colour.RED}, Status.DIVERGED)
    check(function, [Status.CONVERGED, Colour.BLUE, 7] * 3, {Colour.BLUE: 1, 5: 2}, Status.DIVERGED)


def test_a_member_is_not_weak_beside_numpys_numbers():
    def function(status, x, a):
        return (
            status + x,
            x * status,
            a * status,
            np.add(a, status),
            np.where(a > 0, a, status),
            divmod(x, status),
        )

    for dtype in np.uint8, np.float32:
        check(function, Status.DIVERGED, dtype(200), np.array([0, 200], dtype))


def relabelled(table, status):
    table[status] = Colour.RED
    return [(key, value) for key, value in table.items()]


def test_a_cached_program_knows_its_unions_and_their_classes(tmp_path, monkeypatch):
    monkeypatch.setenv("ANYJIT_CACHE_DIR", str(tmp_path / "cache"))
    files = []
    for _ in range(2):
        compare(njit(relabelled), {1: 0.5, 2.5: Status.CONVERGED, Colour.BLUE: 7}, Status.CONVERGED)
        files.append([file.stat().st_ino for file in (tmp_path / "cache").iterdir()])
    assert files[0] and files[0] == files[1]
