"""Functions of single numbers: `math`, `cmath`, and the ufuncs that are not in `elementary`."""
