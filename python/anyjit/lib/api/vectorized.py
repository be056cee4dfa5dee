"""The ufuncs that `vectorize` makes. Once they have a meaning for numbers, the rest is as for NumPy's own."""

from anyjit._ufuncs._vectorize import Ufunc
from anyjit.lib import primitives as p
from anyjit.lib.api.loop_choice import loop_for
from anyjit.lib.arrays import ufunc_methods
from anyjit.lib.operands import as_numpy, is_number
from anyjit.lib.table import override


def entry_for(ufunc):
    return lambda *numbers: element(ufunc, numbers)


def element(ufunc, numbers):
    if not ufunc._loops:
        return _in_one_dtype(_checked_result(ufunc, ufunc._kernel(*numbers)))
    loop = ufunc._loops[0] if ufunc._is_forced else loop_for(ufunc, ufunc._loops, numbers)
    result = _checked_result(ufunc, ufunc._kernel(*[p.convert(x, dtype) for x, dtype in zip(numbers, loop)]))
    return p.cast(result, loop[-1]) if len(loop) > len(numbers) else _in_one_dtype(result)


def _in_one_dtype(result):
    return as_numpy(p.widened(result))


def _checked_result(ufunc, result):
    if not is_number(result):
        p.refuse(
            f"{ufunc.__name__} must return a number, not {p.describe(result)}",
            "for several results or for arrays, use guvectorize",
        )
    return result


def apply(ufunc, inputs):
    return ufunc(*inputs)


def apply_into(ufunc, inputs, out, where):
    ufunc(*inputs, out=out, where=where, casting="unsafe")


def reduce_rows(ufunc, rows, dtype, initial):
    return reduce(ufunc, rows, 1, dtype, None, False, initial)


@override(Ufunc.reduce)
def reduce(ufunc, array, axis=0, dtype=None, out=None, keepdims=False, initial=None):
    start = ufunc.identity if initial is None else initial
    return ufunc_methods.reduce(ufunc, array, axis, dtype, out, keepdims, start)


accumulate = override(Ufunc.accumulate)(ufunc_methods.accumulate)
reduceat = override(Ufunc.reduceat)(ufunc_methods.reduceat)
outer = override(Ufunc.outer)(ufunc_methods.outer)
at = override(Ufunc.at)(ufunc_methods.at)
