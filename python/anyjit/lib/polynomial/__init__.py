"""Polynomials: the series of `np.polynomial` in each basis, and the older functions such as `np.polyfit`."""
