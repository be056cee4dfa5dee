"""Calls the routines of the host's runtime, in the form that `routines/operands.rs` reads."""

from anyjit.lib import primitives as p

_KINDS = {kind: ord(kind) for kind in "buifc"}


def code_of(dtype):
    return 256 * _KINDS[dtype.kind] + dtype.itemsize


def run(name, outputs, is_threaded, *operands):
    """The first operand has the routine's rank. Those that are not arrays must be 8 bytes wide."""
    p.routine(name, outputs, *operands, operands[0].ndim, int(is_threaded))
