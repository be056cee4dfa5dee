"""The fixtures that run a test in each place. The other helpers are in `support`, which is on the path."""

import collections
import os
import random
import sys
import warnings

import anyjit
import pytest
from hardware import device_named, device_taking, device_under_test
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=100,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--as-macos", action="store_true", help="on AArch64, run the code that a Mac would get")


def pytest_configure(config):
    if config.getoption("--as-macos"):
        from anyjit._compiler import _llvm

        _llvm._HOST_TRIPLES[sys.platform] = _llvm._HOST_TRIPLES["darwin"]


@pytest.fixture(scope="session", autouse=True)
def private_caches(tmp_path_factory):
    os.environ["ANYJIT_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["POCL_CACHE_DIR"] = str(tmp_path_factory.mktemp("pocl"))


@pytest.fixture
def opencl():
    """A strict context on the device under test."""
    with anyjit.device_context(device_under_test(), strict=True) as context:
        yield context


@pytest.fixture
def with_opencl():
    """For a test that names an OpenCL device itself, whichever device is under test."""
    device_taking("spirv")


@pytest.fixture
def as_gpu(opencl):
    """A strict context on the device under test, with a GPU's schedule even if it is a CPU."""
    device = opencl.device
    gpu = device if device.type == "gpu" else device_named(f"{device.language}-as-gpu")
    with anyjit.device_context(gpu, strict=True) as context:
        yield context


@pytest.fixture(params=["serial", "threads", "opencl"])
def mode(request):
    """Each way to run, as the options to compile with. For "opencl" the context is entered."""
    if request.param == "opencl":
        request.getfixturevalue("opencl")
    return {"parallel": request.param != "serial"}


@pytest.fixture
def lenient_mode(mode):
    """`mode`, for work such as sorting, part of which a device leaves to the host."""
    context = anyjit._devices.current()
    with anyjit.device_context(context.device if context else "host"), warnings.catch_warnings():
        warnings.simplefilter("ignore", anyjit.OffloadWarning)
        yield mode


@pytest.fixture(params=["threads", "opencl"])
def region(request):
    """The context of each place where a region can run."""
    device = "host" if request.param == "threads" else device_under_test()
    with anyjit.device_context(device, strict=True) as context:
        yield context


def pytest_collection_modifyitems(config, items):
    """Marks the tests that use the device under test, so that they can be run again on another."""
    for item in items:
        params = item.callspec.params.values() if hasattr(item, "callspec") else ()
        if "opencl" in [*item.fixturenames, *(param for param in params if isinstance(param, str))]:
            item.add_marker("device")
    left_out = left_out_of_sample(items, int(os.environ.get("ANYJIT_TEST_SAMPLE", 1)))
    config.hook.pytest_deselected(items=list(left_out))
    items[:] = [item for item in items if item not in left_out]


def left_out_of_sample(items, one_in):
    """Each device test keeps one in so many of its cases, and at least two. Devices get different ones."""
    cases = collections.defaultdict(list)
    for item in items:
        if item.get_closest_marker("device") and not item.get_closest_marker("unsampled"):
            cases[item.nodeid.partition("[")[0]].append(item)
    left_out = set()
    for name, each in cases.items():
        random.Random(name + os.environ.get("ANYJIT_TEST_DEVICE", "")).shuffle(each)
        left_out.update(each[max(len(each) // one_in, 2) :])
    return left_out
