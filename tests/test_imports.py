"""The package's imports run one way, those inside functions included."""

import ast
import graphlib
import subprocess
import sys
from pathlib import Path

import anyjit
import pytest

PACKAGE = Path(anyjit.__file__).parent

# From the bottom up. A module may import from its own layer and from those before it. It belongs to the layer
# with the longest name that fits it, and a name that ends in a dot fits only submodules.
LAYERS = [
    ["anyjit._system", "anyjit.errors", "anyjit.config", "anyjit.types", "anyjit.typed"],
    ["anyjit.lib", "anyjit.lib.primitives"],
    ["anyjit._compiler"],
    ["anyjit._devices"],
    ["anyjit._store"],
    ["anyjit._calling"],
    ["anyjit._device_arrays"],
    ["anyjit._ufuncs"],
    ["anyjit._images"],
    ["anyjit.overlays"],
    ["anyjit.backends"],
    ["anyjit"],
    ["anyjit.lib."],
    ["anyjit.gpu", "anyjit.experimental", "anyjit.extending", "anyjit.compat", "anyjit.cuda"],
    ["anyjit.testing"],
    ["anyjit._command", "anyjit.__main__"],
]
LEVELS = {name: level for level, layer in enumerate(LAYERS) for name in layer}


def name_of(path):
    return ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")


MODULES = {name_of(path): path for path in PACKAGE.rglob("*.py")}


def level_of(module):
    fitting = [name for name in LEVELS if module == name or module.startswith(name.rstrip(".") + ".")]
    name = max(fitting, key=lambda name: (name == module, len(name)))
    assert name != "anyjit" or module == "anyjit", f"{module} is in no layer"
    return LEVELS[name]


def imports_in(node):
    """The modules that running a statement may import. What only a type checker imports is left out."""
    match node:
        case ast.If(test=ast.Name("TYPE_CHECKING")):
            children = node.orelse
        case _:
            children = ast.iter_child_nodes(node)
    match node:
        case ast.Import(names):
            yield from (alias.name for alias in names)
        case ast.ImportFrom(module, names, level):
            assert level == 0, "imports are absolute"
            for alias in names:
                member = f"{module}.{alias.name}"
                yield member if member in MODULES or member == "anyjit._core" else module
        case ast.Call(ast.Name("_module") | ast.Attribute(attr="import_module"), [ast.Constant(module)]):
            yield module
    for child in children:
        yield from imports_in(child)


@pytest.fixture(scope="module")
def imports():
    found = {name: set(imports_in(ast.parse(path.read_text()))) for name, path in MODULES.items()}
    # The package's own `__getattr__` is how users reach the layers above it.
    found["anyjit"].discard("anyjit.compat.layout")
    return {name: imported & MODULES.keys() for name, imported in found.items()}


def test_no_module_imports_from_a_higher_layer(imports):
    upwards = [
        f"{module} imports {other}"
        for module, imported in imports.items()
        for other in imported
        if level_of(other) > level_of(module)
    ]
    assert upwards == []


def test_imports_form_no_cycle(imports):
    assert set(graphlib.TopologicalSorter(imports).static_order()) == MODULES.keys()


def test_importing_the_package_leaves_out_what_few_programs_need():
    code = "import sys, anyjit; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.split()
    assert "anyjit._calling._dispatcher" in loaded
    unwanted = ("anyjit.lib", "anyjit._ufuncs", "anyjit._device_arrays", "anyjit.compat", "llvmlite")
    unwanted += ("anyjit.backends", "anyjit._devices._registry", "importlib.metadata")
    assert [name for name in loaded if name.startswith(unwanted)] == []
