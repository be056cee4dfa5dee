"""`array.ctypes.data`, of which arithmetic makes a number."""

import dataclasses

from anyjit._compiler._foreign import ArrayAddress
from anyjit.lib import primitives as p
from anyjit.lib.addresses import address_of
from anyjit.lib.operands import INT64


@dataclasses.dataclass(eq=False)
class Address(ArrayAddress):
    def __add__(self, other):
        return _number(self) + other

    def __sub__(self, other):
        return _number(self) - _number(other)

    def __mod__(self, other):
        return _number(self) % other

    def __and__(self, other):
        return _number(self) & other

    __radd__ = __add__

    @staticmethod
    def in_python(array):
        return array.ctypes.data


def _number(address):
    if not isinstance(address, Address):
        return address
    # As in Numba, a number keeps no array alive. In Python the array's variable would.
    if not p.follows_numba():
        p.refuse("an array's address is not a number in compiled code", "pass the .ctypes of a slice")
    return p.to_python(p.cast(address_of(address.array), INT64))
