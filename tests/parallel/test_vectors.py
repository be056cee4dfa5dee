"""Loops that run across lanes, and array statements that share a sweep."""

import platform

import numpy as np
import pytest
from anyjit import _devices, config, njit, prange, set_num_threads
from oracle import check, compare, run
from processes import python, write
from systems import only_on_linux

LENGTHS = (0, 1, 7, 8, 9, 16, 33, 300)


def seeded():
    return np.random.default_rng(0)


def notes(compiled, *args):
    return "\n".join(note for line in compiled.explain(*args).remarks.values() for note in line)


def escape_times(a, b):
    for i in range(len(a)):
        x, steps = a[i], 0
        while abs(x) < 2 and steps < 20:
            x, steps = x * x + a[i], steps + 1
        b[i] = steps


def periodic(a, b):
    n = len(a)
    for i in range(n):
        b[i] = a[i - 1] - 2 * a[i] + a[(i + 1) % n]


def reciprocals(a, b):
    for i in range(len(a)):
        b[i] = 1 / float(np.floor(a[i] * 40) + 30)


def best_so_far(a, b):
    best, where = np.float64(np.inf), -1
    for i in range(len(a)):
        if a[i] - b[i] < best:
            best, where = a[i] - b[i], i
    return best, where


def in_order_sums(a, b):
    for i in range(len(a)):
        for j in range(len(a)):
            b[i] += a[j] * a[i]


def in_place_ahead(a, b):
    for i in range(len(a) - 3):
        a[i] = a[i + 3] + b[i]


def far_angles(a, b):
    for i in range(len(a)):
        b[i] = np.sin(a[i] * 1e12 if a[i] > 0.9 else a[i])


@pytest.mark.parametrize(
    "loop", [escape_times, periodic, reciprocals, best_so_far, in_order_sums, in_place_ahead, far_angles]
)
def test_these_loops_are_vectorised_and_keep_their_meaning(loop):
    compiled = njit(loop)
    for length in LENGTHS:
        a, b = seeded().uniform(-1, 1, (2, length))
        compare(compiled, a, b, ulps=2 * (loop is far_angles))
    if loop is escape_times and platform.machine() in ("aarch64", "arm64"):
        pytest.skip("the results agree, but NEON has too few lanes to repay a loop whose lanes end apart")
    assert any(note.startswith("vectorised") for note in notes(compiled, a, b).splitlines())


def test_a_distance_that_is_known_only_at_run_time():
    @njit
    def echo(a, delay):
        for i in range(delay, len(a)):
            a[i] += 0.5 * a[i - delay]

    for delay in (0, 1, 7, 8, 9, 40):
        compare(echo, seeded().random(100), delay)
    assert "vectorised" in notes(echo, np.ones(9), 1)


def test_short_and_long_rows_give_the_same_bits_on_any_thread_count():
    @njit(parallel=True)
    def row_sums(m):
        return m.sum(axis=1), m.sum(axis=0), (m * m).sum()

    for width in (3, 15, 16, 41):
        m, results = seeded().random((30_011, width)), []
        for threads in (1, 2, 3):
            set_num_threads(threads)
            results.append([part.tobytes() for part in row_sums(m)])
        set_num_threads(config.NUMBA_DEFAULT_NUM_THREADS)
        assert results[0] == results[1] == results[2]
        compare(row_sums, m, ulps=200)


def softmax(x):
    e = np.exp(x - x.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)


def normalise_in_place(x):
    x -= x.mean(axis=-1)[..., None]
    x /= np.sqrt((x * x).sum(axis=-1))[..., None] + 1


def two_results(x):
    shared = np.exp(x) * np.cos(x)
    return shared + 1, shared * x, shared.sum(), x.max()


def first_row_only(x):
    peaks = np.exp(x).max(axis=-1)
    return x - peaks[:1, ..., None], np.tanh(x) + peaks[::-1, ..., None]


def columns(x):
    return x.var(axis=0), x.argmax(axis=0), (x - x.mean(axis=0)).max(axis=0), x.T.sum(axis=-1)


@pytest.mark.parametrize("function", [softmax, normalise_in_place, two_results, first_row_only, columns])
def test_statements_that_share_a_sweep(function, mode):
    compiled = njit(function, **mode)
    for shape in [(5, 1), (1, 9), (40, 21), (1500, 70), (3, 1100), (4, 5, 19), (2, 1, 3)]:
        compare(compiled, seeded().random(shape), ulps=100, scale=1)


def test_a_softmax_stores_only_its_result_and_one_row():
    ir = njit(softmax, parallel=True).inspect(np.ones((2, 2)), stage="ir")
    assert ir.count("spawn") == 1
    assert ir.count("allocate") == 2


def test_flat_axes_meet_broadcasts(mode):
    compiled = njit(lambda a, b: (a * b + 1, (a - b).sum()), **mode)
    shapes = [(50, 3), (1, 3), (50, 1), (1, 1)]
    for left in shapes:
        for right in shapes:
            compare(compiled, *(np.floor(seeded().random(shape) * 9) for shape in (left, right)))


def masked_store(a, b, m):
    a[m] = np.sqrt(abs(b[m])) - a[m] ** 2
    b[m] *= 2
    return (a[m] * b[m]).sum(), np.mean(b[m]), a[m].max(), np.min(b[m])


def test_masks_are_predicates(mode):
    compiled = njit(masked_store, **mode)
    a, b = seeded().normal(size=(2, 9, 40))
    for mask in (a > 0, a > 9, a[:3] > 0, a[:0] > 0):
        compare(compiled, a, b, mask, ulps=50, scale=10)
    compare(compiled, a, a[::-1], a > 0, ulps=50, scale=10)
    assert "makes an array" not in notes(compiled, a, b, a > 0)


