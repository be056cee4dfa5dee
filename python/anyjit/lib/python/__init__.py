"""Python's own functions, operators and containers."""
