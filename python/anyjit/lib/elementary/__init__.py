"""The algorithms for `exp`, `log`, `sin` and their kin, which `scalars` puts in the tables."""
