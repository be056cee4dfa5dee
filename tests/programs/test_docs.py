"""The docs' examples run, and what is generated is up to date."""

import re
from pathlib import Path

import pytest
from processes import python

ROOT = Path(__file__).parents[2]
EXAMPLES = {
    page.name: "\n".join(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))
    for page in [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
}


@pytest.mark.parametrize("page", [page for page, code in EXAMPLES.items() if code])
def test_a_pages_examples_run(page, tmp_path):
    (tmp_path / "example.py").write_text(EXAMPLES[page])
    done = python("-W", "error", "example.py", cwd=tmp_path, PYTHONPATH=ROOT / "examples" / "backend")
    assert done.returncode == 0, done.stderr


def test_the_demo_runs():
    done = python(ROOT / "examples" / "demo.py")
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("agrees with NumPy") >= 3


def test_the_index_and_the_table_of_functions_are_current():
    done = python(ROOT / "scripts" / "supported.py", "--check")
    assert done.returncode == 0, done.stdout + done.stderr
