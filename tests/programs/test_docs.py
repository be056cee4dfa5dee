"""The docs' examples run, and what is generated is up to date."""

import re
from pathlib import Path

import anyjit
import pytest
from hardware import require
from processes import python
from versions import since_numpy

ROOT = Path(__file__).parents[2]
PAGES = {page: page.read_text("utf-8") for page in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])}
EXAMPLES = {
    page.name: "\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)) for page, text in PAGES.items()
}


@pytest.mark.parametrize("page", [page for page, code in EXAMPLES.items() if code])
def test_a_pages_examples_run(page, tmp_path, request):
    if '("opencl"' in EXAMPLES[page]:
        request.getfixturevalue("with_opencl")
    (tmp_path / "example.py").write_text(EXAMPLES[page], "utf-8")
    done = python("-W", "error", "example.py", cwd=tmp_path, PYTHONPATH=ROOT / "examples" / "backend")
    assert done.returncode == 0, done.stderr


def test_the_demo_runs():
    done = python(ROOT / "examples" / "demo.py")
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("agrees with NumPy") >= 3


@since_numpy("2.2", "some of the listed functions are missing")
def test_the_index_and_the_table_of_functions_are_current():
    done = python(ROOT / "scripts" / "supported.py", "--check")
    assert done.returncode == 0, done.stdout + done.stderr


def anchors_of(text):
    headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    require((ROOT / "Cargo.toml").exists(), "the whole source")
    broken = []
    for page, text in PAGES.items():
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", text, flags=re.DOTALL)
        for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose):
            name, _, anchor = link.partition("#")
            target = (page.parent / name).resolve() if name else page
            if not target.exists() or (anchor and anchor not in anchors_of(PAGES[target])):
                broken.append(f"{page.name}: {link}")
    assert not broken


def test_the_reference_has_every_name_once():
    reference = PAGES[ROOT / "docs" / "api.md"]
    names = set(anyjit.__all__) - set(anyjit.types.__all__) - {"Refusal"}
    assert not [name for name in names if f"`{name}`" not in reference]
    rows = re.findall(r"^\| (`.*?`) \|", reference, re.MULTILINE)
    assert len(rows) == len(set(rows))
