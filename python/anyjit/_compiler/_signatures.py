"""Reading signatures, and converting between types and the compiler's forms."""

import ast
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from anyjit import types
from anyjit._compiler import _syntax
from anyjit.types import _PYTHON_DTYPES, Form, Signature, Type

# These are made from names and forms, which a signature's text has no way to give.
_INTERNAL = (types.Number, types.NoneType, types.UnicodeType, types.Literal)
_NAMES: dict[str, Any] = {
    name: value
    for name, value in vars(types).items()
    if isinstance(value, Type)
    or (isinstance(value, type) and issubclass(value, Type) and not issubclass(value, _INTERNAL))
    if value is not Type
} | {"bool": types.boolean}
_NAMES |= dict.fromkeys(["DType", "DTypeSpec", "NumberClass"], lambda dtype: types.DType(dtype))

# Past this many scalars, an image does not hold every mix of Python's and NumPy's.
_MAX_MIXED_SCALARS = 2


def signatures_of(given: object) -> list[Signature]:
    """One signature or a list of them. An optional parameter makes two, with and without `None`."""
    return [
        Signature(signature.return_type, args)
        for signature in map(signature_of, given if isinstance(given, list) else [given])
        for args in itertools.product(*map(_alternatives, signature.args))
    ]


def _alternatives(declared: Type) -> list[Type]:
    return [declared.type, types.none] if isinstance(declared, types.Optional) else [declared]


def signature_of(given: object) -> Signature:
    found = parse(given) if isinstance(given, str) else given
    if isinstance(given, str) and isinstance(found, Type) and given.lstrip().startswith("("):
        found = (found,)
    if isinstance(found, tuple):
        return Signature(None, found)
    if not isinstance(found, Signature):
        raise TypeError(f'{given!r} is not a signature; write one such as "float64(float64[:], int64)"')
    return found


def parse(text: str) -> object:
    """A type, a signature or a tuple of types. The text is read as data and never run."""
    try:
        return _read(_syntax.parse(text.strip(), mode="eval").body)
    except Exception as error:
        raise TypeError(f"{text!r} is not a signature or a type: {error}") from None


def _read(node: ast.expr | None) -> Any:
    match node:
        case None:
            return None
        case ast.Constant(value):
            return value
        case ast.Name(name) | ast.Attribute(ast.Name("types" | "numba" | "nb"), name):
            if name not in _NAMES:
                raise TypeError(f"there is no type {name}")
            return _NAMES[name]
        case ast.Tuple(items) | ast.List(items):
            return tuple(map(_read, items))
        case ast.Slice(lower, upper, step):
            return slice(_read(lower), _read(upper), _read(step))
        case ast.Subscript(ast.Name() | ast.Attribute() as element, axes):
            return _read(element)[_read(axes)]
        case ast.Call(callee, args, keywords):
            return _read(callee)(*map(_read, args), **{str(word.arg): _read(word.value) for word in keywords})
    raise TypeError(f"`{ast.unparse(node)}` has no meaning in one")


def type_of(form: Form, objects: Sequence[object]) -> Type:
    match form:
        case ("number", dtype, *_):
            number: Type = _NAMES[dtype]
            return number
        case ("union", members):
            return type_of(members[-1], objects)
        case ("array", dtype, ndim, layout, writable):
            return types.Array(_NAMES[dtype], ndim, layout.replace("P", "A"), not writable)
        case ("tuple", items):
            parts = [type_of(item, objects) for item in items]
            return types.UniTuple(parts[0], len(parts)) if len(set(parts)) == 1 else types.Tuple(parts)
        case ("instance", items, cls) if hasattr(objects[cls], "_fields"):
            return types.NamedTuple([type_of(item, objects) for item in items], objects[cls])
        case ("none",):
            return types.none
        case ("str", value):
            return types.StringLiteral(value, form)
        case ("dtype", dtype):
            return types.DType(_NAMES[dtype])
        case ("object", number_in_world):
            thing = objects[number_in_world]
            if isinstance(thing, type) and issubclass(thing, np.generic) and thing.__name__ in _NAMES:
                found = types.DType(_NAMES[thing.__name__], form)
                found.literal_value = thing
                return found
            return types.Literal(thing, form)
        case ("subclass", (plain,)):
            return type_of(plain, objects)
        case ("symbol",):
            return types.unicode_type
        case ("object with", parts, _, cls) if hasattr(objects[cls], "_struct_fields"):
            return _structure_type(objects[cls], parts, objects)
        case ("object with", _, _, cls):
            return Type(getattr(objects[cls], "__name__", ""), form)
        case ("container", "dict", item, _):
            key, value = (type_of(part, objects) for part in item[1]) if item else (types.none, types.none)
            return types.DictType(key, value)
        case ("container", "set", item, _):
            return types.Set(type_of(item[1][0], objects) if item else types.none)
        case ("container", "list", item, is_declared):
            return (types.ListType if is_declared else types.List)(item and type_of(item, objects))
        case ("list", items):
            return types.List(type_of(items[0], objects) if items else None)
    return Type(form[0], form)


