"""A stand-in for the CSR and CSC arrays and matrices of `scipy.sparse`."""

import dataclasses
from typing import Any

import numpy as np
from scipy import sparse

from anyjit.lib import primitives as p
from anyjit.lib.operands import INT32, INT64, is_number
from anyjit.lib.stand_ins.identity import StandIn
from anyjit.lib.table import override

EXACT_ARITHMETIC = True


@dataclasses.dataclass(eq=False)
class Compressed(StandIn):
    """A *line* is a row of CSR, or a column of CSC. As in SciPy, `indptr` and `indices` are trusted."""

    data: Any
    indices: Any
    indptr: Any
    shape: Any

    ndim = 2
    __array_priority__ = 10.1

    @property
    def dtype(self):
        return self.data.dtype

    @property
    def nnz(self):
        return int(self.indptr[-1])

    size = nnz

    @property
    def T(self):
        return _class_for(not self._by_rows, self._is_matrix)(self.data, self.indices, self.indptr, self.shape[::-1])

    def transpose(self):
        return self.T

    def _with(self, data):
        return _class_for(self._by_rows, self._is_matrix)(data, self.indices.copy(), self.indptr.copy(), self.shape)

    def copy(self):
        return self._with(self.data.copy())

    def _span(self, line):
        return range(p.index(p.read(self.indptr, (line,))), p.index(p.read(self.indptr, (line + 1,))))

    def _entry(self, at):
        return p.index(p.read(self.indices, (at,))), p.read(self.data, (at,))

    def _for_each(self, visit):
        """Calls `visit(row, column, value)` for the stored entries, in order."""
        for line in range(len(self.indptr) - 1):
            for at in self._span(line):
                other, value = self._entry(at)
                visit(*((line, other) if self._by_rows else (other, line)), value)

    def toarray(self):
        result = np.zeros(self.shape, self.dtype, "C" if self._by_rows else "F")
        self._for_each(lambda i, j, value: p.write(result, (i, j), p.read(result, (i, j)) + value))
        return result

    def _element(self, i, j):
        line, wanted = (i, j) if self._by_rows else (j, i)
        total = p.cast(0, self.dtype)
        for at in self._span(line):
            other, value = self._entry(at)
            total = total + value if other == wanted else total
        return total

    def __getitem__(self, index):
        if not (isinstance(index, tuple) and len(index) == 2 and is_number(index[0]) and is_number(index[1])):
            p.refuse("compiled code indexes a sparse array only by two integers", "slice its indices and data")
        for at, extent in zip(index, self.shape):
            if not -extent <= p.index(at) < extent:
                raise IndexError(f"index ({at}) out of range")
        return self._element(*[p.index(at) % extent for at, extent in zip(index, self.shape)])

    def diagonal(self, k=0):
        row, column = max(-k, 0), max(k, 0)
        count = max(min(self.shape[0] - row, self.shape[1] - column), 0)
        return p.generate((count,), lambda at: self._element(row + at[0], column + at[0]))

    def trace(self, offset=0):
        return self.diagonal(offset).sum()

    def _product(self, shape, dtype, factor):
        """Sums `value * factor(column, rest)` along each row. The result's further axes give `rest`."""
        if self._by_rows and len(shape) == 1:

            def element(index):
                total = p.cast(0, dtype)
                for at in self._span(index[0]):
                    column, value = self._entry(at)
                    total += p.cast(value, dtype) * factor(column, ())
                return total

            return p.generate(shape, element)
        result = np.zeros(shape, dtype)

        def add(i, j, value):
            for k in range(shape[1] if len(shape) == 2 else 1):
                at = (i, k)[: len(shape)]
                p.write(result, at, p.read(result, at) + p.cast(value, dtype) * factor(j, at[1:]))

        self._for_each(add)
        return result

    def sum(self, axis=None):
        dtype = self.data[:0].sum().dtype
        if axis is None:
            return self.data[: self.nnz].sum()
        if not -2 <= p.known(axis) < 2:
            raise ValueError("axis out of range")
        rows = self if axis % 2 else self.T
        totals = rows._product(rows.shape[:1], dtype, lambda column, rest: p.cast(1, dtype))
        return Matrix(totals.reshape((-1, 1) if axis % 2 else (1, -1))) if self._is_matrix else totals

    def __matmul__(self, other):
        if isinstance(other, Compressed):
            return _sparse_product(self, other)
        x = np.asarray(other)
        if x.ndim not in (1, 2):
            raise ValueError("could not interpret dimensions")
        if len(x) != self.shape[1]:
            raise ValueError("matmul: dimension mismatch")
        dtype = p.result_type(self.data, x)
        shape = self.shape[:1] + x.shape[1:]
        return self._product(shape, dtype, lambda column, rest: p.cast(p.read(x, (column,) + rest), dtype))

    def __rmatmul__(self, other):
        return (self.T @ np.asarray(other).T).T

    def dot(self, other):
        return self * other if is_number(other) else self @ other

    def __mul__(self, other):
        if is_number(other):
            return self._with(self.data * other)
        if not self._is_matrix:
            p.refuse("compiled code multiplies a sparse array's elements only by a number", "scale its data")
        return self @ other

    def __rmul__(self, other):
        return other @ self if self._is_matrix and not is_number(other) else self * other

    def __neg__(self):
        return self._with(-self.data)

    def __setattr__(self, name, value):
        p.refuse(f"compiled code cannot assign to the `{name}` of a sparse array", "store into it with [:]")

    def _swapped(self):
        """The same array in the other format, by a counting sort."""
        count, lines = self.nnz, self.shape[1 if self._by_rows else 0]
        starts = np.zeros(lines + 1, self.indptr.dtype)
        starts[1:] = np.cumsum(np.bincount(self.indices[:count], minlength=lines))
        data, indices, free = p.alloc((count,), self.dtype), p.alloc((count,), self.indices.dtype), starts.copy()

        def place(i, j, value):
            line, other = (j, i) if self._by_rows else (i, j)
            at = p.index(p.read(free, (line,)))
            p.write(free, (line,), at + 1)
            p.write(indices, (at,), other)
            p.write(data, (at,), value)

        self._for_each(place)
        return _class_for(not self._by_rows, self._is_matrix)(data, indices, starts, self.shape)

    def tocsr(self):
        return self if self._by_rows else self._swapped()

    def tocsc(self):
        return self._swapped() if self._by_rows else self

    @classmethod
    def in_python(cls, data, indices, indptr, shape):
        return cls._stands_for((data, indices, indptr), shape)


