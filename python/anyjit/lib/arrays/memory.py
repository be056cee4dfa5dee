"""Where an array's elements lie, and asking for them to lie in some way."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.arrays.creation import is_contiguous
from anyjit.lib.table import at_compile_time, override


@override(np.isfortran)
def isfortran(a):
    return is_contiguous(a, "F") and not is_contiguous(a, "C")


@at_compile_time
def _letters(*names):
    return "".join("F" if name.upper() == "FORTRAN" else name[0].upper() for name in names)


@override(np.require)
def require(a, dtype=None, requirements=None):
    letters = _letters(*(() if requirements is None else tuple(requirements)))
    if "O" in letters:
        p.refuse("compiled code does not know whether an array owns its memory", "call its copy()")
    if "C" in letters and "F" in letters:
        raise ValueError('Cannot specify both "C" and "F" order')
    order = "C" if "C" in letters else "F" if "F" in letters else "A" if letters else "K"
    result = np.asarray(a, dtype, order)
    return result.copy(order) if "W" in letters and not p.is_writable(result) else result
