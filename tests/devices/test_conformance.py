"""`check_backend`, and drivers that are written in Python: the example's, and some with faults."""

import importlib.util
import os
import sys
from pathlib import Path

import pytest
from anyjit.testing import CHECKS, check_backend
from hardware import device_taking, require
from packages import install_backends
from processes import python

EXAMPLE = Path(__file__).parents[2] / "examples" / "pocl_backend"

# The example's driver, with the changes in a class `Changed`.
DERIVED = """
    from anyjit_pocl.driver import PoclDriver, pocl_devices

    backend = backend_of(lambda: map(Changed, pocl_devices()))
"""


@pytest.fixture(scope="session")
def example(tmp_path_factory):
    """The folder that pip has installed it in."""
    for module in ("pip", "flit_core", "pyopencl"):
        require(importlib.util.find_spec(module), module)
    device_taking("opencl-c")
    site = tmp_path_factory.mktemp("site")
    done = python(
        "-m", "pip", "install", "--no-deps", "--no-index", "--no-build-isolation", "-t", site, EXAMPLE
    )
    assert done.returncode == 0, done.stderr
    return site


def test_the_device_under_test_conforms(opencl):
    passed, device = check_backend(opencl.device), opencl.device
    assert passed == list(CHECKS) or not (
        device.has_float64 and device.has_atomics64 and device.has_subnormals32
    )


def test_the_example_conforms(example, tmp_path):
    # From another folder, only the installed copy can be imported.
    script = tmp_path / "check.py"
    script.write_text((EXAMPLE / "check.py").read_text())
    done = python("-W", "error", script, PYTHONPATH=os.pathsep.join([str(example), *sys.path]))
    assert (done.stdout.split(), done.stderr) == (["passed:", *CHECKS], "")


def test_planted_faults_and_a_planted_leak_fail(run_program, example, tmp_path):
    faults = {
        "offset": """
    class Changed(PoclDriver):
        def download(self, buffer, offset, target):
            super().download(buffer, 0, target)
    """,
        "slice": """
    class Changed(PoclDriver):
        def launch(self, kernel, groups, arguments):
            super().launch(kernel, groups._replace(first=(0, 0, 0)), arguments)
    """,
        "inexact": """
    class Changed(PoclDriver):
        def build(self, code, name):
            import pyopencl as cl

            program = cl.Program(self.queue.context, code.decode().replace("sqrt(", "1.0000001f * sqrt("))
            return cl.Kernel(program.build(["-w"], cache_dir=False), name)
    """,
        "leak": """
    from anyjit import njit

    Changed, _rotate = PoclDriver, overlays.extern("_Z6rotatejj", "uint32(uint32, uint32)")
    rotate = njit("uint32(uint32)")(lambda x: _rotate(x, x))
    overlays.base.device_override(divmod)(lambda x, y: _rotate(x, y))
    """,
    }
    site = install_backends(tmp_path / "site", **{name: DERIVED + text for name, text in faults.items()})
    program = """
        from anyjit.testing import ConformanceError, check_backend

        for name in ("offset", "slice", "inexact", "leak"):
            with pytest.raises(ConformanceError, match=f"{name}:cpu:0 .* failed 1 of 4 checks") as caught:
                check_backend(name, ["leaks", "copies", "slices", "float32"])
            print(*caught.value.failures)
        assert str(caught.value).count("reaches _Z6rotatejj on the host") == 2
    """
    assert run_program(program, site, example).split() == ["copies", "slices", "float32", "leaks"]


def test_a_python_drivers_errors_threads_and_memory(run_program, example, tmp_path):
    source = """
    import threading

    class Changed(PoclDriver):
        threads, live, next_launch = set(), 0, None

        def allocate(self, size):
            if Changed.live + size > 3 << 20:
                raise MemoryError
            Changed.live += size
            return super().allocate(size)

        def free(self, buffer):
            Changed.threads.add(threading.get_ident())
            Changed.live -= buffer.size
            super().free(buffer)

        def launch(self, *args):
            Changed.threads.add(threading.get_ident())
            action, Changed.next_launch = Changed.next_launch, None
            if action:
                action()
            super().launch(*args)
    """
    program = """
        import threading
        from mine import Changed
        from systems import press_ctrl_c

        @njit
        def count(a, steps):
            for _ in range(steps):
                a += 1

        a = np.zeros(100, int)
        with device_context("mine", strict=True) as context:
            Changed.next_launch = lambda: {}["key"]
            with pytest.raises(anyjit.DeviceError, match="mine driver .* launching.*KeyError.*main.py"):
                count(a, 1)
            Changed.next_launch = lambda: to_device(a, "mine")
            with pytest.raises(anyjit.DeviceError, match="cannot use its own device"):
                count(a, 1)
            assert not a.any()

            # The pool is given back to make room.
            for size in (2 << 20, 1 << 21 | 512):
                to_device(np.zeros(size, np.uint8))
            with pytest.raises(MemoryError):
                to_device(np.zeros(4 << 20, np.uint8))
            assert context.device.total_memory - context.device.available_memory() == Changed.live

            # The driver's own thread frees more arrays than the pool holds.
            garbage = [to_device(np.zeros(1)) for _ in range(100)]
            Changed.next_launch = garbage.clear
            count(a, 1)

            Changed.next_launch = press_ctrl_c
            with pytest.raises(KeyboardInterrupt):
                count(a, 10**9)
            assert a.min() == a.max() > 1
            kept_until_exit = [to_device(np.zeros(1)) for _ in range(100)]
        assert len(Changed.threads) == 1 and threading.get_ident() not in Changed.threads
    """
    run_program(program, install_backends(tmp_path / "site", mine=DERIVED + source), example)


def test_bad_requests_are_explained():
    with pytest.raises(ValueError, match="picks the host"):
        check_backend("cpu")
    with pytest.raises(ValueError, match="there is no check 'speed'; the checks are leaks, "):
        check_backend("opencl", ["speed"])
    with pytest.raises(ValueError, match="not a device filter"):
        check_backend("metal")
