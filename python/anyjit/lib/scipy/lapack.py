"""Calls the LAPACK that SciPy exports in `cython_lapack`. It needs no GIL."""

from scipy.linalg import cython_lapack

from anyjit._devices._interchange import pointer_in
from anyjit.lib import primitives as p
from anyjit.lib.addresses import cacheable, table_of
from anyjit.lib.operands import FLOAT32, FLOAT64, INT32, UINT8, is_array, real_type

_GENERAL = ("gbsv", "gtsv", "getrf", "getrs", "potrf", "potrs", "trtrs", "pbsv")
_NAMES = (
    *(prefix + name for name in _GENERAL for prefix in "sdcz"),
    *(prefix + name for name in ("syevr", "sygvd", "gesdd") for prefix in "sd"),
)
_ADDRESSES = table_of([pointer_in(cython_lapack.__pyx_capi__[name]) for name in _NAMES])
cacheable(_ADDRESSES, __name__, "routines")


def working_type(*arrays):
    """SciPy takes single precision for each array that it can hold."""
    return p.result_type(*[p.result_type(a, FLOAT32) for a in arrays])


def columns(a, dtype):
    """A copy in Fortran's order."""
    copy = p.alloc(a.shape[::-1], dtype).T
    p.assign(copy, lambda at: p.read(a, at))
    return copy


def _cell(value, dtype):
    """Unlike `np.full`, this is never a region."""
    cell = p.alloc((1,), dtype)
    p.write(cell, (0,), value)
    return cell


def _by_reference(value):
    if is_array(value):
        return value
    if isinstance(value, str):
        return _cell(ord(value), UINT8)
    if isinstance(value, float):
        # Only zeros are passed, which read the same in single precision.
        return _cell(value, FLOAT64)
    if value >= 2**31:
        raise ValueError("the array is too large for LAPACK's 32-bit indices")
    return _cell(value, INT32)


def workspace(dtype, call):
    """The work array that a routine asks for, when `call(work, -1)` runs it. Its size decides the blocks."""
    size = _cell(1, dtype)
    call(size, -1)
    return p.alloc((max(int(size[0] * 1.0000002), 1),), dtype)


def run(name, dtype, *operands):
    """The routine's status. Its matrices must be in Fortran's order."""
    status = _cell(0, INT32)
    precision = int(real_type(dtype) == FLOAT64) + 2 * int(dtype.kind == "c")
    address = p.read(_ADDRESSES, (_NAMES.index("s" + name) + precision,))
    p.call_address(address, None, *[_by_reference(each) for each in operands], status)
    return int(status[0])
