"""Our linker for AMDGPU, against LLVM's own."""

import re
import shutil
import struct
import subprocess

import anyjit
import numpy as np
import pytest
from anyjit import _core
from anyjit._compiler._toolchain import _in_helper
from anyjit.overlays import extern
from hardware import require

# A table and a function that is not inlined give the code relocations of its own.
MODULE = """
target triple = "amdgcn-amd-amdhsa"
@table = internal addrspace(4) constant [4 x i32] [i32 11, i32 22, i32 33, i32 44]

define internal i32 @look_up(i32 %at) noinline {
  %place = getelementptr i32, ptr addrspace(4) @table, i32 %at
  %value = load i32, ptr addrspace(4) %place
  ret i32 %value
}
""" + "".join(
    f"""
define amdgpu_kernel void @{name}(ptr addrspace(1) %out, i32 %at) {{
  %value = call i32 @look_up(i32 %at)
  store i32 %value, ptr addrspace(1) %out
  ret void
}}"""
    for name in ("first", "second")
)


def readelf(path, *options):
    done = subprocess.run(
        [require(shutil.which("readelf"), "readelf"), "-W", *options, path], capture_output=True
    )
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout.decode()


def sections(path):
    """The address and the contents of each."""
    rows = re.findall(r"\] (\.\S+) +\w+ +(\w{16}) (\w+) (\w+)", readelf(path, "-S"))
    whole = path.read_bytes()
    return {name: (int(at, 16), whole[int(start, 16) :][: int(size, 16)]) for name, at, start, size in rows}


def test_a_code_object_is_what_lld_makes_of_the_same_object(tmp_path):
    lld = require(shutil.which("ld.lld"), "ld.lld")
    given, ours, theirs = (tmp_path / name for name in ("given.o", "ours.so", "theirs.so"))
    given.write_bytes(_in_helper("device_code", "amdgpu:gfx90a", [MODULE], "binary"))
    assert {"REL32_LO", "REL32_HI", "REL64"} <= set(re.findall(r"R_AMDGPU_(\w+)", readelf(given, "-r")))
    ours.write_bytes(_core.link_code_object(given.read_bytes()))
    # With its sections at our addresses, every relocated byte must be the same.
    places = [f"--section-start={name}={sections(ours)[name][0]:#x}" for name in (".rodata", ".text")]
    subprocess.run([lld, "-shared", *places, given, "-o", theirs], check=True)
    assert sections(ours)[".text"] == sections(theirs)[".text"]
    assert sections(ours)[".rodata"][1] + sections(ours)[".rodata.cst16"][1] == sections(theirs)[".rodata"][1]

    subprocess.run([lld, "-shared", given, "-o", theirs], check=True)
    assert sections(ours)[".note"][1] == sections(theirs)[".note"][1]
    header = struct.Struct("16s 2H 28x I")
    assert header.unpack_from(ours.read_bytes()) == header.unpack_from(theirs.read_bytes())
    for options, pattern in [
        (["-l"], r"(LOAD|DYNAMIC|NOTE) .* ([RWE ]{3}) (0x\w+)"),
        (["--use-dynamic", "-s"], r"(\d+) (FUNC|OBJECT) +(\w+) +(\w+) +\d+ (\S+)"),
    ]:
        found, expected = (sorted(re.findall(pattern, readelf(path, *options))) for path in (ours, theirs))
        assert found == expected != []


def test_inspect_gives_a_code_object_of_version_4():
    double = anyjit.njit(lambda a: a * 2)
    for code in (
        double.inspect(np.ones(3), target="amdgpu:gfx942", stage="binary"),
        double.inspect(1, target="amdgpu:gfx942", stage="binary"),
    ):
        shared_object, hsa_version_4 = 3, 2
        assert (code[8], code[16]) == (hsa_version_4, shared_object)


def test_a_symbol_that_the_device_lacks_is_named():
    absent = extern("absent_function", "int32(int32)")
    with pytest.raises(anyjit.TypingError, match="absent_function is not defined on the device"):
        anyjit.kernel(lambda a: a.fill(absent(1))).inspect(
            np.zeros(1), target="amdgpu:gfx90a", stage="binary"
        )
