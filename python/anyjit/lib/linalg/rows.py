"""What the factorisations share: checks, work arrays, and serial operations on the rows of a matrix.

As in NumPy, all the work is done in double precision.
"""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.arrays.creation import dense_copy
from anyjit.lib.arrays.reductions import plus
from anyjit.lib.operands import FLOAT64, conjugated, kind

EPSILON = 2.0**-52
_TINY = 2.0**-900


def matrices(a):
    a = np.asarray(a)
    if a.ndim < 2:
        raise np.linalg.LinAlgError(
            f"{a.ndim}-dimensional array given. Array must be at least two-dimensional"
        )
    return a


def square_matrices(a):
    a = matrices(a)
    if a.shape[-1] != a.shape[-2]:
        raise np.linalg.LinAlgError("Last 2 dimensions of the array must be square")
    return a


def answer_type(*arrays):
    return p.result_type(*[a.dtype if kind(a) in "fc" else FLOAT64 for a in arrays])


def work_copy(a, *others):
    return dense_copy(a, p.result_type(a, FLOAT64, *others))


def answer(work, dtype):
    """A C-contiguous array of this type, or a number if there is no axis."""
    return np.asarray(work, dtype, order="C")[()]


def identities(shape, dtype):
    result = p.alloc(shape, dtype)
    p.assign(result, lambda i: p.cast(i[-1] == i[-2], dtype))
    return result


def inner(x, y, start=0):
    """The sum of `conj(x) * y` from `start` on."""
    total = p.cast(0, x.dtype)
    for at in range(start, len(x)):
        total = plus(total, conjugated(p.read(x, (at,))) * p.read(y, (at,)))
    return total


def largest(x, start=0):
    size = np.float64(0)
    for at in range(start, len(x)):
        size = np.maximum(size, abs(p.read(x, (at,))))
    return size


def length(x, start=0):
    """The Euclidean norm, with no overflow or underflow on the way."""
    size, total = largest(x, start), np.float64(0)
    for at in range(start, len(x) if size != 0 else 0):
        total = plus(total, (abs(p.read(x, (at,))) / size) ** 2)
    return size * np.sqrt(total)


def subtract_multiple(target, factor, source, start=0):
    for at in range(start, len(target)):
        p.write(target, (at,), p.read(target, (at,)) - factor * p.read(source, (at,)))


def divide(x, divisor, start=0):
    for at in range(start, len(x)):
        p.write(x, (at,), p.read(x, (at,)) / divisor)


def swap(x, y):
    for at in range(len(x)):
        held = p.read(x, (at,))
        p.write(x, (at,), p.read(y, (at,)))
        p.write(y, (at,), held)


def rotate(x, y, cosine, sine):
    for at in range(len(x)):
        u, v = p.read(x, (at,)), p.read(y, (at,))
        p.write(x, (at,), cosine * u - conjugated(sine) * v)
        p.write(y, (at,), sine * u + cosine * v)


def sort_rows(keys, comes_before, *tables):
    """Sorts the keys, and the rows of each table with them."""
    for at in range(len(keys)):
        best = at
        for other in range(at + 1, len(keys)):
            best = other if comes_before(keys[other], keys[best]) else best
        keys[at], keys[best] = keys[best], keys[at]
        for table in tables:
            swap(table[at], table[best])


def make_reflector(x, start):
    """Finds `H = I - weight * v * v^H` whose adjoint takes `x[start:]` to a real multiple of its first axis.

    The multiple replaces `x[start]`, where `v` is 1, and the rest of `v` follows it. It has LAPACK's sign.
    """
    head, rest = x[start], length(x, start + 1)
    if rest == 0 and head.imag == 0:
        return p.cast(0, x.dtype)
    # Subnormal numbers have too few digits for a reflector that is orthogonal.
    scale = p.select(np.hypot(abs(head), rest) < _TINY, _TINY, 1.0)
    if scale != 1:
        divide(x, scale, start)
        head, rest = x[start], length(x, start + 1)
    image = -np.copysign(np.hypot(abs(head), rest), head.real)
    divide(x, head - image, start + 1)
    x[start] = image * scale
    return (image - head) / image


def reflect(x, reflector, weight, start):
    factor = weight * (x[start] + inner(reflector, x, start + 1))
    x[start] -= factor
    subtract_multiple(x, factor, reflector, start + 1)


def _each_row(count, step):
    """Independent steps, which are shared among the host's threads and never go to a device."""
    if p.may_thread() and not p.offloads():
        p.each((count,), lambda at: step(at[0]))
    else:
        for at in range(count):
            step(at)


def triangulate(columns):
    """Householder's QR in place, where each row holds a column. It returns the reflectors' weights."""
    weights = p.alloc((min(columns.shape),), columns.dtype)

    def reflect_later(step):
        weight = conjugated(weights[step])
        _each_row(
            len(columns) - step - 1, lambda at: reflect(columns[step + 1 + at], columns[step], weight, step)
        )

    for step in range(len(weights)):
        weights[step] = make_reflector(columns[step], step)
        reflect_later(step)
    return weights


def apply_reflectors(basis, reflectors, weights, shift=0):
    """Turns rows of the identity into the columns of the reflectors' product."""

    def turn(row):
        for step in range(min(row + 1 - shift, len(weights)) - 1, -1, -1):
            reflect(basis[row], reflectors[step], weights[step], step + shift)

    _each_row(len(basis), turn)
