"""A stand-in for the CSR and CSC arrays and matrices of `scipy.sparse`."""

import dataclasses
from typing import Any

import numpy as np
from scipy import sparse

from anyjit.lib import primitives as p
from anyjit.lib.operands import FLOAT64, is_number, new_shape
from anyjit.lib.scipy.arguments import require_default
from anyjit.lib.scipy.compressed import checked_fields, combination, from_dense, product
from anyjit.lib.stand_ins.identity import StandIn
from anyjit.lib.stand_ins.scipy.originals import original, remembered
from anyjit.lib.table import override

EXACT_ARITHMETIC = True


@dataclasses.dataclass(eq=False)
class Compressed(StandIn):
    """A *line* is a row of CSR, or a column of CSC. As in SciPy, `indptr` and `indices` are trusted."""

    data: Any
    indices: Any
    indptr: Any
    # The default hides SciPy's property.
    shape: Any = None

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
        return _class_for(not self._by_rows, self._is_matrix)(
            self.data, self.indices, self.indptr, self.shape[::-1]
        )

    def transpose(self):
        return self.T

    def _with(self, data):
        return _class_for(self._by_rows, self._is_matrix)(
            data, self.indices.copy(), self.indptr.copy(), self.shape
        )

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
            p.refuse(
                "compiled code indexes a sparse array only by two integers", "slice its indices and data"
            )
        for at, extent in zip(index, self.shape):
            if not -extent <= p.index(at) < extent:
                raise IndexError(f"index ({at}) out of range")
        return self._element(*[p.index(at) % extent for at, extent in zip(index, self.shape)])

    def diagonal(self, k=0):
        row, column = max(-k, 0), max(k, 0)
        count = max(min(self.shape[0] - row, self.shape[1] - column), 0)
        return p.generate((count,), lambda at: self._element(row + at[0], column + at[0]))

    def mean(self, axis=None):
        count = self.shape[0] * self.shape[1] if axis is None else self.shape[axis]
        return (self * (1.0 / count)).sum(axis)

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
        return self @ other if self._is_matrix else self.multiply(other)

    def __rmul__(self, other):
        return other @ self if self._is_matrix and not is_number(other) else self * other

    def __neg__(self):
        return self._with(-self.data)

    def __truediv__(self, other):
        if not is_number(other) or self.dtype != FLOAT64:
            p.refuse("compiled code divides a sparse array only of float64, by a number", "scale its data")
        return self._with(self.data * (1.0 / other))

    def __add__(self, other):
        return _combined(self, other, np.add)

    def __sub__(self, other):
        return _combined(self, other, np.subtract)

    def multiply(self, other):
        return self * other if is_number(other) else _combined(self, other, np.multiply)

    def _refuse_update(self, other):
        p.refuse(
            "compiled code cannot update a sparse array in place", "assign the result, or update data[:]"
        )

    __imul__ = __itruediv__ = __iadd__ = __isub__ = _refuse_update

    def _swapped(self):
        """The same array in the other format, by a counting sort."""
        count, lines = self.nnz, self.shape[1 if self._by_rows else 0]
        starts = np.zeros(lines + 1, self.indptr.dtype)
        starts[1:] = np.cumsum(np.bincount(self.indices[:count], minlength=lines))
        data, indices, free = (
            p.alloc((count,), self.dtype),
            p.alloc((count,), self.indices.dtype),
            starts.copy(),
        )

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
        passed = original(cls, (data, indices, indptr), take_apart)
        is_same = passed is not None and passed.shape == shape
        return passed if is_same else cls._stands_for((data, indices, indptr), shape)


class CsrArray(Compressed, sparse.csr_array):
    _stands_for, _by_rows, _is_matrix, format = sparse.csr_array, True, False, "csr"


class CscArray(Compressed, sparse.csc_array):
    _stands_for, _by_rows, _is_matrix, format = sparse.csc_array, False, False, "csc"


class CsrMatrix(Compressed, sparse.csr_matrix):
    _stands_for, _by_rows, _is_matrix, format = sparse.csr_matrix, True, True, "csr"


class CscMatrix(Compressed, sparse.csc_matrix):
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


def _like(a, fields, shape):
    return _class_for(a._by_rows, a._is_matrix)(*fields, shape)


def _in_format_of(a, b):
    if not isinstance(b, Compressed):
        p.refuse("in compiled code both operands of this must be sparse", "use toarray()")
    return b.tocsr() if a._by_rows else b.tocsc()


def _sparse_product(a, b):
    if a.shape[1] != b.shape[0]:
        raise ValueError("matmul: dimension mismatch")
    b, shape = _in_format_of(a, b), (a.shape[0], b.shape[1])
    return _like(a, product(a, b, shape[1]) if a._by_rows else product(b, a, shape[0]), shape)


def _combined(a, b, ufunc):
    b = _in_format_of(a, b)
    if a.shape != b.shape:
        raise ValueError("inconsistent shapes")
    return _like(a, combination(a, b, a.shape[1 if a._by_rows else 0], ufunc), a.shape)


def _define_constructor(cls):
    @override(cls._stands_for)
    def make(arg1, shape=None):
        if isinstance(arg1, Compressed):
            require_default("shape", shape is None)
            return cls(*_fields(arg1.tocsr() if cls._by_rows else arg1.tocsc()))
        if isinstance(arg1, np.ndarray) and arg1.ndim == 2 and shape is None:
            return cls(*from_dense(arg1 if cls._by_rows else arg1.T), arg1.shape)
        if not (isinstance(arg1, tuple) and len(arg1) == 3) or shape is None or cls._is_matrix:
            p.refuse(
                "compiled code cannot make a sparse array or matrix of these",
                "pass a dense array, or give csr_array (data, indices, indptr) and a shape",
            )
        shape = new_shape(shape)
        return cls(*checked_fields(*arg1, *(shape if cls._by_rows else shape[::-1])), shape)


for _cls in Compressed.__subclasses__():
    _define_constructor(_cls)


def _fields(a):
    return a.data, a.indices, a.indptr, a.shape


_STAND_INS = {cls._stands_for: cls for cls in Compressed.__subclasses__()}


def take_apart(value):
    cls = _STAND_INS.get(type(value))
    return remembered(value, cls, list(_fields(value))) if cls and value.ndim == 2 else None


@override(sparse.issparse)
def issparse(x):
    return isinstance(x, Compressed)
