"""What most functions do to their arguments: making arrays of them, and checking dtypes, shapes and axes."""

import numpy as np

from anyjit.lib import primitives as p

BOOL = np.dtype(np.bool_)
INT8 = np.dtype(np.int8)
INT32 = np.dtype(np.int32)
INT64 = np.dtype(np.int64)
UINT8 = np.dtype(np.uint8)
UINT32 = np.dtype(np.uint32)
UINT64 = np.dtype(np.uint64)
FLOAT32 = np.dtype(np.float32)
FLOAT64 = np.dtype(np.float64)
COMPLEX128 = np.dtype(np.complex128)

# For axes that are known only at run time.
_MOST_BRANCHES = 256
_KIND_RANKS = {"b": 0, "u": 1, "i": 2, "f": 3, "c": 4}


# Numbers and dtypes.


is_array, is_number = p.is_array, p.is_number


def kind(x):
    """The `dtype.kind` of a number, an array or a dtype."""
    return p.result_type(x).kind


def operand(x):
    """A number, or an array with at least one axis."""
    if is_number(x) or (is_array(x) and x.ndim > 0):
        return x
    x = np.asarray(x)
    return p.read(x, ()) if x.ndim == 0 else x


def shape_of(x):
    return x.shape if is_array(x) else ()


def as_numpy(number):
    """A Python number as the NumPy scalar of its kind, which is no longer weak in promotion."""
    return p.cast(number, p.result_type(number))


def own_dtype(x):
    """That of an array, or of an array that would hold just this number."""
    return x.dtype if is_array(x) else p.dtype_by_value(x)


def dtype_or(dtype, default):
    if is_number(dtype) and not p.is_python(dtype):
        return dtype.dtype
    return default if dtype is None else p.as_dtype(dtype)


def common(a, b):
    """Two numbers as NumPy scalars of the type of their sum."""
    dtype = p.result_type(a, b)
    return p.convert(a, dtype), p.convert(b, dtype)


def fitted(x, dtype):
    """A Python number in the result's dtype, which must hold it. Numba's rules have no such check."""
    return p.convert(x, dtype) if is_number(x) and p.is_python(x) and not p.follows_numba() else x


def without_booleans(a, b):
    """Operands for a function that has no loop for booleans."""
    a, b = common(a, b)
    return (p.cast(a, INT8), p.cast(b, INT8)) if kind(a) == "b" else (a, b)


def inexact_type(*operands):
    """The dtype in which NumPy computes a function such as `sqrt` of these."""
    dtype = p.result_type(*operands)
    if dtype.kind in "fc":
        return dtype
    if dtype.itemsize == 1:
        p.refuse(
            f"NumPy would compute this of {dtype} in float16", "convert the operand with astype(np.float32)"
        )
    return FLOAT32 if dtype.itemsize == 2 else FLOAT64


def inexact(x):
    return p.cast(x, inexact_type(x))


def as_floats(a, b):
    """Operands for a function that has loops only for floats: the first that holds each of them."""
    real_only(a, b)
    if kind(a) in "biu" and kind(b) in "biu" and not p.is_python(a) and not p.is_python(b):
        dtype = inexact_type(a if a.dtype.itemsize > b.dtype.itemsize else b)
    else:
        dtype = inexact_type(a, b)
    return p.cast(a, dtype), p.cast(b, dtype)


def real_type(dtype):
    """The dtype of a complex dtype's parts, or else the dtype itself."""
    return p.cast(0, dtype).real.dtype


def real_only(*operands):
    if p.result_type(*operands).kind == "c":
        p.refuse("this function does not take complex numbers", "use the real part, or abs()")


def integers_only(x):
    if kind(x) not in "iu":
        p.refuse(f"this takes integers, not {x.dtype}", "convert with astype or int()")


def conjugated(x):
    """Unlike `np.conjugate`, it leaves real numbers and booleans as they are."""
    return np.conjugate(x) if kind(x) == "c" else x


