"""Records that stand in for classes of Python's and NumPy's, and have their special methods.

Each has `in_python`, which makes the real thing of its fields.
"""
