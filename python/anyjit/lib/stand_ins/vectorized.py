"""`np.vectorize`, which calls a function with Python's numbers, for each element in turn."""

import dataclasses
from typing import Any

import numpy as np

from anyjit.errors import refusal
from anyjit.lib import primitives as p
from anyjit.lib.operands import own_dtype
from anyjit.lib.stand_ins.identity import StandIn
from anyjit.lib.table import override
from anyjit.lib.traversal import in_c_order


def _as_tuple(result):
    return result if isinstance(result, tuple) else (result,)


@dataclasses.dataclass(eq=False)
class Vectorized(StandIn, np.vectorize):
    pyfunc: Any
    _dtypes: Any

    _stands_for = np.vectorize

    def __call__(self, *args):
        arrays = [np.asarray(each) for each in args]
        shape = p.broadcast_shapes(*[each.shape for each in arrays])
        if self.pyfunc in (min, max) and any([each.dtype != arrays[0].dtype for each in arrays]):  # noqa: C419
            # Called by the library, they would promote the number that they choose.
            p.refuse("np.vectorize cannot take this function for several dtypes", "call it in a lambda")

        def call(values):
            return _as_tuple(self.pyfunc(*values))

        def filled(dtypes):
            results = tuple([p.alloc(shape, dtype) for dtype in dtypes])

            def store(at):
                for result, value in zip(
                    results, call([p.to_python(p.element(each, at)) for each in arrays])
                ):
                    result[at] = value

            in_c_order(shape, store)
            return results if len(results) > 1 else results[0]

        if self._dtypes is not None:
            return filled(self._dtypes)
        if any([each.size == 0 for each in arrays]):  # noqa: C419
            raise ValueError("cannot call `vectorize` on size 0 inputs unless `otypes` is set")
        # One more call, with NumPy's scalars, decides the dtypes.
        samples = call([each[(0,) * each.ndim] for each in arrays])
        return p.split(lambda *samples: filled([own_dtype(each) for each in samples]), *samples)

    @staticmethod
    def in_python(function, dtypes):
        return np.vectorize(function, dtypes and list(dtypes))


def take_apart(vectorized):
    if vectorized.excluded or vectorized.signature is not None or vectorized.cache:
        raise refusal(
            "np.vectorize takes no `excluded`, `signature` or `cache` in compiled code",
            "call the function in a loop",
        )
    return Vectorized, [vectorized.pyfunc, vectorized.otypes and tuple(map(np.dtype, vectorized.otypes))]


@override(np.vectorize)
def vectorize(pyfunc, otypes=None):
    return Vectorized(pyfunc, None if otypes is None else tuple([p.as_dtype(each) for each in otypes]))
