"""A `DeviceArray` that a function captures, and one that Python compares, reshapes or hands to NumPy."""

import collections
import dataclasses
import operator

import anyjit
import numpy as np
import pytest
from anyjit import DeviceArray, device_context, gpu, njit, to_device

Pair = collections.namedtuple("Pair", "first second")


@dataclasses.dataclass
class Model:
    rates: object


def capturing(rates):
    """Functions that reach an array in each way but as an argument."""
    pair, model, nested = Pair(1, rates), Model(rates), {"key": [(rates,)]}

    def helper(a, weights=rates):
        return a + weights

    @anyjit.kernel
    def add(a):
        a[gpu.global_id(0)] += rates[gpu.global_id(0)]

    def launch(a):
        add[4](a := a.copy())
        return a

    return [
        launch,
        njit(lambda a: helper(a)),
        njit(lambda a: a + pair.second / 4 + model.rates / 4 + nested["key"][0][0] / 2),
        njit(lambda a: a + np.array([rates[i] for i in range(4)]), parallel=False),
    ]


@pytest.mark.parametrize("index", [np.s_[2:6], np.s_[::-2]], ids=["contiguous", "strided"])
def test_a_captured_array_has_its_current_contents_everywhere(opencl, index):
    whole = to_device(np.arange(8.0))
    for function in capturing(whole[index]):
        for change in (0, 9):
            whole[3] = change
            expected = whole.to_host()[index] + 1
            np.testing.assert_array_equal(function(to_device(np.ones(4))).to_host(), expected)
            np.testing.assert_array_equal(function(np.ones(4)), expected)
            with device_context("host"):
                np.testing.assert_array_equal(function(np.ones(4)), expected)


def test_a_captured_array_is_used_in_place_beside_arguments_on_its_device(opencl):
    rates, a = to_device(np.arange(1000.0)), to_device(np.ones(1000))
    before = opencl.bytes_to_device
    total, same = njit(lambda a: (a + rates, rates))(a)
    assert (opencl.bytes_to_device, opencl.bytes_from_device) == (before, 0)
    assert total[-1] == 1000 and same is rates


def test_what_cannot_be_done_with_a_captured_array_is_refused(opencl):
    rates = to_device(np.arange(4.0))

    def shift(a):
        a[1:] = rates[:-1]

    def clear():
        rates[0] = 1

    with pytest.raises(anyjit.TypingError, match="pass both as arguments"):
        njit(shift)(rates)
    with pytest.raises(anyjit.TypingError):
        njit(clear)()
    with pytest.raises(anyjit.TypingError, match="global DeviceArray"):
        anyjit.cfunc("float64()")(lambda: rates[1]).ctypes()
    assert rates.to_host().tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("name", ["eq", "ne", "lt", "le", "gt", "ge"])
def test_comparisons_are_by_element(opencl, name):
    compare, here = getattr(operator, name), np.array([[0, 3, np.nan], [1, 0.1, 2]], np.float32)
    there = to_device(here)
    for ours, theirs in [(0.1, 0.1), ([0, 3, 2], [0, 3, 2]), (there[::-1], here[::-1])]:
        mask = compare(there, ours)
        assert type(mask) is DeviceArray
        np.testing.assert_array_equal(mask.to_host(), compare(here, theirs), strict=True)
        np.testing.assert_array_equal(np.asarray(compare(ours, there)), compare(theirs, here), strict=True)


def test_nothing_compares_by_identity(opencl):
    there = to_device(np.array([[0.0, 3.0]]))
    assert 3 in there and 1 not in there
    with pytest.raises(TypeError):
        hash(there)
    with device_context(opencl.device), pytest.warns(anyjit.OffloadWarning):
        assert (there == None).tolist() == [[False, False]]  # noqa: E711
    with pytest.raises(ValueError, match="ambiguous"):
        bool(there == there)


RESHAPES = {
    "strided": lambda a: a[:, ::2].reshape(2, 2, 3),
    "column": lambda a: a[:, 0].reshape(-1, 1),
    "reversed": lambda a: a[::-1, ::-1].reshape(-1),
    "transposed": lambda a: a.T.reshape(3, 8),
    "in Fortran's order": lambda a: a.T.reshape((3, 8), order="F"),
    "copied in Fortran's order": lambda a: np.reshape(a, (3, 8), "F"),
    "ravel": np.ravel,
    "ravel with gaps": lambda a: np.ravel(a[:, ::2]),
    "ravel as it lies": lambda a: a.T.ravel("K"),
    "transpose": np.transpose,
    "flip": lambda a: np.flip(a, 1),
    "axes": lambda a: np.squeeze(np.moveaxis(np.expand_dims(a, 0), 1, 2)),
}


@pytest.mark.parametrize("name", RESHAPES)
def test_views_and_copies_are_made_where_numpy_makes_them(opencl, name):
    here = np.arange(24.0).reshape(4, 6)
    there = to_device(here)
    ours, theirs = RESHAPES[name](there), RESHAPES[name](here)
    np.testing.assert_array_equal(ours.to_host(), theirs, strict=True)
    ours[1] = theirs[1] = -1
    np.testing.assert_array_equal(there.to_host(), here)


def test_a_shape_that_does_not_fit_raises(opencl):
    with pytest.raises(ValueError, match="cannot reshape"):
        to_device(np.zeros((2, 2))).reshape(3)


@pytest.mark.device
def test_numpy_may_not_shuffle_it_outside_compiled_code(run_program):
    # The test runner resets the filters of warnings, so this needs a process of its own.
    program = """
        import random
        from hardware import device_under_test

        here = np.arange(12.0).reshape(6, 2)
        there = to_device(here, device_under_test())
        for shuffle in (np.random.shuffle, np.random.default_rng(0).shuffle):
            with pytest.raises(UserWarning, match="you are shuffling a 'DeviceArray' object"):
                shuffle(there)
        assert there.tolist() == here.tolist()

        compiled = njit(lambda a: np.random.shuffle(a))
        for array, shuffle in ((here, np.random.shuffle), (there, compiled)):
            np.random.seed(1), random.seed(1)
            shuffle(array), random.shuffle(array[:, 0])
        assert there.tolist() == here.tolist() != sorted(here.tolist())
    """
    run_program(program)
