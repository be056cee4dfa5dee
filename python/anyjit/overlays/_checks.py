"""Checks that a back end can run on its own tables."""

import copy
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from anyjit import _devices
from anyjit._calling._dispatcher import njit
from anyjit._calling._threads import prange
from anyjit._compiler._tables import MethodTable, Override, base, lineage
from anyjit._devices import device_context
from anyjit.errors import AnyjitError, ConsistencyError, DeviceOnlyError

# Both sides may be a few ULP from the truth, and may add in another order.
_TOLERANCE_IN_ULP = 64


class Shadowed(NamedTuple):
    """An override that is never chosen, and the one that is chosen instead."""

    override: Override
    by: Override


def audit(table: MethodTable) -> list[Shadowed]:
    """The overrides in a table and its ancestors that another one there shadows wholly.

    Replacing what `base` defines is the purpose of the other tables, so that is not listed.
    """
    from anyjit.lib import load_all

    load_all()
    found, earlier = [], dict[int, list[Override]]()
    for each in lineage(table):
        for key, entries in each._entries.items() if each is table or each is not base else ():
            for entry in entries:
                rivals = earlier.setdefault(key, [])
                winners = [rival for rival in rivals if not rival.generated and rival.includes(entry)]
                found += [Shadowed(entry, winner) for winner in winners[:1]]
                rivals.append(entry)
    return found


def check_consistent(function: Callable[..., Any], *args: object) -> None:
    """Runs a function on the host and on a device, and raises `ConsistencyError` if they differ.

    The device and the overlay are the current context's, or else the first device and none. Results,
    arguments and exceptions are compared, floats to a few ULP. The arguments themselves are not changed.
    """
    has_arrays = any(isinstance(arg, np.ndarray) for arg in args)
    runner = njit(_in_regions if has_arrays else _in_one_kernel, parallel=True, cache=False)
    context = _devices.current()
    device = context.device if context and context.device._driver else _devices.select(_devices.ANY_DEVICE)
    outcomes = []
    for place in (
        device_context("host"),
        device_context(device, strict=True, overlay=_devices.current_overlay()),
    ):
        with place as entered:
            outcomes.append(_outcome(runner, function, args))
    if has_arrays and not entered.kernel_launches:
        with device_context(device, strict=True, overlay=_devices.current_overlay()):
            outcomes[1] = _outcome(njit(_in_one_kernel, parallel=True, cache=False), function, args)
    if not _agree(*outcomes):
        name = getattr(function, "__name__", function)
        raise ConsistencyError(f"{name} gives {outcomes[0]} on the host, but {outcomes[1]} on {device}")


def _in_regions(function: Callable[..., Any], args: tuple[object, ...]) -> object:
    return function(*args)


def _in_one_kernel(function: Callable[..., Any], args: tuple[object, ...]) -> object:
    for _ in prange(1):
        result = function(*args)
    return result


def _outcome(runner: Callable[..., Any], function: object, args: tuple[object, ...]) -> dict[str, object]:
    args = copy.deepcopy(args)
    try:
        return {"result": runner(function, args), "arguments": args}
    except Exception as error:
        if isinstance(error, AnyjitError) and not isinstance(error, DeviceOnlyError):
            raise
        return {"error": repr(error)}


def _agree(a: Any, b: Any) -> bool:
    if isinstance(a, dict):
        return a.keys() == b.keys() and _agree(tuple(a.values()), tuple(b.values()))
    if isinstance(a, tuple | list):
        return isinstance(b, tuple | list) and len(a) == len(b) and all(map(_agree, a, b))
    a, b = np.asarray(a), np.asarray(b)
    if (a.dtype, a.shape) != (b.dtype, b.shape):
        return False
    if a.dtype.kind not in "fc":
        return bool(np.array_equal(a, b))
    return np.allclose(a, b, rtol=_TOLERANCE_IN_ULP * np.finfo(a.dtype).eps, atol=0, equal_nan=True)
