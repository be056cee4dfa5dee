"""Calls the compiled code behind the ufuncs of `scipy.special`, for one element.

A real function is called through `cython_special`. Any other goes through the ufunc's own loop.
"""

import ctypes
import hashlib
import re

import numpy as np
from scipy.special import _ufuncs, cython_special

from anyjit._devices._interchange import pointer_in
from anyjit.lib import primitives as p
from anyjit.lib.addresses import address_of, cacheable, table_of
from anyjit.lib.arrays.creation import dense_copy
from anyjit.lib.operands import COMPLEX128, FLOAT64, INT64, UINT64, shape_of, size_of
from anyjit.lib.table import at_compile_time

UFUNCS = {each.__name__: each for each in vars(_ufuncs).values() if isinstance(each, np.ufunc)}

_REAL_FUNCTION = re.compile(r'"double \(((?:double, |long, |Py_ssize_t, )+)int __pyx_skip_dispatch\)"')
# An int64 is C's `long`, but on Windows, where that is an int32.
_WIDENED = str.maketrans("fFiqpn", "dDl" + 3 * INT64.char)
_CODES = {"double,": "d", "long,": "l", "Py_ssize_t,": INT64.char}


class _Ufunc(ctypes.Structure):
    """The start of `PyUFuncObject`, which is in NumPy's C API."""

    _fields_ = (
        ("head", ctypes.c_byte * object.__basicsize__),
        ("counts", ctypes.c_int * 4),
        ("functions", ctypes.POINTER(ctypes.c_void_p)),
        ("data", ctypes.POINTER(ctypes.c_void_p)),
    )


def _functions():
    """Runs as Python. The addresses, by the function's name and the codes of its inputs."""
    found = {}
    for symbol, capsule in cython_special.__pyx_capi__.items():
        if match := _REAL_FUNCTION.search(repr(capsule)):
            codes = "".join(_CODES[each] for each in match[1].split())
            name = re.sub(r"^__pyx_fuse_[\d_]*\d", "", symbol)
            found[name, codes] = pointer_in(capsule)
    return dict(sorted(found.items()))


def _loops():
    """Runs as Python. Each loop in double precision and its data, by the same keys."""
    found = {}
    for name, ufunc in UFUNCS.items():
        fields = _Ufunc.from_address(id(ufunc))
        for at, types in enumerate(ufunc.types):
            if not set(types) & set("fFgGi"):
                key = name, types[: ufunc.nin].translate(_WIDENED)
                found[key] = fields.functions[at], fields.data[at] or 0
    return dict(sorted(found.items()))


_FUNCTIONS, _LOOPS = _functions(), _loops()
# Another release of SciPy has other rows, which code that was cached for this one must not use.
_LAYOUT = hashlib.sha256(repr([*_FUNCTIONS, *_LOOPS]).encode()).hexdigest()[:16]
_FUNCTION_TABLE = cacheable(table_of(_FUNCTIONS.values()), __name__, f"functions_{_LAYOUT}")
_LOOP_TABLE = cacheable(np.array(list(_LOOPS.values()), UINT64), __name__, f"loops_{_LAYOUT}")


@at_compile_time
def _loop_of(name, *classes):
    """The codes of the inputs and outputs that NumPy chooses for numbers of these classes, or `None`."""
    ufunc = UFUNCS[name]
    is_weak = not all(cls in (bool, int, float, complex) for cls in classes)
    dtypes = [cls if is_weak and cls in (int, float, complex) else np.dtype(cls) for cls in classes]
    try:
        return tuple(each.char for each in ufunc.resolve_dtypes((*dtypes, *[None] * ufunc.nout)))
    except TypeError:
        return None


def codes_for(name, xs):
    codes = _loop_of(name, *[type(x) for x in xs])
    if codes is None:
        p.refuse(f"scipy.special.{name} does not take numbers of these types", "pass float64")
    return codes


@at_compile_time
def _places(name, *codes):
    key = name, "".join(codes).translate(_WIDENED)
    return tuple(list(table).index(key) if key in table else None for table in (_FUNCTIONS, _LOOPS))


def _wide_type(code):
    return FLOAT64 if code in "fd" else COMPLEX128 if code in "FD" else INT64


def call(name, codes, xs):
    """The results in a tuple, in double precision."""
    function, loop = _places(name, *codes[: len(xs)])
    xs = tuple([p.cast(x, _wide_type(code)) for x, code in zip(xs, codes)])
    if function is not None:
        return (p.call_address(p.read(_FUNCTION_TABLE, (function,)), FLOAT64, *xs, np.int32(0)),)
    if loop is None:
        p.refuse(f"scipy.special.{name} is not supported for these types", "pass float64")
    return _call_loop(loop, xs, codes[len(xs) :])


def call_for_arrays(name, *operands):
    """All the outputs of a ufunc that has several, from one call of its loop."""
    codes = codes_for(name, [x if p.is_number(x) else p.cast(0, x.dtype) for x in operands])
    loop, shape = _places(name, *codes[: len(operands)])[1], p.broadcast_shapes(*map(shape_of, operands))
    if loop is None:
        p.refuse(f"scipy.special.{name} is not supported for these types", "pass float64")
    given = [np.broadcast_to(np.asarray(x, p.as_dtype(code)), shape) for x, code in zip(operands, codes)]
    inputs = [dense_copy(x, _wide_type(code)) for x, code in zip(given, codes)]
    outputs = [p.alloc(shape, _wide_type(code)) for code in codes[len(operands) :]]
    arrays = (*inputs, *outputs)
    pointers = np.array([address_of(each) for each in arrays], UINT64)
    steps, count = np.array([each.itemsize for each in arrays]), np.full(1, size_of(shape))
    function, data = p.read(_LOOP_TABLE, (loop, 0)), p.read(_LOOP_TABLE, (loop, 1))
    p.call_address(function, None, pointers, count, steps, data, *arrays)
    results = [np.asarray(y, p.as_dtype(code)) for y, code in zip(outputs, codes[len(operands) :])]
    return tuple([y if y.ndim else y[()] for y in results])


def _call_loop(loop, xs, outputs):
    # One buffer has two words for each operand, then their addresses, their steps and the count.
    count = len(xs) + len(outputs)
    words = p.alloc((4 * count + 1,), UINT64)
    start = address_of(words)
    for at, x in enumerate(xs):
        p.write(words, (2 * at,), p.bitcast(x.real, UINT64))
        p.write(words, (2 * at + 1,), p.bitcast(x.imag, UINT64))
    for at in tuple(range(count)):
        p.write(words, (2 * count + at,), start + 16 * at)
        p.write(words, (3 * count + at,), 0)
    p.write(words, (4 * count,), 1)
    function, data = p.read(_LOOP_TABLE, (loop, 0)), p.read(_LOOP_TABLE, (loop, 1))
    p.call_address(function, None, start + 16 * count, start + 32 * count, start + 24 * count, data, words)

    def result(at, code):
        real = p.bitcast(p.read(words, (2 * at,)), FLOAT64)
        if code in "fd":
            return real
        return p.make_complex(real, p.bitcast(p.read(words, (2 * at + 1,)), FLOAT64))

    return tuple([result(len(xs) + at, code) for at, code in enumerate(outputs)])
