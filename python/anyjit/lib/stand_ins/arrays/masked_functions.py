"""Arithmetic and reductions on masked arrays, and `np.ma`'s functions. The hidden data are NumPy's too."""

import operator

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.alternatives import one_of
from anyjit.lib.numpy_versions import FILL_VALUE_FOLLOWS_DTYPE
from anyjit.lib.operands import INT32, UINT64, highest, is_array, kind, lowest
from anyjit.lib.stand_ins.arrays import rules
from anyjit.lib.stand_ins.arrays.masked import (
    Masked,
    data_of,
    fill_for,
    is_masked,
    mask_of,
    rearranged,
    result_of,
)
from anyjit.lib.stand_ins.arrays.rules import name_of, named, rule
from anyjit.lib.table import at_compile_time, override

FAMILY = "masked"

_TINY = np.finfo(float).tiny


def _cannot_divide(a, b):
    return np.absolute(a) * _TINY >= np.absolute(b)


# By a ufunc's name, where it is not defined, and what the data then hold.
_DOMAINS = {
    "sqrt": (lambda x: x < 0.0, 0.0),
    **dict.fromkeys(("log", "log2", "log10"), (lambda x: x <= 0.0, 1.0)),
    "tan": (lambda x: np.absolute(np.cos(x)) < 1e-35, 0.0),
    **dict.fromkeys(("arcsin", "arccos"), (lambda x: (x > 1.0) | (x < -1.0), 0.0)),
    "arccosh": (lambda x: x < 1.0, 1.0),
    "arctanh": (lambda x: (x > 1 - 1e-15) | (x < 1e-15 - 1), 0.0),
    **dict.fromkeys(("divide", "floor_divide", "remainder", "fmod"), (_cannot_divide, 1)),
}


@at_compile_time
def _domain_of(ufunc):
    return _DOMAINS.get(ufunc.__name__)


def _first(*operands):
    """The masked array from which a result takes its fill value."""
    return [x for x in operands if is_masked(x)][0]  # noqa: RUF015


def _masks(*operands):
    """Those that are there, or may be."""
    return [x for x in operands if is_masked(x) and x.raw_mask is not None]


def _union(shape, *operands):
    mask = np.zeros(shape, bool)
    for x in _masks(*operands):
        mask = mask | x.raw_mask
    return mask


def _has_mask(*operands):
    has_mask = False
    for x in _masks(*operands):
        has_mask |= x.has_mask
    return has_mask


def _arrays(a, b):
    """`np.ma`'s own operations make arrays of Python's numbers, which are then not weak."""
    return np.asarray(data_of(a)), np.asarray(data_of(b))


@rule(FAMILY, named("add sub mul", operator))
def _arithmetic(function, a, b):
    x, y = _arrays(a, b)
    result = rules.ufunc_of(function)(x, y)
    fill = fill_for(_first(a, b), result.dtype)
    if not _masks(a, b):
        return result_of(result, None, False, fill)
    mask = _union(result.shape, a, b)
    return result_of(np.where(mask, x.astype(result.dtype), result)[()], mask, _has_mask(a, b), fill)


@rule(FAMILY, named("truediv floordiv", operator))
def _divide(function, a, b):
    x, y = _arrays(a, b)
    result = rules.ufunc_of(function)(x, y)
    mask = ~np.isfinite(result) | _union(result.shape, a, b) | _cannot_divide(x, y)
    # NumPy adds the hidden numerators to zeros, so one that is not finite spoils even what is not hidden.
    data = np.where(mask, result.dtype.type(0), result) + (mask * x).astype(result.dtype)
    return result_of(data, mask, True, fill_for(_first(a, b), result.dtype))


@rule(FAMILY, [operator.pow])
def _power(_, a, b):
    x, y = _arrays(a, b)
    hidden = _union(np.broadcast_shapes(x.shape, y.shape), a, b)
    result = np.where(hidden, x, np.power(x, y))
    fill = fill_for(a, result.dtype) if is_masked(a) else None
    is_invalid = ~np.isfinite(result)
    data = np.where(is_invalid, p.cast(Masked(result, None, False, fill).fill_value, result.dtype), result)
    mask = hidden | is_invalid
    return result_of(data[()], mask, bool(mask.any()), fill)


@rule(FAMILY, named("eq ne lt le gt ge", operator))
def _compare(function, a, b):
    x, y = _arrays(a, b)
    result, fill = function(x, y), _first(a, b).raw_fill
    fill = None if fill is None else np.bool_(fill)
    if not _masks(a, b):
        return result_of(result, None, False, fill)
    mask = _union(result.shape, a, b)
    if function in (operator.eq, operator.ne):
        result = np.where(mask, function(mask_of(a), mask_of(b)), result)[()]
    return result_of(result, mask, bool(mask.any()), fill)


