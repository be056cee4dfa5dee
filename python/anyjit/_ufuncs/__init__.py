"""Kernels that the library applies all over arrays: `vectorize`, `guvectorize` and `stencil`."""
