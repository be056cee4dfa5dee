"""An array that compiled code has made owns its data where NumPy's would."""

import gc
import pickle

import numpy as np
import pytest
from anyjit import njit


def bases_in(arrays):
    """For each, whether it owns its data, and which of the others is its base."""
    return [(each.flags.owndata, [each.base is other for other in arrays]) for each in arrays]


def with_views(a):
    b = a * 2
    return b[1:], b, b.T, a + 1


def after_its_views(a):
    b = a * 2
    return b.T, b[1:], b


def in_a_list(a):
    made = [a + i for i in range(len(a))]
    made.append(made[0][1:])
    return made


@pytest.mark.parametrize(
    "function",
    [
        lambda a: (a + 1,),
        lambda a: (np.zeros(0), np.ones(5, np.int8), a.sum(axis=0)),
        lambda a: (np.asfortranarray(a) * 2, a[a > 1], np.sort(a), a @ a.T),
        lambda a: ((a + 1)[1:],),
        with_views,
        after_its_views,
        in_a_list,
    ],
)
def test_owners_and_bases_are_numpys(function, lenient_mode):
    a = np.arange(12.0).reshape(3, 4)
    made = njit(function, cache=False, **lenient_mode)(a)
    assert bases_in(made) == bases_in(function(a))
    assert all(each.base is None or each.base.flags.owndata for each in made)


@pytest.mark.parametrize("length", [0, 5, 1 << 20])
def test_it_can_be_resized_and_given_a_new_state(length):
    counted = njit(lambda n: np.arange(n) + 1, cache=False)
    for new_length in 0, 3, 2 * length + 7:
        own, wanted = counted(length), np.arange(length) + 1
        own.resize(new_length, refcheck=False)
        wanted.resize(new_length, refcheck=False)
        assert np.array_equal(own, wanted)
    own.__setstate__(np.ones(3).__reduce__()[2])
    assert pickle.loads(pickle.dumps(own)).tolist() == [1, 1, 1]


def test_a_view_keeps_its_owner_from_moving_or_being_reused():
    compiled = njit(with_views, cache=False)
    results = list(compiled(np.ones((400, 400))))
    with pytest.raises(ValueError, match="cannot resize"):
        results[1].resize(5)
    # NumPy computes in place in a large owner that nothing else refers to.
    assert (results.pop(1) + 1 == 3).all()
    gc.collect()
    assert (results[0] == 2).all()
