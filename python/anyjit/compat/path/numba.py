"""Answers `import numba` in the processes that a program starts, which inherit its path."""

import sys

import anyjit

del sys.modules["numba"]
anyjit.as_numba()
