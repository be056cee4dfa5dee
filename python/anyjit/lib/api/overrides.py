"""The root for a call from Python of a ufunc, a stencil or a `cfunc` that the user has overridden."""

from anyjit.lib import primitives as p


def call_override(function, args, keywords):
    return p.call_override(function, args, keywords)
