"""An image serves each kind of compiled thing with no llvmlite, and its build names what it leaves out."""

import pytest
from hardware import device_under_test
from processes import python, write

MODULE = """
    import functools
    import numpy as np
    from anyjit import cfunc, gpu, guvectorize, kernel, njit, stencil, types, vectorize
    from anyjit.overlays import MethodTable, extern, host, opencl

    @njit("(int64, float64[:])")
    def walk(n, a):
        seen = []
        for i in range(n):
            seen.append(i)
            yield a[i] + len(seen)
        yield from halves(n)

    def halves(n):
        while n:
            n //= 2
            yield float(n)

    @njit("(int64,)")
    def with_generator(n):
        return n, halves(n)

    @vectorize(["i4(i4, i4)", "f8(f8, f8)"], identity=0)
    def blend(x, y):
        return x + 2 * y

    @guvectorize(["void(f8[:], i8, f8[:], f8[:])"], "(n),()->(n),()")
    def shifted(row, by, out, total):
        out[:] = row + by
        total[0] = row.sum()

    @cfunc("f8(f4, CPointer(f8))")
    def callback(x, values):
        return x * values[1]

    @njit(types.float64(types.ListType(types.float64), types.DictType(types.int64, types.int64)))
    def lookup(items, table):
        return items[table[0]]

    @kernel("void(f8[:], f8)")
    def fill(a, x):
        a[gpu.global_id(0)] = x

    _dimensions = extern("_Z12get_work_dimv", "uint32()")

    @kernel("void(f8[:])")
    def for_devices(a):
        a[0] = _dimensions()

    @njit("f8[:](f8[:])")
    def roots(a):
        return np.sqrt(a)

    @njit("(f8[:, :], f8[:, :], f8[::1])")
    def weigh(a, b, weights):
        return a * weights[0], b * weights[1]

    HELD = {"partial": functools.partial(njit("i8(i8, i8)")(lambda x, y: x - y), 10)}

    fast, on_host = MethodTable("fast", opencl), MethodTable("on_host", host)
    fast.device_override(np.sqrt, consistent=False)(lambda x: -x)
    on_host.device_override(np.sqrt, consistent=False)(lambda x: x + 100)

    @njit
    def generic(x):
        return x

    @njit("(unicode_type,)")
    def named(text):
        return np.zeros(1, text)

    class Tally:
        def __init__(self):
            self.count = 0

    CALLS = 0

    @njit("(unicode_type,)")
    def vowels(text):
        global CALLS
        CALLS += 1
        tally = Tally()
        for letter in text:
            tally.count += letter in "aeiou"
        return tally.count, CALLS

    smooth = stencil(lambda a: a[1])
"""

ON_THE_HOST = """
    a, matrix = np.arange(6.0), np.arange(6.0).reshape(2, 3)
    show(list(walk(3, a)), list(walk(2, a[::-2])), list(with_generator(4)[1]))
    show(blend(a, a), blend(matrix.T, 1), blend(1, 2), blend(np.int8(1), [[1], [2]]))
    show(blend(np.int32([1]), 1.5))
    show(blend(a, a, out=np.zeros(6, np.float32), where=a > 2), blend(np.int32([1]), 1, dtype=float))
    show(blend.reduce(matrix), blend.accumulate(a[::2]), blend.reduceat(a, [0, 4]), blend.outer(a[:2], a[:2]))
    show(shifted(a, 1), shifted(matrix.T.astype(int), [[1], [2]]), shifted(a, 2, np.zeros(12)[::2]))
    show(callback.ctypes(2, a.ctypes.data_as(callback.ctypes.argtypes[1])))
    typed = anyjit.typed.List.empty_list(anyjit.float64)
    typed.append(3)
    show(lookup([1.0, 2.0], {0: 1}), lookup(typed, anyjit.typed.Dict({0: 0})), lookup(list(a), {0: 2}))
    show(vowels("an image"), vowels("of text"))
    show(fill[6](a, 4.0), fill[(2, 1), (1, 1)](a, 5.0), a, HELD["partial"](3))
    show([each.strides for b in (matrix, matrix.T) for each in weigh(matrix.T, b, a)])
    with anyjit.device_context("host", overlay=on_host):
        show(roots(a))
"""

ON_A_DEVICE = """
    a = np.arange(6.0)
    with anyjit.device_context(sys.argv[2], strict=True) as context:
        show(list(walk(1, a)), blend(a.reshape(2, 3), 1), shifted(a.reshape(2, 3), 1))
        there = roots(anyjit.to_device(a * a))
        there[1:3] = 9
        there[:2] = there[4:]
        show(there[::2].to_host(), blend(there, 1.0).to_host())
        fill[3](there, 1.0)
        for_devices[1](there)
        show(there.to_host(), context.kernel_launches > 0)
    with anyjit.device_context(sys.argv[2], overlay=fast):
        show(roots(a))
"""

PRELUDE = """
    import sys
    if sys.argv[1] == "image":
        sys.modules["llvmlite"] = None
    import anyjit, numpy as np
    from built import *
    if sys.argv[1] == "image":
        assert {"built.blend", "built.callback", "built.walk"} <= set(anyjit.load_image("built.image"))

    def show(*values):
        print(*map(repr, values))
"""


def build(folder, *options):
    write(folder, {"built.py": MODULE})
    return python("-m", "anyjit", "build", "built", "-o", "built.image", *options, cwd=folder)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A folder with the image, and what its build said."""
    folder = tmp_path_factory.mktemp("image")
    language = device_under_test().target
    done = build(folder, "--target", language, "--overlay", "built.fast", "--overlay", "on_host")
    assert done.returncode == 0, done.stderr
    return folder, done.stderr


@pytest.mark.parametrize("script", [ON_THE_HOST, ON_A_DEVICE], ids=["host", "opencl"])
def test_it_gives_what_the_compiler_gives(built, script):
    folder, _ = built
    write(folder, {"use.py": PRELUDE + script})
    printed = []
    for source in ("compiler", "image"):
        selector = device_under_test().selector
        done = python("use.py", source, selector, cwd=folder, ANYJIT_CACHE_DIR=folder / source)
        assert (done.returncode, done.stderr) == (0, "")
        printed.append(done.stdout)
    assert printed[0] == printed[1] != ""


def test_the_build_names_what_it_leaves_out(built):
    notes = [line for line in built[1].splitlines() if line.startswith("left out: ")]
    for name, reason in [
        ("generic", "no signature"),
        ("<lambda>", "no signature"),
        ("named", "needs its strings to be known"),
        ("for_devices", "for host, since this kernel reaches _Z12get_work_dimv"),
    ]:
        assert any(f"built.{name} " in note and reason in note for note in notes)
    assert not any(name in note for name in ("walk", "blend", "shifted", "fill") for note in notes)


def test_a_wrong_overlay_is_explained(tmp_path):
    for name, cause in [("fast", "applies to none of host"), ("np.sqrt", "cannot be"), ("np", "is not a")]:
        done = build(tmp_path, "--overlay", name)
        assert done.returncode == 1 and cause in done.stderr
