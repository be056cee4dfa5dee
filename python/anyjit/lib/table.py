"""How the library fills the `base` table."""

from anyjit.overlays import base


def override(*functions):
    """Makes the decorated function the meaning of each of these, on every target.

    `None` stands for a function that the installed release of NumPy lacks.
    """

    def decorate(implementation):
        for function in functions:
            if function is not None:
                base.device_override(function)(implementation)
        return implementation

    return decorate


def at_compile_time(function):
    """Has the compiler run this function, on constant strings or classes, and take the result as one."""

    @base.device_override(function, generated=True)
    def generate(*arguments):
        if not all(hasattr(argument, "literal_value") for argument in arguments):
            return None
        result = function(*[argument.literal_value for argument in arguments])
        return lambda *_: result

    return function
