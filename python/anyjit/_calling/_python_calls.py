"""Python's side of a call from compiled code. `lib/outside/calls.py` is the other.

Compiled code hands over a `Request`, calls `run`, and then calls `take` for each part of the result.
"""

from __future__ import annotations

import ctypes
import functools
import operator
import threading
import types
import warnings
import weakref
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from anyjit import _core
from anyjit._compiler import _reach, _reports

# What a result is to be:
#   ("none",)              ("number", dtype, is Python's)         ("array", dtype, rank)
#   ("text",)              ("tuple", kinds)                       ("list", kind of item)
#   ("handle",), for an object that stays with Python             ("dict", kind of key, kind of value)
Kind = tuple[Any, ...]

_CALL = compile("_anyjit_result = _anyjit_call()", "", "exec")
# The frames of `_call_at` and `run`, which lie between the compiled function's and its caller's.
_OWN_FRAMES = 2
# A line that a logger drops reaches no handler. `isEnabledFor` never does.
_LEVELS = {"isEnabledFor": -1, "debug": 10, "info": 20}


class Request(NamedTuple):
    function: Any
    args: tuple[Any, ...]
    keywords: Any
    result: Kind
    # The variables that a debugger should see.
    variables: Any


class _Pending(NamedTuple):
    request: Request
    trace: _reports.Trace
    # What must live as long as the compiled call does.
    kept: list[object]


# By thread. A worker has no `threading.local`, since its state goes with each return to compiled code.
_pending: dict[int, _Pending] = {}
_parts: dict[int, list[np.ndarray[Any, Any]]] = {}
_handled: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()


def handle_of(value: object) -> int:
    """A number for an object, which is good while something else keeps that alive."""
    _handled[id(value)] = value
    return id(value)


def object_for(handle: int) -> Any:
    return _handled[handle]


def prepare(request: Request, trace: _reports.Trace, kept: list[object]) -> None:
    _pending[threading.get_ident()] = _Pending(request, trace, kept)


@ctypes.CFUNCTYPE(ctypes.c_int64)  # type: ignore[untyped-decorator]
def run() -> int:
    """Gives 1 if the call has raised, and compiled code then raises that as it does an interruption."""
    try:
        request, trace, kept = _pending.pop(threading.get_ident())
        parts = list(_flattened(_call_at(request, trace), request.result, kept))
        if parts:
            _parts[threading.get_ident()] = parts[::-1]
    except BaseException as error:
        _reports.hold_interruption(error.with_traceback(_users_part(error)))
        return 1
    return 0


@ctypes.CFUNCTYPE(None, ctypes.c_void_p)  # type: ignore[untyped-decorator]
def take(address: int) -> None:
    parts = _parts[threading.get_ident()]
    part = parts.pop()
    if not parts:
        del _parts[threading.get_ident()]
    if part.size:
        ctypes.memmove(address, part.ctypes.data, part.nbytes)


def _users_part(error: BaseException) -> Any:
    """Compiled code adds the frames for its own lines."""
    step = error.__traceback__
    while step is not None and (
        step.tb_frame.f_globals is globals() or "_anyjit_call" in step.tb_frame.f_locals
    ):
        step = step.tb_next
    return step


def _call_at(request: Request, trace: _reports.Trace) -> Any:
    """Makes the call under a frame for each compiled function, so that logs and warnings name the user's
    line.
    """
    function, args, keywords = request.function, request.args, dict(request.keywords or {})
    if function is warnings.warn:
        level = keywords.pop("stacklevel", args[2] if len(args) > 2 else 1)
        args, keywords["stacklevel"] = args[:2], level + _OWN_FRAMES * (level > len(trace))
    call: Callable[[], Any] = functools.partial(function, *args, **keywords)
    frames: list[dict[str, Any]] = []
    for own, line in trace:
        frames.append(
            {**(request.variables or {}), "_anyjit_call": call} if not frames else {"_anyjit_call": call}
        )
        owner: Any = getattr(own, "py_func", own)
        call = functools.partial(exec, _reports.code_at(_CALL, own, line), owner.__globals__, frames[-1])
    result = _core.call_with_state_shown(call) if _may_run_users_code(request) else call()
    return frames[0]["_anyjit_result"] if frames else result


def _may_run_users_code(request: Request) -> bool:
    """`objmode` decides for itself, and the library's other functions use only their arguments."""
    function, args = request.function, request.args
    package = str(getattr(function, "__module__", None)).partition(".")[0]
    if package == "time" or getattr(function, "__name__", None) == "run_block":
        return False
    owner: Any = getattr(function, "__self__", args[0] if args else None)
    level = _LEVELS.get(getattr(function, "__name__", "")) if package == "logging" else None
    if level is not None and hasattr(owner, "isEnabledFor") and not owner.isEnabledFor(level):
        return False
    is_method = isinstance(function, types.MethodDescriptorType)
    used = [*args, *dict(request.keywords or {}).values()]
    return _reach.reached_from(used if package == "anyjit" or is_method else [function, *used]) is None


def _flattened(value: Any, kind: Kind, kept: list[object]) -> Iterator[np.ndarray[Any, Any]]:
    match kind:
        case ("number", dtype, _):
            if not isinstance(value, int | float | complex | np.number | np.bool_):
                raise TypeError(f"Python gave a {type(value).__name__} where compiled code expects {dtype}")
            yield np.array(operator.index(value) if dtype.kind in "iu" else value, dtype)  # type: ignore[arg-type]
        case ("array", dtype, rank):
            if not isinstance(value, np.ndarray) or (value.dtype, value.ndim) != (dtype, rank):
                given = (
                    f"{value.ndim}-d {value.dtype} array"
                    if isinstance(value, np.ndarray)
                    else type(value).__name__
                )
                raise TypeError(f"Python gave a {given} where compiled code expects a {rank}-d {dtype} array")
            yield np.array([*value.shape, value.flags.writeable], np.int64)
            yield np.asarray(value, order="C")
        case ("text",):
            codes = np.frombuffer(str.encode(value, "utf-32-le", "surrogatepass"), np.uint32)
            yield from (np.array([len(codes), True], np.int64), codes)
        case ("tuple", kinds):
            for item, own in zip(value, kinds, strict=True):
                yield from _flattened(item, own, kept)
        case ("list" | "dict", *kinds):
            yield np.array(len(value), np.int64)
            for items in zip(value) if len(kinds) == 1 else value.items():
                yield from _flattened(items, ("tuple", kinds), kept)
        case ("handle",):
            kept.append(value)
            yield np.array(handle_of(value), np.int64)
