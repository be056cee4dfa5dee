"""What the tests need that differs between systems."""

import ctypes
import sys

IS_WINDOWS = sys.platform == "win32"
# The C library, with its maths.
LIBC = ctypes.CDLL("ucrtbase" if IS_WINDOWS else None)


def let_everyone_write(path):
    if not IS_WINDOWS:
        path.chmod(0o777)
        return
    security, descriptor, revision, dacl = ctypes.WinDLL("advapi32"), ctypes.c_void_p(), 1, 4
    assert security.ConvertStringSecurityDescriptorToSecurityDescriptorW(
        "D:(A;;FA;;;WD)", revision, ctypes.byref(descriptor), None
    )
    assert security.SetFileSecurityW(str(path), dacl, descriptor)
