"""Finding device code that leaks into the host."""

import importlib
import itertools
import sys

import anyjit
import numpy as np
import pytest
from anyjit.overlays import extern, host_leaks
from processes import python, write

HEADER = """
import math
from anyjit import njit, prange
from anyjit.overlays import device_function, device_override, extern, host
lane = extern("llvm.amdgcn.mbcnt.lo", "int32(int32, int32)")
"""
_numbers = itertools.count()


@pytest.fixture
def package(tmp_path, monkeypatch):
    """Makes and imports a package from the bodies of its modules. `PKG` in them stands for its name."""
    monkeypatch.syspath_prepend(tmp_path)

    def make(**modules):
        name = f"pkg{next(_numbers)}"
        indented = "".join(f"        {line}\n" for line in HEADER.splitlines())
        files = {
            f"{name}/{path.replace('DIR', '/')}.py": indented + body.replace("PKG", name)
            for path, body in modules.items()
        }
        write(tmp_path, {f"{name}/__init__.py": ""} | files)
        importlib.invalidate_caches()
        return importlib.import_module(name)

    return make


def paths(leaks):
    return [[step.rpartition(".")[2] for step in leak.path] for leak in leaks]


def test_the_path_goes_through_submodules_helpers_and_recursion(package):
    made = package(
        util="""
        def deep(n):
            return lane(-1, 0) if n == 0 else deep(n - 1)
        """,
        subDIR__init__="",
        subDIRapi="""
        from PKG import util
        def helper(n):
            return util.deep(n)
        @njit("int64(int64)")
        def entry(n):
            return helper(n) if n > 10**15 else 0
        @njit("int64(int64)")
        def clean(n):
            return n
        """,
    )
    (leak,) = host_leaks(made)
    name = made.__name__
    assert leak.function == f"{name}.sub.api.entry" and leak.symbol == "llvm.amdgcn.mbcnt.lo"
    assert leak.path == (leak.function, f"{name}.sub.api.helper", f"{name}.util.deep", leak.symbol)
    assert "util.py, line 8" in str(leak) and "return util.deep(n)" in str(leak)
    with pytest.raises(anyjit.TypingError, match="exists only on a device"):
        sys.modules[f"{name}.sub.api"].entry(1)


def test_device_functions_and_overrides_are_no_leak(package):
    made = package(
        __init__="""
        @device_function
        def guarded():
            return lane(-1, 0)
        def wave(x):
            return math.sin(x)
        @device_override(wave)
        def sine(x):
            return lane(-1, 0)
        @njit("void(float64[:])", parallel=True)
        def entry(a):
            for i in prange(a.size):
                a[i] = wave(a[i]) + guarded()
        """
    )
    assert host_leaks(made) == host_leaks(made, generic=True) == []


def test_generators_are_run_and_branches_that_no_input_takes_count(package):
    made = package(
        __init__="""
        def hook(x):
            return x
        @device_override(hook, table=host, generated=True)
        def generator(x):
            def for_floats(x):
                return lane(-1, 0)
            return for_floats if x.name == "float64" else None
        @njit("(float64,)")
        def floats(x):
            return hook(x)
        @njit("(int64,)")
        def integers(x):
            return hook(x)
        class Holder:
            @staticmethod
            @njit(["(int8[:],)"])
            def never(a):
                if a.size < 0:
                    lane(0, 0)
        """
    )
    assert paths(host_leaks(made)) == [["floats", "for_floats", "lo"], ["never", "lo"]]


def test_overloads_and_the_attributes_of_compiled_functions_are_followed(package):
    made = package(
        __init__="""
        from anyjit.extending import overload
        def stub(x):
            pass
        @overload(stub)
        def choose(x):
            return lambda x: lane(x, 0)
        @njit
        def generic(x):
            return stub(x)
        generic.typed = njit("()")(lambda: lane(0, 0))
        """
    )
    assert paths(host_leaks(made, generic=True)) == [["generic", "choose", "lo"], ["<lambda>", "lo"]]


def test_other_packages_and_generic_functions_are_followed_on_request(package):
    other = package(
        __init__="""
        def foreign():
            return lane(0, 0)
        """
    )
    made = package(
        __init__=f"""
        import {other.__name__} as other
        @njit("()")
        def typed():
            return other.foreign()
        def helper():
            return [lane(0, 0) for _ in (1, 2)]
        @njit
        def generic(x):
            return helper()
        """
    )
    assert host_leaks(made) == []
    assert paths(host_leaks(made, follow_imports=True)) == [["typed", "foreign", "lo"]]
    assert paths(host_leaks(made, generic=True)) == [["generic", "helper", "lo"]]


def test_which_symbols_are_device_only():
    gpu = [f"llvm.{target}.thing" for target in ("nvvm", "amdgcn", "r600", "spv", "air", "genx")]
    portable = ["llvm.sqrt.f64", "llvm.ctpop.i32", "llvm.fma.f32", "llvm.x86.rdtsc"]
    for symbol in [*gpu, "get_global_id", "sin", "llvm.invented", *portable]:
        assert extern(symbol, "int32()").device_only == (symbol not in portable)


def test_the_command_loads_no_llvm_and_exits_1_on_a_leak(package, tmp_path):
    leaky = package(
        __init__="""
        @njit("()")
        def entry():
            print("ran")
            return lane(0, 0)
        """
    )
    code = "import sys; sys.modules['llvmlite'] = None; from anyjit._command import main; sys.exit(main())"
    done = python("-c", code, "leaks", leaky.__name__, cwd=tmp_path)
    assert (
        done.returncode == 1 and "entry -> llvm.amdgcn.mbcnt.lo" in done.stdout and "ran" not in done.stdout
    )
    assert python("-m", "anyjit", "leaks", package().__name__, cwd=tmp_path).returncode == 0
    assert python("-m", "anyjit", "leaks", "absent", cwd=tmp_path).returncode == 2


