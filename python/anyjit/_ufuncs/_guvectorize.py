"""`guvectorize`: a function of arrays as a generalised ufunc."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from anyjit import types
from anyjit._calling._compilable import kernel_of
from anyjit._calling._dispatcher import Dispatcher
from anyjit._calling._refusals import finishing_refusals
from anyjit._compiler import _signatures
from anyjit._compiler._options import Options
from anyjit._ufuncs import _loops
from anyjit._ufuncs._protocol import AnyUfunc, Keywords, is_parallel, operand, plain_output
from anyjit.errors import ImageError, refusal

# The names of each operand's core dimensions.
Cores = tuple[tuple[str, ...], ...]

_OPERAND = r"\((?:[^\W\d]\w*(?:,[^\W\d]\w*)*,?)?\)"
_OPERANDS = rf"{_OPERAND}(?:,{_OPERAND})*"


class GeneralisedUfunc(AnyUfunc):
    """What `guvectorize` makes. It is called as NumPy's are, from Python and from compiled code."""

    _LIBRARY = "generalised"
    _OWN_KEYWORDS = ("axes", "axis", "keepdims")

    def __init__(
        self,
        kernel: Dispatcher,
        layout: str,
        signatures: list[types.Signature],
        writable: tuple[int, ...],
        parallel: bool,
    ) -> None:
        super().__init__(kernel, layout, signatures, writable, parallel)
        inputs, outputs = _parse(layout)
        self.signature, self.nin, self.nout = "".join(layout.split()), len(inputs), len(outputs)
        self._cores, self._writable, self._parallel = inputs + outputs, writable, parallel
        if kernel.py_func.__code__.co_argcount != self.nargs:
            raise TypeError(f"the layout {layout} needs a function of {self.nargs} parameters")
        self._loops = tuple(self._loop_of(signature) for signature in signatures)
        # Whether each operand with no core dimensions comes as an array of one element.
        self._boxed = tuple(
            isinstance(signatures[0].args[at], types.Array) if signatures else at >= self.nin
            for at in range(self.nargs)
        )

    @finishing_refusals
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        found = self._call_override(self, args, kwargs)
        return found[0] if found else super().__call__(*args, **kwargs)

    def _loop_of(self, signature: types.Signature) -> tuple[np.dtype[Any], ...]:
        if signature.return_type not in (None, types.none):
            raise TypeError(f"a guvectorize function stores its results, so {signature} must return void")
        if len(signature.args) != self.nargs:
            raise TypeError(f"the signature {signature} does not fit the layout {self.signature}")
        dtypes = []
        for at, (given, core) in enumerate(zip(signature.args, self._cores)):
            if isinstance(given, types.Number) and not core and at < self.nin:
                dtypes.append(given.dtype)
            elif isinstance(given, types.Array) and given.ndim == max(len(core), 1):
                dtypes.append(given.dtype.dtype)
            else:
                raise TypeError(f"in {signature}, {given} does not fit operand {at} of {self.signature}")
        return tuple(dtypes)

    @property
    def _apply(self) -> Dispatcher:
        return self._driver("apply", self._parallel)

    def _call(
        self,
        inputs: tuple[Any, ...],
        keywords: Keywords,
        axes: list[Any] | None = None,
        axis: int | None = None,
        keepdims: bool = False,
    ) -> Any:
        if any(hasattr(x, "_mask") for x in inputs):
            raise refusal(
                f"{self.__name__}() cannot take a masked array, since it would not see the mask",
                "pass its .filled(...) or its .data",
            )
        given, dtype, casting = keywords.out or (None,) * self.nout, keywords.dtype, keywords.casting
        operands: list[Any] = [
            # An array that has to be converted is kept as well, since the kernel may store to it.
            *(np.asarray(x) if isinstance(x, np.ndarray) else operand(x) for x in inputs),
            *(None if each is None else plain_output(each) for each in given),
        ]
        places = self._places(axes, axis, keepdims)
        for at, place in enumerate(places):
            if operands[at] is not None and place:
                moved = np.moveaxis(operands[at], place, range(-len(place), 0))
                operands[at] = moved[(..., *[0] * len(place))] if not self._cores[at] else moved
        originals, targets = operands[: self.nin], operands[self.nin :]
        sources = [*map(operand, originals)]
        if dtype is not None and self._loops:
            loop = self._loop_giving(dtype, sources, casting)
            sources = [np.asarray(x, wanted) for x, wanted in zip(sources, loop)]
        sources = [x.copy() if _overlaps(x, targets) else x for x in sources]
        with _loops.storing_back(originals, sources):
            results = self._run(
                tuple(sources), tuple(targets), "unsafe" if casting == "unsafe" else "same_kind"
            )
        results = [
            own if own is not None else _placed(result, place, core)
            for own, result, place, core in zip(given, results, places[self.nin :], self._cores[self.nin :])
        ]
        results = [self._wrapped(result, inputs, keywords, at) for at, result in enumerate(results)]
        return None if not results else results[0] if self.nout == 1 else tuple(results)

    def _run(self, inputs: tuple[Any, ...], outs: tuple[Any, ...], casting: str) -> Any:
        try:
            return self._apply(self, inputs, outs, casting)
        except ImageError:
            if not self._loops:
                raise
        return _loops.apply_generalised(self, inputs, outs, casting)

    def _places(self, axes: list[Any] | None, axis: int | None, keepdims: bool) -> list[tuple[int, ...]]:
        """Where each operand has its core dimensions, or nothing where they are the last."""
        ranks = [len(core) for core in self._cores]
        if keepdims:
            if len(set(ranks[: self.nin])) > 1 or any(ranks[self.nin :]):
                raise TypeError(f"{self.__name__} does not support keepdims: its layout is {self.signature}")
            ranks = ranks[:1] * self.nargs
        if axis is not None:
            if (
                axes is not None
                or max(ranks) != 1
                or len({name for core in self._cores for name in core}) != 1
            ):
                raise TypeError(f"{self.__name__}: axis can only be used with a single shared core dimension")
            return [(axis,) * rank for rank in ranks]
        if axes is None:
            return [tuple(range(-rank, 0)) if keepdims else () for rank in ranks]
        places = [each if isinstance(each, tuple) else (each,) for each in axes]
        if len(places) == self.nin and not any(self._cores[self.nin :]):
            places += [tuple(range(-rank, 0)) for rank in ranks[self.nin :]]
        if list(map(len, places)) != ranks:
            raise ValueError(
                f"axes needs an entry for each operand of {self.signature}, with its core dimensions"
            )
        return places


