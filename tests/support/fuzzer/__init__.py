"""Writes seeded random programs, and compares them with plain Python. `random_programs.py` is the command."""
