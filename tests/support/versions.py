"""Marks for the tests whose oracle has changed between the versions of NumPy that anyjit allows."""

import numpy as np
import pytest


def numpy_is_before(version):
    return np.lib.NumpyVersion(np.__version__) < f"{version}.0"


def since_numpy(version, reason):
    return pytest.mark.skipif(numpy_is_before(version), reason=f"before NumPy {version}, {reason}")