class CsrArray(Compressed):
    _stands_for, _by_rows, _is_matrix, format = sparse.csr_array, True, False, "csr"


class CscArray(Compressed):
    _stands_for, _by_rows, _is_matrix, format = sparse.csc_array, False, False, "csc"


class CsrMatrix(Compressed):
    _stands_for, _by_rows, _is_matrix, format = sparse.csr_matrix, True, True, "csr"


class CscMatrix(Compressed):
    _stands_for, _by_rows, _is_matrix, format = sparse.csc_matrix, False, True, "csc"


def _class_for(by_rows, is_matrix):
    return (CsrMatrix if by_rows else CscMatrix) if is_matrix else CsrArray if by_rows else CscArray


@dataclasses.dataclass(eq=False)
class Matrix:
    """The `np.matrix` that a sparse matrix's sums are. It can only be made an array of, or returned."""

    A: Any

    @property
    def A1(self):
        return self.A.ravel()

    @property
    def shape(self):
        return self.A.shape

    def __array__(self):
        return self.A

    @staticmethod
    def in_python(array):
        return array.view(np.matrix)


def _sparse_product(a, b):
    """Gustavson's algorithm. Each line lists its columns as SciPy does: the last to be met comes first."""
    if a.shape[1] != b.shape[0]:
        raise ValueError("matmul: dimension mismatch")
    if not a._by_rows:
        return _sparse_product(_class_for(True, a._is_matrix)(*_fields(b.tocsc().T)), a.T).T
    b, dtype, bound = b.tocsr(), p.result_type(a.data, b.data), 0
    seen = np.full(b.shape[1], -1, INT64)
    for row in range(a.shape[0]):
        for at in a._span(row):
            for other in b._span(a._entry(at)[0]):
                bound += int(p.read(seen, (b._entry(other)[0],)) != row)
                p.write(seen, (b._entry(other)[0],), row)
    index_type = p.result_type(a.indices, b.indices)
    if index_type == INT32 and bound >= 2**31:
        raise OverflowError("the product has too many entries for 32-bit indices")
    data, indices = p.alloc((bound,), dtype), p.alloc((bound,), index_type)
    starts, sums, met = np.zeros(a.shape[0] + 1, index_type), np.zeros(b.shape[1], dtype), np.empty_like(seen)
    seen[:], count = -1, 0
    for row in range(a.shape[0]):
        length = 0
        for at in a._span(row):
            line, value = a._entry(at)
            for other in b._span(line):
                column, factor = b._entry(other)
                p.write(sums, (column,), p.read(sums, (column,)) + p.cast(value, dtype) * p.cast(factor, dtype))
                if p.read(seen, (column,)) != row:
                    p.write(seen, (column,), row)
                    p.write(met, (length,), column)
                    length += 1
        for at in range(length - 1, -1, -1):
            column = p.index(p.read(met, (at,)))
            if p.read(sums, (column,)) != 0:
                p.write(indices, (count,), column)
                p.write(data, (count,), p.read(sums, (column,)))
                count += 1
            p.write(sums, (column,), 0)
        p.write(starts, (row + 1,), count)
    return _class_for(True, a._is_matrix)(data[:count], indices[:count], starts, (a.shape[0], b.shape[1]))


def _fields(a):
    return a.data, a.indices, a.indptr, a.shape


_STAND_INS = {cls._stands_for: cls for cls in Compressed.__subclasses__()}


def take_apart(value):
    cls = _STAND_INS.get(type(value))
    return (cls, list(_fields(value))) if cls and value.ndim == 2 else None


@override(sparse.issparse)
def issparse(x):
    return isinstance(x, Compressed)
