"""Lists, dicts and sets that are shared, nested and changed, against CPython."""

import heapq
from collections import namedtuple

import anyjit
import numpy as np
import pytest
from anyjit import njit, prange, types
from anyjit.typed import Dict, List
from oracle import assert_same, check, run
from systems import peak_memory

Edge = namedtuple("Edge", "to weight")
NUMBERS = [5, 3, 9, 3, 1, 8, 2, 7, 7, 0, 4]


def push_twice(items, item):
    items.append(item)
    items.append(item)


def two_names(n):
    first = []
    second = first
    for i in range(n):
        push_twice(second, i)
    first[0] = -1
    return first, first is second, len(second)


def grown_while_looped_over(n):
    queue = [n]
    for item in queue:
        if item > 0:
            queue.append(item - 1)
    return queue


def nested(n):
    rows = [[] for _ in range(n)]
    for i in range(3 * n):
        rows[i % n].append(Edge(i, i / 2))
    same = [[0]] * n
    same[0].append(1)
    rows[1] += rows[0]
    _, *rest = n, 1, 2
    push_twice(rest, n)
    same.append(rest)
    return rows, same, sum([edge.weight for row in rows for edge in row])


def of_arrays(n):
    parts = []
    for i in range(n):
        parts.append(np.arange(i + 2.0))
    alias = parts[1]
    alias[0] = 9
    parts[2][:] += parts[1][0]
    parts[0] = parts[2][::2]
    return parts, parts.pop(), np.array([part[:1] * 2 for part in parts])


def joined_arrays(n):
    ragged, rows = [np.arange(i) for i in range(n)], [np.full(2, i) for i in range(n)]
    return np.concatenate(ragged), np.hstack(ragged), np.stack(rows, axis=1), np.vstack(rows)


def every_method(n):
    items = []
    push_twice(items, n)
    items.extend(range(n))
    items.extend(items)
    items.insert(-2, 77)
    items.remove(n)
    items.reverse()
    del items[1]
    del items[::3]
    items[1:2] = [7, 8, 9]
    items[::-4] = items[::4]
    items *= 2
    return (
        items,
        items.count(7),
        items.index(8),
        items.pop(1),
        9 in items,
        items[-3:0:-2],
        items + [1],
        max(items),
    )


def sorts(n):
    pairs = [((i * 7) % 4, i) for i in range(n)]
    pairs.sort(key=lambda pair: pair[0], reverse=True)
    return pairs, sorted(pairs), pairs == pairs[:], pairs < sorted(pairs), min(pairs)


def counts(n):
    seen = {}
    for i in range(10 * n):
        key = (i * i % 7, i % 2)
        seen[key] = seen.get(key, 0) + 1
        if i % 5 == 0:
            del seen[key]
    rows = [(value, key) for key, value in seen.items()]
    return rows, list(seen.values()), (9, 9) in seen, seen.pop((9, 9), -1), seen.popitem(), len(seen.keys())


def groups(n):
    table = {"even": [0]}
    for i in range(n):
        table.setdefault("odd" if i % 2 else "even", []).append(i)
    print(table)
    return table, {key: len(value) for key, value in table.items()}, table.get("none") is None


def float_keys(n):
    table = {0.0: 1, 2.5: 2}
    members = {1, 2, n}
    return table[-0.0], 2.5 in members, 2.0 in members, table == dict(table), table | {7.0: n}


def set_algebra(n):
    a, b = set(range(n)), {i * 2 for i in range(n)}
    c = a.copy()
    c -= b
    c.add(99)
    c.discard(-1)
    return a | b, a & b, a - b, a ^ b, c, a <= b, (a & b) < a, a.isdisjoint(c), bool(a), sorted(b)


def heaps(n):
    heap = [((i * 7) % 5, i) for i in range(n)]
    heapq.heapify(heap)
    heapq.heappush(heap, (2, -1))
    out = [heapq.heapreplace(heap, (9, 9)), heapq.heappushpop(heap, (3, 3))]
    shape = heap[:]
    while heap:
        out.append(heapq.heappop(heap))
    return out, shape, heapq.nlargest(2, out), heapq.nsmallest(3, out, key=lambda pair: pair[1])


