"""What the threads of a warp or a block do together. A warp is one of `anyjit.gpu`'s subgroups."""

from typing import Any

import numpy as np

from anyjit import gpu
from anyjit.cuda._intrinsics import bits_of
from anyjit.lib import primitives as p
from anyjit.lib.api import subgroups
from anyjit.overlays import device_function

warpsize = subgroups.SIZE


@device_function
def laneid(_: Any = None) -> Any:
    return gpu.subgroup_local_id()


def _lanes_in(mask: Any) -> Any:
    if not p.is_number(mask) or p.result_type(mask).kind not in "iu":
        p.refuse(f"a mask of lanes is an integer, not {p.describe(mask)}", "pass 0xFFFFFFFF for all of them")
    return p.cast(mask, np.dtype(np.uint32))


def _wrapped(lane: Any) -> Any:
    return np.int64(lane) % warpsize


@device_function
def syncthreads() -> None:
    """As on NVIDIA's cards, it does not wait for threads that have returned."""
    p.collective("barrier")


@device_function
def syncwarp(mask: Any = 0xFFFFFFFF) -> None:
    gpu.subgroup_barrier()


@device_function
def shfl_sync(mask: Any, value: Any, src_lane: Any) -> Any:
    return gpu.subgroup_shuffle(value, _wrapped(src_lane))


@device_function
def shfl_up_sync(mask: Any, value: Any, delta: Any) -> Any:
    return gpu.subgroup_shuffle_up(value, _wrapped(delta))


@device_function
def shfl_down_sync(mask: Any, value: Any, delta: Any) -> Any:
    return gpu.subgroup_shuffle_down(value, _wrapped(delta))


@device_function
def shfl_xor_sync(mask: Any, value: Any, lane_mask: Any) -> Any:
    return gpu.subgroup_shuffle_xor(value, _wrapped(lane_mask))


@device_function
def activemask() -> Any:
    return gpu.subgroup_ballot(True)


@device_function
def ballot_sync(mask: Any, predicate: Any) -> Any:
    return np.uint32(gpu.subgroup_ballot(predicate) & _lanes_in(mask))


@device_function
def any_sync(mask: Any, predicate: Any) -> Any:
    return ballot_sync(mask, predicate) != 0


@device_function
def all_sync(mask: Any, predicate: Any) -> Any:
    return ballot_sync(mask, not predicate) == 0


@device_function
def eq_sync(mask: Any, predicate: Any) -> Any:
    return any_sync(mask, predicate) == all_sync(mask, predicate)


@device_function
def match_any_sync(mask: Any, value: Any) -> Any:
    own, lanes = bits_of(value), 0
    for lane in range(warpsize):
        lanes |= int(gpu.subgroup_shuffle(own, lane) == own) << lane
    return np.uint32(lanes & ballot_sync(mask, True))


@device_function
def match_all_sync(mask: Any, value: Any) -> Any:
    own, present = bits_of(value), ballot_sync(mask, True)
    are_equal = all_sync(mask, gpu.subgroup_shuffle(own, subgroups.highest_lane(present)) == own)
    return np.uint32(present if are_equal else 0), are_equal


@device_function
def lanemask_lt() -> Any:
    return np.uint32((1 << laneid()) - 1)


@device_function
def syncthreads_count(predicate: Any) -> Any:
    count = gpu.local_array(1, np.int32)
    # Any thread may have returned, so each of the others clears it.
    count[0] = 0
    syncthreads()
    if predicate:
        gpu.atomic_add(count, 0, 1)
    syncthreads()
    found = count[0]
    syncthreads()
    return found


@device_function
def syncthreads_and(predicate: Any) -> Any:
    return np.int32(syncthreads_count(not predicate) == 0)


@device_function
def syncthreads_or(predicate: Any) -> Any:
    return np.int32(syncthreads_count(predicate) != 0)
