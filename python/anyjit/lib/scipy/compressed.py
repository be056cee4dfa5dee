"""Makes the `data`, `indices` and `indptr` of compressed sparse arrays, with entries in SciPy's order."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.operands import INT32, INT64, anywhere

EXACT_ARITHMETIC = True


def _room(lines, bound, dtype, index_type):
    if index_type == INT32 and bound >= 2**31:
        raise OverflowError("the result has too many entries for 32-bit indices")
    return p.alloc((bound,), dtype), p.alloc((bound,), index_type), np.zeros(lines + 1, index_type)


def _append(fields, count, place, value):
    """Stores an entry unless it is 0, and gives the new count."""
    if value != 0:
        p.write(fields[0], (count,), value)
        p.write(fields[1], (count,), place)
    return count + int(value != 0)


def _meet(seen, met, length, line, place):
    """Lists a place the first time that a line has it, and gives the list's new length."""
    if p.read(seen, (place,)) == line:
        return length
    p.write(seen, (place,), line)
    p.write(met, (length,), place)
    return length + 1


def _add(sums, place, value):
    p.write(sums, (place,), p.read(sums, (place,)) + p.cast(value, sums.dtype))


def _taken(sums, place):
    value = p.read(sums, (place,))
    p.write(sums, (place,), 0)
    return value


def product(a, b, width):
    """Gustavson's algorithm. In each line, the place that was met last comes first."""
    dtype, lines, bound = p.result_type(a.data, b.data), len(a.indptr) - 1, 0
    seen, met, sums = np.full(width, -1, INT64), p.alloc((width,), INT64), np.zeros(width, dtype)
    for line in range(lines):
        for at in a._span(line):
            for other in b._span(a._entry(at)[0]):
                bound += int(p.read(seen, (b._entry(other)[0],)) != line)
                p.write(seen, (b._entry(other)[0],), line)
    fields = _room(lines, bound, dtype, p.result_type(a.indices, b.indices))
    seen[:], count = -1, 0
    for line in range(lines):
        length = 0
        for at in a._span(line):
            inner, value = a._entry(at)
            for other in b._span(inner):
                place, factor = b._entry(other)
                _add(sums, place, p.cast(value, dtype) * p.cast(factor, dtype))
                length = _meet(seen, met, length, line, place)
        for at in range(length - 1, -1, -1):
            place = p.index(p.read(met, (at,)))
            count = _append(fields, count, place, _taken(sums, place))
        p.write(fields[2], (line + 1,), count)
    return fields[0][:count], fields[1][:count], fields[2]


def _is_canonical(a):
    """Whether the places rise along each line."""
    for line in range(len(a.indptr) - 1):
        previous = -1
        for at in a._span(line):
            if a._entry(at)[0] <= previous:
                return False
            previous = a._entry(at)[0]
    return True


def combination(a, b, width, ufunc):
    """A ufunc of the elements of two arrays, where either has one."""
    dtype, lines, count = p.result_type(a.data, b.data), len(a.indptr) - 1, 0
    fields = _room(lines, a.nnz + b.nnz, dtype, p.result_type(a.indices, b.indices))
    if _is_canonical(a) and _is_canonical(b):
        for line in range(lines):
            first, second = a._span(line), b._span(line)
            i, j = first.start, second.start
            while i < first.stop or j < second.stop:
                own = a._entry(i)[0] if i < first.stop else width
                other = b._entry(j)[0] if j < second.stop else width
                x = p.cast(a._entry(i)[1], dtype) if own <= other else p.cast(0, dtype)
                y = p.cast(b._entry(j)[1], dtype) if other <= own else p.cast(0, dtype)
                count = _append(fields, count, min(own, other), ufunc(x, y))
                i, j = i + int(own <= other), j + int(other <= own)
            p.write(fields[2], (line + 1,), count)
    else:
        seen, met = np.full(width, -1, INT64), p.alloc((width,), INT64)
        xs, ys = np.zeros(width, dtype), np.zeros(width, dtype)
        for line in range(lines):
            length = 0
            for operand, sums in ((a, xs), (b, ys)):
                for at in operand._span(line):
                    _add(sums, *operand._entry(at))
                    length = _meet(seen, met, length, line, operand._entry(at)[0])
            for at in range(length - 1, -1, -1):
                place = p.index(p.read(met, (at,)))
                count = _append(fields, count, place, ufunc(_taken(xs, place), _taken(ys, place)))
            p.write(fields[2], (line + 1,), count)
    return fields[0][:count], fields[1][:count], fields[2]


def from_dense(a):
    fields, count = _room(len(a), int(np.count_nonzero(a)), a.dtype, INT32), 0
    for line in range(len(a)):
        for place in range(a.shape[1]):
            count = _append(fields, count, place, p.read(a, (line, place)))
        p.write(fields[2], (line + 1,), count)
    return fields


def checked_fields(data, indices, indptr, lines, width):
    """SciPy checks only the lengths, and would then read or write out of bounds."""
    data, indices, indptr = np.asarray(data), np.asarray(indices), np.asarray(indptr)
    index_type = p.result_type(indices, indptr, INT32)
    if index_type.kind != "i":
        p.refuse("the indices of a sparse array must be signed integers", "convert with astype")
    if data.ndim != 1 or indices.ndim != 1 or indptr.ndim != 1:
        raise ValueError("data, indices, and indptr should be 1-D")
    if len(indptr) != lines + 1 or indptr[0] != 0 or len(data) != len(indices) or indptr[-1] > len(data):
        raise ValueError("the index pointer does not fit the shape and the data")
    data, indices = data[: indptr[-1]], indices[: indptr[-1]]
    if anywhere(indptr[1:] < indptr[:-1]) or anywhere((indices < 0) | (indices >= width)):
        raise ValueError("the indices of the sparse array are out of range")
    return data, np.asarray(indices, index_type), np.asarray(indptr, index_type)