def quicksort(items):
    if len(items) < 2:
        return items
    rest = items[1:]
    return (
        quicksort([x for x in rest if x < items[0]])
        + [items[0]]
        + quicksort([x for x in rest if x >= items[0]])
    )


def recursive(n):
    return quicksort([(i * 7) % 5 for i in range(n)])


def optional_items(n):
    items = [None] * n
    items[1] = 2.5
    return items, [item is None for item in items]


def chosen_string(n):
    mode = "fast" if n > 3 else "slow"
    return mode, mode == "fast", mode in ("a", "slow"), {"fast": 1, "slow": 2}[mode], f"{mode}!"


def popped_in_a_test(n):
    stack = list(range(n))
    while stack and stack.pop() > 2:
        pass
    return stack


def missing_key(n):
    return {1: 2}[n]


def empty_pop(n):
    items = []
    push_twice(items, n)
    while True:
        items.pop()


def resized_dict(n):
    table = {n: n}
    for key in table:
        table[key + 1] = 0


def caught_key(n):
    table, total = {1: 10}, 0
    for i in range(n):
        try:
            total += table[i]
        except KeyError:
            total += 1
    return total


@pytest.mark.parametrize(
    "function",
    [
        *(two_names, grown_while_looped_over, nested, of_arrays, every_method, sorts, counts, groups),
        *(float_keys, set_algebra, heaps, recursive, optional_items, chosen_string),
        *(joined_arrays, popped_in_a_test, missing_key, empty_pop, resized_dict, caught_key),
    ],
)
def test_a_container_behaves_as_in_python(function):
    check(function, 6)


def change_all(items, table, members):
    items.append(len(table))
    table[len(items)] = 0.5
    members.discard(3)
    return items[len(members)]


@pytest.mark.parametrize("items", [[], [1], NUMBERS])
def test_the_caller_sees_changes_even_after_a_failure(items):
    args = (items, {100: 1.5}, {2, 3, 4})
    expected, actual = run(change_all, args), run(njit(change_all, cache=False), args)
    assert (actual.result, type(actual.error), actual.args) == (
        expected.result,
        type(expected.error),
        expected.args,
    )


def test_arguments_keep_their_identity():
    @njit(cache=False)
    def rearrange(rows, again, arrays):
        again[0].append(7)
        rows.reverse()
        arrays[0][0] = 5
        arrays.append(arrays[0] + arrays[1])
        return rows, rows[1], arrays[1]

    inner, a = [1], np.zeros(2)
    rows, arrays = [inner, [2, 3]], [a, a]
    same, last, second = rearrange(rows, rows, arrays)
    assert same is rows and last is inner and second is a and arrays[0] is a
    assert_same((rows, arrays[2]), ([[2, 3], [1, 7]], np.array([10.0, 0.0])))


def test_a_list_is_read_when_the_call_is_made():
    first = njit(lambda items: items[0], cache=False)
    items = [0.5] * 20
    assert first(items) == 0.5
    items[0] = 2.5
    assert first(items) == 2.5
    assert first([2**63] + [1] * 20) == 2**63
    with pytest.raises(OverflowError):
        first([1] * 20 + [2**64])


def test_long_lists_share_one_program():
    total = njit(lambda items: sum(items), cache=False)
    assert [total(list(range(count))) for count in (20, 30, 5000)] == [190, 435, 12497500]
    assert len(total.signatures) == 1


def test_a_long_list_is_unrolled_if_it_must_be():
    check(lambda arrays: tuple(arrays), [np.arange(3.0)] * 12)


VECTOR = types.float64[:]
ROW = types.ListType(types.int32)


def test_typed_containers_are_made_inside_and_outside():
    @njit(cache=False)
    def fill(weights, names):
        rows, extra = List.empty_list(ROW), Dict.empty(types.unicode_type, types.float32[:])
        rows.append(List.empty_list(types.int32))
        rows[0].append(2.75)
        for name in names:
            weights[name] = np.ones(2) * len(weights)
            extra[name] = np.zeros(1, np.float32)
        return rows, extra, List(range(2))

    weights = Dict.empty(key_type=types.unicode_type, value_type=VECTOR)
    rows, extra, plain = fill(weights, List(["a", "b"]))
    assert_same(list(weights.items()), [("a", np.zeros(2)), ("b", np.ones(2))])
    assert isinstance(rows, List) and isinstance(extra, Dict) and plain == [0, 1]
    assert_same(rows[0][0], np.int32(2))
    assert njit(lambda rows: rows[0][0] + 1, cache=False)(rows) == 3