def _overlaps(source: object, targets: list[Any]) -> bool:
    arrays = [target for target in targets if isinstance(target, np.ndarray)]
    return isinstance(source, np.ndarray) and any(np.may_share_memory(source, each) for each in arrays)


def _placed(result: Any, place: tuple[int, ...], core: tuple[str, ...]) -> Any:
    if not place:
        return result
    if not core:
        return np.expand_dims(result, normalize_axis_tuple(place, np.ndim(result) + len(place)))
    return np.moveaxis(result, range(-len(place), 0), place)


def _parse(layout: str) -> tuple[Cores, Cores]:
    text = "".join(layout.split())
    if not re.fullmatch(rf"{_OPERANDS}(?:->(?:{_OPERANDS})?)?", text):
        raise ValueError(f'{layout!r} is not a layout; write one such as "(m,n),(n)->(m)"')
    inputs, outputs = (
        tuple(tuple(re.findall(r"\w+", each)) for each in re.findall(_OPERAND, side))
        for side in text.partition("->")[::2]
    )
    return inputs, outputs


def guvectorize(*args: Any, **options: Any) -> Callable[[Callable[..., Any]], GeneralisedUfunc]:
    """Makes a generalised ufunc of a function that stores its results in its last parameters.

    It takes signatures, if any, and then a layout such as "(m,n),(n)->(m)". With no signatures, calls must
    pass the outputs. `target="parallel"` makes the outer loop a region, and Numba's `writable_args` is
    accepted: stores to any input arrive. The other options are `njit`'s.
    """
    args += tuple(options.pop(name) for name in ("ftylist", "signature") if name in options)
    if len(args) not in (1, 2) or not isinstance(args[-1], str):
        raise TypeError('guvectorize takes signatures, if any, and then a layout such as "(n)->(n)"')
    layout, parallel, writable = args[-1], is_parallel(options), options.pop("writable_args", ())
    options.pop("identity", None)
    listed = [] if len(args) == 1 else list(args[0]) if isinstance(args[0], list | tuple) else [args[0]]
    signatures = _signatures.signatures_of(listed)
    _parse(layout)
    Options(**options)

    def decorate(function: Callable[..., Any]) -> GeneralisedUfunc:
        kernel = kernel_of(function, options)
        names = list(kernel._signature.parameters)
        if unknown := [each for each in writable if each not in [*names, *range(len(names))]]:
            raise ValueError(f"writable_args has {unknown[0]!r}, which is no parameter of {kernel.__name__}")
        positions = tuple(names.index(each) if isinstance(each, str) else each for each in writable)
        return GeneralisedUfunc(kernel, layout, signatures, positions, parallel)

    return decorate
