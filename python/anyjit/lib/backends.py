"""The built-in back ends' tables. They use only what a user's back end can."""

from anyjit.lib.random.philox import high_product
from anyjit.overlays import cuda, extern, opencl

_mul_hi = extern("_Z6mul_hijj", "uint32(uint32, uint32)")


@opencl.device_override(high_product)
def opencl_high_product(a, b):
    return _mul_hi(a, b)


_high_product = extern("llvm.nvvm.mulhi.ui", "uint32(uint32, uint32)")


@cuda.device_override(high_product)
def cuda_high_product(a, b):
    return _high_product(a, b)
