"""Code for NVIDIA's and AMD's GPUs, checked without one."""

import importlib.util
import math
import re
import subprocess
from pathlib import Path

import numpy as np
import offloaded
import pytest
import test_kernels
from anyjit import device_context, njit, prange
from anyjit.lib.elementary import far_ranges
from anyjit.lib.operands import unless_rare
from anyjit.overlays import MethodTable
from hardware import require
from oracle import check
from suite import SUITE

pytestmark = pytest.mark.filterwarnings("ignore::anyjit.AnyjitWarning")


@pytest.fixture
def assemble(tmp_path):
    package = importlib.util.find_spec("nvidia")
    folders = package.submodule_search_locations if package else []
    ptxas = require([path for folder in folders for path in Path(folder).glob("*/bin/ptxas*")], "ptxas")[0]

    def run(function, *args, architectures=("sm_80", "sm_90")):
        for architecture in architectures:
            text = function.inspect(*args, target=f"cuda:{architecture}")
            for module in re.split(r"(?m)^(?=\.version )", text)[1:]:
                (tmp_path / "kernel.ptx").write_text(module)
                command = [ptxas, "--warn-on-spills", f"-arch={architecture}", "kernel.ptx"]
                done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
                assert (done.returncode, done.stderr) == (0, "")
        code = function.inspect(*args, target="amdgpu:gfx90a")
        # Their counts may differ, since a kernel has the versions that its target's atomics allow.
        assert (".amdhsa_kernel " in code) == (".entry " in text)
        return text.count(".entry ")

    return run


@pytest.mark.parametrize("name", SUITE)
def test_the_benchmarks_kernels_assemble(assemble, name):
    function = njit(SUITE[name].function, parallel=True)
    assemble(function, *SUITE[name].arguments("tiny"), architectures=["sm_90"])


@pytest.mark.parametrize("name", ["sum", "scan", "scatter", "last store wins", "product"])
def test_the_librarys_kernels_assemble(assemble, name):
    function, *args = offloaded.CASES[name]
    assert assemble(njit(function, parallel=True), *args) > 0


def test_explicit_kernels_assemble(assemble):
    assert assemble(test_kernels.histogram, np.zeros(4, int), np.zeros(4, np.int32)) == 1
    assert assemble(test_kernels.group_sums, np.zeros(4), np.zeros(4)) == 1


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_maths_needs_no_vendors_library(assemble, dtype):
    def everything(a, b):
        angles = np.sin(a) + np.cos(a) + np.tan(a) + np.arcsin(a) + np.arccos(a) + np.arctan2(a, b)
        growth = np.exp(a) + np.expm1(a) + np.log(a) + np.log1p(a) + np.log2(a) + np.log10(a) + a**b
        curves = np.sinh(a) + np.cosh(a) + np.tanh(a) + np.arcsinh(a) + np.arccosh(a) + np.arctanh(a)
        return angles + growth + curves + np.cbrt(a) + np.hypot(a, b) + a % b + a // b + np.rint(a)

    assert assemble(njit(everything, parallel=True), np.ones(4, dtype), np.ones(4, dtype)) > 0


def test_far_angles_and_remainders_without_a_library(opencl):
    table = MethodTable("no library")
    table.device_override(unless_rare)(far_ranges.without_library)
    random = np.random.default_rng(0)
    a = random.normal(size=2000) * 10.0 ** random.integers(0, 300, 2000)
    b = random.normal(size=2000) * 10.0 ** random.integers(-300, 300, 2000)
    a[:4], b[3:6] = (np.inf, np.nan, 1e22, 0), (0, np.inf, 5e-324)
    with device_context(opencl.device, strict=True, overlay=table):
        check(lambda a: (np.sin(a), np.cos(a), np.tan(a)), a, parallel=True, ulps=2)
        check(lambda a, b: np.fmod(a, b), a, b, parallel=True)


def special_functions(a):
    out = np.empty((3, len(a)))
    for i in prange(len(a)):
        out[0, i], out[1, i], out[2, i] = math.erfc(a[i]), math.gamma(a[i]), math.lgamma(a[i])
    return out


def test_special_functions_assemble(assemble):
    assert assemble(njit(special_functions, parallel=True), np.ones(4)) > 0


def test_special_functions_without_a_library(opencl):
    mpmath = pytest.importorskip("mpmath")
    table = MethodTable("no library")
    table.device_override(unless_rare)(far_ranges.without_library)
    random = np.random.default_rng(0)
    a = np.hstack([random.uniform(-8, 8, 150), random.uniform(-170, 170, 150), [1e-300, -1e-300]])
    edges = np.array([1, 2, 23, np.inf, np.nan])
    with device_context(opencl.device, strict=True, overlay=table):
        compiled = njit(special_functions, parallel=True)
        actual, at_edges = compiled(a), compiled(edges)
    with mpmath.workdps(40):
        references = mpmath.erfc, mpmath.gamma, lambda x: mpmath.loggamma(x).real
        expected = np.array([[float(reference(x)) for x in a] for reference in references])
    # Near its roots, lgamma has an absolute error.
    sizes = np.maximum(np.abs(expected), [[0], [0], [0.01]])
    assert (np.abs(actual - expected) <= 2 * np.spacing(sizes)).all()
    np.testing.assert_array_equal(at_edges[1], special_functions(edges)[1])
    np.testing.assert_array_equal(at_edges[2, [0, 1, 3, 4]], [0, 0, np.inf, np.nan])
