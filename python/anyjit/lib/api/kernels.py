"""What is behind `@kernel` and `anyjit.gpu`."""

from anyjit.lib import primitives as p
from anyjit.lib.operands import as_shape, is_array, size_of

# No memory has this many elements, and a product of two such numbers does not wrap.
_TOO_MANY = 1 << 31


def launch(function, extents, sizes, *args):
    """What the compiler makes of a kernel. A fourth size is the bytes of CUDA's dynamic shared memory."""

    def run():
        if p.call_bound(function, args) is not None:
            p.refuse("a kernel cannot return a value", "store it in an array")

    p.work_groups(extents, sizes[:3], run, *sizes[3:])


def shaped(make, shape, dtype):
    shape, dtype = tuple([max(p.known(extent), 0) for extent in as_shape(shape)]), p.as_dtype(dtype)
    return p.restride(make(size_of(shape), dtype), 0, shape, None, dtype)


def local_array(shape, dtype):
    if all(p.is_constant(extent) for extent in as_shape(shape)):
        return shaped(p.local_array, shape, dtype)
    shape, dtype, count = tuple([max(extent, 0) for extent in as_shape(shape)]), p.as_dtype(dtype), 1
    for extent in shape:
        count = min(count * min(extent, _TOO_MANY), _TOO_MANY)
    # A count that has been cut must be one that no launch can have.
    count = p.select(count < _TOO_MANY, count, 1 << 50)
    return p.restride(p.local_array_at_launch(count, dtype), 0, shape, None, dtype)


def atomic(name, array, index, *operands):
    index = index if isinstance(index, tuple) else (index,)
    if not is_array(array) or len(index) != array.ndim:
        p.refuse(
            "an atomic takes an array, and an index for each of its axes",
            "for several axes, pass the index as a tuple",
        )
    if name in ("and", "or", "xor") and array.dtype.kind == "f":
        p.refuse(f"atomic_{name} takes integers", "use an integer array")
    p.check_writable(array, "assignment destination is read-only")
    checked = [p.checked_index(at, array.shape[axis], axis) for axis, at in enumerate(index)]
    if name == "add" and array.dtype.kind == "c":
        value = p.stored(operands[0], array.dtype)
        real = p.atomic(name, array.real, tuple(checked), value.real)
        return array.dtype.type(complex(real, p.atomic(name, array.imag, tuple(checked), value.imag)))
    return p.atomic(name, array, tuple(checked), *operands)
