"""Choosing among the declared loops of a user's ufunc, as NumPy does."""

from anyjit.lib import primitives as p
from anyjit.lib.operands import kind


def _category(x):
    return ("b", "iu", "f", "c").index("iu" if kind(x) in "iu" else kind(x))


def _fits(x, dtype, is_weak):
    if is_weak and p.is_python(x):
        return _category(x) <= _category(dtype)
    return p.result_type(p.result_type(x), dtype) == dtype


def _first(loops, inputs, is_weak):
    for loop in loops:
        if all(_fits(x, dtype, is_weak) for x, dtype in zip(inputs, loop)):
            return loop
    return None


def loop_for(ufunc, loops, inputs):
    """The first loop that takes the inputs safely. Python's numbers are weak beside NumPy's of their kind."""
    python = [_category(x) for x in inputs if p.is_python(x)]
    numpy = [_category(x) for x in inputs if not p.is_python(x)]
    loop = _first(loops, inputs, max([-1, -1] + python) <= max([-1, -1] + numpy))
    loop = _first(loops, inputs, True) if loop is None else loop
    if loop is None:
        p.refuse(
            f"ufunc '{ufunc.__name__}' not supported for the input types, and the inputs could not be "
            "safely coerced to any supported types",
            "add a signature, or convert the inputs with astype",
        )
    return loop
