"""`cuda.jit` and `cuda.reduce`."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable
from typing import Any, NoReturn, cast

import numpy as np

from anyjit import _core, _devices, gpu
from anyjit._calling._dispatcher import njit
from anyjit._calling._kernels import Kernel, make_kernel
from anyjit._calling._typeof import typeof
from anyjit.cuda._arrays import DeviceNDArray, as_argument, device_array, to_device
from anyjit.cuda._runtime import current_device, get_current_device
from anyjit.errors import DeviceLimitError
from anyjit.types import Form, Signature, Type

# These tune or annotate NVIDIA's code, and none changes what a kernel computes.
_WITHOUT_EFFECT = (
    "forceinline",
    "inline",
    "lineinfo",
    "lto",
    "max_registers",
    "opt",
    "shared_memory_carveout",
)
_CARVEOUTS = (None, "default", "maxl1", "maxshared", *range(-1, 101))
_FORALL_THREADS = 128
_MAX_THREADS = 1024


class CudaKernel(Kernel):
    """Launched as `k[blocks, threads](...)`. Other kernels can call it as a device function too."""

    _max_threads = _MAX_THREADS

    @functools.cached_property
    def specializations(self) -> dict[tuple[Type, ...], CudaKernel]:
        return {}

    @property
    def specialized(self) -> bool:
        return len(self._declared) == 1

    def specialize(self, *args: object) -> CudaKernel:
        """The kernel for just the types of these arguments."""
        if self.specialized:
            raise RuntimeError(f"{self.__name__} already has one signature, so it cannot be specialized")
        key = tuple(map(_type_of, args))
        if key not in self.specializations:
            self.specializations[key] = CudaKernel(self.py_func, [Signature(None, key)], self.targetoptions)
            self.specializations[key]._max_threads = self._max_threads
        return self.specializations[key]

    def _inspected_target(self) -> str:
        """`inspect_asm` gives PTX on any device."""
        return "cuda:sm_{}{}".format(*get_current_device().compute_capability)

    def _variants(self, signature: Signature) -> list[tuple[Form, ...]]:
        launch = _core.forms_of(self._world, [(1,) * 3, (1,) * 4])
        return list(dict.fromkeys(forms[:-2] + launch for forms in super()._variants(signature)))

    def _bind(self, args: tuple[object, ...], kwargs: dict[str, object] | None) -> list[object]:
        # `inspect` and `explain` have no launch, and so no shared bytes.
        *values, group = super()._bind(args, kwargs)
        return [*values, (*cast(tuple[int, ...], group), 0)[:4]]

    def _refuse_call(self) -> NoReturn:
        raise ValueError(f"{self.__name__} is a kernel; launch it as {self.__name__}[blocks, threads](...)")

    def __getitem__(self, configuration: Any) -> Callable[..., None]:
        if not isinstance(configuration, tuple) or not 2 <= len(configuration) <= 4:
            raise ValueError("a launch takes blocks and threads, and then perhaps a stream and shared bytes")
        blocks, threads = _three(configuration[0], "griddim"), _three(configuration[1], "blockdim")
        if math.prod(threads) > self._max_threads:
            raise DeviceLimitError(
                f"a block has at most {self._max_threads} threads, so it cannot be {configuration[1]}"
            )
        shared_bytes = operator.index(configuration[3]) if len(configuration) == 4 else 0
        if not 0 <= shared_bytes < 1 << 48:
            raise ValueError(f"a block cannot have {shared_bytes} bytes of shared memory")
        extents = tuple(map(operator.mul, blocks, threads))
        return functools.partial(_launch, self._configured((extents, threads), shared_bytes))

    def forall(
        self, ntasks: int, tpb: int = 0, stream: object = 0, sharedmem: int = 0
    ) -> Callable[..., None]:
        """A launch with at least this many threads."""
        if ntasks < 0:
            raise ValueError(f"Can't create ForAll with negative task count: {ntasks}")
        threads = tpb or _FORALL_THREADS
        return self[-(-ntasks // threads), threads, stream, sharedmem] if ntasks else lambda *args: None


def _type_of(arg: object) -> Type:
    if isinstance(arg, Type):
        return arg
    return arg._numba_type_ if isinstance(arg, DeviceNDArray) else typeof(arg)


def _three(sizes: Any, name: str) -> tuple[int, ...]:
    given = tuple(sizes) if isinstance(sizes, tuple | list) else (sizes,)
    if not 1 <= len(given) <= 3:
        raise ValueError(f"{name} must be a sequence of 1, 2 or 3 integers, got {sizes!r}")
    if not all(hasattr(size, "__index__") for size in given):
        raise TypeError(f"{name} must be a sequence of integers, got {sizes!r}")
    if min(given) < 1:
        raise ValueError(f"each size in {name} must be at least 1, got {sizes!r}")
    return (*map(operator.index, given), 1, 1)[:3]


def _launch(launch: Callable[..., None], *args: object) -> None:
    values = as_argument(args)
    arrays = (arg.array if isinstance(arg, DeviceNDArray) else arg for arg in args)
    if _devices.current() or any(isinstance(array, _core.ResidentArray) for array in arrays):
        return launch(*values)
    with _devices.device_context(current_device()):
        launch(*values)


def jit(func_or_sig: Any = None, device: bool = False, debug: bool | None = None, **options: Any) -> Any:
    """Makes a kernel, or with `device=True` a function for kernels to call. Both follow Numba's rules."""
    if options.pop("link", None) or options.pop("extensions", None):
        raise TypeError("cuda.jit cannot take `link` or `extensions`, which only NVIDIA's toolchain serves")
    carveout, max_threads = (
        options.get("shared_memory_carveout"),
        _bound_of(options.pop("launch_bounds", None)),
    )
    if (carveout.lower() if isinstance(carveout, str) else carveout) not in _CARVEOUTS:
        raise ValueError(
            f"a carveout is from -1 to 100, or default, MaxL1 or MaxShared, and not {carveout!r}"
        )
    options = {name: value for name, value in options.items() if name not in _WITHOUT_EFFECT}
    options = {"promotion": "numba", "error_model": "python" if debug else "numpy", **options}
    if device:
        return njit(func_or_sig, **options)

    def bounded(kernel: CudaKernel) -> CudaKernel:
        kernel._max_threads = max_threads
        return kernel

    made = make_kernel(CudaKernel, func_or_sig, options)
    return bounded(made) if isinstance(made, CudaKernel) else lambda function: bounded(made(function))


