"""NumPy's ufuncs and functions on encoded arrays."""

import math
import operator

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.arrays.elementwise import map_elements, store_output
from anyjit.lib.operands import FLOAT64, is_array, is_number
from anyjit.lib.stand_ins.arrays import codecs, rules, times
from anyjit.lib.stand_ins.arrays.encoded import (
    Encoded,
    as_codec,
    as_operand,
    codec_of,
    decode,
    each,
    encode,
    is_encoded,
    native,
    plain_index,
    type_of,
    wrap,
)
from anyjit.lib.stand_ins.arrays.halves import from_half
from anyjit.lib.stand_ins.arrays.rules import argument, name_of, named, refuse_outputs, rule

FAMILY = "encoded"

# These only move elements about, and keep the dtype with its byte order.
_REARRANGING = """ascontiguousarray asfortranarray atleast_1d atleast_2d atleast_3d broadcast_to copy delete
    diagonal expand_dims flatten flip fliplr flipud moveaxis ravel repeat reshape roll rot90 squeeze swapaxes
    take take_along_axis tile transpose"""
# These give positions or truths, so any floats that are equal will do.
_SEARCHING = """all any argpartition argwhere array_equal count_nonzero digitize flatnonzero isin item
    nanargmax nanargmin nonzero tolist"""
# NumPy computes these of `float16` in `float32`, and rounds once.
_ROUNDED = "median nanmax nanmin nansum prod ptp trace"
# These do not store to their arguments, and give new arrays in this machine's byte order.
_COMPUTING = """allclose average bincount convolve corrcoef correlate cov cross cumprod histogram interp
    isclose kron nanmean nanmedian nanpercentile nanquantile nanstd nanvar outer percentile quantile tensordot
    trapezoid unwrap"""


def _refuse(function, x):
    way_out = "astype(np.int64)" if x.codec.is_time else "astype(np.float32)"
    p.refuse(f"{name_of(function)} is not supported for {x.codec.name}", f"convert it with {way_out}")


def _called(function, convert, args, named):
    """A call with each encoded argument converted."""
    refuse_outputs(named)
    for name in p.keys(named):
        named = {**named, name: convert(named[name])}
    return function(*[convert(x) for x in args], **named)


@rule(FAMILY, [rules.ANY_UFUNC, *rules.OPERATORS])
def apply_ufunc(function, *args, out=None, casting="same_kind"):
    ufunc = rules.ufunc_of(function)
    inputs = [native(as_operand(x)) for x in args[: ufunc.nin]]
    out = args[ufunc.nin] if len(args) > ufunc.nin else out[0] if type(out) is tuple else out
    if len(args) > ufunc.nin + 1 or (ufunc.nout > 1 and out is not None):
        p.refuse(f"{ufunc} cannot take these outputs", "assign its results to slices")
    is_plain = not any([is_encoded(x) for x in inputs])  # noqa: C419
    result = function(*inputs) if is_plain else _through_loop(ufunc, inputs)
    return result if out is None else _stored(result, out, ufunc, casting)


def _through_loop(ufunc, inputs):
    if ufunc.__class__ is not np.ufunc or ufunc.nout > 1 or ufunc in (np.nextafter, np.spacing):
        _refuse(ufunc, [x for x in inputs if is_encoded(x)][0])  # noqa: RUF015
    loop = codecs.loop_of(ufunc, *[type_of(x) for x in inputs])
    raws = [encode(x, codec) for x, codec in zip(inputs, loop)]
    if not any([codec.is_time for codec in loop]):  # noqa: C419
        result = ufunc(*[each(from_half, raw) if codec.is_half else raw for raw, codec in zip(raws, loop)])
        return wrap(encode(result, loop[-1]), loop[-1]) if loop[-1].is_half else result
    kernel = times.kernel_of(ufunc, *loop[:-1])
    if kernel is None:
        _refuse(ufunc, Encoded(raws[0], loop[0]))
    return wrap(map_elements(kernel, *raws), loop[-1])


def _stored(result, out, ufunc, casting):
    if not codecs.can_cast(codec_of(result), codec_of(out), casting):
        p.refuse(
            f"cannot cast the output of {ufunc} from {codec_of(result).name} to {codec_of(out).name}",
            "convert with astype, or assign the result to a new array",
        )
    target = out.raw if is_encoded(out) else out
    store_output(target, ufunc, lambda raw: raw, (encode(result, codec_of(out)),), True, "unsafe")
    return out


@rule(FAMILY, rules.IN_PLACE)
def _update(function, a, b):
    is_scalar = not is_array(a.raw if is_encoded(a) else a)
    return apply_ufunc(rules.ufunc_of(function), a, b, out=None if is_scalar else a)


@rule(FAMILY, [operator.getitem])
def _get_item(_, a, index):
    return a[plain_index(index)]


