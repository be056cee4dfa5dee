"""Arrays of times, `float16` and text, in the other byte order, and with masks."""

import math

import anyjit
import numpy as np
import pytest
from anyjit import njit, prange
from oracle import check, compare

TIMES = np.array(["2024-01-01T10:00", "NaT", "1969-03-05T09:07", "2024-02-29T23:59"], "M8[s]")
DURATIONS = np.array([5, -7, "NaT", 90], "m8[h]")
HALVES = np.array([[0.1, -2.5, 6e4], [3e-6, np.inf, 0.5]], np.float16)
WORDS = np.array(["pear", "", "apple", "pear", "Fig é"])
HOUR = np.timedelta64(1, "h")


def masked(dtype=float, **options):
    return np.ma.array([[1, -2, 3], [0, 5, 6]], dtype, mask=[[0, 1, 0], [0, 1, 0]], **options)


def swapped(array):
    return array.astype(array.dtype.newbyteorder())


@pytest.mark.parametrize("order", [np.asarray, swapped])
def test_arithmetic_on_times_follows_units_and_nat(order):
    def arithmetic(t, d):
        spans = t - t[0], np.diff(t) / HOUR, d * 2, 2.5 * d, d / 2, d // -4, d // d[0], d % d[1], -d, abs(d)
        return t + d, t + 1, spans, t < t[0], t == t, t != t, np.isnat(t), np.fmin(t, t[0]), max(t[0], t[3])

    def ordering(t, d):
        found = t.min(), t[::2].max(), t.argmax(), np.sort(t), np.unique(t, return_counts=True)
        return found, np.searchsorted(np.sort(t), t[0]), d.sum(), d[:2].mean(), np.cumsum(d), t[t > t[2]]

    def stores(t, d):
        t[0] = "2020-01-01"
        t[1:] -= d[0]
        return t, t[::2], [x for x in t if x > t[2]], np.where(np.isnat(t), t[0], t)

    for function in arithmetic, ordering, stores:
        check(function, order(TIMES), order(DURATIONS))


def test_the_calendar_agrees_over_many_centuries():
    def units(days):
        months = days.astype("datetime64[M]")
        return months, months.astype("M8[h]"), days.astype("M8[Y]").astype("M8[W]"), days.astype("M8[3D]")

    check(units, np.arange(-900_000, 300_000, 7).astype("M8[D]"))
    check(units, np.arange("1899-12-01", "2101-03-05", dtype="M8[D]"))


def test_times_are_made_inside():
    def made(t, n):
        days = np.arange("2024-01", "2024-03", dtype="M8[D]"), np.arange(t[0], t[3], np.timedelta64(n, "D"))
        print(t[0], f"{np.datetime64(n, 'D')}")
        return days, np.zeros(2, "m8[s]"), np.full(2, t[0]), np.array(["2024-01-01", "2025-01"], "M8[D]")

    check(made, TIMES, 10)
    check(lambda times: [later - times[0] for later in times], list(np.repeat(TIMES, 5)))
    with pytest.raises(anyjit.TypingError, match="would be that of the compile"):
        njit(lambda: np.datetime64("now"))()
    with pytest.raises(anyjit.TypingError, match="cannot use operands"):
        njit(lambda t: t + t)(TIMES)


@pytest.mark.device
def test_every_half_is_read_and_every_tie_is_rounded():
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    check(lambda h: h.astype(np.float32), halves)
    finite = np.sort(halves[np.isfinite(halves)]).astype(float)
    ties = np.append((finite[1:] + finite[:-1]) / 2, [65520, 1e300, np.nan])
    near = np.concatenate([ties, np.nextafter(ties, np.inf), np.nextafter(ties, -np.inf)])
    check(lambda x: (x.astype(np.float16), x.astype(np.float32).astype("f2")), near, parallel=True)


def test_halves_promote_and_round_as_in_numpy():
    def arithmetic(h):
        mixed = h * 0.3, h / h[0], h + np.ones(3, "f4"), h * np.ones(3, "i1"), h == 0.1, np.sqrt(h)
        reduced = h.sum(axis=0), h[0].mean(), h[:, 0].std(), h.argmax(), np.sort(h), h[:, :1] @ h[:1, :2]
        return mixed, reduced, np.where(h > 0, h, 0), math.sqrt(h[0, 0]), int(h[0, 1]), np.float16(0.1)

    def stores(h, out):
        h[0, 0] = 0.7
        h *= 0.5
        out[0] = h[0, 0]
        out += h[0]
        return h, h.dtype == np.float16, isinstance(h, np.ndarray), type(h[0, 0])

    check(arithmetic, HALVES)
    check(stores, HALVES, np.zeros(3))


