"""Numba's small helpers."""

import dataclasses
from typing import Any, TypeVar

import numpy as np

from anyjit import config
from anyjit._calling import _threads

T = TypeVar("T")


def literally(value: T) -> T:
    """The value. Constants always reach a callee as constants."""
    return value


def pndindex(*shape: Any) -> Any:
    """`np.ndindex`."""
    return np.ndindex(*shape)


def threading_layer() -> str:
    """There is one pool, which is safe under `fork` and with callers on many threads."""
    return "anyjit"


def set_num_threads(count: int) -> None:
    """As in Numba, no more than `config.NUMBA_NUM_THREADS`, since programs size their arrays by that."""
    if not 1 <= count <= config.NUMBA_NUM_THREADS:
        raise ValueError(f"The number of threads must be between 1 and {config.NUMBA_NUM_THREADS}")
    _threads.set_num_threads(count)


def get_parallel_chunksize() -> int:
    """Always 0, for "chosen by the scheduler"."""
    return 0


def set_parallel_chunksize(size: int) -> int:
    """A hint that is not taken: chunks depend only on the loop, which makes reductions repeatable."""
    if size < 0:
        raise ValueError("chunksize must be greater than or equal to zero")
    return 0


@dataclasses.dataclass
class _Unchanged:
    def __enter__(self) -> None:
        """There is no size to set."""

    def __exit__(self, *error: object) -> None:
        """Nor one to restore."""


def parallel_chunksize(size: int) -> _Unchanged:
    set_parallel_chunksize(size)
    return _Unchanged()


def tuple_setitem(items: tuple[Any, ...], at: int, value: object) -> tuple[Any, ...]:
    """The tuple with one item replaced."""
    return tuple([value if place == at else item for place, item in enumerate(items)])


def to_fixed_tuple(array: Any, length: int) -> tuple[Any, ...]:
    """An array's first items. The length is a constant."""
    return tuple([array[at] for at in range(length)])
