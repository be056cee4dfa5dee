"""Unusual arrays, and integers at which a processor would trap."""

import contextlib
import itertools
import operator

import numpy as np
import pytest
from anyjit import TypingError, guvectorize, njit, prange
from oracle import assert_same, check, compare


def survey(a):
    return a.sum(), a * 2, a.max(), a.ravel()[-1], a.T.copy()


def bump(a):
    a += 1
    return a[...]


SURVEY, BUMP = njit(survey), njit(bump)


def unaligned(values):
    a = np.zeros(values.nbytes + 1, np.uint8)[1:].view(values.dtype).reshape(values.shape)
    a[...] = values
    return a


def read_only(values):
    return np.frombuffer(values.tobytes(), values.dtype).reshape(values.shape)


@pytest.mark.parametrize(
    "make",
    [
        unaligned,
        lambda a: unaligned(a)[::-1, ::2],
        read_only,
        lambda a: np.broadcast_to(a[0], (7, 4)),
        lambda a: np.broadcast_to(a[1, 1], (7, 4)),
        lambda a: np.lib.stride_tricks.sliding_window_view(a.ravel(), 3),
        lambda a: a[1, 2, ...],
        lambda a: a[:0],
    ],
    ids=[
        "unaligned",
        "unaligned view",
        "read-only",
        "repeated row",
        "repeated item",
        "windows",
        "0-d",
        "empty",
    ],
)
def test_unusual_arrays_are_read_and_written_as_in_numpy(make):
    for compiled in (SURVEY, BUMP):
        outcomes = []
        for function in (compiled, compiled.py_func):
            a = make(np.arange(12.0).reshape(3, 4))
            try:
                outcomes.append((function(a), a))
            except ValueError as error:
                outcomes.append((str(error), a))
        assert_same(*outcomes)


@pytest.mark.parametrize(("shape", "strides"), [((50,), (0,)), ((4, 3), (8, 8)), ((2, 3), (16, 8))])
def test_a_writable_array_whose_elements_overlap_is_read_but_not_written(shape, strides):
    memory = np.arange(6.0)
    a = np.lib.stride_tricks.as_strided(memory, shape, strides)
    assert_same(SURVEY(a), survey(a))
    with pytest.raises(TypingError, match="own elements may overlap"):
        BUMP(a)
    assert memory.tolist() == list(range(6))


def test_memory_mapped_arrays(tmp_path, mode):
    np.save(tmp_path / "a.npy", np.arange(12.0))
    compiled = njit(bump, **mode)
    view = compiled(np.load(tmp_path / "a.npy", mmap_mode="r+"))
    compiled(np.load(tmp_path / "a.npy", mmap_mode="c"))
    with pytest.raises(ValueError, match="read-only"):
        compiled(np.load(tmp_path / "a.npy", mmap_mode="r"))
    assert view.tolist() == np.load(tmp_path / "a.npy").tolist() == list(range(1, 13))


class Tagged(np.ndarray):
    pass


def sums_wherever_it_is(a):
    return [
        lambda: njit(lambda a: a.sum())(a),
        lambda: njit(lambda pair: pair[1].sum())((1, a)),
        lambda: njit(lambda items: items[3].sum())([np.ones(a.shape)] * 3 + [a] * 20),
        lambda: njit(lambda table: table[2].sum())({1: np.ones(a.shape), 2: a}),
        lambda: njit(lambda: a.sum())(),
        lambda: njit(lambda b=a: b.sum())(),
    ]


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
@pytest.mark.parametrize(
    ("make", "cause"),
    [(lambda: np.matrix([[1.0, 2.0]]), "matrix"), (lambda: np.ones(2).view(Tagged), "Tagged")],
)
def test_what_would_be_misread_is_refused_wherever_it_is(make, cause):
    for call in sums_wherever_it_is(make()):
        with pytest.raises(TypingError, match=cause):
            call()


