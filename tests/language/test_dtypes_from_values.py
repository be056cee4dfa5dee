"""Arrays whose dtypes depend on the values that they are made from."""

import numpy as np
import pytest
from anyjit import njit
from oracle import check, compare

MASK = 2**64 - 1


def mixed(x):
    return x * 0x9E3779B97F4A7C15 & MASK


@pytest.mark.parametrize(
    "function",
    [
        lambda x: np.full(2, mixed(x)),
        lambda x: np.full(2, mixed(x), np.uint64),
        lambda x: np.full(2, mixed(x)) // 3 + np.arange(2),
        lambda x: np.zeros_like(mixed(x)),
        lambda x: np.repeat(mixed(x), 2),
        lambda x: np.append(np.arange(2), mixed(x)),
        lambda x: np.concatenate(([mixed(x), mixed(x + 2)], [1])),
        lambda x: np.sort([mixed(x), mixed(x + 2), mixed(x + 5), mixed(x + 7)]),
        lambda x: (
            np.asarray(np.sum(mixed(x))),
            np.asarray(np.abs(mixed(x))),
            np.asarray(np.invert(mixed(x))),
        ),
        lambda x: np.asarray(np.clip(mixed(x), 0, 5)),
        lambda x: np.zeros(1, np.result_type(mixed(x))),
        lambda x: np.union1d(np.ones(1, np.uint64), mixed(x)),
        lambda x: np.arange(int(np.uint64(x))),
        lambda x: np.full(2, mixed(x) if x else -1),
        lambda x: np.searchsorted(np.array([mixed(2) - 1, mixed(2) + 1], np.uint64), mixed(x)),
        lambda x: np.arange(2, dtype=np.uint64) + mixed(x),
    ],
)
def test_an_int_is_unsigned_only_from_2_to_the_63(function):
    compiled = njit(function, cache=False)
    for x in range(4):
        compare(compiled, x)


def test_an_int_that_sets_no_dtype_takes_no_branch():
    compiled = njit(lambda x: np.full(2, mixed(x), np.uint64) + np.uint64(mixed(x)), cache=False)
    assert " if " not in compiled.inspect(1, stage="specialise")


@pytest.mark.parametrize("x", [np.float32(0.1), np.int8(100)])
@pytest.mark.parametrize(
    "function",
    [
        lambda n, x: np.concatenate(([x if k else 1 for k in range(n)], np.ones(1, np.int8))),
        lambda n, x: np.vstack([[1 if k else x for k in range(n)], [x] * n]),
        lambda n, x: np.column_stack(([1 if k else x for k in range(n)], np.ones(n, np.float32))),
    ],
)
def test_a_nested_list_has_the_dtype_of_the_numbers_that_are_there(function, x):
    compiled = njit(function, cache=False)
    for n in 1, 2:
        compare(compiled, n, x)


def positions(a):
    found = []
    for at in range(len(a)):
        if a[at] > 0:
            found.append(at)
    found = np.array(found)
    found.sort()
    return found, len(found)


@pytest.mark.parametrize("a", [np.array([-1, 0], np.int8), np.array([-1, 2, 3], np.int8)])
@pytest.mark.parametrize(
    "function",
    [
        positions,
        lambda a: np.asarray([(x, x) for x in a if x > 0]),
        lambda a: np.array([a * x for x in a if x > 0]),
        lambda a: np.array([x for x in a if x > 0], np.int32),
        lambda a: a[[at for at in range(len(a)) if a[at] > 0]],
        lambda a: np.delete(a, [at for at in range(len(a)) if a[at] > 0]),
    ],
)
def test_an_empty_list_comes_back_as_numpys_empty_vector(function, a):
    check(function, a)


def found_in(a):
    return np.array([at for at in range(len(a)) if a[at] > 0])


def pairs_in(a):
    return np.array([(at, at + 1) for at in range(len(a)) if a[at] > 0])


def updated(a):
    found = same = found_in(a)
    found += 1
    return found, same, found[:]


