"""Everyday programs: their answers on any device, and their launches as the PTX interpreter counts them."""

import anyjit
import interpreter
import numpy as np
import pytest
from hardware import device_under_test
from harness.checking import agrees
from on_device.cases import CASES, FULL_SIDE, moved_to

pytestmark = pytest.mark.device

# A kernel is long if one of its warps runs this many instructions, and large if it fetches this many bytes.
LONG, LARGE = 2000, 4 << 20
# Their sizes depend on their data, so every group must run.
UNSAMPLED = ("histogram", "bincount", "mask", "gather")
# The kernel that picks elements by data: the bins' edges, the chosen elements, and the gathered ones.
GATHERS = {"histogram": -2, "mask": -1, "gather": -1}


@pytest.fixture
def device():
    found = device_under_test()
    if found.name != "PTX interpreter":
        pytest.skip("it needs the PTX interpreter")
    return found


@pytest.fixture
def card(device):
    found = interpreter.Card()
    yield found
    device.synchronize()
    found.sampled_groups = -1


def traced(card, device, function, arguments):
    there = moved_to(device, arguments)
    with card.trace(device) as trace:
        function(*there)
    return trace


def at_full_size(card, device, name):
    card.sampled_groups = -1 if name in UNSAMPLED else 2
    return traced(card, device, CASES[name].compiled(), CASES[name].arguments(FULL_SIDE))


@pytest.mark.parametrize("name", CASES)
def test_everyday_programs_give_numpys_answers(opencl, name):
    case = CASES[name]
    arguments = case.arguments(80)
    actual = case.compiled()(*moved_to(opencl.device, arguments))
    assert agrees(np.asarray(actual), case.formula(np, *arguments)) and opencl.kernel_launches > 0


@pytest.mark.unsampled
@pytest.mark.parametrize("name", CASES)
def test_long_kernels_fill_the_card_and_large_ones_coalesce(card, device, name):
    launches = at_full_size(card, device, name).launches
    fewest = 8 * FULL_SIDE if name.startswith("n-body") else 100_000
    assert max(launch.threads for launch in launches) >= fewest
    for at, launch in enumerate(launches, -len(launches)):
        assert launch.threads >= fewest or launch.longest_warp < LONG, launch
        if launch.fetched_bytes * launch.scale >= LARGE and at != GATHERS.get(name):
            assert launch.used_bytes >= 0.7 * launch.fetched_bytes, launch


@pytest.mark.unsampled
@pytest.mark.parametrize("name", ["softmax", "softmax by rows", "matrix and vector"])
def test_a_reduction_of_rows_is_one_launch_with_shuffles(card, device, name):
    (launch,) = at_full_size(card, device, name).launches
    assert launch.shuffles > 0


def test_a_few_long_rows_fill_the_card(card, device):
    row_sums = anyjit.njit(lambda a: a.sum(axis=1))
    first, _ = traced(card, device, row_sums, [np.ones((3, 1 << 20), np.float32)]).launches
    assert first.threads >= 100_000 and first.used_bytes >= 0.7 * first.fetched_bytes


def test_a_histogram_adds_to_global_memory_once_for_each_group_and_bin(card, device):
    launch = at_full_size(card, device, "bincount").launches[-1]
    assert 0 < launch.global_atomics <= 256 * launch.groups_run


def more_waits(card, device, function, arguments, steps):
    """How many more waits so many more steps take, once the queue has grown to its full length."""
    function(*moved_to(device, [*arguments, 100]))
    few, many = (traced(card, device, function, [*arguments, count]) for count in (1, 1 + steps))
    return many.waits - few.waits


def test_a_step_of_conjugate_gradients_waits_once(card, device):
    case = CASES["conjugate gradients"]
    assert more_waits(card, device, case.compiled(), case.arguments(128)[:2], 8) <= 8


def test_launches_with_checks_do_not_wait(card, device):
    @anyjit.njit
    def chase(links, places, steps):
        for _ in range(steps):
            for i in anyjit.prange(len(places)):
                places[i] = links[places[i]]
            places[:] = places // 2

    # The bound on the queue makes one wait now and then.
    assert more_waits(card, device, chase, [np.arange(99), np.arange(99)], 20) <= 2


def test_loads_are_read_only_where_nothing_stores_and_fastmath_contracts():
    def ptx(function, *args, **options):
        return anyjit.njit(function, parallel=True, **options).inspect(*args, target="cuda:sm_90")

    def scale(a, b):
        a[:] = a * b + 1

    a, b = np.ones(4), np.ones(4)
    assert (ptx(scale, a, b).count("ld.global.nc.v2"), ptx(scale, a, b).count("ld.global.v2")) == (1, 1)
    assert "fma" not in ptx(scale, a, b) and "fma" in ptx(scale, a, b, fastmath=True)
