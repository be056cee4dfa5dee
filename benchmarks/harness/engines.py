"""Hands a function and its arguments to NumPy, Numba, JAX or anyjit. Each peer is imported on demand."""

import types
from collections.abc import Iterator
from copy import deepcopy
from typing import Any

import numpy as np
from anyjit import njit, prange
from suite import Benchmark, Function, port_of

from harness.settings import Setting


def under_numba(function: Any, options: dict[str, Any]) -> Function:
    """The function and the helpers in its module, all decorated, as a Numba user would have them."""
    import numba

    names = dict(function.__globals__, prange=numba.prange)

    def decorated(plain: Any) -> Function:
        return numba.njit(types.FunctionType(plain.__code__, names, None, plain.__defaults__), **options)

    for name, value in function.__globals__.items():
        if isinstance(value, types.FunctionType) and value.__module__ == function.__module__:
            names[name] = decorated(value)
    return decorated(function)


def compiled(engine: str, function: Function, options: dict[str, Any]) -> Function:
    if engine == "numba":
        return under_numba(function, options)
    return njit(function, cache=False, **options)


def runnable(setting: Setting, program: Benchmark, options: dict[str, Any]) -> Function | None:
    """What the setting calls for this program, or None if JAX has no port."""
    if setting.engine == "numpy":
        return program.function
    if setting.engine == "jax":
        import jax

        port = port_of(program.function, "jax_ports")
        return port and (lambda *arguments: jax.block_until_ready(port(*arguments)))
    return compiled(setting.engine, program.loops if setting.code == "loops" else program.function, options)


def arrays_in(value: Any) -> Iterator[np.ndarray]:
    if isinstance(value, np.ndarray):
        yield value
    elif isinstance(value, tuple):
        for item in value:
            yield from arrays_in(item)


def fresh_copies(engine: str, originals: tuple[Any, ...]) -> Iterator[tuple[Any, ...]]:
    """The arguments for one run after another."""
    if engine == "jax":
        import jax

        def on_device(value: Any) -> Any:
            return jax.numpy.array(value) if isinstance(value, np.ndarray) else value

        while True:
            yield jax.block_until_ready(jax.tree.map(on_device, originals))
    copies = deepcopy(originals)
    while True:
        yield copies
        for copy, original in zip(arrays_in(copies), arrays_in(originals)):
            np.copyto(copy, original)


def doubled_total(values):
    total = 0.0
    doubled = 2 * values
    for i in prange(values.size):
        total += doubled[i]
    return total


def warm_up(engine: str, options: dict[str, Any]) -> None:
    """Keeps a compiler's own start-up, and its threads', out of the first program's first call."""
    if engine in ("numba", "anyjit"):
        compiled(engine, doubled_total, options)(np.ones(100_000))
    if engine == "numba":
        # Numba would load SciPy at the first matrix product.
        import scipy.linalg  # noqa: F401
