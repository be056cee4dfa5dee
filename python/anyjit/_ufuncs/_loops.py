"""Running a ufunc from an image, which cannot hold code for every rank, layout and dtype of its operands.

As NumPy does, an image has one loop for each signature, over one outer axis. Where there is no llvmlite to
compile a call's own code, its operands are cast and broadcast here to fit that loop.
"""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from anyjit._calling._dispatcher import Dispatcher
from anyjit._ufuncs._protocol import PYTHON_NUMBERS, AnyUfunc, Loop
from anyjit.errors import ImageError, refusal

if TYPE_CHECKING:
    from anyjit._ufuncs._guvectorize import GeneralisedUfunc
    from anyjit._ufuncs._vectorize import Ufunc

Shape = tuple[int, ...]

_CATEGORIES = {"b": 0, "i": 1, "u": 1, "f": 2, "c": 3}


def sample_calls(ufunc: Any, loop: Loop) -> list[tuple[Dispatcher, tuple[object, ...]]]:
    """The kinds of call that an image has for a loop: the loop's own, and then the methods'."""
    if ufunc.signature is not None:
        operands = tuple(np.empty((2,) * (len(core) + 1), dtype) for core, dtype in zip(ufunc._cores, loop))
        return [(ufunc._apply, (ufunc, operands[: ufunc.nin], operands[ufunc.nin :], "same_kind"))]
    inputs = tuple(np.empty(2, dtype) for dtype in loop[: ufunc.nin])
    calls: dict[str, tuple[object, ...]] = {"apply": (inputs,)}
    if ufunc.nin == 2 and len(set(loop)) == 1:
        row, places = inputs[0], np.empty(2, np.intp)
        calls["reduce_rows"] = (np.empty((2, 2), loop[0]), None, None)
        calls["accumulate"] = (row, 0, None)
        calls["reduceat"] = (row, places, 0, None)
        calls["at"] = (row, (places,), row)
    return [(ufunc._driver_for(name), (ufunc, *args)) for name, args in calls.items()]


def apply(ufunc: Ufunc, inputs: tuple[Any, ...]) -> Any:
    """What the library's `apply` gives."""
    owner: Any = ufunc._origin or ufunc
    loop = ufunc._loops[0] if ufunc._is_forced else _loop_for(ufunc, inputs)
    shape = np.broadcast_shapes(*map(np.shape, inputs))
    flat = tuple(_flattened(x, dtype, shape, ()) for x, dtype in zip(inputs, loop))
    if not owner._loops or _loop_for(owner, flat) != loop:
        raise ImageError(f"no image has {owner.__name__} for that dtype, and llvmlite is not installed")
    result = owner._driver_for("apply")(owner, flat).reshape(shape)
    if not isinstance(result, np.ndarray):
        return result
    matrices = [x for x in inputs if np.ndim(x) > 1]
    if matrices and all(x.flags.fnc for x in matrices):
        return np.asfortranarray(result)
    return result[()] if result.ndim == 0 else result


def apply_into(ufunc: Ufunc, inputs: tuple[Any, ...], out: Any, where: Any) -> None:
    """What the library's `apply_into` does."""
    shape = np.broadcast_shapes(*map(np.shape, (*inputs, where, out)))
    if shape != out.shape:
        raise ValueError(
            f"non-broadcastable output operand with shape {out.shape} "
            f"doesn't match the broadcast shape {shape}"
        )
    if where is True:
        out[...] = apply(ufunc, inputs)
        return
    chosen = np.broadcast_to(np.asarray(where).astype(bool, casting="safe"), shape)
    picked = (x if type(x) in PYTHON_NUMBERS else np.broadcast_to(x, shape)[chosen] for x in inputs)
    out[chosen] = apply(ufunc, tuple(picked))


