"""The root of a `cfunc`, which takes and gives the bits of C's values."""

from anyjit._compiler._foreign import Pointer
from anyjit.lib import primitives as p
from anyjit.lib.operands import UINT32, UINT64


def entry_for(cfunc):
    return lambda *args: cfunc._kernel(*args)


def enter(cfunc, words):
    result = cfunc(*[_value(word, described) for word, described in zip(words, cfunc._parameters)])
    if cfunc._result is None:
        return p.cast(0, UINT64)
    if isinstance(cfunc._result, tuple):
        return p.cast(result.address, UINT64)
    result = p.cast(result, cfunc._result)
    return p.cast(p.bitcast(result, _bits_of(result.dtype)) if result.dtype.kind == "f" else result, UINT64)


def _bits_of(dtype):
    return UINT32 if dtype.itemsize == 4 else UINT64


def _value(word, described):
    """Above a narrow argument's own bits, C may leave anything."""
    if isinstance(described, tuple):
        return Pointer(word, described[0])
    if described.kind == "b":
        return p.to_python(p.cast(word & 0xFF, described))
    if described.kind != "f":
        return p.to_python(p.cast(word, described)) if described != UINT64 else word
    return p.to_python(p.bitcast(p.cast(word, _bits_of(described)), described))
