"""What compiled code knows of a dtype, as the constants of a class. NumPy itself answers, at compile time."""

import functools
from fractions import Fraction

import numpy as np

from anyjit.errors import refusal
from anyjit.lib.table import at_compile_time

_SECONDS = {"W": 604800, "D": 86400, "h": 3600, "m": 60, "s": 1}
_SECONDS |= {unit: Fraction(1, 1000 ** (at + 1)) for at, unit in enumerate("ms us ns ps fs as".split())}
_MONTHS = {"Y": 12, "M": 1}


def codec_of(dtype):
    """The class for a dtype of numbers or times."""
    if dtype.kind not in "biufcmM" or dtype.char in "gG":
        raise refusal(f"the dtype {dtype} is not supported in compiled code", "convert it with astype")
    # Times with different units may have equal dtypes.
    return _codec_named(dtype.str)


@functools.cache
def _codec_named(text):
    dtype = np.dtype(text)
    is_time, is_half = dtype.kind in "mM", dtype.char == "e"
    raw = dtype.newbyteorder("=")
    if is_half or (not dtype.isnative and dtype.kind != "c"):
        raw = np.dtype(f"u{dtype.itemsize}")
    elif is_time:
        raw = np.dtype(np.int64)
    members = {
        "original": staticmethod(lambda: dtype),
        "raw": raw,
        "is_time": is_time,
        "is_half": is_half,
        "is_swapped": not dtype.isnative,
        "is_plain": dtype.isnative and not is_time and not is_half,
        **{
            name: getattr(dtype, name)
            for name in ("kind", "name", "str", "itemsize", "isnative", "byteorder")
        },
    }
    codec = type(text, (), members)
    codec.native = codec if dtype.isnative else codec_of(dtype.newbyteorder("="))
    return codec


def _dtype(operand):
    """That of a codec. Python's classes stand for its own numbers, which are weak."""
    return operand if operand in (int, float, complex) else operand.original()


@at_compile_time
def codec_for(spec):
    return codec_of(np.dtype(spec))


@at_compile_time
def text_type(spec):
    """The kind and the width of a dtype of text, or `None` for any other."""
    dtype = np.dtype(spec)
    if dtype.kind not in "US":
        return None
    if not dtype.isnative:
        raise refusal(f"the dtype {dtype} is not supported in compiled code", "use the native byte order")
    return dtype.kind, dtype.itemsize // (4 if dtype.kind == "U" else 1)


@at_compile_time
def has_no_unit(codec):
    return codec.is_time and np.datetime_data(codec.original())[0] == "generic"


@at_compile_time
def promoted(*operands):
    return codec_of(
        np.result_type(*[each(0) if each in (int, float, complex) else _dtype(each) for each in operands])
    )


@at_compile_time
def loop_of(ufunc, *operands):
    """The codecs of the inputs and the output with which NumPy would compute a ufunc."""
    return tuple(map(codec_of, ufunc.resolve_dtypes((*map(_dtype, operands), None))))


@at_compile_time
def can_cast(source, target, casting):
    return bool(np.can_cast(source.original(), target.original(), casting))


@at_compile_time
def scalar_class(codec):
    return codec.original().type


@at_compile_time
def dtype_class(codec):
    return type(codec.original())


@at_compile_time
def is_sub_dtype(codec, other):
    return bool(np.issubdtype(codec.original(), other))


@at_compile_time
def parsed_time(cls, text, unit):
    """The count and the codec of `cls(text, unit)`, where the unit may be empty."""
    if text.strip().lower() in ("now", "today"):
        raise refusal(f'the time "{text}" would be that of the compile', "pass it as an argument")
    value = cls(text, unit) if unit else cls(text)
    return int(value.view(np.int64)), codec_of(value.dtype)


@at_compile_time
def time_codec(cls, unit):
    return codec_of(np.dtype(f"{cls.__name__}[{unit}]" if unit else cls))


@at_compile_time
def steps_between(source, target):
    """How to convert a time: ratios to scale by, with "to days" or "to months" for a calendar."""
    (unit, count), (other, other_count) = (np.datetime_data(each.original()) for each in (source, target))
    if source.kind != target.kind or (other == "generic" and unit != "generic"):
        raise refusal(f"compiled code cannot convert {source.name} to {target.name}", "go through int64")
    if unit == "generic":
        return ()
    size, other_size = (
        Fraction((_MONTHS | _SECONDS)[own] * times) for own, times in ((unit, count), (other, other_count))
    )
    if (unit in _MONTHS) == (other in _MONTHS):
        ratios = [size / other_size]
    elif source.kind == "m":
        raise refusal("a month or a year has no fixed length", "multiply by the length that you mean")
    elif unit in _MONTHS:
        ratios = [size, "to days", _SECONDS["D"] / other_size]
    else:
        ratios = [size / _SECONDS["D"], "to months", 1 / other_size]
    steps = tuple(each if isinstance(each, str) else each.as_integer_ratio() for each in ratios if each != 1)
    if any(max(step) >= 2**63 for step in steps if isinstance(step, tuple)):
        raise refusal(f"{source.name} and {target.name} are too far apart", "use nearer units")
    return steps