def _structure_type(proxy: Any, parts: tuple[Form, ...], objects: Sequence[object]) -> Type:
    """A field that the code has not used yet has a type that says nothing."""
    fields = dict.fromkeys(proxy._struct_fields, Type("unknown", types.OPEN))
    match parts:
        case (("container", _, ("fields", forms, names), _),):
            present = (form[1][-1] if form[0] == "choice" else form for form in forms)
            fields |= {name: type_of(form, objects) for name, form in zip(names, present)}
    found: Type = proxy._struct_type(fields.items())
    return found


def as_declared(form: Form, declared: Form) -> Form:
    """The form that an argument takes under a signature. A Python number stays one if it can."""
    match form, declared:
        case ("subclass", (plain,)), ("number", *_):
            return as_declared(plain, declared)
        case ("number", _, is_python, *_), ("number", dtype, _):
            return ("number", dtype, is_python and dtype in _PYTHON_DTYPES)
        case ("array", *_), ("array", dtype, ndim, layout, writable):
            layout = layout if layout == form[3] else "P" if form[3] in "FP" else "A"
            return ("array", dtype, ndim, layout, writable)
        case (_, items, *_), ("tuple", declared_items):
            return (form[0], tuple(map(as_declared, items, declared_items)), *form[2:])
    return form if declared == types.OPEN else declared


def writability(forms: Sequence[Form]) -> Iterator[bool]:
    """Whether each array among these forms is writable, in order."""
    for form in forms:
        match form:
            case ("array", *_, writable):
                yield writable
            case ("symbol" | "bytes",):
                yield False
            case (_, tuple(items), *_):
                yield from writability(items)


def with_writability(form: Form, actual: Form) -> Form:
    """A declared form, whose arrays are writable only where the actual ones are."""
    match form:
        case ("array", *_):
            return (*form[:-1], actual[-1])
        case (tag, tuple(items), *rest):
            return (tag, tuple(map(with_writability, items, actual[1])), *rest)
    return form


def as_strided(form: Form) -> Form:
    """A form whose arrays may have any layout."""
    match form:
        case ("array", dtype, rank, _, writable) if rank:
            return ("array", dtype, rank, "A", writable)
        case (tag, tuple(items), *rest):
            return (tag, tuple(map(as_strided, items)), *rest)
    return form


def has_permuted(form: Form) -> bool:
    match form:
        case ("array", _, _, layout, _):
            return bool(layout == "P")
        case (_, tuple(items), *_):
            return any(map(has_permuted, items))
    return False


def as_permuted(form: Form) -> Form:
    """A form whose arrays of any layout may also have their axes in any order, which results then follow."""
    match form:
        case ("array", dtype, rank, "A", writable) if rank > 1:
            return ("array", dtype, rank, "P", writable)
        case (tag, tuple(items), *rest):
            return (tag, tuple(map(as_permuted, items)), *rest)
    return form


def variants(signature: Signature) -> list[tuple[Form, ...]]:
    """The forms that calls with this signature usually have, with Python's numbers first."""
    options = list(map(_variants_of, signature.args))
    if sum(len(option) > 1 for option in options) <= _MAX_MIXED_SCALARS:
        return list(itertools.product(*options))
    return [tuple(option[at] for option in options) for at in (0, -1)]


def _variants_of(declared: Type) -> list[Form]:
    if not isinstance(declared, types.List | types.Set | types.DictType):
        return _flavours(declared.form)
    try:
        typed = declared.item_form
    except TypeError:
        return [types.OPEN]
    _, kind, item, _ = typed
    numpys = ("container", kind, _changed(item, _as_numpy), False)
    undeclared = [*container_variants(("container", kind, item, False)), *container_variants(numpys)]
    return list(dict.fromkeys(undeclared if kind == "set" else [*undeclared, typed]))


def _flavours(form: Form) -> list[Form]:
    if form[0] == "tuple":
        parts = [_flavours(item) for item in form[1]]
        return list(dict.fromkeys(("tuple", tuple(part[at] for part in parts)) for at in (0, -1)))
    return [(*form[:2], True), form] if form[0] == "number" and form[1] in _PYTHON_DTYPES else [form]


def container_variants(form: Form) -> list[Form]:
    """The forms that a container with such items usually has. Unless it is declared, its items decide."""
    _, kind, item, is_declared = form
    if is_declared or item is None:
        return [form]
    items = dict.fromkeys([item, _changed(item, _as_contiguous), None])
    return [("container", kind, each, False) for each in items]


def _changed(form: Form, change: Callable[[Form], Form]) -> Form:
    match form:
        case ("container", kind, tuple(item), _):
            return ("container", kind, _changed(item, change), False)
        case (tag, tuple(items), *rest):
            return (tag, tuple(_changed(item, change) for item in items), *rest)
    return change(form)


def _as_numpy(form: Form) -> Form:
    return (*form[:2], False) if form[0] == "number" else form


def _as_contiguous(form: Form) -> Form:
    return (*form[:3], "C", form[4]) if form[0] == "array" else form