def test_the_built_in_back_ends_do_not_leak_and_a_planted_leak_is_found(monkeypatch):
    from anyjit.lib import backends
    from anyjit.lib.random import philox

    def draws(a):
        for i in anyjit.prange(a.size):
            a[i] = np.random.random()

    def probe():
        module = type(sys)(__name__)
        module.draws = anyjit.njit("void(float64[:])", parallel=True)(draws)
        return host_leaks(module, follow_imports=True)

    assert host_leaks(anyjit, follow_imports=True, generic=True) == probe() == []
    # The mistake that the check is for: a device's version lands where the host finds it.
    monkeypatch.setattr(philox, "high_product", backends.opencl_high_product)
    assert [leak.symbol for leak in probe()] == ["_Z6mul_hijj"]


def test_each_kind_of_compiled_thing_is_checked(package):
    made = package(
        __init__="""
        from anyjit import cfunc, guvectorize, kernel, stencil, types, vectorize
        def items(n):
            yield 0
            yield lane(n, 0)
        generator = njit("(int32,)")(items)
        @njit("(int32,)")
        def returns_one(n):
            return n, items(n)
        @vectorize(["i4(i4)", "f8(f8)"])
        def ufunc(x):
            return lane(0, 0) if isinstance(x, float) else x
        @guvectorize(["void(i4[:], i4[:])"], "(n)->()")
        def generalised(a, out):
            out[0] = lane(a[0], 0)
        @cfunc("i4(CPointer(i4))")
        def callback(pointer):
            return lane(pointer[0], 0)
        @njit((types.ListType(types.int32),))
        def listed(numbers):
            return lane(numbers[0], 0)
        @njit("(unicode_type,)")
        def named(text):
            return lane(0, 0)
        @kernel("void(i4[:])")
        def on_devices(a):
            a[0] = lane(0, 0)
        @stencil
        def window(a):
            return lane(a[0], 0)
        """
    )
    expected = [
        ["items", "lo"],
        ["returns_one", "items", "lo"],
        *([name, "lo"] for name in ("ufunc", "generalised", "callback", "listed", "named")),
    ]
    assert paths(host_leaks(made)) == expected
    assert paths(host_leaks(made, generic=True)) == [*expected, ["window", "lo"]]


def test_it_is_found_wherever_the_module_keeps_it(package):
    other = package(
        __init__="""
        def plain():
            return lane(0, 0)
        renamed = njit("()")(lambda: plain())
        @njit("()")
        def theirs():
            return lane(0, 0)
        """
    )
    made = package(
        __init__=f"""
        import collections, functools
        import numpy as np
        from {other.__name__} import plain, renamed, theirs
        def leaky(name):
            def function():
                return lane(0, 0)
            function.__qualname__ = name
            return njit("()")(function)
        def wrap(inner):
            return lambda default=leaky("default"): inner()
        class Slotted:
            __slots__ = ("held",)
            attribute = [leaky("class")]
            shown = property(leaky("property"))
        instance = Slotted()
        instance.held = leaky("slot")
        nested = {{"key": [({{leaky("set")}}, collections.deque([leaky("deque")]))]}}
        nested["cycle"] = nested
        partial = functools.partial(print, leaky("partial"))
        closure = wrap(leaky("closure"))
        cached = functools.cache(leaky("cache"))
        array = np.array([leaky("array")], object)
        compiled_here = njit("()")(plain)
        guarded = device_function(leaky("device function"))
        device_override(math.erf)(leaky("override"))
        """
    )
    found = {leak.function.rpartition(".")[2] for leak in host_leaks(made, follow_imports=True)}
    assert found == set("default class property slot set deque partial closure cache array plain".split())


def test_names_lead_through_ufuncs_records_and_containers(package):
    made = package(
        __init__="""
        import dataclasses
        from anyjit import vectorize
        def helper(x):
            return lane(0, 0)
        @dataclasses.dataclass
        class Vector:
            x: int
            def __neg__(self):
                return helper(0)
        @dataclasses.dataclass
        class Holder:
            x: int
            @property
            def size(self):
                return helper(0)
        TABLE = {"steps": (helper,)}
        def make():
            ufunc = vectorize(lambda x: helper(x))
            return njit(lambda a: ufunc(a))
        through_ufunc = make()
        through_operator = njit(lambda: -Vector(1))
        through_property = njit(lambda: Holder(1).size)
        through_table = njit(lambda: TABLE["steps"][0](1))
        sound = njit(lambda: Holder(1).x)
        """
    )
    steps = [path[1:-2] for path in paths(host_leaks(made, generic=True))]
    assert steps == [["<lambda>"], ["__neg__"], ["size"], []]


def test_an_overlay_for_the_host_is_followed_and_no_global_is_fixed(package):
    made = package(
        __init__="""
        from anyjit.overlays import MethodTable
        table = MethodTable("table", host)
        table.device_override(math.sin)(lambda x: lane(0, 0))
        OFFSET = 1
        helper = njit(lambda x: math.sin(x) + OFFSET)
        @njit("(float64,)")
        def entry(x):
            return helper(x)
        """
    )
    assert host_leaks(made) == [] and len(host_leaks(made, overlay=made.table)) == 1
    made.OFFSET = 2
    assert made.entry(0.0) == 2