def test_gathers_and_scatters_by_a_mask_in_blocks(mode):
    def chosen(a, m):
        picked = a[m]
        a[m] = picked[::-1]
        return picked, np.nonzero(m), np.cumsum(a.astype(np.int64)), np.cumsum(a)

    compiled = njit(chosen, **mode)
    for shape in [(0, 3), (1, 1), (7, 5), (301, 203)]:
        a = 9 * seeded().random(shape)
        if (context := _devices.current()) and context.device.type == "gpu":
            # A GPU adds in blocks, which only exact sums hide.
            a = np.floor(a * 1024) / 1024
        for level in (0, 4, 8.99, 9):
            compare(compiled, a, a > level)


def test_chunks_that_the_user_has_placed_stay_parallel():
    def by_chunks(y):
        n = y.size
        for chunk in prange(8):
            for i in range(chunk * n // 8, (chunk + 1) * n // 8):
                y[i] = 2 * y[i] + 1

    check(by_chunks, np.arange(100.0), parallel=True)


def test_scratch_whose_length_varies_is_made_once():
    def mirror(y):
        for k in range(1, len(y)):
            y[:k] += 0.5 * y[:k][::-1]
            y[k:] -= 0.5 * y[k:][::-1]

    check(mirror, seeded().random(40))
    ir = njit(mirror).inspect(np.ones(3), stage="ir")
    assert "allocate" not in ir[ir.index("for.") :]


@pytest.mark.parametrize("size", [2, 10**15])
@pytest.mark.parametrize("way_out", ["empty loop", "break", "continue", "raise", "division"])
def test_scratch_that_is_never_reached_is_never_made(way_out, size):
    def fills(way_out, size):
        total, is_huge = np.float64(0), size > 1000
        for i in range(3):
            if way_out == "break" and is_huge:
                break
            if way_out == "continue" and is_huge:
                continue
            if way_out == "raise" and is_huge:
                raise ValueError("too large")
            if way_out == "division" and is_huge:
                total += 1 // (size % 10)
            for j in range(0 if way_out == "empty loop" and is_huge else size):
                scratch = np.empty(size)
                scratch[0], scratch[1] = i, j
                total += scratch[j % 2]
        return total

    check(fills, way_out, size)


@pytest.mark.parametrize("shape", [(1 << 40,), (1 << 40, 1 << 40), (3,)])
@pytest.mark.parametrize("first", [-1.0, 0.0, 1.0])
def test_scratch_that_cannot_be_made_fails_where_it_is_reached(first, shape):
    def fills(a, shape):
        for i in range(len(a)):
            a[i] -= 1
            if a[i] >= 0:
                return i
            scratch = np.empty(shape, np.int8)
            scratch[0] = 1 // int(a[i] + 1)
            a[i] = scratch.flat[0]
        return -1

    expected, actual = (run(f, (np.array([first, 5.0]), shape)) for f in (fills, njit(fills)))
    # NumPy has a subclass of its own for a MemoryError.
    assert isinstance(expected.error, type(actual.error))
    assert (actual.result, actual.args[0].tolist()) == (expected.result, expected.args[0].tolist())


def test_sibling_loops_share_their_temporaries():
    def sweep(a):
        for _ in range(len(a) % 3):
            a[1:-1] = (a[2:] + a[:-2]) * 0.5

    def sweeps(a, m, steps):
        for _ in range(steps):
            sweep(a), sweep(a[1:]), sweep(m), sweep(a[::-1]), sweep(m.T)

    arguments = seeded().random(41), seeded().random((8, 7)), 3
    check(sweeps, *arguments)
    assert njit(sweeps).inspect(*arguments, stage="ir").count("allocate") == 1


def test_explain_says_what_happened_to_each_line_and_escapes_it():
    @njit(parallel=True)
    def mixed(a, places):
        b = 2 * a + 1
        total = 0.0
        for i in range(len(b)):
            total += b[places[i]] if i < 1e9 else len("<script>")
        return total, b

    explanation = mixed.explain(np.ones(3), np.zeros(3, int))
    for words in (
        "fused",
        "threaded",
        "vectorised, ",
        "a bounds check remains",
        "must take its terms in order",
    ):
        assert words in explanation
    assert "&lt;script&gt;" in explanation._repr_html_() and "<script>" not in explanation._repr_html_()


def test_perf_gets_names(tmp_path):
    only_on_linux("perf's map")
    script = """
        import os, numpy as np, anyjit
        @anyjit.njit(parallel=True)
        def double(a):
            return 2 * a
        double(np.ones(3))
        path = f"/tmp/perf-{os.getpid()}.map"
        print(open(path).read())
        os.remove(path)
    """
    write(tmp_path, {"script.py": script})
    names = python(tmp_path / "script.py", ANYJIT_PERF_MAP=1).stdout
    assert "anyjit::double::entry" in names and "anyjit::double::double:" in names


def test_a_loops_temporaries_take_turns_in_memory():
    def layers(x, narrow, wide, steps):
        total = 0.0
        for step in range(steps):
            total += ((x + step) @ narrow).max()
            total += ((x - step) @ wide @ wide.T).min()
        return total

    rng = np.random.default_rng(0)
    arguments = rng.random((9, 5)), rng.random((5, 2)), rng.random((5, 40)), 3
    check(layers, *arguments, ulps=100)
    assert njit(layers).inspect(*arguments, stage="ir").count("allocate") == 2