@rule(FAMILY, [rules.ANY_UFUNC, *named("neg pos abs invert mod and_ or_ xor lshift rshift", operator)])
def _apply_ufunc(function, *args):
    ufunc = rules.ufunc_of(function)
    if ufunc.__class__ is not np.ufunc or ufunc.nout > 1 or len(args) != ufunc.nin:
        p.refuse(f"{ufunc} cannot take a masked array in this way", "pass its .filled(...) or its .data")
    inputs = [data_of(x) for x in args]
    result, domain = ufunc(*inputs), _domain_of(ufunc)
    mask = _union(result.shape, *args)
    if domain is not None:
        # NumPy counts what is hidden as outside the domain, but for a division.
        is_outside = domain[0](*inputs) | (mask if len(args) == 1 else False)
        result, mask = np.where(is_outside, result.dtype.type(domain[1]), result)[()], mask | is_outside
    return result_of(result, mask, len(args) == 1 or bool(mask.any()), fill_for(_first(*args), result.dtype))


@rule(FAMILY, [operator.getitem])
def _get_item(_, a, index):
    return a[
        tuple([data_of(x) if is_masked(x) else x for x in (index if type(index) is tuple else (index,))])
    ]


@rule(FAMILY, [np.shape, np.ndim, np.size])
def _measure(function, a, *args, **named):
    return function(a.raw, *args, **named)


@rule(
    FAMILY, [*named("reshape transpose swapaxes squeeze ravel repeat"), np.ndarray.flatten, np.ndarray.copy]
)
def _rearrange(function, a, *args, **named):
    if "order" in named or (args and function in (np.ravel, np.ndarray.ravel, np.ndarray.flatten)):
        p.refuse("`order` is not supported for a masked array", "leave it out")
    return rearranged(a, lambda x: function(x, *args, **named))


def _visible(a, otherwise):
    return a.raw if a.raw_mask is None else np.where(a.raw_mask, p.cast(otherwise, a.dtype), a.raw)


def _reduced(a, data, axis, keepdims):
    mask = None if a.raw_mask is None else a.raw_mask.all(axis, keepdims=keepdims) & a.has_mask
    return result_of(data, mask, a.has_mask, None)


@rule(FAMILY, named("sum prod any all"))
def _reduce(function, a, axis=None, *, keepdims=False):
    identity = name_of(function) in ("prod", "all")
    return _reduced(a, function(_visible(a, identity), axis, keepdims=keepdims), axis, keepdims)


@rule(FAMILY, named("min max amin amax argmin argmax"))
def _extreme(function, a, axis=None, *, keepdims=False):
    is_least = name_of(function).endswith("min")
    found = function(_visible(a, highest(a.dtype) if is_least else lowest(a.dtype)), axis, keepdims=keepdims)
    if name_of(function).startswith("arg"):
        return found
    result = _reduced(a, found, axis, keepdims)
    if not is_masked(result) or a.raw_mask is None:
        return result
    return Masked(
        np.where(result.raw_mask, p.cast(result.fill_value, a.dtype), found),
        result.raw_mask,
        a.has_mask,
        None,
    )


@rule(FAMILY, named("cumsum"))
def _running_totals(_, a, axis=None):
    totals = _visible(a, 0).cumsum(axis)
    return result_of(
        totals, None if a.raw_mask is None else a.raw_mask.reshape(totals.shape).copy(), a.has_mask, None
    )


def _mean(a, axis, keepdims):
    values = _visible(a, 0)
    totals = values.sum(axis, np.float64 if kind(values) in "biu" else None, keepdims=keepdims)
    counts = (~a.raw_mask).sum(axis, keepdims=keepdims)
    if not is_array(totals):
        return result_of(totals / counts, counts == 0, True, None)
    return _divide(
        operator.truediv, _arithmetic(operator.mul, _reduced(a, totals, axis, keepdims), 1.0), counts
    )


def _variance(a, axis, keepdims, ddof=0):
    mean = _mean(a, axis, True)
    deviations = _arithmetic(operator.sub, a, mean)
    sizes = _visible(deviations, 0)
    totals = (np.absolute(sizes) ** 2).sum(axis, keepdims=keepdims)
    counts = (~a.raw_mask).sum(axis, keepdims=keepdims) - ddof
    if not is_array(totals):
        variance = totals / counts
        return result_of(variance, ~np.isfinite(variance) | mean.raw_mask.all(), True, None)
    mask = a.raw_mask.all(axis, keepdims=keepdims) | (counts <= 0)
    data = _divide(operator.truediv, _reduced(deviations, totals, axis, keepdims), counts).raw
    return Masked(data, mask, bool(mask.any()), fill_for(a, data.dtype))


