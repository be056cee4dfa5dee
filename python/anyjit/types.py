"""Types and signatures, spelled as in Numba: `float64(float64[:, ::1], int64)`, or that as a string."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

__all__ = [
    "b1",
    "bool_",
    "boolean",
    "byte",
    "c8",
    "c16",
    "char",
    "complex64",
    "complex128",
    "double",
    "f4",
    "f8",
    "float32",
    "float64",
    "float_",
    "i1",
    "i2",
    "i4",
    "i8",
    "int8",
    "int16",
    "int32",
    "int64",
    "int_",
    "intc",
    "intp",
    "long_",
    "longlong",
    "none",
    "optional",
    "short",
    "size_t",
    "ssize_t",
    "u1",
    "u2",
    "u4",
    "u8",
    "uchar",
    "uint",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "uintc",
    "uintp",
    "ulong",
    "ulonglong",
    "ushort",
    "void",
]

# The compiler's description of a value: a tag, and then what that kind of value needs. `forms.rs` makes them.
#   ("number", dtype, is one of Python's own)          ("none",), ("ellipsis",), ("dtype", name)
#   ("array", dtype, rank, layout, is writable)        ("str", text), or ("symbol",) if chosen at run time
#   ("tuple", items), and so for other plain groups    ("object", its number in the World)
#   ("instance", fields, its class's number)           ("container", kind, item or None, is declared)
# The layout "P" is "A" with the axes in another order than C's.
# An instance of a number's subclass is a "number" that ends with its class's number.
Form = tuple[Any, ...]
# In a signature, this form takes any value as it is.
OPEN: Form = ("ellipsis",)
# The dtypes that Python's own numbers have.
_PYTHON_DTYPES = ("bool", "int64", "float64", "complex128")


class Type:
    """Calling a type on other types makes the signature that returns it."""

    def __init__(self, name: str, form: Form) -> None:
        self.name = name
        self.form = form

    def __call__(self, *args: Any) -> Any:
        return Signature(self, args)

    def __repr__(self) -> str:
        return self.name

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Type) and self.form == other.form and self._detail == other._detail

    @property
    def item_form(self) -> Form:
        """The form of a container's items of this type. Numbers are Python's own where they can be."""

        def of(declared: Any) -> Form:
            match declared:
                case Number():
                    return (*declared.form[:2], declared.name in _PYTHON_DTYPES)
                case Array() if declared.form != OPEN:
                    return declared.form
                case UnicodeType():
                    return ("symbol",)
                case Tuple():
                    return ("tuple", tuple(map(of, declared.types)))
                case List():
                    return ("container", "list", of(declared.dtype), True)
                case Set():
                    return ("container", "set", of(Tuple([declared.dtype])), True)
                case DictType():
                    return ("container", "dict", of(Tuple([declared.key_type, declared.value_type])), True)
            raise TypeError(f"a container cannot be declared to hold {declared}")

        return of(self)

    @property
    def _detail(self) -> str | None:
        """What tells apart the types that share the open form."""
        return self.name if self.form == OPEN else None

    def __hash__(self) -> int:
        return hash(self.form)


class Number(Type):
    """A scalar type. It equals its NumPy dtype and class, and calling it on a number converts that.

    Indexing it with slices makes an array type.
    """

    def __init__(self, name: str) -> None:
        super().__init__(name, ("number", name, False))
        self.dtype = np.dtype(name)
        self.bitwidth = 8 * self.dtype.itemsize

    def __call__(self, *args: Any) -> Any:
        is_value = len(args) == 1 and isinstance(args[0], int | float | complex | np.generic | np.ndarray)
        return self.dtype.type(args[0]) if is_value else Signature(self, args)

    def __getitem__(self, axes: slice | tuple[slice, ...]) -> Array:
        axes = axes if isinstance(axes, tuple) else (axes,)
        if not all(axis in (slice(None), slice(None, None, 1)) for axis in axes):
            raise TypeError("each axis of an array type is `:`, or `::1` for the contiguous one")
        dense = [at for at, axis in enumerate(axes) if axis.step == 1]
        if dense not in ([], [0], [len(axes) - 1]):
            raise TypeError("only the first or the last axis of an array type can be `::1`")
        return Array(self, len(axes), "A" if not dense else "C" if dense == [len(axes) - 1] else "F")

    def __eq__(self, other: object) -> bool:
        is_numpy = isinstance(other, np.dtype) or (isinstance(other, type) and issubclass(other, np.generic))
        return bool(self.dtype == other) if is_numpy else super().__eq__(other)

    __hash__ = Type.__hash__


class Boolean(Number):
    pass


class Integer(Number):
    @property
    def signed(self) -> bool:
        return self.dtype.kind == "i"

    @property
    def minval(self) -> int:
        return int(np.iinfo(self.dtype).min)

    @property
    def maxval(self) -> int:
        return int(np.iinfo(self.dtype).max)


class Float(Number):
    pass


class Complex(Number):
    @property
    def underlying_float(self) -> Float:
        return Float(f"float{self.bitwidth // 2}")


class Array(Type):
    """An array type. The layout is "C", "F", or "A" for any strides."""

    def __init__(
        self, dtype: Any, ndim: int, layout: str, readonly: bool = False, aligned: bool = True
    ) -> None:
        if not isinstance(dtype, Number | Record) or layout not in ("C", "F", "A") or ndim not in range(65):
            raise TypeError('an array type takes a number type, a rank, and "C", "F" or "A"')
        ndim = operator.index(ndim)
        layout = "C" if ndim == 0 or (ndim, layout) == (1, "F") else layout
        name = f"{'readonly ' * readonly}array({dtype}, {ndim}d, {layout})"
        form = OPEN if isinstance(dtype, Record) else ("array", dtype.name, ndim, layout, not readonly)
        super().__init__(name, form)
        self.dtype, self.ndim, self.layout, self.mutable = dtype, ndim, layout, not readonly
        self.is_c_contig, self.is_f_contig = layout == "C", layout == "F" or (layout == "C" and ndim < 2)
        self.is_contig = layout != "A"

    def copy(self, **changes: Any) -> Array:
        own: dict[str, Any] = {"dtype": self.dtype, "ndim": self.ndim, "layout": self.layout}
        return Array(**{**own, "readonly": not self.mutable, **changes})


class Tuple(Type):
    def __init__(self, types: tuple[Type, ...] | list[Type]) -> None:
        self.types, self.count = tuple(types), len(types)
        # Tuples of tuples multiply, and so do their names.
        if sum(len(item.name) for item in self.types) > 10_000_000:
            raise TypeError("the tuple type is too large")
        super().__init__(f"Tuple({self.types})", ("tuple", tuple(item.form for item in self.types)))

    def __len__(self) -> int:
        return len(self.types)

    def __getitem__(self, at: int) -> Type:
        return self.types[at]


class UniTuple(Tuple):
    def __init__(self, dtype: Type, count: int) -> None:
        if not 0 <= count <= 1000:
            raise TypeError("a tuple type has at most 1000 items")
        super().__init__((dtype,) * count)
        self.dtype = dtype


class NamedTuple(Tuple):
    def __init__(self, types: tuple[Type, ...] | list[Type], cls: Any) -> None:
        super().__init__(types)
        self.instance_class, self.fields = cls, tuple(cls._fields)


class NamedUniTuple(NamedTuple):
    def __init__(self, dtype: Type, count: int, cls: Any) -> None:
        super().__init__((dtype,) * count, cls)
        self.dtype = dtype


class Record(Type):
    """One element of a structured array. In a signature, it and its arrays take any value."""

    def __init__(self, dtype: np.dtype[Any]) -> None:
        super().__init__(f"Record({dtype})", OPEN)
        self.dtype = dtype

    def __getitem__(self, axes: slice | tuple[slice, ...]) -> Type:
        return Type(f"array({self}, {len(axes) if isinstance(axes, tuple) else 1}d)", OPEN)


class Literal(Type):
    """The type of a value that is wholly known at compile time, such as a string or a function."""

    def __init__(self, value: object, form: Form) -> None:
        super().__init__(f"Literal({value!r})", form)
        self.literal_value = value


class NoneType(Type):
    pass


class UnicodeType(Type):
    pass


class StringLiteral(Literal, UnicodeType):
    pass


class IntegerLiteral(Literal, Integer):
    """A constant `int`. An overload or an intrinsic gets one if it prefers that, or takes no plain type."""

    def __init__(self, value: int) -> None:
        Integer.__init__(self, "int64")
        self.literal_value, self.literal_type = value, int64


class BooleanLiteral(Literal, Boolean):
    def __init__(self, value: bool) -> None:
        Boolean.__init__(self, "bool")
        self.literal_value, self.literal_type = value, boolean


class DType(Literal):
    """The type of a dtype, or of a scalar class that is used as one."""

    def __init__(self, dtype: Number, form: Form | None = None) -> None:
        if not isinstance(dtype, Number):
            raise TypeError(f"{dtype!r} is not a number type")
        super().__init__(dtype.dtype, form or ("dtype", dtype.name))
        self.dtype = self.instance_type = dtype


class Optional(Type):
    """In a signature, a type or `None`."""

    def __init__(self, type: Type) -> None:
        super().__init__(f"optional({type})", OPEN)
        self.type = type


class Omitted(Type):
    """In a signature, a parameter that is left to its default."""

    def __init__(self, value: object) -> None:
        super().__init__(f"omitted(default={value!r})", OPEN)
        self.value = value


class List(Type):
    def __init__(self, dtype: Type | None, reflected: bool = False) -> None:
        super().__init__(f"{type(self).__name__}({dtype})", OPEN)
        self.dtype = self.item_type = dtype


class ListType(List):
    pass


class Set(Type):
    def __init__(self, dtype: Type, reflected: bool = False) -> None:
        super().__init__(f"Set({dtype})", OPEN)
        self.dtype = dtype


class DictType(Type):
    def __init__(self, key_type: Type, value_type: Type) -> None:
        super().__init__(f"DictType({key_type}, {value_type})", OPEN)
        self.key_type, self.value_type = key_type, value_type


class FunctionType(Type):
    def __init__(self, signature: Signature) -> None:
        super().__init__(f"FunctionType({signature})", OPEN)
        self.signature = signature


class CPointer(Type):
    """A pointer parameter of a `cfunc`."""

    def __init__(self, dtype: Type) -> None:
        super().__init__(f"{dtype}*", OPEN)
        self.dtype = dtype


class StructRef(Type):
    """The base of the types of `experimental.structref`."""

    def __init__(self, fields: Any) -> None:
        fields = tuple(self.preprocess_fields(tuple(fields)))
        if not all(isinstance(name, str) and isinstance(own, Type) for name, own in fields):
            raise ValueError("each field of a structure is a name and a type")
        super().__init__(f"{type(self).__name__}{fields}", OPEN)
        self.field_dict = dict(fields)

    def preprocess_fields(self, fields: tuple[tuple[str, Type], ...]) -> Any:
        return fields


def unliteral(type: Type) -> Type:
    return unicode_type if isinstance(type, StringLiteral) else getattr(type, "literal_type", type)


class Signature:
    """With no return type, the result is whatever the function gives."""

    def __init__(self, return_type: Type | None, args: tuple[Type, ...]) -> None:
        for arg in args:
            if not isinstance(arg, Type):
                raise TypeError(f"{arg!r} is not a type")
        self.return_type, self.args = return_type, tuple(args)

    def as_type(self) -> FunctionType:
        return FunctionType(self)

    def __repr__(self) -> str:
        return f"{self.return_type or ''}({', '.join(map(repr, self.args))})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Signature) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((self.return_type, self.args))


BaseTuple = BaseAnonymousTuple = Tuple
BaseNamedTuple = NamedTuple
NumberClass = DTypeSpec = DType
optional = Optional

none = void = NoneType("none", ("none",))
string = unicode_type = UnicodeType("unicode_type", OPEN)
voidptr = CPointer(void)
boolean = bool_ = b1 = Boolean("bool")
int8 = i1 = char = Integer("int8")
int16 = i2 = short = Integer("int16")
int32 = i4 = intc = Integer("int32")
int64 = i8 = intp = int_ = longlong = ssize_t = Integer("int64")
uint8 = u1 = byte = uchar = Integer("uint8")
uint16 = u2 = ushort = Integer("uint16")
uint32 = u4 = uintc = Integer("uint32")
uint64 = u8 = uintp = uint = ulonglong = size_t = Integer("uint64")
# C's `long` has 32 bits on Windows.
long_, ulong = (int32, uint32) if np.dtype(np.long).itemsize == 4 else (int64, uint64)
float32 = f4 = float_ = Float("float32")
float64 = f8 = double = Float("float64")
complex64 = c8 = Complex("complex64")
complex128 = c16 = Complex("complex128")

signed_domain = frozenset([int8, int16, int32, int64])
unsigned_domain = frozenset([uint8, uint16, uint32, uint64])
integer_domain = signed_domain | unsigned_domain
real_domain = frozenset([float32, float64])
complex_domain = frozenset([complex64, complex128])
number_domain = integer_domain | real_domain | complex_domain