def lowest(dtype):
    if dtype.kind == "c":
        return p.make_complex(lowest(real_type(dtype)), -np.inf)
    return p.cast(
        -np.inf if dtype.kind == "f" else -1 << (8 * dtype.itemsize - 1) if dtype.kind == "i" else 0, dtype
    )


def highest(dtype):
    return -lowest(dtype) if dtype.kind in "fc" else ~lowest(dtype)


def unless_rare(name, rare, usual, *operands):
    """`p.libm`, as a function that a back end with no maths library can override."""
    return p.libm(name, rare, usual, *operands)


# Checks, which mostly go through every value. So they leave out the code with which `np.any` stops early.


def anywhere(mask):
    """Whether a boolean is true, or any in an array."""
    if not is_array(mask):
        return bool(mask)
    return p.reduce(
        mask.shape, p.cast(0, BOOL), lambda found, at: found | p.read(mask, at), lambda a, b: a | b, False
    )


def everywhere(mask):
    return not anywhere(~mask) if is_array(mask) else bool(mask)


# Casts and outputs.


def can_cast_same_kind(source, target):
    return _KIND_RANKS[source.kind] <= _KIND_RANKS[target.kind]


def check_same_kind(source, target):
    if not can_cast_same_kind(source, target):
        p.refuse(f"cannot cast from {source} to {target} with the rule 'same_kind'", "convert with astype")


def check_result_holds(dtype, out):
    """NumPy's `take` and `argmax` work in a copy of `out` in the result's dtype, which must be a safe one."""
    if p.result_type(dtype, out) != dtype:
        p.refuse(f"`out` cannot be of {out.dtype} for a result of {dtype}", f"pass an array of {dtype}")


def delivered(result, out):
    """The result, or `out` with the result stored in it."""
    if out is None:
        return result
    if out.shape != np.asarray(result).shape:
        raise ValueError("output parameter for reduction operation has the wrong shape")
    p.check_writable(out, "output array is read-only")
    p.assign(out, lambda index: p.element(result, index))
    return out


# Shapes and positions.


def counted(value):
    """An integer for a boolean, alone or in a sequence, where NumPy does arithmetic with it."""
    if isinstance(value, (tuple, list)):
        return tuple([counted(each) for each in value])
    return int(value) if isinstance(value, (bool, np.bool_)) else value


def as_shape(shape):
    """A tuple of extents, from one or from a sequence of them."""
    return tuple([p.index(extent) for extent in ((shape,) if is_number(shape) else shape)])


def new_shape(shape):
    if isinstance(shape, bool) and not p.follows_numba():
        raise TypeError(f"expected a sequence of integers or a single integer, got '{shape}'")
    for extent in () if is_number(shape) else shape:
        check_not_boolean(extent)
    shape = as_shape(shape)
    for extent in shape:
        if extent < 0:
            raise ValueError("negative dimensions are not allowed")
    return shape


def check_size(extents, dtype):
    """For a shape that is worked out before any allocation can check it. In floats, its size cannot wrap."""
    size = float(dtype.itemsize)
    for extent in extents:
        size *= max(float(extent), 1.0)
    if size >= 2.0**63:
        raise ValueError(
            "array is too big; `arr.size * arr.dtype.itemsize` is larger than the maximum possible size."
        )


def size_of(shape):
    size = 1
    for extent in shape:
        size *= extent
    return size


def broadcasts_to(extents, shape):
    """Whether an array with these extents can fill the shape. Any axes that it has too many must be 1."""
    fits = True
    for extent, wanted in zip(extents[::-1], shape[::-1] + (1,) * (len(extents) - len(shape))):
        fits &= (extent == wanted) | (extent == 1)
    return fits


def check_one_axis(a):
    if a.ndim != 1:
        raise ValueError(f"object {'too deep' if a.ndim else 'of too small depth'} for desired array")