@rule(FAMILY, named("mean var std"))
def _moment(function, a, axis=None, *, keepdims=False, **named):
    name = name_of(function)
    if name == "std":
        variance = _moment(np.var, a, axis, keepdims=keepdims, **named)
        data = np.asarray(data_of(variance))
        mask = mask_of(variance) | ~np.isfinite(data)
        return result_of(np.where(mask, data, np.sqrt(data))[()], mask, True, fill_for(a, data.dtype))
    if a.raw_mask is None:
        data = function(a.raw, axis, keepdims=keepdims, **named)
        return result_of(data, None, False, fill_for(a, data.dtype))
    if not a.has_mask and a.dtype in (np.float32, np.complex64):
        raise ValueError("the type of this result depends on whether anything is masked; use float64")
    return _mean(a, axis, keepdims, **named) if name == "mean" else _variance(a, axis, keepdims, **named)


def _can_truncate(x, dtype):
    """Whether NumPy's cast of a float is valid. A narrow integer goes by way of an int32 or an int64."""
    limit = 2.0**31 if p.result_type(dtype, INT32) == INT32 else 2.0**63
    return (x >= -limit) & (x < (2 * limit if dtype == UINT64 else limit))


@rule(FAMILY, [np.ndarray.astype])
def _as_dtype(_, a, dtype):
    dtype = p.as_dtype(dtype)
    data, mask = a.raw.astype(dtype), None if a.raw_mask is None else a.raw_mask.copy()

    def with_fill(fill):
        return Masked(data, mask, a.has_mask, None if fill is None else p.cast(fill, dtype))

    if (
        FILL_VALUE_FOLLOWS_DTYPE
        and a.raw_fill is not None
        and kind(a.raw_fill) in "fc"
        and dtype.kind in "iu"
    ):
        is_valid = _can_truncate(a.raw_fill.real, dtype)
        return one_of(is_valid, lambda: with_fill(a.raw_fill), lambda: with_fill(None))
    return with_fill(a.raw_fill)


@override(np.ma.getmaskarray)
def get_mask_array(arr):
    return mask_of(arr)


@override(np.ma.getdata)
def get_data(a):
    return a.data if is_masked(a) else np.asarray(a)


@override(np.ma.filled)
def filled(a, fill_value=None):
    return a.filled(fill_value) if is_masked(a) else np.asarray(a)


@override(np.ma.is_masked)
def hides_any(x):
    return is_masked(x) and x.raw_mask is not None and bool(x.raw_mask.any())


@override(np.ma.array, np.ma.MaskedArray)
def make(data, *, mask=None, fill_value=None):
    if is_masked(data) or is_masked(mask):
        p.refuse("this takes plain arrays in compiled code", "use np.ma.masked_where")
    data = np.asarray(data)[...]
    fill = None if fill_value is None else p.stored(fill_value, data.dtype)
    if mask is None:
        return Masked(data, None, False, fill)
    if p.is_instance(mask, np.bool_):
        p.refuse("a mask cannot be one of NumPy's booleans, such as nomask", "pass an array, or leave it out")
    given = np.asarray(mask, bool)
    if given.size != data.size and given.size != 1:
        raise np.ma.MaskError(
            f"Mask and data not compatible: data size is {data.size}, mask size is {given.size}."
        )
    whole = given.reshape(data.shape) if given.size == data.size else np.full(data.shape, given.ravel()[0])
    return Masked(data, whole, True, fill)


@override(np.ma.masked_where)
def masked_where(condition, a):
    hidden = np.asarray(_visible(condition, True) if is_masked(condition) else condition, bool)
    data = np.array(data_of(a))
    if hidden.ndim and hidden.shape != data.shape:
        raise IndexError(
            f"Inconsistent shape between the condition and the input (got {hidden.shape} and {data.shape})"
        )
    mask = _union(data.shape, a) | hidden
    return Masked(data, mask, bool(mask.any()) or _has_mask(a), a.raw_fill if is_masked(a) else None)


@override(np.ma.masked_invalid)
def masked_invalid(a):
    result = masked_where(~np.isfinite(data_of(a)), a)
    return Masked(result.raw, result.raw_mask, True, result.raw_fill)


def _masking(compare):
    def masked_if(x, value):
        return masked_where(compare(*_arrays(x, value)), x)

    return masked_if


for _name in ("less", "less_equal", "greater", "greater_equal", "not_equal"):
    override(getattr(np.ma, f"masked_{_name}"))(_masking(getattr(np, _name)))


@override(np.ma.masked_equal)
def masked_equal(x, value):
    result = masked_where(np.equal(*_arrays(x, value)), x)
    return Masked(result.raw, result.raw_mask, result.has_mask, p.stored(value, result.dtype))