@pytest.mark.parametrize("dtype", [">f8", ">i2", ">c8"])
def test_the_other_byte_order_is_kept_by_views_and_copies(dtype):
    def uses(b):
        b[0, 0] = 7
        b[1] += np.arange(3, dtype=np.int8)
        return b, b[0], b[0, 1], b.copy(), b * 2, b.sum(), b @ b.T, np.zeros_like(b), np.concatenate((b, b))

    check(uses, np.array([[1, -2, 3], [4, 50, -6]], dtype))


@pytest.mark.device
def test_a_region_reads_and_writes_them():
    def shift(t, b):
        for i in prange(len(t)):
            t[i] = t[i] + HOUR
            b[i] *= 2
        return (t > t[0]).sum()

    check(shift, np.repeat(TIMES, 50), np.arange(200, dtype=">f4"), parallel=True)


def test_arrays_of_text():
    def searches(s):
        found = np.unique(s, return_inverse=True), np.sort(s), np.isin(s, ["pear", "x"]), "pear" in s
        return (s == "pear").sum(), s != s[::-1], s < "b", s[s != ""], found, np.searchsorted(np.sort(s), "b")

    def items(s):
        counts = {}
        for word in s:
            counts[word] = counts.get(word, 0) + 1
        s[1] = "pineapple"
        return s, s[0], counts, f"{s[2]}!".upper(), s.tolist(), np.array([word + "!" for word in s])

    def made(s):
        chosen = np.where(s == "pear", s, "a long one"), np.full(2, "ab", "U1"), s.astype("U2"), s.dtype
        return chosen, np.char.upper(s), np.strings.str_len(s), np.array(["1.5", "2"]).astype(float)

    for function in searches, items, made:
        check(function, WORDS)
    check(lambda s: (s[1], s == b"ab", s[9:]), np.array([b"ab", b"c"]))


def test_another_width_is_no_new_compile():
    count = njit(lambda s: (s == "pear").sum())
    for width in 5, 9, 30:
        compare(count, WORDS.astype(f"U{width}"))
    assert len(count.signatures) == 1


@pytest.mark.parametrize("array", [masked(), masked(int, fill_value=-1), np.ma.array(masked("f4").data)])
def test_masked_arrays_hide_what_numpy_hides(array):
    def arithmetic(m):
        return m + 1, m - m[0], 1 / m, m**0.5, -m, np.log(m), m == m, (m > 0) & (m < 4), m.filled(0), m[:, 0]

    def reductions(m):
        whole = m.mean(), m.sum(), m.min(), m.count(), m.std(), m.argmax(), m.compressed()
        return whole, m.sum(axis=0), m.mean(axis=0), m.std(axis=0), m.max(axis=0)

    check(arithmetic, array, ulps=2)
    check(reductions, array, ulps=2)


def test_masks_are_made_and_changed():
    def changes(m, a):
        m[0, 1] = 4
        m[1, 0] = np.ma.masked
        return m, np.ma.masked_invalid(a), np.ma.masked_less(a, 1), np.ma.array(a, mask=a > 9)

    check(changes, masked(), np.array([0.5, np.nan, 2]))


def test_a_hidden_number_is_an_error():
    with pytest.raises(ValueError, match=r"would be np\.ma\.masked"):
        njit(lambda m: m[:, 1].mean())(masked())
    with pytest.raises(anyjit.TypingError, match="test the element of the array's mask"):
        njit(lambda m: m[0, 0] is np.ma.masked)(masked())


@pytest.mark.parametrize(
    ("function", "argument"),
    [
        (lambda m: np.asarray(m), masked()),
        (lambda m: np.dot(m, m.T), masked()),
        (lambda h: h.cumsum(), HALVES),
        (lambda t: t.sum(), TIMES),
        (lambda b: np.put(b, 0, 1), np.ones(2, ">f8")),
        (lambda s: s * 2, WORDS),
    ],
)
def test_a_function_with_no_rule_is_refused(function, argument):
    with pytest.raises(anyjit.TypingError):
        njit(function)(argument)