@rule(FAMILY, [operator.setitem])
def _set_item(_, a, index, value):
    value = value if is_number(value) else as_operand(value)
    if is_encoded(a):
        a[index] = value
    else:
        a[plain_index(index)] = decode(value)


@rule(FAMILY, [operator.contains])
def _contains(_, a, value):
    return bool((a == value).any())


@rule(FAMILY, [np.ndarray.fill])
def _fill(_, a, value):
    a[...] = value


@rule(FAMILY, [getattr(math, name) for name in dir(math) if callable(getattr(math, name))])
def _of_floats(function, *args):
    return function(*[float(x) if is_encoded(x) else x for x in args])


@rule(FAMILY, [np.shape, np.ndim, np.size])
def _measure(function, a, *args, **named):
    return function(a.raw, *args, **named)


@rule(FAMILY, [np.issubdtype])
def _is_sub_dtype(_, own, other):
    return codecs.is_sub_dtype(as_codec(own), other)


@rule(FAMILY, [*named(_REARRANGING), np.lib.stride_tricks.sliding_window_view])
def _rearrange(function, a, *args, **named):
    if "dtype" in named or (args and function in (np.ascontiguousarray, np.asfortranarray)):
        order = "C" if function is np.ascontiguousarray else "F"
        return np.atleast_1d(np.asarray(a, argument(args, named, 0, "dtype"), order))
    if not is_encoded(a):
        return _called(function, decode, (a, *args), named)
    if args and function in (np.atleast_1d, np.atleast_2d, np.atleast_3d):
        return tuple([function(x) for x in (a, *args)])
    found = Encoded(_called(function, decode, (a.raw, *args), named), a.codec)
    return found if is_array(found.raw) else native(found)


@rule(FAMILY, named("concatenate stack vstack hstack column_stack"))
def _join(function, arrays, *args, **named):
    if "dtype" in named or is_encoded(arrays):
        p.refuse(f"{name_of(function)} takes only a list or a tuple of such arrays", "convert them first")
    samples = [arrays[0]] if p.is_container(arrays) else arrays
    codec = codecs.promoted(*[codec_of(as_operand(x)) for x in samples])
    return wrap(_called(function, decode, ([encode(x, codec) for x in arrays], *args), named), codec)


@rule(FAMILY, [np.append])
def _append(_, a, values, axis=None):
    a, values = np.asarray(a), np.asarray(values)
    return np.concatenate((a.ravel(), values.ravel())) if axis is None else np.concatenate((a, values), axis)


@rule(FAMILY, [np.where])
def _where(_, condition, x=None, y=None):
    if x is None:
        return np.nonzero(condition)
    x, y = as_operand(x), as_operand(y)
    codec = codecs.promoted(type_of(x), type_of(y))
    return wrap(np.where(decode(condition), encode(x, codec), encode(y, codec)), codec)


@rule(FAMILY, [np.diff])
def _differences(_, a, n=1, axis=-1):
    if p.known(n) < 0:
        raise ValueError(f"order must be non-negative but got {n}")
    if a.ndim == 0 and n > 0:
        raise ValueError("diff requires input that is at least one dimensional")
    for _ in tuple(range(n)):
        moved = np.swapaxes(a, axis, -1)
        a = np.swapaxes(moved[..., 1:] - moved[..., :-1], axis, -1)
    return a


@rule(FAMILY, named("clip"))
def _clip(_, a, a_min=None, a_max=None, *, min=None, max=None):
    low, high = (min if a_min is None else a_min), (max if a_max is None else a_max)
    raised = np.positive(a) if low is None and high is None else a if low is None else np.maximum(a, low)
    return raised if high is None else np.minimum(raised, high)


@rule(FAMILY, named(_SEARCHING))
def _search(function, *args, **named):
    return _called(function, decode, args, named)


def _checked_native(function):
    def convert(x):
        x = native(x)
        return _refuse(function, x) if is_encoded(x) else x

    return convert


@rule(FAMILY, [*named(_COMPUTING), *named("det inv norm solve lstsq svd eigh eigvalsh", np.linalg)])
@rule(FAMILY, named("fft ifft rfft irfft fft2 ifft2 rfft2 irfft2 fftn ifftn rfftn irfftn", np.fft))
def _compute(function, *args, **named):
    return _called(function, _checked_native(function), args, named)


def _rounded(result, codec):
    return Encoded(encode(result, codec), codec) if codec.is_half else result


@rule(FAMILY, named(_ROUNDED))
def _reduce(function, a, *args, **named):
    if len(args) > 1 and codec_of(a).is_half:
        p.refuse(
            f"{name_of(function)} of float16 takes only its axis by position", "name the other arguments"
        )
    result = _called(function, decode, (a, *args), named)
    return _rounded(result, codec_of(a).native) if named.get("dtype") is None else result


@rule(FAMILY, [*named("dot matmul inner vdot"), operator.matmul])
def _multiply(function, a, b):
    a, b = as_operand(a), as_operand(b)
    return _rounded(function(decode(a), decode(b)), codecs.promoted(codec_of(a), codec_of(b)))


