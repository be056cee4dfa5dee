"""Running Python in another process."""

import os
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path


def python(*args, cwd=None, **environment):
    command = [sys.executable, *(textwrap.dedent(str(arg)) for arg in args)]
    environment = (
        os.environ
        | {"PYTHONDONTWRITEBYTECODE": "1"}
        | {key: str(value) for key, value in environment.items()}
    )
    return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=300)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(textwrap.dedent(text), "utf-8")


def printed_by(script, **environment):
    """What a script prints. It must end well, with nothing on its error stream."""
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder), {"script.py": script})
        done = python("-W", "ignore::DeprecationWarning", "script.py", cwd=folder, **environment)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout + done.stderr
    return done.stdout.strip()
