"""Products, `np.einsum` and `np.linalg`."""
