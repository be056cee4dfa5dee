"""How the library fills the `base` table."""

from anyjit.overlays import base


def override(*functions):
    """Makes the decorated function the meaning of each of these, on every target."""

    def decorate(implementation):
        for function in functions:
            base.device_override(function)(implementation)
        return implementation

    return decorate
