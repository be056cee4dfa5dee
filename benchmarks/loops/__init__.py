"""The suite's programs as a Numba user would write them for speed: fused loops, `prange` and BLAS.

A port has the name, the module, the arguments and the algorithm of its source in `science`. Each module
keeps its own helpers, because the harness decorates one module at a time for Numba.
"""
