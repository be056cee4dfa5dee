"""Prints, as JSON, what many small steps on one large container cost, in CPython and compiled.

A step that went through the whole container would make the compiled loop far the slower.
"""

import heapq
import json
import sys
import timeit

from anyjit import njit


def store_slice(n):
    items = list(range(n))
    for i in range(n):
        items[i : i + 1] = [2 * i]
    return sum(items)


def delete_slice(n):
    items = list(range(2 * n))
    for _ in range(n // 2):
        del items[-2:]
    return sum(items)


def compare_lists(n):
    items, longer, total = list(range(n)), list(range(n + 1)), 0
    for i in range(n):
        longer[-1] = i
        total += items == longer
    return total


def intersect(n):
    members, total = set(range(n)), 0
    for i in range(n):
        total += len(members & {i, -1}) + len({i, -1} - members) + {-i}.isdisjoint(members)
    return total


def find_pair(n):
    table, total = {k: k for k in range(n)}, 0
    for i in range(n):
        total += (i, i % 7) in table.items()
    return total


def last_key(n):
    table, total = {k: k for k in range(n)}, 0
    for i in range(n - 1):
        del table[i]
        for key in reversed(table):
            total += key
            break
    return total


def heap(n):
    items, total = list(range(n)), 0
    for i in range(n):
        heapq.heappush(items, i * 7919 % n)
        total += i * heapq.heappop(items)
    return total


STEPS = {
    "`a[i : i + 1] = [x]`": store_slice,
    "`del a[-2:]`": delete_slice,
    "`==` of lists of unlike lengths": compare_lists,
    "`&`, `-` and `isdisjoint` with a small set": intersect,
    "`(k, v) in d.items()`": find_pair,
    "The last key, after a `del`": last_key,
    "`heappush` and `heappop`": heap,
}


def times(plain, length: int) -> dict[str, float]:
    compiled = njit(plain)
    if compiled(length) != plain(length):
        raise SystemExit(f"{plain.__name__} gives another result compiled")
    return {
        engine: min(timeit.repeat(lambda function=function: function(length), number=1, repeat=5))
        for engine, function in (("python", plain), ("anyjit", compiled))
    }


def main(scale: str) -> None:
    length = 100 if scale == "tiny" else 50_000
    print(
        json.dumps({"length": length, "seconds": {name: times(step, length) for name, step in STEPS.items()}})
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
