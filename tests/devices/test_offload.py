"""The array library on devices, in the shapes of launch for a CPU and for a GPU."""

import shutil
import subprocess
import sys

import anyjit
import numpy as np
import offloaded
import pytest
from hardware import device_named, device_taking, device_under_test, lacking, require
from harness.checking import agrees
from oracle import check
from suite import SUITE


@pytest.mark.parametrize("name", offloaded.CASES)
def test_the_library_offloads(opencl, name):
    offloaded.run(name, opencl.device)


@pytest.mark.parametrize("language", ["spirv", "opencl-c"])
@pytest.mark.parametrize("name", offloaded.CASES)
def test_the_library_offloads_in_a_gpus_shapes(name, language):
    offloaded.run(name, device_named(f"{language}-as-gpu"))


def test_generated_kernels_have_no_races_or_stray_accesses(monkeypatch):
    oclgrind = require(shutil.which("oclgrind"), "Oclgrind")
    monkeypatch.setenv("ANYJIT_OPENCL_LIBRARIES", "liboclgrind-rt.so")
    command = [oclgrind, "--data-races", "--check-api", sys.executable, offloaded.__file__]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    complaints = [line for line in done.stderr.splitlines() if not line.endswith(" generated.")]
    assert (complaints, done.stdout.splitlines()) == ([], list(offloaded.CASES))


@pytest.mark.filterwarnings("ignore::anyjit.NarrowingWarning", "ignore::anyjit.OffloadWarning")
def test_nine_in_ten_benchmark_programs_offload_whole():
    fell_back = []
    for name, program in SUITE.items():
        ours, theirs = program.arguments("tiny"), program.arguments("tiny")
        with anyjit.device_context(device_under_test()) as context:
            result = anyjit.njit(program.function, parallel=True)(*ours)
        assert agrees((result, ours), (program.function(*theirs), theirs)), name
        fell_back += [name] * bool(context.fallbacks)
    assert len(fell_back) <= len(SUITE) // 10, fell_back


def test_float32_work_needs_no_float64():
    def soften(a):
        return np.tanh(a) * 0.5 + np.exp(-a * a) + np.sqrt(np.abs(a)), (a * a).sum(), a.mean(axis=0)

    modest = lacking(device_taking("opencl-c"), "has_float64", "has_atomics64")
    a = np.linspace(-3, 3, 6000, dtype=np.float32).reshape(60, 100)
    with anyjit.device_context(modest, strict=True) as context:
        check(soften, a, parallel=True, ulps=16, scale=3)
        assert context.kernel_launches > 0
        with pytest.raises(anyjit.OffloadError, match="float64"):
            check(soften, a.astype(np.float64), parallel=True)
