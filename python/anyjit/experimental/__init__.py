"""`jitclass` and `structref`, as Numba has them. An ordinary class needs neither."""

from anyjit.experimental import structref
from anyjit.experimental._jitclass import deferred_type, jitclass

__all__ = ["deferred_type", "jitclass", "structref"]
