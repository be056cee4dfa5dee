"""What the decorators make is freed once the user lets go of it."""

import gc
import weakref

import anyjit
import numpy as np
import pytest


def copy_row(row, out):
    out[:] = row


@pytest.mark.parametrize(
    ("make", "use"),
    [
        (lambda: anyjit.vectorize(lambda x: x + 1), lambda f: f(np.ones(2), dtype=np.float32)),
        (lambda: anyjit.guvectorize(["void(f8[:], f8[:])"], "(n)->(n)")(copy_row), lambda f: f(np.ones(2))),
        (lambda: anyjit.stencil(lambda a: a[1]), lambda f: f(np.ones(3))),
        (lambda: anyjit.cfunc("f8(f8)")(lambda x: x), lambda f: (f(1.0), f.ctypes(1.0))),
    ],
    ids=["vectorize", "guvectorize", "stencil", "cfunc"],
)
def test_it_is_freed(make, use):
    made = make()
    use(made)
    reference = weakref.ref(made)
    del made
    gc.collect()
    assert reference() is None
