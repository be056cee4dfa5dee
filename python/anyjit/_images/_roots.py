"""The programs that an image holds for each compiled thing. The build and the leak check both follow this."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from anyjit import types
from anyjit._calling import _generators
from anyjit._calling._cfunc import CFunc
from anyjit._calling._dispatcher import Dispatcher
from anyjit._compiler import _signatures
from anyjit._compiler._world import World
from anyjit._images._discovery import Compiled
from anyjit._ufuncs import _loops
from anyjit._ufuncs._protocol import AnyUfunc
from anyjit.types import Form

# Each variable that may be unbound or `None` at a `yield` doubles the states there.
_MAX_STATES = 256


class Root(NamedTuple):
    """A function that Python calls, and the forms of its arguments.

    One that is not required is a further way to call the same signature, which need not compile.
    """

    function: Dispatcher
    forms: tuple[Form, ...]
    is_required: bool = True
    is_host_only: bool = False


class Unbounded(Exception):
    """The calls that a generator's steps would make cannot be listed ahead of time."""


def roots_of(thing: Compiled) -> dict[str, list[Root]]:
    """The roots for each signature, by its text. A signature that does not fix the code has none."""
    if isinstance(thing, Dispatcher):
        return {str(signature): _declared_roots(thing, signature) for signature in thing._declared}
    if isinstance(thing, CFunc):
        driver, args = thing._entry_call()
        entry = Root(driver, driver._forms(args, None), is_host_only=True)
        return {str(thing.signature): [entry, *_declared_roots(thing._kernel, thing.signature)]}
    if isinstance(thing, AnyUfunc):
        return {text: _loop_roots(thing, loop) for text, loop in zip(thing.types, thing._loops)}
    return {}


def _declared_roots(function: Dispatcher, signature: types.Signature) -> list[Root]:
    variants = function._variants(signature)
    # A string is passed at run time, unless the code turns out to need a constant.
    is_text = [type(arg) is types.UnicodeType for arg in signature.args]
    # A kernel's own parameters come last.
    is_text = [False] * (len(variants[0]) - len(is_text)) + is_text
    variants = [
        tuple(("symbol",) if own else form for own, form in zip(is_text, forms)) for forms in variants
    ]
    if types.OPEN in _parts(("tuple", variants[0])):
        return []
    permuted = [tuple(map(_signatures.as_permuted, forms)) for forms in variants]
    variants = list(dict.fromkeys([*variants, *permuted]))
    return [
        Root(function, forms, is_required=at == 0 and not any(is_text)) for at, forms in enumerate(variants)
    ]


def _loop_roots(ufunc: AnyUfunc, loop: Any) -> list[Root]:
    (driver, args), *methods = _loops.sample_calls(ufunc, loop)
    roots = [Root(driver, driver._forms(args, None))]
    for driver, args in methods:
        forms = tuple(map(_signatures.as_strided, driver._forms(args, None)))
        roots.append(Root(driver, forms, is_required=False))
    return roots


def follow(roots: list[Root], specialise: Callable[[Root], Form | None]) -> None:
    """Has each root specialised, and then each step of the generators that they return.

    `specialise` gives the form of a root's result, or `None` if it has passed the root over.
    """
    pending, steps = list(roots), set[Root]()
    for root in pending:
        result = specialise(root)
        for step in [] if result is None else _steps(result, root.function._world):
            if step not in steps:
                steps.add(step)
                pending.append(step._replace(is_required=False))
        if len(steps) > _MAX_STATES * len(roots):
            raise Unbounded(f"its generators have over {_MAX_STATES} kinds of state")


def arrays_in(form: Form) -> set[tuple[str, int]]:
    """The dtype and the rank of each array in a form."""
    return {(part[1], part[2]) for part in _parts(form) if part[0] == "array"}


def _parts(form: Form) -> Iterator[Form]:
    yield form
    match form:
        case ("container", _, tuple(item), _):
            yield from _parts(item)
        case (_, tuple(items), *_):
            for item in items:
                yield from _parts(item)


def _steps(result: Form, world: World) -> Iterator[Root]:
    for part in _parts(result):
        match part:
            case ("container", "generator", ("tuple", (("object", function), *_)), _):
                resume = _generators.resume_for(world.objects[function])
                for state in _states(_moved(part, world, resume._world), resume._world):
                    yield Root(resume, (state,))


def _moved(form: Form, source: World, target: World) -> Form:
    """A form with its objects numbered as another world has them."""
    match form:
        case ("number", dtype, is_python, cls):
            return ("number", dtype, is_python, target.identify(source.objects[cls]).number)
        case ("object", number):
            return ("object", target.identify(source.objects[number]).number)
        case ("container", kind, tuple(item), is_declared):
            return ("container", kind, _moved(item, source, target), is_declared)
        case (tag, tuple(items), *rest):
            rest = [target.identify(source.objects[rest[0]]).number] if tag == "instance" else rest
            return (tag, tuple(_moved(item, source, target) for item in items), *rest)
    return form


def _states(generator: Form, world: World) -> Iterator[Form]:
    """The forms that an unfinished generator has when Python passes it back in."""
    function, *points = generator[2][1]
    for point, kept in enumerate(points):
        for each in _passed_back(kept, world):
            yield _suspended(function, str(point), each, world)


def _suspended(function: Form, point: str, kept: Form, world: World) -> Form:
    return (
        "instance",
        (function, ("subclass", (("str", point),)), kept),
        world.identify(_generators.Generator).number,
    )


def _passed_back(form: Form, world: World) -> list[Form]:
    """The forms that a value which compiled code gave in this form may have as an argument."""
    match form:
        case ("text", _):
            raise Unbounded("a generator keeps a function that is chosen at run time")
        case ("str", _):
            return [form, ("symbol",)]
        case ("choice" | "union", options):
            return [each for option in options for each in _passed_back(option, world)]
        case ("container", "generator", ("tuple", (function, *_)), _):
            return [*_states(form, world), _suspended(function, "", ("tuple", ()), world)]
        case ("container", *_):
            return _signatures.container_variants(form)
        case (tag, tuple(items), *rest):
            mixes = itertools.product(*(_passed_back(item, world) for item in items))
            return [(tag, mix, *rest) for mix in itertools.islice(mixes, _MAX_STATES + 1)]
    return [_signatures.as_strided(form)]
