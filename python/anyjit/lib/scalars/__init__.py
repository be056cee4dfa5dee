"""Functions of single numbers: the ufuncs, `math` and `cmath`."""
