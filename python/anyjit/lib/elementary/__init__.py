"""`exp`, `log`, `sin` and their kin. Each module has the algorithms for floats, and ends with the ufuncs."""
