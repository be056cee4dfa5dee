"""The CUDA driver's commands, against a stand-in for NVIDIA's library, and with CuPy where there is a GPU."""

import shutil
import subprocess
import textwrap
from pathlib import Path

import anyjit
import numpy as np
import pytest
from hardware import require
from processes import python

PRELUDE = """
import ctypes, threading, types
import anyjit, numpy as np, pytest
from anyjit import gpu, to_device

fake = ctypes.CDLL("libcuda.so")
count = lambda name: ctypes.c_int.in_dll(fake, name)
double = anyjit.njit(lambda a: a * 2, parallel=True)
"""


@pytest.fixture
def with_stand_in(tmp_path):
    source = Path(__file__).parents[1] / "data" / "fake_cuda.c"
    compiler = require(shutil.which("cc"), "a C compiler")
    subprocess.run([compiler, "-shared", "-fPIC", "-o", tmp_path / "libcuda.so", source], check=True)

    def run(text):
        (tmp_path / "main.py").write_text(PRELUDE + textwrap.dedent(text))
        done = python("main.py", cwd=tmp_path, LD_LIBRARY_PATH=tmp_path, ANYJIT_OPENCL_LIBRARIES="")
        assert (done.returncode, done.stderr) == (0, "")

    return run


def test_every_thread_uses_the_primary_context_and_leaves_none_current(with_stand_in):
    with_stand_in("""
        there = to_device(np.arange(1000.0), "gpu")
        assert str(there.device) == "cuda:gpu:0 Stand-in"
        thread = threading.Thread(target=double, args=(there,))
        thread.start(), thread.join()
        assert double(there).shape == (1000,) and there.to_host()[-1] == 999
        assert (count("launches").value, count("retains").value, fake.context_depth()) == (2, 1, 0)
    """)


def test_a_grid_taller_than_cuda_takes_is_launched_in_parts(with_stand_in):
    with_stand_in("""
        @anyjit.kernel(boundscheck=False)
        def mark(a):
            a[gpu.local_id(1)] = gpu.group_id(1)

        mark[(1, 140_000), (1, 2)](to_device(np.zeros(2), "cuda"))
        shape = list((ctypes.c_uint * 6).in_dll(fake, "last_shape"))
        assert (count("launches").value, shape) == (2, [1, 70_000 - 65_535, 1, 1, 2, 1])
    """)


def test_memory_is_shared_both_ways_with_no_copy(with_stand_in):
    with_stand_in("""
        there = to_device(np.arange(12.0).reshape(3, 4), "cuda")
        about = there[1:, 1:].__cuda_array_interface__
        assert about["data"][0] == there.__cuda_array_interface__["data"][0] + 40
        foreign = types.SimpleNamespace(__cuda_array_interface__=about | {"stream": 77})
        shared = to_device(foreign), anyjit.from_dlpack(types.SimpleNamespace(
            __dlpack__=there[1:, 1:].__dlpack__, __dlpack_device__=there.__dlpack_device__
        ))
        for array in shared:
            assert array.__cuda_array_interface__ == about and array[1].to_host().tolist() == [9, 10, 11]
        assert count("waits_for_all").value == 1
        with anyjit.device_context("cuda") as context:
            assert type(double(foreign)) is anyjit.DeviceArray
        assert (context.kernel_launches, context.bytes_to_device) == (1, 0)
    """)


def test_no_memory_passes_and_a_fault_stays(with_stand_in):
    with_stand_in("""
        with pytest.raises(MemoryError):
            to_device(np.zeros(1 << 24), "cuda")
        there = to_device(np.ones(4), "cuda")
        for status in (700, 0):
            count("fault").value = status
            with pytest.raises(anyjit.DeviceError, match="ILLEGAL_ADDRESS.*cannot be used again"):
                there.to_host()
        assert double(np.ones(2)).tolist() == [2, 2]
    """)


@pytest.mark.device
def test_cupy_arrays_pass_with_no_copy():
    cupy = pytest.importorskip("cupy", reason="it needs CuPy and one of NVIDIA's GPUs")
    theirs = cupy.arange(1000.0)
    with anyjit.device_context("cuda") as context:
        ours = anyjit.njit(lambda a: a[::2] * 2, parallel=True)(theirs)
    assert (context.bytes_to_device, context.bytes_from_device) == (0, 0)
    for again in (cupy.asarray(ours), cupy.from_dlpack(ours)):
        assert again.data.ptr == ours.__cuda_array_interface__["data"][0]
        np.testing.assert_array_equal(again.get(), np.arange(0, 2000.0, 4))
