"""SciPy. Each module imports its part of SciPy, so only a call of that part may load it."""