@pytest.mark.parametrize("a", [np.ma.array([1.0, 2.0], mask=[0, 1]), np.ones(2, ">f8"), np.ones((), ">i2")])
def test_a_mask_or_a_byte_order_is_never_lost(a):
    alone, in_tuple, *among_others, in_cell, as_default = sums_wherever_it_is(a)
    assert alone() == in_tuple() == in_cell() == as_default() == a.sum()
    for call in among_others:
        with contextlib.suppress(TypingError):
            assert call() == a.sum()


def test_byte_swapped_fields_are_refused():
    with pytest.raises(TypingError, match=">f8"):
        njit(lambda a: a["x"].sum())(np.ones(3, [("x", ">f8"), ("y", "<f8")]))


@pytest.mark.parametrize("parallel", [False, True])
def test_more_elements_than_32_bits_count(parallel):
    @njit(parallel=parallel)
    def far(a, start):
        a[-2] = 7
        total = 0
        for i in prange(start, len(a)):
            total += i * int(a[i])
        return total, a[start:].sum(), a[:: 2**30].copy(), a.reshape(-1, 2)[-1, 0], a.size

    @njit(parallel=parallel)
    def whole(a):
        return np.count_nonzero(a == 0), a.argmax()

    # Pages of zeros that are only read take no memory.
    a = np.zeros(2**31 + 1000, np.uint8)
    assert_same(far(a, 2**31 - 1000), far.py_func(a, 2**31 - 1000))
    assert whole(a) == (a.size - 1, a.size - 2)


OPERATORS = (operator.floordiv, operator.mod, operator.lshift, operator.rshift)


@pytest.mark.parametrize("dtype", [np.int8, np.int32, np.int64, np.uint64])
def test_the_least_integer_and_huge_shifts_on_arrays(dtype, mode):
    limits = np.iinfo(dtype)
    edges = np.array([limits.min, limits.max, 0, 1, limits.bits, limits.bits + 1, 100], dtype)
    edges = np.concatenate([edges, np.array([-1, -2]).astype(dtype)])
    a, b = (grid.ravel() for grid in np.meshgrid(edges, edges))
    check(lambda a, b: (a // b, a % b, a << b, a >> b, np.fmod(a, b), abs(a)), a, b, **mode)


@pytest.mark.parametrize("overflow", ["raise", "wrap"])
def test_the_least_integer_and_huge_shifts_on_scalars(overflow):
    least = -(2**63)
    for function in OPERATORS:
        apply = njit(lambda f, a, b: f(a, b), overflow=overflow)
        for a, b in itertools.product((least, -1, 5), (-1, 0, 63, 64, 1000)):
            compare(apply, function, np.int64(a), np.int64(b))
            try:
                exact = function(a, b)
            except (ZeroDivisionError, ValueError) as error:
                with pytest.raises(type(error)):
                    apply(function, a, b)
                continue
            wrapped = (exact - least) % 2**64 + least
            if wrapped == exact or overflow == "wrap":
                assert apply(function, a, b) == wrapped
            else:
                with pytest.raises(OverflowError):
                    apply(function, a, b)


def test_constants_wrap_when_asked():
    least = -(2**63)
    wrapping = njit(lambda: (least // -1, least % -1, 1 << 2**62, -1 >> 2**62), overflow="wrap")
    assert wrapping() == (least, 0, 0, -1)


def test_a_generalised_ufunc_refuses_to_drop_a_mask():
    @guvectorize(["void(f8[:], f8[:])"], "(n)->()")
    def total(x, out):
        out[0] = x.sum()

    with pytest.raises(TypingError, match="masked array"):
        total(np.ma.array([1.0, 2.0], mask=[False, True]))


def test_an_array_in_a_container_is_not_written_if_its_elements_overlap():
    def bump_each(arrays):
        for a in arrays:
            a += 1

    arrays = [np.ones(2) for _ in range(10)] + [np.lib.stride_tricks.as_strided(np.ones(1), (4,), (0,))]
    assert njit(lambda arrays: arrays[-1].sum())(arrays) == 4
    with pytest.raises(TypingError, match="own elements may overlap"):
        njit(bump_each)(arrays)
    assert all((a == 1).all() for a in arrays)
