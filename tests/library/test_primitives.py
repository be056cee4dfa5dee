"""The library and the front end agree on the primitives, and the library and the runtime on the routines."""

import inspect
import re
from pathlib import Path

from anyjit.lib import primitives

ROOT = Path(__file__).parents[2]
DECLARED = {name for name, _ in inspect.getmembers(primitives, inspect.isfunction)}


def text_under(folder, pattern):
    return "\n".join(path.read_text() for path in (ROOT / folder).rglob(pattern))


def test_each_primitive_has_a_rule_in_the_front_end():
    named = set(re.findall(r'"(\w+)"', text_under("crates/anyjit-front/src", "*.rs")))
    assert DECLARED - named == set()


def test_each_rule_in_the_front_end_is_for_a_primitive():
    rules = text_under("crates/anyjit-front/src/primitives", "*.rs")
    matched = re.findall(r'^ +\(((?:"\w+"(?: \| )?)+), [\[_]', rules, re.MULTILINE)
    names = set(re.findall(r"\w+", " ".join(matched)))
    assert len(names) > len(DECLARED) / 2
    assert names - DECLARED == set()


def test_the_library_uses_only_primitives_that_are_declared():
    assert set(re.findall(r"\bp\.(\w+)", text_under("python/anyjit/lib", "*.py"))) - DECLARED == set()


def test_the_runtime_has_each_routine_that_the_library_names():
    named = set(re.findall(r'routines\.run\(\s*"(\w+)"', text_under("python/anyjit/lib", "*.py")))
    exported = re.findall(
        r"^ +\w+::(\w+),?$", text_under("crates/anyjit-runtime/src/routines", "mod.rs"), re.MULTILINE
    )
    assert named and named <= set(exported)
