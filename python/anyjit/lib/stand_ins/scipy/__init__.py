"""Stand-ins for SciPy's objects. As in `lib/scipy`, a module here imports its part of SciPy."""
