"""The compiled side of anyjit's own API: kernels, ufuncs, stencils, C functions and typed containers."""