def _bound_of(launch_bounds: Any) -> int:
    """The most threads in a block. The other two bounds only tune NVIDIA's code."""
    bounds = launch_bounds if isinstance(launch_bounds, tuple) else (launch_bounds or _MAX_THREADS,)
    if not 1 <= len(bounds) <= 3:
        raise ValueError(f"there are one to three launch bounds, so they cannot be {launch_bounds!r}")
    return min(operator.index(bounds[0]), _MAX_THREADS)


class Reduce:
    """A reduction of a vector by a function that is associative and commutative."""

    # How many threads each round has, at most. Each folds every element at that stride.
    _THREADS = (1 << 14, 1 << 7, 1)

    def __init__(self, functor: Callable[[Any, Any], Any]) -> None:
        combine = jit(functor, device=True)

        def fold(values: Any, out: Any, init: Any) -> None:
            first = gpu.global_id(0)
            if first < len(out):
                total = values[first]
                for at in range(first + len(out), len(values), len(out)):
                    total = values.dtype.type(combine(total, values[at]))
                out[first] = total if init is None else combine(total, init)

        self._fold = jit(fold)

    def __call__(
        self,
        arr: Any,
        size: int | None = None,
        res: DeviceNDArray | None = None,
        init: Any = 0,
        stream: object = 0,
    ) -> Any:
        if arr.ndim != 1:
            raise TypeError("only support 1D array")
        result = self._folded(to_device(arr)[:size], arr.dtype.type(init))
        if res is None:
            return result[0]
        res[:1] = result
        return None

    def _folded(self, values: DeviceNDArray, init: Any) -> DeviceNDArray:
        if not len(values):
            return to_device(np.array([init]))
        for threads in self._THREADS:
            out = device_array(min(threads, len(values)), values.dtype)
            self._fold.forall(len(out))(values, out, init if threads == 1 else None)
            values = out
        return values
