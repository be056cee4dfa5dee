"""Numba's CUDA dialect, on any device. Under `as_numba()` this is `numba.cuda`."""

import sys
from types import ModuleType

from anyjit import config, errors, types
from anyjit.compat import refused
from anyjit.cuda import _warps, atomic, random
from anyjit.cuda._arrays import (
    DeviceNDArray,
    DeviceRecord,
    array_core,
    as_cuda_array,
    auto_device,
    device_array,
    device_array_like,
    is_contiguous,
    is_cuda_array,
    pinned,
    pinned_array,
    pinned_array_like,
    to_device,
)
from anyjit.cuda._indices import blockDim, blockIdx, grid, gridDim, gridsize, threadIdx
from anyjit.cuda._intrinsics import brev, cbrt, clz, ffs, fma, popc, selp
from anyjit.cuda._kernels import Reduce, jit
from anyjit.cuda._memory import const, local, shared
from anyjit.cuda._runtime import (
    Event,
    Stream,
    detect,
    get_current_device,
    is_available,
    list_devices,
    stream,
    synchronize,
)
from anyjit.cuda._warps import (
    activemask,
    all_sync,
    any_sync,
    ballot_sync,
    eq_sync,
    lanemask_lt,
    match_all_sync,
    match_any_sync,
    shfl_down_sync,
    shfl_sync,
    shfl_up_sync,
    shfl_xor_sync,
    syncthreads,
    syncthreads_and,
    syncthreads_count,
    syncthreads_or,
    syncwarp,
    warpsize,
)
from anyjit.gpu import fence as threadfence

reduce, event, event_elapsed_time = Reduce, Event, Event.elapsed_time
default_stream = legacy_default_stream = per_thread_default_stream = stream
# A kernel's stores to any array on the host are there when the launch returns.
mapped, mapped_array, mapped_array_like, managed_array = pinned, pinned_array, pinned_array_like, pinned_array
# A kernel reaches only its own device's memory, so one fence serves for all three.
threadfence_block = threadfence_system = threadfence
from_array_like = from_record_like = device_array_like
HAS_NUMBA = True
current_context = get_current_device
CudaSupportError = errors.DeviceNotFoundError


class _Module(ModuleType):
    """Some of the dialect's names are computed."""

    laneid = property(_warps.laneid)
    devicearray = property(lambda self: self)
    gpus = property(lambda _: list_devices())

    def __getattr__(self, name: str) -> object:
        if name.startswith("_") or name == "py_func":
            raise AttributeError(name)
        # The numba-cuda package offers the types too.
        if isinstance(found := getattr(types, name, None), types.Type):
            return found
        return refused.cuda_member(name)


sys.modules[__name__].__class__ = _Module
