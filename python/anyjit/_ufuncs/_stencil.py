"""`stencil`: a function of an element's neighbours, applied all over an array."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType
from typing import Any, overload

import numpy as np

from anyjit._calling._compilable import Compilable, kernel_of, take_parallel
from anyjit._calling._dispatcher import Dispatcher
from anyjit._calling._refusals import finishing_refusals
from anyjit._compiler import _lambdas, _source, _syntax
from anyjit._compiler._names import look_up
from anyjit._compiler._options import Options

# The least and the greatest offset on each axis.
Neighborhood = tuple[tuple[int, int], ...]

_ARITHMETIC: dict[type, Any] = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul}


class Stencil(Compilable):
    """What `stencil` makes. It takes the kernel's arguments and `out`, in Python and in compiled code."""

    _LIBRARY = "stencils"
    # The attributes that compiled code must guard.
    _FROM_GLOBALS = ("neighborhood",)

    def __init__(
        self,
        kernel: Dispatcher,
        neighborhood: Neighborhood | None,
        cval: object,
        standard: tuple[str, ...],
        parallel: bool,
    ) -> None:
        super().__init__(kernel, neighborhood, cval, standard, parallel)
        names = list(kernel._signature.parameters)
        if not names or names[0] in standard or not set(standard) <= set(names):
            raise ValueError("standard_indexing names parameters of the stencil, and never the first")
        self._given, self._cval, self._parallel = neighborhood, cval, parallel
        self._inferred: Neighborhood | None = None
        # The globals that the indices were found from.
        self._offsets: dict[str, object] = {}
        self._is_relative = tuple(name not in standard for name in names)

    def __repr__(self) -> str:
        return f"<stencil {self.__qualname__}>"

    @finishing_refusals
    def __call__(self, *args: Any, out: Any = None) -> Any:
        if found := self._call_override(self, args, {} if out is None else {"out": out}):
            return found[0]
        if len(args) != len(self._is_relative):
            raise TypeError(
                f"{self.__name__}() takes {len(self._is_relative)} arguments, but got {len(args)}"
            )
        return self._driver("apply", self._parallel)(self, args, out)

    @property
    def neighborhood(self) -> Neighborhood:
        """As it was given, or else as the kernel's constant indices show."""
        if self._given is not None:
            return self._given
        if self._inferred is None or self._has_new_offsets():
            offsets: dict[str, object] = {}
            names = {
                name
                for name, is_relative in zip(self._kernel._signature.parameters, self._is_relative)
                if is_relative
            }
            indices = list(_indices(self.py_func, self._kernel._source, names, offsets))
            if len(set(map(len, indices))) != 1:
                raise ValueError(
                    f"{self.__name__} must index its arrays, each time with one offset for each axis"
                )
            self._inferred = tuple((min(axis), max(axis)) for axis in zip(*indices))
            self._offsets = offsets
        return self._inferred

    def _has_new_offsets(self) -> bool:
        if self._kernel._options.widens:
            return False
        return any(look_up(self.py_func, name) is not value for name, value in self._offsets.items())


def _definition(code: CodeType, text: str) -> ast.AST:
    start = _lambdas.body_start(code, text)
    found: ast.AST = ast.Pass()
    # Inner functions come later, so the innermost that fits wins.
    for node in ast.walk(_syntax.parse(text)):
        if isinstance(node, ast.FunctionDef) and node.name == code.co_name:
            if min([node.lineno, *(each.lineno for each in node.decorator_list)]) == code.co_firstlineno:
                found = node
        elif isinstance(node, ast.Lambda) and (code.co_name, code.co_firstlineno) == (
            "<lambda>",
            node.lineno,
        ):
            body = node.body
            if start is None or (body.lineno, body.col_offset) <= start < (
                body.end_lineno,
                body.end_col_offset,
            ):
                found = node
    return found


def _own_nodes(parent: ast.AST) -> Iterator[ast.AST]:
    """The nodes under a function, but not those of the functions in it."""
    for node in ast.iter_child_nodes(parent):
        if not isinstance(node, ast.FunctionDef | ast.Lambda):
            yield node
            yield from _own_nodes(node)


def _indices(
    function: FunctionType, pinned: Any, arrays: set[str], read: dict[str, object]
) -> Iterator[tuple[int, ...]]:
    """The offsets in each subscript of these arrays. The globals that they use are added to `read`."""
    code = function.__code__
    nodes = list(_own_nodes(_definition(code, _source.source_of(function, pinned).text)))
    stores = [node for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]
    once = {node for node in stores if sum(other.id == node.id for other in stores) == 1}
    constants = {
        target.id: node.value
        for node in nodes
        if isinstance(node, ast.Assign) and isinstance(target := node.targets[0], ast.Name) and target in once
    }

    def offset(node: ast.expr | None) -> Any:
        match node:
            case ast.Constant(int(value)):
                return value
            case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, inner):
                return -offset(inner) if isinstance(sign, ast.USub) else offset(inner)
            case ast.BinOp(left, how, right) if type(how) in _ARITHMETIC:
                return _ARITHMETIC[type(how)](offset(left), offset(right))
            case ast.Name(name) if name in constants:
                return offset(constants[name])
            case ast.Name(name) if name not in code.co_varnames:
                if isinstance(found := look_up(function, name), int | np.integer):
                    read[name] = found
                    return int(found)
        raise ValueError(
            f"an index in the stencil {function.__name__} is not a constant, so it needs `neighborhood`"
        )

    for node in nodes:
        if isinstance(node, ast.Subscript) and isinstance(node.value, ast.Name) and node.value.id in arrays:
            parts = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
            yield tuple(offset(part.lower if isinstance(part, ast.Slice) else part) for part in parts)
            yield tuple(
                offset(part.upper) - 1 if isinstance(part, ast.Slice) else offset(part) for part in parts
            )


def _checked(neighborhood: Any) -> Neighborhood:
    try:
        pairs = tuple((operator.index(low), operator.index(high)) for low, high in neighborhood)
    except (TypeError, ValueError):
        pairs = ()
    if not pairs or any(low > high for low, high in pairs):
        raise ValueError(f"neighborhood is a (least, greatest) offset for each axis, not {neighborhood!r}")
    return pairs


@overload
def stencil(mode: str = "constant", /, **options: Any) -> Callable[[Callable[..., Any]], Stencil]: ...
@overload
def stencil(function: Callable[..., Any], /, **options: Any) -> Stencil: ...
def stencil(given: Any = "constant", /, **options: Any) -> Any:
    """Makes a function of arrays from a kernel whose indices are offsets from the current element.

    The border, where the kernel would reach outside, holds `cval`. `neighborhood` gives the offsets' range
    where they are not constants, and `standard_indexing` names the arrays that are indexed as usual.
    """
    given = options.pop("func_or_mode", given)
    if isinstance(given, str) and given != "constant":
        raise ValueError(f'the only mode of a stencil is "constant", not {given!r}')
    neighborhood, cval = options.pop("neighborhood", None), options.pop("cval", None)
    neighborhood = None if neighborhood is None else _checked(neighborhood)
    standard, parallel = options.pop("standard_indexing", ()), take_parallel(options)
    standard = (standard,) if isinstance(standard, str) else tuple(standard)
    Options(**options)

    def decorate(function: Callable[..., Any]) -> Stencil:
        return Stencil(kernel_of(function, options), neighborhood, cval, standard, parallel)

    return decorate if isinstance(given, str) else decorate(given)
