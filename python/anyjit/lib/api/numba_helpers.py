"""Numba's helpers, where compiled code calls them."""

from anyjit import _core
from anyjit._calling import _threads
from anyjit._calling._typeof import typeof
from anyjit._ufuncs._stencil import stencil
from anyjit.lib import primitives as p
from anyjit.lib.operands import is_number
from anyjit.lib.table import override


@override(_threads.set_num_threads)
def set_threads(count):
    if p.in_region():
        p.refuse("set_num_threads cannot be called in a parallel region", "call it before the loop")
    if not 1 <= count <= _core.MAX_THREADS:
        raise ValueError(f"the number of threads must be from 1 to {_core.MAX_THREADS}")
    p.service("thread_count", p.index(count))


@override(typeof)
def number_type(value):
    if not is_number(value):
        p.refuse("in compiled code, typeof takes only numbers", "call it outside the function")
    return p.result_type(value).type


@override(stencil)
def inner_stencil(*args, neighborhood=None, cval=None, standard_indexing=None):
    p.refuse("a stencil cannot be defined inside compiled code", "define it outside, and call it here")
