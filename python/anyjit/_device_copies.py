"""The compiled function behind assignment to a `DeviceArray`, and its copies."""

from typing import Any

from anyjit._dispatcher import njit


@njit(parallel=True)
def store(target: Any, value: Any) -> None:
    target[...] = value
