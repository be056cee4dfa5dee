"""Structured arrays and their records. The compiler calls these by name.

A field whose numbers are not aligned cannot be an array. It stays a *column*, which can be indexed, and which
is copied for anything else.
"""

import operator

import numpy as np

from anyjit._compiler._records import Records, RecordType
from anyjit.lib import primitives as p
from anyjit.lib.operands import UINT8, is_array, is_number, new_shape


def _shape(records):
    return records.raw_bytes.shape[:-1]


def _numbers(raw, dtype, inner=()):
    """The bytes as an array of numbers, with these axes in each record."""
    parts = 2 if dtype.kind == "c" else 1
    strides = tuple([stride // (dtype.itemsize // parts) for stride in p.strides(raw)[:-1]])
    return p.restride(raw, 0, raw.shape[:-1] + inner, strides + _dense(inner, parts), dtype)


def _dense(shape, unit):
    return (*_dense(shape[:-1], unit * shape[-1]), unit) if shape else ()


def _value(raw, layout, inner=()):
    """What a field or an index gives, where a single number is still an array."""
    if layout.number is not None and (layout.is_aligned or raw.ndim == 1):
        if not layout.is_aligned and p.in_kernel():
            # Only the host reads numbers that are not aligned, and this keeps the region there.
            p.service("thread_count")
        return _numbers(raw, layout.number, inner)
    strides = (*p.strides(raw)[:-1], *_dense(inner, layout.itemsize), 1)
    return Records(p.restride(raw, 0, (*raw.shape[:-1], *inner, layout.itemsize), strides, UINT8), layout)


def _text(raw, layout, name):
    from anyjit.lib.stand_ins.arrays.text import TextArray

    offset, code, inner = layout.texts[name] if name in layout.texts else layout.loose_texts[name]
    if name in layout.loose_texts and p.in_kernel():
        p.service("thread_count")
    return TextArray(_numbers(raw[..., offset:], code, inner))


def _is_array(value):
    return is_array(value) or p.is_array_stand_in(value)


def _place(records, index):
    raw, layout = records.raw_bytes, records.raw_layout
    if is_number(index) and raw.ndim == 1 and layout.names is not None:
        index = layout.names[p.known(index)]
    if isinstance(index, str):
        if index in layout.texts or (index in layout.loose_texts and raw.ndim == 1):
            return _text(raw, layout, index)
        if index not in layout.fields:
            p.refuse(f"there is no field `{index}` of numbers", "check its name and its dtype")
        offset, own, inner = layout.fields[index]
        return _value(raw[..., offset:], own, inner)
    chosen = raw[(*index, slice(None))] if isinstance(index, tuple) and ... in index else raw[index]
    if not is_array(chosen) or (isinstance(index, tuple) and len(index) >= raw.ndim and None not in index):
        raise IndexError("too many indices for array")
    return _value(chosen, layout) if layout.number is not None else Records(chosen, layout)


def item_of(records, index):
    found = _place(records, index)
    return found[()] if _is_array(found) and found.ndim == 0 else found


def _has_fields_as_items(value):
    return isinstance(value, RecordType) or value.raw_bytes.ndim == 1


def length_of(value):
    return len(value.raw_layout.names) if _has_fields_as_items(value) else _shape(value)[0]


def items_of(value):
    """What a loop goes over: one record's fields, or an array's first axis."""
    if isinstance(value, RecordType):
        _unsupported("a loop over the dtype")
    if _has_fields_as_items(value):
        return tuple([item_of(value, name) for name in value.raw_layout.names])
    return p.sequence(length_of(value), lambda at: item_of(value, at))


def source_of_loop(value):
    """What a `for` loop goes over, and a function that reads each of one record's fields in its turn."""
    if not isinstance(value, RecordType) and _has_fields_as_items(value):
        return value.raw_layout.names, lambda name: item_of(value, name)
    return value, None


def _is_basic(index):
    parts = index if isinstance(index, tuple) else (index,)
    return not any(is_array(part) or isinstance(part, list) for part in parts)


def store_item(records, index, value):
    if not _is_basic(index):
        if not isinstance(value, Records) or value.raw_layout.original is not records.raw_layout.original:
            p.refuse("an array of indices can store only records of the same dtype", "write a loop")
        records.raw_bytes[index] = value.raw_bytes
    else:
        _store(_place(records, index), value)


def _store(target, value):
    if _is_array(target):
        target[...] = plain(value)
    elif target.raw_layout.names is None:
        source = np.full(_shape(target), plain(value), target.raw_layout.number)
        target.raw_bytes[...] = _bytes_of(source)
    else:
        names = target.raw_layout.names
        if isinstance(value, Records) and value.raw_layout.names is not None:
            # They may overlap.
            value = _copy(value)
            value = tuple([_place(value, name) for name in value.raw_layout.names])
        values = value if isinstance(value, tuple) else (value,) * len(names)
        if len(values) != len(names):
            raise ValueError(
                f"could not assign tuple of length {len(values)} to structure with {len(names)} fields."
            )
        for name, part in zip(names, values):
            _store(_place(target, name), part)


def _bytes_of(array):
    return p.restride(array, 0, (*array.shape, array.itemsize), None, UINT8)


def _copy(records):
    raw, layout = records.raw_bytes, records.raw_layout
    # A kernel can copy one record only if its size is a constant.
    sized = p.restride(raw, 0, (*raw.shape[:-1], layout.itemsize), p.strides(raw), UINT8)
    return Records(np.array(sized, order="C"), layout)


def plain(value):
    """A column as a read-only copy, and anything else as it is."""
    if not isinstance(value, Records) or value.raw_layout.number is None:
        return value
    return p.read_only(p.restride(_copy(value).raw_bytes, 0, _shape(value), None, value.raw_layout.number))


def attribute_of(value, name):
    layout = value.raw_layout
    if isinstance(value, RecordType):
        return getattr(layout, name) if name in ("names", "itemsize") else _unsupported(f"`.{name}`")
    is_single = value.raw_bytes.ndim == 1
    is_field = name in layout.fields or name in layout.texts or name in layout.loose_texts
    if is_field and (is_single or name not in ("shape", "ndim", "size", "dtype", "copy")):
        return item_of(value, name)
    if name == "shape":
        return _shape(value)
    if name == "ndim":
        return len(_shape(value))
    if name == "size":
        return value.raw_bytes.size // layout.itemsize
    if layout.number is not None:
        return getattr(plain(value), name)
    if name == "dtype":
        return RecordType(layout)
    return (lambda: _copy(value)) if name == "copy" else _unsupported(f"`.{name}`")


def _unsupported(what):
    p.refuse(f"{what} is not supported for structured arrays", "use one field, or index the array")


def _is_structured(value):
    return isinstance(value, RecordType) or (isinstance(value, Records) and value.raw_layout.number is None)


def _zeros(shape, dtype):
    """The dtype may also be records of it."""
    layout = dtype.raw_layout
    return Records(np.zeros((*new_shape(shape), layout.itemsize), UINT8), layout)


def apply(function, /, *args, **named):
    """A call of NumPy's, or an operator, with a structured array, a dtype or a column among its arguments."""
    if not any(_is_structured(each) for each in (*args, *[named[name] for name in named])):
        if "out" in named:
            p.refuse("`out` cannot be a field that is not aligned", "make the dtype with align=True")
        return function(*[plain(each) for each in args], **named)
    if function in (np.zeros, np.empty):
        return _zeros(*args, **named)
    if function in (np.zeros_like, np.empty_like) and len(args) + len(named) == 2:
        dtype = args[1] if len(args) == 2 else named.get("dtype")
        if isinstance(dtype, RecordType):
            return _zeros(args[0].shape, dtype)
    if len(args) == 1 and not named:
        if function in (np.zeros_like, np.empty_like):
            return _zeros(_shape(args[0]), args[0])
        if function in (np.copy, np.array, np.asarray):
            return args[0] if function is np.asarray else _copy(args[0])
    _unsupported("this operator" if function is operator.eq else f"{function}")
