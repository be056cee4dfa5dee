"""Products of matrices on a device."""

from anyjit.lib import primitives as p
from anyjit.lib.api.kernels import shaped
from anyjit.lib.arrays.reductions import plus
from anyjit.lib.linalg.matrix_products import (
    entry,
    multiply_add,
    multiply_by_elements,
    multiply_matrices,
    result_shape,
)
from anyjit.lib.operands import size_of
from anyjit.lib.traversal import unravelled
from anyjit.overlays import gpu

# A group of 16 by 16 work-items makes a tile of 64 by 64, taking 16 terms at a time into local memory.
_SIDE = 16
_EACH = (0, 1, 2, 3)
_TILE = _SIDE * len(_EACH)
# A long sum is cut into parts of at least this many terms, until there are about this many groups.
_LEAST_DEPTH = 256
_ENOUGH_GROUPS = 512


@gpu.device_override(multiply_matrices)
def multiply_on_device(a, b, dtype):
    shape, depth = result_shape(a, b), a.shape[-1]
    if not p.offloads() or (p.is_constant(depth) and depth < _SIDE):
        return multiply_by_elements(a, b, dtype)
    result = p.alloc(shape, dtype)
    p.contract(result, a, b, lambda: _multiply(result, a, b))
    return result


def _multiply(result, a, b):
    shape, depth, dtype = result.shape, a.shape[-1], result.dtype
    is_gpu = p.device_has("a GPU's schedule")
    # For a long sum, even a tile that is mostly empty beats reading both operands again for each result.
    is_deep = depth > max(size_of(shape), 4 * _LEAST_DEPTH)
    is_wide = (min(shape[-2:]) >= p.select(is_deep, _TILE // 8, _TILE // 2)) & (depth >= _SIDE)
    # A driver may allow this kernel smaller groups than the device's largest, which only its build shows.
    if not (
        dtype.itemsize <= 8
        and p.device_has("large groups")
        and is_wide
        and p.service("group_limit") >= _SIDE**2
    ):
        p.assign(result, lambda index: _element(a, b, index, dtype))
    elif (is_gpu | is_deep) and _count_parts(shape, depth) > 1:
        _in_parts(result, a, b, _count_parts(shape, depth))
    else:
        _by_tiles(result, a, b, lambda batch: (batch, 0, depth))


def _count_tiles(extent):
    return p.binary("div", extent + _TILE - 1, _TILE)


def _count_parts(shape, depth):
    groups = size_of(shape[:-2]) * _count_tiles(shape[-2]) * _count_tiles(shape[-1])
    return min(p.binary("div", _ENOUGH_GROUPS, groups), p.binary("div", depth, _LEAST_DEPTH))


def _in_parts(result, a, b, parts):
    depth, dtype = a.shape[-1], result.dtype
    length = p.binary("div", depth + parts * _SIDE - 1, parts * _SIDE) * _SIDE
    partials = p.alloc((parts,) + result.shape, dtype)

    def terms_of(batch):
        return batch[1:], batch[0] * length, min(batch[0] * length + length, depth)

    def add_parts(index):
        return p.reduce(
            (parts,),
            p.cast(0, dtype),
            lambda total, part: plus(total, p.read(partials, part + index)),
            plus,
            False,
        )

    _by_tiles(partials, a, b, terms_of)
    p.assign(result, add_parts)


def _element(a, b, index, dtype):
    def step(total, term):
        left = entry(a, index[:-2], index[-2], term[0], dtype)
        return multiply_add(left, entry(b, index[:-2], term[0], index[-1], dtype), total)

    return p.reduce(a.shape[-1:], p.cast(0, dtype), step, plus, False)


def _by_tiles(result, a, b, terms_of):
    """For a matrix of the result, `terms_of(batch)` gives the operands' batch and the range of the terms."""
    (height, width), dtype = result.shape[-2:], result.dtype
    prefetches = p.device_has("a GPU's schedule")

    def group():
        x, y = p.work_item("local_id", 0), p.work_item("local_id", 1)
        left, top = p.work_item("group_id", 0) * _TILE, p.work_item("group_id", 1) * _TILE
        batch = unravelled(p.work_item("group_id", 2), result.shape[:-2])
        source, start, stop = terms_of(batch)
        rows, columns = (
            shaped(p.local_array, (_TILE, _SIDE), dtype),
            shaped(p.local_array, (_SIDE, _TILE), dtype),
        )

        def padded(matrices, row, column):
            is_inside = (row < matrices.shape[-2]) & (column < matrices.shape[-1])
            return entry(matrices, source, row, column, dtype) if is_inside else p.cast(0, dtype)

        def fetch(first):
            of_a = [padded(a, top + y + each * _SIDE, first + x) for each in _EACH]
            return tuple(of_a + [padded(b, first + y, left + x + each * _SIDE) for each in _EACH])

        totals = (p.cast(0, dtype),) * len(_EACH) ** 2
        ahead = fetch(start) if prefetches else None
        for first in range(start, stop, _SIDE):
            fetched = ahead if prefetches else fetch(first)
            for each in _EACH:
                p.write(rows, (y + each * _SIDE, x), fetched[each])
                p.write(columns, (y, x + each * _SIDE), fetched[len(_EACH) + each])
            p.barrier()
            # The next terms arrive while these are multiplied.
            ahead = fetch(first + _SIDE) if prefetches else None
            for term in range(_SIDE):
                down = [p.read(rows, (y + each * _SIDE, term)) for each in _EACH]
                across = [p.read(columns, (term, x + each * _SIDE)) for each in _EACH]
                pairs = [(u, v) for u in down for v in across]
                totals = tuple([multiply_add(u, v, total) for (u, v), total in zip(pairs, totals)])
            p.barrier()
        places = [(top + y + down * _SIDE, left + x + across * _SIDE) for down in _EACH for across in _EACH]
        for (row, column), total in zip(places, totals):
            if (row < height) & (column < width):
                p.write(result, batch + (row, column), total)

    counts = [_count_tiles(extent) * _SIDE for extent in (width, height)]
    p.work_groups((counts[0], counts[1], size_of(result.shape[:-2])), (_SIDE, _SIDE, 1), group)
