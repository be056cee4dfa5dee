"""Launches kernels.cl through PyOpenCL, in several shapes, of which the best counts."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyopencl as cl
from anyjit.backends import _opencl

Launch = tuple[Any, ...]


def _variants(name: str, buffers: list[Any], shape: tuple[int, ...], parts: Any) -> list[list[Launch]]:
    """Each is a list of launches: the kernel, its global and local sizes, and its arguments."""
    n = shape[0]
    if name == "total":
        last = lambda count: ("total_by_groups", (256,), (256,), parts, buffers[1], np.int32(count))  # noqa: E731
        return [
            [("total_by_stretches", (256,), (1,), buffers[0], parts, np.int32(n // 4096)), last(256)],
            [("total_by_groups", (1024 * 256,), (256,), buffers[0], parts, np.int32(n)), last(1024)],
        ]
    if name == "stencil":
        groups = [None, (256, 1), (32, 8)]
        return [[(name, (n - 2, n - 2), group, *buffers, np.int64(n))] for group in groups]
    if name == "product":
        return [[(name, (n // 4, n // 4), (16, 16), *buffers, np.int32(n))]]
    return [[(name, (n,), group, *buffers)] for group in (None, (256,))]


def ports(device_name: str, name: str, arrays: list[np.ndarray]) -> Iterator[tuple[Callable, Callable]]:
    """For each variant, a function that runs it to its end, and one that fetches its answer."""
    if "Intel(R) OpenCL" in device_name and os.path.isabs(bundled := _opencl.libraries()[0]):
        # PyOpenCL's own loader would not find the runtime that pip installed.
        os.environ["OCL_ICD_VENDORS"] = bundled
    found = [each for platform in cl.get_platforms() for each in platform.get_devices()]
    named = [each for each in found if f"{each.name.strip()} ({each.platform.name})" == device_name]
    for device in named[:1]:
        context = cl.Context([device])
        queue, flags = cl.CommandQueue(context), cl.mem_flags.COPY_HOST_PTR
        program = cl.Program(context, Path(__file__).with_name("kernels.cl").read_text()).build("-w")
        kernels = {kernel.function_name: kernel for kernel in program.all_kernels()}
        buffers = [cl.Buffer(context, flags, hostbuf=array) for array in arrays]
        for launches in _variants(name, buffers, arrays[0].shape, cl.Buffer(context, 0, 4096)):
            cl.enqueue_copy(queue, buffers[-1], arrays[-1])

            def run(launches=launches, kernels=kernels, queue=queue):
                for kernel, *rest in launches:
                    kernels[kernel](queue, *rest)
                queue.finish()

            def fetch(queue=queue, buffer=buffers[-1]):
                cl.enqueue_copy(queue, answer := np.empty_like(arrays[-1]), buffer)
                return answer

            yield run, fetch