def neighbours(a):
    rows = []
    for least in range(3):
        rows.append(found_in(a - least))
    total = np.int64(0)
    for row in rows:
        for at in row:
            total += at
    return rows, total, rows[-1] * 2


def by_a_join(a):
    found = np.arange(2)
    for _ in range(len(a)):
        found = found_in(a) if len(found) < 5 else found
    return found + 1


def passed_down(found, depth):
    return found * 2 if depth == 0 else passed_down(found, depth - 1)


def stored(a):
    out, pairs = np.zeros((4, 2)), pairs_in(a)
    out[: len(pairs)] = pairs
    return out


def caught(a):
    try:
        return (pairs_in(a) - np.ones(2)).sum()
    except ValueError:
        return np.float64(-1)


@pytest.mark.parametrize(
    "function",
    [
        lambda a: (found_in(a) * 2 + 1, found_in(a)[1:], found_in(a) > 1, np.cumsum(found_in(a))),
        lambda a: (found_in(a).sum(), np.prod([at for at in range(len(a)) if a[at] > 0])),
        lambda a: (found_in(a).astype(np.int8), found_in(a) + found_in(a), found_in(a)[found_in(a) > 5]),
        lambda a: (pairs_in(a) * 0.5, pairs_in(a).shape[0], len(pairs_in(a)), pairs_in(a).ndim),
        lambda a: np.array([(x, x) for x in a if x > 0], np.int32),
        lambda a: np.array([(x, x) for x in a if x > 0], np.int32).reshape(-1, 2),
        lambda a: pairs_in(a).sum(axis=1),
        lambda a: pairs_in(a)[:, 0],
        lambda a: a[found_in(a)],
        lambda a: np.array([x if x > 2 else 0.5 for x in a.astype(np.int64) if x > 0]) * 2,
        lambda a: passed_down(found_in(a), len(a)),
        updated,
        neighbours,
        by_a_join,
        stored,
        caught,
    ],
)
def test_what_is_computed_from_an_empty_list_is_numpys(function):
    compiled = njit(function, cache=False)
    for a in np.array([-1, 0], np.int8), np.array([-1, 2, 3], np.int8):
        compare(compiled, a, messages=False)


@pytest.mark.parametrize(
    "function",
    [
        lambda a: np.append(found_in(a), 7),
        lambda a: np.concatenate([found_in(a - least) for least in range(len(a) - 1)]),
        lambda a: np.zeros(2, found_in(a).dtype),
        lambda a: np.zeros(found_in(a).sum()),
        lambda a: pairs_in(a).shape,
        lambda a: pairs_in(a).T,
    ],
)
def test_an_empty_list_raises_where_the_type_would_differ(function):
    compiled = njit(function, cache=False)
    compare(compiled, np.array([-1, 2, 3]))
    with pytest.raises(ValueError, match="empty list"):
        compiled(np.array([-1, 0]))


def test_an_empty_list_beside_a_region(mode):
    check(lambda a: (found_in(a) * 2, (found_in(a) + 1).sum()), np.array([-1, 0]), **mode)


def test_a_generator_keeps_an_empty_vector():
    def doubles(a):
        found = found_in(a)
        yield len(found)
        yield len(found * 2)

    for a in np.array([-1, 0]), np.array([1, 2]):
        assert list(njit(doubles, cache=False)(a)) == list(doubles(a))


def test_a_signature_keeps_an_empty_results_type():
    assert njit("int64[:](int64)")(lambda n: np.array([k for k in range(n)]))(0).dtype == np.int64  # noqa: C416


def test_quantiles_after_a_part_of_nans_have_numpys_values():
    rows = np.array([[np.nan, np.nan], [1, 3]], np.float32)
    compiled = njit(lambda a: np.nanquantile(a, np.float64(0.3), axis=1), cache=False)
    for a in rows, rows[::-1].copy():
        with pytest.warns(RuntimeWarning, match="All-NaN"):
            np.testing.assert_array_equal(compiled(a), compiled.py_func(a))
    with pytest.raises(ValueError, match="empty"):
        njit(lambda a: np.nanquantile(a, np.array([0.2, 0.5])), cache=False)(np.zeros(0))
