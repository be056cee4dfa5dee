import anyjit
import numpy as np
import pytest
from oracle import check, compare


def whole(*shape, dtype=np.float64):
    """Small whole numbers, whose sums are exact in any order."""
    generator = np.random.default_rng(shape)
    values = generator.integers(-4, 5, shape)
    if np.dtype(dtype).kind == "c":
        values = values + 1j * generator.integers(-4, 5, shape)
    return (values > 2 if dtype is np.bool_ else values).astype(dtype)


def test_matrices_and_vectors_across_tile_edges(mode):
    compiled = anyjit.njit(lambda a, b, x: (a @ b, a @ x, x @ b, x @ x), cache=False, **mode)
    for rows, depth, columns in [(1, 1, 1), (37, 135, 261), (4, 8, 3), (0, 3, 2), (3, 0, 2), (2, 3, 0)]:
        compare(compiled, whole(rows, depth), whole(depth, columns), whole(depth))


@pytest.mark.parametrize(
    ("left", "right"),
    [(np.bool_, np.bool_), (np.int8, np.int8), (np.int32, np.float32), (np.complex64, np.float32)],
)
def test_number_types(left, right):
    check(
        lambda a, b: (a @ b, a @ b[:, 0], a[0] @ b[:, 1]), whole(5, 7, dtype=left), whole(7, 6, dtype=right)
    )


def test_layouts():
    def products(a, b, x):
        return a.T @ b.T, a[::2, ::-1] @ b[:, ::2], a.T @ x, x[:5] @ b.T[:5], x[:5] @ b[:, 1:]

    check(products, whole(6, 5), whole(5, 6), whole(6))


def test_batches(mode):
    check(lambda a, b, x: (a @ b, a @ x, x @ b), whole(2, 1, 5, 4), whole(3, 4, 6), whole(4), **mode)


def test_dot_of_every_rank():
    def dots(a, b, x):
        return (
            np.dot(a, b),
            a.dot(b[0]),
            np.dot(x, b),
            np.dot(2, x),
            np.dot(2.0, 3),
            np.inner(a, a),
            np.inner(x, x),
        )

    check(dots, whole(2, 3, 4), whole(2, 4, 5), whole(4, dtype=np.float32))


def test_outputs_may_overlap_inputs():
    def update(a, b, x):
        a @= b
        np.dot(a, x, out=x)
        return np.matmul(b, b, b)

    check(update, whole(5, 5), whole(5, 5) + 1, whole(5))


def test_shape_errors():
    assert isinstance(check(lambda a, b: a @ b, whole(2, 3), whole(4)), ValueError)
    assert isinstance(check(lambda a, b: np.dot(a, b), whole(2, 3), whole(4, 2)), ValueError)
    assert isinstance(check(lambda a: a @ 2, whole(2)), ValueError)
    assert isinstance(check(lambda a, b: a @ b, whole(2, 2, 2), whole(3, 2, 2), messages=False), ValueError)
    assert isinstance(check(lambda a, b: np.vdot(a, b), whole(2), whole(3)), ValueError)
    assert isinstance(check(lambda a: np.cross(a, a), whole(4)), ValueError)


def test_outer_cross_trace_and_kron(mode):
    def products(a, b, x):
        crosses = np.cross(a, x), np.cross(a.T, b.T, axis=0)
        return (
            np.outer(x, x),
            np.kron(a, b),
            np.kron(x, a),
            np.trace(a),
            a.trace(-2),
            np.vecdot(a, x),
            crosses,
        )

    check(products, whole(4, 3), whole(4, 3, dtype=np.int32) + 1, whole(3), **mode)


def test_flattening_and_tensor_products():
    def products(a, z):
        tensors = np.tensordot(a, a, ([0, 2], [0, 2])), np.tensordot(a, z, 1), np.tensordot(z, z)
        return np.vdot(z, z.T), np.outer(a, z), np.trace(a, 1, 2, 0), tensors

    check(products, whole(2, 3, 4, dtype=np.int16), whole(4, 2, dtype=np.complex128))
