"""The order in memory that NumPy gives a result, which follows that of its operands.

An *order* is a tuple of the axes, from the slowest to the fastest, or `None` for C's. Its numbers are
constants unless an operand's order is known only at run time. It is then `...` for as long as the compiler
guesses, which `memory_order.rs` describes.
"""

from anyjit.lib import primitives as p
from anyjit.lib.operands import as_numpy, axes_of, is_array, replaced, size_of


def _steps(a, ndim):
    """Numbers that sort as the strides do, with 0 for each axis that the array is broadcast along."""
    ranks = p.stride_ranks(a)
    if ranks is None:
        ranks = tuple(
            [p.select(n == 1, 0, abs(as_numpy(stride))) for n, stride in zip(a.shape, p.strides(a))]
        )
    return (0,) * (ndim - a.ndim) + ranks


def _sorted(axes, steps, goes_first):
    """NumPy's insertion sort. Two axes swap only if all the operands that move along both agree."""
    for at in axes_of(len(axes))[1:]:
        axis, place, is_settled = axes[at], at, False
        for earlier in axes_of(at)[::-1]:
            is_for, is_against = False, False
            for each in steps:
                own, other = each[axis], each[axes[earlier]]
                has_both = (own != 0) & (other != 0)
                is_for |= has_both & goes_first(own, other)
                is_against |= has_both & (not goes_first(own, other))
            is_settled |= is_against
            place = p.select(is_for & (not is_settled), earlier, place)
        shifted = [p.select(k > place, axes[max(k - 1, 0)], axes[k]) for k in axes_of(at + 1)]
        axes = tuple([p.select(k == place, axis, shifted[k]) for k in axes_of(at + 1)]) + axes[at + 1 :]
    return axes


def _is_usual(arrays):
    return p.are_in_c_order(*arrays) or (p.follows_numba() and not _are_fortran(arrays))


def _are_fortran(arrays):
    return all([p.layout(a) == "F" for a in arrays if a.ndim > 1])  # noqa: C419


def order_of(arrays, ndim):
    """That of an elementwise result, of this rank."""
    if ndim < 2 or _is_usual(arrays):
        return None
    if p.guesses_order(*arrays):
        return ...
    return _sorted(axes_of(ndim)[::-1], [_steps(a, ndim) for a in arrays], lambda own, other: own < other)[
        ::-1
    ]


def order_of_join(arrays):
    """That of these arrays, of one rank, end to end."""
    if _is_usual(arrays) or p.follows_numba():
        return None
    if p.guesses_order(*arrays):
        return ...
    ndim = arrays[0].ndim
    return _sorted(axes_of(ndim), [_steps(a, ndim) for a in arrays], lambda own, other: own > other)


def order_along(a, axes):
    """That of a result that has only these axes of an array."""
    if len(axes) < 2 or _is_usual((a,)) or p.follows_numba():
        return None
    if p.guesses_order(a):
        return ...
    steps = _steps(a, a.ndim)
    return _sorted(
        axes_of(len(axes)), [tuple([steps[axis] for axis in axes])], lambda own, other: own > other
    )


def order_of_outer_axes(arrays, ndim, count):
    """That of a result for which the arrays are broadcast to a rank, and this many last axes are summed."""
    if ndim - count < 2 or _is_usual(arrays) or p.follows_numba():
        return None
    if p.guesses_order(*arrays):
        return ...
    steps = [_steps(a, ndim)[: ndim - count] for a in arrays]
    return _sorted(reversed_order(ndim - count), steps, lambda own, other: own < other)[::-1]


def order_of_diagonal(a):
    """That of the diagonals of an array's last two axes, if it is a constant."""
    ranks = p.stride_ranks(a)
    if a.ndim < 3 or ranks is None:
        return axes_of(a.ndim - 1)
    return _sorted(axes_of(a.ndim - 1), [(*ranks[:-2], max(ranks[-2:]))], lambda own, other: own > other)


def reversed_order(ndim):
    return axes_of(ndim)[::-1]


def is_constant(order):
    return order is not ... and all([p.is_constant(axis) for axis in order])  # noqa: C419


def _picked(items, order):
    return tuple([items[axis] for axis in order])


def _inverse(order):
    places = order
    for place, axis in enumerate(order):
        places = replaced(places, axis, place)
    return places


def allocated(shape, dtype, order):
    """`p.alloc`, in an order."""
    if order is None:
        return p.alloc(shape, dtype)
    if order is ...:
        return p.as_guess(p.alloc(shape, dtype))
    if is_constant(order):
        return p.permute(p.alloc(_picked(shape, order), dtype), _inverse(order))
    extents, parts = _picked(shape, order), 2 if dtype.kind == "c" else 1
    strides = [
        parts * sum([p.select(own == axis, size_of(extents[at + 1 :]), 0) for at, own in enumerate(order)])
        for axis in axes_of(len(shape))
    ]
    return p.restride(p.alloc(extents, dtype), 0, shape, tuple(strides), dtype)


def generated(shape, element, order):
    """`p.generate`, in an order."""
    if order is None:
        return p.generate(shape, element)
    if order is ...:
        return p.as_guess(p.generate(shape, element))
    if not is_constant(order):
        return reordered(p.generate(shape, element), order)
    places = _inverse(order)
    return p.permute(p.generate(_picked(shape, order), lambda at: element(_picked(at, places))), places)


def reordered(a, order):
    """A new array or a number, in an order. It is copied only if it has another."""
    if not is_array(a):
        return a
    if order is None or is_constant(order):
        is_kept = p.are_in_c_order(a if order is None else p.permute(a, order))
        return a if is_kept else generated(a.shape, lambda at: p.read(a, at), order)
    if order is ...:
        return generated(a.shape, lambda at: p.read(a, at), order)
    result = allocated(a.shape, a.dtype, order)
    p.assign(result, lambda at: p.read(a, at))
    return result


def restrided(a, offset, shape, strides, dtype):
    """`p.restride`, for a window whose axes are in the same order as the array's."""
    order = order_of((a,), a.ndim)
    if order is None or not is_constant(order):
        return p.restride(a, offset, shape, strides, dtype)
    return windowed(a, offset, shape, strides, dtype, order)


def windowed(a, offset, shape, strides, dtype, order):
    """`p.restride`, for a window whose axes are in this constant order."""
    return p.permute(
        p.restride(a, offset, _picked(shape, order), _picked(strides, order), dtype), _inverse(order)
    )
