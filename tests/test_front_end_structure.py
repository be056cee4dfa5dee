"""The front end's files depend on each other only in small groups, and none of its types does everything."""

import collections
import re
from pathlib import Path

import numpy as np
from scipy.sparse.csgraph import connected_components

SOURCE = Path(__file__).parents[1] / "crates/anyjit-front/src"
MODULES = {
    "::".join(path.relative_to(SOURCE).with_suffix("").parts): re.sub(r"//.*", "", path.read_text())
    for path in SOURCE.rglob("*.rs")
}


def named_modules(text):
    """The modules that a file imports, or imports from, or names by way of one that it imports."""
    for start, listed in re.findall(r"\bcrate::([\w:]*)(?:\{([^}]*)\})?", text):
        for name in re.findall(r"\w+", listed) or [""]:
            path = (start + name).removesuffix("::self")
            if path not in MODULES:
                yield path.rpartition("::")[0]
                continue
            yield path
            children = re.findall(rf"\b{path.rpartition(':')[2]}::(\w+)::", text)
            yield from (f"{path}::{child}" for child in children)


def test_no_circle_of_imports_has_more_than_ten_files():
    names = sorted(MODULES)
    imports = np.array([np.isin(names, list(named_modules(MODULES[name]))) for name in names])
    assert imports.sum() > len(names)
    count, labels = connected_components(imports, connection="strong")
    circles = [np.array(names)[labels == label].tolist() for label in range(count)]
    assert [circle for circle in circles if len(circle) > 10] == []


def test_imports_name_the_module_that_defines_a_thing():
    """A path through `super` or the crate's root would hide a circle from the test above."""
    hidden = [name for name, text in MODULES.items() if re.search(r"\nuse (super::|crate::\{?[A-Z])", text)]
    assert hidden == []


def test_no_type_has_more_than_sixty_methods():
    methods = collections.Counter()
    for text in MODULES.values():
        for header, body in re.findall(r"^impl(.*?)\{\n(.*?)^\}", text, re.MULTILINE | re.DOTALL):
            name = re.findall(r"\b[A-Z]\w+", header.rpartition(" for ")[2])[0]
            methods[name] += len(re.findall(r"^    [\w() ]*\bfn ", body, re.MULTILINE))
    assert methods["Evaluator"] > 0
    assert {name: count for name, count in methods.items() if count > 60} == {}
