"""Compiled functions as Python calls them: the decorators, the slow path of a call, and its results."""
