"""Measures the suite and reports on it. `run.py` is the way in."""
