"""`np.random` and Python's `random`."""
