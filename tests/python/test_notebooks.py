"""Every notebook runs, and so does the Python that the README and the manual show."""

import re
import shutil
import subprocess
import sys

import nbclient
import nbformat
import pytest

from support import FLAGSHIP, ROOT

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))


def test_there_are_notebooks():
    assert len(NOTEBOOKS) >= 4


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_is_stored_bare_and_runs_to_tables_and_pictures(path, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    nbclient.execute(notebook, cwd=tmp_path)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
    shown = "".join(output.get("data", {}).get("text/html", "") for output in outputs)
    assert "<svg" in shown
    assert "<table" in shown


def test_the_manuals_python_runs(tmp_path):
    shutil.copy(FLAGSHIP, tmp_path / "superpod.toml")
    (tmp_path / "configs").symlink_to(ROOT / "configs")
    text = (ROOT / "README.md").read_text() + (ROOT / "docs/python.md").read_text()
    blocks = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    local = [block for block in blocks if "SLURMCluster" not in block]
    assert len(local) >= 3
    subprocess.run([sys.executable, "-c", "\n".join(local)], cwd=tmp_path, check=True)
