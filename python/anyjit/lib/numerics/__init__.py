"""NumPy's statistics, calculus and signal processing."""
