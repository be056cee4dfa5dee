"""A sample of each emitter's code, which `make test` runs with the oldest llvmlite that is allowed."""

import math
import tomllib
from pathlib import Path

import llvmlite
import numpy as np
import pytest
from anyjit import gpu, kernel, njit, prange, types
from anyjit.extending import intrinsic
from oracle import check

A = np.linspace(0.1, 2, 4000)


def test_it_is_the_oldest():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert f"llvmlite>={llvmlite.__version__.rpartition('.')[0]}" in project["dependencies"]


def regions(a, indices):
    counts, total = np.zeros(8), 0.0
    for i in prange(len(a)):
        if a[i] > 0.5:
            counts[indices[i] % 8] += 1
        total += a[indices[i]] * math.exp(-a[i])
    return (
        counts,
        total,
        np.where(a > 1, np.sin(a), a**1.5).max(),
        (a.astype(np.float32) / 3).astype(np.int16),
    )


def test_vectors_masks_gathers_atomics_and_checks(mode):
    indices = np.arange(len(A))[::-1].copy()
    check(regions, A, indices, ulps=200, **mode)
    assert isinstance(check(regions, A, indices + 1, **mode), IndexError)


def serial(n, words):
    seen, h = {}, 1
    for word in words:
        seen[word] = seen.get(word, 0) + 1
        h = (h * 6364136223846793005 + len(word)) & (2**64 - 1)
    try:
        return seen, h, n * n * 1j
    finally:
        print(f"{n} done")


def test_containers_text_and_integers():
    check(serial, 7, ["a", "bb", "a"] * 4)


@kernel
def reverse_groups(a):
    shared = gpu.local_array(8, np.float64)
    shared[gpu.local_id(0)] = a[gpu.global_id(0)]
    gpu.barrier()
    a[gpu.global_id(0)] = shared[7 - gpu.local_id(0)]


def test_a_kernel_with_a_barrier(opencl):
    a = np.arange(16.0)
    reverse_groups[16, 8](a)
    assert (a.reshape(2, 8) == np.arange(16).reshape(2, 8)[:, ::-1]).all()


@pytest.mark.parametrize(
    ("target", "mark"), [("cuda:sm_90", ".entry "), ("amdgpu:gfx90a", ".amdhsa_kernel ")]
)
def test_the_vendors_back_ends_take_the_kernels(target, mark):
    assert mark in njit(regions, parallel=True).inspect(A, np.arange(len(A)), target=target)
    assert mark in reverse_groups.inspect(A, target=target)


@intrinsic
def reversed_bits(context, x):
    return types.uint64(types.uint64), lambda context, builder, signature, args: builder.bitreverse(args[0])


def test_an_intrinsic_that_llvm_compiles_apart():
    assert njit(lambda x: reversed_bits(x), cache=False)(np.uint64(2)) == 2**62
