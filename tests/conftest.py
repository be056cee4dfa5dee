import os

import anyjit
import pytest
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


def require(found, what):
    """Skips a test that needs something which is missing. In CI that is a failure."""
    if not found:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{what} is not installed")
    return found


def device_under_test():
    """`ANYJIT_TEST_DEVICE` is a language, such as opencl-c, or a selector."""
    wanted = os.environ.get("ANYJIT_TEST_DEVICE", "spirv")
    return device_taking(wanted) if wanted in ("spirv", "opencl-c") else anyjit._devices.select(wanted)


def device_taking(language):
    found = [device for device in anyjit.devices() if device.language == language]
    return require(found, f"an OpenCL runtime that takes {language}")[0]


@pytest.fixture(scope="session", autouse=True)
def private_caches(tmp_path_factory):
    os.environ["ANYJIT_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["POCL_CACHE_DIR"] = str(tmp_path_factory.mktemp("pocl"))


@pytest.fixture
def opencl():
    """A strict context on the device under test."""
    with anyjit.device_context(device_under_test(), strict=True) as context:
        yield context


@pytest.fixture(params=["spirv", "opencl-c"])
def device(request):
    """A strict context for each of OpenCL's languages."""
    with anyjit.device_context(device_taking(request.param), strict=True) as context:
        yield context


@pytest.fixture(params=["serial", "threads", "opencl"])
def mode(request):
    """Each way to run, as the options to compile with. For "opencl" the context is entered."""
    if request.param == "opencl":
        request.getfixturevalue("opencl")
    return {"parallel": request.param != "serial"}


@pytest.fixture(params=["threads", "opencl", "opencl-c"])
def region(request):
    """The context of each place where a region can run."""
    language = {"threads": "host", "opencl": "spirv"}.get(request.param, request.param)
    with anyjit.device_context(device_taking(language), strict=True) as context:
        yield context
