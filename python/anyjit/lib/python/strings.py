"""`ord` and the methods of strings, which are run at compile time."""

from anyjit.lib.table import override
from anyjit.overlays import base
from anyjit.types import StringLiteral


def _raising(message):
    def fail(*_):
        raise ValueError(message)

    return fail


def _fold(function):
    """Runs the function itself on constant strings, and gives the compiler what came of it."""

    @base.device_override(function, generated=True)
    def folded(*arguments):
        if not all(isinstance(argument, StringLiteral) for argument in arguments):
            return None
        try:
            result = function(*[argument.literal_value for argument in arguments])
        except ValueError as error:
            return _raising(str(error))
        if isinstance(result, list):
            items = tuple(result)
            return lambda *_: list(items)
        return lambda *_: result


_METHODS = """
    capitalize casefold count endswith find index isalnum isalpha isdecimal isdigit islower isspace isupper
    lower lstrip partition removeprefix removesuffix replace rfind rindex rpartition rsplit rstrip split
    startswith strip swapcase title upper
    """
for _function in (ord, *(getattr(str, name) for name in _METHODS.split())):
    _fold(_function)


@override(str.join)
def joined(separator, items, /):
    text = ""
    for at, item in enumerate(tuple(items)):
        text = text + separator + item if at else text + item
    return text
