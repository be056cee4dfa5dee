"""Calling Python, and reading what it gives. `_python_calls.py` is the other side."""

from anyjit._calling import _python_calls
from anyjit._calling._python_calls import Request
from anyjit._compiler._reports import Interruption
from anyjit.lib import primitives as p
from anyjit.lib.addresses import cacheable, table_of
from anyjit.lib.operands import INT64, UINT32

NOTHING = ("none",)
_ENTRIES = cacheable(table_of([_python_calls.run, _python_calls.take]), __name__, "entries")


def call(function, args, keywords, result, variables=None):
    """`result` says what the function gives, as a constant."""
    request = Request(function, args, keywords if keywords else None, result, variables)
    if p.call_python(p.read(_ENTRIES, (0,)), request):
        raise Interruption
    return _read(result)


def _taken(shape, dtype):
    part = p.alloc(shape, dtype)
    p.call_address(p.read(_ENTRIES, (1,)), None, part)
    return part


def _taken_array(dtype, rank):
    """It comes after its extents and whether it is writable."""
    header = _taken((rank + 1,), INT64)
    array = _taken(tuple([int(p.read(header, (axis,))) for axis in range(rank)]), dtype)
    return array if p.read(header, (rank,)) else p.read_only(array)


def _read(kind):
    if kind[0] == "none":
        return None
    if kind[0] == "number":
        number = p.read(_taken((), kind[1]), ())
        return number.item() if kind[2] else number
    if kind[0] == "array":
        return _taken_array(kind[1], kind[2])
    if kind[0] == "text":
        return p.from_codes(_taken_array(UINT32, 1))
    if kind[0] == "tuple":
        return tuple([_read(own) for own in kind[1]])
    count = int(p.read(_taken((), INT64), ()))
    if kind[0] == "handle":
        return count
    made = p.new_container(kind[0])
    for _ in range(count):
        if kind[0] == "list":
            made.append(_read(kind[1]))
        else:
            key = _read(kind[1])
            made[key] = _read(kind[2])
    return made