def apply_generalised(
    ufunc: GeneralisedUfunc, inputs: tuple[Any, ...], outs: tuple[Any, ...], casting: str
) -> tuple[Any, ...]:
    """What the library's `apply` gives for a generalised ufunc."""
    loop, operands = _loop_for(ufunc, inputs), (*inputs, *outs)
    outer_shapes, extents = {}, dict[str, int]()
    for at, (x, core) in enumerate(zip(operands, ufunc._cores)):
        if x is not None:
            if np.ndim(x) < len(core):
                raise ValueError(
                    f"{ufunc.__name__}: operand {at} has too few dimensions for the layout {ufunc.signature}"
                )
            outer_shapes[at] = np.shape(x)[: np.ndim(x) - len(core)]
            extents = dict(zip(core, np.shape(x)[len(outer_shapes[at]) :])) | extents
    outer = np.broadcast_shapes(*outer_shapes.values())
    written = [at for at in outer_shapes if at >= ufunc.nin or at in ufunc._writable]
    work = []
    for at, (x, core, dtype) in enumerate(zip(operands, ufunc._cores, loop)):
        if x is None:
            work.append(np.empty((math.prod(outer), *_extents_of(core, extents, ufunc)), dtype))
            continue
        if at in written and outer_shapes[at] != outer:
            raise ValueError(
                f"non-broadcastable output operand with shape {np.shape(x)} "
                f"doesn't match the broadcast shape {outer}"
            )
        if at >= ufunc.nin:
            ufunc._check_output(dtype, x, casting)
        work.append(_flattened(x, dtype, outer, np.shape(x)[len(outer_shapes[at]) :]))
    shaped = [each.reshape(outer + each.shape[1:]) for each in work]
    with storing_back(inputs, shaped):
        ufunc._apply(ufunc, tuple(work[: ufunc.nin]), tuple(work[ufunc.nin :]), "same_kind")
    for at in written:
        if at >= ufunc.nin:
            operands[at][...] = shaped[at]
    return tuple(made[()] if out is None else out for out, made in zip(outs, shaped[ufunc.nin :]))


@contextlib.contextmanager
def storing_back(inputs: Sequence[Any], copies: Sequence[Any]) -> Iterator[None]:
    """Gives the inputs the elements that a kernel changes in their copies, which may be cast or broadcast."""
    watched = [
        (given, copy, copy.copy())
        for given, copy in zip(inputs, copies)
        if isinstance(given, np.ndarray) and not np.may_share_memory(given, copy)
    ]
    yield
    for given, copy, before in watched:
        changed = (copy != before) & ((copy == copy) | (before == before))
        if changed.any():
            if not given.flags.writeable:
                raise ValueError("assignment destination is read-only")
            target = np.lib.stride_tricks.as_strided(
                given, copy.shape, np.broadcast_to(given, copy.shape).strides
            )
            target[changed] = copy[changed]


def _extents_of(core: tuple[str, ...], extents: dict[str, int], ufunc: AnyUfunc) -> Shape:
    for name in core:
        if name not in extents:
            raise ValueError(
                f"{ufunc.__name__}: the core dimension {name} is in no input, so pass the output"
            )
    return tuple(extents[name] for name in core)


def _flattened(x: Any, dtype: np.dtype[Any], outer: Shape, core: Shape) -> Any:
    """An operand as a contiguous array with one outer axis. One on a device stays there."""
    if hasattr(x, "to_host"):
        if (x.dtype, x.shape) != (dtype, outer + core):
            raise ImageError("casting or broadcasting a DeviceArray needs llvmlite, which is not installed")
        return x.ravel().reshape(math.prod(outer), *core)
    whole = np.asarray(x, dtype)
    if whole.shape != outer + core:
        whole = np.broadcast_to(whole, outer + core)
    return np.require(whole, requirements=["C", "W"]).reshape(math.prod(outer), *core)


def _loop_for(ufunc: AnyUfunc, inputs: tuple[Any, ...]) -> Loop:
    """The choice that `lib/api/loop_choice.py` makes in compiled code."""
    dtypes = [np.dtype(type(x)) if type(x) in PYTHON_NUMBERS else x.dtype for x in inputs]
    are_python = [type(x) in PYTHON_NUMBERS for x in inputs]
    categories = [_CATEGORIES.get(dtype.kind, len(_CATEGORIES)) for dtype in dtypes]
    python = max((own for own, is_python in zip(categories, are_python) if is_python), default=-1)
    numpy = max((own for own, is_python in zip(categories, are_python) if not is_python), default=-1)

    def fits(at: int, wanted: np.dtype[Any], is_weak: bool) -> bool:
        if is_weak and are_python[at]:
            return categories[at] <= _CATEGORIES[wanted.kind]
        return np.can_cast(dtypes[at], wanted)

    for is_weak in (python <= numpy, True):
        for loop in ufunc._loops:
            if all(fits(at, loop[at], is_weak) for at in range(len(inputs))):
                return loop
    raise refusal(
        f"ufunc '{ufunc.__name__}' not supported for the input types, and the inputs could not be safely "
        "coerced to any supported types",
        "add a signature, or convert the inputs with astype",
    )
