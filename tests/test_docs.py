"""Runs each page's `python` and `sh` blocks in order, in an empty folder."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from importlib.util import find_spec
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```(python|sh|toml)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if BLOCK.search(page.read_text("utf-8"))
]


@pytest.mark.skipif(not shutil.which("bash"), reason="the examples are for a POSIX shell")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path):
    for library in ("onnxruntime", "torch"):  # the test extra does not bring them everywhere
        if f"\nimport {library}\n" in page.read_text("utf-8") and not find_spec(library):
            pytest.skip(f"needs {library}")
    script = ["import pathlib as _pathlib, subprocess as _subprocess"]
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            script.append(code)
        elif language == "sh":
            script.append(f"_subprocess.run(['bash', '-ec', {code!r}], check=True)")
        elif named := re.match(r"# (\S+\.toml)\n", code):
            script.append(f"_pathlib.Path({named[1]!r}).write_text({code!r}, 'utf-8')")
    (tmp_path / "page.py").write_text("\n".join(script), "utf-8")
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    done = subprocess.run(
        [sys.executable, "page.py"],
        cwd=tmp_path,
        env={**os.environ, "PATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
