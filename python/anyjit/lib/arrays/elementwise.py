"""Applying a function of numbers to whole arrays, as ufuncs do."""

import numpy as np

from anyjit import lib
from anyjit._compiler import _objects
from anyjit.lib import primitives as p
from anyjit.lib.arrays.ordering import generated, order_of
from anyjit.lib.numpy_versions import WHERE_CHECKS_INTEGERS
from anyjit.lib.operands import can_cast_same_kind, fitted, is_array, kind, operand, shape_of
from anyjit.lib.table import at_compile_time, override


def map_elements(function, *operands):
    """`function` of the elements of broadcast operands. With no array among them, it gives a number."""
    operands = tuple([operand(x) for x in operands])
    arrays = [x for x in operands if is_array(x)]
    if not arrays:
        return function(*operands)
    shape = p.broadcast_shapes(*[shape_of(x) for x in operands])
    return generated(
        shape, lambda i: function(*[p.element(x, i) for x in operands]), order_of(arrays, len(shape))
    )


def apply_ufunc(ufunc, *args, out=None, where=True, dtype=None, casting="same_kind"):
    """What the compiler calls for a ufunc, unless all that it is given are its inputs, as numbers."""
    if (
        len(args) < ufunc.nin
        and hasattr(ufunc, "_defaults")
        and len(ufunc._defaults) >= ufunc.nin - len(args)
    ):
        args += ufunc._defaults[len(args) - ufunc.nin :]
        if out is None and where is True and dtype is None:
            return ufunc(*args)
    if not ufunc.nin <= len(args) <= ufunc.nin + ufunc.nout:
        p.refuse(
            f"{ufunc} takes {ufunc.nin} inputs, but got {len(args)} arguments",
            "pass each input, and any output as `out`",
        )
    inputs = tuple([operand(x) for x in args[: ufunc.nin]])
    outs = args[ufunc.nin :] or (out if isinstance(out, tuple) else (out,) * ufunc.nout)
    if casting not in ("same_kind", "unsafe"):
        p.refuse(f"casting={casting} is not supported", 'use "same_kind" or "unsafe"')
    if where is not True and is_array(operand(where)) and kind(operand(where)) != "b":
        p.refuse(f"`where` must hold booleans, not {operand(where).dtype}", "compare it with 0")
    # For a single exponent of 0.5 NumPy takes a square root, which differs at -0.0 and -inf.
    takes_root = ufunc is np.power and _takes_root(*inputs)
    if takes_root and p.is_python(inputs[1]) and p.is_constant(inputs[1]):
        return apply_ufunc(np.sqrt, inputs[0], out=outs, where=where, dtype=dtype, casting=casting)

    if ufunc.nout > 1 and (whole := _scipy_loop(ufunc)) is not None:
        if any(target is not None for target in outs) or where is not True or dtype is not None:
            p.refuse(f"in compiled code {ufunc} takes only its inputs", "assign its results")
        return whole[0](whole[1], *inputs)

    def output(at):
        def element(*xs):
            result = ufunc(*_prepared(ufunc, xs, dtype, casting))
            first = result[0] if ufunc.nout > 1 else result
            if dtype is not None and p.result_type(first) != p.as_dtype(dtype):
                p.refuse(f"{ufunc} has no loop that gives {p.as_dtype(dtype)}", "convert with astype")
            if takes_root:
                edge = p.cast(p.select(xs[0] == 0, xs[0], np.nan), result.dtype)
                result = p.select((xs[1] == 0.5) & ((xs[0] == 0) | (xs[0] == -np.inf)), edge, result)
            return result[at] if ufunc.nout > 1 else result

        target = outs[at] if at < len(outs) else None
        if target is None:
            return map_elements(element, *inputs)
        return store_output(target, ufunc, element, inputs, where, casting)

    if ufunc.nout > 1 and any(target is not None for target in outs):
        inputs = tuple([x.copy() if is_array(x) else x for x in inputs])
    return (output(0), output(1)) if ufunc.nout > 1 else output(0)


def _takes_root(base, exponent):
    if not (is_array(base) and kind(base) == "f" and _may_be_half(exponent)):
        return False
    samples = _prepared(np.power, (p.cast(1, base.dtype), exponent), None, "unsafe")
    return not p.is_overridden(np.power, *samples)


def _may_be_half(exponent):
    return (
        not is_array(exponent) and kind(exponent) == "f" and (not p.is_constant(exponent) or exponent == 0.5)
    )


@at_compile_time
def _is_another_packages(ufunc):
    return getattr(np, ufunc.__name__, None) is not ufunc


@at_compile_time
def _scipy_loop(ufunc):
    """For one of SciPy's, the function that gives all its outputs in one pass, and the name for that."""
    if not _objects.name_of(ufunc).startswith("scipy."):
        return None
    return lib.module("scipy.entry_points").call_for_arrays, ufunc.__name__


def _prepared(ufunc, xs, dtype, casting):
    """The elements as a scalar override should see them: Python's numbers take the arrays' float type."""
    if ufunc is np.ldexp or (dtype is None and ufunc.__class__ is not np.ufunc):
        return xs if dtype is None else (p.cast(xs[0], p.as_dtype(dtype)), xs[1])
    if dtype is not None and not (p.as_dtype(dtype).kind == "b" and kind(ufunc(*xs)) == "b"):
        dtype = p.as_dtype(dtype)
        for x in xs:
            _check_cast(
                p.result_type(x, dtype) if p.is_python(x) else x.dtype, dtype, ufunc, "input", casting
            )
        return [p.convert(x, dtype) for x in xs]
    common = p.result_type(*xs)
    if common.kind == "f" and any(isinstance(x, int) for x in xs) and _is_another_packages(ufunc):
        # Some of SciPy's have a loop for an integer beside a float.
        return xs
    return [p.cast(x, common) if p.is_python(x) and common.kind == "f" else x for x in xs]


def _check_cast(source, target, ufunc, what, casting):
    if casting != "unsafe" and not can_cast_same_kind(source, target):
        p.refuse(
            f"cannot cast the {what} of {ufunc} from {source} to {target} with the rule 'same_kind'",
            "convert with astype, or assign the result to a new array",
        )


def store_output(out, ufunc, element, inputs, where, casting):
    if not is_array(out):
        p.refuse(f"`out` must be an array, not {p.describe(out)}", "pass an array")
    p.check_writable(out, "output array is read-only")
    mask = operand(where)
    operands = inputs + ((mask,) if is_array(mask) else ())
    shape = p.broadcast_shapes(*[shape_of(x) for x in operands], out.shape)
    if shape != out.shape:
        raise ValueError(
            f"non-broadcastable output operand with shape {out.shape:shape} "
            f"doesn't match the broadcast shape {shape:shape}"
        )
    result = map_elements(element, *inputs)
    _check_cast(p.result_type(result), out.dtype, ufunc, "output", casting)
    p.assign(out, lambda i: p.element(result, i), lambda i: p.element(mask, i))
    return out


@override(np.where)
def where(condition, x=None, y=None, /):
    if x is None and y is None:
        return np.nonzero(condition)
    x, y = operand(x), operand(y)
    dtype = p.result_type(x, y)
    if WHERE_CHECKS_INTEGERS:
        x, y = fitted(x, dtype), fitted(y, dtype)
    chosen = map_elements(lambda c, a, b: p.select(c, p.cast(a, dtype), p.cast(b, dtype)), condition, x, y)
    return np.asarray(chosen)
