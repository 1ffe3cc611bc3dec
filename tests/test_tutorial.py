import os
import re
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import crninfer

ROOT = Path(__file__).parents[1]
TRUTH = {r.equation: r.k for r in crninfer.read_network(ROOT / "examples/dimerisation.txt").reactions}


@pytest.fixture(autouse=True)
def this_environment(monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)


def constants(folder):
    return {reaction.equation: reaction.k for reaction in crninfer.load(folder).network.reactions}


def test_the_notebook_finds_the_network_that_it_simulated(tmp_path):
    notebook = nbformat.read(ROOT / "examples/tutorial.ipynb", 4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    shown = {
        kind for cell in notebook.cells for out in cell.get("outputs", ()) for kind in out.get("data", ())
    }
    assert {"image/png", "text/html"} <= shown
    assert constants(tmp_path / "results/tutorial") == pytest.approx(TRUTH, rel=0.1)


def test_the_commands_of_the_tutorial_page_do_too(tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(encoding="utf-8"), re.S)
    subprocess.run(["sh", "-ec", "".join(blocks)], cwd=tmp_path, check=True)
    for name in ("inferred", "fitted"):
        assert constants(tmp_path / "results/tutorial" / name) == pytest.approx(TRUTH, rel=0.1)
