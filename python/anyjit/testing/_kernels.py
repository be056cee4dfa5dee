"""Checks of launches, through explicit kernels."""

from collections.abc import Callable
from typing import Any

import numpy as np

from anyjit import gpu, kernel
from anyjit._devices import DeviceContext
from anyjit.testing._comparing import Array, expect, needs, whole_numbers


def _launch(function: Callable[..., None], sizes: object, *args: object) -> None:
    kernel(function, cache=False)[sizes](*args)


def _store_scalars(out: Array, scalars: tuple[Any, ...]) -> None:
    at = 0
    for scalar in scalars:
        out[at] = np.int64(scalar)
        at += 1


def check_arguments(context: DeviceContext) -> None:
    """Scalars of each width arrive, and so does a view that runs backwards."""
    scalars = (np.int8(-3), np.int64(-(2**61) - 5), True, np.int16(-300), np.uint8(200), np.uint32(2**32 - 7))
    out = np.zeros(15, np.int64)
    _launch(_store_scalars, 1, out[-2:1:-2], scalars)
    expected = np.zeros_like(out)
    expected[-2:1:-2] = scalars
    expect("the scalars", out, expected)


def _store_ids(out: Array) -> None:
    for dimension in (0, 1, 2):
        here = out[gpu.global_id(0), gpu.global_id(1), gpu.global_id(2), dimension]
        here[0], here[1] = gpu.local_id(dimension), gpu.group_id(dimension)


def check_ids(context: DeviceContext) -> None:
    """Each work-item knows its place, in three dimensions."""
    whole, group = (4, 9, 10), (2, 3, 5)
    needs(context.device.largest_group >= 30)
    out = np.full((*whole, 3, 2), -1)
    _launch(_store_ids, (whole, group), out)
    at = np.moveaxis(np.indices(whole), 0, -1)
    expect("the local and group ids", out, np.stack([at % group, at // group], -1))


def _sum_groups(values: Array, sums: Array) -> None:
    shared = gpu.local_array(32, np.int32)
    me = gpu.local_id(0)
    shared[me] = values[gpu.global_id(0)]
    gpu.barrier()
    step = gpu.local_size(0) // 2
    while step > 0:
        if me < step:
            shared[me] += shared[me + step]
        gpu.barrier()
        step //= 2
    if me == 0:
        sums[gpu.group_id(0)] = shared[0]


def check_barriers(context: DeviceContext) -> None:
    """A group shares local memory across barriers, and a work-item that fails strands no other."""
    needs(context.device.largest_group >= 32)
    launch = kernel(_sum_groups, cache=False)[320, 32]
    values, sums = whole_numbers(320), np.zeros(10, np.int32)
    with np.testing.assert_raises_regex(IndexError, "out of bounds for axis 0 with size 300"):
        launch(values[:300], sums)
    launch(values, sums)
    expect("the sums of the groups", sums, values.reshape(10, 32).sum(axis=1, dtype=np.int32))


def _mirror_groups(values: Array) -> None:
    shared = gpu.local_array(gpu.local_size(0), values.dtype)
    shared[gpu.local_id(0)] = values[gpu.global_id(0)]
    gpu.barrier()
    values[gpu.global_id(0)] = gpu.subgroup_shuffle_xor(shared[-1 - gpu.local_id(0)], 1)


def check_local_memory(context: DeviceContext) -> None:
    """A launch sizes the memory of a local array, and that through which a subgroup may exchange values."""
    needs(context.device.largest_group >= 30)
    values = whole_numbers(90)
    expected = values.reshape(3, 15, 2)[:, ::-1].flatten()
    _launch(_mirror_groups, (90, 30), values)
    expect("the mirrored groups", values, expected)


def _fold(values: Array, totals: Array, tickets: Array) -> None:
    value = values[gpu.global_id(0)]
    gpu.atomic_add(totals, 0, value)
    gpu.atomic_max(totals, 1, value)
    tickets[gpu.global_id(0)] = gpu.atomic_add(totals, 2, 1)


def _fold_atomically(values: Array) -> None:
    totals, tickets = np.zeros(3, values.dtype), np.zeros_like(values)
    _launch(_fold, len(values), values, totals, tickets)
    expect("the totals", totals, np.array([values.sum(), values.max(), len(values)], values.dtype))
    expect("the values that additions saw", np.sort(tickets), np.arange(len(values), dtype=values.dtype))


def check_atomics(context: DeviceContext) -> None:
    """Atomics on 32 bits lose nothing, across groups."""
    _fold_atomically(whole_numbers(2048))


def check_atomics64(context: DeviceContext) -> None:
    """So it is for 64 bits, on a device that says it has those."""
    needs(context.device.has_atomics64)
    _fold_atomically(whole_numbers(2048, dtype=np.int64) << 40)