def from_start(position, extent):
    """An index that has been checked, counted from the start.

    It is kept in range all the same, as another thread may have changed it since the check.
    """
    position = p.index(p.cast(position, INT64))
    position = p.select(position < 0, position + extent, position)
    # The vectoriser sees through these, so that neighbouring positions are still loaded together.
    return p.binary("max", p.binary("min", position, extent - 1), 0)


# Axes. A view needs them as constants.


def axes_of(ndim):
    return tuple(range(ndim))


def check_not_boolean(number):
    """The functions that NumPy has in C take no boolean for an axis or an extent."""
    if isinstance(number, (bool, np.bool_)) and not p.follows_numba():
        raise TypeError("an integer is required")


def normal_axis(axis, ndim):
    """An axis counted from the front, with NumPy's error if there is no such axis."""
    axis = p.index(axis)
    # With no axes, the compiler must see that nothing follows.
    if ndim == 0 or (axis < -ndim) | (axis >= ndim):
        raise np.exceptions.AxisError(axis, ndim)
    return p.select(axis < 0, axis + ndim, axis)


def normal_axes(axes, ndim):
    """A tuple of different constant axes, from one, several, or `None` for all."""
    if axes is None:
        return axes_of(ndim)
    axes = tuple([p.known(normal_axis(axis, ndim)) for axis in as_shape(axes)])
    for at, axis in enumerate(axes):
        if axis in axes[:at]:
            raise ValueError("duplicate value in 'axis'")
    return axes


def axis_unless_scalar(axis, ndim):
    """Some of NumPy's functions take an axis of 0 or -1 for a 0-d array, and mean all of it."""
    if ndim > 0 or not is_number(axis):
        return axis
    if not -1 <= p.index(axis) <= 0:
        raise np.exceptions.AxisError(axis, 0)
    return None


def with_axis(axis, ndim, compute):
    """`compute(axis)` for a constant axis. One that is known only at run time gets a branch for each."""
    axis = normal_axis(axis, ndim)
    for candidate in axes_of(ndim - 1):
        if axis == candidate:
            return compute(candidate)
    return compute(ndim - 1)


def with_axes(axes, ndim, compute):
    """`compute(axes)` for a constant tuple, from one axis, several, or `None` for all."""
    if is_number(axes):
        return with_axis(axes, ndim, lambda axis: compute((axis,)))
    if not isinstance(axes, tuple) or ndim ** len(axes) > _MOST_BRANCHES or _are_constants(axes):
        return compute(normal_axes(axes, ndim))
    return with_each_axis(axes, ndim, lambda chosen: compute(normal_axes(chosen, ndim)))


def _are_constants(numbers):
    return not numbers or (p.is_constant(numbers[0]) and _are_constants(numbers[1:]))


def with_each_axis(axes, ndim, compute, chosen=()):
    """`with_axis` for a tuple of them, which may repeat."""
    if not axes:
        return compute(chosen)
    return with_axis(axes[0], ndim, lambda axis: with_each_axis(axes[1:], ndim, compute, (*chosen, axis)))


def moved_last(a, axes):
    """The view that has these constant axes last, in this order."""
    return p.permute(a, tuple([each for each in axes_of(a.ndim) if each not in axes]) + axes)


def transposed(a):
    """Each matrix of a stack, transposed."""
    return p.permute(a, axes_of(a.ndim - 2) + (a.ndim - 1, a.ndim - 2))


def replaced(items, at, item):
    """A tuple with another item at one place."""
    return items[:at] + (item,) + items[at + 1 :]


def operator_of(ufunc):
    """The name by which a named operation knows a ufunc, or `None`."""
    names = (
        (np.add, "add"),
        (np.subtract, "sub"),
        (np.multiply, "mul"),
        (np.minimum, "min"),
        (np.maximum, "max"),
    )
    for known, name in names:
        if ufunc is known:
            return name
    return None
