"""Where the compiler sends the calls, the operators and the attributes of these stand-ins."""

from anyjit.lib import primitives as p
from anyjit.lib.stand_ins.arrays import codecs, encoded_functions, makers, rules, text_functions
from anyjit.lib.stand_ins.arrays.encoded import EncodedType
from anyjit.lib.stand_ins.arrays.text import is_string, is_text_array
from anyjit.lib.table import at_compile_time

_WHAT = {
    encoded_functions.FAMILY: "times, float16 or another byte order",
    text_functions.FAMILY: "an array of text",
    "masked": "a masked array",
}
_WAYS_OUT = {
    encoded_functions.FAMILY: "convert it with astype",
    text_functions.FAMILY: "write a loop over its items",
    "masked": "use its .filled(...) or its .data",
}


@at_compile_time
def _is_masked_class(cls):
    """`np.ma` takes long to import, so its rules are loaded only once one of its arrays is met."""
    if not cls.__module__.endswith(".arrays.masked"):
        return False
    import anyjit.lib.stand_ins.arrays.masked_functions  # noqa: F401

    return True


def _is_masked(x):
    return p.is_array_stand_in(x) and _is_masked_class(p.class_of(x))


def _family_of(values):
    items = [makers.first_item(x) for x in values] + [y for x in values if p.is_instance(x, tuple) for y in x]
    if any([_is_masked(x) for x in items]):  # noqa: C419
        return "masked"
    if any([is_text_array(x) for x in items]):  # noqa: C419
        return text_functions.FAMILY
    is_of_text = not any([p.is_array_stand_in(x) for x in items]) and any([is_string(x) for x in items])  # noqa: C419
    return text_functions.FAMILY if is_of_text else encoded_functions.FAMILY


def apply(function, /, *args, **named):
    """A call of NumPy's, or an operator, that has a stand-in or the dtype of one among its arguments."""
    if function in (isinstance, type):
        cls = args[0].python_class()
        return cls if function is type else _is_instance(cls, args[1])
    family = _family_of([*args, *[named[name] for name in named]])
    rule = None if family == "masked" else rules.rule_for(makers.FAMILY, function)
    rule = rules.rule_for(family, function) if rule is None else rule
    if rule is None:
        p.refuse(f"{rules.name_of(function)} is not supported for {_WHAT[family]}", _WAYS_OUT[family])
    return rule(function, *args, **named)


def attribute_of(value, name):
    """One that the stand-in's class does not have."""
    if p.is_instance(value, EncodedType) and name == "type":
        return codecs.scalar_class(value.codec)
    if p.is_instance(value, EncodedType) and name in (
        "kind",
        "name",
        "str",
        "itemsize",
        "isnative",
        "byteorder",
    ):
        return getattr(value.codec, name)
    method = rules.method_named(name)
    if method is None or not p.is_instance(value, rules.StandIn):
        p.refuse(f"`.{name}` is not supported for {p.describe(value)}", "convert it with astype")
    return lambda *args, **named: apply(method, value, *args, **named)


def _is_instance(cls, classes):
    if type(classes) is tuple:
        return any([_is_instance(cls, each) for each in classes])  # noqa: C419
    return classes is not None and _is_subclass(cls, classes)


@at_compile_time
def _is_subclass(cls, other):
    return issubclass(cls, other)
