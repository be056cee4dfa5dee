"""The kinds of memory in a kernel: `cuda.shared`, `cuda.local` and `cuda.const`."""

from typing import Any

from anyjit import gpu, types
from anyjit._compiler._records import Records, RecordType
from anyjit.lib import primitives as p
from anyjit.lib.operands import UINT8, as_shape
from anyjit.overlays import device_function


def _dynamic(shape: Any, dtype: Any) -> Any:
    """As many elements as fit in the launch's shared bytes. A second extent is a record's size."""
    memory, dtype = p.launch_memory(), p.as_dtype(dtype)
    element_bytes = dtype.itemsize * (shape[1] if len(shape) == 2 else 1)
    return p.restride(memory, 0, (len(memory) // element_bytes, *shape[1:]), None, dtype)


def _made_by(make: Any, shape: Any, dtype: Any) -> Any:
    dtype = dtype.dtype if isinstance(dtype, types.Record) else dtype
    if isinstance(dtype, RecordType):
        return Records(make((*as_shape(shape), dtype.raw_layout.itemsize), UINT8), dtype.raw_layout)
    return make(as_shape(shape), dtype)


class shared:
    @staticmethod
    @device_function
    def array(shape: Any, dtype: Any, alignment: Any = None) -> Any:
        """An array that the block shares. With a shape of 0, it is the memory that the launch has sized."""
        extents = as_shape(shape)
        is_dynamic = len(extents) == 1 and p.is_constant(extents[0]) and extents[0] == 0
        return _made_by(_dynamic if is_dynamic else gpu.local_array, shape, dtype)


class local:
    @staticmethod
    @device_function
    def array(shape: Any, dtype: Any, alignment: Any = None) -> Any:
        """An array of a constant shape that is the thread's own."""
        return _made_by(gpu.private_array, shape, dtype)


class const:
    @staticmethod
    @device_function
    def array_like(array: Any) -> Any:
        """The array itself, which a kernel reads from global memory like any that it captures."""
        return array