def test_a_typed_container_rejects_other_items():
    numbers = List.empty_list(types.int64)
    with pytest.raises(TypeError, match="int64 cannot hold this str"):
        numbers.append("one")
    numbers._own().append("one")
    with pytest.raises(TypeError, match="cannot hold this str"):
        njit(lambda items: len(items), cache=False)(numbers)


SHARED = [1, "two"]


def mixed(n):
    table = {n: 1}
    table[2] = "two"


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (mixed, "cannot hold both"),
        (lambda n: SHARED.append(n), "items differ in type"),
        (lambda n: {np.zeros(n)}, "cannot be a key"),
        (lambda n: {n: n}.keys(), "cannot return"),
    ],
)
def test_what_a_container_cannot_do_is_refused(function, cause):
    with pytest.raises(anyjit.TypingError, match=cause):
        njit(function, cache=False)(3)


def distinct_per_row(a, allowed):
    out = np.zeros(len(a), np.int64)
    for i in prange(len(a)):
        views = []
        push_twice(views, a[i])
        out[i] = len({x for x in views[1] if x in allowed})
    return out


def collected(n):
    out = {0: 0}
    for i in prange(n):
        out[i] = i
    return out


def test_a_region_may_read_any_container_and_change_its_own():
    check(distinct_per_row, np.arange(60_000).reshape(-1, 20) ** 2 % 17, {1, 2, 4, 9}, parallel=True)
    with pytest.warns(anyjit.ParallelWarning, match="changes a list, dict"):
        assert njit(collected, parallel=True, cache=False)(9) == collected(9)


def through_a_device(arrays):
    made = []
    for a in arrays:
        a += 1
        made.append(a * 2)
    total = 0.0
    for a in made:
        total += a[1]
        a[0] = total
    arrays.append(made[0] + made[-1])
    return made, total


def test_the_arrays_in_containers_come_back_from_a_device(opencl):
    ours, theirs = ([np.arange(50.0) + i for i in range(10)] for _ in range(2))
    assert_same((njit(through_a_device, parallel=True)(ours), ours), (through_a_device(theirs), theirs))
    assert opencl.kernel_launches > 0


def test_a_region_with_a_container_stays_on_the_host(opencl):
    with pytest.raises(anyjit.OffloadError, match="lives on the host"):
        njit(distinct_per_row, parallel=True)(np.ones((3, 2), np.int64), {1})


def test_what_a_container_drops_is_freed():
    @njit(cache=False)
    def churn(n):
        table = {0: [np.ones(1)]}
        for i in range(n):
            table[i % 2] = [np.ones(1 << 17)]
        return table

    churn(2)
    before = peak_memory()
    churn(1000)
    for _ in range(300):
        churn(2)
    assert peak_memory() - before < 200 << 20


def test_typed_containers_find_a_float_as_it_was_stored():
    table, items = Dict.empty(types.float32, types.int64), List.empty_list(types.float32)
    table[0.1] = 1
    table.update({0.2: 2.5})
    assert (table[0.1], table.get(0.2), 0.1 in table, table.setdefault(0.3, 3)) == (1, 2, True, 3)
    assert njit(lambda table, key: table[key])(table, 0.1) == 1
    del table[0.1]
    assert (table.pop(0.3), list(table)) == (3, [np.float32(0.2)])
    items.extend([0.1, 0.2])
    items[0] = 0.3
    assert (items.index(0.2), items.count(0.3), 0.1 in items, type(items[0])) == (1, 1, False, np.float32)


def test_a_list_holds_itself():
    def ring():
        items = []
        items.append(items)
        return items

    items = anyjit.njit(ring, cache=False)()
    assert len(items) == 1 and items[0] is items