def _is_time(a):
    return is_encoded(a) and a.codec.is_time


def _keys(a):
    """Plain numbers that sort as the elements do."""
    return each(times.sort_key, native(a).raw) if _is_time(a) else decode(a)


def _from_keys(keys, codec):
    values = Encoded(each(times.from_sort_key, keys), codec.native) if codec.is_time else keys
    return wrap(encode(values, codec), codec)


@rule(FAMILY, named("min amin argmin"))
def _least(function, a, *args, **named):
    is_position = function in (np.argmin, np.ndarray.argmin)
    if "initial" in named or len(args) > 1:
        return _compute(function, a, *args, **named)
    # NaT wins as NaN does, and is the least count.
    found = _called(function, decode, (native(a).raw if _is_time(a) else a, *args), named)
    if is_position:
        return found
    return Encoded(found, a.codec.native) if _is_time(a) else _rounded(found, codec_of(a).native)


@rule(FAMILY, named("max amax"))
def _greatest(function, a, *args, **named):
    if "initial" in named or len(args) > 1:
        return _compute(function, a, *args, **named)
    return _from_keys(_called(function, decode, (_keys(a), *args), named), codec_of(a).native)


@rule(FAMILY, named("argmax argsort"))
def _positions(function, a, *args, **named):
    return _called(function, decode, (_keys(a), *args), named)


@rule(FAMILY, named("sort"))
def _sort(function, a, *args, **named):
    result = _from_keys(np.sort(_keys(a), *args, **named), a.codec)
    if function is np.sort:
        return result
    a[...] = result


@rule(FAMILY, [np.unique])
def _unique(_, a, *args, **named):
    if "equal_nan" in named or "axis" in named or len(args) > 3:
        p.refuse("unique takes no `axis` or `equal_nan` for such an array", "convert it with astype")
    found = np.unique(_keys(a), *args, **named)
    return (_from_keys(found[0], a.codec), *found[1:]) if type(found) is tuple else _from_keys(found, a.codec)


@rule(FAMILY, named("searchsorted"))
def _search_sorted(_, a, v, *args, **named):
    a, v = as_operand(a), as_operand(v)
    if _is_time(a) or _is_time(v):
        codec = codecs.promoted(codec_of(a), codec_of(v))
        a, v = Encoded(encode(a, codec), codec), Encoded(encode(v, codec), codec)
    return _called(np.searchsorted, decode, (_keys(a), _keys(v), *args), named)


def _counts(function, a):
    """Those of durations, which can be added."""
    if a.codec.kind != "m":
        p.refuse(f"dates have no {name_of(function)}", "subtract one date from them all first")
    return native(a).raw


@rule(FAMILY, named("sum"))
def _sum(function, a, *args, **named):
    if not _is_time(a):
        return _reduce(function, a, *args, **named)
    return _total(a, _counts(function, a), *args, **named)


def _total(a, counts, axis=None, *, keepdims=False):
    has_nat = (counts == times.NAT).any(axis, keepdims=keepdims)
    total = map_elements(p.select, has_nat, times.NAT, counts.sum(axis, keepdims=keepdims))
    return Encoded(total, a.codec.native)


def _count(a, axis):
    count = 1
    for own in tuple(range(a.ndim)) if axis is None else axis if type(axis) is tuple else (axis,):
        count *= a.shape[own]
    return count


@rule(FAMILY, named("mean"))
def _mean(function, a, *args, **named):
    if not _is_time(a):
        return _reduce(function, a, *args, **named)
    return _sum(function, a, *args, **named) / _count(a, argument(args, named, 0, "axis"))


@rule(FAMILY, named("cumsum"))
def _running_totals(function, a, *args, **named):
    if not _is_time(a):
        return _compute(function, a, *args, **named)
    counts, axis = _counts(function, a), argument(args, named, 0, "axis")
    totals = np.where(
        (counts == times.NAT).cumsum(axis) > 0, times.NAT, _called(function, decode, (counts, *args), named)
    )
    return Encoded(totals, a.codec.native)


@rule(FAMILY, named("var std"))
def _spread(function, a, *args, **named):
    if not codec_of(a).is_half:
        return _compute(function, a, *args, **named)
    if named.get("dtype") is not None:
        return _called(function, decode, (a, *args), named)
    variance = _variance_of_halves(native(a), *args, **named)
    return variance if function in (np.var, np.ndarray.var) else np.sqrt(variance)


def _variance_of_halves(a, axis=None, *, ddof=0, keepdims=False):
    """NumPy rounds each step, and so it may overflow where the variance would fit."""

    def divided(total, count):
        return _rounded(decode(total).astype(FLOAT64) / np.float64(count), a.codec)

    deviations = a - divided(a.sum(axis, keepdims=True), _count(a, axis))
    return divided((deviations * deviations).sum(axis, keepdims=keepdims), max(_count(a, axis) - ddof, 0))
