"""Five programs for a device: as NumPy source, as OpenCL C, and as numba-cuda kernels."""
