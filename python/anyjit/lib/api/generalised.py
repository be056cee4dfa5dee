"""The generalised ufuncs that `guvectorize` makes: core dimensions, broadcasting, and the outer loop."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.api.loop_choice import loop_for
from anyjit.lib.arrays.creation import dense_copy
from anyjit.lib.operands import can_cast_same_kind, is_array, is_number, kind, shape_of


def entry_for(ufunc):
    def call(*args, out=None):
        if not ufunc.nin <= len(args) <= ufunc.nargs:
            p.refuse(
                f"{ufunc.__name__} takes {ufunc.nin} inputs and {ufunc.nout} outputs",
                "pass every input, and then all the outputs or none",
            )
        outs = args[ufunc.nin :] if out is None else out if isinstance(out, tuple) else (out,)
        results = ufunc._apply(
            ufunc, args[: ufunc.nin], outs + (None,) * (ufunc.nout - len(outs)), "same_kind"
        )
        return None if not results else results[0] if len(results) == 1 else results

    return call


def apply(ufunc, inputs, outs, casting):
    """The outputs, as a tuple. Those that are given as `None` are made."""
    inputs = tuple([x if is_number(x) else np.asarray(x) for x in inputs])
    operands, cores = inputs + outs, ufunc._cores
    loop = loop_for(ufunc, ufunc._loops, inputs) if ufunc._loops else _own_loop(ufunc, operands)
    given = [at for at in range(len(operands)) if operands[at] is not None]
    _check_ranks(ufunc, operands, given)
    outer = p.broadcast_shapes(*[_outer_shape(operands[at], cores[at]) for at in given])
    _check_core_extents(ufunc, operands, given)

    def is_cast_input(at):
        return at < len(inputs) and is_array(inputs[at]) and inputs[at].dtype != loop[at]

    # What the kernel has stored to a cast input shows against these copies, which no other thread can change.
    originals = tuple([dense_copy(x, x.dtype) if is_cast_input(at) else x for at, x in enumerate(operands)])

    def prepared(at):
        x = operands[at]
        if x is None:
            return p.alloc(
                outer + tuple([_extent(ufunc, operands, given, name) for name in cores[at]]), loop[at]
            )
        if at >= len(inputs):
            _check_output(ufunc, x, cores[at], outer, loop[at], casting)
        if is_number(x):
            return np.asarray(p.convert(x, loop[at])) if ufunc._boxed[at] else p.convert(x, loop[at])
        if x.dtype == loop[at]:
            return x
        converted = originals[at].astype(loop[at])
        return converted if p.is_writable(x) else p.read_only(converted)

    work = tuple([prepared(at) for at in range(len(operands))])

    def step(index):
        ufunc._kernel(*[_part(x, core, boxed, index) for x, core, boxed in zip(work, cores, ufunc._boxed)])

    if outer:
        p.each(outer, step)
    else:
        step(())
    for at in given:
        if is_cast_input(at):
            _store_changes(inputs[at], originals[at], work[at])
        elif at >= len(inputs) and operands[at].dtype != loop[at]:
            operands[at][...] = work[at]
    return tuple([_result(out, made) for out, made in zip(outs, work[len(inputs) :])])


def _store_changes(target, original, converted):
    def is_changed(index):
        old, new = p.cast(p.read(original, index), converted.dtype), p.read(converted, index)
        return _differs(old.real, new.real) | _differs(old.imag, new.imag)

    if p.is_writable(target):
        p.assign(target, lambda index: p.read(converted, index), is_changed)


def _differs(old, new):
    if kind(old) != "f":
        return old != new
    bits = np.dtype(np.int64 if old.dtype.itemsize == 8 else np.int32)
    return p.bitcast(old, bits) != p.bitcast(new, bits)


def _check_ranks(ufunc, operands, given):
    for at in given:
        if len(shape_of(operands[at])) < len(ufunc._cores[at]):
            raise ValueError(
                f"{ufunc.__name__}: operand {at} has too few dimensions for the layout {ufunc.signature}"
            )


def _extent(ufunc, operands, given, name):
    """A core dimension's length, in the first of the given operands that has it."""
    for at in given:
        core = ufunc._cores[at]
        if name in core:
            return operands[at].shape[core.index(name) - len(core)]
    raise ValueError(f"{ufunc.__name__}: the core dimension {name} is in no input, so pass the output")


def _check_core_extents(ufunc, operands, given):
    for at in given:
        core = ufunc._cores[at]
        for axis, name in enumerate(core):
            own, expected = operands[at].shape[axis - len(core)], _extent(ufunc, operands, given, name)
            if own != expected:
                raise ValueError(
                    f"{ufunc.__name__}: operand {at} has a mismatch in its core dimension {axis}, with "
                    f"gufunc signature {ufunc.signature} (size {own} is different from {expected})"
                )


def _own_loop(ufunc, operands):
    if any(x is None for x in operands):
        p.refuse(f"{ufunc.__name__} has no signatures to give its outputs' types", "pass the outputs too")
    return tuple([p.result_type(x) for x in operands])


def _outer_shape(x, core):
    return shape_of(x)[: len(shape_of(x)) - len(core)]


def _check_output(ufunc, out, core, outer, dtype, casting):
    if not is_array(out):
        p.refuse(f"an output must be an array, not {p.describe(out)}", "pass an array")
    if casting != "unsafe" and not can_cast_same_kind(dtype, out.dtype):
        p.refuse(
            f"cannot cast the output of {ufunc.__name__} from {dtype} to {out.dtype} as 'same_kind'",
            "pass an output of that type",
        )
    p.check_writable(out, "output array is read-only")
    if _outer_shape(out, core) != outer:
        raise ValueError(
            f"non-broadcastable output operand with shape {out.shape:shape} "
            f"doesn't match the broadcast shape {outer:shape}"
        )


def _part(x, core, is_boxed, index):
    """What the kernel gets of an operand at one place in the outer loop."""
    if is_number(x):
        return x
    shape = _outer_shape(x, core)
    place = tuple(
        [p.select(extent == 1, 0, at) for extent, at in zip(shape, index[len(index) - len(shape) :])]
    )
    return x[place + (...,)] if core else x[place + (None,)] if is_boxed else p.read(x, place)


def _result(out, made):
    return out if out is not None else made if made.ndim else p.read(made, ())
